//! Sums for terms with factors. A row touches one cell of each crossing, and cells are made on first use.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::bins::Binned;
use super::cell_bins::CellBins;
use super::grid::Grid;
use super::matrix::Matrix;
use crate::data::Dictionary;
use crate::design::{DesignRows, Structure, too_many_levels, too_wide};
use crate::numeric::Real;
use crate::numeric::kernels::{add_to, vectorised};
use crate::{Result, limits};

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct CrossingSums<T: Real> {
    /// Each cell's level of each of the crossing's factors.
    pub cells: Vec<Vec<u32>>,
    numbers: HashMap<Vec<u32>, u32>,
    /// For each cell and monomial, its weighted products with the dense columns and then with the crossing's
    /// monomials.
    pub products: Vec<T>,
    pub binned: CellBins<T>,
    /// For each earlier crossing, and each cell here and there, the weighted products of their monomials.
    pub crossed: Vec<Grid<T>>,
}

impl<T: Real> CrossingSums<T> {
    fn cell(&mut self, levels: &[u32]) -> u32 {
        self.numbers.get(levels).copied().unwrap_or_else(|| {
            self.numbers.insert(levels.to_vec(), self.cells.len() as u32);
            self.cells.push(levels.to_vec());
            self.cells.len() as u32 - 1
        })
    }

    fn cells_of(&mut self, factors: &[usize], codes: &[Vec<u32>], levels: &[Dictionary]) -> Vec<u32> {
        if let [factor] = *factors {
            // One factor's cells are its levels.
            (self.cells.len()..levels[factor].len()).for_each(|level| _ = self.cell(&[level as u32]));
            return codes[factor].clone();
        }
        let mut key = vec![0; factors.len()];
        let cell = |row| {
            key.iter_mut().zip(factors).for_each(|(level, &factor)| *level = codes[factor][row]);
            self.cell(&key)
        };
        (0..codes[factors[0]].len()).map(cell).collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct FactorSums<T: Real> {
    /// The levels that were met, by variable. Their order and the baseline are settled at the end.
    pub levels: Vec<Dictionary>,
    pub crossings: Vec<CrossingSums<T>>,
    dense_width: usize,
}

impl<T: Real> FactorSums<T> {
    pub fn new(structure: &Structure, dense_width: usize) -> Self {
        let monomials = |crossing: usize| structure.crossings[crossing].monomials.len();
        let crossing = |crossing| CrossingSums {
            cells: Vec::new(),
            numbers: HashMap::default(),
            products: Vec::new(),
            binned: CellBins::new(monomials(crossing)),
            crossed: (0..crossing).map(|earlier| Grid::new(monomials(crossing) * monomials(earlier))).collect(),
        };
        let variables = if structure.crossings.is_empty() { 0 } else { structure.variables.len() };
        Self {
            levels: vec![Dictionary::default(); variables],
            crossings: (0..structure.crossings.len()).map(crossing).collect(),
            dense_width,
        }
    }

    /// Adds `rows`, whose dense columns times their weights are `weighted`.
    pub fn add(
        &mut self,
        structure: &Structure,
        rows: &DesignRows<'_, T>,
        weighted: &Matrix<'_, T>,
        binned: Option<&Binned<T>>,
    ) -> Result<()> {
        if self.crossings.is_empty() {
            return Ok(());
        }
        let codes: Vec<_> =
            self.levels.iter_mut().zip(&rows.factors).map(|(levels, column)| levels.intern_column(column)).collect();
        let cells: Vec<_> = self
            .crossings
            .iter_mut()
            .zip(&structure.crossings)
            .map(|(sums, crossing)| sums.cells_of(&crossing.factors, &codes, &self.levels))
            .collect();
        self.make_room(structure)?;
        let ones = vec![T::ONE; rows.numbers.len()];
        let values = |crossing: usize| -> Vec<&[T]> {
            structure.crossings[crossing]
                .monomials
                .iter()
                .map(|&monomial| rows.monomials[monomial].as_deref().unwrap_or(&ones))
                .collect()
        };
        let (weights, dense_width) = (weighted.column(0), self.dense_width);
        for (index, sums) in self.crossings.iter_mut().enumerate() {
            let (monomials, own_cells) = (values(index), &cells[index]);
            let run = dense_width + monomials.len();
            vectorised! {
                let weighted = *weighted;
                for (place, monomial) in monomials.iter().enumerate() {
                    let products = &mut sums.products[place * run..];
                    for (row, (&cell, &value)) in own_cells.iter().zip(*monomial).enumerate() {
                        let products = &mut products[cell as usize * run * monomials.len()..][..run];
                        let (dense, own) = products.split_at_mut(dense_width);
                        for (sum, other) in dense.iter_mut().zip(weighted.row(row)) {
                            *sum = sum.plus_product(value, other);
                        }
                        for (sum, other) in own.iter_mut().zip(&monomials) {
                            *sum = sum.plus_product(weights[row] * value, other[row]);
                        }
                    }
                }
            }
            if let Some(binned) = binned {
                sums.binned.add(own_cells, binned, weights, &monomials, sums.cells.len());
            }
            for (earlier, grid) in sums.crossed.iter_mut().enumerate() {
                let others = values(earlier);
                for (row, (&cell, &other_cell)) in own_cells.iter().zip(&cells[earlier]).enumerate() {
                    for (sums, monomial) in grid.at(cell, other_cell).chunks_exact_mut(others.len()).zip(&monomials) {
                        sums.iter_mut()
                            .zip(&others)
                            .for_each(|(sum, other)| *sum += weights[row] * monomial[row] * other[row]);
                    }
                }
            }
        }
        Ok(())
    }

    /// Makes room for the new cells, unless there are too many.
    fn make_room(&mut self, structure: &Structure) -> Result<()> {
        let (mut all, mut largest) = (self.dense_width, 0);
        for (sums, crossing) in self.crossings.iter().zip(&structure.crossings) {
            if sums.cells.len() > limits::LEVELS {
                return Err(too_many_levels(&structure.terms[structure.monomials[crossing.monomials[0]].term].label));
            }
            all += sums.cells.len() * crossing.monomials.len();
            largest = largest.max(sums.cells.len());
        }
        // Baselines have cells but no columns, so the exact limits wait for the layout.
        if all - largest > 4 * limits::WIDTH || all * (all - largest) > 4 * limits::CELLS {
            return Err(too_wide());
        }
        for (sums, crossing) in self.crossings.iter_mut().zip(&structure.crossings) {
            sums.products.resize(
                sums.cells.len() * crossing.monomials.len() * (self.dense_width + crossing.monomials.len()),
                T::ZERO,
            );
        }
        Ok(())
    }

    /// Adds `moves` to the dense columns.
    pub fn shift(&mut self, structure: &Structure, moves: &[T]) {
        for (sums, crossing) in self.crossings.iter_mut().zip(&structure.crossings) {
            for products in sums.products.chunks_exact_mut(self.dense_width + crossing.monomials.len()) {
                let total = products[0];
                products.iter_mut().zip(moves).for_each(|(sum, &moved)| *sum += moved * total);
            }
        }
    }

    /// Adds `later`, whose bins have the numbers `bins` here.
    pub fn merge(&mut self, structure: &Structure, later: Self, bins: &[u32]) -> Result<()> {
        let codes = self
            .levels
            .iter_mut()
            .zip(&later.levels)
            .map(|(levels, later)| later.labels().iter().map(|label| levels.intern(label)).collect());
        let codes: Vec<Vec<u32>> = codes.collect();
        let mut cells: Vec<Vec<u32>> = Vec::new();
        for ((sums, later), crossing) in self.crossings.iter_mut().zip(&later.crossings).zip(&structure.crossings) {
            let translate = |levels: &Vec<u32>| {
                crossing
                    .factors
                    .iter()
                    .zip(levels)
                    .map(|(&factor, &level)| codes[factor][level as usize])
                    .collect::<Vec<_>>()
            };
            cells.push(later.cells.iter().map(|levels| sums.cell(&translate(levels))).collect());
        }
        self.make_room(structure)?;
        for (index, (sums, later)) in self.crossings.iter_mut().zip(later.crossings).enumerate() {
            let monomials = structure.crossings[index].monomials.len();
            let run = monomials * (self.dense_width + monomials);
            for (&cell, products) in cells[index].iter().zip(later.products.chunks_exact(run)) {
                add_to(&mut sums.products[cell as usize * run..], products);
            }
            sums.binned.merge(later.binned, &cells[index], bins);
            for (earlier, (grid, later)) in sums.crossed.iter_mut().zip(&later.crossed).enumerate() {
                grid.merge(later, &cells[index], &cells[earlier], |sum, more| *sum += *more);
            }
        }
        Ok(())
    }
}

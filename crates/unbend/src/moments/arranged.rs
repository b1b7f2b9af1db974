//! The summary's sums, rearranged by the columns of the model matrix.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::bins::{BinSums, Series};
use super::few::PowerSums;
use super::{Bordered, Products};
use crate::design::{Layout, Structure};
use crate::numeric::Real;
use crate::numeric::kernels::{add_scaled, packed};

/// Weighted sums of products of the model's columns, each less its shift.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Moments<T: Real> {
    pub shift: Vec<f64>,
    pub gram: Bordered<T>,
    /// The sum of the weights.
    pub weight: T,
    /// Each column's sum.
    pub sums: Vec<T>,
    /// The response less the offset or, where the response has a power, the offset.
    pub extra: Extra<T>,
    pub bins: PowerSums<T>,
}

/// One more column, less its shift.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Extra<T> {
    pub shift: f64,
    pub sum: T,
    pub square: T,
    /// Its products with the model's columns.
    pub cross: Vec<T>,
}

/// Where a model column's sums lie.
#[derive(Clone, Copy)]
enum Origin {
    Unseen,
    Dense(usize),
    Cell { crossing: usize, cell: usize, monomial: usize },
}

impl<T: Real> Moments<T> {
    pub fn new(products: &Products<T>, structure: &Structure, layout: &Layout) -> Self {
        let (size, width) = (layout.width, products.shift.len());
        let extra = Some(1 + structure.dense.len()).filter(|&extra| extra < width);
        let dense = |i, j: Option<usize>| j.map_or(T::ZERO, |j| products.gram[packed(i, j)]);
        let mut moments = Self {
            shift: vec![0.0; size],
            gram: Bordered::zeros(size, layout.diagonal_block(structure)),
            weight: products.gram[0],
            sums: vec![T::ZERO; size],
            extra: Extra {
                shift: extra.map_or(0.0, |extra| products.shift[extra]),
                sum: dense(0, extra),
                square: dense(extra.unwrap_or(0), extra),
                cross: vec![T::ZERO; size],
            },
            bins: BinSums::default().into(),
        };
        let mut origins = vec![Origin::Unseen; size];
        let monomials =
            structure.dense.iter().enumerate().map(|(index, &monomial)| (index + 1, layout.monomials[monomial].first));
        let dense_columns: Vec<_> = structure.intercept.then_some((0, 0)).into_iter().chain(monomials).collect();
        for (position, &(i, column)) in dense_columns.iter().enumerate() {
            origins[column] = Origin::Dense(i);
            (moments.shift[column], moments.sums[column], moments.extra.cross[column]) =
                (products.shift[i], dense(i, Some(0)), dense(i, extra));
            dense_columns[..=position]
                .iter()
                .for_each(|&(j, other)| moments.gram.set(column, other, dense(i, Some(j))));
        }
        let columns = cell_columns(products, structure, layout);
        for (crossing, sums) in products.factors.crossings.iter().enumerate() {
            let monomials = structure.crossings[crossing].monomials.len();
            for (index, run) in sums.products.chunks_exact(width + monomials).enumerate() {
                let (cell, monomial) = (index / monomials, index % monomials);
                let Some(column) = columns[crossing][cell][monomial] else { continue };
                origins[column] = Origin::Cell { crossing, cell, monomial };
                (moments.sums[column], moments.extra.cross[column]) =
                    (run[0], extra.map_or(T::ZERO, |extra| run[extra]));
                dense_columns.iter().for_each(|&(j, other)| moments.gram.set(column, other, run[j]));
                let mut set_all = |others: &[Option<usize>], sums: &[T]| {
                    others
                        .iter()
                        .zip(sums)
                        .for_each(|(other, &sum)| other.iter().for_each(|&other| moments.gram.set(column, other, sum)));
                };
                set_all(&columns[crossing][cell], &run[width..]);
                for (earlier, grid) in sums.crossed.iter().enumerate() {
                    for (other_cell, sums) in grid.row(cell) {
                        let others = &columns[earlier][other_cell as usize];
                        set_all(others, &sums[monomial * others.len()..]);
                    }
                }
            }
        }
        origins.push(extra.map_or(Origin::Unseen, Origin::Dense));
        moments.bins = bin_sums(products, &origins).into();
        moments
    }

    /// A column's length before it was shifted.
    pub fn length(&self, column: usize) -> f64 {
        let shift = self.shift[column];
        (self.gram.get(column, column).rounded()
            + shift * (2.0 * self.sums[column].rounded() + shift * self.weight.rounded()))
        .max(0.0)
        .sqrt()
    }

    /// The moments of `size` new columns. Each old column goes, times a share, into one new one.
    pub fn blend(&self, size: usize, destinations: &[(usize, f64)]) -> Self {
        let block: Range<usize> =
            destinations.get(self.gram.block.start).map_or(0..0, |&(start, _)| start..start + self.gram.block.len());
        let bins = self.bins.bins();
        let mut blended = BinSums { centres: bins.centres.clone(), own: bins.own.clone(), ..Default::default() };
        let mut blend = Self {
            shift: vec![0.0; size],
            gram: Bordered::zeros(size, block),
            weight: self.weight,
            sums: vec![T::ZERO; size],
            extra: Extra { cross: vec![T::ZERO; size], ..self.extra },
            bins: BinSums::default().into(),
        };
        blend.gram.diagonal.clone_from(&self.gram.diagonal);
        let mut sources = vec![Vec::new(); size + 1];
        sources[size].push((destinations.len(), T::ONE));
        for (old, &(new, share)) in destinations.iter().enumerate() {
            blend.shift[new] += share * self.shift[old];
            let share = T::of(share);
            sources[new].push((old, share));
            blend.sums[new] += share * self.sums[old];
            blend.extra.cross[new] += share * self.extra.cross[old];
            for (other, &value) in self.gram.outer().zip(self.gram.row(old)) {
                let entry =
                    new * blend.gram.outer_count() + blend.gram.place(destinations[other].0).unwrap_or_default();
                blend.gram.border[entry] += share * T::of(destinations[other].1) * value;
            }
        }
        for sources in sources {
            let mut totals = vec![None::<Series<T>>; bins.centres.len()];
            for (old, share) in sources {
                bins.entries(old)
                    .for_each(|(bin, sums)| add_scaled(totals[bin as usize].get_or_insert_default(), share, sums));
            }
            blended.push_column((0..).zip(totals).filter_map(|(bin, sums)| Some((bin, sums?))));
        }
        blend.bins = blended.into();
        blend
    }

    /// Whether the parts fit together and a layout of `size` columns, as those read from a file may not.
    pub fn is_consistent(&self, size: usize) -> bool {
        let bins = self.bins.bins();
        [self.shift.len(), self.sums.len(), self.extra.cross.len(), bins.ends.len().wrapping_sub(1)] == [size; 4]
            && self.gram.is_consistent(size)
            && bins.ends.is_sorted()
            && [bins.ends[size], bins.bins.len()] == [bins.sums.len(); 2]
            && bins.own.len() == bins.centres.len()
            && bins.bins.iter().all(|&bin| (bin as usize) < bins.centres.len())
    }
}

/// For each crossing, cell and monomial, its column if it has one.
fn cell_columns<T: Real>(
    products: &Products<T>,
    structure: &Structure,
    layout: &Layout,
) -> Vec<Vec<Vec<Option<usize>>>> {
    let met = products.factors.levels.iter().zip(&layout.levels);
    let levels: Vec<Vec<_>> = met
        .map(|(met, levels)| met.labels().iter().map(|label| levels.find(label).unwrap_or(0) as usize).collect())
        .collect();
    let crossings = products.factors.crossings.iter().zip(&structure.crossings).map(|(sums, crossing)| {
        let columns = |cell: &Vec<u32>| {
            let level = |variable| {
                levels[variable][cell[crossing.factors.partition_point(|&factor| factor < variable)] as usize]
            };
            crossing.monomials.iter().map(|&monomial| layout.monomials[monomial].column(level)).collect()
        };
        sums.cells.iter().map(columns).collect()
    });
    crossings.collect()
}

fn bin_sums<T: Real>(products: &Products<T>, origins: &[Origin]) -> BinSums<T> {
    let width = products.shift.len();
    let runs = || products.binned.chunks_exact(width + 1);
    let own: Vec<[Series<T>; 2]> = runs().map(|run| [run[0].terms(), run[width].terms()]).collect();
    let sums = Vec::with_capacity(own.len() * width);
    let mut bins = BinSums { centres: products.bins.centres.clone(), own, sums, ..Default::default() };
    let cells: Vec<_> = products.factors.crossings.iter().map(|sums| sums.binned.sums()).collect();
    for origin in origins {
        match *origin {
            Origin::Unseen => bins.push_column(std::iter::empty()),
            Origin::Dense(column) => bins.push_column((0..).zip(runs().map(|run| run[column].terms()))),
            Origin::Cell { crossing, cell, monomial } => {
                bins.push_column(cells[crossing].row(cell).map(|(bin, sums)| (bin, sums[monomial].terms())))
            }
        }
    }
    bins
}

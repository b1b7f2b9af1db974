//! The binned sums of a crossing's cells.
//!
//! With hundreds of cells, a chunk has about one row for each pair of cell and bin. Its own sums would take longer to
//! make and merge than its rows take to add to the total, so rows wait until they outnumber the pairs.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::bins::{Binned, Powers, Running};
use super::grid::Grid;
use crate::numeric::Real;

/// For each cell and bin, each monomial's Σ w u δᵏ.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct CellBins<T: Real> {
    sums: Grid<Running<T>>,
    /// The cell and bin of each row that waits.
    pairs: Vec<[u32; 2]>,
    /// Each such row's δ, and then each monomial's w u.
    values: Vec<T>,
}

impl<T: Real> CellBins<T> {
    pub fn new(monomials: usize) -> Self {
        Self { sums: Grid::new(monomials), pairs: Vec::new(), values: Vec::new() }
    }

    /// Adds rows that have these `cells`, `binned` responses, `weights` and `monomials`.
    pub fn add(&mut self, cells: &[u32], binned: &Binned<T>, weights: &[T], monomials: &[&[T]], cell_count: usize) {
        let (start, run) = (self.values.len(), 1 + monomials.len());
        self.pairs.extend(cells.iter().zip(&binned.bins).map(|(&cell, &bin)| [cell, bin]));
        self.values.resize(self.pairs.len() * run, T::ZERO);
        let rows = &mut self.values[start..];
        rows.chunks_exact_mut(run).zip(&binned.deltas).for_each(|(row, &delta)| row[0] = delta);
        for (place, monomial) in (1..).zip(monomials) {
            for (row, (&weight, &value)) in rows.chunks_exact_mut(run).zip(weights.iter().zip(*monomial)) {
                row[place] = weight * value;
            }
        }
        if self.pairs.len() > 2 * cell_count * binned.count {
            self.settle();
        }
    }

    /// Adds `later`, whose cells and bins have these numbers here.
    pub fn merge(&mut self, mut later: Self, cells: &[u32], bins: &[u32]) {
        self.settle();
        self.sums.merge(&later.sums, cells, bins, Running::merge);
        later.pairs.iter_mut().for_each(|[cell, bin]| (*cell, *bin) = (cells[*cell as usize], bins[*bin as usize]));
        (self.pairs, self.values) = (later.pairs, later.values);
        self.settle();
    }

    fn settle(&mut self) {
        let (pairs, values, powers) =
            (std::mem::take(&mut self.pairs), std::mem::take(&mut self.values), Powers::new());
        let Some(run) = values.len().checked_div(pairs.len()) else { return };
        self.sums.visit(
            &pairs,
            values.chunks_exact(run),
            #[inline(always)]
            move |sums, row| {
                let powers = powers.of(row[0]);
                for (sum, &factor) in sums.iter_mut().zip(&row[1..]) {
                    sum.add(factor, &powers);
                }
            },
        );
    }

    /// The sums of all the rows.
    pub fn sums(&self) -> Cow<'_, Grid<Running<T>>> {
        if self.pairs.is_empty() {
            return Cow::Borrowed(&self.sums);
        }
        let mut own = self.clone();
        own.settle();
        Cow::Owned(own.sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::scatter;

    #[test]
    fn rows_give_the_same_sums_whether_or_not_they_waited() {
        let draw = |row: u64, what: u64, end: u64| (scatter(5 * row + what) % end) as u32;
        // These are short binary fractions, so every sum is exact.
        let [delta, weight, slope] = [2, 3, 4].map(|what| move |row| f64::from(draw(row, what, 8)) / 8.0);
        for lengths in [&[5][..], &[5, 7], &[90, 5, 90], &[5, 90]] {
            let (mut total, mut rows) = (CellBins::<f64>::new(2), 0..0);
            for (index, length) in lengths.iter().enumerate() {
                rows = rows.end..rows.end + length;
                // Each later part numbers the cells backwards.
                let cells = if index == 0 { [0, 1, 2] } else { [2, 1, 0] };
                let own: Vec<_> = rows.clone().map(|row| cells[draw(row, 0, 3) as usize]).collect();
                let [deltas, weights, slopes] = [delta, weight, slope].map(|of| Vec::from_iter(rows.clone().map(of)));
                let binned = Binned { bins: rows.clone().map(|row| draw(row, 1, 4)).collect(), deltas, count: 4 };
                let mut part = CellBins::new(2);
                part.add(&own, &binned, &weights, &[&vec![1.0; own.len()], &slopes], 3);
                if index == 0 { total = part } else { total.merge(part, &cells, &[0, 1, 2, 3]) }
            }
            let (mut got, mut want) = ([[[[0.0; 8]; 2]; 4]; 3], [[[[0.0; 8]; 2]; 4]; 3]);
            for (cell, got) in got.iter_mut().enumerate() {
                total.sums().row(cell).for_each(|(bin, sums)| got[bin as usize] = [0, 1].map(|at| sums[at].terms()));
            }
            for row in 0..rows.end {
                let sums = &mut want[draw(row, 0, 3) as usize][draw(row, 1, 4) as usize];
                for (sums, factor) in sums.iter_mut().zip([weight(row), weight(row) * slope(row)]) {
                    (0..).zip(sums).for_each(|(k, sum)| *sum += factor * delta(row).powi(k));
                }
            }
            assert_eq!(got, want);
        }
    }
}

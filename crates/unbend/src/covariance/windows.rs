//! Cross-products of the moving sums of some series, gathered from runs of rows in order.
//!
//! Bartlett's kernel with L lags is the cross-product of the sums of L + 1 neighbours, over L + 1. It therefore costs
//! the same for any number of lags.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::numeric::Real;
use crate::numeric::kernels::{add_to, packed, zip};

/// The values of each series in some rows.
type Run = Vec<Vec<f64>>;

#[derive(Serialize, Deserialize)]
pub struct Windows {
    /// How many rows a sum has.
    length: usize,
    /// Whether each sum is joined by the one that starts a row earlier, as further columns.
    is_lagged: bool,
    /// A packed lower triangle.
    gram: Vec<f64>,
    /// The first and the last rows, as many as a window can reach into from outside.
    head: Run,
    tail: Run,
}

fn joined(earlier: &Run, later: &Run) -> Run {
    earlier.iter().zip(later).map(|(earlier, later)| [&earlier[..], later].concat()).collect()
}

impl Windows {
    pub fn new(series: usize, length: usize, is_lagged: bool) -> Self {
        let gram = vec![0.0; packed(series * (1 + usize::from(is_lagged)), 0)];
        Self { length, is_lagged, gram, head: vec![Vec::new(); series], tail: vec![Vec::new(); series] }
    }

    fn reach(&self) -> usize {
        self.length + usize::from(self.is_lagged) - 1
    }

    /// Adds the windows that lie wholly within `run`.
    fn add_within(&mut self, run: &Run) {
        if run.first().is_none_or(|series| series.len() <= self.reach()) {
            return;
        }
        let sums = |series: &Vec<f64>| {
            if self.length == 1 {
                return series.clone();
            }
            let running = series.iter().scan(0.0, |total, value| {
                *total += value;
                Some(*total)
            });
            let running: Vec<_> = std::iter::once(0.0).chain(running).collect();
            zip(&running[self.length..], &running, |end, start| end - start)
        };
        let (sums, lag): (Run, _) = (run.iter().map(sums).collect(), usize::from(self.is_lagged));
        let earlier = sums.iter().filter(|_| self.is_lagged).map(|sums| &sums[..sums.len() - 1]);
        let columns: Vec<_> = sums.iter().map(|sums| &sums[lag..]).chain(earlier).collect();
        f64::add_gram(&columns, &columns, &mut self.gram);
    }

    /// Keeps the ends of the rows so far, followed by some that start with `head` and end with `tail`.
    fn extend_ends(&mut self, head: &Run, tail: &Run) {
        let reach = self.reach();
        self.head.iter_mut().zip(head).for_each(|(own, more)| own.extend(more.iter().take(reach - own.len())));
        for (own, more) in self.tail.iter_mut().zip(tail) {
            own.extend(&more[more.len().saturating_sub(reach)..]);
            own.drain(..own.len().saturating_sub(reach));
        }
    }

    /// Adds the rows that come next.
    pub fn add(&mut self, run: &Run) {
        self.add_within(&joined(&self.tail, run));
        self.extend_ends(run, run);
    }

    pub fn merge(&mut self, later: &Self) {
        self.add_within(&joined(&self.tail, &later.head));
        add_to(&mut self.gram, &later.gram);
        self.extend_ends(&later.head, &later.tail);
    }

    /// The cross-products over the window's length, with zeros before the first row and after the last.
    pub fn finish(mut self) -> DMatrix<f64> {
        let zeros = vec![vec![0.0; self.reach()]; self.head.len()];
        self.add(&zeros);
        self.add_within(&joined(&zeros, &self.head));
        let size = self.head.len() * (1 + usize::from(self.is_lagged));
        DMatrix::from_fn(size, size, |i, j| self.gram[packed(i, j)] / self.length as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sums_are_bartletts_however_the_rows_are_cut() {
        let series: Vec<f64> = (0..23).map(|row| f64::from(row * row % 7) - 3.0).collect();
        for (lags, cut) in [(0, 5), (3, 1), (3, 8), (9, 4), (22, 6)] {
            let weight = |i: usize, j: usize| (1.0 - i.abs_diff(j) as f64 / (lags + 1) as f64).max(0.0);
            let want: f64 =
                (0..23 * 23).map(|pair| weight(pair / 23, pair % 23) * series[pair / 23] * series[pair % 23]).sum();
            let mut all = Windows::new(1, lags + 1, true);
            for run in series.chunks(cut) {
                let mut own = Windows::new(1, lags + 1, true);
                run.chunks(3).for_each(|rows| own.add(&vec![rows.to_vec()]));
                all.merge(&own);
            }
            assert!((all.finish()[(0, 0)] - want).abs() < 1e-10, "{lags} {cut}");
        }
    }
}

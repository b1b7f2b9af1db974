//! The covariance of the summed scores, which is the middle of a sandwich estimator.

use serde::{Deserialize, Serialize};

use crate::moments::Bordered;
use crate::numeric::kernels::{add_scaled, dot};
use crate::numeric::{Dd, Real};

#[derive(Clone, Serialize, Deserialize)]
pub struct Meat<T = Dd> {
    pub entries: Bordered<T>,
    /// The scores of each cluster that holds several levels of the large factor. Their products with each other are
    /// the entries between those levels, which would be too many to hold.
    pub shared: Vec<Vec<(usize, T)>>,
}

impl<T: Real> Meat<T> {
    pub fn times(&self, v: &[T]) -> Vec<T> {
        let entries = &self.entries;
        let mut outer: Vec<_> = entries.outer().map(|column| v[column]).collect();
        let mut out: Vec<_> = (0..entries.size).map(|row| dot(entries.row(row), &outer)).collect();
        outer.fill(T::ZERO);
        for (row, &diagonal) in entries.block.clone().zip(&entries.diagonal) {
            out[row] += diagonal * v[row];
            add_scaled(&mut outer, v[row], entries.row(row));
        }
        entries.outer().zip(outer).for_each(|(row, sum)| out[row] += sum);
        for scores in &self.shared {
            let total = scores.iter().fold(T::ZERO, |total, &(row, score)| total + score * v[row]);
            scores.iter().for_each(|&(row, score)| out[row] += score * (total - score * v[row]));
        }
        out
    }

    /// The meat times `factor`, in another precision.
    pub fn scaled<U: Real>(&self, factor: f64) -> Meat<U> {
        let times = |value: T, factor: f64| U::narrow(value.wide()) * U::of(factor);
        let scores =
            |scores: &Vec<(usize, T)>| scores.iter().map(|&(row, score)| (row, times(score, factor.sqrt()))).collect();
        Meat {
            entries: self.entries.converted(|entry| times(entry, factor)),
            shared: self.shared.iter().map(scores).collect(),
        }
    }

    /// Whether it has `size` columns and its parts fit together, as those read from a file may not.
    pub fn is_consistent(&self, size: usize) -> bool {
        self.entries.is_consistent(size) && self.shared.iter().flatten().all(|(row, _)| *row < size)
    }
}

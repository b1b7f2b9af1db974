//! How far predictions fall from the responses.

use serde::{Deserialize, Serialize};

use crate::inference::Errors;
use crate::numeric::finite;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ErrorSums {
    pub rows: u64,
    /// How many responses the rows stand for.
    weight: f64,
    squares: f64,
    sizes: f64,
}

impl ErrorSums {
    /// Where there is no mean, the median stands in for it.
    #[inline]
    pub fn add(&mut self, response: f64, median: f64, mean: f64) {
        self.add_repeated(response, median, mean, 1.0);
    }

    /// The same for a row that stands for `weight` responses.
    #[inline]
    pub fn add_repeated(&mut self, response: f64, median: f64, mean: f64, weight: f64) {
        let squares = weight * (response - finite(mean).unwrap_or(median)).powi(2);
        self.merge(Self { rows: 1, weight, squares, sizes: weight * (response - median).abs() });
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.weight += other.weight;
        self.squares += other.squares;
        self.sizes += other.sizes;
    }

    pub fn means(&self) -> Errors {
        Errors { rmse: finite((self.squares / self.weight).sqrt()), mae: finite(self.sizes / self.weight) }
    }
}

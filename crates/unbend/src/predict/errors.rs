//! How far predictions fall from the responses.

use serde::{Deserialize, Serialize};

use crate::inference::Errors;
use crate::numeric::finite;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ErrorSums {
    pub rows: u64,
    squares: f64,
    sizes: f64,
}

impl ErrorSums {
    /// Where there is no mean, the median stands in for it.
    #[inline]
    pub fn add(&mut self, response: f64, median: f64, mean: f64) {
        let squares = (response - finite(mean).unwrap_or(median)).powi(2);
        self.merge(Self { rows: 1, squares, sizes: (response - median).abs() });
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.squares += other.squares;
        self.sizes += other.sizes;
    }

    pub fn means(&self) -> Errors {
        let rows = self.rows as f64;
        Errors { rmse: finite((self.squares / rows).sqrt()), mae: finite(self.sizes / rows) }
    }
}

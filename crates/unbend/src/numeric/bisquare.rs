//! Tukey's bisquare, which gives a residual less weight the larger it is, and none beyond some width.

use serde::{Deserialize, Serialize};

use super::kernels::{dot, map, product, sum};

/// The width, in scales, at which half of the rows can be wild without carrying the scale away.
pub const RESISTANT_WIDTH: f64 = 1.547_64;

/// The width at which normal errors are fitted with 95% of the efficiency of least squares.
pub const EFFICIENT_WIDTH: f64 = 4.685_061;

/// How far inside the `width` each of some squared residuals lies: 1 at zero, and 0 at the width and beyond. Its square
/// is the residual's weight.
pub fn rooms(squares: &[f64], width: f64) -> Vec<f64> {
    let per_square = 1.0 / (width * width);
    map(squares, |square| (1.0 - square * per_square).max(0.0))
}

/// Sums over some residuals.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct BisquareSums {
    /// The loss, which is 1 for a residual beyond the width, and how fast it falls as the logarithm of the width
    /// grows.
    loss: f64,
    fall: f64,
    pub weight: f64,
    /// The derivative of the weighted residual by the residual.
    pub slope: f64,
}

impl BisquareSums {
    pub fn of(rooms: &[f64]) -> Self {
        let weights = product(rooms, rooms);
        let (weight, cubes) = (sum(&weights), dot(&weights, rooms));
        Self {
            loss: rooms.len() as f64 - cubes,
            fall: 6.0 * (weight - cubes),
            weight,
            slope: 5.0 * weight - 4.0 * sum(rooms),
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.loss += later.loss;
        self.fall += later.fall;
        self.weight += later.weight;
        self.slope += later.slope;
    }

    /// Newton's step in the logarithm of the scale, toward a loss of a half for each of `df` degrees of freedom.
    pub fn step_in_log_scale(&self, df: f64) -> f64 {
        ((self.loss - 0.5 * df) / self.fall.max(1e-9)).clamp(-0.7, 0.7)
    }
}

/// The scale of some squared residuals that leave `df` degrees of freedom, which is at least `floor`.
pub fn scale_of(squares: &[f64], df: f64, floor: f64) -> f64 {
    let middle = squares.len() - (0.5 * df).ceil().clamp(1.0, squares.len() as f64) as usize;
    let mut scale = (1.4826 * squares.to_vec().select_nth_unstable_by(middle, f64::total_cmp).1.sqrt()).max(floor);
    for round in 0..100 {
        let step = BisquareSums::of(&rooms(squares, RESISTANT_WIDTH * scale)).step_in_log_scale(df);
        // Across a gap in the residuals the steps would swing to and fro, and so they shorten.
        scale = (scale * (step * 0.9f64.powi((round - 8).max(0))).exp()).max(floor);
        if step.abs() < 1e-5 || scale == floor {
            break;
        }
    }
    scale
}

//! Predictions in the original units.

mod band;
mod points;
mod predictor;
mod smearing;
mod solve;
mod survey;

pub(crate) use band::{Band, Units, furthest, widened};
pub use points::Point;
pub(crate) use points::{column_for, point_block};
pub use predictor::Prediction;
pub(crate) use predictor::{PREDICTION_COLUMNS, Predictor};
pub use solve::Solution;
pub(crate) use solve::solve;
pub(crate) use survey::{Fingerprint, Survey, Surveyed};

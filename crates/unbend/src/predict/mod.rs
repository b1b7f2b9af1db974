//! Predictions in the original units.

mod band;
mod errors;
mod points;
mod predictor;
mod smearing;
mod solve;
mod survey;

pub(crate) use band::{Band, Units, furthest, widened};
pub(crate) use errors::ErrorSums;
pub use errors::Errors;
pub use points::Point;
pub(crate) use points::{column_for, point_block};
pub use predictor::Prediction;
pub(crate) use predictor::{Gaps, PREDICTION_COLUMNS, Predictor};
pub(crate) use solve::solve;
pub use solve::{Calibration, Solution};
pub(crate) use survey::{Survey, Surveyed};

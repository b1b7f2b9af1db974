//! Predictions in the original units.

mod errors;
mod points;
mod predictor;
mod residuals;
mod smearing;
mod solve;
mod units;

pub(crate) use errors::ErrorSums;
pub use errors::Errors;
pub use points::Point;
pub(crate) use points::{column_for, point_block};
pub use predictor::Prediction;
pub(crate) use predictor::{Gaps, PREDICTION_COLUMNS, Predictor};
pub(crate) use residuals::{ResidualSummary, SummariseResiduals};
pub(crate) use solve::solve;
pub use solve::{Calibration, Solution};
pub(crate) use units::Units;

//! Predictions in the original units.

mod distribution;
mod errors;
mod family;
mod footing;
mod inversion;
mod left_out;
mod means;
mod misses;
mod points;
mod predictor;
mod residuals;
mod smearing;
mod solve;
mod sums;
mod units;

pub use crate::inference::Errors;
pub(crate) use distribution::{Correction, Distribution, FittedSpread, Tilt};
pub(crate) use errors::ErrorSums;
pub use family::{Counts, NewResponse};
pub use footing::Caveats;
pub(crate) use footing::{Footing, Uses};
pub(crate) use inversion::{Inversion, Sought};
pub use left_out::{Appraise, LeftOut, Record};
pub(crate) use means::{FittedRows, Means, RowSpread};
pub(crate) use misses::Misses;
pub use points::Point;
pub(crate) use points::{column_at_level, column_for, point_block};
pub use predictor::Prediction;
pub(crate) use predictor::{Gaps, PREDICTION_COLUMNS, Predictor};
pub(crate) use residuals::{ResidualSummary, SummariseResiduals};
pub(crate) use solve::solve;
pub use solve::{Calibration, Solution};
pub(crate) use sums::MeanSum;
pub(crate) use units::Units;

//! The estimators. Each goes over the rows as it needs to, and ends in a [`Regression`](crate::fit::Regression), which
//! is all that the verbs see of it.

mod correction;
mod errors;
mod fitter;
mod fitting;
mod groups;
mod least_squares;
mod patch;
mod powers;
mod refusals;
mod reweighting;
mod spread;
mod variance;
mod weighted;

pub use correction::{TiltScores, TiltSums, correction};
pub use fitter::{Fitter, Member};
pub use groups::GroupRows;
pub use least_squares::{least_squares, with_factorisation};
pub use patch::Ranges;
pub use powers::PowerSearch;
pub use spread::{SpreadScores, spread_of_residuals};
pub use variance::VarianceSearch;

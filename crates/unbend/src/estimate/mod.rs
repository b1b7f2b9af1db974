//! The estimators. Each goes over the rows as it needs to, and ends in a [`Regression`](crate::fit::Regression), which
//! is all that the verbs see of it.

mod correction;
mod downweigh;
mod errors;
mod events;
mod fisher;
mod fitter;
mod fitting;
mod generalised;
mod groups;
mod least_squares;
mod link_power;
mod masking;
mod mm;
mod patch;
mod powers;
mod refusals;
mod resistant;
mod reweighting;
mod scoring;
mod separation;
mod shape;
mod spread;
mod submodels;
mod variance;
mod weighted;

pub use correction::{TiltScores, TiltSums, correction};
pub use downweigh::{Downweigh, SetAside};
pub use events::FirstLevels;
pub use fisher::SAMPLE;
pub use fitter::{Fitter, Member};
pub use groups::GroupRows;
pub use least_squares::{least_squares, with_factorisation};
pub use masking::{masked, may_be_masked};
pub use patch::Ranges;
pub use powers::PowerSearch;
pub use resistant::{SAMPLE as RESISTANT_SAMPLE, set_aside};
pub use scoring::Scoring;
pub use shape::ShapeSums;
pub use spread::{SpreadScores, spread_of_residuals};
pub use submodels::{constrained_deviance, link_profile};
pub use variance::VarianceSearch;

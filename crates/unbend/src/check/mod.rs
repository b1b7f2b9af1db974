//! Whether a regression's assumptions hold, and which rows are unusual.

mod curvature;
mod deletion;
mod diagnosis;
mod durbin_watson;
mod examine;
mod findings;
mod influence;
mod lambda_influence;
mod normality;
mod outliers;
mod replicates;
mod statistics;
mod variance;
mod verdicts;
mod vif;

pub use diagnosis::Check;
pub(crate) use diagnosis::diagnose;
pub(crate) use examine::Examine;
pub use findings::{Assumption, Finding, Suggestion, Verdict, Verdicts};
pub(crate) use influence::{Influence, RESIDUAL_COLUMNS};
pub use influence::{Residual, UnusualRow};
pub use lambda_influence::LambdaInfluence;
pub use outliers::Outlier;
use statistics::Signal;
pub use statistics::{Test, Tests};
pub use vif::Vif;

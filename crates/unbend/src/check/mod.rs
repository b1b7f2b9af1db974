//! Whether a regression's assumptions hold, and which rows are unusual.

mod deletion;
mod diagnosis;
mod durbin_watson;
mod examine;
mod influence;
mod lambda_influence;
mod normality;
mod replicates;
mod score_tests;
mod verdicts;
mod vif;

pub(crate) use diagnosis::diagnose;
pub use diagnosis::{Check, Outlier, Test, Tests};
pub(crate) use examine::Examine;
pub(crate) use influence::{RESIDUAL_COLUMNS, residual_columns};
pub use influence::{Residual, UnusualRow};
pub use lambda_influence::LambdaInfluence;
pub use verdicts::{Assumption, Finding, Suggestion, Verdict, Verdicts};
pub use vif::Vif;

//! Whether a regression's assumptions hold, and which rows are unusual.

mod clustering;
mod curvature;
mod deletion;
mod diagnosis;
mod durbin_watson;
mod examine;
mod family;
mod findings;
mod independence;
mod influence;
mod lambda_influence;
mod linearity;
mod normality;
mod order;
mod outliers;
mod quantiles;
mod regressors;
mod remedies;
mod replicates;
mod spread;
mod spread_terms;
mod statistics;
mod variance;
mod vif;

pub(crate) use clustering::Clustering;
pub use diagnosis::Check;
pub(crate) use diagnosis::{Diagnosis, Further};
pub(crate) use examine::{Examine, Reexamine};
pub use findings::{Assumption, Finding, Suggestion, Verdict, Verdicts};
pub(crate) use influence::{Influence, RESIDUAL_COLUMNS};
pub use influence::{Residual, UnusualRow};
pub use lambda_influence::LambdaInfluence;
pub use outliers::Outlier;
pub use statistics::{Test, Tests};
pub use vif::Vif;

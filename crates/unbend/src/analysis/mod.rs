//! A function for each verb, which decides the passes that it needs.

mod about;
mod advise;
mod answer;
mod best;
mod check;
mod columns;
mod compare;
mod effects;
mod footing;
mod means;
mod model;
mod passes;
mod portrait;
mod predict;
mod predictors;
mod preview;
mod profile;
pub mod remote;
mod residuals;
mod saved;
mod solve;
mod summary;
mod total;

pub use answer::{Answer, GroupAnswer, Groups};
pub use columns::{ColumnSummary, Columns, columns};
pub use compare::compare;
pub use model::Model;
pub use portrait::Plots;
pub use predictors::Predictor;
pub use preview::{ExcerptRow, Preview, excerpt, preview};
pub use profile::Grid;
pub use summary::Inference;

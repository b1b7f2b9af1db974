//! A function for each verb. This module alone decides which folds run.

mod answer;
mod columns;
mod comparing;
mod examining;
mod model;
mod portraying;
mod predicting;
mod profiling;
pub mod remote;
mod saved;
mod solving;
mod streaming;
mod summarising;

pub use answer::{Answer, GroupAnswer, Groups};
pub use columns::{ColumnSummary, Columns, columns};
pub use comparing::compare;
pub use model::Model;
pub use profiling::Grid;
pub use saved::FORMAT_VERSION;
pub use summarising::Inference;

//! Results with a row for each row of the data: planned once, then streamed to a sink or kept as columns.

mod outcomes;
mod plan;
mod table;
mod total;
mod unknowns;

pub(crate) use outcomes::Outcomes;
pub use outcomes::{Accuracy, Written};
pub use plan::{RowPlan, Sink};
pub(crate) use plan::{Work, keeping};
pub use table::{Predictions, Residuals, Row, RowGroup, Rows, Unknowns};
pub(crate) use total::{GroupSum, RowsSum, Totalling};
pub use total::{GroupTotal, Total};
pub(crate) use unknowns::Solving;
pub use unknowns::Unknown;

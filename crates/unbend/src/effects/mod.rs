//! What a change in a predictor does to the median response.

mod averaging;
mod changes;
mod intervals;
mod sentences;
mod spread;

pub(crate) use averaging::Average;
pub use changes::Changes;
pub(crate) use changes::plan;
pub(crate) use intervals::effects;
pub use intervals::{Effect, Effects};

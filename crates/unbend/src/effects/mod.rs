//! What a change in a predictor does to the median response.

mod averaging;
mod changes;
mod intervals;
mod medians;
mod sentences;
mod spread;
mod uniform;

pub(crate) use averaging::{Average, Averages};
pub use changes::Changes;
pub(crate) use intervals::effects;
pub use intervals::{Effect, Effects};
pub(crate) use spread::Spread;

//! What a change in a predictor does to the median response.

mod averaging;
mod changes;
mod effect;
mod intervals;
mod medians;
mod sentences;
mod spread;
mod uniform;

pub(crate) use averaging::{Average, Averages};
pub use changes::Changes;
pub use effect::{Effect, Effects};
pub(crate) use intervals::effects;
pub(crate) use spread::Spread;

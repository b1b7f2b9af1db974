//! What a change in a predictor does to the median or the mean response.

mod averaging;
mod changes;
mod condensed;
mod effect;
mod intervals;
mod means;
mod medians;
mod powers;
mod sentences;

mod uniform;

pub(crate) use averaging::Average;
pub use changes::Among;
pub use changes::Changes;
pub use changes::plan;
pub(crate) use changes::{check_level, levels};
pub use effect::{Effect, Effects};
pub(crate) use intervals::{effects, of_medians};
pub(crate) use means::AverageMeans;
pub(crate) use powers::Plausible;
pub(crate) use uniform::example_row;

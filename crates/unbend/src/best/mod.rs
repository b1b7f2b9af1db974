//! The settings with the highest or the lowest fit, within the fitted ranges and levels.

mod climb;
mod quadratic;
mod settings;

pub(crate) use settings::Search;
pub use settings::{Best, BestSettings, Goal};

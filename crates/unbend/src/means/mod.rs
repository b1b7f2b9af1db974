//! Marginal means: each level's fit with the other factors averaged and the numeric predictors at their means, and
//! every pair of them.

mod adjust;
mod cells;
mod letters;
mod marginal;
mod pairs;
mod result;
mod sentences;

pub use adjust::Adjust;
pub use cells::Levels;
pub(crate) use marginal::Marginal;
pub use result::{MarginalMean, MarginalMeans, Pair};

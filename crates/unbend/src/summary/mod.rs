//! The summary: the sums from which a fit follows for every power of the response, made in one pass.

mod bins;
mod bordered;
mod factors;
mod moments;
mod products;
mod summarise;

pub use bins::{ORDER, Series};
pub use bordered::Bordered;
pub use moments::Moments;
pub use products::Products;
pub use summarise::{Summarise, Summary, Totals};

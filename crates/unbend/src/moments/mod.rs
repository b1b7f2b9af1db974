//! The summary: the sums from which a fit follows for every power of the response, made in one pass.

mod arranged;
mod bins;
mod bordered;
mod cell_bins;
mod column_bins;
mod factors;
mod few;
mod grid;
mod matrix;
mod products;
mod responses;
mod reweighted;
mod summarise;

pub use arranged::{Extra, Moments};
pub use bins::BinSums;
pub use bins::{ORDER, Series};
pub use bordered::Bordered;
pub use few::{PowerSums, RowValues, SummariseGroup};
pub use products::Products;
pub use responses::ResponseTotals;
pub use reweighted::{shifted, shifted_precisely};
pub use summarise::{Summarise, Summary, Totals};

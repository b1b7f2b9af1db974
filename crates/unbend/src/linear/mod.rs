//! Weighted linear algebra on cross-products: solving, aliasing and the large factor. Nothing here knows of a response.

mod cholesky;
mod growing;
mod information;
mod meat;

pub use cholesky::{Alias, Cholesky};
pub use growing::Growing;
pub use information::{Factored, Factorisation, Information, Stored};
pub use meat::Meat;

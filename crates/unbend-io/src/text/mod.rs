//! Delimited text, as people save it.

mod cells;
mod census;
mod chunks;
mod decimals;
mod decode;
mod file;
mod footer;
mod grid;
mod header;
mod numbers;
mod reader;
mod spellings;
mod target;
mod totals;

pub use chunks::Compression;
pub use file::TextFile;
pub use numbers::has_leading_zero;
pub use spellings::Spellings;

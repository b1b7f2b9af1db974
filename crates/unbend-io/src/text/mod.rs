//! Delimited text, as people save it.

mod cells;
mod census;
mod chunks;
mod conventions;
mod decimals;
mod decode;
mod file;
mod finder;
mod footer;
mod grid;
mod header;
mod known;
mod numbers;
mod reader;
mod subtotals;
mod target;
mod totals;
mod words;

pub use chunks::Compression;
pub use conventions::Conventions;
pub use file::TextFile;
pub use numbers::{Style, has_leading_zero, is_long_integer};

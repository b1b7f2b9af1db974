//! Delimited text, as people save it.

mod cells;
mod chunks;
mod decimals;
mod decode;
mod file;
mod footer;
mod header;
mod numbers;
mod target;
mod totals;

pub use chunks::Compression;
pub use file::TextFile;

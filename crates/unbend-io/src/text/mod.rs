//! Delimited text, as people save it.

mod cells;
mod chunks;
mod decode;
mod file;
mod footer;
mod header;
mod numbers;
mod totals;

pub use chunks::Compression;
pub use file::TextFile;

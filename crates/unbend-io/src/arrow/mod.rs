//! Arrow batches, and the files that hold them.

mod batches;
mod convert;
mod ipc;
mod parquet;
mod schema;
mod temporal;
mod types;

pub use batches::Batches;
pub use convert::record_batch;
pub use parquet::ParquetFile;
pub use types::Types;

/// A library's complaint about a file, as our error.
pub fn unreadable(format: &str, error: impl std::fmt::Display) -> unbend::Error {
    unbend::Error::new(format!("it cannot be read as {format}, and may be cut short or damaged ({error})"))
}

//! Arrow batches, and the files that hold them.

mod batches;
mod convert;
mod ipc;
mod lanes;
mod parquet;
mod results;
mod schema;
mod temporal;
mod types;

pub use batches::Batches;
pub use parquet::ParquetFile;
pub use results::record_batch;
pub use types::Types;

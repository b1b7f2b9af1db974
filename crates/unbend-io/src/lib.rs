//! Files for [`unbend`]: delimited text, Parquet, Arrow, workbooks, Stata, SPSS and SAS to read, and CSV and Parquet to
//! write.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("growth.csv");
//! std::fs::write(&path, "day;cells\n1;2,1\n2;3,9\n3;8,3\n4;15,5\n")?;
//! let files = unbend_io::Files::open(&[path], &Default::default())?;
//! let model = unbend::Model::fit("log(cells) ~ day", &unbend::Data::new(&files), &Default::default())?;
//! assert_eq!(model.summary()?.one()?.about.rows.used, 4);
//! # Ok::<(), unbend::Error>(())
//! ```

mod arrow;
mod blob;
mod cache;
mod chain;
mod csv_rows;
mod date_levels;
mod errors;
mod fields;
mod files;
mod folders;
mod formats;
mod guard;
mod keys;
mod labelled;
mod matching;
mod options;
mod output;
mod part;
mod saved;
mod sinks;
mod text;
mod workbook;

pub use arrow::{Batches, Types, record_batch};
pub use csv_rows::{csv_header, csv_lines};
pub use files::Files;
pub use guard::is_guarded;
pub use options::ReadOptions;
pub use output::{Output, remove_unfinished, write_whole};
pub use saved::{load_model, read_model};
pub use sinks::RowFile;

/// The longest record of a text file, in bytes.
pub const RECORD_LIMIT: usize = 16 << 20;
/// The most bytes that a workbook may unpack to.
pub const WORKBOOK_LIMIT: u64 = 1 << 30;

//! Writing rows of results as CSV or Parquet.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use unbend::source::{Block, Column, Kind};
use unbend::{Error, Result};

use crate::{Output, record_batch};

type Failure = Box<dyn std::error::Error>;

/// A file of rows, in the format that its name ends in: `.csv` or `.parquet`.
pub struct RowFile {
    path: PathBuf,
    columns: Vec<(String, Kind)>,
    writer: Writer,
}

enum Writer {
    Csv(Box<csv::Writer<Output>>),
    /// The schema waits for the first block, which shows whether copied columns come as numbers or as text.
    Waiting(Option<Output>),
    Parquet(Box<ArrowWriter<Output>>),
}

/// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> Cow<'_, str> {
    let starts_like_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
    if starts_like_formula && !text.parse::<f64>().is_ok_and(f64::is_finite) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

impl RowFile {
    /// Starts a file with `row` and then `columns`. It is written whole or not at all.
    ///
    /// # Errors
    /// If the name has another ending, or as for [`Output::create`].
    pub fn create(path: &Path, columns: Vec<(String, Kind)>, inputs: &[PathBuf]) -> Result<Self> {
        let output = Output::create(path, inputs)?;
        let writer = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("parquet") => Writer::Waiting(Some(output)),
            Some("csv") => {
                let mut writer = csv::Writer::from_writer(output);
                let names = std::iter::once("row")
                    .chain(columns.iter().map(|(name, _)| name.as_str()))
                    .map(|name| inert(name).into_owned());
                writer.write_record(names).map_err(|error| Output::failure(path, &error))?;
                Writer::Csv(Box::new(writer))
            }
            _ => return Err(Error::new(format!("{} must end in .csv or .parquet", path.display()))),
        };
        Ok(Self { path: path.to_owned(), columns, writer })
    }

    /// Appends a block.
    ///
    /// # Errors
    /// If the disk is full.
    pub fn write(&mut self, block: Block<'_>) -> Result<()> {
        self.append(block).map_err(|error| Output::failure(&self.path, &error))
    }

    fn append(&mut self, block: Block<'_>) -> Result<(), Failure> {
        match &mut self.writer {
            Writer::Csv(writer) => write_csv(writer, &block),
            Writer::Parquet(writer) => Ok(writer.write(&record_batch(&self.columns, block)?)?),
            Writer::Waiting(output) => {
                // Results are nearly all distinct floating-point numbers, which neither a dictionary nor a codec shrinks.
                let properties = WriterProperties::builder()
                    .set_dictionary_enabled(false)
                    .set_statistics_enabled(EnabledStatistics::None);
                let properties = properties
                    .set_max_row_group_row_count(Some((2_000_000 / (self.columns.len() + 1)).max(10_000)))
                    .build();
                let writer = ArrowWriter::try_new(
                    output.take().ok_or("an earlier write failed")?,
                    record_batch(&self.columns, block.clone())?.schema(),
                    Some(properties),
                )?;
                self.writer = Writer::Parquet(Box::new(writer));
                self.append(block)
            }
        }
    }

    /// Puts the file in place.
    ///
    /// # Errors
    /// As for [`Output::finish`].
    pub fn finish(mut self) -> Result<()> {
        if matches!(self.writer, Writer::Waiting(_)) {
            self.write(Block::empty(&self.columns))?;
        }
        let output: Result<Output, Failure> = match self.writer {
            Writer::Csv(writer) => writer.into_inner().map_err(|error| error.into_error().into()),
            Writer::Parquet(writer) => writer.into_inner().map_err(Failure::from),
            Writer::Waiting(_) => Err("an earlier write failed".into()),
        };
        output.map_err(|error| Output::failure(&self.path, &error))?.finish()
    }
}

fn write_csv(writer: &mut csv::Writer<Output>, block: &Block<'_>) -> Result<(), Failure> {
    let (mut record, mut digits) = (csv::ByteRecord::new(), zmij::Buffer::new());
    for (row, &number) in block.rows.iter().enumerate() {
        record.clear();
        let numbers = std::iter::once(&Column::Absent).chain(&block.columns);
        for (place, column) in numbers.enumerate() {
            match if place == 0 { Some(number as f64) } else { column.numbers().get(row).copied() } {
                Some(value) if value.is_finite() => {
                    record.push_field(digits.format_finite(value).trim_end_matches(".0").as_bytes())
                }
                _ => record.push_field(inert(column.label(row).unwrap_or_default()).as_bytes()),
            }
        }
        writer.write_byte_record(&record)?;
    }
    Ok(())
}

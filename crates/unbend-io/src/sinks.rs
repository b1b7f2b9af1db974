//! Writing rows of results as CSV or Parquet.

use std::io::Write;
use std::path::{Path, PathBuf};

use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use unbend::source::{Block, Kind};
use unbend::{Error, Result, RowPlan};

use crate::errors::Failure;
use crate::{Output, Types, csv_header, csv_lines, record_batch};

/// A file of rows, in the format that its name ends in: `.csv` or `.parquet`.
pub struct RowFile {
    path: PathBuf,
    columns: Vec<(String, Kind)>,
    copied: usize,
    types: Types,
    writer: Writer,
}

enum Writer {
    Csv(Output),
    /// The schema waits for the first block, which shows whether copied columns come as numbers or as text.
    Waiting(Option<Output>),
    Parquet(Box<ArrowWriter<Output>>, SchemaRef),
}

impl RowFile {
    /// Starts a file for the rows of `plan`, whose data have these `types`. It is written whole or not at all.
    ///
    /// # Errors
    /// If the name has another ending, or as for [`Output::create`].
    pub fn create(path: &Path, plan: &RowPlan, types: &Types, inputs: &[PathBuf]) -> Result<Self> {
        let (mut output, columns) = (Output::create(path, inputs)?, plan.columns());
        let writer = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("parquet") => Writer::Waiting(Some(output)),
            Some("csv") => {
                output.write_all(&csv_header(plan)).map_err(|error| Output::failure(path, &error))?;
                Writer::Csv(output)
            }
            _ => return Err(Error::new(format!("{} must end in .csv or .parquet", path.display()))),
        };
        Ok(Self { path: path.to_owned(), columns, copied: plan.kept().count(), types: types.kept_by(plan), writer })
    }

    /// `plan` as it should be run for a file at `path`: a CSV file gets its kept columns just as they were written.
    pub fn suited(plan: RowPlan, path: &Path) -> RowPlan {
        if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv")) {
            plan.keeping_spellings()
        } else {
            plan
        }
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
            Writer::Csv(output) => Ok(output.write_all(&csv_lines(&block, self.copied))?),
            Writer::Parquet(writer, schema) => {
                let batch = record_batch(&self.columns, block, &self.types)?;
                if let Some((field, _)) = schema.fields().iter().zip(batch.schema_ref().fields()).find(|(a, b)| a != b)
                {
                    let name = unbend::words::quoted(field.name());
                    return Err(format!(
                        "no one type holds all the values of the kept column {name}; write a .csv file instead"
                    )
                    .into());
                }
                Ok(writer.write(&batch)?)
            }
            Writer::Waiting(output) => {
                // Results are nearly all distinct floating-point numbers, which neither a dictionary nor a codec
                // shrinks.
                let properties = WriterProperties::builder()
                    .set_dictionary_enabled(false)
                    .set_statistics_enabled(EnabledStatistics::None);
                let properties = properties
                    .set_max_row_group_row_count(Some((2_000_000 / (self.columns.len() + 1)).max(10_000)))
                    .build();
                let schema = record_batch(&self.columns, block.clone(), &self.types)?.schema();
                let output = output.take().ok_or("an earlier write failed")?;
                self.writer =
                    Writer::Parquet(Box::new(ArrowWriter::try_new(output, schema.clone(), Some(properties))?), schema);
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
            Writer::Csv(output) => Ok(output),
            Writer::Parquet(writer, _) => writer.into_inner().map_err(Failure::from),
            Writer::Waiting(_) => Err("an earlier write failed".into()),
        };
        output.map_err(|error| Output::failure(&self.path, &error))?.finish()
    }
}

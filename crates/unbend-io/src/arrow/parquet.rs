//! A Parquet file as a source.

use std::io::BufReader;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_schema::{DataType, Schema, TimeUnit};
use base64::Engine;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use unbend::Result;
use unbend::source::{Column, Field, Reader, Wanted};

use super::convert::Converter;
use super::{Types, schema};
use crate::blob::{Blob, BlobReader};
use crate::guard::guarded;
use crate::part::Part;

fn unreadable(error: impl std::fmt::Display) -> unbend::Error {
    crate::errors::unreadable("Parquet", error)
}

impl Length for BlobReader {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for BlobReader {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut reader = self.clone();
        reader.position = start;
        Ok(BufReader::with_capacity(512, reader))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<bytes::Bytes, ParquetError> {
        let mut bytes = Vec::with_capacity(length.min(self.length as usize));
        match self.get_read(start)?.get_ref().append(length, &mut bytes)? == length {
            true => Ok(bytes.into()),
            false => Err(ParquetError::EOF("a page runs past the end of the file".into())),
        }
    }
}

/// Some rows of one row group.
#[derive(Clone, Copy, Default)]
struct Piece {
    group: usize,
    start: usize,
    rows: usize,
}

pub struct ParquetFile {
    blob: Blob,
    metadata: ArrowReaderMetadata,
    names: Vec<String>,
    pieces: Vec<Piece>,
}

/// The file's metadata, with the types that its columns are best read as.
fn metadata(blob: &Blob) -> Result<ArrowReaderMetadata> {
    let load = |options| ArrowReaderMetadata::load(&blob.reader()?, options).map_err(unreadable);
    let (plain, stored) = match guarded(|| load(ArrowReaderOptions::new())) {
        Ok(plain) => (plain, None),
        Err(error) => {
            let plain = load(ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
            let stored = stored_schema(&plain).ok_or(error)?;
            (plain, Some(stored))
        }
    };
    let roots = plain.parquet_schema().root_schema().get_fields();
    let best = |(column, field): (usize, &Arc<arrow_schema::Field>)| {
        let written = stored.as_ref().and_then(|stored| stored.field_with_name(field.name()).ok());
        let field = written.filter(|written| !written.data_type().is_nested()).unwrap_or(field).clone();
        match field.data_type().clone() {
            // Text is stored with a dictionary, which is then used as it is.
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
                field.with_data_type(DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)))
            }
            // Parquet has no dictionaries of booleans.
            DataType::Dictionary(_, values) if *values == DataType::Boolean => field.with_data_type(*values),
            // Spark's timestamps run past 2262, where nanoseconds end.
            DataType::Timestamp(_, zone)
                if roots[column].is_primitive() && roots[column].get_physical_type() == Type::INT96 =>
            {
                field.with_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone))
            }
            _ => field,
        }
    };
    let schema = Arc::new(Schema::new(plain.schema().fields().iter().enumerate().map(best).collect::<Vec<_>>()));
    if schema.fields() == plain.schema().fields() {
        return Ok(plain);
    }
    ArrowReaderMetadata::try_new(plain.metadata().clone(), ArrowReaderOptions::new().with_schema(schema))
        .map_err(unreadable)
}

/// The Arrow schema that the writer stored, where the library gives up on it for one type that it lacks.
fn stored_schema(metadata: &ArrowReaderMetadata) -> Option<Schema> {
    let entry =
        metadata.metadata().file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == "ARROW:schema")?;
    let bytes = base64::prelude::BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // The message follows a marker and its length.
    schema::with_wide_integers(arrow_ipc::root_as_message(bytes.get(8..)?).ok()?.header_as_schema()?).ok()
}

impl ParquetFile {
    /// A column's part of a row group, unless the column is nested.
    fn chunk(&self, group: usize, column: usize) -> Option<&ColumnChunkMetaData> {
        let schema = self.metadata.parquet_schema();
        let leaf = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == column)?;
        schema.get_column_root(leaf).is_primitive().then(|| self.metadata.metadata().row_group(group).column(leaf))
    }

    pub fn open(blob: Blob) -> Result<Self> {
        /// A huge row group is cut up, so that every thread has a share of it.
        const PIECE_ROWS: usize = 1 << 19;
        let metadata = metadata(&blob)?;
        let mut pieces = Vec::new();
        for (group, about) in metadata.metadata().row_groups().iter().enumerate() {
            let rows = usize::try_from(about.num_rows())
                .ok()
                .filter(|&rows| (rows as u64) < 1 << 40)
                .ok_or_else(|| unreadable("a row count is impossible"))?;
            pieces.extend((0..rows).step_by(PIECE_ROWS).map(|start| Piece {
                group,
                start,
                rows: PIECE_ROWS.min(rows - start),
            }));
        }
        Ok(Self { names: schema::names(metadata.schema()), blob, metadata, pieces })
    }

    fn batches(&self, piece: Piece, projection: &[usize]) -> Result<ParquetRecordBatchReader> {
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), projection.iter().copied());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.blob.reader()?, self.metadata.clone());
        let builder = builder
            .with_projection(mask)
            .with_row_groups(vec![piece.group])
            .with_batch_size(if projection.len() > 24 { 1024 } else { 4096 });
        let is_whole = piece.rows as i64 == self.metadata.metadata().row_group(piece.group).num_rows();
        if is_whole { builder } else { builder.with_offset(piece.start).with_limit(piece.rows) }
            .build()
            .map_err(unreadable)
    }
}

impl Part for ParquetFile {
    fn types(&self) -> Types {
        Types::of(self.metadata.schema())
    }

    fn names(&self) -> &[String] {
        &self.names
    }

    fn field(&self, column: usize) -> Result<Option<Field>> {
        let is_null = |piece: &&Piece| {
            let nulls = self.chunk(piece.group, column).and_then(|chunk| chunk.statistics()?.null_count_opt());
            nulls == Some(self.metadata.metadata().row_group(piece.group).num_rows() as u64)
        };
        // A column without values has whatever type its writer fell back on.
        let Some(&piece) = self.pieces.iter().find(|piece| !is_null(piece)) else { return Ok(None) };
        schema::field(self.metadata.schema().field(column), || {
            // Only text keeps its dictionary in Parquet. Other categories come back in the order of the rows.
            if !self.chunk(piece.group, column).is_some_and(|chunk| {
                chunk.column_type() == Type::BYTE_ARRAY && chunk.dictionary_page_offset().is_some()
            }) {
                return Ok(None);
            }
            Ok(self
                .batches(piece, &[column])?
                .next()
                .transpose()
                .map_err(unreadable)?
                .map(|batch| batch.column(0).clone()))
        })
    }

    fn notes(&self) -> Vec<String> {
        Vec::from_iter(schema::durations_note(self.metadata.schema()))
    }

    fn size(&self) -> u64 {
        self.pieces.iter().map(|piece| (8 * piece.rows * self.names.len()) as u64).sum()
    }

    fn readers(&self, wanted: Vec<Wanted>, count: usize) -> Result<Vec<Box<dyn Reader + '_>>> {
        let next = Arc::new(AtomicUsize::new(0));
        Ok((0..count)
            .map(|_| {
                Box::new(ParquetReader {
                    file: self,
                    converter: Converter::new(wanted.clone()),
                    next: next.clone(),
                    piece: Piece::default(),
                }) as _
            })
            .collect())
    }
}

struct ParquetReader<'a> {
    file: &'a ParquetFile,
    converter: Converter,
    next: Arc<AtomicUsize>,
    piece: Piece,
}

impl Reader for ParquetReader<'_> {
    fn claim(&mut self) -> Result<Option<u64>> {
        let piece = self.file.pieces.get(self.next.fetch_add(1, Ordering::Relaxed));
        Ok(piece.map(|&piece| {
            self.piece = piece;
            (8 * piece.rows * self.file.names.len()) as u64
        }))
    }

    fn decode(&mut self) -> Result<usize> {
        Ok(self.piece.rows)
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        let projection = self.converter.projection();
        let (mut batches, mut rows) = (guarded(|| self.file.batches(self.piece, &projection))?, 0);
        while let Some(batch) = guarded(|| batches.next().transpose().map_err(unreadable))? {
            rows += batch.num_rows();
            visit(batch.num_rows(), &self.converter.columns(&batch, &projection)?)?;
        }
        if rows == self.piece.rows { Ok(()) } else { Err(unreadable("a row group has fewer rows than it claims")) }
    }
}

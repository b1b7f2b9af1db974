//! A Parquet file as a source.

use std::io::BufReader;
use std::ops::Range;
use std::sync::{Arc, Mutex};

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
use super::lanes::{Lanes, NextBatch};
use super::{Types, schema};
use crate::blob::{Blob, BlobReader, lock};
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

/// How many rows of a few columns are decoded at a time.
const BATCH_ROWS: usize = 4096;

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

    fn batches(&self, piece: Piece, projection: &[usize], rows: usize) -> Result<ParquetRecordBatchReader> {
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), projection.iter().copied());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.blob.reader()?, self.metadata.clone());
        let builder = builder.with_projection(mask).with_row_groups(vec![piece.group]).with_batch_size(rows);
        let is_whole = piece.rows as i64 == self.metadata.metadata().row_group(piece.group).num_rows();
        if is_whole { builder } else { builder.with_offset(piece.start).with_limit(piece.rows) }
            .build()
            .map_err(unreadable)
    }

    /// The batches of some `columns`. Their reader holds their pages, so it lives only from the first to the last.
    fn lane(&self, piece: Piece, columns: Vec<usize>, batch_rows: usize) -> NextBatch<'_> {
        let (mut open, mut left) = (None, piece.rows);
        Box::new(move || {
            let mut reader = open.take().map_or_else(|| self.batches(piece, &columns, batch_rows), Ok)?;
            let batch = reader.next().transpose().map_err(unreadable)?;
            let batch = batch.filter(|batch| batch.num_rows() == left.min(batch_rows));
            left = left.saturating_sub(batch_rows);
            let is_overlong = left == 0 && reader.next().is_some();
            open = (left > 0).then_some(reader);
            batch
                .filter(|_| !is_overlong)
                .ok_or_else(|| unreadable("a row group has more or fewer rows than it claims"))
        })
    }

    /// A piece's chunks. There is one, unless it is so wide and long that its lanes are worth sharing.
    fn chunks<'a>(&'a self, piece: Piece, projection: &[usize]) -> Vec<Chunk<'a>> {
        const MOST_LANES: usize = 50;
        // A shared chunk must repay the merging of its sums, but it is decoded whole.
        let shared_rows = (4_000_000 / projection.len().max(1)).clamp(1 << 12, 1 << 14);
        // Pages of a few bits to a value take less room than such a chunk would.
        let group = self.metadata.metadata().row_group(piece.group);
        let has_small_pages = group.total_byte_size() / group.num_rows() < 4 * group.num_columns() as i64;
        let (lanes, batch_rows, chunk_rows) = match projection.len() {
            ..=24 => (vec![projection], BATCH_ROWS, piece.rows),
            _ if piece.rows < 1 << 15 || has_small_pages => (vec![projection], BATCH_ROWS / 4, piece.rows),
            width => (projection.chunks(width.div_ceil(MOST_LANES)).collect(), shared_rows, shared_rows),
        };
        let lanes =
            Arc::new(Lanes::new(lanes.into_iter().map(|columns| self.lane(piece, columns.to_vec(), batch_rows))));
        let chunk = |start: usize| {
            let rows = chunk_rows.min(piece.rows - start);
            Chunk { lanes: lanes.clone(), batches: start / batch_rows..(start + rows).div_ceil(batch_rows), rows }
        };
        (0..piece.rows).step_by(chunk_rows).map(chunk).collect()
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
                .batches(piece, &[column], BATCH_ROWS)?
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
        let converter = Converter::new(wanted);
        let projection = converter.projection.clone();
        let chunks = self.pieces.iter().flat_map(move |&piece| self.chunks(piece, &projection));
        let chunks = Arc::new(Mutex::new(chunks));
        let reader = |_| {
            let (converter, chunks) = (converter.clone(), chunks.clone());
            Box::new(ParquetReader { width: self.names.len(), converter, chunks, chunk: None }) as _
        };
        Ok((0..count).map(reader).collect())
    }
}

/// Some batches of a piece.
struct Chunk<'a> {
    lanes: Arc<Lanes<'a>>,
    batches: Range<usize>,
    rows: usize,
}

struct ParquetReader<'a, Chunks> {
    width: usize,
    converter: Converter,
    chunks: Arc<Mutex<Chunks>>,
    chunk: Option<Chunk<'a>>,
}

impl<'a, Chunks: Iterator<Item = Chunk<'a>> + Send> Reader for ParquetReader<'a, Chunks> {
    fn claim(&mut self) -> Result<Option<u64>> {
        self.chunk = lock(&self.chunks).next();
        Ok(self.chunk.as_ref().map(|chunk| (8 * chunk.rows * self.width) as u64))
    }

    fn decode(&mut self) -> Result<usize> {
        Ok(self.chunk.as_ref().map_or(0, |chunk| chunk.rows))
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        let Some(Chunk { lanes, mut batches, .. }) = self.chunk.take() else { return Ok(()) };
        batches.try_for_each(|index| {
            let batch = lanes.take(index)?;
            visit(batch.num_rows(), &self.converter.columns(&batch)?)
        })
    }
}

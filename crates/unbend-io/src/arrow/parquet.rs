//! A Parquet file as a source.

use std::io::BufReader;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_schema::{DataType, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};
use unbend::Result;
use unbend::source::{Column, Field, Reader, Wanted};

use super::Types;
use super::convert::{self, Converter};
use crate::blob::{Blob, BlobReader};
use crate::formats::Part;
use crate::guard::guarded;

fn unreadable(error: impl std::fmt::Display) -> unbend::Error {
    super::unreadable("Parquet", error)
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

impl ParquetFile {
    pub fn open(blob: Blob) -> Result<Self> {
        /// A huge row group is cut up, so that every thread has a share of it.
        const PIECE_ROWS: usize = 1 << 19;
        let plain = ArrowReaderMetadata::load(&blob.reader()?, ArrowReaderOptions::new()).map_err(unreadable)?;
        // Text is stored with a dictionary, which is then used as it is.
        let coded = |field: &Arc<arrow_schema::Field>| match field.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Arc::new(
                (**field)
                    .clone()
                    .with_data_type(DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))),
            ),
            _ => field.clone(),
        };
        let schema = Arc::new(Schema::new(plain.schema().fields().iter().map(coded).collect::<Vec<_>>()));
        let metadata = match schema.fields() == plain.schema().fields() {
            true => plain,
            false => {
                ArrowReaderMetadata::try_new(plain.metadata().clone(), ArrowReaderOptions::new().with_schema(schema))
                    .map_err(unreadable)?
            }
        };
        let mut pieces = Vec::new();
        for (group, about) in metadata.metadata().row_groups().iter().enumerate() {
            let rows = usize::try_from(about.num_rows())
                .ok()
                .filter(|&rows| rows < 1 << 40)
                .ok_or_else(|| unreadable("a row count is impossible"))?;
            pieces.extend((0..rows).step_by(PIECE_ROWS).map(|start| Piece {
                group,
                start,
                rows: PIECE_ROWS.min(rows - start),
            }));
        }
        Ok(Self { names: convert::names(metadata.schema()), blob, metadata, pieces })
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
        convert::field(self.metadata.schema().field(column), || {
            let Some(&piece) = self.pieces.first() else { return Ok(None) };
            Ok(self
                .batches(piece, &[column])?
                .next()
                .transpose()
                .map_err(unreadable)?
                .map(|batch| batch.column(0).clone()))
        })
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

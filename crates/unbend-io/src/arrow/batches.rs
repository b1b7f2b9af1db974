//! Arrow batches in memory, or in an IPC or Feather file.

use std::sync::{Arc, Mutex};

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use unbend::Result;
use unbend::source::{Column, Field, Kind, Reader, Source, Wanted, chunk_rows};

use super::convert::Converter;
use super::{Types, ipc, schema};
use crate::blob::{Blob, lock};
use crate::errors::unreadable;
use crate::guard::guarded;
use crate::part::Part;

/// Arrow record batches as a source. Columns of `f64` without nulls are not copied.
pub struct Batches {
    schema: SchemaRef,
    names: Vec<String>,
    supply: Supply,
}

enum Supply {
    Memory(Vec<RecordBatch>),
    File(Blob),
}

type Stream<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>;

impl Batches {
    /// The rows of `batches`, which all have `schema`.
    pub fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self { names: schema::names(&schema), schema, supply: Supply::Memory(batches) }
    }

    /// The types of its columns.
    pub fn types(&self) -> Types {
        Types::of(&self.schema)
    }

    pub(crate) fn open(blob: Blob) -> Result<Self> {
        let schema = ipc::open(&blob, Vec::new()).map_err(|error| unreadable("Arrow", error))?.0;
        Ok(Self { names: schema::names(&schema), schema, supply: Supply::File(blob) })
    }

    fn stream(&self, projection: Vec<usize>) -> Result<Stream<'_>> {
        let checked = |batch: Result<RecordBatch, _>| batch.map_err(|error| unreadable("Arrow", error));
        Ok(match &self.supply {
            Supply::Memory(batches) => {
                Box::new(batches.iter().map(move |batch| batch.project(&projection)).map(checked))
            }
            Supply::File(blob) => {
                Box::new(ipc::open(blob, projection).map_err(|error| unreadable("Arrow", error))?.1.map(checked))
            }
        })
    }
}

impl Part for Batches {
    fn notes(&self) -> Vec<String> {
        Vec::from_iter(schema::durations_note(&self.schema))
    }

    fn types(&self) -> Types {
        Batches::types(self)
    }

    fn names(&self) -> &[String] {
        &self.names
    }

    fn field(&self, column: usize) -> Result<Option<Field>> {
        schema::field(self.schema.field(column), || {
            let mut arrays = self.stream(vec![column])?.map(|batch| Ok(batch?.column(0).clone()));
            arrays
                .find(|array: &Result<ArrayRef>| !array.as_ref().is_ok_and(|array| array.null_count() == array.len()))
                .transpose()
        })
    }

    fn size(&self) -> u64 {
        match &self.supply {
            Supply::Memory(batches) => {
                batches.iter().map(|batch| (8 * batch.num_rows() * self.names.len()) as u64).sum()
            }
            Supply::File(blob) => blob.length,
        }
    }

    fn readers(&self, wanted: Vec<Wanted>, count: usize) -> Result<Vec<Box<dyn Reader + '_>>> {
        let converter = Converter::new(wanted.clone());
        let supply = Arc::new(Mutex::new((self.stream(converter.projection.clone())?, None)));
        let rows = match &self.supply {
            Supply::Memory(batches) => batches.iter().map(RecordBatch::num_rows).sum(),
            // A stream does not say how long it is.
            Supply::File(_) => 1 << 30,
        };
        let reader = || BatchReader {
            supply: supply.clone(),
            converter: converter.clone(),
            width: self.names.len(),
            chunk_rows: chunk_rows(rows, wanted.len()),
            chunk: Vec::new(),
        };
        Ok((0..count).map(|_| Box::new(reader()) as _).collect())
    }
}

impl Source for Batches {
    fn notes(&self) -> Vec<String> {
        Part::notes(self)
    }

    fn names(&self) -> &[String] {
        &self.names
    }

    fn field(&self, column: usize) -> Result<Field> {
        Ok(Part::field(self, column)?.unwrap_or(Kind::Number.into()))
    }

    fn size(&self) -> u64 {
        Part::size(self)
    }

    fn readers<'a>(&'a self, wanted: &'a [Wanted], count: usize) -> Result<Vec<Box<dyn Reader + 'a>>> {
        Part::readers(self, wanted.to_vec(), count)
    }
}

struct BatchReader<'a> {
    /// The batches, and what is left of the last one taken.
    supply: Arc<Mutex<(Stream<'a>, Option<RecordBatch>)>>,
    converter: Converter,
    width: usize,
    chunk_rows: usize,
    chunk: Vec<RecordBatch>,
}

impl Reader for BatchReader<'_> {
    fn claim(&mut self) -> Result<Option<u64>> {
        let ((stream, rest), mut rows) = (&mut *lock(&self.supply), 0);
        self.chunk.clear();
        while rows < self.chunk_rows
            && let Some(batch) =
                rest.take().map_or_else(|| guarded(|| stream.next().transpose()), |batch| Ok(Some(batch)))?
        {
            let taken = batch.num_rows().min(self.chunk_rows - rows);
            *rest = (taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken));
            self.chunk.push(if rest.is_some() { batch.slice(0, taken) } else { batch });
            rows += taken;
        }
        Ok((rows > 0).then_some((8 * rows * self.width) as u64))
    }

    fn decode(&mut self) -> Result<usize> {
        Ok(self.chunk.iter().map(RecordBatch::num_rows).sum())
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        // Columns that need converting then stay in the processor's cache until they are used.
        const RUN: usize = 1 << 13;
        for batch in &self.chunk {
            for start in (0..batch.num_rows()).step_by(RUN) {
                let run = batch.slice(start, RUN.min(batch.num_rows() - start));
                visit(run.num_rows(), &self.converter.columns(&run)?)?;
            }
        }
        Ok(())
    }
}

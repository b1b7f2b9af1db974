//! One column of a pandas frame or a dict.

use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch};
use arrow_schema::Schema;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3_arrow::input::AnyArray;
use unbend::source::{Block, Column, Fault, Field, Kind, MISSING, Source, Storage, Want, Wanted, level_of};
use unbend::{Error, Result, words};
use unbend_io::Batches;

use crate::call::exception;
use crate::cells::{self, Cells};

/// A column's type and values.
#[pyclass(frozen, name = "Column", module = "unbend._native")]
pub struct PyColumn {
    pub field: Field,
    values: Values,
    /// The values as levels, if those differ.
    levels: Option<Column<'static>>,
    /// The cells of another kind than most, each with its row. They are missing among the values.
    odd: Vec<(usize, Error)>,
}

enum Values {
    Owned(Column<'static>),
    Arrow(Float64Array),
    Lent(Lent),
    /// Arrays of another type, with what has been made of them for each way of reading.
    Decoded(Batches, Box<[OnceLock<Column<'static>>; WAYS.len()]>),
}

const WAYS: [Want; 6] = [Want::Levels, Want::Numbers, Want::Verbatim, Want::Written, Want::Days, Want::Instants];

/// The memory of a NumPy array, which its owner can still write to.
struct Lent {
    _array: Py<PyArray1<f64>>,
    values: &'static [f64],
    checksum: OnceLock<u64>,
}

#[pymethods]
impl PyColumn {
    /// A NumPy array, without a copy, if it is contiguous float64. It may have been widened from `single` precision.
    #[staticmethod]
    #[pyo3(signature = (array, single = false))]
    fn lent(array: Bound<'_, PyAny>, single: bool) -> Option<Self> {
        let array = array.cast_into::<PyArray1<f64>>().ok()?;
        let values: *const [f64] = array.try_readonly().ok()?.as_slice().ok()?;
        // SAFETY: the slice is handed out only for the life of `Lent`, whose reference to the array keeps NumPy from
        // freeing or resizing it. As in NumPy's own functions, it is for the caller not to write during a call.
        #[allow(unsafe_code)]
        let values = unsafe { &*values };
        let lent = Lent { _array: array.unbind(), values, checksum: OnceLock::new() };
        let storage = if single { Storage::Single } else { Storage::Plain };
        Some(Self::new(Field { storage, ..Kind::Number.into() }, Values::Lent(lent)))
    }

    /// A list of numbers, text or booleans.
    #[staticmethod]
    fn cells(name: &str, cells: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        let Cells { kind, values, levels, odd } = cells::read(name, &cells)?;
        Ok(Self { field: kind.into(), values: Values::Owned(values), levels, odd })
    }

    /// A factor, from each row's index among `levels`, which is negative where it is missing. They may be numbers of
    /// `single` precision, or spell `dates`.
    #[staticmethod]
    #[pyo3(signature = (name, codes, levels, ordered, single = false, dates = false))]
    fn coded(
        name: &str,
        codes: PyReadonlyArray1<'_, i32>,
        levels: Vec<Bound<'_, PyAny>>,
        ordered: bool,
        single: bool,
        dates: bool,
    ) -> PyResult<Self> {
        let read = cells::read(name, &levels)?;
        let kind = if read.kind == Kind::Boolean && read.odd.is_empty() { Kind::Boolean } else { Kind::Text };
        let read = read.levels.unwrap_or(read.values);
        let label = |level: usize| match &read {
            Column::Numbers(values) => Some(level_of(values[level])),
            labels => labels.label(level).map(str::to_owned),
        };
        let labels: Vec<_> = (0..levels.len()).map(label).collect();
        let order = labels.iter().flatten().filter(|_| ordered).cloned().collect();
        let mut values = Column::text(labels);
        if let Column::Labels { codes: own, .. } = &mut values {
            *own = codes.as_slice()?.iter().map(|&code| own.get(code as usize).copied().unwrap_or(MISSING)).collect();
        }
        let field = Field { order, ..if dates { Kind::Date } else { kind }.into() };
        Ok(Self::new(if single { field.of_singles() } else { field }, Values::Owned(values)))
    }

    /// An Arrow array, or a stream of them.
    #[staticmethod]
    fn arrow(name: &str, array: AnyArray) -> PyResult<Self> {
        let (chunks, field) = array.into_chunked_array()?.into_inner();
        if let [only] = &chunks[..]
            && let Some(values) = only.as_primitive_opt::<Float64Type>().filter(|values| values.null_count() == 0)
        {
            return Ok(Self::new(Kind::Number.into(), Values::Arrow(values.clone())));
        }
        Self::decoded(field.as_ref().clone().with_name(name).with_nullable(true), chunks).map_err(exception)
    }
}

impl PyColumn {
    fn new(field: Field, values: Values) -> Self {
        Self { field, values, levels: None, odd: Vec::new() }
    }

    /// Reads the chunks as a table's column would be read.
    fn decoded(field: arrow_schema::Field, chunks: Vec<ArrayRef>) -> Result<Self> {
        let schema = Arc::new(Schema::new(vec![field]));
        let batch = |chunk| RecordBatch::try_new(schema.clone(), vec![chunk]).map_err(|e| Error::new(e.to_string()));
        let source = Batches::new(schema.clone(), chunks.into_iter().map(batch).collect::<Result<_>>()?);
        Ok(Self::new(source.field(0)?, Values::Decoded(source, Box::default())))
    }

    /// The faults of reading it as the wanted column at `place`.
    pub fn faults(&self, want: Want, place: usize) -> impl Iterator<Item = Fault> {
        let odd = self.odd.iter().filter(move |_| matches!(want, Want::Numbers | Want::Text) || self.levels.is_none());
        odd.map(move |(row, error)| Fault { row: *row, unread: place..place + 1, error: error.clone() })
    }

    /// The column's `rows` values, if they can be read as wanted.
    pub fn read(&self, name: &str, want: Want, rows: usize) -> Result<Column<'_>> {
        let fault = |what: String| Err(Error::new(format!("column {} {what}", words::quoted(name))).in_column(name));
        let levels = self.levels.as_ref().filter(|_| !matches!(want, Want::Numbers | Want::Text));
        let values = match (levels, &self.values) {
            (Some(own), _) | (None, Values::Owned(own)) => borrowed(own),
            (None, Values::Decoded(source, read)) => {
                let way = WAYS.iter().position(|&own| own == want).unwrap_or_default();
                if read[way].get().is_none() {
                    _ = read[way].set(whole(source, WAYS[way]).map_err(|error| error.in_column(name))?);
                }
                read[way].get().map(borrowed).unwrap_or_default()
            }
            (None, Values::Arrow(values)) => Column::Numbers(values.values()[..].into()),
            (None, Values::Lent(lent)) => Column::Numbers(lent.values.into()),
        };
        let (length, is_text, is_blank) = match &values {
            Column::Labels { codes, .. } => (codes.len(), true, codes.iter().all(|&code| code == MISSING)),
            numbers => (numbers.numbers().len(), false, numbers.numbers().iter().all(|value| value.is_nan())),
        };
        match want {
            _ if length != rows => fault(format!("has {length} values where the data have {rows} rows")),
            // A partition without values does not show the column's type.
            Want::Numbers if is_blank => Ok(Column::Numbers(vec![f64::NAN; rows].into())),
            Want::Text if is_blank => Ok(Column::text(vec![None::<&str>; rows])),
            Want::Numbers if is_text => fault("holds text where numbers are needed".into()),
            Want::Text if !is_text => fault("holds numbers where text is needed".into()),
            _ => Ok(values),
        }
    }

    /// Whether the values are still what they were when this was first asked.
    pub fn is_unchanged(&self) -> bool {
        let Values::Lent(lent) = &self.values else { return true };
        let now = checksum(lent.values);
        now == *lent.checksum.get_or_init(|| now)
    }
}

fn borrowed<'a>(column: &'a Column<'_>) -> Column<'a> {
    match column {
        Column::Labels { codes, .. } => column.slice(0..codes.len()),
        _ => Column::Numbers(column.numbers().into()),
    }
}

/// All of a source's one column.
fn whole(source: &Batches, want: Want) -> Result<Column<'static>> {
    let (wanted, mut blocks) = ([Wanted { column: 0, want }], Vec::new());
    let mut reader = source.readers(&wanted, 1)?.swap_remove(0);
    while reader.claim()?.is_some() {
        reader.decode()?;
        reader.deliver(&mut |_, read| {
            blocks.push(Block { columns: vec![read[0].clone().into_owned()], ..Block::default() });
            Ok(())
        })?;
    }
    Ok(Block::concatenate(&blocks).columns.pop().unwrap_or_default())
}

/// A hash that depends on every value and on their order, in independent lanes so that it keeps up with memory.
fn checksum(values: &[f64]) -> u64 {
    let mix = |hash: u64, bits: u64| (hash.rotate_left(29) ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (mut lanes, (whole, rest)) = ([1; 8], values.as_chunks::<8>());
    for chunk in whole {
        lanes.iter_mut().zip(chunk).for_each(|(lane, value)| *lane = mix(*lane, value.to_bits()));
    }
    lanes.into_iter().chain(rest.iter().map(|value| value.to_bits())).fold(1, mix)
}

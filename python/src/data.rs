//! The rows that Python hands over, wherever they are.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3_arrow::PyRecordBatchReader;
use unbend::source::Source;
use unbend::{Cluster, Data, Error, Result, remote};
use unbend_io::{Batches, Files, ReadOptions, Types};

use crate::call::{Call, exception};
use crate::frame::Frame;

/// Rows that can be read any number of times.
#[pyclass(frozen, name = "Data", module = "unbend._native")]
pub struct PyData {
    place: Place,
    /// The files that the rows are in, which no output may replace.
    pub paths: Vec<PathBuf>,
    pub types: Types,
}

enum Place {
    Source(Box<dyn Source + Send>),
    Frame(Frame),
    /// `run(job, columns)` is [`Cluster::run`].
    Cluster {
        schema: Py<PyData>,
        run: Py<PyAny>,
    },
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Reading {
    delimiter: Option<String>,
    decimal: Option<String>,
    skip: Option<usize>,
    header: Option<usize>,
    text: Vec<String>,
    dates: Option<String>,
    keep_na: bool,
    na: Vec<String>,
    encoding: Option<String>,
    sheet: Option<String>,
    keep_totals: bool,
}

#[pymethods]
impl PyData {
    /// Files with the same columns, or a folder of them. For new rows, `beside_fitted` says whether the options were
    /// given for the fitted ones.
    #[staticmethod]
    fn files(py: Python<'_>, paths: Vec<PathBuf>, reading: Reading, beside_fitted: Option<bool>) -> PyResult<Self> {
        let Reading { delimiter, decimal, skip, header, text, dates, keep_na, na, encoding, sheet, keep_totals } =
            reading;
        let dates = dates.map(|order| order.parse()).transpose().map_err(exception)?;
        let mark = |option: &str, text: Option<String>, parse: fn(&str) -> Result<u8>| {
            text.as_deref().map(parse).transpose().map_err(|error| exception(error.within(option)))
        };
        let (delimiter, decimal) = (
            mark("--delimiter", delimiter, ReadOptions::delimiter)?,
            mark("--decimal", decimal, ReadOptions::decimal)?,
        );
        let options = ReadOptions {
            delimiter,
            decimal,
            skip,
            header,
            text,
            dates,
            keep_na,
            na,
            encoding,
            sheet,
            keep_totals,
            are_inherited: false,
        };
        let options = beside_fitted.into_iter().fold(options, ReadOptions::for_new_rows);
        let files = Call::run(py, false, |_| Files::open(&paths, &options))?;
        Ok(Self { paths: files.paths().to_vec(), types: files.types(), place: Place::Source(Box::new(files)) })
    }

    /// An Arrow stream. It may be readable only once, so its batches are kept.
    #[staticmethod]
    fn arrow(py: Python<'_>, stream: PyRecordBatchReader) -> PyResult<Self> {
        let reader = stream.into_reader()?;
        // The producer may have threads of its own that need the GIL.
        let batches = Call::run(py, false, |call| {
            let (schema, mut batches) = (reader.schema(), Vec::new());
            for batch in reader {
                Python::attach(|py| py.check_signals()).map_err(|raised| call.stop(raised))?;
                batches.push(batch.map_err(|error| Error::new(format!("the Arrow stream failed: {error}")))?);
            }
            Ok(Batches::new(schema, batches))
        })?;
        Ok(Self { types: batches.types(), place: Place::Source(Box::new(batches)), paths: Vec::new() })
    }

    /// Columns that `convert(index)` gives when they are needed.
    #[staticmethod]
    fn frame(names: Vec<String>, rows: usize, convert: Py<PyAny>) -> Self {
        Self { place: Place::Frame(Frame::new(names, rows, convert)), paths: Vec::new(), types: Types::default() }
    }

    /// Partitions on other machines, with the columns of `schema`.
    #[staticmethod]
    fn cluster(schema: Py<Self>, run: Py<PyAny>) -> Self {
        Self { place: Place::Cluster { schema, run }, paths: Vec::new(), types: Types::default() }
    }

    /// The state that a driver's `job` leaves on these rows, which follow `rows_before` others.
    fn fold(&self, py: Python<'_>, job: &[u8], rows_before: u64) -> PyResult<Vec<u8>> {
        Call::run(py, false, |call| self.as_partition(call, rows_before, |data| remote::fold(job, data)))
    }
}

impl PyData {
    /// Whether passes over the rows take long enough to be worth a thread that watches for Ctrl-C. On a cluster they
    /// wait in Python, which sees it.
    pub fn is_large(&self) -> bool {
        const LARGE: u64 = 200_000;
        match &self.place {
            Place::Source(source) => source.size() > LARGE || !self.paths.is_empty(),
            Place::Frame(frame) => frame.size() > LARGE,
            Place::Cluster { .. } => false,
        }
    }

    fn as_source<T>(&self, call: &Call, work: impl FnOnce(&dyn Source) -> T) -> T {
        match &self.place {
            Place::Source(source) => work(source.as_ref()),
            Place::Frame(frame) => work(&frame.during(call)),
            Place::Cluster { schema, .. } => schema.get().as_source(call, work),
        }
    }

    /// Runs `work` on the rows, whose passes end when `call` is stopped.
    pub fn as_data<T>(&self, call: &Call, threads: Option<usize>, work: impl FnOnce(&Data<'_>) -> T) -> T {
        let progress = |_, _| call.proceed();
        self.as_source(call, |source| match &self.place {
            Place::Cluster { run, .. } => work(&Data::on_cluster(&Workers { source, run, call }).threads(threads)),
            _ => work(&Data::new(source).threads(threads).progress(&progress)),
        })
    }

    /// Runs `work` on the rows as one task of a cluster, whose scheduler has given it one core.
    pub fn as_partition<T>(&self, call: &Call, rows_before: u64, work: impl FnOnce(&Data<'_>) -> T) -> T {
        self.as_source(call, |source| work(&Data::partition(source, rows_before).threads(Some(1))))
    }
}

struct Workers<'a> {
    source: &'a dyn Source,
    run: &'a Py<PyAny>,
    call: &'a Call,
}

impl Cluster for Workers<'_> {
    fn schema(&self) -> &dyn Source {
        self.source
    }

    fn run(&self, job: &[u8], columns: &[String]) -> Result<Vec<Vec<u8>>> {
        self.call.proceed()?;
        let states = Python::attach(|py| self.run.bind(py).call1((job, columns))?.extract::<Vec<PyBackedBytes>>());
        Ok(states.map_err(|raised| self.call.stop(raised))?.iter().map(|state| state.to_vec()).collect())
    }
}

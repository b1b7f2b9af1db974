//! Results with a row for each row of the data, as columns that Python makes a frame of.

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3_arrow::PyTable;
use unbend::source::{Block, Column, Kind};
use unbend::{Result, RowPlan, Sink, remote};

use crate::call::{Call, exception};
use crate::data::PyData;

/// The work that turns rows into residuals or predictions.
#[pyclass(frozen, module = "unbend._native")]
pub struct Plan(pub RowPlan);

#[pymethods]
impl Plan {
    /// The plan that `encode` wrote.
    #[new]
    fn new(encoded: &[u8]) -> PyResult<Self> {
        remote::decode(encoded).map(Self).map_err(exception)
    }

    /// The plan as bytes, to be sent to workers.
    fn encode(&self) -> PyResult<Vec<u8>> {
        remote::encode(&self.0).map_err(exception)
    }

    /// The names of the columns that it reads.
    fn inputs(&self) -> Vec<String> {
        self.0.inputs()
    }

    /// Its results for no rows, which show the columns' names and types.
    fn empty(&self) -> Rows {
        Rows::new(&self.0, &[])
    }

    /// Its results for one partition, which follows `rows_before` other rows.
    fn run(&self, py: Python<'_>, partition: &PyData, rows_before: u64) -> PyResult<Rows> {
        Call::run(py, false, |call| {
            partition.as_partition(call, rows_before, |data| {
                Ok(Rows::collect(&self.0, |sink| remote::rows(&self.0, data, sink))?.0)
            })
        })
    }
}

/// Rows of results.
#[pyclass(frozen, module = "unbend._native")]
pub struct Rows {
    columns: Vec<(String, Kind)>,
    block: Block<'static>,
}

impl Rows {
    fn new(plan: &RowPlan, blocks: &[Block<'_>]) -> Self {
        let (columns, mut block) = (plan.columns(), Block::concatenate(blocks));
        if blocks.is_empty() {
            let blank =
                |kind| if kind == Kind::Number { Column::Numbers(Vec::new().into()) } else { Column::booleans([]) };
            block.columns = columns.iter().map(|(_, kind)| blank(*kind)).collect();
        }
        Self { columns, block }
    }

    /// The rows that `write` sends to its sink, and what it returns.
    pub fn collect<T>(plan: &RowPlan, write: impl FnOnce(Sink<'_>) -> Result<T>) -> Result<(Self, T)> {
        let mut blocks = Vec::new();
        let written = write(&mut |block| {
            let columns = block.columns.iter().cloned().map(Column::into_owned).collect();
            blocks.extend((!block.rows.is_empty()).then(|| Block { rows: block.rows.to_vec().into(), columns }));
            Ok(())
        })?;
        Ok((Self::new(plan, &blocks), written))
    }
}

#[pymethods]
impl Rows {
    /// Each column by name, with `row` first. Numbers are NumPy arrays if `arrays`, and all else is lists.
    fn columns<'py>(&self, py: Python<'py>, arrays: bool) -> PyResult<Bound<'py, PyDict>> {
        fn listed<'py, T>(py: Python<'py>, values: Vec<T>, arrays: bool) -> PyResult<Bound<'py, PyAny>>
        where
            T: numpy::Element + IntoPyObject<'py>,
        {
            if arrays { Ok(PyArray1::from_vec(py, values).into_any()) } else { values.into_bound_py_any(py) }
        }
        let columns = PyDict::new(py);
        columns.set_item("row", listed(py, self.block.rows.iter().map(|&row| row as i64).collect(), arrays)?)?;
        for ((name, kind), column) in self.columns.iter().zip(&self.block.columns) {
            let labels = (0..self.block.rows.len()).map(|row| column.label(row));
            let values = match column {
                Column::Numbers(values) => {
                    listed(py, values.iter().map(|&x| if x.is_finite() { x } else { f64::NAN }).collect(), arrays)
                }
                _ if *kind == Kind::Boolean => {
                    labels.map(|label| Some(label? == "TRUE")).collect::<Vec<_>>().into_bound_py_any(py)
                }
                _ => labels.collect::<Vec<_>>().into_bound_py_any(py),
            };
            columns.set_item(name, values?)?;
        }
        Ok(columns)
    }

    /// The names of the columns that hold booleans.
    fn booleans(&self) -> Vec<&str> {
        self.columns.iter().filter(|(_, kind)| *kind == Kind::Boolean).map(|(name, _)| name.as_str()).collect()
    }

    /// The rows as an object that offers an Arrow stream.
    fn arrow(&self, py: Python<'_>) -> PyResult<PyTable> {
        let batch = Call::run(py, false, |_| unbend_io::record_batch(&self.columns, &self.block))?;
        let schema = batch.schema();
        PyTable::try_new(vec![batch], schema)
    }
}

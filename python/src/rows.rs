//! Results with a row for each row of the data, as columns that Python makes a frame of.

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3_arrow::PyTable;
use unbend::source::{Block, Column, Kind};
use unbend::{RowPlan, remote};
use unbend_io::Types;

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

    /// Its results for no rows of data `like` these, which show the columns' names and types.
    fn empty(&self, like: &PyData) -> Rows {
        Rows::new(&self.0, Vec::new(), &like.types)
    }

    /// Its results for one partition, which follows `rows_before` other rows.
    fn run(&self, py: Python<'_>, partition: &PyData, rows_before: u64) -> PyResult<Rows> {
        let blocks =
            Call::run(py, false, |call| partition.as_partition(call, rows_before, |data| remote::rows(&self.0, data)));
        Ok(Rows::new(&self.0, blocks?, &partition.types))
    }
}

/// Rows of results, which are handed to Python once and without another copy.
#[pyclass(module = "unbend._native")]
pub struct Rows {
    columns: Vec<(String, Kind)>,
    block: Block<'static>,
    types: Types,
    /// For each copied column, its name in the data and here.
    #[pyo3(get)]
    kept: Vec<(String, String)>,
}

impl Rows {
    pub fn new(plan: &RowPlan, mut blocks: Vec<Block<'_>>, types: &Types) -> Self {
        blocks.retain(|block| !block.rows.is_empty());
        let columns = plan.columns();
        let block = if blocks.is_empty() { Block::empty(&columns) } else { Block::concatenate(&blocks) };
        let kept = plan.kept().map(|(name, shown)| (name.to_owned(), shown.to_owned())).collect();
        Self { columns, block, types: types.kept_by(plan), kept }
    }
}

#[pymethods]
impl Rows {
    /// Each column by name, with `row` first. Numbers are NumPy arrays if `arrays`, and all else is lists.
    fn columns<'py>(&mut self, py: Python<'py>, arrays: bool) -> PyResult<Bound<'py, PyDict>> {
        fn listed<'py, T>(py: Python<'py>, values: Vec<T>, arrays: bool) -> PyResult<Bound<'py, PyAny>>
        where
            T: numpy::Element + IntoPyObject<'py>,
        {
            if arrays { Ok(PyArray1::from_vec(py, values).into_any()) } else { values.into_bound_py_any(py) }
        }
        let (columns, block) = (PyDict::new(py), std::mem::take(&mut self.block));
        let rows = 0..block.rows.len();
        columns.set_item(
            "row",
            listed(py, block.rows.into_owned().into_iter().map(|row| row as i64).collect(), arrays)?,
        )?;
        for ((name, kind), column) in self.columns.iter().zip(block.columns) {
            let values = match column {
                Column::Numbers(values) if self.types.is_copied(name) => listed(py, values.into_owned(), arrays),
                Column::Numbers(values) => listed(
                    py,
                    values.into_owned().into_iter().map(|x| if x.is_finite() { x } else { f64::NAN }).collect(),
                    arrays,
                ),
                _ if *kind == Kind::Boolean => {
                    rows.clone().map(|row| column.truth(row)).collect::<Vec<_>>().into_bound_py_any(py)
                }
                _ => rows.clone().map(|row| column.label(row)).collect::<Vec<_>>().into_bound_py_any(py),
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
    fn arrow(&mut self, py: Python<'_>) -> PyResult<PyTable> {
        let batch = Call::run(py, false, |_| {
            unbend_io::record_batch(&self.columns, std::mem::take(&mut self.block), &self.types)
        })?;
        let schema = batch.schema();
        PyTable::try_new(vec![batch], schema)
    }
}

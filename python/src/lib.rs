//! The extension module `unbend._native`, which the Python package wraps. Its stub is `unbend/_native.pyi`.

mod call;
mod cells;
mod column;
mod data;
mod frame;
mod model;
mod outcome;
mod rows;

/// It reuses pages and asks for huge ones, which halves the time of results with a row for each row.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        column::PyColumn,
        data::PyData,
        model::{PyModel, compare},
        outcome::Outcome,
        rows::{Plan, Rows},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const LONG: f64 = unbend::source::LONG;

    /// Runs the `unbend` command, and returns its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| unbend_cli::run(arguments))
    }
}

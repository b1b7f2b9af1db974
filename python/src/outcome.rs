//! Any of the library's results, to be written as JSON, text or HTML.

use pyo3::prelude::*;
use serde::Serialize;
use unbend::{Error, Options};
use unbend_report::{Invocation, View};

use crate::call::exception;

trait Shown: View + Send + Sync {
    fn json(&self) -> serde_json::Result<String>;
}

impl<T: View + Serialize + Send + Sync> Shown for T {
    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }
}

/// A verb's result.
#[pyclass(frozen, module = "unbend._native")]
pub struct Outcome(Box<dyn Shown>, Invocation);

impl Outcome {
    pub fn new(result: impl View + Serialize + Send + Sync + 'static, options: &Options) -> Self {
        Self(Box::new(result), Invocation::from_python(options))
    }
}

#[pymethods]
impl Outcome {
    /// What the command prints with `--json`.
    fn json(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.0.json()).map_err(unwritable)
    }

    /// What the command prints on a terminal of this width.
    fn text(&self, width: usize) -> String {
        self.0.document(&self.1).text(width, false)
    }

    /// The same as a fragment of HTML, for a notebook.
    fn html(&self) -> String {
        self.0.document(&self.1).html()
    }
}

pub fn unwritable(error: serde_json::Error) -> PyErr {
    exception(Error::new(format!("the result cannot be written as JSON: {error}")))
}

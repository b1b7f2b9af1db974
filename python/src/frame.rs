//! A pandas frame or a dict as a source. Its columns are converted when the library first asks for them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use unbend::source::{Column, Field, Reader, Source, Wanted, map_on_threads, readers_with_faults};
use unbend::{Error, Result, words};

use crate::call::Call;
use crate::column::PyColumn;

/// Named columns, and the Python function that gives the column at an index.
pub struct Frame {
    names: Vec<String>,
    rows: usize,
    convert: Py<PyAny>,
    columns: Vec<OnceLock<Py<PyColumn>>>,
}

impl Frame {
    pub fn new(names: Vec<String>, rows: usize, convert: Py<PyAny>) -> Self {
        Self { columns: names.iter().map(|_| OnceLock::new()).collect(), names, rows, convert }
    }

    pub fn size(&self) -> u64 {
        8 * self.rows as u64 * self.names.len().max(1) as u64
    }

    /// The frame as a source, for the length of one call.
    pub fn during<'a>(&'a self, call: &'a Call) -> FrameSource<'a> {
        FrameSource { frame: self, call, verified: self.names.iter().map(|_| AtomicBool::new(false)).collect() }
    }
}

pub struct FrameSource<'a> {
    frame: &'a Frame,
    call: &'a Call,
    /// Whether this call has found each column unchanged.
    verified: Vec<AtomicBool>,
}

impl FrameSource<'_> {
    fn column(&self, index: usize) -> Result<&PyColumn> {
        let slot = &self.frame.columns[index];
        if let Some(column) = slot.get() {
            return Ok(column.get());
        }
        let column = Python::attach(|py| {
            let converted = self.frame.convert.bind(py).call1((index,));
            converted.and_then(|column| Ok(column.cast_into::<PyColumn>()?.unbind())).map_err(|raised| {
                // A column that cannot be modelled is no fault where the library only looks to see whether it can.
                if raised.is_instance_of::<PyException>(py) {
                    Error::new(raised.value(py).to_string()).in_column(&self.frame.names[index])
                } else {
                    self.call.stop(raised)
                }
            })
        })?;
        Ok(slot.get_or_init(|| column).get())
    }

    /// Finds which of the wanted columns are unchanged. That reads them whole, so it is shared among the threads.
    fn verify(&self, wanted: &[Wanted], threads: usize) -> Result<()> {
        let due = wanted.iter().filter(|wanted| !self.verified[wanted.column].load(Ordering::Relaxed));
        let due = due.map(|wanted| Ok((self.column(wanted.column)?, &self.verified[wanted.column])));
        map_on_threads(threads, due.collect::<Result<Vec<_>>>()?, |(column, verified)| {
            verified.store(column.is_unchanged(), Ordering::Relaxed);
        });
        Ok(())
    }

    fn read(&self, &Wanted { column: index, want }: &Wanted) -> Result<Column<'_>> {
        let (name, column) = (&self.frame.names[index], self.column(index)?);
        if !self.verified[index].load(Ordering::Relaxed) {
            return Err(Error::new(format!("column {} has been changed since it was first read", words::quoted(name)))
                .in_column(name)
                .with_hint("arrays are not copied: fit the formula again, or fit a copy of the data"));
        }
        column.read(name, want, self.frame.rows)
    }
}

impl Source for FrameSource<'_> {
    fn names(&self) -> &[String] {
        &self.frame.names
    }

    fn field(&self, column: usize) -> Result<Field> {
        Ok(self.column(column)?.field.clone())
    }

    fn size(&self) -> u64 {
        self.frame.size()
    }

    fn readers<'a>(&'a self, wanted: &'a [Wanted], count: usize) -> Result<Vec<Box<dyn Reader + 'a>>> {
        self.verify(wanted, count)?;
        let columns = wanted.iter().map(|wanted| self.read(wanted)).collect::<Result<_>>()?;
        let mut faults = Vec::new();
        for (place, wanted) in wanted.iter().enumerate() {
            faults.extend(self.column(wanted.column)?.faults(wanted.want, place));
        }
        Ok(readers_with_faults(columns, faults, self.frame.rows, self.size(), count))
    }
}

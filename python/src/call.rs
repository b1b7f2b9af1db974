//! One call into the library: without the GIL, open to Ctrl-C, and with its errors as Python's.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use unbend::{Error, Interface, Result};

pyo3::import_exception!(unbend._errors, UnbendError);

/// The library's error as an `UnbendError`.
pub fn exception(error: Error) -> PyErr {
    let worded = |text: &str| Interface::Python.worded(text);
    UnbendError::new_err((
        worded(&error.to_string()),
        error.row(),
        error.column().map(str::to_owned),
        error.hint().map(worded),
    ))
}

/// What ends a call early.
#[derive(Default)]
pub struct Call {
    stopped: AtomicBool,
    raised: Mutex<Option<PyErr>>,
}

impl Call {
    /// Runs `work` without the GIL. If it `is_long`, it runs on another thread while this one watches for signals,
    /// which Python handles on the main thread alone.
    pub fn run<T: Send>(py: Python<'_>, is_long: bool, work: impl FnOnce(&Self) -> Result<T> + Send) -> PyResult<T> {
        let call = Self::default();
        let result = py.detach(|| if is_long { call.watch(work) } else { work(&call) });
        // The exception wins even over a result, since the library carries on past a fault in one group.
        match call.raised.into_inner().unwrap_or_else(PoisonError::into_inner) {
            Some(raised) => Err(raised),
            None => result.map_err(exception),
        }
    }

    fn watch<T: Send>(&self, work: impl FnOnce(&Self) -> T + Send) -> T {
        const PATIENCE: Duration = Duration::from_millis(20);
        let (running, ended) = channel::<()>();
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || {
                let _running = running;
                work(self)
            });
            while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                if let Err(raised) = Python::attach(|py| py.check_signals()) {
                    self.stop(raised);
                }
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Ends the call with a Python exception, and returns an error that stands in for it inside the library.
    pub fn stop(&self, raised: PyErr) -> Error {
        self.raised.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(raised);
        self.stopped.store(true, Ordering::Relaxed);
        stopped()
    }

    /// Fails once the call has been stopped.
    pub fn proceed(&self) -> Result<()> {
        if self.stopped.load(Ordering::Relaxed) { Err(stopped()) } else { Ok(()) }
    }
}

fn stopped() -> Error {
    Error::new("the work was interrupted")
}

//! Turning the panics of formats' libraries into errors.

use unbend::{Error, Result};

/// Turns the panic that a format's library may raise on a damaged file into an error.
pub fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = GUARDED.replace(true);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    GUARDED.set(outer);
    outcome.unwrap_or_else(|_| Err(Error::new("the file is damaged")))
}

thread_local!(static GUARDED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

/// Whether a panic on this thread would now become an error about a damaged file, so that a hook need not print it.
pub fn is_guarded() -> bool {
    GUARDED.get()
}

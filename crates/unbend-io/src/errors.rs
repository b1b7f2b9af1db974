//! The errors that several formats share.

use unbend::Error;

/// Whatever a format's library may fail with.
pub type Failure = Box<dyn std::error::Error>;

/// A library's complaint about a file, as our error.
pub fn unreadable(format: &str, error: impl std::fmt::Display) -> Error {
    Error::new(format!("it cannot be read as {format}, and may be cut short or damaged ({error})"))
}

/// The error for a file that must be unpacked first, as this command does.
pub fn packed(what: &str, command: &str) -> Error {
    Error::new(format!("it is {what}, which is not read"))
        .with_hint(format!("unpack it first, or pipe it in: {command} FILE | unbend VERB MODEL -"))
}

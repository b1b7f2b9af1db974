//! The `unbend` command as a function, so that the Python package can offer it too.

mod arguments;
mod console;
mod predict;
mod report;
mod session;
mod streaming;
mod verbs;

use std::ffi::OsString;

use clap::Parser;

/// Runs the command with these arguments, the first being its own name, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match arguments::Command::try_parse_from(arguments) {
        Ok(command) => command,
        Err(error) => {
            _ = error.print();
            return error.exit_code() as u8;
        }
    };
    // A format's library may panic on a damaged file. That is reported as an error, so only our own panics are shown.
    let show = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !unbend_io::is_guarded() {
            show(panic);
        }
    }));
    match verbs::run(command) {
        Ok(()) => 0,
        Err(error) => console::fail(&error),
    }
}

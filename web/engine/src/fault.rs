//! An error as the page shows it.

use serde::Serialize;
use unbend::{Error, Interface};

use crate::upload::READING_OPTIONS;

#[derive(Serialize)]
pub struct Fault {
    message: String,
    hint: Option<String>,
    token: Option<Token>,
    /// The reading options that it names.
    reading: Vec<&'static str>,
    /// The row at fault, if leaving it out is a way out.
    row: Option<u64>,
}

/// A part of a formula or a condition, in the UTF-16 units that JavaScript counts.
#[derive(Serialize)]
struct Token {
    text: String,
    from: usize,
    to: usize,
}

impl Fault {
    pub fn of(error: &Error) -> Self {
        let worded = |text: &str| unbend_report::printable(&Interface::Workbench.worded(text));
        let token = error.token().map(|(text, span)| {
            let [from, to] = [span.start, span.end].map(|end| text[..end].encode_utf16().count());
            Token { text: text.into(), from, to }
        });
        let whole = error.to_string();
        Self {
            message: worded(&error.headline()),
            hint: error.hint().map(worded),
            token,
            row: error.row().filter(|_| whole.contains("--drop-rows")),
            reading: READING_OPTIONS.into_iter().filter(|name| whole.contains(&format!("--{name}"))).collect(),
        }
    }
}

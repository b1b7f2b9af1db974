//! Standard output and standard error.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use unbend::{Error, Result};
use unbend_report::{Document, printable};

/// The message of the error that stands for a reader who has stopped listening.
const CLOSED: &str = "standard output was closed";

pub fn failed_write(error: io::Error) -> Error {
    Error::new(if error.kind() == io::ErrorKind::BrokenPipe {
        CLOSED.into()
    } else {
        format!("standard output could not be written: {error}")
    })
}

pub fn write(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes.as_ref()).and_then(|()| out.flush()).map_err(failed_write)
}

/// JSON escapes only the first range of control characters, and a terminal obeys the second too.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        if text.is_ascii() && !text.contains('\u{7f}') {
            return out.write_all(text.as_bytes());
        }
        let mut written = 0;
        for (place, control) in text.char_indices().filter(|(_, c)| matches!(c, '\u{7f}'..='\u{9f}')) {
            write!(out, "{}\\u{:04x}", &text[written..place], u32::from(control))?;
            written = place + control.len_utf8();
        }
        out.write_all(&text.as_bytes()[written..])
    }
}

fn write_json(out: impl Write, result: &impl Serialize) -> io::Result<()> {
    Ok(result.serialize(&mut Serializer::with_formatter(out, Inert))?)
}

pub fn to_json(result: &impl Serialize) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    write_json(&mut json, result)?;
    Ok(json)
}

pub fn print_json(result: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write_json(&mut out, result).and_then(|()| writeln!(out)).and_then(|()| out.flush()).map_err(failed_write)
}

pub fn width() -> usize {
    terminal_size::terminal_size_of(io::stdout()).map_or(100, |(width, _)| usize::from(width.0).min(120))
}

pub fn print(document: &Document) -> Result<()> {
    let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut out = anstream::stdout();
    out.write_all(document.text(width(), colour).as_bytes()).and_then(|()| out.flush()).map_err(failed_write)
}

/// A remark for the person, apart from the result.
pub fn remark(text: &str) {
    _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Reports `error` and returns the exit status. A closed pipe is no failure.
pub fn fail(error: &Error) -> u8 {
    if error.message() == CLOSED {
        return 0;
    }
    let style = clap::builder::styling::AnsiColor::Red.on_default().bold();
    let text = error.to_string().split('\n').map(printable).collect::<Vec<_>>().join("\n");
    _ = writeln!(anstream::stderr(), "{style}error:{style:#} {text}");
    2
}

/// A progress bar that appears on a terminal once reading has taken a while, and leaves no trace.
pub struct Progress {
    start: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new() -> Self {
        Self { start: Instant::now(), bar: OnceLock::new() }
    }

    pub fn update(&self, done: u64, total: u64) {
        if self.start.elapsed() > Duration::from_millis(500) && io::stderr().is_terminal() {
            let style = || {
                ProgressStyle::with_template("reading {wide_bar} {percent}%")
                    .unwrap_or_else(|_| ProgressStyle::default_bar())
            };
            let bar = self.bar.get_or_init(|| ProgressBar::new(total).with_style(style()));
            bar.set_length(total);
            bar.set_position(done);
        }
    }

    pub fn clear(&self) {
        self.bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

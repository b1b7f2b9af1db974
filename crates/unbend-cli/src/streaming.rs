//! Sending rows of results to a file or to standard output, in bounded memory.

use std::path::Path;

use serde::Serialize;
use unbend::results::{Rows, Written};
use unbend::source::Block;
use unbend::{Model, Result, RowPlan, Sink};
use unbend_io::{Files, RowFile};
use unbend_report::RowPrinter;

use crate::arguments::RowOutput;
use crate::console;
use crate::session::Session;

/// `plan` as it should be run for where its rows go.
pub fn suited(session: &Session<'_>, rows: &RowOutput, plan: RowPlan) -> RowPlan {
    match &rows.output {
        Some(path) => RowFile::suited(plan, path),
        None if session.common.running.json => plan,
        None => plan.keeping_spellings(),
    }
}

/// Writes the rows that `run` makes of `source` to `path`, and then shows what it found.
pub fn to_file(
    session: &Session<'_>,
    model: &Model,
    plan: &RowPlan,
    path: &Path,
    source: Option<&Files>,
    run: impl FnOnce(Sink<'_>) -> Result<Written>,
) -> Result<()> {
    let types = source.map(Files::types).unwrap_or_default();
    let inputs = [&session.inputs()[..], source.map_or(&[][..], Files::paths)].concat();
    session.guard_outputs();
    let (mut file, mut rows) = (RowFile::create(path, plan, &types, &inputs)?, 0);
    let written = run(&mut |block| {
        rows += block.rows.len() as u64;
        file.write(block)
    })?;
    file.finish()?;
    session.show(&written, model.options())?;
    console::remark(&format!("Wrote {} to {}.", unbend::words::counted(rows, "row"), path.display()));
    Ok(())
}

/// The key of some rows in JSON, and what gives a block's rows their types.
type Layout<'a, T> = (&'a str, fn(&RowPlan, Vec<Block<'static>>) -> Rows<T>);

/// Prints the rows that `run` makes, as a table or as JSON.
pub fn to_console<T: Serialize>(
    session: &Session<'_>,
    model: &Model,
    plan: &RowPlan,
    (key, typed): Layout<'_, T>,
    run: impl FnOnce(Sink<'_>) -> Result<Written>,
) -> Result<()> {
    session.clear_progress();
    if !session.common.running.json {
        let mut printer = RowPrinter::new(plan);
        let written = run(&mut |block| console::write(printer.lines(&block)))?;
        return console::write("\n").and_then(|()| session.show(&written, model.options()));
    }
    // The object is opened with the first rows, so that an early error leaves no output.
    let mut opening = Some(format!("{{\"{key}\":["));
    let written = run(&mut |block| match &console::to_json(&typed(plan, vec![block]))?[..] {
        [b'[', rows @ .., b']'] if !rows.is_empty() => {
            console::write([opening.take().unwrap_or(",".into()).as_bytes(), rows].concat())
        }
        _ => Ok(()),
    })?;
    console::write([opening.unwrap_or_default().as_bytes(), b"],", &console::to_json(&written)?[1..], b"\n"].concat())
}

//! Rows of results as CSV text.

use std::borrow::Cow;

use unbend::RowPlan;
use unbend::source::{Block, Column};

/// The first line of a CSV file of the rows of `plan`.
pub fn csv_header(plan: &RowPlan) -> Vec<u8> {
    let names: String = plan.columns().iter().map(|(name, _)| format!(",{}", csv_cell(name))).collect();
    format!("row{names}\n").into()
}

/// The lines of a CSV file for `block`, whose first columns are `copied`. A result that is not finite is left empty.
pub fn csv_lines(block: &Block<'_>, copied: usize) -> Vec<u8> {
    // Numbers need no quotes, and a CSV writer's search for a reason to quote them would take most of the time.
    let (mut lines, mut digits) =
        (Vec::with_capacity(24 * block.rows.len() * (block.columns.len() + 1)), zmij::Buffer::new());
    let mut push_number = |lines: &mut Vec<u8>, value: f64| {
        let written = digits.format_finite(value).as_bytes();
        lines.extend_from_slice(written.strip_suffix(b".0").unwrap_or(written));
    };
    for (row, &number) in block.rows.iter().enumerate() {
        push_number(&mut lines, number as f64);
        for (place, column) in block.columns.iter().enumerate() {
            lines.push(b',');
            match column {
                Column::Numbers(values) if values[row].is_finite() => push_number(&mut lines, values[row]),
                Column::Numbers(values) if place < copied && values[row].is_infinite() => {
                    lines.extend_from_slice(if values[row] > 0.0 { b"Inf" } else { b"-Inf" });
                }
                _ => lines.extend_from_slice(csv_cell(column.label(row).unwrap_or_default()).as_bytes()),
            }
        }
        lines.push(b'\n');
    }
    lines
}

#[inline]
fn csv_cell(text: &str) -> Cow<'_, str> {
    // Most copied cells are plain numbers.
    if text.len() > 1
        && text.strip_prefix('-').unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    {
        return text.into();
    }

    match inert(text) {
        text if text.contains([',', '"', '\r', '\n']) => format!("\"{}\"", text.replace('"', "\"\"")).into(),
        text => text,
    }
}

/// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> Cow<'_, str> {
    let starts_like_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
    if starts_like_formula && !text.replace(',', "").trim_end_matches('%').parse::<f64>().is_ok_and(f64::is_finite) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

//! What stands below a table: rows of empty cells, notes, and rows of totals.

use super::cells::{Cursor, Record, SPACES, last_boundary};
use super::header::Header;
use super::numbers::is_numeric;
use super::totals::is_summary;

/// How many bytes at the end of a file are looked at.
pub const TAIL: usize = 1 << 16;

/// The length of `text` without its footer, and notes on what that held. `whole` says that it holds every row.
pub fn trim(text: &[u8], header: &Header, whole: bool) -> (usize, Vec<String>) {
    let whole = whole && text.len() <= 2 * TAIL;
    let start =
        if whole { 0 } else { last_boundary(text, text.len().saturating_sub(TAIL / 4), header.delimiter).unwrap_or(0) };
    let (mut cursor, mut records) = (Cursor::new(&text[start..], header.delimiter), Vec::new());
    loop {
        match cursor.record(header.names.len()) {
            Ok(Some(record)) => records.push(record),
            Ok(None) => break,
            Err(_) => return (text.len(), Vec::new()),
        }
    }
    let (mut end, mut notes) = (text.len(), Vec::new());
    while let Some((last, above)) = records.split_last() {
        if last.filled() == 0 && last.cells.len() > 1 {
        } else if notes.len() < 40 && is_note(last, above, header) {
            notes.insert(0, format!("Passed over a line below the table: {}.", last.quoted()));
        } else if !header.keeps_totals && is_summary(last, above, header, whole) {
            notes.insert(
                0,
                format!(
                    "Left out a row below the table that sums it up: {}. --keep-totals reads it as data.",
                    last.quoted()
                ),
            );
        } else {
            break;
        }
        end = start + last.start;
        records.pop();
    }
    (end, notes)
}

fn is_note(record: &Record<'_>, above: &[Record<'_>], header: &Header) -> bool {
    let width = header.names.len();
    let (Some(row), Some(column)) = (
        above.iter().rposition(|row| row.filled() > 1 && row.cells.iter().any(|cell| is_numeric(cell))),
        record.cells.iter().position(|cell| !cell.is_empty()),
    ) else {
        return false;
    };
    let first = &record.cells[column];
    if header.delimiter == SPACES && **first == *b"#" && is_numeric(&above[row].cells[0]) {
        return true;
    }
    let set_off = record.after_gap || above[row + 1..].iter().any(|between| between.after_gap || between.filled() == 0);
    let is_prose = first.iter().any(|byte| b" :#*".contains(byte)) && first.iter().any(u8::is_ascii_alphabetic);
    let among_numbers = above[row].cells.get(column).is_some_and(|cell| is_numeric(cell));
    let has_no_numbers = !record.cells.iter().any(|cell| is_numeric(cell));
    let is_misshapen = record.cells.len() < width || record.reach() > width;
    !is_numeric(first)
        && !super::numbers::is_missing(first, &[])
        && match is_misshapen {
            true => set_off || (is_prose && (record.filled() == 1 || first.contains(&b':') || first[0] == b'#')),
            false => {
                (set_off && (has_no_numbers || among_numbers) && (record.filled() == 1 || is_prose))
                    || (record.filled() == 1 && among_numbers && is_prose)
            }
        }
}

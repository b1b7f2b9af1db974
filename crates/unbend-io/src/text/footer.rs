//! What stands below a table: rows of empty cells, notes, and rows of totals.

use super::cells::{Cursor, Record, last_boundary};
use super::header::Header;
use super::numbers::{Reading, is_numeric};

/// How many bytes at the end of a file are looked at.
pub const TAIL: usize = 1 << 16;

fn word(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim().trim_end_matches([':', '.']).to_lowercase()
}

pub fn says_total(cell: &[u8]) -> bool {
    const WORDS: [&str; 15] = [
        "total",
        "totals",
        "grand total",
        "subtotal",
        "overall",
        "sum",
        "summe",
        "gesamt",
        "insgesamt",
        "totale",
        "totaal",
        "somme",
        "suma",
        "итого",
        "合計",
    ];
    cell.len() < 20 && WORDS.contains(&word(cell).as_str())
}

/// The length of `text` without its footer, and notes on what that held. `whole` says that it holds every row.
pub fn trim(text: &[u8], header: &Header, whole: bool) -> (usize, Vec<String>) {
    let whole = whole && text.len() <= 2 * TAIL;
    let start =
        if whole { 0 } else { last_boundary(text, text.len().saturating_sub(TAIL / 4), header.delimiter).unwrap_or(0) };
    let (mut cursor, mut records) = (Cursor::new(&text[start..], header.delimiter), Vec::new());
    loop {
        match cursor.record() {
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
        } else if is_summary(last, above, header, whole) {
            notes.insert(0, format!("Left out a row below the table that sums it up: {}.", last.quoted()));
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

/// A row labelled as a total, or one whose numbers are the sums or, if so labelled, the means of those above.
fn is_summary(record: &Record<'_>, above: &[Record<'_>], header: &Header, whole: bool) -> bool {
    let is_new = |column: usize| above.iter().all(|row| row.cells.get(column) != Some(&record.cells[column]));
    let labelled = |says: &dyn Fn(&[u8]) -> bool| {
        (0..record.cells.len()).any(|column| says(&record.cells[column]) && is_new(column))
    };
    if above.len() > 1 && labelled(&says_total) {
        return true;
    }
    let is_mean = labelled(&|cell| ["mean", "average", "avg", "mittelwert", "moyenne"].contains(&word(cell).as_str()));
    let number = |cell: Option<&std::borrow::Cow<'_, [u8]>>| {
        if let Reading::Number(value, _) = header.style.read(cell?) { Some(value) } else { None }
    };
    let rows = || above.iter().filter(|row| !row.cells.iter().any(|cell| says_total(cell)));
    let sums_up = |column: usize| {
        let (value, values) = (
            number(record.cells.get(column))?,
            above.iter().filter_map(|row| number(row.cells.get(column))).collect::<Vec<_>>(),
        );
        let values = if is_mean { rows().filter_map(|row| number(row.cells.get(column))).collect() } else { values };
        let expected = values.iter().sum::<f64>() / if is_mean { values.len() as f64 } else { 1.0 };
        Some(
            values.iter().filter(|value| **value != 0.0).count() > 2
                && value != 0.0
                && (value - expected).abs() <= value.abs() * if is_mean { 5e-3 } else { 1e-6 },
        )
    };
    let mut matches = (0..record.cells.len()).filter_map(sums_up);
    let needed = if is_mean || record.filled() < header.names.len() { 1 } else { 2 };
    whole && matches.try_fold(0, |count, matches| matches.then_some(count + 1)).is_some_and(|count| count >= needed)
}

//! What stands below a table: rows of empty cells, notes, and rows of totals.

use std::cell::LazyCell;

use super::cells::{Cursor, Record, SPACES, last_boundary};
use super::chunks::TAIL;
use super::header::Header;
use super::numbers::{is_missing_number, is_numeric};
use super::totals::{Claim, Sums, claim_of};

/// The length of `text`, which ends a file, without its footer, and notes on what that held. `file_sums` gives the sums
/// of all the file's records, unless `text` holds every one.
pub fn trim(text: &[u8], header: &Header, file_sums: Option<&dyn Fn() -> Sums>) -> (usize, Vec<String>) {
    let is_small = file_sums.is_none() && text.len() <= 2 * TAIL;
    let start = if is_small {
        0
    } else {
        last_boundary(text, 0, text.len().saturating_sub(TAIL / 4), header.delimiter).unwrap_or(0)
    };
    let (mut cursor, mut records) = (Cursor::new(&text[start..], header.delimiter), Vec::new());
    loop {
        match cursor.record(header.names.len()) {
            Ok(Some(record)) => records.push(record),
            Ok(None) => break,
            Err(_) => return (text.len(), Vec::new()),
        }
    }
    let all = LazyCell::new(|| {
        file_sums.map_or_else(
            || {
                let mut sums = Sums::default();
                Cursor::new(text, header.delimiter).records().for_each(|record| sums.add(&record, header, 1.0));
                sums
            },
            |sums| sums(),
        )
    });
    let sums_before = |row: usize| {
        let mut sums = all.clone();
        records[row..].iter().for_each(|record| sums.add(record, header, -1.0));
        sums
    };
    let (mut kept, mut notes) = (records.len(), Vec::new());
    while let Some((last, above)) = records[..kept].split_last() {
        if last.filled() == 0 {
        } else if notes.len() < 40 && is_note(last, above, header) {
            notes.insert(0, format!("Passed over a line below the table: {}.", last.quoted()));
        } else if !header.keeps_totals && is_summary(&records[..kept], header, is_small, &sums_before) {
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
        kept -= 1;
    }
    (records.get(kept).map_or(text.len(), |first| start + first.start), notes)
}

/// What the last of `records` claims to be, by a label that no row above it has.
fn new_claim(records: &[Record<'_>]) -> Option<Claim> {
    let (last, above) = records.split_last()?;
    let is_new = |column: usize| above.iter().all(|row| row.cells.get(column) != Some(&last.cells[column]));
    last.cells.iter().enumerate().find_map(|(column, cell)| claim_of(cell).filter(|_| is_new(column)))
}

/// Whether the last of `records` is the sums or the means of the table, or a statistic that follows such a row. A row
/// without a label is tried only if the table `is_small`.
fn is_summary(records: &[Record<'_>], header: &Header, is_small: bool, sums_before: &dyn Fn(usize) -> Sums) -> bool {
    let Some((last, above)) = records.split_last() else { return false };
    let rows = (0..above.len())
        .rev()
        .find(|&row| above[row].filled() > 0 && new_claim(&above[..=row]).is_none())
        .map_or(0, |row| row + 1);
    match new_claim(records) {
        Some(Claim::Statistic) => new_claim(above).is_some() && is_summary(above, header, is_small, sums_before),
        Some(claim) => {
            // A row of means is often called a total too.
            let [sums, means] = [false, true].map(|of_means| sums_before(rows).agreement(last, header, of_means));
            if claim == Claim::Mean {
                means.is_proof()
            } else {
                sums.is_proof() || means.is_proof() && means.is_whole && means.columns > 1
            }
        }
        None => {
            is_small && could_be_sums(last, above) && sums_before(above.len()).are_given_by(last, above.len(), header)
        }
    }
}

/// A row of sums has no label that the data have. This spares most tables the arithmetic.
fn could_be_sums(last: &Record<'_>, above: &[Record<'_>]) -> bool {
    let is_level = |(column, cell): (usize, &std::borrow::Cow<'_, [u8]>)| {
        !cell.is_empty() && !is_numeric(cell) && above.iter().any(|row| row.cells.get(column) == Some(cell))
    };
    !last.cells.iter().enumerate().any(is_level)
}

/// Whether a record is a remark: it has no number where the table has them, or is marked as one.
fn is_note(record: &Record<'_>, above: &[Record<'_>], header: &Header) -> bool {
    let width = header.names.len();
    let row = above.iter().rposition(|row| row.filled() > 1 && row.cells.iter().any(|cell| is_numeric(cell)));
    let Some((row, column)) = row.zip(record.cells.iter().position(|cell| !cell.is_empty())) else { return false };
    let (first, is_numbers) =
        (&record.cells[column], |column: usize| above[row].cells.get(column).is_some_and(|cell| is_numeric(cell)));
    if is_numeric(first) || is_missing_number(first) || record.cells.len() == width && is_error_code(first) {
        return false;
    }
    let is_misshapen = record.cells.len() < width || record.reach() > width;
    let is_set_off =
        record.after_gap || above[row + 1..].iter().any(|between| between.after_gap || between.filled() == 0);
    let is_marked = first[0] == b'#' || first.windows(2).any(|pair| pair[0].is_ascii_alphabetic() && pair[1] == b':');
    let is_prose = first.iter().any(|byte| b" :#*".contains(byte)) && first.iter().any(u8::is_ascii_alphabetic);
    let has_values = record.cells.iter().enumerate().any(|(column, cell)| is_numbers(column) && is_numeric(cell));
    match (has_values, is_misshapen) {
        (true, _) => is_marked && (is_misshapen || is_numbers(column)),
        (false, true) => is_set_off || is_marked || is_prose && record.filled() == 1,
        (false, false) if record.filled() == 1 => is_set_off || is_prose && is_numbers(column),
        (false, false) => is_set_off && is_prose || is_marked && header.delimiter == SPACES,
    }
}

/// Whether a cell is what a spreadsheet shows for a formula that failed, such as #DIV/0! or Err:502, in any language.
fn is_error_code(cell: &[u8]) -> bool {
    let is_shouted = !cell.iter().any(|byte| byte.is_ascii_lowercase() || *byte == b' ');
    cell.starts_with(b"Err:5") || cell.starts_with(b"#") && is_shouted
}

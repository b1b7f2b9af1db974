//! Telling the rows that sum a table up from its data.

use super::cells::Record;
use super::header::Header;
use super::numbers::Reading;

const TOTALS: [&str; 15] = [
    "total",
    "totals",
    "subtotal",
    "overall",
    "sum",
    "summe",
    "gesamt",
    "insgesamt",
    "ergebnis",
    "totale",
    "totaal",
    "somme",
    "suma",
    "итого",
    "合計",
];
const MEANS: [&str; 5] = ["mean", "average", "avg", "mittelwert", "moyenne"];
/// Statistics that may follow a row of means or totals.
const STATISTICS: [&str; 14] = [
    "sd",
    "std",
    "stdev",
    "std dev",
    "standard deviation",
    "se",
    "sem",
    "var",
    "variance",
    "median",
    "min",
    "max",
    "count",
    "n",
];

fn word(cell: &[u8]) -> String {
    String::from_utf8_lossy(&cell[..cell.len().min(200)]).trim().trim_end_matches([':', '.']).to_lowercase()
}

/// Whether the cell is a word for a total, alone or as "Grand total" or "Total North" have it.
fn mentions_total(cell: &[u8]) -> bool {
    cell.len() > 2 && !cell[cell.len() - 1].is_ascii_digit() && word(cell).split(' ').any(|part| TOTALS.contains(&part))
}

pub fn says_total(cell: &[u8]) -> bool {
    cell.len() > 2 && cell.len() < 20 && TOTALS.contains(&word(cell).trim_start_matches("grand "))
}

fn is_label(cell: &[u8], header: &Header) -> bool {
    !cell.is_empty() && matches!(header.style.read(cell), Reading::Text)
}

/// How many of the record's numbers are the sums, or the means, of those in `rows`. 0 unless all of them are.
fn matching_columns<'a>(
    record: &Record<'_>,
    rows: impl Iterator<Item = &'a Record<'a>> + Clone,
    header: &Header,
    of_means: bool,
) -> usize {
    let number = |row: &Record<'_>, column: usize| {
        if let Reading::Number(value, _) = header.style.read(row.cells.get(column)?) { Some(value) } else { None }
    };
    let matches = |column: usize| {
        let (value, values) =
            (number(record, column)?, rows.clone().filter_map(|row| number(row, column)).collect::<Vec<_>>());
        let expected = values.iter().sum::<f64>() / if of_means { values.len() as f64 } else { 1.0 };
        Some(value != 0.0 && (value - expected).abs() <= value.abs() * if of_means { 5e-3 } else { 1e-6 })
    };
    (0..record.cells.len()).filter_map(matches).try_fold(0, |count, matches| matches.then_some(count + 1)).unwrap_or(0)
}

/// Whether the numbers are the sums of `rows` in a way that chance does not explain.
fn is_sum_of(record: &Record<'_>, rows: &[Record<'_>], header: &Header) -> bool {
    let has_gap = record.filled() < header.names.len();
    let is_named = record.cells.iter().any(|cell| is_label(cell, header));
    rows.len() >= if has_gap || is_named { 4 } else { 8 }
        && matching_columns(record, rows.iter(), header, false) >= if has_gap { 1 } else { 2 }
}

/// Whether the last record sums up those `above` it, which are the `whole` table or its end.
pub fn is_summary(record: &Record<'_>, above: &[Record<'_>], header: &Header, whole: bool) -> bool {
    let is_new = |column: usize| above.iter().all(|row| row.cells.get(column) != Some(&record.cells[column]));
    let labelled = |says: &dyn Fn(&[u8]) -> bool| {
        (0..record.cells.len()).any(|column| says(&record.cells[column]) && is_new(column))
    };
    let is_data =
        |row: &&Record<'_>| !row.cells.iter().any(|cell| says_total(cell) || STATISTICS.contains(&word(cell).as_str()));
    if above.len() > 1 && labelled(&says_total) {
        true
    } else if labelled(&|cell| MEANS.contains(&word(cell).as_str())) {
        whole && matching_columns(record, above.iter().filter(is_data), header, true) > 0
    } else if labelled(&|cell| STATISTICS.contains(&word(cell).as_str())) {
        above.split_last().is_some_and(|(last, rest)| is_summary(last, rest, header, whole))
    } else {
        whole && is_sum_of(record, above, header)
    }
}

/// How the rows of totals within a table are labelled.
pub struct Subtotals {
    column: usize,
    /// The label of a first row that sums up the rest. Otherwise the labels mention a total.
    label: Option<Vec<u8>>,
    pub note: String,
}

impl Subtotals {
    /// Looks among the first `records`, which may be the `whole` table, for one that is the sum of its neighbours.
    pub fn find(records: &[Record<'_>], header: &Header, whole: bool) -> Option<Self> {
        let mentioned = |record: &Record<'_>| record.cells.iter().take(4).position(|cell| mentions_total(cell));
        let note = |record: &Record<'_>| {
            format!(
                "Rows that sum up others, such as {}, count as missing. --keep-totals reads them as data.",
                record.quoted()
            )
        };
        let (first, rest) = records.split_first()?;
        if let Some((place, column)) =
            records.iter().enumerate().find_map(|(place, record)| Some((place, mentioned(record)?)))
        {
            let below = records[place + 1..].iter().take_while(|record| mentioned(record).is_none());
            if matching_columns(&records[place], records[..place].iter(), header, false)
                + matching_columns(&records[place], below, header, false)
                > 0
            {
                return Some(Self { column, label: None, note: note(&records[place]) });
            }
        }
        let column = first
            .cells
            .iter()
            .position(|cell| is_label(cell, header))
            .filter(|&column| rest.iter().all(|row| row.cells.get(column) != Some(&first.cells[column])))?;
        (whole && is_sum_of(first, rest, header)).then(|| Self {
            column,
            label: Some(first.cells[column].to_vec()),
            note: note(first),
        })
    }

    pub fn holds(&self, record: &Record<'_>) -> bool {
        record
            .cells
            .get(self.column)
            .is_some_and(|cell| self.label.as_ref().map_or_else(|| mentions_total(cell), |label| **cell == **label))
    }
}

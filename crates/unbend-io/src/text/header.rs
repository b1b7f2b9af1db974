//! Finding the table in the first lines of a file: its delimiter, its header and its style of numbers.

use std::borrow::Cow;

use unbend::{Error, Result};

use super::cells::{Cursor, Record, SPACES, ends_line, unclosed_quote};
use super::numbers::{Style, is_missing_number, is_numeric};
use crate::ReadOptions;

/// How many records are looked at.
pub const SAMPLED: usize = 200;

pub struct Header {
    pub delimiter: u8,
    pub styles: Vec<Style>,
    /// A column without a header has an empty name.
    pub names: Vec<String>,
    /// Where the first row starts.
    pub body: usize,
    pub keeps_totals: bool,
    pub notes: Vec<String>,
}

pub fn utf8(cell: &[u8]) -> Result<&str> {
    std::str::from_utf8(cell).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
        Error::new(format!("{} is not UTF-8 text", unbend::words::quoted(&String::from_utf8_lossy(cell)))).with_hint(
            "if this is a text file, name its encoding, as in --encoding windows-1252 or --encoding utf-16le",
        )
    })
}

fn after_line(text: &[u8], from: usize) -> usize {
    let end = text[from..].iter().copied().position(ends_line).map_or(text.len(), |length| from + length);
    text.len().min(end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

/// One reading of the first lines.
struct Candidate<'a> {
    delimiter: u8,
    records: Vec<Record<'a>>,
    /// The usual number of cells in a record.
    width: usize,
    header: Option<usize>,
}

impl Header {
    /// `text` starts the file and ends at the end of a line.
    pub fn find(text: &[u8], options: &ReadOptions) -> Result<Self> {
        let (mut start, mut delimiter) = (0, options.delimiter);
        if let [b's', b'e', b'p', b'=', declared, ..] | [b'"', b's', b'e', b'p', b'=', declared, b'"', ..] = *text {
            (start, delimiter) =
                (after_line(text, 0), delimiter.or(Some(declared).filter(|byte| byte.is_ascii() && !ends_line(*byte))));
        }
        start = options
            .skip
            .map_or(start, |lines| (0..lines.min(text.len())).fold(0, |at, _| after_line(text, at)).max(start));
        let text = &text[start..];
        let delimiters = delimiter.map_or(vec![b'\t', b';', b',', b'|', SPACES], |delimiter| vec![delimiter]);
        let present = |byte: &u8| delimiter.is_some() || *byte == b',' || text.contains(byte);
        let mut candidates = Vec::<Candidate<'_>>::new();
        for delimiter in delimiters.into_iter().filter(present) {
            // No later delimiter can beat one that fits every line.
            if candidates
                .last()
                .is_none_or(|last| last.agreement() < 1.0 || delimiter == SPACES && last.holds_spaced_numbers())
            {
                candidates.push(Candidate::new(text, delimiter, options));
            }
        }
        // Where tabs leave rows ragged or numbers together and runs of both do not, they only pad the columns.
        if let [tabs, .., spaces] = &candidates[..]
            && tabs.delimiter == b'\t'
            && spaces.delimiter == SPACES
            && spaces.agreement() == 1.0
            && spaces.header <= tabs.header.or(spaces.header)
        {
            candidates.remove(0);
        }
        let best = candidates.iter().map(Candidate::agreement).fold(0.0, f64::max);
        let chosen = match best {
            0.0 => candidates.iter().find(|candidate| {
                candidate.delimiter != SPACES && candidate.records.first().is_some_and(|first| first.cells.len() > 1)
            }),
            _ => candidates.iter().find(|candidate| {
                candidate.agreement() >= if candidate.delimiter == SPACES { best } else { 0.6 * best }
            }),
        };
        let chosen = chosen
            .or_else(|| candidates.iter().find(|candidate| candidate.delimiter == b','))
            .unwrap_or(&candidates[0]);
        let place = chosen.header.or_else(|| chosen.records.iter().position(|record| record.filled() > 0));
        let place = place.ok_or_else(|| {
            if text.contains(&b'"') { unclosed_quote() } else { Error::new("it is empty, with no header and no rows") }
        })?;
        let lines = options.header.unwrap_or(1);
        if lines > 2 {
            return Err(
                Error::new("a header has 0, 1 or 2 lines").with_hint("pass over the lines above those with --skip")
            );
        }
        let (header, rows) = chosen.records[place..].split_at(lines.min(chosen.records.len() - place));
        if options.header.is_none() && is_row(&header[0], rows) {
            let message = format!(
                "its first line holds numbers where the names of the columns should be: {}",
                header[0].quoted()
            );
            return Err(Error::new(message).with_hint(
                "add a header line, or say --header 0 to call the columns V1, V2 and so on; --header 1 takes the line \
                 as it is",
            ));
        }
        let mut names = names_in(header, chosen.width)?;
        if lines == 1 && chosen.lacks_row_name(place, text) {
            names.insert(0, String::new());
        }
        names.truncate(
            names
                .iter()
                .rposition(|name| lines > 0 && !name.is_empty())
                .map_or(0, |last| last + 1)
                .max(rows.iter().map(Record::reach).max().unwrap_or(0).min(names.len())),
        );

        let mut notes = Vec::new();
        let skipped: Vec<_> = chosen.records[..place].iter().filter(|record| record.filled() > 0).collect();
        if let Some(first) = skipped.first() {
            notes.push(format!(
                "Passed over {} above the header, starting with {}.",
                unbend::words::counted(skipped.len() as u64, "line"),
                first.quoted()
            ));
        }
        let holds_values =
            |column: usize| rows.iter().any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()));
        let unnamed: Vec<_> = (0..names.len())
            .filter(|&column| holds_values(column))
            .skip(1)
            .filter(|&column| names[column].is_empty())
            .map(|column| column + 1)
            .collect();
        if !unnamed.is_empty() {
            notes.push(format!(
                "A column without a name cannot be used, and is no part of `.`: number {}.",
                unbend::words::list(unnamed)
            ));
        }
        let styles = match options.decimal {
            Some(decimal) => vec![Style { decimal, settled: true }; names.len()],
            None => {
                let cells =
                    |column: usize| rows.iter().filter_map(|row| row.cells.get(column)).map(|cell| &**cell).collect();
                Style::of_columns(
                    &(0..names.len()).map(cells).collect::<Vec<_>>(),
                    if chosen.delimiter == b';' { b',' } else { b'.' },
                )
            }
        };
        Ok(Self {
            delimiter: chosen.delimiter,
            styles,
            names,
            body: start + header.last().map_or(chosen.records[place].start, |line| line.end),
            keeps_totals: options.keep_totals,
            notes,
        })
    }
}

/// Whether the `first` line is like the `rows` below it, with a number wherever they have them. Years above other
/// numbers are names, as in a table with a column for each.
fn is_row(first: &Record<'_>, rows: &[Record<'_>]) -> bool {
    let is_year = |cell: &[u8]| {
        cell.len() == 4
            && std::str::from_utf8(cell)
                .is_ok_and(|text| text.parse().is_ok_and(|year: u32| (1800..2200).contains(&year)))
    };
    let mostly = |column: usize, holds: &dyn Fn(&[u8]) -> bool| {
        let cells = rows.iter().filter_map(|row| row.cells.get(column)).filter(|cell| !is_missing_number(cell));
        2 * cells.clone().filter(|cell| holds(cell)).count() > cells.count()
    };
    let cells = || first.cells.iter().enumerate().filter(|(_, cell)| !is_missing_number(cell));
    let is_value =
        |(column, cell): (usize, &Cow<'_, [u8]>)| is_numeric(cell) && (!is_year(cell) || mostly(column, &is_year));
    cells().any(is_value) && cells().all(|(column, cell)| is_numeric(cell) || !mostly(column, &is_numeric))
}

/// The names of `width` columns in a header of up to two lines. A name in the upper line also stands over the empty
/// cells after it, where the lower names would otherwise repeat.
fn names_in(header: &[Record<'_>], width: usize) -> Result<Vec<String>> {
    let lines =
        header.iter().map(|line| line.cells.iter().map(|cell| Ok(utf8(cell)?.trim())).collect::<Result<Vec<_>>>());
    Ok(match &lines.collect::<Result<Vec<_>>>()?[..] {
        [] => (1..=width).map(|column| format!("V{column}")).collect(),
        [only] => only.iter().map(|&name| name.to_owned()).collect(),
        [upper, .., lower] => {
            let name = |column: usize| {
                let [above, below] = [upper, lower].map(|line| line.get(column).copied().unwrap_or_default());
                let repeats = !below.is_empty() && lower.iter().filter(|&&other| other == below).count() > 1;
                let spread = || upper.iter().take(column).rfind(|name| !name.is_empty()).copied().unwrap_or_default();
                let mut parts = vec![if above.is_empty() && repeats { spread() } else { above }, below];
                parts.retain(|part| !part.is_empty());
                parts.dedup();
                parts.join("_")
            };
            (0..upper.len().max(lower.len())).map(name).collect()
        }
    })
}

impl<'a> Candidate<'a> {
    fn new(text: &'a [u8], delimiter: u8, options: &ReadOptions) -> Self {
        let mut records: Vec<_> = Cursor::new(text, delimiter).records().take(SAMPLED).collect();
        let mut tallies: Vec<(usize, usize)> = Vec::new();
        // Rows with numbers are surely the table's, however many lines of notes surround it.
        let has_numbers: Vec<_> = records
            .iter()
            .map(|record| record.cells.len() > 1 && record.cells.iter().any(|cell| is_numeric(cell)))
            .collect();
        for (record, has_numbers) in records.iter().zip(has_numbers).filter(|(record, _)| record.filled() > 0) {
            let weight = if has_numbers { 3 } else { 2 };
            match tallies.iter_mut().find(|(width, _)| *width == record.cells.len()) {
                Some((_, count)) => *count += weight,
                None => tallies.push((record.cells.len(), weight)),
            }
        }
        let width = tallies.into_iter().rev().max_by_key(|(_, count)| *count).map_or(0, |(width, _)| width);
        // NumPy and gnuplot write the header as a comment, whose mark is no column's name.
        for record in records.iter_mut().filter(|record| delimiter == SPACES && record.cells.len() == width + 1) {
            if *record.cells[0] == *b"#" {
                record.cells.remove(0);
            }
        }
        let mut candidate = Self { delimiter, records, width, header: None };
        if options.header.is_some_and(|lines| lines != 1) {
            // Nothing tells such a header from a title, so the table starts with the first line that is not skipped.
            candidate.header =
                candidate.records.iter().position(|record| record.filled() > 0 && record.cells.len() == width);
            candidate.header.take_if(|place| candidate.records[..*place].iter().any(|record| record.filled() > 0));
            return candidate;
        }
        candidate.header = (0..candidate.records.len().min(if options.skip.is_some() { 1 } else { 60 }))
            .find(|&place| candidate.could_be_header(place, text));
        // A header taken from below the first line must not look like one more row.
        let looks_like_row = |place: usize| {
            let numeric = |record: &Record<'_>| record.cells.iter().map(|cell| is_numeric(cell)).collect::<Vec<_>>();
            let own = numeric(&candidate.records[place]);
            own.contains(&true)
                && candidate.records.get(place + 1).is_none_or(|next| {
                    numeric(next).iter().zip(&own).filter(|pair| pair == &(&true, &false)).count() == 0
                })
        };
        candidate.header = candidate.header.filter(|&place| {
            !(candidate.records[..place].iter().any(|record| record.filled() > 0) && looks_like_row(place))
        });
        candidate
    }

    /// Whether the header at `place` is a cell short because the rows start with names, as R's write.table has it.
    fn lacks_row_name(&self, place: usize, text: &[u8]) -> bool {
        let rows: Vec<_> = self.records[place + 1..].iter().filter(|row| row.cells.len() == self.width).collect();
        let mut seen = foldhash::HashSet::default();
        let named = |(index, row): (usize, &&Record<'_>)| {
            let is_name = text[row.start] == b'"'
                || !is_numeric(&row.cells[0])
                || row.cells[0][..] == *(index + 1).to_string().as_bytes()
                || self.delimiter == SPACES;
            is_name && seen.insert(row.cells[0].to_vec())
        };
        let is_numbered = |row: &Record| text[row.start] == b'"' && row.cells[0].iter().all(u8::is_ascii_digit);
        self.records[place].cells.len() + 1 == self.width
            && (self.width > 2 || text[self.records[place].start] == b'"')
            && self.records.get(place + 1).is_some_and(|next| next.cells.len() == self.width)
            // Rows that end in a delimiter are a cell longer too, but nearly all of those cells are empty.
            && rows.iter().all(|row| row.reach() == self.width || is_numbered(row))
            && rows.iter().any(|row| row.reach() == self.width)
            && rows.iter().enumerate().all(named)
    }

    fn could_be_header(&self, place: usize, text: &[u8]) -> bool {
        let (record, later) = (&self.records[place], &self.records[place + 1..]);
        let is_worded = |record: &Record<'_>| !record.cells.iter().any(|cell| is_numeric(cell));
        let in_use = later.iter().filter(|row| row.cells.len() == self.width).map(Record::filled).max().unwrap_or(0);
        let names_row = record.cells[0].is_empty()
            && record.filled() > 0
            && record.filled() + 1 == in_use
            && record.reach() == later.iter().map(Record::reach).max().unwrap_or(0);
        let trailing = record.cells.len() != self.width
            && later.iter().filter(|row| row.cells.len() == self.width).map(Record::reach).max()
                == Some(record.reach());
        let short = self.lacks_row_name(place, text);
        let fits = (record.cells.len() == self.width || trailing || short)
            && (2 * record.filled() > in_use || names_row || short);
        // A title can have as many cells as the table. It is then set off, or marked, and the real header follows it.
        let is_comment = |record: &Record<'_>| text[record.start] == b'#' || record.cells[0].starts_with(b"#");
        let below = later.iter().enumerate().filter(|(_, next)| next.filled() > 0);
        let last_comment = later.iter().take_while(|next| is_comment(next)).count().saturating_sub(1);
        let is_header_a_comment = later.get(last_comment + 1).is_some_and(|next| !is_worded(next));
        let mut below = below.skip_while(|(place, next)| {
            is_comment(record) && is_comment(next) && !(*place == last_comment && is_header_a_comment)
        });
        let is_title = below.next().is_some_and(|(gap, next)| {
            let set_off = gap > 0 || next.after_gap || is_comment(record) || short || record.filled() < next.filled();
            set_off && is_worded(next) && next.filled() >= in_use && !below.all(|(_, row)| is_worded(row))
        });
        fits && !is_title
    }

    /// Whether a cell between tabs is several numbers.
    fn holds_spaced_numbers(&self) -> bool {
        let is_spaced = |cell: &Cow<'_, [u8]>| {
            cell.contains(&b' ')
                && !is_numeric(cell)
                && cell.split(|&byte| byte == b' ').all(|part| part.is_empty() || is_numeric(part))
        };
        self.delimiter == b'\t' && self.records.iter().any(|record| record.cells.iter().any(is_spaced))
    }

    /// The share of the records from the header on that have the usual width, if that is more than one cell.
    fn agreement(&self) -> f64 {
        let Some(header) = self.header.filter(|_| self.width > 1) else { return 0.0 };
        let rows = &self.records[header + 1..];
        (1 + rows.iter().filter(|record| record.cells.len() == self.width).count()) as f64 / (1 + rows.len()) as f64
    }
}

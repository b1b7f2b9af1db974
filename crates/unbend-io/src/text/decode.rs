//! Parsing a chunk of text into columns.

use unbend::source::{Column, Fault, Wanted};
use unbend::words::counted;
use unbend::{Error, Result};

use super::TextFile;
use super::cells::{Cursor, SPACES, blank_lines, ends_line};
use super::decimals::short_decimal;
use super::numbers::is_numeric;
use super::target::Target;

/// What is done with the cells of one of the file's columns.
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Skip,
    /// Parsed in place for the target with this index, which is the only one.
    Number(usize),
    /// Handed to the target with this index, and to any later ones for the same column if there are some.
    Cell(usize, bool),
}

pub struct Decoder<'a> {
    file: &'a TextFile,
    actions: Vec<Action>,
    targets: Vec<Target>,
    /// Whether the chunk has had a cell that starts with a quote.
    has_quotes: bool,
    pub rows: usize,
    pub faults: Vec<Fault>,
}

impl<'a> Decoder<'a> {
    pub fn new(file: &'a TextFile, wanted: &[Wanted]) -> Result<Self> {
        let (mut actions, mut targets) = (vec![Action::Skip; file.header.names.len()], Vec::new());
        // A missing value that is spelled as a number must be seen as text first.
        let in_place = !file.options.na.iter().any(|token| is_numeric(token.as_bytes()));
        for &wanted in wanted {
            let target = Target::new(file, wanted)?;
            actions[wanted.column] = match actions[wanted.column] {
                Action::Skip
                    if target.is_numeric() && in_place && file.header.styles[wanted.column].decimal == b'.' =>
                {
                    Action::Number(targets.len())
                }
                Action::Skip => Action::Cell(targets.len(), false),
                Action::Number(first) | Action::Cell(first, _) => Action::Cell(first, true),
            };
            targets.push(target);
        }
        Ok(Self { file, actions, targets, has_quotes: false, rows: 0, faults: Vec::new() })
    }

    pub fn decode(&mut self, text: &[u8]) -> Result<()> {
        self.targets.iter_mut().for_each(Target::clear);
        (self.rows, self.has_quotes) = (0, false);
        let mut cursor = Cursor::new(text, self.file.header.delimiter);
        let (is_one_column, mut end) = (self.actions.len() == 1, 0);
        while cursor.next_record() {
            // Where a row is one cell, a blank line is a row whose cell is empty.
            for _ in 0..if is_one_column { blank_lines(&text[end..cursor.at]) } else { 0 } {
                self.blank_row();
                self.rows += 1;
            }
            if let Some(subtotals) = &self.file.subtotals {
                let refusal = Cursor { ..cursor }.records().next().and_then(|record| subtotals.refusal(&record));
                self.faults.extend(refusal.map(|error| Fault { row: self.rows, unread: 0..0, error }));
            }
            self.record(&mut cursor).map_err(|error| error.at_row(self.rows as u64 + 1))?;
            self.rows += 1;
            // A number that was parsed in place leaves the cursor past the byte that ends its line.
            end = cursor.at.min(text.len())
                - usize::from(is_one_column && ends_line(text[cursor.at.min(text.len()) - 1]));
        }
        if self.has_quotes
            && memchr::memchr_iter(b'\n', text).count() > self.rows + 1 - usize::from(!text.starts_with(b"\n"))
        {
            self.reject_swallowed_rows(text)?;
        }
        for (index, target) in self.targets.iter().enumerate() {
            self.faults.extend(target.bare_among_percentages(self.file).map(|(row, error)| Fault {
                row,
                unread: index..index + 1,
                error,
            }));
        }
        Ok(())
    }

    #[inline(always)]
    fn record(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (text, delimiter, start) = (cursor.text, cursor.delimiter, cursor.at);
        // The place is kept apart from the cursor so that it stays in a register from one number to the next.
        let (mut at, mut more) = (start, true);
        for (column, &action) in self.actions.iter().enumerate() {
            if !more {
                self.misshapen(cursor, start);
                return Ok(());
            }
            if let Action::Number(target) = action
                && let Some((value, length, next)) =
                    text.get(at..).and_then(<[u8]>::first_chunk).and_then(short_decimal)
                && (next == delimiter && delimiter != SPACES || ends_line(next))
            {
                self.targets[target].numbers.push(value);
                more = next == delimiter;
                at += length + 1;
                cursor.at = at;
                continue;
            }
            // Letting the parser find the end of a number reads each byte once.
            if let Action::Number(target) = action
                && let Ok((value, length)) = fast_float2::parse_partial::<f64, _>(&cursor.text[cursor.at..])
            {
                cursor.at += length;
                if let Some(follows) = cursor.end_cell() {
                    self.targets[target].numbers.push(value);
                    (at, more) = (cursor.at, follows);
                    continue;
                }
                cursor.at = at;
            }
            let cell;
            self.has_quotes |= cursor.peek() == b'"';
            (cell, more) = cursor.cell()?;
            at = cursor.at;
            let mut push = |index: usize, target: &mut Target| {
                if let Err(error) = target.push(&cell, self.file) {
                    target.make_missing(self.rows);
                    self.faults.push(Fault { row: self.rows, unread: index..index + 1, error });
                }
            };
            match action {
                Action::Skip => {}
                Action::Number(target) | Action::Cell(target, false) => push(target, &mut self.targets[target]),
                Action::Cell(first, true) => {
                    let own =
                        self.targets.iter_mut().enumerate().skip(first).filter(|(_, target)| target.column == column);
                    own.for_each(|(index, target)| push(index, target));
                }
            }
        }
        let mut is_long = false;
        while more {
            let cell;
            (cell, more) = cursor.cell()?;
            is_long |= !cell.is_empty();
        }
        if is_long {
            self.misshapen(cursor, start);
        }
        Ok(())
    }

    /// A quoted cell may hold line breaks, but two stray quotes, such as ditto marks, would hide the rows between them.
    /// That is so where each line has all the table's cells, with numbers in the same places.
    #[cold]
    fn reject_swallowed_rows(&self, text: &[u8]) -> Result<()> {
        let delimiter = self.file.header.delimiter;
        for (row, record) in Cursor::new(text, delimiter).records().enumerate() {
            let lines = text[record.start..record.end.min(text.len())]
                .split(|&byte| ends_line(byte))
                .filter(|line| !line.is_empty());
            let mut shapes =
                lines.map(|line| line.split(move |&byte| byte == delimiter).map(|cell| is_numeric(cell.trim_ascii())));
            let (Some(first), Some(second)) = (shapes.next(), shapes.next()) else { continue };
            if first.clone().count() == self.actions.len()
                && first.clone().any(|is_number| is_number)
                && std::iter::once(second).chain(shapes).all(|shape| shape.eq(first.clone()))
            {
                return Err(Error::new(
                    "a quote opens here and closes in a later row, which would make those rows one cell",
                )
                .at_row(row as u64 + 1)
                .with_hint("remove the stray quotes, or write a cell that holds one as \"\"\"\""));
            }
        }
        Ok(())
    }

    /// Makes every cell of the row that is being read missing.
    fn blank_row(&mut self) {
        self.targets.iter_mut().for_each(|target| target.make_missing(self.rows));
    }

    /// No cell of a record with too few or too many can be trusted. It is a fault unless they are all empty.
    #[cold]
    fn misshapen(&mut self, cursor: &Cursor<'_>, start: usize) {
        self.blank_row();
        self.faults.truncate(self.faults.partition_point(|fault| fault.row < self.rows));
        if cursor.text[start..cursor.at.min(cursor.text.len())]
            .iter()
            .any(|&byte| byte != cursor.delimiter && byte != b' ')
        {
            self.faults.push(Fault {
                row: self.rows,
                unread: 0..self.targets.len(),
                error: self.ragged(cursor, start),
            });
        }
    }

    fn ragged(&self, cursor: &Cursor<'_>, start: usize) -> Error {
        let record = Cursor { at: start, ..*cursor }.records().next();
        let (cells, shown) = record.map_or((0, String::new()), |record| (record.cells.len(), record.quoted()));
        Error::new(format!(
            "the row has {} where the header has {}: {shown}",
            counted(cells as u64, "cell"),
            self.actions.len()
        ))
        .with_hint(
            "mend the row, quoting any cell that holds the delimiter, or leave it out with --drop-rows; --delimiter, --skip \
 and --header change how the file is read")
    }

    pub fn columns(&mut self) -> Vec<Column<'_>> {
        self.targets.iter_mut().map(Target::column).collect()
    }
}

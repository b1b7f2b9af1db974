//! Parsing a chunk of text into columns.

use unbend::source::{Column, Wanted};
use unbend::words::counted;
use unbend::{Error, Result};

use super::TextFile;
use super::cells::{Cursor, SPACES, ends_line};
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
    pub rows: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(file: &'a TextFile, wanted: &[Wanted]) -> Self {
        let (mut actions, mut targets) = (vec![Action::Skip; file.header.names.len()], Vec::new());
        // A missing value that is spelled as a number must be seen as text first.
        let in_place =
            file.header.style.decimal == b'.' && !file.missing.iter().any(|token| is_numeric(token.as_bytes()));
        for &wanted in wanted {
            let target = Target::new(file, wanted);
            actions[wanted.column] = match actions[wanted.column] {
                Action::Skip if target.is_numeric() && in_place => Action::Number(targets.len()),
                Action::Skip => Action::Cell(targets.len(), false),
                Action::Number(first) | Action::Cell(first, _) => Action::Cell(first, true),
            };
            targets.push(target);
        }
        Self { file, actions, targets, rows: 0 }
    }

    pub fn decode(&mut self, text: &[u8]) -> Result<()> {
        self.targets.iter_mut().for_each(Target::clear);
        self.rows = 0;
        let mut cursor = Cursor::new(text, self.file.header.delimiter);
        while cursor.next_record() {
            self.rows += 1;
            let read = if self.passes_subtotal(&mut cursor) { self.fill_from(0) } else { self.record(&mut cursor) };
            read.map_err(|error| error.at_row(self.rows as u64))?;
        }
        self.targets.iter().try_for_each(|target| target.check_percentages(self.file))
    }

    /// Moves past the record if it sums up others, in a file that is known to have such rows.
    #[inline(always)]
    fn passes_subtotal(&self, cursor: &mut Cursor<'_>) -> bool {
        let Some(subtotals) = &self.file.subtotals else { return false };
        let record = Cursor { ..*cursor }.records().next().filter(|record| subtotals.holds(record));
        record.map(|record| cursor.at = record.end).is_some()
    }

    #[inline(always)]
    fn record(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (text, delimiter, start) = (cursor.text, cursor.delimiter, cursor.at);
        // The place is kept apart from the cursor so that it stays in a register from one number to the next.
        let (mut at, mut more) = (start, true);
        for (column, &action) in self.actions.iter().enumerate() {
            if !more {
                return self.short_record(cursor, start, column);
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
            (cell, more) = cursor.cell()?;
            at = cursor.at;
            match action {
                Action::Skip => {}
                Action::Number(target) | Action::Cell(target, false) => self.targets[target].push(&cell, self.file)?,
                Action::Cell(first, true) => self.targets[first..]
                    .iter_mut()
                    .filter(|target| target.column == column)
                    .try_for_each(|target| target.push(&cell, self.file))?,
            }
        }
        while more {
            let cell;
            (cell, more) = cursor.cell()?;
            if !cell.is_empty() {
                return Err(self.ragged(cursor, start));
            }
        }
        Ok(())
    }

    /// A record that ends before the column `lacking` is an error, unless it is all empty cells.
    #[cold]
    fn short_record(&mut self, cursor: &Cursor<'_>, start: usize, lacking: usize) -> Result<()> {
        if cursor.text[start..cursor.at].iter().any(|&byte| byte != cursor.delimiter && byte != b' ') {
            return Err(self.ragged(cursor, start));
        }
        self.fill_from(lacking)
    }

    /// Leaves the row's cells missing from `column` on.
    fn fill_from(&mut self, column: usize) -> Result<()> {
        self.targets
            .iter_mut()
            .filter(|target| target.column >= column)
            .try_for_each(|target| target.push(b"", self.file))
    }

    #[cold]
    fn ragged(&self, cursor: &Cursor<'_>, start: usize) -> Error {
        let record = Cursor { at: start, ..*cursor }.records().next();
        let (cells, shown) = record.map_or((0, String::new()), |record| (record.cells.len(), record.quoted()));
        Error::new(format!(
            "the row has {} where the header has {}: {shown}",
            counted(cells as u64, "cell"),
            self.actions.len()
        ))
        .with_hint(
            "mend the row, and quote any cell that holds the delimiter; --delimiter and --skip change how the file is \
             read",
        )
    }

    pub fn columns(&mut self) -> Vec<Column<'_>> {
        self.targets.iter_mut().map(Target::column).collect()
    }
}

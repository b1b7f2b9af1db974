//! Parsing a chunk of text into columns.

use unbend::source::{Column, Fault, Wanted, prefetch};
use unbend::words::counted;
use unbend::{Error, Result};

use super::TextFile;
use super::cells::{Cursor, SPACES, blank_lines, ends_line};
use super::decimals::{BATCH, Decimals};
use super::grid::{Grid, content};
use super::numbers::{is_missing_number, is_numeric};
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
    grid: Grid,
    decimals: Decimals,
    /// Whether the chunk has had a cell that goes over a line's end.
    spans_lines: bool,
    pub rows: usize,
    pub faults: Vec<Fault>,
}

impl<'a> Decoder<'a> {
    pub fn new(file: &'a TextFile, wanted: &[Wanted]) -> Result<Self> {
        let (mut actions, mut targets) = (vec![Action::Skip; file.header.names.len()], Vec::new());

        for &wanted in wanted {
            let target = Target::new(file, wanted)?;
            actions[wanted.column] = match actions[wanted.column] {
                Action::Skip if target.plain_mark == Some(b'.') => Action::Number(targets.len()),
                Action::Skip => Action::Cell(targets.len(), false),
                Action::Number(first) | Action::Cell(first, _) => Action::Cell(first, true),
            };
            targets.push(target);
        }
        Ok(Self {
            file,
            actions,
            targets,
            grid: Grid::default(),
            decimals: Decimals::new(),
            spans_lines: false,
            rows: 0,
            faults: Vec::new(),
        })
    }

    pub fn decode(&mut self, text: &[u8]) -> Result<()> {
        self.targets.iter_mut().for_each(Target::clear);
        (self.rows, self.spans_lines) = (0, false);
        let regular = self.regular_stretches(text);
        self.by_records(&text[regular..])?;
        for (index, target) in self.targets.iter().enumerate() {
            self.faults.extend(target.bare_among_percentages(self.file).map(|(row, error)| Fault {
                row,
                unread: index..index + 1,
                error,
            }));
        }
        Ok(())
    }

    /// Reads as much of a chunk as is a regular table, in stretches that stay in the processor's cache, and gives its
    /// length.
    fn regular_stretches(&mut self, text: &[u8]) -> usize {
        const CACHE: usize = 1 << 17;
        if self.actions.len() == 1 || self.file.header.delimiter == SPACES || self.file.subtotals.is_some() {
            return 0;
        }
        let (mut done, mut row_length) = (0, 9 * self.actions.len());
        while done < text.len() {
            // A stretch aims to end just short of a whole number of batches.
            let size = row_length * ((CACHE / row_length).next_multiple_of(BATCH).max(BATCH) - 2);
            let beyond = text.get(done + size..).and_then(|rest| rest.iter().copied().position(ends_line));
            let end = beyond.map_or(text.len(), |beyond| done + size + beyond);
            let Some(rows) = self.by_columns(&text[done..end]) else { break };
            (done, row_length, self.rows) = (end, (end - done) / rows, self.rows + rows);
        }
        done
    }

    /// Reads some lines if they are a regular table, a column of a few rows at a time, and gives their number.
    fn by_columns(&mut self, text: &[u8]) -> Option<usize> {
        let Self { file, actions, targets, grid, decimals, faults, rows: rows_before, .. } = self;
        let grid = grid.find(text, file.header.delimiter, actions.len())?;
        for first in (0..grid.rows).step_by(BATCH) {
            for (index, target) in targets.iter_mut().enumerate() {
                let (cells, mut values) =
                    (grid.cells(target.column, first..grid.rows.min(first + BATCH)), &[f64::NAN; BATCH][..]);
                if let Some(mark) = target.plain_mark.filter(|_| !target.is_seldom_plain) {
                    // The processor cannot foresee the writes to so many columns in turn.
                    (0..BATCH).step_by(8).for_each(|row| prefetch(&target.numbers, target.numbers.len() + row + 7));
                    let are_all_read;
                    (values, are_all_read) = decimals.read(text, cells, mark);
                    if are_all_read {
                        target.numbers.extend_from_slice(values);
                        continue;
                    }
                    target.is_seldom_plain =
                        cells.places().zip(values).all(|(cell, value)| cell.len() > 8 && value.is_nan());
                }
                let known = target.push_known(cells.places().map(|cell| content(&text[cell])));
                for ((cell, &value), row) in cells.places().zip(values).zip(*rows_before + first..).skip(known) {
                    let cell = content(&text[cell]);
                    let unusual = || (target.plain_mark == Some(b'.')).then(|| fast_float2::parse(cell).ok()).flatten();
                    match (!value.is_nan()).then_some(value).or_else(unusual) {
                        Some(value) => target.numbers.push(value),
                        None => faults.extend(target.push_or_fault(cell, file, row, index)),
                    }
                }
            }
        }
        Some(grid.rows)
    }

    /// Reads lines of any shape.
    fn by_records(&mut self, text: &[u8]) -> Result<()> {
        let (mut cursor, first) = (Cursor::new(text, self.file.header.delimiter), self.rows);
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
            end = cursor.at.min(text.len());
        }
        if self.spans_lines {
            self.reject_swallowed_rows(text, first)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn record(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (start, mut more) = (cursor.at, true);
        for (column, &action) in self.actions.iter().enumerate() {
            if !more {
                self.misshapen(cursor, start);
                return Ok(());
            }
            let at = cursor.at;
            // Letting the parser find the end of a number reads each byte once.
            if let Action::Number(target) = action
                && let Ok((value, length)) = fast_float2::parse_partial::<f64, _>(&cursor.text[cursor.at..])
            {
                cursor.at += length;
                if let Some(follows) = cursor.end_cell() {
                    self.targets[target].numbers.push(value);
                    more = follows;
                    continue;
                }
                cursor.at = at;
            }
            let cell;
            (cell, more) = cursor.cell()?;
            self.spans_lines |= cell.iter().fold(false, |any, &byte| any | ends_line(byte));
            let mut push = |index: usize, target: &mut Target| {
                self.faults.extend(target.push_or_fault(&cell, self.file, self.rows, index));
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
    fn reject_swallowed_rows(&self, text: &[u8], rows_before: usize) -> Result<()> {
        let delimiter = self.file.header.delimiter;
        for (row, record) in (rows_before..).zip(Cursor::new(text, delimiter).records()) {
            let lines = text[record.start..record.end.min(text.len())]
                .split(|&byte| ends_line(byte))
                .filter(|line| !line.is_empty());
            let mut shapes = lines.map(|line| {
                let cells = line
                    .split(move |&byte| byte == delimiter)
                    .filter(move |cell| delimiter != SPACES || !cell.is_empty());
                // A missing value could stand for either.
                let is_missing = |cell: &[u8]| self.file.is_missing(cell) || is_missing_number(cell);
                cells.map(<[u8]>::trim_ascii).map(move |cell| (!is_missing(cell)).then(|| is_numeric(cell)))
            });
            let (Some(first), Some(second)) = (shapes.next(), shapes.next()) else { continue };
            let agree =
                |(own, other): (Option<bool>, Option<bool>)| own.zip(other).is_none_or(|(own, other)| own == other);
            let mut later = std::iter::once(second).chain(shapes);
            if first.clone().count() == self.actions.len()
                && first.clone().chain(later.clone().flatten()).any(|is_number| is_number == Some(true))
                && later.all(|shape| shape.clone().count() == self.actions.len() && shape.zip(first.clone()).all(agree))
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
            "mend the row, quoting any cell that holds the delimiter, or leave it out with --drop-rows; --delimiter, \
             --skip and --header change how the file is read",
        )
    }

    pub fn columns(&mut self) -> Vec<Column<'_>> {
        self.targets.iter_mut().map(Target::column).collect()
    }
}

//! Parsing a chunk of text into columns.

use std::sync::Arc;

use foldhash::HashMap;
use unbend::source::{Column, Kind, MISSING, Want, Wanted};
use unbend::words::{counted, quoted};
use unbend::{Error, Result};
use unicode_normalization::UnicodeNormalization;

use super::TextFile;
use super::cells::{Cursor, SPACES, ends_line};
use super::header::utf8;
use super::numbers::{Marks, Reading, boolean, is_missing, is_missing_number, is_numeric, short_decimal};

/// One wanted column, as it is being read.
pub struct Target {
    column: usize,
    want: Want,
    /// The column's kind in this file.
    kind: Option<Kind>,
    numbers: Vec<f64>,
    codes: Vec<u32>,
    labels: Vec<String>,
    known: HashMap<Box<[u8]>, u32>,
    marks: Marks,
    /// The rows that hold a percentage.
    percentages: Vec<usize>,
}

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
        for &Wanted { column, want } in wanted {
            let kind = if want == Want::Numbers { None } else { file.sampled_kind(column) };
            let want = if want == Want::Verbatim && file.holds_quantities(column) { Want::Numbers } else { want };
            actions[column] = match actions[column] {
                Action::Skip if want == Want::Numbers && in_place => Action::Number(targets.len()),
                Action::Skip => Action::Cell(targets.len(), false),
                Action::Number(first) | Action::Cell(first, _) => Action::Cell(first, true),
            };
            targets.push(Target {
                column,
                want,
                kind,
                numbers: Vec::new(),
                codes: Vec::new(),
                labels: Vec::new(),
                known: HashMap::default(),
                marks: Marks::default(),
                percentages: Vec::new(),
            });
        }
        Self { file, actions, targets, rows: 0 }
    }

    pub fn decode(&mut self, text: &[u8]) -> Result<()> {
        for target in &mut self.targets {
            target.numbers.clear();
            target.codes.clear();
            target.labels.clear();
            target.known.clear();
            target.percentages.clear();
        }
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
        Error::new(format!("the row has {} where the header has {}: {shown}", counted(cells as u64, "cell"), self.actions.len()))
            .with_hint("mend the row, and quote any cell that holds the delimiter; --delimiter and --skip change how the file is read")
    }

    pub fn columns(&mut self) -> Vec<Column<'_>> {
        let column = |target: &'_ mut Target| -> Option<Arc<Vec<String>>> {
            (target.want != Want::Numbers).then(|| Arc::new(std::mem::take(&mut target.labels)))
        };
        let labels: Vec<_> = self.targets.iter_mut().map(column).collect();
        let columns = self.targets.iter().zip(labels);
        columns
            .map(|(target, labels)| {
                labels.map_or(Column::Numbers((&target.numbers).into()), |labels| Column::Labels {
                    codes: (&target.codes).into(),
                    labels,
                })
            })
            .collect()
    }
}

impl Target {
    /// A bare 6.2 among percentages could be 6.2% or 620%.
    fn check_percentages(&self, file: &TextFile) -> Result<()> {
        let is_bare = |row: &usize| self.numbers[*row].abs() > 0.0 && self.percentages.binary_search(row).is_err();
        let Some(row) = (0..if self.percentages.is_empty() { 0 } else { self.numbers.len() }).find(is_bare) else {
            return Ok(());
        };
        let name = &file.header.names[self.column];
        let error = Error::new(format!("column {} holds {} among percentages", quoted(name), self.numbers[row]));
        Err(error
            .at_row(row as u64 + 1)
            .in_column(name)
            .with_hint("write every value in the column with a percent sign, or none"))
    }

    #[inline]
    fn push(&mut self, cell: &[u8], file: &TextFile) -> Result<()> {
        if self.want == Want::Numbers {
            return self.number(cell, file).map(|value| self.numbers.push(value));
        }
        let code = match self.known.get(cell) {
            Some(&code) => code,
            None => self.new_label(cell, file)?,
        };
        self.codes.push(code);
        Ok(())
    }

    fn number(&mut self, cell: &[u8], file: &TextFile) -> Result<f64> {
        if is_missing(cell, &file.missing) {
            return Ok(f64::NAN);
        }
        let name = &file.header.names[self.column];
        let fault = |what: &str| {
            Error::new(format!("column {} holds {} {what}", quoted(name), quoted(&String::from_utf8_lossy(cell))))
                .in_column(name)
        };
        match file.header.style.read(cell) {
            Reading::Number(value, marks) => {
                if marks != self.marks && marks != Marks::default() {
                    self.marks = marks;
                    file.record_marks(self.column, marks).map_err(|other| fault(&format!("among values in {other}")).with_hint("convert the column to one unit"))?;
                }
                self.percentages.extend((marks.unit == Some('%')).then_some(self.numbers.len()));
                Ok(if file.missing_numbers.contains(&value) { f64::NAN } else { value })
            }
            Reading::Text if is_missing_number(cell) => Ok(f64::NAN),
            Reading::Ambiguous => Err(fault("whose mark could separate thousands or decimals").with_hint("name the decimal mark with --decimal . or --decimal ,")),
            Reading::Text if is_numeric(cell) => Err(fault("among numbers with another decimal mark").with_hint("name the decimal mark with --decimal . or --decimal ,")),
            Reading::Text => Err(fault("among numbers").with_hint(format!(
                "mend the cell; if it means a missing value, or its row holds units or totals, add --na {}; for categories, write factor()",
                unbend::words::shell_word(&String::from_utf8_lossy(&cell[..cell.len().min(40)]))
            ))),
        }
    }

    #[cold]
    fn new_label(&mut self, cell: &[u8], file: &TextFile) -> Result<u32> {
        let name = &file.header.names[self.column];
        let mixed = |among: &str| {
            Error::new(format!("column {} holds {} among {among}", quoted(name), quoted(&String::from_utf8_lossy(cell))))
                .in_column(name)
                .with_hint("mend the cell, or write factor() around the column if all its values are categories; --na names missing values")
        };
        let label = match (self.want, self.kind) {
            _ if is_missing(cell, &file.missing) => None,
            (Want::Verbatim, kind) if kind != Some(Kind::Boolean) => Some(utf8(cell)?.to_owned()),
            (_, Some(Kind::Number | Kind::Boolean) | None)
                if is_missing_number(cell) && (self.kind.is_some() || self.want == Want::Levels) =>
            {
                None
            }
            (_, Some(Kind::Boolean)) if boolean(cell).is_some() => {
                boolean(cell).map(|value| value.to_string().to_uppercase())
            }
            (Want::Text, Some(Kind::Boolean)) => return Err(mixed("TRUE and FALSE")),
            (Want::Text, _) if is_numeric(cell) => return Err(mixed("text")),
            // 1 and 1.0 are one level, but long identifiers would run together as numbers.
            (Want::Levels, _)
                if is_numeric(cell)
                    && !(cell.len() > 15 && cell.iter().all(u8::is_ascii_digit))
                    && self.kind != Some(Kind::Text) =>
            {
                match file.header.style.read(cell) {
                    Reading::Number(value, _) => Some((value + 0.0).to_string()),
                    _ => Some(utf8(cell)?.to_owned()),
                }
            }
            _ => Some(utf8(cell)?.to_owned()),
        };
        let code = label.map_or(MISSING, |label| {
            // An accented letter is one level however the keyboard composed it.
            self.labels.push(if label.is_ascii() || self.want == Want::Verbatim {
                label
            } else {
                label.nfc().collect()
            });
            self.labels.len() as u32 - 1
        });
        self.known.insert(cell.into(), code);
        Ok(code)
    }
}

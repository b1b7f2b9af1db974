//! Turning the cells of one column into numbers or labels.

use std::sync::Arc;

use foldhash::HashMap;
use unbend::source::{Column, Kind, MISSING, Want, Wanted, level_of};
use unbend::words::quoted;
use unbend::{Error, Result};
use unicode_normalization::UnicodeNormalization;

use super::TextFile;
use super::header::utf8;
use super::numbers::{Marks, Reading, boolean, is_missing, is_missing_number, is_numeric};

/// One wanted column, as it is being read.
pub struct Target {
    pub column: usize,
    want: Want,
    /// The column's kind in this file.
    kind: Option<Kind>,
    pub numbers: Vec<f64>,
    codes: Vec<u32>,
    labels: Vec<String>,
    known: HashMap<Box<[u8]>, u32>,
    marks: Marks,
    /// The rows that hold a percentage.
    percentages: Vec<usize>,
}

impl Target {
    pub fn new(file: &TextFile, Wanted { column, want }: Wanted) -> Self {
        let kind = if want == Want::Numbers { None } else { file.sampled_kind(column) };
        let want = if want == Want::Verbatim && file.holds_quantities(column) { Want::Numbers } else { want };
        Self {
            column,
            want,
            kind,
            numbers: Vec::new(),
            codes: Vec::new(),
            labels: Vec::new(),
            known: HashMap::default(),
            marks: Marks::default(),
            percentages: Vec::new(),
        }
    }

    pub fn is_numeric(&self) -> bool {
        self.want == Want::Numbers
    }

    /// Makes way for another chunk.
    pub fn clear(&mut self) {
        self.numbers.clear();
        self.codes.clear();
        self.labels.clear();
        self.known.clear();
        self.percentages.clear();
    }

    /// The chunk's values. They can be taken once.
    pub fn column(&mut self) -> Column<'_> {
        match self.want {
            Want::Numbers => Column::Numbers((&self.numbers).into()),
            _ => Column::Labels { codes: (&self.codes).into(), labels: Arc::new(std::mem::take(&mut self.labels)) },
        }
    }

    /// A bare 6.2 among percentages could be 6.2% or 620%.
    pub fn check_percentages(&self, file: &TextFile) -> Result<()> {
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
    pub fn push(&mut self, cell: &[u8], file: &TextFile) -> Result<()> {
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
        let fault = |what: &str| odd_cell(file, self.column, cell, what);
        match file.header.style.read(cell) {
            Reading::Number(value, marks) => {
                if marks != self.marks && marks != Marks::default() {
                    self.marks = marks;
                    file.record_marks(self.column, marks).map_err(|other| {
                        fault(&format!("among values in {other}")).with_hint("convert the column to one unit")
                    })?;
                }
                self.percentages.extend((marks.unit == Some('%')).then_some(self.numbers.len()));
                Ok(if file.missing_numbers.contains(&value) { f64::NAN } else { value })
            }
            Reading::Text if is_missing_number(cell) => Ok(f64::NAN),
            Reading::Ambiguous => Err(fault("whose mark could separate thousands or decimals")
                .with_hint("name the decimal mark with --decimal . or --decimal ,")),
            Reading::Text if is_numeric(cell) => Err(fault("among numbers with another decimal mark")
                .with_hint("name the decimal mark with --decimal . or --decimal ,")),
            Reading::Text => Err(fault("among numbers").with_hint(format!(
                "mend the cell; if it means a missing value, or its row holds units or totals, add --na {}; for \
                 categories, write factor()",
                unbend::words::shell_word(&String::from_utf8_lossy(&cell[..cell.len().min(40)]))
            ))),
        }
    }

    #[cold]
    fn new_label(&mut self, cell: &[u8], file: &TextFile) -> Result<u32> {
        let mixed = |among: &str| {
            odd_cell(file, self.column, cell, &format!("among {among}")).with_hint(
                "mend the cell, or write factor() around the column if all its values are categories; --na names \
                 missing values",
            )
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
                    Reading::Number(value, _) => Some(level_of(value)),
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

fn odd_cell(file: &TextFile, column: usize, cell: &[u8], what: &str) -> Error {
    let (name, cell) = (&file.header.names[column], String::from_utf8_lossy(cell));
    Error::new(format!("column {} holds {} {what}", quoted(name), quoted(&cell))).in_column(name)
}

//! Turning the cells of one column into numbers or labels.

use std::collections::VecDeque;
use std::sync::Arc;

use unbend::source::{Column, DateOrder, Fault, Kind, MISSING, Moment, NoDate, Want, Wanted, level_of};
use unbend::words::{quoted, shell_word};
use unbend::{Error, Result};

use super::TextFile;
use super::header::utf8;
use super::known::Known;
use super::numbers::{Marks, Reading, boolean, is_long_integer, is_missing_number, is_numeric};

/// One wanted column, as it is being read.
pub struct Target {
    pub column: usize,
    want: Want,
    /// The column's kind in this file.
    kind: Option<Kind>,
    date_order: Option<DateOrder>,
    /// The decimal mark, if a cell that is a plain number needs no other look.
    pub plain_mark: Option<u8>,
    /// Whether a whole batch of this chunk had numbers of another form, such as with exponents, so that reading the
    /// rest as plain ones would be wasted.
    pub is_seldom_plain: bool,
    pub numbers: Vec<f64>,
    codes: Vec<u32>,
    /// The labels that this chunk has taken over from the last, and those that it adds.
    inherited: Arc<Vec<String>>,
    labels: Vec<String>,
    /// Whether the next chunk is likely to have the same labels, and so takes them over.
    is_steady: bool,
    /// The labels of earlier chunks, and strings from those that nothing holds any more. A copied column has a string
    /// for each cell, and allocating them anew would take most of the time.
    delivered: VecDeque<Arc<Vec<String>>>,
    spare: Vec<String>,
    known: Known,
    marks: Marks,
    /// The rows that hold a percentage.
    percentages: Vec<usize>,
    expects_percentages: bool,
}

impl Target {
    pub fn new(file: &TextFile, Wanted { column, want }: Wanted) -> Result<Self> {
        // A column is still wanted as it stands only if every cell of it is a quantity.
        let want = if want == Want::Verbatim { Want::Numbers } else { want };
        // A missing value that is spelled as a number, or as Inf, must be seen as text first.
        let is_number = |token: &String| is_numeric(token.as_bytes()) || token.parse().is_ok_and(f64::is_infinite);
        Ok(Self {
            column,
            want,
            kind: if want.is_numeric() { None } else { file.field_of(column)?.map(|field| field.kind) },
            date_order: if matches!(want, Want::Days | Want::Instants) { file.order_of_dates(column)? } else { None },
            plain_mark: (want == Want::Numbers && !file.options.na.iter().any(is_number))
                .then_some(file.header.styles[column].decimal),
            is_seldom_plain: false,
            numbers: Vec::new(),
            codes: Vec::new(),
            inherited: Arc::default(),
            labels: Vec::new(),
            is_steady: false,
            delivered: VecDeque::new(),
            spare: Vec::new(),
            known: Known::default(),
            marks: Marks::default(),
            percentages: Vec::new(),
            expects_percentages: want == Want::Numbers && file.conventions.has_percentages(&file.header.names[column]),
        })
    }

    /// Makes way for another chunk.
    pub fn clear(&mut self) {
        self.is_seldom_plain = false;
        self.numbers.clear();
        self.codes.clear();
        self.labels.clear();
        if !std::mem::take(&mut self.is_steady) {
            self.inherited = Arc::default();
            self.known.clear();
        }
        if self.delivered.front().is_some_and(|labels| Arc::strong_count(labels) == 1 || self.delivered.len() > 4) {
            self.spare = self.delivered.pop_front().and_then(Arc::into_inner).unwrap_or_default();
        }
        self.percentages.clear();
    }

    /// The chunk's values. They can be taken once.
    pub fn column(&mut self) -> Column<'_> {
        match self.want {
            want if want.is_numeric() => Column::Numbers((&self.numbers).into()),
            want => {
                let (old, new) = (self.inherited.len(), self.labels.len());
                self.is_steady =
                    want != Want::Written && (old == 0 || 8 * new <= old) && 2 * (old + new) < self.codes.len();
                if new > 0 {
                    Arc::make_mut(&mut self.inherited).append(&mut self.labels);
                }
                self.delivered.extend((want == Want::Written).then(|| self.inherited.clone()));
                Column::Labels { codes: (&self.codes).into(), labels: self.inherited.clone() }
            }
        }
    }

    /// A bare 6.2 among percentages could be 6.2% or 620%.
    pub fn bare_among_percentages(&self, file: &TextFile) -> impl Iterator<Item = (usize, Error)> {
        let is_bare = |row: &usize| self.numbers[*row].abs() > 0.0 && self.percentages.binary_search(row).is_err();
        (0..if self.percentages.is_empty() && !self.expects_percentages { 0 } else { self.numbers.len() })
            .filter(is_bare)
            .map(|row| {
                let error = odd_cell(file, self.column, self.numbers[row].to_string().as_bytes(), "among percentages");
                (row, error.with_hint("write every value in the column with a percent sign, or none"))
            })
    }

    /// Makes the cell of `row`, which is the last so far or the next, missing.
    pub fn make_missing(&mut self, row: usize) {
        if self.want.is_numeric() {
            self.numbers.truncate(row);
            self.numbers.push(f64::NAN);
        } else {
            self.codes.truncate(row);
            self.codes.push(MISSING);
        }
    }

    /// Adds `cells` as far as they are labels that have been met, and says how many those are. In so short a loop the
    /// processor waits for several lookups at once.
    #[inline(never)]
    pub fn push_known<'c>(&mut self, cells: impl Iterator<Item = &'c [u8]>) -> usize {
        let before = self.codes.len();
        self.codes.extend(cells.map_while(|cell| self.known.get(cell)));
        self.codes.len() - before
    }

    /// Adds the cell of `row`. If it cannot be read it is missing, and a fault of the target with this `index`.
    #[inline(always)]
    pub fn push_or_fault(&mut self, cell: &[u8], file: &TextFile, row: usize, index: usize) -> Option<Fault> {
        if !self.want.is_numeric()
            && let Some(code) = self.known.get(cell)
        {
            self.codes.push(code);
            return None;
        }
        let error = self.push(cell, file).err()?;
        self.make_missing(row);
        Some(Fault { row, unread: index..index + 1, error })
    }

    #[inline(never)]
    fn push(&mut self, cell: &[u8], file: &TextFile) -> Result<()> {
        match self.want {
            Want::Numbers => self.number(cell, file).map(|value| self.numbers.push(value)),
            Want::Days | Want::Instants => self.date(cell, file).map(|days| self.numbers.push(days)),
            Want::Written if self.labels.len() > 100 && !cell.is_empty() && cell.is_ascii() => {
                let mut label = self.spare.pop().unwrap_or_default();
                label.clear();
                label.push_str(utf8(cell)?);
                self.codes.push(self.labels.len() as u32);
                self.labels.push(label);
                Ok(())
            }
            _ => self.new_label(cell, file).map(|code| self.codes.push(code)),
        }
    }

    fn date(&self, cell: &[u8], file: &TextFile) -> Result<f64> {
        match Moment::read_period(&String::from_utf8_lossy(cell), self.date_order) {
            _ if file.is_missing(cell) => Ok(f64::NAN),
            Ok(date) => Ok(self.want.of_moment(date)),
            Err(_) if is_missing_number(cell) => Ok(f64::NAN),
            Err(cause) => Err(odd_cell(file, self.column, cell, cause.complaint()).with_hint(match cause {
                NoDate::Ambiguous => "say which comes first with --dates dmy or --dates mdy",
                NoDate::Unreadable => "write dates as 2024-03-01, and all in one way; --na names missing values",
            })),
        }
    }

    fn number(&mut self, cell: &[u8], file: &TextFile) -> Result<f64> {
        if file.is_missing(cell) {
            return Ok(f64::NAN);
        }
        let fault = |what: &str| odd_cell(file, self.column, cell, what);
        match file.header.styles[self.column].read(cell) {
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
                "mend the cell, or add --na {} if it means a missing value. Leave a row of units out with \
                 --drop-rows, or read it with --header 2. For categories, write factor(), and quote the values in \
                 --where.",
                shell_word(&String::from_utf8_lossy(&cell[..cell.len().min(40)]))
            ))),
        }
    }

    #[cold]
    fn new_label(&mut self, cell: &[u8], file: &TextFile) -> Result<u32> {
        /// A column with more labels than this in a chunk repeats too few of them to be worth looking them up.
        const REMEMBERED: usize = 1 << 14;
        let code = self.label(cell, file)?.map_or(MISSING, |label| {
            self.labels.push(label);
            (self.inherited.len() + self.labels.len()) as u32 - 1
        });
        if self.known.len() < REMEMBERED || 2 * self.labels.len() < self.codes.len() {
            self.known.insert(cell, code);
        }
        Ok(code)
    }

    fn label(&self, cell: &[u8], file: &TextFile) -> Result<Option<String>> {
        let mixed = |among: &str| {
            odd_cell(file, self.column, cell, &format!("among {among}")).with_hint(
                "mend the cell, or write factor() around the column if all its values are categories; --na names \
                 missing values",
            )
        };
        match (self.want, self.kind) {
            (Want::Written, _) if !cell.is_empty() => self.spelling(cell, file).map(Some),
            _ if file.is_missing(cell) => Ok(None),
            (_, Some(Kind::Number | Kind::Boolean | Kind::Date)) | (Want::Levels, None) if is_missing_number(cell) => {
                Ok(None)
            }
            (Want::Text | Want::Levels, Some(Kind::Boolean)) if boolean(cell).is_some() => {
                Ok(boolean(cell).map(|value| value.to_string().to_uppercase()))
            }
            (Want::Text, Some(Kind::Boolean)) => Err(mixed("TRUE and FALSE")),
            (Want::Text, _) if !file.is_text[self.column] && is_numeric(cell) => Err(mixed("text")),
            (Want::Levels, kind) if kind != Some(Kind::Text) && is_numeric(cell) => self.numeric_level(cell, file),
            _ => self.spelling(cell, file).map(Some),
        }
    }

    fn spelling(&self, cell: &[u8], file: &TextFile) -> Result<String> {
        match utf8(cell)? {
            // The decoder puts this character where the bytes are none of the named encoding's.
            text if file.encoding.is_some() && text.contains('\u{fffd}') => {
                Err(odd_cell(file, self.column, cell, "which is not in the encoding that was named")
                    .with_hint("name another with --encoding"))
            }
            text => Ok(text.to_owned()),
        }
    }

    /// A number's shortest spelling, so that 1.0 in one table is the level 1 in another. Two spellings in one table
    /// might be two codes, so they are refused.
    fn numeric_level(&self, cell: &[u8], file: &TextFile) -> Result<Option<String>> {
        let (name, number) = match file.header.styles[self.column].read(cell) {
            Reading::Number(value, _) if file.missing_numbers.contains(&value) => return Ok(None),
            Reading::Number(value, _) if !is_long_integer(cell) => (&file.header.names[self.column], value),
            _ => return Ok(Some(utf8(cell)?.to_owned())),
        };
        let level = level_of(number);
        let Some(other) = file.conventions.other_spelling(cell, name, number, &level) else { return Ok(Some(level)) };
        let what = format!("beside {}, which is the same number", quoted(&String::from_utf8_lossy(&other)));
        let hint =
            format!("add --text {} to keep them apart, or write factor(I({name})) to merge them", shell_word(name));
        Err(odd_cell(file, self.column, cell, &what).with_hint(hint))
    }
}

fn odd_cell(file: &TextFile, column: usize, cell: &[u8], what: &str) -> Error {
    let (name, cell) = (&file.header.names[column], String::from_utf8_lossy(cell));
    Error::new(format!("column {} holds {} {what}", quoted(name), quoted(&cell))).in_column(name)
}

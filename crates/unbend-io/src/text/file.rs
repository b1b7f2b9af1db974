//! A text file, and what is known of it from its first lines or from a search of the rest.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use encoding_rs::Encoding;
use unbend::source::{DateOrder, Field, Kind, find_column};
use unbend::words::quoted;
use unbend::{Error, Result};

use super::cells::{Cursor, ends_line};
use super::census::Census;
use super::chunks::{Buffer, Compression, Stream, too_long};
use super::conventions::Conventions;
use super::footer;
use super::header::{Header, SAMPLED};
use super::numbers::Marks;
use super::totals::{Subtotals, Sums};
use crate::blob::{Blob, lock};
use crate::part::Format;
use crate::{RECORD_LIMIT, ReadOptions};

pub struct TextFile {
    pub(super) blob: Blob,
    compression: Compression,
    pub(super) encoding: Option<&'static Encoding>,
    pub header: Header,
    pub format: Format,
    pub(super) subtotals: Option<Subtotals>,
    pub(super) options: ReadOptions,
    /// The user's own spellings of a missing value that are numbers.
    pub(super) missing_numbers: Vec<f64>,
    /// Whether the user has said that each column is text.
    pub(super) is_text: Vec<bool>,
    pub(super) conventions: Arc<Conventions>,
    /// What each column's cells are, as far as they have been looked at, and whether that is to the end.
    census: Vec<Mutex<(Census, bool)>>,
    /// How many columns have been asked whether they hold quantities.
    copied: AtomicUsize,
    /// The types that were given out, which later cells do not change.
    fields: Vec<OnceLock<Option<Field>>>,
    marks: Mutex<BTreeMap<usize, Marks>>,
    footer: OnceLock<(usize, Vec<String>)>,
}

impl TextFile {
    pub fn open(
        blob: Blob,
        compression: Compression,
        options: &ReadOptions,
        conventions: Arc<Conventions>,
    ) -> Result<Self> {
        let unknown = |name: &String| {
            Error::new(format!("there is no encoding {}", quoted(name)))
                .with_hint("common ones are windows-1252, utf-16le, shift_jis and gbk")
        };
        let named = |name: &String| {
            Encoding::for_label_no_replacement(name.replace("latin-", "latin").as_bytes()).ok_or_else(|| unknown(name))
        };
        let encoding = options.encoding.as_ref().map(named).transpose()?;
        let (mut stream, mut buffer, mut size) =
            (Stream::open(&blob, compression, encoding)?, Buffer::default(), 1 << 13);
        // Enough whole lines to tell the table by, however long they are.
        let lines = |text: &[u8]| text.split(|&byte| ends_line(byte)).filter(|line| !line.is_empty()).count();
        while !stream.ended
            && size <= RECORD_LIMIT
            && lines(buffer.text()) <= options.skip.unwrap_or(0).saturating_add(if size > 1 << 18 { 20 } else { 100 })
        {
            size *= 2;
            stream.fill(&mut buffer, size)?;
        }
        let whole_lines =
            if stream.ended { Some(buffer.length) } else { buffer.text().iter().rposition(|&byte| ends_line(byte)) };
        let text = &buffer.text()[..whole_lines.ok_or_else(|| too_long(buffer.text()))?];
        let header = Header::find(text, options)?;
        let body = &text[header.body..];
        let body = &body[..if stream.ended { footer::trim(body, &header, None).0 } else { body.len() }];
        let records: Vec<_> = Cursor::new(body, header.delimiter).records().take(SAMPLED).collect();
        let is_whole = stream.ended && records.len() < SAMPLED;

        let mut is_text = vec![false; header.names.len()];
        options
            .text
            .iter()
            .filter_map(|name| find_column(&header.names, name).ok())
            .for_each(|column| is_text[column] = true);
        let mut file = Self {
            missing_numbers: options.missing_numbers(),
            options: options.clone(),
            subtotals: None,
            format: Format::Text,
            census: Vec::new(),
            copied: AtomicUsize::new(0),
            fields: vec![OnceLock::new(); header.names.len()],
            marks: Mutex::default(),
            footer: OnceLock::new(),
            blob,
            compression,
            encoding,
            header,
            is_text,
            conventions,
        };
        let mut census = vec![Census::default(); file.header.names.len()];
        for record in &records {
            census
                .iter_mut()
                .zip(&record.cells)
                .filter(|(_, cell)| !file.is_missing(cell))
                .for_each(|(census, cell)| census.add(cell));
        }
        for (name, _) in file.header.names.iter().zip(&census).filter(|(_, own)| own.has_percentages) {
            file.conventions.expect_percentages(name);
        }
        file.census = census.into_iter().map(|census| Mutex::new((census, is_whole))).collect();
        if !options.keep_totals {
            file.subtotals = file.find_subtotals(&records, is_whole)?;
        }
        Ok(file)
    }

    /// The last kilobyte as UTF-8, or nothing if the file is compressed.
    pub(super) fn tail(&self) -> Result<Vec<u8>> {
        let (mut reader, mut mark, mut tail) = (self.blob.reader()?, Vec::new(), Vec::new());
        if self.compression == Compression::None {
            reader.append(3, &mut mark)?;
            reader.position = self.blob.length.saturating_sub(1 << 10);
            reader.append(1 << 10, &mut tail)?;
        }
        let encoding =
            Encoding::for_bom(&mark).map(|(encoding, _)| encoding).or(self.encoding).unwrap_or(encoding_rs::UTF_8);
        Ok(encoding.decode_without_bom_handling(&tail).0.into_owned().into())
    }

    pub(super) fn stream(&self) -> Result<Stream> {
        let mut stream = Stream::open(&self.blob, self.compression, self.encoding)?;
        stream.skip(self.header.body).map(|()| stream)
    }

    /// Visits the chunks in turn, with or `without_footer`. The result says whether it came to the end.
    pub(super) fn scan(
        &self,
        without_footer: bool,
        mut visit: impl FnMut(Cursor<'_>) -> ControlFlow<()>,
    ) -> Result<bool> {
        let (mut stream, mut buffer, mut is_first) = (self.stream()?, Buffer::default(), true);
        while stream.next(&mut buffer, self.header.delimiter)?.is_some() {
            let text = if stream.ended && without_footer {
                self.without_footer(buffer.text(), is_first)
            } else {
                buffer.text()
            };
            if visit(Cursor::new(text, self.header.delimiter)).is_break() {
                return Ok(false);
            }
            is_first = false;
        }
        Ok(true)
    }

    /// The last chunk, which may also be the first, up to the footer.
    pub(super) fn without_footer<'t>(&self, text: &'t [u8], is_first: bool) -> &'t [u8] {
        let sums = || {
            let mut sums = Sums::default();
            // A file that cannot be read to its end has no sums, and the pass that reads it says why.
            _ = self.scan(false, |chunk| {
                chunk.records().for_each(|record| sums.add(&record, &self.header, 1.0));
                ControlFlow::Continue(())
            });
            sums
        };
        let (length, _) = self.footer.get_or_init(|| {
            let (end, notes) = footer::trim(text, &self.header, (!is_first).then_some(&sums));
            (text.len() - end, notes)
        });
        &text[..text.len().saturating_sub(*length)]
    }

    /// Whether a cell is missing in a column of any kind.
    pub(super) fn is_missing(&self, cell: &[u8]) -> bool {
        let cell = cell.trim_ascii();
        cell.is_empty()
            || cell == b"NA" && !self.options.keep_na
            || self.options.na.iter().any(|token| token.as_bytes() == cell)
    }

    /// A column's census, which reads on past the first lines until it `is_enough`.
    fn census_until(&self, column: usize, is_enough: impl Fn(Census) -> bool) -> Result<Census> {
        let (census, is_whole) = &mut *lock(&self.census[column]);
        if !*is_whole && !is_enough(*census) {
            // The first lines are counted again, which changes no majority.
            *is_whole = self.scan(true, |chunk| {
                chunk.column(column).filter(|cell| !self.is_missing(cell)).for_each(|cell| census.add(&cell));
                if is_enough(*census) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        Ok(*census)
    }

    /// A column's type, unless it has no values.
    pub(super) fn field_of(&self, column: usize) -> Result<Option<Field>> {
        if let Some(field) = self.fields[column].get() {
            return Ok(field.clone());
        }
        let found = if self.is_text[column] {
            Some(Kind::Text.into())
        } else {
            self.census_until(column, |census| census.kind().is_some())?.field()
        };
        Ok(self.fields[column].get_or_init(|| found).clone())
    }

    /// Whether numbers can stand for every cell of a column.
    pub(super) fn holds_quantities(&self, column: usize) -> Result<bool> {
        self.field_of(column)?;
        // From the third such column on, one scan for them all costs less than one for each.
        if self.copied.fetch_add(1, Ordering::Relaxed) == 2 {
            self.count_all()?;
        }
        Ok(!self.is_text[column] && self.census_until(column, |census| !census.allows_numbers())?.allows_numbers())
    }

    /// Finishes the census of every column that may hold quantities in one scan, which is quicker than a scan for each.
    fn count_all(&self) -> Result<()> {
        let mut all: Vec<_> = self.census.iter().map(lock).collect();
        if all.iter().all(|own| own.1 || !own.0.allows_numbers()) {
            return Ok(());
        }
        self.scan(true, |chunk| {
            for record in chunk.records() {
                let open = all
                    .iter_mut()
                    .zip(&record.cells)
                    .filter(|(own, cell)| own.0.allows_numbers() && !self.is_missing(cell));
                open.for_each(|(own, cell)| own.0.add(cell));
            }
            ControlFlow::Continue(())
        })?;
        all.iter_mut().for_each(|own| own.1 |= own.0.allows_numbers());
        Ok(())
    }

    /// The order of day and month in a column, if it was given or some date shows it.
    pub(super) fn order_of_dates(&self, column: usize) -> Result<Option<DateOrder>> {
        match self.options.dates {
            None => Ok(self
                .census_until(column, |census| {
                    census.date_order.is_some() || !census.has_doubtful_dates && census.kind().is_some()
                })?
                .date_order),
            given => Ok(given),
        }
    }

    /// Remembers how a column's numbers were written. Fails with the other unit if it has two.
    pub(super) fn record_marks(&self, column: usize, marks: Marks) -> Result<(), char> {
        if let Some(other) = marks.unit.and_then(|unit| self.conventions.other_unit(unit, &self.header.names[column])) {
            return Err(other);
        }
        let mut all = lock(&self.marks);
        let known = all.entry(column).or_default();
        *known = Marks {
            grouped: known.grouped || marks.grouped,
            bracketed: known.bracketed || marks.bracketed,
            unit: known.unit.or(marks.unit),
        };
        Ok(())
    }

    pub(super) fn remarks(&self) -> Vec<String> {
        let marks = lock(&self.marks);
        let note = |holds: fn(&Marks) -> bool, what: &str| {
            let names: Vec<_> =
                marks.iter().filter(|(_, marks)| holds(marks)).map(|(&column, _)| &self.header.names[column]).collect();
            (!names.is_empty()).then(|| format!("In {}, {what}.", unbend::words::list(names)))
        };
        let of_marks = [
            note(|marks| marks.unit == Some('%'), "percentages were read as fractions: 12% is 0.12"),
            note(|marks| marks.unit.is_some_and(|unit| unit != '%'), "currency signs were passed over"),
            note(|marks| marks.grouped, "thousands separators were passed over"),
            note(|marks| marks.bracketed, "numbers in brackets were read as negative, as accountants write them"),
        ];
        let of_footer = self.footer.get().into_iter().flat_map(|(_, notes)| notes);
        self.header.notes.iter().chain(of_footer).cloned().chain(of_marks.into_iter().flatten()).collect()
    }
}

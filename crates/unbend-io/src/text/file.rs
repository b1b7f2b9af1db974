//! A text file as a source.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use unbend::source::{Column, Field, Kind, Reader, Want, Wanted};
use unbend::words::quoted;
use unbend::{Error, Result};

use super::cells::{Cursor, ends_line};
use super::chunks::{Buffer, Compression, Stream, too_long};
use super::decode::Decoder;
use super::footer;
use super::header::{Header, SAMPLED};
use super::numbers::{Marks, boolean, is_missing, is_missing_number, is_numeric};
use super::totals::{Subtotals, says_total};
use crate::blob::{Blob, lock};
use crate::formats::Part;
use crate::{RECORD_LIMIT, ReadOptions};

pub struct TextFile {
    blob: Blob,
    compression: Compression,
    encoding: Option<&'static encoding_rs::Encoding>,
    pub header: Header,
    pub subtotals: Option<Subtotals>,
    /// The user's own spellings of a missing value, and those of them that are numbers.
    pub missing: Vec<String>,
    pub missing_numbers: Vec<f64>,
    /// What each column's first cells are.
    census: Vec<Census>,
    /// The kinds of the columns whose first cells are all missing.
    late_kinds: Vec<OnceLock<Option<Kind>>>,
    marks: Mutex<BTreeMap<usize, Marks>>,
    footer_notes: OnceLock<Vec<String>>,
}

#[derive(Clone, Copy, Default)]
struct Census {
    numbers: usize,
    booleans: usize,
    words: usize,
    /// Whether a number has a leading zero or more digits than an `f64` holds.
    has_codes: bool,
}

impl Census {
    fn add(&mut self, cell: &[u8], missing: &[String]) {
        if is_numeric(cell) && !is_missing(cell, missing) {
            self.numbers += 1;
            self.has_codes |=
                cell.iter().all(u8::is_ascii_digit) && (cell.len() > 15 || (cell.len() > 1 && cell[0] == b'0'));
        } else if !is_missing(cell, missing) && !is_missing_number(cell) {
            *(if boolean(cell).is_some() { &mut self.booleans } else { &mut self.words }) += 1;
        }
    }

    /// The majority decides, so that the odd cell is the one that an error shows.
    fn kind(self) -> Option<Kind> {
        match (self.numbers, self.booleans, self.words) {
            (0, 0, 0) => None,
            (numbers, booleans, words) if numbers >= booleans + words => Some(Kind::Number),
            (_, _, 0) => Some(Kind::Boolean),
            _ => Some(Kind::Text),
        }
    }
}

impl TextFile {
    pub fn open(blob: Blob, compression: Compression, options: &ReadOptions) -> Result<Self> {
        let unknown = |name: &String| {
            Error::new(format!("there is no encoding {}", quoted(name)))
                .with_hint("common ones are windows-1252, utf-16le, shift_jis and gbk")
        };
        let encoding = options
            .encoding
            .as_ref()
            .map(|name| {
                encoding_rs::Encoding::for_label_no_replacement(name.replace("latin-", "latin").as_bytes())
                    .ok_or_else(|| unknown(name))
            })
            .transpose()?;
        let (mut stream, mut buffer) = (Stream::open(&blob, compression, encoding)?, Buffer::default());
        let mut size = 1 << 13;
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
        let mut header = Header::find(text, options)?;

        let body = &text[header.body..];
        let body = &body[..if stream.ended { footer::trim(body, &header, true).0 } else { body.len() }];
        let (mut census, mut total) = (vec![Census::default(); header.names.len()], None);
        let records: Vec<_> = Cursor::new(body, header.delimiter).records().take(SAMPLED).collect();
        let subtotals = Subtotals::find(&records, &header, stream.ended && records.len() < SAMPLED)
            .filter(|_| !options.keep_totals);
        header.notes.extend(subtotals.as_ref().map(|subtotals| subtotals.note.clone()));
        for (row, record) in
            records.iter().enumerate().filter(|(_, record)| !subtotals.as_ref().is_some_and(|own| own.holds(record)))
        {
            census.iter_mut().zip(&record.cells).for_each(|(census, cell)| census.add(cell, &options.na));
            total = total.or(record
                .cells
                .iter()
                .take(3)
                .any(|cell| !is_numeric(cell) && says_total(cell))
                .then(|| (row + 1, record.quoted())));
        }
        header.notes.extend(total.map(|(row, shown)| {
            format!(
                "Row {row} may hold totals ({shown}). It is read as data; --drop-rows or --where leaves such rows out."
            )
        }));
        Ok(Self {
            missing_numbers: options.na.iter().filter_map(|token| token.parse().ok()).collect(),
            missing: options.na.clone(),
            late_kinds: vec![OnceLock::new(); census.len()],
            marks: Mutex::default(),
            footer_notes: OnceLock::new(),
            blob,
            compression,
            encoding,
            header,
            subtotals,
            census,
        })
    }

    fn stream(&self) -> Result<Stream> {
        let mut stream = Stream::open(&self.blob, self.compression, self.encoding)?;
        stream.skip(self.header.body).map(|()| stream)
    }

    pub fn sampled_kind(&self, column: usize) -> Option<Kind> {
        self.census[column].kind().or_else(|| *self.late_kinds[column].get()?)
    }

    /// Whether a column is copied to the output as numbers rather than as the text that it was.
    pub fn holds_quantities(&self, column: usize) -> bool {
        matches!(self.census[column], Census { numbers: 1.., booleans: 0, words: 0, has_codes: false })
    }

    /// Remembers how a column's numbers were written. Fails with the other unit if it has two.
    pub fn record_marks(&self, column: usize, marks: Marks) -> Result<(), char> {
        let mut all = lock(&self.marks);
        let known = all.entry(column).or_default();
        if let Some(other) = known.unit.filter(|&other| marks.unit.is_some_and(|unit| unit != other)) {
            return Err(other);
        }
        *known = Marks { grouped: known.grouped || marks.grouped, unit: known.unit.or(marks.unit) };
        Ok(())
    }

    /// Reads on until a column shows its kind.
    fn late_kind(&self, column: usize) -> Result<Option<Kind>> {
        let (mut stream, mut buffer, mut census) = (self.stream()?, Buffer::default(), Census::default());
        while census.kind().is_none() && stream.next(&mut buffer, self.header.delimiter)?.is_some() {
            let text = &buffer.text()
                [..if stream.ended { footer::trim(buffer.text(), &self.header, false).0 } else { buffer.length }];
            Cursor::new(text, self.header.delimiter)
                .records()
                .for_each(|record| census.add(record.cells.get(column).map_or(&[], |cell| cell), &self.missing));
        }
        Ok(census.kind())
    }
}

impl Part for TextFile {
    fn names(&self) -> &[String] {
        &self.header.names
    }

    fn field(&self, column: usize) -> Result<Option<Field>> {
        if self.census[column].kind().is_none() && self.late_kinds[column].get().is_none() {
            _ = self.late_kinds[column].set(self.late_kind(column)?);
        }
        Ok(self.sampled_kind(column).map(Field::from))
    }

    fn size(&self) -> u64 {
        self.blob.length
    }

    fn readers(&self, wanted: Vec<Wanted>, count: usize) -> Result<Vec<Box<dyn Reader + '_>>> {
        let mut stream = self.stream()?;
        // Small chunks stay in the cache, but the sums of levels or of many columns are costly to merge after each.
        if wanted.len() > 32 || wanted.iter().any(|wanted| wanted.want != Want::Numbers) {
            stream.largest *= 4;
        }
        let stream = Arc::new(Mutex::new(stream));
        let reader = |_| TextReader {
            file: self,
            stream: stream.clone(),
            buffer: Buffer::default(),
            decoder: Decoder::new(self, &wanted),
            is_first: false,
            is_last: false,
        };
        Ok((0..count).map(|index| Box::new(reader(index)) as _).collect())
    }

    fn notes(&self) -> Vec<String> {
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
        ];
        self.header
            .notes
            .iter()
            .chain(self.footer_notes.get().into_iter().flatten())
            .cloned()
            .chain(of_marks.into_iter().flatten())
            .collect()
    }
}

struct TextReader<'a> {
    file: &'a TextFile,
    stream: Arc<Mutex<Stream>>,
    buffer: Buffer,
    decoder: Decoder<'a>,
    is_first: bool,
    is_last: bool,
}

impl Reader for TextReader<'_> {
    fn claim(&mut self) -> Result<Option<u64>> {
        let mut stream = lock(&self.stream);
        self.is_first = stream.is_at_start();
        let claimed = stream.next(&mut self.buffer, self.file.header.delimiter);
        self.is_last = stream.ended;
        claimed
    }

    fn decode(&mut self) -> Result<usize> {
        if self.is_last {
            let notes;
            (self.buffer.length, notes) = footer::trim(self.buffer.text(), &self.file.header, self.is_first);
            _ = self.file.footer_notes.set(notes);
        }
        self.decoder.decode(self.buffer.text()).map(|()| self.decoder.rows)
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        visit(self.decoder.rows, &self.decoder.columns())
    }
}

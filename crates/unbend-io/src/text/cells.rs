//! Cutting text into records and cells.
//!
//! A quote opens a cell only at its start, so that 5'11" is plain text. Either line-ending byte ends a record, and
//! blank lines are no records, which serves every convention.

use std::borrow::Cow;

use unbend::{Error, Result};

/// The delimiter that stands for runs of spaces and tabs.
pub const SPACES: u8 = b' ';

#[inline(always)]
pub fn ends_line(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// How many blank lines there are in the space between two records.
pub fn blank_lines(between: &[u8]) -> usize {
    let count = |byte| between.iter().filter(|&&other| other == byte).count();
    Some(count(b'\n')).filter(|&lines| lines > 0).unwrap_or_else(|| count(b'\r')).saturating_sub(1)
}

pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
    pub delimiter: u8,
}

/// A record that was read whole.
pub struct Record<'a> {
    pub cells: Vec<Cow<'a, [u8]>>,
    pub start: usize,
    pub end: usize,
    /// Whether a blank line comes before it.
    pub after_gap: bool,
}

impl Record<'_> {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// How many cells there are, up to the last that holds something.
    pub fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// The record as a message quotes it.
    pub fn quoted(&self) -> String {
        let filled =
            self.cells.iter().filter(|cell| !cell.is_empty()).take(30).map(|cell| String::from_utf8_lossy(cell));
        unbend::words::quoted(&filled.collect::<Vec<_>>().join(" "))
    }
}

pub fn unclosed_quote() -> Error {
    Error::new("a quote opens here and never closes").with_hint("close it, or write a quote inside a cell twice")
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self { text, at: 0, delimiter }
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.delimiter != b'\t')
    }

    #[inline(always)]
    pub fn skip_padding(&mut self) {
        while self.is_padding(self.peek()) {
            self.at += 1;
        }
    }

    /// Moves to the start of the next record, if there is one.
    #[inline(always)]
    pub fn next_record(&mut self) -> bool {
        while self.at < self.text.len() && (ends_line(self.peek()) || self.is_padding(self.peek())) {
            self.at += 1;
        }
        // DOS programs mark the end of a file with this byte.
        self.at < self.text.len() && self.text[self.at..] != [0x1a]
    }

    /// If a cell ends here, moves past its delimiter and says whether another follows in the record.
    #[inline(always)]
    pub fn end_cell(&mut self) -> Option<bool> {
        let start = self.at;
        if self.peek() == self.delimiter && self.delimiter != SPACES {
            self.at += 1;
            return Some(true);
        }
        self.skip_padding();
        match self.peek() {
            byte if ends_line(byte) => Some(false),
            _ if self.delimiter == SPACES => (self.at > start).then_some(true),
            byte => (byte == self.delimiter).then(|| self.at += 1).map(|()| true),
        }
    }

    /// The next cell, and whether another follows in the record.
    #[inline]
    pub fn cell(&mut self) -> Result<(Cow<'a, [u8]>, bool)> {
        self.skip_padding();
        if self.peek() == b'"'
            && let Some(quoted) = self.quoted_cell()?
        {
            return Ok(quoted);
        }
        let rest = &self.text[self.at..];
        let other = if self.delimiter == SPACES { b'\t' } else { self.delimiter };
        let length = rest
            .iter()
            .position(|&byte| byte == self.delimiter || byte == other || ends_line(byte))
            .unwrap_or(rest.len());
        self.at += length;
        Ok((rest[..length].trim_ascii_end().into(), self.end_cell().unwrap_or(false)))
    }

    /// The cell whose opening quote is here, unless more text follows its closing quote on the same line.
    ///
    /// Most programs double a quote inside a cell, but Spark and R's `write.table` put a backslash before it. Where a
    /// backslash precedes a quote, the reading that closes the cell on its own line is the right one.
    #[inline]
    pub fn quoted_cell(&mut self) -> Result<Option<(Cow<'a, [u8]>, bool)>> {
        let start = self.at;
        let first = self.next_quote(start + 1)?;
        if self.text[first - 1] != b'\\' {
            return self.unescaped(first, b'"');
        }
        for escape in if self.delimiter == SPACES { *br#"\""# } else { *br#""\"# } {
            if let Ok(Some(cell)) = self.unescaped(first, escape)
                && !self.text[first..self.at].iter().copied().any(ends_line)
            {
                return Ok(Some(cell));
            }
            self.at = start;
        }
        self.unescaped(first, b'"').or_else(|_| self.unescaped(first, b'\\'))
    }

    #[inline(always)]
    fn next_quote(&self, from: usize) -> Result<usize> {
        let rest = &self.text[from..];
        let near = rest.iter().take(24).position(|&byte| byte == b'"');
        Ok(from + near.or_else(|| memchr::memchr(b'"', rest)).ok_or_else(unclosed_quote)?)
    }

    /// The quoted cell that opens here, whose next quote is at `quote`, with this `escape` before each quote inside it.
    /// The cursor moves only if there is one.
    #[inline(always)]
    fn unescaped(&mut self, mut quote: usize, escape: u8) -> Result<Option<(Cow<'a, [u8]>, bool)>> {
        let (start, mut escapes) = (self.at, Vec::new());
        loop {
            let (place, after) = if escape == b'"' { (quote + 1, quote + 2) } else { (quote - 1, quote + 1) };
            if self.text.get(place) != Some(&escape) {
                break;
            }
            escapes.push(place);
            quote = self.next_quote(after)?;
        }
        self.at = quote + 1;
        let Some(more) = self.end_cell() else {
            self.at = start;
            return if self.text[start..quote].iter().copied().any(ends_line) {
                Err(unclosed_quote())
            } else {
                Ok(None)
            };
        };
        let kept = |at: &usize| escapes.binary_search(at).is_err();
        let cell = match escapes.is_empty() {
            true => self.text[start + 1..quote].into(),
            false => (start + 1..quote).filter(kept).map(|at| self.text[at]).collect(),
        };
        Ok(Some((cell, more)))
    }

    /// The next record, which is expected to have about `width` cells.
    pub fn record(&mut self, width: usize) -> Result<Option<Record<'a>>> {
        let before = self.at;
        if !self.next_record() {
            return Ok(None);
        }
        let (after_gap, start, mut cells) =
            (blank_lines(&self.text[before..self.at]) > 0, self.at, Vec::with_capacity(width));
        loop {
            let (cell, more) = self.cell()?;
            cells.push(cell);
            if !more {
                return Ok(Some(Record { cells, start, end: self.at, after_gap }));
            }
        }
    }

    /// The cell in `column` of each record, up to the first fault. A record that is too short gives an empty one.
    pub fn column(mut self, column: usize) -> impl Iterator<Item = Cow<'a, [u8]>> {
        std::iter::from_fn(move || {
            let mut found = self.next_record().then(Cow::default)?;
            for place in 0.. {
                let rest = &self.text[self.at..];
                // Without a quote in what is left of the line, its end is the record's.
                if place == column + 1
                    && let Some(end) = memchr::memchr3(b'\n', b'\r', b'"', rest).filter(|&end| rest[end] != b'"')
                {
                    self.at += end;
                    break;
                }
                let (cell, more) = self.cell().ok()?;
                found = if place == column { cell } else { found };
                if !more {
                    break;
                }
            }
            Some(found)
        })
    }

    /// The records up to the first fault.
    pub fn records(mut self) -> impl Iterator<Item = Record<'a>> {
        let mut width = 0;
        std::iter::from_fn(move || self.record(width).ok().flatten().inspect(|record| width = record.cells.len()))
    }
}

/// The end of the last record of `text` that ends before `limit`. The text starts at a record, and with so many
/// `unquoted` bytes at least.
pub fn last_boundary(text: &[u8], unquoted: usize, limit: usize, delimiter: u8) -> Option<usize> {
    let last_break = |from: usize, to: usize| memchr::memrchr2(b'\n', b'\r', &text[from..to]).map(|at| from + at + 1);
    let (mut cursor, mut outside) = (Cursor { text, at: unquoted, delimiter }, Vec::new());
    // `outside` gathers the stretches between the quoted cells that hold a line break.
    let mut from = 0;
    while let Some(quote) = text
        .get(cursor.at..limit)
        .and_then(|rest| rest.iter().take(8).position(|&byte| byte == b'"').or_else(|| memchr::memchr(b'"', rest)))
    {
        let quote = cursor.at + quote;
        let before = text[..quote].iter().rev().find(|&&byte| delimiter == SPACES || !cursor.is_padding(byte));
        cursor.at = quote;
        let opens = before.is_none_or(|&byte| byte == delimiter || ends_line(byte) || cursor.is_padding(byte));
        match if opens { cursor.quoted_cell() } else { Ok(None) } {
            Ok(None) => cursor.at = quote + 1,
            Ok(Some(_)) if cursor.at <= limit && !text[quote..cursor.at].iter().copied().any(ends_line) => {}
            spans_lines => {
                outside.push((from, quote));
                from = if spans_lines.is_ok() { cursor.at } else { limit };
                cursor.at = from;
            }
        }
    }
    outside.push((from.min(limit), limit));
    outside.into_iter().rev().find_map(|(from, to)| last_break(from, to))
}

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
    #[inline]
    pub fn quoted_cell(&mut self) -> Result<Option<(Cow<'a, [u8]>, bool)>> {
        let (start, mut escapes) = (self.at, Vec::new());
        self.at += 1;
        loop {
            let rest = &self.text[self.at..];
            let near = rest.iter().take(24).position(|&byte| byte == b'"');
            let quote = self.at + near.or_else(|| memchr::memchr(b'"', rest)).ok_or_else(unclosed_quote)?;
            self.at = quote + 1;
            // R's write.table puts a backslash before a quote; everything else doubles it.
            let backslashed = self.text[quote - 1] == b'\\';
            if self.peek() == b'"' && !(backslashed && self.delimiter == SPACES) {
                escapes.push(quote);
                self.at += 1;
                continue;
            }
            match self.end_cell().filter(|&more| !(more && backslashed && self.delimiter == SPACES)) {
                Some(more) if escapes.is_empty() => return Ok(Some((self.text[start + 1..quote].into(), more))),
                Some(more) => {
                    return Ok(Some((
                        (start + 1..quote)
                            .filter(|at| escapes.binary_search(at).is_err())
                            .map(|at| self.text[at])
                            .collect(),
                        more,
                    )));
                }
                None if backslashed => {
                    escapes.push(quote - 1);
                    self.at = quote + 1;
                }
                None if self.text[start..quote].iter().copied().any(ends_line) => return Err(unclosed_quote()),
                None => {
                    self.at = start;
                    return Ok(None);
                }
            }
        }
    }

    /// The next record, which is expected to have about `width` cells.
    pub fn record(&mut self, width: usize) -> Result<Option<Record<'a>>> {
        let before = self.at;
        if !self.next_record() {
            return Ok(None);
        }
        let breaks = |byte| self.text[before..self.at].iter().filter(|&&other| other == byte).count();
        let (after_gap, start, mut cells) = (breaks(b'\n').max(breaks(b'\r')) > 1, self.at, Vec::with_capacity(width));
        loop {
            let (cell, more) = self.cell()?;
            cells.push(cell);
            if !more {
                return Ok(Some(Record { cells, start, end: self.at, after_gap }));
            }
        }
    }

    /// The records up to the first fault.
    pub fn records(mut self) -> impl Iterator<Item = Record<'a>> {
        let mut width = 0;
        std::iter::from_fn(move || self.record(width).ok().flatten().inspect(|record| width = record.cells.len()))
    }
}

/// The end of the last record of `text` that ends before `limit`. The text starts at a record.
pub fn last_boundary(text: &[u8], limit: usize, delimiter: u8) -> Option<usize> {
    let last_break = |from: usize, to: usize| memchr::memrchr2(b'\n', b'\r', &text[from..to]).map(|at| from + at + 1);
    let (mut cursor, mut outside) = (Cursor::new(text, delimiter), Vec::new());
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

//! What a cell holds: a number in one of the ways that people write them, a missing value, or text.

/// How a column writes its numbers.
#[derive(Clone, Copy, PartialEq)]
pub struct Style {
    pub decimal: u8,
    /// Whether the decimal mark is known for sure, so that the other mark in "1,234" must separate thousands.
    pub settled: bool,
}

/// What a number was written with, beside its digits.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Marks {
    pub grouped: bool,
    pub bracketed: bool,
    /// A percent or currency sign.
    pub unit: Option<char>,
}

pub enum Reading {
    Number(f64, Marks),
    /// One mark before three digits, where it is not known whether it is the decimal mark.
    Ambiguous,
    Text,
}

/// Whether a number starts as a code such as 02134 or 038.9 does.
pub fn has_leading_zero(cell: &[u8]) -> bool {
    matches!(cell, [b'0', b'0'..=b'9', ..])
}

/// Whether a whole number may have more digits than an `f64` holds, as an identifier may.
pub fn is_long_integer(cell: &[u8]) -> bool {
    let digits = if let [b'-' | b'+', digits @ ..] = cell { digits } else { cell };
    digits.len() > 15 && digits.iter().all(u8::is_ascii_digit)
}

/// Missing among numbers, and a level among text.
pub fn is_missing_number(cell: &[u8]) -> bool {
    [&b""[..], b"NA", b"NaN", b"N/A", b"#N/A", b"NULL", b".", b"*"]
        .iter()
        .any(|token| token.eq_ignore_ascii_case(cell.trim_ascii()) && (*token != b"NA" || cell.trim_ascii() == b"NA"))
}

pub fn boolean(cell: &[u8]) -> Option<bool> {
    [(&b"true"[..], true), (b"false", false)]
        .into_iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(cell.trim_ascii()))
        .map(|(_, value)| value)
}

/// Whether the cell is a number in either style. Words such as Infinity are not.
pub fn is_numeric(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit)
        && (*b".,")
            .into_iter()
            .any(|decimal| matches!(Style { decimal, settled: true }.read(cell), Reading::Number(..)))
}

impl Style {
    /// The style of each column, given its first cells and the mark that is `usual` with the file's delimiter.
    ///
    /// A column's own cells come first. Only where they could be read either way do other columns count, and then only
    /// those that are mostly numbers. Short of proof, a cell that would be read a thousand times apart is refused.
    pub fn of_columns(columns: &[Vec<&[u8]>], usual: u8) -> Vec<Self> {
        let marks = [usual, if usual == b'.' { b',' } else { b'.' }];
        let shown_by = |cells: &[&[u8]]| {
            let mut shown = [false; 2];
            for cell in cells.iter().filter(|cell| cell.iter().any(|byte| marks.contains(byte))) {
                let reads =
                    marks.map(|decimal| matches!(Self { decimal, settled: true }.read(cell), Reading::Number(..)));
                shown = [shown[0] || reads == [true, false], shown[1] || reads == [false, true]];
                if shown[0] {
                    break;
                }
            }
            shown
        };
        let own: Vec<_> = columns.iter().map(|cells| shown_by(cells)).collect();
        let is_witness = |cells: &[&[u8]]| {
            let numbers = cells.iter().filter(|cell| is_numeric(cell)).count();
            2 * numbers > cells.len()
                && numbers + cells.iter().filter(|cell| is_missing_number(cell)).count() + 1 >= cells.len()
        };
        let elsewhere = std::cell::LazyCell::new(|| {
            [0, 1].map(|mark| own.iter().zip(columns).any(|(shown, cells)| shown[mark] && is_witness(cells)))
        });
        let style = |(shown, cells): (&[bool; 2], &Vec<&[u8]>)| match shown {
            [true, _] => Self { decimal: usual, settled: true },
            [_, true] => Self {
                decimal: marks[1],
                settled: cells.iter().any(|cell| marks.iter().all(|mark| cell.contains(mark)) && is_numeric(cell)),
            },
            _ => {
                Self { decimal: marks[usize::from(*elsewhere == [false, true])], settled: *elsewhere == [true, false] }
            }
        };
        own.iter().zip(columns).map(style).collect()
    }

    pub fn read(self, cell: &[u8]) -> Reading {
        let mut plain = [0; 40];
        let swapped =
            plain.get_mut(..cell.len()).filter(|_| self.decimal == b',' && !cell.contains(&b'.')).map(|plain| {
                plain.iter_mut().zip(cell).for_each(|(out, &byte)| *out = if byte == b',' { b'.' } else { byte });
                &*plain
            });
        match if self.decimal == b'.' { Some(cell) } else { swapped }.and_then(|cell| fast_float2::parse(cell).ok()) {
            Some(value) => Reading::Number(value, Marks::default()),
            None => std::str::from_utf8(cell)
                .ok()
                .filter(|_| cell.len() < 400)
                .and_then(|text| self.read_adorned(text))
                .unwrap_or(Reading::Text),
        }
    }

    fn read_adorned(self, text: &str) -> Option<Reading> {
        const UNITS: [char; 9] = ['%', '$', '€', '£', '¥', '₹', '₩', '₽', '₺'];
        const SIGNS: [char; 4] = ['-', '−', '–', '+'];
        let text = text.trim();
        let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        let text = bracketed.unwrap_or(text);
        let is_affix = |c: char| UNITS.contains(&c) || c.is_whitespace();
        let body = text.trim_start_matches(|c| is_affix(c) || SIGNS.contains(&c));
        let (prefix, digits) = (&text[..text.len() - body.len()], body.trim_end_matches(is_affix));
        let signs: Vec<_> = prefix.chars().filter(|c| SIGNS.contains(c)).collect();
        let units: Vec<_> = prefix.chars().chain(body[digits.len()..].chars()).filter(|c| UNITS.contains(c)).collect();
        // Accountants bracket a negative amount, but "(1)" alone is more often a footnote.
        if signs.len() + usize::from(bracketed.is_some()) > 1
            || units.len() > 1
            || (bracketed.is_some() && units.is_empty() && !digits.contains(['.', ',']))
        {
            return None;
        }
        let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
        let (whole, fraction) = mantissa
            .split_once(char::from(self.decimal))
            .map_or((mantissa, None), |(whole, fraction)| (whole, Some(fraction)));
        let other_mark = if self.decimal == b'.' { ',' } else { '.' };
        let separator = whole.chars().find(|c| !c.is_ascii_digit());
        if let Some(separator) = separator {
            let groups: Vec<_> = whole.split(separator).collect();
            // Thousands come in threes or, in South Asia, in twos before the last three.
            let even = [2, 3].into_iter().any(|size| {
                groups[1..groups.len() - 1].iter().all(|group| group.len() == size)
                    && (1..=3).contains(&groups[0].len())
            });
            if !([other_mark, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'].contains(&separator)
                && even
                && groups[groups.len() - 1].len() == 3)
                || whole.starts_with('0')
            {
                return None;
            }
            if separator == other_mark && groups.len() == 2 && fraction.is_none() && !self.settled {
                return groups.concat().bytes().all(|byte| byte.is_ascii_digit()).then_some(Reading::Ambiguous);
            }
        }
        let unit = units.first().copied();
        let exponent =
            exponent.replace('−', "-").parse::<i32>().ok()?.saturating_sub(if unit == Some('%') { 2 } else { 0 });
        let whole: String = whole.chars().filter(|&c| Some(c) != separator).collect();
        let size: f64 = format!("{whole}.{}e{exponent}", fraction.unwrap_or_default()).parse().ok()?;
        let negative = bracketed.is_some() || signs.first().is_some_and(|&sign| sign != '+');
        Some(Reading::Number(
            if negative { -size } else { size },
            Marks { grouped: separator.is_some(), bracketed: bracketed.is_some(), unit },
        ))
    }
}

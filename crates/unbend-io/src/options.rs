//! The options for reading files.

use unbend::source::DateOrder;
use unbend::{Error, Result};

/// What to assume where a file alone does not settle how to read it.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The byte between cells; a space stands for runs of spaces and tabs.
    pub delimiter: Option<u8>,
    /// The decimal mark, `.` or `,`.
    pub decimal: Option<u8>,
    /// How many lines, or rows of a sheet, come before the header.
    pub skip: Option<usize>,
    /// How many lines the header has: 0, where the columns are called `V1` and so on, 1 or 2.
    pub header: Option<usize>,
    /// The columns that are text, whatever their cells look like.
    pub text: Vec<String>,
    /// Which comes first in a date such as 01/02/2024.
    pub dates: Option<DateOrder>,
    /// Whether `NA` among text is a level.
    pub keep_na: bool,
    /// More cells that mean a missing value.
    pub na: Vec<String>,
    /// The name of the text's encoding, unless that is UTF-8 or has a byte-order mark.
    pub encoding: Option<String>,
    /// A workbook's sheet, by name or by number from 1.
    pub sheet: Option<String>,
    /// Whether rows that look like totals of the others are read as data.
    pub keep_totals: bool,
    /// Whether these options were given for other data, so that a file need not have a use for each.
    pub are_inherited: bool,
}

impl ReadOptions {
    /// The [`Self::delimiter`] that a user means by `text`.
    ///
    /// # Errors
    /// If it is no punctuation character, "tab" or "space".
    pub fn delimiter(text: &str) -> Result<u8> {
        match (text, text.as_bytes()) {
            ("tab" | "\\t", _) => Ok(b'\t'),
            ("space" | "whitespace", _) => Ok(b' '),
            (_, &[byte]) if !byte.is_ascii_alphanumeric() && !b"\"\n\r.+-".contains(&byte) => Ok(byte),
            _ => Err(Error::new("give one punctuation character, or \"tab\" or \"space\"")),
        }
    }

    /// The [`Self::decimal`] that a user means by `text`.
    ///
    /// # Errors
    /// If it is neither a point nor a comma.
    pub fn decimal(text: &str) -> Result<u8> {
        match text {
            "." | "point" => Ok(b'.'),
            "," | "comma" => Ok(b','),
            _ => Err(Error::new("the decimal mark is . or ,")),
        }
    }

    /// Those of [`Self::na`] that are numbers, which stand for every spelling of them.
    pub(crate) fn missing_numbers(&self) -> Vec<f64> {
        self.na.iter().filter_map(|token| token.parse().ok()).collect()
    }

    /// The command's arguments for these options.
    pub fn arguments(&self) -> Vec<String> {
        let mark =
            |byte: Option<u8>| byte.map(|byte| if byte == b'\t' { "tab".into() } else { char::from(byte).to_string() });
        let joined = |items: &[String]| (!items.is_empty()).then(|| items.join(","));
        let given = [
            ("--delimiter", mark(self.delimiter)),
            ("--decimal", mark(self.decimal)),
            ("--skip", self.skip.map(|lines| lines.to_string())),
            ("--header", self.header.map(|lines| lines.to_string())),
            ("--text", joined(&self.text)),
            ("--dates", self.dates.map(|order| if order == DateOrder::DayFirst { "dmy" } else { "mdy" }.into())),
            ("--na", joined(&self.na)),
            ("--encoding", self.encoding.clone()),
            ("--sheet", self.sheet.clone()),
        ];
        let valued = given.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])).flatten();
        valued
            .chain(self.keep_na.then(|| "--keep-na".into()))
            .chain(self.keep_totals.then(|| "--keep-totals".into()))
            .collect()
    }

    /// The options for rows to predict. Each of them gets a prediction, whatever it looks like, and if there are fitted
    /// data, the options that say where their table lies are not meant for these.
    #[must_use]
    pub fn for_new_rows(self, has_fitted_data: bool) -> Self {
        let new = Self { keep_totals: true, ..self };
        if has_fitted_data { Self { sheet: None, skip: None, are_inherited: true, ..new } } else { new }
    }
}

//! The options for reading files.

use unbend::source::DateOrder;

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
}

impl ReadOptions {
    /// The options for rows to predict. Each of them gets a prediction, whatever it looks like, and if there are fitted
    /// data, the options that say where their table lies are not meant for these.
    #[must_use]
    pub fn for_new_rows(self, has_fitted_data: bool) -> Self {
        let new = Self { keep_totals: true, ..self };
        if has_fitted_data { Self { sheet: None, skip: None, ..new } } else { new }
    }
}

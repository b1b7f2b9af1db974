//! Making one label of spellings that mean the same.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// Which differences between labels are removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tidying {
    None,
    /// Whether an accent is a character of its own.
    Accents,
    /// Outer spaces and Unicode form.
    Form,
    /// Those, and case.
    Case,
    /// Those of [`Self::Form`], and whether a date in ISO 8601 has a `T`, or midnight spelled out.
    Date,
}

impl Tidying {
    pub fn apply(self, label: &str) -> Cow<'_, str> {
        let tidy: Cow<'_, str> = match self {
            Self::None => return label.into(),
            Self::Accents if label.is_ascii() => label.into(),
            Self::Accents => label.nfc().collect(),
            _ if label.is_ascii() => label.trim().into(),
            _ => label.nfkc().collect::<String>().trim().to_owned().into(),
        };
        match (self, tidy.split_at_checked("2024-03-01".len())) {
            (Self::Case, _) => tidy.to_lowercase().into(),
            (Self::Date, Some((date, "T00:00:00" | " 00:00:00"))) => date.to_owned().into(),
            (Self::Date, Some((date, time))) if let Some(time) = time.strip_prefix('T') => {
                format!("{date} {time}").into()
            }
            _ => tidy,
        }
    }
}

//! Making one label of spellings that mean the same.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::Moment;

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
    /// Those of [`Self::Form`], and how a date is spelled.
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
        match self {
            Self::Case => tidy.to_lowercase().into(),
            Self::Date if let Some(level) = Moment::level(&tidy) => level.into(),
            _ => tidy,
        }
    }
}

//! The values of one column.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::numeric::LONG;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Numbers.
    Number,
    /// Labels.
    Text,
    /// The labels `FALSE` and `TRUE`, which count as 0 and 1 in arithmetic.
    Boolean,
    /// Dates, with or without a time of day.
    Date,
}

/// The code of a missing label.
pub const MISSING: u32 = u32::MAX;

/// The label that a number has as a level: its shortest decimal form, with −0 as 0.
pub fn level_of(number: f64) -> String {
    // Most are identifiers, and an integer is written several times faster.
    if number.abs() < LONG && number as i64 as f64 == number { (number as i64).to_string() } else { number.to_string() }
}

/// The number whose level is just this `label`, if there is one.
pub fn number_of_level(label: &str) -> Option<f64> {
    label.parse().ok().filter(|&number| level_of(number) == label)
}

/// The values of one column in some rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Column<'a> {
    /// A column that was not read.
    #[default]
    Absent,
    /// Numbers, with NaN for a missing one.
    Numbers(Cow<'a, [f64]>),
    /// Text. Booleans are the labels `FALSE` and `TRUE`.
    Labels {
        /// Each row's index into `labels`, or [`MISSING`].
        codes: Cow<'a, [u32]>,
        /// The labels. Some may be unused.
        labels: Arc<Vec<String>>,
    },
}

impl<'a> Column<'a> {
    /// The numbers, or none if the column holds labels.
    pub fn numbers(&self) -> &[f64] {
        if let Self::Numbers(values) = self { values } else { &[] }
    }

    /// The label in `row`, unless it is missing or the column holds numbers.
    #[inline]
    pub fn label(&self, row: usize) -> Option<&str> {
        let Self::Labels { codes, labels } = self else { return None };
        labels.get(codes[row] as usize).map(String::as_str)
    }

    /// The value in `row` of a column of booleans, unless it is missing.
    #[inline]
    pub fn truth(&self, row: usize) -> Option<bool> {
        self.label(row).map(|label| label.eq_ignore_ascii_case("TRUE"))
    }

    /// The given rows, borrowed.
    pub fn slice(&self, rows: Range<usize>) -> Column<'_> {
        match self {
            Self::Absent => Column::Absent,
            Self::Numbers(values) => Column::Numbers(values[rows].into()),
            Self::Labels { codes, labels } => Column::Labels { codes: codes[rows].into(), labels: labels.clone() },
        }
    }

    /// A column of booleans, where `None` is missing.
    pub fn booleans(values: impl IntoIterator<Item = Option<bool>>) -> Self {
        let codes = values.into_iter().map(|value| value.map_or(MISSING, u32::from)).collect();
        Self::Labels { codes, labels: Arc::new(vec!["FALSE".into(), "TRUE".into()]) }
    }

    pub(crate) fn repeated_label(label: &str, rows: usize) -> Self {
        Self::Labels { codes: vec![0; rows].into(), labels: Arc::new(vec![label.to_owned()]) }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Absent => 0,
            Self::Numbers(values) => values.len(),
            Self::Labels { codes, .. } => codes.len(),
        }
    }

    pub(crate) fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Absent => false,
            Self::Numbers(values) => values[row].is_nan(),
            Self::Labels { codes, .. } => codes[row] == MISSING,
        }
    }

    /// The value in `row`, as the label that it would have as a level.
    pub(crate) fn level(&self, row: usize) -> Option<String> {
        match self {
            Self::Numbers(values) => (!values[row].is_nan()).then(|| level_of(values[row])),
            _ => self.label(row).map(str::to_owned),
        }
    }

    pub(crate) fn gather(&self, rows: &[u32]) -> Column<'static> {
        match self {
            Self::Absent => Column::Absent,
            Self::Numbers(values) => Column::Numbers(pick(values, rows).into()),
            Self::Labels { codes, labels } => {
                Column::Labels { codes: pick(codes, rows).into(), labels: labels.clone() }
            }
        }
    }

    /// The same column, owning its values.
    pub fn into_owned(self) -> Column<'static> {
        match self {
            Self::Absent => Column::Absent,
            Self::Numbers(values) => Column::Numbers(values.into_owned().into()),
            Self::Labels { codes, labels } => Column::Labels { codes: codes.into_owned().into(), labels },
        }
    }
}

pub(super) fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

//! Columns, and blocks of numbered rows.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Dictionary, Kind};
use crate::numeric::{hash_text, scatter};

/// The code of a missing label.
pub const MISSING: u32 = u32::MAX;

/// From this size on, whole numbers such as identifiers would run together as floating-point numbers.
pub const LONG: f64 = 9e15;

/// The label that a number has as a level: its shortest decimal form, with −0 as 0.
pub fn level_of(number: f64) -> String {
    (number + 0.0).to_string()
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

    /// A column of text, where `None` is missing.
    pub fn text<S: AsRef<str>>(values: impl IntoIterator<Item = Option<S>>) -> Self {
        let mut dictionary = Dictionary::default();
        let codes =
            values.into_iter().map(|value| value.map_or(MISSING, |label| dictionary.intern(label.as_ref()))).collect();
        Self::Labels { codes, labels: dictionary.shared() }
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

    /// Joins columns of one type end to end.
    fn concatenate<'b>(parts: impl Iterator<Item = &'b Column<'b>> + Clone) -> Self {
        let rows = parts.clone().map(Column::len).sum();
        if parts.clone().any(|part| matches!(part, Column::Labels { .. })) {
            let (mut dictionary, mut codes) = (Dictionary::default(), Vec::with_capacity(rows));
            parts.for_each(|part| codes.extend(dictionary.intern_column(part)));
            return Self::Labels { codes: codes.into(), labels: dictionary.shared() };
        }
        let mut values = Vec::with_capacity(rows);
        parts.for_each(|part| values.extend_from_slice(part.numbers()));
        if rows == 0 { Self::Absent } else { Self::Numbers(values.into()) }
    }
}

fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

/// Some rows, with the numbers that they have in the data.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Block<'a> {
    /// Each row's number, counted from 1, in increasing order.
    pub rows: Cow<'a, [u64]>,
    /// The columns, all as long as `rows`.
    pub columns: Vec<Column<'a>>,
}

impl Block<'_> {
    /// No rows of columns with these names and types.
    pub fn empty(columns: &[(String, Kind)]) -> Self {
        let empty = |(_, kind): &(String, Kind)| match kind {
            Kind::Number => Column::Numbers(Cow::default()),
            _ => Column::booleans([]),
        };
        Self { rows: Cow::default(), columns: columns.iter().map(empty).collect() }
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Block<'_> {
        let columns = self.columns.iter().map(|column| column.slice(rows.clone())).collect();
        Block { rows: self.rows[rows].into(), columns }
    }

    pub(crate) fn borrowed(&self) -> Block<'_> {
        self.slice(0..self.len())
    }

    /// The block in pieces whose columns fit in the processor's cache together.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Block<'_>> {
        let step = piece_rows(self.columns.len());
        (0..self.len()).step_by(step).map(move |start| self.slice(start..self.len().min(start + step)))
    }

    /// A hash of each row's values in the given columns. A level hashes alike as a number and as text.
    pub(crate) fn row_hashes(&self, columns: impl Iterator<Item = (usize, bool)>) -> Vec<u64> {
        let mut hashes = vec![0; self.len()];
        for (column, as_levels) in columns {
            if as_levels || matches!(self.columns[column], Column::Labels { .. }) {
                let mut levels = Dictionary::default();
                let codes = levels.intern_column(&self.columns[column]);
                let own: Vec<_> = levels.labels().iter().map(|label| hash_text(label)).collect();
                hashes
                    .iter_mut()
                    .zip(codes)
                    .for_each(|(hash, code)| *hash = scatter(*hash ^ own.get(code as usize).unwrap_or(&0)));
            } else {
                hashes
                    .iter_mut()
                    .zip(self.columns[column].numbers())
                    .for_each(|(hash, value)| *hash = scatter(*hash ^ (value + 0.0).to_bits()));
            }
        }
        hashes
    }

    pub(crate) fn fold<F: super::Fold>(&self, fold: &F) -> crate::Result<F::State> {
        let mut state = fold.start();
        self.pieces().try_for_each(|piece| fold.add(&mut state, &piece)).map(|()| state)
    }

    pub(crate) fn gather(&self, rows: &[u32]) -> Block<'static> {
        Block {
            rows: pick(&self.rows, rows).into(),
            columns: self.columns.iter().map(|column| column.gather(rows)).collect(),
        }
    }

    pub(crate) fn filter(&self, keep: impl Fn(usize) -> bool) -> Block<'static> {
        self.gather(&(0..self.len() as u32).filter(|&row| keep(row as usize)).collect::<Vec<_>>())
    }

    pub(crate) fn into_owned(self) -> Block<'static> {
        Block {
            rows: self.rows.into_owned().into(),
            columns: self.columns.into_iter().map(Column::into_owned).collect(),
        }
    }

    /// Joins blocks with the same columns end to end.
    pub fn concatenate(blocks: &[Block<'_>]) -> Block<'static> {
        let width = blocks.first().map_or(0, |block| block.columns.len());
        Block {
            rows: blocks.iter().map(|block| &*block.rows).collect::<Vec<_>>().concat().into(),
            columns: (0..width).map(|j| Column::concatenate(blocks.iter().map(|block| &block.columns[j]))).collect(),
        }
    }
}

pub(super) fn piece_rows(columns: usize) -> usize {
    if columns <= 24 { 1024 } else { 256 }
}

//! Blocks of numbered rows.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::column::pick;
use super::{Column, Dictionary, Kind};
use crate::numeric::kernels::chosen;
use crate::numeric::{hash_text, key_of_number, scatter};

/// Past so many columns, work on the rows is mostly products of matrices.
pub const WIDE: usize = 300;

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

    /// Whether each of these `inputs` was read.
    pub(crate) fn has_all(&self, inputs: &[usize]) -> bool {
        inputs.iter().all(|&input| !matches!(self.columns[input], Column::Absent))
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
        self.in_runs(piece_rows(self.columns.len()))
    }

    /// The block in parts that are each worth a thread.
    pub(crate) fn parts(&self) -> impl Iterator<Item = Block<'_>> {
        let count = if self.columns.len() > WIDE { 2 } else { (self.len() / 8_192).clamp(1, 4) };
        self.in_runs(self.len().div_ceil(count).max(1))
    }

    fn in_runs(&self, step: usize) -> impl Iterator<Item = Block<'_>> {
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
                    .for_each(|(hash, &value)| *hash = scatter(*hash ^ key_of_number(value)));
            }
        }
        hashes
    }

    pub(crate) fn gather(&self, rows: &[u32]) -> Block<'static> {
        Block {
            rows: pick(&self.rows, rows).into(),
            columns: self.columns.iter().map(|column| column.gather(rows)).collect(),
        }
    }

    pub(crate) fn filter(&self, keep: impl Fn(usize) -> bool) -> Block<'static> {
        self.gather(&chosen(self.len(), keep))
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
    match columns {
        ..=24 => 1024,
        25..=128 => 512,
        129..=WIDE => 256,
        // No piece of so many fits in the cache, and each costs the square of its columns beside its rows.
        _ => 600,
    }
}

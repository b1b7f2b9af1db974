//! Rows of results in memory. They are held as columns, and become structs one at a time.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{RowPlan, Unknown, Written};
use crate::check::Residual;
use crate::data::{Block, Column, Dictionary, Kind, LONG};
use crate::design::split_by_level;
use crate::predict::{Caveats, Prediction};

/// Each used row's fit, residuals and influence.
#[derive(Clone, Debug, Serialize)]
pub struct Residuals {
    /// The formula, the rows and the notes.
    #[serde(flatten)]
    pub written: Written,
    /// In the order of the data.
    pub residuals: Rows<Residual>,
    /// The same rows by group, if the model has groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<RowGroup<Residual>>>,
}

/// What to expect at some points.
#[derive(Clone, Debug, Serialize)]
pub struct Predictions {
    /// The formula, the notes, and the errors if the points hold the response.
    #[serde(flatten)]
    pub written: Written,
    /// In the order of the points.
    pub predictions: Rows<Prediction>,
    /// The same rows by group, if the model has groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<RowGroup<Prediction>>>,
}

/// What the responses of some new rows say of a predictor.
#[derive(Clone, Debug, Serialize)]
pub struct Unknowns {
    /// The formula and the notes.
    #[serde(flatten)]
    pub written: Written,
    /// In the order of the rows.
    pub solutions: Rows<Unknown>,
}

/// One row of results, with the columns that were copied from the data. It dereferences to the results.
#[derive(Clone, Debug, Serialize)]
pub struct Row<T> {
    /// The results.
    #[serde(flatten)]
    pub values: T,
    /// The copied columns, by name.
    #[serde(flatten)]
    pub kept: serde_json::Map<String, Value>,
}

impl<T> std::ops::Deref for Row<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.values
    }
}

/// The rows of one group.
#[derive(Clone, Debug)]
pub struct RowGroup<T> {
    /// The group's level.
    pub group: String,
    /// Its rows.
    pub rows: Rows<T>,
    /// What the checks found of its model and what was done about it, if the rows are predictions.
    pub caveats: Option<Caveats>,
    key: &'static str,
}

impl<T: Serialize> Serialize for RowGroup<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("group", &self.group)?;
        map.serialize_entry(self.key, &self.rows)?;
        if let Some(Caveats { verdict, spread, caution, .. }) = &self.caveats {
            map.serialize_entry("verdict", verdict)?;
            map.serialize_entry("spread", spread)?;
            map.serialize_entry("caution", caution)?;
        }
        map.end()
    }
}

/// Rows of results, in order.
#[derive(Clone, Debug)]
pub struct Rows<T> {
    /// The columns that were copied from the data, which come first in each block.
    kept: Vec<(String, Kind)>,
    blocks: Vec<Block<'static>>,
    /// Makes a row's results from its number and the values of the other columns.
    typed: fn(u64, &dyn Fn(usize) -> f64) -> T,
}

impl<T> Rows<T> {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.blocks.iter().map(Block::len).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The row at `index`, counted from 0, if there are so many.
    pub fn get(&self, mut index: usize) -> Option<Row<T>> {
        for block in &self.blocks {
            match index.checked_sub(block.len()) {
                Some(later) => index = later,
                None => return Some(self.row(block, index)),
            }
        }
        None
    }

    /// Each row in turn.
    pub fn iter(&self) -> impl Iterator<Item = Row<T>> {
        self.blocks.iter().flat_map(move |block| (0..block.len()).map(move |row| self.row(block, row)))
    }

    fn row(&self, block: &Block<'_>, row: usize) -> Row<T> {
        let value = |column: usize| match block.columns.get(self.kept.len() + column) {
            Some(Column::Numbers(values)) => values[row],
            flags => flags.and_then(|flags| flags.truth(row)).map_or(f64::NAN, f64::from),
        };
        let cell = |((name, kind), column): (&(String, Kind), &Column<'_>)| {
            let cell = match column {
                Column::Numbers(values) if values[row].fract() == 0.0 && values[row].abs() < LONG => {
                    (values[row] as i64).into()
                }
                Column::Numbers(values) => values[row].into(),
                _ if *kind == Kind::Boolean => column.truth(row).into(),
                _ => column.label(row).into(),
            };
            (name.clone(), cell)
        };
        let kept = self.kept.iter().zip(&block.columns).map(cell).collect();
        Row { values: (self.typed)(block.rows[row], &value), kept }
    }

    /// The rows of each of the groups `labels` that has any. The first column holds each row's group.
    pub(crate) fn by_group(&self, labels: Vec<String>, key: &'static str) -> Vec<RowGroup<T>> {
        let (all, mut labels) = (Block::concatenate(&self.blocks), Dictionary::from(labels));
        let members = all.columns.first().map_or(Vec::new(), |groups| split_by_level(groups, &mut labels).0);
        let group = |(label, members): (&String, Vec<u32>)| {
            let rows = Self { kept: self.kept.clone(), blocks: vec![all.gather(&members)], typed: self.typed };
            RowGroup { group: label.clone(), rows, caveats: None, key }
        };
        labels.labels().iter().zip(members).filter(|(_, members)| !members.is_empty()).map(group).collect()
    }
}

impl<'a, T> IntoIterator for &'a Rows<T> {
    type Item = Row<T>;
    type IntoIter = Box<dyn Iterator<Item = Row<T>> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

impl<T: Serialize> Serialize for Rows<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl RowPlan {
    /// The rows of the blocks that a plan for residuals gave.
    pub fn residuals(&self, blocks: Vec<Block<'static>>) -> Rows<Residual> {
        Rows { kept: self.kept_columns(), blocks, typed: Residual::new }
    }

    /// The rows of the blocks that a plan for unknowns gave.
    pub fn unknowns(&self, blocks: Vec<Block<'static>>) -> Rows<Unknown> {
        Rows { kept: self.kept_columns(), blocks, typed: Unknown::new }
    }

    /// The rows of the blocks that a plan for predictions gave.
    pub fn predictions(&self, blocks: Vec<Block<'static>>) -> Rows<Prediction> {
        Rows { kept: self.kept_columns(), blocks, typed: Prediction::new }
    }
}

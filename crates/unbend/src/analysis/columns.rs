//! The verb `columns`: what was read.

use serde::{Deserialize, Serialize};

use crate::data::{Block, Column, Data, Dictionary, Fold, Kind, Request, Tidying, Want, level_order, twins};
use crate::numeric::kernels::extent;
use crate::numeric::{Extent, finite};
use crate::{Error, Result};

/// The most levels of a column that are counted, and the most that are listed.
const COUNTED: usize = 10_000;
const LISTED: usize = 100;

/// Each column of some data, as it was read.
#[derive(Clone, Debug, Serialize)]
pub struct Columns {
    /// How many rows there are.
    pub rows: u64,
    /// The columns, in order.
    pub columns: Vec<ColumnSummary>,
    /// How the data were read, and what would stop a column from being used.
    pub notes: Vec<String>,
}

/// One column.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnSummary {
    /// Its name, which is empty for row names.
    pub name: String,
    /// What it holds, or `None` if it cannot be read.
    #[serde(rename = "type")]
    pub kind: Option<Kind>,
    /// How many rows lack it.
    pub missing: u64,
    /// Its least number, or its first date in days since 1970-01-01.
    pub min: Option<f64>,
    /// Its greatest number, or its last date.
    pub max: Option<f64>,
    /// How many levels it has, unless it holds numbers or has more than 10,000.
    pub level_count: Option<u64>,
    /// The first hundred of them, in order.
    pub levels: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Describe(usize);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Seen {
    missing: u64,
    range: Extent,
    levels: Dictionary,
}

impl Fold for Describe {
    type State = (u64, Vec<Seen>);

    fn name() -> String {
        "describe".into()
    }

    fn start(&self) -> Self::State {
        (0, vec![Seen::default(); self.0])
    }

    fn add(&self, (rows, seen): &mut Self::State, block: &Block<'_>) -> Result<()> {
        *rows += block.len() as u64;
        for (seen, column) in seen.iter_mut().zip(&block.columns) {
            seen.missing += (0..block.len()).filter(|&row| column.is_missing(row)).count() as u64;
            seen.range.include(extent(column.numbers()));
            if matches!(column, Column::Labels { .. }) && seen.levels.len() <= COUNTED {
                seen.levels.intern_column(column);
            }
        }
        Ok(())
    }

    fn merge(&self, (rows, seen): &mut Self::State, later: Self::State) -> Result<()> {
        *rows += later.0;
        for (seen, later) in seen.iter_mut().zip(later.1) {
            seen.missing += later.missing;
            seen.range.include(later.range);
            later
                .levels
                .labels()
                .iter()
                .take(if seen.levels.len() <= COUNTED { usize::MAX } else { 0 })
                .for_each(|label| _ = seen.levels.intern(label));
        }
        Ok(())
    }
}

/// Each column's type, missing count, and range or levels.
///
/// ```
/// let table = unbend::Table::new().numbers("x", &[3.0, f64::NAN, 1.0]).labels("g", ["b", "a", "b"]);
/// let read = unbend::columns(&table.data())?;
/// assert_eq!((read.columns[0].missing, read.columns[0].max), (1, Some(3.0)));
/// assert_eq!(read.columns[1].levels, ["a", "b"]);
/// # Ok::<(), unbend::Error>(())
/// ```
///
/// # Errors
/// If the data cannot be read. A column that mixes numbers and text is described as text, with a note.
pub fn columns(data: &Data<'_>) -> Result<Columns> {
    described(data).map(|(columns, _)| columns)
}

/// The columns, and how each of them could be read.
pub(super) fn described(data: &Data<'_>) -> Result<(Columns, Vec<Request>)> {
    let (source, mut notes) = (data.source(), Vec::new());
    let names = source.names();
    let readable = |column: usize| crate::data::find_column(names, &names[column]).and_then(|_| source.field(column));
    let mut fields: Vec<_> = (0..names.len())
        .map(|column| readable(column).map_err(|error| notes.push(format!("{}.", error.headline()))).ok())
        .collect();
    let want = |(name, field): (&String, &Option<crate::data::Field>)| match field.as_ref().map(|field| field.kind) {
        None => Want::Nothing,
        Some(_) if name.is_empty() => Want::Spellings,
        Some(Kind::Date) => Want::Days,
        Some(Kind::Number) => Want::Numbers,
        Some(_) => Want::Text,
    };
    let mut wanted: Vec<_> = names
        .iter()
        .zip(&fields)
        .map(|column| Request { name: column.0.clone(), want: want(column), tidying: Tidying::Form, fitted: None })
        .collect();
    let (rows, seen) = loop {
        let error: Error = match data.fold(&wanted, &Describe(names.len())) {
            Ok(state) => break state,
            Err(error) => error,
        };
        let culprit = wanted.iter().position(|Request { name, want, .. }| {
            matches!(want, Want::Numbers | Want::Text | Want::Days) && error.column() == Some(name)
        });
        let column = culprit.ok_or_else(|| error.clone())?;
        notes.push(format!(
            "At {}. A model can use the column only once that is mended, or inside factor().",
            error.headline()
        ));
        (wanted[column].want, fields[column]) = (Want::Spellings, Some(Kind::Text.into()));
    };
    let mut columns = Vec::new();
    for ((name, field), seen) in names.iter().zip(fields).zip(seen) {
        let labels = seen.levels.labels();
        let order = level_order(labels, field.as_ref().map_or(&[], |field| &field.order));
        notes.extend(twins(labels).filter(|_| !name.is_empty()).map(|twins| {
            format!(
                "{name} has levels that differ only in case: {twins}. lower({name}) merges them, and factor({name}) \
                 does not."
            )
        }));
        let bound = |bound: f64| finite(bound).filter(|_| !seen.range.is_empty());
        columns.push(ColumnSummary {
            name: name.clone(),
            kind: field.map(|field| field.kind),
            missing: seen.missing,
            min: bound(seen.range.low),
            max: bound(seen.range.high),
            level_count: (1..=COUNTED).contains(&labels.len()).then_some(labels.len() as u64),
            levels: order.into_iter().take(LISTED).map(|index| labels[index].clone()).collect(),
        });
    }
    Ok((Columns { rows, columns, notes: [source.notes(), notes].concat() }, wanted))
}

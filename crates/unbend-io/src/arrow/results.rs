//! Rows of results as Arrow batches.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use unbend::Result;
use unbend::source::{Block, Column, Kind};

use super::Types;
use super::convert::failed;

/// A block of results as a batch: `row`, and then `columns`, with any `types`. Results that are not finite become
/// nulls.
///
/// # Errors
/// If the block does not have those columns.
pub fn record_batch(columns: &[(String, Kind)], block: Block<'_>, types: &Types) -> Result<RecordBatch> {
    let rows = 0..block.rows.len();
    let named = |((name, kind), column): (&(String, Kind), Column<'_>)| {
        let array: ArrayRef = match column {
            Column::Numbers(values) => {
                let largest = if types.is_copied(name) { f64::INFINITY } else { f64::MAX };
                let is_whole = values.iter().fold(true, |all, value| all & (value.abs() <= largest));
                let nulls = (!is_whole).then(|| values.iter().map(|value| value.abs() <= largest).collect());
                Arc::new(Float64Array::new(values.into_owned().into(), nulls))
            }
            _ if *kind == Kind::Boolean => {
                Arc::new(rows.clone().map(|row| column.truth(row)).collect::<BooleanArray>())
            }
            _ => Arc::new(rows.clone().map(|row| column.label(row)).collect::<StringArray>()),
        };
        Ok((name.clone(), types.restore(name, array)?, true))
    };
    let numbers: Vec<_> = block.rows.into_owned().into_iter().map(|row| row as i64).collect();
    let numbers = ("row".to_owned(), Arc::new(Int64Array::from(numbers)) as ArrayRef, false);
    let arrays = std::iter::once(Ok(numbers)).chain(columns.iter().zip(block.columns).map(named));
    arrays.collect::<Result<Vec<_>, _>>().and_then(RecordBatch::try_from_iter_with_nullable).map_err(failed)
}

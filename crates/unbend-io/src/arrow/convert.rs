//! Between Arrow's arrays and the library's columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Schema};
use unbend::source::{Block, Column, Field, Kind, LONG, MISSING, Want, Wanted};
use unbend::words::quoted;
use unbend::{Error, Result};

use super::Types;

fn failed(error: ArrowError) -> Error {
    Error::new(error.to_string())
}

/// The columns' names. pandas' unnamed index holds row names.
pub fn names(schema: &Schema) -> Vec<String> {
    schema
        .fields()
        .iter()
        .map(|field| if field.name().starts_with("__index_level_") { String::new() } else { field.name().clone() })
        .collect()
}

/// `first` gives the column's first values, whose dictionary holds the order of an ordered categorical.
pub fn field(field: &arrow_schema::Field, first: impl FnOnce() -> Result<Option<ArrayRef>>) -> Result<Option<Field>> {
    let kind = match field.data_type() {
        DataType::Null => return Ok(None),
        DataType::Boolean => Kind::Boolean,
        numeric if numeric.is_numeric() => Kind::Number,
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Dictionary(..) => Kind::Text,
        temporal if temporal.is_temporal() => Kind::Text,
        other => {
            return Err(Error::new(format!(
                "column {} has the type {other}, which cannot be modelled",
                quoted(field.name())
            ))
            .with_hint("leave it out of the formula"));
        }
    };
    let first = if field.dict_is_ordered() == Some(true) { first()? } else { None };
    let order = first
        .as_ref()
        .and_then(|array| array.as_any_dictionary_opt())
        .map(|dictionary| labels(dictionary.values()))
        .transpose()?;
    Ok(Some(Field { kind, order: order.unwrap_or_default() }))
}

/// Each value as text, with a null as the empty label.
fn labels(values: &ArrayRef) -> Result<Vec<String>> {
    if values.data_type().is_floating() {
        return Ok(numbers(values)?.numbers().iter().map(f64::to_string).collect());
    }
    // Without a database of time zones, instants are written in UTC.
    let values = if let DataType::Timestamp(unit, Some(_)) = values.data_type() {
        cast(values, &DataType::Timestamp(*unit, None)).map_err(failed)?
    } else {
        values.clone()
    };
    Ok(cast(&values, &DataType::LargeUtf8)
        .map_err(failed)?
        .as_string::<i64>()
        .iter()
        .map(|label| label.unwrap_or_default().to_owned())
        .collect())
}

fn numbers(array: &ArrayRef) -> Result<Column<'_>> {
    if let Some(values) = array.as_primitive_opt::<Float64Type>().filter(|values| values.null_count() == 0) {
        return Ok(Column::Numbers(values.values()[..].into()));
    }
    let widened = cast(array, &DataType::Float64).map_err(failed)?;
    let mut values = widened.as_primitive::<Float64Type>().values().to_vec();
    widened.nulls().into_iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| values[row] = f64::NAN));
    Ok(Column::Numbers(values.into()))
}

/// Turns batches into columns, and remembers each dictionary for the batches that share it.
pub struct Converter {
    pub wanted: Vec<Wanted>,
    dictionaries: Vec<Option<(ArrayRef, Arc<Vec<String>>)>>,
}

impl Converter {
    pub fn new(wanted: Vec<Wanted>) -> Self {
        Self { dictionaries: vec![None; wanted.len()], wanted }
    }

    /// The wanted columns in increasing order, each once.
    pub fn projection(&self) -> Vec<usize> {
        let mut columns: Vec<_> = self.wanted.iter().map(|wanted| wanted.column).collect();
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// `batch` holds the columns of [`Self::projection`], which is given.
    pub fn columns<'a>(&mut self, batch: &'a RecordBatch, projection: &[usize]) -> Result<Vec<Column<'a>>> {
        let columns = self.wanted.iter().zip(&mut self.dictionaries).map(|(wanted, known)| {
            let place = projection.partition_point(|&column| column < wanted.column);
            let name = batch.schema_ref().field(place).name();
            column(batch.column(place), wanted.want, known)
                .map_err(|error| error.within(format!("column {}", quoted(name))))
        });
        columns.collect()
    }
}

fn column<'a>(array: &'a ArrayRef, want: Want, known: &mut Option<(ArrayRef, Arc<Vec<String>>)>) -> Result<Column<'a>> {
    let data_type = array.data_type();
    if data_type.is_numeric() || (want == Want::Numbers && array.logical_null_count() == array.len()) {
        let column =
            if data_type.is_numeric() { numbers(array)? } else { Column::Numbers(vec![f64::NAN; array.len()].into()) };
        // Long identifiers would run together as floating-point numbers.
        if want == Want::Numbers || !data_type.is_integer() || !column.numbers().iter().any(|value| value.abs() >= LONG)
        {
            return Ok(column);
        }
    } else if want == Want::Numbers {
        return Err(Error::new(format!("it has the type {data_type} where numbers are needed")));
    }
    Ok(match data_type {
        DataType::Boolean => Column::booleans(array.as_boolean()),
        DataType::Utf8 => {
            Column::text(array.as_string::<i32>().iter().map(|label| label.filter(|label| !label.is_empty())))
        }
        DataType::LargeUtf8 => {
            Column::text(array.as_string::<i64>().iter().map(|label| label.filter(|label| !label.is_empty())))
        }
        DataType::Utf8View => {
            Column::text(array.as_string_view().iter().map(|label| label.filter(|label| !label.is_empty())))
        }
        DataType::Dictionary(..) if array.logical_null_count() < array.len() => {
            let dictionary = array.as_any_dictionary();
            let labels = match known {
                Some((values, labels)) if values.to_data().ptr_eq(&dictionary.values().to_data()) => labels.clone(),
                _ => known.insert((dictionary.values().clone(), Arc::new(labels(dictionary.values())?))).1.clone(),
            };
            let code = |(row, key): (usize, usize)| {
                if array.is_null(row) || labels[key].is_empty() { MISSING } else { key as u32 }
            };
            Column::Labels { codes: dictionary.normalized_keys().into_iter().enumerate().map(code).collect(), labels }
        }
        _ => Column::text(labels(array)?.into_iter().map(|label| Some(label).filter(|label| !label.is_empty()))),
    })
}

/// A block of results as a batch: `row`, and then `columns`, with any `types`. Numbers that are not finite become
/// nulls.
///
/// # Errors
/// If the block does not have those columns.
pub fn record_batch(columns: &[(String, Kind)], block: Block<'_>, types: &Types) -> Result<RecordBatch> {
    let rows = 0..block.rows.len();
    let named = |((name, kind), column): (&(String, Kind), Column<'_>)| {
        let array: ArrayRef = match column {
            Column::Numbers(values) => {
                let is_whole = values.iter().fold(true, |all, value| all & value.is_finite());
                let nulls = (!is_whole).then(|| values.iter().map(|value| value.is_finite()).collect());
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

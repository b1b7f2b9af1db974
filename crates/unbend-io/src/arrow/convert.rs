//! Arrow's arrays as the library's columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, Decimal256Array, RecordBatch, downcast_integer_array};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{ArrowError, DataType};
use unbend::source::{Column, LONG, MISSING, Want, Wanted, decimal_of_single};
use unbend::words::quoted;
use unbend::{Error, Result};

use super::schema::WIDE_INTEGERS;
use super::temporal;
use crate::part::filled_text;

pub fn failed(error: ArrowError) -> Error {
    Error::new(error.to_string())
}

/// Each value as text, with a null as the empty label.
pub fn labels(values: &ArrayRef) -> Result<Vec<String>> {
    if let Some(values) = values.as_fixed_size_binary_opt() {
        return Ok(values.iter().map(|bytes| bytes.map(identifier).unwrap_or_default()).collect());
    }
    if values.data_type().is_floating() {
        return Ok(numbers(values)?.numbers().iter().map(f64::to_string).collect());
    }
    spelled(values)
}

/// Each value as Arrow writes it, with a null as empty text.
fn spelled(values: &ArrayRef) -> Result<Vec<String>> {
    // Instants are written in UTC, so that each has one spelling.
    let values = if let DataType::Timestamp(unit, Some(_)) = values.data_type() {
        cast(values, &DataType::Timestamp(*unit, None)).map_err(failed)?
    } else {
        values.clone()
    };
    Ok(cast_with_options(&values, &DataType::LargeUtf8, &CastOptions { safe: false, ..Default::default() })
        .map_err(failed)?
        .as_string::<i64>()
        .iter()
        .map(|label| label.unwrap_or_default().to_owned())
        .collect())
}

/// Bytes in hexadecimal, grouped as a UUID's are if they are sixteen.
fn identifier(bytes: &[u8]) -> String {
    let dash = |place: usize| if bytes.len() == 16 && [4, 6, 8, 10].contains(&place) { "-" } else { "" };
    bytes.iter().enumerate().map(|(place, byte)| format!("{}{byte:02x}", dash(place))).collect()
}

/// Polars' 128-bit integers, whose least byte comes first, as decimals that hold them all.
fn wide_integers(bytes: &ArrayRef, is_signed: bool) -> Result<ArrayRef> {
    let integer = |bytes: &[u8]| {
        let low = u128::from_le_bytes(bytes.try_into().ok()?);
        let high = if is_signed { low.cast_signed() >> 127 } else { 0 };
        Some(<Decimal256Type as ArrowPrimitiveType>::Native::from_parts(low, high))
    };
    let integers: Decimal256Array = bytes.as_fixed_size_binary().iter().map(|own| integer(own?)).collect();
    Ok(Arc::new(integers.with_precision_and_scale(39, 0).map_err(failed)?))
}

fn numbers(array: &ArrayRef) -> Result<Column<'_>> {
    if let Some(values) = array.as_primitive_opt::<Float64Type>().filter(|values| values.null_count() == 0) {
        return Ok(Column::Numbers(values.values()[..].into()));
    }
    let mut values: Vec<f64> = match array.data_type() {
        DataType::Float64 => array.as_primitive::<Float64Type>().values().to_vec(),
        DataType::Float32 => array.as_primitive::<Float32Type>().values().iter().map(|&value| value.into()).collect(),
        _ => downcast_integer_array!(
            array => array.values().iter().map(|&value| value as f64).collect(),
            _ => cast(array, &DataType::Float64).map_err(failed)?.as_primitive::<Float64Type>().values().to_vec(),
        ),
    };
    array.nulls().into_iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| values[row] = f64::NAN));
    Ok(Column::Numbers(values.into()))
}

/// Turns batches into columns, and remembers each dictionary for the batches that share it.
#[derive(Clone)]
pub struct Converter {
    wanted: Vec<Wanted>,
    /// The wanted columns in increasing order, each once.
    pub projection: Vec<usize>,
    dictionaries: Vec<Option<(ArrayRef, Arc<Vec<String>>)>>,
}

impl Converter {
    pub fn new(wanted: Vec<Wanted>) -> Self {
        let mut projection: Vec<_> = wanted.iter().map(|wanted| wanted.column).collect();
        projection.sort_unstable();
        projection.dedup();
        Self { dictionaries: vec![None; wanted.len()], wanted, projection }
    }

    /// `batch` holds the columns of the projection.
    pub fn columns<'a>(&mut self, batch: &'a RecordBatch) -> Result<Vec<Column<'a>>> {
        let columns = self.wanted.iter().zip(&mut self.dictionaries).map(|(wanted, known)| {
            let place = self.projection.partition_point(|&column| column < wanted.column);
            let (field, array) = (batch.schema_ref().field(place), batch.column(place));
            let read = match temporal::frequency(field) {
                Some(frequency) if wanted.want != Want::Numbers => temporal::period_starts(array, &frequency)
                    .map_err(failed)
                    .and_then(|starts| Ok(column(&starts, wanted.want, known)?.into_owned())),
                _ if let Some(is_signed) = field.metadata().get(WIDE_INTEGERS) => {
                    wide_integers(array, is_signed == "true")
                        .and_then(|own| Ok(column(&own, wanted.want, known)?.into_owned()))
                }
                _ => column(array, wanted.want, known),
            };
            read.map_err(|error| error.within(format!("column {}", quoted(field.name()))))
        });
        columns.collect()
    }
}

fn column<'a>(array: &'a ArrayRef, want: Want, known: &mut Option<(ArrayRef, Arc<Vec<String>>)>) -> Result<Column<'a>> {
    let data_type = array.data_type();
    let is_blank = || array.logical_null_count() == array.len();
    let wrong = |needed: &str| Err(Error::new(format!("it has the type {data_type} where {needed} needed")));
    match (data_type, want) {
        (DataType::Dictionary(_, values), _)
            if want.is_numeric() && !values.is_string() || **values == DataType::Boolean =>
        {
            return Ok(column(&cast(array, values).map_err(failed)?, want, known)?.into_owned());
        }
        (DataType::Duration(_), Want::Numbers) => {
            return Ok(Column::Numbers(temporal::days(array, want)?.into()));
        }
        (date, Want::Days | Want::Instants) if temporal::is_date(date) => {
            return Ok(Column::Numbers(temporal::days(array, want)?.into()));
        }
        (numeric, _) if numeric.is_numeric() => {
            let column = numbers(array)?;
            // Long identifiers would run together as floating-point numbers.
            let is_long = || column.numbers().iter().any(|value| value.abs() >= LONG);
            match want {
                Want::Numbers => return Ok(column),
                Want::Text | Want::Days | Want::Instants if column.numbers().iter().all(|value| value.is_nan()) => {
                    return Ok(Column::text(vec![None::<&str>; array.len()]));
                }
                Want::Text => return wrong("text is"),
                Want::Days | Want::Instants => return wrong("dates are"),
                // A copied decimal has the same type in every batch, whatever values it holds there.
                Want::Verbatim
                    if matches!(
                        numeric,
                        DataType::Decimal64(16.., _) | DataType::Decimal128(16.., _) | DataType::Decimal256(16.., _)
                    ) => {}
                Want::Written if *numeric == DataType::Float32 => {
                    return Ok(Column::Numbers(column.numbers().iter().copied().map(decimal_of_single).collect()));
                }
                _ if numeric.is_floating() || numeric.is_integer() && !is_long() => return Ok(column),
                _ if numeric.is_integer() => {}
                Want::Verbatim => return Ok(column),
                Want::Written => {}
                _ => return Ok(Column::text(labels(array)?.iter().map(|label| shortest(label)))),
            }
        }
        (_, Want::Numbers) if is_blank() => return Ok(Column::Numbers(vec![f64::NAN; array.len()].into())),
        (_, Want::Numbers) => return wrong("numbers are"),
        _ => {}
    }
    Ok(match data_type {
        DataType::Boolean => Column::booleans(array.as_boolean()),
        DataType::Timestamp(_, Some(_)) if want == Want::Written => {
            // Text has no type to hold the zone, so each instant shows its own clock and offset.
            let written = cast(array, &DataType::LargeUtf8).map_err(failed)?;
            Column::text(written.as_string::<i64>())
        }
        DataType::Timestamp(_, Some(_)) if want == Want::Verbatim => {
            Column::text(spelled(array)?.into_iter().map(|utc| (!utc.is_empty()).then(|| utc + "Z")))
        }
        DataType::Utf8 => filled_text(array.as_string::<i32>()),
        DataType::LargeUtf8 => filled_text(array.as_string::<i64>()),
        DataType::Utf8View => filled_text(array.as_string_view()),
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
        _ => filled_text(labels(array)?.into_iter().map(Some)),
    })
}

/// A decimal without its trailing zeros, as the same number would be spelled as a level. A null is empty.
fn shortest(decimal: &str) -> Option<&str> {
    (!decimal.is_empty())
        .then(|| if decimal.contains('.') { decimal.trim_end_matches('0').trim_end_matches('.') } else { decimal })
}

//! SPSS's system files, `.sav` and `.zsav`.

use std::io::BufReader;

use ambers::{Measure, MissingSpec, Value};
use ambers_arrow::array::{Array, AsArray};
use ambers_arrow::datatypes::{DataType, Date32Type, DurationMicrosecondType, Float64Type, TimestampMicrosecondType};
use unbend::source::Storage;
use unbend::{Result, Table};

use super::{dates, numeric, textual};
use crate::blob::Blob;
use crate::errors::{Failure, unreadable};

/// SPSS counts seconds from 1582-10-14, which is this many days before 1970-01-01.
const DAYS_BEFORE: f64 = 141_428.0;

pub fn open(blob: &Blob) -> Result<Table<'static>> {
    read(blob).map_err(|error| unreadable("an SPSS file", error))
}

fn read(blob: &Blob) -> Result<Table<'static>, Failure> {
    let (batch, metadata) = ambers::read_sav_from_reader(BufReader::new(blob.reader()?))?;
    if metadata.number_rows.is_some_and(|rows| rows > batch.num_rows() as i64) {
        return Err("it has fewer rows than it claims".into());
    }
    let mut table = Table::new();
    for (field, array) in batch.schema().fields().iter().zip(batch.columns()) {
        let declared = metadata.variable_missing_values.get(field.name()).map_or(&[][..], Vec::as_slice);
        let is_missing = |value: f64| {
            declared.iter().any(|missing| match *missing {
                MissingSpec::Value(own) => own == value,
                MissingSpec::Range { lo, hi } => (lo..=hi).contains(&value),
                MissingSpec::StringValue(_) => false,
            })
        };
        let held: Vec<Option<f64>> = match array.data_type() {
            DataType::Float64 => array.as_primitive::<Float64Type>().iter().collect(),
            DataType::Date32 => array.as_primitive::<Date32Type>().iter().map(|days| days.map(f64::from)).collect(),
            DataType::Timestamp(..) => {
                array.as_primitive::<TimestampMicrosecondType>().iter().map(|count| Some(count? as f64)).collect()
            }
            DataType::Duration(_) => {
                array.as_primitive::<DurationMicrosecondType>().iter().map(|count| Some(count? as f64)).collect()
            }
            _ => Vec::new(),
        };
        // `stored` gives what the file holds for a value, in which the missing values are declared.
        let numbers = |scale: f64, stored: fn(f64) -> f64| -> Vec<f64> {
            let values = held.iter().map(|value| value.map(|value| value / scale));
            values.map(|value| value.filter(|&value| !is_missing(stored(value))).unwrap_or(f64::NAN)).collect()
        };
        let seconds = |days: f64| ((days + DAYS_BEFORE) * 86_400.0).round();
        let (own, column) = match array.data_type() {
            DataType::Utf8View => {
                let is_declared = |text: &&str| {
                    declared.iter().any(
                        |missing| matches!(missing, MissingSpec::StringValue(own) if own.trim_end() == text.trim_end()),
                    )
                };
                textual(array.as_string_view().iter().map(|text| text.filter(|text| !is_declared(text))))
            }
            DataType::Date32 => dates(numbers(1.0, seconds)),
            DataType::Timestamp(..) => dates(numbers(864e8, seconds)),
            data_type => {
                let labels = metadata.variable_value_labels.get(field.name());
                let values = numbers(if data_type.is_temporal() { 1e6 } else { 1.0 }, |value| value);
                // SPSS says whether a variable is a category, and labels the points of scales too.
                let is_category =
                    matches!(metadata.variable_measures.get(field.name()), Some(Measure::Nominal | Measure::Ordinal));
                numeric(values, Storage::Plain, is_category, |value| labels?.get(&Value::Numeric(value)).cloned())
            }
        };
        table = table.column(field.name(), own, column);
    }
    Ok(table)
}

//! SPSS's system files, `.sav` and `.zsav`.

use std::io::Cursor;

use ambers::constants::{FormatType, SpssFormat, TemporalKind};
use ambers::{Measure, MissingSpec, Value};
use ambers_arrow::array::{Array, AsArray};
use ambers_arrow::datatypes::{DataType, DurationMicrosecondType, Float64Type, TimestampMicrosecondType};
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
    let mut bytes = blob.bytes()?.to_vec();
    show_times_of_day(&mut bytes);
    let (batch, metadata) = ambers::read_sav_from_reader(Cursor::new(bytes))?;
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

/// Gives each date variable a format with a time of day. The library would cut such a time off toward 1970, which moves
/// an earlier date to the next day. The variables' records follow the header, as PSPP's guide to the format describes.
fn show_times_of_day(bytes: &mut [u8]) -> Option<()> {
    const HEADER: usize = 176;
    const VARIABLE: u32 = 2;
    let is_big_endian = *bytes.get(64)? == 0;
    let word = |bytes: &[u8], at: usize| {
        let word = *bytes.get(at..)?.first_chunk()?;
        Some(if is_big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) })
    };
    let mut record = HEADER;
    while word(bytes, record)? == VARIABLE {
        let [has_label, missing, format] = [8, 12, 16].map(|field| word(bytes, record + field));
        let shown = SpssFormat::from_packed(format?.cast_signed());
        if shown.and_then(|shown| shown.format_type.temporal_kind()) == Some(TemporalKind::Date) {
            bytes[record + if is_big_endian { 17 } else { 18 }] = FormatType::DateTime as u8;
        }
        let label = if has_label? == 1 { 4 + u64::from(word(bytes, record + 32)?).next_multiple_of(4) } else { 0 };
        let length = 32 + label + 8 * u64::from(missing?.cast_signed().unsigned_abs());
        record += usize::try_from(length).ok().filter(|&length| length < bytes.len())?;
    }
    Some(())
}

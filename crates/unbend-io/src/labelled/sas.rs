//! SAS's data sets, whose labels are in a catalog beside them.

use std::ops::ControlFlow;
use std::path::Path;

use sas7bdat::catalog::normalize_format_name;
use sas7bdat::{CellValue, Dataset, LogicalType};
use unbend::source::Storage;
use unbend::{Result, Table};

use super::{EPOCH, dates, numeric, textual};
use crate::blob::Blob;
use crate::errors::{Failure, unreadable};

pub fn open(blob: &Blob, path: Option<&Path>) -> Result<Table<'static>> {
    read(blob, path).map_err(|error| unreadable("a SAS data set", error))
}

fn read(blob: &Blob, path: Option<&Path>) -> Result<Table<'static>, Failure> {
    let mut dataset = Dataset::from_bytes(blob.bytes()?)?;
    let catalogs = path.map(|path| [path.with_extension("sas7bcat"), path.with_file_name("formats.sas7bcat")]);
    if let Some(catalog) = catalogs.iter().flatten().find(|catalog| catalog.is_file()) {
        dataset.attach_catalog(catalog).map_err(|error| format!("{}: {error}", catalog.display()))?;
    }
    let variables = dataset.columns();
    let (mut numbers, mut texts) = (vec![Vec::new(); variables.len()], vec![Vec::new(); variables.len()]);
    dataset.visit_rows(|row| {
        for (column, cell) in row.iter().enumerate() {
            match *cell {
                CellValue::Str(text) => texts[column].push(Some(text.to_owned())),
                CellValue::Bytes(bytes) => texts[column].push(Some(bytes.escape_ascii().to_string())),
                CellValue::Null
                    if matches!(variables[column].logical_type, LogicalType::String | LogicalType::Bytes) =>
                {
                    texts[column].push(None)
                }
                CellValue::Null => numbers[column].push(f64::NAN),
                CellValue::Int32(value) => numbers[column].push(value.into()),
                CellValue::Int64(value) => numbers[column].push(value as f64),
                CellValue::Float64(value) => numbers[column].push(value),
                CellValue::Date(date) => numbers[column].push(date.days_since_sas_epoch.into()),
                CellValue::DateTime(time) => numbers[column].push(time.seconds_since_sas_epoch as f64),
                CellValue::Time(time) => numbers[column].push(time.seconds_since_midnight.into()),
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;

    let mut table = Table::new();
    for ((variable, numbers), texts) in variables.iter().zip(numbers).zip(texts) {
        let labels = variable
            .format
            .as_ref()
            .and_then(|format| dataset.metadata().label_sets.get(&normalize_format_name(format)));
        let days = |per_day: f64| numbers.iter().map(|value| (value + EPOCH * per_day) / per_day).collect();
        let (field, column) = match variable.logical_type {
            LogicalType::String | LogicalType::Bytes => textual(texts),
            LogicalType::Date => dates(days(1.0)),
            LogicalType::DateTime => dates(days(86_400.0)),
            _ => numeric(numbers, Storage::Plain, true, |value| labels?.lookup_numeric(value).map(str::to_owned)),
        };
        table = table.column(&variable.name, field, column);
    }
    Ok(table)
}

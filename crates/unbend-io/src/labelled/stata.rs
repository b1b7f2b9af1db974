//! Stata's files.

use std::io::BufReader;

use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::long_string_table::LongStringTable;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label_table::ValueLabelTable;
use dta::stata::dta::variable_type::VariableType;
use unbend::source::Storage;
use unbend::{Result, Table};

use super::{EPOCH, numeric, textual};
use crate::blob::Blob;
use crate::errors::{Failure, unreadable};

pub fn open(blob: &Blob) -> Result<Table<'static>> {
    // The library stops at a byte that is not UTF-8, as a label that Stata cut short has. Read with one character for
    // each byte, the text can be put together again without losing that byte or any other.
    let mend = |text: &str| {
        let bytes = encoding_rs::WINDOWS_1252.encode(text).0;
        let pieces = bytes
            .utf8_chunks()
            .map(|piece| piece.valid().to_owned() + &encoding_rs::WINDOWS_1252.decode(piece.invalid()).0);
        pieces.collect()
    };
    read(blob, &mend).map_err(|error| unreadable("a Stata file", error))
}

fn read(blob: &Blob, mend: &dyn Fn(&str) -> String) -> Result<Table<'static>, Failure> {
    let reader = DtaReader::new().encoding(encoding_rs::WINDOWS_1252).from_reader(BufReader::new(blob.reader()?));
    let mut characteristics = reader.read_header()?.read_schema()?;
    characteristics.skip_to_end()?;
    let mut records = characteristics.into_record_reader()?;
    let variables = records.schema().variables().to_vec();
    let (mut numbers, mut texts) = (vec![Vec::new(); variables.len()], vec![Vec::new(); variables.len()]);
    let mut references = Vec::new();
    while let Some(record) = records.read_record()? {
        for (column, value) in record.values().iter().enumerate() {
            let mut push = |value: Option<f64>| numbers[column].push(value.unwrap_or(f64::NAN));
            match value {
                Value::Byte(value) => push(value.present().map(f64::from)),
                Value::Int(value) => push(value.present().map(f64::from)),
                Value::Long(value) => push(value.present().map(f64::from)),
                Value::Float(value) => push(value.present().map(f64::from)),
                Value::Double(value) => push(value.present()),
                Value::String(text) => texts[column].push(Some(mend(text))),
                Value::LongStringRef(reference) => references.push((column, *reference)),
            }
        }
    }
    let (mut long_strings, mut long_table) = (records.into_long_string_reader()?, LongStringTable::for_reading());
    long_strings.read_remaining_into(&mut long_table)?;
    for (column, reference) in references {
        texts[column]
            .push(long_table.get(&reference).and_then(|text| Some(mend(&text.data_str(long_strings.encoding())?))));
    }
    let mut labels = ValueLabelTable::new();
    long_strings.into_value_label_reader()?.read_remaining_into(&mut labels)?;

    let mut table = Table::new();
    for ((variable, numbers), texts) in variables.iter().zip(numbers).zip(texts) {
        let storage = match variable.format().trim_start_matches(['%', '-']).as_bytes() {
            [b't', b'd', ..] | [b'd', ..] => Storage::Elapsed { origin: EPOCH, per_day: 1.0 },
            [b't', b'c', ..] => Storage::Elapsed { origin: EPOCH, per_day: 864e5 },
            _ if variable.variable_type() == VariableType::Float => Storage::Single,
            _ => Storage::Plain,
        };
        let label = |value: f64| labels.label_for(variable, value as i32).filter(|_| value.fract() == 0.0).map(mend);
        let (field, column) = if texts.is_empty() { numeric(numbers, storage, true, label) } else { textual(texts) };
        table = table.column(&mend(variable.name()), field, column);
    }
    Ok(table)
}

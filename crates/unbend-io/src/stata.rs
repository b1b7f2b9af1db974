//! Stata's files, read whole. A variable whose values all have labels is a factor, in the order of its values.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, RecordBatch, StringArray};
use arrow_schema::{Field, Schema};
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::long_string_table::LongStringTable;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label_table::ValueLabelTable;
use dta::stata::dta::variable::Variable;
use unbend::Result;

use crate::arrow::{Batches, unreadable};
use crate::blob::Blob;

pub fn open(blob: &Blob) -> Result<Batches> {
    read(blob).map_err(|error| unreadable("a Stata file", error))
}

fn read(blob: &Blob) -> Result<Batches, Box<dyn std::error::Error>> {
    let mut characteristics =
        DtaReader::new().from_reader(BufReader::new(blob.reader()?)).read_header()?.read_schema()?;
    characteristics.skip_to_end()?;
    let mut records = characteristics.into_record_reader()?;
    let variables = records.schema().variables().to_vec();
    let (mut numbers, mut texts, mut references) =
        (vec![Vec::new(); variables.len()], vec![Vec::new(); variables.len()], Vec::new());
    while let Some(record) = records.read_record()? {
        for (column, value) in record.values().iter().enumerate() {
            match value {
                Value::Byte(value) => numbers[column].push(value.present().map(f64::from)),
                Value::Int(value) => numbers[column].push(value.present().map(f64::from)),
                Value::Long(value) => numbers[column].push(value.present().map(f64::from)),
                Value::Float(value) => numbers[column].push(value.present().map(f64::from)),
                Value::Double(value) => numbers[column].push(value.present()),
                Value::String(text) => texts[column].push(text.to_string()),
                Value::LongStringRef(reference) => references.push((column, *reference)),
            }
        }
    }
    let (mut long_strings, mut table, mut labels) =
        (records.into_long_string_reader()?, LongStringTable::for_reading(), ValueLabelTable::new());
    long_strings.read_remaining_into(&mut table)?;
    for (column, reference) in references {
        texts[column].push(
            table
                .get(&reference)
                .and_then(|text| Some(text.data_str(long_strings.encoding())?.into_owned()))
                .unwrap_or_default(),
        );
    }
    long_strings.into_value_label_reader()?.read_remaining_into(&mut labels)?;
    let arrays: Vec<ArrayRef> = variables
        .iter()
        .zip(numbers)
        .zip(texts)
        .map(|((variable, numbers), texts)| match texts.is_empty() {
            true => factor(variable, &numbers, &labels).unwrap_or_else(|| Arc::new(Float64Array::from(numbers))),
            false => Arc::new(StringArray::from(texts)),
        })
        .collect();
    let fields = variables.iter().zip(&arrays).map(|(variable, array)| {
        Field::new(variable.name(), array.data_type().clone(), true).with_dict_is_ordered(true)
    });
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    Ok(Batches::new(schema.clone(), vec![RecordBatch::try_new(schema, arrays)?]))
}

fn factor(variable: &Variable, values: &[Option<f64>], labels: &ValueLabelTable) -> Option<ArrayRef> {
    let mut levels = BTreeMap::new();
    for &value in values.iter().flatten() {
        if let std::collections::btree_map::Entry::Vacant(level) = levels.entry(value as i32) {
            level.insert(labels.label_for(variable, value as i32).filter(|_| value.fract() == 0.0)?);
        }
    }
    let order: Vec<_> = levels.keys().copied().collect();
    let keys: Int32Array = values
        .iter()
        .map(|value| value.map(|value| order.partition_point(|&level| level < value as i32) as i32))
        .collect();
    (!order.is_empty())
        .then(|| Arc::new(DictionaryArray::new(keys, Arc::new(StringArray::from_iter_values(levels.values())))) as _)
}

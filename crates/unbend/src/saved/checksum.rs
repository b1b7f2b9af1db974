//! A hash of a document's values, which does not depend on spacing, on the order of keys or on how numbers are written.

use serde_json::Value;

use crate::numeric::{hash_text, key_of_number, scatter};

pub const EMPTY_LIST: u64 = 1;
const EMPTY_OBJECT: u64 = 2;

pub fn with_item(list: u64, item: u64) -> u64 {
    scatter(list ^ item)
}

pub fn with_entry(object: u64, key: &str, value: u64) -> u64 {
    scatter(hash_text(key) ^ value).wrapping_add(object)
}

/// It leaves out the key that holds it.
pub fn hash(value: &Value) -> u64 {
    match value {
        Value::Number(number) => scatter(key_of_number(number.as_f64().unwrap_or_default())),
        Value::Array(items) => items.iter().map(hash).fold(EMPTY_LIST, with_item),
        Value::Object(entries) => {
            let entries = entries.iter().filter(|(key, _)| *key != "checksum");
            entries.fold(EMPTY_OBJECT, |object, (key, value)| with_entry(object, key, hash(value)))
        }
        other => hash_text(&other.to_string()),
    }
}

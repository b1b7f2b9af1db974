//! What the fields of an Arrow schema hold.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Schema};
use unbend::source::{Field, Kind, Storage};
use unbend::words::quoted;
use unbend::{Error, Result};

use super::{convert, temporal};
use crate::guard::guarded;

/// The key that marks a column of bytes as 128-bit integers. Its value says whether they are signed.
pub const WIDE_INTEGERS: &str = "unbend.int128";

/// The columns' names. The unnamed index of pandas or Dask holds row names.
pub fn names(schema: &Schema) -> Vec<String> {
    let is_index = |name: &str| name.starts_with("__index_level_") || name == "__null_dask_index__";
    schema
        .fields()
        .iter()
        .map(|field| if is_index(field.name()) { String::new() } else { field.name().clone() })
        .collect()
}

/// `first` gives the column's first values, if their dictionary holds the order of an ordered categorical.
pub fn field(field: &arrow_schema::Field, first: impl FnOnce() -> Result<Option<ArrayRef>>) -> Result<Option<Field>> {
    let kind = match field.data_type() {
        DataType::Null => return Ok(None),
        _ if field.metadata().contains_key(WIDE_INTEGERS) => Kind::Number,
        DataType::Dictionary(_, values) if **values == DataType::Boolean => Kind::Boolean,
        DataType::Boolean => Kind::Boolean,
        DataType::Float32 => return Ok(Some(Field { storage: Storage::Single, ..Kind::Number.into() })),
        date if temporal::is_date(date) || temporal::frequency(field).is_some() => Kind::Date,
        DataType::Dictionary(_, values) if temporal::is_date(values) => Kind::Date,
        numeric if numeric.is_numeric() || matches!(numeric, DataType::Duration(_)) => Kind::Number,
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Dictionary(..) => Kind::Text,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => Kind::Text,
        temporal if temporal.is_temporal() => Kind::Text,
        other => {
            return Err(Error::new(format!(
                "column {} has the type {other}, which cannot be modelled",
                quoted(field.name())
            ))
            .with_hint("leave it out of the formula"));
        }
    };
    let order = match enum_levels(field) {
        None if field.dict_is_ordered() == Some(true) => first()?
            .as_ref()
            .and_then(|array| array.as_any_dictionary_opt())
            .map(|dictionary| convert::labels(dictionary.values()))
            .transpose()?,
        listed => listed,
    };
    let mut own = Field { order: order.unwrap_or_default(), ..kind.into() };
    if matches!(field.data_type(), DataType::Dictionary(_, values) if **values == DataType::Float32) {
        own = own.of_singles();
    }
    Ok(Some(own))
}

/// The levels of a polars `Enum`, whose dictionary in a file may hold only some. They are written as `3;low4;high`.
fn enum_levels(field: &arrow_schema::Field) -> Option<Vec<String>> {
    let metadata = field.metadata();
    let (mut rest, mut levels) =
        (metadata.get("_PL_ENUM_VALUES2").or(metadata.get("_PL_ENUM_VALUES"))?.as_str(), Vec::new());
    while let Some((length, after)) = rest.split_once(';') {
        let level;
        (level, rest) = after.split_at_checked(length.parse().ok()?)?;
        levels.push(level.to_owned());
    }
    Some(levels)
}

/// A stored schema, in which polars' 128-bit integers, which Arrow lacks, are taken as their 16 bytes.
pub fn with_wide_integers(stored: arrow_ipc::Schema<'_>) -> Result<Schema> {
    let field = |field: arrow_ipc::Field<'_>| match field
        .type_as_int()
        .map(|integer| (integer.bitWidth(), integer.is_signed()))
    {
        Some((128, is_signed)) => {
            let bytes = arrow_schema::Field::new(field.name().unwrap_or_default(), DataType::FixedSizeBinary(16), true);
            Ok(bytes.with_metadata([(WIDE_INTEGERS.to_owned(), is_signed.to_string())]))
        }
        _ => guarded(|| Ok(field.into())),
    };
    Ok(Schema::new(stored.fields().into_iter().flatten().map(field).collect::<Result<Vec<_>>>()?))
}

/// The note for a table with durations.
pub fn durations_note(schema: &Schema) -> Option<String> {
    let durations = schema.fields().iter().filter(|field| matches!(field.data_type(), DataType::Duration(_)));
    let names: Vec<_> = durations.map(|field| field.name()).collect();
    (!names.is_empty()).then(|| format!("Durations are read as days: {}.", unbend::words::list(names)))
}

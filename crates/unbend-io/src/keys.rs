//! The columns that folders such as `year=2024` give their files.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use unbend::source::{Column, Field, Kind, MISSING, Moment, Storage, Want, find_column, level_of};
use unbend::{Error, Result, words};

use crate::ReadOptions;
use crate::folders::Listed;
use crate::text::{has_leading_zero, is_long_integer};

/// The one value that a file has in all the rows of a column, with the type that it shows, or none.
#[derive(Clone, Default)]
pub struct Key(Option<(String, Field)>);

impl Key {
    /// The keys of each of the `files`, by name, as `options` would have them read.
    pub fn of_each(files: &[Listed], options: &ReadOptions) -> Vec<Vec<(String, Self)>> {
        // Folders are apart for a reason, so two spellings of one number are two codes.
        let (mut spellings, mut coded) = (HashMap::default(), HashSet::default());
        for (name, value) in files.iter().flat_map(|file| &file.keys) {
            if let Some(number) = value.as_ref().and_then(|value| value.parse().ok())
                && *spellings.entry((name, level_of(number))).or_insert(value) != value
            {
                coded.insert(name);
            }
        }
        let key = |(name, value): &(String, Option<String>)| {
            let is_text = options.text.iter().any(|own| find_column(std::slice::from_ref(name), own).is_ok());
            let typed = |value: &String| {
                (value.clone(), if is_text { Kind::Text.into() } else { field_of(value, coded.contains(name)) })
            };
            let is_missing = |value: &String| {
                options.na.contains(value) || value.parse().is_ok_and(|own| options.missing_numbers().contains(&own))
            };
            (name.clone(), Self(value.as_ref().filter(|value| !is_missing(value)).map(typed)))
        };
        files.iter().map(|file| file.keys.iter().map(key).collect()).collect()
    }

    pub fn field(&self) -> Option<Field> {
        self.0.as_ref().map(|(_, field)| field.clone())
    }

    /// Whether the value would lose something if it were copied as a number.
    pub fn needs_spellings(&self) -> bool {
        self.0.as_ref().is_some_and(|(value, field)| *field != Kind::Number.into() || is_long_integer(value.as_bytes()))
    }

    pub fn column(&self, want: Want, rows: usize) -> Result<Column<'static>> {
        let Some((value, field)) = &self.0 else {
            return Ok(match want {
                Want::Numbers | Want::Verbatim => Column::Numbers(vec![f64::NAN; rows].into()),
                _ => Column::Labels { codes: vec![MISSING; rows].into(), labels: Arc::default() },
            });
        };
        let is_counted = matches!(want, Want::Numbers | Want::Verbatim)
            || want == Want::Levels && !is_long_integer(value.as_bytes());
        match value.parse().ok().filter(|_| is_counted && field.kind == Kind::Number) {
            Some(number) => Ok(Column::Numbers(vec![number; rows].into())),
            None if want == Want::Numbers => {
                Err(Error::new(format!("its folder gives {} where a number is needed", words::quoted(value))))
            }
            None => {
                let label = if field.kind == Kind::Boolean { value.to_uppercase() } else { value.clone() };
                Ok(Column::Labels { codes: vec![0; rows].into(), labels: Arc::new(vec![label]) })
            }
        }
    }
}

/// The type that one value shows, in a column whose numbers may be codes.
fn field_of(value: &str, are_codes: bool) -> Field {
    match value {
        "true" | "false" | "True" | "False" => Kind::Boolean.into(),
        _ if value.parse().is_ok_and(f64::is_finite) => {
            let storage = if are_codes || has_leading_zero(value.as_bytes()) { Storage::Codes } else { Storage::Plain };
            Field { storage, ..Kind::Number.into() }
        }
        _ if Moment::is_written_in(value) => Kind::Date.into(),
        _ => Kind::Text.into(),
    }
}

//! Giving the columns that are copied beside results the types that they had.

use std::collections::HashMap;

use arrow_array::{Array, ArrayRef, make_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Schema};
use unbend::RowPlan;

use super::temporal::frequency;

/// The Arrow types of some columns, by name. The library itself knows only numbers, text and booleans.
#[derive(Clone, Debug, Default)]
pub struct Types(HashMap<String, DataType>);

impl Types {
    /// Those of `schema` that a column can be turned back into without loss.
    pub(crate) fn of(schema: &Schema) -> Self {
        let is_restorable = |data_type: &DataType| match data_type {
            DataType::Null
            | DataType::Decimal128(..)
            | DataType::Float32
            | DataType::Date32
            | DataType::Timestamp(..)
            | DataType::Time32(_)
            | DataType::Time64(_) => true,
            other => other.is_integer(),
        };
        // A period is stored as a count, but copied as the moment at which it starts.
        let fields =
            schema.fields().iter().filter(|field| is_restorable(field.data_type()) && frequency(field).is_none());
        Self(fields.map(|field| (field.name().clone(), field.data_type().clone())).collect())
    }

    /// Those that hold the values of `other` too. A column of nothing but nulls agrees with any type.
    pub(crate) fn shared_with(self, mut other: Self) -> Self {
        let shared = |(name, own): (String, DataType)| match (own, other.0.remove(&name)?) {
            (own, other) if own == other => Some((name, own)),
            (DataType::Null, known) | (known, DataType::Null) => Some((name, known)),
            (own, other) => (own.is_signed_integer() && other.is_signed_integer()).then_some((name, DataType::Int64)),
        };
        Self(self.0.into_iter().filter_map(shared).collect())
    }

    /// The columns that `plan` copies, by their names in its output. One whose type is unknown has that of nulls.
    #[must_use]
    pub fn kept_by(&self, plan: &RowPlan) -> Self {
        let known = |name: &str| self.0.get(name).cloned().unwrap_or(DataType::Null);
        Self(plan.kept().map(|(name, shown)| (shown.to_owned(), known(name))).collect())
    }

    /// Whether the column `name` of the output is a copy. Its infinite values stay, where a result's stand for none.
    pub fn is_copied(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// `array` as the type of the column `name`, if that is known.
    pub(crate) fn restore(&self, name: &str, array: ArrayRef) -> Result<ArrayRef, ArrowError> {
        let strictly = CastOptions { safe: false, ..Default::default() };
        match self.0.get(name) {
            None | Some(DataType::Null) => Ok(array),
            // Instants were written in UTC, which is how Arrow holds them in any zone.
            Some(zoned @ DataType::Timestamp(unit, Some(_))) => {
                let instants = cast_with_options(&array, &DataType::Timestamp(*unit, None), &strictly)?;
                Ok(make_array(instants.to_data().into_builder().data_type(zoned.clone()).build()?))
            }
            Some(data_type) => cast_with_options(&array, data_type, &strictly),
        }
    }
}

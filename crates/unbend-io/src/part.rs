//! What every format offers.

use unbend::source::{Column, DateOrder, Field, Reader, Source, Wanted};
use unbend::{Result, Table};

use crate::Types;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Workbook,
    /// One whose columns have types of their own.
    Typed,
}

/// One file.
pub trait Part: Send + Sync {
    fn names(&self) -> &[String];
    /// A column's type, or `None` if it has no value to tell by.
    fn field(&self, column: usize) -> Result<Option<Field>>;
    fn size(&self) -> u64;
    fn readers(&self, wanted: Vec<Wanted>, count: usize) -> Result<Vec<Box<dyn Reader + '_>>>;
    /// Whether a column would lose something if it were copied as numbers.
    fn needs_spellings(&self, _column: usize) -> Result<bool> {
        Ok(false)
    }

    /// Which of the day and the month comes first in a column of dates, if that was given or some date shows it.
    fn date_order(&self, _column: usize) -> Result<Option<DateOrder>> {
        Ok(None)
    }

    /// Whether reading its columns again costs much more than copying them does.
    fn is_slow(&self) -> bool {
        false
    }

    fn format(&self) -> Format {
        Format::Typed
    }

    fn types(&self) -> Types {
        Types::default()
    }
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Part for Table<'static> {
    fn names(&self) -> &[String] {
        Source::names(self)
    }

    fn field(&self, column: usize) -> Result<Option<Field>> {
        Source::field(self, column).map(Some)
    }

    fn size(&self) -> u64 {
        Source::size(self)
    }

    fn readers(&self, wanted: Vec<Wanted>, count: usize) -> Result<Vec<Box<dyn Reader + '_>>> {
        self.readers_for(&wanted, count)
    }
}

/// A column of text, in which an empty value is missing.
pub fn filled_text<S: AsRef<str>>(values: impl IntoIterator<Item = Option<S>>) -> Column<'static> {
    Column::text(values.into_iter().map(|value| value.filter(|value| !value.as_ref().is_empty())))
}

//! A column from a list of Python objects.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use unbend::source::{Column, Kind, LONG, Moment, level_of};
use unbend::{Error, words};

use crate::call::exception;

/// What a list holds.
pub struct Cells {
    pub kind: Kind,
    /// The values of that kind.
    pub values: Column<'static>,
    /// The cells of any other, each with its row.
    pub odd: Vec<(usize, Error)>,
    /// The values as levels, if those differ.
    pub levels: Option<Column<'static>>,
}

pub fn read(name: &str, cells: &[Bound<'_, PyAny>]) -> PyResult<Cells> {
    let fault = |row: usize, what: &str, hint: String| -> PyResult<Error> {
        let message = format!("column {} holds {} {what}", words::quoted(name), cells[row].repr()?);
        Ok(Error::new(message).at_row(row as u64 + 1).in_column(name).with_hint(hint))
    };
    let mut read = Vec::with_capacity(cells.len());
    for (row, object) in cells.iter().enumerate() {
        let Some(cell) = Cell::of(object)? else {
            let hint = "convert the column to numbers or text".into();
            return Err(exception(fault(row, "where a number, text or a boolean is needed", hint)?));
        };
        read.push(cell);
    }
    let count = |kind: &Kind| read.iter().filter(|cell| cell.kind() == Some(*kind)).count();
    let kind = [Kind::Boolean, Kind::Text, Kind::Number].into_iter().max_by_key(count).unwrap_or(Kind::Number);
    let is_odd = |cell: &Cell<'_>| cell.kind().is_some_and(|own| own != kind);
    let own = || read.iter().map(|cell| if is_odd(cell) { &Cell::Missing } else { cell });
    let values = match kind {
        Kind::Number => Column::Numbers(own().map(Cell::number).collect()),
        Kind::Boolean => Column::booleans(own().map(|cell| cell.kind().map(|_| cell.number() == 1.0))),
        _ => Column::text(own().map(Cell::label)),
    };
    let among = match kind {
        Kind::Number => "among numbers",
        Kind::Boolean => "among booleans",
        _ => "among text",
    };
    let hint = format!("correct the cell, or write factor({name}) if the values are levels");
    let odd = (0..read.len()).filter(|&row| is_odd(&read[row])).map(|row| Ok((row, fault(row, among, hint.clone())?)));
    let odd = odd.collect::<PyResult<Vec<_>>>()?;
    let has_levels = !odd.is_empty() || read.iter().any(|cell| matches!(cell, Cell::Long(..)));
    // A time of day or an identifier is no date, and neither is what was given as text.
    let is_date = |(cell, object): (&Cell<'_>, &Bound<'_, PyAny>)| {
        cell.label().is_none_or(|label| !object.is_instance_of::<PyString>() && Moment::is_written_in(&label))
    };
    let kind = if kind == Kind::Text && read.iter().zip(cells).all(is_date) { Kind::Date } else { kind };
    Ok(Cells { kind, values, odd, levels: has_levels.then(|| Column::text(read.iter().map(Cell::label))) })
}

enum Cell<'a> {
    Missing,
    Number(f64),
    /// A long whole number, with its digits.
    Long(f64, Box<str>),
    Text(Cow<'a, str>),
    Boolean(bool),
}

impl<'a> Cell<'a> {
    /// The value of an object, unless it is of a type that cannot be modelled.
    fn of(object: &'a Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let number = || {
            Some(match object.extract::<f64>().ok()? {
                value if value.is_nan() => Self::Missing,
                value if value.abs() < LONG => Self::Number(value),
                value => {
                    let digits =
                        (!object.is_instance_of::<PyFloat>()).then(|| object.call_method0("__int__").ok()).flatten();
                    digits.map_or(Self::Number(value), |digits| Self::Long(value, digits.to_string().into()))
                }
            })
        };
        if let Ok(text) = object.cast::<PyString>() {
            let text = text.to_str()?;
            return Ok(Some(if text.is_empty() { Self::Missing } else { Self::Text(text.into()) }));
        }
        Ok(if object.is_none() {
            Some(Self::Missing)
        } else if object.is_instance_of::<PyBool>() {
            Some(Self::Boolean(object.is_truthy()?))
        } else if object.is_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>() {
            number()
        } else {
            // By name, so that neither pandas nor NumPy need be imported.
            match object.get_type().name()?.to_str()? {
                "NAType" | "NaTType" => Some(Self::Missing),
                "bool" | "bool_" => Some(Self::Boolean(object.is_truthy()?)),
                "date" | "datetime" | "time" | "Timestamp" => {
                    Some(Self::Text(object.call_method0("isoformat")?.extract::<String>()?.into()))
                }
                "Period" => Some(Self::Text(
                    object.getattr("start_time")?.call_method0("isoformat")?.extract::<String>()?.into(),
                )),
                "UUID" => Some(Self::Text(object.to_string().into())),
                "complex64" | "complex128" | "datetime64" | "timedelta64" | "ndarray" => None,
                _ => number(),
            }
        })
    }

    fn kind(&self) -> Option<Kind> {
        match self {
            Self::Missing => None,
            Self::Number(_) | Self::Long(..) => Some(Kind::Number),
            Self::Text(_) => Some(Kind::Text),
            Self::Boolean(_) => Some(Kind::Boolean),
        }
    }

    fn number(&self) -> f64 {
        match *self {
            Self::Number(value) | Self::Long(value, _) => value,
            Self::Boolean(flag) => f64::from(flag),
            _ => f64::NAN,
        }
    }

    fn label(&self) -> Option<Cow<'_, str>> {
        match *self {
            Self::Missing => None,
            Self::Number(value) => Some(level_of(value).into()),
            Self::Long(_, ref digits) => Some(Cow::Borrowed(digits)),
            Self::Text(ref text) => Some(Cow::Borrowed(text)),
            Self::Boolean(flag) => Some(if flag { "TRUE" } else { "FALSE" }.into()),
        }
    }
}

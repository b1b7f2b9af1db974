//! What an analysis asks of a column, and the steps that make every source answer alike.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Column, Fault, Field, MISSING, Moment, NoDate, Storage, Tidying, Want, level_of};
use crate::Error;
use crate::words::quoted;

/// A column that a pass reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub name: String,
    pub want: Want,
    pub tidying: Tidying,
    /// The fitted column, where its levels are not the plain numbers that other data may hold for them.
    pub fitted: Option<Arc<Field>>,
}

impl Request {
    /// The level that a label stands for.
    fn level<'a>(&'a self, label: &'a str) -> Cow<'a, str> {
        match self.fitted.as_ref().and_then(|fitted| Some((fitted, label.parse::<f64>().ok()?))) {
            Some((fitted, number)) if fitted.storage == Storage::Single => level_of(fitted.as_level(number)).into(),
            Some((fitted, _)) if let Some(own) = fitted.label_coded(label) => own.into(),
            _ => self.tidying.apply(label),
        }
    }
}

/// Meets one request with the columns that a source delivers. The runs of a chunk mostly share their labels, so what
/// was made of the last ones is kept.
pub struct Answering<'a> {
    request: &'a Request,
    delivered: Arc<Vec<String>>,
    tidied: Arc<Vec<String>>,
    has_blanks: bool,
    dates: Vec<Result<f64, NoDate>>,
}

impl<'a> Answering<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, delivered: Arc::default(), tidied: Arc::default(), has_blanks: false, dates: Vec::new() }
    }

    /// `column` as it was requested. `fault` is told of each row whose date cannot be read.
    pub fn answer<'c>(&mut self, column: &'c Column<'_>, mut fault: impl FnMut(usize, Error)) -> Column<'c> {
        let (Request { name, want, .. }, Column::Labels { codes, labels }) = (self.request, column) else {
            return match (&self.request.fitted, column) {
                (Some(fitted), Column::Numbers(numbers)) if fitted.storage == Storage::Single => {
                    Column::Numbers(numbers.iter().map(|&number| fitted.as_level(number)).collect())
                }
                (Some(_), Column::Numbers(numbers)) => {
                    let level =
                        |&number: &f64| (!number.is_nan()).then(|| self.request.level(&level_of(number)).into_owned());
                    Column::text(numbers.iter().map(level))
                }
                _ => column.slice(0..column.len()),
            };
        };
        if !Arc::ptr_eq(labels, &self.delivered) {
            (self.delivered, self.tidied) = (labels.clone(), labels.clone());
            if want.is_numeric() {
                self.dates = labels
                    .iter()
                    .map(|label| Moment::read_period(label, None).map(|date| want.of_moment(date)))
                    .collect();
            } else if labels.iter().any(|label| self.request.level(label) != *label) {
                self.tidied = Arc::new(labels.iter().map(|label| self.request.level(label).into_owned()).collect());
            }
            self.has_blanks = !Arc::ptr_eq(labels, &self.tidied) && self.tidied.iter().any(String::is_empty);
        }
        if !want.is_numeric() {
            let unless_blank =
                |&code: &u32| if self.tidied.get(code as usize).is_some_and(String::is_empty) { MISSING } else { code };
            let codes =
                if self.has_blanks { codes.iter().map(unless_blank).collect() } else { Cow::Borrowed(&**codes) };
            return Column::Labels { codes, labels: self.tidied.clone() };
        }
        let date = |(row, &code): (usize, &u32)| {
            self.dates.get(code as usize).copied().unwrap_or(Ok(f64::NAN)).unwrap_or_else(|cause| {
                let message =
                    format!("column {} holds {} {}", quoted(name), quoted(&labels[code as usize]), cause.complaint());
                fault(
                    row,
                    Error::new(message)
                        .in_column(name)
                        .with_hint("convert the column to dates, or write them as 2024-03-01"),
                );
                f64::NAN
            })
        };
        Column::Numbers(codes.iter().enumerate().map(date).collect())
    }
}

/// The first of some rows' `faults` that stops the analysis. `is_excused` is given a row and its unread columns.
pub fn first_unexcused(faults: &[Fault], is_excused: impl Fn(usize, &dyn Fn(usize) -> bool) -> bool) -> Option<&Fault> {
    let stands =
        |own: &&[Fault]| !is_excused(own[0].row, &|column| own.iter().any(|fault| fault.unread.contains(&column)));
    faults.chunk_by(|a, b| a.row == b.row).find(stands).map(|own| &own[0])
}

//! The files of statistical programs, which are read whole. A variable whose values all have labels is a factor, in the
//! order of its values.

pub mod sas;
pub mod spss;
pub mod stata;

use std::sync::Arc;

use unbend::source::{Column, Field, Kind, MISSING, Storage, level_of};

use crate::part::filled_text;

/// A variable of numbers, with NaN for those that are missing, where `label` gives the label of a value that has one.
/// Unless it `may_be_factor`, it stays numbers, and its labels wait for `factor()`.
fn numeric(
    values: Vec<f64>,
    storage: Storage,
    may_be_factor: bool,
    label: impl Fn(f64) -> Option<String>,
) -> (Field, Column<'static>) {
    let present = values.iter().filter(|value| !value.is_nan());
    let mut codes: Vec<_> =
        present.copied().filter(|&value| label(value).is_some_and(|label| !label.trim().is_empty())).collect();
    let is_whole = codes.len() == values.iter().filter(|value| !value.is_nan()).count();
    codes.sort_by(f64::total_cmp);
    codes.dedup();
    let labels: Vec<_> = codes.iter().filter_map(|&code| label(code)).collect();
    if codes.is_empty() || !is_whole {
        let storage = if codes.is_empty() || matches!(storage, Storage::Elapsed { .. }) {
            storage
        } else {
            Storage::Annotated(codes.into_iter().zip(labels).collect())
        };
        return (Field { storage, ..Kind::Number.into() }, Column::Numbers(values.into()));
    }
    let order = told_apart(&labels, |place| level_of(codes[place]));
    if !may_be_factor {
        return (
            Field { kind: Kind::Number, order, storage: Storage::Labelled(codes) },
            Column::Numbers(values.into()),
        );
    }
    let place = |value: &f64| if value.is_nan() { MISSING } else { codes.partition_point(|code| code < value) as u32 };
    let column = Column::Labels { codes: values.iter().map(place).collect(), labels: Arc::new(order.clone()) };
    (Field { kind: Kind::Text, order, storage: Storage::Labelled(codes) }, column)
}

/// Codes that share a label are still different levels, so each has its code added to it.
fn told_apart(labels: &[String], code: impl Fn(usize) -> String) -> Vec<String> {
    let (mut uses, key) = (foldhash::HashMap::<_, u32>::default(), |label: &String| label.trim().to_lowercase());
    labels.iter().for_each(|label| *uses.entry(key(label)).or_default() += 1);
    let shown = |(place, label): (usize, &String)| {
        if uses[&key(label)] > 1 { format!("{label} ({})", code(place)) } else { label.clone() }
    };
    labels.iter().enumerate().map(shown).collect()
}

/// A variable of text, in which an empty value is missing.
fn textual<S: AsRef<str>>(values: impl IntoIterator<Item = Option<S>>) -> (Field, Column<'static>) {
    (Kind::Text.into(), filled_text(values))
}

/// A variable of days since 1970-01-01.
fn dates(days: Vec<f64>) -> (Field, Column<'static>) {
    (Kind::Date.into(), Column::Numbers(days.into()))
}

/// Stata and SAS count from the start of 1960, which is this many days after that of 1970.
const EPOCH: f64 = -3653.0;

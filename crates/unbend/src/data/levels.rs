//! The order of a factor's levels, and what is worth remarking in them.

use std::cmp::Ordering;

use foldhash::HashMap;

use super::{DateOrder, Moment};
use crate::numeric::Ordered;
use crate::words::{list, quoted};
use crate::{Error, Result};

/// The indexes of `labels` in level order: the data's own, else by value if all are numbers, else by code point.
pub fn level_order(labels: &[String], own_order: &[String]) -> Vec<usize> {
    let own_order = if labels.len() > 1 { own_order } else { &[] };
    let own: HashMap<&str, usize> = own_order.iter().enumerate().map(|(rank, label)| (label.as_str(), rank)).collect();
    let numbers: Option<Vec<f64>> = labels.iter().map(|label| label.parse().ok()).collect();
    let mut order: Vec<_> = (0..labels.len()).collect();
    order.order_by(|&a, &b| {
        let rank = |index: usize| own.get(labels[index].as_str()).copied().unwrap_or(usize::MAX);
        let by_value = numbers.as_ref().map_or(Ordering::Equal, |numbers| numbers[a].total_cmp(&numbers[b]));
        rank(a).cmp(&rank(b)).then(by_value).then_with(|| labels[a].cmp(&labels[b]))
    });
    order
}

/// The pairs of `levels` that differ only in case, as a message lists them, if there are any.
pub fn twins(levels: &[String]) -> Option<String> {
    let mut seen = HashMap::default();
    let pair =
        |level| Some(format!("{} beside {}", quoted(seen.insert(super::source::folded(level), level)?), quoted(level)));
    let twins: Vec<_> = levels.iter().map(String::as_str).filter_map(pair).collect();
    (!twins.is_empty()).then(|| list(twins))
}

/// A note on such levels of `name`.
pub fn twins_note(name: &str, levels: &[String]) -> Option<String> {
    twins(levels).map(|twins| format!("{name} has levels that differ only in case, and are kept apart: {twins}."))
}

/// Refuses levels of `name` that spell one date in two ways. [`Tidying::Date`](super::Tidying::Date) cannot merge those
/// that have the year last, since a single such date may not show which is its day and which its month.
pub fn reject_date_twins<'a>(
    name: impl std::fmt::Display,
    levels: impl Iterator<Item = &'a str> + Clone,
) -> Result<()> {
    let doubtful: Vec<_> = levels.clone().filter(|level| Moment::has_year_last(level)).collect();
    if doubtful.is_empty() {
        return Ok(());
    }
    let refusal = |what: &str, one: &str, other: &str| {
        Err(Error::new(format!("{name} holds {} beside {}, {what}", quoted(one), quoted(other))).with_hint(format!(
            "write all its dates in one way; in a formula, factor(days({name})) reads each by its own file"
        )))
    };
    let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
    let against = orders.map(|order| doubtful.iter().find(|level| Moment::read(level, Some(order)).is_err()));
    if let [Some(one), Some(other)] = against {
        return refusal("with the day and the month the other way round", one, other);
    }
    for (order, _) in orders.into_iter().zip(against).filter(|(_, against)| against.is_none()) {
        let mut seen = HashMap::default();
        for level in levels.clone() {
            let moment = Moment::read(level, Some(order)).ok();
            if let Some(twin) = moment.and_then(|moment| seen.insert((moment.clock, moment.offset), level)) {
                return refusal("which spell the same date", twin, level);
            }
        }
    }
    Ok(())
}

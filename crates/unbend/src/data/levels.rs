//! The order of a factor's levels, and what is worth remarking in them.

use std::cmp::Ordering;

use foldhash::HashMap;

use crate::numeric::Ordered;
use crate::words::{list, quoted};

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

//! The order of a factor's levels, and what is worth remarking in them.

use std::cmp::Ordering;

use foldhash::HashMap;

/// The indexes of `labels` in level order: the data's own, else by value if all are numbers, else by code point.
pub fn level_order(labels: &[String], own_order: &[String]) -> Vec<usize> {
    let own: HashMap<&str, usize> = own_order.iter().enumerate().map(|(rank, label)| (label.as_str(), rank)).collect();
    let numbers: Option<Vec<f64>> = labels.iter().map(|label| label.parse().ok()).collect();
    let mut order: Vec<_> = (0..labels.len()).collect();
    order.sort_by(|&a, &b| {
        let rank = |index: usize| own.get(labels[index].as_str()).copied().unwrap_or(usize::MAX);
        let by_value = numbers.as_ref().map_or(Ordering::Equal, |numbers| numbers[a].total_cmp(&numbers[b]));
        rank(a).cmp(&rank(b)).then(by_value).then_with(|| labels[a].cmp(&labels[b]))
    });
    order
}

/// Whether `label` starts like 2024-03-01, 1/3/2024 or 01.03.24.
pub fn looks_like_date(label: &str) -> bool {
    let date = label.split([' ', 'T']).next().unwrap_or_default();
    let is_number = |part: &str| (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    ['-', '/', '.'].into_iter().any(|mark| date.split(mark).count() == 3 && date.split(mark).all(is_number))
}

/// A note on the levels of `name` that differ only in case or outer spaces, if there are any.
pub fn twins_note(name: &str, levels: &[String]) -> Option<String> {
    let mut seen = HashMap::default();
    let pair = |level| {
        Some(format!(
            "{} beside {}",
            crate::words::quoted(seen.insert(super::source::folded(level), level)?),
            crate::words::quoted(level)
        ))
    };
    let twins: Vec<_> = levels.iter().map(String::as_str).filter_map(pair).collect();
    (!twins.is_empty()).then(|| {
        format!(
            "{name} has levels that differ only in case, outer spaces or Unicode form, and are kept apart: {}.",
            crate::words::list(twins)
        )
    })
}

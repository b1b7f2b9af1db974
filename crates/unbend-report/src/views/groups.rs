//! The view of a result for each group.

use std::collections::HashSet;

use unbend::Answer;
use unbend::results::{About, GroupTests, Groups};
use unbend::words::{count, number, p_clause};

use super::{Invocation, View, notes, title};
use crate::document::{Document, Part, UNDEFINED, cell};

/// With more groups, a table stands for their full results.
pub(crate) const IN_FULL: usize = 12;

pub(crate) fn tests(document: &mut Document, tests: &GroupTests) {
    let judged = |p: Option<f64>, same: &str, apart: &str| {
        p.map_or(String::new(), |p| format!(", {}: {}", p_clause(p), if p < 0.05 { apart } else { same }))
    };
    let common = tests.common_lambda.as_ref().map(|test| {
        let verdict = judged(test.p_value, "one power will do", "the groups need different powers");
        format!(
            "A common λ is {}; LR = {} on {} df{verdict}.",
            number(test.estimate, 4),
            cell(test.lr, 4),
            count(test.df)
        )
    });
    let equal = tests.equal_coefficients.as_ref().map(|test| {
        let verdict = judged(test.p_value, "no sign that the groups differ", "the groups differ");
        format!(
            "Equal coefficients: F = {} on {} and {} df{verdict}.",
            cell(test.f, 4),
            count(test.df),
            count(test.df_residual)
        )
    });
    if common.is_some() || equal.is_some() {
        document.heading("Across the groups").push(Part::Lines(common.into_iter().chain(equal).collect()));
    }
}

/// Whether the groups share a power and an equation, in plain words.
pub(crate) fn sentences(tests: &GroupTests) -> Vec<String> {
    let power = tests.common_lambda.as_ref().and_then(|test| {
        Some(match test.p_value? {
            p @ ..0.05 => format!("The groups need different powers ({}).", p_clause(p)),
            p => format!("The groups can share one power, λ = {} ({}).", number(test.estimate, 3), p_clause(p)),
        })
    });
    let equation = tests.equal_coefficients.as_ref().and_then(|test| {
        Some(match test.p_value? {
            p @ ..0.05 => format!("The groups need equations of their own ({}).", p_clause(p)),
            p => {
                format!("Nothing shows that the groups' equations differ ({}), so one may serve them all.", p_clause(p))
            }
        })
    });
    power.into_iter().chain(equation).collect()
}

/// The most values of each group that a table shows side by side.
const ACROSS: usize = 9;

/// A line for each group, if the results have a digest.
pub(crate) fn overview<T: View>(document: &mut Document, groups: &Groups<T>) -> bool {
    let digests: Vec<_> = groups
        .groups
        .iter()
        .map(|group| {
            group.result.as_ref().map(|result| (result.about().map_or(0, |about| about.rows.used), result.digest()))
        })
        .collect();
    let (mut names, mut seen) = (Vec::new(), HashSet::new());
    for (name, _) in digests.iter().flatten().flat_map(|(_, digest)| digest) {
        names.extend(seen.insert(name).then_some(name.as_str()));
    }
    if names.is_empty() {
        return false;
    }
    // A few groups with many terms read better as columns.
    let is_turned = names.len() > ACROSS && groups.groups.len() <= ACROSS;
    let omitted = names.split_off(if is_turned { names.len() } else { names.len().min(ACROSS) });
    let header: Vec<_> = [groups.by.as_str(), "rows"].into_iter().chain(names).map(str::to_owned).collect();
    let rows = groups.groups.iter().zip(&digests).map(|(group, digest)| -> Vec<_> {
        let value = |name: &String| {
            digest
                .iter()
                .flat_map(|(_, digest)| digest)
                .find(|(own, _)| own == name)
                .map_or(UNDEFINED, |(_, value)| value)
                .to_owned()
        };
        let rows = digest.as_ref().map_or(UNDEFINED.into(), |(rows, _)| count(*rows));
        [group.group.clone(), rows].into_iter().chain(header[2..].iter().map(value)).collect()
    });
    if is_turned {
        let columns: Vec<_> = std::iter::once(header.clone()).chain(rows).collect();
        let line = |index: usize| columns.iter().map(|column| column[index].clone()).collect::<Vec<_>>();
        document.table(&line(0), 1, (1..header.len()).map(line));
    } else {
        document.table(&header, 1, rows);
    }
    if !omitted.is_empty() {
        document.aside(format!("The table has no room for {}.", unbend::words::list(omitted)));
    }
    true
}

impl<T: View> View for Answer<T> {
    fn about(&self) -> Option<&About> {
        match self {
            Self::One(result) => result.about(),
            Self::Groups(groups) => Some(&groups.about),
        }
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        let groups = match self {
            Self::One(result) => return result.body(document, invocation),
            Self::Groups(groups) => groups,
        };
        let in_full = !overview(document, groups) || groups.groups.len() <= IN_FULL;
        groups.tests.iter().for_each(|own| tests(document, own));
        let failures: Vec<_> = groups
            .groups
            .iter()
            .filter_map(|group| Some(format!("{} = {}: {}", groups.by, group.group, group.error.as_ref()?)))
            .take(50)
            .collect();
        if !failures.is_empty() {
            document.heading("Groups without a result").push(Part::Bullets(failures));
        }
        if !in_full {
            document.paragraph(invocation.interface.worded("With so many groups, only --json gives each in full."));
            return;
        }
        for (label, result) in self.each() {
            let name = format!("── {} = {}", groups.by, label.unwrap_or_default());
            result.about().into_iter().for_each(|about| {
                title(
                    document,
                    if about.formula == groups.about.formula {
                        name.clone()
                    } else {
                        format!("{name}: {}", about.formula)
                    },
                    about,
                )
            });
            result.body(document, invocation);
            result.about().into_iter().for_each(|about| notes(document, &about.notes, invocation));
        }
    }
}

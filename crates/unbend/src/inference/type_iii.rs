//! The hypotheses of type III tests: that a term has no effect, averaged equally over the levels of the factors that it
//! interacts with. They are those of sum-to-zero contrasts, and do not depend on any baseline.

use crate::design::{Design, Term};
use crate::fit::Regression;
use crate::words;

/// Linear combinations of the coefficients, each as its columns with their multipliers.
pub type Hypothesis = Vec<Vec<(usize, f64)>>;

/// A combination for each of the term's columns, unless it interacts with no factor and they are simply its
/// coefficients.
pub fn hypothesis(regression: &Regression, index: usize) -> Option<Hypothesis> {
    let Regression { design, layout, .. } = regression;
    let (term, is_numeric) = (&design.terms[index], |variable: &usize| design.variables[*variable].factor().is_none());
    // A term with the same numeric variables has a part in this one's averages, unless a contrast of this one cancels
    // it.
    let has_part = |other: &Term| {
        other.variables().filter(is_numeric).eq(term.variables().filter(is_numeric))
            && term.parts.iter().all(|part| !part.contrasts || other.has(part.variable))
    };
    let added = |other: &Term| other.variables().filter(|&variable| !term.has(variable)).collect::<Vec<_>>();
    let wider = design
        .terms
        .iter()
        .enumerate()
        .filter(|(_, other)| has_part(other))
        .map(|(place, other)| (place, added(other)));
    let wider: Vec<_> = wider.filter(|(_, added)| !added.is_empty()).collect();
    if wider.is_empty() {
        return None;
    }
    let own = layout.terms[index].clone();
    let mut rows: Hypothesis = own.clone().map(|column| vec![(column, 1.0)]).collect();
    for (other, added) in wider {
        let share = 1.0 / added.iter().map(|&variable| layout.levels[variable].len() as f64).product::<f64>();
        for (column, parts) in
            layout.terms[other].clone().filter_map(|column| Some((column, layout.parts(design, column)?.1)))
        {
            // Where the term compares levels with the baseline, a column of the baseline counts against each of them.
            let mut targets = vec![(Vec::new(), share)];
            for part in &term.parts {
                let level = parts.iter().find(|(variable, _)| *variable == part.variable).map(|(_, level)| *level);
                let (levels, sign) = match (part.contrasts, level) {
                    (_, None) => (0..layout.levels[part.variable].len(), 1.0),
                    (true, Some(0)) => (1..layout.levels[part.variable].len(), -1.0),
                    (_, Some(level)) => (level..level + 1, 1.0),
                };
                let extended = |(place, share): &(Vec<_>, f64)| {
                    levels
                        .clone()
                        .map(|level| ([&place[..], &[(part.variable, level)]].concat(), sign * share))
                        .collect::<Vec<_>>()
                };
                targets = targets.iter().flat_map(extended).collect();
            }
            for (place, share) in targets {
                rows[layout.column(design, index, &place) - own.start].push((column, share));
            }
        }
    }
    Some(rows)
}

/// A note on the terms that are tested where a numeric predictor is 0, if there are any.
pub fn origin_note(design: &Design) -> Option<String> {
    let clause = |index: usize| {
        let term = &design.terms[index];
        let mut numeric: Vec<_> =
            design.terms.iter().filter(|other| other.contains(term)).flat_map(Term::variables).collect();
        numeric.retain(|&variable| !term.has(variable) && design.variables[variable].factor().is_none());
        numeric.sort_unstable();
        numeric.dedup();
        let zeros = numeric.iter().map(|&variable| format!("{} = 0", design.variables[variable].label));
        (!numeric.is_empty())
            .then(|| format!("{} at {}", design.terms[index].label, zeros.collect::<Vec<_>>().join(", ")))
    };
    let clauses: Vec<_> = (0..design.terms.len()).filter_map(clause).collect();
    (!clauses.is_empty()).then(|| {
        format!(
            "Type III tests {}. Where 0 is no typical value, center() the predictor, or use type II.",
            words::list(clauses)
        )
    })
}

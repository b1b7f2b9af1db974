//! Which terms an unequal spread is estimated from, where no formula names them.
//!
//! Each term makes every prediction interval noisier, so the less there is against it, the more rows it needs.

use super::regressors::Regressors;
use crate::design::{Node, SpreadTerm};
use crate::fit::Regression;

/// The rows that each column needs: of the chief suspect, of the other suspects, of their curves, and of anything else.
const ROWS_A_COLUMN: [f64; 4] = [3.0, 8.0, 20.0, 50.0];

/// No term but a suspect is added beyond so many columns, which would slow every pass.
const WIDEST: usize = 48;

/// `suspects` are the variables that the spread seems to change with, the likeliest first.
pub fn spread_terms(regression: &Regression, regressors: &Regressors, suspects: &[usize]) -> Vec<SpreadTerm> {
    let Regression { design, layout, .. } = regression;
    let others = || (0..design.variables.len()).filter(|variable| !suspects.contains(variable));
    let curve = |variable: usize| {
        let own = regressors.predictors.iter().find(|own| own.variable == variable && own.degree == 2)?;
        match design.variables[variable].columns() {
            [(_, Node::Column(input))] if own.has_logarithm() => {
                Some(SpreadTerm::Logarithm(variable, regression.totals.inputs[*input].low))
            }
            [_] => Some(SpreadTerm::Square(variable, own.centre)),
            _ => None,
        }
    };
    let offsets = (0..design.offsets.len()).map(SpreadTerm::Offset);
    let interactions =
        (0..design.terms.len()).filter(|&term| design.terms[term].parts.len() > 1).map(SpreadTerm::Interaction);
    let tiers: [Vec<_>; 4] = [
        suspects.iter().copied().take(1).map(SpreadTerm::Variable).collect(),
        suspects.iter().copied().skip(1).map(SpreadTerm::Variable).chain(offsets).collect(),
        suspects.iter().copied().filter_map(curve).collect(),
        others().map(SpreadTerm::Variable).chain(interactions).chain(others().filter_map(curve)).collect(),
    ];
    let width = |term: SpreadTerm| match term {
        SpreadTerm::Variable(own) => {
            design.variables[own].columns().len().max(layout.levels[own].len().saturating_sub(1))
        }
        SpreadTerm::Interaction(own) => layout.terms[own].len(),
        _ => 1,
    };
    let (mut terms, mut columns) = (Vec::new(), 0);
    for (tier, candidates) in tiers.into_iter().enumerate() {
        let room = ((regression.rows() / ROWS_A_COLUMN[tier]) as usize).min(if tier < 2 { usize::MAX } else { WIDEST });
        for term in candidates {
            // A second large factor would make each step cubic in its levels.
            let is_affordable = width(term) <= 200 || columns <= 200;
            if width(term) > 0 && columns + width(term) <= room && is_affordable {
                columns += width(term);
                terms.push(term);
            }
        }
    }
    terms
}

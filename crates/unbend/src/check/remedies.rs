//! What to try when an assumption fails.

use super::curvature::Bend;
use super::findings::{Remedy, Suggestion};
use crate::design::{Family, Node};
use crate::model::Regression;

/// The command that runs `verb` on the same model.
pub fn command(regression: &Regression, verb: &'static str, options: &[&str]) -> Suggestion {
    Suggestion {
        verb,
        formula: regression.design.formula.clone(),
        options: options.iter().map(|&option| option.into()).collect(),
    }
}

/// An estimated power of the response, unless it has one already.
pub fn transform_response(regression: &Regression, otherwise: Remedy) -> Remedy {
    let design = &regression.design;
    if design.response.estimates_lambda() || !design.offsets.is_empty() {
        return otherwise;
    }
    let family = Family::for_values_from(regression.totals.original.low).name();
    let formula = format!("{family}({}) ~ {}", design.response.original_label, design.written_right_side);
    ("That points to the response's scale.".into(), Suggestion { formula, ..command(regression, "check", &[]) })
}

/// An estimated power for a positive predictor, and otherwise the `degree` that it lacks.
pub fn bend_predictor(regression: &Regression, variable: usize, degree: i32, bend: &Bend) -> Remedy {
    let design = &regression.design;
    let (label, node) = &design.variables[variable].columns()[0];
    let right_side = match node {
        Node::Column(input)
            if degree == 2
                && regression.totals.inputs[*input].low > 0.0
                && (bend.is_logarithm || is_monotone_in(regression, variable, bend.share)) =>
        {
            Some(design.right_side_with(|other| {
                if other == variable { format!("boxcox({label})") } else { design.variables[other].label.clone() }
            }))
        }
        Node::Orthogonal { .. } | Node::Power(..) => None,
        _ => Some(format!("{} + I({}^{degree})", design.written_right_side, crate::formula::enclosed(label))),
    };
    let suggestion = match right_side {
        Some(right_side) => Suggestion {
            formula: format!("{} ~ {right_side}", design.response.label),
            ..command(regression, "check", &[])
        },
        None => command(regression, "advise", &[]),
    };
    ("That points to the predictor's form.".into(), suggestion)
}

/// Whether the slope outweighs the bend, as it must for a power to straighten it.
fn is_monotone_in(regression: &Regression, variable: usize, share: f64) -> bool {
    let Regression { design, layout, estimate, solver, sse, .. } = regression;
    let term = design.terms.iter().position(|term| term.parts.len() == 1 && term.has(variable));
    let column = term.map_or(0, |term| layout.terms[term].start);
    estimate.coefficients[column].0.powi(2) * solver.column_spread(column).1 > 2.0 * share * sse
}

/// What a sentence calls a variable, where `None` is the fitted values.
pub fn name_of(regression: &Regression, variable: Option<usize>) -> &str {
    variable.map_or("the fitted values", |variable| &regression.design.variables[variable].label)
}

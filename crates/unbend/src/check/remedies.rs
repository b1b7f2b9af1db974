//! What to try when an assumption fails.

use super::curvature::Bend;
use super::findings::{Remedy, Suggestion};
use super::regressors::Regressors;
use crate::design::{Link, Node, PowerFamily, Robustness};
use crate::fit::Regression;
use crate::formula::Expr;

/// The command that runs `verb` on the same model.
pub fn command(regression: &Regression, verb: &'static str, options: &[&str]) -> Suggestion {
    Suggestion {
        verb,
        formula: regression.design.formula.to_string(),
        options: options.iter().map(|&option| option.into()).collect(),
    }
}

/// The command that looks for better scales: `advise`, or in a generalised model another link.
pub fn search_scales(regression: &Regression) -> Suggestion {
    let design = &regression.design;
    let Some(glm) = &design.response.glm else { return command(regression, "advise", &[]) };
    let link = match glm.link {
        Link::Logit | Link::Probit => Link::Cloglog,
        Link::Cloglog => Link::Logit,
        _ => Link::BoxCox,
    };
    match design.response.estimates_lambda() {
        true => command(regression, "report", &[]),
        false => Suggestion {
            formula: design.formula.with_response(glm.with_link(link)).to_string(),
            ..command(regression, "check", &[])
        },
    }
}

/// An estimated power of the response, unless it has one already.
pub fn transform_response(regression: &Regression, otherwise: Remedy) -> Remedy {
    let design = &regression.design;
    if design.response.estimates_lambda() || regression.glm.is_some() || !design.offsets.is_empty() {
        return otherwise;
    }
    let formula = regression.powered_formula().to_string();
    ("That points to the response's scale.".into(), Suggestion { formula, ..command(regression, "check", &[]) })
}

/// The terms of a `variance()` for the first few of `variables` that it lacks. A spread is usually a power of a
/// positive predictor.
pub fn terms_for_the_spread(regression: &Regression, regressors: &Regressors, variables: &[usize]) -> Vec<Expr> {
    let design = &regression.design;
    let term = |&variable: &usize| {
        let (own, is_wide) = (
            &design.variables[variable],
            regressors.predictors.iter().any(|own| own.variable == variable && own.has_logarithm()),
        );
        // The spread is given the line of a curve, which is as much of it as a reader can follow.
        let label = if own.power().is_some() || own.label.call_to(&["ns", "poly"]).is_some() {
            own.label.subject()
        } else {
            &own.label
        };
        let is_positive = own.power().is_some_and(|(power, _)| power.family == PowerFamily::BoxCox);
        let forms = [(is_wide || is_positive).then(|| Expr::call("log", [label.clone()])), Some(label.clone())];
        let has =
            |form: &Expr| design.variance.iter().flat_map(|variance| &variance.variables).any(|own| own.label == *form);
        forms.into_iter().flatten().find(|form| !has(form))
    };
    variables.iter().filter_map(term).take(3).collect()
}

/// A `variance()` with more `terms` or, failing that, the `robust` errors of this kind.
pub fn model_the_spread(regression: &Regression, terms: Vec<Expr>, robust: &str) -> Remedy {
    if terms.is_empty() || regression.glm.is_some() || regression.resistant.is_some() {
        let cause = if regression.glm.is_some() {
            "The family's variance does not suit these data"
        } else if regression.resistant.is_some() {
            "A resistant fit takes no variance()"
        } else {
            "No simple term of variance() would mend it"
        };
        let robust =
            (format!("{cause}: use robust standard errors."), command(regression, "fit", &["--robust", robust]));
        return allowed_for(regression, |_| true).unwrap_or(robust);
    }
    let formula = regression.design.with_variance(terms).to_string();
    ("Give the variance a model of its own.".into(), Suggestion { formula, ..command(regression, "fit", &[]) })
}

/// An estimated power for a positive predictor, and otherwise the `degree` that it lacks.
pub fn bend_predictor(regression: &Regression, variable: usize, degree: i32, bend: &Bend) -> Remedy {
    let design = &regression.design;
    let (label, node) = &design.variables[variable].columns()[0];
    let formula = match node {
        Node::Column(input)
            if degree == 2
                && regression.totals.inputs[*input].low > 0.0
                && (bend.is_logarithm
                    || regression.glm.is_none() && is_monotone_in(regression, variable, bend.share)) =>
        {
            let powered = |other: usize| {
                if other == variable {
                    Expr::call(if regression.glm.is_some() { "log" } else { "boxcox" }, [label.clone()])
                } else {
                    design.variables[other].label.clone()
                }
            };
            Some(design.formula.with_right(design.right_side_with(powered)))
        }
        Node::Spline { .. } => {
            let wider = Expr::call(
                "ns",
                [label.subject().clone(), (design.variables[variable].columns().len() as f64 + 2.0).into()],
            );
            Some(design.formula.with_right(design.right_side_with(|other| {
                if other == variable { wider.clone() } else { design.variables[other].label.clone() }
            })))
        }
        Node::Orthogonal { .. } | Node::Power(..) => None,
        _ => Some(design.formula.plus([Expr::call("I", [label.clone().raised(f64::from(degree))])])),
    };
    let suggestion = match formula {
        Some(formula) => Suggestion { formula: formula.to_string(), ..command(regression, "check", &[]) },
        None => search_scales(regression),
    };
    ("That points to the predictor's form.".into(), suggestion)
}

/// Whether the slope outweighs the bend, as it must for a power to straighten it.
fn is_monotone_in(regression: &Regression, variable: usize, share: f64) -> bool {
    let Regression { design, layout, estimate, information, deviance, .. } = regression;
    let term = design.terms.iter().position(|term| term.parts.len() == 1 && term.has(variable));
    let column = term.map_or(0, |term| layout.terms[term].start);
    estimate.coefficients[column].0.powi(2) * information.column_spread(column).1 > 2.0 * share * deviance
}

/// What a sentence calls a variable, where `None` is the fitted values.
pub fn name_of(regression: &Regression, variable: Option<usize>) -> String {
    variable.map_or("the fitted values".into(), |variable| {
        let label = &regression.design.variables[variable].label;
        label.call_to(&["ns"]).map_or(label, |_| label.subject()).to_string()
    })
}

/// The errors of the fit, if they already allow for a departure, as the remedy for it.
pub fn allowed_for(regression: &Regression, allows: impl Fn(Robustness) -> bool) -> Option<Remedy> {
    regression.sandwich.as_ref().filter(|sandwich| allows(sandwich.robustness))?;
    Some((
        "The robust errors that were asked for allow for that: keep them in every verb.".into(),
        command(regression, "fit", &[]),
    ))
}

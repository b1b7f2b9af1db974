//! The verdicts that only a generalised model has: on its dispersion and on its zeros.

use super::findings::{Outcome, Remedy, Suggestion};
use super::quantiles::Zeros;
use super::remedies::{allowed_for, command};
use super::statistics::ALARM;
use crate::design::Family;
use crate::fit::{Regression, Sampling};
use crate::numeric::distributions::t_tail;
use crate::words::{count, number, p_clause};

fn with_family(regression: &Regression, family: Family) -> Option<Suggestion> {
    let formula = regression.design.with_family(family)?.to_string();
    Some(Suggestion { formula, ..command(regression, "check", &[]) })
}

/// The verdict on the variance, where it does not rest on how the residuals' spread changes.
pub fn judge_dispersion(regression: &Regression, is_curved: bool) -> Option<Outcome> {
    if regression.is_binary() {
        return Some(Outcome::Untested("The variance of a single trial follows from its mean.".into()));
    }
    let (dispersion, family) = (regression.dispersion()?, regression.family()?);
    let Some(p_value) =
        dispersion.departure().filter(|_| dispersion.matters() || regression.sampling() == Some(Sampling::Frequencies))
    else {
        let is_all = regression.sampling() == Some(Sampling::Frequencies);
        return is_all.then(|| Outcome::Sound("The responses vary about as much as their family says.".into()));
    };
    let (noun, law) = if family == Family::Binomial { ("proportions", "binomial") } else { ("counts", "Poisson") };
    let kind = if dispersion.ratio > 1.0 { "overdispersed" } else { "underdispersed" };
    let robust = || {
        (
            "Use robust standard errors, as predictions and effects do unasked.".into(),
            command(regression, "fit", &["--robust", "hc3"]),
        )
    };
    let wider = with_family(regression, Family::NegativeBinomial)
        .filter(|_| family == Family::Poisson && dispersion.ratio > 1.0);
    let (meaning, suggestion): Remedy = match wider {
        Some(suggestion) => ("The negative binomial has room for that.".into(), suggestion),
        None => allowed_for(regression, |_| true).unwrap_or_else(robust),
    };
    let caveat = if is_curved && dispersion.ratio > 1.0 { "Part of that is the curve, so mend it first. " } else { "" };
    Some(Outcome::Departs {
        seen: format!(
            "The {noun} are {kind}: their variance is {} times the {law} one ({})",
            number(dispersion.ratio, 3),
            p_clause(p_value)
        ),
        matters: dispersion.matters(),
        remedy: (format!("{caveat}{meaning}"), suggestion),
    })
}

/// Why the rows' residuals are no sample from the family, if they are not.
pub fn without_a_sample(regression: &Regression) -> Option<Outcome> {
    let reason = match regression.sampling()? {
        Sampling::Frequencies => {
            "Each row stands for as many responses as its weight, so the rows themselves cannot tell."
        }
        Sampling::Fractions => {
            "The responses are not whole, so only their mean is modelled, and not their distribution."
        }
        _ => return None,
    };
    Some(Outcome::Untested(reason.into()))
}

/// The verdict on the responses' shape, where it does not rest on the tests of normality.
pub fn judge_shape(regression: &Regression, [seen, expected, variance]: Zeros) -> Option<Outcome> {
    if regression.is_binary() {
        return Some(Outcome::Untested("A single trial has no shape beside its mean.".into()));
    }
    // The last term keeps a handful of zeros from passing for a normal deviate.
    let p_value = t_tail((seen - expected).abs() / (variance + 2.0).sqrt(), f64::INFINITY);
    let matters = (seen - expected).abs() > (0.1 * expected).max(0.01 * regression.rows());
    without_a_sample(regression).or_else(|| {
        (p_value < ALARM / 4.0 && matters).then(|| {
            let y = regression.design.response.original_label.clone().enclosed();
            let (amount, meaning) = match seen > expected {
                true => {
                    ("many", "If some rows could never have an event, model whether there is one apart from how many.")
                }
                false => {
                    ("few", "If a count of zero could not be recorded, the means are those of the recorded counts.")
                }
            };
            let any = format!("binomial({y} > 0) ~ {}", regression.design.formula.right);
            let suggestion = if seen > expected {
                Suggestion { formula: any, ..command(regression, "fit", &[]) }
            } else {
                command(regression, "residuals", &[])
            };
            Outcome::Departs {
                seen: format!(
                    "There are too {amount} zeros: {}, where the model expects {} ({})",
                    count(seen as u64),
                    count(expected.round() as u64),
                    p_clause(p_value)
                ),
                matters,
                remedy: (meaning.into(), suggestion),
            }
        })
    })
}

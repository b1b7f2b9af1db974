//! Comparing models of one response.

use serde::Serialize;

use super::About;
use super::family_notes::overdispersion_note;
use super::nesting::fixed_lambda;
use super::wald::{Restriction, Wald};
use crate::fit::{GlmFit, Regression};
use crate::numeric::distributions::{chi2_tail, f_of_rise, f_test};
use crate::numeric::finite;

/// Several models, fitted to the rows that all of them can use.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The first formula, the rows and the notes.
    #[serde(flatten)]
    pub about: About,
    /// The models, in the order given.
    pub models: Vec<ComparedModel>,
    /// Each model after the first against the one before it, or `None` where they are not nested.
    pub tests: Vec<Option<NestedTest>>,
}

/// One model's likelihood, in the response's original units.
#[derive(Clone, Debug, Serialize)]
pub struct ComparedModel {
    /// Its formula.
    pub formula: String,
    /// How many parameters it has, with σ and each estimated power.
    pub parameters: u64,
    /// The response's power, if it was estimated.
    pub lambda: Option<f64>,
    /// The log-likelihood.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion; lower is better.
    pub aic: Option<f64>,
    /// Schwarz's criterion; lower is better.
    pub bic: Option<f64>,
    /// The errors of each row's prediction from the other rows, if any of the models is a generalised one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_sample: Option<Errors>,
}

/// How far predictions fall from responses that they were not fitted to, in the original units.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Errors {
    /// The root mean squared error of the predicted means.
    pub rmse: Option<f64>,
    /// The mean absolute error of the predicted medians, or of a generalised model's means.
    pub mae: Option<f64>,
}

/// The partial F test of two nested models, or their likelihood-ratio test where a family fixes the variance.
#[derive(Clone, Debug, Serialize)]
pub struct NestedTest {
    /// How many more parameters the larger has.
    pub df: u64,
    /// From the two minimised sums of squares or, with robust errors, from Wald's or the score statistic.
    pub f: Option<f64>,
    /// Twice the gain in log-likelihood.
    pub lr: Option<f64>,
    /// That of `f` or, where there is none, that of `lr`.
    pub p_value: Option<f64>,
}

pub fn compared(regression: &Regression) -> ComparedModel {
    let fit = super::quality::statistics(regression);
    ComparedModel {
        formula: regression.design.formula.to_string(),
        parameters: regression.parameters(),
        lambda: regression.has_estimated_lambda().then(|| regression.lambda()),
        log_likelihood: fit.log_likelihood,
        aic: fit.aic,
        bic: fit.bic,
        out_of_sample: None,
    }
}

/// Which columns of `wider` are those of the terms of `small`, if they span just what `small` does.
pub fn spanning_columns(small: &Regression, wider: &Regression) -> Option<Vec<bool>> {
    let labels = |fit: &Regression, term: &crate::design::Term| {
        let mut labels: Vec<_> =
            term.variables().map(|variable| fit.design.variables[variable].label.to_string()).collect();
        labels.sort();
        labels
    };
    let own: foldhash::HashSet<_> = small.design.terms.iter().map(|term| labels(small, term)).collect();
    let mut keep = vec![false; wider.layout.width];
    keep[0] = small.design.intercept && wider.design.intercept;
    let shared =
        wider.design.terms.iter().zip(&wider.layout.terms).filter(|(term, _)| own.contains(&labels(wider, term)));
    let count = shared.map(|(_, columns)| keep[columns.clone()].fill(true)).count();
    let freed = Restriction::to_columns(wider, &|column| keep[column]).len();
    (count == own.len()
        && (wider.design.intercept || !small.design.intercept)
        && wider.information.rank() - freed == small.information.rank())
    .then_some(keep)
}

/// The test of `small` within `large`. `union` has the columns of both, where the formulas alone would not serve.
/// `notes` gains the reason if robust errors leave no test.
pub fn nested_test(
    small: &Regression,
    large: &Regression,
    union: Option<&Regression>,
    notes: &mut Vec<String>,
) -> NestedTest {
    if large.resistant.is_some() {
        return resistant_test(small, large.reported(), union.map(Regression::reported), notes);
    }
    if let Some((own, wider)) = small.glm.as_deref().zip(large.glm.as_deref()) {
        return generalised_test([small, large], [own, wider], union, notes);
    }
    let (df, free_df) = ((large.parameters() - small.parameters()) as f64, large.free_df());
    let is_of_variance = df != small.free_df() - free_df;
    // The fixed parts of the responses differ only when one model's is a member of the other's family.
    let jacobians = large.totals.log_slopes - small.totals.log_slopes;
    let rise = (small.log_sse() - large.log_sse() + 2.0 * jacobians.0 / large.rows()).clamp(0.0, f64::INFINITY);
    let (f, p_value) = match large.sandwich {
        None if is_of_variance => (None, finite(chi2_tail(large.rows() * rise, df))),
        None => f_test(f_of_rise(rise, df, free_df), df, free_df),
        Some(_) if is_of_variance => {
            notes.push(
                "Models for the variance are tested by their likelihoods, which robust errors do not trust; compare \
                 them without those."
                    .into(),
            );
            (None, None)
        }
        Some(_) => or_noted(robust_test(small, large, union, rise), notes),
    };
    notes.extend(p_value.and(super::errors::crowded_tests(large, [df as usize])));
    NestedTest { df: df as u64, f, lr: finite(large.rows() * rise), p_value }
}

/// Each resistant fit has rows of its own, so only Wald's test of the larger one's terms can compare two.
fn resistant_test(
    small: &Regression,
    large: &Regression,
    union: Option<&Regression>,
    notes: &mut Vec<String>,
) -> NestedTest {
    let test = match small.design.estimated_powers() == large.design.estimated_powers() {
        true => robust_test(small, large, union, f64::NAN),
        false => {
            Err(Some("Resistant fits have no test of a power against each other; see its interval in `fit`.".into()))
        }
    };
    let (f, p_value) = or_noted(test, notes);
    NestedTest { df: large.parameters() - small.parameters(), f, lr: None, p_value }
}

/// The analysis of deviance.
fn generalised_test(
    [small, large]: [&Regression; 2],
    [own, wider]: [&GlmFit; 2],
    union: Option<&Regression>,
    notes: &mut Vec<String>,
) -> NestedTest {
    let df = (large.parameters() - small.parameters()) as f64;
    let lr = (2.0 * (large.log_likelihood() - small.log_likelihood())).clamp(0.0, f64::INFINITY);
    let (f, p_value) = match &large.sandwich {
        // An infinite θ is at the edge of its range, so half the time the wider family gains nothing (Self and Liang
        // 1987).
        None if small.family() != large.family() => (
            None,
            finite(0.5 * (chi2_tail(lr, df) + if df > 1.0 { chi2_tail(lr, df - 1.0) } else { f64::from(lr == 0.0) })),
        ),
        None if large.has_known_dispersion() => (None, finite(chi2_tail(lr, df))),
        None => f_test((own.deviance - wider.deviance).max(0.0) / df / large.sigma().powi(2), df, large.free_df()),
        Some(_) if small.family() != large.family() => {
            notes.push(
                "Families are tested by their likelihoods, which robust errors do not trust; compare them without \
                 those."
                    .into(),
            );
            (None, None)
        }
        Some(_) if own.limits.lost_rank != wider.limits.lost_rank => {
            notes.push(
                "Robust errors give no test of a term whose coefficient has no finite estimate; compare the models \
                 without those."
                    .into(),
            );
            (None, None)
        }
        Some(_) => or_noted(robust_test(small, large, union, lr / large.rows()), notes),
    };
    let is_said = notes.iter().any(|note| note.contains(" is overdispersed"));
    notes.extend(overdispersion_note(large).filter(|_| !is_said));
    NestedTest { df: df as u64, f, lr: finite(lr), p_value }
}

/// Terms are tested by Wald's statistic, and one power by the test that gives its interval.
fn robust_test(
    small: &Regression,
    large: &Regression,
    union: Option<&Regression>,
    rise: f64,
) -> Result<(Option<f64>, Option<f64>), Option<String>> {
    let subject = format!("{} against {}", large.design.formula, small.design.formula);
    let in_steps = || {
        Some(format!(
            "With robust errors there is no one test of {subject}. Compare models that differ in their terms alone, \
             or in one estimated power alone."
        ))
    };
    let (own, wider) = (&small.design, &large.design);
    if own.estimated_powers() == wider.estimated_powers() {
        let fit = union.unwrap_or(large);
        let keep = spanning_columns(small, fit).ok_or_else(in_steps)?;
        let mut restrictions = Restriction::to_columns(fit, &|column| keep[column]);
        if let Some(column) = super::union::offset_column(own, wider, fit) {
            let alias = fit.information.aliases().iter().find(|alias| alias.column == column).ok_or_else(in_steps)?;
            restrictions = restrictions.into_iter().map(|restriction| restriction.offset_by(fit, alias)).collect();
        }
        let wald = Wald::of(fit, &restrictions);
        return wald.sum.map(|_| wald.f_test(fit)).map_err(|reason| reason.note(&subject));
    }
    if small.free_df() - large.free_df() != 1.0 || own.estimated_powers() > wider.estimated_powers() {
        return Err(in_steps());
    }
    let f = if own.powers.len() == wider.powers.len() {
        large.lambda_statistic(fixed_lambda(small, large).ok_or_else(in_steps)?, rise)
    } else {
        let is_new = |&variable: &usize| {
            own.powers.iter().all(|&other| own.variables[other].label != wider.variables[variable].label)
        };
        let effect = wider.powers.iter().position(is_new).and_then(|axis| large.joint.as_ref()?.design_effects[axis]);
        f_of_rise(rise, 1.0, large.free_df()) / effect.unwrap_or(f64::NAN)
    };
    Ok(f_test(f, 1.0, large.free_error_df()))
}

/// A statistic and its p-value, or none, with any reason added to `notes`.
fn or_noted<T: Default>(test: Result<T, Option<String>>, notes: &mut Vec<String>) -> T {
    test.map_err(|note| notes.extend(note)).unwrap_or_default()
}

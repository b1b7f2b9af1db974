//! Comparing models of one response.

use serde::Serialize;

use super::About;
use crate::model::Regression;
use crate::numeric::distributions::{f_of_rise, f_test};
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
}

/// The partial F test of two nested models.
#[derive(Clone, Debug, Serialize)]
pub struct NestedTest {
    /// How many more parameters the larger has.
    pub df: u64,
    /// From the two minimised sums of squares.
    pub f: Option<f64>,
    /// Twice the gain in log-likelihood.
    pub lr: Option<f64>,
    /// That of `f`.
    pub p_value: Option<f64>,
}

pub fn compared(regression: &Regression) -> ComparedModel {
    let fit = super::fit::statistics(regression);
    ComparedModel {
        formula: regression.design.formula.clone(),
        parameters: (regression.rows() - regression.free_df()) as u64 + 1,
        lambda: regression.has_estimated_lambda().then(|| regression.lambda()),
        log_likelihood: fit.log_likelihood,
        aic: fit.aic,
        bic: fit.bic,
    }
}

pub fn nested_test(small: &Regression, large: &Regression) -> NestedTest {
    let (df, free_df) = (small.free_df() - large.free_df(), large.free_df());
    // The fixed parts of the responses differ only when one model's is a member of the other's family.
    let jacobians = large.totals.log_slopes - small.totals.log_slopes;
    let rise = (small.log_sse() - large.log_sse() + 2.0 * jacobians.0 / large.rows()).clamp(0.0, f64::INFINITY);
    let (f, p_value) = f_test(f_of_rise(rise, df, free_df), df, free_df);
    NestedTest { df: df as u64, f, lr: finite(large.rows() * rise), p_value }
}

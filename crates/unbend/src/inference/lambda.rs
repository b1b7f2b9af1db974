//! The response's estimated power: its intervals and tests, and its profile.

use serde::Serialize;

use super::About;
use crate::Interval;
use crate::design::PowerFamily;
use crate::fit::{BOUND, Regression, overlaps};
use crate::formula::Expr;
use crate::numeric::distributions::f_tail;
use crate::numeric::finite;

/// The response's estimated power.
#[derive(Clone, Debug, Serialize)]
pub struct Lambda {
    /// The maximum-likelihood estimate within [−5, 5].
    pub estimate: f64,
    /// The profile interval from the F distribution or, with robust errors, from the score test. An end beyond [−5, 5]
    /// is `None`.
    pub ci: Interval,
    /// The textbook likelihood-ratio interval, which is too short in small samples.
    pub ci_chi2: Interval,
    /// 1 if `ci` holds it, or else the likeliest simple power that it holds.
    pub rounded: Option<f64>,
    /// The formula with the rounded power written in.
    pub rounded_formula: Option<String>,
    /// The same two, but for a logarithm, a square root or a reciprocal where `ci` holds one, since those are easier
    /// to explain.
    pub preferred: Option<f64>,
    /// The formula with that power written in.
    pub preferred_formula: Option<String>,
    /// Whether the estimate is at the edge of the range that is searched.
    pub at_bound: bool,
    /// The tests of λ = 0 and of λ = 1.
    pub tests: Vec<LambdaTest>,
    /// Whether it is the power of a generalised model's mean, and not of the response itself.
    #[serde(skip)]
    pub is_of_link: bool,
}

impl Lambda {
    /// Whether `ci` holds some power from `low` to `high`.
    pub fn allows_any(&self, low: f64, high: f64) -> bool {
        overlaps(self.ci, low, high)
    }

    /// Whether `ci` holds `power`.
    pub fn allows(&self, power: f64) -> bool {
        self.allows_any(power, power)
    }
}

/// The test of one value of λ.
#[derive(Clone, Debug, Serialize)]
pub struct LambdaTest {
    /// The value.
    pub lambda: f64,
    /// Twice the drop in log-likelihood.
    pub lr: Option<f64>,
    /// From the test that defines the interval.
    pub p_value: Option<f64>,
}

/// How the fit changes with the response's power.
#[derive(Clone, Debug, Serialize)]
pub struct Profiled {
    /// The formula, the rows and the notes.
    #[serde(flatten)]
    pub about: About,
    /// The best power, whatever the grid.
    pub lambda: Option<Lambda>,
    /// The fit at each point of the grid.
    pub profile: Vec<ProfilePoint>,
}

/// The fit at one power.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ProfilePoint {
    /// The power.
    pub lambda: f64,
    /// The residual sum of squares of the response as standardised by its geometric mean.
    pub sse: Option<f64>,
    /// In its place for a generalised model, the deviance. A negative binomial's is that at the best power, plus twice
    /// the log-likelihood that is lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deviance: Option<f64>,
    /// In the original units.
    pub log_likelihood: Option<f64>,
}

pub fn describe_lambda(regression: &Regression, level: f64) -> Option<Lambda> {
    let regression = regression.reported();
    let (evidence, df) = (regression.lambda_evidence(level)?, regression.free_error_df());
    let test = |(lambda, rise): (f64, f64)| LambdaTest {
        lambda,
        lr: finite(regression.rows() * rise),
        p_value: finite(f_tail(regression.lambda_statistic(lambda, rise), 1.0, df)),
    };
    let formula = |power| regression.design.formula.with_response(simple_response(regression, power)).to_string();
    Some(Lambda {
        estimate: regression.lambda(),
        ci: evidence.ci,
        ci_chi2: evidence.ci_chi2,
        rounded: evidence.rounded,
        rounded_formula: evidence.rounded.map(formula),
        preferred: evidence.preferred(),
        preferred_formula: evidence.preferred().map(formula),
        at_bound: regression.lambda().abs() >= BOUND,
        is_of_link: regression.glm.is_some(),
        tests: [0.0, 1.0].into_iter().zip(evidence.rises).map(test).collect(),
    })
}

/// The response as a user would write it at a simple power.
fn simple_response(regression: &Regression, power: f64) -> Expr {
    let design = &regression.design;
    if let Some((glm, fit)) = design.response.glm.as_ref().zip(regression.glm.as_ref()) {
        let needs_number = !design.intercept || !design.offsets.is_empty() || power > 0.0 && fit.is_at_edge(power);
        return glm.with_power(power, needs_number);
    }
    let y = design.response.fixed_label.clone();
    let in_family = |family: PowerFamily, y| Expr::call(family.name(), [y, Expr::exponent(power)]);
    match (design.response.family, power) {
        // Without an intercept, or with an offset, the constants of the transformation are part of the model.
        (Some(family), _) if !design.intercept || !design.offsets.is_empty() => in_family(family, y),
        (_, 1.0) => y,
        (Some(family @ PowerFamily::YeoJohnson), _) => in_family(family, y),
        _ => y.simply_raised(power),
    }
}

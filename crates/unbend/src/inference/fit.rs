//! The answer to `fit`: the powers, the coefficients and the quality of the fit.

use serde::Serialize;

use super::coefficients::coefficients;
use super::family_notes::overdispersion_note;
use super::wald::{Restriction, Wald};
use super::{About, AnovaRow, AnovaType, Coefficient, VarianceModel, anova, equations, hierarchy_notes};
use crate::Interval;
use crate::design::{PowerFamily, Robust};
use crate::fit::{BOUND, Regression, overlaps};
use crate::formula::Expr;
use crate::numeric::distributions::{f_tail, f_test};
use crate::numeric::finite;

/// A fitted model, described.
#[derive(Clone, Debug, Serialize)]
pub struct Fit {
    /// The formula, the rows and the notes.
    #[serde(flatten)]
    pub about: About,
    /// A generalised model's family.
    pub family: Option<&'static str>,
    /// Its link.
    pub link: Option<&'static str>,
    /// The power of the response or of the link, if it was estimated.
    pub lambda: Option<Lambda>,
    /// The predictors' estimated powers.
    pub powers: Vec<PredictorPower>,
    /// One for each column of the model matrix. Their standard errors take the powers as known.
    pub coefficients: Vec<Coefficient>,
    /// The kind of standard errors, unless they are classical or clustered. [`About::standard_errors`] has every kind.
    pub robust: Option<Robust>,
    /// The model for the variance, if the formula has terms for one.
    pub variance: Option<VarianceModel>,
    /// How well the model fits.
    pub fit: FitStatistics,
    /// The fit written out, once for each level of the factors where those are few, with digits enough to give each
    /// fitted median to 0.1%. Levels that the data cannot estimate have none.
    pub equations: Vec<String>,
    /// The same in the original units, where the response is logged or raised to a power.
    pub curves: Vec<String>,
    /// Which terms matter.
    pub anova: Vec<AnovaRow>,
    /// The type of those sums of squares.
    pub anova_type: AnovaType,
    /// Whether the statistics are referred to the normal and χ² distributions, and not to t and F.
    #[serde(skip)]
    pub has_normal_statistics: bool,
}

/// The response's estimated power.
#[derive(Clone, Debug, Serialize)]
pub struct Lambda {
    /// The maximum-likelihood estimate within [−5, 5].
    pub estimate: f64,
    /// The profile interval from the F distribution or, with robust errors, from the score test. An end beyond [−5, 5] is `None`.
    pub ci: Interval,
    /// The textbook likelihood-ratio interval, which is too short in small samples.
    pub ci_chi2: Interval,
    /// 1 if `ci` holds it, or else the likeliest simple power that it holds.
    pub rounded: Option<f64>,
    /// The formula with the rounded power written in.
    pub rounded_formula: Option<String>,
    /// The same two, but for a logarithm, a square root or a reciprocal where `ci` holds one, since those are easier to explain.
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

/// A predictor's estimated power.
#[derive(Clone, Debug, Serialize)]
pub struct PredictorPower {
    /// What is raised to it.
    pub variable: String,
    /// The estimate.
    pub estimate: f64,
    /// The profile interval, with the other powers re-estimated along the way.
    pub ci: Interval,
}

/// How well a model fits. Sums of squares are on the coefficients' scale.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FitStatistics {
    /// The residual standard deviation.
    pub sigma: Option<f64>,
    /// The rows less the independent columns.
    pub df_residual: u64,
    /// The residual sum of squares.
    pub sse: Option<f64>,
    /// The share of the variation that is explained: about the mean, or about zero without an intercept.
    pub r_squared: Option<f64>,
    /// The same, adjusted for the number of columns.
    pub adj_r_squared: Option<f64>,
    /// The F statistic of all the terms together.
    pub f: Option<f64>,
    /// Its p-value.
    pub p_value: Option<f64>,
    /// That of the response in its original units, so that it compares across scales.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion, counting σ and each estimated power.
    pub aic: Option<f64>,
    /// Schwarz's criterion, counting the same.
    pub bic: Option<f64>,
    /// Those of a generalised model, which has no σ, SSE, R² or F.
    #[serde(flatten)]
    pub generalised: Option<DevianceStatistics>,
}

/// How well a generalised model fits.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DevianceStatistics {
    /// The residual deviance.
    pub deviance: f64,
    /// That of the intercept and any offsets alone.
    pub null_deviance: Option<f64>,
    /// Pearson's χ² over its degrees of freedom.
    pub dispersion: Option<f64>,
    /// The negative binomial's θ, in a variance of μ + μ²/θ, unless the counts are not overdispersed.
    pub theta: Option<f64>,
    /// The likeliest shape of a gamma response.
    pub shape: Option<f64>,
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
    /// In its place for a generalised model, the deviance. A negative binomial's is that at the best power, plus twice the
    /// log-likelihood that is lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deviance: Option<f64>,
    /// In the original units.
    pub log_likelihood: Option<f64>,
}

pub fn describe(regression: &Regression, mut about: About, anova_type: AnovaType) -> Fit {
    let regression = regression.reported();
    let (design, glm) = (&regression.design, regression.design.response.glm.as_ref());
    about.notes.extend(hierarchy_notes(design).into_iter().chain(overdispersion_note(regression)));
    let coefficients = coefficients(regression, about.level);
    let (equations, curves) = equations::equations(regression, &mut about.notes);
    let anova = anova::table(regression, anova_type, &mut about.notes);
    let mut fit = statistics(regression);
    if regression.sandwich.is_some() && glm.is_none() {
        let all = Restriction::to_columns(regression, &|column| column == 0 && design.intercept);
        (fit.f, fit.p_value) = Wald::of(regression, &all).f_test(regression);
        about.notes.extend(super::errors::crowded_tests(
            regression,
            regression.layout.terms.iter().map(|columns| columns.len()).chain([all.len()]),
        ));
    }
    let intervals = regression.joint.iter().flat_map(|joint| &joint.intervals);
    let powers =
        design.powers.iter().zip(&design.constants.powers).zip(intervals).map(|((&variable, &estimate), &ci)| {
            PredictorPower { variable: design.variables[variable].label.subject().to_string(), estimate, ci }
        });
    Fit {
        family: glm.map(|glm| glm.family.name()),
        link: glm.map(|glm| glm.link.name()),
        lambda: describe_lambda(regression, about.level),
        powers: powers.collect(),
        variance: super::variance::describe(regression),
        robust: about.standard_errors.as_ref().and_then(|errors| errors.robust),
        fit,
        anova,
        about,
        coefficients,
        equations,
        curves,
        anova_type,
        has_normal_statistics: regression.error_df().is_infinite(),
    }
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

pub(super) fn statistics(regression: &Regression) -> FitStatistics {
    let (rows, df, unit) = (regression.rows(), regression.df(), regression.estimate.scale.unit());
    let (log_likelihood, parameters) = (regression.log_likelihood(), regression.parameters() as f64);
    let of_likelihood = FitStatistics {
        df_residual: df as u64,
        log_likelihood: finite(log_likelihood),
        aic: finite(2.0 * (parameters - log_likelihood)),
        bic: finite(rows.ln() * parameters - 2.0 * log_likelihood),
        ..Default::default()
    };
    if let Some(glm) = &regression.glm {
        let (deviance, null_deviance, shape) = (glm.deviance, glm.null_deviance, glm.shape);
        let (dispersion, theta) = (finite(regression.deviance / df), finite(1.0 / glm.conditional.alpha));
        return FitStatistics {
            generalised: Some(DevianceStatistics { deviance, null_deviance, dispersion, theta, shape }),
            ..of_likelihood
        };
    }
    let baseline = usize::from(regression.design.intercept);
    let total = regression.null_deviance();
    let model_df = (regression.information.rank() - baseline) as f64;
    let explained = match (model_df, regression.deviance) {
        (0.0, _) => 0.0,
        (_, 0.0) => total.0,
        _ => (total - regression.likelihood.deviance(regression.lambda())).0.max(0.0),
    };
    let varies =
        !regression.design.intercept || regression.totals.base.width() > 0.0 || !regression.design.offsets.is_empty();
    let total = if varies { explained + regression.deviance } else { f64::NAN };
    let (f, p_value) = f_test(explained / model_df / (regression.deviance / df), model_df, df);

    FitStatistics {
        sigma: finite(unit * regression.sigma()),
        sse: finite(unit * regression.deviance * unit),
        r_squared: finite(explained / total),
        adj_r_squared: finite(1.0 - regression.deviance / df / (total / (rows - baseline as f64))),
        f,
        p_value,
        ..of_likelihood
    }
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

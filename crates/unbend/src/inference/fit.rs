//! The answer to `fit`: the powers, the coefficients and the quality of the fit.

use serde::Serialize;

use super::coefficients::coefficients;
use super::family_notes::overdispersion_note;
use super::lambda::{Lambda, describe_lambda};
use super::quality::{FitStatistics, statistics};
use super::wald::{Restriction, Wald};
use super::{About, AnovaRow, AnovaType, Coefficient, VarianceModel, anova, equations, hierarchy_notes};
use crate::Interval;
use crate::design::Robust;
use crate::fit::Regression;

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

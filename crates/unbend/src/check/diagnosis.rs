//! The answer to `check`.

use serde::Serialize;

use super::Masked;
use super::clustering::WithinClusters;
use super::curvature::{Bend, Curvature};
use super::curve_sums::CurveProducts;
use super::durbin_watson::DurbinWatson;
use super::examine::{Evidence, Examine, Pattern, Reexamine};
use super::family::{judge_dispersion, judge_shape, without_a_sample};
use super::findings::{ASSUMPTIONS, Finding, Outcome, Verdicts, untested};
use super::independence::{Independence, WithoutCurve};
use super::influence::Influence;
use super::lambda_influence::{LambdaInfluence, lambda_influence};
use super::linearity::Linearity;
use super::normality::Shape;
use super::outliers::{Outlier, Outliers};
use super::spread_terms::spread_terms;
use super::statistics::{ALARM, Test, Tests};
use super::unusual::{NO_FLOORS, UnusualRow, leaders, unusual};
use super::variance::{Explained, Variance};
use super::vif::{Vif, vifs};
use crate::Result;
use crate::data::Block;
use crate::design::SpreadTerm;
use crate::fit::{LambdaEvidence, Regression, Sampling};
use crate::formula::Expr;
use crate::inference::About;
use crate::numeric::{Dd, finite};

/// Whether a model's assumptions hold.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// The formula, the rows and the notes, which give the reason for each statistic that is missing.
    #[serde(flatten)]
    pub about: About,
    /// The five verdicts. Together they raise a false alarm on about 5% of correct models.
    pub verdict: Verdicts,
    /// What each verdict rests on, and what to try.
    pub findings: Vec<Finding>,
    /// The classical tests.
    pub tests: Tests,
    /// The row with the largest studentized residual.
    pub outlier: Option<Outlier>,
    /// The sum of the squared leave-one-out residuals.
    pub press: Option<f64>,
    /// R² with that in place of SSE.
    pub predicted_r_squared: Option<f64>,
    /// Each term's variance inflation.
    pub vif: Vec<Vif>,
    /// Up to twenty rows that deserve a second look, the most influential first.
    pub unusual: Vec<UnusualRow>,
    /// The rows that decide λ, if a few do.
    pub lambda_influence: Option<LambdaInfluence>,
}

/// A fit with what was gathered from its rows.
pub struct Diagnosis<'a> {
    regression: &'a Regression,
    examine: &'a Examine,
    evidence: &'a Evidence,
    curvature: Curvature<'a>,
    /// The pure-error test, and the share of the residual variance that is lack of fit.
    lack_of_fit: Result<(Test, f64), String>,
}

/// Gives λ from a fit without the rows of some numbers, if the others can estimate it. The first argument is all of the
/// rows, if they are in memory.
type Refit<'a> = &'a dyn Fn(Option<&Block<'static>>, &[u64]) -> Option<f64>;

/// What further passes found, for the models that need them.
pub struct Further<'a> {
    /// The state of [`Diagnosis::straightening_fold`], where the rows were too many to keep.
    pub second_pass: Option<&'a Pattern>,
    /// Gives v'(X'X)⁻¹v for a model that has weights.
    pub unweighted: Option<Explained<'a>>,
    pub clusters: Option<WithinClusters>,
    pub masked: Option<Masked>,
    pub lambda_without: Refit<'a>,
    /// Whether to pass over what no verdict rests on.
    pub is_brief: bool,
}

/// What is known of the residuals once their curvature is taken out.
struct Straightened<'a> {
    /// Their pattern, unless they were nothing but the curve.
    pattern: Option<&'a Pattern>,
    /// How many curves were taken out, and the share of SSE that is left.
    curves: f64,
    left: f64,
    /// Whether the evidence for some curve is overwhelming.
    is_certain: bool,
}

impl<'a> Diagnosis<'a> {
    pub fn new(regression: &'a Regression, examine: &'a Examine, evidence: &'a Evidence) -> Self {
        Self {
            curvature: Curvature::new(regression, &examine.regressors, &evidence.curves),
            lack_of_fit: evidence.replicates.lack_of_fit(regression),
            regression,
            examine,
            evidence,
        }
    }

    fn linearity(&self) -> Linearity<'_> {
        // Rows with the same predictors are mostly those that depend on each other, and so show no pure error.
        let lack_of_fit = self
            .lack_of_fit
            .as_ref()
            .ok()
            .filter(|_| {
                !self.regression.has_dependent_rows()
                    && self.regression.overdispersion() == 0.0
                    && self.regression.sampling() != Some(Sampling::Fractions)
            })
            .map(|&(test, share)| Bend { variable: None, is_logarithm: false, p_value: test.p_value, share });
        Linearity {
            regression: self.regression,
            regressors: &self.examine.regressors,
            bends: &self.curvature.bends,
            spread: &self.evidence.pattern.spread,
            lack_of_fit,
        }
    }

    fn is_curved(&self) -> bool {
        self.regression.deviance > 0.0 && self.linearity().is_curved()
    }

    /// The fold that completes the sums of the curves, if those are to be taken out of the residuals.
    pub fn products_fold(&self) -> Option<CurveProducts> {
        let Examine { evaluator, regressors, .. } = self.examine;
        self.is_curved().then(|| CurveProducts { evaluator: evaluator.clone(), regressors: regressors.clone() })
    }

    /// The fold that takes the curvature out of the residuals, if they have any.
    pub fn straightening_fold(&self) -> Option<Reexamine> {
        self.is_curved().then(|| Reexamine {
            evaluator: self.examine.evaluator.clone(),
            regressors: self.examine.regressors.clone(),
            straightening: self.curvature.straightening(),
        })
    }

    fn spread(&self) -> Variance<'_> {
        Variance {
            regression: self.regression,
            regressors: &self.examine.regressors,
            sums: &self.evidence.pattern.spread,
            explained: &|_| 0.0,
            may_need_a_power: false,
        }
    }

    /// The terms from which to estimate a spread that is unequal.
    pub fn spread_terms(&self) -> Vec<SpreadTerm> {
        spread_terms(self.regression, &self.examine.regressors, &self.spread().suspects())
    }

    /// The few that a formula would write in `variance()`.
    pub fn variance_terms(&self) -> Vec<Expr> {
        self.spread().terms(None)
    }

    pub fn has_leverage_of_one(&self) -> bool {
        !self.evidence.press.is_finite()
    }

    pub fn check(&self, further: Further<'_>, about: About) -> Result<Check> {
        let Further { second_pass, unweighted, clusters, masked, lambda_without, is_brief } = further;
        let Self { regression, examine, evidence, .. } = *self;
        let (evaluator, kept) = (&examine.evaluator, Block::concatenate(&evidence.rows));
        let evaluated = evaluator.evaluate(&kept)?;
        let influence = Influence::new(evaluator, &kept, &evaluated);
        let mut check = Check {
            about,
            verdict: Verdicts::default(),
            findings: untested("The fit is perfect, so there are no residuals to examine."),
            tests: Tests::default(),
            outlier: None,
            press: None,
            predicted_r_squared: None,
            vif: if is_brief { Vec::new() } else { vifs(regression) },
            unusual: if is_brief { Vec::new() } else { unusual(evaluator, &kept, &evaluated, &influence) },
            lambda_influence: None,
        };
        let notes = &mut check.about.notes;
        notes.extend((!regression.design.intercept).then(|| "There are no VIFs without an intercept.".into()));
        if regression.deviance == 0.0 {
            return Ok(check);
        }

        let own = |v: &[Dd]| regression.information.explained(v);
        let (pattern, shape) = (&evidence.pattern, Shape::new(regression, evidence));
        let variance = Variance {
            regression,
            regressors: &examine.regressors,
            sums: &pattern.spread,
            explained: unweighted.unwrap_or(&own),
            may_need_a_power: shape.leans() || self.is_curved(),
        };
        let durbin_watson =
            DurbinWatson::new(regression, examine.keeps_rows.then_some(&evaluated), pattern.order.neighbour_leverage);
        let is_rough = is_brief && !self.is_curved();
        let durbin_watson =
            durbin_watson.map(|own| if is_rough { own.roughly_for(pattern.durbin_watson()) } else { own });
        let mut computed = |name, attempt| Tests::computed(name, attempt, notes);
        check.tests = Tests {
            anderson_darling: computed("Anderson-Darling", shape.anderson_darling()),
            shapiro_wilk: computed("Shapiro-Wilk", shape.shapiro_wilk()),
            breusch_pagan: computed("Breusch-Pagan", variance.breusch_pagan()),
            cook_weisberg: computed("Cook-Weisberg", variance.cook_weisberg()),
            reset: computed("RESET", self.curvature.reset.clone()),
            tukey: computed("Tukey", self.curvature.tukey.clone()),
            lack_of_fit: computed("Lack of fit", self.lack_of_fit.clone().map(|(test, _)| test)),
            durbin_watson: computed(
                "Durbin-Watson",
                durbin_watson.as_ref().map(|own| own.test(pattern.durbin_watson())).map_err(String::clone),
            ),
            within_clusters: clusters.as_ref().and_then(|own| computed("The test within clusters", own.test())),
        };
        // These rows are no sample from the family, so a test of their shape or spread would mean nothing.
        if regression.is_binary() || without_a_sample(regression).is_some() {
            (check.tests.anderson_darling, check.tests.shapiro_wilk) = (None, None);
        }
        if regression.is_binary() || regression.sampling() == Some(Sampling::Frequencies) {
            (check.tests.breusch_pagan, check.tests.cook_weisberg) = (None, None);
        }
        if regression.glm.is_none() {
            check.press = finite(evidence.press * regression.estimate.scale.unit().powi(2));
            check.predicted_r_squared = finite(1.0 - evidence.press / regression.null_deviance().0);
        }
        if self.has_leverage_of_one() {
            let consequence = "so it has no studentized residual and there is no PRESS";
            notes.push(format!("A row has leverage 1: the model fits it whatever its value, {consequence}."));
        }
        if let Some(LambdaEvidence { ci, .. }) = regression
            .lambda_evidence(check.about.level)
            .filter(|_| regression.variance.is_none() && regression.glm.is_none() && !is_brief)
        {
            let leading = (regression.totals.rows > 60)
                .then(|| leaders(evaluator, &kept, &evaluated, &influence, &mut NO_FLOORS.clone()));
            let refit = |rows: &[u64]| lambda_without(examine.keeps_rows.then_some(&kept), rows);
            check.lambda_influence =
                lambda_influence(regression, evaluator, leading.as_ref().unwrap_or(&kept), ci, &refit)?;
            notes.extend(check.lambda_influence.as_ref().map(|influence| influence.note(regression.lambda())));
        }

        let outliers = Outliers::new(regression, evidence.outliers, &kept.rows, &influence);
        check.findings = untested("There are too few rows beyond the coefficients to tell.");
        if regression.df() < 3.0
            && let Some(outcome) = judge_dispersion(regression, false)
        {
            check.findings[1] = outcome.finding(ASSUMPTIONS[1], notes);
        }
        if regression.overdispersion() > 0.0 {
            notes.push(
                "The other verdicts allow for the overdispersion: their quantile residuals are those of a \
                 distribution with the variance that was found."
                    .into(),
            );
        }
        if regression.df() >= 3.0 {
            let fold = self.straightening_fold();
            let again = fold.as_ref().filter(|_| examine.keeps_rows).map(|fold| kept.fold(fold)).transpose()?;
            let straightened = fold.map(|fold| fold.straightening).map(|own| Straightened {
                curves: own.curves.len() as f64,
                pattern: again.as_ref().or(second_pass).filter(|_| own.sse > 1e-8 * regression.deviance),
                left: own.sse / regression.deviance,
                is_certain: self.curvature.bends.iter().any(|bend| bend.p_value < 1e-4),
            });
            let variance = judge_dispersion(regression, self.is_curved())
                .unwrap_or_else(|| judge_variance(&variance, straightened.as_ref(), &check.tests));
            let in_order =
                self.judge_independence(durbin_watson.ok().zip(check.tests.durbin_watson), straightened.as_ref());
            let outcomes = [
                self.linearity().judge(&check.tests, variance.is_problem()),
                variance,
                outliers
                    .hide_the_rest(regression)
                    .or_else(|| judge_shape(regression, evidence.zeros))
                    .unwrap_or_else(|| shape.judge(regression, &check.tests)),
                match &clusters {
                    Some(own) => own.judge(regression, in_order),
                    None => outliers.hide_the_rest(regression).unwrap_or(in_order),
                },
                without_a_sample(regression).unwrap_or_else(|| outliers.judge(regression, masked.as_ref())),
            ];
            check.findings =
                ASSUMPTIONS.into_iter().zip(outcomes).map(|(name, outcome)| outcome.finding(name, notes)).collect();
        }
        check.verdict = Verdicts::new(std::array::from_fn(|index| check.findings[index].verdict));
        check.outlier = outliers.worst;
        Ok(check)
    }

    fn judge_independence(
        &self,
        test: Option<(DurbinWatson, Test)>,
        straightened: Option<&Straightened<'_>>,
    ) -> Outcome {
        if let Some(untested) =
            without_a_sample(self.regression).filter(|_| self.regression.sampling() == Some(Sampling::Frequencies))
        {
            return untested;
        }
        let Some((distribution, test)) = test else {
            return Outcome::Untested("There are too few rows to tell.".into());
        };
        let straightened = match straightened {
            Some(Straightened { pattern: None, .. }) => return only_a_curve(),
            Some(&Straightened { pattern: Some(pattern), curves, left, .. }) => {
                Some(WithoutCurve { statistic: pattern.durbin_watson(), curves, left })
            }
            None => None,
        };
        let lacks_fit = self.lack_of_fit.as_ref().is_ok_and(|(test, _)| test.p_value < ALARM / 8.0);
        let (regression, order) = (self.regression, &self.evidence.pattern.order);
        Independence { regression, distribution: &distribution, test, order, straightened, lacks_fit }.judge()
    }
}

fn only_a_curve() -> Outcome {
    Outcome::Untested("The residuals are nothing but a curve, so there are no errors to examine.".into())
}

/// Where the residuals curve, the spread is judged without the curve.
fn judge_variance(variance: &Variance<'_>, straightened: Option<&Straightened<'_>>, tests: &Tests) -> Outcome {
    let as_they_are = variance.departure();
    let Some(&Straightened { pattern, is_certain, left, .. }) = straightened else {
        return as_they_are.unwrap_or_else(|| variance.without_departure(tests));
    };
    let Some(pattern) = pattern else { return only_a_curve() };
    let is_still_curved =
        pattern.spread.trends.iter().any(|trend| trend.rows_missed() > 0.2 * variance.regression.rows())
            || pattern.order.follows_a_predictor() && left < 0.75 && pattern.durbin_watson() < 1.0;
    if is_still_curved {
        return Outcome::Untested(
            "The residuals curve in a way that no simple term removes, which hides their spread; mend the curve first."
                .into(),
        );
    }
    let without_curve = Variance { sums: &pattern.spread, ..*variance }.departure();
    // An uneven spread can pass for a moderate curve just as well, so only a curve that is beyond doubt clears the
    // alarm.
    let departure = without_curve.or(as_they_are.filter(|_| !is_certain));
    departure.unwrap_or_else(|| {
        let mut printed = [tests.breusch_pagan, tests.cook_weisberg].into_iter().flatten();
        let caveat = if printed.any(|test| test.p_value < 0.05) {
            " The printed tests take the curve for an uneven spread."
        } else {
            ""
        };
        Outcome::Sound(format!("With the curvature taken out, no clear change in the spread.{caveat}"))
    })
}

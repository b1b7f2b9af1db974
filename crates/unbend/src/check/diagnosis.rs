//! The answer to `check`.

use serde::Serialize;

use super::curvature::curvature;
use super::durbin_watson::durbin_watson;
use super::examine::{Evidence, Examine, KEPT_ROWS};
use super::findings::untested;
use super::influence::{NO_FLOORS, leaders, unusual};
use super::lambda_influence::lambda_influence;
use super::normality::Shape;
use super::outliers::outliers;
use super::verdicts::Observations;
use super::vif::vifs;
use super::{Finding, Influence, LambdaInfluence, Outlier, Tests, UnusualRow, Verdicts, Vif, variance};
use crate::Result;
use crate::data::Block;
use crate::inference::About;
use crate::model::{LambdaEvidence, Regression};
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

/// `unweighted` gives v'(X'X)⁻¹v for a model that has weights.
pub fn diagnose(
    regression: &Regression,
    examine: &Examine,
    evidence: &Evidence,
    unweighted: Option<variance::Explained<'_>>,
    about: About,
) -> Result<Check> {
    let (scorer, kept) = (&examine.scorer, Block::concatenate(&evidence.rows));
    let scored = scorer.score(&kept)?;
    let influence = Influence::new(scorer, &scored);
    let mut check = Check {
        about,
        verdict: Verdicts::default(),
        findings: untested("The fit is perfect, so there are no residuals to examine."),
        tests: Tests::default(),
        outlier: None,
        press: None,
        predicted_r_squared: None,
        vif: vifs(regression),
        unusual: unusual(scorer, &kept, &scored, &influence),
        lambda_influence: None,
    };
    let notes = &mut check.about.notes;
    notes.extend((!regression.design.intercept).then(|| "There are no VIFs without an intercept.".into()));
    if regression.sse == 0.0 {
        return Ok(check);
    }

    let (shape, curvature) = (Shape::new(regression, evidence), curvature(regression, examine, evidence));
    let lack_of_fit = evidence.replicates.lack_of_fit(regression.sse, scorer.rank, regression.rows());
    let all = (regression.totals.rows <= KEPT_ROWS).then_some(&scored);
    let explained = |v: &[Dd]| regression.solver.explained(v);
    let attempts = [
        shape.anderson_darling(),
        shape.shapiro_wilk(),
        variance::breusch_pagan(regression, evidence, unweighted.unwrap_or(&explained)),
        variance::cook_weisberg(regression.rows(), evidence),
        curvature.reset,
        curvature.tukey,
        lack_of_fit.clone().map(|(test, _)| test),
        durbin_watson(regression, evidence.steps[0] / evidence.powers[1], all, evidence.steps[1]),
    ];
    check.tests = Tests::of(attempts, notes);

    check.press = finite(evidence.press * regression.estimate.scale.unit().powi(2));
    check.predicted_r_squared = finite(1.0 - evidence.press / regression.total_sum_of_squares().0);
    if !evidence.press.is_finite() {
        let consequence = "so it has no studentized residual and there is no PRESS";
        notes.push(format!("A row has leverage 1: the model fits it whatever its value, {consequence}."));
    }
    if let Some(LambdaEvidence { ci, .. }) = regression.lambda_evidence(check.about.level) {
        let leading = (kept.len() > 60).then(|| leaders(&kept, &scored, &influence, &mut NO_FLOORS.clone()));
        check.lambda_influence = lambda_influence(regression, scorer, leading.as_ref().unwrap_or(&kept), ci)?;
        notes.extend(check.lambda_influence.as_ref().map(|influence| influence.note(regression.lambda())));
    }

    let observations = Observations {
        regression,
        carriers: &examine.carriers,
        tests: &check.tests,
        curvature: curvature.signals,
        lack_of_fit_share: lack_of_fit.map_or(0.0, |(_, share)| share),
        spread: variance::spread_signals(regression.rows(), examine, evidence),
        shape,
        outliers: outliers(scorer, &kept.rows, &scored, &influence),
    };
    (check.verdict, check.findings) = observations.judge(notes);
    check.outlier = observations.outliers.worst;
    Ok(check)
}

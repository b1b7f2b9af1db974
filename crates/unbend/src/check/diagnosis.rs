//! The answer to `check`.

use serde::Serialize;

use super::examine::{Evidence, Examine, KEPT_ROWS};
use super::influence::{NO_FLOORS, leaders, residual_columns, unusual};
use super::verdicts::Observations;
use super::{
    Finding, LambdaInfluence, UnusualRow, Verdicts, Vif, durbin_watson, lambda_influence, normality, score_tests, vif,
};
use crate::Result;
use crate::data::Block;
use crate::inference::About;
use crate::model::{Regression, Residuals};
use crate::numeric::distributions::t_tail;
use crate::numeric::finite;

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

/// A statistic and its p-value.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Test {
    /// The statistic.
    pub statistic: f64,
    /// Its p-value.
    pub p_value: f64,
}

/// The classical tests, each `None` where it cannot be computed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tests {
    /// Normality of the residuals.
    pub anderson_darling: Option<Test>,
    /// The same, up to 5,000 rows.
    pub shapiro_wilk: Option<Test>,
    /// Variance against the model's columns, in Koenker's form.
    pub breusch_pagan: Option<Test>,
    /// Variance against the fitted values.
    pub cook_weisberg: Option<Test>,
    /// Ramsey's test of the squared and cubed fits.
    pub reset: Option<Test>,
    /// Tukey's test for non-additivity.
    pub tukey: Option<Test>,
    /// The pure-error F test.
    pub lack_of_fit: Option<Test>,
    /// Correlation between neighbouring rows, two-sided.
    pub durbin_watson: Option<Test>,
}

impl Tests {
    /// Each test with its name and what it looks for.
    pub fn named(&self) -> [(&'static str, &'static str, Option<Test>); 8] {
        [
            ("Anderson-Darling", "normality", self.anderson_darling),
            ("Shapiro-Wilk", "normality", self.shapiro_wilk),
            ("Breusch-Pagan", "variance against the columns", self.breusch_pagan),
            ("Cook-Weisberg", "variance against the fits", self.cook_weisberg),
            ("RESET", "curvature against the fits", self.reset),
            ("Tukey", "non-additivity", self.tukey),
            ("Lack of fit", "misfit beyond pure error", self.lack_of_fit),
            ("Durbin-Watson", "correlation in row order", self.durbin_watson),
        ]
    }
}

/// The row with the largest studentized residual.
#[derive(Clone, Debug, Serialize)]
pub struct Outlier {
    /// Its number in the data.
    pub row: u64,
    /// Its externally studentized residual, or `None` if the other rows fit perfectly.
    pub external: Option<f64>,
    /// The number of rows times its two-sided p-value, at most 1.
    pub p_bonferroni: f64,
}

/// `unweighted` gives v'(X'X)⁻¹v for a model that has weights.
pub fn diagnose(
    regression: &Regression,
    examine: &Examine,
    evidence: &Evidence,
    unweighted: Option<score_tests::Explained<'_>>,
    mut about: About,
) -> Result<Check> {
    let (scorer, rows, df) = (&examine.scorer, regression.rows(), regression.df());
    let kept = Block::concatenate(&evidence.rows);
    let scored = scorer.score(&kept)?;
    let columns = residual_columns(scorer, &scored);
    let vif = vif::vifs(regression);
    if !regression.design.intercept {
        about.notes.push("There are no VIFs without an intercept.".into());
    }
    let mut check = Check {
        about,
        verdict: Verdicts::default(),
        findings: super::verdicts::untested("The fit is perfect, so there are no residuals to examine."),
        tests: Tests::default(),
        outlier: None,
        press: None,
        predicted_r_squared: None,
        vif,
        unusual: unusual(scorer, &kept, &scored, &columns),
        lambda_influence: None,
    };
    if regression.sse == 0.0 {
        return Ok(check);
    }

    let [sum, squares, cubes, fourths] = evidence.powers.map(|sum| sum / rows);
    let variance = squares - sum * sum;
    let (mean, spread) = (sum * scorer.sigma(), (variance * rows / (rows - 1.0)).sqrt() * scorer.sigma());
    let mut sorted = if let Residuals::Exact(kept) = &evidence.residuals { kept.clone() } else { Vec::new() };
    sorted.sort_unstable_by(f64::total_cmp);
    let curvature = score_tests::curvature(regression, examine, evidence);
    let lack_of_fit = evidence.replicates.lack_of_fit(regression.sse, scorer.rank, rows);
    let all = (regression.totals.rows <= KEPT_ROWS).then_some(&scored);
    let mut reasons = Vec::new();
    let mut defined = |test: Result<Test, String>| {
        let test = test.and_then(|test| {
            Some(test)
                .filter(|test| (test.statistic + test.p_value).is_finite())
                .ok_or_else(|| "the residuals do not vary".into())
        });
        reasons.push(test.clone().err());
        test.ok()
    };
    check.tests = Tests {
        anderson_darling: defined(normality::anderson_darling(&evidence.residuals, &sorted, rows, mean, spread)),
        shapiro_wilk: defined(normality::shapiro_wilk(&sorted, rows, mean)),
        breusch_pagan: defined(score_tests::breusch_pagan(
            regression,
            evidence,
            unweighted.unwrap_or(&|v| regression.solver.explained(v)),
        )),
        cook_weisberg: defined(score_tests::cook_weisberg(rows, evidence)),
        reset: defined(curvature.reset),
        tukey: defined(curvature.tukey),
        lack_of_fit: defined(lack_of_fit.clone().map(|(test, _)| test)),
        durbin_watson: defined(durbin_watson::durbin_watson(
            regression,
            evidence.steps[0] / evidence.powers[1],
            all,
            evidence.steps[1],
        )),
    };
    let missing = check
        .tests
        .named()
        .into_iter()
        .zip(reasons)
        .filter_map(|((name, ..), reason)| Some(format!("{name} is not computed: {}.", reason?)));
    check.about.notes.extend(missing);

    let total =
        regression.solver.nested(&|column| column == 0 && regression.design.intercept, regression.lambda()).sse.0;
    check.press = finite(evidence.press * regression.estimate.scale.unit().powi(2));
    check.predicted_r_squared = finite(1.0 - evidence.press / total);
    if !evidence.press.is_finite() {
        check.about.notes.push("A row has leverage 1: the model fits it whatever its value, so it has no studentized residual and there is no PRESS.".into());
    }
    let external = &columns[3];
    let bonferroni = |row: usize| (rows * t_tail(external[row], df - 1.0)).min(1.0);
    let mut extreme: Vec<_> = (0..kept.len()).filter(|&row| !external[row].is_nan()).collect();
    extreme.sort_by(|&a, &b| external[b].abs().total_cmp(&external[a].abs()));
    check.outlier = extreme.first().map(|&row| Outlier {
        row: kept.rows[row],
        external: finite(external[row]),
        p_bonferroni: bonferroni(row),
    });
    let outliers: Vec<_> = extreme.into_iter().take_while(|&row| bonferroni(row) < super::verdicts::ALARM).collect();

    if let Some(evidence) = regression.lambda_evidence(check.about.level) {
        let candidates =
            if kept.len() <= 60 { kept.clone() } else { leaders(&kept, &scored, &columns, &mut NO_FLOORS.clone()) };
        check.lambda_influence = lambda_influence::lambda_influence(regression, scorer, &candidates, evidence.ci)?;
        check
            .about
            .notes
            .extend(check.lambda_influence.as_ref().map(|influence| influence.warning(regression.lambda())));
    }
    let observations = Observations {
        regression,
        carriers: &examine.carriers,
        tests: &check.tests,
        curvature: curvature.signals,
        lack_of_fit_share: lack_of_fit.map_or(0.0, |(_, share)| share),
        spread: score_tests::spread_signals(rows, examine, evidence),
        skewness: (cubes - 3.0 * sum * variance - sum.powi(3)) / variance.powf(1.5),
        kurtosis: fourths / (squares * squares) - 3.0,
        outlier: check.outlier.as_ref(),
        outlier_rows: outliers.iter().map(|&row| kept.rows[row]).collect(),
        outlier_share: outliers
            .iter()
            .map(|&row| (scored.weighted[row].powi(2) / regression.sse).max(columns[5][row] / 100.0))
            .sum(),
    };
    (check.verdict, check.findings) = observations.judge(&mut check.about.notes);
    Ok(check)
}

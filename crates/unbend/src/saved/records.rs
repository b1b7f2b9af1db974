//! The records of a fit in the current format. They hold what was solved, so that loading decides nothing again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Interval;
use crate::data::Dictionary;
use crate::design::{Constants, Design, Layout, Robustness, Scale, Selection};
use crate::estimate::with_factorisation;
use crate::fit::{Estimate, Joint, LambdaEvidence, Regression, Residuals, Sandwich, ScoreTest};
use crate::linear::{Factorisation, Meat};
use crate::moments::Totals;
use crate::numeric::{Dd, finite};
use crate::predict::ResidualSummary;

#[derive(Serialize, Deserialize)]
pub struct FitRecord {
    levels: Vec<Dictionary>,
    totals: Totals,
    best: EstimateRecord,
    /// Each scanned power with its relative SSE, which is null where it overflows. It is empty unless λ was estimated.
    profile: Vec<(f64, Option<f64>)>,
    powers: Option<PowersRecord>,
    sandwich: Option<SandwichRecord>,
    residuals: Residuals,
    largest_leverage: f64,
}

/// A fit at one set of powers.
#[derive(Serialize, Deserialize)]
struct EstimateRecord {
    constants: Constants,
    lambda: f64,
    centre: f64,
    origin: f64,
    coefficients: Vec<Dd>,
    deviance: f64,
    information: Factorisation,
}

#[derive(Serialize, Deserialize)]
struct PowersRecord {
    level: f64,
    intervals: Vec<Interval>,
    lambda: Option<LambdaEvidence>,
    design_effects: Vec<Option<f64>>,
    neighbours: Vec<EstimateRecord>,
}

#[derive(Serialize, Deserialize)]
struct SandwichRecord {
    robustness: Robustness,
    clusters: Option<u64>,
    df: Option<f64>,
    meat: Option<Meat>,
    score_test: Option<ScoreTest>,
}

impl FitRecord {
    pub fn of(fit: &Regression, summary: &ResidualSummary) -> Self {
        let powers = |joint: &Joint| PowersRecord {
            level: joint.level,
            intervals: joint.intervals.clone(),
            lambda: joint.lambda.clone(),
            design_effects: joint.design_effects.clone(),
            neighbours: joint.neighbours.iter().map(EstimateRecord::of).collect(),
        };
        let sandwich = |sandwich: &Sandwich| {
            let (meat, df) = sandwich.meat.clone().unzip();
            SandwichRecord {
                robustness: sandwich.robustness,
                clusters: sandwich.clusters,
                df,
                meat,
                score_test: sandwich.score_test.clone(),
            }
        };
        Self {
            levels: fit.layout.levels.clone(),
            totals: fit.totals.clone(),
            best: EstimateRecord::of(fit),
            profile: fit.scan.iter().map(|&(lambda, sse)| (lambda, finite(sse))).collect(),
            powers: fit.joint.as_ref().map(powers),
            sandwich: fit.sandwich.as_ref().map(sandwich),
            residuals: summary.residuals.clone(),
            largest_leverage: summary.largest_leverage,
        }
    }

    /// The fit, unless the record does not suit the design and the selection.
    pub fn restored(self, design: &Design, selection: &Selection) -> Option<(Regression, ResidualSummary)> {
        let layout = layout_of(design, self.levels, &self.totals)?;
        let restored = |record: EstimateRecord| record.restored(design, &layout, &self.totals);
        let mut fit = restored(self.best)?;
        fit.scan = self.profile.into_iter().map(|(lambda, sse)| (lambda, sse.unwrap_or(f64::INFINITY))).collect();
        if let Some(PowersRecord { level, intervals, lambda, design_effects, neighbours }) = self.powers {
            let neighbours = neighbours.into_iter().map(restored).collect::<Option<_>>()?;
            fit.joint = Some(Joint { level, intervals, lambda, design_effects, neighbours });
        }
        let clusters = |robustness: Option<Robustness>| robustness.map(Robustness::cluster);
        (clusters(self.sandwich.as_ref().map(|own| own.robustness)) == clusters(selection.robustness)).then_some(())?;
        if let Some(SandwichRecord { robustness, clusters, df, meat, score_test }) = self.sandwich {
            (meat.iter().all(|meat| meat.is_consistent(layout.width))
                && score_test.iter().all(|test| test.is_consistent(layout.width)))
            .then_some(())?;
            let mut sandwich = Sandwich::new(robustness, meat.zip(df), &*fit.information, 1);
            (sandwich.clusters, sandwich.score_test) = (clusters, score_test);
            fit.sandwich = Some(sandwich);
        }
        let summary = ResidualSummary { residuals: self.residuals, largest_leverage: self.largest_leverage };
        is_sound(&fit, &summary).then_some((fit, summary))
    }
}

impl EstimateRecord {
    fn of(fit: &Regression) -> Self {
        let Estimate { scale, origin, coefficients } = fit.estimate.clone();
        Self {
            constants: fit.design.constants.clone(),
            lambda: scale.lambda,
            centre: scale.centre,
            origin,
            coefficients,
            deviance: fit.deviance,
            information: fit.information.factorisation(),
        }
    }

    fn restored(self, design: &Design, layout: &Arc<Layout>, totals: &Totals) -> Option<Regression> {
        let is_consistent = match &self.information {
            Factorisation::Double(factored) => factored.is_consistent(layout.width),
            Factorisation::DoubleDouble(factored) => factored.is_consistent(layout.width),
        };
        let design = with_constants(design, self.constants)
            .filter(|_| is_consistent && self.coefficients.len() == layout.width)?;
        let scale = Scale { family: design.response.family, lambda: self.lambda, centre: self.centre };
        let estimate = Estimate { scale, origin: self.origin, coefficients: self.coefficients };
        Some(Regression::with_estimate(
            with_factorisation(design, layout.clone(), totals.clone(), self.information),
            estimate,
            self.deviance,
        ))
    }
}

/// The layout of these levels, unless they or the totals do not suit the design.
pub fn layout_of(design: &Design, levels: Vec<Dictionary>, totals: &Totals) -> Option<Arc<Layout>> {
    let factors = design.variables.iter().map(|variable| variable.factor().is_some());
    (factors.eq(levels.iter().map(|levels| levels.len() > 0)) && totals.inputs.len() == design.input_names.len())
        .then_some(())?;
    Layout::new(design, levels).ok().filter(|layout| layout.width > 0).map(Arc::new)
}

/// The design with these constants, unless they are not the ones that it needs.
pub fn with_constants(design: &Design, constants: Constants) -> Option<Design> {
    let lengths = design.standardisations.iter().map(|standardisation| standardisation.method.length());
    (lengths.eq(constants.standardisations.iter().map(Vec::len)) && constants.powers.len() == design.powers.len())
        .then(|| Design { constants, ..design.clone() })
}

/// Whether a fit that was read is one that some data could give.
pub fn is_sound(fit: &Regression, summary: &ResidualSummary) -> bool {
    let (design, powers) = (&fit.design, fit.design.powers.len());
    let counts = fit.joint.as_ref().map_or([0, 0, design.estimated_powers()], |joint| {
        [joint.intervals.len(), joint.neighbours.len(), joint.design_effects.len()]
    });
    counts == [powers, 2 * powers, design.estimated_powers()]
        && summary.residuals.is_consistent()
        && fit.free_df() >= f64::from(design.estimated_powers() > 0)
        && !(design.intercept && fit.is_aliased(0))
}

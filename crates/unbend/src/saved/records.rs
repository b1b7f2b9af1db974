//! The records of a fit in the current format. They hold what was solved, so that loading decides nothing again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Interval;
use crate::data::Dictionary;
use crate::design::{Constants, Design, Layout, Robustness, Scale, Spread};
use crate::estimate::with_factorisation;
use crate::fit::{
    Clusters, Conditional, Estimate, GlmFit, Joint, Knot, LambdaEvidence, Regression, ResistantFit, Sandwich,
    ScoreTest, VarianceFit,
};
use crate::linear::{Factorisation, Information, Meat};
use crate::moments::Totals;
use crate::numeric::{Dd, Extent, finite};
use crate::predict::FittedSpread;

#[derive(Serialize, Deserialize)]
pub struct FitRecord {
    levels: Vec<Dictionary>,
    totals: Totals,
    best: EstimateRecord,
    /// Each scanned power with its relative SSE, which is null where it overflows. It is empty unless λ was estimated.
    profile: Vec<(f64, Option<f64>)>,
    powers: Option<PowersRecord>,
    sandwich: Option<SandwichRecord>,
    variance: Option<VarianceRecord>,
    #[serde(default)]
    generalised: Option<Arc<GlmFit>>,
    #[serde(default)]
    resistant: Option<ResistantRecord>,
}

/// The MM-estimate beside least squares on the kept rows.
#[derive(Serialize, Deserialize)]
struct ResistantRecord {
    fit: Arc<ResistantFit>,
    coefficients: Vec<Dd>,
    deviance: f64,
    sandwich: SandwichRecord,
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

/// The model that `variance()` asked for.
#[derive(Serialize, Deserialize)]
struct VarianceRecord {
    spread: SpreadRecord,
    lr: f64,
    knots: Vec<Knot>,
}

#[derive(Serialize, Deserialize)]
pub struct SpreadRecord {
    constants: Constants,
    levels: Vec<Dictionary>,
    coefficients: Vec<f64>,
    range: Option<Extent>,
    information: Factorisation,
}

#[derive(Serialize, Deserialize)]
pub struct SandwichRecord {
    pub robustness: Robustness,
    clusters: Option<Clusters>,
    df: Option<f64>,
    meat: Option<Meat>,
    score_test: Option<ScoreTest>,
}

impl FitRecord {
    pub fn of(fit: &Regression) -> Self {
        let powers = |joint: &Joint| PowersRecord {
            level: joint.level,
            intervals: joint.intervals.clone(),
            lambda: joint.lambda.clone(),
            design_effects: joint.design_effects.clone(),
            neighbours: joint.neighbours.iter().map(EstimateRecord::of).collect(),
        };
        let variance = |(spread, own): (&Arc<Spread>, &VarianceFit)| VarianceRecord {
            spread: SpreadRecord::of(spread, &*own.columns),
            lr: own.lr,
            knots: own.knots.clone(),
        };
        Self {
            levels: fit.layout.levels.clone(),
            totals: fit.totals.clone(),
            best: EstimateRecord::of(fit),
            profile: fit.scan.iter().map(|&(lambda, sse)| (lambda, finite(sse))).collect(),
            powers: fit.joint.as_ref().map(powers),
            sandwich: fit.sandwich.as_ref().map(SandwichRecord::of),
            variance: fit.design.spread.as_ref().zip(fit.variance.as_ref()).map(variance),
            generalised: fit.glm.clone(),
            resistant: fit.mm.as_deref().and_then(|mm| {
                Some(ResistantRecord {
                    fit: mm.resistant.clone()?,
                    coefficients: mm.estimate.coefficients.clone(),
                    deviance: mm.deviance,
                    sandwich: SandwichRecord::of(mm.sandwich.as_ref()?),
                })
            }),
        }
    }

    /// The fit, unless the record does not suit the design.
    pub fn restored(self, design: &Design) -> Option<Regression> {
        let (layout, mut design) = (layout_of(design, self.levels, &self.totals)?, design.clone());
        let variance = match (self.variance, design.variance_terms().cloned()) {
            (None, None) => None,
            (Some(VarianceRecord { spread, lr, knots }), Some(terms)) => {
                let FittedSpread { spread, columns } = spread.restored(&terms.into(), &self.totals)?;
                let suits =
                    |knot: &Knot| (knot.coefficients.len(), knot.spread.len()) == (layout.width, spread.layout.width);
                knots.iter().all(suits).then_some(())?;
                design.spread = Some(spread);
                Some(VarianceFit { columns, lr, knots })
            }
            _ => return None,
        };
        let restored = |record: EstimateRecord| {
            Some(record.restored(&design, &layout, &self.totals)?.with_variance(variance.clone()))
        };
        let expected = Conditional::of(&design, &self.totals).map(|own| (own.family, own.link, own.sampling));
        let suits = |own: &Arc<GlmFit>| {
            own.knots.iter().all(|knot| knot.coefficients.len() == layout.width)
                && own.limits.lost_rank <= layout.width
                && own.knots.iter().flat_map(|knot| &knot.moments).all(|moments| moments.is_consistent(layout.width))
                && own.limits.columns.iter().all(|&column| column < layout.width)
        };
        let found = self
            .generalised
            .as_ref()
            .filter(|own| suits(own))
            .map(|own| (own.conditional.family, own.conditional.link, own.conditional.sampling));
        (found == expected
            && self.generalised.is_some() == found.is_some()
            && found.is_some() == design.response.glm.is_some())
        .then_some(())?;
        let mut fit = restored(self.best)?.with_glm(self.generalised);
        fit.scan = self.profile.into_iter().map(|(lambda, sse)| (lambda, sse.unwrap_or(f64::INFINITY))).collect();
        if let Some(PowersRecord { level, intervals, lambda, design_effects, neighbours }) = self.powers {
            let neighbours = neighbours.into_iter().map(restored).collect::<Option<_>>()?;
            fit.joint = Some(Joint { level, intervals, lambda, design_effects, neighbours });
        }
        if let Some(record) = self.sandwich {
            fit.sandwich = Some(record.restored(&*fit.information)?);
        }
        if let Some(ResistantRecord { fit: own, coefficients, deviance, sandwich }) = self.resistant {
            (coefficients.len() == layout.width && own.plain_coefficients.len() == layout.width).then_some(())?;
            let mut mm = fit.with_mm_coefficients(own, coefficients, deviance);
            mm.sandwich = Some(sandwich.restored(&*fit.information)?);
            fit = fit.beside(mm);
        }
        is_sound(&fit).then_some(fit)
    }
}

impl SandwichRecord {
    pub fn of(sandwich: &Sandwich) -> Self {
        let (meat, df) = sandwich.meat.clone().unzip();
        Self {
            robustness: sandwich.robustness,
            clusters: sandwich.clusters,
            df,
            meat,
            score_test: sandwich.score_test.clone(),
        }
    }

    pub fn restored(self, information: &dyn Information) -> Option<Sandwich> {
        let (Self { robustness, clusters, df, meat, score_test }, width) = (self, information.shift().len());
        (meat.iter().all(|meat| meat.is_consistent(width)) && score_test.iter().all(|test| test.is_consistent(width)))
            .then_some(())?;
        Some(Sandwich { clusters, score_test, ..Sandwich::new(robustness, meat.zip(df), information, 1) })
    }
}

impl SpreadRecord {
    pub fn of(Spread { design, layout, coefficients, range, .. }: &Spread, columns: &dyn Information) -> Self {
        Self {
            constants: design.constants.clone(),
            levels: layout.levels.clone(),
            coefficients: coefficients.clone(),
            range: *range,
            information: columns.factorisation(),
        }
    }

    /// The spread, unless the record does not suit the design of its `terms`.
    pub fn restored(self, terms: &Design, totals: &Totals) -> Option<FittedSpread> {
        let (layout, design) = (layout_of(terms, self.levels, totals)?, with_constants(terms, self.constants)?);
        (self.information.is_consistent(layout.width) && self.coefficients.len() == layout.width).then_some(())?;
        let columns = self.information.into_information();
        let spread = Spread {
            design,
            layout,
            shift: columns.shift().to_vec(),
            coefficients: self.coefficients,
            range: self.range,
        };
        (columns.rank() > 0).then(|| FittedSpread { spread: Arc::new(spread), columns })
    }
}

impl EstimateRecord {
    fn of(fit: &Regression) -> Self {
        let Estimate { scale, origin, coefficients, .. } = fit.estimate.clone();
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
        let is_consistent = self.information.is_consistent(layout.width);
        let design = with_constants(design, self.constants)
            .filter(|_| is_consistent && self.coefficients.len() == layout.width)?;
        let scale = Scale { family: design.response.family, lambda: self.lambda, centre: self.centre };
        let estimate =
            Estimate { scale, origin: self.origin, coefficients: self.coefficients, spread_gain: Vec::new() };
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
    (lengths.eq(constants.standardisations.iter().map(Vec::len))
        && constants.powers.len() == design.constants.powers.len())
    .then(|| Design { constants, ..design.clone() })
}

/// Whether a fit that was read is one that some data could give.
pub fn is_sound(fit: &Regression) -> bool {
    let (design, powers) = (&fit.design, fit.design.powers.len());
    let counts = fit.joint.as_ref().map_or([0, 0, design.estimated_powers()], |joint| {
        [joint.intervals.len(), joint.neighbours.len(), joint.design_effects.len()]
    });
    counts == [powers, 2 * powers, design.estimated_powers()]
        && fit.free_df() >= f64::from(design.estimated_powers() > 0)
        && !(design.intercept && fit.is_aliased(0))
}

//! The folds that gather what `check` needs from the rows.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::carriers::Carriers;
use super::curvature::{CurveSums, Straightening};
use super::durbin_watson::EXACT_WIDTH;
use super::influence::{Floors, Influence, NO_FLOORS, leaders};
use super::order::OrderSums;
use super::outliers::OutlierSums;
use super::replicates::Replicates;
use super::spread::SpreadSums;
use crate::Result;
use crate::data::{Block, Fold};
use crate::model::{Regression, Residuals, Scored, Scorer};
use crate::numeric::kernels::{add_scaled, dot, each, map, zip};

/// Up to this many rows are kept, for the tests that need them all.
const KEPT_ROWS: u64 = 5_000;

#[derive(Serialize, Deserialize)]
pub struct Examine {
    pub scorer: Scorer,
    pub carriers: Carriers,
    pub keeps_rows: bool,
    keeps_residuals: bool,
    /// Lets later chunks skip the replicates once one has found too many.
    #[serde(skip)]
    too_many: AtomicBool,
}

/// How the residuals vary in size and follow each other.
#[derive(Serialize, Deserialize)]
pub struct Pattern {
    pub spread: SpreadSums,
    pub order: OrderSums,
}

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    pub residuals: Residuals,
    pub pattern: Pattern,
    pub curves: CurveSums,
    pub outliers: OutlierSums,
    pub press: f64,
    pub replicates: Replicates,
    /// Every row if they are few, and otherwise the leading ones.
    pub rows: Vec<Block<'static>>,
    floors: Floors,
}

impl Pattern {
    fn new(scorer: &Scorer, carriers: &Carriers) -> Self {
        let predictors = carriers.predictors.len();
        Self { spread: SpreadSums::new(1 + predictors, &scorer.layout), order: OrderSums::new(predictors) }
    }

    /// `residuals` are weighted and in units of σ, so that their fourth powers cannot overflow.
    fn add(
        &mut self,
        hat: Option<&Scorer>,
        scored: &Scored,
        mut standardised: Vec<Vec<f64>>,
        residuals: Vec<f64>,
        settings: Vec<u64>,
    ) {
        let studentized = each!(&residuals, &scored.leverages, |e, leverage| e / if leverage < 1.0 {
            1.0 - leverage
        } else {
            f64::NAN
        }
        .sqrt());
        self.spread.add(&scored.coded, &standardised, &residuals, &studentized);
        self.order.add(hat, scored, residuals, standardised.split_off(1), settings);
    }

    fn merge(&mut self, hat: Option<&Scorer>, later: Self) {
        self.spread.merge(&later.spread);
        self.order.merge(hat, later.order);
    }

    /// Durbin and Watson's statistic.
    pub fn durbin_watson(&self) -> f64 {
        self.order.squared_steps / self.spread.powers[1]
    }
}

impl Examine {
    /// `all_rows` counts those of every group, which share the memory.
    pub fn new(regression: &Regression, all_rows: u64) -> Self {
        let keeps_rows = regression.totals.rows <= KEPT_ROWS;
        Self {
            scorer: regression.scorer(),
            carriers: Carriers::of(regression),
            keeps_rows,
            keeps_residuals: keeps_rows || all_rows <= 250_000,
            too_many: AtomicBool::new(false),
        }
    }

    /// The fit whose hat matrix is summed along the way, unless the rows that are kept will give it whole.
    fn hat(&self) -> Option<&Scorer> {
        (!self.keeps_rows || self.scorer.layout.width > EXACT_WIDTH).then_some(&self.scorer)
    }

    /// Shrinks the kept rows to those that lead among them.
    fn prune(&self, evidence: &mut Evidence) -> Result<()> {
        if !self.keeps_rows && evidence.rows.len() > 8 {
            let rows = Block::concatenate(&evidence.rows);
            let scored = self.scorer.score(&rows)?;
            evidence.floors = NO_FLOORS;
            evidence.rows = vec![leaders(
                &self.scorer,
                &rows,
                &scored,
                &Influence::new(&self.scorer, &scored),
                &mut evidence.floors,
            )];
        }
        Ok(())
    }
}

impl Fold for Examine {
    type State = Evidence;

    fn name() -> String {
        "examine".into()
    }

    fn start(&self) -> Evidence {
        Evidence {
            residuals: Residuals::new(self.keeps_residuals, self.scorer.sigma(), 13),
            pattern: Pattern::new(&self.scorer, &self.carriers),
            curves: CurveSums::new(self.carriers.curve_kinds().len(), self.scorer.layout.width),
            outliers: OutlierSums::default(),
            press: 0.0,
            replicates: Replicates::default(),
            rows: Vec::new(),
            floors: NO_FLOORS,
        }
    }

    fn add(&self, evidence: &mut Evidence, block: &Block<'_>) -> Result<()> {
        let (scorer, sigma) = (&self.scorer, self.scorer.sigma());
        let scored = scorer.score(block)?;
        let (influence, standardised) = (Influence::new(scorer, &scored), self.carriers.standardised(&scored));
        evidence.residuals.add(&scored.weighted);
        evidence.curves.add(&self.carriers.curves(block, &standardised), &scored, scorer.design.weights.is_some());
        evidence.outliers.add(scorer, &scored, &influence);
        let deleted = zip(&scored.weighted, &scored.leverages, |e, leverage| e / (1.0 - leverage));
        evidence.press += dot(&deleted, &deleted);

        let mut settings = Vec::new();
        if self.too_many.load(Ordering::Relaxed) {
            evidence.replicates = Replicates::TOO_MANY;
        } else {
            settings = block.row_hashes(scorer.design.predictors().into_iter().map(|input| (input, false)));
            evidence.replicates.add(&settings, &scored);
        }
        evidence.pattern.add(self.hat(), &scored, standardised, map(&scored.weighted, |e| e / sigma), settings);
        evidence.rows.push(match self.keeps_rows {
            true => block.borrowed().into_owned(),
            false => leaders(scorer, block, &scored, &influence, &mut evidence.floors),
        });
        self.prune(evidence)
    }

    fn merge(&self, evidence: &mut Evidence, later: Evidence) -> Result<()> {
        evidence.residuals.merge(&later.residuals);
        evidence.pattern.merge(self.hat(), later.pattern);
        evidence.curves.merge(&later.curves);
        evidence.outliers.merge(later.outliers);
        evidence.press += later.press;
        evidence.replicates.merge(later.replicates);
        self.too_many.fetch_or(evidence.replicates.are_too_many(), Ordering::Relaxed);
        evidence.rows.extend(later.rows);
        self.prune(evidence)
    }
}

/// Gathers the pattern of the residuals again with their curvature taken out, since a curve passes for an uneven spread
/// and, in sorted rows, for dependence.
#[derive(Serialize, Deserialize)]
pub struct Reexamine {
    pub scorer: Scorer,
    pub carriers: Carriers,
    pub straightening: Straightening,
}

impl Fold for Reexamine {
    type State = Pattern;

    fn name() -> String {
        "reexamine".into()
    }

    fn start(&self) -> Pattern {
        Pattern::new(&self.scorer, &self.carriers)
    }

    fn add(&self, pattern: &mut Pattern, block: &Block<'_>) -> Result<()> {
        let Self { scorer, carriers, straightening } = self;
        let scored = scorer.score(block)?;
        let standardised = carriers.standardised(&scored);
        let (curves, mut bend) =
            (carriers.curves(block, &standardised), scored.coded.times(|column| straightening.columns[column]));
        straightening
            .curves
            .iter()
            .for_each(|&(curve, coefficient)| add_scaled(&mut bend, coefficient, &curves[curve]));
        let sigma = (straightening.sse / (scorer.df - straightening.curves.len() as f64)).sqrt();
        let left = zip(&scored.residuals, &bend, |residual, bend| residual - bend);
        pattern.add(
            None,
            &scored,
            standardised,
            zip(&left, &scored.roots, |left, root| left * root / sigma),
            Vec::new(),
        );
        Ok(())
    }

    fn merge(&self, pattern: &mut Pattern, later: Pattern) -> Result<()> {
        pattern.merge(None, later);
        Ok(())
    }
}

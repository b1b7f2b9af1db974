//! The folds that gather what `check` needs from the rows.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::curvature::Straightening;
use super::curve_sums::CurveSums;
use super::durbin_watson::EXACT_WIDTH;
use super::influence::{Influence, residual_share};
use super::order::OrderSums;
use super::outliers::OutlierSums;
use super::quantiles::{Quantiles, Zeros};
use super::regressors::Regressors;
use super::replicates::Replicates;
use super::spread::SpreadSums;
use super::unusual::{Floors, NO_FLOORS, leaders};
use crate::Result;
use crate::data::{Block, Fold, Sample};
use crate::fit::{Evaluated, Evaluator, Hat, Regression, Residuals};
use crate::numeric::kernels::{add_scaled, add_to, dot, each, map, zip};

/// Up to this many rows are kept, for the tests that need them all.
const KEPT_ROWS: u64 = 5_000;

#[derive(Serialize, Deserialize)]
pub struct Examine {
    pub evaluator: Evaluator,
    pub regressors: Regressors,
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
    /// 1 over the rows for quantile residuals, which need not average 0, and whose mean would pass for correlation.
    /// Otherwise 0.
    centring: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    pub residuals: Residuals,
    pub pattern: Pattern,
    pub curves: CurveSums,
    pub outliers: OutlierSums,
    pub press: f64,
    pub zeros: Zeros,
    pub replicates: Replicates,
    /// Every row if they are few, and otherwise the leading ones.
    pub rows: Vec<Block<'static>>,
    floors: Floors,
    /// A few hundred rows, unless all are kept.
    sample: Vec<Block<'static>>,
}

impl Evidence {
    /// All the rows if they are few, and otherwise a sample.
    pub fn some_rows(&self) -> Block<'static> {
        Block::concatenate(if self.sample.is_empty() { &self.rows } else { &self.sample })
    }
}

/// The residuals that the verdicts rest on, and the same over their standard errors. They are in units of σ, so that
/// their fourth powers cannot overflow.
type Judged = [Vec<f64>; 2];

fn of_least_squares(residuals: Vec<f64>, leverages: &[f64]) -> Judged {
    let studentized = each!(&residuals, leverages, |e, leverage| e / residual_share(leverage).sqrt());
    [residuals, studentized]
}

impl Pattern {
    fn new(evaluator: &Evaluator, regressors: &Regressors) -> Self {
        let predictors = regressors.predictors.len();
        Self {
            spread: SpreadSums::new(1 + predictors, &evaluator.layout),
            order: OrderSums::new(predictors),
            centring: f64::from(evaluator.glm.is_some()) / evaluator.rows(),
        }
    }

    fn add(
        &mut self,
        hat: Option<&Evaluator>,
        evaluated: &Evaluated,
        mut standardised: Vec<Vec<f64>>,
        [residuals, studentized]: Judged,
        settings: Vec<u64>,
    ) {
        self.spread.add(&evaluated.coded, &standardised, &residuals, &studentized);
        self.order.add(hat, evaluated, residuals, standardised.split_off(1), settings);
    }

    fn merge(&mut self, hat: Option<&Evaluator>, later: Self) {
        self.spread.merge(&later.spread);
        self.order.merge(hat, later.order);
    }

    /// Durbin and Watson's statistic.
    pub fn durbin_watson(&self) -> f64 {
        let [sum, squares, ..] = self.spread.powers;
        self.order.squared_steps / (squares - self.centring * sum * sum)
    }
}

impl Examine {
    /// `all_rows` counts those of every group, which share the memory.
    pub fn new(regression: &Regression, all_rows: u64) -> Self {
        let keeps_rows = regression.totals.rows <= KEPT_ROWS;
        Self {
            evaluator: regression.evaluator(),
            regressors: Regressors::of(regression),
            keeps_rows,
            keeps_residuals: keeps_rows || all_rows <= 250_000,
            too_many: AtomicBool::new(false),
        }
    }

    /// The fit whose hat matrix is summed along the way, unless the rows that are kept will give it whole.
    fn hat(&self) -> Option<&Evaluator> {
        (!self.keeps_rows || self.evaluator.layout.width > EXACT_WIDTH).then_some(&self.evaluator)
    }

    /// Shrinks the kept rows to those that lead among them.
    fn prune(&self, evidence: &mut Evidence) -> Result<()> {
        if !self.keeps_rows && evidence.rows.len() > 8 {
            let rows = Block::concatenate(&evidence.rows);
            let evaluated = self.evaluator.evaluate(&rows)?;
            evidence.floors = NO_FLOORS;
            evidence.rows = vec![leaders(
                &self.evaluator,
                &rows,
                &evaluated,
                &Influence::new(&self.evaluator, &rows, &evaluated),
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
            residuals: Residuals::new(
                self.keeps_residuals,
                if self.evaluator.glm.is_some() { 1.0 } else { self.evaluator.sigma() },
                13,
            ),
            pattern: Pattern::new(&self.evaluator, &self.regressors),
            curves: CurveSums::new(self.regressors.curve_kinds().len(), self.evaluator.layout.width),
            outliers: OutlierSums::default(),
            press: 0.0,
            zeros: [0.0; 3],
            replicates: Replicates::default(),
            rows: Vec::new(),
            floors: NO_FLOORS,
            sample: Vec::new(),
        }
    }

    fn add(&self, evidence: &mut Evidence, block: &Block<'_>) -> Result<()> {
        let (evaluator, sigma) = (&self.evaluator, self.evaluator.sigma());
        let evaluated = evaluator.evaluate_with(block, self.hat().map_or(Hat::Leverages, |_| Hat::Neighbours))?;
        let (influence, standardised) =
            (Influence::new(evaluator, block, &evaluated), self.regressors.standardised(&evaluated));
        let judged = match &influence.quantiles {
            Some(own) => {
                add_to(&mut evidence.zeros, &own.zeros);
                [own.residuals.clone(), own.studentized.clone()]
            }
            None => of_least_squares(map(&evaluated.weighted, |e| e / sigma), &evaluated.leverages),
        };
        evidence.residuals.add(if evaluator.glm.is_some() { &judged[0] } else { &evaluated.weighted });
        evidence.curves.add(&self.regressors.curves(block, &standardised), &evaluated, &evaluator.design);
        evidence.outliers.add(evaluator, &evaluated, &influence);
        let deleted = zip(&evaluated.weighted, &evaluated.leverages, |e, leverage| e / (1.0 - leverage));
        evidence.press += dot(&deleted, &deleted);

        let mut settings = Vec::new();
        if self.too_many.load(Ordering::Relaxed) {
            evidence.replicates = Replicates::TOO_MANY;
        } else {
            settings = block.row_hashes(evaluator.design.predictors().into_iter().map(|input| (input, false)));
            evidence.replicates.add(&settings, &evaluated);
        }
        evidence.pattern.add(self.hat(), &evaluated, standardised, judged, settings);
        if !self.keeps_rows && evaluator.glm.is_none() && evaluator.layout.width <= 40 {
            Sample::of(600, evaluator.rows() as u64).add(&mut evidence.sample, block)?;
        }
        evidence.rows.push(match self.keeps_rows {
            true => block.borrowed().into_owned(),
            false => leaders(evaluator, block, &evaluated, &influence, &mut evidence.floors),
        });
        self.prune(evidence)
    }

    fn merge(&self, evidence: &mut Evidence, later: Evidence) -> Result<()> {
        evidence.residuals.merge(&later.residuals);
        evidence.pattern.merge(self.hat(), later.pattern);
        evidence.curves.merge(&later.curves);
        evidence.outliers.merge(later.outliers);
        evidence.press += later.press;
        add_to(&mut evidence.zeros, &later.zeros);
        evidence.replicates.merge(later.replicates);
        self.too_many.fetch_or(evidence.replicates.are_too_many(), Ordering::Relaxed);
        evidence.rows.extend(later.rows);
        evidence.sample.extend(later.sample.into_iter().filter(|rows| rows.len() > 0));
        self.prune(evidence)
    }
}

/// Gathers the pattern of the residuals again with their curvature taken out, since a curve passes for an uneven spread
/// and, in sorted rows, for dependence.
#[derive(Serialize, Deserialize)]
pub struct Reexamine {
    pub evaluator: Evaluator,
    pub regressors: Regressors,
    pub straightening: Straightening,
}

impl Fold for Reexamine {
    type State = Pattern;

    fn name() -> String {
        "reexamine".into()
    }

    fn start(&self) -> Pattern {
        Pattern::new(&self.evaluator, &self.regressors)
    }

    fn add(&self, pattern: &mut Pattern, block: &Block<'_>) -> Result<()> {
        let Self { evaluator, regressors, straightening } = self;
        let evaluated = evaluator.evaluate(block)?;
        let standardised = regressors.standardised(&evaluated);
        let (curves, mut bend) =
            (regressors.curves(block, &standardised), evaluated.coded.times(|column| straightening.columns[column]));
        straightening
            .curves
            .iter()
            .for_each(|&(curve, coefficient)| add_scaled(&mut bend, coefficient, &curves[curve]));
        let sigma = (straightening.sse / (evaluator.df - straightening.curves.len() as f64)).sqrt();
        let judged = match evaluator.glm.as_deref() {
            Some(glm) => {
                // One step toward the curved fit can leave the link's range, and such a row keeps its own fit.
                let mut fits = zip(&evaluated.fits, &bend, |fit, bend| fit + bend);
                let means = glm.conditional.link.means(&evaluator.estimate.scale, &fits).means;
                (0..fits.len()).filter(|&row| !means[row].is_normal()).for_each(|row| fits[row] = evaluated.fits[row]);
                let rows = glm.conditional.at(&evaluator.design, block, &evaluator.estimate.scale, &fits);
                let own = Quantiles::new(evaluator, glm, block, &rows, &evaluated.leverages);
                [own.residuals, own.studentized]
            }
            None => {
                let left = zip(&evaluated.residuals, &bend, |residual, bend| residual - bend);
                of_least_squares(zip(&left, &evaluated.roots, |left, root| left * root / sigma), &evaluated.leverages)
            }
        };
        pattern.add(None, &evaluated, standardised, judged, Vec::new());
        Ok(())
    }

    fn merge(&self, pattern: &mut Pattern, later: Pattern) -> Result<()> {
        pattern.merge(None, later);
        Ok(())
    }
}

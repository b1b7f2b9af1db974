//! The response's mean at any row: smeared at that row's spread, and corrected where the totals call for it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::smearing::{Smeared, Smearing};
use super::{Distribution, NewResponse, Tilt, Units};
use crate::Result;
use crate::data::Block;
use crate::design::{Coded, Linked, Spread};
use crate::fit::{Evaluator, Regression, quadratic};
use crate::moments::Bordered;
use crate::numeric::kernels::{defined, map};
use crate::numeric::{Dd, Extent};

/// It can be sent to a cluster's workers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Means {
    pub evaluator: Evaluator,
    pub units: Units,
    pub(super) smearing: Arc<Smearing>,
    /// The spread of the formula or of the data, with (U'U)⁻¹ for its columns U.
    pub spread: Option<(Arc<Spread>, Arc<Bordered<Dd>>)>,
    /// The variance of a fitted log-variance, over its leverage.
    pub(super) spread_noise: f64,
    /// How many times dependence between the rows makes the variance of the smearing larger.
    pub(super) design_effect: f64,
    /// Under a negative power, the square of the range of the responses. A row that is given a greater variance has
    /// its mean from a residual or two near the pole.
    pub(super) wildest: Option<f64>,
    pub tilt: Option<Tilt>,
    /// That of a generalised model, whose means need no smearing.
    pub family: Option<NewResponse>,
}

/// How much some rows vary.
pub struct RowSpread {
    /// σ² over each row's variance, unless that is 1 in all. It is NaN where it is unknown.
    pub weights: Option<Vec<f64>>,
    /// The columns of the spread, if there is one and the rows have what it reads.
    pub coded: Option<Coded<f64>>,
}

/// Some rows with their working fits, which are NaN where they are undefined.
pub struct FittedRows {
    pub coded: Coded<f64>,
    pub fits: Vec<f64>,
    pub spread: RowSpread,
}

impl Means {
    pub fn new(regression: &Regression, distribution: &Distribution) -> Result<Self> {
        let (units, base) = (Units::of(regression)?, regression.totals.base);
        let observed = units.scale.apply(&[base.low, base.high]);
        let smearing = Smearing::new(
            units.clone(),
            &distribution.residuals.residuals.atoms(),
            Extent { low: observed[0], high: observed[1] },
            distribution.is_normal,
        );
        let family = NewResponse::of(regression);
        let smearing = if family.is_some() { smearing.without_errors() } else { smearing };
        let design_effect = regression.effect_on_squares(regression.design_effect());
        let means = Self {
            evaluator: regression.evaluator(),
            spread: distribution.spread_in(regression).map(|own| (own.spread, own.columns.inverse().clone())),
            spread_noise: if family.is_some() { 0.0 } else { smearing.variance_of_squares() * design_effect },
            smearing: Arc::new(smearing),
            wildest: (regression.response_power() < 0.0 && family.is_none())
                .then(|| regression.totals.original.width().powi(2)),
            tilt: None,
            design_effect,
            family,
            units,
        };
        Ok(match &distribution.correction {
            Some(correction) => means.tilted(correction.tilt.clone()),
            None => means,
        })
    }

    /// Those that are the medians.
    pub fn unsmeared(self) -> Self {
        Self { smearing: Arc::new(self.smearing.without_errors()), tilt: None, ..self }
    }

    pub fn tilted(&self, tilt: Tilt) -> Self {
        let smearing =
            tilt.of_medians.map_or_else(|| self.smearing.clone(), |_| Arc::new(self.smearing.without_errors()));
        Self { tilt: Some(tilt), smearing, ..self.clone() }
    }

    /// That of rows with the `own` weights of the user.
    pub fn spread_at(&self, block: &Block<'_>, own: Option<Vec<f64>>) -> RowSpread {
        let Some((spread, _)) = &self.spread else { return RowSpread { weights: own, coded: None } };
        let coded = spread.coded_new(block);
        RowSpread { weights: Some(spread.weights(own.as_deref(), coded.as_ref(), block.len())), coded }
    }

    /// That of rows that hold their own weights.
    pub fn spread_of(&self, block: &Block<'_>) -> RowSpread {
        let design = &self.evaluator.design;
        let own = || design.weights.as_ref().map(|weights| weights.of_new(block));
        self.spread_at(block, self.family.as_ref().map_or_else(own, |family| family.sizes(design, block)))
    }

    /// The variance of each row's fitted log-variance or, if `beside_typical`, of its distance from a typical row's.
    pub fn spread_variances(&self, rows: &RowSpread, beside_typical: bool) -> Option<Vec<f64>> {
        let ((_, inverse), coded) = self.spread.as_ref().zip(rows.coded.as_ref())?;
        let typical = f64::from(beside_typical) / self.evaluator.rows();
        Some(map(&quadratic(coded, inverse), |leverage| self.spread_noise * (leverage - typical).clamp(0.0, 0.5)))
    }

    pub fn fitted(&self, block: &Block<'_>) -> Result<FittedRows> {
        let projected = self.evaluator.project(block, &[&self.evaluator.estimate], false)?;
        Ok(FittedRows { fits: defined(&projected.fits[0]), coded: projected.coded, spread: self.spread_of(block) })
    }

    /// Each row's mean before any correction, and the variance of its response.
    pub fn smeared_with_variances(&self, rows: &FittedRows) -> [Vec<f64>; 2] {
        self.smearing.at([Smeared::Mean, Smeared::Variance], &rows.fits, rows.spread.weights.as_deref())
    }

    /// For some rows: each of [`Smeared`] in the order mean, slope, variance, bend and stretch.
    pub(super) fn with_derivatives(&self, FittedRows { fits, spread, .. }: &FittedRows) -> [Vec<f64>; 5] {
        let weights = spread.weights.as_deref();
        let Some(family) = &self.family else {
            return self.smearing.at(
                [Smeared::Mean, Smeared::Slope, Smeared::Variance, Smeared::Bend, Smeared::Stretch],
                fits,
                weights,
            );
        };
        let Linked { means, slopes, .. } = family.conditional.link.means(&self.units.scale, fits);
        let variances = family.variances(&means, weights);
        [means, slopes, variances, vec![1.0; fits.len()], vec![0.0; fits.len()]]
    }

    /// The means at these `fits` of some rows.
    pub fn at(&self, fits: &[f64], coded: &Coded<f64>, spread: &RowSpread) -> Vec<f64> {
        if self.family.is_some() {
            return self.units.limited(self.units.original(fits));
        }
        let [means] = self.smearing.at([Smeared::Mean], fits, spread.weights.as_deref());
        if let Some(tilt) = &self.tilt { tilt.applied(&means, &tilt.moves(coded)) } else { means }
    }
}

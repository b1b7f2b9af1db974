//! What the fitted rows show of the response around its fit: the errors' shape, their spread, and where the means miss.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ResidualSummary;
use crate::design::{Coded, Spread};
use crate::fit::{Regression, Sandwich};
use crate::linear::Information;
use crate::numeric::Extent;
use crate::numeric::elementary::exp;
use crate::numeric::kernels::{each, map, zip};

#[derive(Clone)]
pub struct Distribution {
    /// They are standardised by the spread, if there is one.
    pub residuals: ResidualSummary,
    /// Whether the answers take them as normal.
    pub is_normal: bool,
    /// An unequal spread that the formula did not ask for.
    pub spread: Option<FittedSpread>,
    pub correction: Option<Box<Correction>>,
}

#[derive(Clone)]
pub struct FittedSpread {
    pub spread: Arc<Spread>,
    /// U'U, for its shifted columns U.
    pub columns: Arc<dyn Information>,
}

/// What makes the means add up to the observed totals along every column of the model.
#[derive(Clone)]
pub struct Correction {
    pub tilt: Tilt,
    /// These two give the covariance of its coefficients.
    pub information: Arc<dyn Information>,
    pub sandwich: Sandwich,
}

/// Each mean is multiplied by exp(x'δ) or, for a response that can be negative, has x'δ added.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tilt {
    /// The δ of the model's shifted columns.
    pub coefficients: Vec<f64>,
    /// For a product, the least value that a mean has before it.
    pub floor: Option<f64>,
    /// Where smearing runs wild, as it does near the pole of a negative power, the medians are tilted instead. A
    /// response's variance is then this many times the square of its mean's rate.
    pub of_medians: Option<f64>,
    /// The values that x'δ is held within, a little beyond those of the fitted rows. Further out it would be a guess
    /// that grows exponentially.
    #[serde(default)]
    pub range: Option<Extent>,
}

impl Distribution {
    /// The textbook's, which has one spread and no correction.
    pub fn plain(residuals: ResidualSummary) -> Self {
        Self { residuals, is_normal: true, spread: None, correction: None }
    }

    /// What an answer that gives means must say, if the model has none and they are not tied to the observed totals.
    pub fn note(&self, regression: &Regression) -> Option<String> {
        let note = "At a power from -1 up to 0 a normal model has no mean, since it allows huge responses. The mean \
                    given is only an average over this sample's residuals, so prefer the median.";
        (regression.has_no_mean() && self.correction.is_none()).then(|| note.into())
    }

    /// The spread of the answers: this one's, or that of the formula.
    pub fn spread_in(&self, regression: &Regression) -> Option<FittedSpread> {
        let asked = regression.design.spread.clone().zip(regression.variance.as_ref());
        asked.map(|(spread, fit)| FittedSpread { spread, columns: fit.columns.clone() }).or_else(|| self.spread.clone())
    }
}

impl Tilt {
    /// The x'δ of some rows.
    pub fn moves(&self, coded: &Coded<f64>) -> Vec<f64> {
        let moves = coded.times(|column| self.coefficients[column]);
        self.range.map_or(moves.clone(), |range| {
            map(&moves, |moved| {
                if moved < range.low {
                    range.low
                } else if moved > range.high {
                    range.high
                } else {
                    moved
                }
            })
        })
    }

    /// The `means` of rows whose x'δ are `moves`.
    pub fn applied(&self, means: &[f64], moves: &[f64]) -> Vec<f64> {
        match self.floor {
            Some(floor) => each!(means, moves, |mean, moved| if mean < floor { floor } else { mean } * exp(moved)),
            None => zip(means, moves, |mean, moved| mean + moved),
        }
    }

    /// Means that are corrected already, with `moves` added to their x'δ.
    pub fn moved(&self, means: &[f64], moves: &[f64]) -> Vec<f64> {
        Self { coefficients: Vec::new(), floor: self.floor.map(|_| 0.0), of_medians: None, range: None }
            .applied(means, moves)
    }

    /// The derivatives of corrected `means` by their x'δ.
    pub fn rates(&self, means: &[f64]) -> Vec<f64> {
        if self.floor.is_some() { means.to_vec() } else { vec![1.0; means.len()] }
    }
}

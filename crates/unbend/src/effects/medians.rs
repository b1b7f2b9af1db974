//! The medians of some rows, or of a few points that stand for them all.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::Block;
use crate::design::{Coded, Inverse};
use crate::fit::Evaluator;
use crate::numeric::elementary::ln_1p;
use crate::numeric::kernels::{defined, each, zip};

/// A fit, with the way from its working values to the original units.
#[derive(Clone, Serialize, Deserialize)]
pub struct MedianCurve {
    pub evaluator: Evaluator,
    pub inverse: Inverse,
}

/// Medians, and the derivatives by the fits of those and of their logarithms.
pub struct Medians {
    pub values: Vec<f64>,
    pub slopes: [Vec<f64>; 2],
}

/// What is summed over: rows, or the nodes of a quadrature rule for them.
pub struct Points {
    pub coded: Coded<f64>,
    pub fits: Vec<f64>,
    /// Each point's weight in a sum over the rows.
    pub counts: Vec<f64>,
    /// How many rows there are.
    pub rows: u64,
}

impl MedianCurve {
    pub fn at(&self, fits: &[f64]) -> Medians {
        let Evaluator { design, estimate, .. } = &self.evaluator;
        let bases = estimate.scale.invert(fits);
        let mut slopes = estimate.scale.inverse_slopes(&bases, fits);
        let values = self.inverse.apply(bases);
        if let Some(slope) = design.response.slope.as_ref().filter(|_| design.response.has_fixed_part()) {
            let inner = slope.at(&values, &design.constants);
            slopes = zip(&slopes, &inner, |outer, inner| if inner == 0.0 { 0.0 } else { outer / inner });
        }
        let of_logs = zip(&slopes, &values, |slope, value| slope / value);
        Medians { values, slopes: [slopes, of_logs] }
    }

    /// The working values that have these medians.
    pub fn fits_of(&self, medians: &[f64]) -> Vec<f64> {
        let Evaluator { design, estimate, .. } = &self.evaluator;
        estimate.scale.apply(&design.response.fixed.at(medians, &design.constants))
    }

    pub fn rows(&self, block: &Block<'_>) -> Result<Points> {
        let projected = self.evaluator.project(block, &[&self.evaluator.estimate], false)?;
        let (fits, counts) = (defined(&projected.fits[0]), vec![1.0; block.len()]);
        Ok(Points { coded: projected.coded, fits, counts, rows: block.len() as u64 })
    }
}

/// The differences between two sets of medians, and the logarithms of their ratios.
pub fn changes(before: &[f64], after: &[f64]) -> [Vec<f64>; 2] {
    let differences = zip(after, before, |after, before| after - before);
    let log_ratios = log_ratios(&differences, before);
    [differences, log_ratios]
}

/// The logarithms of the ratios by which medians change, from their `differences` and their values `before`.
pub fn log_ratios(differences: &[f64], before: &[f64]) -> Vec<f64> {
    each!(differences, before, |difference, before| if before > 0.0 { ln_1p(difference / before) } else { f64::NAN })
}

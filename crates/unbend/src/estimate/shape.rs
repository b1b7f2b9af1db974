//! The likeliest shape of a gamma response, which in each row is its weight times that of a row of weight 1.

use serde::{Deserialize, Serialize};

use super::GroupRows;
use super::reweighting::{Trial, descend, tolerance};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Weights;
use crate::fit::Regression;
use crate::numeric::kernels::add_to;
use crate::numeric::stirling::{likeliest_shape, shape_terms};

/// Sums the [`shape_terms`] of rows with weights, at the shape for a weight of 1.
#[derive(Serialize, Deserialize)]
pub struct ShapeSums(Weights, f64);

impl Fold for ShapeSums {
    type State = [f64; 3];

    fn name() -> String {
        "shape sums".into()
    }

    fn start(&self) -> [f64; 3] {
        [0.0; 3]
    }

    fn add(&self, sums: &mut [f64; 3], block: &Block<'_>) -> Result<()> {
        self.0.of(block).iter().try_for_each(|weight| self.merge(sums, shape_terms(weight * self.1)))
    }

    fn merge(&self, sums: &mut [f64; 3], later: [f64; 3]) -> Result<()> {
        add_to(sums, &later);
        Ok(())
    }
}

/// The shape for the rows of `fit` at this deviance, and what the two add to the saturated log-likelihood.
pub fn likeliest_weighted_shape(group: &GroupRows<'_>, fit: &Regression, deviance: f64) -> Result<(f64, f64)> {
    let (rows, weight) = (fit.rows(), fit.totals.responses.unwrap_or_default().weight);
    let trial = |log_shape: &[f64]| {
        let shape = log_shape[0].exp();
        let sums = match &fit.design.weights {
            Some(weights) => group.with_fitter(|fitter| fitter.fold(ShapeSums(weights.clone(), shape)))?,
            None => shape_terms(shape).map(|term| rows * term),
        };
        let [height, slope, curvature] = sums.map(|sum| sum - 0.5 * shape * deviance);
        Ok(Trial {
            objective: -2.0 * height,
            step: vec![-slope / curvature],
            gain: -slope * slope / curvature,
            found: (),
        })
    };
    let of_equal_weights = likeliest_shape(deviance / weight) * rows / weight;
    let descent = descend(vec![of_equal_weights.ln()], |_| tolerance(rows), trial)?;
    Ok(((descent.parameters[0] + descent.last.step[0]).exp(), -0.5 * (descent.last.objective - descent.last.gain)))
}

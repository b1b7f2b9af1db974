//! A fit with a model for its variance: what is known of that model, and the likelihood with it estimated again at each
//! power of the response.
//!
//! The moments serve every power, but only under the weights of the best one. How much the likelihood gains from the
//! best weights for another power is known at some knots, and changes smoothly between them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Estimate, Likelihood, Submodel};
use crate::linear::Information;
use crate::numeric::interpolation::{bracket, hermite};
use crate::numeric::kernels::{add_scaled, zip};
use crate::numeric::{Dd, Real};

/// What is known of a model for the variance, beside the [`Spread`](crate::design::Spread) itself.
#[derive(Clone)]
pub struct VarianceFit {
    /// U'U, for its shifted columns U.
    pub columns: Arc<dyn Information>,
    /// Twice the gain in log-likelihood over a constant variance.
    pub lr: f64,
    /// In increasing order of the power. There are none unless λ is estimated.
    pub knots: Vec<Knot>,
}

impl VarianceFit {
    /// How many independent columns it has beside its intercept.
    pub fn df(&self) -> u64 {
        self.columns.rank() as u64 - 1
    }
}

/// The fit at one power with its own weights, less the fit there with the weights of the best power.
#[derive(Clone, Serialize, Deserialize)]
pub struct Knot {
    pub lambda: f64,
    /// The difference in ln SSE, and its slope.
    pub gap: [f64; 2],
    pub coefficients: Vec<f64>,
    pub spread: Vec<f64>,
}

/// A likelihood under fixed weights, corrected by the knots.
pub struct Reweighted {
    pub fixed: Arc<dyn Likelihood>,
    pub knots: Vec<Knot>,
}

/// ln SSE at `lambda`, as it compares across powers, and its slope over steps of `probe`.
pub fn height_and_slope(likelihood: &dyn Likelihood, lambda: f64, probe: f64) -> [f64; 2] {
    let at = |steps: f64| likelihood.standardised_deviance(lambda + steps * probe).0;
    [at(0.0).ln(), (8.0 * (at(1.0) - at(-1.0)) - (at(2.0) - at(-2.0))) / (12.0 * probe * at(0.0))]
}

impl Reweighted {
    /// The two knots that serve `lambda`, and how far from the first to the second it lies.
    fn around(&self, lambda: f64) -> Option<(&Knot, &Knot, f64)> {
        let [low, high] = bracket(&self.knots, |knot| knot.lambda < lambda)?;
        Some((low, high, (lambda - low.lambda) / (high.lambda - low.lambda)))
    }

    fn gap(&self, lambda: f64) -> f64 {
        let Some((low, high, share)) = self.around(lambda) else { return 0.0 };
        let width = high.lambda - low.lambda;
        if (0.0..=1.0).contains(&share) {
            return hermite(low.gap, high.gap, width, share);
        }
        // Beyond the knots it goes on as a parabola, but no further than lets the profile keep rising as it did.
        let (last, curvature) = (if share < 0.0 { low } else { high }, (high.gap[1] - low.gap[1]) / width);
        let (distance, [height, slope]) = (lambda - last.lambda, height_and_slope(&*self.fixed, last.lambda, 1e-4));
        let own = self.fixed.standardised_deviance(lambda).0.ln();
        let tangent = last.gap[0] + distance * last.gap[1];
        (tangent + 0.5 * curvature * distance * distance).max(tangent + height + distance * slope - own).min(0.0)
    }
}

impl Likelihood for Reweighted {
    fn estimate_at(&self, lambda: f64) -> Estimate {
        let mut estimate = self.fixed.estimate_at(lambda);
        if let Some((low, high, share)) = self.around(lambda) {
            let between =
                |low: &[f64], high: &[f64]| zip(low, high, |low, high| low + share.clamp(-1.0, 2.0) * (high - low));
            add_scaled(
                &mut estimate.coefficients,
                Dd::ONE,
                &Dd::widen(between(&low.coefficients, &high.coefficients).into()),
            );
            estimate.spread_gain = between(&low.spread, &high.spread);
        }
        estimate
    }

    fn deviance(&self, lambda: f64) -> Dd {
        self.fixed.deviance(lambda) * Dd::of(self.gap(lambda).exp())
    }

    fn standardiser(&self, lambda: f64) -> Dd {
        self.fixed.standardiser(lambda)
    }

    fn log_unit(&self) -> f64 {
        self.fixed.log_unit()
    }

    fn log_likelihood(&self, log_deviance: f64) -> f64 {
        self.fixed.log_likelihood(log_deviance)
    }

    fn submodel(&self, keep: &dyn Fn(usize) -> bool, lambda: f64) -> Submodel {
        self.fixed.submodel(keep, lambda)
    }

    fn sequential(&self, lambda: f64) -> Option<Vec<f64>> {
        self.fixed.sequential(lambda)
    }

    fn rounding_growth(&self, lambda: f64) -> f64 {
        self.fixed.rounding_growth(lambda)
    }

    fn rounding_deviance(&self, lambda: f64) -> f64 {
        self.fixed.rounding_deviance(lambda)
    }
}

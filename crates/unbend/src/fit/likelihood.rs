//! What an estimator tells the verbs about the fits that it did not choose: those at other powers, and with fewer
//! columns.

use serde::{Deserialize, Serialize};

use crate::design::{Coded, Scale};
use crate::numeric::kernels::{add_scaled, map};
use crate::numeric::{Dd, Real};

/// A model's likelihood, with the coefficients at their best for each power `lambda` of its scale.
///
/// A deviance is on the working scale of its power. For normal errors it is the residual sum of squares.
pub trait Likelihood: Send + Sync {
    fn estimate_at(&self, lambda: f64) -> Estimate;
    fn deviance(&self, lambda: f64) -> Dd;
    /// What a deviance is multiplied by to compare with those at other powers.
    fn standardiser(&self, lambda: f64) -> Dd;
    /// That product.
    fn standardised_deviance(&self, lambda: f64) -> Dd {
        self.deviance(lambda) * self.standardiser(lambda)
    }

    /// What is added to the logarithm of that product to compare with other models of the response.
    fn log_unit(&self) -> f64;
    /// That logarithm with that added. It is infinite where the product overflows.
    fn log_deviance(&self, lambda: f64) -> f64 {
        let product = self.standardised_deviance(lambda).0;
        if product.is_finite() { product.max(0.0).ln() + self.log_unit() } else { f64::INFINITY }
    }

    /// The log-likelihood, in the original units, that goes with such a logarithm.
    fn log_likelihood(&self, log_deviance: f64) -> f64;
    /// The fit to the columns that `keep` holds for.
    fn submodel(&self, keep: &dyn Fn(usize) -> bool, lambda: f64) -> Submodel;
    /// How much each column in turn lowers the deviance, if that is known without a fit for each.
    fn sequential(&self, lambda: f64) -> Option<Vec<f64>>;
    /// The factor by which rounding errors in the sums grow in the results.
    fn rounding_growth(&self, lambda: f64) -> f64;
    /// The deviance that rounding the data to `f64` would leave in a perfect fit.
    fn rounding_deviance(&self, lambda: f64) -> f64;
}

/// A fit to some of the columns.
pub struct Submodel {
    pub deviance: Dd,
    pub rank: usize,
}

/// The coefficients at one power.
#[derive(Clone, Serialize, Deserialize)]
pub struct Estimate {
    pub scale: Scale,
    /// What was added to the working values before they were fitted.
    pub origin: f64,
    pub coefficients: Vec<Dd>,
    /// What the coefficients of a model for the variance gain at this power. It is empty where they gain nothing.
    pub spread_gain: Vec<f64>,
}

impl Estimate {
    /// The fitted working values.
    pub fn fits<T: Real>(&self, coded: &Coded<T>, offset: Option<&[T]>) -> Vec<T> {
        let mut fits = coded.times(|column| T::narrow(self.coefficients[column]));
        if let Some(offset) = offset {
            add_scaled(&mut fits, T::of(1.0 / self.scale.unit()), offset);
        }
        if self.origin == 0.0 { fits } else { map(&fits, |fit| fit - T::of(self.origin)) }
    }
}

//! The sums of a generalised model's responses, which are the same whatever their means.

use serde::{Deserialize, Serialize};

use crate::design::{Family, is_whole};
use crate::numeric::kernels::{dot, map, product, sum, sum_of_logs};
use crate::numeric::stirling::saturated;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ResponseTotals {
    /// The sum of the weights times the trials, and that of the responses under those.
    pub weight: f64,
    pub sum: f64,
    /// The log-likelihood where each mean is its response, without any terms in θ or the shape.
    pub saturated: f64,
    /// The deviance where each mean is [`Self::REFERENCE`].
    reference_deviance: f64,
    /// Whether some response is not whole.
    pub has_fractions: bool,
}

impl ResponseTotals {
    /// A mean that every family allows.
    const REFERENCE: f64 = 0.5;

    pub fn of(family: Family, responses: &[f64], weights: Option<&[f64]>, trials: Option<&[f64]>) -> Self {
        let ones = vec![1.0; responses.len()];
        let own = weights.unwrap_or(&ones);
        let all = trials.map_or_else(|| own.to_vec(), |trials| product(own, trials));
        let of_successes = |(share, trials): (&f64, &f64)| {
            let (successes, trials) = ((share * trials).round(), trials.round());
            saturated(successes) + saturated(trials - successes) - saturated(trials)
        };
        let has_fractions = trials.is_none() && family != Family::Gamma && !responses.iter().all(|&y| is_whole(y));
        let saturated = match (family, trials) {
            (Family::Gamma, _) => -sum_of_logs(responses).0,
            (Family::Binomial, Some(trials)) => {
                dot(own, &responses.iter().zip(trials).map(of_successes).collect::<Vec<_>>())
            }
            // The weights of proportions are their trials.
            (Family::Binomial, None) if has_fractions => responses.iter().zip(own).map(of_successes).sum(),
            (Family::Binomial, None) => 0.0,
            _ if has_fractions => 0.0,
            _ => dot(own, &map(responses, saturated)),
        };
        let reference = vec![Self::REFERENCE; responses.len()];
        let reference_deviance = dot(&all, &family.deviances(0.0, responses, &reference, &reference));
        Self { weight: sum(&all), sum: dot(&all, responses), saturated, reference_deviance, has_fractions }
    }

    pub fn merge(&mut self, later: Self) {
        self.weight += later.weight;
        self.sum += later.sum;
        self.saturated += later.saturated;
        self.reference_deviance += later.reference_deviance;
        self.has_fractions |= later.has_fractions;
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.weight
    }

    /// The deviance about the mean of all the responses, unless rounding has taken too many of its digits. In an
    /// exponential family it is that about any other value, less the mean's own.
    pub fn deviance_about_mean(&self, family: Family) -> Option<f64> {
        let of_mean = family.deviances(0.0, &[self.mean()], &[Self::REFERENCE], &[Self::REFERENCE])[0];
        Some(self.reference_deviance - self.weight * of_mean).filter(|own| *own > 1e-6 * self.reference_deviance)
    }
}

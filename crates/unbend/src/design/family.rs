//! The family of a generalised model: how a response varies around its mean.

use serde::{Deserialize, Serialize};

use super::{Link, Linked};
use crate::numeric::elementary::{ln, ln_1p};
use crate::numeric::kernels::{each, map, product, zip};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    Poisson,
    /// A variance of μ + αμ², where α is 1/θ.
    NegativeBinomial,
    Gamma,
    Binomial,
}

/// r ln r − (r − 1) for the ratio r of a value to its mean, times that mean. It is 0 where both are.
#[inline(always)]
fn divergence(value: f64, mean: f64) -> f64 {
    let ratio = value / mean;
    if value > 0.0 { mean * (ratio * ln(ratio) - (ratio - 1.0)) } else { mean }
}

impl Family {
    pub const ALL: [Self; 4] = [Self::Poisson, Self::NegativeBinomial, Self::Gamma, Self::Binomial];

    /// Its function in a formula.
    pub fn name(self) -> &'static str {
        match self {
            Self::Poisson => "poisson",
            Self::NegativeBinomial => "negbin",
            Self::Gamma => "gamma",
            Self::Binomial => "binomial",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|family| family.name() == name)
    }

    /// The links that it takes, with the default first.
    pub fn links(self) -> &'static [Link] {
        match self {
            Self::Binomial => &[Link::Logit, Link::Probit, Link::Cloglog],
            _ => &[Link::Log, Link::Identity, Link::Sqrt, Link::Inverse, Link::BoxCox],
        }
    }

    /// The variance of a response of weight 1, over the dispersion.
    pub fn variances(self, alpha: f64, Linked { means, complements, .. }: &Linked) -> Vec<f64> {
        match self {
            Self::Poisson | Self::NegativeBinomial => map(means, |mean| mean * (1.0 + alpha * mean)),
            Self::Gamma => product(means, means),
            Self::Binomial => product(means, complements),
        }
    }

    /// The deviance of each response of weight 1. It is not finite where the mean could not give the response.
    pub fn deviances(self, alpha: f64, responses: &[f64], means: &[f64], complements: &[f64]) -> Vec<f64> {
        let halves = |values: &[f64], means: &[f64]| each!(values, means, |value, mean| divergence(value, mean));
        match self {
            Self::Gamma => each!(responses, means, |y, mean| 2.0 * ((y / mean - 1.0) - ln(y / mean))),
            // One logarithm serves rows that hold a single outcome, as most do.
            Self::Binomial if responses.iter().all(|y| y * (1.0 - y) == 0.0) => {
                let failures = zip(responses, complements, |y, complement| (1.0 - y) * complement);
                each!(&product(responses, means), &failures, |success, failure| -2.0 * ln(success + failure))
            }
            Self::Binomial => {
                zip(&halves(responses, means), &halves(&map(responses, |y| 1.0 - y), complements), |a, b| 2.0 * (a + b))
            }
            _ if alpha == 0.0 => each!(responses, means, |y, mean| 2.0 * divergence(y, mean)),
            _ => each!(responses, means, |y, mean| {
                // The two logarithms are so arranged that neither a large count nor a large θ cancels.
                let (own, other) = (1.0 + alpha * y, 1.0 + alpha * mean);
                let excess = (y - mean) / (mean * own);
                let log = if excess > -0.5 { ln_1p(excess) } else { ln(y * other / (mean * own)) };
                let of_count = if y > 0.0 { y * log } else { 0.0 };
                let change = alpha * (y - mean) / other;
                2.0 * (of_count - if change > -0.5 { ln_1p(change) } else { ln(own / other) } / alpha)
            }),
        }
    }
}

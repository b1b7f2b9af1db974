//! The response of a generalised model at given means: its weights, its residuals and its deviance.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::data::Block;
use crate::design::{Design, Family, Link, Linked, Scale};
use crate::moments::Totals;
use crate::numeric::kernels::{map, product, zip};
use crate::numeric::laws::Law;

/// What the rows of a generalised model stand for, which decides what is known of a response's distribution.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sampling {
    /// Each row is one draw from the family.
    Single,
    /// Each row stands for as many equal counts as its weight.
    Frequencies,
    /// Each row is a proportion, whose weight is its number of trials.
    WeightsAreTrials,
    /// The responses are no counts, so only their mean is modelled.
    Fractions,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Conditional {
    pub family: Family,
    pub link: Link,
    pub sampling: Sampling,
    /// The negative binomial's 1/θ, and 0 for any other family.
    pub alpha: f64,
    /// A row at an end of the response's range is fitted exactly, and has no weight, once its weighted residual is
    /// under this.
    pub negligible: f64,
}

/// Some fitted rows, around their means.
pub struct Linearised<'a> {
    pub responses: Cow<'a, [f64]>,
    pub linked: Linked,
    /// Each response less its mean.
    pub misses: Vec<f64>,
    /// The prior weights times the trials, unless all are 1.
    pub weights: Option<Cow<'a, [f64]>>,
    /// Those weights over the family's variance, or 0 for a row that is fitted exactly.
    pub precisions: Vec<f64>,
}

impl Conditional {
    /// Whether the variance is known only up to a factor, as for amounts and for responses that are no counts.
    pub fn has_free_scale(&self) -> bool {
        self.family == Family::Gamma || self.sampling == Sampling::Fractions
    }

    /// That of a design before anything is estimated, if it is a generalised one.
    pub fn of(design: &Design, totals: &Totals) -> Option<Self> {
        let (glm, has_fractions) = (design.response.glm.as_ref()?, totals.responses?.has_fractions);
        let sampling = match (glm.family, has_fractions, design.weights.is_some()) {
            (Family::Gamma, ..) | (_, false, false) => Sampling::Single,
            (Family::Binomial, true, true) => Sampling::WeightsAreTrials,
            (_, true, _) => Sampling::Fractions,
            (_, false, true) => Sampling::Frequencies,
        };
        Some(Self { family: glm.family, link: glm.link, sampling, alpha: 0.0, negligible: 0.0 })
    }

    /// Whether the family fixes the variance at each mean, so that Wald's statistics are normal.
    pub fn has_known_dispersion(&self) -> bool {
        self.family != Family::Gamma
    }

    /// Each row's number of trials, unless each has one.
    pub fn trials<'a>(&self, design: &Design, block: &'a Block<'_>) -> Option<Cow<'a, [f64]>> {
        match self.sampling {
            Sampling::WeightsAreTrials => design.weights.as_ref().map(|weights| weights.of_new(block).into()),
            _ => design.trials_of(block),
        }
    }

    /// How many responses each row stands for, if the weights say that. A new row that lacks their columns is one
    /// response.
    pub fn frequencies(&self, design: &Design, block: &Block<'_>) -> Option<Vec<f64>> {
        let weights =
            design.weights.as_ref().filter(|own| self.sampling == Sampling::Frequencies && own.are_in(block))?;
        Some(weights.of_new(block))
    }

    /// The distribution of a count with this mean, or of the successes in `size` trials, or of an amount whose shape is
    /// `size`. A count or the successes vary by an `extra` α more than their family says.
    pub fn law(&self, mean: f64, size: f64, extra: f64) -> Law {
        match self.family {
            Family::Poisson | Family::NegativeBinomial => Law::Counts { mean, alpha: self.alpha + extra },
            Family::Binomial => {
                // An unknown number of trials stays unknown, since 0 × NaN is NaN.
                Law::Successes { trials: size.round().max(1.0) + 0.0 * size, share: mean, rho: extra.min(0.99) }
            }
            Family::Gamma => Law::Amounts { mean, shape: size },
        }
    }

    /// The rows of `block` at these working `fits`.
    pub fn at<'a>(&self, design: &Design, block: &'a Block<'_>, scale: &Scale, fits: &[f64]) -> Linearised<'a> {
        let (responses, linked) =
            (design.response.original.evaluate::<f64>(block, &design.constants), self.link.means(scale, fits));
        let weights = match (design.weights_of(block), design.trials_of(block)) {
            (Some(weights), Some(trials)) => Some(product(&weights, &trials).into()),
            (weights, trials) => weights.or(trials),
        };
        let misses = match self.family {
            Family::Binomial => {
                let lost = zip(&responses, &linked.means, |y, mean| (1.0 - y) * mean);
                zip(&product(&responses, &linked.complements), &lost, |won, lost| won - lost)
            }
            _ => zip(&responses, &linked.means, |y, mean| y - mean),
        };
        let precisions =
            map(
                &self.family.variances(self.alpha, &linked),
                |variance| if variance == 0.0 { 0.0 } else { 1.0 / variance },
            );
        let mut rows = Linearised { responses, linked, misses, weights, precisions: Vec::new() };
        rows.precisions = rows.weighted(precisions);
        if self.negligible > 0.0 {
            let negligible = self.negligible;
            rows.precisions =
                zip(&rows.precisions, &self.gaps(&rows), |own, gap| if gap < negligible { 0.0 } else { own });
        }
        rows
    }

    /// The weighted distance from its mean of each response that is at an end of its range. It is infinite for the
    /// others.
    pub fn gaps(&self, rows: &Linearised<'_>) -> Vec<f64> {
        let top = if self.family == Family::Binomial { 1.0 } else { f64::NAN };
        rows.weighted(zip(&rows.responses, &rows.misses, |y, miss| {
            if (y == 0.0) | (y == top) { miss.abs() } else { f64::INFINITY }
        }))
    }

    /// A move in each row's fit that changes its mean by about a millionth.
    pub fn small_moves(&self, rows: &Linearised<'_>) -> Vec<f64> {
        match self.family {
            Family::Binomial => vec![1e-6; rows.misses.len()],
            _ => zip(&rows.linked.means, &rows.linked.slopes, |mean, slope| 1e-6 * mean / slope),
        }
    }

    /// Each row's part of the deviance.
    pub fn deviances(&self, rows: &Linearised<'_>) -> Vec<f64> {
        let Linked { means, complements, shortfalls, .. } = &rows.linked;
        let mut deviances = self.family.deviances(self.alpha, &rows.responses, means, complements);
        for ((deviance, shortfall), miss) in deviances.iter_mut().zip(shortfalls).zip(&rows.misses) {
            *deviance += 2.0 * shortfall * miss.abs();
        }
        rows.weighted(deviances)
    }
}

impl Linearised<'_> {
    pub fn weighted(&self, values: Vec<f64>) -> Vec<f64> {
        if let Some(weights) = &self.weights { product(&values, weights) } else { values }
    }

    /// Each row's weight in the information, and the derivative of its log-likelihood by its fit.
    pub fn weights_and_scores(&self) -> [Vec<f64>; 2] {
        let rates = product(&self.precisions, &self.linked.slopes);
        [product(&rates, &self.linked.slopes), product(&rates, &self.misses)]
    }

    /// The residuals on the link's scale.
    pub fn working_residuals(&self) -> Vec<f64> {
        zip(&self.misses, &self.linked.slopes, |miss, slope| if miss == 0.0 { 0.0 } else { miss / slope })
    }

    /// The squares of Pearson's residuals.
    pub fn squares(&self) -> Vec<f64> {
        zip(&self.misses, &self.precisions, |miss, precision| miss * precision * miss)
    }
}

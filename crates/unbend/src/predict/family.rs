//! One new response of a generalised model: its variance, and its prediction interval.

use serde::{Deserialize, Serialize};

use crate::data::Block;
use crate::design::{Design, Family};
use crate::fit::{Conditional, Regression, Sampling};
use crate::numeric::Extent;
use crate::numeric::distributions::{normal_cdf, t_critical};
use crate::numeric::kernels::product;
use crate::numeric::laws::Law;

#[derive(Clone, Serialize, Deserialize)]
pub struct NewResponse {
    pub conditional: Conditional,
    /// The α that counts or successes have beyond their family's.
    overdispersion: f64,
    /// The a and b of an amount's variance, aμ + bμ², or the a of a share's, aμ(1 − μ), at a weight of 1.
    variance: [f64; 2],
    /// The degrees of freedom of those, which are infinite where the family fixes the variance.
    df: f64,
    observed: Extent,
    pub is_binary: bool,
}

/// What the mean and the variance of each row's response are multiplied by in a total.
pub struct Counts {
    pub of_means: Vec<f64>,
    pub of_variances: Vec<f64>,
}

impl NewResponse {
    pub fn of(regression: &Regression) -> Option<Self> {
        let (glm, rows, df) = (regression.glm.as_ref()?, regression.rows(), regression.df());
        let (conditional, is_textbook) = (glm.conditional, regression.design.has_textbook_answers());
        let overdispersion = if is_textbook { 0.0 } else { regression.overdispersion() };
        let variance = match (conditional.family, conditional.sampling) {
            (Family::Gamma, _) => [0.0, glm.shape.map_or(0.0, f64::recip) * rows / df],
            (Family::Poisson, Sampling::Fractions) if !is_textbook => {
                glm.sums.variance_of_amounts(regression.deviance, rows).map(|own| own * rows / df)
            }
            _ => [regression.deviance / df, 0.0],
        };
        let is_estimated = conditional.has_free_scale() || conditional.alpha + overdispersion > 0.0;
        let (df, observed) = (if is_estimated { df } else { f64::INFINITY }, regression.totals.original);
        let has_trials = regression.design.response.glm.as_ref().is_some_and(|glm| glm.trials.is_some());
        Some(Self {
            conditional,
            overdispersion,
            variance,
            df,
            observed,
            is_binary: regression.is_binary() && !has_trials,
        })
    }

    /// Whether its variance has been found from the data, where the family would have fixed it.
    pub fn follows_the_data(&self) -> bool {
        self.overdispersion > 0.0 || self.conditional.sampling == Sampling::Fractions
    }

    /// What each new row's variance is divided by, unless that is 1: its trials, or the weight of an amount.
    pub fn sizes(&self, design: &Design, block: &Block<'_>) -> Option<Vec<f64>> {
        if self.conditional.has_free_scale() {
            return design.weights.as_ref().map(|weights| weights.of_new(block));
        }
        let trials = self.conditional.trials(design, block)?;
        Some(trials.iter().map(|&trials| if trials >= 0.5 { trials } else { f64::NAN }).collect())
    }

    /// How some rows count in a total, unless each does once. A proportion counts by its trials, so that the total is
    /// of successes, and a row that has a frequency by that.
    pub fn counts(&self, design: &Design, block: &Block<'_>) -> Option<Counts> {
        let trials = self.conditional.trials(design, block);
        let frequencies = self.conditional.frequencies(design, block);
        let ones = (trials.is_some() || frequencies.is_some()).then(|| vec![1.0; block.len()])?;
        let trials = trials.as_deref().unwrap_or(&ones);
        let of_means = product(trials, frequencies.as_ref().unwrap_or(&ones));
        Some(Counts { of_variances: product(&of_means, trials), of_means })
    }

    /// The distribution of a response, and what its values are divided by to be in the answers' units.
    fn law(&self, mean: f64, size: f64) -> (Law, f64) {
        let [a, b] = self.variance.map(|own| own / size);
        match (self.conditional.family, self.conditional.sampling) {
            (Family::Binomial, Sampling::Fractions) => {
                (Law::Shares { mean, precision: (1.0 / a - 1.0).max(0.01) + 0.0 * a }, 1.0)
            }
            (Family::Gamma, _) => (Law::Amounts { mean, shape: 1.0 / b }, 1.0),
            (_, Sampling::Fractions) => (Law::Amounts { mean, shape: 1.0 / (a / mean + b) }, 1.0),
            // The size of a count is the number of replicates that it is the mean of.
            (Family::Poisson | Family::NegativeBinomial, _) => {
                (Law::Counts { mean: mean * size, alpha: (self.conditional.alpha + self.overdispersion) / size }, size)
            }
            _ => (self.conditional.law(mean, size, self.overdispersion), size.round()),
        }
    }

    pub fn variances(&self, means: &[f64], sizes: Option<&[f64]>) -> Vec<f64> {
        let variance = |(row, &mean): (usize, &f64)| {
            let (law, unit) = self.law(mean, sizes.map_or(1.0, |sizes| sizes[row]));
            law.variance() / (unit * unit)
        };
        means.iter().enumerate().map(variance).collect()
    }

    /// The ends of each row's prediction interval, given its mean and the ends of that mean's interval. The family's
    /// quantile and that end each reach some way from the mean, and the two reaches add in quadrature.
    pub fn intervals(
        &self,
        means: &[f64],
        of_means: &[Vec<f64>; 2],
        sizes: Option<&[f64]>,
        level: f64,
    ) -> [Vec<f64>; 2] {
        // A variance that was estimated widens the interval as t does the normal one.
        let tail = normal_cdf(-t_critical(level, self.df));
        [0, 1].map(|side| {
            let (sign, tail, mut last) = ([-1.0, 1.0][side], [1.0 - tail, tail][side], [f64::NAN; 2]);
            let end = |(row, &mean): (usize, &f64)| {
                let ((law, unit), of_mean) =
                    (self.law(mean, sizes.map_or(1.0, |sizes| sizes[row])), of_means[side][row]);
                let reach = |quantile: f64, of_mean: f64| sign * quantile.hypot(of_mean);
                let highest = if self.conditional.family == Family::Binomial { 1.0 } else { f64::INFINITY };
                match law {
                    _ if self.is_binary || !(mean + unit).is_finite() || of_mean.is_nan() => f64::NAN,
                    // Amounts and shares that were seen at an end of their range have a mass there, which a density
                    // lacks.
                    Law::Amounts { shape: own, .. } | Law::Shares { precision: own, .. }
                        if !own.is_nan() && [self.observed.low == 0.0, self.observed.high == highest][side] =>
                    {
                        [0.0, highest][side]
                    }
                    Law::Amounts { shape, .. } if mean > 0.0 => {
                        // Rows of one weight share their shape, and so the ratio of their quantile to their mean.
                        if last[0] != shape {
                            last = [shape, Law::Amounts { mean: 1.0, shape }.exceeded_by(tail).ln()];
                        }
                        mean * reach(last[1], (of_mean / mean).ln()).exp()
                    }
                    Law::Amounts { .. } => of_mean,
                    _ => {
                        let beyond = (sign * (law.exceeded_by(tail) / unit - mean)).clamp(0.0, f64::INFINITY);
                        let mut own = (mean + reach(beyond, of_mean - mean)).clamp(0.0, highest);
                        if side == 0 && matches!(law, Law::Counts { .. }) {
                            // Two reaches that are each most of the mean add up to all of it. Taken one after the
                            // other, they are enough.
                            own = own.max(of_mean * (1.0 - beyond / mean));
                        }
                        if matches!(law, Law::Shares { .. }) { own } else { (own * unit).round() / unit }
                    }
                }
            };
            means.iter().enumerate().map(end).collect()
        })
    }
}

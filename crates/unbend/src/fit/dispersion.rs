//! Whether counts or successes vary more than their family allows, and by how much.
//!
//! A row's variance is taken to be 1 + αk times the family's, where k is its mean for a count, as in the negative
//! binomial, and its trials less one for successes, as in the beta-binomial. The estimate and the test rest on the
//! squared Pearson residual less its part that follows from the family's skewness (Dean 1992), which has the mean 1 +
//! αk. Rows count by k/(1 + k), so that neither rare events nor a few large counts decide.

use serde::{Deserialize, Serialize};

use super::{Conditional, Linearised, Sampling};
use crate::design::Family;
use crate::numeric::distributions::chi2_tail;
use crate::numeric::kernels::{dot, map, product, sum, zip};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct DispersionSums {
    /// The statistic, and its mean, variance and third cumulant under the family.
    pub statistic: f64,
    pub mean: f64,
    variance: f64,
    cumulant: f64,
    /// The derivative of that mean by α.
    pub rate: f64,
    /// Twice the score of α at 0, and its information.
    pub score: f64,
    pub information: f64,
    /// The sum of k, and that of k times the squared residual.
    size: f64,
    by_size: f64,
}

/// What the sums say.
#[derive(Clone, Copy)]
pub struct Dispersion {
    /// The variance over the family's, in a typical row.
    pub ratio: f64,
    /// The probabilities of a ratio so low and of one so high.
    pub tails: [f64; 2],
    /// The moment estimate, which is never negative.
    pub alpha: f64,
}

impl Dispersion {
    /// The p-value of the ratio, if it departs from 1 beyond chance. Too little variance only makes intervals too long,
    /// so it needs stronger evidence.
    pub fn departure(&self) -> Option<f64> {
        let [below, above] = self.tails;
        Some(above).filter(|p_value| *p_value < 0.006).or(Some(below).filter(|p_value| *p_value < 0.001))
    }

    /// Whether the ratio would widen an interval by about 5%, or narrow it by about 8%.
    pub fn matters(&self) -> bool {
        !(0.85..1.1).contains(&self.ratio)
    }
}

/// Each row's terms of the sums.
pub struct DispersionRows {
    pub sizes: Vec<f64>,
    pub shares: Vec<f64>,
    pub adjusted: Vec<f64>,
    squares: Vec<f64>,
    /// 1 over the family's variance of each count, and how many rows each stands for.
    precisions: Vec<f64>,
    frequencies: Vec<f64>,
}

impl DispersionRows {
    /// Those of rows that have these numbers of `trials`, unless their family leaves the variance no room to differ.
    pub fn new(conditional: &Conditional, rows: &Linearised<'_>, trials: Option<&[f64]>) -> Option<Self> {
        let (means, ones) = (&rows.linked.means, vec![1.0; rows.misses.len()]);
        let (sizes, skews) = match conditional.family {
            Family::Gamma => return None,
            Family::Binomial => (map(trials?, |trials| (trials - 1.0).max(0.0)), map(means, |mean| 1.0 - 2.0 * mean)),
            _ if conditional.alpha > 0.0 => return None,
            _ => (means.clone(), ones.clone()),
        };
        let (trials, weights) = (trials.unwrap_or(&ones), rows.weights.as_deref().unwrap_or(&ones));
        // The weight of an amount divides its variance, and that of a count repeats it.
        let frequencies = match conditional.sampling {
            Sampling::Frequencies => zip(weights, trials, |weight, trials| weight / trials),
            _ => ones.clone(),
        };
        let of_shares = zip(&rows.precisions, &frequencies, |precision, frequency| precision / frequency);
        let scaled = product(&of_shares, &rows.misses);
        let squares = product(&scaled, &rows.misses);
        let skewed = product(&scaled, &zip(&skews, trials, |skew, trials| skew / trials));
        Some(Self {
            shares: map(&sizes, |size| size / (1.0 + size)),
            adjusted: zip(&squares, &skewed, |square, skewed| square - skewed),
            precisions: zip(&of_shares, trials, |precision, trials| precision / (trials * trials)),
            sizes,
            squares,
            frequencies,
        })
    }
}

impl DispersionSums {
    pub fn of(family: Family, rows: &DispersionRows) -> Self {
        let DispersionRows { sizes, shares, adjusted, squares, precisions, frequencies } = rows;
        let (counted, sized) = (product(shares, frequencies), product(sizes, frequencies));
        // The adjusted square of a few trials varies less than a count's, by their share.
        let second =
            product(&counted, &if family == Family::Binomial { product(shares, shares) } else { shares.clone() });
        Self {
            statistic: dot(&counted, adjusted),
            mean: sum(&counted),
            variance: 2.0 * sum(&second),
            cumulant: dot(&second, &zip(shares, precisions, |share, precision| share * (8.0 + 4.0 * precision))),
            rate: dot(&counted, sizes),
            score: dot(&sized, adjusted) - sum(&sized),
            information: dot(&sized, sizes),
            size: sum(&sized),
            by_size: dot(&sized, squares),
        }
    }

    pub fn merge(&mut self, later: &Self) {
        self.statistic += later.statistic;
        self.mean += later.mean;
        self.variance += later.variance;
        self.cumulant += later.cumulant;
        self.rate += later.rate;
        self.score += later.score;
        self.information += later.information;
        self.size += later.size;
        self.by_size += later.by_size;
    }

    /// What they say where a share `left` of the rows' degrees of freedom is residual, unless no row can tell.
    pub fn dispersion(&self, left: f64) -> Option<Dispersion> {
        // The χ² distribution that has the statistic's first three cumulants (Pearson 1959).
        let (variance, df) =
            (left * self.variance, 8.0 * left * self.variance * (self.variance / self.cumulant).powi(2));
        let above = chi2_tail(df + (self.statistic - left * self.mean) * (2.0 * df / variance).sqrt(), df);
        let ratio = self.statistic / (left * self.mean);
        let alpha = ((ratio - 1.0) * self.mean / self.rate).max(0.0);
        // That distribution stops short of the least value that a skewed statistic can have.
        let below = if df > 5.0 { 1.0 - above } else { 1.0 };
        (above + ratio).is_finite().then_some(Dispersion { ratio, tails: [below, above], alpha })
    }

    /// The a and b, neither negative, for which amounts have the variance aμ + bμ², given Pearson's χ² and the rows.
    pub fn variance_of_amounts(&self, pearson: f64, rows: f64) -> [f64; 2] {
        let spread = self.information - self.size * self.size / rows;
        let slope =
            if spread > 1e-9 * self.information { (self.by_size - self.size * pearson / rows) / spread } else { 0.0 };
        let slope = slope.min(pearson / self.size).max(0.0);
        [(pearson - slope * self.size).max(0.0) / rows, slope]
    }
}

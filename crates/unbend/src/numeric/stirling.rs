//! The parts of the Poisson, gamma and negative binomial likelihoods that hold the gamma function, in forms that keep
//! their digits where that function is large.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use super::search::root;

/// Counts under this are tabulated.
const TABULATED: usize = 256;

/// y ln y − y − ln y!, which is the log-probability of a Poisson count that equals its mean.
pub fn saturated(y: f64) -> f64 {
    static TABLE: LazyLock<[f64; TABULATED]> = LazyLock::new(|| std::array::from_fn(|y| direct(y as f64)));
    fn direct(y: f64) -> f64 {
        match y {
            0.0 => 0.0,
            ..50.0 => y * y.ln() - y - xsf::gammaln(y + 1.0),
            _ => -0.5 * (TAU * y).ln() - (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * y * y)) / (y * y)) / y,
        }
    }
    TABLE.get(y as usize).filter(|_| y == y as usize as f64).map_or_else(|| direct(y), |&known| known)
}

/// What a shape a adds to a gamma log-likelihood, a ln a − a − ln Γ(a), with its first two derivatives by ln a.
pub fn shape_terms(shape: f64) -> [f64; 3] {
    let (first, second) = if shape < 50.0 {
        let first = shape * (shape.ln() - xsf::digamma(shape));
        (first, first + shape * (1.0 - shape * xsf::trigamma(shape)))
    } else {
        let [one, three, five] = [1.0 / (12.0 * shape), shape.powi(-3) / 120.0, shape.powi(-5) / 252.0];
        (0.5 + one - three + five, -one + 3.0 * three - 5.0 * five)
    };
    [saturated(shape) + shape.ln(), first, second]
}

/// The likeliest shape of gamma responses of equal weight that have this mean deviance.
pub fn likeliest_shape(mean_deviance: f64) -> f64 {
    // The product of the shape and the mean deviance lies between 1 and 2.
    let excess = |product: f64| product - 2.0 * shape_terms(product / mean_deviance)[1];
    root(excess, (1.0, excess(1.0)), (2.0, excess(2.0)), 1e-14) / mean_deviance
}

/// For a count y: Σ ln(1 + k/θ) over the whole k below it, less the integral of that up to y; Σ θ/(θ + k); and the
/// derivative of that by ln θ. No part of them grows as y does, so a count of billions keeps its digits.
pub struct RisingLogs {
    theta: f64,
    table: Vec<[f64; 3]>,
}

impl RisingLogs {
    /// The sums for counts up to `largest`.
    pub fn new(theta: f64, largest: f64) -> Self {
        let (mut table, mut logs) = (vec![[0.0; 3]], 0.0);
        for k in 0..TABULATED.min((largest + 0.5) as usize) {
            let (share, [_, first, second], count) = (k as f64 / (theta + k as f64), table[k], k as f64 + 1.0);
            logs += (k as f64 / theta).ln_1p();
            let integral = (theta + count) * (count / theta).ln_1p() - count;
            table.push([logs - integral, first + (1.0 - share), second + share * (1.0 - share)]);
        }
        Self { theta, table }
    }

    #[inline]
    pub fn at(&self, count: f64) -> [f64; 3] {
        self.table.get((count + 0.5) as u32 as usize).copied().unwrap_or_else(|| self.beyond_the_table(count))
    }

    fn beyond_the_table(&self, count: f64) -> [f64; 3] {
        // The midpoint form of Euler and Maclaurin's formula: each term's integral, less its slope over 24.
        let summed = |k: f64| {
            let (theta, sum) = (self.theta, self.theta + k);
            let log = (k / theta).ln_1p();
            [
                0.5 - 0.5 * log - (sum + 0.5) * (0.5 / sum).ln_1p() - 1.0 / (24.0 * sum),
                theta * log + theta / (24.0 * sum * sum),
                theta * (log - k / sum) - theta * (theta - k) / (24.0 * sum.powi(3)),
            ]
        };
        let (from, to) = (summed(TABULATED as f64 - 0.5), summed(count - 0.5));
        std::array::from_fn(|order| self.table[TABULATED][order] + (to[order] - from[order]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rising_logs_match_their_sums_beyond_the_table() {
        for theta in [0.01, 3.0, 1e4] {
            let mut sums = [5e3 - (theta + 5e3) * f64::ln_1p(5e3 / theta), 0.0, 0.0];
            for k in (0..5_000).map(f64::from) {
                let terms = [(k / theta).ln_1p(), theta / (theta + k), k * theta / (theta + k).powi(2)];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
            for (own, sum) in RisingLogs::new(theta, 5e3).at(5e3).into_iter().zip(sums) {
                assert!((own - sum).abs() < 1e-9 * sum.abs().max(1.0), "{theta}: {own} for {sum}");
            }
        }
    }

    #[test]
    fn the_series_join_the_direct_forms() {
        for (below, above) in shape_terms(50.0 - 1e-11).into_iter().zip(shape_terms(50.0)) {
            assert!((below - above).abs() < 1e-10, "{below} and {above}");
        }
    }
}

//! The distributions of counts, of successes and of positive amounts: their tails and their quantiles.

use super::distributions::normal_quantile;

/// The distribution of one response.
#[derive(Clone, Copy, Debug)]
pub enum Law {
    /// Poisson or, with a variance of μ + αμ², negative binomial.
    Counts { mean: f64, alpha: f64 },
    /// Binomial or, where the trials have the correlation ρ, beta-binomial.
    Successes { trials: f64, share: f64, rho: f64 },
    /// Gamma.
    Amounts { mean: f64, shape: f64 },
    /// Beta, with a variance of μ(1 − μ)/(1 + `precision`).
    Shares { mean: f64, precision: f64 },
}

/// Up to this many probabilities are summed, which is quicker than an incomplete gamma or beta function.
const SUMMED: f64 = 40.0;
/// Beyond this many correlated trials, their share of successes is as good as beta.
const CORRELATED_TRIALS: f64 = 300.0;

impl Law {
    /// The negative binomial or the binomial distribution that comes nearest to a mean and a variance.
    pub fn of_counts(mean: f64, variance: f64) -> Self {
        match mean / (1.0 - variance / mean) {
            trials @ 0.0..1e9 if mean > 0.0 => {
                Self::Successes { trials: trials.ceil(), share: mean / trials.ceil(), rho: 0.0 }
            }
            _ => {
                Self::Counts { mean: mean.max(0.0), alpha: ((variance / mean - 1.0) / mean).max(0.0) + 0.0 * variance }
            }
        }
    }

    /// The probabilities of a value below `y` and of one above it.
    pub fn tails(self, y: f64) -> [f64; 2] {
        self.tails_given(y, None)
    }

    /// The same where the probability of a zero may be known.
    pub fn tails_given(self, y: f64, chance_of_none: Option<f64>) -> [f64; 2] {
        match self {
            Self::Amounts { mean, shape } => match xsf::gammainc(shape, shape * y / mean) {
                below @ ..0.999 => [below, 1.0 - below],
                below => [below, xsf::gammaincc(shape, shape * y / mean)],
            },
            Self::Shares { mean, precision } => {
                let (a, b, y) = (mean * precision, (1.0 - mean) * precision, y.clamp(0.0, 1.0));
                [xsf::betainc(a, b, y), xsf::betainc(b, a, 1.0 - y)]
            }
            Self::Successes { trials: 1.0, share, .. } => [y * (1.0 - share), (1.0 - y) * share],
            Self::Successes { trials, share, rho } if rho > 0.0 && trials <= CORRELATED_TRIALS => {
                beta_binomial_tails(y, trials, share, rho)
            }
            Self::Counts { mean, alpha } if y < SUMMED && mean < 500.0 => {
                let mut own = chance_of_none.unwrap_or_else(|| self.chance_of_none());
                let (mut below, ratio) = (0.0, mean / (1.0 + alpha * mean));
                for k in (0..y as u32).map(f64::from) {
                    (below, own) = (below + own, own * (ratio * (1.0 + alpha * k) / (k + 1.0)));
                }
                // What is left of 1 has too few digits far out in the tail.
                let above = 1.0 - below - own;
                [below, if above > 1e-7 { above } else { self.split_after(y)[1] }]
            }
            _ => [if y > 0.0 { self.split_after(y - 1.0)[0] } else { 0.0 }, self.split_after(y)[1]],
        }
    }

    /// The probability of a zero.
    pub fn chance_of_none(self) -> f64 {
        match self {
            Self::Counts { mean, alpha } => if alpha > 0.0 { -(alpha * mean).ln_1p() / alpha } else { -mean }.exp(),
            _ => 1.0 - self.tails(0.0)[1],
        }
    }

    /// The probabilities of a count that is at most `y` and of one above it.
    fn split_after(self, y: f64) -> [f64; 2] {
        let beta = |a: f64, b: f64, x: f64, rest: f64| [xsf::betainc(a, b, x), xsf::betainc(b, a, rest)];
        match self {
            Self::Counts { mean, alpha } if alpha * mean < 1e-7 => {
                [xsf::gammaincc(y + 1.0, mean), xsf::gammainc(y + 1.0, mean)]
            }
            // The beta's argument would round to 1, and the counting adds nothing to the spread of the rates.
            Self::Counts { mean, alpha } if alpha * mean > 1e10 => {
                Self::Amounts { mean, shape: 1.0 / alpha }.tails(y + 0.5)
            }
            Self::Counts { mean, alpha } => {
                beta(1.0 / alpha, y + 1.0, 1.0 / (1.0 + alpha * mean), alpha * mean / (1.0 + alpha * mean))
            }
            Self::Successes { trials, .. } if y >= trials => [1.0, 0.0],
            Self::Successes { trials, share, rho: 0.0 } => beta(trials - y, y + 1.0, 1.0 - share, share),
            Self::Successes { trials, share, rho } => {
                let precision = trials / (1.0 + (trials - 1.0) * rho) - 1.0;
                Self::Shares { mean: share, precision }.tails((y + 0.5) / trials)
            }
            continuous => continuous.tails(y),
        }
    }

    fn mean_and_variance(self) -> (f64, f64) {
        match self {
            Self::Counts { mean, alpha } => (mean, mean * (1.0 + alpha * mean)),
            Self::Successes { trials, share, rho } => {
                (trials * share, trials * share * (1.0 - share) * (1.0 + (trials - 1.0) * rho))
            }
            Self::Amounts { mean, shape } => (mean, mean * mean / shape),
            Self::Shares { mean, precision } => (mean, mean * (1.0 - mean) / (1.0 + precision)),
        }
    }

    pub fn variance(self) -> f64 {
        self.mean_and_variance().1
    }

    /// The least value that leaves at most `tail` above it.
    pub fn exceeded_by(self, tail: f64) -> f64 {
        let (mean, variance) = self.mean_and_variance();
        let highest = match self {
            _ if !(variance + tail).is_finite() => return f64::NAN,
            _ if variance == 0.0 => return mean,
            Self::Amounts { shape, .. } => return mean / shape * xsf::gammainccinv(shape, tail),
            Self::Shares { precision, .. } => {
                return xsf::betaincinv(mean * precision, (1.0 - mean) * precision, 1.0 - tail);
            }
            Self::Successes { trials, .. } => trials,
            Self::Counts { .. } => f64::MAX,
        };
        // Steps that double from the normal approximation find a bracket, which is then halved.
        let is_enough = |y: f64| y >= highest || y >= 0.0 && self.tails(y)[1] <= tail;
        let guess = (mean - variance.sqrt() * normal_quantile(tail)).clamp(0.0, highest).round();
        let (is_high, resolution) = (is_enough(guess), (1e-12 * guess).max(1.0).floor());
        let (mut near, mut step) = (guess, if is_high { -resolution } else { resolution });
        while is_enough(near + step) == is_high {
            (near, step) = (near + step, 2.0 * step);
        }
        let (mut low, mut high) = (near.min(near + step), near.max(near + step));
        while high - low > resolution.max(1e-12 * high) {
            let middle = low.midpoint(high).floor();
            *(if is_enough(middle) { &mut high } else { &mut low }) = middle;
        }
        high.min(highest)
    }
}

/// Each probability is a simple multiple of the one before, and the sum of them all is 1.
fn beta_binomial_tails(y: f64, trials: f64, share: f64, rho: f64) -> [f64; 2] {
    let [a, b] = [share, 1.0 - share].map(|own| own.max(1e-100) * (1.0 / rho - 1.0));
    let (mut sums, mut own) = ([0.0; 3], 1.0);
    for k in (0..=trials as u32).map(f64::from) {
        sums[usize::from(k >= y) + usize::from(k > y)] += own;
        own *= (trials - k) * (a + k) / ((k + 1.0) * (b + (trials - k - 1.0)));
        if own > 1e100 {
            (sums, own) = (sums.map(|sum| sum / own), 1.0);
        }
    }
    let total: f64 = sums.iter().sum();
    [sums[0] / total, sums[2] / total]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tails_of_counts_give_their_mean_and_variance() {
        let laws = [
            Law::Counts { mean: 0.3, alpha: 0.0 },
            Law::Counts { mean: 70.0, alpha: 0.0 },
            Law::Counts { mean: 30.0, alpha: 0.4 },
            Law::Successes { trials: 1.0, share: 0.2, rho: 0.0 },
            Law::Successes { trials: 60.0, share: 0.9, rho: 0.0 },
            Law::Successes { trials: 250.0, share: 0.97, rho: 0.002 },
        ];
        for law in laws {
            let (mean, variance) = law.mean_and_variance();
            let last = if let Law::Successes { trials, .. } = law { trials as u32 } else { 1_000 };
            let moment = |power: i32| -> f64 {
                let term = |y: f64| (1.0 - law.tails(y).iter().sum::<f64>()) * (y - mean).powi(power);
                (0..=last).map(f64::from).map(term).sum()
            };
            assert!(moment(1).abs() < 1e-8 && (moment(2) / variance - 1.0).abs() < 1e-6, "{law:?}");
            for tail in [0.975, 0.025] {
                let y = law.exceeded_by(tail);
                assert!(law.tails(y)[1] <= tail && (y == 0.0 || law.tails(y - 1.0)[1] > tail), "{law:?}");
            }
        }
    }
}

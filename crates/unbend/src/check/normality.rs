//! The Anderson-Darling and Shapiro-Wilk tests, and the verdict on normality.

use super::examine::Evidence;
use super::findings::Outcome;
use super::remedies::{command, transform_response};
use super::statistics::{ALARM, Test, Tests};
use crate::fit::{Histogram, Regression, Residuals};
use crate::numeric::chebyshev::Tabulated;
use crate::numeric::distributions::{normal_cdf, normal_log_cdf, normal_score};
use crate::numeric::elementary::{exp, ln_1p};
use crate::numeric::kernels::{each, map};
use crate::numeric::{Extent, sort};
use crate::words::{number, p_clause};

/// Below this value of Anderson-Darling's statistic for each row, about that of a skewness of 0.2, no interval is much
/// changed.
const SLIGHT: f64 = 5e-4;

fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// The residuals' distribution.
pub struct Shape<'a> {
    residuals: &'a Residuals,
    /// The residuals in increasing order, if they were kept.
    sorted: Vec<f64>,
    count: f64,
    mean: f64,
    spread: f64,
    skewness: f64,
    /// In excess of the normal distribution's.
    kurtosis: f64,
}

impl<'a> Shape<'a> {
    pub fn new(regression: &Regression, evidence: &'a Evidence) -> Self {
        let (count, sigma) = (regression.rows(), if regression.glm.is_some() { 1.0 } else { regression.sigma() });
        let [mean, squares, cubes, fourths] = evidence.pattern.spread.powers.map(|sum| sum / count);
        let variance = squares - mean * mean;
        let mut sorted = if let Residuals::Exact(kept) = &evidence.residuals { kept.clone() } else { Vec::new() };
        sort(&mut sorted);
        Self {
            residuals: &evidence.residuals,
            sorted,
            count,
            mean: mean * sigma,
            spread: (variance * count / (count - 1.0)).sqrt() * sigma,
            skewness: (cubes - 3.0 * mean * variance - mean.powi(3)) / variance.powf(1.5),
            kurtosis: fourths / (squares * squares) - 3.0,
        }
    }

    /// Whether the skewness is more than chance is likely to give.
    pub fn leans(&self) -> bool {
        // Heavy tails, which an unequal spread gives too, make the skewness more variable.
        let error = (6.0 / self.count).sqrt() * (1.0 + 0.5 * self.kurtosis.clamp(0.0, 3.0));
        self.skewness.abs() > (2.0 * error).max(0.2)
    }

    pub fn judge(&self, regression: &Regression, tests: &Tests) -> Outcome {
        let Some(distance) = tests.anderson_darling else {
            return Outcome::Untested("There are too few rows to judge the shape.".into());
        };
        // Shapiro-Wilk is the more powerful against most shapes, so Anderson-Darling gets the smaller share of the
        // alarm.
        let effect = regression.effect_on_squares(regression.design_effect());
        let p_value = match tests.shapiro_wilk {
            _ if effect > 1.2 => anderson_darling_tail(distance.statistic / effect, self.count),
            Some(test) if test.p_value < ALARM || distance.p_value >= ALARM / 2.0 => test.p_value,
            _ => distance.p_value,
        };
        let residuals = if regression.glm.is_some() { "quantile residuals" } else { "residuals" };
        if p_value >= ALARM {
            let printed = [("Anderson-Darling", Some(distance)), ("Shapiro-Wilk", tests.shapiro_wilk)];
            return Outcome::sound(
                regression,
                &format!("The {residuals} are consistent with a normal distribution."),
                &printed,
            );
        }
        let Self { skewness, kurtosis, .. } = *self;
        let skewed = skewness.powi(2) / 6.0 > kurtosis.powi(2) / 48.0 || skewness.abs() > 1.0;
        let shape = match skewed {
            true => format!(
                "are skewed to the {} (skewness {}",
                if skewness > 0.0 { "right" } else { "left" },
                number(skewness, 2)
            ),
            false => format!(
                "have {} tails (excess kurtosis {}",
                if kurtosis > 0.0 { "heavy" } else { "short" },
                number(kurtosis, 2)
            ),
        };
        let look = (
            "Prediction intervals suffer most from that; look at the extreme rows, and for a missing factor.".into(),
            command(regression, "residuals", &[]),
        );
        Outcome::Departs {
            seen: format!("The {residuals} {shape}; {})", p_clause(p_value)),
            matters: distance.statistic / self.count >= SLIGHT,
            remedy: if skewed { transform_response(regression, look) } else { look },
        }
    }

    pub fn anderson_darling(&self) -> Result<Test, String> {
        let Self { residuals, ref sorted, count, mean, spread, .. } = *self;
        if count < 8.0 {
            return Err("it needs 8 rows".into());
        }
        let statistic = match residuals {
            Residuals::Binned(histogram) => binned_statistic(histogram, count, mean, spread),
            Residuals::Exact(_) => exact_statistic(&map(sorted, |residual| (residual - mean) / spread)),
        };
        Ok(Test { statistic, p_value: anderson_darling_tail(statistic, count) })
    }

    /// Royston's (1992) approximations to the weights and to the distribution of W.
    pub fn shapiro_wilk(&self) -> Result<Test, String> {
        let Self { ref sorted, count, mean, .. } = *self;
        if !(3.0..=5000.0).contains(&count) {
            return Err("it is defined for 3 to 5,000 rows".into());
        }
        let scores: Vec<_> = (0..sorted.len() / 2).map(|index| -normal_score(index as f64, count)).collect();
        let total = 2.0 * scores.iter().map(|score| score * score).sum::<f64>();
        let corrections = [
            [0.0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056],
            [0.0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633],
        ];
        let corrected = corrections.iter().zip(&scores).take(if count > 5.0 { 2 } else { 1 });
        let mut weights: Vec<_> = corrected
            .map(|(correction, score)| score / total.sqrt() + polynomial(correction, count.sqrt().recip()))
            .collect();
        let rest = |all: f64, outer: &[f64]| all - 2.0 * outer.iter().map(|value| value * value).sum::<f64>();
        let divisor = (rest(total, &scores[..weights.len()]) / rest(1.0, &weights)).sqrt();
        weights.extend(scores[weights.len()..].iter().map(|score| score / divisor));
        if count == 3.0 {
            weights[0] = std::f64::consts::FRAC_1_SQRT_2;
        }
        let slope: f64 = weights
            .iter()
            .zip(sorted.iter().zip(sorted.iter().rev()))
            .map(|(weight, (low, high))| weight * (high - low))
            .sum();
        let statistic = (slope * slope / sorted.iter().map(|value| (value - mean).powi(2)).sum::<f64>()).min(1.0);
        let log_gap = (1.0 - statistic).ln();
        let upper_tail = |value: f64, mean: &[f64], log_spread: &[f64], at: f64| {
            normal_cdf((polynomial(mean, at) - value) / polynomial(log_spread, at).exp())
        };
        let p_value = match count {
            3.0 => (6.0 / std::f64::consts::PI * statistic.sqrt().asin() - 2.0).clamp(0.0, 1.0),
            ..12.0 => {
                let value = -(0.459 * count - 2.273 - log_gap).max(0.0).ln();
                upper_tail(
                    value,
                    &[0.544, -0.39978, 0.025054, -6.714e-4],
                    &[1.3822, -0.77857, 0.062767, -0.0020322],
                    count,
                )
            }
            _ => upper_tail(
                log_gap,
                &[-1.5861, -0.31082, -0.083751, 0.0038915],
                &[-0.4803, -0.082676, 0.0030302],
                count.ln(),
            ),
        };
        Ok(Test { statistic, p_value })
    }
}

/// D'Agostino and Stephens' (1986) p-value, for an estimated mean and variance. The last piece turns upward far out.
fn anderson_darling_tail(statistic: f64, count: f64) -> f64 {
    match statistic * (1.0 + 0.75 / count + 2.25 / (count * count)) {
        a @ ..0.2 => 1.0 - polynomial(&[-13.436, 101.14, -223.73], a).exp(),
        a @ ..0.34 => 1.0 - polynomial(&[-8.318, 42.796, -59.938], a).exp(),
        a @ ..0.6 => polynomial(&[0.9177, -4.279, -1.38], a).exp(),
        a @ ..10.0 => polynomial(&[1.2937, -5.709, 0.0186], a).exp(),
        _ => 3.7e-24,
    }
}

/// Anderson and Darling's statistic for standardised values in increasing order.
fn exact_statistic(sorted: &[f64]) -> f64 {
    let (count, depths) = (sorted.len() as f64, map(sorted, |z| -z.abs()));
    // The logarithms of the probabilities beyond each value, and of those on its other side.
    let outer = match sorted.len() {
        ..10_000 => depths.into_iter().map(normal_log_cdf).collect(),
        _ => Tabulated::over(Extent { low: -8.0, high: 0.0 }).at(&depths, 1e-13, &normal_log_cdf),
    };
    let inner = each!(&outer, |log| ln_1p(-exp(log)));
    let term = |index: usize| {
        let odd = 2.0 * index as f64 + 1.0;
        let [below, above] =
            if sorted[index] < 0.0 { [outer[index], inner[index]] } else { [inner[index], outer[index]] };
        -1.0 - (odd * below + (2.0 * count - odd) * above) / count
    };
    (0..sorted.len()).map(term).sum()
}

/// n ∫ (Fₙ − Φ)² / (Φ (1 − Φ)) dΦ by the trapezoid rule over the bins' edges, where Fₙ is exact.
fn binned_statistic(histogram: &Histogram, count: f64, mean: f64, spread: f64) -> f64 {
    let (mut below, mut integral, mut earlier) = (0.0, 0.0, None);
    for (edge, [rows, ..]) in histogram.bins() {
        below += rows;
        let z = (edge - mean) / spread;
        // dΦ / (Φ (1 − Φ)) is the step in the log-odds.
        let (log_odds, square) = (normal_log_cdf(z) - normal_log_cdf(-z), (below / count - normal_cdf(z)).powi(2));
        integral += earlier
            .replace((log_odds, square))
            .map_or(0.0, |(odds, other): (f64, f64)| (log_odds - odds) * square.midpoint(other));
    }
    count * integral
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_of_tails_gives_the_statistic_of_the_definition() {
        let count = 20_000;
        let mut sorted: Vec<_> = (0..count).map(|rank| 0.98 * normal_score(rank as f64, count as f64)).collect();
        (sorted[0], sorted[count - 1]) = (-45.0, 9.0);
        let term = |rank: usize| {
            (2 * rank + 1) as f64 * (normal_log_cdf(sorted[rank]) + normal_log_cdf(-sorted[count - 1 - rank]))
        };
        let defined = -(count as f64) - (0..count).map(term).sum::<f64>() / count as f64;
        assert!((exact_statistic(&sorted) - defined).abs() < 1e-7);
    }
}

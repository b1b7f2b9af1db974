//! The distribution of the range of k normal means over their estimated standard error, behind Tukey's comparisons.

use std::cell::OnceCell;

use super::chebyshev::share;
use super::distributions::normal_cdf;
use super::search::root;
use super::stirling::shape_terms;

pub struct StudentizedRange {
    pub means: f64,
    df: f64,
    /// The logarithm of the tail of the plain range at each multiple of [`STEP`], worked out when it is first needed.
    table: Vec<OnceCell<f64>>,
}

const STEP: f64 = 0.05;

/// Beyond this range the tail is under 1e-270.
const WIDEST: f64 = 50.0;

impl StudentizedRange {
    pub fn new(means: f64, df: f64) -> Self {
        Self { means, df, table: vec![OnceCell::new(); (WIDEST / STEP) as usize + 4] }
    }

    /// The chance that standard normal values range over more than `width`: that the greatest is at some z, and not all
    /// the others within that of it.
    fn plain_tail(&self, width: f64) -> f64 {
        const SPACING: f64 = 0.125;
        let term = |step: i32| {
            let z = 0.5 * width + SPACING * f64::from(step);
            let (below, others) = (normal_cdf(z), self.means - 1.0);
            (others * below.ln() - 0.5 * z * z).exp() * -(others * (-normal_cdf(z - width) / below).ln_1p()).exp_m1()
        };
        self.means * SPACING * (-60..=64).map(term).sum::<f64>() / std::f64::consts::TAU.sqrt()
    }

    /// The same, by a cubic through the table.
    fn tabulated_tail(&self, width: f64) -> f64 {
        if width >= WIDEST {
            return 0.0;
        }
        let first = ((width / STEP) as usize).saturating_sub(1);
        let entry = |index: usize| *self.table[index].get_or_init(|| self.plain_tail(STEP * index as f64).ln());
        (0..4)
            .map(|own| share(&[0.0, 1.0, 2.0, 3.0], own, width / STEP - first as f64) * entry(first + own))
            .sum::<f64>()
            .exp()
    }

    /// The chance of a value over `q`. The trapezoid rule runs over the logarithm of the estimated error, outward from
    /// where its terms peak.
    pub fn tail(&self, q: f64) -> f64 {
        let df = self.df;
        if (q + df).is_nan() || df <= 0.0 {
            return f64::NAN;
        }
        if df > 1e7 || q > 1e100 {
            return self.tabulated_tail(q).min(1.0);
        }
        let (peak, spacing) =
            (-0.5 * (0.5 * q * q / df).ln_1p(), (0.6 / df.sqrt()).min(0.25 / self.means.ln().max(2.0)));
        let (scale, mut total) = (shape_terms(0.5 * df)[0], 0.0);
        for (side, first) in [(1.0, 0), (-1.0, 1)] {
            for step in first..2_000 {
                let log = peak + side * spacing * f64::from(step);
                let term = (scale + df * (log - 0.5 * (2.0 * log).exp_m1())).exp() * self.tabulated_tail(q * log.exp());
                total += term;
                if term <= 1e-11 * total {
                    break;
                }
            }
        }
        (2.0 * spacing * total).min(1.0)
    }

    /// The value that has this `tail`, which lies between two `bounds`.
    pub fn critical(&self, tail: f64, bounds: [f64; 2]) -> f64 {
        let excess = |q: f64| (self.tail(q) / tail).ln();
        root(excess, (bounds[0], excess(bounds[0])), (bounds[1], excess(bounds[1])), 1e-11)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::distributions::t_tail;

    #[test]
    fn the_range_of_two_means_is_a_multiple_of_t() {
        for df in [1.0, 3.0, 40.0, 1e6, f64::INFINITY] {
            for t in [0.0, 0.3, 2.0, 9.0] {
                let own = StudentizedRange::new(2.0, df).tail(t * 2f64.sqrt());
                assert!((own / t_tail(t, df) - 1.0).abs() < 1e-6, "{df}, {t}: {own}");
            }
        }
    }

    #[test]
    fn its_upper_points_are_those_of_the_printed_tables() {
        for (means, df, point) in
            [(3.0, 10.0, 3.877), (10.0, 5.0, 6.995), (20.0, 120.0, 5.126), (100.0, f64::INFINITY, 6.085)]
        {
            assert!(
                (StudentizedRange::new(means, df).critical(0.05, [2.0, 20.0]) - point).abs() < 6e-4,
                "{means}, {df}"
            );
        }
    }
}

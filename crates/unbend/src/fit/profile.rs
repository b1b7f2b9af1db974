//! The profile of the response's power: its minimum and its intervals.

use serde::{Deserialize, Serialize};

use super::Likelihood;
use crate::Interval;

use crate::numeric::distributions::t_critical;
use crate::numeric::search::{Probe, minimum, root};
use crate::numeric::{Dd, Extent, Real};

/// Powers are searched for between this and its negative.
pub const BOUND: f64 = 5.0;

/// The simple powers, among which `rounded` is chosen. The first two are also those that are tested.
pub const SIMPLE: [f64; 9] = [0.0, 1.0, -2.0, -1.0, -0.5, 1.0 / 3.0, 0.5, 1.5, 2.0];

/// What the data say about λ at one level of confidence.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LambdaEvidence {
    pub ci: Interval,
    pub ci_chi2: Interval,
    pub rounded: Option<f64>,
    /// ln SSE at λ = 0 and λ = 1, less its minimum.
    pub rises: [f64; 2],
}

impl LambdaEvidence {
    pub fn holds(&self, power: f64) -> bool {
        overlaps(self.ci, power - 1e-7, power + 1e-7)
    }

    /// The power to use: the rounded one, unless the interval also holds a logarithm, a square root or a reciprocal,
    /// which are easier to explain.
    pub fn preferred(&self) -> Option<f64> {
        let rounded = self.rounded?;
        let familiar = [1.0, 0.0, 0.5, -1.0].into_iter().filter(|&power| self.holds(power));
        Some(familiar.min_by(|a, b| (a - rounded).abs().total_cmp(&(b - rounded).abs())).unwrap_or(rounded))
    }

    /// `intervals` are `ci` and `ci_chi2`, unless the errors leave them undefined. `rise` is ln SSE less its minimum.
    pub fn gather(intervals: Option<[Interval; 2]>, mut rise: impl FnMut(f64) -> f64) -> Self {
        let [ci, ci_chi2] = intervals.unwrap_or_default();
        let held = |lambda: &f64| intervals.is_some() && overlaps(ci, lambda - 1e-7, lambda + 1e-7);
        let rounded = Some(1.0).filter(held).or_else(|| {
            SIMPLE
                .into_iter()
                .filter(held)
                .map(|lambda| (rise(lambda), lambda))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .map(|(_, lambda)| lambda)
        });
        Self { ci, ci_chi2, rounded, rises: [rise(SIMPLE[0]), rise(SIMPLE[1])] }
    }
}

/// SSE(λ) on the scale W, where it compares across powers.
pub struct Profile<'a> {
    pub(super) likelihood: &'a dyn Likelihood,
    pub(super) is_precise: bool,
    /// How far the response's logarithm ranges, which sets how fast the profile can change.
    pub log_range: f64,
}

impl Profile<'_> {
    /// The factor by which SSE may exceed its minimum within an interval: 1 + F/d.
    pub fn allowance(level: f64, df: f64) -> f64 {
        1.0 + t_critical(level, df).powi(2) / df
    }

    /// The same for the likelihood-ratio interval.
    pub fn chi2_allowance(level: f64, rows: f64) -> f64 {
        (t_critical(level, f64::INFINITY).powi(2) / rows).exp()
    }

    /// SSE(λ), up to a constant factor.
    fn precise_relative(&self, lambda: f64) -> Dd {
        self.likelihood.standardised_deviance(lambda)
    }

    /// SSE(λ), up to a constant factor, and infinite where it overflows.
    pub fn relative(&self, lambda: f64) -> f64 {
        Some(self.precise_relative(lambda).0).filter(|sse| sse.is_finite()).map_or(f64::INFINITY, |sse| sse.max(0.0))
    }

    pub fn log_sse(&self, lambda: f64) -> f64 {
        self.likelihood.log_deviance(lambda)
    }

    /// [`Self::relative`] at half steps over the whole range.
    pub fn scan(&self) -> Vec<Probe> {
        (-10..=10).map(|step| f64::from(step) * BOUND / 10.0).map(|lambda| (lambda, self.relative(lambda))).collect()
    }

    /// The power with the least SSE.
    pub fn minimiser(&self, scan: &[Probe]) -> f64 {
        let mut lambda = minimum(|lambda| self.relative(lambda), scan, 2e-3).0;
        // Values alone place a flat minimum poorly, so Newton's method finishes on the slope.
        let probe = (if self.is_precise { 1e-5 } else { 0.005 } / self.log_range).min(0.05);
        for _ in 0..8 {
            let [far_left, left, right, far_right] =
                [-2.0, -1.0, 1.0, 2.0].map(|steps| self.precise_relative(lambda + steps * probe));
            let slope = (Dd::of(8.0) * (right - left) - (far_right - far_left)).0 / (12.0 * probe);
            let curvature = ((far_right - right) + (far_left - left)).0 / (3.0 * probe * probe);
            let step = -slope / curvature;
            if !(curvature > 0.0 && step.abs() < 0.1) {
                break;
            }
            let before = lambda;
            lambda = (lambda + step).clamp(-BOUND, BOUND);
            if (lambda - before).abs() < if self.is_precise { 1e-12 } else { 1e-4 * probe.sqrt() } {
                break;
            }
        }
        lambda
    }

    /// The outermost powers whose SSE is `allowance` times that at `lambda`, the minimum.
    pub fn interval(&self, scan: &[Probe], lambda: f64, allowance: f64) -> Interval {
        let least = self.relative(lambda);
        // The square root of the rise is nearly straight, which suits the root finder.
        let excess = |sse: f64| (sse.min(1e300) - least).max(0.0).sqrt() - (least * (allowance - 1.0)).sqrt();
        [-1.0, 1.0].map(|side| {
            let mut inward: Vec<_> =
                scan.iter().filter(|(at, _)| (at - lambda) * side > 0.0).map(|&(at, sse)| (at, excess(sse))).collect();
            if side > 0.0 {
                inward.reverse();
            }
            inward.push((lambda, excess(least)));
            let inside = inward.iter().position(|(_, excess)| *excess <= 0.0)?;
            let outside = inward[inside.checked_sub(1)?];
            Some(root(|lambda| excess(self.relative(lambda)), inward[inside], outside, 1e-9))
        })
    }
}

/// Whether an interval holds some value from `low` to `high`.
pub fn overlaps([start, end]: Interval, low: f64, high: f64) -> bool {
    start.is_none_or(|start| start <= high) && end.is_none_or(|end| low <= end)
}

/// An interval from its ends in either order. An infinite end is unbounded.
pub fn ascending(a: f64, b: f64) -> Interval {
    if a > b { [b, a] } else { [a, b] }.map(crate::numeric::finite)
}

/// An interval for a power, with an open end at the edge of the search.
pub fn closed([low, high]: Interval) -> Extent {
    Extent { low: low.unwrap_or(-BOUND), high: high.unwrap_or(BOUND) }
}

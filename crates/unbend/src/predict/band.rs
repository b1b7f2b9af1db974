//! Intervals that carry the uncertainty of estimated powers.
//!
//! At each λ in its interval, the fits whose SSE stays under the cut that defines that interval span
//! fit(λ) ± √(h (cut − SSE(λ))). The interval is the union of those spans, in the original units.

use serde::{Deserialize, Serialize};

use crate::design::{Inverse, Scale};
use crate::model::{BOUND, Estimate, Profile, Regression, Scorer};
use crate::numeric::distributions::t_critical;
use crate::numeric::kernels::{each, product, vectorised, zip};
use crate::{Error, Result};

/// The way from working values to the original units.
#[derive(Clone, Serialize, Deserialize)]
pub struct Units {
    pub scale: Scale,
    pub inverse: Inverse,
}

impl Units {
    pub fn of(regression: &Regression) -> Result<Self> {
        let response = &regression.design.response;
        let inverse = regression.inverse().cloned().ok_or_else(|| {
            Error::new(format!(
                "{} is not monotone over the data, so its fits cannot be turned back into {}",
                response.label, response.original_label
            ))
            .with_hint("use a monotone transformation, such as yeojohnson()")
        })?;
        Ok(Self { scale: regression.estimate.scale, inverse })
    }

    pub fn original(&self, working: &[f64]) -> Vec<f64> {
        self.inverse.apply(self.scale.invert(working))
    }

    pub fn is_linear(&self) -> bool {
        self.scale.family.is_none() && self.inverse.is_linear()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Band {
    /// Fits across λ's interval, each with its radius: the half-width of its span where h is 1. Just one if λ is
    /// fixed.
    pub nodes: Vec<(Estimate, f64)>,
    /// The fits at the ends of the predictors' powers' intervals, in pairs.
    pub neighbours: Vec<Scorer>,
    /// The radius at the estimate itself.
    pub radius: f64,
}

impl Band {
    /// The nodes are evenly spaced in the angle whose sine is λ, in which the radius is smooth. Where λ's interval is
    /// short the ends are nearly a sine wave, which 6, 8 and 24 steps trace to about 2e-3, 5e-4 and 1e-5 of the
    /// half-width. There are at least `fewest` steps, and more as the interval allows the scale to bend further.
    pub fn new(regression: &Regression, level: f64, fewest: u32) -> Self {
        let df = regression.free_df();
        let radius = t_critical(level, df) * (regression.sse / df).sqrt();
        let neighbours = regression.joint.iter().flat_map(|joint| &joint.neighbours).map(Regression::scorer).collect();
        if !regression.has_estimated_lambda() || regression.sse == 0.0 {
            return Self { nodes: vec![(regression.estimate.clone(), radius)], neighbours, radius };
        }
        let (profile, allowance) = (regression.profile(), Profile::allowance(level, df));
        let cut = profile.relative(regression.lambda()) * allowance;
        let [low, high] = regression.lambda_interval(allowance);
        let span = crate::numeric::Extent { low: low.unwrap_or(-BOUND), high: high.unwrap_or(BOUND) };
        let steps = ((8.0 * span.width() * profile.log_range().max(1.0)).ceil() as u32).clamp(fewest, 24);
        let node = |step: u32| {
            let lambda = span.along(0.5 - 0.5 * (std::f64::consts::PI * f64::from(step) / f64::from(steps)).cos());
            (
                regression.estimate_at(lambda),
                ((cut - profile.relative(lambda)).max(0.0) / profile.factor(lambda).0).sqrt(),
            )
        };
        Self { nodes: (0..=steps).map(node).collect(), neighbours, radius }
    }

    /// One end of the union on the scale `home`, given each node's fits and the square root of each row's h.
    pub fn end(&self, home: Scale, fits: &[Vec<f64>], roots: &[f64], side: f64) -> Vec<f64> {
        let reach = |((estimate, radius), fits): (&(Estimate, f64), &Vec<f64>)| {
            (estimate.scale, each!(fits, roots, |fit, root| root.mul_add(side * radius, fit)))
        };
        let mut ends = self.nodes.iter().zip(fits).map(reach);
        if self.nodes.len() == 1 {
            return ends.next().unwrap_or((home, Vec::new())).1;
        }
        home.at_logs(&furthest(ends.map(|(scale, ends)| scale.logs(&ends)), side))
    }
}

/// For each row, the furthest of the nodes' values toward `side`, with a parabola through the nodes around it.
pub fn furthest(mut nodes: impl ExactSizeIterator<Item = Vec<f64>>, side: f64) -> Vec<f64> {
    let (count, mut before) = (nodes.len(), nodes.next().unwrap_or_default());
    let mut best = each!(&before, |value| side * value);
    let Some(mut at) = nodes.next() else { return before };
    for (middle, after) in (1..).zip(nodes) {
        // A parabola serves half a step either way, and the outer ones as far as the ends.
        let reaches = [middle == 1, middle + 2 == count].map(|is_outer| if is_outer { 1.0 / 3.0 } else { 0.0 });
        vectorised! {
            let (side, [back, on]) = (side, reaches);
            for ((best, &at), (&before, &after)) in best.iter_mut().zip(&at).zip(before.iter().zip(&after)) {
                let (rise, fall) = (side * (at - before), side * (at - after));
                let extra = (rise - fall) * (rise - fall) / (8.0 * (rise + fall));
                // A neighbour on its way to infinity says nothing of the shape at the top.
                let is_peak = (rise + back * fall >= 0.0) & (fall + on * rise >= 0.0) & (extra < 0.1 * (1.0 + at.abs()));
                *best = further(*best, side * at + if is_peak { extra } else { 0.0 });
            }
        }
        (before, at) = (at, after);
    }
    each!(&best, &at, |best, last| side * further(best, side * last))
}

/// The greater. A node without a radius gives NaN for a row of weight 0, which the other then stands in for.
#[inline(always)]
fn further(best: f64, other: f64) -> f64 {
    if (other > best) | best.is_nan() { other } else { best }
}

/// `ends`, moved further from `centres` by the pairs of `neighbours`' departures toward `side`, in quadrature.
pub fn widened(centres: &[f64], ends: Vec<f64>, neighbours: &[Vec<f64>], side: f64) -> Vec<f64> {
    if neighbours.is_empty() {
        return ends;
    }
    let reach = |values: &[f64]| zip(values, centres, |value, centre| (side * (value - centre)).max(0.0));
    let mut squares = product(&reach(&ends), &reach(&ends));
    for pair in neighbours.chunks(2) {
        let further = zip(&reach(&pair[0]), &reach(&pair[1]), f64::max);
        squares = zip(&squares, &further, |squares, further| squares + further * further);
    }
    zip(centres, &squares, |centre, squares| centre + side * squares.sqrt())
}

#[cfg(test)]
mod tests {
    #[test]
    fn few_nodes_find_the_peak_of_a_wave_wherever_it_lies() {
        let peaks: Vec<_> = (0..=100).map(|step| f64::from(step) * std::f64::consts::PI / 100.0).collect();
        let node =
            |step: u32| peaks.iter().map(|peak| -(f64::from(step) * std::f64::consts::PI / 6.0 - peak).cos()).collect();
        assert!(super::furthest((0..7).map(node), -1.0).iter().all(|end| (end + 1.0).abs() < 3e-3));
    }
}

//! The region of plausible fits, from which every prediction and effect takes its interval.
//!
//! At each λ in its interval, the coefficients have some room left to move: with classical errors, as far as keeps SSE
//! under the cut that defines that interval. An answer's interval is the union of what it spans at each λ.

use serde::{Deserialize, Serialize};

use super::{Estimate, Evaluator, LinkKnot, Regression, closed};
use crate::design::{Coded, Scale};
use crate::linear::Stored;
use crate::numeric::distributions::t_critical;
use crate::numeric::kernels::{add_scaled, dot, each, extent, product, vectorised, zip};
use crate::numeric::{Dd, Real, fused};

/// Up to so many steps, λ's interval is too short to bend the scale much.
const SHORT: usize = 8;
/// The logarithm of the ratio of the largest response's power to the smallest's, below which fits are not interpolated.
const NEAR_THE_POLE: f64 = -5.0;

/// A radius is the half-width of the span of an answer whose variance is σ².
#[derive(Clone, Serialize, Deserialize)]
pub struct Band {
    /// Fits across λ's interval, each with its radius. There is just one if λ is fixed.
    pub nodes: Vec<(Estimate, f64)>,
    /// The fits at the ends of the predictors' powers' intervals, in pairs.
    pub neighbours: Vec<Evaluator>,
    /// The radius at the estimate itself.
    pub radius: f64,
    /// The fits within the interval of a link's power that have their own information, each with its radius.
    pub knots: Vec<(Estimate, f64, Stored)>,
    /// The part of the coefficients' error that goes with λ's, which the nodes have taken in. Classical errors have
    /// none.
    tie: Vec<f64>,
    /// Whether the fits' errors are those of the best fit's scale at every node, as in a generalised model. Under
    /// least squares they are those of each node's own.
    has_home_errors: bool,
}

impl Band {
    /// The band that takes the powers as known, which gives t intervals.
    pub fn at_known_powers(regression: &Regression, level: f64) -> Self {
        Self::around(regression, t_critical(level, regression.error_df()) * regression.sigma())
    }

    fn around(regression: &Regression, radius: f64) -> Self {
        Self {
            nodes: vec![(regression.estimate.clone(), radius)],
            neighbours: Vec::new(),
            knots: Vec::new(),
            radius,
            tie: Vec::new(),
            has_home_errors: regression.glm.is_some(),
        }
    }

    /// The nodes are evenly spaced in the angle whose sine is λ, in which the radius is smooth. Where λ's interval is
    /// short the ends are nearly a sine wave, which 6, 8 and 24 steps trace to about 2e-3, 5e-4 and 1e-5 of the
    /// half-width. There are at least `fewest` steps, and more as the interval allows the scale to bend further.
    pub fn new(regression: &Regression, level: f64, fewest: u32) -> Self {
        let (critical, likelihood) = (t_critical(level, regression.free_error_df()), &regression.likelihood);
        let df = regression.free_sigma_df();
        let mut band = Self::around(regression, critical * regression.free_sigma());
        band.neighbours = regression
            .joint
            .iter()
            .flat_map(|joint| &joint.neighbours)
            .filter(|_| critical.is_finite())
            .map(Regression::evaluator)
            .collect();
        let interval =
            (regression.has_estimated_lambda() && regression.deviance > 0.0).then(|| regression.lambda_interval(level));
        let Some(span) = interval.flatten().map(closed) else { return band };
        let profile = regression.profile();
        let least = profile.relative(regression.lambda());
        let (cut, is_generalised) = (least * regression.allowance(level, df), regression.glm.is_some());
        let test = regression.sandwich.as_ref().and_then(|sandwich| sandwich.score_test.as_ref());
        let steps = ((8.0 * span.width() * profile.log_range.max(1.0)).ceil() as u32).clamp(fewest, 24);
        let node = |lambda: f64| {
            // Under a very negative power of a link the largest mean lies so near the pole that a fit between two knots
            // loses it.
            let knots = regression.glm.iter().flat_map(|glm| &glm.knots).map(|knot| knot.lambda);
            let lambda = knots
                .filter(|&own| lambda * profile.log_range < NEAR_THE_POLE && span.holds(own))
                .min_by(|a, b| (a - lambda).abs().total_cmp(&(b - lambda).abs()))
                .unwrap_or(lambda);
            let mut estimate = regression.estimate_at(lambda);
            let Some(test) = test else {
                let room = (cut - profile.relative(lambda)).max(0.0);
                let unit = if is_generalised {
                    (cut - least) / band.radius.powi(2)
                } else {
                    likelihood.standardiser(lambda).0
                };
                return (estimate, (room / unit).sqrt());
            };
            // The joint region is an ellipse in the coefficients and λ's statistic, and this is one slice of it.
            let (place, radius) = (
                (test.statistic(&profile, lambda) / critical).clamp(-1.0, 1.0),
                if is_generalised { band.radius } else { critical * (likelihood.deviance(lambda).0 / df).sqrt() },
            );
            // A link's tie is on the best fit's scale. Nearer the pole it would move the largest means many times as far.
            let nearer = (lambda.min(0.0) - regression.lambda().min(0.0)).min(0.0);
            let damping = if is_generalised {
                (regression.totals.base.high / estimate.scale.centre).powf(nearer).min(1.0)
            } else {
                1.0
            };
            add_scaled(
                &mut estimate.coefficients,
                Dd::of(damping * place * radius),
                &Dd::widen((&test.tie[..]).into()),
            );
            (estimate, radius * (1.0 - place * place).sqrt())
        };
        let knot = |knot: &LinkKnot| {
            let moments = knot.moments.clone().filter(|_| span.holds(knot.lambda))?;
            let (estimate, radius) = node(knot.lambda);
            Some((estimate, radius, moments))
        };
        let lambdas = (0..=steps)
            .map(|step| span.along(0.5 - 0.5 * (std::f64::consts::PI * f64::from(step) / f64::from(steps)).cos()));
        Self {
            nodes: lambdas.map(node).collect(),
            knots: regression.glm.iter().flat_map(|glm| &glm.knots).filter_map(knot).collect(),
            tie: test.map(|test| test.tie.clone()).unwrap_or_default(),
            ..band
        }
    }

    /// What is left of the `variances` of some rows' fits at a node.
    pub fn left_of(&self, variances: Vec<f64>, rows: &Coded<f64>) -> Vec<f64> {
        if self.tie.is_empty() {
            return variances;
        }
        zip(&variances, &rows.times(|column| self.tie[column]), |variance, tied| {
            (variance - tied * tied).clamp(0.0, f64::INFINITY)
        })
    }

    /// The fits at the ends of λ's interval, if λ was estimated.
    pub fn ends(&self) -> Option<[&Estimate; 2]> {
        if let [first, .., last] = &self.nodes[..] { Some([&first.0, &last.0]) } else { None }
    }

    /// What is left at a node of the variance, over σ², of an answer with this gradient.
    pub fn variance_of(&self, regression: &Regression, gradient: &[f64]) -> f64 {
        self.left_of_variance(regression.variance_of(&Dd::widen(gradient.into())), gradient)
    }

    /// The same where the whole `variance` is known.
    pub fn left_of_variance(&self, variance: f64, gradient: &[f64]) -> f64 {
        (variance - dot(&self.tie, gradient).powi(2)).clamp(0.0, f64::INFINITY)
    }

    /// What is left at a node of the coefficients' covariance, times a `gradient`.
    pub fn covariance_times(&self, regression: &Regression, gradient: &[f64]) -> Vec<Dd> {
        let (gradient, tie) = (Dd::widen(gradient.into()), Dd::widen((&self.tie[..]).into()));
        let mut direction = regression.covariance_times(&gradient);
        add_scaled(&mut direction, -dot(&tie, &gradient), &tie);
        direction
    }

    /// The move of the coefficients at a node, for a unit of radius, that most changes an answer with this gradient.
    pub fn steepest(&self, regression: &Regression, gradient: &[f64]) -> Vec<Dd> {
        let direction = self.covariance_times(regression, gradient);
        let length = dot(&direction, &Dd::widen(gradient.into())).0.sqrt();
        direction.into_iter().map(|entry| if length.is_normal() { entry / Dd::of(length) } else { Dd::ZERO }).collect()
    }

    /// One end of the union on the scale `home`, given each node's fits and each row's standard error over σ.
    pub fn end(&self, home: Scale, fits: &[Vec<f64>], roots: &[f64], side: f64) -> Vec<f64> {
        let reach = |((estimate, radius), fits): (&(Estimate, f64), &Vec<f64>)| {
            let moved =
                (self.has_home_errors && self.nodes.len() > 1).then(|| home.at_logs(&estimate.scale.logs(fits)));
            let (scale, fits) = moved.as_ref().map_or((estimate.scale, fits), |moved| (home, moved));
            (scale, each!(fits, roots, |fit, root| fused(root, side * radius, fit)))
        };
        let node = |node: usize| reach((&self.nodes[node], &fits[node]));
        if self.nodes.len() == 1 {
            return node(0).1;
        }
        let (middle, logs) = (self.nodes.len() / 2, |index| {
            let (scale, ends) = node(index);
            scale.logs(&ends)
        });
        let (near, mut central) = (middle - 1..=middle + 1, [middle - 1, middle, middle + 1].map(logs));
        // Over a short interval the ends have one peak, which for a new response is nearly always at the middle node.
        let falls_away = |other: &[f64]| {
            extent(&zip(&central[1], other, |at, other| if side * (other - at) > 0.0 { 1.0 } else { 0.0 })).high < 1.0
        };
        let nodes = if self.nodes.len() <= SHORT + 1 && falls_away(&central[0]) && falls_away(&central[2]) {
            near.clone()
        } else {
            0..=self.nodes.len() - 1
        };
        let values = Vec::from_iter(nodes).into_iter().map(|index| {
            if near.contains(&index) { std::mem::take(&mut central[index + 1 - middle]) } else { logs(index) }
        });
        home.at_logs(&furthest(values, side))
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
                let is_tame = extra < 0.1 * (1.0 + at.abs());
                let is_peak = (rise + back * fall >= 0.0) & (fall + on * rise >= 0.0) & is_tame;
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

//! The robust score test of λ, and the interval that inverts it.
//!
//! A row's efficient score at a power is the slope of its log-density along the profile. The slope of the whole profile
//! is known for any power. Its robust variance changes slowly, so one pass finds it at a few powers, and it is
//! interpolated between them.

use serde::{Deserialize, Serialize};

use super::{BOUND, Profile};
use crate::Interval;
use crate::numeric::Ordered;
use crate::numeric::chebyshev::share;
use crate::numeric::interpolation::neighbours;
use crate::numeric::search::root;

#[derive(Clone, Serialize, Deserialize)]
pub struct ScoreTest {
    /// The estimate, and the distance over which the variance changes.
    span: [f64; 2],
    rows: f64,
    /// In increasing order of the power.
    knots: Vec<Knot>,
    /// The covariance of each coefficient with the score at the estimate, over that score's standard deviation and σ.
    pub tie: Vec<f64>,
    /// The share of the likelihood ratio that the squared statistic is at least.
    #[serde(default)]
    least_share: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Knot {
    lambda: f64,
    log_variance: f64,
    statistic: f64,
}

/// The two powers whose log-densities are subtracted for the score at `lambda`.
fn either_side(lambda: f64, width: f64) -> [f64; 2] {
    [lambda - 0.01 * width, lambda + 0.01 * width]
}

/// The estimate, and then powers that lie ever further apart out to each bound.
fn knot_powers([estimate, width]: [f64; 2]) -> Vec<f64> {
    let outward = |side: f64| {
        let room = BOUND - side * estimate;
        let distances = std::iter::successors(Some(0.3 * width), |distance| Some(3.0 * distance));
        let within = distances
            .take_while(move |distance| *distance < 0.6 * room)
            .map(move |distance| estimate + side * distance);
        within.chain((room > 0.0).then_some(side * BOUND))
    };
    std::iter::once(estimate).chain(outward(-1.0)).chain(outward(1.0)).collect()
}

impl ScoreTest {
    /// The pairs of powers at which the scores are needed, given [`lambda_span`](super::Regression::lambda_span).
    pub fn probes(span: Option<[f64; 2]>) -> Vec<[f64; 2]> {
        span.map_or(Vec::new(), |span| {
            knot_powers(span).into_iter().map(|lambda| either_side(lambda, span[1])).collect()
        })
    }

    /// From the variance of the summed score at each of the [`Self::probes`], unless that at the estimate is undefined.
    pub fn new(profile: &Profile<'_>, span: [f64; 2], rows: f64, variances: &[f64], tie: Vec<f64>) -> Option<Self> {
        let mut test = Self { span, rows, knots: Vec::new(), tie, least_share: 0.0 };
        let at_estimate = crate::numeric::finite(test.score(profile, span[0]) / variances.first()?.sqrt())?;
        let knot = |(lambda, variance): (f64, &f64)| Knot {
            lambda,
            log_variance: variance.ln(),
            statistic: test.score(profile, lambda) / variance.sqrt(),
        };
        let knots = knot_powers(span).into_iter().zip(variances).map(knot);
        test.knots = knots.filter(|knot| (knot.log_variance + knot.statistic + at_estimate).is_finite()).collect();
        test.knots.order_by(|a, b| a.lambda.total_cmp(&b.lambda));
        test.is_consistent(test.tie.len()).then_some(test)
    }

    /// The test for a link's power. There a few rows near the pole can make up the score's variance so soon that no
    /// power is ever rejected. So the statistic is at least half of the likelihood's own, once that is divided by the
    /// design effect at the estimate.
    pub fn for_a_link(self, profile: &Profile<'_>) -> Self {
        let [below, above] =
            either_side(self.span[0], self.span[1]).map(|lambda| self.likelihood_ratio(profile, lambda));
        let design_effect = self.log_variance(self.span[0]).exp() / (2.0 * (below + above));
        Self { least_share: if design_effect > 0.0 { 0.25 / design_effect.max(1.0) } else { 0.0 }, ..self }
    }

    fn likelihood_ratio(&self, profile: &Profile<'_>, lambda: f64) -> f64 {
        self.rows * (profile.log_sse(lambda) - profile.log_sse(self.span[0]))
    }

    /// Whether it suits a model of `width` columns, as one read from a file may not.
    pub fn is_consistent(&self, width: usize) -> bool {
        self.tie.len() == width && self.knots.iter().any(|knot| knot.lambda == self.span[0])
    }

    fn score(&self, profile: &Profile<'_>, lambda: f64) -> f64 {
        let [below, above] = either_side(lambda, self.span[1]).map(|lambda| profile.relative(lambda));
        0.5 * self.rows * (below / above).ln()
    }

    /// A cubic through the nearest knots, on a scale of λ that spaces them evenly.
    fn log_variance(&self, lambda: f64) -> f64 {
        let place = |lambda: f64| ((lambda - self.span[0]) / (0.3 * self.span[1])).asinh();
        let lambda = lambda.clamp(self.knots[0].lambda, self.knots[self.knots.len() - 1].lambda);
        let near = neighbours(&self.knots, |knot| knot.lambda < lambda);
        let places: Vec<_> = near.iter().map(|knot| place(knot.lambda)).collect();
        near.iter().enumerate().map(|(own, knot)| share(&places, own, place(lambda)) * knot.log_variance).sum()
    }

    /// The score at the estimate is zero unless that is at a bound, from where the other powers are then measured.
    fn baseline(&self) -> f64 {
        self.knots.iter().find(|knot| knot.lambda == self.span[0]).map_or(0.0, |knot| knot.statistic)
    }

    /// How many standard errors `lambda` lies above the estimate.
    pub fn statistic(&self, profile: &Profile<'_>, lambda: f64) -> f64 {
        self.at_least(
            profile,
            lambda,
            self.baseline() - self.score(profile, lambda) / (0.5 * self.log_variance(lambda)).exp(),
        )
    }

    /// The score's `statistic`, or the least that it may be at `lambda`.
    fn at_least(&self, profile: &Profile<'_>, lambda: f64, statistic: f64) -> f64 {
        if self.least_share == 0.0 {
            return statistic;
        }
        let side = (lambda - self.span[0]).signum();
        side * (self.least_share * self.likelihood_ratio(profile, lambda)).sqrt().max(side * statistic)
    }

    /// The knots on one side of the estimate, from the nearest on, each with the size of its statistic.
    fn outward(&self, profile: &Profile<'_>, side: f64) -> Vec<(f64, f64)> {
        let own = self.knots.iter().filter(|knot| (knot.lambda - self.span[0]) * side > 0.0);
        let mut knots: Vec<_> = own
            .map(|knot| (knot.lambda, side * self.at_least(profile, knot.lambda, self.baseline() - knot.statistic)))
            .collect();
        if side < 0.0 {
            knots.reverse();
        }
        knots
    }

    /// The largest statistic on the way to `lambda`. Far out, a few rows make up both the score and its variance, and
    /// the statistic shrinks again although the power fits ever worse.
    pub fn evidence_against(&self, profile: &Profile<'_>, lambda: f64) -> f64 {
        let side = (lambda - self.span[0]).signum();
        let on_the_way = self.outward(profile, side).into_iter().filter(|(at, _)| (lambda - at) * side >= 0.0);
        on_the_way.map(|(_, statistic)| statistic).fold((side * self.statistic(profile, lambda)).max(0.0), f64::max)
    }

    /// The powers around the estimate whose statistic is within `critical`.
    pub fn interval(&self, profile: &Profile<'_>, critical: f64) -> Interval {
        [-1.0, 1.0].map(|side| {
            let mut inside = (self.span[0], -critical);
            for (lambda, statistic) in self.outward(profile, side) {
                if statistic > critical {
                    let excess = |lambda| side * self.statistic(profile, lambda) - critical;
                    return Some(root(excess, inside, (lambda, statistic - critical), 1e-7 * self.span[1]));
                }
                inside = (lambda, statistic - critical);
            }
            None
        })
    }
}

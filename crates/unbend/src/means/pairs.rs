//! The difference and the ratio of two levels, with their intervals.
//!
//! The two fits are plausible within an ellipse, whose width along their contrast is the test's. An interval is what
//! its quantity spans over that ellipse, so it holds "no difference" just when the test does. For a ratio on the plain
//! scale that is Fieller's interval.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use crate::Interval;
use crate::fit::{furthest, widened};
use crate::numeric::finite;
use crate::numeric::kernels::{map, zip};
use crate::predict::Units;

/// Some cells on the working scale.
pub struct Estimates {
    pub fits: Vec<f64>,
    pub covariance: Vec<Vec<f64>>,
    /// In the original units: the cells' values at each node across λ's interval, and at the ends of each predictor's
    /// power's.
    pub at_nodes: Vec<Vec<f64>>,
    pub at_neighbours: Vec<Vec<f64>>,
    /// How many times further the adjusted intervals reach than the neighbours do.
    pub stretch: f64,
}

/// What is said of a pair.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Difference,
    /// Held as its logarithm.
    Ratio,
    /// The same for values that can be negative, held as its excess over 1.
    SignedRatio,
}

impl Measure {
    /// Of two values in the original units. No difference is 0.
    fn of(self, first: f64, second: f64) -> f64 {
        match self {
            Self::Difference => first - second,
            Self::SignedRatio => first / (second.clamp(0.0, f64::INFINITY) + 0.0) - 1.0,
            Self::Ratio => (first.clamp(0.0, f64::INFINITY) / second.clamp(0.0, f64::INFINITY)).ln(),
        }
    }

    fn shown(self, value: f64) -> f64 {
        match self {
            Self::Difference => value,
            Self::Ratio => value.exp(),
            Self::SignedRatio => value + 1.0,
        }
    }
}

impl Estimates {
    /// The standard error of a pair's contrast.
    pub fn error(&self, (first, second): (usize, usize)) -> f64 {
        let covariance = &self.covariance;
        (covariance[first][first] + covariance[second][second] - 2.0 * covariance[first][second])
            .clamp(0.0, f64::INFINITY)
            .sqrt()
    }

    /// A `measure` of each of some `pairs`, with its interval at a `critical` t.
    pub fn measured(
        &self,
        units: &Units,
        pairs: &[(usize, usize)],
        measure: Measure,
        critical: f64,
    ) -> Vec<(Option<f64>, Option<Interval>)> {
        let of_cells = |values: &Vec<f64>| -> Vec<f64> {
            pairs.iter().map(|&(first, second)| measure.of(values[first], values[second])).collect()
        };
        let (values, rim) =
            (of_cells(&units.limited(units.original(&self.fits))), self.rim(units, pairs, measure, critical));
        let moves: Vec<_> =
            self.at_nodes.iter().map(|own| zip(&of_cells(own), &values, |own, value| own - value)).collect();
        let stretched =
            |own: &Vec<f64>| zip(&of_cells(own), &values, |own, value| value + self.stretch * (own - value));
        let neighbours: Vec<_> = self.at_neighbours.iter().map(stretched).collect();
        let [lows, highs] = [-1.0, 1.0].map(|side| {
            let known = furthest(rim.iter().cloned(), side);
            // The nodes are evenly spaced in an angle, whose sine is the share of the ellipse that is left at each.
            let at_node = |(node, moves): (usize, &Vec<f64>)| {
                let share = (PI * node as f64 / (self.at_nodes.len() - 1) as f64).sin();
                zip(&zip(&values, &known, |value, known| value + share * (known - value)), moves, |end, moved| {
                    if moved.is_nan() { side * f64::INFINITY } else { end + moved }
                })
            };
            let ends =
                if moves.is_empty() { known.clone() } else { furthest(moves.iter().enumerate().map(at_node), side) };
            // Whether two levels differ is the same question at every power, so an end that is short of 0 only draws
            // near it.
            zip(&known, &widened(&values, ends, &neighbours, side), |known, end| match side * known < 0.0 {
                _ if side * end < side * known || !known.is_finite() => known,
                true => known / (2.0 - end / known).min(1e3),
                false => end,
            })
        });
        let shown = |(pair, &value): (usize, &f64)| {
            let estimate = finite(value)
                .map(|value| measure.shown(value))
                .filter(|own| measure == Measure::Difference || *own > 0.0);
            (
                estimate,
                estimate
                    .filter(|_| !(critical * self.error(pairs[pair])).is_nan())
                    .map(|_| [lows[pair], highs[pair]].map(|end| finite(measure.shown(end)))),
            )
        };
        values.iter().enumerate().map(shown).collect()
    }

    /// The measure at points around each pair's ellipse. Two of those are the ends of the contrast's own interval.
    fn rim(&self, units: &Units, pairs: &[(usize, usize)], measure: Measure, critical: f64) -> Vec<Vec<f64>> {
        const STEPS: u32 = 32;
        let each = |value: &dyn Fn((usize, usize)) -> f64| -> Vec<f64> { pairs.iter().copied().map(value).collect() };
        let (fits, errors) =
            ([each(&|pair| self.fits[pair.0]), each(&|pair| self.fits[pair.1])], each(&|pair| self.error(pair)));
        // The second fit moves with the contrast by this much, and by the rest on its own.
        let along = zip(
            &each(&|(first, second)| self.covariance[first][second] - self.covariance[second][second]),
            &errors,
            |own, error| if error > 0.0 { own / error } else { 0.0 },
        );
        let across = zip(&each(&|pair| self.covariance[pair.1][pair.1]), &along, |variance, along| {
            (variance - along * along).max(0.0).sqrt()
        });
        let point = |step: u32| {
            let (sine, cosine) = (TAU * f64::from(step) / f64::from(STEPS) - FRAC_PI_2).sin_cos();
            let second = zip(&along, &across, |along, across| critical * (along * cosine + across * sine));
            let first = zip(&second, &map(&errors, |error| critical * error * cosine), |second, apart| second + apart);
            let [first, second] = [(first, &fits[0]), (second, &fits[1])]
                .map(|(moves, fits)| units.original(&zip(fits, &moves, |fit, moved| fit + moved)));
            zip(&first, &second, |first, second| measure.of(first, second))
        };
        (0..=STEPS).map(point).collect()
    }
}

//! Widening the effects' intervals for estimated powers, by the union that predictions use.

use super::averaging::{Average, Averages, Sums};
use super::medians::{MedianCurve, changes, log_ratios};
use crate::Result;
use crate::data::Block;
use crate::fit::{Band, furthest, widened};
use crate::fit::{Estimate, Evaluator, Regression};
use crate::numeric::chebyshev::share;
use crate::numeric::kernels::{add_scaled, defined, dot, sum, zip};
use crate::numeric::{Dd, Real};

/// For each effect, its mean difference and then its mean log-ratio.
pub fn means(averages: &Averages) -> Vec<f64> {
    averages
        .effects
        .iter()
        .flat_map(|sums| sums.totals.each_ref().map(|total| total.value / sums.rows as f64))
        .collect()
}

/// A `mean` over fewer `rows` than the best fit has is infinite: a median that has run off carries the average with it.
fn unless_lacking(mean: f64, rows: u64, best: &Sums) -> f64 {
    if rows < best.rows { mean * f64::INFINITY } else { mean }
}

/// The fits whose effects are summed over all the rows: the best one, some across λ's interval, and those at the ends
/// of the predictors' powers' intervals.
pub struct Plausible {
    pub band: Band,
    pub folds: Vec<Average>,
    /// The nodes of the band that have folds, which follow the best fit's.
    summed: Vec<usize>,
}

/// A mean effect and the mean that it starts from, and how far each moves for a unit of radius in the direction that
/// moves the effect fastest.
type Tangent = [f64; 4];

const SIDES: [f64; 2] = [-1.0, 1.0];

impl Plausible {
    /// Up to this many rows are held, and their medians are worked out again at each edge of the band.
    pub const HELD_ROWS: u64 = 1_000;

    pub fn new(regression: &Regression, best: Average, level: f64) -> Self {
        let band = Band::new(regression, level, 6);
        let last = band.nodes.len() - 1;
        let [low, high] = [0, last].map(|node| band.nodes[node].0.scale.lambda);
        let summed = match last {
            0 if band.neighbours.is_empty() => Vec::new(),
            // Over so short an interval, a parabola in λ is right to a thousandth of the effect's own interval.
            1.. if regression.totals.rows > Self::HELD_ROWS
                && (high - low) * regression.profile().log_range < 0.25
                && (regression.lambda() - low.midpoint(high)).abs() < 0.3 * (high - low) =>
            {
                vec![0, last]
            }
            _ => (0..=last).collect(),
        };
        let at_node =
            |&node: &usize| Evaluator { estimate: band.nodes[node].0.clone(), ..best.curve.evaluator.clone() };
        let others =
            summed.iter().map(at_node).chain(band.neighbours.iter().cloned()).map(|evaluator| best.for_fit(evaluator));
        Self { folds: std::iter::once(best.clone()).chain(others).collect(), band, summed }
    }

    /// Finishes the states of the folds, and gives the folds that must go over the rows again, each with its index.
    pub fn finish(&self, regression: &Regression, sums: &mut [Averages]) -> (Vec<usize>, Vec<Average>) {
        let again = self.folds.iter().zip(sums).map(|(fold, sums)| fold.finish(regression, sums));
        again.enumerate().filter_map(|(index, fold)| Some((index, fold?))).unzip()
    }

    /// `reaches` say how far each of the [`means`] may lie below and above its value, with the powers taken as known.
    /// `sums` are the states of the folds, and `held` is all the rows if they are few.
    pub fn widen(
        &self,
        regression: &Regression,
        sums: &[Averages],
        held: Option<&Block<'_>>,
        reaches: &mut [Vec<f64>; 2],
    ) -> Result<()> {
        if self.summed.is_empty() {
            return Ok(());
        }
        let (own, neighbours) = sums.split_at(1 + self.summed.len());
        let (centres, neighbours) = (means(&sums[0]), neighbours.iter().map(means).collect::<Vec<_>>());
        let edges = match held {
            Some(rows) => self.edges_of_rows(regression, rows, own)?,
            None => {
                let tangents = self.tangents_at_nodes(regression, own);
                SIDES.map(|side| {
                    self.band
                        .nodes
                        .iter()
                        .zip(&tangents)
                        .map(|(node, own)| self.edges_of_means(node, own, side))
                        .collect()
                })
            }
        };
        for ((reaches, mut ends), side) in reaches.iter_mut().zip(edges).zip(SIDES) {
            ends.iter_mut().flatten().filter(|end| end.is_nan()).for_each(|end| *end = -side * f64::INFINITY);
            let ends = widened(&centres, furthest(ends.into_iter(), side), &neighbours, side);
            for ((reach, end), centre) in reaches.iter_mut().zip(ends).zip(&centres) {
                *reach = side * (side * *reach).max(side * (end - centre));
            }
        }
        Ok(())
    }

    /// For each node of the band, the tangent of each mean.
    fn tangents_at_nodes(&self, regression: &Regression, sums: &[Averages]) -> Vec<Vec<Tangent>> {
        let tangents = |averages: &Averages| -> Vec<Tangent> {
            let moved =
                |start: &Sums| start.totals.each_ref().map(|own| self.band.covariance_times(regression, &own.gradient));
            let with_starts: Vec<_> = averages.starts.iter().map(moved).collect();
            let effects = self.folds[0].changes.iter().zip(&averages.effects).zip(&sums[0].effects);
            let of_effect = effects.flat_map(|((change, own), best)| {
                let start = &averages.starts[change.start];
                [0, 1].map(|measure| {
                    let (total, rows) = (&own.totals[measure], own.rows as f64);
                    let length = self.band.left_of_variance(total.variance(regression), &total.gradient).sqrt();
                    let shared = dot(&with_starts[change.start][measure], &Dd::widen((&total.gradient[..]).into())).0;
                    let [rate, start_rate] = if length.is_normal() { [length, shared / length] } else { [0.0; 2] };
                    let [from, from_rate] =
                        [start.totals[measure].value, start_rate].map(|sum| sum / start.rows as f64);
                    [unless_lacking(total.value / rows, own.rows, best), from, rate / rows, from_rate]
                })
            });
            of_effect.collect()
        };
        let mut known: Vec<_> = sums.iter().map(tangents).collect();
        if self.summed.len() == self.band.nodes.len() {
            return known.split_off(1);
        }
        let powers: Vec<_> =
            self.folds[..known.len()].iter().map(|fold| fold.curve.evaluator.estimate.scale.lambda).collect();
        let between = |(estimate, _): &(Estimate, f64)| {
            let mut blend = vec![[0.0; 4]; known[0].len()];
            for (fold, own) in known.iter().enumerate() {
                let share = share(&powers, fold, estimate.scale.lambda);
                if share != 0.0 {
                    add_scaled(blend.as_flattened_mut(), share, own.as_flattened());
                }
            }
            blend
        };
        self.band.nodes.iter().map(between).collect()
    }

    /// Each mean at one edge of a node's span. The averages before and after the change move along the response's
    /// curve, which is exact where the rows that matter move alike, as those of a rare level do.
    fn edges_of_means(&self, (estimate, radius): &(Estimate, f64), tangents: &[Tangent], side: f64) -> Vec<f64> {
        let curve = self.folds[0]
            .for_fit(Evaluator { estimate: estimate.clone(), ..self.folds[0].curve.evaluator.clone() })
            .curve;
        let edge = |(index, &[effect, from, effect_rate, from_rate]): (usize, &Tangent)| {
            let (measure, distance) = (index % 2, side * radius);
            let fits = curve.fits_of(&[from, from + effect].map(|mean| if measure == 1 { mean.exp() } else { mean }));
            let slopes = &curve.at(&fits).slopes[measure];
            let moves = zip(&[from_rate, from_rate + effect_rate], slopes, |rate, slope| distance * rate / slope);
            let moved = curve.at(&zip(&fits, &moves, |fit, moved| fit + moved)).values;
            let edge = changes(&moved[..1], &moved[1..])[measure][0];
            if edge.is_nan() { effect + distance * effect_rate } else { edge }
        };
        tangents.iter().enumerate().map(edge).collect()
    }

    /// For each side and node, each of the means with the coefficients moved that way by the node's radius.
    ///
    /// In small samples one row's median can be near the end of the scale's range, where no average shows it.
    fn edges_of_rows(
        &self,
        regression: &Regression,
        rows: &Block<'_>,
        sums: &[Averages],
    ) -> Result<[Vec<Vec<f64>>; 2]> {
        let (best, nodes, band, curve) = (&sums[0].effects, &sums[1..], &self.band, &self.folds[0].curve);
        let unmoved = |averages: &Averages| {
            let own = means(averages).into_iter().enumerate();
            own.map(|(index, mean)| unless_lacking(mean, averages.effects[index / 2].rows, &best[index / 2])).collect()
        };
        let mut ends: [Vec<Vec<f64>>; 2] = SIDES.map(|_| nodes.iter().map(unmoved).collect());
        // At the ends of λ's interval there is no room to move.
        let inner: Vec<_> = (0..nodes.len()).filter(|&node| band.nodes[node].1 > 1e-4 * band.radius).collect();
        for (effect, change) in self.folds[0].changes.iter().enumerate() {
            let moved = inner.iter().flat_map(|&node| {
                let (estimate, radius) = &band.nodes[node];
                nodes[node].effects[effect].totals.iter().flat_map(move |total| {
                    let direction = band.steepest(regression, &total.gradient);
                    SIDES.map(|side| {
                        let mut moved = estimate.clone();
                        add_scaled(&mut moved.coefficients, Dd::of(side * radius), &direction);
                        moved
                    })
                })
            });
            let moved: Vec<_> = moved.collect();
            let estimates: Vec<_> = moved.iter().collect();
            // The rows before and after the change go together, since each call costs as much as many rows do.
            let both = change.with_sides(rows, |sides| Block::concatenate(sides));
            for (index, fits) in curve.evaluator.project(&both, &estimates, false)?.fits.iter().enumerate() {
                let (node, measure, side) = (inner[index / 4], index / 2 % 2, index % 2);
                let (mean, rows) = mean_change(curve, &moved[index], fits, measure);
                ends[side][node][2 * effect + measure] = unless_lacking(mean, rows, &best[effect]);
            }
        }
        Ok(ends)
    }
}

/// The mean change in the medians from the first half of some `fits` to the second, and the number of rows that it is
/// defined for.
fn mean_change(curve: &MedianCurve, estimate: &Estimate, fits: &[f64], measure: usize) -> (f64, u64) {
    let medians = curve.inverse.apply(estimate.scale.invert(&defined(fits)));
    let (before, after) = medians.split_at(fits.len() / 2);
    let differences = zip(after, before, |after, before| after - before);
    let log_ratios = (measure == 1).then(|| log_ratios(&differences, before));
    let counted = zip(log_ratios.as_ref().unwrap_or(&differences), &differences, |change, difference| {
        if difference.is_finite() { change } else { 0.0 }
    });
    let rows = differences.iter().filter(|difference| difference.is_finite()).count();
    (sum(&counted) / rows as f64, rows as u64)
}

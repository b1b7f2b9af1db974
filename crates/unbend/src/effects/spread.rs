//! Widening the effects' intervals for estimated powers, by the union that predictions use.

use std::cell::LazyCell;

use super::averaging::{Average, EffectSums, Total, log_ratios};
use crate::Result;
use crate::data::Block;
use crate::model::{Estimate, Regression, Scorer};
use crate::numeric::kernels::{add_scaled, defined, dot, sum, zip};
use crate::numeric::{Dd, Real};
use crate::predict::{Band, furthest, widened};

/// For each effect its mean difference and then its mean log-ratio, and their standard errors in units of σ.
pub struct Means {
    pub values: Vec<f64>,
    pub errors: Vec<f64>,
}

pub fn means(regression: &Regression, sums: &[EffectSums]) -> Means {
    let totals = sums.iter().flat_map(|sums| sums.totals.iter().map(|total| (total, sums.rows as f64)));
    let error = |total: &Total| regression.solver.explained(&Dd::lift((&total.gradient[..]).into())).max(0.0).sqrt();
    let (values, errors) = totals.map(|(total, rows)| (total.value / rows, error(total) / rows)).unzip();
    Means { values, errors }
}

/// A `mean` over fewer `rows` than the best fit has is infinite: a median that has run off carries the average with it.
fn unless_lacking(mean: f64, rows: u64, best: &EffectSums) -> f64 {
    if rows < best.rows { mean * f64::INFINITY } else { mean }
}

pub struct Spread<'a> {
    pub regression: &'a Regression,
    pub average: &'a Average,
    /// All of the rows or a sample, and the sums over them.
    pub sample: &'a Block<'a>,
    pub sampled: &'a [EffectSums],
}

impl Spread<'_> {
    /// The sums over the sample for another fit.
    fn sums(&self, scorer: Scorer) -> Result<Vec<EffectSums>> {
        self.sample.fold(&self.average.for_fit(scorer))
    }

    /// `reaches` say how far each of the [`means`] may lie below and above its value, with the powers taken as known.
    pub fn widen(&self, band: &Band, reaches: &mut [Vec<f64>; 2]) -> Result<()> {
        let Means { values: centres, errors: sample_errors } = means(self.regression, self.sampled);
        let neighbour = |scorer: &Scorer| Ok(means(self.regression, &self.sums(scorer.clone())?).values);
        let neighbours = band.neighbours.iter().map(neighbour).collect::<Result<Vec<_>>>()?;
        let node = |(estimate, _): &(Estimate, f64)| {
            self.sums(Scorer { estimate: estimate.clone(), ..self.average.scorer.clone() })
        };
        let nodes = band.nodes.iter().map(node).collect::<Result<Vec<_>>>()?;
        let node_means = LazyCell::new(|| nodes.iter().map(|sums| means(self.regression, sums)).collect::<Vec<_>>());
        for (reaches, side) in reaches.iter_mut().zip([-1.0, 1.0]) {
            // The standard errors of all the rows are known, so a sample only says how they vary with λ.
            let on_tangent = |(Means { values, errors }, (_, radius)): (&Means, &(Estimate, f64))| {
                let growth = |mean: usize| radius / band.radius * (errors[mean] / sample_errors[mean]);
                (0..values.len()).map(|mean| values[mean] + reaches[mean] * growth(mean)).collect()
            };
            let mut ends = match self.sample.len() as u64 == self.regression.totals.rows {
                true => self.at_edges(band, &nodes, side)?,
                false => node_means.iter().zip(&band.nodes).map(on_tangent).collect(),
            };
            ends.iter_mut().flatten().filter(|end| end.is_nan()).for_each(|end| *end = -side * f64::INFINITY);
            let ends = widened(&centres, furthest(ends.into_iter(), side), &neighbours, side);
            for ((reach, end), centre) in reaches.iter_mut().zip(ends).zip(&centres) {
                *reach = side * (side * *reach).max(side * (end - centre));
            }
        }
        Ok(())
    }

    /// For each node, each of the means with the coefficients moved by its radius toward `side`.
    ///
    /// Following a mean's tangent instead goes far astray where a row's median is near the end of the scale's range.
    fn at_edges(&self, band: &Band, nodes: &[Vec<EffectSums>], side: f64) -> Result<Vec<Vec<f64>>> {
        let unmoved = |sums: &Vec<EffectSums>| {
            let mean = |(sums, sampled): (&EffectSums, &EffectSums)| {
                sums.totals.each_ref().map(|total| unless_lacking(total.value / sums.rows as f64, sums.rows, sampled))
            };
            sums.iter().zip(self.sampled).flat_map(mean).collect()
        };
        let mut ends: Vec<Vec<f64>> = nodes.iter().map(unmoved).collect();
        // At the ends of λ's interval there is no room to move.
        let inner: Vec<_> = (0..nodes.len()).filter(|&node| band.nodes[node].1 > 1e-4 * band.radius).collect();
        for (effect, (setting, (input, step))) in self.average.steps().enumerate() {
            let moved = inner.iter().flat_map(|&node| {
                let (estimate, radius) = &band.nodes[node];
                nodes[node][effect].totals.iter().map(move |total| self.moved(estimate, side * radius, &total.gradient))
            });
            let moved: Vec<_> = moved.collect();
            let (held, estimates) = (setting.applied_to(self.sample), moved.iter().collect::<Vec<_>>());
            let [before, after] =
                step.sides(&held, *input).map(|rows| self.average.scorer.project(&rows, &estimates, false));
            for (index, (before, after)) in before?.fits.iter().zip(&after?.fits).enumerate() {
                let (node, measure) = (inner[index / 2], index % 2);
                let (mean, rows) = self.mean(&moved[index], [before, after], measure == 1);
                ends[node][2 * effect + measure] = unless_lacking(mean, rows, &self.sampled[effect]);
            }
        }
        Ok(ends)
    }

    /// `estimate` with its coefficients moved `distance` in the direction that changes a sum fastest.
    fn moved(&self, estimate: &Estimate, distance: f64, gradient: &[f64]) -> Estimate {
        let (gradient, mut moved) = (Dd::lift(gradient.into()), estimate.clone());
        let direction = self.regression.solver.solve(&gradient);
        let length = dot(&direction, &gradient).0.sqrt();
        if length.is_normal() {
            add_scaled(&mut moved.coefficients, Dd::of(distance / length), &direction);
        }
        moved
    }

    /// The mean change in the medians between two sets of `fits`, and the number of rows that it is defined for.
    fn mean(&self, estimate: &Estimate, fits: [&Vec<f64>; 2], of_ratios: bool) -> (f64, u64) {
        let [before, after] = fits.map(|fits| self.average.inverse.apply(estimate.scale.invert(&defined(fits))));
        let differences = zip(&after, &before, |after, before| after - before);
        let changes = if of_ratios { &log_ratios(&differences, &before) } else { &differences };
        let counted =
            zip(changes, &differences, |change, difference| if difference.is_finite() { change } else { 0.0 });
        let rows = differences.iter().filter(|difference| difference.is_finite()).count();
        (sum(&counted) / rows as f64, rows as u64)
    }
}

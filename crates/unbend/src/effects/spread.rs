//! Widening the effects' intervals for estimated powers, by the union that predictions use.

use super::averaging::{Average, EffectSums};
use super::changes::Setting;
use crate::Result;
use crate::data::Block;
use crate::model::{Estimate, Regression, Scorer};
use crate::numeric::kernels::add_scaled;
use crate::numeric::{Dd, Real};
use crate::predict::{Band, furthest, widened};

/// For each effect its mean difference and then its mean log-ratio, and their standard errors in units of σ.
pub fn means(regression: &Regression, sums: &[EffectSums]) -> (Vec<f64>, Vec<f64>) {
    let totals = sums.iter().flat_map(|sums| sums.totals.iter().map(|total| (total, sums.rows as f64)));
    totals
        .map(|(total, rows)| {
            (
                total.value / rows,
                regression.solver.explained(&Dd::lift((&total.gradient[..]).into())).max(0.0).sqrt() / rows,
            )
        })
        .unzip()
}

pub struct Spread<'a> {
    pub regression: &'a Regression,
    pub average: &'a Average,
    /// All of the rows or a sample, and the sums over them.
    pub sample: &'a Block<'a>,
    pub sampled: &'a [EffectSums],
}

impl Spread<'_> {
    fn sums(&self, estimate: &Estimate, settings: Vec<Setting>) -> Result<Vec<EffectSums>> {
        let scorer = Scorer { estimate: estimate.clone(), ..self.average.scorer.clone() };
        self.sample.fold(&Average { scorer, settings, inverse: self.average.inverse.clone(), abridged: false })
    }

    /// `reaches` say how far each of the [`means`] may lie below and above its value, with the powers taken as known.
    pub fn widen(&self, band: &Band, reaches: &mut [Vec<f64>; 2]) -> Result<()> {
        let (centres, sample_errors) = means(self.regression, self.sampled);
        let neighbour = |scorer: &Scorer| {
            Ok(means(self.regression, &self.sample.fold(&Average { scorer: scorer.clone(), ..self.average.clone() })?)
                .0)
        };
        let neighbours = band.neighbours.iter().map(neighbour).collect::<Result<Vec<_>>>()?;
        let nodes = band
            .nodes
            .iter()
            .map(|(estimate, _)| self.sums(estimate, self.average.settings.clone()))
            .collect::<Result<Vec<_>>>()?;
        let is_whole = self.sample.len() as u64 == self.regression.totals.rows;
        for (reaches, side) in reaches.iter_mut().zip([-1.0, 1.0]) {
            let ends = nodes.iter().zip(&band.nodes).map(|(sums, (estimate, radius))| {
                let (values, errors) = means(self.regression, sums);
                let end = |index: usize| match is_whole {
                    true => self.at_edge(estimate, side * radius, sums, index),
                    // The standard errors of all the rows are known, so the sample only says how they vary with λ.
                    false => Ok(values[index]
                        + reaches[index] * (radius / band.radius) * (errors[index] / sample_errors[index])),
                };
                (0..values.len())
                    .map(|index| end(index).map(|end| if end.is_nan() { -side * f64::INFINITY } else { end }))
                    .collect()
            });
            let ends = widened(&centres, furthest(&ends.collect::<Result<Vec<_>>>()?, side), &neighbours, side);
            for ((reach, end), centre) in reaches.iter_mut().zip(ends).zip(&centres) {
                *reach = side * (side * *reach).max(side * (end - centre));
            }
        }
        Ok(())
    }

    /// One of the means, with the coefficients moved `distance` in the direction that changes it fastest.
    ///
    /// Following its tangent instead goes far astray where a row's median is near the end of the scale's range.
    fn at_edge(&self, estimate: &Estimate, distance: f64, sums: &[EffectSums], index: usize) -> Result<f64> {
        let (effect, total) = (index / 2, &sums[index / 2].totals[index % 2]);
        let gradient = Dd::lift((&total.gradient[..]).into());
        let (mut moved, length) = (estimate.clone(), self.regression.solver.explained(&gradient).sqrt());
        if length.is_normal() {
            add_scaled(&mut moved.coefficients, Dd::of(distance / length), &self.regression.solver.solve(&gradient));
        }

        let alone = self.average.steps().skip(effect).take(1).map(|(setting, step)| Setting {
            label: String::new(),
            held: setting.held.clone(),
            steps: vec![step.clone()],
        });
        let own = self.sums(&moved, alone.collect())?.remove(0);
        let value = own.totals[index % 2].value / own.rows as f64;
        // A row whose median has run off to infinity carries the average with it.
        Ok(if own.rows < self.sampled[effect].rows { value * f64::INFINITY } else { value })
    }
}

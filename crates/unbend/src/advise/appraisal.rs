//! How a finalist predicts, in the original units: each row without it, and beyond the edge of the data.

use super::bench::Bench;

use super::space::Space;
use crate::Result;
use crate::data::{Block, Column};
use crate::fit::Regression;
use crate::numeric::kernels::{all_finite, dot, extent, map, sum, zip};
use crate::numeric::{Extent, finite};
use crate::predict::{Appraise, Means, Record, Units};

/// Why a model cannot be relied on, however well it fits.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// It gives no finite prediction, or a wild one, at or just beyond the edge of the data.
    Explodes,
    /// It fits this value, which the response cannot take.
    LeavesRange(f64),
}

pub struct Appraisal {
    record: Record,
    /// How far its wildest prediction well beyond the edge outruns both the responses and the user's model.
    overshoot: f64,
    pub fault: Option<Fault>,
}

impl Appraisal {
    /// The sum of the squared errors, which is infinite if one of them is undefined.
    pub fn squares(&self) -> f64 {
        finite(sum(&self.record.batches)).unwrap_or(f64::INFINITY)
    }

    /// The same with some chance of a further row beyond the edge, whose response goes no further.
    pub fn risk(&self) -> f64 {
        self.squares() + 0.5 * self.overshoot.powi(2)
    }

    /// The t statistic that its squared errors exceed those of another times a `handicap`.
    pub fn excess_over(&self, other: &Self, handicap: f64) -> f64 {
        let differences = zip(&self.record.batches, &other.record.batches, |own, other| own - handicap * other);
        sum(&differences) / dot(&differences, &differences).sqrt()
    }
}

/// Some rows, each moved further from the middle of the data, with the back-transformed fits of the user's model there.
struct Probes {
    rows: Block<'static>,
    plain: Vec<f64>,
}

impl Probes {
    /// Up to a thousand rows and the most extreme ones, each moved by the share `push` of its distance.
    fn new(space: &Space<'_>, sample: &Block<'_>, push: f64) -> Result<Self> {
        let ends: Vec<_> = space
            .continuous
            .iter()
            .map(|&input| (sample.columns[input].numbers(), extent(sample.columns[input].numbers())))
            .collect();
        let is_probed = |row: usize| {
            row.is_multiple_of(sample.len().div_ceil(1_000))
                || ends.iter().any(|(values, range)| [range.low, range.high].contains(&values[row]))
        };
        let mut rows = sample.filter(is_probed);
        for (&input, (values, range)) in space.continuous.iter().zip(&ends) {
            let middle = *values.to_vec().select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1;
            // A column without negative values is not given any.
            let pushed = |value: f64| {
                if value < middle && range.low >= 0.0 {
                    value * (value / middle).powf(push)
                } else {
                    value + push * (value - middle)
                }
            };
            rows.columns[input] = Column::Numbers(map(rows.columns[input].numbers(), pushed).into());
        }
        let evaluator = space.base.evaluator();
        let plain = Units::of(space.base)?.original(&evaluator.project(&rows, &[&evaluator.estimate], false)?.fits[0]);
        Ok(Self { rows, plain })
    }

    /// How far the furthest of some `means` lies beyond both the responses and the user's model.
    fn overshoot(&self, fit: &Regression, means: &Means, by_medians: bool) -> Result<f64> {
        let rows = means.fitted(&self.rows)?;
        let (centres, seen) =
            (means.units.limited(means.at(&rows.fits, &rows.coded, &rows.spread)), fit.totals.original);
        let beyond = zip(&centres, &self.plain, |centre, plain| {
            finite(centre)
                .map_or(f64::INFINITY, |centre| (centre - seen.high.max(plain)).max(seen.low.min(plain) - centre))
        });
        let furthest = rows
            .fits
            .iter()
            .zip(beyond)
            .filter(|(own, _)| own.is_finite())
            .fold(0.0, |most: f64, (_, own)| most.max(own));
        // Under a negative power, a fit within one σ of the pole is as good as over it.
        let weights = rows.spread.weights.unwrap_or_else(|| vec![1.0; rows.fits.len()]);
        let nears_the_pole = |side: f64| {
            let shifted = zip(&rows.fits, &weights, |own, weight| own + side * fit.sigma() / weight.sqrt());
            shifted.iter().zip(means.units.original(&shifted)).any(|(own, end)| own.is_finite() && !end.is_finite())
        };
        let has_pole = fit.glm.is_none() && fit.response_power() < 0.0 && !by_medians;
        Ok(if has_pole && [-1.0, 1.0].into_iter().any(nears_the_pole) { f64::INFINITY } else { furthest })
    }
}

pub struct Appraiser {
    near: Probes,
    far: Probes,
    /// The values that the response could take, and its mean.
    possible: Extent,
    mean: f64,
    /// How many columns of the user's model are aliased.
    aliases: usize,
}

impl Appraiser {
    pub fn new(space: &Space<'_>, sample: &Block<'_>) -> Result<Self> {
        let seen = space.original.range;
        let top = [1.0, 100.0].into_iter().find(|&top| seen.low >= 0.0 && (0.6 * top..=top).contains(&seen.high));
        Ok(Self {
            near: Probes::new(space, sample, 0.05)?,
            far: Probes::new(space, sample, 0.7)?,
            possible: Extent { low: if seen.low >= 0.0 { 0.0 } else { f64::MIN }, high: top.unwrap_or(f64::MAX) },
            mean: space.original.mean(),
            aliases: space.base.layout.width - space.base.rank(),
        })
    }

    /// Appraises some `fits` to the bench's rows, by the textbook's means.
    pub fn appraise(&self, bench: Bench<'_>, fits: &[&Regression]) -> Result<Vec<Appraisal>> {
        self.appraise_means(bench, fits, &bench.textbook_means(fits)?, false)
    }

    /// The same by these `means`. Those that are the medians have no pole to fear until the fit itself reaches it.
    pub fn appraise_means(
        &self,
        bench: Bench<'_>,
        fits: &[&Regression],
        means: &[Means],
        by_medians: bool,
    ) -> Result<Vec<Appraisal>> {
        let records = bench.fitter.fold(Appraise::new(means, self.mean))?;
        let appraisal = |((fit, means), record): ((&&Regression, &Means), Record)| {
            let width = fit.totals.original.width();
            let (slack, reach) = (0.01 * width, 3.0 * width);
            let outside = [record.fits.low, record.fits.high]
                .into_iter()
                .find(|&end| end < self.possible.low - slack || end - slack > self.possible.high);
            let is_estimable = !fit.has_limits() && fit.layout.width - fit.rank() <= self.aliases;
            let fault = match is_estimable
                && all_finite(&record.batches)
                && self.near.overshoot(fit, means, by_medians)? <= reach
            {
                true => outside.filter(|_| !fit.is_binary()).map(Fault::LeavesRange),
                false => Some(Fault::Explodes),
            };
            Ok(Appraisal { record, overshoot: self.far.overshoot(fit, means, by_medians)?.min(reach), fault })
        };
        fits.iter().zip(means).zip(records).map(appraisal).collect()
    }
}

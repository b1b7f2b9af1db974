//! What each change does to the mean: the sums of the rows' means before it and after it.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::averaging::Change;
use super::intervals::{Measure, Measured};
use super::medians::changes;
use crate::Result;
use crate::data::{Block, Fold};
use crate::fit::Regression;
use crate::numeric::Extent;
use crate::numeric::kernels::{all_finite, extent};
use crate::predict::{Distribution, MeanSum, Predictor};

/// Sums the means for some of the changes.
#[derive(Clone, Serialize, Deserialize)]
pub struct AverageMeans {
    predictor: Arc<Predictor>,
    changes: Arc<Vec<Change>>,
    own: Range<usize>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MeanChange {
    /// The rows that have a mean on both sides.
    rows: u64,
    sides: [MeanSum; 2],
    /// Of the rows' differences, and of the logarithms of their ratios.
    ranges: [Extent; 2],
}

/// Some rows on one side of a change.
struct Side {
    means: Vec<f64>,
    /// The same with NaN in the rows that are separated from the rest, if the fit has any.
    screened: Option<Vec<f64>>,
    sum: MeanSum,
}

impl MeanChange {
    fn merge(&mut self, later: &Self) {
        self.rows += later.rows;
        self.sides.iter_mut().zip(&later.sides).for_each(|(own, later)| own.merge(later));
        self.ranges.iter_mut().zip(later.ranges).for_each(|(own, later)| own.include(later));
    }
}

impl AverageMeans {
    /// Folds for all the `changes`, each of which holds about `size` numbers at most.
    pub fn split(predictor: Predictor, changes: Arc<Vec<Change>>, size: usize) -> Vec<Self> {
        let (count, predictor) = ((size / (4 * predictor.means.evaluator.layout.width)).max(1), Arc::new(predictor));
        let fold = |first: usize| Self {
            predictor: predictor.clone(),
            changes: changes.clone(),
            own: first..changes.len().min(first + count),
        };
        (0..changes.len()).step_by(count).map(fold).collect()
    }

    fn side(&self, block: &Block<'_>) -> Result<Side> {
        let rows = self.predictor.means.fitted(block)?;
        let (means, sum) = self.predictor.sum(block, &rows, None)?;
        let screened = self.predictor.has_limits.then(|| self.predictor.screen(&rows.coded, means.clone()));
        Ok(Side { means, screened, sum })
    }

    /// The change from the first block, which is `before`, to the second, where both are defined.
    fn between(&self, blocks: &[Block<'_>; 2], before: &Side) -> Result<MeanChange> {
        let after = self.side(&blocks[1])?;
        let own = changes(&before.means, &after.means);
        if all_finite(&own[0]) {
            let shown = before
                .screened
                .as_ref()
                .zip(after.screened.as_ref())
                .map_or(own, |(before, after)| changes(before, after));
            return Ok(MeanChange {
                rows: after.means.len() as u64,
                sides: [before.sum.clone(), after.sum],
                ranges: shown.map(|values| extent(&values)),
            });
        }
        let defined = blocks.each_ref().map(|block| block.filter(|row| own[0][row].is_finite()));
        if defined[0].len() == 0 { Ok(MeanChange::default()) } else { self.between(&defined, &self.side(&defined[0])?) }
    }

    /// What its `state` says of each change, at a level of confidence.
    pub fn measured(
        &self,
        state: &[MeanChange],
        regression: &Regression,
        distribution: &Distribution,
        level: f64,
    ) -> Vec<Measured<'_>> {
        let measured = self.changes[self.own.clone()].iter().zip(state).map(
            |(change, MeanChange { rows, sides: [before, after], ranges })| {
                let combined = |factors: [f64; 2]| {
                    let mut sum = MeanSum::default();
                    sum.add(-factors[0], before);
                    sum.add(factors[1], after);
                    sum
                };
                let measure = |value: f64, sum: &MeanSum, range: Extent| {
                    let [below, above] = sum.reaches(&self.predictor, regression, distribution, level);
                    Measure { value, reaches: [-below, above], range }
                };
                let (difference, relative) =
                    (combined([1.0 / *rows as f64; 2]), combined([before, after].map(|sum| 1.0 / sum.value)));
                let log_ratio = if before.value > 0.0 { (after.value / before.value).ln() } else { f64::NAN };
                let mut measures =
                    [measure(difference.value, &difference, ranges[0]), measure(log_ratio, &relative, ranges[1])];
                if self.predictor.means.units.is_never_negative && regression.glm.is_none() && log_ratio.is_finite() {
                    let widest = |own: &Measure| own.reaches[1].max(-own.reaches[0]);
                    let halves = [before, after].map(|sum| widest(&measure(0.0, sum, ranges[0])) / sum.value);
                    let reaches = lognormal_reaches(
                        [before, after].map(|sum| sum.value / *rows as f64),
                        halves,
                        widest(&measures[1]),
                    );
                    measures[0].reaches = reaches.unwrap_or(measures[0].reaches);
                }
                Measured {
                    change,
                    rows: *rows,
                    is_estimable: *rows == 0
                        || !ranges[0].is_empty()
                            && regression.can_estimate(&difference.by_fit)
                            && (regression.glm.is_none()
                                || !log_ratio.is_finite()
                                || regression.can_estimate(&relative.by_fit)),
                    measures,
                }
            },
        );
        measured.collect()
    }
}

/// How far the difference of two positive `means` moves within the ellipse of their logarithms, given its half-widths
/// along each of those and along their difference. It then holds zero just when the ratio's interval holds 1.
fn lognormal_reaches(means: [f64; 2], [before, after]: [f64; 2], apart: f64) -> Option<[f64; 2]> {
    const STEPS: u32 = 720;
    // The first logarithm moves with the difference by this much, and by the rest on its own.
    let along = ((after * after - before * before - apart * apart) / (2.0 * apart)).max(-before).min(before);
    let across = (before * before - along * along).sqrt();
    let moved = |step: u32| {
        let (sine, cosine) = (std::f64::consts::TAU * f64::from(step) / f64::from(STEPS)).sin_cos();
        let first = along * cosine + across * sine;
        means[1] * (first + apart * cosine).exp_m1() - means[0] * first.exp_m1()
    };
    let moves: Vec<_> = (0..STEPS).map(moved).collect();
    all_finite(&moves).then(|| extent(&moves)).map(|span| [span.low, span.high])
}

impl Fold for AverageMeans {
    type State = Vec<MeanChange>;

    fn name() -> String {
        "average means".into()
    }

    fn start(&self) -> Self::State {
        vec![MeanChange::default(); self.own.len()]
    }

    fn add(&self, state: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let mut start = None;
        for (change, sums) in self.changes[self.own.clone()].iter().zip(state) {
            change.with_sides(block, |sides| {
                let before = match start.take() {
                    Some((index, before)) if index == change.start => before,
                    _ => self.side(&sides[0])?,
                };
                sums.merge(&self.between(sides, &before)?);
                start = Some((change.start, before));
                Ok::<_, crate::Error>(())
            })?;
        }
        Ok(())
    }

    fn merge(&self, state: &mut Self::State, later: Self::State) -> Result<()> {
        state.iter_mut().zip(&later).for_each(|(own, later)| own.merge(later));
        Ok(())
    }
}

//! Reading a fitted curve backward, for many rows at once: where it meets each row's target, and where its bands do.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Predictor;
use super::predictor::Around;
use crate::Result;
use crate::data::{Block, Column};
use crate::design::Unseen;
use crate::numeric::kernels::{extent, map, zip};
use crate::numeric::search::{Bracket, Probe};
use crate::numeric::{Extent, Ordered};

/// What is solved for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sought {
    pub input: usize,
    /// How many readings each target is the mean of.
    pub replicates: f64,
}

/// Some rows, which hold the other predictors, with their targets.
pub struct Inversion<'a> {
    pub predictor: &'a Predictor,
    pub sought: Sought,
    pub rows: &'a Block<'a>,
    pub targets: &'a [f64],
}

/// The solutions that lie in the fitted range.
pub struct Found {
    /// Each with the index of its row, in the order of the rows.
    pub solutions: Vec<(u32, f64)>,
    /// For each row, the centres at the two ends of the range, and their span over it.
    pub ends: Vec<[f64; 2]>,
    pub spans: Vec<Extent>,
    pub unseen: Unseen,
}

/// A function of x for each of some items, which are given by their indexes.
type Batch<'a> = &'a dyn Fn(&[usize], &[f64]) -> Result<Vec<f64>>;

impl Inversion<'_> {
    pub fn range(&self) -> Extent {
        self.predictor.range_of(self.sought.input)
    }

    /// What a change in x is small beside. Standards that span many decades need finer steps at their low end.
    fn sizes(&self) -> impl Fn(f64) -> f64 + Copy + use<> {
        let range = self.range();
        let least = (1e-3 * range.width()).min(if range.low > 0.0 { range.low } else { f64::MAX });
        move |x| x.abs().max(least).min(range.width())
    }

    fn at(&self, rows: &[u32], xs: &[f64]) -> Block<'static> {
        let mut block = self.rows.gather(rows);
        block.columns[self.sought.input] = Column::Numbers(xs.to_vec().into());
        block
    }

    /// The back-transformed fits of some rows at these values.
    fn centres(&self, rows: &[u32], xs: &[f64]) -> Result<Vec<f64>> {
        let fits = self.predictor.estimable(&self.at(rows, xs))?.fits;
        Ok(zip(&self.predictor.means.units.original(&fits), &fits, |centre, fit| {
            centre.clamp(-1e300, 1e300) + 0.0 * fit
        }))
    }

    fn less_targets(&self, rows: &[u32], values: Vec<f64>) -> Vec<f64> {
        values
            .into_iter()
            .zip(rows)
            .map(|(value, &row)| (value - self.targets[row as usize]).clamp(-1e300, 1e300))
            .collect()
    }

    /// How far the target lies outside one of the bands.
    fn outside(&self, around: Around, rows: &[u32], xs: &[f64]) -> Result<Vec<f64>> {
        let (block, replicates) = (self.at(rows, xs), self.sought.replicates);
        let mut spread = self.predictor.means.spread_of(&block);
        if replicates > 1.0 {
            spread.weights =
                Some(map(&spread.weights.unwrap_or_else(|| vec![1.0; xs.len()]), |weight| weight * replicates));
        }
        let [low, high] = self.predictor.limits(&block, &spread, around)?.map(|ends| self.less_targets(rows, ends));
        // A target that a band just reaches, as a count's does over a whole stretch, is inside it.
        let beyond = |low: f64, high: f64| match low.max(-high) + 0.0 * low * high {
            0.0 => -f64::MIN_POSITIVE,
            own => own,
        };
        Ok(zip(&low, &high, beyond))
    }

    /// Closes each of some `brackets`, which come with their items' indexes.
    fn close(&self, function: Batch<'_>, brackets: &mut [(usize, Bracket)], tolerance: f64) -> Result<()> {
        let (mut open, size_at) = (Vec::from_iter(0..brackets.len()), self.sizes());
        for _ in 0..Bracket::STEPS {
            let (mut items, mut xs) = (Vec::with_capacity(open.len()), Vec::with_capacity(open.len()));
            open.retain(|&place| {
                let (item, own) = &brackets[place];
                own.next(tolerance * size_at(own.best().0)).map(|x| (items.push(*item), xs.push(x))).is_some()
            });
            if open.is_empty() {
                break;
            }
            let values = function(&items, &xs)?;
            open.iter().zip(xs.into_iter().zip(values)).for_each(|(&place, probe)| brackets[place].1.narrow(probe));
        }
        Ok(())
    }

    /// For each item, which has a start and a first step, the nearest x that way at which `function` is positive. It is
    /// infinite where there is none within a billion times the range's width, and NaN where the start has no value.
    fn crossings(&self, function: Batch<'_>, starts: &[(Probe, f64)]) -> Result<Vec<f64>> {
        let (range, mut brackets) = (self.range(), Vec::new());
        let reach = Extent { low: range.along(-1e9), high: range.along(1e9) };
        // Near the data, a curve that can turn is followed in short steps, so that none passes over a crossing and
        // back.
        let share =
            if self.predictor.means.evaluator.design.columns_of(self.sought.input) > 1 { 1.0 / 16.0 } else { 2.0 };
        let limited = |step: f64, x: f64| {
            let longest = (share * range.width()).max(4.0 * ((x - range.high).max(range.low - x) - range.width()));
            step.clamp(-longest, longest)
        };
        let mut found: Vec<_> = starts
            .iter()
            .map(|&((x, value), step)| if value < 0.0 { step * f64::INFINITY } else { x + 0.0 * value })
            .collect();
        let walk = |(item, &(inside, step)): (usize, &(Probe, f64))| {
            (inside.1 < 0.0).then_some((item, inside, limited(step, inside.0), 3.0))
        };
        let mut walks: Vec<_> = starts.iter().enumerate().filter_map(walk).collect();
        while !walks.is_empty() {
            let (items, xs): (Vec<_>, Vec<_>) = walks
                .iter()
                .map(|&(item, inside, step, _)| (item, (inside.0 + step).clamp(reach.low, reach.high)))
                .unzip();
            let mut probes = xs.iter().copied().zip(function(&items, &xs)?);
            walks.retain_mut(|(item, inside, step, growth)| {
                let probe = probes.next().expect("each walk has a probe");
                match probe.1 {
                    0.0.. => {
                        brackets.push((*item, Bracket::new(*inside, probe)));
                        return false;
                    }
                    ..0.0 => *inside = probe,
                    // The way ends at the edge of some function's domain, which ever shorter steps draw near.
                    _ => *growth = 0.5,
                }
                *step = limited(*step * *growth, inside.0);
                reach.low < inside.0
                    && inside.0 < reach.high
                    && (*growth > 1.0 || step.abs() > 1e-7 * self.sizes()(0.0))
            });
        }
        self.close(function, &mut brackets, 1e-9)?;
        brackets.into_iter().for_each(|(item, own)| found[item] = own.best().0);
        Ok(found)
    }

    pub fn within_range(&self) -> Result<Found> {
        let (evaluator, range, count) = (&self.predictor.means.evaluator, self.range(), self.rows.len());
        let others = evaluator.design.predictors().into_iter().filter(|&input| input != self.sought.input);
        let mut settings = BTreeMap::<u64, Vec<u32>>::new();
        self.rows
            .row_hashes(others.map(|input| (input, false)))
            .into_iter()
            .zip(0..)
            .for_each(|(hash, row)| settings.entry(hash).or_default().push(row));
        // Rows with the same other predictors share a curve. Where few do, a coarser grid serves a curve that cannot
        // wiggle.
        let steps = if settings.len() > 16 {
            (8 * evaluator.design.columns_of(self.sought.input).pow(2)).min(256)
        } else {
            512
        };
        let xs: Vec<_> = (0..=steps).map(|step| range.along(step as f64 / steps as f64)).collect();
        let all: Vec<_> = (0..count as u32).collect();
        let unseen = evaluator.project(&self.at(&all, &vec![range.low; count]), &[], false)?.unseen;
        let mut found = Found {
            solutions: Vec::new(),
            ends: vec![[f64::NAN; 2]; count],
            spans: vec![Extent::default(); count],
            unseen,
        };
        let (mut rows, mut brackets, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
        let settings: Vec<_> = settings.into_values().collect();
        let mut curves = Vec::new();
        for some in settings.chunks(4_096 / xs.len()) {
            let firsts: Vec<_> = some.iter().flat_map(|members| std::iter::repeat_n(members[0], xs.len())).collect();
            curves.extend(self.centres(&firsts, &xs.repeat(some.len()))?);
        }
        for (members, curve) in settings.into_iter().zip(curves.chunks(xs.len())) {
            let (span, stretches) = (extent(curve), monotone_stretches(curve));
            for row in members {
                (found.ends[row as usize], found.spans[row as usize]) = ([curve[0], curve[steps]], span);
                let target = self.targets[row as usize];
                let probe = |point: usize| (xs[point.min(steps)], curve[point.min(steps)] - target);
                // A curve that never moves meets its target everywhere, which singles out no value.
                let is_met = span.width() > 0.0 && span.holds(target);
                let near = stretches.iter().filter(|_| is_met).flat_map(|stretch| points_near(curve, stretch, target));
                for point in
                    near.filter(|&point| probe(point).1 == 0.0 || probe(point).1.signum() * probe(point + 1).1 < 0.0)
                {
                    brackets.push((rows.len(), Bracket::new(probe(point), probe(point + 1))));
                    rows.push(row);
                    sizes.push(probe(point).1.abs() + probe(point + 1).1.abs());
                }
            }
        }
        self.close(&|items, xs| self.gaps(&chosen(&rows, items), xs), &mut brackets, 1e-12)?;
        // A curve can also change sides by a jump.
        let are_roots = brackets.iter().filter(|(item, own)| own.best().1.abs() <= 1e-4 * sizes[*item]);
        found.solutions = are_roots.map(|(item, own)| (rows[*item], own.best().0)).collect();
        found.solutions.order_by_key(|(row, _)| *row);
        Ok(found)
    }

    fn gaps(&self, rows: &[u32], xs: &[f64]) -> Result<Vec<f64>> {
        Ok(self.less_targets(rows, self.centres(rows, xs)?))
    }

    /// For some `rows` that have no solution in the range, one beyond the end at which their curve is nearer, or else a
    /// value that is not finite.
    pub fn beyond_range(&self, rows: &[u32], found: &Found) -> Result<Vec<f64>> {
        let range = self.range();
        let start = |&row: &u32| {
            let [low, high] = found.ends[row as usize].map(|centre| centre - self.targets[row as usize]);
            let (x, gap, direction) =
                if low.abs() < high.abs() { (range.low, low, -1.0) } else { (range.high, high, 1.0) };
            // Beyond a curve that turns, either end could give the solution.
            let has_turn = extent(&found.ends[row as usize]).width() < 0.95 * found.spans[row as usize].width();
            (((x, if has_turn { f64::NAN } else { -gap.abs() }), direction * range.width() / 16.0), -gap.signum())
        };
        let (starts, signs): (Vec<_>, Vec<_>) = rows.iter().map(start).unzip();
        let function = |items: &[usize], xs: &[f64]| {
            Ok(zip(&self.gaps(&chosen(rows, items), xs)?, &chosen(&signs, items), |gap, sign| gap * sign))
        };
        self.crossings(&function, &starts)
    }

    /// For some solutions, the ends of their confidence intervals and then of their prediction intervals, and whether
    /// each extrapolates.
    pub fn intervals(&self, rows: &[u32], values: &[f64]) -> Result<([Vec<f64>; 4], Vec<bool>)> {
        let size_at = self.sizes();
        let (block, nudges) = (self.at(rows, values), map(values, |value| 1e-6 * size_at(value)));
        let beyond =
            self.predictor.beyond(&block, &self.predictor.means.evaluator.project(&block, &[], true)?.leverages);
        let slopes =
            zip(&self.gaps(rows, &zip(values, &nudges, |value, nudge| value + nudge))?, &nudges, |rise, nudge| {
                (rise / nudge).abs()
            });
        let mut ends = <[Vec<f64>; 4]>::default();
        for (ends, around) in ends.chunks_mut(2).zip([Around::Median, Around::Response]) {
            let here = self.outside(around, rows, values)?;
            for (end, side) in ends.iter_mut().zip([-1.0, 1.0]) {
                // The first step is a little over what a straight band would need.
                let start = |item: usize| {
                    ((values[item], here[item]), side * (-1.2 * here[item] / slopes[item]).max(nudges[item]))
                };
                let function = |items: &[usize], xs: &[f64]| self.outside(around, &chosen(rows, items), xs);
                *end = self.crossings(&function, &(0..rows.len()).map(start).collect::<Vec<_>>())?;
            }
        }
        Ok((ends, beyond))
    }
}

fn chosen<T: Copy>(values: &[T], items: &[usize]) -> Vec<T> {
    items.iter().map(|&item| values[item]).collect()
}

/// The runs of points from which a curve goes on in one direction, each with that direction.
fn monotone_stretches(curve: &[f64]) -> Vec<(Range<usize>, f64)> {
    let direction = |point: usize| (curve[(point + 1).min(curve.len() - 1)] - curve[point]).signum();
    let (directions, mut start) = (Vec::from_iter((0..curve.len()).map(direction)), 0);
    let stretch = |run: &[f64]| {
        start += run.len();
        (start - run.len()..start, run[0])
    };
    directions.chunk_by(|a, b| a == b).map(stretch).collect()
}

/// The points of a stretch at which the curve may meet a target, or after which it may pass it.
fn points_near(curve: &[f64], (points, direction): &(Range<usize>, f64), target: f64) -> Range<usize> {
    let values = &curve[points.clone()];
    let short = values.partition_point(|value| direction * (value - target) < 0.0);
    let met = values[short..].iter().take_while(|&&value| value == target).count();
    points.start + short.saturating_sub(1)..points.start + short + met
}

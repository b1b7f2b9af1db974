//! The fold that averages each change's effect over the rows.

use std::cell::LazyCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::changes::{Among, Changes, Move, Setting, plan};
use super::condensed::{Condensed, NodeVariances};
use super::medians::{MedianCurve, Medians, Points, changes};
use super::uniform::{Shift, example_row};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Selection;
use crate::fit::{Evaluator, Regression};
use crate::numeric::elementary::ln;
use crate::numeric::kernels::{add_to, all_finite, dot, each, extent, map, zip};
use crate::numeric::{Dd, Extent, Real, quadrature};
use crate::predict::Units;

/// One change at one setting.
#[derive(Serialize, Deserialize)]
pub struct Change {
    pub setting: Setting,
    pub input: usize,
    pub step: Move,
    shift: Option<Shift>,
    /// The index of the rows that it starts from, which other changes may share.
    pub start: usize,
}

impl Change {
    /// Calls `visit` with the rows of `block` before and after the change.
    pub fn with_sides<T>(&self, block: &Block<'_>, visit: impl FnOnce(&[Block<'_>; 2]) -> T) -> T {
        visit(&self.step.sides(&self.setting.applied_to(block), self.input))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Average {
    pub curve: MedianCurve,
    pub changes: Arc<Vec<Change>>,
    /// How each change is summed.
    ways: Vec<Way>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Way {
    ByRows,
    /// After the pass, from the rows as they are [`Condensed`].
    ByNodes,
    /// It is known from an earlier pass.
    Not,
}

/// A sum over the rows, and its derivatives by the coefficients.
#[derive(Clone, Serialize, Deserialize)]
pub struct Total {
    pub value: f64,
    pub gradient: Vec<f64>,
    /// The range of what was summed.
    pub range: Extent,
    /// The variance of the sum over σ², where that is quicker to find along with it.
    variance: Option<f64>,
}

impl Total {
    pub fn variance(&self, regression: &Regression) -> f64 {
        self.variance.unwrap_or_else(|| regression.variance_of(&Dd::widen((&self.gradient[..]).into())))
    }
}

/// Sums in the original units and in their logarithms.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sums {
    /// The rows whose medians are finite.
    pub rows: u64,
    pub totals: [Total; 2],
}

#[derive(Serialize, Deserialize)]
pub struct Averages {
    /// For each change, the medians' differences and the logarithms of their ratios.
    pub effects: Vec<Sums>,
    /// For each start, the medians and their logarithms. Only a fit with estimated powers needs them.
    pub starts: Vec<Sums>,
    condensed: Vec<Condensed>,
}

impl Sums {
    fn new(width: usize) -> Self {
        let total = Total { value: 0.0, gradient: vec![0.0; width], range: Extent::default(), variance: None };
        Self { rows: 0, totals: [total.clone(), total] }
    }

    /// Adds `values` at `points`, whose derivatives by the points' fits are `slopes`.
    fn add(&mut self, points: &Points, values: &[Vec<f64>; 2], slopes: &[Vec<f64>; 2]) {
        self.rows += points.rows;
        for ((total, values), slopes) in self.totals.iter_mut().zip(values).zip(slopes) {
            total.value += dot(values, &points.counts);
            total.range.include(extent(values));
            points.coded.add_transposed(slopes, &mut total.gradient);
        }
    }

    fn merge(&mut self, later: &Self) {
        self.rows += later.rows;
        for (total, later) in self.totals.iter_mut().zip(&later.totals) {
            total.value += later.value;
            total.range.include(later.range);
            add_to(&mut total.gradient, &later.gradient);
        }
    }
}

/// Whether values at the nodes of a quadrature rule give their sum and their range over the rows. A value that is
/// undefined at an outer node is so in a row, and leaves no sum to get right.
fn nodes_suffice(values: &[Vec<f64>; 2], slopes: &[Vec<f64>; 2], before: &Medians) -> bool {
    let size = |values: &[f64]| extent(&map(values, f64::abs)).high;
    let sizes = [size(&before.values), 1.0];
    (0..2).all(|measure| {
        let (values, noise) = (&values[measure], 1e-14 * sizes[measure]);
        let ends = [values[0], values[values.len() - 1]];
        !all_finite(&ends)
            || quadrature::is_resolved(values, noise)
                && quadrature::is_resolved(&slopes[measure], 1e-14 * size(&before.slopes[measure]))
                && extent(values).width() <= extent(&ends).width() + noise
    })
}

impl Average {
    /// The fold for these changes. It adds any remarks on them to `notes`.
    pub fn new(
        regression: &Regression,
        group: Among<'_>,
        selection: &Selection,
        asked: &Changes,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let curve = MedianCurve { evaluator: regression.evaluator(), inverse: Units::of(regression)?.inverse };
        let (example, mut starts, mut changes) = (example_row(regression, selection), Vec::new(), Vec::new());
        for (index, (setting, steps)) in plan(regression, group, selection, asked, notes)?.into_iter().enumerate() {
            let shifts = Shift::of_each(&curve.evaluator, &example, &setting, &steps);
            for ((input, step), shift) in steps.into_iter().zip(shifts) {
                // Each level of a factor is compared with the same baseline, and other changes start from the rows.
                let key = (index, matches!(step, Move::Levels(_)).then_some(input));
                starts.extend((!starts.contains(&key)).then_some(key));
                let start = starts.iter().position(|other| *other == key).unwrap_or_default();

                changes.push(Change { setting: setting.clone(), input, step, shift, start });
            }
        }
        // The nodes cost as much as a few changes do, and serve any number.
        let shifts = |start: usize| changes.iter().filter(|own| own.start == start && own.shift.is_some()).count();
        let has_nodes: Vec<_> = (0..starts.len())
            .map(|start| shifts(start) > 3 && regression.rows() > 4.0 * quadrature::POINTS as f64)
            .collect();
        let ways = changes
            .iter()
            .map(|own| if has_nodes[own.start] && own.shift.is_some() { Way::ByNodes } else { Way::ByRows })
            .collect();
        Ok(Self { curve, changes: Arc::new(changes), ways })
    }

    /// The same changes in another fit.
    pub fn for_fit(&self, evaluator: Evaluator) -> Self {
        Self {
            curve: MedianCurve { evaluator, inverse: self.curve.inverse.clone() },
            changes: self.changes.clone(),
            ways: self.ways.clone(),
        }
    }

    /// About how many numbers its state holds.
    pub fn size(&self) -> usize {
        let by_rows = self.ways.iter().filter(|&&way| way == Way::ByRows).count();
        (2 * by_rows + quadrature::POINTS * self.start_count()) * self.curve.evaluator.layout.width
    }

    /// The changes from one `start` that are summed in this `way`, each with its index.
    fn summed(&self, start: usize, way: Way) -> impl Iterator<Item = (usize, &Change)> {
        self.changes.iter().enumerate().filter(move |&(index, change)| change.start == start && self.ways[index] == way)
    }

    fn has(&self, start: usize, way: Way) -> bool {
        self.summed(start, way).next().is_some()
    }

    fn start_count(&self) -> usize {
        self.changes.iter().map(|change| change.start + 1).max().unwrap_or(0)
    }

    /// Adds the effect of a shift and gives its slopes, unless it leaves some median undefined or `points` cannot stand
    /// for their rows.
    fn add_shifted(&self, sums: &mut Sums, points: &Points, before: &Medians, shift: &Shift) -> Option<[Vec<f64>; 2]> {
        let moved = shift.in_fits(&self.curve.evaluator.estimate);
        let after = self.curve.at(&map(&points.fits, |fit| fit + moved));
        let values = changes(&before.values, &after.values);
        let slopes =
            [0, 1].map(|measure| zip(&after.slopes[measure], &before.slopes[measure], |after, before| after - before));
        let are_rows = points.rows == points.fits.len() as u64;
        if !all_finite(&values[0]) || !(are_rows || nodes_suffice(&values, &slopes, before)) {
            return None;
        }
        sums.add(points, &values, &slopes);
        for (total, slopes) in sums.totals.iter_mut().zip(&after.slopes) {
            let slope = dot(slopes, &points.counts);
            shift.0.iter().for_each(|&(column, value)| total.gradient[column] += value * slope);
        }
        Some(slopes)
    }

    /// Adds the effect of going from the first block, whose rows are `start` and whose medians are `before`, to the
    /// second, where both are defined.
    fn add_pair(&self, sums: &mut Sums, blocks: &[Block<'_>; 2], start: &Points, before: &Medians) -> Result<()> {
        let end = self.curve.rows(&blocks[1])?;
        let after = self.curve.at(&end.fits);
        let values = changes(&before.values, &after.values);
        if all_finite(&values[0]) {
            sums.add(&end, &values, &after.slopes);
            for (total, slopes) in sums.totals.iter_mut().zip(&before.slopes) {
                start.coded.add_transposed(&map(slopes, |slope| -slope), &mut total.gradient);
            }
            return Ok(());
        }
        let defined = blocks.each_ref().map(|block| block.filter(|row| values[0][row].is_finite()));
        if defined[0].len() == 0 {
            return Ok(());
        }
        let start = self.curve.rows(&defined[0])?;
        self.add_pair(sums, &defined, &start, &self.curve.at(&start.fits))
    }

    /// Adds the changes that have one start.
    fn add_start(&self, averages: &mut Averages, start: usize, block: &Block<'_>) -> Result<()> {
        let Some((_, first)) = self.summed(start, Way::ByRows).chain(self.summed(start, Way::ByNodes)).next() else {
            return Ok(());
        };
        let rows = first.with_sides(block, |[before, _]| self.curve.rows(before))?;
        let (before, evaluator) = (LazyCell::new(|| self.curve.at(&rows.fits)), &self.curve.evaluator);
        for (index, change) in self.summed(start, Way::ByRows) {
            let sums = &mut averages.effects[index];
            if change.shift.as_ref().and_then(|shift| self.add_shifted(sums, &rows, &before, shift)).is_none() {
                change.with_sides(block, |sides| self.add_pair(sums, sides, &rows, &before))?;
            }
        }
        if self.has(start, Way::ByNodes) {
            averages.condensed[start].add(&rows, evaluator.estimate.scale, evaluator.layout.width);
        } else if let Some(sums) = averages.starts.get_mut(start) {
            sums.add(&rows, &levels(&before), &before.slopes);
        }
        Ok(())
    }

    /// Sums the changes that waited for the nodes. Where those cannot stand for the rows, it gives the fold of another
    /// pass.
    pub fn finish(&self, regression: &Regression, averages: &mut Averages) -> Option<Self> {
        let (evaluator, mut ways) = (&self.curve.evaluator, vec![Way::Not; self.ways.len()]);
        for start in (0..self.start_count()).filter(|&start| self.has(start, Way::ByNodes)) {
            self.summed(start, Way::ByNodes).for_each(|(index, _)| ways[index] = Way::ByRows);
            let Some(nodes) = averages.condensed[start].points(evaluator.estimate.scale) else { continue };
            let before = self.curve.at(&nodes.fits);
            if let Some(sums) = averages.starts.get_mut(start) {
                if !all_finite(&before.values) || !nodes_suffice(&levels(&before), &before.slopes, &before) {
                    continue;
                }
                *sums = Sums::new(evaluator.layout.width);
                sums.add(&nodes, &levels(&before), &before.slopes);
            }
            let variances = NodeVariances::new(regression, &nodes);
            for (index, shift) in
                self.summed(start, Way::ByNodes).filter_map(|(index, own)| Some((index, own.shift.as_ref()?)))
            {
                let mut sums = Sums::new(evaluator.layout.width);
                let Some(slopes) = self.add_shifted(&mut sums, &nodes, &before, shift) else { continue };
                for (total, slopes) in sums.totals.iter_mut().zip(&slopes) {
                    total.variance = variances.as_ref().and_then(|own| own.of(&total.gradient, slopes, shift));
                }
                (averages.effects[index], ways[index]) = (sums, Way::Not);
            }
        }
        ways.contains(&Way::ByRows).then(|| Self { ways, ..self.clone() })
    }
}

fn levels(medians: &Medians) -> [Vec<f64>; 2] {
    [medians.values.clone(), each!(&medians.values, |median| ln(median))]
}

impl Averages {
    /// Takes in what the fold from [`Average::finish`] has summed.
    pub fn amend(&mut self, again: Self) {
        let own = self.effects.iter_mut().chain(&mut self.starts);
        own.zip(again.effects.into_iter().chain(again.starts))
            .filter(|(_, again)| !again.totals[0].gradient.is_empty())
            .for_each(|(own, again)| *own = again);
    }
}

impl Fold for Average {
    type State = Averages;

    fn name() -> String {
        "average".into()
    }

    fn start(&self) -> Averages {
        let evaluator = &self.curve.evaluator;
        let sums = |is_by_rows: bool| Sums::new(if is_by_rows { evaluator.layout.width } else { 0 });
        let starts = if evaluator.design.estimated_powers() > 0 { self.start_count() } else { 0 };
        Averages {
            effects: self.ways.iter().map(|&way| sums(way == Way::ByRows)).collect(),
            starts: (0..starts)
                .map(|start| sums(self.has(start, Way::ByRows) && !self.has(start, Way::ByNodes)))
                .collect(),
            condensed: vec![Condensed::default(); self.start_count()],
        }
    }

    fn add(&self, averages: &mut Averages, block: &Block<'_>) -> Result<()> {
        (0..self.start_count()).try_for_each(|start| self.add_start(averages, start, block))
    }

    fn merge(&self, averages: &mut Averages, later: Averages) -> Result<()> {
        let own = averages.effects.iter_mut().chain(&mut averages.starts);
        own.zip(later.effects.iter().chain(&later.starts)).for_each(|(sums, later)| sums.merge(later));
        averages.condensed.iter_mut().zip(later.condensed).for_each(|(own, later)| own.merge(later));
        Ok(())
    }
}

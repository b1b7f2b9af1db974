//! The fold that averages each change's effect over the rows.

use std::cell::LazyCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::changes::{Among, Changes, Move, Setting, plan};
use super::medians::{MedianCurve, Medians, Points, changes};
use super::uniform::{Shift, example_row};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Selection;
use crate::fit::{Evaluator, Regression};
use crate::numeric::elementary::ln;
use crate::numeric::kernels::{add_to, all_finite, dot, each, extent, map, zip};
use crate::numeric::{Extent, quadrature};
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
}

/// A sum over the rows, and its derivatives by the coefficients.
#[derive(Clone, Serialize, Deserialize)]
pub struct Total {
    pub value: f64,
    pub gradient: Vec<f64>,
    /// The range of what was summed.
    pub range: Extent,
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
}

impl Sums {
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
            for (input, step) in steps {
                // Each level of a factor is compared with the same baseline, and other changes start from the rows.
                let key = (index, matches!(step, Move::Levels(_)).then_some(input));
                starts.extend((!starts.contains(&key)).then_some(key));
                let start = starts.iter().position(|other| *other == key).unwrap_or_default();
                let shift = Shift::of(&curve.evaluator, &example, &setting, input, &step);
                changes.push(Change { setting: setting.clone(), input, step, shift, start });
            }
        }
        Ok(Self { curve, changes: Arc::new(changes) })
    }

    /// The same changes in another fit.
    pub fn for_fit(&self, evaluator: Evaluator) -> Self {
        Self { curve: MedianCurve { evaluator, inverse: self.curve.inverse.clone() }, changes: self.changes.clone() }
    }

    /// About how many numbers its state holds.
    pub fn size(&self) -> usize {
        2 * (self.changes.len() + self.start_count()) * self.curve.evaluator.layout.width
    }

    fn start_count(&self) -> usize {
        self.changes.iter().map(|change| change.start + 1).max().unwrap_or(0)
    }

    /// Adds the effect of a shift, unless it leaves some median undefined or `points` cannot stand for their rows.
    fn add_shifted(&self, sums: &mut Sums, points: &Points, before: &Medians, shift: &Shift) -> bool {
        let moved = shift.in_fits(&self.curve.evaluator.estimate);
        let after = self.curve.at(&map(&points.fits, |fit| fit + moved));
        let values = changes(&before.values, &after.values);
        let slopes =
            [0, 1].map(|measure| zip(&after.slopes[measure], &before.slopes[measure], |after, before| after - before));
        let are_rows = points.rows == points.fits.len() as u64;
        if !all_finite(&values[0]) || !(are_rows || nodes_suffice(&values, &slopes, before)) {
            return false;
        }
        sums.add(points, &values, &slopes);
        for (total, slopes) in sums.totals.iter_mut().zip(&after.slopes) {
            let slope = dot(slopes, &points.counts);
            shift.0.iter().for_each(|&(column, value)| total.gradient[column] += value * slope);
        }
        true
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
        let own = || self.changes.iter().enumerate().filter(|(_, change)| change.start == start);
        let Some((_, first)) = own().next() else { return Ok(()) };
        let rows = first.with_sides(block, |[before, _]| self.curve.rows(before))?;
        let before = LazyCell::new(|| self.curve.at(&rows.fits));

        // The nodes cost as much as a few changes do, and serve any number.
        let is_worthwhile = own().filter(|(_, change)| change.shift.is_some()).count() > 3
            && block.len() > 4 * quadrature::POINTS
            && self.curve.evaluator.layout.width <= 2 * block.len();
        let nodes = is_worthwhile.then(|| self.curve.condensed(&rows)).flatten();
        let nodes = nodes.map(|nodes| (self.curve.at(&nodes.fits), nodes));
        for (index, change) in own() {
            let sums = &mut averages.effects[index];
            let is_added = change.shift.as_ref().is_some_and(|shift| {
                nodes.as_ref().is_some_and(|(medians, nodes)| self.add_shifted(sums, nodes, medians, shift))
                    || self.add_shifted(sums, &rows, &before, shift)
            });
            if !is_added {
                change.with_sides(block, |sides| self.add_pair(sums, sides, &rows, &before))?;
            }
        }
        if let Some(sums) = averages.starts.get_mut(start) {
            let levels = |medians: &Medians| [medians.values.clone(), each!(&medians.values, |median| ln(median))];
            match nodes.filter(|(own, _)| all_finite(&own.values) && nodes_suffice(&levels(own), &own.slopes, own)) {
                Some((medians, nodes)) => sums.add(&nodes, &levels(&medians), &medians.slopes),
                None => sums.add(&rows, &levels(&before), &before.slopes),
            }
        }
        Ok(())
    }
}

impl Fold for Average {
    type State = Averages;

    fn name() -> String {
        "average".into()
    }

    fn start(&self) -> Averages {
        let evaluator = &self.curve.evaluator;
        let total = Total { value: 0.0, gradient: vec![0.0; evaluator.layout.width], range: Extent::default() };
        let sums = Sums { rows: 0, totals: [total.clone(), total] };
        let starts = if evaluator.design.estimated_powers() > 0 { self.start_count() } else { 0 };
        Averages { effects: vec![sums.clone(); self.changes.len()], starts: vec![sums; starts] }
    }

    fn add(&self, averages: &mut Averages, block: &Block<'_>) -> Result<()> {
        (0..self.start_count()).try_for_each(|start| self.add_start(averages, start, block))
    }

    fn merge(&self, averages: &mut Averages, later: Averages) -> Result<()> {
        let own = averages.effects.iter_mut().chain(&mut averages.starts);
        own.zip(later.effects.iter().chain(&later.starts)).for_each(|(sums, later)| sums.merge(later));
        Ok(())
    }
}

//! Finding the few rows that decide λ, also when they mask each other.

use serde::Serialize;

use super::deletion::{Candidates, Deletion};
use crate::data::Block;
use crate::fit::{BOUND, Evaluator, Regression};
use crate::numeric::{Ordered, sort};
use crate::words::{list, number};
use crate::{Interval, Result};

/// Rows without which the estimate of λ leaves its interval.
#[derive(Clone, Debug, Serialize)]
pub struct LambdaInfluence {
    /// The smallest such set that was found, in increasing order.
    pub rows: Vec<u64>,
    /// The estimate without them.
    pub lambda_without: f64,
    /// Whether each of them moves it about half of the way to the interval's end or more, and they are outliers at the
    /// power that the other rows choose. Rows that only move it so far can be found in most sound data.
    pub striking: bool,
}

/// How many sets that lower λ are grown further, and how many that raise it.
const BEAM: usize = 6;
/// The share of the way to the interval's end that striking rows move λ by, on average.
const STRIKING: f64 = 0.45;

/// One or two more rows deleted, and the estimate that this gives.
#[derive(Clone, Copy)]
struct Trial<'a> {
    lambda: f64,
    from: &'a Deletion,
    /// The same twice where it is one. Trials are many, and so kept small.
    more: [u32; 2],
}

impl Trial<'_> {
    fn more(&self) -> impl Iterator<Item = usize> {
        self.more.into_iter().skip(usize::from(self.more[0] == self.more[1])).map(|own| own as usize)
    }

    fn deleted(&self) -> Vec<usize> {
        let mut deleted: Vec<_> = self.from.deleted.iter().copied().chain(self.more()).collect();
        deleted.sort_unstable();
        deleted
    }
}

/// Powers two `step`s apart around the estimate, and some of the coarse scan's beyond them.
fn grid(regression: &Regression, step: f64) -> Vec<f64> {
    let near = (-6..=6).map(|steps| regression.lambda() + f64::from(2 * steps) * step);
    let is_far = |&(place, lambda): &(usize, f64)| {
        (lambda - regression.lambda()).abs() > 13.0 * step && place % 2 == 0 || lambda.abs() == BOUND
    };
    let far = regression.scan.iter().map(|point| point.0).enumerate().filter(is_far).map(|(_, lambda)| lambda);
    let mut grid: Vec<_> = near.filter(|lambda| lambda.abs() < BOUND - step / 2.0).chain(far).collect();
    sort(&mut grid);
    grid
}

/// The distinct sets that move λ furthest toward each side.
fn most_promising<'a>(trials: &mut [Trial<'a>]) -> Vec<Trial<'a>> {
    let (mut kept, mut sets) = (Vec::new(), Vec::new());
    for side in [1.0, -1.0] {
        let order = |a: &Trial<'_>, b: &Trial<'_>| (side * a.lambda).total_cmp(&(side * b.lambda));
        // A set is met at most once from each set of the beam.
        let leading = (2 * BEAM * BEAM).min(trials.len());
        if leading < trials.len() {
            trials.select_nth_unstable_by(leading, order);
        }
        trials[..leading].order_by(order);
        let is_new = |trial: &Trial<'_>| {
            Some(trial.deleted()).filter(|own| !sets.contains(own)).map(|own| sets.push(own)).is_some()
        };
        kept.extend(trials[..leading].iter().copied().filter(is_new).take(BEAM));
    }
    kept
}

/// Tries every one of `rows` and every pair, and then grows the most promising sets. `refit` gives λ from a fit without
/// the rows of some numbers, if the others can estimate it.
pub fn lambda_influence(
    regression: &Regression,
    evaluator: &Evaluator,
    rows: &Block<'_>,
    ci: Interval,
    refit: &dyn Fn(&[u64]) -> Option<f64>,
) -> Result<Option<LambdaInfluence>> {
    let (low, high) = (ci[0].unwrap_or(f64::NEG_INFINITY), ci[1].unwrap_or(f64::INFINITY));
    let beyond = |lambda: f64| (low - lambda).max(lambda - high);
    let most = (regression.totals.rows as usize / 20).clamp(2, 10).min(regression.free_df() as usize - 1);
    let step = (high.min(BOUND) - low.max(-BOUND)) / 8.0;
    let (grid, candidates) = (grid(regression, step), Candidates::new(regression, evaluator, rows)?);

    // The updates hold the predictors' powers, and so move λ less than a refit does.
    let has_powers = !regression.design.powers.is_empty();
    let near_enough = |size: usize| step * if has_powers && size <= 2 { -2.5 } else { -0.1 };
    let start = candidates.start(&grid)?;
    let mut beam = vec![start.clone()];
    for size in 1..=most {
        let (jacobians, mut trials) = (candidates.jacobians(&grid, size), Vec::with_capacity(2 * BEAM * rows.len()));
        for from in &beam {
            let mut add = |state: &Deletion, between: Option<usize>| {
                let add = |last, lambda| {
                    trials.push(Trial { lambda, from, more: [between.unwrap_or(last), last].map(|own| own as u32) })
                };
                state.estimates_without_each(&grid, &jacobians, between.map_or(0, |first| first + 1), add);
            };
            match size {
                2 => from.deletable(0).for_each(|first| add(&candidates.without(from, first), Some(first))),
                _ => add(from, None),
            }
        }
        let furthest = trials.iter().max_by(|a, b| beyond(a.lambda).total_cmp(&beyond(b.lambda)));
        if let Some(deleted) = furthest.filter(|trial| beyond(trial.lambda) > near_enough(size)).map(Trial::deleted) {
            let rows: Vec<_> = deleted.iter().map(|&candidate| rows.rows[candidate]).collect();
            let updated = if has_powers { None } else { candidates.estimate_without(&grid, &start, &deleted)? };
            if let Some(lambda_without) = updated.or_else(|| refit(&rows)).filter(|&lambda| beyond(lambda) > 0.0) {
                let moved = (lambda_without - regression.lambda()).abs();
                let striking = moved >= STRIKING * size as f64 * (moved - beyond(lambda_without))
                    && candidates.are_outliers_at(lambda_without, &deleted)?;
                return Ok(Some(LambdaInfluence { rows, lambda_without, striking }));
            }
        }
        if size > 1 && size < most {
            let grow = |trial: &Trial<'_>| candidates.without_all(trial.from, &Vec::from_iter(trial.more()));
            beam = most_promising(&mut trials).iter().map(grow).collect();
        }
    }
    Ok(None)
}

impl LambdaInfluence {
    pub(crate) fn note(&self, lambda: f64) -> String {
        let ([from, to], rows) = ([lambda, self.lambda_without].map(|lambda| number(lambda, 3)), list(&self.rows));
        let moves = format!("λ moves from {from} to {to}, outside its interval");
        match (self.striking, self.rows.len()) {
            (true, 1) => {
                format!("Row {rows} decides the power: without it {moves}. Check its values before trusting either.")
            }
            (true, _) => format!(
                "Rows {rows} decide the power: without them {moves}. Check those values before trusting either."
            ),
            (false, count) => format!(
                "Without the {count} rows that pull hardest on the power ({rows}), {moves}. That is common in sound \
                 data, since they were picked for it."
            ),
        }
    }
}

//! Finding the few rows that decide λ, also when they mask each other.
//!
//! Deleting a row lowers SSE by e²/(1 − h) and updates the others' residuals and the hat matrix by rank one, so the
//! profile without any set of rows follows from those rows alone.

use nalgebra::DMatrix;
use serde::Serialize;

use crate::data::Block;
use crate::design::Family;
use crate::model::{BOUND, Regression, Scorer};
use crate::numeric::elementary::exp;
use crate::numeric::kernels::zip;
use crate::numeric::search::{minimum, vertex};
use crate::numeric::{Dd, Real};
use crate::{Interval, Result};

/// Rows without which the estimate of λ leaves its interval.
#[derive(Clone, Debug, Serialize)]
pub struct LambdaInfluence {
    /// The smallest such set that was found, in increasing order.
    pub rows: Vec<u64>,
    /// The estimate without them.
    pub lambda_without: f64,
}

/// The fit at each power of a grid, after some candidates are deleted.
#[derive(Clone)]
struct Deletion {
    deleted: Vec<usize>,
    sse: Vec<f64>,
    /// A column for each candidate.
    residuals: DMatrix<f64>,
    hat: DMatrix<f64>,
}

struct Search<'a> {
    regression: &'a Regression,
    scorer: &'a Scorer,
    candidates: &'a Block<'a>,
    roots: Vec<f64>,
    bases: Vec<f64>,
    hat: DMatrix<f64>,
}

impl Deletion {
    fn sse_without(&self, candidate: usize) -> Vec<f64> {
        let share = 1.0 / (1.0 - self.hat[(candidate, candidate)]);
        zip(&self.sse, self.residuals.column(candidate).as_slice(), |sse, e| (sse - e * e * share).max(1e-15 * sse))
    }

    fn without(&self, candidate: usize) -> Self {
        let (shared, share) = (self.hat.column(candidate), 1.0 / (1.0 - self.hat[(candidate, candidate)]));
        let mut next = Self { sse: self.sse_without(candidate), ..self.clone() };
        next.deleted.push(candidate);
        next.residuals.ger(share, &self.residuals.column(candidate), &shared, 1.0);
        next.hat.ger(share, &shared, &shared, 1.0);
        next
    }
}

impl Search<'_> {
    /// Nothing deleted yet. Sums of squares are scaled to compare across the grid.
    fn start(&self, grid: &[f64]) -> Result<Deletion> {
        let estimates: Vec<_> = grid.iter().map(|&lambda| self.regression.estimate_at(lambda)).collect();
        let fits = self.scorer.project(self.candidates, &estimates.iter().collect::<Vec<_>>(), false)?.fits;
        let profile = self.regression.profile();
        let mut residuals = DMatrix::zeros(grid.len(), self.roots.len());
        for (point, (estimate, fits)) in estimates.iter().zip(fits).enumerate() {
            let factor = profile.factor(grid[point]).0.sqrt();
            for (candidate, value) in estimate.scale.apply(&self.bases).into_iter().enumerate() {
                residuals[(point, candidate)] = factor * self.roots[candidate] * (value - fits[candidate]);
            }
        }
        Ok(Deletion {
            deleted: Vec::new(),
            sse: grid.iter().map(|&lambda| profile.relative(lambda)).collect(),
            residuals,
            hat: self.hat.clone(),
        })
    }

    /// The profile without `deleted`, which also move the geometric mean.
    fn profile(&self, grid: &[f64], sse: &[f64], deleted: &[usize]) -> Vec<f64> {
        let is_box_cox = self.regression.estimate.scale.family == Some(Family::BoxCox);
        let mean = self.regression.totals.log_values.0 / self.regression.rows();
        let excess: f64 = deleted
            .iter()
            .map(|&row| self.bases[row])
            .map(|y| if is_box_cox { y.ln() } else { y.abs().ln_1p().copysign(y) } - mean)
            .sum();
        let tilt = 2.0 * excess / (self.regression.rows() - deleted.len() as f64);
        zip(
            sse,
            grid,
            #[inline(always)]
            |sse, lambda| sse * exp(tilt * lambda),
        )
    }

    fn refined(&self, grid: &[f64], profile: &[f64], deleted: &[usize]) -> f64 {
        let at = |lambda: f64| {
            let without = self
                .start(&[lambda])
                .map(|start| deleted.iter().fold(start, |state, &candidate| state.without(candidate)));
            without.map_or(f64::INFINITY, |state| self.profile(&[lambda], &state.sse, deleted)[0])
        };
        minimum(at, &grid.iter().copied().zip(profile.iter().copied()).collect::<Vec<_>>(), 1e-6).0
    }
}

fn lowest(grid: &[f64], profile: &[f64]) -> f64 {
    match (0..grid.len())
        .fold(0, |best, point| if profile[point] < profile[best] || profile[best].is_nan() { point } else { best })
    {
        at if at == 0 || at + 1 == grid.len() => grid[at],
        at => Some(vertex((grid[at - 1], profile[at - 1]), (grid[at], profile[at]), (grid[at + 1], profile[at + 1])))
            .filter(|x| x.is_finite())
            .unwrap_or(grid[at]),
    }
}

/// Tries every candidate and every pair, and then grows the most promising sets.
pub fn lambda_influence(
    regression: &Regression,
    scorer: &Scorer,
    candidates: &Block<'_>,
    ci: Interval,
) -> Result<Option<LambdaInfluence>> {
    const BEAM: usize = 6;
    let (low, high) = (ci[0].unwrap_or(f64::NEG_INFINITY), ci[1].unwrap_or(f64::INFINITY));
    let most = (regression.totals.rows as usize / 20).clamp(2, 10).min(regression.free_df() as usize - 1);
    let step = (high.min(BOUND) - low.max(-BOUND)) / 8.0;
    let near = (-12..=12)
        .map(|steps| regression.lambda() + f64::from(steps) * step)
        .filter(|lambda| lambda.abs() < BOUND - step / 2.0);
    let far = regression
        .scan
        .iter()
        .map(|point| point.0)
        .filter(|lambda| (lambda - regression.lambda()).abs() > 13.0 * step || lambda.abs() == BOUND);
    let mut grid: Vec<_> = near.chain(far).collect();
    grid.sort_by(f64::total_cmp);

    let scored = scorer.score(candidates)?;
    let rows: Vec<_> = (0..candidates.len()).map(|row| scored.coded.row(row)).collect();
    let mut hat = DMatrix::zeros(rows.len(), rows.len());
    for (i, row) in rows.iter().enumerate() {
        let mut dense = vec![Dd::ZERO; regression.layout.width];
        row.iter().for_each(|&(column, value)| dense[column] = Dd::of(value));
        let solved = regression.solver.solve(&dense);
        for (j, other) in rows.iter().enumerate() {
            hat[(i, j)] = scored.roots[i]
                * scored.roots[j]
                * other.iter().map(|&(column, value)| solved[column].0 * value).sum::<f64>();
        }
    }
    let bases = regression.design.response_rows::<f64>(candidates)?.base.into_owned();
    let search = Search { regression, scorer, candidates, roots: scored.roots, bases, hat };

    let mut beam = vec![search.start(&grid)?];
    for size in 1..=most {
        let (mut trials, mut seen) = (Vec::new(), foldhash::HashSet::default());
        for state in &beam {
            for candidate in
                (0..rows.len()).filter(|&row| !state.deleted.contains(&row) && state.hat[(row, row)] < 1.0 - 1e-8)
            {
                let mut deleted = [&state.deleted[..], &[candidate]].concat();
                deleted.sort_unstable();
                if seen.insert(deleted.clone()) {
                    trials.push((
                        lowest(&grid, &search.profile(&grid, &state.sse_without(candidate), &deleted)),
                        state,
                        candidate,
                        deleted,
                    ));
                }
            }
        }
        let beyond = |lambda: f64| (low - lambda).max(lambda - high);
        if let Some((_, state, candidate, deleted)) = trials
            .iter()
            .max_by(|a, b| beyond(a.0).total_cmp(&beyond(b.0)))
            .filter(|trial| beyond(trial.0) > -0.1 * step)
        {
            let lambda_without =
                search.refined(&grid, &search.profile(&grid, &state.sse_without(*candidate), deleted), deleted);
            if beyond(lambda_without) > 0.0 {
                return Ok(Some(LambdaInfluence {
                    rows: deleted.iter().map(|&row| candidates.rows[row]).collect(),
                    lambda_without,
                }));
            }
        }
        trials.sort_by(|a, b| a.0.total_cmp(&b.0));
        let promising = |rank: &usize| size < most && (size == 1 || *rank < BEAM || rank + BEAM >= trials.len());
        beam = (0..trials.len()).filter(promising).map(|rank| trials[rank].1.without(trials[rank].2)).collect();
    }
    Ok(None)
}

impl LambdaInfluence {
    pub(crate) fn warning(&self, lambda: f64) -> String {
        let (subject, them) = if self.rows.len() == 1 {
            ("Row", "decides the power: without it")
        } else {
            ("Rows", "decide the power: without them")
        };
        let [from, to] = [lambda, self.lambda_without].map(|lambda| crate::words::number(lambda, 3));
        format!(
            "{subject} {} {them} λ moves from {from} to {to}, outside its interval. Check those values before trusting either.",
            crate::words::list(&self.rows)
        )
    }
}

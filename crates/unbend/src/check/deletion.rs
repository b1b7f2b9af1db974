//! The profile of λ without some rows, from those rows alone.
//!
//! Deleting a row lowers SSE by e²/(1 − h), and updates the others' residuals and the hat matrix by rank one.

use std::rc::Rc;

use crate::Result;
use crate::data::Block;
use crate::design::PowerFamily;
use crate::fit::{Evaluator, Regression};
use crate::numeric::distributions::{f_of_rise, f_tail};
use crate::numeric::elementary::exp;
use crate::numeric::kernels::{add_scaled, each, map, product, vectorised, zip};
use crate::numeric::search::{minimum, vertex};
use crate::numeric::{Dd, Real, fused};

/// The rows that may be deleted.
pub struct Candidates<'a> {
    regression: &'a Regression,
    evaluator: &'a Evaluator,
    rows: &'a Block<'a>,
    roots: Vec<f64>,
    /// Each one's response before its power, and how far its logarithm lies above the mean.
    bases: Vec<f64>,
    excesses: Vec<f64>,
    /// Their part of the hat matrix.
    hat: Vec<Vec<f64>>,
}

/// The fit at each power of a grid, after some candidates are deleted. Its sums of squares compare across the grid.
#[derive(Clone)]
pub struct Deletion {
    pub deleted: Vec<usize>,
    sse: Vec<f64>,
    /// For each power in turn, each candidate's residual before the last deletion. That moves them by each power's
    /// `moves` times the `last` update. Most deletions are only tried, so the moves are added as the residuals are
    /// read.
    earlier: Rc<Vec<f64>>,
    moves: Vec<f64>,
    last: Rc<Vec<f64>>,
    leverages: Vec<f64>,
    /// The hat matrix has gained the outer product of each of these with itself.
    updates: Vec<Rc<Vec<f64>>>,
}

/// SSE without a row that has this residual and 1/(1 − leverage). Rounding must not take it to zero.
#[inline(always)]
fn sse_without(sse: f64, residual: f64, inflation: f64) -> f64 {
    let left = sse - residual * residual * inflation;
    if left > 1e-15 * sse { left } else { 1e-15 * sse }
}

impl<'a> Candidates<'a> {
    pub fn new(regression: &'a Regression, evaluator: &'a Evaluator, rows: &'a Block<'a>) -> Result<Self> {
        let evaluated = evaluator.evaluate(rows)?;
        let hat_row = |row: usize| {
            let mut values = vec![Dd::ZERO; regression.layout.width];
            evaluated.coded.row(row).into_iter().for_each(|(column, value)| values[column] = Dd::of(value));
            let solved = regression.information.solve(&values);
            zip(&evaluated.coded.times(|column| solved[column].0), &evaluated.roots, |entry, root| {
                entry * root * evaluated.roots[row]
            })
        };
        let hat = (0..rows.len()).map(hat_row).collect();
        let bases = regression.design.response_rows::<f64>(rows)?.base.into_owned();
        let family = regression.estimate.scale.family.unwrap_or(PowerFamily::BoxCox);
        let excesses = map(&bases, |y| family.log(y) - regression.totals.mean_log());
        Ok(Self { regression, evaluator, rows, roots: evaluated.roots, bases, excesses, hat })
    }

    /// Nothing deleted yet.
    pub fn start(&self, grid: &[f64]) -> Result<Deletion> {
        let estimates: Vec<_> = grid.iter().map(|&lambda| self.regression.likelihood.estimate_at(lambda)).collect();
        let fits = self.evaluator.project(self.rows, &estimates.iter().collect::<Vec<_>>(), false)?.fits;
        let (profile, mut residuals) = (self.regression.profile(), Vec::new());
        for (estimate, fits) in estimates.iter().zip(fits) {
            let factor = self.regression.likelihood.standardiser(estimate.scale.lambda).0.sqrt();
            let plain = zip(&estimate.scale.apply(&self.bases), &fits, |value, fit| value - fit);
            residuals.extend(zip(&plain, &self.roots, |residual, root| factor * root * residual));
        }
        Ok(Deletion {
            deleted: Vec::new(),
            sse: grid.iter().map(|&lambda| profile.relative(lambda)).collect(),
            earlier: residuals.into(),
            moves: vec![0.0; grid.len()],
            last: vec![0.0; self.hat.len()].into(),
            leverages: self.hat.iter().enumerate().map(|(candidate, row)| row[candidate]).collect(),
            updates: Vec::new(),
        })
    }

    pub fn without(&self, from: &Deletion, candidate: usize) -> Deletion {
        let mut shared = self.hat[candidate].clone();
        from.updates.iter().for_each(|update| add_scaled(&mut shared, update[candidate], update));
        let inflation = 1.0 / (1.0 - from.leverages[candidate]);
        shared.iter_mut().for_each(|shared| *shared *= inflation.sqrt());
        let last = Rc::new(shared);
        let earlier = if from.deleted.is_empty() { from.earlier.clone() } else { from.residuals().into() };
        let own: Vec<_> = earlier[candidate..].iter().copied().step_by(last.len()).collect();
        Deletion {
            deleted: [&from.deleted[..], &[candidate]].concat(),
            sse: each!(&from.sse, &own, |sse, own| sse_without(sse, own, inflation)),
            moves: map(&own, |own| own * inflation.sqrt()),
            leverages: zip(&from.leverages, &last, |leverage, update| leverage + update * update),
            updates: from.updates.iter().cloned().chain([last.clone()]).collect(),
            earlier,
            last,
        }
    }

    /// The fit without each of some `candidates` too.
    pub fn without_all(&self, from: &Deletion, candidates: &[usize]) -> Deletion {
        let Some((&first, rest)) = candidates.split_first() else { return from.clone() };
        rest.iter().fold(self.without(from, first), |from, &candidate| self.without(&from, candidate))
    }

    /// For each power in turn, the factor by which each candidate moves SSE through the geometric mean, as one of
    /// `count` deleted.
    pub fn jacobians(&self, grid: &[f64], count: usize) -> Vec<f64> {
        let rate = 2.0 / (self.regression.rows() - count as f64);
        let logs: Vec<_> = grid.iter().map(|&lambda| map(&self.excesses, |excess| rate * lambda * excess)).collect();
        each!(&logs.concat(), |log| exp(log))
    }

    /// Whether these candidates lie further from the other rows' fit at `lambda` than any set of their number would by
    /// chance, by Bonferroni's bound at 5%.
    pub fn are_outliers_at(&self, lambda: f64, deleted: &[usize]) -> Result<bool> {
        let all = self.start(&[lambda])?;
        let left = self.without_all(&all, deleted);
        let (count, rows) = (deleted.len() as f64, self.regression.rows());
        let df = self.regression.free_df() - count;
        let sets: f64 = (0..deleted.len()).map(|taken| (rows - taken as f64) / (1.0 + taken as f64)).product();
        Ok(sets * f_tail(f_of_rise((all.sse[0] / left.sse[0]).ln(), count, df), count, df) < 0.05)
    }

    /// The estimate of λ without these candidates, refined between the powers of `grid`, which `start` is for. There is
    /// none if they make up so much of SSE that too few digits are left once they are taken out.
    pub fn estimate_without(&self, grid: &[f64], start: &Deletion, deleted: &[usize]) -> Result<Option<f64>> {
        let profile = |grid: &[f64], start: &Deletion| {
            self.without_all(start, deleted).profile(&self.jacobians(grid, deleted.len()))
        };
        let at = |lambda: f64| self.start(&[lambda]).map_or(f64::INFINITY, |start| profile(&[lambda], &start)[0]);
        let lambda = minimum(at, &grid.iter().copied().zip(profile(grid, start)).collect::<Vec<_>>(), 1e-6).0;
        let all = self.start(&[lambda])?;
        Ok((self.without_all(&all, deleted).sse[0] > 1e-5 * all.sse[0]).then_some(lambda))
    }
}

impl Deletion {
    fn residuals(&self) -> Vec<f64> {
        let mut residuals = Vec::clone(&self.earlier);
        for (residuals, &moved) in residuals.chunks_exact_mut(self.last.len()).zip(&self.moves) {
            add_scaled(residuals, moved, &self.last);
        }
        residuals
    }

    /// What SSE is multiplied by at each power, for the rows that are gone.
    fn jacobian(&self, jacobians: &[f64]) -> Vec<f64> {
        let mut products = vec![1.0; self.sse.len()];
        for &candidate in &self.deleted {
            let own = jacobians[candidate..].iter().step_by(self.leverages.len());
            products.iter_mut().zip(own).for_each(|(product, own)| *product *= own);
        }
        products
    }

    fn profile(&self, jacobians: &[f64]) -> Vec<f64> {
        product(&self.sse, &self.jacobian(jacobians))
    }

    /// The candidates from `first` on that are left, but for any that alone determines a coefficient.
    pub fn deletable(&self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.leverages.len()).filter(|row| !self.deleted.contains(row) && self.leverages[*row] < 1.0 - 1e-8)
    }

    /// Visits each of those with the estimate of λ without it: the vertex of a parabola through the powers around the
    /// least SSE.
    pub fn estimates_without_each(
        &self,
        grid: &[f64],
        jacobians: &[f64],
        first: usize,
        mut visit: impl FnMut(usize, f64),
    ) {
        let (count, gone) = (self.leverages.len(), self.jacobian(jacobians));
        // Starting a little early leaves no candidates over to be taken one by one.
        let start = count.saturating_sub((count - first).next_multiple_of(4));
        let (inflations, width) = (map(&self.leverages[start..], |leverage| 1.0 / (1.0 - leverage)), count - start);
        let (mut least, mut places, mut profiles) =
            (vec![f64::INFINITY; width], vec![0; width], vec![0.0; grid.len() * width]);
        vectorised! {
            let (least, places, inflations) = (&mut least[..width], &mut places[..width], &inflations[..width]);
            for place in 0..grid.len() {
                let (sse, gone, moved) = (self.sse[place], gone[place], self.moves[place]);
                let residuals = &self.earlier[place * count + start..][..width];
                let jacobians = &jacobians[place * count + start..][..width];
                let (updates, profile) = (&self.last[start..][..width], &mut profiles[place * width..][..width]);
                for own in 0..width {
                    let residual = fused(moved, updates[own], residuals[own]);
                    let value = sse_without(sse, residual, inflations[own]) * gone * jacobians[own];
                    places[own] = if value < least[own] { place } else { places[own] };
                    least[own] = if value < least[own] { value } else { least[own] };
                    profile[own] = value;
                }
            }
        }
        for candidate in self.deletable(first) {
            let place = places[candidate - start];
            let point = |place: usize| (grid[place], profiles[place * width + candidate - start]);
            let turn =
                (place > 0 && place + 1 < grid.len()).then(|| vertex(point(place - 1), point(place), point(place + 1)));
            visit(candidate, turn.filter(|turn| turn.is_finite()).unwrap_or(grid[place]));
        }
    }
}

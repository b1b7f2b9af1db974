//! The MM-estimate at given powers (Yohai 1987). An S-estimate, which half of the rows could not carry away, gives a
//! start and a scale, and an efficient bisquare then climbs from there. Its starts are searched as by Salibian-Barrera
//! and Yohai (2006).

use std::marker::PhantomData;

use super::downweigh::{Downweigh, Loss};
use super::reweighting::tolerance;
use super::{Fitter, GroupRows};
use crate::Result;
use crate::data::{Block, Sample};
use crate::fit::{Evaluator, Regression};
use crate::linear::Cholesky;
use crate::moments::shifted;
use crate::numeric::bisquare::{BisquareSums, EFFICIENT_WIDTH, RESISTANT_WIDTH, scale_of};
use crate::numeric::kernels::{add_scaled, dot, zip};
use crate::numeric::{Dd, Ordered, Real, scatter};

/// The rows of a step.
#[derive(Clone, Copy)]
pub enum Over<'a> {
    Held(&'a Block<'a>),
    All(Fitter<'a>),
}

/// Coefficients, with the scale of their residuals.
#[derive(Clone)]
pub struct Candidate {
    pub evaluator: Evaluator,
    pub scale: f64,
}

/// The estimator for the columns and the powers of `frame`.
pub struct Mm<'a> {
    frame: &'a Regression,
    /// A scale under which residuals are rounding.
    floor: f64,
}

impl<'a> Mm<'a> {
    pub fn new(frame: &'a Regression) -> Self {
        let rounding = (frame.likelihood.rounding_deviance(frame.lambda()) / frame.rows()).sqrt();
        Self { frame, floor: (1e3 * rounding).max(1e-12 * frame.sigma()).max(1e-150) }
    }

    /// Moves the coefficients of the columns that `moves` holds for by `reach` times one reweighted step, and gives its
    /// gain.
    fn step(
        &self,
        over: Over<'_>,
        evaluator: &mut Evaluator,
        loss: Loss,
        reach: f64,
        moves: &dyn Fn(usize) -> bool,
    ) -> Result<(f64, BisquareSums)> {
        fn solved<T: Real>(
            over: Over<'_>,
            evaluator: &Evaluator,
            loss: Loss,
            moves: &dyn Fn(usize) -> bool,
        ) -> Result<(Vec<Dd>, f64, BisquareSums)> {
            let fold = Downweigh::<T>(evaluator.clone(), loss, PhantomData);
            let state = match over {
                Over::Held(block) => block.fold(&fold),
                Over::All(fitter) => fitter.fold(fold),
            }?;
            let moments = shifted(&evaluator.design, &evaluator.layout, &evaluator.shift, state.products);
            let step = Cholesky::new(&moments, moves).solve(&moments.gram, &state.scores);
            Ok((step.iter().map(|own| own.wide()).collect(), dot(&step, &state.scores).rounded(), state.sums))
        }
        let moves = |column: usize| moves(column) && !self.frame.is_aliased(column);
        let (step, gain, sums) = if evaluator.precise {
            solved::<Dd>(over, evaluator, loss, &moves)
        } else {
            solved::<f64>(over, evaluator, loss, &moves)
        }?;
        if gain.is_finite() {
            add_scaled(&mut evaluator.estimate.coefficients, Dd::of(reach), &step);
        }
        Ok((gain, sums))
    }

    /// The degrees of freedom of some of the rows.
    fn df_of(&self, rows: &Block<'_>) -> f64 {
        rows.len() as f64 * self.frame.df() / self.frame.rows()
    }

    fn scaled(&self, rows: &Block<'_>, evaluator: Evaluator) -> Result<Candidate> {
        Ok(Candidate { scale: scale_of(&evaluator.squared_residuals(rows)?, self.df_of(rows), self.floor), evaluator })
    }

    /// Lowers the scale by up to so many steps.
    pub fn refined(&self, rows: &Block<'_>, evaluator: Evaluator, steps: usize) -> Result<Candidate> {
        let mut best = self.scaled(rows, evaluator)?;
        for _ in 0..steps {
            let (gain, _) = self.step(
                Over::Held(rows),
                &mut best.evaluator,
                Loss::Bisquare(RESISTANT_WIDTH * best.scale),
                1.0,
                &|_| true,
            )?;
            best = self.scaled(rows, best.evaluator)?;
            if gain < 1e-8 * rows.len() as f64 * best.scale.powi(2) {
                break;
            }
        }
        Ok(best)
    }

    /// `start` fitted again to the `share` of the rows whose numeric columns lie nearest their medians, which leaves
    /// any far cluster out.
    pub fn central(&self, rows: &Block<'_>, mut start: Evaluator, share: f64) -> Result<Evaluator> {
        let quantile = |mut values: Vec<f64>, share: f64| {
            let place = (share * (values.len() - 1) as f64) as usize;
            *values.select_nth_unstable_by(place, f64::total_cmp).1
        };
        let mut distances = vec![0.0; rows.len()];
        for (_, values) in start.project(rows, &[], false)?.coded.dense {
            let median = quantile(values.clone(), 0.5);
            let gaps: Vec<_> = values.iter().map(|value| (value - median).abs()).collect();
            let spread = quantile(gaps.clone(), 0.6);
            if spread > 0.0 {
                distances = zip(&distances, &gaps, |distance, gap| distance + (gap / spread).powi(2));
            }
        }
        let furthest = quantile(distances.clone(), share);
        self.step(Over::Held(&rows.filter(|row| distances[row] <= furthest)), &mut start, Loss::Squares, 1.0, &|_| {
            true
        })?;
        Ok(start)
    }

    /// The fit of least absolute residuals, roughly. Unlike a random subset, it serves any number of levels.
    fn least_absolute(&self, over: Over<'_>, sample: &Block<'_>) -> Result<Evaluator> {
        let mut evaluator = self.frame.evaluator();
        for _ in 0..if matches!(over, Over::Held(_)) { 20 } else { 6 } {
            let least = 0.05 * self.scaled(sample, evaluator.clone())?.scale;
            self.step(over, &mut evaluator, Loss::Sizes(least), 1.5, &|_| true)?;
        }
        Ok(evaluator)
    }

    /// The fits through seeded subsets of as few rows as determine one. Of a wide model they move only the numeric
    /// columns.
    fn elemental(&self, rows: &Block<'_>, start: &Evaluator) -> Result<Vec<Evaluator>> {
        const WIDEST: usize = 30;
        const SUBSETS: u64 = 300;
        let Regression { design, layout, .. } = self.frame;
        let numeric: Vec<_> = design
            .dense
            .iter()
            .map(|&monomial| layout.monomials[monomial].first)
            .chain(design.intercept.then_some(0))
            .collect();
        let moves = |column: usize| layout.width <= WIDEST || numeric.contains(&column);
        let size = (0..layout.width).filter(|&column| moves(column)).count();
        let through = |subset: u64| {
            let mut chosen: Vec<_> = (0..size as u64)
                .map(|place| (scatter(subset * 1_009 + place + 1) % rows.len() as u64) as u32)
                .collect();
            chosen.sort_unstable();
            let mut evaluator = start.clone();
            self.step(Over::Held(&rows.gather(&chosen)), &mut evaluator, Loss::Squares, 1.0, &moves).map(|_| evaluator)
        };
        (0..if (1..=WIDEST).contains(&size) { SUBSETS } else { 0 }).map(through).collect()
    }

    /// The lowest scale that is reached from many starts on a sample, or from the frame's own coefficients alone if
    /// those are `trusted`.
    fn searched(&self, group: &GroupRows<'_>, trusted: bool) -> Result<Candidate> {
        let sample = &group.sample;
        if trusted {
            return self.refined(sample, self.frame.evaluator(), if group.is_sampled_whole() { 200 } else { 0 });
        }
        // A sample has too few rows of each of many levels.
        let is_enough = group.is_sampled_whole() || sample.len() > 50 * self.frame.layout.width;
        if !is_enough {
            let start = group.with_fitter(|fitter| self.least_absolute(Over::All(fitter), sample))?;
            return self.scaled(sample, start);
        }
        let absolute = self.least_absolute(Over::Held(sample), sample)?;
        let few =
            Block::concatenate(&sample.fold(&Sample::of(400.max(20 * self.frame.layout.width), sample.len() as u64))?);
        let mut tried = self
            .elemental(&few, &absolute)?
            .into_iter()
            .map(|start| self.refined(&few, start, 1))
            .collect::<Result<Vec<_>>>()?;
        tried.order_by(|a, b| a.scale.total_cmp(&b.scale));
        let starts = [self.central(sample, absolute.clone(), 0.5)?, absolute]
            .into_iter()
            .chain(tried.into_iter().take(5).map(|own| own.evaluator));
        let steps = if sample.len() > 1_000 { 12 } else { 60 };
        let finalists = starts.map(|start| self.refined(sample, start, steps)).collect::<Result<Vec<_>>>()?;
        let best =
            finalists.into_iter().min_by(|a, b| a.scale.total_cmp(&b.scale)).expect("there are two starts at least");
        self.refined(sample, best.evaluator, if group.is_sampled_whole() { 200 } else { 0 })
    }

    /// Steps until they gain next to nothing, with a bisquare of this `width`. They move the scale too unless the width
    /// is the efficient one.
    pub fn settled(&self, over: Over<'_>, candidate: &mut Candidate, width: f64) -> Result<BisquareSums> {
        let (rows, is_efficient, mut reach) = (self.frame.rows(), width == EFFICIENT_WIDTH, 1.0);
        // The scale is at its least, so an error in the coefficients hardly moves it.
        let allowed = if is_efficient { 1e2 * tolerance(rows) } else { 1e-5 * rows };
        for pass in 1.. {
            let (gain, sums) =
                self.step(over, &mut candidate.evaluator, Loss::Bisquare(width * candidate.scale), reach, &|_| true)?;
            let moved = if is_efficient { 0.0 } else { sums.step_in_log_scale(self.frame.df()) };
            let before = candidate.scale;
            candidate.scale = (before * moved.exp()).max(self.floor);
            let is_still = gain <= allowed * before * before && (candidate.scale / before - 1.0).abs() < 1e-3;
            if is_still || pass == if matches!(over, Over::Held(_)) { 500 } else { 60 } {
                return Ok(sums);
            }
            // `clamp` keeps a NaN, which `max` turns into 1.
            // Reweighting understates a step, and any reach under 2 still lowers the loss.
            reach = (sums.weight / sums.slope).clamp(1.0, 1.8).max(1.0);
        }
        unreachable!("the passes are limited")
    }

    /// The estimate on all of a group's rows, and the sums of its last step.
    pub fn estimate(&self, group: &GroupRows<'_>, trusted: bool) -> Result<(Candidate, BisquareSums)> {
        let mut best = self.searched(group, trusted)?;
        let sums = match group.is_sampled_whole() {
            true => self.settled(Over::Held(&group.sample), &mut best, EFFICIENT_WIDTH),
            false => group.with_fitter(|fitter| {
                self.settled(Over::All(fitter), &mut best, RESISTANT_WIDTH)?;
                self.settled(Over::All(fitter), &mut best, EFFICIENT_WIDTH)
            }),
        }?;
        Ok((best, sums))
    }
}

//! Estimating the powers of predictors, jointly with the response's.
//!
//! Rows that fit in memory are summarised anew for each trial. For more, each trial is a blend from a [`Patch`].

use std::cell::{OnceCell, RefCell};

use super::patch::{Knots, Patch, Ranges, log_reaches};
use super::refusals::checked;
use super::{GroupRows, least_squares};
use crate::covariance::Path;
use crate::design::{Design, Node};
use crate::fit::{BOUND, Joint, LambdaEvidence, Profile, Regression};
use crate::linear::Stored;
use crate::moments::{Moments, Summarise, Summary};
use crate::numeric::distributions::t_critical;
use crate::numeric::search::{descend, root};
use crate::numeric::{Dd, Extent, Ordered, Real, sort};
use crate::{Error, Result};

/// A point is the predictors' powers and then, if it is estimated, the response's.
pub struct PowerSearch<'a> {
    group: &'a GroupRows<'a>,
    start: &'a Regression,
    patches: RefCell<Vec<Patch>>,
    log_reaches: OnceCell<Vec<f64>>,
    /// The last fit, which serves every λ.
    recent: RefCell<Option<Regression>>,
    /// The first failure to read the data. Other failures only make a trial point infinitely bad.
    failure: RefCell<Option<Error>>,
}

impl<'a> PowerSearch<'a> {
    /// Groups up to this size are searched in memory.
    pub const SAMPLE: usize = 2_000;

    /// `start` is a fit of the design at any powers.
    pub fn new(group: &'a GroupRows<'a>, start: &'a Regression) -> Self {
        Self {
            group,
            start,
            patches: RefCell::default(),
            log_reaches: OnceCell::new(),
            recent: RefCell::default(),
            failure: RefCell::default(),
        }
    }

    /// The fit at the best powers.
    pub fn best(&self) -> Result<Regression> {
        let count = self.start.design.powers.len();
        let valleys = self.starts()?.into_iter().map(|start| self.lowest(&start, &[], false, 1e-8));
        let (best, _) =
            valleys.reduce(|best, other| if other.1 < best.1 - 1e-9 { other } else { best }).unwrap_or_default();
        let design = self.design_at(&best[..count]);
        let mut fit = checked(design.clone(), self.summary::<f64>(design.clone())?, None)?;
        if fit.needs_precision() {
            fit = checked(design.clone(), self.summary::<Dd>(design)?, None)?;
        }
        self.finished(fit)
    }

    /// The best `fit`, with the intervals of its powers.
    pub fn with_intervals(&self, mut fit: Regression, level: f64) -> Result<Regression> {
        let (count, mut best) = (fit.design.powers.len(), fit.design.constants.powers.clone());
        best.extend(fit.design.response.estimates_lambda().then(|| fit.lambda()));
        let least = self.log_sse(&best, false);
        let ends = |axis, held: &[usize], allowance: f64| {
            [-1.0, 1.0].map(|side| self.end(&best, least, axis, held, side, allowance.ln()))
        };
        let fit_at = |point: Vec<f64>| self.fit_at(&point[..count], point.get(count).copied(), false);
        let (mut design_effects, mut df) = (vec![Some(1.0); best.len()], fit.free_df());
        if self.group.has_robust_errors() && fit.deviance > 0.0 {
            let along =
                |axis| ends(axis, &[], Profile::allowance(0.5, df)).into_iter().map(fit_at).collect::<Result<Vec<_>>>();
            (design_effects, df) =
                self.design_effects(&fit, &(0..best.len()).map(along).collect::<Result<Vec<_>>>()?)?;
        }
        // Without a design effect nothing limits a power, so its interval has no ends.
        let widened = |axis: usize, critical: f64| {
            design_effects[axis].map_or(f64::MAX, |effect| 1.0 + effect * critical.powi(2) / fit.free_df())
        };
        let interval = |axis, ends: &[Vec<f64>; 2]| {
            [0, 1].map(|side| Some(ends[side][axis]).filter(|end: &f64| end.abs() < BOUND))
        };
        let (mut intervals, mut neighbours) = (Vec::new(), Vec::new());
        for axis in 0..count {
            let allowance = widened(axis, t_critical(level, df));
            let free = ends(axis, &[], allowance);
            intervals.push(interval(axis, &free));
            for point in if axis == 0 { free } else { ends(axis, &(0..axis).collect::<Vec<_>>(), allowance) } {
                neighbours.push(fit_at(point)?);
            }
        }
        let lambda = (best.len() > count).then(|| {
            let rise = |lambda| (self.log_sse_at_lambda(&best[..count], lambda) - least).clamp(0.0, f64::MAX);
            let within = |allowance: f64| design_effects[count].map(|effect| 1.0 + effect * (allowance - 1.0));
            let [own, chi2] = [
                widened(count, t_critical(level, df)),
                within(Profile::chi2_allowance(level, fit.rows())).unwrap_or(f64::MAX),
            ];
            let [ci, ci_chi2] = [own, chi2].map(|allowance| interval(count, &ends(count, &[], allowance)));
            LambdaEvidence::gather(design_effects[count].map(|_| [ci, ci_chi2]), rise)
        });
        fit.joint = Some(Joint { level, intervals, lambda, design_effects, neighbours });
        self.finished(fit)
    }

    /// For each power, the variance of its score under robust errors over what the likelihood takes it to be (Rao and
    /// Scott 1984), and the degrees of freedom of those. `sides` are the fits a little way either side of each power.
    fn design_effects(&self, fit: &Regression, sides: &[Vec<Regression>]) -> Result<(Vec<Option<f64>>, f64)> {
        let paths = sides.iter().flatten().map(|side| Path::at(side, &[side.lambda()])).collect();
        let scores = self.group.with_fitter(|fitter| fitter.score_covariance(fit, paths))?;
        let effect = |(sides, variance): (&Vec<Regression>, &f64)| {
            let distance: f64 =
                sides.iter().map(|side| (fit.rows() * (side.log_sse() - fit.log_sse()).max(0.0)).sqrt()).sum();
            Some(variance / distance.powi(2) * fit.df() / fit.rows()).filter(|effect| effect.is_normal())
        };
        Ok((sides.iter().zip(&scores.powers).map(effect).collect(), scores.df))
    }

    /// `value`, unless the data could not be read along the way.
    pub fn finished<T>(&self, value: T) -> Result<T> {
        self.failure.take().map_or(Ok(value), Err)
    }

    /// The least ln SSE at `lambda`, searching from the predictors' powers `near`.
    pub fn log_sse_at_lambda(&self, near: &[f64], lambda: f64) -> f64 {
        self.lowest(&[near, &[lambda]].concat(), &[near.len()], false, 1e-6).1
    }

    /// The fit that has it.
    pub fn at_lambda(&self, near: &[f64], lambda: f64) -> Result<Regression> {
        let point = self.lowest(&[near, &[lambda]].concat(), &[near.len()], false, 1e-8).0;
        self.finished(self.fit_at(&point[..near.len()], Some(lambda), false))?
    }

    /// Where the searches start. All the rows choose the valleys, and a sample only saves steps within the best.
    fn starts(&self) -> Result<Vec<Vec<f64>>> {
        let grids: Vec<_> = self.log_reaches()?.iter().map(|&reach| grid(reach)).collect();
        if self.group.is_sampled_whole() {
            return Ok(self.scan(&grids, false));
        }
        let guess = self.lowest(&self.scan(&grids, true)[0], &[], true, 1e-4).0;
        self.add_patches(vec![
            grids.iter().cloned().map(Knots::At).collect(),
            self.knots_around(&guess[..grids.len()])?,
        ])?;

        let mut starts = self.scan(&grids, false);
        let is_adjacent = |(grid, (&a, &b)): (&Vec<f64>, (&f64, &f64))| {
            !grid.iter().any(|&power| a.min(b) < power && power < a.max(b))
        };
        if grids.iter().zip(guess.iter().zip(&starts[0])).all(is_adjacent)
            && self.log_sse(&guess, false) <= self.log_sse(&starts[0], false)
        {
            starts[0] = guess;
        }
        Ok(starts)
    }

    /// The best point of a scan of each power in turn, and then the bottoms of any other valleys that might go deeper.
    fn scan(&self, grids: &[Vec<f64>], on_sample: bool) -> Vec<Vec<f64>> {
        /// How far above the best, in ln SSE, the scanned bottom of a rival valley may be.
        const NEAR: f64 = 0.05;
        let (count, estimates_lambda) = (grids.len(), self.start.design.response.estimates_lambda());
        let trial = |mut point: Vec<f64>| {
            let fit = self.fit_at(&point, None, on_sample).ok().filter(|fit| self.is_comparable(fit, on_sample));
            point.extend(estimates_lambda.then(|| fit.as_ref().map_or(self.start.lambda(), Regression::lambda)));
            (fit.map_or(f64::INFINITY, |fit| fit.log_sse()), point)
        };
        let (mut best, mut lines) = (trial(self.start.design.constants.powers.clone()), vec![Vec::new(); count]);
        for axis in (0..count).cycle().take(2 * count - 1) {
            let along = |&power: &f64| trial([&best.1[..axis], &[power], &best.1[axis + 1..count]].concat());
            lines[axis] = grids[axis].iter().map(along).collect();
            best = lines[axis].iter().fold(best, |best, own| if own.0 < best.0 - 1e-9 { own.clone() } else { best });
        }
        let mut rivals = Vec::new();
        for (axis, line) in lines.iter().enumerate() {
            let is_bottom = |&place: &usize| {
                let mut neighbours = [place.wrapping_sub(1), place + 1].into_iter().filter_map(|other| line.get(other));
                line[place].1[axis] != best.1[axis]
                    && line[place].0 < best.0 + NEAR
                    && neighbours.all(|other| line[place].0 < other.0 - 1e-9)
            };
            rivals.extend((0..line.len()).filter(is_bottom).map(|place| line[place].clone()));
        }
        rivals.order_by(|a, b| a.0.total_cmp(&b.0));
        std::iter::once(best).chain(rivals).take(3).map(|(_, point)| point).collect()
    }

    /// The lowest point that agrees with `start` on the `held` axes, and its ln SSE.
    fn lowest(&self, start: &[f64], held: &[usize], on_sample: bool, tolerance: f64) -> (Vec<f64>, f64) {
        let free: Vec<_> = (0..start.len()).filter(|axis| !held.contains(axis)).collect();
        let whole = |values: &[f64]| {
            let mut point = start.to_vec();
            free.iter().zip(values).for_each(|(&axis, &value)| point[axis] = value);
            point
        };
        let from: Vec<_> = free.iter().map(|&axis| start[axis]).collect();
        let (values, least) = descend(|values| self.log_sse(&whole(values), on_sample), &from, BOUND, tolerance);
        (whole(&values), least)
    }

    /// Where, going along `axis` with the other free powers re-estimated, ln SSE has risen by `rise`, or the bound.
    fn end(&self, best: &[f64], least: f64, axis: usize, held: &[usize], side: f64, rise: f64) -> Vec<f64> {
        let (mut point, held) = (best.to_vec(), [held, &[axis]].concat());
        let mut excess = |at: f64| {
            point[axis] = at;
            let (lowest, value) = self.lowest(&point, &held, false, 1e-6);
            point = lowest;
            (value - least).clamp(0.0, 1e3).sqrt() - rise.sqrt()
        };
        let (mut inside, mut step) = ((best[axis], -rise.sqrt()), 0.5 * rise.sqrt());
        while inside.0 * side < BOUND && least.is_finite() {
            let at = (best[axis] + side * step).clamp(-BOUND, BOUND);
            let trial = (at, excess(at));
            if trial.1 > 0.0 || trial.1.is_nan() {
                inside.0 = root(&mut excess, inside, trial, 1e-7);
                break;
            }
            inside = trial;
            step *= (1.1 * rise.sqrt() / (trial.1 + rise.sqrt())).clamp(1.1, 3.0);
        }
        point[axis] = inside.0;
        point
    }

    fn log_sse(&self, point: &[f64], on_sample: bool) -> f64 {
        let (powers, lambda) = point.split_at(self.start.design.powers.len());
        let lambda = lambda.first().copied().unwrap_or(self.start.lambda());
        let rows = if on_sample { self.group.sample.len() as u64 } else { self.group.rows };
        let mut recent = self.recent.borrow_mut();
        if recent.as_ref().is_none_or(|fit| fit.design.constants.powers != powers || fit.totals.rows != rows) {
            *recent =
                self.fit_at(powers, Some(lambda), on_sample).ok().filter(|fit| self.is_comparable(fit, on_sample));
        }
        recent.as_ref().map_or(f64::INFINITY, |fit| fit.profile().log_sse(lambda).max(-700.0))
    }

    /// At an extreme power a column can vanish in rounding, which would make the fit another model's.
    fn is_comparable(&self, fit: &Regression, on_sample: bool) -> bool {
        fit.information.rank() >= self.start.information.rank() || (on_sample && !self.group.is_sampled_whole())
    }

    fn summary<T: Real>(&self, design: Design) -> Result<Summary<T>> {
        Ok(self.group.with_fitter(|fitter| fitter.fold(vec![Summarise::<T>::new(design)]))?.remove(0))
    }

    fn design_at(&self, powers: &[f64]) -> Design {
        let mut design = self.start.design.clone();
        design.constants.powers = powers.to_vec();
        design
    }

    fn fit_at(&self, powers: &[f64], lambda: Option<f64>, on_sample: bool) -> Result<Regression> {
        if self.start.information.is_precise() {
            self.fit_in::<Dd>(powers, lambda, on_sample)
        } else {
            self.fit_in::<f64>(powers, lambda, on_sample)
        }
    }

    fn fit_in<T: Real>(&self, powers: &[f64], lambda: Option<f64>, on_sample: bool) -> Result<Regression> {
        let (design, layout) = (self.design_at(powers), &self.start.layout);
        let fit = |design, totals, moments| {
            Regression::unfitted(least_squares(design, layout.clone(), totals, moments))
                .with_variance(self.start.variance.clone())
                .at(lambda)
        };
        if on_sample || self.group.is_sampled_whole() {
            let summary = self.group.sample.fold(&Summarise::<T>::new(design.clone()))?;
            let moments = Stored::new(Moments::new(&summary.products, &design, layout));
            return Ok(fit(design, summary.totals, moments));
        }
        let blend = || self.patches.borrow().iter().find_map(|patch| patch.blend(&design, layout));
        let moments = match blend() {
            Some(moments) => moments,
            None => {
                self.failure.borrow().clone().map_or(Ok(()), Err)?;
                let added = self.knots_around(powers).and_then(|knots| self.add_patches(vec![knots]));
                added.inspect_err(|error| *self.failure.borrow_mut() = Some(error.clone()))?;
                blend().ok_or_else(|| Error::new("a trial power is not a number"))?
            }
        };
        Ok(fit(design, self.start.totals.clone(), moments))
    }

    /// Those of all the rows. The fit knows the range of a plain column, and any other takes a pass.
    fn log_reaches(&self) -> Result<&[f64]> {
        if let Some(reaches) = self.log_reaches.get() {
            return Ok(reaches);
        }
        let Regression { design, totals, .. } = self.start;
        let known =
            |(_, _, of): (_, _, &Node)| if let Node::Column(input) = of { Some(totals.inputs[*input]) } else { None };
        let known: Option<Vec<_>> = design.powered().map(known).collect();
        let ranges = known.map_or_else(|| self.group.with_fitter(|fitter| fitter.fold(Ranges(design.clone()))), Ok)?;
        Ok(self.log_reaches.get_or_init(|| log_reaches(design, &ranges)))
    }

    fn knots_around(&self, powers: &[f64]) -> Result<Vec<Knots>> {
        let knots = |(&around, &reach): (&f64, &f64)| {
            // Over this width, eight nodes give x^α to about 1e-8.
            let half_width = (0.7 / reach).min(2.0 * BOUND);
            Knots::Over(Extent { low: around - half_width, high: around + half_width })
        };
        Ok(powers.iter().zip(self.log_reaches()?).map(knots).collect())
    }

    /// Makes a patch for each set of knots, all in one pass.
    fn add_patches(&self, knots: Vec<Vec<Knots>>) -> Result<()> {
        if self.start.information.is_precise() {
            self.add_patches_in::<Dd>(knots)
        } else {
            self.add_patches_in::<f64>(knots)
        }
    }

    fn add_patches_in<T: Real>(&self, knots: Vec<Vec<Knots>>) -> Result<()> {
        let designs = knots.iter().map(|knots| Patch::design(&self.start.design, knots)).collect::<Result<Vec<_>>>()?;
        let folds: Vec<_> = designs.iter().cloned().map(Summarise::<T>::new).collect();
        let summaries = self.group.with_fitter(|fitter| fitter.fold(folds))?;
        for ((knots, design), summary) in knots.into_iter().zip(designs).zip(summaries) {
            self.patches.borrow_mut().push(Patch::new(knots, design, &summary, &self.start.layout)?);
        }
        Ok(())
    }
}

/// The powers that are scanned for values whose logarithms reach so far. The further they do, the more one small step
/// near 0 changes the column, and the sooner its square overflows.
fn grid(log_reach: f64) -> Vec<f64> {
    let sizes = (-5..=2).map(|doublings| 2f64.powi(doublings)).filter(|&size| size >= 0.5 || size * log_reach > 0.6);
    let mut powers: Vec<_> = sizes.flat_map(|size| [-size, size]).chain([0.0]).collect();
    powers.retain(|&power| power == 1.0 || (power.abs() + 2.0) * log_reach < 320.0);
    sort(&mut powers);
    powers
}

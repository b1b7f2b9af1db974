//! Estimating the powers of predictors, jointly with the response's.
//!
//! Rows that fit in memory are summarised anew for each trial. For more, one pass summarises each such predictor at
//! eight Chebyshev nodes around a first guess, and the summary at any power between them is a blend of those columns.

use std::cell::RefCell;
use std::sync::Arc;

use super::profile::{BOUND, LambdaEvidence, Profile};
use super::{Cohort, Regression, Stored};
use crate::design::{Design, Family, Layout, Node, Power, Structure, Values};
use crate::numeric::chebyshev::{nodes, shares};
use crate::numeric::kernels::extent;
use crate::numeric::search::{descend, root};
use crate::numeric::{Dd, Extent, Real};
use crate::summary::{Moments, Summarise, Summary};
use crate::{Error, Interval, Result};

/// What is known of the predictors' powers, at one level of confidence.
pub struct Joint {
    pub level: f64,
    pub intervals: Vec<Interval>,
    pub lambda: Option<LambdaEvidence>,
    /// Two fits for each power, at the ends of its interval given the powers before it. Their departures from the
    /// best fit add in quadrature, as the columns of a Cholesky factor of the powers' covariance do.
    pub neighbours: Vec<Regression>,
}

/// The summary of a design whose estimated predictors each have a column for every node.
struct Patch {
    spans: Vec<Extent>,
    structure: Arc<Structure>,
    layout: Layout,
    moments: Stored,
}

/// A point is the predictors' powers and then, if it is estimated, the response's.
pub struct PowerSearch<'a> {
    cohort: &'a Cohort<'a>,
    start: &'a Regression,
    patches: RefCell<Vec<Patch>>,
    /// The last fit, which serves every λ.
    recent: RefCell<Option<Regression>>,
    /// The first failure to read the data. Other failures only make a trial point infinitely bad.
    failure: RefCell<Option<Error>>,
}

impl<'a> PowerSearch<'a> {
    /// Groups up to this size are searched in memory.
    pub const SAMPLE: usize = 2_000;

    /// `start` is a fit of the design at any powers.
    pub fn new(cohort: &'a Cohort<'a>, start: &'a Regression) -> Self {
        Self { cohort, start, patches: RefCell::default(), recent: RefCell::default(), failure: RefCell::default() }
    }

    pub fn estimate(&self, level: f64) -> Result<Regression> {
        let count = self.start.design.powers.len();
        let (best, least) = self.lowest(&self.first_guess(), &[], false, 1e-8);
        let design = self.design_at(&best[..count]);
        let mut fit = Regression::from_summary(design.clone(), self.summary::<f64>(design.clone())?, None)?;
        if fit.needs_precision() {
            fit = Regression::from_summary(design.clone(), self.summary::<Dd>(design)?, None)?;
        }
        let allowance = Profile::allowance(level, fit.free_df());
        let ends = |axis, held: &[usize], allowance: f64| {
            [-1.0, 1.0].map(|side| self.end(&best, least, axis, held, side, allowance.ln()))
        };
        let interval = |axis, ends: &[Vec<f64>; 2]| {
            [0, 1].map(|side| Some(ends[side][axis]).filter(|end: &f64| end.abs() < BOUND))
        };
        let (mut intervals, mut neighbours) = (Vec::new(), Vec::new());
        for axis in 0..count {
            let free = ends(axis, &[], allowance);
            intervals.push(interval(axis, &free));
            for point in if axis == 0 { free } else { ends(axis, &(0..axis).collect::<Vec<_>>(), allowance) } {
                neighbours.push(self.fit_at(&point[..count], point.get(count).copied(), false)?);
            }
        }
        let lambda = (best.len() > count).then(|| {
            let rise = |lambda| (self.log_sse_at_lambda(&best[..count], lambda) - least).clamp(0.0, f64::MAX);
            LambdaEvidence::gather(
                level,
                fit.rows(),
                fit.free_df(),
                |allowance| interval(count, &ends(count, &[], allowance)),
                rise,
            )
        });
        fit.joint = Some(Joint { level, intervals, lambda, neighbours });
        self.finished(fit)
    }

    /// `value`, unless the data could not be read along the way.
    pub fn finished<T>(&self, value: T) -> Result<T> {
        self.failure.take().map_or(Ok(value), Err)
    }

    /// The least ln SSE at `lambda`, searching from the predictors' powers `near`.
    pub fn log_sse_at_lambda(&self, near: &[f64], lambda: f64) -> f64 {
        self.lowest(&[near, &[lambda]].concat(), &[near.len()], false, 1e-6).1
    }

    /// The best of a coarse scan of each power in turn, refined on the sample.
    fn first_guess(&self) -> Vec<f64> {
        let mut point = self.start.design.constants.powers.clone();
        let count = point.len();
        let mut best = (self.log_sse(&[&point[..], &[self.start.lambda()]].concat(), true), self.start.lambda());
        for axis in (0..count).chain(0..count) {
            for power in [0.0, 0.5, -1.0, 1.0, 2.0, -2.5, 3.5] {
                let mut trial = point.clone();
                trial[axis] = power;
                if let Some(fit) = self
                    .fit_at(&trial, None, true)
                    .ok()
                    .filter(|fit| self.is_comparable(fit, true) && fit.log_sse() < best.0 - 1e-9)
                {
                    (point, best) = (trial, (fit.log_sse(), fit.lambda()));
                }
            }
        }
        point.extend(self.start.design.response.estimates_lambda().then_some(best.1));
        self.lowest(&point, &[], true, 1e-4).0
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
        let rows = if on_sample { self.cohort.sample.len() as u64 } else { self.cohort.rows };
        let mut recent = self.recent.borrow_mut();
        if recent.as_ref().is_none_or(|fit| fit.design.constants.powers != powers || fit.totals.rows != rows) {
            *recent =
                self.fit_at(powers, Some(lambda), on_sample).ok().filter(|fit| self.is_comparable(fit, on_sample));
        }
        recent.as_ref().map_or(f64::INFINITY, |fit| fit.profile().log_sse(lambda).max(-700.0))
    }

    /// At an extreme power a column can vanish in rounding, which would make the fit another model's.
    fn is_comparable(&self, fit: &Regression, on_sample: bool) -> bool {
        fit.solver.rank() >= self.start.solver.rank() || (on_sample && !self.cohort.is_sampled_whole())
    }

    fn summary<T: Real>(&self, design: Design) -> Result<Summary<T>> {
        Ok(self.cohort.with_fitter(|fitter| fitter.fold(vec![Summarise::<T>::new(design)]))?.remove(0))
    }

    fn design_at(&self, powers: &[f64]) -> Design {
        let mut design = self.start.design.clone();
        design.constants.powers = powers.to_vec();
        design
    }

    fn fit_at(&self, powers: &[f64], lambda: Option<f64>, on_sample: bool) -> Result<Regression> {
        if self.start.solver.is_precise() {
            self.fit_in::<Dd>(powers, lambda, on_sample)
        } else {
            self.fit_in::<f64>(powers, lambda, on_sample)
        }
    }

    fn fit_in<T: Real>(&self, powers: &[f64], lambda: Option<f64>, on_sample: bool) -> Result<Regression> {
        let (design, layout) = (self.design_at(powers), &self.start.layout);
        if on_sample || self.cohort.is_sampled_whole() {
            let summary = self.cohort.sample.fold(&Summarise::<T>::new(design.clone()))?;
            let moments = Stored::new(Moments::new(&summary.products, &design, layout));
            return Ok(Regression::new(design, layout.clone(), summary.totals, moments, lambda));
        }
        let mut patches = self.patches.borrow_mut();
        let holds = |patch: &Patch| patch.spans.iter().zip(powers).all(|(span, &power)| span.holds(power));
        let index = match patches.iter().position(holds) {
            Some(index) => index,
            None => {
                self.failure.borrow().clone().map_or(Ok(()), Err)?;
                patches.push(
                    self.patch::<T>(&design).inspect_err(|error| *self.failure.borrow_mut() = Some(error.clone()))?,
                );
                patches.len() - 1
            }
        };
        let moments = patches[index].blend(&design, layout);
        Ok(Regression::new(design, layout.clone(), self.start.totals.clone(), moments, lambda))
    }

    fn patch<T: Real>(&self, design: &Design) -> Result<Patch> {
        let (mut structure, mut spans) = ((*design.structure).clone(), Vec::new());
        for (&variable, &around) in design.powers.iter().zip(&design.constants.powers) {
            let Some((power, of)) = design.variables[variable].power() else { continue };
            let values = extent(&of.evaluate::<f64>(&self.cohort.sample, &design.constants));
            let log = |x: f64| {
                if power.family == Family::BoxCox {
                    (x / power.scale(&design.constants).centre).ln().abs()
                } else {
                    x.abs().ln_1p()
                }
            };
            // Over this width, eight nodes give x^α to about 1e-8.
            let half_width = (0.7 / log(values.low).max(log(values.high))).min(2.0 * BOUND);
            let span = Extent { low: around - half_width, high: around + half_width };
            let column =
                |fixed| (String::new(), Node::Power(Power { fixed, estimated: None, ..power }, Box::new(of.clone())));
            structure.variables[variable].values = Values::Numeric(nodes(span).map(column).into());
            spans.push(span);
        }
        if structure.strand_count() > crate::limits::WIDTH {
            return Err(crate::design::too_wide());
        }
        let structure = Arc::new(structure.arranged());
        let layout = Layout::new(&structure, self.start.layout.levels.clone())?;
        let summary =
            self.summary::<T>(Design { structure: structure.clone(), constants: design.constants.clone() })?;
        Ok(Patch {
            moments: Stored::new(Moments::new(&summary.products, &structure, &layout)),
            spans,
            structure,
            layout,
        })
    }
}

impl Patch {
    /// The moments of `design`, whose powers lie within the spans.
    fn blend(&self, design: &Design, layout: &Layout) -> Stored {
        let shares: Vec<_> =
            self.spans.iter().zip(&design.constants.powers).map(|(&span, &power)| shares(span, power)).collect();
        let destination = |column| {
            let Some((term, mut parts)) = self.layout.parts(&self.structure, column) else { return (0, 1.0) };
            let mut share = 1.0;
            for (variable, node) in &mut parts {
                if let Some(axis) = design.powers.iter().position(|estimated| estimated == variable) {
                    share *= shares[axis][std::mem::take(node)];
                }
            }
            (layout.column(design, term, &parts), share)
        };
        let destinations: Vec<_> = (0..self.layout.width).map(destination).collect();
        match &self.moments {
            Stored::Double(moments) => Stored::Double(moments.blend(layout.width, &destinations)),
            Stored::DoubleDouble(moments) => Stored::DoubleDouble(moments.blend(layout.width, &destinations)),
        }
    }
}

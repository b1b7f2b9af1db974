//! The power of a Box-Cox link, and the profile around it (Pregibon 1980).
//!
//! Each power has a fit of its own. At that fit the profile's slope is the deviance's with the coefficients held, so a
//! few fits give the whole profile by cubics.

use super::fisher::{Aim, Fisher, Guess, Optimum};
use super::{Fitter, GroupRows};
use crate::design::Scale;
use crate::fit::{BOUND, LinkKnot};
use crate::linear::Stored;
use crate::numeric::Ordered;
use crate::numeric::kernels::zip;
use crate::numeric::search::root;
use crate::{Error, Result};

/// Fits at some powers, on one set of rows.
pub struct LinkSearch<'a> {
    fitter: Fitter<'a>,
    fisher: &'a Fisher,
    rows: f64,
    probe: f64,
    from: Guess,
    /// In the order in which they were made.
    fits: Vec<AtPower>,
    best: Option<(f64, Optimum)>,
}

#[derive(Clone)]
struct AtPower {
    lambda: f64,
    objective: f64,
    slope: f64,
    is_at_edge: bool,
    moments: Option<Stored>,
    guess: Guess,
}

impl<'a> LinkSearch<'a> {
    /// A search from the fit `from`, for responses whose logarithms range over `log_range`.
    pub fn new(fitter: Fitter<'a>, fisher: &'a Fisher, rows: usize, from: Guess, log_range: f64) -> Self {
        Self { fitter, fisher, rows: rows as f64, probe: 1e-4 / log_range.max(0.1), from, fits: Vec::new(), best: None }
    }

    /// The likeliest power, the fit there and the knots of the profile.
    pub fn run(
        group: &GroupRows<'_>,
        fisher: &Fisher,
        from: Guess,
        log_range: f64,
    ) -> Result<(f64, Optimum, Vec<LinkKnot>)> {
        let (mut start, mut step, mut from, mut may_be_flat) = (0.0, 0.25, from, true);
        if !group.is_sampled_whole() && group.sample.len() > 20 * fisher.layout.width {
            group.with_rows(&group.sample, |fitter| {
                let mut search = LinkSearch::new(fitter, fisher, group.sample.len(), from.clone(), log_range);
                may_be_flat = search.is_flat()?;
                if !may_be_flat {
                    search.minimise(0.0, step, 1e-3)?;
                    (start, step) = (search.lowest().lambda, search.standard_error().min(step));
                    let rough = search.fisher_at(start).best(fitter, from.clone(), Aim::Rough)?;
                    from = if rough.has_converged { rough.guess } else { from.clone() };
                }
                Ok::<_, Error>(())
            })?;
        }
        group.with_fitter(|fitter| {
            let mut search = LinkSearch::new(fitter, fisher, group.rows as usize, from, log_range);
            if may_be_flat && search.is_flat()? {
                let message =
                    "every link gives the same fit here, as it does where each group of rows has a mean of its own";
                return Err(Error::new(message).with_hint("leave the link out"));
            }
            let is_cheap = group.is_sampled_whole();
            search.minimise(start, step, if is_cheap { 1e-7 } else { 2e-3 * step })?;
            let mut knots = search.trace(is_cheap)?;
            // The way out from one valley can lead down into another.
            if let Some(lower) =
                knots.iter().find(|knot| knot.rise[0] < -1e-3 * search.unit()).map(|_| search.lowest().lambda)
            {
                search.minimise(lower, 0.1, 1e-7)?;
                knots = search.trace(is_cheap)?;
            }
            let (lambda, optimum) = search.best.expect("some power was tried");
            Ok((lambda, optimum, knots))
        })
    }

    fn fisher_at(&self, lambda: f64) -> Fisher {
        Fisher { scale: Scale { lambda, ..self.fisher.scale }, probe: Some(self.probe), ..self.fisher.clone() }
    }

    /// The least of minus twice the log-likelihood at a power, up to a constant and in the deviance's unit.
    pub fn objective_at(&mut self, lambda: f64) -> Result<f64> {
        self.at(lambda).map(|fit| fit.objective)
    }

    /// The fit at a power, whose steps start from the line through the two nearest.
    fn at(&mut self, lambda: f64) -> Result<AtPower> {
        let mut near: Vec<_> = self.fits.iter().filter(|fit| fit.objective.is_finite()).collect();
        near.order_by(|a, b| (a.lambda - lambda).abs().total_cmp(&(b.lambda - lambda).abs()));
        let from = match near[..] {
            [known, ..] if known.lambda == lambda => return Ok(known.clone()),
            [a, b, ..]
                if (lambda - a.lambda).abs() <= 3.0 * (b.lambda - a.lambda).abs()
                    && self.fisher.design.offsets.is_empty() =>
            {
                let share = (lambda - a.lambda) / (b.lambda - a.lambda);
                // A coefficient on its way to infinity follows no line.
                let along = |a: f64, b: f64| if (b - a).abs() < a.abs() + 1.0 { a + share * (b - a) } else { a };
                Guess { coefficients: zip(&a.guess.coefficients, &b.guess.coefficients, along), ..a.guess }
            }
            [nearest, ..] => nearest.guess.clone(),
            [] => self.from.clone(),
        };
        let optimum = self.fisher_at(lambda).best(self.fitter, from, Aim::Usual)?;
        // Where a mean is all but 0 or infinite, the probe oversteps it, and the chord from the nearest fit must serve.
        let chord = near.first().map_or(0.0, |other| (optimum.objective - other.objective) / (lambda - other.lambda));
        let probed = optimum.found.scored.change / (2.0 * self.probe);
        let slope = if optimum.has_converged && !probed.is_finite() { chord } else { probed };
        let objective = if (optimum.objective + slope).is_finite() { optimum.objective } else { f64::INFINITY };
        let is_at_edge = optimum.found.scored.nearest.is_some_and(|(gap, _)| gap < 1e-3 * self.fisher.unit());
        let is_small = self.rows <= 5_000.0 && self.fisher.layout.width <= 50;
        let moments = is_small.then(|| optimum.found.moments.clone());
        let fit = AtPower { lambda, objective, slope, is_at_edge, moments, guess: optimum.guess.clone() };
        // Near the bottom the objectives differ by less than their rounding, and the slopes tell which is nearer.
        let is_better = |best: &AtPower| match (objective - best.objective).abs() < 1e-6 * self.unit() {
            true => slope.abs() < best.slope.abs(),
            false => objective < best.objective,
        };
        if self.best.is_none() || is_better(self.lowest()) {
            self.best = Some((lambda, optimum));
        }
        self.fits.push(fit.clone());
        Ok(fit)
    }

    fn lowest(&self) -> &AtPower {
        let is_best = |fit: &&AtPower| self.best.as_ref().is_some_and(|(lambda, _)| *lambda == fit.lambda);
        self.fits.iter().find(is_best).expect("some power was tried")
    }

    /// The rise in the objective that is one in minus twice the log-likelihood, roughly.
    fn unit(&self) -> f64 {
        let conditional = self.fisher.conditional;
        let has_scale = conditional.has_free_scale();
        let least = self.best.as_ref().map(|(_, best)| best.objective).filter(|least| has_scale && least.is_finite());
        least.map_or(1.0, |least| least / self.rows + 1e-20 * self.fisher.unit())
    }

    fn is_flat(&mut self) -> Result<bool> {
        let (first, second) = (self.at(0.0)?, self.at(-0.25)?);
        let rounding = 1e-6 * self.unit() + 1e-11 * first.objective.abs();
        Ok((first.objective - second.objective).abs() < rounding
            && first.slope.abs().max(second.slope.abs()) < 1e4 * rounding)
    }

    /// Walks downhill from `start` until the slope turns, and then closes in on its root.
    fn minimise(&mut self, start: f64, mut step: f64, tolerance: f64) -> Result<()> {
        let mut here = self.at(start)?;
        let side = -here.slope.signum();
        while here.objective.is_finite() && here.lambda * side < BOUND && step > tolerance {
            let next = self.at((here.lambda + side * step).clamp(-BOUND, BOUND))?;
            if next.objective.is_finite() && next.slope * side >= 0.0 {
                let mut outcome = Ok(());
                let slope = |lambda: f64| {
                    self.at(lambda).map_or_else(
                        |error| {
                            outcome = Err(error);
                            0.0
                        },
                        |fit| fit.slope,
                    )
                };
                root(slope, (here.lambda, here.slope), (next.lambda, next.slope), tolerance);
                return outcome;
            }
            match next.objective <= here.objective {
                true => (here, step) = (next, (2.0 * step).min(1.0)),
                false => step /= 4.0,
            }
        }
        Ok(())
    }

    /// From the slopes at the best power and at the nearest that is clearly another.
    fn standard_error(&self) -> f64 {
        let best = self.lowest();
        let apart = self
            .fits
            .iter()
            .filter(|fit| fit.objective.is_finite() && fit.objective - best.objective > 0.01 * self.unit());
        let nearest = apart.min_by(|a, b| a.objective.total_cmp(&b.objective));
        nearest.map_or(1.0, |other| {
            (other.lambda - best.lambda).abs() * (self.unit() / (other.objective - best.objective)).sqrt()
        })
    }

    /// Fits to either side of the best, as far as any interval could reach, and at the powers that are tested. Where
    /// the rows are so many that a fit is dear, the profile is so near a parabola that few are needed.
    fn trace(&mut self, is_cheap: bool) -> Result<Vec<LinkKnot>> {
        let (best, error, unit) = (self.lowest().clone(), self.standard_error(), self.unit());
        // Overdispersed counts get robust errors, whose interval is wider by the root of this.
        let counts = self.best.as_ref().filter(|_| !self.fisher.conditional.has_free_scale());
        let dispersion = counts.map_or(1.0, |(_, own)| own.found.scored.deviance / self.rows).max(1.0);
        let mut fits = vec![best.clone()];
        for side in [-1.0, 1.0] {
            let (mut last, mut step) =
                (best.clone(), (error * if is_cheap { 0.5 } else { 2.5 * dispersion.sqrt() }).min(0.25));
            while last.lambda * side < BOUND
                && last.objective - best.objective < dispersion * unit * if is_cheap { 80.0 } else { 4.0 }
            {
                step *= if last.objective - best.objective > 8.0 * unit
                    || step < 0.05 * (last.lambda - best.lambda).abs()
                {
                    1.6
                } else {
                    1.0
                };
                last = self.at((last.lambda + side * step).clamp(-BOUND, BOUND))?;
                fits.push(last.clone());
            }
        }
        for tested in [0.0, 1.0] {
            if fits.iter().all(|fit| (fit.lambda - tested).abs() > 0.05 * error.min(0.5)) {
                fits.push(self.at(tested)?);
            }
        }
        fits.retain(|fit| fit.objective.is_finite());
        fits.order_by(|a, b| a.lambda.total_cmp(&b.lambda));
        let knot = |fit: AtPower| LinkKnot {
            lambda: fit.lambda,
            rise: [fit.objective - best.objective, fit.slope],
            coefficients: fit.guess.coefficients,
            is_at_edge: fit.is_at_edge,
            moments: fit.moments,
        };
        Ok(fits.into_iter().map(knot).collect())
    }
}

//! The best fit of a model with `variance()` at one power of the response.
//!
//! Each pass gives the least-squares fit under the current weights and Newton's step for the weights. The mean's
//! parameters and the variance's are nearly orthogonal, so that converges quickly, and so do turns with the predictors'
//! powers.

use std::sync::Arc;

use super::reweighting::{Trial, descend, tolerance};
use super::spread::{SpreadColumns, SpreadScores};
use super::{Fitter, GroupRows, PowerSearch, least_squares};
use crate::design::{Design, Spread};
use crate::fit::{Estimate, Evaluator, Regression, height_and_slope};
use crate::linear::Stored;
use crate::moments::{Summarise, Summary, shifted};
use crate::numeric::kernels::zip;
use crate::numeric::{Dd, Real};
use crate::{Error, Result, words};

/// The best fit at one power.
#[derive(Clone)]
pub struct Node {
    pub fit: Regression,
    /// The coefficients of the mean and then of the variance, one step further on than the fit is.
    pub parameters: Vec<f64>,
    /// ln SSE, as it compares across powers, and its slope.
    pub height: [f64; 2],
}

#[derive(Clone, Copy)]
pub struct Weighted<'a> {
    pub group: &'a GroupRows<'a>,
    /// A fit of the same model under any weights.
    pub start: &'a Regression,
    pub columns: &'a SpreadColumns,
    pub estimates_lambda: bool,
}

/// The coefficients of `fit`, and then those of a spread.
pub fn parameters_of(fit: &Regression, spread: &[f64]) -> Vec<f64> {
    fit.estimate.coefficients.iter().map(|coefficient| coefficient.0).chain(spread.iter().copied()).collect()
}

impl Weighted<'_> {
    /// The distance in λ over which the profile's shape changes.
    pub fn width(&self) -> f64 {
        (1.0 / self.start.profile().log_range).min(1.0)
    }

    /// The best fit at `lambda`, or why there is none. It starts from the coefficients of a `spread` and from a fit
    /// `near` it. With the `least` ln SSE so far, it is only a point of the profile, and is found to a share of its
    /// height above that.
    pub fn node(
        &self,
        fitter: Fitter<'_>,
        lambda: f64,
        near: &Regression,
        spread: &[f64],
        least: Option<f64>,
    ) -> Result<Result<Node>> {
        const TURNS: usize = 200;
        if near.design.powers.is_empty() {
            return self.at_fixed_powers(fitter, lambda, parameters_of(&near.clone().at(Some(lambda)), spread), least);
        }
        let (mut near, mut spread) = (near.clone(), spread.to_vec());
        for _ in 0..TURNS {
            (near.design.spread, near.variance) = (Some(Arc::new(self.columns.spread(&spread))), None);
            let powered = PowerSearch::new(self.group, &near).at_lambda(&near.design.constants.powers, lambda)?;
            let outcome = Weighted { start: &powered, ..*self }.at_fixed_powers(
                fitter,
                lambda,
                parameters_of(&powered, &spread),
                least,
            )?;
            let Ok(node) = outcome else { return Ok(outcome) };
            let gain = powered.rows() * (powered.profile().relative(lambda).ln() - node.height[0]);
            if gain < least.map_or(1e3 * tolerance(powered.rows()), |_| 1e-5).clamp(1e-8, 1e-3) {
                return Ok(Ok(node));
            }
            (spread, near) = (node.parameters[powered.layout.width..].to_vec(), node.fit);
        }
        Ok(Err(unsettled(None)))
    }

    /// The same with the predictors' powers of the start.
    fn at_fixed_powers(
        &self,
        fitter: Fitter<'_>,
        lambda: f64,
        parameters: Vec<f64>,
        least: Option<f64>,
    ) -> Result<Result<Node>> {
        let is_precise =
            self.start.information.is_precise() && self.start.likelihood.rounding_growth(self.start.lambda()) > 1e5;
        let rows = std::cell::Cell::new(self.start.rows());
        let trial = |parameters: &[f64]| {
            // Weights that lie far apart leave `f64` sums too few digits for the heaviest rows.
            let trial = if is_precise || self.columns.reach(&parameters[self.start.layout.width..]) > 3.0 {
                self.trial::<Dd>(fitter, lambda, parameters)
            } else {
                self.trial::<f64>(fitter, lambda, parameters)
            };
            trial.inspect(|trial| rows.set(trial.found.rows()))
        };
        let standardiser = self.start.likelihood.standardiser(lambda).0;
        let allowed = |objective: f64| {
            least.map_or(tolerance(rows.get()), |least| {
                let rise = (objective + rows.get() * ((rows.get() * standardiser).ln() - least)).max(0.0);
                (1e4 * tolerance(rows.get())).min(0.01).max(1e-6 * rise * (rows.get() / 1e4).min(100.0))
            })
        };
        let descent = descend(parameters, allowed, trial)?;
        let Trial { step, gain, found: fit, .. } = descent.last;
        let parameters = zip(&descent.parameters, &step, |parameter, step| parameter + step);
        // A sample may lack a level, and so a column.
        let is_whole = fit.deviance > 0.0 && fit.information.rank() >= self.start.information.rank();
        let is_sound = descent.has_converged && (is_whole || fit.totals.rows < self.start.totals.rows);
        Ok(if is_sound {
            Ok(self.node_of(fit, parameters, gain))
        } else {
            Err(unsettled(fit.design.spread.as_deref()))
        })
    }

    pub fn node_of(&self, fit: Regression, parameters: Vec<f64>, gain: f64) -> Node {
        let [height, slope] = match self.estimates_lambda {
            true => height_and_slope(&*fit.likelihood, fit.lambda(), 0.005 * self.width()),
            false => [fit.profile().relative(fit.lambda()).ln(), 0.0],
        };
        Node { height: [height - gain / fit.rows(), slope], fit, parameters }
    }

    /// One pass: the likelihood of `parameters`, the least-squares fit under their weights, and the step for both.
    fn trial<T: Real>(&self, fitter: Fitter<'_>, lambda: f64, parameters: &[f64]) -> Result<Trial<Regression>> {
        let (start, (coefficients, spread)) = (self.start, parameters.split_at(self.start.layout.width));
        let spread = self.columns.spread(spread);
        let design = Design { spread: Some(Arc::new(spread.clone())), ..start.design.clone() };
        let estimate = Estimate {
            coefficients: Dd::widen(coefficients.into()).into_owned(),
            ..start.likelihood.estimate_at(lambda)
        };
        let mean = Evaluator {
            estimate,
            design: Design { spread: None, ..design.clone() },
            precise: T::PRECISE,
            ..start.evaluator()
        };
        let (summary, sums) = fitter.fold((
            Summarise::<T>::new(design.clone()),
            SpreadScores { mean, spread: spread.clone(), is_restored: false },
        ))?;
        let range = sums.range;
        let Trial { objective, step, gain, found: squares } = self.columns.newton(&spread, sums);
        let fit = self.fit_of(design, summary, lambda);
        let moved: Vec<_> = fit.estimate.coefficients.iter().zip(coefficients).map(|(new, old)| new.0 - old).collect();
        // The fall in the sum of squares is lost in rounding before the step is, and the step alone overstates it.
        let sizes = moved.iter().enumerate().map(|(column, step)| step * step * fit.information.diagonal(column));
        let own_gain = fit.rows() * (sizes.sum::<f64>() / squares).min((squares / fit.deviance).ln()).max(0.0);
        // Variances so far apart mean that some rows are being fitted exactly, where the likelihood has no bound.
        // Without factors they may range half as far again, since calibration standards can span many decades.
        let objective = if range.width() < WIDEST * if spread.design.crossings.is_empty() { 1.5 } else { 1.0 } {
            objective
        } else {
            f64::NAN
        };
        Ok(Trial { objective, step: [moved, step].concat(), gain: gain + own_gain, found: fit })
    }

    /// The weighted fit, on the working scale and with the shifts of the start, so that all the fits' coefficients
    /// compare.
    fn fit_of<T: Real>(&self, design: Design, mut summary: Summary<T>, lambda: f64) -> Regression {
        let Regression { layout, information, totals, .. } = self.start;
        summary.totals.log_values = totals.log_values * Dd::of(summary.totals.rows as f64 / totals.rows as f64);
        summary.totals.base = totals.base;
        let moments = Stored::new(shifted(&design, layout, information.shift(), summary.products));
        Regression::new(least_squares(design, layout.clone(), summary.totals, moments), Some(lambda))
    }

    /// The node, summarised again in double-double if its sums have lost digits that matter.
    pub fn polished(&self, fitter: Fitter<'_>, node: &Node) -> Result<Regression> {
        if !node.fit.needs_precision() {
            return Ok(node.fit.clone());
        }
        let summary = fitter.fold(vec![Summarise::<Dd>::new(node.fit.design.clone())])?.remove(0);
        Ok(self.fit_of(node.fit.design.clone(), summary, node.fit.lambda()))
    }
}

/// The error for a search that ended at `spread` without converging.
pub fn unsettled(spread: Option<&Spread>) -> Error {
    let vanishing = spread.and_then(vanishing_part);
    let cause = vanishing.map_or("the model for the variance does not converge".into(), |part| {
        format!("the rows {part} can be fitted exactly, so their variance would be zero")
    });
    Error::new(cause).with_hint("give variance() fewer terms, or merge its small levels")
}

/// The widest range of the log-variances, which is a factor of ten million in the spread.
const WIDEST: f64 = 32.0;

/// The level whose variance has run toward zero, as a clause, if one has.
fn vanishing_part(Spread { design, layout, coefficients, .. }: &Spread) -> Option<String> {
    let single = |(term, columns): (&crate::design::Term, &std::ops::Range<usize>)| {
        let variable = term.parts.first().filter(|_| term.parts.len() == 1)?.variable;
        let logs: Vec<_> = std::iter::once(0.0).chain(coefficients[columns.clone()].iter().copied()).collect();
        let (least, levels) =
            ((0..logs.len()).min_by(|&a, &b| logs[a].total_cmp(&logs[b]))?, layout.levels[variable].labels());
        let is_vanishing = levels.len() == logs.len() && logs.iter().any(|log| log - logs[least] > WIDEST / 3.0);
        is_vanishing.then(|| format!("where {} is {}", design.variables[variable].label, words::quoted(&levels[least])))
    };
    design.terms.iter().zip(&layout.terms).find_map(single)
}

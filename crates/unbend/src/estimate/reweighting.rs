//! The loop of every estimator that reweights: take the step that a pass proposes, and halve it while it makes things
//! worse.

use super::{Fitter, GroupRows};
use crate::Result;
use crate::numeric::kernels::zip;

/// What a pass finds at one value of the parameters.
pub struct Trial<F> {
    /// Minus twice the log-likelihood, up to a constant. It is not finite where the parameters are impossible.
    pub objective: f64,
    /// The step to take, and how much the objective would fall by if it were a parabola.
    pub step: Vec<f64>,
    pub gain: f64,
    pub found: F,
}

/// Where the loop ended.
pub struct Descent<F> {
    pub parameters: Vec<f64>,
    pub last: Trial<F>,
    pub has_converged: bool,
}

/// The gain under which parameters are as good as the best for so many rows: right to about seven digits, or to a
/// hundredth of their standard errors where the rows are so many that a pass is dear.
pub fn tolerance(rows: f64) -> f64 {
    (1e-14 * rows * (rows / 1e4).powi(2).max(1.0)).min(1e-4)
}

/// The most passes that a descent is given.
pub const PASSES: usize = 1_000;

/// Steps from `start` until the gain that is left is under `tolerance`, which may grow with the objective.
pub fn descend<F>(
    start: Vec<f64>,
    tolerance: impl Fn(f64) -> f64,
    mut trial: impl FnMut(&[f64]) -> Result<Trial<F>>,
) -> Result<Descent<F>> {
    descend_from(trial(&start)?, start, PASSES, tolerance, trial)
}

/// The same in so many `passes`, where the first trial has been made.
pub fn descend_from<F>(
    first: Trial<F>,
    start: Vec<f64>,
    passes: usize,
    tolerance: impl Fn(f64) -> f64,
    mut trial: impl FnMut(&[f64]) -> Result<Trial<F>>,
) -> Result<Descent<F>> {
    let (mut last, mut parameters, mut share) = (first, start, 1.0);
    for _ in 0..passes {
        if last.gain <= tolerance(last.objective) || !(last.objective + last.gain).is_finite() || share < 1e-9 {
            break;
        }
        let moved = zip(&parameters, &last.step, |parameter, step| parameter + share * step);
        let next = trial(&moved)?;
        // Near the end the objective changes by less than its rounding, and only the gain shows progress.
        let is_within_rounding =
            next.objective - last.objective < 1e-9 * last.objective.abs().max(1.0) && next.gain < last.gain;
        if (next.objective < last.objective || is_within_rounding) && next.gain.is_finite() {
            (parameters, last, share) = (moved, next, (2.0 * share).min(1.0));
        } else {
            share /= 2.0;
        }
    }
    // No step helps any more once the gain is down to the noise in the sums.
    let allowed = tolerance(last.objective).max(if share < 1e-9 { 1e-6 } else { 0.0 });
    Ok(Descent { has_converged: last.objective.is_finite() && last.gain <= allowed, parameters, last })
}

impl GroupRows<'_> {
    /// Where `descent` ends on all the rows, from zeros or, if the rows are many, from where it ends on a sample of
    /// them.
    pub(super) fn descend_from_sample<F>(
        &self,
        parameters: usize,
        descent: impl Fn(Fitter<'_>, Vec<f64>) -> Result<Descent<F>>,
    ) -> Result<Descent<F>> {
        let zeros = || vec![0.0; parameters];
        // With few rows for each parameter, the sample's end would be no nearer than zero is.
        let has_guide = !self.is_sampled_whole() && self.sample.len() > 50 * parameters;
        let guess = has_guide.then(|| self.with_rows(&self.sample, |fitter| descent(fitter, zeros()))).transpose()?;
        let guided = guess
            .filter(|guess| guess.has_converged)
            .map(|guess| self.with_fitter(|fitter| descent(fitter, guess.parameters)));
        guided
            .transpose()?
            .filter(|end| end.has_converged)
            .map_or_else(|| self.with_fitter(|fitter| descent(fitter, zeros())), Ok)
    }
}

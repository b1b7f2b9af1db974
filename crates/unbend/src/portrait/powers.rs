//! What other powers of the response would give.

use super::residuals::{envelope, normal_scores};
use super::smoother::smooth;
use super::{Drawn, Frame, FrameDot, PowerProfile, ResidualPlots, Sweep, residual_plots};
use crate::Result;
use crate::fit::{BOUND, Evaluator, Regression, closed};
use crate::inference::{Lambda, Profiled};
use crate::numeric::Extent;
use crate::numeric::kernels::{all_finite, extent};

/// The powers worth plotting: 0, 1, and the interval with room around it.
pub fn power_grid(lambda: &Lambda) -> Extent {
    let crate::numeric::Extent { low, high } = closed(lambda.ci);
    let room = (0.6 * (high - low)).max(0.35);
    Extent { low: (low - room).clamp(-BOUND, -0.25), high: (high + room).clamp(1.25, BOUND) }
}

/// `None` if some power fits perfectly.
pub fn power_profile(regression: &Regression, profiled: &Profiled) -> Option<PowerProfile> {
    let (lambda, greatest) = (profiled.lambda.clone()?, crate::numeric::finite(regression.log_likelihood())?);
    let mut curve: Vec<_> =
        profiled.profile.iter().filter_map(|point| Some([point.lambda, point.log_likelihood? - greatest])).collect();
    curve.insert(curve.partition_point(|point| point[0] < lambda.estimate), [lambda.estimate, 0.0]);
    // The score test of robust errors cuts the curve at no one height.
    let cut = regression
        .sandwich
        .is_none()
        .then(|| -0.5 * regression.rows() * regression.allowance(profiled.about.level, regression.free_df()).ln());
    Some(PowerProfile { lambda, curve, cut })
}

/// The residual plots of `regression` at the power 1, which leaves its response as it is.
pub fn untransformed(drawn: &Drawn<'_>, regression: &Regression, level: f64) -> Result<Option<ResidualPlots>> {
    let evaluator = Evaluator {
        estimate: regression.likelihood.estimate_at(1.0),
        deviance: regression.deviance_at(1.0),
        ..regression.evaluator()
    };
    let (scale, response) = (evaluator.estimate.scale, regression.design.response.fixed_label.to_string());
    let mut plots = residual_plots(drawn, &evaluator, &evaluator.evaluate(&drawn.block)?, response, level);
    // At the power 1 Box-Cox still subtracts 1.
    let shift = scale.invert(&[0.0])[0] - scale.origin();
    if let Some(ResidualPlots { against_fits, .. }) = &mut plots {
        against_fits.dots.iter_mut().for_each(|dot| dot.x += shift);
        against_fits.smoother.iter_mut().for_each(|point| point[0] += shift);
    }
    Ok(plots)
}

/// The residuals of about `size` rows at evenly spaced powers and at the best one. Predictors keep their own powers.
pub fn sweep(
    drawn: &Drawn<'_>,
    regression: &Regression,
    lambda: &Lambda,
    size: usize,
    level: f64,
) -> Result<Option<Sweep>> {
    let mut kept = drawn.thinned(size);
    kept.retain(|&row| drawn.evaluated.leverages[row as usize] < 1.0);
    if kept.is_empty() {
        return Ok(None);
    }
    let (block, evaluator) = (drawn.block.gather(&kept), regression.evaluator());
    let (evaluated, bases) = (evaluator.evaluate(&block)?, regression.design.response_rows::<f64>(&block)?.base);
    let per_unit = if lambda.estimate.abs() > 1.75 { 4.0 } else { 10.0 };
    let mut powers: Vec<_> = (-20..=20).map(|step| f64::from(step) / per_unit).collect();
    if !powers.contains(&lambda.estimate) {
        powers.insert(powers.partition_point(|&power| power < lambda.estimate), lambda.estimate);
    }
    let estimates: Vec<_> = powers.iter().map(|&power| regression.likelihood.estimate_at(power)).collect();
    let fits = evaluator.project(&block, &estimates.iter().collect::<Vec<_>>(), false)?.fits;
    let mut frames = Vec::new();
    for ((power, estimate), fits) in powers.into_iter().zip(&estimates).zip(fits) {
        let (sigma, values) =
            ((regression.likelihood.deviance(power).0 / evaluator.df).sqrt(), estimate.scale.apply(&bases));
        let studentized = |row: usize| {
            evaluated.roots[row] * (values[row] - fits[row]) / (sigma * (1.0 - evaluated.leverages[row]).sqrt())
        };
        let residuals: Vec<_> = (0..block.len()).map(studentized).collect();
        if !all_finite(&residuals) || regression.is_perfect_at(power) {
            continue;
        }
        let (span, scores) = (extent(&fits), normal_scores(&residuals));
        let dot = |row: usize| FrameDot {
            row: block.rows[row],
            fit: if span.width() > 0.0 { (fits[row] - span.low) / span.width() } else { 0.5 },
            residual: residuals[row],
            score: scores[row],
        };
        let dots: Vec<_> = (0..block.len()).map(dot).collect();
        frames.push(Frame {
            lambda: power,
            plausible: lambda.allows(power),
            smoother: smooth(dots.iter().map(|dot| [dot.fit, dot.residual]).collect()),
            dots,
        });
    }
    let best = frames.iter().position(|frame| frame.lambda == lambda.estimate);
    Ok(best.map(|best| Sweep { frames, best, envelope: envelope(block.len() as f64, level) }))
}

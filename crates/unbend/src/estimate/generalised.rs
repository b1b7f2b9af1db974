//! The estimator of a generalised model, which starts from least squares on the link's scale.

use std::sync::Arc;

use super::fisher::{Aim, Fisher, Guess, Optimum};
use super::link_power::LinkSearch;
use super::separation::{self, Settled};
use super::shape::likeliest_weighted_shape;
use super::submodels::null_deviance;
use super::{Fitter, GroupRows, least_squares};
use crate::design::{Family, Scale};
use crate::fit::{Conditional, GlmFit, Regression, Sampling};
use crate::linear::{Meat, Stored};
use crate::moments::{Extra, Moments};
use crate::numeric::kernels::{add_scaled, dot};
use crate::numeric::{Dd, Real, finite};
use crate::{Error, Result};

/// The fit, given the least-squares one to the link of each response.
pub fn generalised(group: &GroupRows<'_>, start: &Regression, conditional: Conditional) -> Result<Regression> {
    reject_constant(start, conditional.family)?;
    let response = &start.design.response;
    let centre = start.totals.mean_log().exp();
    let scale =
        response.family.map_or(Scale::IDENTITY, |family| Scale::power(family, response.lambda.unwrap_or(0.0), centre));
    let mut fisher = Fisher::new(start, conditional, scale);
    let mut from = Guess { coefficients: start.estimate.coefficients.iter().map(|own| own.0).collect(), alpha: 0.0 };
    if response.family.is_some() && start.spans_constant {
        add_scaled(&mut from.coefficients, -centre.ln(), &fisher.constant);
        fisher.level -= centre.ln();
    }
    let (optimum, knots) = match response.estimates_lambda() {
        true => {
            let (lambda, optimum, knots) = LinkSearch::run(group, &fisher, from, start.profile().log_range)?;
            fisher.scale.lambda = lambda;
            (optimum, knots)
        }
        false => (fisher.optimum(group, from)?, Vec::new()),
    };
    let Settled { fisher, optimum, mut fit, limits } =
        group.with_fitter(|fitter| settle(fitter, start, fisher, optimum))?;
    let (scored, totals) = (&optimum.found.scored, start.totals.responses.unwrap_or_default());
    let rounding = 1e-20 * fisher.size();
    let is_perfect = scored.pearson <= rounding || start.df() <= 0.0;
    let deviance = if is_perfect { 0.0 } else { scored.deviance };
    let (shape, of_dispersion) = match conditional.family {
        Family::Gamma if is_perfect => (None, f64::NAN),
        Family::Gamma => {
            likeliest_weighted_shape(group, start, deviance).map(|(shape, height)| (Some(shape), height))?
        }
        _ if conditional.sampling == Sampling::Fractions => (None, f64::NAN),
        _ => (None, scored.theta[0] - 0.5 * deviance),
    };
    let conditional = Conditional { alpha: optimum.guess.alpha, ..fisher.conditional };
    let glm = GlmFit {
        null_deviance: null_deviance(group, &Fisher { conditional, ..fisher }, &totals)?,
        log_likelihood: finite(totals.saturated + of_dispersion),
        sums: scored.dispersion,
        rounding: rounding + 1e3 * optimum.gain * f64::from(is_perfect),
        conditional,
        deviance,
        shape,
        limits,
        knots,
    };
    fit.deviance = if is_perfect { 0.0 } else { scored.pearson };
    let mut fit = fit.with_glm(Some(Arc::new(glm)));
    if response.estimates_lambda() {
        fit.scan = fit.profile().scan();
    }
    Ok(fit)
}

fn reject_constant(start: &Regression, family: Family) -> Result<()> {
    let (range, response) = (start.totals.original, &start.design.response);
    if range.high > 0.0 && (range.low < 1.0 || family != Family::Binomial) {
        return Ok(());
    }
    let value = if range.high > 0.0 { "1" } else { "0" };
    let message =
        format!("{} is {value} in every row used, so {} has no finite fit", response.original_label, response.label);
    Err(Error::new(message).with_hint("a model needs rows in which the response differs"))
}

/// Takes an optimum as far as it must go to be trusted: to its limit where rows are fitted ever better, and into
/// double-double where the weights leave the information ill-conditioned.
fn settle(fitter: Fitter<'_>, start: &Regression, mut fisher: Fisher, mut optimum: Optimum) -> Result<Settled> {
    if separation::is_suspect(start, &fisher, &optimum) && optimum.gain > 1e-11 * fisher.unit() {
        optimum = fisher.best(fitter, optimum.guess, Aim::Limit)?;
    }
    loop {
        let exact = separation::without_exact_rows(fitter, start, &fisher, &optimum)?;
        let (own, found) = exact.as_ref().map_or((&fisher, &optimum.found), |(own, found)| (own, found));
        let fit = working_fit(start, own, &optimum.guess, found.moments.clone(), found.scored.pearson);
        if !fisher.is_precise && optimum.objective.is_finite() && (found.is_doubtful || conditioning(&fit) > 4e6) {
            fisher.is_precise = true;
            let aim = if exact.is_some() { Aim::Limit } else { Aim::Usual };
            optimum = fisher.best(fitter, optimum.guess, aim)?;
            continue;
        }
        if let Some((own, found)) = exact {
            (fisher, optimum.found) = (own, found);
        }
        return separation::judged(start, fisher, optimum, fit);
    }
}

/// The largest factor by which the other columns inflate the variance of one's coefficient.
fn conditioning(fit: &Regression) -> f64 {
    let information = &fit.information;
    let inflation = |column: usize| information.diagonal(column) * information.inverse().get(column, column).0;
    (0..fit.layout.width).map(inflation).fold(1.0, f64::max)
}

/// The weighted least-squares fit of the working response, which is the fit plus the working residual.
fn working_fit(start: &Regression, fisher: &Fisher, guess: &Guess, moments: Stored, pearson: f64) -> Regression {
    fn with_response<T: Real>(mut moments: Moments<T>, coefficients: &[f64], pearson: f64) -> Moments<T> {
        let (coefficients, gram) = (T::widen(coefficients.into()), Meat { entries: moments.gram, shared: Vec::new() });
        let cross = gram.times(&coefficients);
        moments.extra = Extra {
            shift: 0.0,
            sum: dot(&moments.sums, &coefficients),
            square: dot(&cross, &coefficients) + T::of(pearson),
            cross,
        };
        Moments { gram: gram.entries, ..moments }
    }
    let moments = match moments {
        Stored::Double(own) => Stored::Double(with_response(own, &guess.coefficients, pearson)),
        Stored::DoubleDouble(own) => Stored::DoubleDouble(with_response::<Dd>(own, &guess.coefficients, pearson)),
    };
    let solved = least_squares(start.design.clone(), start.layout.clone(), start.totals.clone(), moments);
    Regression::with_estimate(solved, fisher.estimate(&guess.coefficients), pearson)
}

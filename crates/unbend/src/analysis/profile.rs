//! The verb `profile`: the fit at each power on a grid.

use super::{Answer, Model};
use crate::data::Data;
use crate::design::{Family, PowerFamily};
use crate::estimate::{Member, PowerSearch, SAMPLE, VarianceSearch, link_profile};
use crate::fit::Regression;
use crate::formula::Expr;
use crate::inference::{ProfilePoint, Profiled, describe_lambda, overdispersion_note};
use crate::numeric::chebyshev::{Tabulated, share};
use crate::numeric::elementary::ln;
use crate::numeric::kernels::each;
use crate::numeric::{Extent, finite};
use crate::{Error, Result, limits, words};

/// Evenly spaced powers.
///
/// ```
/// let grid: unbend::Grid = "-1:1:0.5".parse()?;
/// assert_eq!(grid.powers(), [-1.0, -0.5, 0.0, 0.5, 1.0]);
/// # Ok::<(), unbend::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    from: f64,
    step: f64,
    count: usize,
}

impl Grid {
    /// The powers from `from` up to `to`, `step` apart.
    ///
    /// # Errors
    /// If the step is not positive, the ends are in the wrong order, or the grid is past its [`limits`].
    pub fn new(from: f64, to: f64, step: f64) -> Result<Self> {
        let count = ((to - from) / step + 1e-9).floor() + 1.0;
        if !(step > 0.0 && step.is_finite() && from <= to) {
            return Err(
                Error::new("a grid runs upward, in steps greater than 0").with_hint("for example: --grid=-2:2:0.25")
            );
        }
        if from.abs().max(to.abs()) > limits::GRID_POWER || count > limits::GRID as f64 {
            return Err(Error::new(format!(
                "a grid is limited to {} points within ±{}",
                words::count(limits::GRID as u64),
                limits::GRID_POWER
            )));
        }
        Ok(Self { from, step, count: count as usize })
    }

    /// Its points.
    pub fn powers(&self) -> Vec<f64> {
        // Rounding gives 0.3 rather than 0.30000000000000004, and an exact 0.
        (0..self.count).map(|index| ((self.from + index as f64 * self.step) * 1e13).round() / 1e13 + 0.0).collect()
    }
}

impl std::str::FromStr for Grid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split(':').map(|part| part.trim().parse()).collect::<Result<Vec<f64>, _>>().as_deref() {
            Ok(&[from, to, step]) => Self::new(from, to, step),
            _ => Err(Error::new("a grid is written FROM:TO:STEP").with_hint("for example: --grid=-2:2:0.25")),
        }
    }
}

impl Model {
    /// The fit at each power of the response. The default grid is quarter steps over [−2, 2], or wider if the estimate
    /// is.
    ///
    /// A model whose response has no estimated power is profiled as `boxcox(y)`. That needs `data`, as do estimated
    /// powers of predictors and `variance()`, which are estimated again at each point. A generalised model is profiled
    /// along the power of its link, which needs `data` too.
    ///
    /// # Errors
    /// If `data` is needed and lacking, or the response is not positive.
    pub fn profile(&self, data: Option<&Data<'_>>, grid: Option<Grid>) -> Result<Answer<Profiled>> {
        let design = &self.first().design;
        if !design.response.estimates_lambda() {
            return self.with_estimated_power(data)?.profile(data, grid);
        }
        if design.response.glm.is_some() {
            return self.profile_of_link(data, grid);
        }
        let profiled = |member: &Member, regression: &Regression, log_sses: &dyn Fn(&[f64]) -> Result<Vec<f64>>| {
            let powers = powers_for(regression, grid)?;
            let point = |(&lambda, log_sse): (&f64, f64)| ProfilePoint {
                lambda,
                sse: finite(log_sse.exp()),
                deviance: None,
                log_likelihood: finite(regression.log_likelihood_at(log_sse)),
            };
            let profile = powers.iter().zip(log_sses(&powers)?).map(point).collect();
            Ok(Profiled {
                about: self.about_group(member, regression),
                lambda: describe_lambda(regression, self.options.level),
                profile,
            })
        };
        if design.powers.is_empty() && design.spread.is_none() {
            return self.answer(data, |member, regression, _| {
                let profile = regression.profile();
                let is_perfect = |lambda| regression.deviance == 0.0 && regression.is_perfect_at(lambda);
                let log_sse = |lambda| if is_perfect(lambda) { f64::NEG_INFINITY } else { profile.log_sse(lambda) };
                profiled(member, regression, &|powers| Ok(over_grid(powers, regression, (2_000, 1e-11), log_sse)))
            });
        }
        let groups = self.groups_with_rows();
        let fitter = self.fitter(data, "a profile along which other parameters are estimated again")?;
        self.gathered(fitter.map_groups(groups, PowerSearch::SAMPLE, |group, (member, regression)| {
            profiled(member, regression, &|powers| {
                if let Some(search) = VarianceSearch::new(group, regression)? {
                    return between_knots(powers, |knots| search.profile(knots));
                }
                let search = PowerSearch::new(group, regression);
                let direct = |lambda| search.log_sse_at_lambda(&regression.design.constants.powers, lambda);
                search.finished(over_grid(powers, regression, (400, 1e-6), direct))
            })
        })?)
    }

    /// The profile of a generalised model, which is fitted again at each power of its link.
    fn profile_of_link(&self, data: Option<&Data<'_>>, grid: Option<Grid>) -> Result<Answer<Profiled>> {
        let fitter = self.fitter(data, "the profile of a link")?;
        self.gathered(fitter.map_groups(self.groups_with_rows(), SAMPLE, |group, (member, regression)| {
            let (glm, powers) =
                (regression.glm.as_ref().expect("every group has the family"), powers_for(regression, grid)?);
            let rises = between_knots(&powers, |knots| link_profile(group, regression, glm, knots))?;
            let point = |(lambda, rise): (f64, f64)| ProfilePoint {
                lambda,
                sse: None,
                deviance: finite(glm.deviance + rise),
                log_likelihood: finite(regression.log_likelihood() - 0.5 * regression.likelihood_ratio(rise)),
            };
            let mut about = self.about_group(member, regression);
            about.notes.extend(overdispersion_note(regression));
            Ok(Profiled {
                about,
                lambda: describe_lambda(regression, self.options.level),
                profile: powers.into_iter().zip(rises).map(point).collect(),
            })
        })?)
    }

    /// This model if it estimates the response's power, and otherwise the same terms fitted so.
    pub(super) fn with_estimated_power(&self, data: Option<&Data<'_>>) -> Result<Self> {
        let design = &self.first().design;
        if design.response.estimates_lambda() {
            return Ok(self.clone());
        }
        if self.first().family() == Some(Family::Binomial) {
            return Err(Error::new("the link of a probability has no power to profile")
                .with_hint("`compare` the links \"logit\", \"probit\" and \"cloglog\""));
        }
        let formula = match design.response.transformation() {
            Some(family) => {
                design.formula.with_response(Expr::call(family.name(), [design.response.fixed_label.clone()]))
            }
            None => design.with_power(PowerFamily::BoxCox),
        };
        self.refitted(formula, self.fitter(data, "the profile of a fixed response")?.data)
    }
}

/// The points of the `grid`, or of the default one.
fn powers_for(regression: &Regression, grid: Option<Grid>) -> Result<Vec<f64>> {
    let (reach, step) = if regression.lambda().abs() > 1.75 { (5.0, 0.5) } else { (2.0, 0.25) };
    Ok(grid.map_or_else(|| Grid::new(-reach, reach, step), Ok)?.powers())
}

/// `log_sse` at each of `powers`. SSE is smooth, so more than `most` of them are interpolated, to `tolerance`.
fn over_grid(
    powers: &[f64],
    fit: &Regression,
    (most, tolerance): (usize, f64),
    log_sse: impl Fn(f64) -> f64,
) -> Vec<f64> {
    let least = fit.log_sse();
    if powers.len() <= most || !least.is_finite() {
        return powers.iter().map(|&lambda| log_sse(lambda)).collect();
    }
    let table = Tabulated::over(Extent { low: powers[0], high: powers[powers.len() - 1] });
    each!(&table.at(powers, tolerance, &|lambda| (log_sse(lambda) - least).exp()), |ratio| ln(ratio) + least)
}

/// ln SSE at each of `powers`, from `exact` values at all of them or, if they are many, at evenly spaced ones between
/// which cubics serve.
fn between_knots(powers: &[f64], exact: impl Fn(&[f64]) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
    const KNOTS: usize = 101;
    if powers.len() <= KNOTS {
        return exact(powers);
    }
    let span = Extent { low: powers[0], high: powers[powers.len() - 1] };
    let heights = exact(&(0..KNOTS).map(|knot| span.along(knot as f64 / (KNOTS - 1) as f64)).collect::<Vec<_>>())?;
    let between = |&lambda: &f64| {
        let place = (lambda - span.low) / span.width() * (KNOTS - 1) as f64;
        let first = (place as usize).clamp(1, KNOTS - 3) - 1;
        let places = [0, 1, 2, 3].map(|knot| (first + knot) as f64);
        (0..4).map(|knot| share(&places, knot, place) * heights[first + knot]).sum()
    };
    Ok(powers.iter().map(between).collect())
}

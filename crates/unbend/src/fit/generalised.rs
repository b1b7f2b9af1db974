//! A generalised model's fit: what is known of it beside its coefficients, and its likelihood along the link's power.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Conditional, Dispersion, DispersionSums, Estimate, Likelihood, Regression, Sampling, Submodel};
use crate::design::{Family, Robust, Robustness, Scale};
use crate::linear::Stored;
use crate::numeric::chebyshev::share;
use crate::numeric::interpolation::{bracket, hermite, neighbours};
use crate::numeric::kernels::add_scaled;
use crate::numeric::stirling::{likeliest_shape, shape_terms};
use crate::numeric::{Dd, Real};

#[derive(Clone, Serialize, Deserialize)]
pub struct GlmFit {
    pub conditional: Conditional,
    pub deviance: f64,
    pub null_deviance: Option<f64>,
    pub log_likelihood: Option<f64>,
    /// The likeliest shape of a gamma response of weight 1, unless the fit is perfect or of another family.
    pub shape: Option<f64>,
    pub sums: DispersionSums,
    /// The Pearson χ² that rounding would leave in a perfect fit.
    pub rounding: f64,
    pub limits: Limits,
    /// In increasing order of the power. There are none unless the link's is estimated.
    pub knots: Vec<LinkKnot>,
}

/// What follows from rows that are fitted exactly, at an end of the response's range.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Limits {
    pub rows: u64,
    /// How many of the aliased columns are so only because those rows have no weight.
    pub lost_rank: usize,
    /// The columns whose coefficients have no finite estimate, in increasing order.
    pub columns: Vec<usize>,
}

/// The best fit at one power of the link.
#[derive(Clone, Serialize, Deserialize)]
pub struct LinkKnot {
    pub lambda: f64,
    /// How much the deviance is over its least, and its slope. A negative binomial's has θ estimated again.
    pub rise: [f64; 2],
    pub coefficients: Vec<f64>,
    /// Whether some mean is all but 0.
    pub is_at_edge: bool,
    /// The information at this power, which is kept where the data are small enough to leave the power in real doubt.
    pub moments: Option<Stored>,
}

impl Estimate {
    /// That of a generalised model, whose columns hold the scale's origin if they span a constant.
    pub fn on_scale(scale: Scale, spans_constant: bool, coefficients: &[f64]) -> Self {
        let origin = if spans_constant { 0.0 } else { scale.working_origin() };
        Self { scale, origin, coefficients: Dd::widen(coefficients.into()).into_owned(), spread_gain: Vec::new() }
    }
}

impl Regression {
    /// The working least-squares fit of a generalised model, made into that model.
    pub fn with_glm(mut self, glm: Option<Arc<GlmFit>>) -> Self {
        self.glm = glm;
        let Some(fit) = self.glm.clone() else { return self };
        self.likelihood = Arc::new(AlongTheLink {
            working: self.likelihood.clone(),
            estimate: self.estimate.clone(),
            spans_constant: self.spans_constant,
            sizes: self.sizes(),
            fit,
        });
        self
    }

    /// Its rows, their weight and the unit of its deviance.
    fn sizes(&self) -> [f64; 3] {
        [self.rows(), self.totals.responses.map_or(self.rows(), |own| own.weight), self.deviance_unit()]
    }

    /// Twice the log-likelihood that a generalised model loses by a `rise` in its deviance.
    pub fn likelihood_ratio(&self, rise: f64) -> f64 {
        self.glm.as_ref().map_or(f64::NAN, |fit| fit.likelihood_ratio(rise, self.sizes()))
    }

    /// What a generalised model's deviance is divided by to be minus twice a log-likelihood, or a quasi-likelihood.
    pub fn deviance_unit(&self) -> f64 {
        match self.glm.as_deref() {
            Some(GlmFit { shape: Some(shape), .. }) => 1.0 / shape,
            Some(fit) if fit.conditional.sampling == Sampling::Fractions => self.deviance / self.df(),
            _ => 1.0,
        }
    }

    /// Whether its counts or successes vary as their family says, if that can be told.
    pub fn dispersion(&self) -> Option<Dispersion> {
        let fit = self.glm.as_ref().filter(|fit| fit.conditional.sampling != Sampling::Fractions)?;
        let left = 1.0 - self.information.rank() as f64 / (self.draws() - fit.limits.rows as f64);
        fit.sums.dispersion(left).filter(|_| left > 0.0)
    }

    /// The α that its counts or successes have beyond their family's variance, or 0 unless they are clearly
    /// overdispersed.
    pub fn overdispersion(&self) -> f64 {
        self.dispersion().filter(|own| own.departure().is_some() && own.matters()).map_or(0.0, |own| own.alpha)
    }

    /// Whether each response is one trial, which leaves its distribution no freedom beside its mean.
    pub fn is_binary(&self) -> bool {
        self.glm.as_ref().is_some_and(|fit| {
            fit.conditional.family == Family::Binomial
                && fit.conditional.sampling != Sampling::Fractions
                && fit.sums.mean == 0.0
        })
    }

    pub fn sampling(&self) -> Option<Sampling> {
        self.glm.as_ref().map(|fit| fit.conditional.sampling)
    }

    /// How many responses the rows stand for.
    pub fn draws(&self) -> f64 {
        let is_repeated = self.glm.as_ref().is_some_and(|fit| fit.conditional.sampling == Sampling::Frequencies)
            && self.design.response.glm.as_ref().is_some_and(|glm| glm.trials.is_none());
        self.totals.responses.filter(|_| is_repeated).map_or(0.0, |own| own.weight).max(self.rows())
    }

    /// Whether the variance at each mean is fixed by a family, and not estimated.
    pub fn has_known_dispersion(&self) -> bool {
        self.glm.as_ref().is_some_and(|fit| fit.conditional.has_known_dispersion())
    }

    /// The errors that it has unasked. Responses that are no counts do not have their family's variance.
    pub fn needed_errors(&self) -> Option<Robustness> {
        self.glm
            .as_ref()
            .filter(|fit| fit.conditional.sampling == Sampling::Fractions)
            .map(|_| Robustness::Independent(Robust::Hc0))
    }

    /// The family of a generalised model.
    pub fn family(&self) -> Option<Family> {
        self.glm.as_ref().map(|fit| fit.conditional.family)
    }

    /// Whether some coefficients run off to infinity.
    pub fn has_limits(&self) -> bool {
        self.glm.as_ref().is_some_and(|fit| fit.limits.lost_rank > 0)
    }

    /// Whether a column's coefficient runs off to infinity.
    pub fn is_unbounded(&self, column: usize) -> bool {
        self.glm.as_ref().is_some_and(|fit| fit.limits.columns.binary_search(&column).is_ok())
    }
}

/// A generalised model's likelihood in the form of a normal one: its "deviance" is the number whose logarithm, times
/// minus half the rows, is the log-likelihood less its maximum. Its submodels are those of the working least-squares
/// fit, which gives Wald's statistics.
struct AlongTheLink {
    working: Arc<dyn Likelihood>,
    fit: Arc<GlmFit>,
    estimate: Estimate,
    spans_constant: bool,
    sizes: [f64; 3],
}

impl AlongTheLink {
    /// The rise in deviance. Beyond the knots it goes on as a parabola.
    fn rise(&self, lambda: f64) -> f64 {
        let knots = &self.fit.knots;
        let Some([low, high]) = bracket(knots, |knot| knot.lambda < lambda) else { return 0.0 };
        let (width, last) = (high.lambda - low.lambda, if lambda < low.lambda { low } else { high });
        if (low.lambda..=high.lambda).contains(&lambda) {
            // Near a negative power's pole a slope can lose all its digits, while the rise keeps them. Three times the
            // chord's slope is the most that a cubic without a turn has (Fritsch and Carlson 1980).
            let gentlest = low.rise[1].abs().min(high.rise[1].abs());
            let most = 3.0 * gentlest.max((high.rise[0] - low.rise[0]).abs() / width);
            let [start, end] = [low.rise, high.rise].map(|[rise, slope]| [rise, slope.min(most).max(-most)]);
            return hermite(start, end, width, (lambda - low.lambda) / width).max(0.0);
        }
        let (distance, curvature) = (lambda - last.lambda, ((high.rise[1] - low.rise[1]) / width).max(0.0));
        last.rise[0] + (distance * last.rise[1]).max(0.0) + 0.5 * curvature * distance * distance
    }
}

impl GlmFit {
    /// Whether the fit at a power of the link may put a mean at 0, which the links with names refuse.
    pub fn is_at_edge(&self, lambda: f64) -> bool {
        let after = self.knots.partition_point(|knot| knot.lambda < lambda);
        self.knots.iter().take(after + 1).skip(after.saturating_sub(1)).any(|knot| knot.is_at_edge && knot.lambda > 0.0)
    }

    /// Twice the log-likelihood that is lost by a `rise` in deviance, for so many `rows` of this total `weight`. A
    /// gamma response's shape is estimated again, as for rows of equal weights. Any other deviance has the given
    /// `unit`.
    fn likelihood_ratio(&self, rise: f64, [rows, weight, unit]: [f64; 3]) -> f64 {
        let height = |deviance: f64| {
            let shape = likeliest_shape(deviance / weight);
            shape_terms(shape)[0] - 0.5 * shape * deviance / weight
        };
        match self.shape {
            Some(_) if rise > 1e-7 * self.deviance && rise.is_finite() => {
                2.0 * rows * (height(self.deviance) - height(self.deviance + rise))
            }
            _ if rise == 0.0 => 0.0,
            _ => rise / unit,
        }
    }
}

impl Likelihood for AlongTheLink {
    fn estimate_at(&self, lambda: f64) -> Estimate {
        let knots = &self.fit.knots;
        if knots.is_empty() || lambda == self.estimate.scale.lambda {
            return self.estimate.clone();
        }
        // Robust errors can reach beyond the knots, where the coefficients go on along the line through the last two.
        let near = neighbours(knots, |knot| knot.lambda < lambda);
        let (places, mut coefficients) =
            (near.iter().map(|knot| knot.lambda).collect::<Vec<_>>(), vec![0.0; near[0].coefficients.len()]);
        for (own, knot) in near.iter().enumerate() {
            add_scaled(&mut coefficients, share(&places, own, lambda), &knot.coefficients);
        }
        Estimate::on_scale(Scale { lambda, ..self.estimate.scale }, self.spans_constant, &coefficients)
    }

    fn deviance(&self, lambda: f64) -> Dd {
        Dd::of(self.log_deviance(lambda).min(600.0).exp())
    }

    fn log_deviance(&self, lambda: f64) -> f64 {
        self.fit.likelihood_ratio(self.rise(lambda), self.sizes) / self.sizes[0]
    }

    fn standardiser(&self, _: f64) -> Dd {
        Dd::ONE
    }

    fn log_unit(&self) -> f64 {
        0.0
    }

    fn log_likelihood(&self, log_deviance: f64) -> f64 {
        self.fit.log_likelihood.unwrap_or(f64::NAN) - 0.5 * self.sizes[0] * log_deviance
    }

    fn submodel(&self, keep: &dyn Fn(usize) -> bool, lambda: f64) -> Submodel {
        self.working.submodel(keep, lambda)
    }

    fn sequential(&self, lambda: f64) -> Option<Vec<f64>> {
        self.working.sequential(lambda)
    }

    fn rounding_growth(&self, lambda: f64) -> f64 {
        self.working.rounding_growth(lambda)
    }

    fn rounding_deviance(&self, _: f64) -> f64 {
        self.fit.rounding
    }
}

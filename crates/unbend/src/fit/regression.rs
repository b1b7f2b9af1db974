//! One fitted regression.

use std::sync::{Arc, OnceLock};

use super::{
    Estimate, Evaluator, GlmFit, LambdaEvidence, Likelihood, Profile, ResistantFit, Reweighted, Sandwich, VarianceFit,
};
use crate::Interval;
use crate::design::{Design, Family, Inverse, Layout, Node, PowerFamily, Scale, as_power};

use crate::formula::Formula;
use crate::linear::Information;
use crate::moments::{Bordered, Totals};
use crate::numeric::search::Probe;
use crate::numeric::{Dd, Extent};

/// What an estimator makes of the rows.
pub struct Solved {
    pub design: Design,
    pub layout: Arc<Layout>,
    pub totals: Totals,
    pub information: Arc<dyn Information>,
    pub likelihood: Arc<dyn Likelihood>,
    /// Whether the model's columns hold a constant, so that the scale's origin can be left out of the fit.
    pub spans_constant: bool,
}

/// A [`Solved`] model at the power that was chosen for it.
#[derive(Clone)]
pub struct Regression {
    pub design: Design,
    pub layout: Arc<Layout>,
    pub totals: Totals,
    pub information: Arc<dyn Information>,
    pub likelihood: Arc<dyn Likelihood>,
    pub spans_constant: bool,
    pub estimate: Estimate,
    /// The weighted sum of the squared residuals on the working scale, which in a generalised model is Pearson's χ².
    /// It is exactly 0 for a perfect fit.
    pub deviance: f64,
    /// The coarse profile, if λ was estimated. It is empty where every power fits perfectly.
    pub scan: Vec<Probe>,
    /// What is known of the predictors' powers, if any were estimated.
    pub joint: Option<Joint>,
    /// The covariance under robust errors. Without it, the covariance is σ² times the inverse of the information.
    pub sandwich: Option<Sandwich>,
    /// What is known of the design's spread, if it has one.
    pub variance: Option<VarianceFit>,
    /// What is known of a generalised model.
    pub glm: Option<Arc<GlmFit>>,
    /// What is known of a resistant fit.
    pub resistant: Option<Arc<ResistantFit>>,
    /// Its MM-estimate, unless this is that.
    pub mm: Option<Arc<Regression>>,
    inverse: OnceLock<Option<Inverse>>,
}

/// What is known of the predictors' powers, at one level of confidence.
#[derive(Clone)]
pub struct Joint {
    pub level: f64,
    pub intervals: Vec<Interval>,
    pub lambda: Option<LambdaEvidence>,
    /// For each power, with λ last, how many times robust errors make its variance larger, if that is known.
    pub design_effects: Vec<Option<f64>>,
    /// Two fits for each power, at the ends of its interval given the powers before it. Their departures from the
    /// best fit add in quadrature, as the columns of a Cholesky factor of the powers' covariance do.
    pub neighbours: Vec<Regression>,
}

impl Regression {
    /// The fit at `lambda` if that is given, and otherwise at the formula's power or the likeliest one.
    pub fn new(solved: Solved, lambda: Option<f64>) -> Self {
        Self::unfitted(solved).at(lambda)
    }

    /// The model before [`Self::at`] has given it an estimate.
    pub fn unfitted(solved: Solved) -> Self {
        let unfitted =
            Estimate { scale: Scale::IDENTITY, origin: 0.0, coefficients: Vec::new(), spread_gain: Vec::new() };
        Self::with_estimate(solved, unfitted, 0.0)
    }

    /// The same model at `lambda`, or at the power that [`Self::new`] would choose.
    pub fn at(self, lambda: Option<f64>) -> Self {
        let mut regression = self;
        let always_perfect = || regression.is_perfect_at(1.0) && regression.is_perfect_at(0.5);
        let lambda = match lambda.or(regression.design.response.lambda) {
            None if regression.design.response.transformation().is_some() && !always_perfect() => {
                regression.scan = regression.profile().scan();
                regression.profile().minimiser(&regression.scan)
            }
            given => given.unwrap_or(1.0),
        };
        (regression.estimate, regression.deviance) =
            (regression.likelihood.estimate_at(lambda), regression.deviance_at(lambda));
        regression
    }

    /// The fit whose estimate and deviance are known already.
    pub fn with_estimate(solved: Solved, estimate: Estimate, deviance: f64) -> Self {
        let Solved { design, layout, totals, information, likelihood, spans_constant } = solved;
        Self {
            design,
            layout,
            totals,
            information,
            likelihood,
            spans_constant,
            estimate,
            deviance,
            scan: Vec::new(),
            joint: None,
            sandwich: None,
            variance: None,
            glm: None,
            resistant: None,
            mm: None,
            inverse: OnceLock::new(),
        }
    }

    /// The same fit, whose likelihood allows for a model for the variance.
    pub fn with_variance(mut self, variance: Option<VarianceFit>) -> Self {
        if let Some(knots) = variance.as_ref().map(|variance| variance.knots.clone()).filter(|knots| !knots.is_empty())
        {
            self.likelihood = Arc::new(Reweighted { fixed: self.likelihood, knots });
        }
        Self { variance, ..self }
    }

    /// How many parameters it has, with σ or a family's θ or shape, each estimated power and the coefficients of
    /// `variance()`.
    pub fn parameters(&self) -> u64 {
        let has_dispersion = !matches!(self.family(), Some(Family::Poisson | Family::Binomial));
        (self.rank() + usize::from(has_dispersion) + self.design.estimated_powers()) as u64
            + self.variance.as_ref().map_or(0, VarianceFit::df)
    }

    /// How many independent columns it has.
    pub fn rank(&self) -> usize {
        self.information.rank() + self.glm.as_ref().map_or(0, |fit| fit.limits.lost_rank)
    }

    pub fn is_perfect_at(&self, lambda: f64) -> bool {
        self.deviance_at(lambda) == 0.0
    }

    /// The deviance on the working scale of `lambda`, which is exactly 0 for a perfect fit.
    pub fn deviance_at(&self, lambda: f64) -> f64 {
        let deviance = self.likelihood.deviance(lambda).0;
        if self.df() <= 0.0 || deviance <= self.likelihood.rounding_deviance(lambda) { 0.0 } else { deviance }
    }

    /// Whether `f64` sums lose digits that are worth a second pass in double-double.
    pub fn needs_precision(&self) -> bool {
        let lambda = self.lambda();
        let cheap = self.rows() * (self.information.rank() as f64 + 2.0).powi(2) <= 2e6;
        match (self.design.response.family, self.design.response.lambda) {
            _ if self.information.is_precise() => false,
            // Newton's steps mend the rounding of the coefficients, so only that of their covariance matters.
            _ if self.design.response.glm.is_some() => self.likelihood.rounding_growth(lambda) > 4e6,
            (None, _) => self.likelihood.rounding_growth(lambda) > if cheap { 200.0 } else { 4e6 },
            // The wider bins of the fast summary cut each series off at about 1e-12.
            (Some(_), Some(_)) => cheap || self.likelihood.rounding_growth(lambda) > 4e6,
            // A narrow response has a flat profile, whose minimum is sensitive to rounding.
            _ => {
                self.likelihood.rounding_growth(lambda) * (0.1 / self.profile().log_range.powi(2)).max(1.0)
                    > if cheap { 1e5 } else { 4e6 }
            }
        }
    }

    pub fn profile(&self) -> Profile<'_> {
        let (family, range) = (self.design.response.family.unwrap_or(PowerFamily::YeoJohnson), self.totals.base);
        Profile {
            likelihood: &*self.likelihood,
            is_precise: self.information.is_precise(),
            log_range: family.log(range.high) - family.log(range.low),
        }
    }

    pub fn lambda(&self) -> f64 {
        self.estimate.scale.lambda
    }

    /// Whether λ was to be estimated and the data could tell one power from another.
    pub fn has_estimated_lambda(&self) -> bool {
        !self.scan.is_empty()
    }

    pub fn rows(&self) -> f64 {
        self.totals.rows as f64
    }

    /// The residual degrees of freedom, with the powers taken as known.
    pub fn df(&self) -> f64 {
        self.rows() - self.rank() as f64
    }

    /// The degrees of freedom that are left once the powers are estimated too.
    pub fn free_df(&self) -> f64 {
        self.df() - self.design.estimated_powers() as f64
    }

    /// The residual standard deviation on the working scale, or 1 where a family fixes the variance.
    pub fn sigma(&self) -> f64 {
        self.sigma_on(self.df())
    }

    /// The same for an answer that allows for the estimated powers.
    pub fn free_sigma(&self) -> f64 {
        self.sigma_on(self.free_sigma_df())
    }

    /// Its degrees of freedom. A robust covariance does not shrink for the estimated powers as σ does.
    pub(super) fn free_sigma_df(&self) -> f64 {
        if self.sandwich.is_some() { self.df() } else { self.free_df() }
    }

    fn sigma_on(&self, df: f64) -> f64 {
        if self.has_known_dispersion() { 1.0 } else { (self.deviance / df).sqrt() }
    }

    /// The degrees of freedom of the coefficients' covariance. They are infinite where its statistics are
    /// normal, and NaN where robust errors are undefined.
    pub fn error_df(&self) -> f64 {
        match self.sandwich.as_ref().map_or(self.df(), Sandwich::df) {
            df if self.has_known_dispersion() && !self.has_dependent_rows() && !df.is_nan() => f64::INFINITY,
            df => df,
        }
    }

    /// The same for an answer that allows for the estimated powers.
    pub fn free_error_df(&self) -> f64 {
        match self.error_df() {
            f64::INFINITY => f64::INFINITY,
            df => df.clamp(f64::MIN, self.free_df()),
        }
    }

    /// The coefficients' covariance over σ², without the entries between two levels of the large factor.
    pub fn covariance(&self) -> &Arc<Bordered<Dd>> {
        self.sandwich.as_ref().map_or_else(|| self.information.inverse(), |sandwich| &sandwich.entries)
    }

    /// The whole of that matrix times `v`.
    pub fn covariance_times(&self, v: &[Dd]) -> Vec<Dd> {
        let solved = self.information.solve(v);
        match &self.sandwich {
            Some(sandwich) => self.information.solve(&sandwich.meat_times(&solved)),
            None => solved,
        }
    }

    /// The variance, over σ², of the sum of the coefficients times `v`.
    pub fn variance_of(&self, v: &[Dd]) -> f64 {
        self.sandwich
            .as_ref()
            .map_or_else(|| self.information.explained(v), |sandwich| sandwich.variance_of(&*self.information, v))
    }

    /// The deviance of the model that has no more than the intercept.
    pub fn null_deviance(&self) -> Dd {
        self.likelihood.submodel(&|column| column == 0 && self.design.intercept, self.lambda()).deviance
    }

    /// ln SSE on the scale W, where it compares across powers.
    pub fn log_sse(&self) -> f64 {
        if self.deviance == 0.0 && self.glm.is_none() {
            f64::NEG_INFINITY
        } else {
            self.profile().log_sse(self.lambda())
        }
    }

    pub fn log_likelihood(&self) -> f64 {
        if self.resistant.is_some() { f64::NAN } else { self.log_likelihood_at(self.log_sse()) }
    }

    /// The log-likelihood, in the original units, that goes with a value of ln SSE on the scale W.
    pub fn log_likelihood_at(&self, log_sse: f64) -> f64 {
        if self.back_transform().is_none() { f64::NAN } else { self.likelihood.log_likelihood(log_sse) }
    }

    /// The inverse of the response's fixed transformation, unless that is not monotone over the data.
    pub fn back_transform(&self) -> Option<&Inverse> {
        // Every link is monotone over the means that it allows, and allows these.
        let data = if self.glm.is_some() { Extent { low: 0.25, high: 0.75 } } else { self.totals.original };
        self.inverse.get_or_init(|| Inverse::of(&self.design.response.fixed, &self.design.constants, data)).as_ref()
    }

    /// Whether the fit is a logarithm of the response or of its mean, so that equal changes in it are equal ratios.
    pub fn is_logarithmic(&self) -> bool {
        match (&self.design.response.fixed, self.design.response.family) {
            (fixed, None) => fixed.logged() == Some(&Node::Column(0)),
            (Node::Column(_), Some(PowerFamily::BoxCox)) => self.lambda() == 0.0,
            _ => false,
        }
    }

    /// What a back-transformed fit is of the response.
    pub fn centre(&self) -> &'static str {
        let is_linear = self.design.response.family.is_none() && self.back_transform().is_some_and(Inverse::is_linear);
        if is_linear || self.glm.is_some() { "mean" } else { "median" }
    }

    /// Whether the response's power lies in [−1, 0), where a normal error gives it an infinite mean.
    pub fn has_no_mean(&self) -> bool {
        self.glm.is_none() && (-1.0..0.0).contains(&self.response_power())
    }

    /// The power that the response is raised to, in a family or in the formula.
    pub fn response_power(&self) -> f64 {
        let response = &self.design.response;
        response.family.map_or_else(|| as_power(&response.fixed).2, |_| self.lambda())
    }

    /// The columns that add up to 1 in every row, if the model spans a constant.
    pub fn constant_columns(&self) -> std::ops::Range<usize> {
        if self.spans_constant { self.layout.constant(&self.design) } else { 0..0 }
    }

    /// The weighted mean of the fits, but for any offset.
    pub fn mean_fit(&self) -> f64 {
        self.estimate
            .coefficients
            .iter()
            .enumerate()
            .map(|(column, b)| b.0 * self.information.column_spread(column).0)
            .sum()
    }

    /// Its formula with the response's power estimated, in the family that suits the responses.
    pub fn powered_formula(&self) -> Formula {
        self.design.with_power(PowerFamily::for_values_from(self.totals.original.low))
    }

    pub fn is_aliased(&self, column: usize) -> bool {
        self.information.aliases().binary_search_by_key(&column, |alias| alias.column).is_ok()
    }

    pub fn evaluator(&self) -> Evaluator {
        Evaluator {
            design: self.design.clone(),
            layout: self.layout.clone(),
            shift: self.information.shift().to_vec(),
            estimate: self.estimate.clone(),
            inverse: self.information.inverse().clone(),
            sandwich: self.sandwich.as_ref().map(|sandwich| sandwich.entries.clone()),
            precise: self.information.is_precise(),
            deviance: self.deviance,
            rank: self.rank() as f64,
            glm: self.glm.clone(),
            overdispersion: self.overdispersion(),
            df: self.df(),
        }
    }
}

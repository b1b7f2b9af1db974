//! One fitted regression.

use std::sync::{Arc, OnceLock};

use super::profile::{LambdaEvidence, Profile};
use super::refusals::{check_magnitudes, check_row_count, reject_identifiers, reject_twins};
use super::solver::{Solve, Stored, solver};
use super::{Estimate, Joint, Scorer};
use crate::Result;
use crate::design::{Design, Inverse, Layout, Node, Scale, degree_of};
use crate::formula::Operator;
use crate::numeric::search::Point;
use crate::numeric::{Dd, Real};
use crate::summary::{Moments, Summary, Totals};

pub struct Regression {
    pub design: Design,
    pub layout: Arc<Layout>,
    pub totals: Totals,
    pub solver: Box<dyn Solve>,
    pub estimate: Estimate,
    /// On the working scale, and exactly 0 for a perfect fit.
    pub sse: f64,
    /// The coarse profile, if λ was estimated. It is empty where every power fits perfectly.
    pub scan: Vec<Point>,
    /// What is known of the predictors' powers, if any were estimated.
    pub joint: Option<Joint>,
    inverse: OnceLock<Option<Inverse>>,
}

impl Regression {
    /// Fits the summary, at `lambda` if that is given.
    pub fn from_summary<T: Real>(design: Design, summary: Summary<T>, lambda: Option<f64>) -> Result<Self> {
        let layout = Layout::from_labels(&design, &summary.products.levels(&design))?;
        reject_identifiers(&design, &layout, summary.totals.rows)?;
        reject_twins(&design, &layout)?;
        let moments = Moments::new(&summary.products, &design, &layout);
        drop(summary.products);
        check_magnitudes(&design, &layout, &moments, &summary.totals)?;
        let columns = (0..layout.width).filter(|&column| moments.length(column) != 0.0).count();
        let regression = Self::new(design, Arc::new(layout), summary.totals, Stored::new(moments), lambda);
        check_row_count(&regression, columns as u64).map(|()| regression)
    }

    pub fn new(design: Design, layout: Arc<Layout>, totals: Totals, moments: Stored, lambda: Option<f64>) -> Self {
        let solver = solver(moments, &design, &layout, &totals);
        let estimate = Estimate { scale: Scale::IDENTITY, lift: 0.0, coefficients: Vec::new() };
        let mut regression = Self {
            design,
            layout,
            totals,
            solver,
            estimate,
            sse: 0.0,
            scan: Vec::new(),
            joint: None,
            inverse: OnceLock::new(),
        };
        let always_perfect = || regression.is_perfect_at(1.0) && regression.is_perfect_at(0.5);
        let lambda = match lambda.or(regression.design.response.lambda) {
            None if regression.design.response.family.is_some() && !always_perfect() => {
                regression.scan = regression.profile().scan();
                regression.profile().minimiser(&regression.scan)
            }
            given => given.unwrap_or(1.0),
        };
        regression.estimate = regression.estimate_at(lambda);
        regression.sse = if regression.is_perfect_at(lambda) { 0.0 } else { regression.solver.sse(lambda).0 };
        regression
    }

    pub fn is_perfect_at(&self, lambda: f64) -> bool {
        self.solver.rank() as u64 >= self.totals.rows || self.solver.sse(lambda).0 <= self.solver.rounding_sse(lambda)
    }

    /// Whether `f64` sums lose digits that are worth a second pass in double-double.
    pub fn needs_precision(&self) -> bool {
        let lambda = self.lambda();
        let cheap = self.rows() * (self.solver.rank() as f64 + 2.0).powi(2) <= 2e6;
        match (self.design.response.family, self.design.response.lambda) {
            _ if self.solver.is_precise() => false,
            (None, _) => self.solver.loss(lambda) > if cheap { 200.0 } else { 4e6 },
            // The wider bins of the fast summary cut each series off at about 1e-12.
            (Some(_), Some(_)) => cheap || self.solver.loss(lambda) > 4e6,
            // A narrow response has a flat profile, whose minimum is sensitive to rounding.
            _ => {
                self.solver.loss(lambda) * (0.1 / self.profile().log_range().powi(2)).max(1.0)
                    > if cheap { 1e5 } else { 4e6 }
            }
        }
    }

    pub fn profile(&self) -> Profile<'_> {
        Profile::new(&*self.solver, &self.totals)
    }

    pub fn estimate_at(&self, lambda: f64) -> Estimate {
        let scale = self.solver.scale(lambda);
        let lift = if self.solver.spans_constant() { 0.0 } else { scale.lift() };
        Estimate { scale, lift, coefficients: self.solver.coefficients(lambda) }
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
        self.rows() - self.solver.rank() as f64
    }

    /// The degrees of freedom that are left once the powers are estimated too.
    pub fn free_df(&self) -> f64 {
        self.df() - self.design.estimated_powers() as f64
    }

    /// The residual standard deviation on the working scale.
    pub fn sigma(&self) -> f64 {
        (self.sse / self.df()).sqrt()
    }

    /// The working sum of squares about the mean or, without an intercept, about zero.
    pub fn total_sum_of_squares(&self) -> Dd {
        self.solver.nested(&|column| column == 0 && self.design.intercept, self.lambda()).sse
    }

    /// ln SSE on the scale W, where it compares across powers.
    pub fn log_sse(&self) -> f64 {
        if self.sse == 0.0 { f64::NEG_INFINITY } else { self.profile().log_sse(self.lambda()) }
    }

    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood_at(self.log_sse())
    }

    /// The log-likelihood, in the original units, that goes with a value of ln SSE on the scale W.
    pub fn log_likelihood_at(&self, log_sse: f64) -> f64 {
        let (rows, totals) = (self.rows(), &self.totals);
        let jacobian = if totals.singular || self.inverse().is_none() { f64::NAN } else { totals.log_slopes.0 };
        -0.5 * rows * (log_sse + (std::f64::consts::TAU / rows).ln() + 1.0) + 0.5 * totals.log_weights.0 + jacobian
    }

    /// The inverse of the response's fixed transformation, unless that is not monotone over the data.
    pub fn inverse(&self) -> Option<&Inverse> {
        self.inverse
            .get_or_init(|| Inverse::of(&self.design.response.fixed, &self.design.constants, self.totals.original))
            .as_ref()
    }

    /// What a back-transformed fit is of the response.
    pub fn centre(&self) -> &'static str {
        let is_linear = self.design.response.family.is_none() && self.inverse().is_some_and(Inverse::is_linear);
        if is_linear { "mean" } else { "median" }
    }

    /// The interval for λ with the predictors' powers held as they are.
    pub fn lambda_interval(&self, allowance: f64) -> crate::Interval {
        if self.sse == 0.0 {
            [Some(self.lambda()); 2]
        } else {
            self.profile().interval(&self.scan, self.lambda(), allowance)
        }
    }

    pub fn lambda_evidence(&self, level: f64) -> Option<LambdaEvidence> {
        if let Some(joint) = &self.joint {
            return joint.lambda.clone().filter(|_| self.has_estimated_lambda());
        }
        self.has_estimated_lambda().then(|| {
            let (profile, least) = (self.profile(), self.log_sse());
            let rise = |lambda: f64| {
                if (lambda - self.lambda()).abs() < 1e-7 { 0.0 } else { (profile.log_sse(lambda) - least).max(0.0) }
            };
            LambdaEvidence::gather(
                level,
                self.rows(),
                self.free_df(),
                |allowance| self.lambda_interval(allowance),
                rise,
            )
        })
    }

    /// Whether the response's power lies in [−1, 0), where a normal error gives it an infinite mean.
    pub fn has_no_mean(&self) -> bool {
        let response = &self.design.response;
        let power = match (response.family, &response.fixed) {
            (Some(_), _) => self.lambda(),
            (None, Node::Binary(Operator::Over, top, bottom)) if top.constant().is_some() => -degree_of(bottom).1,
            (None, fixed) => degree_of(fixed).1,
        };
        (-1.0..0.0).contains(&power)
    }

    pub fn is_aliased(&self, column: usize) -> bool {
        self.solver.aliases().binary_search_by_key(&column, |alias| alias.column).is_ok()
    }

    pub fn scorer(&self) -> Scorer {
        Scorer {
            design: self.design.clone(),
            layout: self.layout.clone(),
            shift: self.solver.shift().to_vec(),
            estimate: self.estimate.clone(),
            covariance: self.solver.covariance().clone(),
            precise: self.solver.is_precise(),
            sse: self.sse,
            rank: self.solver.rank() as f64,
            df: self.df(),
        }
    }
}

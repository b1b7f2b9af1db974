//! The interval and the tests of the response's estimated power.

use super::Regression;
use super::{LambdaEvidence, Profile};
use crate::Interval;
use crate::numeric::distributions::{f_of_rise, t_critical};

impl Regression {
    /// The estimate of λ and the distance over which the variance of its score changes, if λ was estimated.
    pub fn lambda_span(&self) -> Option<[f64; 2]> {
        (self.has_estimated_lambda() && self.deviance > 0.0).then(|| {
            let (profile, lambda) = (self.profile(), self.lambda());
            let (least, mut width) = (profile.relative(lambda), (1.0 / profile.log_range).min(2.0));
            while width > 1e-9
                && [lambda - width, lambda + width].iter().any(|&end| profile.relative(end) > 2.0 * least)
            {
                width /= 2.0;
            }
            [lambda, width]
        })
    }

    /// The interval for λ with the predictors' powers held as they are, at a critical value of t or at an `allowance`
    /// for SSE, whichever the errors call for. It is `None` where they are undefined.
    fn lambda_interval_at(&self, critical: f64, allowance: f64) -> Option<Interval> {
        match &self.sandwich {
            _ if self.deviance == 0.0 => Some([Some(self.lambda()); 2]),
            Some(sandwich) => Some(sandwich.score_test.as_ref()?.interval(&self.profile(), critical)),
            None => Some(self.profile().interval(&self.scan, self.lambda(), allowance)),
        }
    }

    /// The same at a level of confidence.
    pub fn lambda_interval(&self, level: f64) -> Option<Interval> {
        self.lambda_interval_at(t_critical(level, self.free_error_df()), self.allowance(level, self.free_df()))
    }

    /// The factor by which SSE may exceed its least within λ's interval, where σ has these degrees of freedom.
    pub fn allowance(&self, level: f64, df: f64) -> f64 {
        if self.has_known_dispersion() {
            Profile::chi2_allowance(level, self.rows())
        } else {
            Profile::allowance(level, df)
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
            let ci_chi2 =
                self.lambda_interval_at(t_critical(level, f64::INFINITY), Profile::chi2_allowance(level, self.rows()));
            LambdaEvidence::gather(self.lambda_interval(level).zip(ci_chi2).map(<[_; 2]>::from), rise)
        })
    }

    /// The F statistic, on 1 and [`Self::free_error_df`] degrees of freedom, that the response's power is `lambda`,
    /// where ln SSE is higher by `rise`.
    pub fn lambda_statistic(&self, lambda: f64, rise: f64) -> f64 {
        let classical =
            if self.has_known_dispersion() { self.rows() * rise } else { f_of_rise(rise, 1.0, self.free_df()) };
        match (&self.joint, &self.sandwich) {
            (Some(joint), _) => classical / joint.design_effects.last().copied().flatten().unwrap_or(f64::NAN),
            (None, Some(sandwich)) if self.deviance > 0.0 => sandwich
                .score_test
                .as_ref()
                .map_or(f64::NAN, |test| test.evidence_against(&self.profile(), lambda).powi(2)),
            _ => classical,
        }
    }
}

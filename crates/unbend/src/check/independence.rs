//! The verdict on independence, which must not mistake a curve or a sorted file for dependence.

use super::durbin_watson::DurbinWatson;
use super::findings::Outcome;
use super::order::OrderSums;
use super::remedies::{allowed_for, command};
use super::statistics::{ALARM, Test};
use crate::design::Robustness;
use crate::fit::Regression;
use crate::words::{number, p_clause};

/// Below this correlation of each residual with the next, no interval is much changed.
const SLIGHT: f64 = 0.05;

/// The residuals without their curvature.
#[derive(Clone, Copy)]
pub struct WithoutCurve {
    pub statistic: f64,
    /// How many curves were taken out, and the share of SSE that is left.
    pub curves: f64,
    pub left: f64,
}

pub struct Independence<'a> {
    pub regression: &'a Regression,
    pub distribution: &'a DurbinWatson,
    pub test: Test,
    pub order: &'a OrderSums,
    /// What is left once any curvature is taken out.
    pub straightened: Option<WithoutCurve>,
    /// Whether rows with the same predictors miss the fit together.
    pub lacks_fit: bool,
}

impl Independence<'_> {
    fn is_problem(&self, test: Test) -> bool {
        test.p_value < ALARM && self.distribution.correlation(test.statistic).abs() >= SLIGHT
    }

    /// The test without the curves. In rows that follow a predictor, each smooth curve takes some correlation with it
    /// that chance put there.
    fn without_curve(&self) -> Option<Test> {
        let WithoutCurve { statistic, curves, .. } = self.straightened?;
        let bias = if self.order.follows_a_predictor() { 2.0 * curves / (self.regression.df() - curves) } else { 0.0 };
        Some(self.distribution.test(statistic - bias))
    }

    /// Why a correlation that the test shows need not be one of the errors, if there is a reason.
    fn other_cause(&self) -> Option<Outcome> {
        let printed = format!("Durbin-Watson has {}", p_clause(self.test.p_value));
        let untested = |cause: &str| Some(Outcome::Untested(format!("{printed}, but {cause}.")));
        if self.order.follows_the_response() {
            return untested("the rows are sorted by the response, which makes neighbours alike whatever their errors");
        }
        let is_mostly_curve = self.order.follows_a_predictor() && self.straightened.is_some_and(|own| own.left < 0.75);
        match self.without_curve() {
            Some(test) if test.p_value > 0.1 || self.distribution.correlation(test.statistic).abs() < SLIGHT => {
                Some(Outcome::Sound(format!(
                    "{printed} only because the residuals curve: with that taken out, neighbouring rows are not \
                     clearly correlated."
                )))
            }
            Some(test) if is_mostly_curve || !self.is_problem(test) => untested(
                "the residuals also curve, and in this order of the rows the two look alike; mend the curve first",
            ),
            _ if self.lacks_fit && self.order.repeats > 0.3 * self.regression.rows() => {
                untested("rows with the same predictors stand together and miss the fit together; mend that first")
            }
            _ => None,
        }
    }

    fn departure(&self, test: Test, condition: &str) -> Outcome {
        let correlation = number(self.distribution.correlation(test.statistic), 2);
        let meaning = "If the rows are in time order, use errors that allow for that. If they come in groups, cluster \
                       the errors by the column that names those; if they are sorted by something else, that is \
                       missing from the model.";
        let meaning = if self.order.follows_a_predictor() {
            "The rows are in the order of a predictor. If that is time, use errors that allow for it. Otherwise this \
             is the sign of a curve that the model lacks, or of groups to cluster the errors by."
        } else {
            meaning
        };
        let allowed = allowed_for(self.regression, |robustness| matches!(robustness, Robustness::Serial { .. }));
        Outcome::Departs {
            seen: format!(
                "Neighbouring rows have correlated residuals{condition} (about {correlation}; {})",
                p_clause(test.p_value)
            ),
            matters: self.is_problem(test),
            remedy: allowed.unwrap_or_else(|| (meaning.into(), command(self.regression, "fit", &["--robust", "hac"]))),
        }
    }

    pub fn judge(&self) -> Outcome {
        if self.is_problem(self.test) {
            return self.other_cause().unwrap_or_else(|| self.departure(self.test, ""));
        }
        // In rows that are in no order of its own, a curve acts as noise, and hides dependence.
        match self.without_curve().filter(|&test| self.is_problem(test)) {
            Some(test) => self.departure(test, " once their curve is taken out"),
            None if self.test.p_value < ALARM => self.departure(self.test, ""),
            None => {
                let seen = "Neighbouring rows are not clearly correlated; other dependence would not show here.";
                Outcome::sound(self.regression, seen, &[("Durbin-Watson", Some(self.test))])
            }
        }
    }
}

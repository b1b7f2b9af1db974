//! The verdict on linearity.

use super::curvature::Bend;
use super::findings::Outcome;
use super::regressors::Regressors;
use super::remedies::{bend_predictor, name_of, search_scales};
use super::spread::SpreadSums;
use super::statistics::{ALARM, Tests};
use crate::design::Link;
use crate::fit::Regression;
use crate::words::p_clause;

/// Below this share of the residual variance, a curve changes no answer that most rows get.
const SLIGHT: f64 = 0.004;

/// The tests of the whole model count as one of at most so many, however many predictors are tested beside them.
const MOST_TRIES: usize = 8;

pub struct Linearity<'a> {
    pub regression: &'a Regression,
    pub regressors: &'a Regressors,
    pub bends: &'a [Bend],
    /// The pure-error test, as a curve in the fits.
    pub lack_of_fit: Option<Bend>,
    pub spread: &'a SpreadSums,
}

impl Linearity<'_> {
    fn tries(&self) -> usize {
        self.bends.len() + self.lack_of_fit.iter().len()
    }

    fn is_significant(&self, bend: &Bend) -> bool {
        let tries = if bend.variable.is_some() { self.tries() } else { self.tries().min(MOST_TRIES) };
        bend.p_value * (tries as f64) < ALARM
    }

    /// A curve that is slight over all the rows still matters if it leaves some stretch of them half a σ from the fit.
    fn matters(&self, bend: &Bend) -> bool {
        let mut trends = self.regressors.variables().zip(&self.spread.trends);
        self.moves_rates(bend)
            || bend.share >= SLIGHT
            || trends.any(|(variable, trend)| variable == bend.variable && trend.rows_missed() > 0.0)
    }

    /// Whether a curve changes a typical rate or odds by a tenth. Where events are rare, that is no large share of the
    /// variance.
    fn moves_rates(&self, bend: &Bend) -> bool {
        let Regression { glm, deviance, information, .. } = self.regression;
        let is_relative = |link| matches!(link, Link::Log | Link::Logit | Link::Probit | Link::Cloglog);
        glm.as_ref().is_some_and(|glm| is_relative(glm.conditional.link))
            && bend.share * deviance / information.weight() >= 0.01
    }

    /// The clearest significant curve, preferring those that matter.
    fn bend(&self) -> Option<Bend> {
        let among = |of_predictors: bool| {
            let own =
                self.bends.iter().filter(|bend| bend.variable.is_some() == of_predictors && self.is_significant(bend));
            own.copied().max_by(|a, b| {
                self.matters(a)
                    .cmp(&self.matters(b))
                    .then(b.p_value.total_cmp(&a.p_value))
                    .then(a.share.total_cmp(&b.share))
            })
        };
        let (predictor, fits) = (among(true), among(false));
        // A bend in one predictor also shows against the fits, but less strongly.
        let predictor = predictor.filter(|own| {
            self.regressors.predictors.len() == 1 || fits.is_none_or(|fits| fits.share < 2.0 * own.share)
        });
        [predictor, fits].into_iter().flatten().min_by_key(|bend| !self.matters(bend))
    }

    /// Whether the residuals curve enough to disturb the other tests.
    pub fn is_curved(&self) -> bool {
        self.bend().is_some_and(|bend| self.matters(&bend))
    }

    pub fn judge(&self, tests: &Tests, is_spread_uneven: bool) -> Outcome {
        let regression = self.regression;
        let lack = self.lack_of_fit.filter(|lack| self.is_significant(lack));
        let advise = |why: &str| (why.to_owned(), search_scales(regression));
        match (self.bend().filter(|bend| self.matters(bend) || lack.is_none()), lack) {
            (Some(bend), _) => Outcome::Departs {
                seen: format!(
                    "The residuals curve against {} ({}; {} of their variance)",
                    name_of(regression, bend.variable),
                    p_clause(bend.p_value),
                    crate::words::share(bend.share)
                ),
                matters: self.matters(&bend),
                remedy: match self
                    .regressors
                    .predictors
                    .iter()
                    .find(|regressor| Some(regressor.variable) == bend.variable)
                {
                    _ if is_spread_uneven && regression.glm.is_none() => {
                        advise("Their spread changes too, so both sides may need another scale.")
                    }
                    Some(regressor) => bend_predictor(regression, regressor.variable, regressor.degree, &bend),
                    None if regression.glm.is_some() => advise("That points to a missing interaction or to the link."),
                    None => advise("That points to a missing interaction or to the response's scale."),
                },
            },
            (None, Some(lack)) => Outcome::Departs {
                seen: format!(
                    "Rows with the same predictors agree with each other better than with the fit ({})",
                    p_clause(lack.p_value)
                ),
                matters: lack.share >= SLIGHT,
                remedy: advise("A term is missing, often an interaction."),
            },
            _ if self.tries() == 0 => Outcome::Untested("The model leaves no curve to test.".into()),
            _ => Outcome::sound(
                regression,
                "No clear curvature against the fits or any predictor.",
                &[("RESET", tests.reset), ("Tukey's test", tests.tukey), ("Lack of fit", tests.lack_of_fit)],
            ),
        }
    }
}

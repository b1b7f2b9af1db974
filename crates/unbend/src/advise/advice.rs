//! The answer to `advise`.

use serde::Serialize;

use super::reasons;
use super::search::Search;
use super::space::{Choice, Space};
use super::validation::{cross_validate, fold_count};
use crate::check::{Check, Examine, Finding, LambdaInfluence, Verdict, Verdicts, diagnose};
use crate::design::{Family, Options, bind};
use crate::inference::{About, compared};
use crate::model::{Cohort, Fitter, Regression};
use crate::numeric::finite;
use crate::predict::Errors;
use crate::{Result, words};

/// The search runs on at most about this many rows; its finalists are then fitted to all of them.
pub const SAMPLE: usize = 6_000;

/// Which model to fit, and why.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    /// The advised formula, which any verb takes, with the rows and the notes.
    #[serde(flatten)]
    pub about: About,
    /// Each change from the given model. There are none if it is best left alone.
    pub steps: Vec<Step>,
    /// Up to five models that come close, from the best down.
    pub alternatives: Vec<Alternative>,
    /// The given model.
    pub before: Assessment,
    /// The advised one. Its errors are those of the whole search, repeated inside each fold.
    pub after: Assessment,
    /// The errors of the given model with only its response's power estimated, where that applies.
    pub response_only: Option<Errors>,
    /// What is still wrong with the advised model.
    pub remaining: Vec<Finding>,
    /// The rows that decide the response's power, if a few do.
    pub lambda_influence: Option<LambdaInfluence>,
}

/// One advised change.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// The change, such as "y → log(y)".
    pub change: String,
    /// Its evidence, with the other changes in place.
    pub reason: String,
}

/// A model that fits about as well as the advised one.
#[derive(Clone, Debug, Serialize)]
pub struct Alternative {
    /// Its formula.
    pub formula: String,
    /// Its log-likelihood less the advised model's, on the rows searched. It may fit better but be less simple.
    pub log_likelihood_gain: Option<f64>,
    /// How far it is behind once its departures are charged for, in deviance.
    pub behind: f64,
}

/// How good one model is.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// Its formula.
    pub formula: String,
    /// The verdicts of `check`.
    pub verdict: Verdicts,
    /// In the original units.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion.
    pub aic: Option<f64>,
    /// Its cross-validated errors, unless the rows are too few.
    pub errors: Option<Errors>,
}

pub struct Adviser<'a> {
    pub cohort: &'a Cohort<'a>,
    pub base: &'a Regression,
    pub options: &'a Options,
    pub threads: usize,
}

impl Adviser<'_> {
    /// Fits `formulas`, which read the same columns as the user's own, in one pass.
    pub(super) fn fit(&self, fitter: Fitter<'_>, formulas: &[&str]) -> Result<Vec<Regression>> {
        // Binding the user's formula first numbers the inputs as the rows have them.
        let mut designs =
            bind(&[&[self.base.design.formula.as_str()], formulas].concat(), fitter.data.source(), self.options)?.1;
        fitter.fit_whole(designs.split_off(1), self.options.level)
    }

    pub fn advise(&self, mut about: About) -> Result<Advice> {
        /// With fewer residual degrees of freedom, no change can be told from chance.
        const LEAST_DF: f64 = 5.0;
        let (base, sample) = (self.base, &self.cohort.sample);
        let space = Space::new(base, sample);
        let mut search = Search::new(&space, sample)?;
        let searchable = base.free_df() >= LEAST_DF && base.sse > 0.0;
        let mut ranked = vec![(0.0, if searchable { search.best() } else { space.plain() })];
        if searchable {
            ranked.extend(search.runners_up(&ranked[0].1, 5));
        } else if base.sse > 0.0 {
            let df = words::counted(base.free_df() as u64, "row");
            about.notes.push(format!("There are too few rows to tell one model from another ({df} beyond the coefficients), so the plain model is advised."));
        }
        if searchable && (!self.cohort.is_sampled_whole() || !space.notes.is_empty()) {
            self.confirm(&space, &mut search, &mut ranked)?;
        }
        let best = ranked.remove(0).1;
        let formula = if best == space.plain() { base.design.formula.clone() } else { space.formula(&best) };

        let family = Family::for_values_from(base.totals.original.low).name();
        let with_power = |choice: &Choice| {
            format!("{family}({}) ~ {}", base.design.response.original_label, space.right_side(&choice.right))
        };
        let chooses_scale = searchable && space.responses.len() > 1 && !base.design.response.estimates_lambda();
        let powered = chooses_scale.then(|| with_power(&best));
        let formulas: Vec<_> = std::iter::once(&formula).chain(&powered).map(String::as_str).collect();
        let fits = self.cohort.with_fitter(|fitter| self.fit(fitter, &formulas))?;
        let mut checks = self.check(&std::iter::once(base).chain(&fits).collect::<Vec<_>>(), &about)?;

        let response_only = chooses_scale.then(|| with_power(&space.plain()));
        let fixed: Vec<_> = std::iter::once(&base.design.formula).chain(&response_only).map(String::as_str).collect();
        let errors = searchable.then(|| cross_validate(self, &space, &fixed, self.threads)).flatten();
        let assess = |fit: &Regression, check: &Check, errors: Option<&Errors>| {
            let model = compared(fit);
            Assessment {
                formula: model.formula,
                verdict: check.verdict,
                log_likelihood: model.log_likelihood,
                aic: model.aic,
                errors: errors.copied(),
            }
        };
        let before = assess(base, &checks[0], errors.as_ref().and_then(|errors| errors.first()));
        let after = assess(&fits[0], &checks[1], errors.as_ref().and_then(|errors| errors.last()));
        let steps = reasons::steps(&space, &mut search, &best, fits.get(1), about.level);
        let lambda_influence = checks.last_mut().and_then(|check| check.lambda_influence.take());

        about.notes.extend(space.notes.iter().cloned().chain(reasons::better_tool(&space)));
        about
            .notes
            .extend(lambda_influence.as_ref().zip(fits.last()).map(|(influence, fit)| influence.warning(fit.lambda())));
        if searchable && !self.cohort.is_sampled_whole() {
            about.notes.push(format!("The search, its evidence and the errors come from a sample of {}; the finalists were fitted to all the rows.", words::counted(sample.len() as u64, "row")));
        }
        if errors.is_some() {
            about.notes.push(format!(
                "The errors are from {}-fold cross-validation, with the search repeated inside each fold.",
                fold_count(sample.len())
            ));
        }
        if !steps.is_empty() {
            about
                .notes
                .push("The model was chosen on these data, so its p-values and intervals are optimistic.".into());
        }
        let alternative = |(behind, choice): (f64, Choice)| Alternative {
            log_likelihood_gain: finite((search.deviance(&best) - search.deviance(&choice)) / 2.0),
            formula: space.formula(&choice),
            behind,
        };
        Ok(Advice {
            about: About { formula, ..about },
            alternatives: ranked.into_iter().map(alternative).collect(),
            response_only: errors.filter(|_| chooses_scale).map(|errors| errors[1]),
            remaining: checks
                .swap_remove(1)
                .findings
                .into_iter()
                .filter(|finding| finding.verdict == Verdict::Problem)
                .map(without_search)
                .collect(),
            steps,
            before,
            after,
            lambda_influence,
        })
    }

    /// Ranks the finalists again by their fit to all the rows and terms, at the charges of the sample.
    fn confirm(&self, space: &Space<'_>, search: &mut Search<'_>, ranked: &mut [(f64, Choice)]) -> Result<()> {
        let count = ranked.len().min(4);
        let formulas: Vec<_> = ranked[..count].iter().map(|(_, choice)| space.formula(choice)).collect();
        if count < 2 {
            return Ok(());
        }
        let fits = self
            .cohort
            .with_fitter(|fitter| self.fit(fitter, &formulas.iter().map(String::as_str).collect::<Vec<_>>()))?;
        let share = self.cohort.sample.len() as f64 / self.cohort.rows as f64;
        let scores: Vec<_> = ranked
            .iter()
            .zip(&fits)
            .map(|((_, choice), fit)| search.charge(choice) - 2.0 * share * fit.log_likelihood())
            .collect();
        if scores.iter().all(|score| score.is_finite()) {
            let least = scores.iter().copied().fold(f64::INFINITY, f64::min);
            ranked.iter_mut().zip(scores).for_each(|((behind, _), score)| *behind = score - least);
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        Ok(())
    }

    fn check(&self, fits: &[&Regression], about: &About) -> Result<Vec<Check>> {
        let folds = || fits.iter().map(|fit| Examine::new(fit, self.cohort.rows)).collect::<Vec<_>>();
        let evidence = self.cohort.with_fitter(|fitter| fitter.fold(folds()))?;
        fits.iter()
            .zip(folds())
            .zip(evidence)
            .map(|((fit, examine), evidence)| diagnose(fit, &examine, &evidence, None, about.clone()))
            .collect()
    }
}

/// What `check` found, without the remedies that the search has already tried.
fn without_search(mut finding: Finding) -> Finding {
    if finding.suggestion.as_ref().is_some_and(|suggestion| ["advise", "check"].contains(&suggestion.verb)) {
        let consequence = match finding.assumption {
            "variance" => "use robust standard errors (--robust hc3), or weights",
            "normality" => "prediction intervals are only approximate",
            _ => "a predictor may be missing, or the curve may need a nonlinear model",
        };
        (finding.remedy, finding.suggestion) =
            (Some(format!("No simple transformation mends it: {consequence}.")), None);
    }
    finding
}

//! Running the search, fitting and checking what it finds, and writing that up.

use super::refit::Refitter;
use super::search::Search;
use super::space::{Choice, Space};
use super::validation::{cross_validate, fold_count};
use super::{Advice, Alternative, Assessment, reasons};
use crate::check::{Check, Clustering, Diagnosis, Examine, Finding, Further, Suggestion, Verdict};
use crate::design::Options;
use crate::estimate::GroupRows;
use crate::fit::Regression;
use crate::formula::Formula;
use crate::inference::{About, ComparedModel, compared};
use crate::numeric::finite;
use crate::predict::Errors;
use crate::{Result, words};

/// The search runs on at most about this many rows; its finalists are then fitted to all of them.
pub const SAMPLE: usize = 6_000;

pub struct Adviser<'a> {
    pub group: &'a GroupRows<'a>,
    pub base: &'a Regression,
    pub options: &'a Options,
    pub threads: usize,
}

impl Adviser<'_> {
    fn refitter(&self) -> Refitter<'_> {
        Refitter { group: self.group, base: self.base, options: self.options }
    }

    pub fn advise(&self, mut about: About) -> Result<Advice> {
        /// With fewer residual degrees of freedom, no change can be told from chance.
        const LEAST_DF: f64 = 5.0;
        let (base, sample) = (self.base, &self.group.sample);
        let space = Space::new(base, sample);
        let mut search = Search::new(&space, sample)?;
        let searchable = base.free_df() >= LEAST_DF && base.deviance > 0.0;
        let mut ranked = if searchable { self.ranked(&space, &mut search)? } else { vec![(0.0, space.plain())] };
        let best = ranked.remove(0).1;
        let formula = if best == space.plain() { base.design.formula.clone() } else { space.formula(&best) };

        // Where the response's scale was chosen, the same terms with its power estimated give the evidence for that.
        let chooses_scale = searchable && space.responses.len() > 1 && !base.design.response.estimates_lambda();
        let powered = chooses_scale.then(|| space.with_estimated_power(&best));
        let fits = self.group.with_fitter(|fitter| self.refitter().fit(fitter, &with_any(&formula, &powered), true))?;
        let mut checks = self.check(&std::iter::once(base).chain(&fits).collect::<Vec<_>>(), &about)?;
        let steps = reasons::steps(&space, &mut search, &best, fits.get(1), about.level);
        let lambda_influence = checks.last_mut().and_then(|check| check.lambda_influence.take());

        let response_only = chooses_scale.then(|| space.with_estimated_power(&space.plain()));
        let fixed = with_any(&base.design.formula, &response_only);
        let errors = searchable
            .then(|| cross_validate(self.refitter(), &space, &fixed, self.threads))
            .flatten()
            .unwrap_or_default();

        // A warning about the power means nothing beside a sound model that has none.
        let is_relevant = fits[0].design.response.is_transformed() || checks[1].verdict.outliers == Verdict::Problem;
        let warning = lambda_influence
            .as_ref()
            .filter(|own| own.striking && is_relevant)
            .zip(fits.last())
            .map(|(own, fit)| own.note(fit.lambda()));
        about.notes.extend(self.notes(&space, searchable, warning, !errors.is_empty()));
        if !steps.is_empty() {
            about
                .notes
                .push("The model was chosen on these data, so its p-values and intervals are optimistic.".into());
        }
        let alternative = |(behind, choice): (f64, Choice)| Alternative {
            log_likelihood_gain: finite((search.deviance(&best) - search.deviance(&choice)) / 2.0),
            formula: space.formula(&choice).to_string(),
            behind,
        };
        let problems = checks[1].findings.iter().filter(|finding| finding.verdict == Verdict::Problem);
        Ok(Advice {
            about: About { formula: formula.to_string(), ..about },
            steps,
            alternatives: ranked.into_iter().map(alternative).collect(),
            before: assess(base, &checks[0], errors.first()),
            after: assess(&fits[0], &checks[1], errors.last()),
            response_only: errors.get(1).copied().filter(|_| chooses_scale),
            remaining: problems.cloned().map(without_search).collect(),
            lambda_influence,
        })
    }

    /// The best model and its close rivals, each with how far it is behind.
    fn ranked(&self, space: &Space<'_>, search: &mut Search<'_>) -> Result<Vec<(f64, Choice)>> {
        let mut ranked = vec![(0.0, search.best())];
        ranked.extend(search.runners_up(&ranked[0].1, 5));
        if !self.group.is_sampled_whole() || !space.notes.is_empty() {
            self.confirm(space, search, &mut ranked)?;
        }
        Ok(ranked)
    }

    /// What the reader should know of the search.
    fn notes(&self, space: &Space<'_>, searched: bool, warning: Option<String>, validated: bool) -> Vec<String> {
        let (rows, mut notes) = (self.group.sample.len(), Vec::new());
        if !searched && self.base.deviance > 0.0 {
            let spare = words::counted(self.base.free_df() as u64, "row");
            notes.push(format!(
                "There are too few rows to tell one model from another ({spare} beyond the coefficients), so the \
                 plain model is advised."
            ));
        }
        notes.extend(space.notes.iter().cloned().chain(reasons::better_tool(space)).chain(warning));
        if searched && !self.group.is_sampled_whole() {
            let sample = words::counted(rows as u64, "row");
            notes.push(format!(
                "The search, its evidence and the errors come from a sample of {sample}; the finalists were fitted to \
                 all the rows."
            ));
        }
        if searched && self.base.sandwich.is_some() {
            notes.push("The search and its F tests take the rows as independent, whatever the errors; test a change with `compare`.".into());
        }
        if validated {
            let folds = fold_count(rows);
            notes.push(format!(
                "The errors are from {folds}-fold cross-validation, with the search repeated inside each fold."
            ));
        }
        notes
    }

    /// Ranks the finalists again by their fit to all the rows and terms, at the charges of the sample.
    fn confirm(&self, space: &Space<'_>, search: &mut Search<'_>, ranked: &mut [(f64, Choice)]) -> Result<()> {
        let count = ranked.len().min(4);
        let formulas: Vec<_> = ranked[..count].iter().map(|(_, choice)| space.formula(choice)).collect();
        if count < 2 {
            return Ok(());
        }
        let fits = self.group.with_fitter(|fitter| self.refitter().fit(fitter, &formulas, false))?;
        let share = self.group.sample.len() as f64 / self.group.rows as f64;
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
        let folds = || fits.iter().map(|fit| Examine::new(fit, self.group.rows)).collect::<Vec<_>>();
        let evidence = self.group.with_fitter(|fitter| fitter.fold(folds()))?;
        let check = |((fit, examine), evidence): ((&&Regression, Examine), _)| {
            let diagnosis = Diagnosis::new(fit, &examine, &evidence);
            let second_pass = diagnosis.second_pass().map(|fold| self.group.with_fitter(|fitter| fitter.fold(fold)));
            let clusters = Clustering::new(fit).map(|fold| {
                let sums = self.group.with_fitter(|fitter| fitter.fold(fold.clone()));
                sums.map(|sums| fold.finish(fit, &sums))
            });
            let (second_pass, clusters) = (second_pass.transpose()?, clusters.transpose()?);
            diagnosis.check(
                Further {
                    second_pass: second_pass.as_ref(),
                    unweighted: None,
                    masked: None,
                    clusters,
                    is_brief: false,
                },
                about.clone(),
            )
        };
        fits.iter().zip(folds()).zip(evidence).map(check).collect()
    }
}

fn with_any(formula: &Formula, other: &Option<Formula>) -> Vec<Formula> {
    std::iter::once(formula).chain(other).cloned().collect()
}

fn assess(fit: &Regression, check: &Check, errors: Option<&Errors>) -> Assessment {
    let ComparedModel { formula, log_likelihood, aic, .. } = compared(fit);
    Assessment { formula, verdict: check.verdict, log_likelihood, aic, errors: errors.copied() }
}

/// What `check` found, without the remedies that the search has already tried.
fn without_search(mut finding: Finding) -> Finding {
    let was_tried = |suggestion: &Suggestion| ["advise", "check"].contains(&suggestion.verb);
    if finding.suggestion.as_ref().is_some_and(was_tried) {
        let consequence = match finding.assumption {
            "variance" => "`predict` and `effects` allow for the unequal spread, and a variance() term would model it",
            "normality" => "prediction intervals are only approximate",
            _ => "a predictor may be missing, or the curve may need a nonlinear model",
        };
        (finding.remedy, finding.suggestion) =
            (Some(format!("No simple transformation mends it: {consequence}.")), None);
    }
    finding
}

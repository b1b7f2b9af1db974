//! Holding the contest, fitting and checking its winner on all the rows, and writing that up.

use super::advice::Validation;
use super::bench::{Bench, is_wide};
use super::contest::Contest;
use super::cures::{kept_rows, wild_rows};
use super::space::Space;
use super::validation::{cross_validate, hold_out};
use super::{Advice, Assessment, notes, reasons};
use crate::Result;
use crate::check::{Check, Verdict};
use crate::data::Block;
use crate::design::Selection;
use crate::fit::Regression;
use crate::formula::Formula;
use crate::inference::{About, ComparedModel, compared, model_notes};
use crate::predict::Errors;

/// The search runs on at most about this many rows; its finalists are then fitted to all of them.
pub const SAMPLE: usize = 6_000;

pub struct Adviser<'a> {
    /// It has all the rows, with any that a resistant fit of the user's formula sets aside.
    pub bench: Bench<'a>,
    pub sample: &'a Block<'static>,
    pub base: &'a Regression,
    pub threads: usize,
}

impl Adviser<'_> {
    pub fn advise(&self, about: About) -> Result<Advice> {
        let Self { bench, sample, base, .. } = *self;
        if !bench.options.resistant {
            return self.advise_on(sample, about);
        }

        self.advise_on(&kept_rows(bench, base, sample)?.0, about)
    }

    /// Searches these `rows` of the sample.
    fn advise_on(&self, rows: &Block<'static>, about: About) -> Result<Advice> {
        let is_whole = self.sample.len() as f64 == self.base.rows() + self.base.set_aside().len() as f64;
        self.bench.on(rows, self.threads, |bench| {
            let base = if self.base.resistant.is_some() { &bench.fit(bench.formula)? } else { self.base };
            let space = Space::new(base, rows);
            let mut contest = Contest::hold(bench, &space, rows)?;
            let has_spare_rows = 3 * self.base.totals.rows >= 4 * rows.len() as u64 && !bench.options.resistant;
            let fits = contest
                .as_ref()
                .filter(|_| is_wide(base) && has_spare_rows)
                .map(|own| [0, own.winner].map(|place| &own.finalists[place].fit));
            let held_out = fits
                .filter(|fits| fits[0].glm.is_none())
                .map(|fits| hold_out(self.bench, fits, rows, base.totals.rows))
                .transpose()?;
            if let Some(contest) = contest.as_mut().filter(|_| !is_whole && !bench.options.resistant) {
                self.bench.roughly(|bench| contest.confirm(bench))?;
            }
            self.written_up(&space, contest, held_out, rows, is_whole, about)
        })
    }

    fn checked(&self, fit: &Regression) -> Result<Check> {
        let selection = Selection { set_aside: fit.set_aside().into(), ..self.bench.fitter.selection.clone() };
        Ok(self.bench.selecting(&selection, |bench| bench.check(fit, !fit.has_estimated_lambda()))?.0)
    }

    /// A formula's fit to all the rows, as the user's options would have it.
    fn fitted(&self, formula: &Formula) -> Result<Regression> {
        match self.bench.options.resistant {
            _ if formula.to_string() == self.bench.formula.to_string() => Ok(self.base.clone()),
            true => self.bench.fit_resistantly(formula),
            false => self.bench.fit(formula),
        }
    }

    fn written_up(
        &self,
        space: &Space<'_>,
        mut contest: Option<Contest<'_>>,
        held_out: Option<(Validation, Vec<Errors>)>,
        rows: &Block<'static>,
        is_whole: bool,
        mut about: About,
    ) -> Result<Advice> {
        let Self { bench, base, .. } = *self;
        // Where the response's scale is chosen, the same terms with its power estimated give the evidence for that.
        let chooses_scale = contest.as_ref().is_some_and(|own| !own.nature.rules_out_scales())
            && space.responses.len() > 1
            && !base.design.response.estimates_lambda();
        let powered = chooses_scale.then(|| space.with_estimated_power(&space.plain().right));
        let (validation, errors) = held_out
            .or_else(|| contest.is_some().then(|| cross_validate(bench, base, rows, powered.clone(), self.threads)))
            .unzip();
        let errors = errors.unwrap_or_default();
        let rmse = |errors: Option<&Errors>| errors.and_then(|own| own.rmse).unwrap_or(f64::INFINITY);
        contest.iter_mut().filter(|_| rmse(errors.last()) > 1.1 * rmse(errors.first())).for_each(Contest::retreat);

        let formula = contest.as_ref().map_or(bench.formula, Contest::formula).clone();
        let (before, fit) = (self.checked(base)?, self.fitted(&formula)?);
        let mut after =
            if formula.to_string() == bench.formula.to_string() { before.clone() } else { self.checked(&fit)? };
        let outdated = model_notes(base);
        about.notes.retain(|note| !outdated.contains(note));
        about.notes.extend(model_notes(&fit));
        if bench.options.resistant {
            (about.resistant, about.scope) = (after.about.resistant.clone(), after.about.scope.clone());
        }
        let with_power = powered
            .as_ref()
            .filter(|_| fit.glm.is_none())
            .and_then(|own| self.fitted(&formula.with_response(own.response.clone())).ok());
        // Among more rows than the sample has, no few of them decide a power.
        let power_check = with_power.as_ref().filter(|_| is_whole).and_then(|own| self.checked(own).ok());
        let lambda_influence = power_check.as_ref().unwrap_or(&after).lambda_influence.clone();
        let steps =
            contest.as_mut().map(|own| reasons::steps(own, &fit, with_power.as_ref(), about.level)).unwrap_or_default();

        // A warning about the power means nothing beside a sound model that has none.
        let is_relevant = fit.design.response.is_transformed() || after.verdict.outliers == Verdict::Problem;
        after.lambda_influence = lambda_influence.clone().filter(|own| own.striking && is_relevant);
        let is_curable = contest.is_some() && !bench.options.resistant && fit.glm.is_none();
        let cure = is_curable.then(|| wild_rows(bench, base, self.sample, &fit, [&before, &after])).flatten();
        after.lambda_influence = after.lambda_influence.filter(|_| cure.is_none());
        let remaining = reasons::remaining(&after, contest.is_some(), fit.glm.is_some());
        about.notes.extend(notes::on_the_search(
            space,
            contest.as_ref(),
            (!is_whole).then_some(rows.len()),
            self.sample.len() - rows.len(),
        ));
        about
            .notes
            .extend(after.lambda_influence.iter().map(|own| own.note(with_power.as_ref().unwrap_or(&fit).lambda())));
        about.notes.extend(
            contest
                .as_ref()
                .zip(with_power.as_ref())
                .and_then(|(contest, own)| notes::on_the_power(contest, own, about.level)),
        );
        about.notes.extend(validation.iter().flat_map(notes::on_the_errors));
        if contest.is_some() && base.reported().sandwich.is_some() && bench.fitter.selection.robustness.is_some() {
            about.notes.push(
                "The search and its F tests take the rows as independent, whatever the errors; test a change with \
                 `compare`."
                    .into(),
            );
        }
        if !steps.is_empty() {
            about
                .notes
                .push("The model was chosen on these data, so its p-values and intervals are optimistic.".into());
        }
        Ok(Advice {
            about: About { formula: formula.to_string(), ..about },
            alternatives: contest.as_ref().map(reasons::alternatives).unwrap_or_default(),
            before: assess(base, &before, errors.first()),
            after: assess(&fit, &after, errors.last()),
            response_only: errors.get(1).copied().filter(|_| errors.len() > 2),
            steps,
            validation,
            remaining,
            cures: cure.into_iter().collect(),
            lambda_influence,
        })
    }
}

fn assess(fit: &Regression, check: &Check, errors: Option<&Errors>) -> Assessment {
    let ComparedModel { formula, log_likelihood, aic, .. } = compared(fit);
    Assessment {
        formula,
        verdict: check.verdict,
        log_likelihood,
        aic,
        errors: errors.copied(),
        is_discrete: fit.has_known_dispersion(),
    }
}

//! Fitting and checking other formulas on the rows of the user's own.

use super::Criticals;
use crate::Result;
use crate::check::Check;
use crate::data::{Block, WIDE};
use crate::design::{Group, Options, Selection, Tally, bind_beside};
use crate::estimate::Fitter;
use crate::fit::Regression;
use crate::formula::{Expr, Formula};
use crate::predict::{Distribution, Means, SummariseResiduals};

/// What the verbs would make of a fit to the rows of a bench.
pub trait Examiner: Sync {
    /// Its check, with the terms that a `variance()` would take. One that `is_brief` has only the verdicts.
    fn check(&self, bench: Bench<'_>, fit: &Regression, is_brief: bool) -> Result<(Check, Vec<Expr>)>;

    /// What its predictions rest on.
    fn distribution(&self, bench: Bench<'_>, fit: &Regression) -> Result<Distribution>;
}

#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub fitter: Fitter<'a>,
    /// The user's formula, which the rows were read for.
    pub formula: &'a Formula,
    pub options: &'a Options,
    pub examiner: &'a dyn Examiner,
    pub criticals: &'a Criticals,
    /// Whether its fits are only to be compared, and not shown.
    pub is_rough: bool,
}

impl Bench<'_> {
    /// Fits `formulas` together, in the same passes.
    pub fn fit_all(&self, formulas: &[Formula]) -> Result<Vec<Regression>> {
        let Fitter { data, selection } = self.fitter;
        let designs = bind_beside(self.formula, formulas, data.source(), self.options, selection.rules)?;
        if self.is_rough {
            self.fitter.fit_roughly(designs, self.options.level)
        } else {
            self.fitter.fit_whole(designs, self.options.level)
        }
    }

    pub fn fit(&self, formula: &Formula) -> Result<Regression> {
        Ok(self.fit_all(std::slice::from_ref(formula))?.remove(0))
    }

    pub fn fit_resistantly(&self, formula: &Formula) -> Result<Regression> {
        let mut members =
            [Group { label: String::new(), tally: Tally::default(), state: Ok(vec![self.fit(formula)?]) }];
        members[0].tally.rows.used = members[0].state.as_ref().map_or(0, |fits| fits[0].totals.rows);
        self.fitter.resist(&mut members, self.options.level)?;
        let [Group { state, .. }] = members;
        Ok(state?.remove(0))
    }

    /// The fit of each of `formulas` that has one.
    pub fn fit_each(&self, formulas: &[Formula]) -> Vec<Option<Regression>> {
        match self.fit_all(formulas) {
            Ok(fits) => fits.into_iter().map(Some).collect(),
            Err(_) => formulas.iter().map(|formula| self.fit(formula).ok()).collect(),
        }
    }

    /// Runs `work` with rough fits and classical errors, which are the quickest.
    pub fn roughly<T>(&self, work: impl FnOnce(Bench<'_>) -> T) -> T {
        Self { is_rough: true, ..*self }
            .selecting(&Selection { robustness: None, ..self.fitter.selection.clone() }, work)
    }

    pub fn selecting<T>(&self, selection: &Selection, work: impl FnOnce(Bench<'_>) -> T) -> T {
        work(Bench { fitter: Fitter { selection, ..self.fitter }, ..*self })
    }

    /// The same on some of the rows, with so many threads.
    pub fn on<T>(&self, rows: &Block<'static>, threads: usize, work: impl FnOnce(Bench<'_>) -> T) -> T {
        let data = &self.fitter.data.narrowed_to(rows).threads(Some(threads));
        Bench { fitter: Fitter { data, ..self.fitter }, ..*self }.roughly(work)
    }

    /// The means that `predict` would give or, in a wide model, where learning those takes several fits' time, the
    /// textbook's.
    pub fn means(&self, fit: &Regression) -> Result<Means> {
        if is_wide(fit) {
            return Ok(self.textbook_means(&[fit])?.remove(0));
        }
        Means::new(fit, &self.examiner.distribution(*self, fit)?)
    }

    pub fn textbook_means(&self, fits: &[&Regression]) -> Result<Vec<Means>> {
        let summaries =
            self.fitter.fold(fits.iter().copied().map(SummariseResiduals::for_means).collect::<Vec<_>>())?;
        fits.iter().zip(summaries).map(|(fit, residuals)| Means::new(fit, &Distribution::plain(residuals))).collect()
    }

    pub fn check(&self, fit: &Regression, is_brief: bool) -> Result<(Check, Vec<Expr>)> {
        self.examiner.check(*self, fit, is_brief)
    }
}

/// Whether a model has so many columns that each fit of it counts.
pub fn is_wide(fit: &Regression) -> bool {
    fit.information.inverse().outer_count() > WIDE
}

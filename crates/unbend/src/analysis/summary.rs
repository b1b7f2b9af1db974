//! The verb `fit`: describing a fitted model.

use super::passes::thread_count;
use super::{Answer, Model};
use crate::Result;
use crate::data::Data;
use crate::design::{Design, Robust};
use crate::estimate::{Fitter, SAMPLE, constrained_deviance};
use crate::inference::{AnovaType, Fit, GroupTests, Pooled, add_likelihood_ratios, describe, group_tests};

/// How a model's terms are to be tested.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inference {
    /// The type of the sums of squares.
    pub anova: AnovaType,
    /// Robust errors for this summary alone, in place of the model's own. [`Options::robust`](crate::Options::robust)
    /// gives them to every verb.
    pub robust: Option<Robust>,
}

impl Model {
    /// The powers, the equation, the coefficients, the ANOVA and the quality of the fit.
    ///
    /// # Errors
    /// As for [`Self::summary_with`].
    pub fn summary(&self) -> Result<Answer<Fit>> {
        self.summary_with(None, Inference::default())
    }

    /// [`Self::summary`] with other tests. Robust errors, and the test of equal coefficients across groups, need
    /// `data`.
    ///
    /// # Errors
    /// If robust errors are asked for without the model's data.
    pub fn summary_with(&self, data: Option<&Data<'_>>, inference: Inference) -> Result<Answer<Fit>> {
        self.summarised(data, inference, false)
    }

    /// [`Self::summary_with`], in which a generalised model's terms are tested by likelihood ratios. Those take a fit
    /// to `data` for each term, where Wald's tests take none. With robust errors the tests stay Wald's, and in
    /// least squares the two are one.
    ///
    /// # Errors
    /// If `data` are needed and are lacking or not the model's own.
    pub fn summary_by_likelihood(&self, data: Option<&Data<'_>>, inference: Inference) -> Result<Answer<Fit>> {
        self.summarised(data, inference, true)
    }

    fn summarised(&self, data: Option<&Data<'_>>, inference: Inference, by_likelihood: bool) -> Result<Answer<Fit>> {
        if inference.robust.is_some() && inference.robust != self.options.robust {
            return self.with_errors(data, inference.robust, None, None)?.summarised(data, inference, by_likelihood);
        }
        let mut answer = match by_likelihood && self.first().glm.is_some() {
            true => self.with_likelihood_ratios(data, inference.anova)?,
            false => self.answer(data, |_, regression, mut about| {
                let is_testable = regression.has_limits() && regression.sandwich.is_none();
                about
                    .notes
                    .extend(is_testable.then(|| "--anova 2 tests the terms that have no finite estimate.".into()));
                Ok(describe(regression, about, inference.anova))
            })?,
        };
        if let Answer::Groups(groups) = &mut answer {
            groups.tests = Some(self.group_tests(data)?);
            groups.about.notes.extend((!self.has_group_tests()).then(|| {
                "There are no tests across the groups, since those assume independent errors of one variance. Instead, \
                 `compare` one model with another in which the groups interact with its terms."
                    .into()
            }));
        }
        Ok(answer)
    }

    fn with_likelihood_ratios(&self, data: Option<&Data<'_>>, kind: AnovaType) -> Result<Answer<Fit>> {
        let fitter = self.fitter(data, "a test by likelihood ratios")?;
        fitter.data.expect_passes();
        self.gathered(fitter.map_groups(self.groups_with_rows(), SAMPLE, |group, (member, regression)| {
            let mut fit = describe(regression, self.about_group(member, regression), kind);
            match regression.sandwich {
                Some(_) => fit
                    .about
                    .notes
                    .push("Robust errors do not trust the likelihood, so the terms have Wald's tests.".into()),
                None => add_likelihood_ratios(regression, kind, &mut fit.anova, |constraint| {
                    constrained_deviance(group, regression, constraint)
                })?,
            }
            Ok(fit)
        })?)
    }

    fn has_group_tests(&self) -> bool {
        self.regressions()
            .all(|(_, regression)| regression.reported().sandwich.is_none() && regression.variance.is_none())
    }

    fn pooled(&self, data: &Data<'_>) -> Result<Pooled> {
        let (level, selection) = (self.options.level, self.fitted.selection.merging(self.failed_groups(), false));
        let unlearned = Design::from(self.first().design.structure.clone());
        let whole = Fitter { data, selection: &selection }.fit_whole(vec![unlearned], level)?.remove(0);
        let again = || {
            let members = Fitter { data, selection: &self.fitted_rows() }.fit(vec![whole.design.clone()], level)?.0;
            members.into_iter().map(|member| Ok(member.state?.remove(0))).collect::<Result<_>>()
        };
        Ok(Pooled { groups: (!whole.design.standardisations.is_empty()).then(again).transpose()?, whole })
    }

    pub(super) fn group_tests(&self, data: Option<&Data<'_>>) -> Result<GroupTests> {
        if !self.has_group_tests() {
            return Ok(GroupTests::default());
        }
        if let Some(tests) = self.fitted.group_tests.get() {
            return Ok(tests.clone());
        }
        let groups: Vec<_> = self.regressions().map(|(_, regression)| regression).collect();
        let Some(data) = data else { return Ok(group_tests(&groups, None, thread_count(None))) };
        let is_poolable = groups.len() > 1 && self.first().design.powers.is_empty();
        // One model for all the groups can be past a limit.
        let pooled = data.watched(|data| Ok(is_poolable.then(|| self.pooled(data).ok()).flatten()))?;
        let tests = group_tests(&groups, pooled.as_ref(), data.thread_count());
        Ok(self.fitted.group_tests.get_or_init(|| tests).clone())
    }
}

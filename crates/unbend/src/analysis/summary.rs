//! The verb `fit`: describing a fitted model.

use std::collections::BTreeMap;

use super::model::thread_count;
use super::{Answer, Model};
use crate::Result;
use crate::data::Data;
use crate::design::{Constants, Design};
use crate::inference::{
    AnovaType, Fit, GroupTests, Pooled, Reweigh, Robust, Sandwich, Weighting, describe, group_tests,
};
use crate::model::{Fitter, Regression};
use crate::numeric::{Dd, Real};
use crate::summary::Moments;

/// How a model's terms are to be tested.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inference {
    /// The type of the sums of squares.
    pub anova: AnovaType,
    /// Standard errors that allow unequal variances. They take one more pass over the data.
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
        let meats = match inference.robust {
            Some(robust) => {
                self.reweighed(self.fitter(data, "a robust standard error")?, Weighting::Sandwich(robust))?
            }
            None => BTreeMap::new(),
        };
        let threads = if meats.len() > 1 { 1 } else { thread_count(data) };
        let mut answer = self.answer(data, |member, regression, about| {
            let meat = meats.get(&member.label).map(|moments| &moments.gram);
            let sandwich = inference.robust.map(|kind| Sandwich { kind, meat, threads });
            Ok(describe(regression, about, inference.anova, sandwich))
        })?;
        if let Answer::Groups(groups) = &mut answer {
            groups.tests = Some(self.group_tests(data)?);
        }
        Ok(answer)
    }

    /// Each group's cross-products under other weights, where those are defined.
    pub(super) fn reweighed(&self, fitter: Fitter<'_>, weighting: Weighting) -> Result<BTreeMap<String, Moments<Dd>>> {
        let mut moments = self.reweighed_in::<f64>(fitter, weighting)?;
        moments.append(&mut self.reweighed_in::<Dd>(fitter, weighting)?);
        Ok(moments)
    }

    fn reweighed_in<T: Real>(&self, fitter: Fitter<'_>, weighting: Weighting) -> Result<BTreeMap<String, Moments<Dd>>> {
        let fold = |regression: &Regression| {
            (regression.solver.is_precise() == T::PRECISE).then(|| Reweigh::<T>::new(regression.scorer(), weighting))
        };
        let mut products = self.pass(fitter, |_, regression| fold(regression))?;
        let moments = self.regressions().filter_map(|(member, regression)| {
            Some((member.label.clone(), Reweigh::moments(regression, products.remove(&member.label)?)?))
        });
        Ok(moments.collect())
    }

    fn pooled(&self, data: &Data<'_>) -> Result<Pooled> {
        let (level, selection) = (self.options.level, self.fitted.selection.merging(self.failed_groups(), false));
        let unlearned = Design { constants: Constants::default(), structure: self.first().design.structure.clone() };
        let whole = Fitter { data, selection: &selection }.fit_whole(vec![unlearned], level)?.remove(0);
        let again = || {
            let members = Fitter { data, selection: &self.fitted_rows() }.fit(vec![whole.design.clone()], level)?.0;
            members.into_iter().map(|member| Ok(member.state?.remove(0))).collect::<Result<_>>()
        };
        Ok(Pooled { groups: (!whole.design.lessons.is_empty()).then(again).transpose()?, whole })
    }

    pub(super) fn group_tests(&self, data: Option<&Data<'_>>) -> Result<GroupTests> {
        if let Some(tests) = self.fitted.group_tests.get() {
            return Ok(tests.clone());
        }
        let groups: Vec<_> = self.regressions().map(|(_, regression)| regression).collect();
        let Some(data) = data else { return Ok(group_tests(&groups, None, thread_count(None))) };
        let pooled =
            (groups.len() > 1 && self.first().design.powers.is_empty()).then(|| self.pooled(data).ok()).flatten();
        let tests = group_tests(&groups, pooled.as_ref(), data.thread_count());
        // One model for all the groups can be past a limit, or its pass can be interrupted; a later call tries again.
        Ok(if pooled.is_some() { self.fitted.group_tests.get_or_init(|| tests).clone() } else { tests })
    }
}

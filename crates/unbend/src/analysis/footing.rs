//! The passes that let the answers follow the data. Each is made once, when an answer first needs it.

use std::sync::Mutex;

use super::{Answer, Model};
use crate::Result;
use crate::check::Verdict;
use crate::data::{Data, Keyed, threads};
use crate::design::{Group, Robust, Robustness, Selection};
use crate::estimate::{Fitter, Member, VarianceSearch, correction, spread_of_residuals};
use crate::fit::{Hat, Regression};
use crate::inference::{About, StandardErrors};
use crate::predict::{Caveats, Distribution, Footing, Means, Misses, SummariseResiduals, Uses};
use crate::saved::Grounds;

impl Model {
    /// Each fitted group's verdicts and, where its variance is unequal, the errors that allow for that.
    pub(super) fn footings(&self, data: Option<&Data<'_>>) -> Result<&Keyed<String, Footing>> {
        if self.fitted.footings.get().is_none() {
            self.on_footings(self.fitter(data, "the first answer")?, |_, _, _| Ok(Vec::<()>::new()))?;
        }
        Ok(self.fitted.footings.get().expect("they have just been found"))
    }

    /// [`Self::in_batches`] for `work` that needs the footings. Any that are lacking are found while a batch's rows are
    /// at hand.
    pub(super) fn on_footings<'s, T: Send>(
        &'s self,
        fitter: Fitter<'_>,
        work: impl Fn(&[(&'s Member, &'s Regression)], Fitter<'_>, &Keyed<String, Footing>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        if let Some(footings) = self.fitted.footings.get() {
            return self.in_batches(fitter, |batch, fitter| work(batch, fitter, footings));
        }
        // Beside the work on thousands of groups, reading again costs less than the memory would.
        if !self.has_many_groups() {
            fitter.data.expect_passes();
        }
        let found = Mutex::new(Keyed::default());
        let results = self.in_batches(fitter, |batch, fitter| {
            let footings = self.footings_of(batch, fitter)?;
            work(batch, fitter, &footings).inspect(|_| threads::lock(&found).extend(footings))
        })?;
        self.fitted.footings.get_or_init(|| std::mem::take(&mut threads::lock(&found)));
        Ok(results)
    }

    fn footings_of(&self, batch: &[(&Member, &Regression)], fitter: Fitter<'_>) -> Result<Keyed<String, Footing>> {
        let may_adapt = self.first().design.variance.is_none();
        let found = self.diagnose_some(batch, fitter, true, &|check, diagnosis| {
            let adapts = may_adapt && check.verdict.variance == Verdict::Problem;
            let spread_terms = if adapts && self.first().glm.is_none() { diagnosis.spread_terms() } else { Vec::new() };
            let errors =
                if diagnosis.has_leverage_of_one() { Robustness::Mended } else { Robustness::Independent(Robust::Hc3) };
            (Footing { verdict: Some(check.verdict), spread_terms, robust: None }, adapts.then_some(errors))
        })?;
        let (mut footings, mut due) = (Keyed::default(), Vec::new());
        for ((member, regression), found) in batch.iter().copied().zip(found) {
            let (footing, errors) = found?;
            footings.insert(member.label.clone(), footing);
            due.extend(
                errors.filter(|_| regression.reported().sandwich.is_none()).map(|errors| (errors, member, regression)),
            );
        }
        for errors in [Robustness::Independent(Robust::Hc3), Robustness::Mended] {
            let copy = |&(_, member, regression): &(Robustness, &Member, &Regression)| Group {
                label: member.label.clone(),
                tally: member.tally.clone(),
                state: Ok(vec![regression.clone()]),
            };
            let mut members: Vec<_> = due.iter().filter(|(own, ..)| *own == errors).map(copy).collect();
            let selection = Selection { robustness: Some(errors), ..fitter.selection.clone() };
            Fitter { selection: &selection, ..fitter }.make_robust(&mut members, self.options.level)?;
            for Group { label, state, .. } in members {
                footings.entry(label).or_default().robust = state?.pop().map(Box::new);
            }
        }
        Ok(footings)
    }

    /// What every answer needs but those about medians alone.
    pub(super) fn grounds(&self, data: Option<&Data<'_>>) -> Result<Grounds<'_>> {
        // Finding the distributions finds the footings too, from one reading of many groups.
        let distributions = self.distributions(data)?;
        Ok((self.footings(data)?, distributions))
    }

    /// Each fitted group's residuals, with the spread and the correction that its data call for.
    pub(super) fn distributions(&self, data: Option<&Data<'_>>) -> Result<&Keyed<String, Distribution>> {
        if let Some(distributions) = self.fitted.distributions.get() {
            return Ok(distributions);
        }
        let found = self.on_footings(self.fitter(data, "the first prediction")?, |batch, fitter, footings| {
            Ok(Vec::from_iter(self.distributions_of(batch, fitter, footings)?))
        })?;
        Ok(self.fitted.distributions.get_or_init(|| found.into_iter().collect()))
    }

    fn distributions_of(
        &self,
        batch: &[(&Member, &Regression)],
        fitter: Fitter<'_>,
        footings: &Keyed<String, Footing>,
    ) -> Result<Keyed<String, Distribution>> {
        let groups = |is_due: &dyn Fn(&String) -> bool| -> Vec<_> {
            let due = batch.iter().copied().filter(|(member, _)| is_due(&member.label));
            due.map(|(member, own)| (member.label.as_str(), own.totals.rows, (&member.label, own))).collect()
        };
        let unequal = groups(&|label| !footings[label].spread_terms.is_empty());
        let spreads = fitter.map_groups(unequal, VarianceSearch::SAMPLE, |group, (label, regression)| {
            let terms =
                regression.design.of_spread(&footings[label].spread_terms).expect("they were chosen for this design");
            Ok((label, spread_of_residuals(group, regression, terms)?))
        })?;
        let mut spreads = spreads.into_iter().collect::<Result<Keyed<_, _>>>()?;

        let summaries = Self::pass_over(batch, fitter, |member, regression| {
            let spread = spreads.get(&member.label).and_then(|own| Some(own.as_ref()?.spread.clone()));
            Some(SummariseResiduals { evaluator: regression.evaluator(), spread, hat: Hat::Leverages })
        })?;
        let mut distributions = Keyed::default();
        for (label, mut residuals) in summaries {
            residuals.residuals.forget_order();
            let spread = spreads.swap_remove(&label).flatten();
            let departs = footings[&label].verdict.is_some_and(|verdict| verdict.normality == Verdict::Problem);
            let is_normal = !departs || self.first().design.has_textbook_answers();
            distributions.insert(label, Distribution { residuals, is_normal, spread, correction: None });
        }

        let smeared = batch.iter().copied().filter(|(_, regression)| regression.glm.is_none());
        let means = threads::map(fitter.data.thread_count(), smeared, |(member, regression)| {
            Some((&member.label, Means::new(regression, &distributions[&member.label]).ok()?))
        });
        let means: Keyed<_, _> = means.into_iter().flatten().collect();
        let misses = Self::pass_again(batch, fitter, |member, regression| {
            Misses::new(regression, means.get(&member.label)?.clone())
        })?;
        let mut missing = groups(&|label| misses.contains_key(label));
        // Near a pole, one residual can carry a mean past every response, and no test is needed.
        let nears_a_pole = |label: &str, own: &Regression| misses[label].runs_wild && own.has_no_mean();
        missing
            .retain(|&(label, _, (_, own))| nears_a_pole(label, own) || Misses::are_significant(own, &misses[label]));
        let corrections = fitter.map_groups(missing, VarianceSearch::SAMPLE, |group, (label, regression)| {
            Ok((label, correction(group, regression, &means[label], misses[label].runs_wild)?))
        })?;
        for outcome in corrections {
            let (label, correction) = outcome?;
            distributions.entry(label.clone()).and_modify(|own| own.correction = correction.map(Box::new));
        }
        Ok(distributions)
    }

    /// What the checks found of each group, and how its predictions and its plots' bands depart from the textbook's.
    ///
    /// # Errors
    /// As for [`Self::plan_predictions`].
    pub fn caveats(&self, data: Option<&Data<'_>>) -> Result<Answer<Caveats>> {
        self.distributions(data)?;
        self.gathered(self.prediction_caveats(true).into_iter().map(|(_, own)| Ok(own)).collect())
    }

    /// The caveats of each group's predictions, once those have been made.
    pub(super) fn prediction_caveats(&self, has_means: bool) -> Vec<(&str, Caveats)> {
        let caveats = |(member, regression): (&'_ Member, &Regression)| {
            let distribution = self.fitted.distributions.get()?.get(&member.label);
            let uses = Uses { means: distribution.filter(|_| has_means), prediction_intervals: distribution };
            Some(self.fitted.footings.get()?.get(&member.label)?.caveats(regression, uses))
        };
        self.regressions().filter_map(|own| Some((own.0.label.as_str(), caveats(own)?))).collect()
    }

    /// `about`, with the errors of the fit that an answer takes its intervals from.
    pub(super) fn answered_by(&self, regression: &Regression, about: About) -> About {
        About { standard_errors: StandardErrors::of(&self.fitted.selection, Some(regression)), ..about }
    }
}

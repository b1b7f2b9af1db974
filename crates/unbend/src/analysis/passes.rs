//! Going over a model's rows again, and gathering a result for each group.

use std::sync::OnceLock;

use super::{Answer, GroupAnswer, Groups, Model};
use crate::data::{Data, Fold, Keyed, threads};
use crate::design::Group;
use crate::estimate::{Fitter, GroupRows, Member, RESISTANT_SAMPLE};
use crate::fit::{Regression, Witness};
use crate::inference::About;
use crate::{Error, Result};

const MANY_GROUPS: usize = 1_250;

impl Model {
    /// The means to go over `data` again, once they are known to be the model's own.
    pub(super) fn fitter<'a>(&'a self, data: Option<&'a Data<'a>>, purpose: &str) -> Result<Fitter<'a>> {
        let lacking = || {
            Error::new(format!("{purpose} needs the rows, which a model does not hold"))
                .with_hint("give the data that it was fitted to")
        };
        let data = data.ok_or_else(lacking)?;
        self.verify(data).map(|()| Fitter { data, selection: &self.fitted.selection })
    }

    /// One pass, with a fold for each group that `fold` makes one for. The states are by label. It fails if the rows
    /// are not the fitted ones.
    pub(super) fn pass<F: Fold>(
        &self,
        fitter: Fitter<'_>,
        fold: impl Fn(&Member, &Regression) -> Option<F>,
    ) -> Result<Keyed<String, F::State>> {
        Self::pass_over(&self.regressions().collect::<Vec<_>>(), fitter, fold)
    }

    /// Whether the groups are so many that what their passes gather cannot all be held at once.
    pub(super) fn has_many_groups(&self) -> bool {
        self.fitted.members.len() > MANY_GROUPS
    }

    /// Runs `work`, which may make passes, on the fitted groups. If they are many it takes them in batches or, where a
    /// batch's rows can be held, one at a time in memory.
    pub(super) fn in_batches<'s, T: Send>(
        &'s self,
        fitter: Fitter<'_>,
        work: impl Fn(&[(&'s Member, &'s Regression)], Fitter<'_>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        fitter.data.watched(|data| self.batch_by_batch(Fitter { data, ..fitter }, work))
    }

    fn batch_by_batch<'s, T: Send>(
        &'s self,
        fitter: Fitter<'_>,
        work: impl Fn(&[(&'s Member, &'s Regression)], Fitter<'_>) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let (all, mut results) = (self.groups_with_rows(), Vec::new());
        let are_held = self.has_many_groups() && fitter.can_hold(self.fitted.tally.rows.used / 4);
        for batch in all.chunks(all.len().div_ceil(if are_held { 4 } else { 8 }).max(MANY_GROUPS)) {
            if are_held {
                // Rows that have changed are not held, so each group would make a pass over them all only to fail
                // alike.
                let failure = OnceLock::<Error>::new();
                let alone = |group: &GroupRows<'_>, own| match failure.get() {
                    Some(error) => Err(error.clone()),
                    None => group
                        .under_its_label(|fitter| work(&[own], fitter))
                        .inspect_err(|error| _ = failure.set(error.clone())),
                };
                for own in fitter.map_groups(batch.to_vec(), RESISTANT_SAMPLE, alone)? {
                    results.extend(own?);
                }
            } else {
                results.extend(work(&batch.iter().map(|&(.., own)| own).collect::<Vec<_>>(), fitter)?);
            }
        }
        Ok(results)
    }

    /// [`Self::pass`] for some of the groups.
    pub(super) fn pass_over<F: Fold>(
        groups: &[(&Member, &Regression)],
        fitter: Fitter<'_>,
        fold: impl Fn(&Member, &Regression) -> Option<F>,
    ) -> Result<Keyed<String, F::State>> {
        let (folds, expected) = folds_of(groups, |member, own| Some((fold(member, own)?, Witness(own.evaluator()))));
        let confirmed = |(label, (state, sse)): (String, _)| match expected[label.as_str()].could_leave(sse) {
            true => Ok((label, state)),
            false => Err(other_data()),
        };
        states_of(fitter.each(folds)?, &expected)?.into_iter().map(confirmed).collect()
    }

    /// [`Self::pass_over`] for rows that one has just confirmed, which spares working out their residuals twice.
    pub(super) fn pass_again<F: Fold>(
        groups: &[(&Member, &Regression)],
        fitter: Fitter<'_>,
        fold: impl Fn(&Member, &Regression) -> Option<F>,
    ) -> Result<Keyed<String, F::State>> {
        let (folds, expected) = folds_of(groups, fold);
        states_of(fitter.each(folds)?, &expected)
    }

    /// Maps each fitted group, in parallel.
    pub(super) fn answer<T: Send>(
        &self,
        data: Option<&Data<'_>>,
        each: impl Fn(&Member, &Regression, About) -> Result<T> + Sync,
    ) -> Result<Answer<T>> {
        self.gathered(threads::map(thread_count(data), self.regressions(), |(member, regression)| {
            each(member, regression, self.about_group(member, regression))
        }))
    }

    /// The answer made of a result for each fitted group.
    pub(super) fn gathered<T>(&self, mut results: Vec<Result<T>>) -> Result<Answer<T>> {
        if results.iter().all(Result::is_err) || self.options.by.is_none() {
            return results.swap_remove(0).map(Answer::One);
        }
        let mut results = results.into_iter();
        let group = |member: &Member| {
            let result = member
                .state
                .as_ref()
                .map_err(Error::clone)
                .and_then(|_| results.next().expect("each fitted group has a result"));
            GroupAnswer {
                group: member.label.clone(),
                error: result.as_ref().err().map(Error::headline),
                result: result.ok(),
            }
        };
        let groups = self.fitted.members.iter().map(group).collect();
        Ok(Answer::Groups(Box::new(Groups {
            about: self.about(),
            by: self.by().unwrap_or_default().to_owned(),
            groups,
            tests: None,
        })))
    }
}

/// The folds of those groups that have one, and those groups' fits, both by label.
fn folds_of<'a, F>(
    groups: &[(&'a Member, &'a Regression)],
    fold: impl Fn(&Member, &Regression) -> Option<F>,
) -> (Vec<(&'a str, F)>, Keyed<&'a str, &'a Regression>) {
    let own = |&(member, fit): &(&'a Member, &'a Regression)| {
        let label = member.label.as_str();
        Some(((label, fold(member, fit)?), (label, fit)))
    };
    groups.iter().filter_map(own).unzip()
}

/// The states of a pass, if it met the `expected` groups with the rows that each was fitted to.
fn states_of<S>(groups: Vec<Group<S>>, expected: &Keyed<&str, &Regression>) -> Result<Keyed<String, S>> {
    let is_expected = |group: &Group<S>| {
        expected.get(group.label.as_str()).is_some_and(|own| own.totals.rows == group.tally.rows.used)
    };
    if groups.len() != expected.len() || !groups.iter().all(is_expected) {
        return Err(other_data());
    }
    groups.into_iter().map(|group| Ok((group.label, group.state?))).collect()
}

pub(super) fn thread_count(data: Option<&Data<'_>>) -> usize {
    data.map_or_else(threads::available, Data::thread_count)
}

pub(super) fn other_data() -> Error {
    Error::new("these are not the data that the model was fitted to").with_hint(
        "give the same rows in the same order, or fit the formula again; other rows can be predicted as new ones",
    )
}

//! The passes that a fit takes: learn constants, summarise, escalate, estimate the predictors' powers, and allow for
//! the errors.

use super::fitter::only;
use super::generalised::generalised;
use super::refusals::checked;
use crate::fit::{Conditional, Regression};

use super::{Fitter, GroupRows, Member, PowerSearch, VarianceSearch};
use crate::data::{Block, Keyed, threads};
use crate::design::{Design, Folds, Group, Pass, SumPowers, Tally, learn};
use crate::moments::{Summarise, SummariseGroup, Summary};
use crate::numeric::{Dd, Real};
use crate::{Error, Result};

/// Each group's designs.
type Designs = Folds<Vec<Design>>;

impl Fitter<'_> {
    /// Fits designs to data that have no groups.
    pub fn fit_whole(&self, designs: Vec<Design>, level: f64) -> Result<Vec<Regression>> {
        only(self.fit(designs, level)?.0)
    }

    /// Fits every design to every group. Intervals for estimated powers of predictors are at `level`.
    pub fn fit(&self, designs: Vec<Design>, level: f64) -> Result<(Vec<Member>, Tally)> {
        self.fit_with(designs, level, Regression::needs_precision)
    }

    /// Fits to data that have no groups, with the few digits that it takes to compare them.
    pub fn fit_roughly(&self, designs: Vec<Design>, level: f64) -> Result<Vec<Regression>> {
        only(self.fit_with(designs, level, |fit| fit.likelihood.rounding_growth(fit.lambda()) > 1e10)?.0)
    }

    fn fit_with(
        &self,
        designs: Vec<Design>,
        level: f64,
        needs_precision: fn(&Regression) -> bool,
    ) -> Result<(Vec<Member>, Tally)> {
        if designs.iter().any(|design| design.variance_terms().is_some() || design.response.glm.is_some()) {
            self.data.expect_passes();
        }
        let (designs, faults) = self.learn(designs)?;
        let (mut members, mut tally) = if self.selection.by.is_some() {
            self.summarise_groups(&designs)?
        } else {
            self.summarise::<f64>(&designs)?
        };
        for fault in faults {
            tally.merge(&fault.tally);
            members.push(Group { label: fault.label, tally: fault.tally, state: fault.state.map(|()| Vec::new()) });
        }
        if let Some(by) = self.selection.by {
            members.retain(|member| member.tally.rows.excluded < member.tally.rows.read);
            let labels: Vec<_> = members.iter().map(|member| member.label.clone()).collect();
            let mut unordered: Vec<_> = members.into_iter().map(Some).collect();
            members = crate::data::level_order(&labels, &self.selection.inputs[by].field.order)
                .into_iter()
                .filter_map(|index| unordered[index].take())
                .collect();
        }
        if tally.rows.used == 0
            && members.iter().all(|member| member.state.as_ref().is_err_and(|error| error.row().is_none()))
        {
            return Err(self.no_rows(&tally));
        }
        self.escalate(&mut members, needs_precision)?;
        self.iterate(&mut members, level)?;
        self.allow_for_errors(&mut members)?;
        Ok((members, tally))
    }

    /// Each group's designs with their constants, and the groups for which those could not be learned.
    fn learn(&self, designs: Vec<Design>) -> Result<(Designs, Vec<Group<()>>)> {
        let (mut designs, mut faults) = (Folds::Shared(designs), Vec::new());
        while designs.any(|designs| {
            designs.iter().any(|design| design.constants.standardisations.len() < design.standardisations.len())
        }) {
            let folds = designs.map(|designs| designs.iter().cloned().map(SumPowers).collect::<Vec<_>>());
            let (groups, tally) = Pass::run(self.data, self.selection, folds)?;
            if tally.rows.used == 0 && groups.iter().all(|group| group.state.is_ok()) {
                return Err(self.no_rows(&tally));
            }
            let mut learned = Keyed::default();
            for Group { label, tally, state } in groups {
                let mut own = designs.get(&label).cloned().unwrap_or_default();
                match state.and_then(|sums| own.iter_mut().zip(sums).try_for_each(|(design, sums)| learn(design, sums)))
                {
                    Ok(()) => _ = learned.insert(label, own),
                    Err(error) => faults.push(Group {
                        state: Err(if tally.rows.used == 0 { self.no_rows(&tally) } else { error }),
                        label,
                        tally,
                    }),
                }
            }
            designs = Folds::Each(learned);
        }
        Ok((designs, faults))
    }

    fn summarise<T: Real>(&self, designs: &Designs) -> Result<(Vec<Member>, Tally)> {
        let folds = designs.map(|designs| designs.iter().cloned().map(Summarise::<T>::new).collect::<Vec<_>>());
        let (groups, tally) = Pass::run(self.data, self.selection, folds)?;

        Ok((threads::map(self.data.thread_count(), groups, |group| self.member(designs, group, None)), tally))
    }

    /// The same in `f64` for data that may have thousands of small groups.
    fn summarise_groups(&self, designs: &Designs) -> Result<(Vec<Member>, Tally)> {
        /// With fewer groups their bins take little room, and a saved model then answers the same to the bit.
        const MANY: usize = 500;

        let fold = |designs: &Vec<Design>| SummariseGroup(designs.iter().cloned().map(Summarise::new).collect());
        let (groups, tally) = Pass::run(self.data, self.selection, designs.map(fold))?;
        let are_many = groups.len() > MANY;
        let members = threads::map(self.data.thread_count(), groups, |Group { label, tally, state }| {
            let finished = state.and_then(|state| fold(designs.get(&label).unwrap_or(&Vec::new())).finish(state));
            let rows = finished.as_ref().ok().and_then(|(_, rows)| rows.clone()).filter(|_| are_many);
            self.member(designs, Group { label, tally, state: finished.map(|(sums, _)| sums) }, rows.as_ref())
        });
        Ok((members, tally))
    }

    fn member<T: Real>(&self, designs: &Designs, group: Group<Vec<Summary<T>>>, rows: Option<&Block<'_>>) -> Member {
        let Group { label, tally, state } = group;
        let fit = |summaries: Vec<_>| {
            if tally.rows.used == 0 {
                return Err(self.no_rows(&tally));
            }
            let mut fits = Vec::with_capacity(summaries.len());
            for (design, summary) in designs.get(&label).into_iter().flatten().zip(summaries) {
                fits.push(checked(design.clone(), summary, rows)?);
            }
            Ok(fits)
        };
        Group { state: state.and_then(fit), label, tally }
    }

    /// Fits again in double-double the groups that need it.
    fn escalate(&self, members: &mut [Member], needs_precision: fn(&Regression) -> bool) -> Result<()> {
        let doubtful = threads::map(self.data.thread_count(), members.iter(), |member| {
            let regressions =
                member.state.as_ref().ok().filter(|regressions| regressions.iter().any(needs_precision))?;
            Some((member.label.clone(), regressions.iter().map(|regression| regression.design.clone()).collect()))
        });
        let doubtful: Keyed<_, _> = doubtful.into_iter().flatten().collect();
        if !doubtful.is_empty() {
            let precise = self.summarise::<Dd>(&Folds::Each(doubtful))?.0;
            let mut precise: Keyed<_, _> = precise.into_iter().map(|member| (member.label, member.state)).collect();
            for member in members {
                if let Some(state) = precise.swap_remove(&member.label) {
                    member.state = state;
                }
            }
        }
        Ok(())
    }

    /// Estimates what one summary cannot give: the predictors' powers, the models for the variance, and generalised
    /// models.
    pub(super) fn iterate(&self, members: &mut [Member], level: f64) -> Result<()> {
        let has_variance = |regression: &Regression| regression.design.variance_terms().is_some();
        let is_start = |regression: &Regression| regression.design.response.glm.is_some() && regression.glm.is_none();
        let is_due = |regression: &Regression| {
            !regression.design.powers.is_empty() || has_variance(regression) || is_start(regression)
        };
        let due: Vec<_> = members.iter_mut().filter(|member| member.state.iter().flatten().any(is_due)).collect();
        let has_any =
            |holds: &dyn Fn(&Regression) -> bool| due.iter().any(|member| member.state.iter().flatten().any(holds));
        let sample = match () {
            _ if has_any(&has_variance) => VarianceSearch::SAMPLE,
            _ if has_any(&|regression| !regression.design.powers.is_empty()) => PowerSearch::SAMPLE,
            _ => super::SAMPLE,
        };
        self.refit(due, sample, |group, regressions| {
            let mut due = regressions.iter_mut().filter(|regression| is_due(regression));
            due.try_for_each(|regression| iterated(group, regression, level).map(|fit| *regression = fit))
        })
    }

    /// Runs `work` on the fits of each member that is `due`, with a sample of that size. A failure becomes that
    /// member's state.
    pub(super) fn refit(
        &self,
        mut due: Vec<&mut Member>,
        sample: usize,
        work: impl Fn(&GroupRows<'_>, &mut Vec<Regression>) -> Result<()> + Sync,
    ) -> Result<()> {
        let groups = due
            .iter_mut()
            .filter_map(|Group { label, tally, state }| Some((label.as_str(), tally.rows.used, state.as_mut().ok()?)));
        let outcomes = self.map_groups(groups.collect(), sample, work)?;
        due.into_iter()
            .zip(outcomes)
            .for_each(|(member, outcome)| outcome.unwrap_or_else(|error| member.state = Err(error)));
        Ok(())
    }

    fn no_rows(&self, tally: &Tally) -> Error {
        match self.selection.omissions(tally)[..] {
            [] => Error::new("there are no usable rows: the data hold none"),
            ref omissions => Error::new(format!("there are no usable rows. {}", omissions.join(" ")))
                .with_hint("`unbend columns DATA` shows what was read"),
        }
    }
}

/// The fit with its family's likelihood maximised, or with its predictors' powers and its variance estimated.
fn iterated(group: &GroupRows<'_>, start: &Regression, level: f64) -> Result<Regression> {
    if let Some(conditional) = Conditional::of(&start.design, &start.totals) {
        return generalised(group, start, conditional);
    }
    let powers = PowerSearch::new(group, start);
    let constant = if start.design.powers.is_empty() { start.clone() } else { powers.best()? };
    match VarianceSearch::new(group, &constant)? {
        Some(search) => search.estimate(level),
        None => powers.with_intervals(constant, level),
    }
}

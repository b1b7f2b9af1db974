//! The verb `effects`.

use super::{Answer, Model};
use crate::data::{Block, Data, Fold, Keyed, Sample, threads};
use crate::effects::{Among, Average, AverageMeans, Changes, Effects, Plausible, effects, of_medians};
use crate::estimate::{Fitter, Member};
use crate::fit::Regression;
use crate::inference::About;
use crate::numeric::Extent;
use crate::predict::{Footing, Predictor, Units, Uses};
use crate::{Error, Result};

/// The most sums that one group gathers in a pass. Wide designs take more passes instead.
const SUMS: usize = 4_000_000;

impl Model {
    /// What changes in the predictors go with in the median or the mean response, averaged over the fitted rows.
    ///
    /// ```
    /// let side = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    /// let area = [1.02, 3.9, 9.1, 15.8, 25.3, 36.1];
    /// let table = unbend::Table::new().numbers("side", &side).numbers("area", &area);
    ///
    /// let model = unbend::Model::fit("log(area) ~ log(side)", &table.data(), &Default::default())?;
    /// let effects = model.effects(&table.data(), &Default::default())?.one()?.effects;
    /// assert!(effects[0].sentence.starts_with("Doubling side multiplies the median area by 3.99"));
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a change names no numeric predictor, the response has no original units, or `data` are not the model's.
    pub fn effects(&self, data: &Data<'_>, changes: &Changes) -> Result<Answer<Effects>> {
        let ranges = &self.ranges();
        let fitter = self.fitter(Some(data), "an effect")?;
        let changes = &Changes { at: self.grids(&changes.at)?.concat(), ..changes.clone() };
        // A change that cannot be made is refused before any pass.
        let mut planned = self.regressions().map(|(member, own)| {
            Units::of(own)?;
            crate::effects::plan(
                own,
                Among { label: &member.label, ranges },
                fitter.selection,
                changes,
                &mut Vec::new(),
            )
        });
        if let Some(Err(error)) = planned.next().filter(|first| first.is_err() && planned.all(|other| other.is_err())) {
            return Err(error);
        }
        if changes.mean || self.first().glm.is_some() {
            self.effects_on_means(fitter, changes)
        } else {
            self.effects_on_medians(fitter, changes)
        }
    }

    fn effects_on_medians(&self, fitter: Fitter<'_>, changes: &Changes) -> Result<Answer<Effects>> {
        let ranges = &self.ranges();
        let results = self.on_footings(fitter, |groups, fitter, footings| {
            self.effects_of(groups, fitter, footings, changes, ranges)
        })?;
        self.gathered(results)
    }

    /// The changes in the medians of some groups. `ranges` are those of the inputs over all the groups.
    fn effects_of(
        &self,
        groups: &[(&Member, &Regression)],
        fitter: Fitter<'_>,
        footings: &Keyed<String, Footing>,
        changes: &Changes,
        ranges: &[Extent],
    ) -> Result<Vec<Result<Effects>>> {
        let plan = |member: &Member, regression: &Regression, notes: &mut Vec<String>| -> Result<Plausible> {
            let regression = footings[&member.label].regression(regression);
            let best =
                Average::new(regression, Among { label: &member.label, ranges }, fitter.selection, changes, notes)?;
            Ok(Plausible::new(regression, best, self.options.level))
        };
        let is_small = |regression: &Regression| regression.totals.rows <= Plausible::HELD_ROWS;
        let mut large = Keyed::default();
        for (member, regression) in groups.iter().filter(|(_, regression)| !is_small(regression)) {
            let mut notes = Vec::new();
            large.insert(&member.label, plan(member, regression, &mut notes).map(|fits| (fits, notes)));
        }
        let rounds = |folds: &Keyed<&String, Vec<Average>>| {
            Self::in_rounds(groups, fitter, folds, |fold| SUMS / (1 + fold.size()))
        };
        let planned = || large.iter().filter_map(|(&label, own)| Some((label, &own.as_ref().ok()?.0)));
        let mut sums = rounds(&planned().map(|(label, fits)| (label, fits.folds.clone())).collect())?;
        let (mut places, mut again) = (Keyed::default(), Keyed::default());
        for &(Member { label, .. }, regression) in groups {
            if let Some((Ok((fits, _)), sums)) = large.get(label).zip(sums.get_mut(label)) {
                let (own_places, folds) = fits.finish(footings[label].regression(regression), sums);
                places.insert(label, own_places);
                again.insert(label, folds);
            }
        }
        for (label, again) in rounds(&again)? {
            places[&label].iter().zip(again).for_each(|(&place, again)| sums[&label][place].amend(again));
        }

        let held = Self::pass_over(groups, fitter, |_, regression| is_small(regression).then(Sample::all))?;
        Ok(threads::map(fitter.data.thread_count(), groups, |&(member, own)| {
            let (mut about, footing) = (self.about_group(member, own), &footings[&member.label]);
            let (caveats, regression) = (footing.caveats(own, Uses::default()), footing.regression(own));

            let Some(rows) = held.get(&member.label).map(|blocks| Block::concatenate(blocks)) else {
                let (fits, notes) = large[&member.label].as_ref().map_err(Error::clone)?;
                about.notes.extend_from_slice(notes);
                let measured = of_medians(regression, fits, &sums[&member.label], None)?;
                return Ok(effects(regression, measured, self.answered_by(regression, about), caveats));
            };
            let fits = plan(member, own, &mut about.notes)?;
            let mut sums = rows.fold(&fits.folds)?;
            let (places, again) = fits.finish(regression, &mut sums);
            places.into_iter().zip(rows.fold(&again)?).for_each(|(place, again)| sums[place].amend(again));
            Ok(effects(
                regression,
                of_medians(regression, &fits, &sums, Some(&rows))?,
                self.answered_by(regression, about),
                caveats,
            ))
        }))
    }

    fn effects_on_means(&self, fitter: Fitter<'_>, changes: &Changes) -> Result<Answer<Effects>> {
        let ranges = &self.ranges();
        let (footings, distributions) = self.grounds(Some(fitter.data))?;
        let plan = |member: &Member, regression: &Regression, notes: &mut Vec<String>| {
            Average::new(regression, Among { label: &member.label, ranges }, fitter.selection, changes, notes)
                .map(|average| average.changes)
        };
        let folds = self.regressions().filter_map(|(member @ Member { label, .. }, own)| {
            let predictor =
                Predictor::new(footings[label].regression(own), &distributions[label], self.options.level).ok()?;
            Some((label, AverageMeans::split(predictor, plan(member, own, &mut Vec::new()).ok()?, SUMS)))
        });
        let folds = folds.collect();
        let sums = Self::in_rounds(&Vec::from_iter(self.regressions()), fitter, &folds, |_| 1)?;
        self.answer(Some(fitter.data), |member @ Member { label, .. }, regression, mut about| {
            plan(member, regression, &mut about.notes)?;
            let caveats = footings[label]
                .caveats(regression, Uses { means: Some(&distributions[label]), prediction_intervals: None });
            let regression = footings[label].regression(regression);
            let states = folds[label].iter().zip(sums.get(label).into_iter().flatten());
            let measured = states
                .flat_map(|(fold, state)| fold.measured(state, regression, &distributions[label], about.level))
                .collect();
            about.notes.extend(distributions[label].note(regression));
            Ok(effects(regression, measured, About { centre: "mean", ..self.answered_by(regression, about) }, caveats))
        })
    }

    /// The states of each group's folds, of which one pass takes as many as `count` gives for the first.
    fn in_rounds<F: Fold + Clone>(
        groups: &[(&Member, &Regression)],
        fitter: Fitter<'_>,
        folds: &Keyed<&String, Vec<F>>,
        count: fn(&F) -> usize,
    ) -> Result<Keyed<String, Vec<F::State>>> {
        let mut all: Keyed<_, Vec<_>> = Keyed::default();
        for round in 0.. {
            let batch = |folds: &Vec<F>| folds.chunks(count(folds.first()?).max(1)).nth(round).map(<[_]>::to_vec);
            let states = Self::pass_over(groups, fitter, |member, _| batch(folds.get(&member.label)?))?;
            if states.is_empty() {
                break;
            }
            states.into_iter().for_each(|(label, states)| all.entry(label).or_default().extend(states));
        }
        Ok(all)
    }
}

//! The verb `effects`.

use std::collections::BTreeMap;

use super::{Answer, Model};
use crate::Result;
use crate::data::{Block, Data, Sample};
use crate::effects::{Average, Averages, Changes, Effects, Spread, effects};
use crate::estimate::Member;
use crate::fit::Regression;

impl Model {
    /// What changes in the predictors go with in the median response, averaged over the fitted rows.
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
        /// The most sums that one group gathers in a pass. Wide designs take more passes instead.
        const SUMS: usize = 4_000_000;
        let fitter = self.fitter(Some(data), "an effect")?;
        let plan = |member: &Member, regression: &Regression, notes: &mut Vec<String>| -> Result<Spread> {
            let best = Average::new(regression, &member.label, &self.fitted.selection, changes, notes)?;
            Ok(Spread::new(regression, best, self.options.level))
        };
        let is_small = |regression: &Regression| regression.totals.rows <= Spread::HELD_ROWS;
        let large = self.regressions().filter(|(_, regression)| !is_small(regression));
        let large =
            large.filter_map(|(member, own)| Some((&member.label, plan(member, own, &mut Vec::new()).ok()?.folds)));
        let large: BTreeMap<_, _> = large.collect();

        let held = self.pass(fitter, |_, regression| is_small(regression).then(Sample::all))?;
        let mut sums: BTreeMap<String, Vec<Averages>> = BTreeMap::new();
        for round in 0.. {
            let batch = |folds: &Vec<Average>| {
                folds.chunks((SUMS / (1 + folds[0].size())).max(1)).nth(round).map(<[_]>::to_vec)
            };
            let states = self.pass(fitter, |member, _| batch(large.get(&member.label)?))?;
            if states.is_empty() {
                break;
            }
            states.into_iter().for_each(|(label, states)| sums.entry(label).or_default().extend(states));
        }
        self.answer(Some(data), |member, regression, mut about| {
            let spread = plan(member, regression, &mut about.notes)?;
            let held = held.get(&member.label).map(|blocks| Block::concatenate(blocks));
            let own = held.as_ref().map(|rows| rows.fold(&spread.folds)).transpose()?;
            effects(regression, &spread, own.as_ref().unwrap_or_else(|| &sums[&member.label]), held.as_ref(), about)
        })
    }
}

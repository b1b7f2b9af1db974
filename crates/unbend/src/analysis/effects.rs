//! The verb `effects`.

use std::collections::BTreeMap;

use super::{Answer, Model};
use crate::data::{Block, Data, Sample};
use crate::effects::{Average, Changes, Effects, effects};
use crate::{Error, Result};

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
        /// How many rows show the way that effects vary with the powers.
        const SAMPLE: usize = 1_000;
        let fitter = self.fitter(Some(data), "an effect")?;
        let planned = self.regressions().map(|(member, regression)| {
            let mut notes = Vec::new();
            (
                &member.label,
                Average::new(regression, &member.label, &self.fitted.selection, changes, &mut notes)
                    .map(|own| (own, notes)),
            )
        });
        let planned: BTreeMap<_, _> = planned.collect();
        let sums = self.pass(fitter, |member, regression| {
            Some((planned[&member.label].as_ref().ok()?.0.clone(), Sample::of(SAMPLE, regression.totals.rows)))
        })?;
        self.answer(Some(data), |member, regression, mut about| {
            let (average, notes) = planned[&member.label].as_ref().map_err(Error::clone)?;
            let (sums, sample) = &sums[&member.label];
            about.notes.extend_from_slice(notes);
            effects(regression, average, sums, &Block::concatenate(sample), about)
        })
    }
}

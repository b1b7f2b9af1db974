//! The verbs `check`, `effects` and `advise`, which each go over the fitted rows again.

use std::collections::BTreeMap;

use super::model::check_unchanged;
use super::{Answer, Model};
use crate::advise::{Advice, Adviser};
use crate::check::{Check, Examine, diagnose};
use crate::data::{Block, Data, Sample};
use crate::effects::{Average, Changes, Effects, effects};
use crate::inference::Weighting;
use crate::model::{Cholesky, Regression};
use crate::numeric::Dd;
use crate::{Error, Result};

impl Model {
    /// Whether the assumptions hold, and which rows are unusual.
    ///
    /// ```
    /// use unbend::{Model, Table, Verdict};
    ///
    /// let x: Vec<f64> = (1..=30).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| x * x + (7.0 * x * x).sin()).collect();
    /// let table = Table::new().numbers("x", &x).numbers("y", &y);
    ///
    /// let model = Model::fit("y ~ x", &table.data(), &Default::default())?;
    /// assert_eq!(model.check(&table.data())?.one()?.verdict.linearity, Verdict::Problem);
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `data` are not those that the model was fitted to.
    pub fn check(&self, data: &Data<'_>) -> Result<Answer<Check>> {
        let fitter = self.fitter(Some(data), "a check")?;
        let examine = |regression: &Regression| Examine::new(regression, self.fitted.tally.rows.used);
        let evidence = self.pass(fitter, |_, regression| Some(vec![examine(regression)]))?;
        let unweighted =
            if self.options.weights.is_some() { self.reweighed(fitter, Weighting::Equal)? } else { BTreeMap::new() };
        self.answer(Some(data), |member, regression, about| {
            let evidence = &evidence[&member.label][0];
            check_unchanged(regression, evidence.powers[1] * regression.sigma().powi(2))?;
            let factored = unweighted
                .get(&member.label)
                .map(|moments| (moments, Cholesky::new(moments, &|column| !regression.is_aliased(column))));
            let explained = factored.as_ref().map(|(moments, factor)| |v: &[Dd]| factor.explained(&moments.gram, v).0);
            diagnose(
                regression,
                &examine(regression),
                evidence,
                explained.as_ref().map(|explained| explained as _),
                about,
            )
        })
    }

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
                Average::new(regression, &self.fitted.selection, changes, &mut notes).map(|own| (own, notes)),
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

    /// Searches for the scales, forms and interactions that this model should have.
    ///
    /// ```
    /// let x: Vec<f64> = (1..=40).map(f64::from).collect();
    /// let y: Vec<f64> = x.iter().map(|x| x.powf(2.7) * (0.2 * (7.0 * x * x).sin()).exp()).collect();
    /// let table = unbend::Table::new().numbers("x", &x).numbers("y", &y);
    ///
    /// let model = unbend::Model::fit("y ~ x", &table.data(), &Default::default())?;
    /// assert_eq!(model.advise(&table.data())?.one()?.about.formula, "log(y) ~ log(x)");
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `data` are not those that the model was fitted to.
    pub fn advise(&self, data: &Data<'_>) -> Result<Answer<Advice>> {
        let groups: Vec<_> = self
            .regressions()
            .map(|(member, base)| (member.label.as_str(), base.totals.rows, (member, base)))
            .collect();
        let threads = if groups.len() > 1 { 1 } else { data.thread_count() };
        self.gathered(self.fitter(Some(data), "advice")?.map_cohorts(
            groups,
            crate::advise::SAMPLE,
            |cohort, (member, base)| {
                Adviser { cohort, base, options: &self.options, threads }.advise(self.about_group(member, base))
            },
        )?)
    }
}

//! The verb `check`.

use std::collections::BTreeMap;

use super::model::check_unchanged;
use super::{Answer, Model};
use crate::Result;
use crate::check::{Check, Examine, diagnose};
use crate::data::Data;
use crate::inference::Weighting;
use crate::model::{Cholesky, Regression};
use crate::numeric::Dd;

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
}

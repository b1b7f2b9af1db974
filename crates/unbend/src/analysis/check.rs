//! The verb `check`.

use std::collections::BTreeMap;

use super::{Answer, Model};
use crate::Result;
use crate::check::{Check, Diagnosis, Examine};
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
        let evidence = self.pass(fitter, |_, regression| Some(examine(regression)))?;
        let second_pass = self.pass(fitter, |member, regression| {
            let examine = Some(examine(regression)).filter(|examine| !examine.keeps_rows)?;
            Diagnosis::new(regression, &examine, &evidence[&member.label]).second_pass()
        })?;
        let unweighted =
            if self.options.weights.is_some() { self.reweighed(fitter, Weighting::Equal)? } else { BTreeMap::new() };
        self.answer(Some(data), |member, regression, about| {
            let factored = unweighted
                .get(&member.label)
                .map(|moments| (moments, Cholesky::new(moments, &|column| !regression.is_aliased(column))));
            let explained = factored.as_ref().map(|(moments, factor)| |v: &[Dd]| factor.explained(&moments.gram, v).0);
            Diagnosis::new(regression, &examine(regression), &evidence[&member.label]).check(
                second_pass.get(&member.label),
                explained.as_ref().map(|explained| explained as _),
                about,
            )
        })
    }
}

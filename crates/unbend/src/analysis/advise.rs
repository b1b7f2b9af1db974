//! The verb `advise`.

use super::{Answer, Model};
use crate::Result;
use crate::advise::{Advice, Adviser};
use crate::data::Data;

impl Model {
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
        if let Some(glm) = &self.first().design.response.glm {
            let hint = format!(
                "`check` says what this model lacks; for transformations of the response, advise on {} itself",
                glm.subject
            );
            return Err(crate::Error::new("advice starts from a plain or transformed response, and not from a family")
                .with_hint(hint));
        }
        let groups = self.groups_with_rows();
        let threads = if groups.len() > 1 { 1 } else { data.thread_count() };
        self.gathered(self.fitter(Some(data), "advice")?.map_groups(
            groups,
            crate::advise::SAMPLE,
            |group, (member, base)| {
                Adviser { group, base, options: &self.options, threads }.advise(self.about_group(member, base))
            },
        )?)
    }
}

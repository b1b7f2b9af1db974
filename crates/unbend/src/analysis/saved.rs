//! Saving and loading a model.

use std::sync::Arc;

use super::Model;
use crate::data::Data;
use crate::{Result, saved};

impl Model {
    /// The model as JSON, from which [`Self::from_json`] predicts without the data, exactly as this one does.
    ///
    /// ```
    /// let table = unbend::Table::new().numbers("x", &[1.0, 2.0, 3.0, 4.0]).numbers("y", &[2.0, 4.1, 7.9, 16.2]);
    /// let model = unbend::Model::fit("log(y) ~ x", &table.data(), &Default::default())?;
    ///
    /// let loaded = unbend::Model::from_json(&model.to_json(Some(&table.data()))?)?;
    /// let at = ["x=2.5".parse()?];
    /// let [own, other] = [model, loaded].map(|model| model.predict_at(None, &at).unwrap().predictions.get(0).unwrap());
    /// assert_eq!(own.mean, other.mean);
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the model was not itself loaded, and `data` are lacking or are not its own.
    pub fn to_json(&self, data: Option<&Data<'_>>) -> Result<String> {
        let mut json = Vec::new();
        self.write_json(data, &mut json)?;
        Ok(String::from_utf8(json).expect("JSON is UTF-8"))
    }

    /// [`Self::to_json`] into a writer, without holding all of it.
    ///
    /// # Errors
    /// As for [`Self::to_json`], or if the writer fails.
    pub fn write_json(&self, data: Option<&Data<'_>>, out: &mut dyn std::io::Write) -> Result<()> {
        let fingerprint =
            self.fitted.fingerprint.map_or_else(|| self.fingerprint(self.fitter(data, "saving")?.data), Ok)?;
        let group_tests = self.by().map(|_| self.group_tests(data)).transpose()?;
        saved::write(
            out,
            super::passes::thread_count(data),
            &self.fitted,
            &self.options,
            fingerprint,
            self.grounds(data)?,
            group_tests,
        )
    }

    /// Reads what [`Self::to_json`] wrote, in this release or an earlier one.
    ///
    /// # Errors
    /// If the text is not a model, is damaged, or comes from a newer release.
    pub fn from_json(text: &str) -> Result<Self> {
        saved::read(text).map(|(fitted, options)| Self {
            options,
            fitted: Arc::new(fitted),
            trusts_data: false,
            is_rough: false,
        })
    }
}

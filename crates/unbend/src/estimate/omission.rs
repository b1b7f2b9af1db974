//! The estimate of λ without a few rows, from a fit to the others.

use super::Fitter;
use crate::Result;
use crate::data::Block;
use crate::design::Selection;
use crate::fit::Regression;

impl Fitter<'_> {
    /// The λ of `fit`, which is the group `label`'s, without the rows `omitted`. Its rows may be `held` in memory.
    pub fn lambda_without(
        &self,
        label: &str,
        fit: &Regression,
        held: Option<&Block<'static>>,
        omitted: &[u64],
    ) -> Result<f64> {
        let narrowed = held.map(|rows| self.data.narrowed_to(rows).threads(Some(1)));
        let own = self.selection.merging(Vec::from_iter(held.is_none().then(|| label.to_owned())), true);
        let mut set_aside = [&own.set_aside, omitted].concat();
        set_aside.sort_unstable();
        let selection = &Selection { set_aside: set_aside.into(), robustness: None, ..own };
        let fitter = Fitter { data: narrowed.as_ref().unwrap_or(self.data), selection };
        Ok(fitter.fit_whole(vec![fit.design.clone()], 0.95)?[0].lambda())
    }
}

//! Fitting other formulas to the rows of the user's own.

use crate::Result;
use crate::design::{Options, Selection, bind};
use crate::estimate::{Fitter, GroupRows};
use crate::fit::Regression;
use crate::formula::Formula;

#[derive(Clone, Copy)]
pub struct Refitter<'a> {
    pub group: &'a GroupRows<'a>,
    pub base: &'a Regression,
    pub options: &'a Options,
}

impl Refitter<'_> {
    /// Fits `formulas`, which read the same columns as the user's own, in one pass. They have classical errors unless
    /// they are to be shown `with_errors`.
    pub fn fit(&self, fitter: Fitter<'_>, formulas: &[Formula], with_errors: bool) -> Result<Vec<Regression>> {
        // Binding the user's formula first numbers the inputs as the rows have them.
        let all = [std::slice::from_ref(&self.base.design.formula), formulas].concat();
        let designs = bind(&all, fitter.data.source(), self.options, fitter.selection.rules)?.1.split_off(1);
        let selection =
            Selection { robustness: fitter.selection.robustness.filter(|_| with_errors), ..fitter.selection.clone() };
        Fitter { selection: &selection, ..fitter }.fit_whole(designs, self.options.level)
    }
}

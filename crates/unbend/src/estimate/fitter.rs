//! The means to go over a model's rows.

use crate::data::{Data, Fold, Keyed};
use crate::design::{Folds, Group, Pass, Selection};
use crate::fit::Regression;
use crate::{Error, Result};

/// One group's regressions, one for each design. Without `by` there is a single group, whose label is empty.
pub type Member = Group<Vec<Regression>>;

/// Rows and the selection of those that are used.
#[derive(Clone, Copy)]
pub struct Fitter<'a> {
    pub data: &'a Data<'a>,
    pub selection: &'a Selection,
}

impl Fitter<'_> {
    /// One pass with a fold for each of the given groups.
    pub fn each<'l, F: Fold>(&self, folds: impl IntoIterator<Item = (&'l str, F)>) -> Result<Vec<Group<F::State>>> {
        let folds: Keyed<_, _> = folds.into_iter().map(|(label, fold)| (label.to_owned(), fold)).collect();
        if folds.is_empty() { Ok(Vec::new()) } else { Ok(Pass::run(self.data, self.selection, Folds::Each(folds))?.0) }
    }

    /// One pass over data that have no groups.
    pub fn fold<F: Fold>(&self, fold: F) -> Result<F::State> {
        only(Pass::run(self.data, self.selection, Folds::Shared(fold))?.0)
    }
}

/// The state of the one group of data that have no groups.
pub(super) fn only<S>(mut groups: Vec<Group<S>>) -> Result<S> {
    groups.pop().map_or_else(|| Err(Error::new("there are no usable rows")), |group| group.state)
}

//! The means to go over a model's rows.

use crate::data::{Block, Data, Fold, Keyed};
use crate::design::{Folds, Group, Pass, Robustness, Selection};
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

    /// Runs `work` on the rows of the group `label`, as data without groups. They may be `held` in memory, to be gone
    /// over on so many threads.
    pub fn within_group<T>(
        &self,
        label: &str,
        held: Option<(&Block<'static>, usize)>,
        work: impl FnOnce(Fitter<'_>) -> T,
    ) -> T {
        let narrowed = held.map(|(rows, threads)| self.data.narrowed_to(rows).threads(Some(threads)));
        let selection = &self.selection.merging(Vec::from_iter(held.is_none().then(|| label.to_owned())), true);
        work(Fitter { data: narrowed.as_ref().unwrap_or(self.data), selection })
    }

    /// Runs `work` on the rows but for those `set_aside`, which are in increasing order, with these errors.
    pub fn without<T>(
        &self,
        set_aside: &[u64],
        robustness: Option<Robustness>,
        work: impl FnOnce(Fitter<'_>) -> T,
    ) -> T {
        work(Fitter {
            selection: &Selection { set_aside: set_aside.into(), robustness, ..self.selection.clone() },
            ..*self
        })
    }

    /// The model of `fit`, fitted [`without`](Self::without) some rows of data that have no groups.
    pub fn fit_without(
        &self,
        fit: &Regression,
        set_aside: &[u64],
        robustness: Option<Robustness>,
        level: f64,
    ) -> Result<Regression> {
        Ok(self.without(set_aside, robustness, |fitter| fitter.fit_whole(vec![fit.design.clone()], level))?.remove(0))
    }
}

/// The state of the one group of data that have no groups.
pub(super) fn only<S>(mut groups: Vec<Group<S>>) -> Result<S> {
    groups.pop().map_or_else(|| Err(Error::new("there are no usable rows")), |group| group.state)
}

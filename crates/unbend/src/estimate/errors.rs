//! The pass that gives fitted regressions their robust covariance.

use super::{Fitter, Member};
use crate::Result;
use crate::covariance::{Path, ScoreCovariance, Scores};
use crate::data::Keyed;
use crate::design::Robustness;
use crate::fit::{Regression, ScoreTest};
use crate::numeric::{Dd, Real};

impl Fitter<'_> {
    /// Gives fits that have classical errors the robust ones of the selection.
    pub fn make_robust(&self, members: &mut [Member], level: f64) -> Result<()> {
        self.iterate(members, level)?;
        self.allow_for_errors(members)
    }

    /// Gives each regression the sandwich that the selection asks for or, failing that, the one that it needs.
    pub(super) fn allow_for_errors(&self, members: &mut [Member]) -> Result<()> {
        self.sandwiches::<f64>(members)?;
        self.sandwiches::<Dd>(members)
    }

    /// The errors that a fit is to have, if it lacks them and was fitted in the precision `T`.
    fn errors_due<T: Real>(&self, fit: &Regression) -> Option<Robustness> {
        self.selection.robustness.or(fit.needed_errors()).filter(|_| fit.information.is_precise() == T::PRECISE)
    }

    fn sandwiches<T: Real>(&self, members: &mut [Member]) -> Result<()> {
        let mut folds = Keyed::default();
        for member in members.iter_mut() {
            let fold = |fit: &Regression| {
                let paths = || vec![Path::at(fit, ScoreTest::probes(fit.lambda_span()).as_flattened())];
                self.errors_due::<T>(fit).map(|robustness| Scores::<T>::new(fit, robustness, paths()))
            };
            match member.state.iter().flatten().filter_map(fold).collect::<Result<Vec<_>>>() {
                Ok(own) if own.is_empty() => {}
                Ok(own) => _ = folds.insert(member.label.clone(), own),
                Err(error) => member.state = Err(error),
            }
        }
        let groups = self.each(folds.iter().map(|(label, folds)| (label.as_str(), folds.clone())))?;
        let mut states: Keyed<_, _> = groups.into_iter().map(|group| (group.label, group.state)).collect();
        for member in members {
            let (Some(states), Ok(fits)) = (states.swap_remove(&member.label), &mut member.state) else { continue };
            let finish = |((fit, fold), state): ((&mut Regression, &Scores<T>), _)| {
                fit.sandwich = Some(fold.finish(fit, state)?.into_sandwich(fit, self.data.thread_count()));
                Ok(())
            };
            if let Err(error) = states.and_then(|states| {
                fits.iter_mut()
                    .filter(|fit| self.errors_due::<T>(fit).is_some())
                    .zip(&folds[&member.label])
                    .zip(states)
                    .try_for_each(finish)
            }) {
                member.state = Err(error);
            }
        }
        Ok(())
    }

    /// The covariance of the scores of `fit` and along `paths`, in data that have no groups.
    pub(super) fn score_covariance(&self, fit: &Regression, paths: Vec<Path>) -> Result<ScoreCovariance> {
        let robustness = self.selection.robustness.expect("only robust errors have scores");
        let fold = Scores::<f64>::new(fit, robustness, paths)?;
        fold.finish(fit, self.fold(vec![fold.clone()])?.remove(0))
    }
}

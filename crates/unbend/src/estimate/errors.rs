//! The pass that gives fitted regressions their robust covariance.

use std::collections::BTreeMap;

use super::{Fitter, Member};
use crate::Result;
use crate::covariance::{Path, ScoreCovariance, Scores};
use crate::design::Robustness;
use crate::fit::{Regression, ScoreTest};
use crate::numeric::{Dd, Real};

impl Fitter<'_> {
    /// Gives fits that have classical errors the robust ones of the selection.
    pub fn make_robust(&self, members: &mut [Member], level: f64) -> Result<()> {
        self.iterate(members, level)?;
        self.allow_for_errors(members)
    }

    /// Gives each regression the sandwich that the selection asks for, if it asks for one.
    pub(super) fn allow_for_errors(&self, members: &mut [Member]) -> Result<()> {
        let Some(robustness) = self.selection.robustness else { return Ok(()) };
        self.sandwiches::<f64>(robustness, members)?;
        self.sandwiches::<Dd>(robustness, members)
    }

    /// Those of the groups that were fitted in the precision `T`.
    fn sandwiches<T: Real>(&self, robustness: Robustness, members: &mut [Member]) -> Result<()> {
        let mut folds = BTreeMap::new();
        for member in members.iter_mut() {
            let Some(fits) = member
                .state
                .as_ref()
                .ok()
                .filter(|fits| fits.first().is_some_and(|fit| fit.information.is_precise() == T::PRECISE))
            else {
                continue;
            };
            let fold = |fit: &Regression| {
                Scores::<T>::new(
                    fit,
                    robustness,
                    vec![Path::at(fit, ScoreTest::probes(fit.lambda_span()).as_flattened())],
                )
            };
            match fits.iter().map(fold).collect::<Result<Vec<_>>>() {
                Ok(own) => _ = folds.insert(member.label.clone(), own),
                Err(error) => member.state = Err(error),
            }
        }
        let groups = self.each(folds.iter().map(|(label, folds)| (label.as_str(), folds.clone())))?;
        let mut states: BTreeMap<_, _> = groups.into_iter().map(|group| (group.label, group.state)).collect();
        for member in members {
            let (Some(states), Ok(fits)) = (states.remove(&member.label), &mut member.state) else { continue };
            let finish = |((fit, fold), state): ((&mut Regression, &Scores<T>), _)| {
                fit.sandwich = Some(fold.finish(fit, state)?.into_sandwich(fit, self.data.thread_count()));
                Ok(())
            };
            if let Err(error) =
                states.and_then(|states| fits.iter_mut().zip(&folds[&member.label]).zip(states).try_for_each(finish))
            {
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

//! How well a model predicts each fitted row without it.
//!
//! Leaving a row out moves its fit by its residual times h/(1 − h). That is exact for least squares, and is the first of
//! Newton's steps for a generalised model. Any power, θ and the residuals that smear stay as all the rows give them.

use serde::{Deserialize, Serialize};

use super::{ErrorSums, Means};
use crate::Result;
use crate::data::{Block, Fold};
use crate::numeric::kernels::zip;

#[derive(Serialize, Deserialize)]
pub struct LeftOut(pub Vec<Means>);

impl Fold for LeftOut {
    /// For each model, over the rows that all of them can do without.
    type State = Vec<ErrorSums>;

    fn name() -> String {
        "left out".into()
    }

    fn start(&self) -> Self::State {
        vec![ErrorSums::default(); self.0.len()]
    }

    fn add(&self, sums: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let mut all = self.0.iter().map(|means| means.evaluator.evaluate(block)).collect::<Result<Vec<_>>>()?;
        let frequencies = self
            .0
            .iter()
            .find_map(|means| means.family.as_ref()?.conditional.frequencies(&means.evaluator.design, block));
        let frequencies = frequencies.unwrap_or_else(|| vec![1.0; block.len()]);
        // Of a row that stands for many responses, one is left out at a time.
        all.iter_mut().for_each(|own| {
            own.leverages = zip(&own.leverages, &frequencies, |leverage, count| leverage / count.max(1.0))
        });
        let rows: Vec<_> = (0..block.len()).filter(|&row| all.iter().all(|own| own.leverages[row] < 1.0)).collect();
        for ((means, own), sums) in self.0.iter().zip(&all).zip(sums) {
            let moves =
                zip(&own.residuals, &own.leverages, |residual, leverage| residual * leverage / (1.0 - leverage));
            let fits = zip(&own.fits, &moves, |fit, moved| fit - moved);
            let centres = means.at(&fits, &own.coded, &means.spread_of(block));
            let medians = means.units.original(&fits);
            rows.iter()
                .for_each(|&row| sums.add_repeated(own.original[row], medians[row], centres[row], frequencies[row]));
        }
        Ok(())
    }

    fn merge(&self, sums: &mut Self::State, later: Self::State) -> Result<()> {
        sums.iter_mut().zip(later).for_each(|(own, later)| own.merge(later));
        Ok(())
    }
}

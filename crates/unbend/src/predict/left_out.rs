//! How well a model predicts each fitted row without it.
//!
//! Leaving a row out moves its fit by its residual times h/(1 − h). That is exact for least squares, and is the first
//! of Newton's steps for a generalised model. Any power, θ and the residuals that smear stay as all the rows give them.

use serde::{Deserialize, Serialize};

use super::{ErrorSums, Means};
use crate::Result;
use crate::data::{Block, Fold};
use crate::fit::{Evaluated, Evaluator, Hat};
use crate::numeric::kernels::{add_to, extent, zip};
use crate::numeric::{Extent, finite};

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
            let [medians, centres] = predicted_without(means, own, block);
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

/// The median and the mean of each row, from a fit without it.
fn predicted_without(means: &Means, rows: &Evaluated, block: &Block<'_>) -> [Vec<f64>; 2] {
    let moves = zip(&rows.residuals, &rows.leverages, |residual, leverage| residual * leverage / (1.0 - leverage));
    let fits = zip(&rows.fits, &moves, |fit, moved| fit - moved);
    [means.units.original(&fits), means.at(&fits, &rows.coded, &means.spread_of(block))]
}

/// The same in a form in which any model's errors can be paired with those of any other.
#[derive(Serialize, Deserialize)]
pub struct Appraise {
    /// Each model's means, with the first model that has the same leverages.
    models: Vec<(Means, usize)>,
    /// The prediction for a row that a model cannot do without.
    fallback: f64,
}

impl Appraise {
    pub fn new(means: &[Means], fallback: f64) -> Self {
        // Least squares on the same terms has the same leverages on every scale of the response.
        let terms = |own: &Means| {
            let Evaluator { design, glm, .. } = &own.evaluator;
            (glm.is_none() && design.spread.is_none() && design.powers.is_empty())
                .then(|| design.formula.with_response(means[0].evaluator.design.formula.response.clone()).to_string())
        };
        let terms: Vec<_> = means.iter().map(terms).collect();
        let first =
            |place: usize| terms.iter().position(|other| other.is_some() && *other == terms[place]).unwrap_or(place);
        Self { models: means.iter().cloned().zip((0..).map(first)).collect(), fallback }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// The squared errors of the means, summed in batches by the rows' numbers.
    pub batches: Vec<f64>,
    /// The range of the back-transformed fits.
    pub fits: Extent,
}

impl Fold for Appraise {
    type State = Vec<Record>;

    fn name() -> String {
        "appraise".into()
    }

    fn start(&self) -> Vec<Record> {
        vec![Record { batches: vec![0.0; 251], fits: Extent::default() }; self.models.len()]
    }

    fn add(&self, records: &mut Vec<Record>, block: &Block<'_>) -> Result<()> {
        let mut leverages = Vec::<Vec<f64>>::new();
        for ((own, first), record) in self.models.iter().zip(records) {
            let known = leverages.get(*first);
            let mut rows = own.evaluator.evaluate_with(block, known.map_or(Hat::Leverages, |_| Hat::Nothing))?;
            known.into_iter().for_each(|known| rows.leverages.clone_from(known));
            let ([medians, means], count) = (predicted_without(own, &rows, block), record.batches.len());
            for (row, &number) in block.rows.iter().enumerate() {
                let guess =
                    if rows.leverages[row] < 1.0 { finite(means[row]).unwrap_or(medians[row]) } else { self.fallback };
                record.batches[number as usize % count] += (rows.original[row] - guess).powi(2);
            }
            record.fits.include(extent(&own.units.limited(own.units.original(&rows.fits))));
            leverages.push(rows.leverages);
        }
        Ok(())
    }

    fn merge(&self, records: &mut Vec<Record>, later: Vec<Record>) -> Result<()> {
        for (record, later) in records.iter_mut().zip(later) {
            add_to(&mut record.batches, &later.batches);
            record.fits.include(later.fits);
        }
        Ok(())
    }
}

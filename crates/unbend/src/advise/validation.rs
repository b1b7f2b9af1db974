//! Out-of-sample error, with the whole search repeated inside each fold.

use serde::Serialize;

use super::Adviser;
use super::search::Search;
use super::space::Space;
use crate::Result;
use crate::data::{Block, MISSING, threads};
use crate::model::Regression;
use crate::numeric::{finite, scatter};
use crate::predict::{Predictor, Survey};

/// How far predictions fall from responses that they were not fitted to, in the original units.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Errors {
    /// The root mean squared error of the predicted means.
    pub rmse: Option<f64>,
    /// The mean absolute error of the predicted medians.
    pub mae: Option<f64>,
}

/// The number of folds for a sample of `rows`.
pub fn fold_count(rows: usize) -> usize {
    if rows > 1_000 { 5 } else { 10.min(rows) }
}

/// The errors of each of the `fixed` formulas and then of the search, over the rows that all of them can predict.
pub fn cross_validate(adviser: &Adviser<'_>, space: &Space<'_>, fixed: &[&str], threads: usize) -> Option<Vec<Errors>> {
    let sample = &adviser.cohort.sample;
    let folds = fold_count(sample.len());
    let mut order: Vec<_> = (0..sample.len()).collect();
    order.sort_by_key(|&row| scatter(row as u64 ^ 0x5eed));
    let mut fold_of = vec![0; sample.len()];
    order.into_iter().enumerate().for_each(|(place, row)| fold_of[row] = place % folds);
    let sums = threads::map(threads, 0..folds, |fold| -> Result<Vec<[f64; 3]>> {
        let training = sample.filter(|row| fold_of[row] != fold);
        let found = space.formula(&Search::new(space, &training)?.best());
        let fits = adviser.cohort.with_rows(&training, |fitter| adviser.fit(fitter, &[fixed, &[&found]].concat()))?;
        let held_out = predictable(&fits[0], &sample.filter(|row| fold_of[row] == fold))?;
        fits.iter().map(|fit| errors(fit, &training, &held_out)).collect()
    });
    let total = sums.into_iter().flatten().reduce(|mut total, sums| {
        crate::numeric::kernels::add_to(total.as_flattened_mut(), sums.as_flattened());
        total
    });
    let errors =
        |[rows, squares, sizes]: [f64; 3]| Errors { rmse: finite((squares / rows).sqrt()), mae: finite(sizes / rows) };
    total.filter(|total| 2.0 * total[0][0] >= sample.len() as f64).map(|total| total.into_iter().map(errors).collect())
}

/// The rows whose levels the fit has seen.
fn predictable(fit: &Regression, rows: &Block<'_>) -> Result<Block<'static>> {
    let evaluated = fit.design.rows::<f64>(rows, false)?;
    let codes: Vec<_> =
        evaluated.factors.iter().zip(&fit.layout.levels).map(|(column, levels)| levels.find_column(column)).collect();
    Ok(rows.filter(|row| codes.iter().all(|codes| codes.get(row) != Some(&MISSING))))
}

/// The number of rows, and the sums of their squared and absolute errors.
fn errors(fit: &Regression, training: &Block<'_>, held_out: &Block<'_>) -> Result<[f64; 3]> {
    let predictor = Predictor::new(fit, &training.fold(&Survey(fit.scorer()))?, 0.95)?;
    let [medians, means] = predictor.centres(held_out)?;
    let observed = fit.design.response.original.evaluate::<f64>(held_out, &fit.design.constants);
    let range = fit.totals.original;
    let mut sums = [0.0; 3];
    for (row, y) in observed.iter().enumerate() {
        // A prediction that runs off the scale is counted as the furthest response that was seen.
        let median = if medians[row].is_finite() { medians[row] } else { medians[row].min(range.high).max(range.low) };
        let mean = if means[row].is_finite() { means[row] } else { median };
        crate::numeric::kernels::add_to(&mut sums, &[1.0, (y - mean).powi(2), (y - median).abs()]);
    }
    Ok(sums)
}

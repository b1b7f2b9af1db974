//! Out-of-sample error, with the whole search repeated inside each fold.

use super::refit::Refitter;
use super::search::Search;
use super::space::Space;
use crate::Result;
use crate::data::{Block, threads};
use crate::fit::Regression;
use crate::formula::Formula;
use crate::numeric::scatter;
use crate::predict::{Distribution, ErrorSums, Errors, Predictor, SummariseResiduals};

/// The number of folds for a sample of `rows`.
pub fn fold_count(rows: usize) -> usize {
    if rows > 1_000 { 5 } else { 10.min(rows) }
}

/// The errors of each of the `fixed` formulas and then of the search, over the rows that all of them can predict.
pub fn cross_validate(
    refitter: Refitter<'_>,
    space: &Space<'_>,
    fixed: &[Formula],
    threads: usize,
) -> Option<Vec<Errors>> {
    let sample = &refitter.group.sample;
    let folds = fold_count(sample.len());
    let mut order: Vec<_> = (0..sample.len()).collect();
    order.sort_by_key(|&row| scatter(row as u64 ^ 0x5eed));
    let mut fold_of = vec![0; sample.len()];
    order.into_iter().enumerate().for_each(|(place, row)| fold_of[row] = place % folds);
    let sums = threads::map(threads, 0..folds, |fold| -> Result<Vec<ErrorSums>> {
        let training = sample.filter(|row| fold_of[row] != fold);
        let found = space.formula(&Search::new(space, &training)?.best());
        let fits =
            refitter.group.with_rows(&training, |fitter| refitter.fit(fitter, &[fixed, &[found]].concat(), false))?;
        let held_out = predictable(&fits[0], &sample.filter(|row| fold_of[row] == fold))?;
        fits.iter().map(|fit| errors(fit, &training, &held_out)).collect()
    });
    let mut totals = vec![ErrorSums::default(); fixed.len() + 1];
    for sums in sums.into_iter().flatten() {
        totals.iter_mut().zip(sums).for_each(|(total, sums)| total.merge(sums));
    }
    (2 * totals[0].rows >= sample.len() as u64).then(|| totals.iter().map(ErrorSums::means).collect())
}

/// The rows whose levels the fit has seen.
fn predictable(fit: &Regression, rows: &Block<'_>) -> Result<Block<'static>> {
    let evaluator = fit.evaluator();
    let fits = evaluator.project(rows, &[&evaluator.estimate], false)?.fits.remove(0);
    Ok(rows.filter(|row| !fits[row].is_nan()))
}

fn errors(fit: &Regression, training: &Block<'_>, held_out: &Block<'_>) -> Result<ErrorSums> {
    let predictor = Predictor::new(
        fit,
        &Distribution::plain(training.fold(&SummariseResiduals { evaluator: fit.evaluator(), spread: None })?),
        0.95,
    )?;
    let [medians, means] = predictor.centres(held_out)?;
    let observed = fit.design.response.original.evaluate::<f64>(held_out, &fit.design.constants);
    let range = fit.totals.original;
    let mut sums = ErrorSums::default();
    for (row, y) in observed.iter().enumerate() {
        // A prediction that runs off the scale is counted as the furthest response that was seen.
        let median = if medians[row].is_finite() { medians[row] } else { medians[row].min(range.high).max(range.low) };

        sums.add(*y, median, means[row]);
    }
    Ok(sums)
}

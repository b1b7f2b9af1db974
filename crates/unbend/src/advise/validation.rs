//! Out-of-sample error, with every choice made again inside each fold.

use super::Validation;
use super::bench::Bench;
use super::contest::advised;
use crate::Result;
use crate::data::{Block, Sample, threads};
use crate::fit::{Dependencies, Regression};
use crate::formula::Formula;
use crate::numeric::scatter;
use crate::predict::{ErrorSums, Errors};

/// Each row's fold, and how many there are. The rows of a cluster stay together, unless the model has a coefficient for
/// it.
fn folds(bench: Bench<'_>, base: &Regression, sample: &Block<'_>) -> (Vec<usize>, usize) {
    let names = &base.design.input_names;
    let is_modelled =
        |cluster: &usize| base.design.all_predictors().iter().any(|&input| names[input] == names[*cluster]);
    let cluster =
        bench.fitter.selection.robustness.and_then(|own| own.cluster()).filter(|cluster| !is_modelled(cluster));
    let keys = match cluster {
        Some(input) => sample.row_hashes([(input, true)].into_iter()),
        None => (0..sample.len() as u64).map(|row| scatter(row ^ 0x5eed)).collect(),
    };
    let mut units = keys.clone();
    units.sort_unstable();
    units.dedup();
    let count = units.len().min(if sample.len() > 150 { 5 } else { 10 });
    (keys.iter().map(|key| units.partition_point(|unit| unit < key) % count).collect(), count)
}

/// The errors of the user's model, of any `other`, and then of the advice, unless under half of the rows could be
/// scored.
pub fn cross_validate(
    bench: Bench<'_>,
    base: &Regression,
    sample: &Block<'static>,
    other: Option<Formula>,
    threads: usize,
) -> (Validation, Vec<Errors>) {
    let (fold_of, count) = folds(bench, base, sample);
    let scored = threads::map(threads, 0..count, |fold| {
        let training = sample.filter(|row| fold_of[row] != fold);
        bench.on(&training, 1, |bench| {
            let mut fits =
                bench.fit_all(&std::iter::once(bench.formula.clone()).chain(other.clone()).collect::<Vec<_>>())?;
            fits.push(bench.fit(&advised(bench, &fits[0], &training)?)?);
            let held_out = predictable(&fits[0], &sample.filter(|row| fold_of[row] == fold))?;
            fits.iter().map(|fit| errors(bench, fit, &fits[0], &held_out)).collect::<Result<Vec<_>>>()
        })
    });
    pooled(scored, other.iter().count() + 2, sample.len())
}

/// The errors of some `fits` to a `sample`, the first being the user's, on rows beyond it. The search has not seen
/// those rows, so it need not be repeated.
pub fn hold_out(
    bench: Bench<'_>,
    fits: [&Regression; 2],
    sample: &Block<'static>,
    all_rows: u64,
) -> Result<(Validation, Vec<Errors>)> {
    let larger = bench.fitter.fold(Sample::of(sample.len() * 4 / 3, all_rows))?.into_iter();
    let unseen = larger.map(|block| block.filter(|row| sample.rows.binary_search(&block.rows[row]).is_err()));
    let unseen = Block::concatenate(&unseen.collect::<Vec<_>>());
    let held_out = predictable(fits[0], &unseen)?;
    let scored = bench.on(sample, bench.fitter.data.thread_count(), |bench| {
        fits.iter().map(|fit| errors(bench, fit, fits[0], &held_out)).collect()
    });
    Ok(pooled(vec![scored], fits.len(), unseen.len()))
}

/// The errors of so many `models` over all the folds, which have so many `rows` between them.
fn pooled(scored: Vec<Result<Vec<(ErrorSums, u64)>>>, models: usize, rows: usize) -> (Validation, Vec<Errors>) {
    let mut validation =
        Validation { folds: scored.len() as u64, failed_folds: 0, scored: 0, unscored: 0, unpredicted: [0; 2] };
    let mut totals = vec![ErrorSums::default(); models];
    for fold in scored {
        let Ok(fold) = fold else {
            validation.failed_folds += 1;
            continue;
        };
        totals.iter_mut().zip(&fold).for_each(|(total, (sums, _))| total.merge(*sums));
        validation.unpredicted[0] += fold[0].1;
        validation.unpredicted[1] += fold[fold.len() - 1].1;
    }
    (validation.scored, validation.unscored) = (totals[0].rows, rows as u64 - totals[0].rows);
    let errors = totals.iter().map(ErrorSums::means).filter(|_| validation.scored >= validation.unscored).collect();
    (validation, errors)
}

/// The rows that the user's own model can estimate.
fn predictable(fit: &Regression, rows: &Block<'_>) -> Result<Block<'static>> {
    let fits = Dependencies::of(fit).fits(&fit.evaluator(), rows)?;
    Ok(rows.filter(|row| !fits[row].is_nan()))
}

/// The errors of what `predict` would give, in the units of the `plain` fit, and how many rows it would give no number
/// for.
fn errors(bench: Bench<'_>, fit: &Regression, plain: &Regression, held_out: &Block<'_>) -> Result<(ErrorSums, u64)> {
    let means = bench.means(fit)?;
    let (rows, units, seen) = (means.fitted(held_out)?, &means.units, fit.totals.original);
    let (medians, centres) =
        (units.limited(units.original(&rows.fits)), units.limited(means.at(&rows.fits, &rows.coded, &rows.spread)));
    // A binary response that is not coded 0 and 1 is fitted as if it were.
    let unit = Some(plain.totals.original.width() / seen.width()).filter(|unit| unit.is_finite()).unwrap_or(1.0);
    let (mut sums, mut unpredicted) = (ErrorSums::default(), 0);
    for (row, &y) in fit.design.response.original.evaluate::<f64>(held_out, &fit.design.constants).iter().enumerate() {
        let worst = if y - seen.low > seen.high - y { seen.low } else { seen.high };
        let median = if medians[row].is_finite() { medians[row] } else { worst };
        unpredicted += u64::from(!medians[row].is_finite());
        sums.add(unit * y, unit * median, unit * centres[row]);
    }
    Ok((sums, unpredicted))
}

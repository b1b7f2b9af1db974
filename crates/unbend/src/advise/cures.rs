//! Advice for data with wild rows, which must not choose the model that they are judged by.

use super::bench::Bench;
use super::contest::advised;
use crate::Result;
use crate::check::{Check, Finding, Suggestion, Verdict};
use crate::data::Block;
use crate::design::{Options, PowerFamily};
use crate::fit::Regression;
use crate::formula::Formula;
use crate::words::{counted, list};

/// The rows of a `sample` that a resistant fit keeps, on the scale and with the terms that those rows are advised. `first` is the advice for all of them.
pub fn kept_rows(
    bench: Bench<'_>,
    base: &Regression,
    sample: &Block<'static>,
    first: Formula,
) -> Result<(Block<'static>, Formula)> {
    let (response, bench) =
        (&base.design.response, Bench { options: &Options { resistant: true, ..bench.options.clone() }, ..bench });
    let is_open = response.label == response.original_label && base.design.offsets.is_empty() && base.spans_constant;
    let scale = if is_open {
        base.design.with_power(PowerFamily::for_values_from(base.totals.original.low)).response
    } else {
        response.label.clone()
    };
    let (mut kept, mut formula) = (sample.clone(), first);
    for _ in 0..3 {
        let fit = bench.on(sample, |bench| bench.fit_resistantly(&formula.with_response(scale.clone())))?;
        let next = sample.filter(|row| fit.set_aside().binary_search(&sample.rows[row]).is_err());
        if next.rows == kept.rows {
            break;
        }
        kept = next;
        formula = bench.on(&kept, |bench| advised(bench, &bench.fit(bench.formula)?, &kept))?;
    }
    Ok((kept, formula))
}

fn problems(check: &Check) -> usize {
    check.verdict.named().filter(|&(name, verdict)| verdict == Verdict::Problem && name != "independence").count()
        + usize::from(check.lambda_influence.as_ref().is_some_and(|own| own.striking))
}

/// The finding that `--resistant` is the cure, if a few rows cause what is wrong with a `fit` and its `check`, or have chosen its scale.
pub fn wild_rows(
    bench: Bench<'_>,
    base: &Regression,
    sample: &Block<'static>,
    fit: &Regression,
    check: &Check,
) -> Option<Finding> {
    (problems(check) > 0 && base.glm.is_none() && base.design.variance_terms().is_none()).then_some(())?;
    let without_spread = if fit.variance.is_none() { &fit.design.formula } else { bench.formula };
    let (kept, formula) = kept_rows(bench, base, sample, without_spread.clone()).ok()?;
    let wild = sample.filter(|row| kept.rows.binary_search(&sample.rows[row]).is_err());
    (1..=sample.len().div_ceil(7)).contains(&wild.len()).then_some(())?;
    let (others, left) = bench
        .on(&kept, |bench| {
            bench.fit(&formula).and_then(|fit| Ok((bench.check(&fit, true)?.0, fit))).map(|(check, fit)| (fit, check))
        })
        .ok()?;
    // A long tail loses its end to a resistant fit too, but that end is not far from the rest.
    let far =
        others.evaluator().prediction_statistics(&wild).ok()?.iter().filter(|statistic| statistic.abs() > 4.0).count();
    let is_cured = problems(&left) == 0
        || problems(&left) < problems(check) && formula.to_string() != fit.design.formula.to_string();
    (is_cured && 2 * far >= wild.len()).then(|| {
let rows = if sample.len() as f64 == base.rows() { format!("{} ({})", counted(wild.len() as u64, "row"), list(wild.rows.iter())) } else { "a few rows".into() };
let outcome = if problems(&left) == 0 { "pass the checks" } else { "fit better" };
Finding {
assumption: "outliers",
verdict: Verdict::Problem,
seen: format!("A resistant fit sets aside {rows}, far from the others."),
remedy: Some(format!("The others {outcome} as {formula}. Check the values, and if they stand, use the fit that they cannot move.")),
suggestion: Some(Suggestion { verb: "fit", formula: formula.to_string(), options: vec!["--resistant".into()] }),
}
})
}

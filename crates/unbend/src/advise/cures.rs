//! Advice for data with wild rows, which must not choose the model that they are judged by.

use foldhash::HashSet;

use super::bench::Bench;
use super::contest::advised;
use crate::check::{Check, Finding, Suggestion, Verdict};
use crate::data::Block;
use crate::design::Options;
use crate::fit::Regression;
use crate::formula::Formula;
use crate::words::{counted, list};
use crate::{Error, Result};

/// The rows of a `sample` that a resistant fit keeps, on the scale and with the terms that those rows are advised.  The
/// turns start from the user's terms, since a curve that was chosen on all the rows may have been bent to the wild
/// ones.
pub fn kept_rows(bench: Bench<'_>, base: &Regression, sample: &Block<'static>) -> Result<(Block<'static>, Formula)> {
    let (response, bench) =
        (&base.design.response, Bench { options: &Options { resistant: true, ..bench.options.clone() }, ..bench });
    let is_open = response.label == response.original_label && base.design.offsets.is_empty() && base.spans_constant;
    let scale = if is_open { base.powered_formula().response } else { response.label.clone() };
    let without = |rows: &[u64]| {
        let rows: HashSet<_> = rows.iter().collect();
        sample.filter(|row| !rows.contains(&sample.rows[row]))
    };
    let set_aside = |formula: &Formula| {
        bench.on(sample, 1, |bench| Ok::<_, Error>(bench.fit_resistantly(formula)?.set_aside().to_vec()))
    };
    // A model that holds but for a few rows needs no other scale to find them on.
    let own = without(&set_aside(bench.formula)?);
    let holds = bench
        .on(&own, 1, |bench| bench.check(&bench.fit(bench.formula)?, true))
        .is_ok_and(|(check, _)| problems(&check) == 0);
    let mut kept = if holds { own } else { without(&set_aside(&bench.formula.with_response(scale.clone()))?) };
    let mut turns = 0;
    loop {
        let formula = bench.on(&kept, 1, |bench| advised(bench, &bench.fit(bench.formula)?, &kept))?;
        turns += 1;
        if holds || turns == 3 {
            return Ok((kept, formula));
        }
        // A row comes back only if the others' model can predict it.
        let fit = bench.on(&kept, 1, |bench| bench.fit(&formula))?;
        let mut wild = far_rows(&fit, &without(&kept.rows));
        // A resistant fit of many curves is slow, and they would bend to the wild rows anyway.
        if fit.layout.width <= base.layout.width + 4 {
            wild.extend(set_aside(&formula.with_response(scale.clone()))?);
        }
        let next = without(&wild);
        if next.rows == kept.rows {
            return Ok((kept, formula));
        }
        kept = next;
    }
}

/// Those of some `rows` that a `fit` to others cannot have given.
fn far_rows(fit: &Regression, rows: &Block<'_>) -> Vec<u64> {
    let statistics = fit.evaluator().prediction_statistics(rows).unwrap_or_default();
    rows.rows.iter().zip(statistics).filter(|(_, statistic)| statistic.abs() > 4.0).map(|(row, _)| *row).collect()
}

fn problems(check: &Check) -> usize {
    check.verdict.named().filter(|&(name, verdict)| verdict == Verdict::Problem && name != "independence").count()
        + usize::from(check.lambda_influence.as_ref().is_some_and(|own| own.striking))
}

/// The finding that `--resistant` is the cure, if a few rows cause what is wrong with the advised `fit`, or have shaped
/// it. The checks are those of the user's model and of that.
pub fn wild_rows(
    bench: Bench<'_>,
    base: &Regression,
    sample: &Block<'static>,
    fit: &Regression,
    [before, check]: [&Check; 2],
) -> Option<Finding> {
    let is_suspect =
        problems(check) > 0 || before.verdict.outliers == Verdict::Problem && fit.layout.width > base.layout.width;
    (is_suspect && base.glm.is_none() && base.design.variance_terms().is_none()).then_some(())?;
    let (kept, formula) = kept_rows(bench, base, sample).ok()?;
    let wild = sample.filter(|row| kept.rows.binary_search(&sample.rows[row]).is_err());
    (1..=sample.len() / 3).contains(&wild.len()).then_some(())?;
    let (others, left) = bench
        .on(&kept, 1, |bench| {
            bench.fit(&formula).and_then(|fit| Ok((bench.check(&fit, true)?.0, fit))).map(|(check, fit)| (fit, check))
        })
        .ok()?;
    // A long tail loses its end to a resistant fit too, but that end is not far from the rest.
    let far = far_rows(&others, &wild).len();
    // A sound model that foresees those rows without having seen them has explained them, and needs no cure.
    if problems(check) == 0 {
        let advised = bench.on(&kept, 1, |bench| bench.fit(&fit.design.formula)).ok()?;
        (2 * far_rows(&advised, &wild).len() >= wild.len()).then_some(())?;
    }
    let differs = formula.to_string() != fit.design.formula.to_string();
    let is_cured = match problems(&left) {
        0 => differs || problems(check) > 0,
        left => differs && left < problems(check) && 7 * wild.len() <= sample.len(),
    };
    (is_cured && 2 * far >= wild.len()).then(|| {
        let rows = if sample.len() as f64 == base.rows() {
            format!("{} ({})", counted(wild.len() as u64, "row"), list(wild.rows.iter()))
        } else {
            "a few rows".into()
        };
        let outcome = if problems(&left) == 0 { "pass the checks" } else { "fit better" };
        Finding {
            assumption: "outliers",
            verdict: Verdict::Problem,
            seen: format!("A resistant fit sets aside {rows}, far from the others."),
            remedy: Some(format!(
                "With the formula below, the others {outcome}. Check the values, and if they stand, use the fit that \
                 they cannot move."
            )),
            suggestion: Some(Suggestion {
                verb: "fit",
                formula: formula.to_string(),
                options: vec!["--resistant".into()],
            }),
        }
    })
}

//! Finding rows that mask each other: together they pull the fit so near that none of them stands out from it.

use super::GroupRows;
use super::mm::Mm;
use super::resistant::Resister;
use crate::Result;
use crate::check::Masked;
use crate::data::{Block, Sample};
use crate::fit::Regression;
use crate::numeric::kernels::{dot, sum, zip};

/// Whether some `rows` of a fit are worth a resistant one: a quick fit from their middle differs from it, and leaves a
/// few rows apart from the rest by a gap. A curve or a long tail leaves no gap.
pub fn may_be_masked(fit: &Regression, rows: &Block<'_>) -> Result<bool> {
    const ENOUGH: usize = 600;
    let Regression { design, layout, .. } = fit;
    let is_plain = fit.glm.is_none() && fit.resistant.is_none() && fit.variance.is_none() && fit.deviance > 0.0;
    if !is_plain || design.dense.is_empty() || rows.len() < (4 * layout.width).max(15) || layout.width > 40 {
        return Ok(false);
    }
    let few = (rows.len() > ENOUGH)
        .then(|| rows.fold(&Sample::of(ENOUGH, rows.len() as u64)))
        .transpose()?
        .map(|blocks| Block::concatenate(&blocks));
    let (rows, mm, own) = (few.as_ref().unwrap_or(rows), Mm::new(fit), fit.evaluator());
    let quick = mm.refined(rows, mm.central(rows, own.clone(), 0.7)?, 1)?;
    let mut squares = quick.evaluator.squared_residuals(rows)?;
    squares.sort_unstable_by(|a, b| b.total_cmp(a));
    let has_gap = squares
        .windows(2)
        .take(rows.len() * 2 / 5)
        .any(|pair| pair[0] > (3.5 * quick.scale).powi(2) && pair[0] > 1.5f64.powi(2) * pair[1]);
    if !has_gap {
        return Ok(false);
    }
    let fits = own.project(rows, &[&own.estimate, &quick.evaluator.estimate], false)?.fits;
    let (moves, count) = (zip(&fits[0], &fits[1], |own, quick| own - quick), rows.len() as f64);
    let weight = fit.information.weight() / fit.rows();
    Ok(weight * (dot(&moves, &moves) / count - (sum(&moves) / count).powi(2)) > 0.2 * quick.scale.powi(2))
}

/// The rows that a resistant fit sets aside and that least squares on the others cannot have given, if there are
/// several.
pub fn masked(group: &GroupRows<'_>, fit: &Regression) -> Option<Masked> {
    // A model that cannot do without some rows has nothing to judge them by.
    let parted = Resister { group, plain: fit, level: 0.95 }
        .parted(fit, false)
        .ok()
        .filter(|parted| parted.listed.numbers.len() > 1)?;
    Masked::among(&parted.kept, &Block::concatenate(&parted.listed.rows), fit.rows())
}

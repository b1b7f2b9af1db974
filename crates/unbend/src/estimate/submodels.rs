//! A generalised model fitted again: without its terms, under a hypothesis, and at other powers of its link.

use std::sync::Arc;

use super::GroupRows;
use super::fisher::{Fisher, Guess};
use super::link_power::LinkSearch;
use crate::Result;
use crate::design::{Design, Layout, Structure};
use crate::fit::{GlmFit, Regression};
use crate::inference::Constraint;
use crate::moments::ResponseTotals;
use crate::numeric::finite;

/// The deviance of the model that has no more than the intercept and the offsets, unless that has no valid fit.
pub fn null_deviance(group: &GroupRows<'_>, fisher: &Fisher, totals: &ResponseTotals) -> Result<Option<f64>> {
    let (design, conditional) = (&fisher.design, fisher.conditional);
    let is_plain = design.intercept && design.offsets.is_empty();
    if let Some(known) = totals.deviance_about_mean(conditional.family).filter(|_| is_plain && conditional.alpha == 0.0)
    {
        return Ok(Some(known));
    }
    let bare = Structure { variables: Vec::new(), terms: Vec::new(), intercept: true, ..(*design.structure).clone() }
        .arranged();
    let of_mean = fisher.scale.apply(&design.response.fixed.at(&[totals.mean()], &design.constants))[0];
    let null = Fisher {
        layout: Arc::new(Layout::new(&bare, Vec::new())?),
        design: Design { structure: Arc::new(bare), ..design.clone() },
        shift: vec![0.0],
        spans_constant: design.intercept,
        is_precise: false,
        constraint: Some(Constraint::Columns(vec![design.intercept])),
        constant: vec![1.0],
        level: if is_plain { of_mean } else { fisher.level },
        ..fisher.clone()
    };
    let from = null.flat(conditional.alpha);
    if !design.intercept || is_plain {
        let from = Guess { coefficients: vec![if is_plain { of_mean } else { 0.0 }], ..from };
        return Ok(finite(group.with_fitter(|fitter| null.trial(fitter, &from, false))?.found.scored.deviance));
    }
    deviance_of(group, &null, from)
}

fn deviance_of(group: &GroupRows<'_>, fisher: &Fisher, from: Guess) -> Result<Option<f64>> {
    let optimum = fisher.optimum(group, from)?;
    Ok(optimum.has_converged.then_some(optimum.found.scored.deviance))
}

fn fisher_of(fit: &Regression, glm: &GlmFit) -> Fisher {
    Fisher::new(fit, crate::fit::Conditional { negligible: 0.0, ..glm.conditional }, fit.estimate.scale)
}

/// The least deviance under a `constraint`, with θ and the link's power held, unless there is no such fit.
pub fn constrained_deviance(group: &GroupRows<'_>, fit: &Regression, constraint: Constraint) -> Result<Option<f64>> {
    let Some(glm) = &fit.glm else { return Ok(None) };
    let mut fisher = fisher_of(fit, glm);
    if !fit.design.intercept {
        fisher.constant = fit.information.fit_of_constant(&|column| constraint.keeps(column));
    }
    fisher.constraint = Some(constraint);
    deviance_of(group, &fisher, fisher.flat(glm.conditional.alpha))
}

/// How much the deviance is over its least at each of these increasing `powers` of the link.
pub fn link_profile(group: &GroupRows<'_>, fit: &Regression, glm: &GlmFit, powers: &[f64]) -> Result<Vec<f64>> {
    let fisher = fisher_of(fit, glm);
    let from = Guess {
        coefficients: fit.estimate.coefficients.iter().map(|own| own.0).collect(),
        alpha: glm.conditional.alpha,
    };
    group.with_fitter(|fitter| {
        let mut search = LinkSearch::new(fitter, &fisher, group.rows as usize, from, fit.profile().log_range);
        let (least, mut rises) = (search.objective_at(fit.lambda())?, vec![0.0; powers.len()]);
        let above = powers.partition_point(|&power| power < fit.lambda());
        for point in (above..powers.len()).chain((0..above).rev()) {
            rises[point] = (search.objective_at(powers[point])? - least).max(0.0);
        }
        Ok(rises)
    })
}

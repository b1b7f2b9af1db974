//! Plain statements of whatever is degenerate or doubtful in a fit.

use super::family_notes::{family_notes, offset_note};
use crate::data::Moment;

use crate::fit::{BOUND, Regression};
use crate::words;

pub fn model_notes(regression: &Regression) -> Vec<String> {
    let design = &regression.design;
    let mut notes = design.notes.clone();
    notes.extend(alias_notes(regression));
    notes.extend((0..design.variables.len()).flat_map(|variable| level_notes(regression, variable)));
    let unestimated = if design.response.estimates_lambda() && !regression.has_estimated_lambda() {
        " No power fits better than another, so λ is left at 1."
    } else {
        ""
    };
    notes.extend(regression.glm.iter().flat_map(|glm| family_notes(regression, glm)).chain(offset_note(regression)));
    if regression.has_known_dispersion() {
        notes.extend(
            (regression.df() == 0.0)
                .then(|| "There are as many columns as rows, so the fit is perfect and cannot be checked.".into()),
        );
    } else if regression.totals.base.width() == 0.0 {
        notes.push(format!("The response is constant, so there is nothing to explain or test.{unestimated}"));
    } else if regression.df() == 0.0 {
        notes.push("There are as many columns as rows, so the fit is perfect and nothing can be tested.".into());
    } else if regression.deviance == 0.0 {
        notes.push(format!(
            "The fit is perfect: the residuals are zero but for rounding, so there are no tests and no \
             likelihood.{unestimated}"
        ));
    }
    if regression.has_estimated_lambda() && regression.lambda().abs() >= BOUND {
        notes.push(format!(
            "λ is at the edge of the range that is searched, -{BOUND} to {BOUND}: the data may say little about the \
             power, or no power may suit them."
        ));
    }
    for (&variable, _) in design.powers.iter().zip(&design.constants.powers).filter(|(_, power)| power.abs() >= BOUND) {
        notes.push(format!(
            "The power of {} is at the edge of the range that is searched, so the data say little about it.",
            design.variables[variable].label
        ));
    }
    notes.extend(super::errors::notes(regression.reported()).into_iter().chain(super::resistant::notes(regression)));
    let response = &design.response;
    if regression.back_transform().is_none() && regression.totals.base.width() > 0.0 {
        notes.push(format!(
            "{} is not monotone over the data, so it has no original units, and no likelihood or predictions in them.",
            response.label
        ));
    } else if regression.totals.singular {
        notes.push(format!(
            "The slope of {} is zero or infinite in some row, so there is no likelihood in the original units.",
            response.fixed_label
        ));
    }
    notes
}

fn alias_notes(regression: &Regression) -> Vec<String> {
    const MOST: usize = 10;
    let label = |column: usize| regression.layout.label(&regression.design, column);
    let (empty, dependent): (Vec<_>, Vec<_>) = regression
        .information
        .aliases()
        .iter()
        .filter(|alias| !regression.is_unbounded(alias.column))
        .partition(|alias| alias.depends_on.is_empty());
    let mut notes: Vec<_> = dependent
        .iter()
        .take(MOST)
        .map(|alias| {
            let others = words::list(alias.depends_on.iter().map(|&column| label(column)));
            format!(
                "{} is aliased: it is a linear combination of {others}, so it has no coefficient of its own.",
                label(alias.column)
            )
        })
        .collect();
    if dependent.len() > MOST {
        notes
            .push(format!("Also aliased: {}.", words::list(dependent[MOST..].iter().map(|alias| label(alias.column)))));
    }
    if !empty.is_empty() {
        notes.push(format!(
            "Aliased for being zero in every row used: {}.",
            words::list(empty.iter().map(|alias| label(alias.column)))
        ));
    }
    notes
}

fn level_notes(regression: &Regression, variable: usize) -> Vec<String> {
    let (name, levels) = (&regression.design.variables[variable].label, regression.layout.levels[variable].labels());
    let Some(factor) = regression.design.variables[variable].factor() else { return Vec::new() };
    let mut notes = Vec::new();
    if let [only] = levels {
        notes.push(format!(
            "{name} has the one level {} in the rows used, so it explains nothing.",
            words::quoted(only)
        ));
    }
    if !factor.declared && levels.len() > 1 && levels.iter().all(|level| Moment::is_written_in(level)) {
        notes.push(format!(
            "{name} holds dates, and is fitted as a factor of {} levels. For a trend, write days({name}).",
            levels.len()
        ));
    }
    notes
}

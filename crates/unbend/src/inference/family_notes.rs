//! What the reader of a generalised model's fit should know.

use crate::design::{Family, Link};
use crate::fit::{GlmFit, Regression, Sampling};
use crate::words;

pub fn family_notes(regression: &Regression, glm: &GlmFit) -> Vec<String> {
    let (design, conditional) = (&regression.design, glm.conditional);
    let y = &design.response.original_label;
    let mut notes = Vec::from_iter(limit_note(regression, glm));
    if conditional.sampling == Sampling::Fractions {
        notes.push(format!(
            "{y} is not always whole, so only its mean is modelled: the errors are robust, and there is no likelihood."
        ));
    }
    if conditional.sampling == Sampling::Frequencies {
        notes.push(
            "Each row stands for as many responses as its weight. Degrees of freedom, residuals, robust errors and \
             the averages of effects count each row once."
                .into(),
        );
    }
    if conditional.sampling == Sampling::WeightsAreTrials {
        notes.push(format!("{y} holds proportions, so the weights are taken as their numbers of trials."));
    }
    if conditional.family == Family::NegativeBinomial && conditional.alpha == 0.0 {
        let cause = if regression.overdispersion() > 0.0 {
            "No finite θ is likelier than an infinite one"
        } else {
            "The counts are not overdispersed"
        };
        notes.push(format!("{cause}, so θ has no estimate and this is the Poisson fit."));
    }
    notes
}

fn limit_note(regression: &Regression, GlmFit { limits, conditional, .. }: &GlmFit) -> Option<String> {
    let (design, layout) = (&regression.design, &regression.layout);
    if limits.columns.is_empty() {
        let is_at_edge = limits.rows > 0 && conditional.link == Link::BoxCox && regression.lambda() > 0.0;
        return is_at_edge.then(|| {
            format!(
                "The mean is 0 in {}, at the edge of what this power allows, so the intervals are rough.",
                words::counted(limits.rows, "row")
            )
        });
    }
    let place = |&column: &usize| {
        let part = |(variable, index): (usize, usize)| {
            let own = &design.variables[variable];
            own.factor().map_or_else(
                || format!("{} is not 0", own.label),
                |_| format!("{} is {}", own.label.subject(), words::quoted(&layout.levels[variable].labels()[index])),
            )
        };
        layout
            .parts(design, column)
            .map_or(String::new(), |(_, parts)| parts.into_iter().map(part).collect::<Vec<_>>().join(" and "))
    };
    let (y, names) = (
        &design.response.original_label,
        words::list(limits.columns.iter().map(|&column| layout.label(design, column))),
    );
    let outcome = if conditional.family == Family::Binomial { "has only one outcome" } else { "is always 0" };
    let rows = match limits.columns.len() == limits.lost_rank && limits.lost_rank <= 5 {
        true => format!("where {}", limits.columns.iter().map(place).collect::<Vec<_>>().join(", or where ")),
        false => format!("in {} that the model can set apart", words::counted(limits.rows, "row")),
    };
    let verb = if limits.columns.len() == 1 { "has" } else { "have" };
    Some(format!(
        "{y} {outcome} {rows}. Such rows are separated from the rest, so {names} {verb} no finite estimate, and the \
         other coefficients are their limits."
    ))
}

/// The note on an offset that is a logarithm, where the model is not on the scale of logarithms.
pub fn offset_note(regression: &Regression) -> Option<String> {
    let (design, y) = (&regression.design, &regression.design.response.original_label);
    let (offset, _) = design.exposures().next()?;
    let (scale, remedy) = match &design.response.glm {
        None if !design.response.is_transformed() => {
            (format!("{y} itself"), format!("write poisson({y}) as the response"))
        }
        Some(glm) if glm.family != Family::Binomial && glm.link != Link::Log && design.response.lambda != Some(0.0) => {
            (format!("the {} link of the mean", glm.link.name()), "use the log link".into())
        }
        _ => return None,
    };
    Some(format!(
        "{} is added to {scale}, and not to its logarithm, so this is no model of a rate. For one, {remedy}.",
        offset.label
    ))
}

/// The note on tests that take the family's variance for granted, where the data have more.
pub fn overdispersion_note(regression: &Regression) -> Option<String> {
    let dispersion =
        regression.dispersion().filter(|_| regression.overdispersion() > 0.0 && regression.sandwich.is_none())?;
    let (design, y) = (&regression.design, &regression.design.response.original_label);
    let wider =
        if regression.family() == Some(Family::Poisson) { format!("fit negbin({y}) or ") } else { String::new() };
    let answers = if design.has_textbook_answers() {
        "Without variance(1), predictions and effects would"
    } else {
        "Predictions and effects"
    };
    Some(format!(
        "{y} is overdispersed: the variance of a typical row is {} times the family's, so the errors and p-values \
         here are too small. {answers} allow for that; for tests that do, {wider}add --robust hc3.",
        words::number(dispersion.ratio, 3)
    ))
}

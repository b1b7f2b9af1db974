//! Fits that lie at infinity, or at the edge of a link's range.
//!
//! A row whose response is 0, or 1 in a binomial model, is fitted ever better as its mean runs to that value. If the
//! other rows determine every coefficient, such rows are merely far out. If they do not, the coefficients that they
//! leave free have no finite estimate, and the others have the fit to those rows as their limit (Albert and Anderson
//! 1984).

use super::Fitter;
use super::fisher::{Fisher, Found, Optimum};
use crate::design::{Family, Link};
use crate::fit::{Conditional, Limits, Regression};
use crate::linear::Alias;
use crate::numeric::{Dd, Real};
use crate::{Error, Result, words};

/// The weighted residual under which a row is fitted exactly, once the steps have gone to their limit.
const NEGLIGIBLE: f64 = 1e-8;

/// An optimum that has been judged sound, with its working least-squares fit.
pub struct Settled {
    pub fisher: Fisher,
    pub optimum: Optimum,
    pub fit: Regression,
    pub limits: Limits,
}

/// Whether rows may be on their way to an exact fit. The last gain is at least what such a row has left to give.
pub fn is_suspect(start: &Regression, fisher: &Fisher, optimum: &Optimum) -> bool {
    let is_near = |(gap, _): (f64, u64)| gap < 100.0 * optimum.gain + NEGLIGIBLE * fisher.unit();
    optimum
        .found
        .scored
        .nearest
        .is_some_and(|nearest| is_near(nearest) || optimum.found.rank < start.information.rank())
}

/// The sums again with no weight on the rows that are fitted exactly, if there may be any.
pub fn without_exact_rows(
    fitter: Fitter<'_>,
    start: &Regression,
    fisher: &Fisher,
    optimum: &Optimum,
) -> Result<Option<(Fisher, Found)>> {
    if !optimum.objective.is_finite() || !is_suspect(start, fisher, optimum) {
        return Ok(None);
    }
    let fisher = Fisher {
        conditional: Conditional { negligible: NEGLIGIBLE * fisher.unit(), ..fisher.conditional },
        ..fisher.clone()
    };
    let found = fisher.trial(fitter, &optimum.guess, false)?.found;
    Ok(Some((fisher, found)))
}

/// The `fit` at an optimum with its limits, unless it has no finite part that could be shown.
pub fn judged(start: &Regression, fisher: Fisher, optimum: Optimum, mut fit: Regression) -> Result<Settled> {
    let (scored, link) = (&optimum.found.scored, fisher.conditional.link);
    let lost_rank = start.information.rank().saturating_sub(fit.information.rank());
    let has_edge = matches!(link, Link::Identity | Link::Sqrt) || link == Link::BoxCox && fisher.scale.lambda > 0.0;
    let at_edge = scored
        .nearest
        .filter(|(gap, _)| has_edge && *gap < if optimum.has_converged { NEGLIGIBLE } else { 1e-3 } * fisher.unit());
    if let Some((_, row)) = at_edge.filter(|_| !optimum.has_converged || link != Link::BoxCox) {
        let message = format!(
            "the best fit of {} would put the mean at 0 or below, the edge of what its link allows",
            start.design.response.label
        );
        return Err(Error::new(message).at_row(row).with_hint("the log link keeps every mean positive"));
    }
    if lost_rank > 0 && scored.exact_rows == start.totals.rows {
        return Err(separated(start, &leading_terms(start, &fit), "every row"));
    }
    if !optimum.has_converged || lost_rank > 0 && scored.exact_rows == 0 {
        return Err(failure(start, &optimum));
    }
    let (information, mut limits) =
        (fit.information.clone(), Limits { rows: scored.exact_rows, lost_rank, columns: Vec::new() });
    for alias in information.aliases().iter().filter(|alias| lost_rank > 0 && !start.is_aliased(alias.column)) {
        if start.design.intercept && (alias.column == 0 || alias.depends_on.contains(&0)) {
            return Err(without_a_baseline(start, &fit, alias, scored.exact_rows));
        }
        limits.columns.extend(alias.depends_on.iter().chain([&alias.column]));
        // The fit goes on along the way that it was taking, until those rows add nothing to any sum.
        let further = fit.estimate.coefficients[alias.column] * Dd::of(8.0);
        alias
            .dependency()
            .for_each(|(column, multiplier)| fit.estimate.coefficients[column] += further * Dd::of(multiplier));
    }
    limits.columns.sort_unstable();
    limits.columns.dedup();
    Ok(Settled { fisher, optimum, fit, limits })
}

fn failure(start: &Regression, optimum: &Optimum) -> Error {
    let label = &start.design.response.label;
    let message = match optimum.objective.is_finite() {
        true => format!("the fit of {label} does not converge, so it has no coefficients to show"),
        false => format!("no coefficients were found that give {label} a valid mean in every row"),
    };
    Error::new(message).with_hint(match start.design.exposures().count() < start.design.offsets.len() {
        true => "an offset is on the link's scale, so a time or an exposure t is written offset(log(t))",
        false => "use the default link, an intercept, or fewer terms",
    })
}

/// The terms that move the fits by at least a third of what the strongest does.
fn leading_terms(start: &Regression, fit: &Regression) -> Vec<usize> {
    let part = |column: usize| fit.estimate.coefficients[column].0.powi(2) * start.information.column_spread(column).1;
    let parts: Vec<f64> = start.layout.terms.iter().map(|columns| columns.clone().map(part).sum()).collect();
    let largest = parts.iter().copied().fold(0.0, f64::max);
    (0..parts.len()).filter(|&term| 9.0 * parts[term] >= largest).collect()
}

fn is_binomial(fit: &Regression) -> bool {
    fit.design.response.glm.as_ref().is_some_and(|glm| glm.family == Family::Binomial)
}

fn separated(start: &Regression, terms: &[usize], rows: &str) -> Error {
    let (design, y) = (&start.design, &start.design.response.original_label);
    let names = words::list(terms.iter().map(|&term| &design.terms[term].label));

    let outcomes = if is_binomial(start) {
        format!("the outcomes of {y} are separated")
    } else {
        format!("the zeros of {y} are separated from its other values")
    };
    Error::new(format!(
        "{outcomes} by {names}: {rows} can be fitted exactly, so the coefficients have no finite estimates"
    ))
    .with_hint(
        "the data show a threshold, but not how steep it is; leave out or coarsen what separates them, or add rows \
         that overlap",
    )
}

/// The error for a dependency that holds the intercept, so that it leaves nothing to measure the other coefficients
/// from.
fn without_a_baseline(start: &Regression, fit: &Regression, alias: &Alias, rows: u64) -> Error {
    let (design, layout) = (&start.design, &start.layout);
    let mut terms: Vec<_> =
        alias.depends_on.iter().chain([&alias.column]).filter_map(|&column| layout.term_of(column)).collect();
    terms.sort_unstable();
    terms.dedup();
    let factor = match terms[..] {
        [term] if design.terms[term].parts.len() == 1 => {
            design.terms[term].variables().find(|&own| design.variables[own].factor().is_some())
        }
        _ => None,
    };
    let other =
        alias.depends_on.iter().chain([&alias.column]).find_map(|&column| Some(layout.parts(design, column)?.1[0].1));
    let Some((variable, other)) = factor.zip(other) else {
        return separated(start, &terms, &words::counted(rows, "row"));
    };
    let (name, levels) = (design.variables[variable].label.subject(), layout.levels[variable].labels());
    let value = u8::from(is_binomial(start) && fit.estimate.coefficients[0].0 > 0.0);
    let message = format!(
        "{} is {value} in every row where {name} is {}; that level is separated from the others, and as their \
         baseline it leaves them no finite coefficients",
        design.response.original_label,
        words::quoted(&levels[0])
    );
    Error::new(message).with_hint(format!("choose another baseline: factor({name}, ref = \"{}\")", levels[other]))
}

//! Marginal means in words.

use super::cells::{Cells, name_of};
use super::{MarginalMean, Pair};
use crate::fit::Regression;
use crate::inference::About;
use crate::numeric::Ordered;
use crate::words::{counted, list, number, percent, range};

/// Notes on what the means of the factors `of` average over, and on where they hold the rest.
pub fn what_is_held(regression: &Regression, cells: &Cells, of: &[usize]) -> Vec<String> {
    let design = &regression.design;
    let named = |factors: &[usize]| list(factors.iter().map(|&factor| name_of(design, factor)));
    let averaged: Vec<_> = design.factors().filter(|&factor| cells.is_averaged(design, factor)).collect();
    let held = cells.at_means(design);
    let at_mean = |&input: &usize| {
        format!("{} = {}", design.input_names[input].spoken(), number(cells.block.columns[input].numbers()[0], 5))
    };
    let is_loose = |variable: &usize| {
        averaged.contains(variable)
            || design.variables[*variable].factor().is_none()
                && design.variables[*variable].inputs.iter().any(|input| held.contains(input))
    };
    let shares_a_term = |variable: &usize| {
        design.terms.iter().any(|term| term.has(*variable) && of.iter().any(|&factor| term.has(factor)))
    };
    let partners: Vec<_> = (0..design.variables.len()).filter(is_loose).filter(shares_a_term).collect();
    let scale = if regression.design.response.is_transformed() { ", on the model's scale" } else { "" };
    let notes = [
        (
            !averaged.is_empty(),
            format!("The means of {} give equal weight to each level of {}{scale}.", named(of), named(&averaged)),
        ),
        (!held.is_empty(), format!("Numeric predictors are at their means: {}.", list(held.iter().map(at_mean)))),
        (
            !partners.is_empty(),
            format!(
                "The model lets the differences in {} depend on {}; --within and --at show how they do.",
                named(of),
                named(&partners)
            ),
        ),
    ];
    notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note).collect()
}

/// What one family shows: its ends, and the pairs that differ.
pub fn findings(regression: &Regression, about: &About, means: &[MarginalMean], pairs: &[Pair]) -> Option<String> {
    /// With more pairs than this, they are counted and not named.
    const NAMED: usize = 15;
    let centre = |own: &MarginalMean| own.median.or(own.mean);
    let mut ranked: Vec<_> = means.iter().filter_map(|own| Some((centre(own)?, &own.level))).collect();
    ranked.order_by(|a, b| a.0.total_cmp(&b.0));
    let [(low, lowest), .., (high, highest)] = ranked[..] else { return None };
    let ends = format!(
        "By {}{}, the {} {} is lowest for {lowest} ({}) and highest for {highest} ({}).",
        means[0].family,
        if ranked.len() < means.len() { " and among the levels that can be estimated" } else { "" },
        about.centre,
        about.response,
        number(low, 4),
        number(high, 4)
    );
    let tested: Vec<_> = pairs.iter().filter(|pair| pair.p_value.is_some()).collect();
    let (apart, alike): (Vec<&Pair>, Vec<_>) = tested.iter().partition(|pair| pair.p_value < Some(1.0 - about.level));
    let named = |pairs: &[&Pair]| {
        pairs.iter().map(|pair| format!("{} from {}", pair.first, pair.second)).collect::<Vec<_>>().join("; ")
    };
    let which = if tested.len() < pairs.len() { " that can be tested" } else { "" };
    let verdict = match (&apart[..], tested.len()) {
        (_, 0) => return Some(ends),
        ([only], 1) => {
            let (verb, value, ci) = if regression.is_logarithmic() {
                ("over", only.ratio, only.ratio_ci)
            } else {
                ("less", only.difference, only.difference_ci)
            };
            let size = value.zip(ci).map(|(value, ci)| {
                format!(
                    ": {} {verb} {} is {}, {} CI {}",
                    only.first,
                    only.second,
                    number(value, 3),
                    percent(about.level, 8),
                    range(ci, 3)
                )
            });
            format!("They differ{}.", size.unwrap_or_default())
        }
        ([], 1) => "They are not shown to differ.".into(),
        ([], _) => "No two levels are shown to differ.".into(),
        _ if alike.is_empty() => format!("Every pair{which} differs."),
        (_, count) if count > NAMED => format!(
            "Of {}, {} are shown to differ.",
            counted(count as u64, "pair"),
            crate::words::count(apart.len() as u64)
        ),
        _ if alike.len() < apart.len() => format!("The data tell every pair{which} apart, except {}.", named(&alike)),
        _ => format!("The data tell apart only {}.", named(&apart)),
    };
    Some(format!("{ends} {verdict}"))
}

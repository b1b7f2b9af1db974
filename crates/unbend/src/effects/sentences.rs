//! An effect in words.

use super::Effect;
use super::changes::Move;
use crate::Interval;
use crate::design::{Family, Glm, Link};
use crate::fit::{Regression, overlaps};
use crate::formula::Syntax;
use crate::inference::About;
use crate::words::{number, percent, range};

pub fn sentence(
    regression: &Regression,
    (input, step): (usize, &Move),
    effect: &Effect,
    about: &About,
    estimable: bool,
) -> String {
    let (name, response) = (&effect.variable, &regression.design.response);
    let unit = if regression.design.dates.contains(&input) { " days" } else { "" };
    let change = match *step {
        Move::Times(2.0) => format!("doubling {name}"),
        Move::Times(0.5) => format!("halving {name}"),
        Move::Times(by) if by > 1.0 && by < 2.0 => format!("a {} higher {name}", percent(by - 1.0, 4)),
        Move::Times(by) => format!("multiplying {name} by {}", number(by, 6)),
        Move::Plus(by) if by < 0.0 => format!("taking {}{unit} from {name}", number(-by, 6)),
        Move::Plus(by) => format!("adding {}{unit} to {name}", number(by, 6)),
        Move::Levels([(ref from, _), (ref to, _)]) => format!("going from {name} = {from} to {to}"),
    };
    let subject =
        effect.at.as_ref().map_or_else(|| change[..1].to_uppercase() + &change[1..], |at| format!("At {at}, {change}"));
    let centre = centre_of(regression, input, about);
    let interval = |ci: Option<Interval>, digits| {
        ci.map_or("with no interval".into(), |ci| format!("{} CI {}", percent(about.level, 8), range(ci, digits)))
    };
    if let Some(ratio) = effect.ratio.filter(|_| regression.is_logarithmic()) {
        let ci = effect.ratio_ci;
        let digits = 3 + (-(ratio - 1.0).abs().log10()).clamp(0.0, 5.0) as usize;
        let varies = variation("ratio", effect.ratio_range, &|ratio| number(ratio, digits));
        return format!(
            "{subject} multiplies {centre} by {}, {}.{varies}",
            number(ratio, digits),
            interval(ci, digits)
        );
    }
    let (Some(difference), ci) = (effect.difference, effect.difference_ci) else {
        return match estimable {
            true => format!("{subject} leaves {centre} undefined in every row."),
            false if regression.has_limits() => format!(
                "{subject} has an effect with no finite estimate, because {} never varies on one side of it.",
                response.original_label.spoken()
            ),
            false => format!(
                "{subject} has an effect that these data cannot separate from the other terms, because a column is \
                 aliased."
            ),
        };
    };
    let signed = |change: f64| format!("{}{}", if change > 0.0 { "+" } else { "" }, number(change, 3));
    let (verb, size, ci) = match difference {
        _ if ci.is_none_or(|ci| overlaps(ci, 0.0, 0.0)) => ("changes", signed(difference), ci),
        ..0.0 => ("lowers", number(-difference, 3), ci.map(|[low, high]| [high, low].map(|end| end.map(|end| -end)))),
        _ => ("raises", number(difference, 3), ci),
    };
    format!(
        "{subject} {verb} {centre} by {size}, {}.{}",
        interval(ci, 3),
        variation("change", effect.difference_range, &signed)
    )
}

/// What a change in `input` moves, as a sentence names it.
fn centre_of(regression: &Regression, input: usize, about: &About) -> String {
    let (design, y) = (&regression.design, &regression.design.response.original_label);
    let exposure = design.exposures().find(|(offset, _)| design.offsets.len() == 1 && !offset.inputs.contains(&input));
    match (&design.response.glm, exposure) {
        (Some(Glm { link: Link::Log, .. }), Some((_, exposure))) => {
            format!("the rate {}", y.clone().enclosed().over(exposure.clone().enclosed()))
        }
        (Some(Glm { family: Family::Binomial, .. }), _) if !regression.is_binary() => {
            format!("the proportion {}", y.spoken())
        }
        (Some(Glm { family: Family::Binomial, .. }), _) => {
            format!("the probability {} {}", if matches!(y.kind, Syntax::Name(_)) { "of" } else { "that" }, y.spoken())
        }
        _ => format!("the {} {}", about.centre, y.spoken()),
    }
}

/// A sentence on how the rows' own effects vary, unless they are one as `shown`.
fn variation(noun: &str, range: Option<Interval>, shown: &dyn Fn(f64) -> String) -> String {
    match range {
        Some([Some(low), Some(high)]) if shown(low) != shown(high) && high - low > 1e-6 * high.abs() => {
            format!(" That is an average: from row to row the {noun} runs from {} to {}.", shown(low), shown(high))
        }
        _ => String::new(),
    }
}

/// What the table's figures are of, where a reader could take them for odds or for rates.
pub fn units_note(regression: &Regression) -> Option<String> {
    let design = &regression.design;
    let is_rate = design.exposures().next().is_some();
    match design.response.glm.as_ref()? {
        Glm { link: Link::Logit, .. } => Some(
            "The ratios are of probabilities, not of odds. An odds ratio is e to the power of a coefficient.".into(),
        ),
        Glm { link: Link::Log, .. } if is_rate => Some(format!(
            "The differences are in {} for each row, not in the rate.",
            design.response.original_label.spoken()
        )),
        _ => None,
    }
}

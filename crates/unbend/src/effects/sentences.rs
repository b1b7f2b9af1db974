//! An effect in words.

use super::Effect;
use super::changes::{Setting, Step, is_stated};
use super::uniform::is_uniform;
use crate::design::{Family, Node};
use crate::model::{Regression, overlaps};
use crate::words::{number, percent, range};

pub fn sentence(
    regression: &Regression,
    setting: &Setting,
    (input, step): (usize, &Step),
    effect: &Effect,
    level: f64,
    estimable: bool,
) -> String {
    let (name, response) = (&effect.variable, &regression.design.response);
    let change = match *step {
        Step::Times(2.0) => format!("doubling {name}"),
        Step::Times(0.5) => format!("halving {name}"),
        Step::Times(by) if by > 1.0 && by < 2.0 => format!("a {} higher {name}", percent(by - 1.0, 4)),
        Step::Times(by) => format!("multiplying {name} by {}", number(by, 6)),
        Step::Plus(by) if by < 0.0 => format!("taking {} from {name}", number(-by, 6)),
        Step::Plus(by) => format!("adding {} to {name}", number(by, 6)),
        Step::Levels([(ref from, _), (ref to, _)]) => format!("going from {name} = {from} to {to}"),
    };
    let subject =
        effect.at.as_ref().map_or_else(|| change[..1].to_uppercase() + &change[1..], |at| format!("At {at}, {change}"));
    let median = format!("the median {}", crate::formula::unquoted(&response.original_label));
    let is_log = match (&response.fixed, response.family) {
        (fixed, None) => fixed.logged() == Some(&Node::Column(0)),
        (Node::Column(_), Some(Family::BoxCox)) => regression.lambda() == 0.0,
        _ => false,
    };
    let is_linear = response.family.is_none() && regression.inverse().is_some_and(|inverse| inverse.is_linear());
    let averaged = if (is_log || is_linear) && is_uniform(&regression.design, setting, input, step)
        || holds_all(regression, setting, input, step)
    {
        ""
    } else {
        " on average"
    };
    let interval = |ci, digits| format!("{} CI {}", percent(level, 4), range(ci, digits));
    match (effect.ratio.zip(effect.ratio_ci).filter(|_| is_log), effect.difference.zip(effect.difference_ci)) {
        (Some((ratio, ci)), _) => {
            let digits = 3 + (-(ratio - 1.0).abs().log10()).clamp(0.0, 5.0) as usize;
            format!("{subject} multiplies {median} by {}{averaged}, {}.", number(ratio, digits), interval(ci, digits))
        }
        (_, Some((difference, ci))) if overlaps(ci, 0.0, 0.0) => {
            let sign = if difference > 0.0 { "+" } else { "" };
            format!("{subject} changes {median} by {sign}{}{averaged}, {}.", number(difference, 3), interval(ci, 3))
        }
        (_, Some((difference, ci))) if difference < 0.0 => {
            let ci = [ci[1], ci[0]].map(|end| end.map(|end| -end));
            format!("{subject} lowers {median} by {}{averaged}, {}.", number(-difference, 3), interval(ci, 3))
        }
        (_, Some((difference, ci))) => {
            format!("{subject} raises {median} by {}{averaged}, {}.", number(difference, 3), interval(ci, 3))
        }
        _ if estimable => format!("{subject} leaves {median} undefined in every row."),
        _ => format!(
            "{subject} has an effect that these data cannot separate from the other terms, because a column is \
             aliased."
        ),
    }
}

/// Whether every predictor has a stated value, so that there is only one case.
fn holds_all(regression: &Regression, setting: &Setting, input: usize, step: &Step) -> bool {
    regression
        .design
        .predictors()
        .into_iter()
        .all(|other| is_stated(setting, other) || (other == input && matches!(step, Step::Levels(_))))
}

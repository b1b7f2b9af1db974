//! Which models lie within which others.

use super::spans::{Span, spans};
use crate::design::{Design, Family, Function, Node, PowerFamily, degree_of};
use crate::fit::Regression;
use crate::formula::Operator;

/// How a value is a member of a family of powers, up to its units.
#[derive(Clone, Copy)]
struct Member {
    /// `None` where its own power is estimated.
    power: Option<f64>,
    /// Whether it differs from the family's member by a constant, as x^α does from (x^α − 1)/α.
    is_shifted: bool,
}

/// How `node`, raised to `exponent`, is a transformation of `of` in `family`, if it is one.
fn member(node: &Node, exponent: f64, family: PowerFamily, of: &Node) -> Option<Member> {
    let fixed = |power: f64, is_shifted| {
        (power.abs() <= crate::fit::BOUND).then_some(Member { power: Some(power), is_shifted })
    };
    match node {
        Node::Power(power, inner) if power.family == family && exponent == 1.0 && **inner == *of => {
            if power.estimated.is_some() {
                Some(Member { power: None, is_shifted: false })
            } else {
                fixed(power.fixed, false)
            }
        }
        _ if family == PowerFamily::YeoJohnson => fixed(1.0, false).filter(|_| node == of && exponent == 1.0),
        _ if node == of => fixed(exponent, true),
        _ if node.logged() == Some(of) => fixed(0.0, false).filter(|_| exponent == 1.0),
        Node::Function(Function::Sqrt, inner) => member(inner, exponent / 2.0, family, of),
        Node::Binary(Operator::Over, top, inner) if top.constant().is_some() => {
            member(degree_of(inner).0, -exponent * degree_of(inner).1, family, of)
        }
        _ => None,
    }
}

/// The smaller model's response as a power of something.
fn base_and_exponent<'a>(small: &'a Regression, large: &Regression) -> (&'a Node, f64) {
    let fixed = &small.design.response.fixed;
    if *fixed == large.design.response.fixed { (fixed, 1.0) } else { degree_of(fixed) }
}

/// The power at which the larger model's response is the smaller one's, where that is fixed.
pub(super) fn fixed_lambda(small: &Regression, large: &Regression) -> Option<f64> {
    let (wider, (own, exponent)) = (&large.design.response, base_and_exponent(small, large));
    small.design.response.lambda.or_else(|| member(own, exponent, wider.family?, &wider.fixed)?.power)
}

/// Whether the larger model's response can be the smaller one's.
fn has_nested_response(small: &Regression, large: &Regression) -> bool {
    let (response, wider) = (&small.design.response, &large.design.response);
    match (small.family(), large.family()) {
        (Some(Family::Poisson), Some(Family::NegativeBinomial)) => {}
        (own, other) if own != other => return false,
        _ => {}
    }
    let Some(family) = wider.family.filter(|_| wider.estimates_lambda()) else {
        return (&response.fixed, response.family, response.lambda) == (&wider.fixed, wider.family, wider.lambda);
    };
    if response.family.is_some() {
        return response.family == wider.family && response.fixed == wider.fixed;
    }
    // Only a free constant absorbs a shift, and an offset absorbs no change of units.
    let (own, exponent) = base_and_exponent(small, large);
    let has_offsets = !small.design.offsets.is_empty() || !large.design.offsets.is_empty();
    let keeps_units = response.fixed == wider.fixed || matches!(own, Node::Function(Function::Log, _));
    member(own, exponent, family, &wider.fixed)
        .is_some_and(|member| (!member.is_shifted || large.spans_constant) && (!has_offsets || keeps_units))
}

/// Whether the formulas show that the larger model's columns span the smaller one's, at some choice of its powers.
fn has_nested_columns(small: &Regression, large: &Regression) -> bool {
    let (a, b) = (&small.design, &large.design);
    let (smaller, larger) = (spans(a), spans(b));
    // Standardisations are numbered within each design, so nodes that hold them compare only where those agree.
    let is_same = |value: &(&Node, f64), other: &(&Node, f64)| {
        value == other
            && estimated(other).is_none()
            && (a.standardisations.is_empty() || a.constants.standardisations == b.constants.standardisations)
    };
    let as_member = |value: &(&Node, f64), other: &(&Node, f64)| {
        estimated(other).and_then(|(axis, family, of)| Some((axis, member(value.0, value.1, family, of)?)))
    };
    // An estimated power takes one value in all its terms, so each value that could serve is tried.
    let mut choices: Vec<Vec<Option<f64>>> = vec![Vec::new()];
    for (_, power, of) in b.powered() {
        let members =
            smaller.iter().flat_map(|span| &span.values).filter_map(|value| member(value.0, value.1, power.family, of));
        let mut powers = vec![None];
        members.for_each(|member| powers.extend((!powers.contains(&member.power)).then_some(member.power)));
        choices = choices
            .iter()
            .flat_map(|choice| powers.iter().map(move |power| [&choice[..], &[*power]].concat()))
            .take(4_096)
            .collect();
    }
    let lies_within = |span: &Span<'_>, choice: &[Option<f64>]| {
        let is_member = |value: &(&Node, f64), other: &(&Node, f64)| {
            as_member(value, other).filter(|(axis, member)| choice[*axis] == member.power)
        };
        let mut due = vec![span.clone()];
        while let Some(span) = due.pop() {
            if span.values.is_empty() && span.factors.is_empty() && large.spans_constant {
                continue;
            }
            if larger.iter().any(|other| span.lies_in(other, is_same)) {
                continue;
            }
            let holds = |other: &&Span<'_>| {
                span.lies_in(other, |value, other| is_same(value, other) || is_member(value, other).is_some())
            };
            let Some(holder) = larger.iter().find(holds) else { return false };
            // A shifted value leaves the rest of its product over, which must be spanned too.
            for (index, value) in span.values.iter().enumerate() {
                if holder
                    .values
                    .iter()
                    .any(|other| is_member(value, other).is_some_and(|(_, member)| member.is_shifted))
                {
                    let mut rest = span.clone();
                    rest.values.remove(index);
                    due.push(rest);
                }
            }
        }
        true
    };
    (!a.intercept || large.spans_constant)
        && choices.iter().any(|choice| smaller.iter().all(|span| lies_within(span, choice)))
}

/// The index, the family and the argument of a value whose power is estimated.
fn estimated<'a>(value: &(&'a Node, f64)) -> Option<(usize, PowerFamily, &'a Node)> {
    if let Node::Power(power, of) = value.0 { Some((power.estimated?, power.family, of)) } else { None }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    Nested,
    Apart,
    /// The formulas do not show it, but the columns might.
    Unknown,
}

/// Whether each term of the smaller model's `variance()` lies within one of the larger's.
fn has_nested_variance(small: &Design, large: &Design) -> bool {
    let [own, wider] =
        [small, large].map(|design| design.spread.as_ref().map_or(Vec::new(), |spread| spans(&spread.design)));
    own.iter().all(|span| wider.iter().any(|other| span.lies_in(other, |a, b| a == b)))
}

/// Whether `small` is a special case of `large`.
pub fn nesting(small: &Regression, large: &Regression) -> Nesting {
    let (a, b) = (&small.design, &large.design);
    if !has_nested_response(small, large) || !has_nested_variance(a, b) {
        return Nesting::Apart;
    }
    let offsets = |design: &Design| design.offsets.iter().map(|offset| offset.label.clone()).collect::<Vec<_>>();
    let shown = offsets(a) == offsets(b) && has_nested_columns(small, large);
    match (shown, a.powers.is_empty() && b.powers.is_empty()) {
        (true, _) => Nesting::Nested,
        (false, true) => Nesting::Unknown,
        (false, false) => Nesting::Apart,
    }
}

//! Which terms and models lie within which others.

use crate::design::{Design, Family, Function, Node, PowerFamily, Term, degree_of};
use crate::fit::Regression;
use crate::formula::{Expr, Formula, Operator, Syntax};
use crate::words;

/// A monomial, as what its columns span: its factors, and each numeric value with its exponent.
#[derive(Clone, PartialEq)]
struct Span<'a> {
    factors: Vec<&'a Node>,
    values: Vec<(&'a Node, f64)>,
}

fn spans(design: &Design) -> Vec<Span<'_>> {
    let span = |monomial: &crate::design::Monomial| Span {
        factors: design.terms[monomial.term]
            .variables()
            .filter_map(|variable| Some(&design.variables[variable].factor()?.of))
            .collect(),
        values: monomial
            .product
            .iter()
            .map(|&(variable, column)| degree_of(&design.variables[variable].columns()[column].1))
            .collect(),
    };
    design.monomials.iter().map(span).collect()
}

impl Span<'_> {
    fn lies_in(&self, other: &Self, same: impl Fn(&(&Node, f64), &(&Node, f64)) -> bool) -> bool {
        self.values.len() == other.values.len()
            && self.values.iter().all(|value| other.values.iter().any(|other| same(value, other)))
            && self.factors.iter().all(|factor| other.factors.contains(factor))
    }
}

/// Notes on interactions and powers whose lower terms are missing.
pub fn hierarchy_notes(design: &Design) -> Option<String> {
    let spans = spans(design);
    let lacks_lower = |span: &Span<'_>| {
        (0..span.values.len()).any(|index| {
            let mut lower = span.clone();
            match span.values[index].1 {
                degree @ 2.0.. if degree.fract() == 0.0 => lower.values[index].1 -= 1.0,
                _ => _ = lower.values.remove(index),
            }
            lower.values.len() + lower.factors.len() > 0
                && !spans.iter().any(|other| lower.lies_in(other, |a, b| a == b))
        })
    };
    let mut terms: Vec<_> = design
        .monomials
        .iter()
        .zip(&spans)
        .filter(|(_, span)| lacks_lower(span))
        .map(|(monomial, _)| &design.terms[monomial.term].label)
        .collect();
    terms.dedup();
    (!terms.is_empty()).then(|| {
        format!(
            "The model breaks the hierarchy principle: it has {} without all the lower terms, so the fit depends on \
             where the predictors' zeros lie.",
            words::list(terms)
        )
    })
}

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

/// A formula with the columns of both designs. Its rank is the larger one's exactly when they are nested.
pub fn union_formula(small: &Design, large: &Design) -> Formula {
    let terms = |design: &Design| {
        design
            .terms
            .iter()
            .filter_map(|term| term.written(|variable| design.variables[variable].label.clone()))
            .collect::<Vec<_>>()
    };
    let intercept = Expr::from(f64::from(small.intercept || large.intercept));
    let offsets = large.offsets.iter().map(|offset| offset.label.clone());

    large.formula.with_right(Expr::sum(
        [vec![intercept], terms(large), terms(small)]
            .concat()
            .into_iter()
            .chain(offset_difference(small, large))
            .chain(offsets)
            .chain(large.variance_call()),
    ))
}

/// The term for the smaller model's offsets less the larger one's, unless they are the same.
fn offset_difference(small: &Design, large: &Design) -> Option<Expr> {
    let offsets = |design: &Design| {
        Expr::sum(
            std::iter::once(0.0.into())
                .chain(design.offsets.iter().map(|offset| offset.label.subject().clone().enclosed())),
        )
    };
    let (own, other) = (offsets(small), offsets(large));
    (own != other).then(|| Expr::call("I", [Syntax::Sum(vec![(false, own), (true, other.enclosed())]).into()]))
}

/// The column of that term in their union.
pub(super) fn offset_column(small: &Design, large: &Design, union: &Regression) -> Option<usize> {
    let label = offset_difference(small, large)?.to_string();
    Some(
        union
            .design
            .terms
            .iter()
            .position(|term| term.label == label)
            .map_or(usize::MAX, |term| union.layout.terms[term].start),
    )
}

/// The design of a union in which each factor has every column that it has in `small`, whatever the other terms cover.
pub fn with_coding_of(small: &Design, mut union: Design) -> Design {
    let mut structure = (*union.structure).clone();
    for term in &mut structure.terms {
        let size = term.parts.len();
        let place_of = |own: &Term, variable: usize| {
            own.variables().position(|other| small.variables[other].label == union.variables[variable].label)
        };
        let Some(own) = small
            .terms
            .iter()
            .find(|own| own.parts.len() == size && term.variables().all(|variable| place_of(own, variable).is_some()))
        else {
            continue;
        };
        term.parts.iter_mut().for_each(|part| {
            part.contrasts &= place_of(own, part.variable).is_some_and(|place| own.parts[place].contrasts)
        });
    }
    union.structure = structure.into();
    union
}

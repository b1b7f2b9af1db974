//! Which terms and models lie within which others.

use crate::design::{Design, Family, Function, Node, degree_of};
use crate::formula::Operator;
use crate::model::Regression;
use crate::words;

/// A strand, as what its columns span: its factors, and each numeric value with its exponent.
#[derive(Clone, PartialEq)]
struct Span<'a> {
    factors: Vec<&'a Node>,
    values: Vec<(&'a Node, f64)>,
}

fn spans(design: &Design) -> Vec<Span<'_>> {
    let span = |strand: &crate::design::Strand| Span {
        factors: design.terms[strand.term]
            .variables()
            .filter_map(|variable| Some(&design.variables[variable].factor()?.of))
            .collect(),
        values: strand
            .product
            .iter()
            .map(|&(variable, column)| degree_of(&design.variables[variable].columns()[column].1))
            .collect(),
    };
    design.strands.iter().map(span).collect()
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
        .strands
        .iter()
        .zip(&spans)
        .filter(|(_, span)| lacks_lower(span))
        .map(|(strand, _)| &design.terms[strand.term].label)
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

/// Whether `node`, raised to `exponent`, is a power of `of` that Box-Cox reaches, up to a change of units and origin.
fn is_power_of(node: &Node, exponent: f64, of: &Node) -> bool {
    match node {
        _ if node == of => exponent.abs() <= crate::model::BOUND,
        _ if node.logged() == Some(of) => exponent == 1.0,
        Node::Power(power, inner) => power.family == Family::BoxCox && exponent == 1.0 && **inner == *of,
        Node::Function(Function::Sqrt, inner) => is_power_of(inner, exponent / 2.0, of),
        Node::Binary(Operator::Over, top, inner) if top.constant().is_some() => {
            is_power_of(degree_of(inner).0, -exponent * degree_of(inner).1, of)
        }
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    Nested,
    Apart,
    /// The formulas do not show it, but the columns might.
    Unknown,
}

/// Whether `small` is a special case of `large`.
pub fn nesting(small: &Regression, large: &Regression) -> Nesting {
    let (a, b) = (&small.design, &large.design);
    let (response, wider) = (&a.response, &b.response);
    let (own, exponent) = degree_of(&response.fixed);
    // A plain power and Box-Cox's differ by units and an origin, which only a free constant and no offset absorb.
    let rescalable = large.solver.spans_constant() && a.offsets.is_empty() && b.offsets.is_empty();
    let within_family = match (response.family, wider.family) {
        _ if !wider.estimates_lambda() => false,
        (None, Some(Family::BoxCox)) => rescalable && is_power_of(own, exponent, &wider.fixed),
        (None, _) => rescalable && response.fixed == wider.fixed,
        _ => response.family == wider.family && response.fixed == wider.fixed,
    };
    if !within_family
        && (&response.fixed, response.family, response.lambda) != (&wider.fixed, wider.family, wider.lambda)
    {
        return Nesting::Apart;
    }
    let same = |value: &(&Node, f64), other: &(&Node, f64)| match (value.0, other.0) {
        (Node::Power(own, of), Node::Power(power, wider)) if power.estimated.is_some() => {
            own.family == power.family && of == wider
        }
        (_, Node::Power(power, of)) if power.estimated.is_some() => {
            power.family == Family::BoxCox && is_power_of(value.0, value.1, of)
        }
        // Lessons are numbered within each design, so only plain nodes can be compared.
        _ => value == other && (a.lessons.is_empty() || a.constants.lessons == b.constants.lessons),
    };
    let larger = spans(b);
    let offsets = |design: &Design| design.offsets.iter().map(|offset| offset.label.clone()).collect::<Vec<_>>();
    let shown = (!a.intercept || large.solver.spans_constant())
        && offsets(a) == offsets(b)
        && spans(a).iter().all(|span| larger.iter().any(|other| span.lies_in(other, same)));
    match (shown, a.powers.is_empty() && b.powers.is_empty()) {
        (true, _) => Nesting::Nested,
        (false, true) => Nesting::Unknown,
        (false, false) => Nesting::Apart,
    }
}

/// A formula with the columns of both designs. Its rank is the larger one's exactly when they are nested.
pub fn union_formula(small: &Design, large: &Design) -> String {
    let offsets = |design: &Design| {
        design
            .offsets
            .iter()
            .flat_map(|offset| offset.columns())
            .fold("0".to_owned(), |sum, (label, _)| format!("{sum} + ({label})"))
    };
    let difference =
        (offsets(small) != offsets(large)).then(|| format!("I({} - ({}))", offsets(small), offsets(large)));
    let terms = large.terms.iter().chain(&small.terms).map(|term| term.label.clone()).chain(difference);
    let intercept = if small.intercept || large.intercept { "1" } else { "0" };
    format!(
        "{} ~ {}",
        large.response.fixed_label,
        std::iter::once(intercept.to_owned()).chain(terms).collect::<Vec<_>>().join(" + ")
    )
}

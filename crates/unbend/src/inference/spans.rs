//! A model's monomials, in a form that compares across formulas.

use crate::design::{Design, Monomial, Node, degree_of};

/// A monomial, as what its columns span: its factors, and each numeric value with its exponent.
#[derive(Clone, PartialEq)]
pub struct Span<'a> {
    pub factors: Vec<&'a Node>,
    pub values: Vec<(&'a Node, f64)>,
}

pub fn spans(design: &Design) -> Vec<Span<'_>> {
    let span = |monomial: &Monomial| Span {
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
    pub fn lies_in(&self, other: &Self, same: impl Fn(&(&Node, f64), &(&Node, f64)) -> bool) -> bool {
        self.values.len() == other.values.len()
            && self.values.iter().all(|value| other.values.iter().any(|other| same(value, other)))
            && self.factors.iter().all(|factor| other.factors.contains(factor))
    }
}

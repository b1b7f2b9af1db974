//! The model with the columns of two others, whose rank tells whether those are nested where their formulas do not.

use crate::design::{Design, Term};
use crate::fit::Regression;
use crate::formula::{Expr, Formula, Syntax};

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

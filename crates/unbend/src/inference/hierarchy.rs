//! The hierarchy principle: a model that has an interaction or a power should have its lower terms.

use super::spans::{Span, spans};
use crate::design::Design;
use crate::words;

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

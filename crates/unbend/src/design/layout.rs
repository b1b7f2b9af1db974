//! The columns of the model matrix, once the levels are known: R's order and treatment coding.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Node, Structure};
use crate::data::{Dictionary, MISSING, Tidying, level_order};
use crate::{Error, Result, limits, words};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    /// Each factor's levels, by variable, with the baseline first.
    pub levels: Vec<Dictionary>,
    /// Each term's columns. The intercept, if there is one, is column 0.
    pub terms: Vec<Range<usize>>,
    pub monomials: Vec<Placement>,
    pub width: usize,
}

/// Where a monomial lands, given the levels of its factors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placement {
    pub first: usize,
    pub factors: Vec<Stride>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stride {
    pub variable: usize,
    step: usize,
    /// 1 if the baseline has no column.
    skipped: usize,
}

impl Placement {
    /// The column for a row or cell whose level of each variable is given by `level`.
    #[inline]
    pub fn column(&self, level: impl Fn(usize) -> usize) -> Option<usize> {
        self.factors.iter().try_fold(self.first, |column, stride| stride.after(column, level(stride.variable)))
    }

    /// The column of each of some `rows`, or [`MISSING`] for none. A level that is missing counts as the first.
    pub fn columns(&self, rows: usize, levels: &[Vec<u32>]) -> Vec<u32> {
        let mut columns = vec![self.first as u32; rows];
        for stride in &self.factors {
            for (column, &level) in columns.iter_mut().zip(&levels[stride.variable]) {
                let next = stride.after(*column as usize, if level == MISSING { 0 } else { level as usize });
                *column = next.filter(|_| *column != MISSING).map_or(MISSING, |next| next as u32);
            }
        }
        columns
    }
}

impl Stride {
    /// The column that a `level` of its factor leads to from the `first` of them, unless that level has none.
    #[inline(always)]
    fn after(self, first: usize, level: usize) -> Option<usize> {
        let column = first.wrapping_add(self.step.wrapping_mul(level.wrapping_sub(self.skipped)));
        (level >= self.skipped).then_some(column)
    }
}

pub fn too_wide() -> Error {
    let [width, cells] = [limits::WIDTH, limits::CELLS].map(|limit| words::count(limit as u64));
    Error::new(format!(
        "the design is wider than the limit: {width} columns beside its largest factor, and {cells} for their number \
         times all the columns"
    ))
    .with_hint("use fewer terms or merge rare levels; --by fits a model for each level at no such cost")
}

pub fn too_many_levels(label: &str) -> Error {
    Error::new(format!("{label} has more than the limit of {} levels", words::count(limits::LEVELS as u64)))
        .with_hint("if it holds identifiers or dates, leave it out of the formula; with `.`, subtract it")
}

pub fn unseen_level(factor: impl std::fmt::Display, level: &str, levels: &[String]) -> Error {
    Error::new(format!("{factor} has no level {} in the fitted data", words::quoted(level)))
        .with_hint(format!("its levels are {}", words::list(levels)))
}

impl Layout {
    /// Orders the labels that were met.
    pub fn from_labels(structure: &Structure, met: &[Dictionary]) -> Result<Self> {
        let ordered = structure.variables.iter().zip(met).map(|(variable, met)| {
            let Some(factor) = variable.factor() else { return Ok(Dictionary::default()) };
            let mut labels: Vec<_> =
                level_order(met.labels(), &factor.order).into_iter().map(|code| met.labels()[code].clone()).collect();
            if let Some(reference) = &factor.reference {
                let Some(place) =
                    labels.iter().position(|label| label == reference || *label == Tidying::Date.apply(reference))
                else {
                    let message =
                        format!("{} has no level {} in the rows used", variable.label, words::quoted(reference));
                    return Err(Error::new(message).with_hint(format!("its levels are {}", words::list(&labels))));
                };
                labels[..=place].rotate_right(1);
            }
            Ok(labels.into())
        });
        Self::new(structure, ordered.collect::<Result<_>>()?)
    }

    pub fn new(structure: &Structure, levels: Vec<Dictionary>) -> Result<Self> {
        let mut layout =
            Self { levels, terms: Vec::new(), monomials: Vec::new(), width: usize::from(structure.intercept) };
        for term in 0..structure.terms.len() {
            let width = layout.sizes(structure, term).into_iter().fold(1, usize::saturating_mul);
            if width > limits::LEVELS {
                return Err(too_many_levels(&structure.terms[term].label));
            }
            layout.terms.push(layout.width..layout.width + width);
            layout.width += width;
        }
        for monomial in &structure.monomials {
            let mut placement = Placement { first: layout.terms[monomial.term].start, factors: Vec::new() };
            let mut step = 1;
            for (part, size) in structure.terms[monomial.term].parts.iter().zip(layout.sizes(structure, monomial.term))
            {
                match monomial.product.iter().find(|(variable, _)| *variable == part.variable) {
                    Some((_, column)) => placement.first += step * column,
                    None => placement.factors.push(Stride {
                        variable: part.variable,
                        step,
                        skipped: usize::from(part.contrasts),
                    }),
                }
                step *= size;
            }
            layout.monomials.push(placement);
        }
        let outer = layout.width - layout.diagonal_block(structure).len();
        if outer > limits::WIDTH + 1 || outer * layout.width > limits::CELLS { Err(too_wide()) } else { Ok(layout) }
    }

    /// How many columns each of a term's variables has.
    fn sizes(&self, structure: &Structure, term: usize) -> Vec<usize> {
        let size = |part: &super::structure::Part| match structure.variables[part.variable].columns().len() {
            0 => self.levels[part.variable].len().saturating_sub(usize::from(part.contrasts)),
            columns => columns,
        };
        structure.terms[term].parts.iter().map(size).collect()
    }

    /// The term of `column`, unless that is the intercept.
    pub fn term_of(&self, column: usize) -> Option<usize> {
        let term = self.terms.partition_point(|columns| columns.end <= column);
        self.terms.get(term)?.contains(&column).then_some(term)
    }

    /// The term of `column`, and each of its variables with the index of its column or level. `None` for the intercept.
    pub fn parts(&self, structure: &Structure, column: usize) -> Option<(usize, Vec<(usize, usize)>)> {
        let term = self.term_of(column)?;
        let mut rest = column - self.terms[term].start;
        let parts = structure.terms[term].parts.iter().zip(self.sizes(structure, term)).map(|(part, size)| {
            let index = rest % size;
            rest /= size;
            (part.variable, index + usize::from(part.contrasts))
        });
        Some((term, parts.collect()))
    }

    /// The inverse of [`Self::parts`].
    pub fn column(&self, structure: &Structure, term: usize, parts: &[(usize, usize)]) -> usize {
        let places = structure.terms[term].parts.iter().zip(parts).zip(self.sizes(structure, term));
        self.terms[term].start
            + places
                .rev()
                .fold(0, |column, ((part, (_, index)), size)| column * size + index - usize::from(part.contrasts))
    }

    pub fn label(&self, structure: &Structure, column: usize) -> String {
        let Some((_, parts)) = self.parts(structure, column) else { return "(Intercept)".into() };
        let label = |(variable, index): (usize, usize)| match structure.variables[variable].columns().get(index) {
            Some((label, Node::Orthogonal { degree: number, .. } | Node::Spline { column: number, .. })) => {
                format!("{label}{number}")
            }
            Some((label, _)) => label.to_string(),
            None => format!("{}{}", structure.variables[variable].label, self.levels[variable].labels()[index]),
        };
        parts.into_iter().map(label).collect::<Vec<_>>().join(":")
    }

    /// The columns of the widest term that no row has two of, if it is wide enough to be worth eliminating first.
    pub fn diagonal_block(&self, structure: &Structure) -> Range<usize> {
        const WORTHWHILE: usize = 100;
        let single = |term: &usize| {
            structure.terms[*term].variables().all(|variable| structure.variables[variable].columns().len() <= 1)
        };
        let candidates =
            (0..self.terms.len()).rev().filter(|&term| self.terms[term].len() >= WORTHWHILE).filter(single);
        candidates
            .map(|term| self.terms[term].clone())
            .min_by_key(|columns| std::cmp::Reverse(columns.len()))
            .unwrap_or(0..0)
    }

    /// Columns whose sum is 1 in every row: the intercept, or else those of a fully coded term of factors.
    pub fn constant(&self, structure: &Structure) -> Range<usize> {
        let whole =
            |part: &super::structure::Part| !part.contrasts && structure.variables[part.variable].factor().is_some();
        match structure.terms.iter().position(|term| term.parts.iter().all(whole)) {
            Some(term) if !structure.intercept => self.terms[term].clone(),
            _ => 0..usize::from(structure.intercept),
        }
    }
}

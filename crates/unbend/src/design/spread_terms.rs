//! A model for the spread that no formula asked for, made from the parts of the model for the mean.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::structure::Part;
use super::{Coding, Design, Function, Node, Structure, Term, Variable};
use crate::formula::{Expr, Operator};

/// One of its terms. The indices are into the design of the mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpreadTerm {
    Variable(usize),
    Offset(usize),
    /// The logarithm of a variable, which is held from going below its least fitted value.
    Logarithm(usize, f64),
    /// The square of a variable's distance from a centre.
    Square(usize, f64),
    Interaction(usize),
}

impl Design {
    /// The design that has these terms and an intercept, with the constants that this one has learned. It is `None` if
    /// a term does not suit this design, as one read from a file may not.
    pub fn of_spread(&self, wanted: &[SpreadTerm]) -> Option<Self> {
        let (mut variables, mut terms) = (Vec::<Variable>::new(), Vec::new());
        for &term in wanted {
            let mut part = |(variable, contrasts): (Variable, bool)| {
                let place = variables.iter().position(|own| own.label == variable.label).unwrap_or(variables.len());
                variables.extend((place == variables.len()).then_some(variable));
                Part { variable: place, contrasts }
            };
            let own = self.variables_of(term)?;
            let label = own.iter().map(|(variable, _)| variable.label.to_string()).collect::<Vec<_>>().join(":");
            terms.push(Term { label, parts: own.into_iter().map(&mut part).collect() });
        }
        let mut response = self.response.clone();
        response.family = None;
        let structure = Structure {
            response,
            variables,
            terms,
            intercept: true,
            offsets: Vec::new(),
            weights: None,
            variance: None,
            powers: Vec::new(),
            ..(*self.structure).clone()
        };
        Some(Self { structure: Arc::new(structure.arranged()), constants: self.constants.clone(), spread: None })
    }

    /// Each variable of a term, and whether it has no column for its baseline.
    fn variables_of(&self, term: SpreadTerm) -> Option<Vec<(Variable, bool)>> {
        let curve = |variable: usize, bend: &dyn Fn(Expr, Node) -> (Expr, Node)| {
            let own = self.variables.get(variable)?;
            let (label, node) = own.columns().first().cloned().map(|(label, node)| bend(label, node))?;
            Some(Variable {
                label: label.clone(),
                inputs: own.inputs.clone(),
                values: Coding::Numeric(vec![(label, node)]),
            })
        };
        let single = match term {
            SpreadTerm::Variable(variable) => self.variables.get(variable)?.clone(),
            SpreadTerm::Offset(offset) => self.offsets.get(offset)?.clone(),
            SpreadTerm::Logarithm(variable, least) => curve(variable, &|label, node| {
                let part = |test: Operator, value: Node| {
                    (
                        false,
                        Node::binary(Operator::Times, Node::binary(test, node.clone(), Node::Constant(least)), value),
                    )
                };
                let held =
                    Node::Sum(vec![part(Operator::AtLeast, node.clone()), part(Operator::Less, Node::Constant(least))]);
                (Expr::call("log", [label]), Node::Function(Function::Log, Box::new(held)))
            })?,
            SpreadTerm::Square(variable, centre) => curve(variable, &|label, node| {
                (
                    label.plus(-centre).raised(2.0),
                    Node::Sum(vec![(false, node), (true, Node::Constant(centre))]).raised(2.0),
                )
            })?,
            SpreadTerm::Interaction(term) => {
                return Some(
                    self.terms
                        .get(term)?
                        .parts
                        .iter()
                        .map(|part| (self.variables[part.variable].clone(), part.contrasts))
                        .collect(),
                );
            }
        };
        let is_factor = single.factor().is_some();
        Some(vec![(single, is_factor)])
    }
}

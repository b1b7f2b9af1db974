//! Precision weights: a column, or an expression of columns.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::expression::Compiler;
use super::{Constants, Node};
use crate::data::{Block, Kind, Want, find_column};
use crate::formula::parse_expression;
use crate::numeric::kernels::map;
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Weights {
    pub label: String,
    node: Node,
    /// The inputs that the weights are made from.
    pub inputs: Vec<usize>,
}

impl Weights {
    /// Compiles the compiler's text. A column's name needs no back quotes, whatever signs it holds.
    pub(super) fn compile(compiler: &mut Compiler<'_>) -> Result<Self> {
        let label = compiler.text.to_owned();
        if find_column(compiler.source.names(), &label).is_ok() {
            let input = compiler.input(&label, Want::Numbers)?;
            return match compiler.inputs[input].field.kind {
                Kind::Number => Ok(Self { label, node: Node::Column(input), inputs: vec![input] }),
                _ => Err(Error::new("the weights must be numbers")),
            };
        }
        let mut expr = parse_expression(&label)?;
        compiler.resolve(&mut expr)?;
        let node = compiler.number(&expr)?;
        if !compiler.standardisations.is_empty() {
            return Err(
                compiler.error(&expr, "center() and scale() learn from the rows used, so they cannot weigh them")
            );
        }
        if node.constant().is_some() {
            return Err(compiler.error(&expr, "the weights must name a column"));
        }
        Ok(Self { inputs: compiler.take_inputs(), label, node })
    }

    /// The input that holds the weights as they stand, if one does.
    pub fn column(&self) -> Option<usize> {
        if let Node::Column(input) = self.node { Some(input) } else { None }
    }

    /// Each row's weight.
    pub fn of<'a>(&self, block: &'a Block<'_>) -> Cow<'a, [f64]> {
        self.node.evaluate(block, &Constants::default())
    }

    /// Whether `block` has every column that they are made from.
    pub fn are_in(&self, block: &Block<'_>) -> bool {
        block.has_all(&self.inputs)
    }

    /// The weight of each new row, or NaN where the row lacks a column that it needs, or has no valid weight.
    pub fn of_new(&self, block: &Block<'_>) -> Vec<f64> {
        if !self.are_in(block) {
            return vec![f64::NAN; block.len()];
        }
        map(&self.of(block), |weight| if weight >= 0.0 { weight } else { f64::NAN })
    }
}

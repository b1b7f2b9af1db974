//! Evaluating a design's variables on a block.

use std::borrow::Cow;

use super::node::Function;
use super::{Coding, Design, Node, PowerFamily, Variable};
use crate::data::{Block, Column};
use crate::formula::{Expr, Operator, Syntax};
use crate::numeric::Real;
use crate::numeric::kernels::{all_finite, extent, product, zip};
use crate::{Error, Result, words};

/// The right side of a design, for the rows of one block.
pub struct DesignRows<'a, T: Real> {
    pub numbers: &'a [u64],
    /// Each monomial's product, or `None` where it is 1.
    pub monomials: Vec<Option<Cow<'a, [T]>>>,
    /// Each factor's levels, by variable.
    pub factors: Vec<Column<'a>>,
    pub offset: Option<Cow<'a, [T]>>,
}

impl<T: Real> DesignRows<'_, T> {
    pub fn borrowed(&self) -> DesignRows<'_, T> {
        DesignRows {
            numbers: self.numbers,
            monomials: self.monomials.iter().map(|values| values.as_deref().map(Cow::Borrowed)).collect(),
            factors: self.factors.iter().map(|column| column.slice(0..column.len())).collect(),
            offset: self.offset.as_deref().map(Cow::Borrowed),
        }
    }
}

/// The left side, for the same rows.
pub struct ResponseRows<'a, T: Real> {
    pub original: Cow<'a, [f64]>,
    /// After the fixed transformation, and before the power.
    pub base: Cow<'a, [T]>,
}

impl Design {
    /// Evaluates the right side. Unless `strict`, a value outside a function's domain is left as NaN or infinite.
    pub fn rows<'a, T: Real>(&self, block: &'a Block<'_>, strict: bool) -> Result<DesignRows<'a, T>> {
        let evaluate = |node: &Node, variable: &Variable| match strict {
            true => self.checked::<T>(node, block, &variable.label, false),
            false => Ok(node.evaluate(block, &self.constants)),
        };
        let columns = |variable: &Variable| {
            variable.columns().iter().map(|(_, node)| evaluate(node, variable)).collect::<Result<Vec<_>>>()
        };
        let numeric = self.variables.iter().map(columns).collect::<Result<Vec<_>>>()?;
        let levels = |variable: &Variable| match &variable.values {
            Coding::Numeric(_) => Ok(Column::Absent),
            Coding::Factor(factor) => Ok::<_, Error>(match &factor.of {
                Node::Column(input) => block.columns[*input].slice(0..block.len()),
                node if factor.logical => Column::booleans(
                    evaluate(node, variable)?.iter().map(|x| crate::numeric::finite(x.rounded()).map(|x| x != 0.0)),
                ),
                node => Column::Numbers(T::round_all(evaluate(node, variable)?)),
            }),
        };
        let monomials = self.monomials.iter().map(|monomial| {
            let mut factors = monomial.product.iter().map(|&(variable, column)| &numeric[variable][column]);
            let first = factors.next()?;
            Some(
                factors
                    .fold(None, |so_far: Option<Vec<T>>, next| Some(product(so_far.as_deref().unwrap_or(first), next)))
                    .map_or_else(|| first.clone(), Cow::Owned),
            )
        });
        let offsets = self.offsets.iter().map(columns).collect::<Result<Vec<_>>>()?;
        Ok(DesignRows {
            numbers: &block.rows,
            monomials: monomials.collect(),
            factors: self.variables.iter().map(levels).collect::<Result<_>>()?,
            offset: offsets.into_iter().flatten().reduce(|a, b| zip(&a, &b, |a, b| a + b).into()),
        })
    }

    pub fn response_rows<'a, T: Real>(&self, block: &'a Block<'_>) -> Result<ResponseRows<'a, T>> {
        let response = &self.response;
        if let Some(glm) = &response.glm {
            return self.generalised_rows(glm, block);
        }
        let original = self.checked::<f64>(&response.original, block, &response.original_label, false)?;
        let own = Block { rows: (&*block.rows).into(), columns: vec![Column::Numbers((&*original).into())] };
        let base = match response.has_fixed_part() {
            true => self.checked::<T>(&response.fixed, &own, &response.label, true)?.into_owned().into(),
            false => T::widen(original.clone()),
        };
        if response.family == Some(PowerFamily::BoxCox) && extent(&base).low < f64::MIN_POSITIVE {
            let row = base.iter().position(|value| value.rounded() < f64::MIN_POSITIVE).unwrap_or(0);
            let found = format!("{} is {}", response.fixed_label, words::number(base[row].rounded(), 6));
            return Err(self.domain_error(&response.label, POSITIVE, &found, true).at_row(block.rows[row]));
        }
        Ok(ResponseRows { original, base })
    }

    /// Evaluates `node`, and explains the first value that is not finite.
    pub(super) fn checked<'a, T: Real>(
        &self,
        node: &Node,
        block: &'a Block<'_>,
        label: &Expr,
        of_response: bool,
    ) -> Result<Cow<'a, [T]>> {
        let values = node.evaluate::<T>(block, &self.constants);
        if matches!(node, Node::Column(_)) || all_finite(&values) {
            return Ok(values);
        }
        let row = values.iter().position(|value| !value.rounded().is_finite()).unwrap_or(0);
        let block = block.slice(row..row + 1);
        let mut culprit = node;
        while let Some(child) =
            culprit.children().into_iter().find(|child| !all_finite(&child.evaluate::<f64>(&block, &self.constants)))
        {
            culprit = child;
        }
        let (mut inputs, mut seen) = (node.inputs(), foldhash::HashSet::default());
        inputs.retain(|&input| !block.columns[input].numbers().is_empty() && seen.insert(input));
        let name = |input: usize| if of_response { &self.response.original_label } else { &self.input_names[input] };
        let found = words::list(
            inputs
                .into_iter()
                .map(|input| format!("{} is {}", name(input), words::number(block.columns[input].numbers()[0], 6))),
        );
        let error = self.domain_error(label, requirement(culprit), &found, of_response).at_row(block.rows[0]);
        Err(match culprit {
            Node::Function(Function::Logit | Function::Probit | Function::Cloglog, of)
                if of_response && [0.0, 1.0].contains(&of.evaluate::<f64>(&block, &self.constants)[0]) =>
            {
                error.with_hint(binomial_hint(label.bare().subject()))
            }
            _ => error,
        })
    }

    fn domain_error(&self, label: &Expr, requirement: &str, found: &str, of_response: bool) -> Error {
        let y = &self.response.original_label;
        let hint = match requirement {
            POSITIVE | NOT_NEGATIVE if of_response => {
                format!(
                    "for zero or negative values use yeojohnson({y}) or a shift such as boxcox({y} + 1), or leave the \
                     rows out with --where"
                )
            }
            POSITIVE if label.call_to(&["offset"]).is_some() => {
                "a row with no exposure tells nothing of the rate, so leave such rows out with --where".into()
            }
            POSITIVE | NOT_NEGATIVE => "shift the values, as in log(x + 1), or leave the rows out with --where".into(),

            _ => "rescale the values, or leave the rows out with --where".into(),
        };
        Error::new(format!("{label} needs {requirement}, but {found}")).with_hint(hint)
    }
}

/// How to model a `proportion` that reaches 0 or 1.
fn binomial_hint(proportion: &Expr) -> String {
    match &proportion.bare().kind {
        Syntax::Binary(Operator::Over, events, trials) if !trials.names().is_empty() => {
            format!("binomial({}, {}) takes proportions of 0 and 1 too", events.bare(), trials.bare())
        }
        _ => format!(
            "binomial({proportion}) takes 0 and 1 too; for successes out of trials write binomial(successes, trials)"
        ),
    }
}

const POSITIVE: &str = "a positive value";
const NOT_NEGATIVE: &str = "a value that is zero or positive";

fn requirement(node: &Node) -> &'static str {
    match node {
        _ if node.logged().is_some() => POSITIVE,
        Node::Power(power, _) if power.family == PowerFamily::BoxCox => POSITIVE,
        Node::Function(Function::Sqrt, _) => NOT_NEGATIVE,
        Node::Function(Function::Log1p, _) => "a value above -1",
        Node::Function(Function::Asin, _) => "a value from -1 to 1",
        Node::Function(Function::Logit | Function::Probit | Function::Cloglog, _) => "a value strictly between 0 and 1",
        Node::Binary(Operator::Over, ..) => "a divisor other than zero",
        Node::Binary(Operator::Power, _, power) if power.constant().is_some_and(|power| power < 0.0) => POSITIVE,
        Node::Binary(Operator::Power, _, power) if power.constant().is_some_and(|power| power.fract() != 0.0) => {
            NOT_NEGATIVE
        }
        _ => "a result small enough for a floating-point number",
    }
}

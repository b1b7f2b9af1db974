//! A model's variables and terms, before any level is known.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Function, Glm, Link, Node, Power, PowerFamily, Weights};
use crate::formula::{Expr, Formula, Operator};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Structure {
    /// With each name spelled as its column is.
    pub formula: Formula,
    /// The inputs, as expressions that name them.
    pub input_names: Vec<Expr>,
    /// The inputs that are dates, whose values are days since 1970-01-01.
    pub dates: Vec<usize>,
    pub response: Response,
    pub variables: Vec<Variable>,
    pub terms: Vec<Term>,
    pub intercept: bool,
    /// Numeric variables of one column each.
    pub offsets: Vec<Variable>,
    pub weights: Option<Weights>,
    /// The terms of `variance()`, as a model of their own. `variance(1)` has none.
    pub variance: Option<Arc<Structure>>,
    pub standardisations: Vec<Standardisation>,
    /// The variables whose power is estimated.
    pub powers: Vec<usize>,
    pub notes: Vec<String>,
    pub monomials: Vec<Monomial>,
    /// The monomials without a factor.
    pub dense: Vec<usize>,
    pub crossings: Vec<Crossing>,
}

/// The response is `power(fixed(original))`, where either function may be absent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Response {
    pub label: Expr,
    pub inputs: Vec<usize>,
    /// The quantity in the original units.
    pub original: Node,
    pub original_label: Expr,

    /// A function of its first input.
    pub fixed: Node,
    pub fixed_label: Expr,
    /// The derivative of `fixed`.
    pub slope: Option<Node>,
    pub family: Option<PowerFamily>,
    /// The family's power, unless it is estimated.
    pub lambda: Option<f64>,
    /// For a generalised model, in which those functions are applied to the mean.
    pub glm: Option<Glm>,
}

impl Response {
    pub fn estimates_lambda(&self) -> bool {
        self.family.is_some() && self.lambda.is_none()
    }

    pub fn is_transformed(&self) -> bool {
        self.family.is_some() || self.has_fixed_part()
    }

    /// The family of powers that the responses themselves are raised to, which is none in a generalised model.
    pub fn transformation(&self) -> Option<PowerFamily> {
        self.family.filter(|_| self.glm.is_none())
    }

    pub fn has_fixed_part(&self) -> bool {
        self.fixed != Node::Column(0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub label: Expr,
    pub inputs: Vec<usize>,
    pub values: Coding,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Coding {
    /// Each column with its label.
    Numeric(Vec<(Expr, Node)>),
    Factor(Factor),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Factor {
    /// An input, of any type, or a computed value.
    pub of: Node,
    /// Whether the value is a truth, with the levels FALSE and TRUE.
    pub logical: bool,
    /// Whether the formula says `factor()`.
    pub declared: bool,
    pub reference: Option<String>,
    pub order: Vec<String>,
}

impl Variable {
    pub fn factor(&self) -> Option<&Factor> {
        if let Coding::Factor(factor) = &self.values { Some(factor) } else { None }
    }

    pub fn columns(&self) -> &[(Expr, Node)] {
        if let Coding::Numeric(columns) = &self.values { columns } else { &[] }
    }

    /// The power and its argument, if the variable is a Box-Cox or Yeo-Johnson transformation.
    pub fn power(&self) -> Option<(Power, &Node)> {
        if let [(_, Node::Power(power, of))] = self.columns() { Some((*power, of)) } else { None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Term {
    pub label: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Part {
    pub variable: usize,
    /// Whether a factor has no column for its baseline.
    pub contrasts: bool,
}

impl Term {
    pub fn variables(&self) -> impl Iterator<Item = usize> + Clone {
        self.parts.iter().map(|part| part.variable)
    }

    /// The term as a formula writes it, with each variable as `label` gives it.
    pub fn written(&self, label: impl Fn(usize) -> Expr) -> Option<Expr> {
        self.variables().map(label).reduce(|left, right| Expr::binary(Operator::Colon, left, right))
    }

    pub fn has(&self, variable: usize) -> bool {
        self.variables().any(|own| own == variable)
    }

    pub fn contains(&self, other: &Self) -> bool {
        other.variables().all(|variable| self.has(variable))
    }
}

/// One product of numeric columns in a term. In each row it lands in at most one of the term's columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Monomial {
    pub term: usize,
    /// Each variable with the index of its column. With none, the product is 1.
    pub product: Vec<(usize, usize)>,
}

/// The monomials that are crossed with one set of factors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crossing {
    pub factors: Vec<usize>,
    pub monomials: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Method {
    /// The mean, and a spread of 1.
    Centre,
    /// The mean and the standard deviation.
    Spread,
    /// The recurrence of the orthonormal polynomials up to this degree.
    Orthogonal(usize),
    /// The knots and the pieces of a natural spline of so many columns.
    Spline(usize),
}

/// Constants that `center`, `scale`, an orthogonal polynomial or a spline learn from the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standardisation {
    pub label: Expr,
    pub method: Method,
    pub of: Node,
    /// Whether `of` is a function of the original response rather than of the inputs.
    pub of_response: bool,
}

impl Method {
    pub(super) fn highest_power(self) -> usize {
        match self {
            Self::Spline(_) => 0,
            Self::Centre => 1,
            Self::Spread => 2,
            Self::Orthogonal(degree) => 2 * degree,
        }
    }

    /// How many constants it learns.
    pub fn length(self) -> usize {
        match self {
            Self::Orthogonal(degree) => 2 * degree + 1,
            Self::Spline(columns) => super::Spline::length(columns),
            Self::Centre | Self::Spread => 2,
        }
    }
}

impl Structure {
    /// The variables that are factors.
    pub fn factors(&self) -> impl Iterator<Item = usize> {
        (0..self.variables.len()).filter(|&variable| self.variables[variable].factor().is_some())
    }

    /// The offsets that are natural logarithms, each with the exposure that it is the logarithm of.
    pub fn exposures(&self) -> impl Iterator<Item = (&Variable, &Expr)> {
        self.offsets.iter().filter_map(|offset| match offset.columns() {
            [(label, Node::Function(Function::Log, _))] => Some((offset, label.subject())),
            _ => None,
        })
    }

    /// How many monomials the terms have, counted without making them.
    pub fn monomial_count(&self) -> usize {
        let width = |variable: usize| self.variables[variable].columns().len().max(1);
        let term = |term: &Term| term.variables().map(width).fold(1, usize::saturating_mul);
        self.terms.iter().map(term).fold(0, usize::saturating_add)
    }

    /// Works out the monomials and crossings from the variables and terms.
    pub fn arranged(mut self) -> Self {
        (self.monomials, self.dense, self.crossings) = Default::default();
        for (index, term) in self.terms.iter().enumerate() {
            let (factors, numeric): (Vec<_>, Vec<_>) =
                term.variables().partition(|&v| self.variables[v].factor().is_some());
            let mut products = vec![Vec::new()];
            for variable in numeric {
                let columns = 0..self.variables[variable].columns().len();
                let extended =
                    |column| products.iter().map(move |product| [&product[..], &[(variable, column)]].concat());
                products = columns.flat_map(extended).collect();
            }
            let added = self.monomials.len()..self.monomials.len() + products.len();
            self.monomials.extend(products.into_iter().map(|product| Monomial { term: index, product }));
            match self.crossings.iter_mut().find(|crossing| crossing.factors == factors) {
                _ if factors.is_empty() => self.dense.extend(added),
                Some(crossing) => crossing.monomials.extend(added),
                None => self.crossings.push(Crossing { factors, monomials: added.collect() }),
            }
        }
        self
    }

    /// The inputs that the right side reads, in order of appearance.
    pub fn predictors(&self) -> Vec<usize> {
        let mut seen = vec![false; self.input_names.len()];
        let inputs = self.variables.iter().chain(&self.offsets).flat_map(|variable| variable.inputs.iter().copied());
        inputs.filter(|&input| !std::mem::replace(&mut seen[input], true)).collect()
    }

    /// How many columns of the variables and offsets read an input, where a factor counts as one.
    pub fn columns_of(&self, input: usize) -> usize {
        self.variables
            .iter()
            .chain(&self.offsets)
            .filter(|own| own.inputs.contains(&input))
            .map(|own| own.columns().len().max(1))
            .sum()
    }

    /// The inputs of [`Self::predictors`], and then those that only `variance()` reads.
    pub fn all_predictors(&self) -> Vec<usize> {
        let own = self.predictors();
        let more = self.variance.iter().flat_map(|variance| variance.predictors()).filter(|input| !own.contains(input));
        own.iter().copied().chain(more).collect()
    }

    /// The variables of the mean, and then those of `variance()`.
    pub fn all_variables(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().chain(self.variance.iter().flat_map(|variance| &variance.variables))
    }

    /// Each variable whose power is estimated, with that power and what is raised to it.
    pub fn powered(&self) -> impl Iterator<Item = (usize, Power, &Node)> {
        self.powers
            .iter()
            .filter_map(|&variable| self.variables[variable].power().map(|(power, of)| (variable, power, of)))
    }

    /// How many powers are estimated, the response's included.
    pub fn estimated_powers(&self) -> usize {
        self.powers.len() + usize::from(self.response.estimates_lambda())
    }

    /// The right side, with `.` and products written out, and each variable as `label` gives it.
    pub fn right_side_with(&self, label: impl Fn(usize) -> Expr) -> Expr {
        let terms = self.terms.iter().filter_map(|term| term.written(&label));
        let offsets = self.offsets.iter().map(|offset| offset.label.clone());

        let terms: Vec<_> = (!self.intercept)
            .then(|| 0.0.into())
            .into_iter()
            .chain(terms)
            .chain(offsets)
            .chain(self.variance_call())
            .collect();
        if terms.is_empty() { 1.0.into() } else { Expr::sum(terms) }
    }

    /// The call to `variance`, if the formula has one.
    pub fn variance_call(&self) -> Option<Expr> {
        self.variance.as_ref().map(|variance| Expr::call("variance", [variance.formula.right.clone()]))
    }

    /// The terms of `variance()`, unless it has none.
    pub fn variance_terms(&self) -> Option<&Arc<Self>> {
        self.variance.as_ref().filter(|variance| !variance.terms.is_empty())
    }

    /// Whether the formula has `variance(1)`, so that no answer adapts to the data.
    pub fn has_textbook_answers(&self) -> bool {
        self.variance.is_some() && self.variance_terms().is_none()
    }

    /// The formula with these terms added to those of any `variance()`.
    pub fn with_variance(&self, terms: Vec<Expr>) -> Formula {
        let own = self.variance_terms().map(|variance| variance.formula.right.clone());
        let call = Expr::call("variance", [Expr::sum(own.into_iter().chain(terms))]);
        if self.variance.is_none() {
            return self.formula.plus([call]);
        }
        self.formula.with_right(self.formula.right.replacing(&|part| part.call_to(&["variance"]).map(|_| call.clone())))
    }

    /// The same terms, with the power of the response in its original units estimated in `family`. In a generalised
    /// model that is the power of its mean.
    pub fn with_power(&self, family: PowerFamily) -> Formula {
        let powered = || Expr::call(family.name(), [self.response.original_label.clone()]);
        self.formula.with_response(self.response.glm.as_ref().map_or_else(powered, |glm| glm.with_link(Link::BoxCox)))
    }
}

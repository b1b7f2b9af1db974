//! A formula as its response and its list of terms, which is how a form shows and changes it.

use serde::Deserialize;

use super::bind::expanded;
use super::expression::Compiler;
use super::{Options, Rules};
use crate::Result;
use crate::data::{Data, Kind, Source, find_column};
use crate::formula::{Expr, Formula, Operator, Syntax, parse_expression};
use crate::numeric::Ordered;

/// A formula that is being put together. It need not be one that can be fitted.
///
/// ```
/// use unbend::draft::{Draft, Edit};
///
/// let table = unbend::Table::new().numbers("y", &[1.0]).numbers("x", &[2.0]).labels("g", ["a"]);
/// let data = table.data();
/// let draft = Draft::new("y ~ x * g", &data, &Default::default())?;
/// let logged = draft.edited(&Edit::Rescale { column: "x".into(), form: "log(x)".into() })?;
/// assert_eq!(logged.to_string(), "y ~ log(x) + g + log(x):g");
/// # Ok::<(), unbend::Error>(())
/// ```
#[derive(Clone)]
pub struct Draft<'a> {
    pub(super) source: &'a dyn Source,
    pub(super) response: Option<Expr>,
    /// The variables of each term.
    pub(super) terms: Vec<Vec<Expr>>,
    pub(super) offsets: Vec<Expr>,
    pub(super) variance: Option<Expr>,
    has_intercept: bool,
}

/// A change to a [`Draft`]. Columns have the names that the data give them.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// Makes a column the response, and takes it out of the terms.
    Respond(String),
    /// Adds a column as a predictor.
    Include(String),
    /// Removes every term that reads a column.
    Exclude(String),
    /// Gives the response or a predictor another form, in its interactions too.
    Rescale {
        /// The column.
        column: String,
        /// What takes its place, such as `log(x)`.
        form: String,
    },
    /// Adds the interaction of two predictors, or removes it with the higher ones that hold it.
    Interact(String, String),
    /// Lets the spread change with a column, or with none.
    Spread(Option<String>),
    /// Makes the response a rate for each unit of a column, or of none. One that is on no logarithmic scale becomes
    /// `poisson`.
    Exposure(Option<String>),
}

pub(super) fn reads(expr: &Expr, column: &str) -> bool {
    expr.names().contains(&column)
}

pub(super) fn holds(term: &[Expr], column: &str) -> bool {
    term.iter().any(|variable| reads(variable, column))
}

impl<'a> Draft<'a> {
    /// The draft of `formula`, which is empty if that is. The `options` tell which columns are no part of `.`.
    ///
    /// # Errors
    /// If the formula is malformed or names an unknown column.
    pub fn new(formula: &str, data: &Data<'a>, options: &Options) -> Result<Self> {
        let source = data.source();
        let empty = Self {
            source,
            response: None,
            terms: Vec::new(),
            offsets: Vec::new(),
            variance: None,
            has_intercept: true,
        };
        if formula.trim().is_empty() {
            return Ok(empty);
        }
        let (compiler, mut formula) = (Compiler::new(source, formula, Rules::CURRENT), Formula::parse(formula)?);
        compiler.resolve(&mut formula.response)?;
        compiler.resolve(&mut formula.right)?;
        let weights = options.weights.as_deref().and_then(|weights| parse_expression(weights).ok());
        let named = weights
            .map(|weights| weights.bare().spoken())
            .into_iter()
            .chain(options.by.clone())
            .chain(options.cluster.clone());
        let reserved = named.filter_map(|name| Some(source.names()[find_column(source.names(), &name).ok()?].clone()));
        let own = expanded(&compiler, &formula, &reserved.collect::<Vec<_>>())?;
        let variables = |term: &Vec<usize>| term.iter().map(|&index| own.variables[index].clone()).collect();
        let terms = own.terms.iter().map(variables).collect();
        Ok(Self {
            response: Some(formula.response),
            terms,
            offsets: own.offsets,
            variance: own.variance,
            has_intercept: own.intercept,
            ..empty
        })
    }

    /// The draft after `edit`.
    ///
    /// # Errors
    /// If a column is unknown, or a form is malformed.
    pub fn edited(mut self, edit: &Edit) -> Result<Self> {
        match edit {
            Edit::Respond(column) => {
                self.terms.retain(|term| !holds(term, column));
                self.offsets.retain(|offset| !reads(offset, column));
                self.variance.take_if(|variance| reads(variance, column));
                let is_two_sided = matches!(self.kind(column)?, Kind::Text | Kind::Boolean);
                self.response =
                    Some(if is_two_sided { Expr::call("binomial", [Expr::name(column)]) } else { Expr::name(column) });
            }
            Edit::Include(column) => self.terms.push(vec![self.plain(column)?]),
            Edit::Exclude(column) => self.terms.retain(|term| !holds(term, column)),
            Edit::Rescale { column, form } => self.rescale(column, &parse_expression(form)?),
            Edit::Interact(first, second) if self.interacts(first, second) => {
                self.terms.retain(|term| !crosses(term, first, second));
            }
            Edit::Interact(first, second) => {
                let [firsts, seconds] =
                    [first, second].map(|column| self.forms_of(column).into_iter().cloned().collect::<Vec<_>>());
                self.terms.extend(firsts.iter().flat_map(|a| seconds.iter().map(|b| vec![a.clone(), b.clone()])));
            }
            Edit::Spread(column) => {
                let form = |column: &str| {
                    self.forms_of(column).first().map_or_else(|| self.plain(column), |&own| Ok(own.clone()))
                };
                self.variance = column.as_deref().map(form).transpose()?.map(|form| Expr::call("variance", [form]));
            }
            Edit::Exposure(column) => {
                self.offsets = column.as_deref().map(exposure).into_iter().collect();
                if let Some(response) = self.response.as_mut().filter(|own| column.is_some() && !is_logarithmic(own)) {
                    *response = Expr::call("poisson", response.names().first().map(|name| Expr::name(name)));
                }
            }
        }
        // On any other scale the logarithm of an exposure would merely be added to the response.
        if matches!(edit, Edit::Respond(_) | Edit::Rescale { .. })
            && !self.response.as_ref().is_some_and(is_logarithmic)
        {
            self.offsets.retain(|offset| !offset.names().iter().any(|name| *offset == exposure(name)));
        }
        self.terms.order_by_key(Vec::len);
        Ok(self)
    }

    fn rescale(&mut self, column: &str, form: &Expr) {
        if self.response.as_ref().is_some_and(|response| response.names().first() == Some(&column)) {
            // The trials of a binomial response are no predictor.
            self.terms.retain(|term| !form.names().iter().any(|name| holds(term, name)));
            self.response = Some(form.clone());
            return;
        }
        if self.forms_of(column).is_empty() {
            self.terms.push(vec![form.clone()]);
        }
        for term in &mut self.terms {
            term.iter_mut()
                .filter(|variable| variable.names() == [column])
                .for_each(|variable| *variable = form.clone());
            *term = distinct(std::mem::take(term));
        }
        self.terms = distinct(std::mem::take(&mut self.terms));
    }

    pub(super) fn kind(&self, column: &str) -> Result<Kind> {
        Ok(self.source.field(find_column(self.source.names(), column)?)?.kind)
    }

    /// The form in which a column first enters the model.
    fn plain(&self, column: &str) -> Result<Expr> {
        Ok(if self.kind(column)? == Kind::Date { Expr::call("days", [Expr::name(column)]) } else { Expr::name(column) })
    }

    /// The variables that read this column alone.
    pub(super) fn forms_of(&self, column: &str) -> Vec<&Expr> {
        distinct(self.terms.iter().flatten().filter(|variable| variable.names() == [column]).collect())
    }

    pub(super) fn interacts(&self, first: &str, second: &str) -> bool {
        self.terms.iter().any(|term| crosses(term, first, second))
    }
}

pub(super) fn exposure(column: &str) -> Expr {
    Expr::call("offset", [Expr::call("log", [Expr::name(column)])])
}

fn is_logarithmic(response: &Expr) -> bool {
    matches!(response.call_to(&["log", "ln", "poisson", "negbin", "gamma"]), Some([_]))
}

fn crosses(term: &[Expr], first: &str, second: &str) -> bool {
    term.len() > 1 && holds(term, first) && holds(term, second)
}

fn distinct<T: PartialEq>(items: Vec<T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

/// The formula, which is empty until there is a response.
impl std::fmt::Display for Draft<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(response) = &self.response else { return Ok(()) };
        let product = |term: &Vec<Expr>| {
            // A reciprocal beside a colon could be read as nesting.
            let is_quotient =
                |variable: &Expr| term.len() > 1 && matches!(variable.kind, Syntax::Binary(Operator::Over, ..));
            let factors = term.iter().map(|own| if is_quotient(own) { own.clone().enclosed() } else { own.clone() });
            factors.reduce(|left, right| Expr::binary(Operator::Colon, left, right))
        };
        let constant =
            (!self.has_intercept || self.terms.is_empty()).then(|| Expr::from(f64::from(u8::from(self.has_intercept))));
        let parts = constant
            .into_iter()
            .chain(self.terms.iter().filter_map(product))
            .chain(self.offsets.clone())
            .chain(self.variance.clone());
        Formula::new(response.clone(), Expr::sum(parts)).fmt(out)
    }
}

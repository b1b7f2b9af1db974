//! Expressions as they were written.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Operator;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: Syntax,
    /// The bytes of the formula that this came from, which are none if it was not written by the user.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Syntax {
    Number(f64),
    Text(String),
    Boolean(bool),
    /// The constant, where no column has its name.
    Pi,
    Name(String),
    Dot,
    Group(Box<Expr>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    /// Each part with whether it is subtracted. It is flat so that a long formula is not a deep one.
    Sum(Vec<(bool, Expr)>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Call(String, Vec<Argument>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: Option<String>,
    pub value: Expr,
}

/// Expressions are equal wherever they were written.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl From<Syntax> for Expr {
    fn from(kind: Syntax) -> Self {
        Self { kind, span: 0..0 }
    }
}

impl From<f64> for Expr {
    fn from(value: f64) -> Self {
        Syntax::Number(value).into()
    }
}

impl Expr {
    pub fn name(name: &str) -> Self {
        Syntax::Name(name.to_owned()).into()
    }

    pub fn call(function: &str, arguments: impl IntoIterator<Item = Self>) -> Self {
        Syntax::Call(function.to_owned(), arguments.into_iter().map(|value| Argument { name: None, value }).collect())
            .into()
    }

    /// The sum of `parts`, or the only one.
    pub fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = parts.into_iter().map(|part| (false, part)).collect();
        if parts.len() == 1 { parts.remove(0).1 } else { Syntax::Sum(parts).into() }
    }

    /// The expression plus `amount`, which is written as a subtraction if it is negative.
    pub fn plus(self, amount: f64) -> Self {
        Syntax::Sum(vec![(false, self), (amount < 0.0, amount.abs().into())]).into()
    }

    pub fn over(self, divisor: Self) -> Self {
        Self::binary(Operator::Over, self, divisor)
    }

    /// The expression to a power. A third is written as a fraction.
    pub fn raised(self, power: f64) -> Self {
        Self::binary(Operator::Power, self.enclosed(), Self::exponent(power).enclosed())
    }

    /// The expression to a power as a user would write that, where the power 0 is the logarithm.
    pub fn simply_raised(self, power: f64) -> Self {
        match power {
            0.0 => Self::call("log", [self]),
            0.5 => Self::call("sqrt", [self]),
            1.0 => self,
            -0.5 | -1.0 => Self::from(1.0).over(self.simply_raised(-power).enclosed()),
            _ => self.raised(power),
        }
    }

    pub fn exponent(power: f64) -> Self {
        if power == 1.0 / 3.0 { Self::from(1.0).over(3.0.into()) } else { power.into() }
    }

    /// The expression in parentheses, unless it is one name, number or call, or has them already.
    pub fn enclosed(self) -> Self {
        match self.kind {
            Syntax::Name(_) | Syntax::Number(_) | Syntax::Call(..) | Syntax::Group(_) => self,
            _ => Syntax::Group(Box::new(self)).into(),
        }
    }

    /// What a call is applied to, which is the argument named `x` or else the first without a name. Any other
    /// expression is its own subject.
    pub fn subject(&self) -> &Self {
        let Syntax::Call(_, arguments) = &self.kind else { return self };
        let named = |name: Option<&str>| arguments.iter().find(|argument| argument.name.as_deref() == name);
        named(Some("x")).or(named(None)).or(arguments.first()).map_or(self, |argument| &argument.value)
    }

    /// A copy in which each outermost part that `replacement` has another for is replaced.
    pub fn replacing(&self, replacement: &dyn Fn(&Self) -> Option<Self>) -> Self {
        replacement(self).unwrap_or_else(|| {
            let mut copy = self.clone();
            copy.children_mut().into_iter().for_each(|child| *child = child.replacing(replacement));
            copy
        })
    }

    /// The expression as a sentence gives it, where a column needs no back quotes.
    pub fn spoken(&self) -> String {
        if let Syntax::Name(name) = &self.kind { name.clone() } else { self.to_string() }
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        let span = left.span.start.min(right.span.start)..left.span.end.max(right.span.end);
        Self { kind: Syntax::Binary(operator, Box::new(left), Box::new(right)), span }
    }

    /// The expression without the parentheses around it.
    pub fn bare(&self) -> &Self {
        if let Syntax::Group(inner) = &self.kind { inner.bare() } else { self }
    }

    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Syntax::Group(inner) | Syntax::Negate(inner) | Syntax::Not(inner) => vec![inner],
            Syntax::Sum(parts) => parts.iter().map(|(_, part)| part).collect(),
            Syntax::Binary(_, left, right) => vec![left, right],
            Syntax::Call(_, arguments) => arguments.iter().map(|argument| &argument.value).collect(),
            _ => Vec::new(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        match &mut self.kind {
            Syntax::Group(inner) | Syntax::Negate(inner) | Syntax::Not(inner) => vec![inner],
            Syntax::Sum(parts) => parts.iter_mut().map(|(_, part)| part).collect(),
            Syntax::Binary(_, left, right) => vec![left, right],
            Syntax::Call(_, arguments) => arguments.iter_mut().map(|argument| &mut argument.value).collect(),
            _ => Vec::new(),
        }
    }

    /// The distinct columns that it names, in order.
    pub fn names(&self) -> Vec<&str> {
        if let Syntax::Name(name) = &self.kind {
            return vec![name];
        }
        let mut seen = foldhash::HashSet::default();
        self.children().into_iter().flat_map(Self::names).filter(|name| seen.insert(*name)).collect()
    }

    /// The arguments, if this is a call to one of `functions`.
    pub fn call_to(&self, functions: &[&str]) -> Option<&[Argument]> {
        match &self.bare().kind {
            Syntax::Call(name, arguments) if functions.contains(&name.as_str()) => Some(arguments),
            _ => None,
        }
    }
}

/// Writes the expression in R's standard spacing, so that equal expressions read the same.
impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Syntax::Number(value) if *value != 0.0 && !(1e-6..1e15).contains(&value.abs()) => write!(out, "{value:e}"),
            Syntax::Number(value) => write!(out, "{value}"),
            Syntax::Text(text) => out.write_str(&in_quotes(text, '"')),
            Syntax::Pi => out.write_str("pi"),
            Syntax::Boolean(value) => out.write_str(if *value { "TRUE" } else { "FALSE" }),
            Syntax::Name(name) => out.write_str(&written(name)),
            Syntax::Dot => out.write_str("."),
            Syntax::Group(inner) => write!(out, "({inner})"),
            Syntax::Negate(inner) => write!(out, "-{inner}"),
            Syntax::Not(inner) => write!(out, "!{inner}"),
            Syntax::Sum(parts) => {
                parts.iter().enumerate().try_for_each(|(index, (subtracted, part))| match (index, subtracted) {
                    (0, _) => write!(out, "{part}"),
                    (_, true) => write!(out, " - {part}"),
                    (_, false) => write!(out, " + {part}"),
                })
            }
            Syntax::Binary(operator, left, right) => write!(out, "{left}{}{right}", operator.symbol()),
            Syntax::Call(name, arguments) => {
                let write = |Argument { name, value }: &Argument| {
                    name.as_ref().map_or(value.to_string(), |name| format!("{name} = {value}"))
                };
                write!(out, "{name}({})", arguments.iter().map(write).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// A column's name as a formula must write it: in back quotes unless it is a plain word.
pub fn written(name: &str) -> String {
    if super::lexer::is_plain_name(name) { name.to_owned() } else { in_quotes(name, '`') }
}

fn in_quotes(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")))
}

//! Expressions as they were written.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    /// The bytes of the formula that this came from.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Number(f64),
    Text(String),
    Boolean(bool),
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

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<String>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Times,
    Over,
    In,
    Colon,
    Power,
}

impl Operator {
    fn symbol(self) -> &'static str {
        match self {
            Self::Or => " | ",
            Self::And => " & ",
            Self::Equal => " == ",
            Self::Unequal => " != ",
            Self::Less => " < ",
            Self::AtMost => " <= ",
            Self::Greater => " > ",
            Self::AtLeast => " >= ",
            Self::Times => " * ",
            Self::Over => "/",
            Self::In => " %in% ",
            Self::Colon => ":",
            Self::Power => "^",
        }
    }
}

impl Expr {
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        let span = left.span.start.min(right.span.start)..left.span.end.max(right.span.end);
        Self { kind: Kind::Binary(operator, Box::new(left), Box::new(right)), span }
    }

    /// The expression without the parentheses around it.
    pub fn bare(&self) -> &Self {
        if let Kind::Group(inner) = &self.kind { inner.bare() } else { self }
    }

    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Group(inner) | Kind::Negate(inner) | Kind::Not(inner) => vec![inner],
            Kind::Sum(parts) => parts.iter().map(|(_, part)| part).collect(),
            Kind::Binary(_, left, right) => vec![left, right],
            Kind::Call(_, arguments) => arguments.iter().map(|argument| &argument.value).collect(),
            _ => Vec::new(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Self> {
        match &mut self.kind {
            Kind::Group(inner) | Kind::Negate(inner) | Kind::Not(inner) => vec![inner],
            Kind::Sum(parts) => parts.iter_mut().map(|(_, part)| part).collect(),
            Kind::Binary(_, left, right) => vec![left, right],
            Kind::Call(_, arguments) => arguments.iter_mut().map(|argument| &mut argument.value).collect(),
            _ => Vec::new(),
        }
    }

    /// The distinct columns that it names, in order.
    pub fn names(&self) -> Vec<&str> {
        if let Kind::Name(name) = &self.kind {
            return vec![name];
        }
        let mut seen = foldhash::HashSet::default();
        self.children().into_iter().flat_map(Self::names).filter(|name| seen.insert(*name)).collect()
    }

    /// The arguments, if this is a call to one of `functions`.
    pub fn call_to(&self, functions: &[&str]) -> Option<&[Argument]> {
        match &self.bare().kind {
            Kind::Call(name, arguments) if functions.contains(&name.as_str()) => Some(arguments),
            _ => None,
        }
    }
}

/// The argument that a function is applied to: the one named `x`, or else the first without a name.
fn subject(arguments: &[Argument]) -> &Expr {
    let named = |name: Option<&str>| arguments.iter().find(|argument| argument.name.as_deref() == name);
    &named(Some("x")).or(named(None)).unwrap_or(&arguments[0]).value
}

/// Writes the expression in R's standard spacing, so that equal expressions read the same.
impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Number(value) if *value != 0.0 && !(1e-6..1e15).contains(&value.abs()) => write!(out, "{value:e}"),
            Kind::Number(value) => write!(out, "{value}"),
            Kind::Text(text) => out.write_str(&in_quotes(text, '"')),
            Kind::Boolean(value) => out.write_str(if *value { "TRUE" } else { "FALSE" }),
            Kind::Name(name) => out.write_str(&written(name)),
            Kind::Dot => out.write_str("."),
            Kind::Group(inner) => write!(out, "({inner})"),
            Kind::Negate(inner) => write!(out, "-{inner}"),
            Kind::Not(inner) => write!(out, "!{inner}"),
            Kind::Sum(parts) => {
                parts.iter().enumerate().try_for_each(|(index, (subtracted, part))| match (index, subtracted) {
                    (0, _) => write!(out, "{part}"),
                    (_, true) => write!(out, " - {part}"),
                    (_, false) => write!(out, " + {part}"),
                })
            }
            Kind::Binary(operator, left, right) => write!(out, "{left}{}{right}", operator.symbol()),
            Kind::Call(name, arguments) => {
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

/// The expression `text` in parentheses, unless it is one name or call or has them already.
pub fn enclosed(text: &str) -> String {
    let simple = super::parse_expression(text)
        .is_ok_and(|expr| matches!(expr.kind, Kind::Name(_) | Kind::Call(..) | Kind::Group(_)));
    if simple { text.to_owned() } else { format!("({text})") }
}

/// `text` without any parentheses around the whole of it.
pub fn unenclosed(text: &str) -> &str {
    let is_group = super::parse_expression(text).is_ok_and(|expr| matches!(expr.kind, Kind::Group(_)));
    if is_group { &text[1..text.len() - 1] } else { text }
}

/// What the call `text` is applied to, or `text` itself if it is no call.
pub fn argument(text: &str) -> String {
    match super::parse_expression(text).map(|expr| expr.kind) {
        Ok(Kind::Call(_, arguments)) if !arguments.is_empty() => subject(&arguments).to_string(),
        _ => text.to_owned(),
    }
}

/// The inverse of [`written`].
pub fn unquoted(name: &str) -> String {
    match super::parse_expression(name).map(|expr| expr.kind) {
        Ok(Kind::Name(name)) => name,
        _ => name.to_owned(),
    }
}

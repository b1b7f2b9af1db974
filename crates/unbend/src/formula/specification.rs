//! A model's formula as a value. Other models are derived from it by edits, and it is printed only for people to read.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Expr, parse_formula};
use crate::Result;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Formula {
    pub response: Expr,
    pub right: Expr,
    /// What the user typed, which the spans point into. An edited formula has none.
    typed: Option<String>,
}

impl Formula {
    pub fn parse(text: &str) -> Result<Self> {
        parse_formula(text).map(|(response, right)| Self { response, right, typed: Some(text.to_owned()) })
    }

    pub fn new(response: Expr, right: Expr) -> Self {
        Self { response, right, typed: None }
    }

    /// The text that errors can point into.
    pub fn typed(&self) -> &str {
        self.typed.as_deref().unwrap_or_default()
    }

    pub fn with_response(&self, response: Expr) -> Self {
        Self::new(response, self.right.clone())
    }

    pub fn with_right(&self, right: Expr) -> Self {
        Self::new(self.response.clone(), right)
    }

    /// The formula with more terms after its own.
    pub fn plus(&self, terms: impl IntoIterator<Item = Expr>) -> Self {
        self.with_right(Expr::sum(std::iter::once(self.right.clone()).chain(terms)))
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.typed {
            Some(typed) => out.write_str(typed.trim()),
            None => write!(out, "{} ~ {}", self.response, self.right),
        }
    }
}

//! The one error type.

use std::fmt;
use std::ops::Range;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and the way out.
///
/// ```
/// let table = unbend::Table::new().numbers("x", &[1.0, 2.0, 3.0]).numbers("y", &[4.0, 0.0, 9.0]);
/// let error = unbend::Model::fit("log(y) ~ x", &table.data(), &Default::default()).unwrap_err();
/// assert_eq!(error.row(), Some(2));
/// assert!(error.hint().unwrap().contains("yeojohnson(y)"));
/// ```
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Details {
    message: String,
    row: Option<u64>,
    column: Option<String>,
    excerpt: Option<String>,
    hint: Option<String>,
    #[serde(skip)]
    token: Option<(String, Range<usize>)>,
}

impl Error {
    /// An error with the given cause.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            message: message.into(),
            row: None,
            column: None,
            excerpt: None,
            hint: None,
            token: None,
        }))
    }

    /// Adds the way out.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Adds the number of the row at fault, counted from 1.
    #[must_use]
    pub fn at_row(mut self, row: u64) -> Self {
        self.0.row = Some(row);
        self
    }

    /// Records the name of the column at fault.
    #[must_use]
    pub fn in_column(mut self, name: &str) -> Self {
        self.0.column = Some(name.to_owned());
        self
    }

    /// Names the file, group or model that the error is about.
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// The cause, without the place or the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The row at fault, if there is one.
    pub fn row(&self) -> Option<u64> {
        self.0.row
    }

    /// The column at fault, if there is one.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// The way out, if one is known.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The formula, weights or condition at fault, and the bytes of it that the error points at.
    pub fn token(&self) -> Option<(&str, Range<usize>)> {
        self.0.token.as_ref().map(|(text, span)| (text.as_str(), span.clone()))
    }

    /// The cause and its row, on one line.
    pub fn headline(&self) -> String {
        match self.0.row {
            Some(row) => format!("row {row}: {}", self.0.message),
            None => self.0.message.clone(),
        }
    }

    pub(crate) fn without_row(mut self) -> Self {
        self.0.row = None;
        self
    }

    pub(crate) fn after_rows(mut self, rows: u64) -> Self {
        self.0.row = self.0.row.map(|row| row + rows);
        self
    }

    /// Underlines the bytes `span` of `text`.
    pub(crate) fn pointing_at(mut self, text: &str, span: &Range<usize>) -> Self {
        const CONTEXT: usize = 40;
        if text.is_empty() {
            return self;
        }
        let flat = |part: &str| -> Vec<char> { part.chars().map(|c| if c.is_control() { ' ' } else { c }).collect() };
        let (before, rest) = (flat(&text[..span.start]), flat(&text[span.start..]));
        let width = text[span.clone()].chars().count().clamp(1, CONTEXT);
        let cut = before.len().saturating_sub(CONTEXT);
        let lead: String = (cut > 0).then_some('…').into_iter().chain(before[cut..].iter().copied()).collect();
        let trail = (rest.len() > width + CONTEXT).then_some(&'…');
        let rest: String = rest.iter().take(width + CONTEXT).chain(trail).collect();
        let indent = " ".repeat(lead.chars().count());
        self.0.excerpt = Some(format!("    {lead}{rest}\n    {indent}{}", "^".repeat(width)));
        self.0.token = Some((text.to_owned(), span.clone()));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.headline())?;
        if let Some(excerpt) = &self.0.excerpt {
            write!(out, "\n{excerpt}")?;
        }
        self.hint().map_or(Ok(()), |hint| write!(out, "\nhelp: {hint}"))
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string())
    }
}

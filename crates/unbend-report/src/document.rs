//! A result as headings, sentences and tables, before it is text or HTML.

use unbend::words::{figure, range_in};

/// A result, ready to be rendered.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Title(String),
    Heading(String),
    Paragraph(String),
    /// Secondary text that belongs to what comes before it.
    Aside(String),
    /// Equations or formulas, one a line.
    Lines(Vec<String>),
    Table(Table),
    Findings(Vec<Finding>),
    Bullets(Vec<String>),
}

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// How many of the first columns hold text. The others hold numbers.
    pub text_columns: usize,
}

/// A label with an explanation, and perhaps a verdict and something to try.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub label: String,
    pub verdict: Option<unbend::Verdict>,
    pub text: String,
    pub next: Option<Next>,
}

/// What to try after a finding.
#[derive(Clone, Debug)]
pub(crate) enum Next {
    /// To be pasted.
    Command(String),
    /// For a page that can act on it.
    Button { label: &'static str, wording: String, suggestion: unbend::results::Suggestion },
}

impl Document {
    pub(crate) fn push(&mut self, part: Part) -> &mut Self {
        self.parts.push(part);
        self
    }

    pub(crate) fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Part::Heading(text.into()))
    }

    pub(crate) fn paragraph(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Part::Paragraph(text.into()))
    }

    pub(crate) fn aside(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Part::Aside(text.into()))
    }

    pub(crate) fn table<S: AsRef<str>>(
        &mut self,
        header: &[S],
        text_columns: usize,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> &mut Self {
        self.push(Part::Table(Table {
            header: header.iter().map(|name| name.as_ref().to_owned()).collect(),
            rows: rows.into_iter().collect(),
            text_columns,
        }))
    }
}

/// What stands for an undefined value.
pub(crate) const UNDEFINED: &str = "–";

pub(crate) fn cell(value: Option<f64>, digits: usize) -> String {
    value.map_or(UNDEFINED.into(), |value| figure(value, digits))
}

pub(crate) fn decimals(value: Option<f64>, places: usize) -> String {
    match value {
        Some(value) if value.abs() < 1e9 => format!("{value:.places$}"),
        _ => cell(value, 4),
    }
}

pub(crate) fn p_cell(p: Option<f64>) -> String {
    if p.is_some_and(|p| p < 1e-4) { "<0.0001".into() } else { decimals(p, 4) }
}

pub(crate) fn interval_cell(interval: Option<unbend::Interval>, digits: usize) -> String {
    interval.map_or(UNDEFINED.into(), |interval| range_in(figure, interval, digits))
}

pub(crate) fn verdict_word(verdict: unbend::Verdict) -> &'static str {
    match verdict {
        unbend::Verdict::Ok => "ok",
        unbend::Verdict::Problem => "problem",
        unbend::Verdict::Untested => "untested",
    }
}

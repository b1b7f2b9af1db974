//! Each result as a document.

pub(crate) mod advice;
pub(crate) mod check;
mod columns;
mod compare;
mod effects;
pub(crate) mod fit;
pub(crate) mod groups;
mod profile;
mod rows;

use unbend::results::About;
use unbend::words::{count, counted, list, number, shell_word};

use crate::document::{Document, Part};

/// How the command was called, so that suggested commands can be pasted as they are.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The data files and the options that choose and read the rows. Empty outside the command.
    pub arguments: Vec<String>,
}

impl Invocation {
    /// The command with another verb and formula, and more options.
    pub(crate) fn command(&self, verb: &str, formula: &str, options: &[String]) -> String {
        let mut arguments = if self.arguments.is_empty() { vec!["DATA".to_owned()] } else { self.arguments.clone() };
        arguments.extend_from_slice(options);
        format!(
            "unbend {verb} {} {}",
            shell_word(formula),
            arguments.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
        )
    }
}

/// A result that can be shown to a person.
pub trait View {
    /// What the result is about, unless it is about no model.
    fn about(&self) -> Option<&About>;

    /// Adds the result itself, without the title and the notes.
    fn body(&self, document: &mut Document, invocation: &Invocation);

    /// The names and values of a few columns that sum the result up, for a table of many groups.
    fn digest(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The whole result.
    fn document(&self, invocation: &Invocation) -> Document {
        let mut document = Document::default();
        self.about().into_iter().for_each(|about| title(&mut document, about.formula.clone(), about));
        self.body(&mut document, invocation);
        self.about().into_iter().for_each(|about| notes(&mut document, &about.notes));
        document
    }
}

pub(crate) fn title(document: &mut Document, title: String, about: &About) {
    document.push(Part::Title(title)).aside(scope(about));
}

/// The rows used and the ranges that they cover.
pub(crate) fn scope(About { rows, scope, .. }: &About) -> String {
    let mut text = if rows.used == rows.read {
        counted(rows.used, "row")
    } else {
        format!("{} of {}", count(rows.used), counted(rows.read, "row"))
    };
    text.extend(scope.condition.as_ref().map(|condition| format!(" where {condition}")));
    if !scope.drop_rows.is_empty() {
        text +=
            &format!(", without row{} {}", if scope.drop_rows.len() > 1 { "s" } else { "" }, list(&scope.drop_rows));
    }
    text.extend(scope.weights.as_ref().map(|weights| format!(", weighted by {weights}")));
    let ranges: Vec<_> = scope
        .ranges
        .iter()
        .take(12)
        .map(|range| format!("{} {} to {}", range.column, number(range.min, 4), number(range.max, 4)))
        .collect();
    if !ranges.is_empty() {
        text += &format!("; {}{}", ranges.join(", "), if scope.ranges.len() > ranges.len() { ", …" } else { "" });
    }
    text
}

pub(crate) fn notes(document: &mut Document, notes: &[String]) {
    if !notes.is_empty() {
        document.heading("Notes").push(Part::Bullets(notes.to_vec()));
    }
}

/// "95% CI".
pub(crate) fn ci_name(level: f64) -> String {
    format!("{} CI", unbend::words::percent(level, 4))
}

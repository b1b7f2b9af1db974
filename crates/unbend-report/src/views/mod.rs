//! Each result as a document.

pub(crate) mod advice;
pub(crate) mod check;
pub(crate) mod columns;
mod compare;
pub(crate) mod effects;
pub(crate) mod fit;
pub(crate) mod groups;
pub(crate) mod means;
mod profile;
mod rows;

use unbend::results::{About, Caveats, Suggestion};
use unbend::words::{count, counted, list, number, shell_word};
use unbend::{Interface, Options};

use crate::document::{Document, Next, Part};

/// How the command was called, so that suggested commands can be pasted as they are.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The data files and the options that choose and read the rows. Python has no files among them.
    pub arguments: Vec<String>,
    /// The interface in whose terms commands and notes are worded.
    pub interface: Interface,
}

impl Invocation {
    /// That of a call from Python, with these options.
    pub fn from_python(options: &Options) -> Self {
        Self { arguments: options.arguments(), interface: Interface::Python }
    }

    /// A suggestion as this interface offers it.
    pub(crate) fn next(&self, suggestion: &Suggestion) -> Next {
        let Suggestion { verb, formula, options } = suggestion;
        let (label, wording) = match *verb {
            _ if self.interface != Interface::Workbench => return Next::Command(self.command(verb, formula, options)),
            "advise" => ("See the advice", String::new()),
            "residuals" | "report" => ("See the residuals", String::new()),
            _ if options.is_empty() => ("Apply", formula.clone()),
            _ => ("Apply", format!("{formula}, with {}", self.interface.options(options).join(" and "))),
        };
        Next::Button { label, wording, suggestion: suggestion.clone() }
    }

    /// A button that fits `formula`, where the interface has buttons.
    pub(crate) fn button(&self, formula: &str) -> Option<Next> {
        let suggestion = Suggestion { verb: "fit", formula: formula.into(), options: Vec::new() };
        (self.interface == Interface::Workbench).then(|| Next::Button {
            label: "Apply",
            wording: String::new(),
            suggestion,
        })
    }

    /// The command with another verb and formula, and more options. Other standard errors take the place of its own,
    /// and rows to drop join its own.
    pub fn command(&self, verb: &str, formula: &str, options: &[String]) -> String {
        let mut arguments = self.arguments.clone();
        let mut take = |name: &str| {
            let place = arguments.iter().position(|word| word == name).unwrap_or(arguments.len());
            Vec::from_iter(arguments.drain(place..arguments.len().min(place + 2)))
        };
        let changed = [&["--drop-rows", "--robust", "--lags", "--cluster"].map(&mut take).concat(), options].concat();
        // Only the options that a suggestion has can clash with the command's own.
        arguments.extend(Options::default().following(&changed).map_or(changed, |merged| merged.arguments()));
        if self.interface == Interface::Python {
            let keywords: String =
                self.interface.options(&arguments).iter().map(|keyword| format!(", {keyword}")).collect();
            let method = if verb == "fit" { String::new() } else { format!(".{verb}()") };
            return format!("unbend.fit({}, data{keywords}){method}", unbend::words::python_text(formula));
        }
        let words = self
            .arguments
            .is_empty()
            .then(|| "DATA".to_owned())
            .into_iter()
            .chain(arguments.iter().map(|word| shell_word(word)));
        format!("unbend {verb} {} {}", shell_word(formula), words.collect::<Vec<_>>().join(" "))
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
        self.about().into_iter().for_each(|about| notes(&mut document, &about.notes, invocation));
        document
    }
}

pub(crate) fn title(document: &mut Document, title: String, about: &About) {
    document.push(Part::Title(title)).aside(scope(about));
}

/// The rows used and the ranges that they cover.
pub(crate) fn scope(About { rows, scope, standard_errors, resistant, .. }: &About) -> String {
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
    text.extend(resistant.as_ref().map(|own| format!(", {} set aside", count(own.rows.len() as u64))));
    text.extend(scope.weights.as_ref().map(|weights| format!(", weighted by {weights}")));
    text.extend(standard_errors.as_ref().map(|errors| format!(", with {errors}")));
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

pub(crate) fn notes(document: &mut Document, notes: &[String], invocation: &Invocation) {
    if !notes.is_empty() {
        document
            .heading("Notes")
            .push(Part::Bullets(notes.iter().map(|note| invocation.interface.worded(note)).collect()));
    }
}

/// How an answer follows the data, and what should make its reader wary.
pub(crate) fn caveats(document: &mut Document, Caveats { spread, caution, .. }: &Caveats) {
    spread.iter().chain(caution).for_each(|sentence| _ = document.paragraph(sentence.clone()));
}

/// "95% CI".
pub(crate) fn ci_name(level: f64) -> String {
    format!("{} CI", unbend::words::percent(level, 8))
}

/// With more levels than this, a factor's are summed up and not listed.
pub(crate) const LISTED_LEVELS: usize = 15;

/// How some named values range: "from -1.2 (a) to 3.4 (b), with a median of 0.5".
pub(crate) fn range_and_median<'a>(values: impl Iterator<Item = (Option<f64>, &'a str)>) -> Option<String> {
    let mut values: Vec<_> = values.filter_map(|(value, name)| Some((value?, name))).collect();
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [low, high] = [values.first()?, values.last()?].map(|(value, name)| format!("{} ({name})", number(*value, 4)));
    let median = values[values.len() / 2].0.midpoint(values[(values.len() - 1) / 2].0);
    Some(format!("from {low} to {high}, with a median of {}", number(median, 4)))
}

//! The report in pieces of HTML, for the workbench to set out. They need the report's `content.css`, `plot.css` and
//! `plots.js`. A suggestion is a button, which holds it as JSON in `data-suggestion`.

use maud::{Html, html};
use serde::{Deserialize, Serialize};
use unbend::results::{About, Advice, Check, Finding, Preview, Suggestion};
use unbend::source::Kind;
use unbend::{Answer, Data, Interface, Model, Plots, Result, Verdict, words};

use super::Report;
use super::layout::figures;
use super::sections::{self, written};
use crate::document::verdict_word;
use crate::views::{self, Invocation, View};
use crate::{html, plot, printable};

/// What is seen of a model first.
#[derive(Serialize)]
pub struct Study {
    /// Each assumption's verdict, as a list.
    pub verdicts: String,
    /// The fit and its residuals in three small plots, unless there are groups.
    pub glance: String,
    /// Any remedies, the answer in words, and the tables.
    pub words: String,
}

/// A part of the report that is made only when it is looked at.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pane {
    /// The plots of the fit.
    Plots,
    /// What each verdict rests on.
    Checks,
    /// The profile of the power, and its slider.
    Power,
}

/// What `advise` found.
#[derive(Serialize)]
pub struct Advised {
    /// In one line, with its button.
    pub brief: String,
    /// With its reasons and its alternatives.
    pub full: String,
}

fn invocation() -> Invocation {
    Invocation { arguments: Vec::new(), interface: Interface::Workbench }
}

fn proposal(formula: &str) -> Html {
    html::next(&invocation().next(&Suggestion { verb: "fit", formula: formula.into(), options: Vec::new() }))
}

impl Study {
    /// That of a model with this `check`.
    ///
    /// # Errors
    /// As for [`Report::new`].
    pub fn new(model: &Model, data: &Data<'_>, check: Answer<Check>) -> Result<Self> {
        let report = Report::part(model, data, &invocation(), check, Plots::Glance)?;
        let words = html! {
            (remedies(&report.check))
            (sections::across_groups(&report))
            (sections::in_words(&report, matches!(report.fit, Answer::Groups(_))))
            (sections::model(&report))
            (sections::notes(&report))
        };
        let glance = report.figures.glance.iter().map(plot::Svg::inline).collect();
        Ok(Self { verdicts: verdicts(&report.check).into(), glance, words: words.into() })
    }
}

impl Pane {
    /// The pane of a model with this `check`.
    ///
    /// # Errors
    /// As for [`Report::new`].
    pub fn html(self, model: &Model, data: &Data<'_>, check: Answer<Check>) -> Result<String> {
        let (plots, write): (_, fn(&Report) -> Html) = match self {
            Self::Plots => (Plots::Fits, fits),
            Self::Checks => (Plots::Checks, sections::checks),
            Self::Power => (Plots::Powers, power),
        };
        Ok(write(&Report::part(model, data, &invocation(), check, plots)?).into())
    }
}

fn fits(report: &Report) -> Html {
    html! { (figures(&report.figures.together)) (sections::fits(report)) (figures(&report.figures.model)) }
}

fn power(report: &Report) -> Html {
    let simple = match &report.figures.powers[..] {
        [(None, lambda)] => lambda.preferred_formula.as_ref().filter(|&formula| *formula != report.about.formula),
        _ => None,
    };
    html! {
        @if let Some(formula) = simple { p { (proposal(formula)) } }
        @if report.figures.powers.is_empty() { p { "There is no power to estimate for this model." } }
        (sections::power(report))
        p.notes { (printable(&report.figures.notes.join(" "))) }
    }
}

/// With groups, an assumption has a problem if it has one in any of them.
fn verdicts(check: &Answer<Check>) -> Html {
    let checks = check.each();
    let item = |index: usize| {
        let all: Vec<_> = checks.iter().filter_map(|(_, own)| own.verdict.named().nth(index)).collect();
        let count = |wanted: Verdict| all.iter().filter(|(_, own)| *own == wanted).count();
        let worst = [Verdict::Problem, Verdict::Ok].into_iter().find(|&own| count(own) > 0).unwrap_or_default();
        let share =
            (all.len() > 1 && worst == Verdict::Problem).then(|| format!(" in {} of {}", count(worst), all.len()));
        Some(
            html! { li class=(verdict_word(worst)) { (all.first()?.0) ": " (verdict_word(worst)) (share.unwrap_or_default()) } },
        )
    };
    html! { ul.verdicts { @for item in (0..).map_while(item) { (item) } } }
}

/// The findings of one model that have a remedy.
fn remedies(check: &Answer<Check>) -> Html {
    let Answer::One(check) = check else { return html! {} };
    let problems: Vec<Finding> = check.findings.iter().filter(|own| own.verdict == Verdict::Problem).cloned().collect();
    let findings = written(false, |document| _ = document.push(views::check::findings(&problems, &invocation())));
    html! { @if !problems.is_empty() { div.remedies { (findings) } } }
}

impl Advised {
    /// Sets out the advice.
    pub fn new(answer: &Answer<Advice>) -> Self {
        let brief = match answer {
            Answer::Groups(_) => html! { "Each group has its own." },
            Answer::One(advice) => match advice.cures.iter().find_map(|cure| cure.suggestion.as_ref()) {
                Some(cure) => html::next(&invocation().next(cure)),
                None if advice.steps.is_empty() => written(false, |document| views::advice::changes(document, advice)),
                None => proposal(&advice.about.formula),
            },
        };
        Self { brief: brief.into(), full: sections::advice_beside(answer, &[], &invocation()).into() }
    }
}

/// Any result with its notes, but without its title.
pub fn result(result: &impl View) -> String {
    let write = |document: &mut _| {
        result.body(document, &invocation());
        result.about().into_iter().for_each(|about| views::notes(document, &about.notes, &invocation()));
    };
    written(false, write).into()
}

/// The rows that a result rests on, as plain text.
pub fn scope(about: &About) -> String {
    let mut bare = about.clone();
    bare.scope.ranges.clear();
    printable(&views::scope(&bare))
}

/// A column at a glance.
#[derive(Serialize)]
pub struct ColumnGlance {
    /// Its name, as plain text.
    pub name: String,
    /// What it holds, unless it cannot be read.
    pub kind: Option<Kind>,
    /// Its range or its levels, and how many rows lack it, as plain text.
    pub summary: String,
    /// Its shape, as SVG.
    pub bars: String,
}

/// Each column of some data.
pub fn columns(preview: &Preview) -> Vec<ColumnGlance> {
    let columns = preview.columns.columns.iter().zip(&preview.bars).map(|(column, counts)| {
        let (kind, values) = views::columns::described(column);
        let missing = (column.missing > 0).then(|| format!("; {} missing", words::count(column.missing)));
        let summary = printable(&format!("{kind}, {values}{}", missing.unwrap_or_default()));
        let bars = plot::bars(&summary, counts, column.min.is_none()).inline();
        ColumnGlance { name: column.name.clone(), kind: column.kind, summary, bars }
    });
    columns.collect()
}

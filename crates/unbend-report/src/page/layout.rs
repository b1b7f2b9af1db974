//! The page around its sections, and the way that figures and groups are set out.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use unbend::Answer;
use unbend::results::About;

use super::figures::Figure;
use super::{Report, sections};
use crate::plot::{self, Size, Slider};
use crate::{printable, views};

/// Even if some markup slipped through, the page could fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub fn page(report: &Report) -> Markup {
    let formula = printable(&report.about.formula);
    let sections = [
        ("answer", "The answer", sections::answer(report)),
        ("model", "The model", sections::model(report)),
        ("power", "The power", sections::power(report)),
        ("checks", "The checks", sections::checks(report)),
        ("advice", "What to change", sections::advice(report)),
        ("scope", "Scope", sections::scope(report)),
    ];
    let sections = || sections.iter().filter(|(.., content)| !content.0.is_empty());
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (formula) }
                // Without an icon of its own, a page that is served asks for one.
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(plot::STYLE)) }
            }
            body {
                header {
                    h1.long[formula.chars().count() > 56] { (formula) }
                    p.quiet { (printable(&subtitle(&report.about))) }
                    nav { @for (id, name, _) in sections() { a href={ "#" (id) } { (name) } } }
                }
                main { @for (id, name, content) in sections() { section id=(id) { h2 { (name) } (content) } } }
                div #tip role="tooltip" {}
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    }
}

/// The rows used, with their ranges if those are short. The last section has them in any case.
fn subtitle(about: &About) -> String {
    let (full, mut bare) = (views::scope(about), about.clone());
    bare.scope.ranges.clear();
    if full.chars().count() > 160 { views::scope(&bare) } else { full }
}

/// Figures of one plot stand in pairs. One that is left over has its caption beside it.
pub fn figures(figures: &[Figure]) -> Markup {
    let is_single = |figure: &Figure| figure.rows.iter().flatten().count() == 1;
    let runs = figures.chunk_by(|a, b| is_single(a) && is_single(b));
    let class = |pair: &[Figure]| match pair {
        [alone] if is_single(alone) => "wide alone",
        [_] => "wide",
        _ => "paired",
    };
    let classed = runs.flat_map(|run| run.chunks(2)).flat_map(|pair| pair.iter().map(move |own| (class(pair), own)));
    html! {
        @if !figures.is_empty() {
            div.figures { @for (class, Figure { rows, size, caption }) in classed {
                @let is_turnable = rows.iter().flatten().any(|panel| panel.svg.is_turnable());
                figure class=(class) {
                    @for row in rows {
                        div.row.thirds[*size == Size::Third] { @for panel in row { (PreEscaped(panel.svg.inline())) } }
                    }
                    figcaption {
                        (printable(caption))
                        @if is_turnable { span.scripted { " Drag it, or use the arrow keys, to turn it." } }
                    }
                }
            } }
        }
    }
}

pub fn slider(group: Option<&str>, slider: &Slider) -> Markup {
    let name = group.map_or("Try a power".into(), |group| format!("Try a power for {}", printable(group)));
    html! {
        div.slider data-frames=(slider.frames) {
            label.scripted {
                span.quiet { (name) }
                input type="range" min="0" max=(slider.count - 1) value=(slider.best) autocomplete="off";
            }
            output { (slider.reading) }
            div.row { @for plot in &slider.plots { (PreEscaped(plot.inline())) } }
            p.notes {
                @if let Some(group) = group { (printable(group)) ". " }
                "λ = 1 leaves the response as it is, and λ = 0 is its logarithm. " (slider.rows) " rows are shown, "
                "and any that would leave a plot stop at its edge."
            }
        }
    }
}

/// `content` for the one result, or for each of the first groups.
pub fn each_group<T>(answer: &Answer<T>, class: &str, content: impl Fn(Option<&str>, &T) -> Markup) -> Markup {
    let results = answer.each().into_iter().take(views::groups::IN_FULL);
    named(class, results.map(|(level, result)| (level.map(|level| answer.name_of(level)), content(level, result))))
}

/// Each group's content under its name, set out as `class` says. Without groups, it is the content alone.
pub fn named(class: &str, contents: impl Iterator<Item = (Option<String>, Markup)>) -> Markup {
    let contents: Vec<_> = contents.filter(|(_, content)| !content.0.is_empty()).collect();
    html! {
        @match &contents[..] {
            [] => {},
            [(None, content)] => (content),
            _ => div.(class).thirds[contents.len() % 3 == 0] { @for (name, content) in &contents {
                div { h3.group { (printable(name.as_deref().unwrap_or_default())) } (content) }
            } },
        }
    }
}

//! The way that figures and groups are set out.

use maud::{Html, html};
use unbend::Answer;

use super::figures::Figure;
use crate::plot::{Size, Slider};
use crate::{printable, views};

/// Figures of one plot stand in pairs. One that is left over has its caption beside it.
pub fn figures(figures: &[Figure]) -> Html {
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
                        div.row.thirds[*size == Size::Third] {
                            @for panel in row { (Html::from_already_escaped(panel.svg.inline())) }
                        }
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

pub fn slider(group: Option<&str>, slider: &Slider) -> Html {
    let name = group.map_or("Try a power".into(), |group| format!("Try a power for {}", printable(group)));
    html! {
        div.slider data-frames=(slider.frames) {
            label.scripted {
                span.quiet { (name) }
                span.track style={ "--best: " (slider.best as f64 / (slider.count - 1).max(1) as f64) } {
                    input type="range" min="0" max=(slider.count - 1) value=(slider.best) autocomplete="off";
                }
            }
            div.reading {
                output { (slider.reading) }
                button.scripted type="button" disabled { "Back to the best" }
            }
            div.row { @for plot in &slider.plots { (Html::from_already_escaped(plot.inline())) } }
            p.notes {
                @if let Some(group) = group { (printable(group)) ". " }
                "λ = 1 leaves the response as it is, and λ = 0 is its logarithm. " (slider.rows) " rows are shown, "
                "and any that would leave a plot stop at its edge."
            }
        }
    }
}

/// `content` for the one result, or for each of the first groups.
pub fn each_group<T>(answer: &Answer<T>, class: &str, content: impl Fn(Option<&str>, &T) -> Html) -> Html {
    let results = answer.each().into_iter().take(views::groups::IN_FULL);
    named(class, results.map(|(level, result)| (level.map(|level| answer.name_of(level)), content(level, result))))
}

/// Each group's content under its name, set out as `class` says. Without groups, it is the content alone.
pub fn named(class: &str, contents: impl Iterator<Item = (Option<String>, Html)>) -> Html {
    let contents: Vec<_> = contents.filter(|(_, content)| !is_blank(content)).collect();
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

pub fn is_blank(content: &Html) -> bool {
    content.clone().into_string().is_empty()
}

//! The page around its sections.

use maud::{DOCTYPE, Html, html};
use unbend::results::About;

use super::layout::is_blank;
use super::{Report, sections};
use crate::{plot, printable, views};

/// Even if some markup slipped through, the page could fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

const STYLES: [&str; 3] = [include_str!("content.css"), include_str!("page.css"), plot::STYLE];
const SCRIPT: Html = Html::from_already_escaped_const(include_str!("plots.js"));

pub fn page(report: &Report) -> Html {
    let formula = printable(&report.about.formula);
    let sections = [
        ("answer", "The answer", sections::answer(report)),
        ("model", "The model", sections::model(report)),
        ("power", "The power", sections::power(report)),
        ("checks", "The checks", sections::checks(report)),
        ("advice", "What to change", sections::advice(report)),
        ("scope", "Scope", sections::scope(report)),
    ];
    let sections = || sections.iter().filter(|(.., content)| !is_blank(content));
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
                style { @for sheet in STYLES { (Html::from_already_escaped_const(sheet)) } }
            }
            body {
                header {
                    h1.long[formula.chars().count() > 56] { (formula) }
                    p.quiet { (printable(&subtitle(&report.about))) }
                    nav { @for (id, name, _) in sections() { a href={ "#" (id) } { (name) } } }
                }
                main { @for (id, name, content) in sections() { section id=(id) { h2 { (name) } (content) } } }
                script type="module" { (SCRIPT) "wirePage(); wirePlots(document.body);" }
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

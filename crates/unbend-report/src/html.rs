//! A document as HTML. maud escapes every piece of text, so names from the data stay text.

use maud::{Html, html};

use crate::document::{Document, Finding, Next, Part, Table, verdict_word};
use crate::printable;

/// Little enough that a notebook's own theme shows through.
const FRAGMENT_STYLE: &str = ".unbend table td,.unbend table th{text-align:left}.unbend table \
                              .number{text-align:right}.unbend .quiet{opacity:.75}.unbend \
                              .problem{font-weight:bold}.unbend pre{white-space:pre-wrap}";

impl Document {
    /// The document as a fragment of HTML, such as a notebook shows.
    ///
    /// ```
    /// use unbend_report::View;
    ///
    /// let table = unbend::Table::new().numbers("<x>", &[1.0, 2.0, 3.0, 4.0]).numbers("y", &[2.0, 4.1, 7.9, 16.2]);
    /// let fit = unbend::Model::fit("y ~ `<x>`", &table.data(), &Default::default())?.summary()?;
    /// assert!(fit.document(&Default::default()).html().contains("<td>`&lt;x&gt;`</td>"));
    /// # Ok::<(), unbend::Error>(())
    /// ```
    pub fn html(&self) -> String {
        html! { div.unbend { style { (Html::from_already_escaped_const(FRAGMENT_STYLE)) } (self.markup(true)) } }
            .into_string()
    }

    /// A `nested` document stands under a heading of the third level, so its own are of the fourth.
    pub(crate) fn markup(&self, nested: bool) -> Html {
        html! {
            @for part in &self.parts {
                @match part {
                    Part::Heading(text) if nested => h4 { (printable(text)) },
                    Part::Title(text) | Part::Heading(text) => h3 { (printable(text)) },
                    Part::Paragraph(text) => p { (printable(text)) },
                    Part::Aside(text) => p.quiet { (printable(text)) },
                    Part::Lines(lines) => pre { @for line in lines { (printable(line)) "\n" } },
                    Part::Bullets(items) if items.is_empty() => {},
                    Part::Bullets(items) => ul { @for item in items { li { (printable(item)) } } },
                    Part::Table(own) => (table(own)),
                    Part::Findings(own) => (findings(own)),
                }
            }
        }
    }
}

fn table(Table { header, rows, text_columns }: &Table) -> Html {
    let class = |column: usize, cell: &str| match cell.chars().count() {
        41.. => Some("long"),
        _ if column < *text_columns => None,
        _ if cell == verdict_word(unbend::Verdict::Problem) => Some("number problem"),
        _ => Some("number"),
    };
    html! {
        div.table { table.broad[header.len() > 8] {
            thead { tr {
                    @for (column, name) in header.iter().enumerate() {
                        th class=[class(column, name)] { (printable(name)) }
                    }
                } }
            tbody { @for row in rows {
                tr {
                            @for (column, cell) in row.iter().enumerate() {
                                td class=[class(column, cell)] { (printable(cell)) }
                            }
                        }
            } }
        } }
    }
}

fn findings(findings: &[Finding]) -> Html {
    html! {
        dl { @for Finding { label, verdict, text, next } in findings {
            dt {
                (printable(label))
                @if let Some(word) = verdict.map(verdict_word) { " " span class=(word) { (word) } }
            }
            dd { (printable(text)) @if let Some(next) = next { (self::next(next)) } }
        } }
    }
}

pub(crate) fn next(next: &Next) -> Html {
    html! {
        @match next {
            Next::Command(command) => pre { (printable(command)) },
            Next::Button { label, wording, suggestion } => span.proposal {
                button type="button" data-suggestion=(serde_json::json!(suggestion)) { (label) }
                @if !wording.is_empty() { " " code { (printable(wording)) } }
            },
        }
    }
}

//! A document as text for a terminal.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use unbend::Verdict;

use crate::document::{Document, Finding, Next, Part, Table, verdict_word};

/// `text` with its control characters, which could drive a terminal or reorder a line, made visible.
pub fn printable(text: &str) -> String {
    let is_active = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.to_owned();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

struct Printer {
    out: String,
    width: usize,
    colour: bool,
}

impl Document {
    /// The document as lines of about `width` columns. Tables and commands are never broken.
    pub fn text(&self, width: usize, colour: bool) -> String {
        let mut printer = Printer { out: String::new(), width: width.max(40), colour };
        let mut after_heading = true;
        for part in &self.parts {
            if !after_heading && !matches!(part, Part::Aside(_)) {
                printer.out.push('\n');
            }
            after_heading = matches!(part, Part::Heading(_));
            printer.part(part);
        }
        printer.out
    }
}

pub(crate) fn padded(cell: &str, width: usize, is_text: bool) -> String {
    let padding = " ".repeat(width.saturating_sub(display_width(cell)));
    if is_text { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
}

impl Printer {
    fn styled<'a>(&self, text: &'a str, style: Style) -> Cow<'a, str> {
        if self.colour { format!("{style}{text}{style:#}").into() } else { text.into() }
    }

    fn line(&mut self, text: &str, style: Style) {
        self.out += &self.styled(text.trim_end(), style);
        self.out.push('\n');
    }

    /// `lead` starts the first line and is `indent` columns wide, as the later lines' margin is.
    fn wrapped(&mut self, lead: &str, indent: usize, text: &str, style: Style) {
        let options = textwrap::Options::new(self.width.saturating_sub(indent).max(30))
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (index, line) in textwrap::wrap(&printable(text), options).iter().enumerate() {
            self.out += &if index == 0 { lead.to_owned() } else { " ".repeat(indent) };
            self.line(line, style);
        }
    }

    fn part(&mut self, part: &Part) {
        let plain = Style::new();
        match part {
            Part::Title(text) | Part::Heading(text) => self.line(&printable(text), plain.bold()),
            Part::Paragraph(text) => self.wrapped("", 0, text, plain),
            Part::Aside(text) => self.wrapped("", 0, text, plain.dimmed()),
            Part::Lines(lines) => lines.iter().for_each(|line| self.wrapped("  ", 6, line, plain)),
            Part::Bullets(items) => items.iter().for_each(|item| self.wrapped("  - ", 4, item, plain)),
            Part::Table(table) => self.table(table),
            Part::Findings(findings) => self.findings(findings),
        }
    }

    fn table(&mut self, table: &Table) {
        // A table may have a million cells, which are nearly all plain numbers.
        fn shown(cell: &str) -> (Cow<'_, str>, usize) {
            if cell.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
                return (cell.into(), cell.len());
            }
            let text = printable(cell);
            let width = display_width(&text);
            (text.into(), width)
        }
        let lines = || std::iter::once(&table.header).chain(&table.rows);
        let widest = |column: usize| lines().map(|cells| shown(&cells[column]).1).max().unwrap_or(0);
        let widths: Vec<_> = (0..table.header.len()).map(widest).collect();
        let (spaces, mut line) = (" ".repeat(widths.iter().copied().max().unwrap_or(0)), String::new());
        for (index, cells) in lines().enumerate() {
            line.clear();
            for (column, (text, width)) in cells.iter().map(|cell| shown(cell)).enumerate() {
                let padding = &spaces[..widths[column] - width];
                line.extend(if column < table.text_columns { ["  ", &text, padding] } else { ["  ", padding, &text] });
            }
            self.line(&line, if index == 0 { Style::new().dimmed() } else { Style::new() });
        }
    }

    fn findings(&mut self, findings: &[Finding]) {
        let label_width = findings.iter().map(|finding| display_width(&finding.label)).max().unwrap_or(0);
        for Finding { label, verdict, text, next } in findings {
            let (lead, indent) = match verdict {
                Some(verdict) => {
                    let style = match verdict {
                        Verdict::Ok => AnsiColor::Green.on_default(),
                        Verdict::Problem => AnsiColor::Red.on_default().bold(),
                        Verdict::Untested => Style::new().dimmed(),
                    };
                    (
                        format!(
                            "  {}  {}  ",
                            padded(label, label_width, true),
                            self.styled(&padded(verdict_word(*verdict), 8, true), style)
                        ),
                        label_width + 14,
                    )
                }
                None => {
                    self.line(&format!("  {}", printable(label)), Style::new().bold());
                    ("    ".into(), 4)
                }
            };
            self.wrapped(&lead, indent, text, Style::new());
            if let Some(Next::Command(command) | Next::Button { wording: command, .. }) = next {
                self.line(&format!("{}{}", " ".repeat(indent), printable(command)), AnsiColor::Cyan.on_default());
            }
        }
    }
}

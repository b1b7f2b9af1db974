//! The view of `check`.

use unbend::results::{self, About, Check};
use unbend::words::number;

use super::{Invocation, View};
use crate::document::{Document, Finding, Part, cell, decimals, p_cell, verdict_word};

pub(crate) fn findings(findings: &[results::Finding], invocation: &Invocation) -> Part {
    Part::Findings(findings.iter().map(|own| finding(own, invocation)).collect())
}

pub(crate) fn finding(finding: &results::Finding, invocation: &Invocation) -> Finding {
    Finding {
        label: finding.assumption.into(),
        verdict: Some(finding.verdict),
        text: finding
            .remedy
            .as_ref()
            .map_or(finding.seen.clone(), |remedy| format!("{} {}", finding.seen, invocation.interface.worded(remedy))),
        next: finding.suggestion.as_ref().map(|next| invocation.next(next)),
    }
}

pub(crate) fn tests(document: &mut Document, check: &Check) {
    let row = |(name, purpose, test): (&str, &str, Option<results::Test>)| {
        test.map(|test| vec![name.into(), purpose.into(), cell(Some(test.statistic), 4), p_cell(Some(test.p_value))])
    };
    let rows: Vec<_> = check.tests.named().into_iter().filter_map(row).collect();
    if !rows.is_empty() {
        document.heading("Tests").table(&["test", "looks at", "statistic", "p"], 2, rows);
    }
    if check.press.is_some() {
        document.push(Part::Lines(vec![format!(
            "PRESS = {}; predicted R² = {}",
            cell(check.press, 5),
            decimals(check.predicted_r_squared, 4)
        )]));
    }
    if check.vif.len() > 1 && check.vif.iter().any(|term| term.vif.is_some()) {
        let rows =
            check.vif.iter().take(120).map(|term| vec![term.term.clone(), term.df.to_string(), decimals(term.vif, 2)]);
        document.heading("Variance inflation").table(&["term", "df", "VIF"], 1, rows);
    }
}

pub(crate) fn unusual(document: &mut Document, check: &Check) {
    let row = |own: &results::UnusualRow| {
        let values = &own.residual;
        vec![
            values.row.to_string(),
            own.reasons.join(", "),
            number(own.observed, 5),
            decimals(values.external, 2),
            cell(values.leverage, 3),
            cell(values.cooks_distance, 3),
        ]
    };
    if !check.unusual.is_empty() {
        document.heading("Unusual rows").table(
            &["row", "why", "observed", "studentized", "leverage", "Cook's distance"],
            2,
            check.unusual.iter().map(row),
        );
    }
}

impl View for Check {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        document.heading("Verdicts").push(findings(&self.findings, invocation));
        tests(document, self);
        unusual(document, self);
    }

    fn digest(&self) -> Vec<(String, String)> {
        self.verdict.named().map(|(assumption, verdict)| (assumption.into(), verdict_word(verdict).into())).collect()
    }
}

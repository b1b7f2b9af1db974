//! The view of `advise`.

use unbend::results::{About, Advice, Alternative, Assessment};
use unbend::words::{percent, share};

use super::{Invocation, View, check};
use crate::document::{Document, Finding, Part, cell, decimals, verdict_word};
use unbend::Verdict;

pub(crate) fn changes(document: &mut Document, advice: &Advice) {
    if advice.steps.is_empty() {
        let is_bent = advice.after.verdict.linearity == Verdict::Problem;
        document.paragraph(match advice.remaining.is_empty() && advice.cures.is_empty() {
            true => {
                "Leave the model as it is: no transformation or interaction improves it enough to be worth explaining."
            }
            false if is_bent => {
                "This model misses a curve, and no change that was tried mends it. Do not rely on it as it is."
            }
            false => "No change to the formula is worth explaining, but see what is still wrong.",
        });
        return;
    }
    let steps = advice.steps.iter().map(|step| Finding {
        label: step.change.clone(),
        verdict: None,
        text: step.reason.clone(),
        next: None,
    });
    document.heading(format!("Changes from {}", advice.before.formula)).push(Part::Findings(steps.collect()));
}

pub(crate) fn before_and_after(document: &mut Document, Advice { before, after, steps, .. }: &Advice) {
    let models = if steps.is_empty() { vec![before] } else { vec![before, after] };
    let row = |name: &str, value: &dyn Fn(&Assessment) -> String| {
        std::iter::once(name.to_owned()).chain(models.iter().map(|model| value(model))).collect::<Vec<_>>()
    };
    let verdict = |(index, (name, _))| {
        row(name, &|model| model.verdict.named().nth(index).map_or("", |(_, verdict)| verdict_word(verdict)).into())
    };
    let mut rows: Vec<_> = before.verdict.named().enumerate().map(verdict).collect();
    if before.is_discrete == after.is_discrete && models.iter().all(|model| model.aic.is_some()) {
        rows.push(row("AIC", &|model| decimals(model.aic, 1)));
    }
    if before.errors.is_some() {
        rows.push(row("out-of-sample RMSE", &|model| cell(model.errors.and_then(|errors| errors.rmse), 4)));
        rows.push(row("out-of-sample MAE", &|model| cell(model.errors.and_then(|errors| errors.mae), 4)));
    }
    match steps.is_empty() {
        true => document.heading("The model").table(&["", "as given"], 1, rows),
        false => document.heading("Before and after").table(&["", "before", "after"], 1, rows),
    };
    let ratio =
        || Some(after.errors?.rmse? / before.errors?.rmse?).filter(|ratio| ratio.is_finite() && !steps.is_empty());
    if let Some(ratio) = ratio() {
        let change = match ratio {
            ..0.995 => format!("{} lower", share(1.0 - ratio)),
            ..1.005 => "about the same".into(),
            _ => format!("{} higher", percent(ratio - 1.0, 2)),
        };
        let doubt = if ratio > 1.05 {
            " That is the error of the whole search, whose choice varies with the rows, so take its advice as \
             tentative."
        } else {
            ""
        };
        document.paragraph(format!(
            "On rows that the search did not see, the RMSE in the original units is {change}.{doubt}"
        ));
    }
}

impl View for Advice {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        if !self.cures.is_empty() {
            let cures =
                self.cures.iter().map(|cure| Finding { verdict: None, ..check::finding(cure, invocation) }).collect();
            document.heading("First, what no formula can mend").push(Part::Findings(cures));
        }
        changes(document, self);
        before_and_after(document, self);
        if !self.remaining.is_empty() {
            document.heading("Still wrong").push(check::findings(&self.remaining, invocation));
        }
        if !self.alternatives.is_empty() {
            let alternative = |other: &Alternative| {
                let gain = other
                    .log_likelihood_gain
                    .map(|gain| format!(" (log-likelihood {gain:+.1} against the advice)"))
                    .unwrap_or_default();
                Finding {
                    label: other.formula.clone(),
                    verdict: None,
                    text: format!("{}{gain}.", other.reason.trim_end_matches('.')),
                    next: invocation.button(&other.formula),
                }
            };
            document
                .heading("Alternatives, and why they lost")
                .push(Part::Findings(self.alternatives.iter().map(alternative).collect()));
        }
    }

    fn digest(&self) -> Vec<(String, String)> {
        vec![("advice".into(), self.about.formula.clone())]
    }
}

//! The view of `effects`.

use unbend::results::{About, Effect, Effects};

use super::{Invocation, LISTED_LEVELS, View, caveats, ci_name, range_and_median};
use crate::document::{Document, Part, cell, interval_cell};

/// The effects that are listed, and the runs of those that compare too many levels of one factor to list.
pub(crate) fn divided(effects: &[Effect]) -> (Vec<&Effect>, Vec<&[Effect]>) {
    let runs = effects.chunk_by(|a, b| (&a.variable, &a.at) == (&b.variable, &b.at) && a.between_levels);
    let (crowded, listed): (Vec<_>, Vec<_>) = runs.partition(|run| run.len() > LISTED_LEVELS);
    (listed.into_iter().flatten().collect(), crowded)
}

/// One sentence for such a run.
pub(crate) fn summed_up(run: &[Effect], about: &About) -> String {
    let range = range_and_median(run.iter().map(|own| (own.difference, own.change.as_str())))
        .unwrap_or("beyond what the data can estimate".into());
    let at = run[0].at.as_ref().map_or(String::new(), |at| format!(" at {at}"));
    format!(
        "Between levels of {}{at}, {} changes in the {} {} run {range}.",
        run[0].variable,
        run.len(),
        about.centre,
        about.response
    )
}

/// The effects' figures, without their sentences.
pub(crate) fn table(document: &mut Document, effects: &Effects, invocation: &Invocation) {
    let (ci, skipped) =
        (ci_name(effects.about.level), usize::from(effects.effects.iter().all(|effect| effect.at.is_none())));
    let (listed, crowded) = divided(&effects.effects);
    let rows = listed.iter().map(|own| {
        let (difference, ratio) = (interval_cell(own.difference_ci, 4), interval_cell(own.ratio_ci, 4));
        [
            own.at.clone().unwrap_or_default(),
            own.variable.clone(),
            own.change.clone(),
            cell(own.difference, 4),
            difference,
            cell(own.ratio, 4),
            ratio,
        ][skipped..]
            .to_vec()
    });
    if !listed.is_empty() {
        document.table(&["at", "predictor", "change", "difference", &ci, "ratio", &ci][skipped..], 3 - skipped, rows);
    }
    for run in crowded {
        document.paragraph(
            summed_up(run, &effects.about) + &invocation.interface.worded(" --json has each with its interval."),
        );
    }
}

impl View for Effects {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        if self.effects.is_empty() {
            return;
        }
        let listed = divided(&self.effects).0;
        if !listed.is_empty() {
            document.push(Part::Bullets(listed.iter().map(|effect| effect.sentence.clone()).collect()));
        }
        table(document, self, invocation);
        caveats(document, &self.caveats);
    }
}

//! The view of `effects`.

use unbend::results::{About, Effects};

use super::{Invocation, View, ci_name};
use crate::document::{Document, Part, cell, interval_cell};

impl View for Effects {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, _: &Invocation) {
        if self.effects.is_empty() {
            return;
        }
        let (ci, skipped) =
            (ci_name(self.about.level), usize::from(self.effects.iter().all(|effect| effect.at.is_none())));
        let rows = self.effects.iter().map(|own| {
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
        document.push(Part::Bullets(self.effects.iter().map(|effect| effect.sentence.clone()).collect()));
        document.table(&["at", "predictor", "change", "difference", &ci, "ratio", &ci][skipped..], 3 - skipped, rows);
    }
}

//! What a model's results are about: its rows, its scope and its notes.

use super::Model;
use crate::data::Storage;
use crate::design::Tally;
use crate::estimate::Member;
use crate::fit::Regression;
use crate::inference::{About, Range, Resistant, Scope, StandardErrors, model_notes};
use crate::numeric::Extent;
use crate::words;

impl Model {
    /// What the model as a whole is about.
    pub(super) fn about(&self) -> About {
        let ranges = self.ranges();
        let mut about = self.about_rows(&self.fitted.tally, &ranges, self.by().is_none().then(|| self.first()));
        about.notes.splice(0..0, self.fitted.notes.iter().cloned());
        let inputs = self.first().design.predictors().into_iter().map(|input| &self.fitted.selection.inputs[input]);
        let coded =
            inputs.filter(|input| input.want.is_numeric() && matches!(input.field.storage, Storage::Labelled(_)));
        about.notes.extend(coded.map(|input| {
            format!(
                "{0} has labels, but its file does not call it nominal or ordinal, so its codes are fitted as \
                 numbers. For its categories, write factor({0}).",
                input.name
            )
        }));
        let failed = self.failed_groups();
        match self.by() {
            None => about.notes.extend(model_notes(self.first())),
            Some(by) => about.notes.extend(crate::data::twins_note(by, &self.labels())),
        }
        if self.by().is_some() && self.options.resistant {
            let rows = &self.fitted.selection.set_aside;
            about.notes.push(format!(
                "The groups' resistant fits set aside {} in all, and the answers describe the others.",
                words::counted(rows.len() as u64, "row")
            ));
        }
        if !failed.is_empty() {
            about.notes.push(format!(
                "{} could not be fitted: {}.",
                words::counted(failed.len() as u64, "group"),
                words::list(failed)
            ));
        }
        about
    }

    pub(super) fn about_group(&self, member: &Member, regression: &Regression) -> About {
        if self.options.by.is_none() {
            return self.about();
        }
        let mut about = self.about_rows(&member.tally, &regression.totals.inputs, Some(regression));
        about.notes.extend(model_notes(regression));
        about
    }

    /// The range of each input over all the groups.
    pub(super) fn ranges(&self) -> Vec<Extent> {
        let mut ranges = vec![Extent::default(); self.fitted.selection.inputs.len()];
        for (_, regression) in self.regressions() {
            ranges.iter_mut().zip(&regression.totals.inputs).for_each(|(range, own)| range.include(*own));
        }
        ranges
    }

    fn about_rows(&self, tally: &Tally, ranges: &[Extent], regression: Option<&Regression>) -> About {
        let selection = &self.fitted.selection;
        let numeric =
            selection.inputs.iter().zip(ranges).filter(|(input, range)| {
                input.want == crate::data::Want::Numbers && input.required && !range.is_empty()
            });
        let scope = Scope {
            condition: self.options.condition.clone(),
            drop_rows: selection.dropped.clone(),
            weights: self.options.weights.clone(),
            ranges: numeric
                .map(|(input, range)| Range { column: input.name.clone(), min: range.low, max: range.high })
                .collect(),
        };
        About {
            formula: self.formula().to_owned(),
            rows: tally.rows,
            level: self.options.level,
            response: self.first().design.response.original_label.to_string(),
            standard_errors: StandardErrors::of(selection, regression),
            centre: self.first().centre(),
            resistant: regression.and_then(Resistant::of),
            scope,
            notes: selection.omissions(tally),
        }
    }
}

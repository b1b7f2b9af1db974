//! The verb `residuals`, and streaming any plan's rows.

use super::Model;
use super::passes::other_data;
use crate::Result;
use crate::data::{Block, Data};
use crate::design::Selection;
use crate::fit::{Evaluator, Regression};

use crate::predict::Caveats;
use crate::rows::{Outcomes, Residuals, RowGroup, RowPlan, Rows, Sink, Work, Written, keeping};

impl Model {
    /// The plan for each used row's residuals, with the `keep` columns of `data` beside them.
    ///
    /// # Errors
    /// If a column to keep is unknown, or `data` are not the model's.
    pub fn plan_residuals(&self, data: &Data<'_>, keep: &[String]) -> Result<RowPlan> {
        self.verify(data)?;
        // The quantile residuals are the family's own, in which overdispersion shows.
        let evaluator =
            |regression: &Regression| Evaluator { overdispersion: 0.0, ..regression.reported().evaluator() };
        let evaluators =
            self.regressions().map(|(member, regression)| (member.label.clone(), evaluator(regression))).collect();
        let selection = Selection { set_aside: Default::default(), ..self.fitted_rows() };
        RowPlan::new(selection, Work::Residuals(evaluators, self.fitted.selection.set_aside.clone()))
            .keeping(data, keep)
    }

    /// The rows that were used, in the groups that could be fitted.
    pub(super) fn fitted_rows(&self) -> Selection {
        Selection { by: self.fitted.selection.by, ..self.fitted.selection.merging(self.failed_groups(), false) }
    }

    /// Each used row's fit, residuals and influence, in memory. [`Self::write_rows`] streams them instead.
    ///
    /// # Errors
    /// As for [`Self::plan_residuals`].
    pub fn residuals(&self, data: &Data<'_>, keep: &[String]) -> Result<Residuals> {
        let plan = self.plan_residuals(data, keep)?;
        let (blocks, written) = self.collect_rows(&plan, data)?;
        let residuals = plan.residuals(blocks);
        Ok(Residuals { groups: self.grouped(&residuals, "residuals"), written, residuals })
    }

    /// Streams a plan's results for `rows` to `sink`, in bounded memory.
    ///
    /// # Errors
    /// If residuals show that the rows are not the fitted ones, or the data or the sink fail.
    pub fn write_rows(&self, plan: &RowPlan, rows: &Data<'_>, sink: Sink<'_>) -> Result<Written> {
        let outcomes = plan.run(rows, sink)?;
        if matches!(plan.work, Work::Residuals(..)) {
            let sse = |label: &String| outcomes.sse.get(label).copied().unwrap_or(0.0);
            let are_own =
                self.regressions().all(|(member, regression)| regression.reported().could_leave(sse(&member.label)));
            return if are_own { Ok(outcomes.written(self.about())) } else { Err(other_data()) };
        }
        let mut written = self.answered(&outcomes, plan.solving().is_none());
        written.about.notes.extend(rows.source().notes().into_iter().filter(|note| !self.fitted.notes.contains(note)));
        Ok(written)
    }

    /// [`Self::write_rows`] into blocks in memory.
    ///
    /// # Errors
    /// As for [`Self::write_rows`].
    pub fn collect_rows(&self, plan: &RowPlan, rows: &Data<'_>) -> Result<(Vec<Block<'static>>, Written)> {
        let mut blocks = Vec::new();
        let written = self.write_rows(plan, rows, &mut keeping(&mut blocks))?;
        Ok((blocks, written))
    }

    /// What there is to say of predictions with these outcomes.
    pub(super) fn predicted(&self, outcomes: &Outcomes) -> Written {
        self.answered(outcomes, true)
    }

    /// The same for any rows of answers, which may or may not have means.
    fn answered(&self, outcomes: &Outcomes, has_means: bool) -> Written {
        let (mut written, mut caveats) = (outcomes.written(self.about()), self.prediction_caveats(has_means));
        written.caveats = match self.by() {
            Some(by) => Some(Caveats::of_groups(by, &caveats)),
            None => caveats.pop().map(|(_, own)| own),
        };
        if let Some(robust) = self
            .fitted
            .footings
            .get()
            .and_then(|footings| footings.get("")?.robust.as_deref())
            .filter(|_| self.by().is_none())
        {
            written.about = self.answered_by(robust, written.about);
        }
        written.about.notes.extend(
            self.regressions()
                .filter(|_| has_means)
                .find_map(|(member, regression)| self.fitted.distributions.get()?.get(&member.label)?.note(regression)),
        );
        written
    }

    pub(super) fn grouped<T>(&self, rows: &Rows<T>, key: &'static str) -> Option<Vec<RowGroup<T>>> {
        self.by().map(|_| rows.by_group(self.labels(), key))
    }
}

//! The verdict on rows that mask each other.

use super::findings::Outcome;
use super::remedies::command;
use super::statistics::ALARM;
use crate::data::Block;
use crate::fit::Regression;
use crate::numeric::distributions::t_tail;
use crate::words::{list, number, p_clause};

/// Rows that lie far from the fit of the others.
#[derive(Clone)]
pub struct Masked {
    rows: Vec<u64>,
    /// The largest of their prediction errors over its standard error, and its Bonferroni p-value.
    statistic: f64,
    p_value: f64,
}

impl Masked {
    /// Those of some `suspects` that pass Bonferroni's bound for `all` the rows, under the fit of the `others`, if
    /// several do.
    pub fn among(others: &Regression, suspects: &Block<'_>, all: f64) -> Option<Self> {
        let statistics = others.evaluator().prediction_statistics(suspects).ok()?;
        let p_value = |statistic: f64| all * t_tail(statistic, others.free_df());
        let rows: Vec<_> = suspects
            .rows
            .iter()
            .zip(&statistics)
            .filter(|(_, own)| p_value(**own) < ALARM)
            .map(|(row, _)| *row)
            .collect();
        let statistic = statistics.into_iter().max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
        (rows.len() > 1).then(|| Self { rows, statistic, p_value: p_value(statistic) })
    }

    /// The verdict, unless the rows are no more than those that `stand_out` each by itself.
    pub fn judge(&self, regression: &Regression, stand_out: &[u64]) -> Option<Outcome> {
        self.rows.iter().any(|row| !stand_out.contains(row)).then(|| Outcome::Departs {
            seen: format!(
                "Rows {} lie far from the fit of the others, and pull it so far that they mask each other (largest \
                 prediction t {}; Bonferroni {})",
                list(&self.rows),
                number(self.statistic, 3),
                p_clause(self.p_value)
            ),
            matters: true,
            remedy: (
                "Check the values, and see the fit that they cannot move.".into(),
                command(regression, "fit", &["--resistant"]),
            ),
        })
    }
}

//! The rows whose residuals are larger than chance allows, by Bonferroni's bound.

use serde::Serialize;

use super::Influence;
use super::verdicts::ALARM;
use crate::model::{Scored, Scorer};
use crate::numeric::distributions::t_tail;
use crate::numeric::finite;

/// The row with the largest studentized residual.
#[derive(Clone, Debug, Serialize)]
pub struct Outlier {
    /// Its number in the data.
    pub row: u64,
    /// Its externally studentized residual, or `None` if the other rows fit perfectly.
    pub external: Option<f64>,
    /// The number of rows times its two-sided p-value, at most 1.
    pub p_bonferroni: f64,
}

pub struct Outliers {
    pub worst: Option<Outlier>,
    /// The numbers of those that pass the alarm, from the worst down.
    pub rows: Vec<u64>,
    /// Their share of SSE, where a Cook's distance of 1 counts as 1%.
    pub share: f64,
}

/// Those among the rows with these `numbers`.
pub fn outliers(scorer: &Scorer, numbers: &[u64], scored: &Scored, influence: &Influence) -> Outliers {
    let external = &influence.external;
    let bonferroni = |row: usize| ((scorer.df + scorer.rank) * t_tail(external[row], scorer.df - 1.0)).min(1.0);
    let mut extreme: Vec<_> = (0..numbers.len()).filter(|&row| !external[row].is_nan()).collect();
    extreme.sort_by(|&a, &b| external[b].abs().total_cmp(&external[a].abs()));
    let outlier =
        |&row: &usize| Outlier { row: numbers[row], external: finite(external[row]), p_bonferroni: bonferroni(row) };
    let worst = extreme.first().map(outlier);
    extreme.truncate(extreme.iter().take_while(|&&row| bonferroni(row) < ALARM).count());
    let share = |&row: &usize| (scored.weighted[row].powi(2) / scorer.sse).max(influence.cooks_distance[row] / 100.0);
    Outliers { worst, rows: extreme.iter().map(|&row| numbers[row]).collect(), share: extreme.iter().map(share).sum() }
}

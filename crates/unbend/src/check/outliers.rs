//! The rows whose residuals are larger than chance allows, by Bonferroni's bound, and the verdict on them.

use serde::{Deserialize, Serialize};

use super::Masked;
use super::findings::Outcome;
use super::influence::Influence;
use super::remedies::command;
use super::statistics::{ALARM, Test};
use super::unusual::LEADERS;
use crate::fit::{Evaluated, Evaluator, Regression};
use crate::numeric::distributions::{t_critical, t_tail};
use crate::numeric::kernels::extent;
use crate::numeric::{Ordered, finite};
use crate::words::{count, list, number, p_clause};

/// Outliers change no answer while they are under these shares of SSE and of the rows, and none has a Cook's distance
/// of 1.
const SLIGHT_SQUARES: f64 = 0.01;
const SLIGHT_ROWS: f64 = 1e-4;

/// The row with the largest studentized residual.
#[derive(Clone, Debug, Serialize)]
pub struct Outlier {
    /// Its number in the data.
    pub row: u64,
    /// Its externally studentized residual, or `None` if the other rows fit perfectly. In a generalised model it is
    /// the quantile residual, with no random part.
    pub external: Option<f64>,
    /// The number of rows times its two-sided p-value, at most 1.
    pub p_bonferroni: f64,
    /// How many rows have such a p-value under 0.01.
    pub count: u64,
}

/// Sums over the rows that pass Bonferroni's bound.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct OutlierSums {
    pub rows: u64,
    squares: f64,
    largest_cooks_distance: f64,
}

impl OutlierSums {
    pub fn add(&mut self, evaluator: &Evaluator, evaluated: &Evaluated, influence: &Influence) {
        let range = extent(influence.extremities());
        // No bound is under this, and most blocks are spared the quantile.
        if range.high.max(-range.low) < 2.5 {
            return;
        }
        let bound = t_critical(1.0 - ALARM / evaluator.rows(), evaluator.df - 1.0);
        for (row, _) in influence.extremities().iter().enumerate().filter(|(_, external)| external.abs() > bound) {
            self.merge(Self {
                rows: 1,
                squares: evaluated.weighted[row].powi(2),
                largest_cooks_distance: influence.cooks_distance[row],
            });
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.squares += other.squares;
        self.largest_cooks_distance = self.largest_cooks_distance.max(other.largest_cooks_distance);
    }
}

pub struct Outliers {
    pub worst: Option<Outlier>,
    /// The numbers of the worst of those that pass the bound, from the worst down.
    leading: Vec<u64>,
    sums: OutlierSums,
}

impl Outliers {
    /// `numbers` and `influence` are those of some rows that include the ones with the largest residuals.
    pub fn new(regression: &Regression, sums: OutlierSums, numbers: &[u64], influence: &Influence) -> Self {
        let external = influence.extremities();
        let mut extreme: Vec<_> = (0..numbers.len()).filter(|&row| !external[row].is_nan()).collect();
        extreme.order_by(|&a, &b| external[b].abs().total_cmp(&external[a].abs()));
        let worst = extreme.first().map(|&row| Outlier {
            row: numbers[row],
            external: finite(external[row]),
            p_bonferroni: (regression.rows() * t_tail(external[row], regression.df() - 1.0)).min(1.0),
            count: sums.rows,
        });
        Self {
            worst,
            leading: extreme.iter().take(LEADERS.min(sums.rows as usize)).map(|&row| numbers[row]).collect(),
            sums,
        }
    }

    /// Why nothing can be said of the other rows' distribution, if a few wild counts make up most of an overdispersion.
    pub fn hide_the_rest(&self, regression: &Regression) -> Option<Outcome> {
        let are_few = self.sums.rows as f64 <= (0.02 * regression.rows()).max(1.0);
        (regression.overdispersion() > 0.0
            && are_few
            && self.sums.squares > 0.5 * (regression.deviance - regression.df())
            && self.sums.rows > 0)
            .then(|| {
                Outcome::Untested(
                    "The outliers make up most of the overdispersion, and distort the other rows' residuals; see to \
                     them first."
                        .into(),
                )
            })
    }

    pub fn judge(&self, regression: &Regression, masked: Option<&Masked>) -> Outcome {
        if let Some(outcome) = masked.and_then(|own| own.judge(regression, &self.leading)) {
            return outcome;
        }
        let Some(worst) = &self.worst else { return Outcome::Untested("No row has a studentized residual.".into()) };
        let is_complete = self.leading.len() as u64 == self.sums.rows;
        let others = match &self.leading[..] {
            [] => {
                let test = Test { statistic: worst.external.unwrap_or_default(), p_value: worst.p_bonferroni };
                let seen = "No row lies clearly further from the fit than chance allows.";
                return Outcome::sound(regression, seen, &[(&format!("Row {}", worst.row), Some(test))]);
            }
            [_] => String::new(),
            [_, other] => format!(", and so does row {other}"),
            [_, others @ ..] if is_complete => format!(", and so do rows {}", list(others)),
            _ => format!(", and so do {} others", count(self.sums.rows - 1)),
        };
        let can_resist =
            regression.glm.is_none() && regression.resistant.is_none() && regression.design.variance_terms().is_none();
        let remedy = if can_resist && self.sums.rows > 2 {
            (
                "Check the values, and see the fit that they cannot move.".into(),
                command(regression, "fit", &["--resistant"]),
            )
        } else if is_complete {
            let mut rows = self.leading.clone();
            rows.sort_unstable();
            let rows = rows.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
            (
                "Check the values, and see whether the answer depends on them.".into(),
                command(regression, "fit", &["--drop-rows", &rows]),
            )
        } else {
            (
                "So many point to heavy tails or to a second kind of row; see what they share.".into(),
                command(regression, "residuals", &[]),
            )
        };
        let kind = if regression.glm.is_some() { "quantile" } else { "studentized" };
        let size = number(worst.external.unwrap_or(f64::INFINITY), 3);
        Outcome::Departs {
            seen: format!(
                "Row {} lies far from the fit ({kind} residual {size}; Bonferroni {}){others}",
                worst.row,
                p_clause(worst.p_bonferroni)
            ),
            matters: self.sums.squares >= SLIGHT_SQUARES * regression.deviance
                || self.sums.rows as f64 > SLIGHT_ROWS * regression.rows()
                || self.sums.largest_cooks_distance >= 1.0,
            remedy,
        }
    }
}

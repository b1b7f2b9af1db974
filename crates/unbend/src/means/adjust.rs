//! Allowing for the number of pairs in a family.

use std::f64::consts::SQRT_2;

use serde::Serialize;

use crate::numeric::Ordered;
use crate::numeric::distributions::{t_critical, t_tail};
use crate::numeric::studentized_range::StudentizedRange;
use crate::{Error, words};

/// How the tests and the intervals of pairs allow for their number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Adjust {
    /// By the studentized range (Tukey and Kramer).
    #[default]
    Tukey,
    /// By Holm's steps, with Bonferroni's intervals.
    Holm,
    /// Each pair has an equal share of the error rate.
    Bonferroni,
    /// Each pair stands alone.
    None,
}

impl std::str::FromStr for Adjust {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_lowercase().as_str() {
            "tukey" => Ok(Self::Tukey),
            "holm" => Ok(Self::Holm),
            "bonferroni" => Ok(Self::Bonferroni),
            "none" => Ok(Self::None),
            _ => Err(Error::new(format!("there is no adjustment {}", words::quoted(name)))
                .with_hint("they are tukey, holm, bonferroni and none")),
        }
    }
}

/// Adjusts one family after another, and keeps the distribution that they mostly share.
pub struct Adjuster {
    pub adjust: Adjust,
    pub df: f64,
    pub level: f64,
    pub range: Option<(StudentizedRange, f64)>,
}

impl Adjuster {
    /// The p-values of a family's t statistics, and the t at which its intervals end. A statistic that is NaN is no
    /// part of the family.
    pub fn adjusted(&mut self, statistics: &[f64]) -> (Vec<f64>, f64) {
        let (count, df, level) = (statistics.iter().filter(|t| !t.is_nan()).count() as f64, self.df, self.level);
        let shared = |count: f64| t_critical(1.0 - (1.0 - level) / count, df);
        let plain = || statistics.iter().map(|&t| t_tail(t, df));
        match self.adjust {
            Adjust::Tukey if count > 1.0 => {
                let means = 0.5 + (0.25 + 2.0 * count).sqrt();
                self.range.take_if(|(range, _)| range.means != means);
                let (range, critical) = self.range.get_or_insert_with(|| {
                    let range = StudentizedRange::new(means, df);
                    let critical =
                        range.critical(1.0 - level, [shared(1.0), shared(1.1 * count)].map(|t| SQRT_2 * t)) / SQRT_2;
                    (range, critical)
                });
                (statistics.iter().map(|t| range.tail(SQRT_2 * t.abs())).collect(), *critical)
            }
            Adjust::Tukey | Adjust::None => (plain().collect(), shared(1.0)),
            Adjust::Bonferroni => (plain().map(|p| (count * p).clamp(0.0, 1.0)).collect(), shared(count.max(1.0))),
            Adjust::Holm => {
                let (mut p_values, mut highest) = (plain().collect::<Vec<_>>(), 0.0);
                let mut order: Vec<_> = (0..p_values.len()).filter(|&pair| !p_values[pair].is_nan()).collect();
                order.order_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
                for (rank, pair) in order.into_iter().enumerate() {
                    highest = ((count - rank as f64) * p_values[pair]).clamp(highest, 1.0);
                    p_values[pair] = highest;
                }
                (p_values, shared(count.max(1.0)))
            }
        }
    }
}

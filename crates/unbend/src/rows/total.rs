//! The sum of the predicted means, with intervals for the expected and for the realised sum.

use serde::{Deserialize, Serialize};

use super::{RowPlan, Work};
use crate::data::{Block, Dictionary, Fold, Keyed};
use crate::design::split_by_level;
use crate::numeric::distributions::normal_cdf;
use crate::numeric::finite;
use crate::numeric::kernels::sum;
use crate::numeric::laws::Law;
use crate::predict::MeanSum;
use crate::{Interval, Result};

/// What the responses of some rows are expected to add up to.
#[derive(Clone, Debug, Serialize)]
pub struct Total {
    /// How many rows have a prediction, and so are in the sum.
    pub rows: u64,
    /// The sum of their means, unless one of them has none.
    pub estimate: Option<f64>,
    /// The interval for that expected sum.
    pub ci: Option<Interval>,
    /// The interval for the sum of one new response at each row.
    pub pi: Option<Interval>,
    /// The same for each group, if the model has groups.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<GroupTotal>,
}

/// One group's part of a [`Total`].
#[derive(Clone, Debug, Serialize)]
pub struct GroupTotal {
    /// The group's level.
    pub group: String,
    /// Its total.
    #[serde(flatten)]
    pub total: Total,
}

/// A sum with the squares of how far its interval reaches either way, and of how far its responses' own errors do.
#[derive(Clone, Copy, Default)]
pub struct GroupSum {
    pub rows: u64,
    pub value: f64,
    pub squared_reaches: [f64; 2],
    pub variance: f64,
    /// The trials, if it is a sum of successes or of shares.
    pub most: Option<f64>,
    /// Whether the realised sum is a count.
    pub is_whole: bool,
}

impl GroupSum {
    /// The sum with that of another group, whose errors are independent of its own.
    pub fn plus(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            value: self.value + other.value,
            squared_reaches: [0, 1].map(|side| self.squared_reaches[side] + other.squared_reaches[side]),
            variance: self.variance + other.variance,
            most: other.most.map(|most| most + self.most.unwrap_or(0.0)),
            is_whole: other.is_whole && (self.is_whole || self.rows == 0),
        }
    }

    /// One end of the interval, with `variance` added to that of the estimate. A sum of successes is taken as normal in
    /// its logit, one that cannot be negative in its logarithm, and any other as it is.
    fn end(&self, side: usize, variance: f64, critical: f64, is_never_negative: bool) -> f64 {
        let (sign, squared, value) = ([-1.0, 1.0][side], self.squared_reaches[side], self.value);
        let reach = (squared + critical.powi(2) * variance).sqrt();
        match self.most.map(|most| (most, most - value)) {
            Some((most, rest)) if value > 0.0 && rest > 0.0 => {
                most / (1.0 + rest / value * (-sign * reach * most / (value * rest)).exp())
            }
            _ if is_never_negative && value > 0.0 => {
                let log_variance = (variance / value / value).ln_1p();
                value
                    * (sign * (squared / value / value + critical.powi(2) * log_variance).sqrt() - log_variance / 2.0)
                        .exp()
            }
            _ if is_never_negative => (value + sign * reach).clamp(0.0, f64::INFINITY),
            _ => value + sign * reach,
        }
    }

    /// One end of the interval for a realised count, from the distribution of counts that has its mean and its whole
    /// variance.
    fn whole_end(&self, side: usize, critical: f64) -> f64 {
        let (variance, most) =
            (self.variance + self.squared_reaches[side] / critical.powi(2), self.most.unwrap_or(f64::INFINITY));
        let tail = normal_cdf([critical, -critical][side]);
        // Where most trials succeed, it is the failures that are skewed as counts are.
        match 2.0 * self.value > most {
            true => most - Law::of_counts(most - self.value, variance).exceeded_by(1.0 - tail),
            false => Law::of_counts(self.value, variance).exceeded_by(tail),
        }
        .clamp(0.0, most)
    }

    pub fn total(self, critical: f64, is_never_negative: bool) -> Total {
        let estimate = finite(self.value).filter(|_| self.rows > 0);
        let shown = |ends: [f64; 2]| estimate.filter(|_| !ends[0].is_nan()).map(|_| ends.map(finite));
        let realised = |side: usize| {
            if self.is_whole {
                self.whole_end(side, critical)
            } else {
                self.end(side, self.variance, critical, is_never_negative)
            }
        };
        let ci = shown([0, 1].map(|side| self.end(side, 0.0, critical, is_never_negative)));
        Total { rows: self.rows, estimate, ci, pi: shown([0, 1].map(realised)), groups: Vec::new() }
    }
}

/// Sums the means of the rows that a plan would predict.
#[derive(Serialize, Deserialize)]
pub struct Totalling(pub RowPlan);

#[derive(Default, Serialize, Deserialize)]
pub struct Summed {
    /// How many rows there were, with or without a prediction.
    pub rows: u64,
    pub extrapolating: u64,
    /// Whether some rows counted by their trials or their frequencies.
    pub has_counts: bool,
    pub groups: Keyed<String, RowsSum>,
}

/// The rows of one group that have a prediction.
#[derive(Default, Serialize, Deserialize)]
pub struct RowsSum {
    pub rows: u64,
    /// How many responses or trials they stand for.
    pub draws: f64,
    pub means: MeanSum,
}

impl Totalling {
    fn add_group(&self, summed: &mut Summed, label: &str, block: &Block<'_>) -> Result<()> {
        let Work::Predictions { groups, .. } = &self.0.work else { return Ok(()) };
        let Some(Some(predictor)) = groups.get(label).filter(|_| block.len() > 0) else { return Ok(()) };
        let rows = predictor.estimable(block)?;
        let counts =
            predictor.means.family.as_ref().and_then(|own| own.counts(&predictor.means.evaluator.design, block));
        let is_known = |row: usize| !(rows.fits[row] + counts.as_ref().map_or(0.0, |own| own.of_means[row])).is_nan();
        summed.has_counts |= counts.is_some();
        if !(0..block.len()).all(is_known) {
            return self.add_group(summed, label, &block.filter(is_known));
        }
        let leverages = predictor.means.evaluator.project(block, &[], true)?.leverages;
        summed.extrapolating += predictor.beyond(block, &leverages).into_iter().map(u64::from).sum::<u64>();
        let own = summed.groups.entry(label.to_owned()).or_default();
        own.rows += block.len() as u64;
        own.draws += counts.as_ref().map_or(block.len() as f64, |counts| sum(&counts.of_means));
        own.means.merge(&predictor.sum(block, &rows, counts.as_ref())?.1);
        Ok(())
    }
}

impl Fold for Totalling {
    type State = Summed;

    fn name() -> String {
        "total".into()
    }

    fn start(&self) -> Summed {
        Summed::default()
    }

    fn add(&self, summed: &mut Summed, block: &Block<'_>) -> Result<()> {
        let (used, mut labels) = (self.0.used(block)?, Dictionary::default());
        summed.rows += used.len() as u64;
        let Some(by) = self.0.selection.by else { return self.add_group(summed, "", &used) };
        let members = split_by_level(&used.columns[by], &mut labels).0;
        labels
            .labels()
            .iter()
            .zip(members)
            .try_for_each(|(label, rows)| self.add_group(summed, label, &used.gather(&rows)))
    }

    fn merge(&self, summed: &mut Summed, later: Summed) -> Result<()> {
        summed.rows += later.rows;
        summed.extrapolating += later.extrapolating;
        summed.has_counts |= later.has_counts;
        for (label, later) in later.groups {
            let own = summed.groups.entry(label).or_default();
            own.rows += later.rows;
            own.draws += later.draws;
            own.means.merge(&later.means);
        }
        Ok(())
    }

    fn leaves_out(&self, row: &Block<'_>, unread: &dyn Fn(usize) -> bool) -> bool {
        self.0.leaves_out(row, unread)
    }
}

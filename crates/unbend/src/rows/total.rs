//! The sum of the predicted means, with intervals for the expected and for the realised sum.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{RowPlan, Work};
use crate::data::{Block, Dictionary, Fold};
use crate::design::split_by_level;
use crate::numeric::finite;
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
}

impl GroupSum {
    /// The sum with that of another group, whose errors are independent of its own.
    pub fn plus(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            value: self.value + other.value,
            squared_reaches: [0, 1].map(|side| self.squared_reaches[side] + other.squared_reaches[side]),
            variance: self.variance + other.variance,
        }
    }

    /// A sum that cannot be negative is taken as lognormal, and any other as normal.
    pub fn total(self, critical: f64, is_never_negative: bool) -> Total {
        let (estimate, is_lognormal) =
            (finite(self.value).filter(|_| self.rows > 0), is_never_negative && self.value > 0.0);
        let interval = |variance: f64| {
            let end = |side: usize| {
                let (sign, squared) = ([-1.0, 1.0][side], self.squared_reaches[side]);
                let log_variance = (variance / self.value / self.value).ln_1p();
                match is_lognormal {
                    true => {
                        self.value
                            * (sign * (squared / self.value / self.value + critical.powi(2) * log_variance).sqrt()
                                - log_variance / 2.0)
                                .exp()
                    }
                    false => self.value + sign * (squared + critical.powi(2) * variance).sqrt(),
                }
            };
            let ends = [0, 1].map(|side| if is_never_negative && end(side) < 0.0 { 0.0 } else { end(side) });
            estimate.filter(|_| !ends[0].is_nan()).map(|_| ends.map(finite))
        };
        Total { rows: self.rows, estimate, ci: interval(0.0), pi: interval(self.variance), groups: Vec::new() }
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
    /// For each group, how many have one, and their sum.
    pub groups: BTreeMap<String, (u64, MeanSum)>,
}

impl Totalling {
    fn add_group(&self, summed: &mut Summed, label: &str, block: &Block<'_>) -> Result<()> {
        let Work::Predictions { groups, .. } = &self.0.work else { return Ok(()) };
        let Some(Some(predictor)) = groups.get(label).filter(|_| block.len() > 0) else { return Ok(()) };
        let rows = predictor.estimable(block)?;
        if rows.fits.iter().any(|fit| fit.is_nan()) {
            return self.add_group(summed, label, &block.filter(|row| !rows.fits[row].is_nan()));
        }
        let leverages = predictor.means.evaluator.project(block, &[], true)?.leverages;
        summed.extrapolating += predictor.beyond(block, &leverages).into_iter().map(u64::from).sum::<u64>();
        let (count, sum) = summed.groups.entry(label.to_owned()).or_default();
        *count += block.len() as u64;
        sum.merge(&predictor.sum(block, &rows)?.1);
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
        for (label, (rows, sum)) in later.groups {
            let own = summed.groups.entry(label).or_default();
            own.0 += rows;
            own.1.merge(&sum);
        }
        Ok(())
    }

    fn leaves_out(&self, row: &Block<'_>, unread: &dyn Fn(usize) -> bool) -> bool {
        self.0.leaves_out(row, unread)
    }
}

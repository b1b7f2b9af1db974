//! What is counted while rows of results are made.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::inference::About;
use crate::predict::{ErrorSums, Errors};
use crate::words;

/// What was found while rows were written.
#[derive(Clone, Debug, Serialize)]
pub struct Written {
    /// The model, with notes on the rows.
    #[serde(flatten)]
    pub about: About,
    /// How the predictions did, if the new rows hold the response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
}

/// How predictions compare with the responses that the new rows hold.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accuracy {
    /// How many rows have both.
    pub rows: u64,
    /// The root mean squared error of the means.
    pub rmse: Option<f64>,
    /// The mean absolute error of the medians.
    pub mae: Option<f64>,
    /// The share of the responses that lie within their prediction intervals.
    pub pi_coverage: Option<f64>,
}

/// How many rows had each fate, and the sums of the errors.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcomes {
    pub undefined: u64,
    extrapolating: u64,
    unbounded: u64,
    meanless: u64,
    /// Whether rows without weights were predicted from a model that has them.
    pub unweighted: bool,
    errors: ErrorSums,
    /// How many responses lie within their prediction intervals.
    covered: u64,
    /// Each group's sum of squared residuals, which shows whether the data have changed.
    pub sse: BTreeMap<String, f64>,
}

impl Outcomes {
    pub fn merge(&mut self, other: Self) {
        self.undefined += other.undefined;
        self.extrapolating += other.extrapolating;
        self.unbounded += other.unbounded;
        self.meanless += other.meanless;
        self.errors.merge(other.errors);
        self.covered += other.covered;
        self.unweighted |= other.unweighted;
        other.sse.into_iter().for_each(|(label, sse)| *self.sse.entry(label).or_default() += sse);
    }

    /// Counts the rows of some predictions, with their responses if those are known.
    pub fn add_predictions(&mut self, values: &[Vec<f64>; 9], observed: &[f64]) {
        let [median, _, _, mean, _, _, low, high, extrapolates] = values;
        for (((mean, low), high), &extrapolates) in mean.iter().zip(low).zip(high).zip(extrapolates) {
            self.undefined += u64::from(extrapolates.is_nan());
            self.extrapolating += u64::from(extrapolates == 1.0);
            self.unbounded += u64::from(low.is_infinite() | high.is_infinite());
            self.meanless += u64::from(mean.is_nan() & !extrapolates.is_nan());
        }
        for (row, &y) in observed.iter().enumerate().filter(|(row, y)| (**y + median[*row]).is_finite()) {
            self.errors.add(y, median[row], mean[row]);
            self.covered += u64::from((low[row] <= y) & (y <= high[row]));
        }
    }

    pub fn written(&self, mut about: About) -> Written {
        let notes = [
            (self.undefined, "no prediction, for a missing or out-of-domain predictor or a group without a model"),
            (self.extrapolating, "predictors beyond the fitted data, singly or together, where the model is untested"),
            (self.unbounded, "an unbounded interval: it reaches past the range of the transformation"),
            (self.meanless, "no mean: with some residual added, the fit leaves the range of the transformation"),
        ];
        let sentence = |(count, what): (u64, &str)| {
            format!("{} {} {what}.", words::counted(count, "row"), if count == 1 { "has" } else { "have" })
        };
        about.notes.extend(notes.into_iter().filter(|(count, _)| *count > 0).map(sentence));
        if self.unweighted {
            about
                .notes
                .push("No weight was given, so the mean and the prediction interval are for a weight of 1.".into());
        }
        let (ErrorSums { rows, .. }, Errors { rmse, mae }) = (self.errors, self.errors.means());
        let accuracy =
            (rows > 0).then(|| Accuracy { rows, rmse, mae, pi_coverage: Some(self.covered as f64 / rows as f64) });
        Written { about, accuracy }
    }
}

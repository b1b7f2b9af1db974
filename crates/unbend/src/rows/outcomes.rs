//! What is counted while rows of results are made.

use serde::{Deserialize, Serialize};

use super::Total;
use super::unknowns::Unsolved;
use crate::data::Keyed;
use crate::inference::About;
use crate::predict::{Caveats, ErrorSums, Errors, Gaps};
use crate::{Error, words};

/// What was found while rows were written.
#[derive(Clone, Debug, Serialize)]
pub struct Written {
    /// The model, with notes on the rows.
    #[serde(flatten)]
    pub about: About,
    /// What the checks found and what was done about it, if the rows are predictions.
    #[serde(flatten)]
    pub caveats: Option<Caveats>,
    /// The sum of the predictions, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Total>,
    /// How the predictions did, if the new rows hold the response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
}

impl Written {
    /// The same with the total and the notes of another result for the same rows, if there is one.
    #[must_use]
    pub fn with_total(mut self, totalled: Option<Self>) -> Self {
        let Some(Self { about, total, .. }) = totalled else { return self };
        let notes: Vec<_> = about.notes.into_iter().filter(|note| !self.about.notes.contains(note)).collect();
        self.about.notes.extend(notes);
        Self { total, ..self }
    }
}

impl super::Predictions {
    /// [`Written::with_total`] for predictions that are held.
    #[must_use]
    pub fn with_total(self, totalled: Option<Written>) -> Self {
        Self { written: self.written.with_total(totalled), ..self }
    }
}

/// How predictions compare with the responses that the new rows hold.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accuracy {
    /// How many rows have both.
    pub rows: u64,
    /// The root mean squared error of the means.
    pub rmse: Option<f64>,
    /// The mean absolute error of the medians, or of a generalised model's means.
    pub mae: Option<f64>,
    /// The share of the responses that lie within their prediction intervals.
    pub pi_coverage: Option<f64>,
}

/// How many rows had each fate, and the sums of the errors.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcomes {
    /// The rows without a prediction, for whatever reason.
    pub undefined: u64,
    pub extrapolating: u64,
    unbounded: u64,
    meanless: u64,
    pub gaps: Gaps,
    pub unsolved: Unsolved,
    errors: ErrorSums,
    /// How many responses have a prediction interval, and how many lie within it.
    with_interval: u64,
    covered: u64,
    /// Each group's sum of squared residuals, which shows whether the data have changed.
    pub sse: Keyed<String, f64>,
}

impl Outcomes {
    pub fn merge(&mut self, other: Self) {
        self.undefined += other.undefined;
        self.extrapolating += other.extrapolating;
        self.unbounded += other.unbounded;
        self.meanless += other.meanless;
        self.errors.merge(other.errors);
        self.covered += other.covered;
        self.with_interval += other.with_interval;
        self.gaps.merge(other.gaps);
        self.unsolved.merge(other.unsolved);
        other.sse.into_iter().for_each(|(label, sse)| *self.sse.entry(label).or_default() += sse);
    }

    /// Counts the rows of some predictions, with their responses if those are known.
    pub fn add_predictions(&mut self, values: &[Vec<f64>; 9], gaps: Gaps, observed: &[f64]) {
        self.gaps.merge(gaps);
        let [median, _, _, mean, _, _, low, high, extrapolates] = values;
        for (((mean, low), high), &extrapolates) in mean.iter().zip(low).zip(high).zip(extrapolates) {
            self.undefined += u64::from(extrapolates.is_nan());
            self.extrapolating += u64::from(extrapolates == 1.0);
            self.unbounded += u64::from(low.is_infinite() | high.is_infinite());
            self.meanless += u64::from(mean.is_nan() & !low.is_nan());
        }
        // A generalised model has no medians, and its means stand in for them.
        let centre = |row: usize| if median[row].is_nan() { mean[row] } else { median[row] };
        for (row, &y) in observed.iter().enumerate().filter(|(row, y)| (**y + centre(*row)).is_finite()) {
            self.errors.add(y, centre(row), mean[row]);
            self.with_interval += u64::from(!low[row].is_nan());
            self.covered += u64::from((low[row] <= y) & (y <= high[row]));
        }
    }

    pub fn written(&self, mut about: About) -> Written {
        let first = self.gaps.unseen.first.as_ref().map(Error::headline).unwrap_or_default();
        let unseen = format!("no prediction, for a level that the model has not seen ({first})");
        let notes = [
            (
                self.undefined.saturating_sub(self.gaps.unseen.rows + self.gaps.inestimable + self.gaps.separated),
                "no prediction, for a missing or out-of-domain predictor or a group without a model",
            ),
            (self.gaps.unseen.rows, &unseen),
            (
                self.gaps.inestimable,
                "no prediction, because the data cannot estimate it: no fitted row has that combination of levels, or \
                 predictors that always moved together are apart",
            ),
            (
                self.gaps.weightless,
                "no prediction interval, nor a mean of a transformed response, for lack of a known weight or \
                 variance: give each column of the weights and of variance(), at a level that was fitted",
            ),
            (
                self.gaps.separated,
                "no prediction, because the fit there has no finite estimate: the response never varied in such rows, \
                 or there were none",
            ),
            (
                self.gaps.unlinked,
                "no mean: the fit lies beyond the range of the link, and the model does not suit such rows",
            ),
            (self.gaps.trialless, "no prediction interval, for lack of the number of trials"),
            (self.extrapolating, "predictors beyond the fitted data, singly or together, where the model is untested"),
            (
                self.gaps.negative,
                "a fit below 0, which the response never is: it is given as 0, and the model does not suit such rows",
            ),
            (self.unbounded, "an unbounded interval: it reaches past the range of the transformation"),
            (self.meanless, "no mean: with some residual added, the fit leaves the range of the transformation"),
        ];
        let sentence = |(count, what): (u64, &str)| {
            format!("{} {} {what}.", words::counted(count, "row"), if count == 1 { "has" } else { "have" })
        };
        about
            .notes
            .extend(notes.into_iter().chain(self.unsolved.notes()).filter(|(count, _)| *count > 0).map(sentence));
        let (ErrorSums { rows, .. }, Errors { rmse, mae }) = (self.errors, self.errors.means());
        let pi_coverage = (self.with_interval > 0).then(|| self.covered as f64 / self.with_interval as f64);
        let accuracy = (rows > 0).then_some(Accuracy { rows, rmse, mae, pi_coverage });
        Written { about, caveats: None, total: None, accuracy }
    }
}

//! The answer to `effects`.

use serde::Serialize;

use crate::Interval;
use crate::inference::About;
use crate::predict::Caveats;

/// What changes in the predictors go with in the response.
#[derive(Clone, Debug, Serialize)]
pub struct Effects {
    /// The formula, the rows and the notes.
    #[serde(flatten)]
    pub about: About,
    /// What the checks found, and what was done about it.
    #[serde(flatten)]
    pub caveats: Caveats,
    /// One for each change at each point.
    pub effects: Vec<Effect>,
}

/// What one change goes with in the median response or, if that was asked for, in its mean. It is in the original
/// units.
#[derive(Clone, Debug, Serialize)]
pub struct Effect {
    /// The predictor that changes.
    pub variable: String,
    /// How it changes: "+10", "×2" or "b vs a".
    pub change: String,
    /// Whether it is from one level to another.
    #[serde(skip)]
    pub between_levels: bool,
    /// The values that other predictors are held at, if any.
    pub at: Option<String>,
    /// The change, averaged over the rows.
    pub difference: Option<f64>,
    /// Its interval.
    pub difference_ci: Option<Interval>,
    /// The least and the greatest of the rows' own changes.
    pub difference_range: Option<Interval>,
    /// The geometric mean of the rows' ratios of medians, or the ratio of their average means, if those are positive.
    pub ratio: Option<f64>,
    /// Its interval.
    pub ratio_ci: Option<Interval>,
    /// The least and the greatest of the rows' own ratios.
    pub ratio_range: Option<Interval>,
    /// The same in words.
    pub sentence: String,
}

//! The answer to `means`.

use serde::Serialize;

use super::Adjust;
use crate::Interval;
use crate::inference::About;
use crate::predict::{Caveats, Point};

/// What to expect at each level of some factors, and which levels differ.
#[derive(Clone, Debug, Serialize)]
pub struct MarginalMeans {
    /// The formula, the rows and the notes, which say what was averaged and what was held.
    #[serde(flatten)]
    pub about: About,
    /// What the checks found, and what was done about it.
    #[serde(flatten)]
    pub caveats: Caveats,
    /// How the pairs allow for their number.
    pub adjust: Adjust,
    /// One for each level, family by family.
    pub means: Vec<MarginalMean>,
    /// Each two levels of a family: the first with each later one, then the second, and so on.
    pub pairs: Vec<Pair>,
    /// What each family shows, in words.
    pub sentences: Vec<String>,
}

/// One level's marginal median and mean, in the original units. They are `None` where the data cannot estimate them.
#[derive(Clone, Debug, Serialize)]
pub struct MarginalMean {
    /// Its level, or its combination of levels, as the pairs name it.
    pub level: String,
    /// The factors that are compared, and where. Levels that share this are a family.
    pub family: String,
    /// Its levels, and any values that were asked to be held.
    pub at: Point,
    /// The back-transformed marginal fit. A generalised model has none.
    pub median: Option<f64>,
    /// Its interval, which is not adjusted.
    pub median_ci: Option<Interval>,
    /// The mean response at that fit.
    pub mean: Option<f64>,
    /// Its interval, which is not adjusted.
    pub mean_ci: Option<Interval>,
    /// Levels that share a letter are not shown to differ. The lowest level has "a".
    pub letters: Option<String>,
}

/// Two levels' medians or, in a generalised model, their means. The intervals and the p-value are adjusted within the
/// family.
#[derive(Clone, Debug, Serialize)]
pub struct Pair {
    /// One level.
    pub first: String,
    /// The level that it is compared with.
    pub second: String,
    /// As [`MarginalMean::family`].
    pub family: String,
    /// The first less the second.
    pub difference: Option<f64>,
    /// Its interval.
    pub difference_ci: Option<Interval>,
    /// The first over the second, if both are positive.
    pub ratio: Option<f64>,
    /// Its interval.
    pub ratio_ci: Option<Interval>,
    /// That of the contrast on the model's scale.
    pub p_value: Option<f64>,
}

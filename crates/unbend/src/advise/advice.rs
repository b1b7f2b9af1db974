//! The answer to `advise`.

use serde::Serialize;

use crate::check::{Finding, LambdaInfluence, Verdicts};
use crate::inference::About;
use crate::predict::Errors;

/// Which model to fit, and why.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    /// The advised formula, which any verb takes, with the rows and the notes.
    #[serde(flatten)]
    pub about: About,
    /// Each change from the given model. There are none if it is best left alone.
    pub steps: Vec<Step>,
    /// Up to five other models that come close or were ruled out, from the best score down.
    pub alternatives: Vec<Alternative>,
    /// The given model.
    pub before: Assessment,
    /// The advised one. Its errors are those of the whole search, repeated inside each fold.
    pub after: Assessment,
    /// The errors of the given model with only its response's power estimated, where that applies.
    pub response_only: Option<Errors>,
    /// How those errors were found, unless there was nothing to search.
    pub validation: Option<Validation>,
    /// What is still wrong with the advised model.
    pub remaining: Vec<Finding>,
    /// What no formula can mend, but `--resistant` or `--cluster` can. Each has the command that does.
    pub cures: Vec<Finding>,
    /// The rows that decide the response's power, if a few do.
    pub lambda_influence: Option<LambdaInfluence>,
}

/// One advised change.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    /// The change, such as "y → log(y)".
    pub change: String,
    /// Its evidence, with the other changes in place.
    pub reason: String,
}

/// A model that fits about as well as the advised one.
#[derive(Clone, Debug, Serialize)]
pub struct Alternative {
    /// Its formula.
    pub formula: String,
    /// Its log-likelihood less the advised model's, on the rows searched. It may fit better but be less simple.
    pub log_likelihood_gain: Option<f64>,
    /// How far it is behind once its departures are charged for, in deviance. Both are `None` for a model of another
    /// kind.
    pub behind: Option<f64>,
    /// Why it lost.
    pub reason: String,
}

/// The cross-validation behind the errors.
#[derive(Clone, Debug, Serialize)]
pub struct Validation {
    /// How many parts the rows were split into.
    pub folds: u64,
    /// How many of those the models could not be fitted without.
    pub failed_folds: u64,
    /// How many rows the errors cover.
    pub scored: u64,
    /// How many they do not: those of failed folds, and those with a level that the other folds lack.
    pub unscored: u64,
    /// How many scored rows had no finite prediction, from the given model and from the advice. Each counts as the
    /// worst guess within the response's range.
    pub unpredicted: [u64; 2],
}

/// How good one model is.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// Its formula.
    pub formula: String,
    /// The verdicts of `check`.
    pub verdict: Verdicts,
    /// In the original units.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion.
    pub aic: Option<f64>,
    /// Its cross-validated errors, unless the rows are too few.
    pub errors: Option<Errors>,
    /// Whether its likelihood is a probability of counts, which does not compare with a density.
    #[serde(skip)]
    pub is_discrete: bool,
}

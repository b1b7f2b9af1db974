//! A verdict on each assumption, with its grounds and what to try.

use serde::Serialize;

/// What the evidence says of one assumption.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Nothing speaks against it, or only a departure too small to matter.
    Ok,
    /// It fails.
    Problem,
    /// The data cannot tell.
    #[default]
    Untested,
}

/// The verdict on each assumption.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Verdicts {
    /// The mean has the form of the model.
    pub linearity: Verdict,
    /// The errors have one variance.
    pub variance: Verdict,
    /// The errors are normal.
    pub normality: Verdict,
    /// Neighbouring rows have unrelated errors.
    pub independence: Verdict,
    /// No row stands apart.
    pub outliers: Verdict,
}

/// One of the five assumptions, by its name in [`Verdicts`].
pub type Assumption = &'static str;

pub const ASSUMPTIONS: [Assumption; 5] = ["linearity", "variance", "normality", "independence", "outliers"];

impl Verdicts {
    /// Each verdict with its assumption.
    pub fn named(&self) -> impl Iterator<Item = (Assumption, Verdict)> + use<> {
        ASSUMPTIONS.into_iter().zip([self.linearity, self.variance, self.normality, self.independence, self.outliers])
    }
}

/// A verdict and its grounds.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What was checked.
    pub assumption: Assumption,
    /// The outcome.
    pub verdict: Verdict,
    /// What was seen.
    pub seen: String,
    /// What a problem points to.
    pub remedy: Option<String>,
    /// What to run next.
    pub suggestion: Option<Suggestion>,
}

/// A command to try, on the same data and with the same options.
#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    /// Its verb.
    pub verb: &'static str,
    /// Its formula.
    pub formula: String,
    /// Any further options.
    pub options: Vec<String>,
}

pub fn untested(reason: &str) -> Vec<Finding> {
    ASSUMPTIONS
        .map(|assumption| Finding {
            assumption,
            verdict: Verdict::Untested,
            seen: reason.into(),
            remedy: None,
            suggestion: None,
        })
        .into()
}

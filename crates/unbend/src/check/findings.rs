//! A verdict on each assumption, with its grounds and what to try.

use serde::{Deserialize, Serialize};

use super::statistics::{ALARM, Test};
use crate::fit::Regression;
use crate::words::p_clause;

/// What the evidence says of one assumption.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// In the order of [`ASSUMPTIONS`].
    pub(crate) fn new([linearity, variance, normality, independence, outliers]: [Verdict; 5]) -> Self {
        Self { linearity, variance, normality, independence, outliers }
    }

    /// For each assumption, a problem if either has one, and otherwise whatever either could tell.
    pub(crate) fn worst(self, other: Self) -> Self {
        let mut pairs = self.named().zip(other.named());
        Self::new(std::array::from_fn(|_| match pairs.next() {
            Some(((_, Verdict::Untested), (_, other)) | (_, (_, other @ Verdict::Problem))) => other,
            own => own.map(|((_, own), _)| own).unwrap_or_default(),
        }))
    }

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

/// What a problem points to, and what to run next.
pub type Remedy = (String, Suggestion);

/// How the tests of one assumption came out.
pub enum Outcome {
    Untested(String),
    Sound(String),
    /// What was seen, whether it is large enough to matter, and what to do about it.
    Departs {
        seen: String,
        matters: bool,
        remedy: Remedy,
    },
}

impl Outcome {
    /// No alarm was raised. If one of the `printed` tests seems to say otherwise, the reader is told why it does not.
    pub fn sound(regression: &Regression, seen: &str, printed: &[(&str, Option<Test>)]) -> Self {
        let tests = printed.iter().filter_map(|(name, test)| Some((name, (*test)?.p_value)));
        Self::Sound(match tests.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, p_value)| *p_value < 0.05) {
            Some((name, p_value)) if regression.has_dependent_rows() && p_value < ALARM => {
                format!("{seen} {name} has {}, but takes the rows as independent.", p_clause(p_value))
            }
            Some((name, p_value)) => {
                format!("{seen} {name} has {}, which is too weak a sign among so many tests.", p_clause(p_value))
            }
            None => seen.to_owned(),
        })
    }

    pub fn is_problem(&self) -> bool {
        matches!(self, Self::Departs { matters: true, .. })
    }

    pub fn finding(self, assumption: Assumption, notes: &mut Vec<String>) -> Finding {
        let (verdict, seen, remedy) = match self {
            Self::Untested(reason) => (Verdict::Untested, reason, None),
            Self::Sound(seen) => (Verdict::Ok, seen, None),
            Self::Departs { seen, matters: true, remedy } => (Verdict::Problem, format!("{seen}."), Some(remedy)),
            Self::Departs { seen, .. } => {
                notes.push(format!(
                    "With so many rows a slight departure in {assumption} is detectable, but it is too small to \
                     change any answer."
                ));
                (Verdict::Ok, format!("{seen}, but too slightly to matter."), None)
            }
        };
        let (remedy, suggestion) = remedy.unzip();
        Finding { assumption, verdict, seen, remedy, suggestion }
    }
}

//! What the standard errors allow for.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A sandwich estimator of the coefficients' variance. The first four allow for unequal variances (MacKinnon and White
/// 1985).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Robust {
    /// White's: the squared residuals as they are.
    Hc0,
    /// Scaled by n / (n − p).
    Hc1,
    /// Each over 1 − leverage.
    Hc2,
    /// Each over (1 − leverage)².
    Hc3,
    /// Newey and West's, which also allows for correlation between rows that are near each other in the data.
    Hac,
}

impl Robust {
    /// "HC0" to "HC3", or "HAC".
    pub fn name(self) -> String {
        format!("{self:?}").to_uppercase()
    }
}

impl std::str::FromStr for Robust {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = [Self::Hc0, Self::Hc1, Self::Hc2, Self::Hc3, Self::Hac]
            .into_iter()
            .find(|robust| robust.name().eq_ignore_ascii_case(text));
        known.ok_or_else(|| Error::new("robust standard errors are hc0, hc1, hc2, hc3 or hac"))
    }
}

/// How the rows' errors may depart from being independent with one variance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Robustness {
    /// Each may have its own variance.
    Independent(Robust),
    /// The same by HC1, but a row of leverage 1, whose residual is zero whatever its error, is given the variance σ².
    Mended,
    /// They may also be correlated within the levels of the input with this index.
    Clustered(usize),
    /// They may also be correlated with their neighbours. Without a number of lags, a rule chooses it.
    Serial { lags: Option<u64>, is_prewhitened: bool },
}

impl Robustness {
    /// What the options ask for, given the input that names the clusters.
    pub(super) fn new(robust: Option<Robust>, lags: Option<u64>, cluster: Option<usize>) -> Result<Option<Self>> {
        match (robust, cluster) {
            (Some(_), Some(_)) => Err(Error::new("--cluster and --robust are two kinds of standard errors")
                .with_hint("give one of them; clustered errors allow for unequal variances too")),
            (Some(Robust::Hac), None) => Ok(Some(Self::Serial { lags, is_prewhitened: false })),
            _ if lags.is_some() => Err(Error::new("--lags is for serial errors").with_hint("add --robust hac")),
            _ => Ok(robust.map(Self::Independent).or(cluster.map(Self::Clustered))),
        }
    }

    /// The kind of errors, if the rows are independent.
    pub fn independent(self) -> Option<Robust> {
        match self {
            Self::Independent(robust) => Some(robust),
            Self::Mended => Some(Robust::Hc1),
            _ => None,
        }
    }

    pub fn lags(self) -> Option<u64> {
        if let Self::Serial { lags, .. } = self { lags } else { None }
    }

    pub fn cluster(self) -> Option<usize> {
        if let Self::Clustered(input) = self { Some(input) } else { None }
    }
}

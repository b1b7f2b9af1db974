//! What a result says of its standard errors, where they are not the classical ones.

use serde::Serialize;

use crate::design::{Robust, Robustness, Selection};
use crate::fit::Regression;
use crate::numeric::finite;
use crate::words;

/// With fewer clusters than this, clustered intervals fall clearly short of their level.
const FEW_CLUSTERS: u64 = 20;

/// The robust errors that every test and interval of a result follows.
#[derive(Clone, Debug, Default, Serialize)]
pub struct StandardErrors {
    /// Their kind, unless they are clustered.
    pub robust: Option<Robust>,
    /// How many lags serial errors have.
    pub lags: Option<u64>,
    /// The column that names the clusters.
    pub cluster: Option<String>,
    /// How many clusters there are.
    pub clusters: Option<u64>,
    /// The degrees of freedom of t and F, unless the errors are undefined or differ between groups.
    pub df: Option<f64>,
}

impl StandardErrors {
    /// Those that a selection asks for, with the figures of `regression` if they are one fit's.
    pub(crate) fn of(selection: &Selection, regression: Option<&Regression>) -> Option<Self> {
        let sandwich = regression.and_then(|regression| regression.sandwich.as_ref());
        let robustness = sandwich.map(|sandwich| sandwich.robustness).or(selection.robustness)?;
        Some(Self {
            robust: match robustness {
                Robustness::Independent(robust) => Some(robust),
                Robustness::Serial { .. } => Some(Robust::Hac),
                Robustness::Clustered(_) => None,
            },
            lags: robustness.lags(),
            cluster: robustness.cluster().map(|input| selection.inputs[input].name.clone()),
            clusters: sandwich.and_then(|sandwich| sandwich.clusters),
            df: sandwich.and_then(|sandwich| finite(sandwich.df())),
        })
    }
}

/// Writes them as a phrase, such as "errors clustered by state (48 clusters)".
impl std::fmt::Display for StandardErrors {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.cluster {
            Some(column) => write!(out, "errors clustered by {column}")?,
            None => write!(out, "{} errors", self.robust.map(Robust::name).unwrap_or_default())?,
        }
        let counted = self.clusters.map(|count| (count, "cluster")).or(self.lags.map(|count| (count, "lag")));
        counted.map_or(Ok(()), |(count, noun)| write!(out, " ({})", words::counted(count, noun)))
    }
}

/// Where a fit's robust errors are undefined, or not to be trusted.
pub fn notes(regression: &Regression) -> Vec<String> {
    let Regression { design, layout, information, .. } = regression;
    let Some(sandwich) = regression.sandwich.as_ref().filter(|_| regression.deviance > 0.0) else { return Vec::new() };
    let Some((meat, _)) = &sandwich.meat else {
        return vec!["HC2 and HC3 standard errors are undefined, because a row has leverage 1, so there are no tests or intervals. HC0 and HC1 are not.".into()];
    };
    let few = sandwich.clusters.filter(|&count| count < FEW_CLUSTERS).map(|count| {
format!("With only {count} clusters the intervals tend to be too short, and the p-values too small; about {FEW_CLUSTERS} are needed.")
});
    // Least squares makes the residuals of a column that one cluster has to itself sum to zero.
    let is_silent = |column: usize| {
        !regression.is_aliased(column)
            && meat.entries.get(column, column).0 < 1e-12 * information.column_spread(column).1
    };
    let terms = design
        .terms
        .iter()
        .zip(&layout.terms)
        .filter(|(_, columns)| sandwich.clusters.is_some() && (*columns).clone().any(is_silent));
    let silent = Some(words::list(terms.map(|(term, _)| &term.label))).filter(|terms| !terms.is_empty()).map(|terms| {
format!("A level of {terms} lies within one cluster, whose own error clustering cannot see. The intervals of such levels, and of predictions in them, are too short; the other terms' are sound.")
});
    few.into_iter().chain(silent).collect()
}

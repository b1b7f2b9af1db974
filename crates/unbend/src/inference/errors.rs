//! What a result says of its standard errors, where they are not the classical ones.

use serde::Serialize;

use crate::design::{Robust, Robustness, Selection};
use crate::fit::{Clusters, Regression};
use crate::linear::Meat;
use crate::numeric::kernels::dot;
use crate::numeric::{Dd, Real, finite};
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
    /// Whether they are prewhitened, as they are unless the lags are given.
    pub prewhitened: bool,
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
        let sandwich = regression.and_then(|regression| regression.reported().sandwich.as_ref());
        let robustness = sandwich.map(|sandwich| sandwich.robustness).or(selection.robustness)?;
        Some(Self {
            robust: robustness.independent().or(robustness.cluster().is_none().then_some(Robust::Hac)),
            lags: robustness.lags(),
            cluster: robustness.cluster().map(|input| selection.inputs[input].name.clone()),
            clusters: sandwich.and_then(|sandwich| Some(sandwich.clusters?.count)),
            prewhitened: matches!(
                robustness,
                Robustness::Serial { lags: None, .. } | Robustness::Serial { is_prewhitened: true, .. }
            ),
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
        let whitening =
            self.df.filter(|_| self.prewhitened).map_or(String::new(), |df| format!(" after prewhitening, {df} df"));
        counted.map_or(Ok(()), |(count, noun)| write!(out, " ({}{whitening})", words::counted(count, noun)))
    }
}

/// Where a fit's robust errors are undefined, or not to be trusted.
pub fn notes(regression: &Regression) -> Vec<String> {
    let design = &regression.design;
    let Some(sandwich) = regression.sandwich.as_ref().filter(|_| regression.deviance > 0.0) else { return Vec::new() };
    let Some((meat, _)) = &sandwich.meat else {
        return vec![
            "HC2 and HC3 standard errors are undefined, because a row has leverage 1, so there are no tests or \
             intervals. HC0 and HC1 are not."
                .into(),
        ];
    };
    let few = match sandwich.clusters {
        Some(Clusters { count, .. }) if count < FEW_CLUSTERS => Some(format!("With only {count} clusters")),
        Some(Clusters { count, effective }) if effective < 0.5 * FEW_CLUSTERS as f64 => Some(format!(
            "The {} clusters are so unequal in size that they count as about {}. With so few",
            words::count(count),
            effective.round()
        )),
        _ => None,
    };
    let few = few.map(|few| {
        format!(
            "{few} the intervals tend to be too short, and the p-values too small; about {FEW_CLUSTERS} are needed."
        )
    });
    let drifts = matches!(sandwich.robustness, Robustness::Serial { is_prewhitened: true, .. }) && sandwich.df() < 5.0;
    let drift = drifts.then(|| {
        "The residuals drift so slowly for the length of the series that the intervals are likely to be too short. If \
         they wander without returning, model the changes from row to row."
            .into()
    });
    let (unit, errors) = if sandwich.clusters.is_some() {
        ("lies within one cluster", "clustering")
    } else {
        ("has one row", "these errors")
    };
    let silent = (0..design.terms.len()).filter(|&term| has_silent_level(regression, meat, term));
    let silent = Some(words::list(silent.map(|term| &design.terms[term].label))).filter(|terms| !terms.is_empty()).map(
        |terms| {
            format!(
                "A level of {terms} {unit}, whose own error {errors} cannot see. The intervals of such levels, and of \
                 predictions in them, are too short; the other terms' are sound."
            )
        },
    );
    few.into_iter().chain(drift).chain(silent).collect()
}

/// Least squares makes the residuals of a level sum to zero, so its scores vanish if one cluster or one row has it to
/// itself. The baseline is a level too, and so is either value of a column that has two.
fn has_silent_level(regression: &Regression, meat: &Meat, term: usize) -> bool {
    let Regression { design, layout, information, .. } = regression;
    let (columns, entry) = (layout.terms[term].clone(), |i: usize, j: usize| meat.entries.get(i, j).0);
    let is_silent = |column: usize| {
        let beside_constant =
            if design.intercept && columns.len() == 1 { entry(column, 0).powi(2) / entry(0, 0) } else { 0.0 };
        let has_many = regression.sandwich.as_ref().and_then(|own| own.clusters).is_none_or(|own| own.count > 2);
        let left = entry(column, column) - if has_many { beside_constant } else { 0.0 };
        !regression.is_aliased(column) && left < 1e-12 * information.column_spread(column).1
    };
    let baseline_is_silent = || {
        let mut baseline = vec![Dd::ZERO; layout.width];
        baseline[0] = Dd::ONE;
        baseline[columns.clone()].fill(-Dd::ONE);
        dot(&baseline, &meat.times(&baseline)).0 < 1e-12 * information.weight()
    };
    let is_factor = matches!(design.terms[term].parts[..], [part] if part.contrasts) && design.intercept;
    columns.clone().any(is_silent) || is_factor && baseline_is_silent()
}

/// The note on Wald tests of these numbers of constraints, if one has too many for its clusters.
pub fn crowded_tests(regression: &Regression, constraints: impl IntoIterator<Item = usize>) -> Option<String> {
    let count = regression.sandwich.as_ref()?.clusters?.count as usize;
    let most = constraints.into_iter().filter(|&own| own >= 3 && own < count && 8 * own > count).max()?;
    Some(format!(
        "An F test of {most} coefficients on {count} clusters gives too small a p-value, the more so the nearer those \
         numbers are. Rely on the tests of a few coefficients."
    ))
}

//! Whether the residuals within each level of a column are alike: the F test of that column as one more factor.

use serde::{Deserialize, Serialize};

use super::findings::Outcome;
use super::remedies::allowed_for;
use super::statistics::{ALARM, Test};
use crate::Result;
use crate::covariance::ClusterSums;
use crate::data::{Block, Fold};
use crate::fit::{Evaluator, Misfit, Regression};
use crate::numeric::distributions::f_tail;
use crate::numeric::kernels::{map, product};
use crate::words::{number, p_clause};

/// Below this ratio of the clusters' mean square to the rows', no interval is a tenth too short.
const SLIGHT: f64 = 1.2;

/// Sums each cluster's weighted columns and residuals.
#[derive(Clone, Serialize, Deserialize)]
pub struct Clustering {
    evaluator: Evaluator,
    input: usize,
}

/// The outcome of the test.
pub struct WithinClusters {
    name: String,
    /// The test and the correlation within a cluster, or why there are none.
    test: Result<(Test, f64), String>,
}

impl Clustering {
    /// The fold, if the regression's errors are clustered.
    pub fn new(regression: &Regression) -> Option<Self> {
        Some(Self { input: regression.sandwich.as_ref()?.robustness.cluster()?, evaluator: regression.evaluator() })
    }

    /// The part of the clusters' variation that the model's columns have taken up comes off its degrees of freedom.
    pub fn finish(&self, regression: &Regression, sums: &ClusterSums<f64>) -> WithinClusters {
        let (mut between, mut df) = (0.0, 0.0);
        for cluster in sums.each().filter(|cluster| cluster.rows > 1e-100) {
            let (sum, rows) = (cluster.further[0], cluster.rows);
            between += sum * sum / rows;
            df += 1.0 - regression.information.sparse_explained(cluster.outer, &cluster.in_block) / rows;
        }
        let (left, size) = (regression.df() - df, regression.rows() / sums.count() as f64);
        let f = between / df / ((regression.deviance - between).max(1e-16 * regression.deviance) / left);
        let test = match (df, left) {
            (..0.5, _) => Err("the model has a coefficient for each cluster".into()),
            (_, ..0.5) => Err("no two rows are in one cluster".into()),
            _ => Ok((Test { statistic: f, p_value: f_tail(f, df, left) }, (f - 1.0) / (f - 1.0 + size))),
        };
        WithinClusters { name: regression.design.input_names[self.input].spoken(), test }
    }
}

impl WithinClusters {
    pub fn test(&self) -> Result<Test, String> {
        self.test.clone().map(|(test, _)| test)
    }

    /// The verdict on independence, given the one that the order of the rows leads to.
    pub fn judge(&self, regression: &Regression, in_order: Outcome) -> Outcome {
        let (name, keep) = (&self.name, allowed_for(regression, |_| true));
        match (&self.test, in_order, keep) {
            (Ok((test, correlation)), _, Some(remedy)) if test.p_value < ALARM && test.statistic >= SLIGHT => {
                Outcome::Departs {
                    seen: format!(
                        "Rows with the same {name} have correlated residuals (about {}; {})",
                        number(*correlation, 2),
                        p_clause(test.p_value)
                    ),
                    matters: true,
                    remedy,
                }
            }
            (_, Outcome::Departs { seen, matters, .. }, Some((_, command))) => Outcome::Departs {
                seen,
                matters,
                remedy: (
                    format!(
                        "The clustered errors allow for that if it stays within each {name}; if not, use serial \
                         errors."
                    ),
                    command,
                ),
            },
            (Ok((test, _)), Outcome::Sound(_), _) if test.p_value < ALARM => Outcome::Sound(format!(
                "Rows with the same {name} are correlated ({}), but too slightly to matter.",
                p_clause(test.p_value)
            )),
            (Ok((test, _)), Outcome::Sound(seen), _) => Outcome::sound(
                regression,
                &format!("Rows with the same {name} are not clearly correlated. {seen}"),
                &[("The test within clusters", Some(*test))],
            ),
            (_, in_order, _) => in_order,
        }
    }
}

impl Fold for Clustering {
    type State = ClusterSums<f64>;

    fn name() -> String {
        "clustering".into()
    }

    fn start(&self) -> Self::State {
        ClusterSums::new(&self.evaluator.inverse, 1)
    }

    fn add(&self, sums: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let Misfit { coded, residuals, weights, .. } = self.evaluator.misfit::<f64>(block)?;
        let roots = weights.map_or(vec![1.0; block.len()], |weights| map(&weights, f64::sqrt));
        sums.add(&block.columns[self.input], &coded, &roots, &[product(&residuals, &roots)])
    }

    fn merge(&self, sums: &mut Self::State, later: Self::State) -> Result<()> {
        sums.merge(later)
    }
}

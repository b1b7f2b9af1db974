//! Rows with the same predictors, for the pure-error test of lack of fit.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::statistics::Test;
use crate::design::Family;
use crate::fit::{Evaluated, Regression, Sampling};
use crate::numeric::distributions::f_tail;
use crate::numeric::sort;

/// The most distinct combinations of the predictors that are tracked.
pub const MOST: usize = 100_000;

/// Σ w and Σ w e for each combination, by its hash, until there are too many.
#[derive(Serialize, Deserialize)]
pub struct Replicates(Option<HashMap<u64, [f64; 2]>>);

impl Default for Replicates {
    fn default() -> Self {
        Self(Some(HashMap::default()))
    }
}

impl Replicates {
    pub const TOO_MANY: Self = Self(None);

    pub fn are_too_many(&self) -> bool {
        self.0.is_none()
    }

    pub fn add(&mut self, hashes: &[u64], evaluated: &Evaluated) {
        self.extend(
            hashes
                .iter()
                .zip(&evaluated.roots)
                .zip(&evaluated.weighted)
                .map(|((&hash, root), e)| (hash, [root * root, root * e])),
        );
    }

    pub fn merge(&mut self, later: Self) {
        match later.0 {
            Some(later) => self.extend(later.into_iter()),
            None => self.0 = None,
        }
    }

    fn extend(&mut self, more: impl Iterator<Item = (u64, [f64; 2])>) {
        let Some(sums) = &mut self.0 else { return };
        more.for_each(|(hash, more)| crate::numeric::kernels::add_to(sums.entry(hash).or_default(), &more));
        self.0.take_if(|sums| sums.len() > MOST);
    }

    /// The test, and the share of the residual variance that is lack of fit.
    pub fn lack_of_fit(&self, regression: &Regression) -> Result<(Test, f64), String> {
        let (sse, rank, rows) = (regression.deviance, regression.rank() as f64, regression.rows());
        let sums = self.0.as_ref().ok_or_else(|| {
            format!("the predictors take more than {} distinct values", crate::words::count(MOST as u64))
        })?;
        let mut squares: Vec<_> =
            sums.values().map(|[weight, sum]| if *weight > 0.0 { sum * sum / weight } else { 0.0 }).collect();
        sort(&mut squares);
        let (lack, lack_df, pure_df) =
            (squares.iter().sum::<f64>(), sums.len() as f64 - rank, rows - sums.len() as f64);
        match (pure_df, lack_df) {
            (0.0, _) => Err("no two rows have the same predictors".into()),
            (_, ..1.0) => Err("the model has a coefficient for every combination of the predictors".into()),
            _ if events(regression).is_some_and(|events| events < 5.0 * sums.len() as f64) => {
                Err("there are too few events for each combination of the predictors".into())
            }
            _ if sse - lack <= 1e-12 * sse => Err("rows with the same predictors have the same response".into()),
            _ => {
                let f = lack / lack_df / ((sse - lack) / pure_df).max(f64::from(events(regression).is_some()));
                Ok((Test { statistic: f, p_value: f_tail(f, lack_df, pure_df) }, (f - 1.0) * lack_df / rows))
            }
        }
    }
}

/// The total of some counts, or the number of the rarer outcomes among some trials.
fn events(regression: &Regression) -> Option<f64> {
    let totals = regression.totals.responses.filter(|_| regression.sampling() != Some(Sampling::Fractions))?;
    match regression.family()? {
        Family::Gamma => None,
        Family::Binomial => Some(totals.sum.min(totals.weight - totals.sum)),
        _ => Some(totals.sum),
    }
}

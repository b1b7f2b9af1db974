//! Whether groups share a power, and whether they share their coefficients.

use serde::{Deserialize, Serialize};

use crate::data::threads;
use crate::design::{Family, Scale};
use crate::fit::{BOUND, Regression};
use crate::numeric::distributions::{chi2_tail, f_test};
use crate::numeric::finite;
use crate::numeric::search::minimum;

/// The tests across the groups that could be fitted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GroupTests {
    /// `None` unless λ is estimated in two groups or more.
    pub common_lambda: Option<CommonLambda>,
    /// `None` with fewer than two groups, or where predictors' powers are estimated.
    pub equal_coefficients: Option<EqualCoefficients>,
}

/// The likelihood-ratio test that all groups have one λ. Each keeps its own coefficients and σ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommonLambda {
    /// The shared power.
    pub estimate: f64,
    /// Twice the drop in log-likelihood from sharing it.
    pub lr: Option<f64>,
    /// The groups less one.
    pub df: u64,
    /// From χ².
    pub p_value: Option<f64>,
}

/// The F test of one model for all groups against one for each, at the shared power.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EqualCoefficients {
    /// The statistic.
    pub f: Option<f64>,
    /// How many coefficients the separate models add.
    pub df: u64,
    /// The separate models' residual degrees of freedom.
    pub df_residual: u64,
    /// The p-value.
    pub p_value: Option<f64>,
}

/// One model for the rows of all the groups.
pub struct Pooled {
    pub whole: Regression,
    /// The groups fitted again with the constants that it learned, where `center` or `scale` gave each its own.
    pub groups: Option<Vec<Regression>>,
}

pub fn group_tests(groups: &[&Regression], pooled: Option<&Pooled>, threads: usize) -> GroupTests {
    let common_lambda = common_lambda(groups, threads);
    let equal_coefficients = pooled.filter(|_| groups.len() > 1).map(|Pooled { whole: pooled, groups: alike }| {
        let groups = alike.as_ref().map_or(groups.to_vec(), |alike| alike.iter().collect());
        if pooled.glm.is_some() {
            return by_deviance(&groups, pooled);
        }
        let own_common = alike.as_ref().and_then(|_| self::common_lambda(&groups, threads));
        let lambda = own_common.as_ref().or(common_lambda.as_ref()).map_or(pooled.lambda(), |common| common.estimate);
        let unit = |fit: &Regression| Scale { lambda, ..fit.estimate.scale }.unit();
        let sse = |fit: &Regression| fit.deviance_at(lambda) * (unit(fit) / unit(pooled)).powi(2);
        let (apart, df_residual) = groups.iter().fold((0.0, 0.0), |(sum, df), fit| (sum + sse(fit), df + fit.df()));
        let df = (pooled.df() - df_residual).max(0.0);
        let (f, p_value) = f_test((sse(pooled) - apart).max(0.0) / df / (apart / df_residual), df, df_residual);
        EqualCoefficients { f, df: df as u64, df_residual: df_residual as u64, p_value }
    });
    GroupTests { common_lambda, equal_coefficients }
}

/// The analysis of deviance, in which each group keeps its own link's power and θ. It is scaled by the groups'
/// dispersion where that is estimated, or is more than their family's.
fn by_deviance(groups: &[&Regression], pooled: &Regression) -> EqualCoefficients {
    let total = |part: &dyn Fn(&Regression) -> f64| groups.iter().map(|fit| part(fit)).sum::<f64>();
    let has_theta = pooled.family() == Some(Family::NegativeBinomial);
    let misfit = |fit: &Regression| {
        if has_theta { -2.0 * fit.log_likelihood() } else { fit.glm.as_ref().map_or(f64::NAN, |glm| glm.deviance) }
    };
    let df_residual = total(&Regression::free_df);
    let df = (pooled.free_df() - df_residual).max(0.0) + if has_theta { groups.len() as f64 - 1.0 } else { 0.0 };
    let is_known = pooled.has_known_dispersion() && groups.iter().all(|fit| fit.overdispersion() == 0.0);
    let (dispersion, error_df) =
        if is_known { (1.0, f64::INFINITY) } else { (total(&|fit| fit.deviance) / df_residual, df_residual) };
    let (f, p_value) = f_test((misfit(pooled) - total(&misfit)).max(0.0) / df / dispersion, df, error_df);
    EqualCoefficients { f, df: df as u64, df_residual: df_residual as u64, p_value }
}

fn common_lambda(groups: &[&Regression], threads: usize) -> Option<CommonLambda> {
    let groups: Vec<_> = groups
        .iter()
        .filter(|fit| fit.has_estimated_lambda() && fit.deviance > 0.0 && fit.design.powers.is_empty())
        .collect();
    let df = groups.len().checked_sub(1).filter(|&df| df > 0)?;
    let least: Vec<_> = groups.iter().map(|fit| fit.profile().relative(fit.lambda())).collect();
    let deviance = |lambda: f64| -> f64 {
        let part = |(fits, least): (&[&&Regression], &[f64])| {
            fits.iter()
                .zip(least)
                .map(|(fit, least)| fit.rows() * (fit.profile().relative(lambda) / least).ln())
                .sum::<f64>()
        };
        threads::map(threads, groups.chunks(256).zip(least.chunks(256)), part).into_iter().sum()
    };
    let scanned =
        |step: usize| groups.iter().zip(&least).map(|(fit, least)| fit.rows() * (fit.scan[step].1 / least).ln()).sum();
    let scan: Vec<_> = (0..groups[0].scan.len()).map(|step| (groups[0].scan[step].0, scanned(step))).collect();
    let (estimate, lr) = minimum(deviance, &scan, 1e-7);
    Some(CommonLambda {
        estimate: estimate.clamp(-BOUND, BOUND),
        lr: finite(lr.max(0.0)),
        df: df as u64,
        p_value: finite(chi2_tail(lr, df as f64)),
    })
}

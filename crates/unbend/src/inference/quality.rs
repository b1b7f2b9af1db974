//! How well a model fits.

use serde::Serialize;

use crate::fit::Regression;
use crate::numeric::distributions::f_test;
use crate::numeric::finite;

/// How well a model fits. Sums of squares are on the coefficients' scale.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FitStatistics {
    /// The residual standard deviation.
    pub sigma: Option<f64>,
    /// The rows less the independent columns.
    pub df_residual: u64,
    /// The residual sum of squares.
    pub sse: Option<f64>,
    /// The share of the variation that is explained: about the mean, or about zero without an intercept.
    pub r_squared: Option<f64>,
    /// The same, adjusted for the number of columns.
    pub adj_r_squared: Option<f64>,
    /// The F statistic of all the terms together.
    pub f: Option<f64>,
    /// Its p-value.
    pub p_value: Option<f64>,
    /// That of the response in its original units, so that it compares across scales.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion, counting σ and each estimated power.
    pub aic: Option<f64>,
    /// Schwarz's criterion, counting the same.
    pub bic: Option<f64>,
    /// Those of a generalised model, which has no σ, SSE, R² or F.
    #[serde(flatten)]
    pub generalised: Option<DevianceStatistics>,
}

/// How well a generalised model fits.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DevianceStatistics {
    /// The residual deviance.
    pub deviance: f64,
    /// That of the intercept and any offsets alone.
    pub null_deviance: Option<f64>,
    /// Pearson's χ² over its degrees of freedom.
    pub dispersion: Option<f64>,
    /// The negative binomial's θ, in a variance of μ + μ²/θ, unless the counts are not overdispersed.
    pub theta: Option<f64>,
    /// The likeliest shape of a gamma response.
    pub shape: Option<f64>,
}

pub(super) fn statistics(regression: &Regression) -> FitStatistics {
    let (rows, df, unit) = (regression.rows(), regression.df(), regression.estimate.scale.unit());
    let (log_likelihood, parameters) = (regression.log_likelihood(), regression.parameters() as f64);
    let of_likelihood = FitStatistics {
        df_residual: df as u64,
        log_likelihood: finite(log_likelihood),
        aic: finite(2.0 * (parameters - log_likelihood)),
        bic: finite(rows.ln() * parameters - 2.0 * log_likelihood),
        ..Default::default()
    };
    if let Some(glm) = &regression.glm {
        let (deviance, null_deviance, shape) = (glm.deviance, glm.null_deviance, glm.shape);
        let (dispersion, theta) = (finite(regression.deviance / df), finite(1.0 / glm.conditional.alpha));
        return FitStatistics {
            generalised: Some(DevianceStatistics { deviance, null_deviance, dispersion, theta, shape }),
            ..of_likelihood
        };
    }
    let baseline = usize::from(regression.design.intercept);
    let total = regression.null_deviance();
    let model_df = (regression.information.rank() - baseline) as f64;
    let explained = match (model_df, regression.deviance) {
        (0.0, _) => 0.0,
        (_, 0.0) => total.0,
        _ => (total - regression.likelihood.deviance(regression.lambda())).0.max(0.0),
    };
    let varies =
        !regression.design.intercept || regression.totals.base.width() > 0.0 || !regression.design.offsets.is_empty();
    let total = if varies { explained + regression.deviance } else { f64::NAN };
    let (f, p_value) = f_test(explained / model_df / (regression.deviance / df), model_df, df);

    FitStatistics {
        sigma: finite(unit * regression.sigma()),
        sse: finite(unit * regression.deviance * unit),
        r_squared: finite(explained / total),
        adj_r_squared: finite(1.0 - regression.deviance / df / (total / (rows - baseline as f64))),
        f,
        p_value,
        ..of_likelihood
    }
}

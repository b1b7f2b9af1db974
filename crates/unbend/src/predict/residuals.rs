//! What predictions need from the fitted rows: the residuals' distribution and the largest leverage.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Spread;
use crate::fit::{Evaluator, Hat, Regression, Residuals};
use crate::numeric::kernels::{add_to, extent, map, sum, zip};

#[derive(Serialize, Deserialize)]
pub struct SummariseResiduals {
    pub evaluator: Evaluator,
    /// A spread that the fit did not allow for, by which the residuals are standardised.
    pub spread: Option<Arc<Spread>>,
    pub hat: Hat,
}

impl SummariseResiduals {
    /// The fold for the textbook's means alone, which need no leverage.
    pub fn for_means(regression: &Regression) -> Self {
        Self { evaluator: regression.evaluator(), spread: None, hat: Hat::Nothing }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ResidualSummary {
    /// Weighted, and on the working scale.
    pub residuals: Residuals,
    /// Of a row's predictors, whatever its weight.
    pub largest_leverage: f64,
    /// The sum of each numeric input. A model that was saved without them has none.
    #[serde(default)]
    pub input_sums: Vec<f64>,
}

impl Fold for SummariseResiduals {
    type State = ResidualSummary;

    fn name() -> String {
        "residuals".into()
    }

    fn start(&self) -> ResidualSummary {
        // Bins σ/32 wide, each with its mean and variance, give smearing to about 1e-10.
        ResidualSummary {
            residuals: Residuals::new(self.evaluator.rows() <= 1_000.0, self.evaluator.sigma(), 8),

            largest_leverage: 0.0,
            input_sums: vec![0.0; self.evaluator.design.input_names.len()],
        }
    }

    fn add(&self, summary: &mut ResidualSummary, block: &Block<'_>) -> Result<()> {
        let mut evaluated = self.evaluator.evaluate_with(block, self.hat)?;
        if let Some(spread) = &self.spread {
            let weights = spread.weights(None, Some(&spread.coded(block, true)?), block.len());
            evaluated.weighted = zip(&evaluated.weighted, &weights, |residual, weight| residual * weight.sqrt());
        }
        // A generalised model's family stands in for its residuals, and a row that it fits exactly has no weight to
        // divide by.
        if self.evaluator.glm.is_some() {
            evaluated.weighted.fill(0.0);
            evaluated.roots = map(&evaluated.roots, |root| if root > 0.0 { root } else { f64::NAN });
        }
        summary.residuals.add(&evaluated.weighted);
        for input in self.evaluator.design.all_predictors() {
            summary.input_sums[input] += sum(block.columns[input].numbers());
        }

        summary.largest_leverage = summary
            .largest_leverage
            .max(extent(&zip(&evaluated.leverages, &evaluated.roots, |leverage, root| leverage / (root * root))).high);
        Ok(())
    }

    fn merge(&self, summary: &mut ResidualSummary, later: ResidualSummary) -> Result<()> {
        summary.residuals.merge(&later.residuals);
        add_to(&mut summary.input_sums, &later.input_sums);

        summary.largest_leverage = summary.largest_leverage.max(later.largest_leverage);
        Ok(())
    }
}

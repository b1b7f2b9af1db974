//! What predictions need from the fitted rows: the residuals' distribution and the largest leverage.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Block, Fold};
use crate::model::{Residuals, Scorer};
use crate::numeric::kernels::{dot, extent, zip};

#[derive(Serialize, Deserialize)]
pub struct Survey(pub Scorer);

#[derive(Clone, Serialize, Deserialize)]
pub struct Surveyed {
    /// Weighted, and on the working scale.
    pub residuals: Residuals,
    pub sse: f64,
    /// Of a row's predictors, whatever its weight.
    pub largest_leverage: f64,
}

impl Fold for Survey {
    type State = Surveyed;

    fn name() -> String {
        "survey".into()
    }

    fn start(&self) -> Surveyed {
        // Bins σ/32 wide, each with its mean and variance, give smearing to about 1e-10.
        Surveyed {
            residuals: Residuals::new(self.0.df + self.0.rank <= 1_000.0, self.0.sigma(), 8),
            sse: 0.0,
            largest_leverage: 0.0,
        }
    }

    fn add(&self, surveyed: &mut Surveyed, block: &Block<'_>) -> Result<()> {
        let scored = self.0.score(block)?;
        surveyed.residuals.add(&scored.weighted);
        surveyed.sse += dot(&scored.weighted, &scored.weighted);
        surveyed.largest_leverage = surveyed
            .largest_leverage
            .max(extent(&zip(&scored.leverages, &scored.roots, |leverage, root| leverage / (root * root))).high);
        Ok(())
    }

    fn merge(&self, surveyed: &mut Surveyed, later: Surveyed) -> Result<()> {
        surveyed.residuals.merge(&later.residuals);
        surveyed.sse += later.sse;
        surveyed.largest_leverage = surveyed.largest_leverage.max(later.largest_leverage);
        Ok(())
    }
}

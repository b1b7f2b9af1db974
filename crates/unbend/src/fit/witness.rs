//! Noticing, during any pass, that the rows are no longer those that were fitted.

use serde::{Deserialize, Serialize};

use super::{Evaluator, Regression};
use crate::Result;
use crate::data::{Block, Fold};

/// Sums the squared residuals again.
#[derive(Serialize, Deserialize)]
pub struct Witness(pub Evaluator);

impl Fold for Witness {
    type State = f64;

    fn name() -> String {
        "witness".into()
    }

    fn start(&self) -> f64 {
        0.0
    }

    fn add(&self, sse: &mut f64, block: &Block<'_>) -> Result<()> {
        self.merge(sse, self.0.deviance_of(block)?)
    }

    fn merge(&self, sse: &mut f64, later: f64) -> Result<()> {
        *sse += later;
        Ok(())
    }
}

impl Regression {
    /// Whether residuals with this sum of squares can be the model's own.
    pub fn could_leave(&self, sse: f64) -> bool {
        (sse - self.deviance).abs()
            <= 1e-4 * self.deviance + 1e4 * self.likelihood.rounding_deviance(self.lambda()).max(0.0)
    }
}

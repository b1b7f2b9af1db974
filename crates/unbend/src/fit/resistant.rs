//! A resistant fit. Its model is held as least squares on the rows that were kept, which the checks and the spread of
//! the answers rest on, with the MM-estimate beside it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Estimate, Regression};
use crate::numeric::kernels::add_scaled;
use crate::numeric::{Dd, Real};

#[derive(Clone, Serialize, Deserialize)]
pub struct ResistantFit {
    /// The S-scale of the residuals, on the working scale.
    pub scale: f64,
    /// How fast a kept row's score changes with its fit, on average, where that of least squares is 1.
    pub slope: f64,
    /// The rows that are set aside, in increasing order.
    pub rows: Vec<u64>,
    /// Rows that would be too, but that their levels cannot do without. If there are any, the estimate is least
    /// squares on the kept rows.
    pub needed_rows: Vec<u64>,
    /// What least squares gives on all the rows: any estimated λ, and the coefficients as they are printed.
    pub plain_lambda: Option<f64>,
    pub plain_coefficients: Vec<Option<f64>>,
}

impl Regression {
    /// The fit whose coefficients and errors are shown, which is the MM-estimate if there is one.
    pub fn reported(&self) -> &Self {
        self.mm.as_deref().unwrap_or(self)
    }

    /// The rows that it sets aside, in increasing order.
    pub fn set_aside(&self) -> &[u64] {
        self.resistant.as_ref().map_or(&[], |own| &own.rows)
    }

    /// What is known of it, if it is itself an MM-estimate.
    pub fn as_mm(&self) -> Option<&ResistantFit> {
        self.resistant.as_deref().filter(|_| self.mm.is_none())
    }

    /// The same columns with the coefficients of an MM-estimate, which leave this deviance in the kept rows.
    pub fn with_mm_coefficients(&self, fit: Arc<ResistantFit>, coefficients: Vec<Dd>, deviance: f64) -> Self {
        let mut own = self.clone();
        (own.estimate.coefficients, own.deviance) = (coefficients, deviance);
        (own.resistant, own.mm, own.sandwich) = (Some(fit), None, None);
        own
    }

    /// Least squares on the kept rows, with its MM-estimate.
    pub fn beside(mut self, mm: Self) -> Self {
        (self.resistant, self.mm) = (mm.resistant.clone(), Some(Arc::new(mm)));
        self
    }

    /// The estimate at another power. An MM-estimate moves with the power as least squares on its rows does.
    pub fn estimate_at(&self, lambda: f64) -> Estimate {
        let mut estimate = self.likelihood.estimate_at(lambda);
        if self.as_mm().is_some() {
            add_scaled(&mut estimate.coefficients, Dd::ONE, &self.estimate.coefficients);
            add_scaled(&mut estimate.coefficients, -Dd::ONE, &self.likelihood.estimate_at(self.lambda()).coefficients);
        }
        estimate
    }
}

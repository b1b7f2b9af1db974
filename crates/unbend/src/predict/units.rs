//! The way from working values to the original units.

use serde::{Deserialize, Serialize};

use crate::design::{Inverse, Scale};
use crate::fit::Regression;
use crate::numeric::kernels::map;
use crate::{Error, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Units {
    pub scale: Scale,
    pub inverse: Inverse,
    /// Whether the response is transformed or has a family, and was never negative.
    pub is_never_negative: bool,
}

impl Units {
    pub fn of(regression: &Regression) -> Result<Self> {
        let response = &regression.design.response;
        let inverse = regression.back_transform().cloned().ok_or_else(|| {
            Error::new(format!(
                "{} is not monotone over the data, so its fits cannot be turned back into {}",
                response.label, response.original_label
            ))
            .with_hint("use a monotone transformation, such as yeojohnson()")
        })?;
        let units = Self { scale: regression.estimate.scale, inverse, is_never_negative: false };
        Ok(Self {
            is_never_negative: (regression.glm.is_some() || !units.is_linear())
                && regression.totals.original.low >= 0.0,
            ..units
        })
    }

    pub fn original(&self, working: &[f64]) -> Vec<f64> {
        self.inverse.apply(self.scale.invert(working))
    }

    /// Values in the original units, with none below 0 for a response that cannot be.
    pub fn limited(&self, values: Vec<f64>) -> Vec<f64> {
        if self.is_never_negative { map(&values, |value| if value < 0.0 { 0.0 } else { value }) } else { values }
    }

    pub fn is_linear(&self) -> bool {
        self.scale.family.is_none() && self.inverse.is_linear()
    }
}

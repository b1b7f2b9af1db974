//! The way from working values to the original units.

use serde::{Deserialize, Serialize};

use crate::design::{Inverse, Scale};
use crate::fit::Regression;
use crate::{Error, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Units {
    pub scale: Scale,
    pub inverse: Inverse,
}

impl Units {
    pub fn of(regression: &Regression) -> Result<Self> {
        let response = &regression.design.response;
        let inverse = regression.inverse().cloned().ok_or_else(|| {
            Error::new(format!(
                "{} is not monotone over the data, so its fits cannot be turned back into {}",
                response.label, response.original_label
            ))
            .with_hint("use a monotone transformation, such as yeojohnson()")
        })?;
        Ok(Self { scale: regression.estimate.scale, inverse })
    }

    pub fn original(&self, working: &[f64]) -> Vec<f64> {
        self.inverse.apply(self.scale.invert(working))
    }

    pub fn is_linear(&self) -> bool {
        self.scale.family.is_none() && self.inverse.is_linear()
    }
}

//! A row's weight: the user's own, over the variance that a model for the spread gives it.

use std::borrow::Cow;

use super::{Coded, Design, Spread};
use crate::Result;
use crate::data::Block;
use crate::numeric::elementary::exp;
use crate::numeric::kernels::{each, map, product};

impl Spread {
    /// The rows of its model matrix. Unless `strict`, a row that has none gets NaN.
    pub fn coded(&self, block: &Block<'_>, strict: bool) -> Result<Coded<f64>> {
        Ok(Coded::new(&self.design, &self.layout, &self.shift, self.design.rows(block, strict)?).0)
    }

    /// The same for new rows, unless they lack a column that it reads.
    pub fn coded_new(&self, block: &Block<'_>) -> Option<Coded<f64>> {
        let can_read = block.has_all(&self.design.predictors());
        can_read.then(|| self.coded(block, false).ok()).flatten()
    }

    /// The logarithm of each row's variance over σ².
    pub fn log_variances(&self, coded: &Coded<f64>) -> Vec<f64> {
        let logs = coded.times(|column| self.coefficients[column]);
        // The product keeps a value that is infinite from passing for one at the end of the range.
        if let Some(range) = self.range {
            map(&logs, |log| 0.0 * log + log.min(range.high).max(range.low))
        } else {
            logs
        }
    }

    /// Each row's `own` weight times σ² over its variance. That is NaN where the row has no values in `coded`.
    pub fn weights(&self, own: Option<&[f64]>, coded: Option<&Coded<f64>>, rows: usize) -> Vec<f64> {
        let Some(coded) = coded else { return vec![f64::NAN; rows] };
        let precisions = each!(&self.log_variances(coded), |log| exp(0.0 * log - log));
        if let Some(own) = own { product(own, &precisions) } else { precisions }
    }
}

impl Design {
    /// Whether the rows differ in their weights in the information.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some() || self.spread.is_some() || self.response.glm.is_some()
    }

    /// The weight of each fitted row, unless all are 1.
    pub fn weights_of<'a>(&self, block: &'a Block<'_>) -> Option<Cow<'a, [f64]>> {
        let own = self.weights.as_ref().map(|weights| weights.of(block));
        let Some(spread) = &self.spread else { return own };
        Some(spread.weights(own.as_deref(), spread.coded_new(block).as_ref(), block.len()).into())
    }
}

//! The cross-products of a weighted model's columns without its weights, which Breusch and Pagan's test needs.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Design;
use crate::fit::Regression;
use crate::moments::{Moments, Products, shifted_precisely};
use crate::numeric::{Dd, Real};

/// Sums the cross-products without the model's weights, in the precision `T`.
#[derive(Serialize, Deserialize)]
pub struct Unweighted<T>(Design, PhantomData<T>);

impl<T: Real> Unweighted<T> {
    /// The fold, if the regression was fitted in its precision.
    pub fn new(regression: &Regression) -> Option<Self> {
        (regression.information.is_precise() == T::PRECISE).then(|| Self(regression.design.clone(), PhantomData))
    }

    pub fn finish(regression: &Regression, products: Products<T>) -> Moments<Dd> {
        shifted_precisely(&regression.design, &regression.layout, regression.information.shift(), products)
    }
}

impl<T: Real> Fold for Unweighted<T> {
    type State = Products<T>;

    fn name() -> String {
        format!("unweighted {}", T::PRECISE)
    }

    fn start(&self) -> Products<T> {
        Products::new(&self.0, false)
    }

    fn add(&self, products: &mut Products<T>, block: &Block<'_>) -> Result<()> {
        products.add(&self.0, &self.0.rows(block, true)?, None, None, None)
    }

    fn merge(&self, products: &mut Products<T>, later: Products<T>) -> Result<()> {
        products.merge(&self.0, later)
    }
}

//! The cross-products of a fitted model's columns under other weights.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Design;
use crate::fit::Regression;
use crate::moments::{Moments, Products};
use crate::numeric::{Dd, Real};

/// The moments about the model's own shifts.
pub fn moments<T: Real>(regression: &Regression, mut products: Products<T>) -> Moments<Dd> {
    let Regression { design, layout, information, .. } = regression;
    let shifts = design.dense.iter().map(|&monomial| information.shift()[layout.monomials[monomial].first]);
    products.reshift(design, &std::iter::once(0.0).chain(shifts).collect::<Vec<_>>());
    let Moments { shift, gram, weight, sums, .. } = Moments::new(&products, design, layout);
    let (gram, sums) = (gram.converted(T::wide), sums.into_iter().map(T::wide).collect());
    Moments { shift, gram, weight: weight.wide(), sums, extra: Default::default(), bins: Default::default() }
}

/// Sums the cross-products without the model's weights, in the precision `T`.
#[derive(Serialize, Deserialize)]
pub struct Unweighted<T>(Design, PhantomData<T>);

impl<T: Real> Unweighted<T> {
    /// The fold, if the regression was fitted in its precision.
    pub fn new(regression: &Regression) -> Option<Self> {
        (regression.information.is_precise() == T::PRECISE).then(|| Self(regression.design.clone(), PhantomData))
    }

    pub fn finish(regression: &Regression, products: Products<T>) -> Moments<Dd> {
        moments(regression, products)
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

//! The cross-products of a fitted model's columns under other weights.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Block, Fold};
use crate::design::{Design, Layout};
use crate::fit::Regression;
use crate::moments::{Moments, Products};
use crate::numeric::{Dd, Real};

/// The moments about these shifts of a design's columns.
pub fn shifted<T: Real>(design: &Design, layout: &Layout, shift: &[f64], mut products: Products<T>) -> Moments<T> {
    let shifts = design.dense.iter().map(|&monomial| shift[layout.monomials[monomial].first]);
    products.reshift(design, &std::iter::once(0.0).chain(shifts).collect::<Vec<_>>());
    Moments::new(&products, design, layout)
}

/// The same in double-double.
pub fn moments<T: Real>(design: &Design, layout: &Layout, shift: &[f64], products: Products<T>) -> Moments<Dd> {
    let Moments { shift, gram, weight, sums, .. } = shifted(design, layout, shift, products);
    let (gram, sums) = (gram.converted(T::wide), sums.into_iter().map(T::wide).collect());
    Moments {
        shift,
        gram,
        weight: weight.wide(),
        sums,
        extra: Default::default(),
        bins: crate::moments::BinSums::default().into(),
    }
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
        moments(&regression.design, &regression.layout, regression.information.shift(), products)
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

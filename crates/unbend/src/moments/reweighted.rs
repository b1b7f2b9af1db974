//! The cross-products of a fitted model's columns under other weights.

use super::{BinSums, Moments, Products};
use crate::design::{Design, Layout};
use crate::numeric::{Dd, Real};

/// The moments about these shifts of a design's columns.
pub fn shifted<T: Real>(design: &Design, layout: &Layout, shift: &[f64], mut products: Products<T>) -> Moments<T> {
    let shifts = design.dense.iter().map(|&monomial| shift[layout.monomials[monomial].first]);
    products.reshift(design, &std::iter::once(0.0).chain(shifts).collect::<Vec<_>>());
    Moments::new(&products, design, layout)
}

/// The same in double-double.
pub fn shifted_precisely<T: Real>(
    design: &Design,
    layout: &Layout,
    shift: &[f64],
    products: Products<T>,
) -> Moments<Dd> {
    let Moments { shift, gram, weight, sums, .. } = shifted(design, layout, shift, products);
    let (gram, sums) = (gram.converted(T::wide), sums.into_iter().map(T::wide).collect());
    Moments { shift, gram, weight: weight.wide(), sums, extra: Default::default(), bins: BinSums::default().into() }
}

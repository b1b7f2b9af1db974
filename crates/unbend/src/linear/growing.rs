//! A Cholesky factor that gains and loses columns at its end, with the effects of each on several responses.

use super::cholesky::is_clear_pivot;
use crate::numeric::Real;
use crate::numeric::kernels::{dot, packed, vectorised};
use crate::numeric::triangular::forward;

#[derive(Default)]
pub struct Growing<T> {
    /// A packed lower triangle, with the reciprocals of its diagonal, or 0 for a column that is aliased.
    lower: Vec<T>,
    /// For each column, its orthogonal effect on each response.
    effects: Vec<Vec<T>>,
}

impl<T: Real> Growing<T> {
    /// Adds a column and returns its effects, unless it is aliased or what is new in it is under `floor`.
    ///
    /// `products` are those with the columns before it and then with itself, and `effects` those with the responses.
    pub fn push(&mut self, mut products: Vec<T>, mut effects: Vec<T>, floor: f64) -> Option<&[T]> {
        let last = self.effects.len();
        forward(&self.lower, &mut products[..last], 0);
        vectorised! {
        for (&entry, earlier) in products.iter().zip(&self.effects) {
        effects.iter_mut().zip(earlier).for_each(|(effect, &earlier)| *effect -= entry * earlier);
        }
        }
        let pivot = products[last] - dot(&products[..last], &products[..last]);
        // Twice the digits tell a pivot from rounding at the square of the share.
        let reach = if T::PRECISE { 1e-10 } else { 1.0 };
        let is_new = is_clear_pivot(pivot.rounded(), reach * products[last].rounded()) && pivot.rounded() > floor;
        products[last] = if is_new { T::ONE / pivot.root() } else { T::ZERO };
        effects.iter_mut().for_each(|effect| *effect = *effect * products[last]);
        self.lower.extend(products);
        self.effects.push(effects);
        is_new.then(|| &self.effects[last][..])
    }

    /// Keeps the first so many columns.
    pub fn truncate(&mut self, columns: usize) {
        self.lower.truncate(packed(columns, 0));
        self.effects.truncate(columns);
    }

    pub fn rank(&self) -> usize {
        (0..self.effects.len()).filter(|&column| self.lower[packed(column, column)].rounded() != 0.0).count()
    }
}

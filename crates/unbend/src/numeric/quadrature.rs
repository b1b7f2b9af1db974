//! Summing smooth functions over many values, from the functions' values at a few Chebyshev-Lobatto nodes.

use std::f64::consts::PI;
use std::sync::LazyLock;

use super::kernels::{dot, each, extent, map};
use super::{Extent, fused};

const STEPS: usize = 23;
pub const POINTS: usize = STEPS + 1;

/// The matrix that takes values at the nodes to Chebyshev coefficients. It is symmetric.
static TRANSFORM: LazyLock<[[f64; POINTS]; POINTS]> = LazyLock::new(|| {
    let half = |index: usize| if index.is_multiple_of(STEPS) { 0.5 } else { 1.0 };
    let entry =
        |j: usize, k: usize| 2.0 * half(j) * half(k) * (PI * (j * k) as f64 / STEPS as f64).cos() / STEPS as f64;
    std::array::from_fn(|j| std::array::from_fn(|k| entry(j, k)))
});

/// The nodes, from the high end of `span` to the low one.
pub fn nodes(span: Extent) -> Vec<f64> {
    (0..POINTS).map(|node| span.along(0.5 + 0.5 * (PI * node as f64 / STEPS as f64).cos())).collect()
}

/// Each Chebyshev polynomial over `span`, at all of `values`.
pub fn polynomials(values: &[f64], span: Extent) -> Vec<Vec<f64>> {
    let (middle, scale) = (span.along(0.5), if span.width() > 0.0 { 2.0 / span.width() } else { 0.0 });
    let mut all = vec![vec![1.0; values.len()], map(values, |value| (value - middle) * scale)];
    for degree in 2..POINTS {
        let mut next = all[degree - 2].clone();
        super::kernels::vectorised! {
            for ((next, &last), &place) in next.iter_mut().zip(&all[degree - 1]).zip(&all[1]) {
                *next = fused(2.0 * place, last, -*next);
            }
        }
        all.push(next);
    }
    all
}

/// Each node's weight in a sum, given the same sum of each polynomial.
pub fn weights(moments: &[f64]) -> Vec<f64> {
    TRANSFORM.iter().map(|row| dot(row, moments)).collect()
}

/// Whether the polynomial through these values at the nodes follows their function, to within `noise` or nine digits.
pub fn is_resolved(values: &[f64], noise: f64) -> bool {
    let size = extent(&each!(values, |value| value.abs())).high;
    dot(&TRANSFORM[STEPS], values).abs() + dot(&TRANSFORM[STEPS - 1], values).abs() <= 1e-9 * size + noise
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nodes_sum_a_smooth_function_and_know_a_kink() {
        let values: Vec<_> = (0..500).map(|step| f64::from(step).sqrt().sin() * 3.0).collect();
        let span = extent(&values);
        let moments: Vec<f64> = polynomials(&values, span).iter().map(|own| own.iter().sum()).collect();
        let smooth = map(&nodes(span), f64::exp);
        let direct: f64 = values.iter().map(|value| value.exp()).sum();
        assert!((dot(&weights(&moments), &smooth) / direct - 1.0).abs() < 1e-12);
        assert!(is_resolved(&smooth, 0.0) && !is_resolved(&map(&nodes(span), f64::abs), 0.0));
    }
}

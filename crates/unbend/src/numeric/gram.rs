//! The cross-products of columns.

use pulp::{Arch, Simd, WithSimd};

use super::Dd;
use super::fused::{HAS_FUSED, product_error};
use super::kernels::{packed, prefetch};

/// [`Real::add_gram`](super::Real::add_gram) in tiles of 4 by 3 sums, which fill the sixteen vector registers of AVX2.
pub fn add_tiled_gram(left: &[&[f64]], right: &[&[f64]], out: &mut [f64], next: &[&[f64]]) {
    struct Tiles<'a>(&'a [&'a [f64]], &'a [&'a [f64]], &'a mut [f64], &'a [&'a [f64]]);
    impl WithSimd for Tiles<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(left, right, out, next) = self;
            // The fetching is spread over the tiles, since memory could not keep up with each of them.
            let (mut pairs, mut turns) = (next.chunks(2), (0..=left.len() / 16).cycle());
            let mut fetched = || turns.next().filter(|&turn| turn == 0).and_then(|_| pairs.next());
            // From the bottom up, so that a band of under four rows is the shortest one.
            for bottom in (0..left.len()).rev().step_by(4) {
                let [a, own] = [left, right].map(|side| [0, 1, 2, 3].map(|i| side[bottom.saturating_sub(i)]));
                for (row, sums) in (0..=bottom).rev().zip(tile::<S, 4>(simd, a, own, fetched())) {
                    for (column, sum) in (0..=bottom).rev().zip(sums).skip(bottom - row) {
                        out[packed(row, column)] += sum;
                    }
                }
                let top = bottom.saturating_sub(3);
                for side in (0..top).step_by(3) {
                    let b = [0, 1, 2].map(|j| right[side + j]);
                    for (row, sums) in (0..=bottom).rev().zip(tile(simd, a, b, fetched())) {
                        for (column, sum) in (side..top).zip(sums) {
                            out[packed(row, column)] += sum;
                        }
                    }
                }
            }
        }
    }
    Arch::new().dispatch(Tiles(left, right, out, next));
}

/// The sum of the products of each column of `left` with each of `right`, by the columns of `left`.
pub fn cross_products(left: &[&[f64]], right: &[&[f64]]) -> Vec<f64> {
    struct Tiles<'a>(&'a [&'a [f64]], &'a [&'a [f64]]);

    impl WithSimd for Tiles<'_> {
        type Output = Vec<f64>;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
            let Self(left, right) = self;
            let mut out = vec![0.0; left.len() * right.len()];
            // A band of the right side's columns stays in the cache while the left side's go past it.
            for band in (0..right.len()).step_by(48) {
                for top in (0..left.len()).step_by(4) {
                    let a = [0, 1, 2, 3].map(|i| left[(left.len() - 1).min(top + i)]);
                    for side in (band..right.len().min(band + 48)).step_by(3) {
                        let b = [0, 1, 2].map(|j| right[(right.len() - 1).min(side + j)]);
                        for (row, sums) in (top..left.len()).zip(tile(simd, a, b, None)) {
                            for (column, sum) in (side..right.len()).zip(sums) {
                                out[row * right.len() + column] = sum;
                            }
                        }
                    }
                }
            }
            out
        }
    }
    Arch::new().dispatch(Tiles(left, right))
}

/// The sum of the products of each of `a` with each of `b`. A square tile lies on the diagonal, so only its upper half
/// is worked out. Meanwhile as many values are `fetched` from the start of one or two other columns.
#[inline(always)]
fn tile<S: Simd, const N: usize>(simd: S, a: [&[f64]; 4], b: [&[f64]; N], fetched: Option<&[&[f64]]>) -> [[f64; N]; 4] {
    let (steps, is_wanted) = (a[0].len() / S::F64_LANES, |i: usize, j: usize| N < 4 || i <= j);
    let (mut wide_a, mut wide_b) = ([&[][..]; 4], [&[][..]; N]);
    for i in 0..4 {
        wide_a[i] = &S::as_simd_f64s(a[i]).0[..steps];
    }
    for j in 0..N {
        wide_b[j] = &S::as_simd_f64s(b[j]).0[..steps];
    }
    let fetched = fetched.map(|pair| [pair[0], pair[pair.len() - 1]]);
    let mut sums = [[simd.splat_f64s(0.0); N]; 4];
    for step in 0..steps {
        if let Some(fetched) = fetched {
            fetched.into_iter().for_each(|column| prefetch(column, (step + 1) * S::F64_LANES - 1));
        }
        for i in 0..4 {
            for j in 0..N {
                if is_wanted(i, j) {
                    sums[i][j] = simd.mul_add_e_f64s(wide_a[i][step], wide_b[j][step], sums[i][j]);
                }
            }
        }
    }
    let mut totals = [[0.0; N]; 4];
    for i in 0..4 {
        for j in 0..N {
            totals[i][j] = simd.reduce_sum_f64s(sums[i][j]);
        }
    }
    for row in steps * S::F64_LANES..a[0].len() {
        for i in 0..4 {
            for j in 0..N {
                totals[i][j] += a[i][row] * b[j][row];
            }
        }
    }
    totals
}

/// [`Real::add_gram`](super::Real::add_gram) with each lane's rounding errors gathered apart (Ogita, Rump and Oishi's
/// Dot2).
pub fn add_compensated_gram(left: &[&[Dd]], right: &[&[Dd]], out: &mut [Dd]) {
    type Halves = (Vec<f64>, Vec<f64>);
    struct Dots<'a>(&'a [Halves], &'a [Halves], &'a mut [Dd]);
    impl WithSimd for Dots<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(left, right, out) = self;
            for (row, a) in left.iter().enumerate() {
                for (column, b) in right[..=row].iter().enumerate() {
                    let [a_high, a_low, b_high, b_low] = [&a.0, &a.1, &b.0, &b.1].map(|half| S::as_simd_f64s(half).0);
                    let (mut sum, mut error) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
                    for ((&a_high, &a_low), (&b_high, &b_low)) in a_high.iter().zip(a_low).zip(b_high.iter().zip(b_low))
                    {
                        let product = simd.mul_f64s(a_high, b_high);
                        let lost = product_errors(simd, a_high, b_high);
                        let lost = simd.mul_add_e_f64s(a_low, b_high, simd.mul_add_e_f64s(a_high, b_low, lost));
                        let next = simd.add_f64s(sum, product);
                        let taken = simd.sub_f64s(next, sum);
                        let dropped = simd
                            .add_f64s(simd.sub_f64s(sum, simd.sub_f64s(next, taken)), simd.sub_f64s(product, taken));
                        (sum, error) = (next, simd.add_f64s(error, simd.add_f64s(dropped, lost)));
                    }
                    let lanes: &[f64] = pulp::bytemuck::cast_slice(std::slice::from_ref(&sum));
                    let total =
                        lanes.iter().fold(Dd(simd.reduce_sum_f64s(error), 0.0), |total, &lane| total + Dd(lane, 0.0));
                    out[packed(row, column)] += total;
                }
            }
        }
    }
    let split = |columns: &[&[Dd]]| -> Vec<Halves> {
        let half = |column: &[Dd], part: fn(&Dd) -> f64| {
            let mut half = Vec::with_capacity(column.len() + 8);
            half.extend(column.iter().map(part));
            half.resize(column.len().next_multiple_of(8), 0.0);
            half
        };
        columns.iter().map(|column| (half(column, |value| value.0), half(column, |value| value.1))).collect()
    };
    let left_halves = split(left);
    let right_halves = (!std::ptr::eq(left, right)).then(|| split(right));
    Arch::new().dispatch(Dots(&left_halves, right_halves.as_ref().unwrap_or(&left_halves), out));
}

/// [`product_error`] in each lane.
#[inline(always)]
fn product_errors<S: Simd>(simd: S, mut a: S::f64s, b: S::f64s) -> S::f64s {
    if HAS_FUSED {
        return simd.mul_add_f64s(a, b, simd.neg_f64s(simd.mul_f64s(a, b)));
    }
    let lanes: &mut [f64] = pulp::bytemuck::cast_slice_mut(std::slice::from_mut(&mut a));
    for (a, &b) in lanes.iter_mut().zip(pulp::bytemuck::cast_slice::<_, f64>(&[b])) {
        *a = product_error(*a, b);
    }
    a
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::Real;

    #[test]
    fn gram_matches_plain_sums_at_every_tile_edge() {
        for (rows, width) in [(1, 1), (7, 3), (19, 5), (64, 13)] {
            let columns: Vec<Vec<f64>> =
                (0..width).map(|j| (0..rows).map(|i| ((i * 7 + j * j) % 11) as f64).collect()).collect();
            let slices: Vec<&[f64]> = columns.iter().map(Vec::as_slice).collect();
            let wide: Vec<_> = slices.iter().map(|&column| Dd::widen(column.into())).collect();
            let wide: Vec<&[Dd]> = wide.iter().map(|column| &**column).collect();
            let (mut fast, mut precise) = (vec![0.0; packed(width, 0)], vec![Dd::ZERO; packed(width, 0)]);
            f64::add_gram(&slices, &slices, &mut fast);
            Dd::add_gram(&wide, &wide, &mut precise);
            for (i, j) in (0..width).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let want: f64 = columns[i].iter().zip(&columns[j]).map(|(a, b)| a * b).sum();
                assert_eq!((fast[packed(i, j)], precise[packed(i, j)].0), (want, want));
            }
        }
    }
}

//! Adding rows to the binned sums of the dense columns, which is most of the work of a Box-Cox fit.

use std::cell::Cell;

use super::bins::{Binned, Powers, Running};
use crate::numeric::Real;
use crate::numeric::kernels::{prefetch, vectorised};

/// How many rows are added at a time. Their powers fill half of the vector registers.
const TOGETHER: usize = 4;

/// Adds the weighted `columns` to the `sums` of their rows' bins. The first column holds the weights, and the last is
/// room for w δ⁸. They lie a `stride` apart, which is a multiple of [`TOGETHER`].
///
/// Storing the sums is what takes the time, so meanwhile the rows that start at each of `next` are fetched.
pub fn add_binned<T: Real>(
    sums: &mut [Running<T>],
    columns: &mut [T],
    stride: usize,
    Binned { bins, deltas, .. }: &mut Binned<T>,
    next: &[&[T]],
) {
    let (rows, width) = (bins.len(), columns.len() / stride);
    // Meanwhile the last rows are made up with ones that have no weight.
    let padded = rows.next_multiple_of(TOGETHER);
    bins.resize(padded, 0);
    deltas.resize(padded, T::ZERO);
    columns.chunks_exact_mut(stride).for_each(|column| column[rows..padded].fill(T::ZERO));
    let (weights, highest) = columns.split_at_mut((width - 1) * stride);
    vectorised! {
        for ((highest, &weight), &delta) in highest.iter_mut().zip(&*weights).zip(&*deltas) {
            let fourth = (delta * delta) * (delta * delta);
            *highest = weight * (fourth * fourth);
        }
    }
    let powers = Powers::new();
    let runs = bins.as_chunks::<TOGETHER>().0.iter().zip(deltas.as_chunks::<TOGETHER>().0);
    // Rows that go together may share a bin.
    let (sums, columns) = (Cell::from_mut(sums).as_slice_of_cells(), columns.as_chunks::<TOGETHER>().0);
    vectorised! {
        // The kernel's own copies stay in registers.
        let (sums, columns, width, step, next) = (sums, columns, width, stride / TOGETHER, next);
        for (run, (bins, deltas)) in runs.enumerate() {
            // Two runs share a cache line. The last value of each two reaches every line, however they are aligned.
            if run % 2 == 0 {
                next.iter().for_each(|source| prefetch(source, (run + 2) * TOGETHER - 1));
            }
            let (mut own, mut series) = ([sums; TOGETHER], [Running::default(); TOGETHER]);
            for row in 0..TOGETHER {
                (own[row], series[row]) = (&sums[bins[row] as usize * width..][..width], powers.of(deltas[row]));
            }
            for column in 0..width {
                for (row, value) in columns[column * step + run].into_iter().enumerate() {
                    let mut sum = own[row][column].get();
                    sum.add(value, &series[row]);
                    own[row][column].set(sum);
                }
            }
        }
    }
    bins.truncate(rows);
    deltas.truncate(rows);
}

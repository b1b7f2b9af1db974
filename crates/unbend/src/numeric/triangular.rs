//! Solving with a packed lower triangle L, which holds the reciprocals of its diagonal.

use super::Real;
use super::kernels::{add_scaled, inline_dot, packed, vectorised};

/// How many right-hand sides are solved together, in the lanes of vectors, so that L is read once for all of them.
pub const PANEL: usize = 32;

/// Replaces `values` by L⁻¹ times them. Those before `start` are solved already.
pub fn forward<T: Real>(lower: &[T], values: &mut [T], start: usize) {
    vectorised! {
        for i in start..values.len() {
            let row = &lower[packed(i, 0)..][..=i];
            values[i] = (values[i] - inline_dot(&row[..i], &values[..i])) * row[i];
        }
    }
}

/// [`forward`] for a right-hand side in each lane. All are zero before the row `first`, where `panel` starts.
pub fn forward_panel<T: Real>(lower: &[T], first: usize, panel: &mut [[T; PANEL]]) {
    vectorised! {
        for i in 0..panel.len() {
            let (row, mut left) = (&lower[packed(first + i, first)..][..=i], panel[i]);
            for (&entry, solved) in row.iter().zip(&panel[..i]) {
                for lane in 0..PANEL {
                    left[lane] = left[lane].plus_product(-entry, solved[lane]);
                }
            }
            for lane in 0..PANEL {
                panel[i][lane] = left[lane] * row[i];
            }
        }
    }
}

/// The columns of L⁻¹, for L of `size` rows, one after another.
pub fn inverse_columns<T: Real>(lower: &[T], size: usize) -> Vec<T> {
    let mut columns = vec![T::ZERO; size * size];
    for (first, columns) in (0..).step_by(PANEL).zip(columns.chunks_mut(PANEL * size.max(1))) {
        let mut panel = vec![[T::ZERO; PANEL]; size - first];
        panel.iter_mut().take(PANEL).enumerate().for_each(|(lane, row)| row[lane] = T::ONE);
        forward_panel(lower, first, &mut panel);
        for (lane, column) in columns.chunks_exact_mut(size).enumerate() {
            column[first..].iter_mut().zip(&panel).for_each(|(entry, row)| *entry = row[lane]);
        }
    }
    columns
}

/// Replaces `values` by L⁻ᵀ times them.
pub fn backward<T: Real>(lower: &[T], values: &mut [T]) {
    for i in (0..values.len()).rev() {
        let value = values[i] * lower[packed(i, i)];
        values[i] = value;
        add_scaled(&mut values[..i], -value, &lower[packed(i, 0)..][..i]);
    }
}

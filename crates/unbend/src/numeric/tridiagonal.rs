//! Householder's reduction of a small symmetric matrix, in loops that use the vector instructions.

use super::fused;
use super::kernels::{combination, dot, vectorised};

/// The diagonal, and the sizes of the entries beside it, of a tridiagonal matrix with the eigenvalues of the symmetric
/// one whose `rows` are given.
pub fn tridiagonal(mut rows: Vec<Vec<f64>>) -> [Vec<f64>; 2] {
    let (mut diagonal, mut beside) = (Vec::new(), Vec::new());
    while let Some(mut axis) = rows.pop() {
        let size = rows.len();
        diagonal.push(axis[size]);
        axis.truncate(size);
        let length = dot(&axis, &axis).sqrt();
        let Some(last) = axis.last_mut() else { break };
        beside.push(length);
        // The reflection I − vv'/half takes the row to a multiple of its last unit vector.
        let half = length * (length + last.abs());
        *last += length.copysign(*last);
        if !half.is_normal() {
            continue;
        }
        let terms: Vec<_> = axis.iter().zip(&rows).map(|(entry, row)| (entry / half, &row[..size])).collect();
        let mut image = combination(size, &terms);
        let along = dot(&image, &axis) / (2.0 * half);
        vectorised! {
            image.iter_mut().zip(&axis).for_each(|(image, &axis)| *image -= along * axis);
            for (row, (&own_axis, &own_image)) in rows.iter_mut().zip(axis.iter().zip(&image)) {
                for (entry, (&axis, &image)) in row.iter_mut().zip(axis.iter().zip(&image)) {
                    *entry = fused(-own_axis, image, fused(-own_image, axis, *entry));
                }
            }
        }
    }
    [diagonal, beside]
}

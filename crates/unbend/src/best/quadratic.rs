//! A quadratic over the cube from −1 to 1, and its highest point there.

use nalgebra::{DMatrix, DVector};

/// g'x + x'Hx/2.
pub struct Quadratic {
    slopes: DVector<f64>,
    curvatures: DMatrix<f64>,
}

/// Up to this many coordinates, every face of the cube is tried.
pub const EXACT: usize = 16;

impl Quadratic {
    /// The points whose heights determine one: the centre, each axis's two ends, and a corner for each two axes.
    pub fn stencil(size: usize) -> Vec<Vec<f64>> {
        let at = |moves: &[(usize, f64)]| {
            let mut point = vec![0.0; size];
            moves.iter().for_each(|&(axis, by)| point[axis] = by);
            point
        };
        let ends = (0..size).flat_map(|axis| [at(&[(axis, 1.0)]), at(&[(axis, -1.0)])]);
        let corners = (0..size)
            .flat_map(|first| (0..first).map(move |second| (first, second)))
            .map(|(first, second)| at(&[(first, 1.0), (second, 1.0)]));
        std::iter::once(at(&[])).chain(ends).chain(corners).collect()
    }

    /// The one through these heights, less that at the centre.
    pub fn through(size: usize, heights: &[f64]) -> Self {
        let end = |axis: usize, side: usize| heights[1 + 2 * axis + side] - heights[0];
        let curvature = |a: usize, b: usize| match (a.max(b), a.min(b)) {
            _ if a == b => end(a, 0) + end(a, 1),
            (first, second) => {
                heights[1 + 2 * size + first * (first - 1) / 2 + second] - heights[0] - end(a, 0) - end(b, 0)
            }
        };
        Self {
            slopes: DVector::from_fn(size, |axis, _| 0.5 * (end(axis, 0) - end(axis, 1))),
            curvatures: DMatrix::from_fn(size, size, curvature),
        }
    }

    pub fn at(&self, point: &[f64]) -> f64 {
        let point = DVector::from_column_slice(point);
        point.dot(&(&self.slopes + 0.5 * &self.curvatures * &point))
    }

    /// Whether it has one peak, so that any climb ends at its highest point.
    pub fn is_concave(&self) -> bool {
        self.curvatures.symmetric_eigenvalues().max() <= 1e-12 * self.curvatures.amax()
    }

    /// The top of the climb from `start` that maximises one coordinate after another.
    pub fn climbed(&self, start: &[f64]) -> Vec<f64> {
        let mut point = DVector::from_column_slice(start);
        for _ in 0..20_000 {
            let before = point.clone();
            for axis in 0..point.len() {
                let bend = self.curvatures[(axis, axis)];
                let slope = self.slopes[axis] + self.curvatures.column(axis).dot(&point) - bend * point[axis];
                point[axis] = if bend < 0.0 { (-slope / bend).clamp(-1.0, 1.0) } else { 1f64.copysign(slope) };
            }
            if (&point - before).amax() < 1e-13 {
                break;
            }
        }
        point.as_slice().to_vec()
    }

    /// Its highest point. That lies at a corner, or is the peak of some face along which it is concave, so all those
    /// are tried.
    pub fn highest(&self) -> Vec<f64> {
        let size = self.slopes.len();
        let mut best = (vec![0.0; size], 0.0);
        for face in 0..1u32 << size {
            let (free, pinned): (Vec<_>, Vec<_>) = (0..size).partition(|axis| face >> axis & 1 == 1);
            let Some(factor) = (-self.curvatures.select_rows(&free).select_columns(&free)).cholesky() else { continue };
            // Gray's code pins one coordinate at a time to its other end, which moves the peak by a fixed amount.
            let peak_for = |mut point: DVector<f64>, slopes: &DVector<f64>| {
                let solved = factor.solve(&(slopes + &self.curvatures * &point).select_rows(&free));
                free.iter().zip(&solved).for_each(|(&axis, &value)| point[axis] = value);
                point
            };
            let mut point = peak_for(
                DVector::from_fn(size, |axis, _| if face >> axis & 1 == 1 { 0.0 } else { -1.0 }),
                &self.slopes,
            );
            let moves: Vec<_> = pinned
                .iter()
                .map(|&own| {
                    peak_for(DVector::from_fn(size, |axis, _| 2.0 * f64::from(axis == own)), &DVector::zeros(size))
                })
                .collect();
            for corner in 1..=1u32 << pinned.len() {
                if free.iter().all(|&axis| point[axis].abs() <= 1.0) {
                    let height = self.at(point.as_slice());
                    if height > best.1 {
                        best = (point.as_slice().to_vec(), height);
                    }
                }
                let next = corner.trailing_zeros() as usize;
                if let Some(moved) = moves.get(next) {
                    point.axpy(-point[pinned[next]], moved, 1.0);
                }
            }
        }
        best.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::scatter;

    #[test]
    fn no_point_of_a_fine_grid_is_above_the_highest() {
        for seed in 0..60 {
            let heights: Vec<_> = (0..10)
                .map(|index| {
                    (scatter(seed * 10 + index) % 1000) as f64 + if index == 0 { 8.0 * seed as f64 } else { 0.0 }
                })
                .collect();
            let own = Quadratic::through(3, &heights);
            let (highest, place) = (own.at(&own.highest()), |step: u32| f64::from(step % 11) / 5.0 - 1.0);
            assert!(
                (0..1331).all(|node| own.at(&[place(node), place(node / 11), place(node / 121)]) <= highest + 1e-9)
            );
            Quadratic::stencil(3)
                .iter()
                .zip(&heights)
                .for_each(|(point, height)| assert!((own.at(point) + heights[0] - height).abs() < 1e-9));
        }
    }
}

//! Roots and minima of functions that are costly to evaluate.

use nalgebra::{DMatrix, DVector};

/// A point and the function's value there.
pub type Probe = (f64, f64);

/// Two points of opposite sign, which close in on a root by Chandrupatla's (1997) mix of inverse quadratics and
/// bisection.
#[derive(Clone, Copy)]
pub struct Bracket {
    a: Probe,
    b: Probe,
    step: f64,
    /// Whether that step comes from an inverse quadratic, and so is about as long as the error in `a`.
    is_interpolated: bool,
}

impl Bracket {
    /// No search takes more steps than this.
    pub const STEPS: usize = 200;

    pub fn new(a: Probe, b: Probe) -> Self {
        let secant = a.1 / (a.1 - b.1);
        Self { a, b, step: if secant > 0.0 && secant < 1.0 { secant } else { 0.5 }, is_interpolated: false }
    }

    pub fn best(&self) -> Probe {
        if self.a.1.abs() < self.b.1.abs() { self.a } else { self.b }
    }

    /// The point to try next, unless the best is within `tolerance` of the root.
    pub fn next(&self, tolerance: f64) -> Option<f64> {
        let (Self { a, b, step, is_interpolated }, best) = (*self, self.best());
        let least = (tolerance + 2.0 * f64::EPSILON * best.0.abs()) / (b.0 - a.0).abs();
        // The least of all values marks a level stretch, which says nothing of how near its end is.
        let is_near = is_interpolated && step.abs() < least && best == a && a.1.abs() > f64::MIN_POSITIVE;
        (best.1 != 0.0 && least < 0.5 && !is_near).then(|| a.0 + step.clamp(least, 1.0 - least) * (b.0 - a.0))
    }

    pub fn narrow(&mut self, new: Probe) {
        let c = if (new.1 < 0.0) == (self.a.1 < 0.0) { self.a } else { std::mem::replace(&mut self.b, self.a) };
        let (a, b) = (new, self.b);
        let (across, up) = ((a.0 - b.0) / (c.0 - b.0), (a.1 - b.1) / (c.1 - b.1));
        let is_interpolated = up * up < across && (1.0 - up).powi(2) < 1.0 - across;
        let step = if is_interpolated {
            a.1 / (b.1 - a.1) * c.1 / (b.1 - c.1) + (c.0 - a.0) / (b.0 - a.0) * a.1 / (c.1 - a.1) * b.1 / (c.1 - b.1)
        } else {
            0.5
        };
        *self = Self { a, b, step, is_interpolated };
    }
}

/// A root between two points of opposite sign.
pub fn root(mut function: impl FnMut(f64) -> f64, a: Probe, b: Probe, tolerance: f64) -> f64 {
    let mut bracket = Bracket::new(a, b);
    for _ in 0..Bracket::STEPS {
        let Some(x) = bracket.next(tolerance) else { break };
        bracket.narrow((x, function(x)));
    }
    bracket.best().0
}

/// The lowest point over `grid`'s span: the best grid point, refined between its neighbours.
pub fn minimum(mut function: impl FnMut(f64) -> f64, grid: &[Probe], tolerance: f64) -> Probe {
    const GOLDEN: f64 = 0.381_966_011_250_105;
    let at = (0..grid.len()).min_by(|&i, &j| grid[i].1.total_cmp(&grid[j].1)).unwrap_or(0);
    let (left, mut best, right) = (grid[at.saturating_sub(1)], grid[at], grid[(at + 1).min(grid.len() - 1)]);
    let (mut low, mut high) = (left.0, right.0);
    if best.0 == low || best.0 == high {
        let x = best.0 + tolerance.max(1e-3) * if best.0 == low { 1.0 } else { -1.0 };
        let inward = (x, function(x));
        if inward.1 >= best.1 {
            return best;
        }
        best = inward;
    }
    // Brent's method: parabolas through the three best points, and golden sections when those stall.
    let (mut second, mut third) = if left.1 < right.1 { (left, right) } else { (right, left) };
    let (mut step, mut earlier_step) = (high - low, high - low);
    for _ in 0..100 {
        if (best.0 - low).max(high - best.0) <= 2.0 * tolerance {
            break;
        }
        let parabolic = vertex(second, best, third) - best.0;
        let room = if best.0 - low > high - best.0 { low - best.0 } else { high - best.0 };
        if parabolic.abs() < 0.5 * earlier_step.abs() && (low..high).contains(&(best.0 + parabolic)) {
            (earlier_step, step) = (step, parabolic);
        } else {
            (earlier_step, step) = (room, GOLDEN * room);
        }
        let x = best.0 + if step.abs() < tolerance { tolerance.copysign(room) } else { step };
        let new = (x, function(x));
        if new.1 < best.1 {
            *(if x < best.0 { &mut high } else { &mut low }) = best.0;
            (third, second, best) = (second, best, new);
        } else {
            *(if x < best.0 { &mut low } else { &mut high }) = x;
            if new.1 < second.1 {
                (third, second) = (second, new);
            } else if new.1 < third.1 {
                third = new;
            }
        }
    }
    best
}

/// Where the parabola through three points turns.
pub fn vertex(a: Probe, b: Probe, c: Probe) -> f64 {
    let (left, right) = ((b.0 - a.0) * (b.1 - c.1), (b.0 - c.0) * (b.1 - a.1));
    b.0 - 0.5 * ((b.0 - a.0) * left - (b.0 - c.0) * right) / (left - right)
}

/// A local minimum within ±`bound` in each coordinate, by damped Newton steps on finite differences.
pub fn descend(mut function: impl FnMut(&[f64]) -> f64, start: &[f64], bound: f64, tolerance: f64) -> (Vec<f64>, f64) {
    const PROBE: f64 = 2e-4;
    let size = start.len();
    let (mut point, mut value) = (start.to_vec(), function(start));
    for _ in 0..if size == 0 { 0 } else { 60 } {
        let mut moved = |steps: &[(usize, f64)]| {
            let mut point = point.clone();
            steps.iter().for_each(|&(axis, step)| point[axis] += step);
            function(&point) - value
        };
        let sides: Vec<_> = (0..size).map(|i| (moved(&[(i, PROBE)]), moved(&[(i, -PROBE)]))).collect();
        let mut slope = DVector::from_fn(size, |i, _| (sides[i].0 - sides[i].1) / (2.0 * PROBE));
        let pinned: Vec<_> = (0..size).map(|i| point[i].abs() >= bound && slope[i] * point[i] < 0.0).collect();
        let mut curvature = DMatrix::identity(size, size);
        for i in 0..size {
            if pinned[i] {
                slope[i] = 0.0;
                continue;
            }
            curvature[(i, i)] = (sides[i].0 + sides[i].1) / (PROBE * PROBE);
            for j in (0..i).filter(|&j| !pinned[j]) {
                curvature[(i, j)] = (moved(&[(i, PROBE), (j, PROBE)]) - sides[i].0 - sides[j].0) / (PROBE * PROBE);
            }
        }
        if !(slope.iter().chain(&curvature).all(|entry| entry.is_finite())) {
            break;
        }
        // Taking each eigenvalue's size turns a saddle into a way down; the floor caps the step at 1.
        let eigen = curvature.symmetric_eigen();
        let along =
            eigen.eigenvectors.tr_mul(&slope).zip_map(&eigen.eigenvalues, |g, c| -g / c.abs().max(g.abs()).max(1e-12));
        let mut step = eigen.eigenvectors * along;
        let converged = step.amax() < tolerance.sqrt();
        let mut improved = false;
        while !improved && step.amax() > tolerance {
            let trial: Vec<_> = point.iter().zip(&step).map(|(x, step)| (x + step).clamp(-bound, bound)).collect();
            let trial_value = function(&trial);
            improved = trial_value < value;
            if improved {
                (point, value) = (trial, trial_value);
            }
            step /= 3.0;
        }
        if converged || !improved {
            break;
        }
    }
    (point, value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_known_roots_and_minima() {
        assert!((root(|x| x * x * x - 2.0, (0.0, -2.0), (5.0, 123.0), 1e-14) - 2f64.cbrt()).abs() < 1e-13);
        let bowl = |x: f64| x.exp() - 2.0 * x;
        let grid = [-1.0, 0.0, 1.0, 2.0].map(|x| (x, bowl(x)));
        assert!((minimum(bowl, &grid, 1e-8).0 - 2f64.ln()).abs() < 1e-6);
        let (point, _) =
            descend(|p| (p[0] - 1.0).powi(2) + 5.0 * (p[1] - p[0] * p[0]).powi(2), &[-1.0, 2.0], 5.0, 1e-9);
        assert!((point[0] - 1.0).abs() < 1e-5 && (point[1] - 1.0).abs() < 1e-5);
    }
}

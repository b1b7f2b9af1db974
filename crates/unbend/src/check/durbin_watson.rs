//! The Durbin-Watson test: the statistic is e'Ae / e'e, where A takes differences between neighbours.

use std::f64::consts::PI;

use nalgebra::{Complex, DMatrix};

use super::statistics::Test;
use crate::fit::{Evaluated, Regression};
use crate::numeric::distributions::normal_cdf;
use crate::numeric::kernels::{combination, dot};
use crate::numeric::tridiagonal::tridiagonal;

/// With the rows in memory and up to this many columns, the statistic's mean and variance are exact. Under 100 rows its
/// whole distribution is.
pub const EXACT_WIDTH: usize = 100;

/// The statistic's distribution where the errors are independent.
pub struct DurbinWatson {
    /// The basis of the model matrix, where the rows are few enough for the exact distribution.
    exact: Option<DMatrix<f64>>,
    mean: f64,
    variance: f64,
}

impl DurbinWatson {
    /// `all` holds every row, if they were kept; `neighbours` is the sum of the hat matrix's entries between
    /// neighbours.
    pub fn new(regression: &Regression, all: Option<&Evaluated>, neighbours: f64) -> Result<Self, String> {
        let (rows, df) = (regression.rows(), regression.df());
        if df < 2.0 {
            return Err("it needs 2 residual degrees of freedom".into());
        }
        let basis =
            all.filter(|_| regression.layout.width <= EXACT_WIDTH).map(|evaluated| basis(regression, evaluated));
        // The traces of MA and (MA)², where M makes residuals.
        let (trace, square_trace) = match &basis {
            Some(basis) => {
                let differenced = differenced(basis);
                let inner = basis.tr_mul(&differenced);
                (
                    2.0 * (rows - 1.0) - inner.trace(),
                    6.0 * rows - 8.0 - 2.0 * differenced.norm_squared() + inner.norm_squared(),
                )
            }
            None => {
                let trace = 2.0 * df * (1.0 - 1.0 / rows) + 2.0 * neighbours;
                (trace, trace * trace / df + 2.0 * df * df / rows)
            }
        };
        let variance = 2.0 * (square_trace - trace * trace / df) / (df * (df + 2.0));
        Ok(Self { exact: basis.filter(|_| rows < 100.0), mean: trace / df, variance })
    }

    /// The same without the exact distribution, if the normal one leaves no verdict on this statistic in doubt.
    pub fn roughly_for(mut self, statistic: f64) -> Self {
        self.exact.take_if(|_| (statistic - self.mean).powi(2) < 2.0 * self.variance);
        self
    }

    pub fn test(&self, statistic: f64) -> Test {
        let below = match &self.exact {
            Some(basis) => exact_cdf(basis, statistic),
            None => normal_cdf(-(statistic - self.mean).abs() / self.variance.sqrt()),
        };
        Test { statistic, p_value: (2.0 * below.min(1.0 - below)).clamp(0.0, 1.0) }
    }

    /// The correlation of neighbouring errors that a statistic suggests. Residuals have some even where errors do not.
    pub fn correlation(&self, statistic: f64) -> f64 {
        1.0 - statistic / self.mean
    }
}

/// An orthonormal basis of the weighted model matrix.
fn basis(regression: &Regression, evaluated: &Evaluated) -> DMatrix<f64> {
    let mut matrix = DMatrix::zeros(evaluated.coded.rows, regression.layout.width);
    for (row, root) in evaluated.roots.iter().enumerate() {
        evaluated.coded.row(row).into_iter().for_each(|(column, value)| matrix[(row, column)] = root * value);
    }
    let aliased: Vec<_> = regression.information.aliases().iter().map(|alias| alias.column).collect();
    matrix.remove_columns_at(&aliased).qr().q()
}

/// A times `matrix`.
fn differenced(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    let last = matrix.nrows() - 1;
    DMatrix::from_fn(last + 1, matrix.ncols(), |i, j| {
        2.0 * matrix[(i, j)] - matrix[(i.saturating_sub(1), j)] - matrix[(last.min(i + 1), j)]
    })
}

/// P(e'(A − d)e < 0), by Imhof's (1961) inversion of the characteristic function. That is a determinant, which a
/// recurrence gives once the matrix is tridiagonal, so no eigenvalue is needed.
fn exact_cdf(basis: &DMatrix<f64>, statistic: f64) -> f64 {
    const STEP: f64 = 0.06;
    // With B = A − d and the basis Q, this is (I − QQ')B(I − QQ').
    let applied = differenced(basis) - basis * statistic;
    let half = &applied - basis * basis.tr_mul(&applied) / 2.0;
    let (size, pairs) = (basis.nrows(), [(basis, &half), (&half, basis)]);
    let row = |i: usize| {
        let terms = pairs.iter().flat_map(|(left, right)| {
            right.as_slice().chunks(size).enumerate().map(move |(column, values)| (-left[(i, column)], values))
        });
        let mut row = combination(size, &terms.collect::<Vec<_>>());
        row[i] += 2.0 - statistic;
        [i.saturating_sub(1), (i + 1).min(size - 1)].into_iter().for_each(|neighbour| row[neighbour] -= 1.0);
        row
    };
    let [diagonal, beside] = tridiagonal((0..size).map(row).collect());
    let unit = (8.0 / (dot(&diagonal, &diagonal) + 2.0 * dot(&beside, &beside))).sqrt();
    // With u = sinh s the integrand is even and dies away, and the midpoint rule converges geometrically.
    let integrand = |step: i32| {
        let s = (f64::from(step) + 0.5) * STEP;
        let u = unit * s.sinh();
        // The determinant of I + iu × the matrix, with a count of its turns about zero, since half of its whole angle
        // is needed.
        let (mut earlier, mut last, mut turns) = (Complex::new(0.0, 0.0), Complex::new(1.0f64, 0.0), 0.0);
        for (entry, link) in diagonal.iter().zip(std::iter::once(&0.0).chain(&beside)) {
            (earlier, last) = (last, last * Complex::new(1.0, u * entry) + earlier * (u * link).powi(2));
            if last.re < 0.0 && earlier.im.is_sign_negative() != last.im.is_sign_negative() {
                turns += earlier.im.signum();
            }
            if last.re.abs() + last.im.abs() > 1e35 {
                return None;
            }
        }
        let angle = last.im.atan2(last.re) / 2.0 + PI * turns;
        Some(angle.sin() / (last.re.hypot(last.im).sqrt() * s.tanh()))
    };
    0.5 - STEP * (0..450).map_while(integrand).sum::<f64>() / PI
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With two degrees of freedom, the statistic lies between two eigenvalues as the squared sine of a uniform angle
    /// does.
    #[test]
    fn the_exact_distribution_is_the_arcsine_law_on_two_degrees_of_freedom() {
        for rows in [3, 8, 40] {
            let entry = |i: usize, j: usize| crate::numeric::scatter((i * rows + j) as u64) as i64 as f64;
            let whole = DMatrix::from_fn(rows, rows, entry).qr().q();
            let (basis, rest) = (whole.columns(2, rows - 2).into_owned(), whole.columns(0, 2).into_owned());
            let ends = rest.tr_mul(&differenced(&rest)).symmetric_eigenvalues();
            for share in [0.001f64, 0.3, 0.5, 0.97] {
                let below = exact_cdf(&basis, ends.min() + share * (ends.max() - ends.min()));
                assert!((below - 2.0 / PI * share.sqrt().asin()).abs() < 1e-9, "{rows} {share} {below}");
            }
        }
    }
}

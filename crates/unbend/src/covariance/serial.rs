//! The long-run covariance of scores that are correlated in the order of the rows (Newey and West 1987).
//!
//! The work is on orthonormal columns, where plain `f64` serves however ill-conditioned the model's own are.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::windows::Windows;
use crate::data::MISSING;
use crate::design::Coded;
use crate::moments::Bordered;
use crate::numeric::Real;
use crate::numeric::kernels::{combination, dot, packed, product};

/// The number of lags where none is given. Prewhitening takes out most of the dependence, and these mend the rest.
pub fn default_lags(rows: u64) -> u64 {
    (rows as f64).sqrt() as u64 / 4
}

#[derive(Serialize, Deserialize)]
pub struct SerialSums {
    scores: Windows,
    /// For prewhitening, each row with the one before: the columns, the residual and the powers' scores.
    neighbours: Option<Windows>,
}

/// The columns of `rows` made orthonormal by `triangle`, the Cholesky factor of their cross-products.
pub fn orthonormal<T: Real>(rows: Coded<T>, triangle: &[T], width: usize) -> Vec<Vec<f64>> {
    let mut columns = vec![vec![T::ZERO; rows.rows]; width];
    rows.dense.into_iter().for_each(|(column, values)| columns[column] = values);
    for (places, values) in &rows.sparse {
        for (row, &place) in places.iter().enumerate().filter(|(_, place)| **place != MISSING) {
            columns[place as usize][row] = values[row];
        }
    }
    for column in 0..width {
        let (entries, reciprocal) = (&triangle[packed(column, 0)..][..column], triangle[packed(column, column)]);
        let factors = entries.iter().map(|&entry| -entry * reciprocal).chain([reciprocal]);
        let terms: Vec<_> = factors.zip(columns.iter().map(Vec::as_slice)).collect();
        columns[column] = combination(rows.rows, &terms);
    }
    columns.into_iter().map(|values| T::round_all(values.into()).into_owned()).collect()
}

/// The covariance of the scores of the model's own columns, from that of the orthonormal ones, and its product with
/// the first power's score.
pub fn in_own_columns<T: Real>(covariance: &DMatrix<f64>, triangle: &[T], width: usize) -> (Bordered<T>, Vec<T>) {
    let row = |i: usize| {
        let mut row = triangle[packed(i, 0)..][..=i].to_vec();
        row[i] = if row[i].rounded() == 0.0 { T::ZERO } else { T::ONE / row[i] };
        row
    };
    let rows: Vec<_> = (0..width).map(row).collect();
    let times = |column: usize| {
        let values = T::widen(covariance.column(column).as_slice().to_vec().into());
        rows.iter().map(|row| dot(row, &values)).collect::<Vec<_>>()
    };
    let (halves, mut meat): (Vec<_>, _) = ((0..width).map(times).collect(), Bordered::zeros(width, 0..0));
    for i in 0..width {
        let half: Vec<_> = halves.iter().map(|half| half[i]).collect();
        (0..=i).for_each(|j| meat.set(i, j, dot(&rows[j], &half)));
    }
    (meat, if covariance.ncols() > width { times(width) } else { Vec::new() })
}

impl SerialSums {
    pub fn new(width: usize, powers: usize, lags: usize, is_prewhitened: bool) -> Self {
        Self {
            scores: Windows::new(width + powers, lags + 1, is_prewhitened),
            neighbours: is_prewhitened.then(|| Windows::new(width + 1 + powers, 1, true)),
        }
    }

    /// Adds the next rows: their weighted orthonormal `columns`, their weighted `residuals` and their powers' scores.
    pub fn add(&mut self, mut columns: Vec<Vec<f64>>, residuals: Vec<f64>, powers: Vec<Vec<f64>>) {
        self.scores
            .add(&columns.iter().map(|column| product(column, &residuals)).chain(powers.iter().cloned()).collect());
        if let Some(neighbours) = &mut self.neighbours {
            columns.extend(std::iter::once(residuals).chain(powers));
            neighbours.add(&columns);
        }
    }

    pub fn merge(&mut self, later: &Self) {
        self.scores.merge(&later.scores);
        self.neighbours.iter_mut().zip(&later.neighbours).for_each(|(own, later)| own.merge(later));
    }

    /// The covariance of the summed scores and, with prewhitening, its degrees of freedom.
    ///
    /// Prewhitening (Andrews and Monahan 1992) takes from each row's scores what the row before predicts. With errors
    /// whose neighbours have the correlation ρ, that is ρ times the columns' own autoregression, which unlike a free
    /// one does not grow noisy with their number.
    pub fn finish(self, width: usize, rows: f64, lags: f64) -> (DMatrix<f64>, Option<f64>) {
        let scores = self.scores.finish();
        let Some(neighbours) = self.neighbours.map(Windows::finish) else { return (scores, None) };
        let (size, lag) = (scores.nrows() / 2, neighbours.nrows() / 2);
        let of_columns = neighbours.view((0, lag), (width, width));
        // Residuals are less correlated than errors, by about this much for each smooth column that was fitted.
        let correlation = |series: usize, smooth: f64| {
            let seen = neighbours[(series, lag + series)] / neighbours[(series, series)];
            Some(seen + (smooth * (1.0 + seen) + 2.0 * seen) / rows)
                .filter(|own| own.is_finite())
                .unwrap_or(0.0)
                .clamp(-0.97, 0.97)
        };
        let (rho, mut predicted) = (correlation(width, of_columns.trace()), DMatrix::zeros(size, size));
        predicted.view_mut((0, 0), (width, width)).copy_from(&(of_columns * rho));
        (width..size).for_each(|power| predicted[(power, power)] = correlation(power + 1, 1.0));
        // Far from the estimate a power's scores can overflow, and must not spread to the others as 0 × ∞.
        let is_usable = |series: usize| scores[(series % size, series % size)].is_finite();
        let usable = scores.map_with_location(|i, j, entry| if is_usable(i) && is_usable(j) { entry } else { 0.0 });
        let recolouring = (DMatrix::identity(size, size) - &predicted)
            .try_inverse()
            .expect("its eigenvalues are at least 0.03 from zero");
        let mut filter = DMatrix::zeros(size, 2 * size);
        filter.view_mut((0, 0), (size, size)).copy_from(&recolouring);
        filter.view_mut((0, size), (size, size)).copy_from(&-(recolouring * predicted));
        // The logarithm of the estimate has about this variance, from the kernel and from ρ.
        let noise = (4.0 * lags / 3.0 + 4.0 * (1.0 + rho) / (1.0 - rho)) / rows;
        (&filter * usable * filter.transpose(), Some((2.0 / noise).round().max(2.0)))
    }
}

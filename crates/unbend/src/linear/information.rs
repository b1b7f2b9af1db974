//! The information matrix X'WX of a fit, factored. Every estimator ends in one.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Alias, Cholesky, Meat};
use crate::data::threads;
use crate::moments::{Bordered, Moments};
use crate::numeric::kernels::dot;
use crate::numeric::triangular::PANEL;
use crate::numeric::{Dd, Real};

/// The matrix, with its precision hidden. Its columns are the model's, each less its shift.
pub trait Information: Send + Sync {
    fn is_precise(&self) -> bool;
    fn rank(&self) -> usize;
    fn aliases(&self) -> &[Alias];
    fn shift(&self) -> &[f64];
    /// The sum of the weights.
    fn weight(&self) -> f64;
    /// A column's weighted mean and its sum of squares about it.
    fn column_spread(&self, column: usize) -> (f64, f64);
    /// A column's weighted sum of squares.
    fn diagonal(&self, column: usize) -> f64 {
        let (mean, squares) = self.column_spread(column);
        squares + mean * mean * self.weight()
    }

    /// (X'WX)⁻¹v.
    fn solve(&self, v: &[Dd]) -> Vec<Dd>;
    /// v'(X'WX)⁻¹v.
    fn explained(&self, v: &[Dd]) -> f64;
    /// The same for each of many.
    fn each_explained(&self, vectors: &[Vec<f64>]) -> Vec<f64>;
    /// The same for a v that is given for the outer columns, and is zero in all but some of the large factor's.
    fn sparse_explained(&self, outer: &[f64], in_block: &[(usize, f64)]) -> f64;
    /// (X'WX)⁻¹.
    fn inverse(&self) -> &Arc<Bordered<Dd>>;
    /// (X'WX)⁻¹M(X'WX)⁻¹, with the same entries as [`Self::inverse`].
    fn sandwich(&self, meat: &Meat, threads: usize) -> Bordered<Dd>;
    /// The Cholesky factor of the whole matrix in the order of its columns: a packed lower triangle, with the
    /// reciprocals of its diagonal.
    fn triangle(&self) -> Vec<Dd>;
    /// The rank and the log-determinant of the columns that `keep` holds for.
    fn part(&self, keep: &dyn Fn(usize) -> bool) -> (usize, f64);
    /// The coefficients of the columns that `keep` holds for that come nearest to 1 in every row.
    fn fit_of_constant(&self, keep: &dyn Fn(usize) -> bool) -> Vec<f64>;

    fn factorisation(&self) -> Factorisation;
}

/// Moments in either precision.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stored {
    Double(Moments<f64>),
    DoubleDouble(Moments<Dd>),
}

impl Stored {
    pub fn new<T: Real>(moments: Moments<T>) -> Self {
        either(moments, Self::Double, Self::DoubleDouble)
    }

    /// Whether the parts fit together and a layout of `size` columns, as those read from a file may not.
    pub fn is_consistent(&self, size: usize) -> bool {
        match self {
            Self::Double(own) => own.is_consistent(size),
            Self::DoubleDouble(own) => own.is_consistent(size),
        }
    }

    pub fn factored(self) -> Arc<dyn Information> {
        match self {
            Self::Double(own) => Arc::new(Factored::new(own)),
            Self::DoubleDouble(own) => Arc::new(Factored::new(own)),
        }
    }
}

/// Factored moments in either precision.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Factorisation {
    Double(Factored<f64>),
    DoubleDouble(Factored<Dd>),
}

impl Factorisation {
    /// Whether the parts fit together and a layout of `size` columns, as those read from a file may not.
    pub fn is_consistent(&self, size: usize) -> bool {
        match self {
            Self::Double(own) => own.moments.is_consistent(size) && own.cholesky.fits(&own.moments.gram),
            Self::DoubleDouble(own) => own.moments.is_consistent(size) && own.cholesky.fits(&own.moments.gram),
        }
    }

    pub fn into_information(self) -> Arc<dyn Information> {
        match self {
            Self::Double(factored) => Arc::new(factored),
            Self::DoubleDouble(factored) => Arc::new(factored),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Factored<T: Real> {
    pub moments: Moments<T>,
    pub cholesky: Cholesky<T>,
    #[serde(skip)]
    inverse: OnceLock<Arc<Bordered<Dd>>>,
}

impl<T: Real> Factored<T> {
    pub fn new(mut moments: Moments<T>) -> Self {
        /// Up to this width it is cheap to factor again in the order written, so that the aliased columns are R's.
        const REORDERED: usize = 700;
        let mut cholesky = Cholesky::new(&moments, &|_| true);
        if !moments.gram.block.is_empty()
            && moments.gram.size <= REORDERED
            && cholesky.aliases.iter().any(|alias| !alias.depends_on.is_empty())
        {
            moments.gram = moments.gram.without_block();
            cholesky = Cholesky::new(&moments, &|_| true);
        }
        Self { moments, cholesky, inverse: OnceLock::new() }
    }
}

fn narrowed<T: Real>(values: &[Dd]) -> Vec<T> {
    values.iter().map(|&value| T::narrow(value)).collect()
}

impl<T: Real> Information for Factored<T> {
    fn is_precise(&self) -> bool {
        T::PRECISE
    }

    fn rank(&self) -> usize {
        self.cholesky.rank
    }

    fn aliases(&self) -> &[Alias] {
        &self.cholesky.aliases
    }

    fn shift(&self) -> &[f64] {
        &self.moments.shift
    }

    fn weight(&self) -> f64 {
        self.moments.weight.rounded()
    }

    fn column_spread(&self, column: usize) -> (f64, f64) {
        let mean = self.moments.sums[column] / self.moments.weight;
        (mean.rounded(), (self.moments.gram.get(column, column) - mean * self.moments.sums[column]).rounded().max(0.0))
    }

    fn solve(&self, v: &[Dd]) -> Vec<Dd> {
        self.cholesky.solve(&self.moments.gram, &narrowed(v)).into_iter().map(T::wide).collect()
    }

    fn explained(&self, v: &[Dd]) -> f64 {
        self.cholesky.explained(&self.moments.gram, &narrowed(v)).rounded()
    }

    fn each_explained(&self, vectors: &[Vec<f64>]) -> Vec<f64> {
        let of_panel = |some: &[Vec<f64>]| {
            let some: Vec<_> = some.iter().map(|v| T::widen(v.into())).collect();
            self.cholesky.panel_explained(&self.moments.gram, &some)
        };
        vectors.chunks(PANEL).flat_map(of_panel).map(T::rounded).collect()
    }

    fn sparse_explained(&self, outer: &[f64], in_block: &[(usize, f64)]) -> f64 {
        let in_block = in_block.iter().map(|&(column, value)| (column, T::of(value)));
        let (effects, block) =
            self.cholesky.sparse_effects(&self.moments.gram, T::widen(outer.into()).into_owned(), in_block);
        (block + dot(&effects, &effects)).rounded()
    }

    fn inverse(&self) -> &Arc<Bordered<Dd>> {
        self.inverse.get_or_init(|| Arc::new(self.cholesky.inverse(&self.moments.gram)))
    }

    fn sandwich(&self, meat: &Meat, threads: usize) -> Bordered<Dd> {
        let (gram, inverse, meat) = (&self.moments.gram, self.inverse(), meat.scaled::<T>(1.0));
        let (count, mut sandwich) = (gram.outer_count(), Bordered::zeros(gram.size, gram.block.clone()));
        let column = |place: usize| {
            let bread: Vec<_> = (0..gram.size).map(|row| T::narrow(inverse.row(row)[place])).collect();
            self.cholesky.solve(gram, &meat.times(&bread))
        };
        for (place, column) in
            threads::map(if count > 50 { threads } else { 1 }, 0..count, column).into_iter().enumerate()
        {
            column.into_iter().enumerate().for_each(|(row, entry)| sandwich.border[row * count + place] = entry);
        }
        // A level's coefficient is its mean response less its mean columns times the other coefficients. Its variance
        // follows from theirs, so that no level needs a solve of its own.
        for (index, (row, &reciprocal)) in gram.block.clone().zip(self.cholesky.block_reciprocals()).enumerate() {
            let sums = gram.row(row);
            let used = gram.outer().zip(sums).filter(|(_, sum)| sum.rounded() != 0.0);
            let through_others =
                used.fold(T::ZERO, |total, (other, &sum)| total + sum * dot(sandwich.row(other), sums));
            sandwich.diagonal[index] = reciprocal
                * (reciprocal * (meat.entries.get(row, row) - through_others)
                    - T::of(2.0) * dot(sums, sandwich.row(row)));
        }
        sandwich.converted(T::wide)
    }

    fn triangle(&self) -> Vec<Dd> {
        let is_kept = |column| self.aliases().iter().all(|alias| alias.column != column);
        let whole = (!self.moments.gram.block.is_empty()).then(|| {
            Cholesky::new(&Moments { gram: self.moments.gram.without_block(), ..self.moments.clone() }, &is_kept)
        });
        whole.as_ref().unwrap_or(&self.cholesky).triangle().iter().map(|entry| entry.wide()).collect()
    }

    fn part(&self, keep: &dyn Fn(usize) -> bool) -> (usize, f64) {
        let anew = (!(0..self.moments.gram.size).all(keep)).then(|| Cholesky::new(&self.moments, keep));
        let cholesky = anew.as_ref().unwrap_or(&self.cholesky);
        (cholesky.rank, cholesky.log_determinant)
    }

    fn fit_of_constant(&self, keep: &dyn Fn(usize) -> bool) -> Vec<f64> {
        T::round_all(Cholesky::new(&self.moments, keep).solve(&self.moments.gram, &self.moments.sums).into())
            .into_owned()
    }

    fn factorisation(&self) -> Factorisation {
        either(self.clone(), Factorisation::Double, Factorisation::DoubleDouble)
    }
}

/// Wraps a value that is of one of two types, one for each precision.
fn either<A: Any, B: Any, R>(value: impl Any, double: fn(A) -> R, double_double: fn(B) -> R) -> R {
    match (Box::new(value) as Box<dyn Any>).downcast() {
        Ok(value) => double(*value),
        Err(value) => double_double(*value.downcast().expect("there are two precisions")),
    }
}

//! A block's rows of the model matrix, with a factor's columns held sparsely.

use std::borrow::Cow;
use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::{Design, DesignRows, Layout, unseen_level};
use crate::data::MISSING;
use crate::numeric::Real;
use crate::numeric::gram::cross_products;
use crate::numeric::kernels::{combination, dot, map, product, zip};
use crate::numeric::quadratic::triangular_forms;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Coded<T> {
    pub rows: usize,
    /// Each column's index and its values, less their shift.
    pub dense: Vec<(usize, Vec<T>)>,
    /// For each monomial with factors, each row's column, or [`MISSING`] for none, and its value there.
    pub sparse: Vec<(Vec<u32>, Vec<T>)>,
    /// For each variable that is a factor, each row's level.
    pub levels: Vec<Vec<u32>>,
}

/// The rows that have a level which the layout lacks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Unseen {
    pub rows: u64,
    /// What is wrong with the first of them.
    pub first: Option<Error>,
}

impl Unseen {
    pub fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        self.first = self.first.take().into_iter().chain(later.first).min_by_key(Error::row);
    }

    /// Fails if there is such a row.
    pub fn reject(self) -> Result<()> {
        self.first.map_or(Ok(()), Err)
    }
}

/// A row without a column is worked out with the first one, and then counts for nothing. The baseline's rows come in no
/// order, so a branch would often be guessed wrongly.
#[inline(always)]
fn index(column: u32) -> usize {
    select_unpredictable(column == MISSING, 0, column as usize)
}

#[inline(always)]
fn unless_missing<T: Real>(column: u32, value: T) -> T {
    [value, T::ZERO][usize::from(column == MISSING)]
}

impl<T: Real> Coded<T> {
    /// Codes `rows`. A level that is missing, or that the layout lacks, gives NaN.
    pub fn new(design: &Design, layout: &Layout, shift: &[f64], rows: DesignRows<'_, T>) -> (Self, Unseen) {
        let length = rows.numbers.len();
        let levels: Vec<_> =
            rows.factors.iter().zip(&layout.levels).map(|(column, levels)| levels.find_column(column)).collect();
        let incomplete: Vec<_> = (0..levels.len()).filter(|&variable| levels[variable].contains(&MISSING)).collect();
        let (mut undefined, mut unseen) = (Vec::new(), Unseen::default());
        for row in (0..length).filter(|_| !incomplete.is_empty()) {
            let mut lacking = incomplete.iter().filter(|&&variable| levels[variable][row] == MISSING).peekable();
            undefined.extend(lacking.peek().map(|_| row));
            if let Some((variable, label)) =
                lacking.find_map(|&variable| Some((variable, rows.factors[variable].level(row)?)))
            {
                unseen.rows += 1;
                unseen.first.get_or_insert_with(|| {
                    unseen_level(&design.variables[variable].label, &label, layout.levels[variable].labels())
                        .at_row(rows.numbers[row])
                });
            }
        }
        let ones = || vec![T::ONE; length];
        let mut coded = Self {
            rows: length,
            dense: design.intercept.then(|| (0, ones())).into_iter().collect(),
            sparse: Vec::new(),
            levels: Vec::new(),
        };
        for (values, place) in rows.monomials.into_iter().zip(&layout.monomials) {
            let values = values.unwrap_or_else(|| Cow::Owned(ones()));
            if place.factors.is_empty() {
                let shift = T::of(shift[place.first]);
                coded.dense.push((place.first, map(&values, |value| value - shift)));
            } else {
                coded.sparse.push((place.columns(length, &levels), values.into_owned()));
            }
        }
        if let Some((_, values)) = coded.sparse.first_mut() {
            undefined.into_iter().for_each(|row| values[row] = T::of(f64::NAN));
        }
        (Self { levels, ..coded }, unseen)
    }

    /// Xβ. A row with an undefined value gives NaN, even where that value's coefficient is 0.
    pub fn times(&self, coefficient: impl Fn(usize) -> T) -> Vec<T> {
        let terms: Vec<_> = self.dense.iter().map(|(column, values)| (coefficient(*column), &values[..])).collect();
        let mut out = combination(self.rows, &terms);
        for (columns, values) in &self.sparse {
            for ((out, &column), &value) in out.iter_mut().zip(columns).zip(values) {
                *out += value * unless_missing(column, coefficient(index(column)));
            }
        }
        out
    }

    /// Adds X'v to `out`.
    pub fn add_transposed(&self, v: &[T], out: &mut [T]) {
        self.dense.iter().for_each(|(column, values)| out[*column] += dot(values, v));
        self.add_sparse_transposed(v, out);
    }

    fn add_sparse_transposed(&self, v: &[T], out: &mut [T]) {
        for (columns, values) in &self.sparse {
            for ((&column, &value), &v) in columns.iter().zip(values).zip(v) {
                out[index(column)] += unless_missing(column, value * v);
            }
        }
    }

    /// Each row's x'Cx, for the symmetric C with these entries.
    pub fn quadratic(&self, entry: impl Fn(usize, usize) -> T) -> Vec<T> {
        let dense: Vec<_> = self.dense.iter().map(|(_, values)| &values[..]).collect();
        let [mut out] = triangular_forms(self.rows, &dense, [&dense], |i, j| entry(self.dense[i].0, self.dense[j].0));
        let twice = T::of(2.0);
        for (position, (columns, values)) in self.sparse.iter().enumerate() {
            let mut across = vec![T::ZERO; self.rows];
            for (j, others) in &self.dense {
                for ((sum, &i), &other) in across.iter_mut().zip(columns).zip(others) {
                    *sum += entry(index(i), *j) * other;
                }
            }
            for (earlier, others) in &self.sparse[..position] {
                for ((sum, &i), (&j, &other)) in across.iter_mut().zip(columns).zip(earlier.iter().zip(others)) {
                    *sum += unless_missing(j, entry(index(i), index(j)) * other);
                }
            }
            for ((out, across), (&i, &value)) in out.iter_mut().zip(across).zip(columns.iter().zip(values)) {
                *out += unless_missing(i, value * (twice * across + entry(index(i), index(i)) * value));
            }
        }
        out
    }

    /// [`Self::quadratic`] for rows without factors, with the sum of x'Cv over each row x and the next one v, both
    /// times their `scales`.
    pub fn quadratic_with_neighbours(&self, scales: &[T], entry: impl Fn(usize, usize) -> T) -> (Vec<T>, T) {
        let around = |(_, values): &(usize, Vec<T>)| {
            let padded = [&[T::ZERO], &product(values, scales)[..], &[T::ZERO]].concat();
            zip(&padded[2..], &padded, |after, before| after + before)
        };
        let (dense, around): (Vec<_>, Vec<_>) = self.dense.iter().map(|own| (&own.1[..], around(own))).unzip();
        let around: Vec<_> = around.iter().map(Vec::as_slice).collect();
        let [forms, across] =
            triangular_forms(self.rows, &dense, [&dense, &around], |i, j| entry(self.dense[i].0, self.dense[j].0));
        (forms, dot(&across, scales) * T::of(0.5))
    }

    /// One row's columns and values.
    pub fn row(&self, row: usize) -> Vec<(usize, T)> {
        let sparse = self
            .sparse
            .iter()
            .filter(|(columns, _)| columns[row] != MISSING)
            .map(|(columns, values)| (columns[row] as usize, values[row]));
        self.dense.iter().map(|(column, values)| (*column, values[row])).chain(sparse).collect()
    }

    /// Each row but the first less the one before it, both times their `scales`.
    pub fn differences(&self, scales: &[T]) -> Self {
        let rows = self.rows - 1;
        let dense = self.dense.iter().map(|(column, values)| {
            let values = product(values, scales);
            (*column, zip(&values[1..], &values, |value, before| value - before))
        });
        let sparse = self.sparse.iter().flat_map(|(columns, values)| {
            let values = product(values, scales);
            [
                (columns[1..].to_vec(), values[1..].to_vec()),
                (columns[..rows].to_vec(), map(&values[..rows], |value| -value)),
            ]
        });
        Self { rows, dense: dense.collect(), sparse: sparse.collect(), levels: Vec::new() }
    }

    pub fn converted<U>(self, convert: impl Fn(Vec<T>) -> Vec<U>) -> Coded<U> {
        Coded {
            rows: self.rows,
            dense: self.dense.into_iter().map(|(column, values)| (column, convert(values))).collect(),
            sparse: self.sparse.into_iter().map(|(columns, values)| (columns, convert(values))).collect(),
            levels: self.levels,
        }
    }

    pub fn rounded(self) -> Coded<f64> {
        self.converted(|values| T::round_all(values.into()).into_owned())
    }
}

impl Coded<f64> {
    /// [`Self::add_transposed`] for several vectors, which share each reading of a column.
    pub fn add_each_transposed(&self, vectors: &[&[f64]], outs: &mut [Vec<f64>]) {
        let dense: Vec<_> = self.dense.iter().map(|(_, values)| &values[..]).collect();
        let mut sums = cross_products(vectors, &dense).into_iter();
        for (v, out) in vectors.iter().zip(outs) {
            self.dense.iter().zip(&mut sums).for_each(|((column, _), sum)| out[*column] += sum);
            self.add_sparse_transposed(v, out);
        }
    }
}

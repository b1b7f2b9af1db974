//! Weighted cross-products of a design's columns, with each other and with the response's bins.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use super::bins::{Bins, Running};
use super::column_bins::add_binned;
use super::factors::FactorSums;
use super::matrix::Matrix;
use crate::Result;
use crate::data::WIDE;
use crate::design::{DesignRows, PowerFamily, Structure};
use crate::numeric::Real;
use crate::numeric::kernels::{add_to, extent, packed, sum, vectorised};

/// The dense columns are the constant, the monomials without factors, and then any extra column, each less its shift.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Products<T: Real> {
    /// A typical value of each dense column, or 0 in a model without an intercept.
    pub(super) shift: Vec<f64>,
    /// A packed lower triangle.
    pub(super) gram: Vec<T>,
    pub(super) bins: Bins,
    /// For each bin, the series of each dense column and then that of δ⁸.
    pub(super) binned: Vec<Running<T>>,
    pub(super) factors: FactorSums<T>,
}

thread_local! {
    /// Room for a block's dense columns. Fresh pages cost more than the arithmetic on them.
    static SCRATCH: Cell<Option<Box<dyn std::any::Any>>> = const { Cell::new(None) };
}

impl<T: Real> Products<T> {
    pub fn new(structure: &Structure, extra: bool) -> Self {
        let width = 1 + structure.dense.len() + usize::from(extra);
        let factors = FactorSums::new(structure, width);
        Self {
            shift: vec![0.0; width],
            gram: vec![T::ZERO; packed(width, 0)],
            bins: Bins::default(),
            binned: Vec::new(),
            factors,
        }
    }

    /// Adds `rows` with their `extra` column, and bins them by the values whose power is wanted.
    pub fn add(
        &mut self,
        structure: &Structure,
        rows: &DesignRows<'_, T>,
        weights: Option<&[f64]>,
        extra: Option<&[T]>,
        powered: Option<(PowerFamily, &[T])>,
    ) -> Result<()> {
        let (length, width) = (rows.numbers.len(), self.shift.len());
        let columns =
            || structure.dense.iter().filter_map(|&monomial| rows.monomials[monomial].as_deref()).chain(extra);
        if structure.intercept && self.gram[0].rounded() == 0.0 {
            for (shift, column) in self.shift[1..].iter_mut().zip(columns()) {
                // Rounding can carry the mean of equal values off them, and a constant column must shift to zero.
                let span = extent(column);
                *shift = (sum(column).rounded() / length as f64).max(span.low).min(span.high);
            }
        }
        // Columns start on cache lines, and not a power of two apart, which would make them share cache sets.
        let stride = length.next_multiple_of(16) + 8;
        let mut scratch = SCRATCH.take().and_then(|scratch| scratch.downcast::<Vec<T>>().ok()).unwrap_or_default();
        let size = stride * (width + usize::from(powered.is_some()));
        scratch.resize(scratch.len().max(size * (1 + usize::from(weights.is_some())) + 8), T::ZERO);
        let aligned = scratch.as_ptr().align_offset(64).min(8);
        let (plain, rest) = scratch[aligned..].split_at_mut(size);
        plain[..length].fill(T::ONE);
        let shifts = &self.shift[1..];
        vectorised! {
            for (out, (column, &shift)) in plain[stride..].chunks_exact_mut(stride).zip(columns().zip(shifts)) {
                for (out, &value) in out.iter_mut().zip(column) {
                    *out = value - T::of(shift);
                }
            }
            for (out, column) in rest.chunks_exact_mut(stride).zip(plain.chunks_exact(stride)) {
                for ((out, &value), &weight) in out.iter_mut().zip(column).zip(weights.unwrap_or_default()) {
                    *out = value * T::of(weight);
                }
            }
        }
        // The next block mostly follows this one in memory. It is fetched during the longest work that leaves room for
        // it in the cache, which the binned sums of many columns do not.
        let sources = columns().chain(powered.map(|(_, values)| values)).filter(|_| width <= WIDE);
        let next: Vec<_> = sources.map(|source| &source[length..]).collect();
        let (with_bins, with_gram) = next.split_at(if powered.is_some() && width <= 32 { next.len() } else { 0 });
        let mut binned = powered.map(|(family, values)| self.bins.place(family, values));
        if let Some(binned) = &mut binned {
            let weighted = if weights.is_some() { &mut rest[..size] } else { &mut *plain };
            self.make_room_for_bins();
            add_binned(&mut self.binned, weighted, stride, binned, with_bins);
        }
        let [plain, weighted] = [&*plain, if weights.is_some() { &rest[..size] } else { plain }].map(|values| Matrix {
            values,
            rows: length,
            width,
            stride,
        });
        let (left, right) = (weighted.columns(), weights.map(|_| plain.columns()));
        T::add_gram_fetching(&left, right.as_ref().unwrap_or(&left), &mut self.gram, with_gram);
        self.factors.add(structure, rows, &weighted, binned.as_ref())?;
        SCRATCH.set(Some(scratch));
        Ok(())
    }

    fn make_room_for_bins(&mut self) {
        let length = self.bins.centres.len() * (self.shift.len() + 1);
        if length > self.binned.capacity() {
            // Thousands of small groups have no room to spare, and a wide design cannot afford a copy for each new bin.
            self.binned.reserve_exact(length - self.binned.len() + if length > 1_000 { length } else { 0 });
        }
        self.binned.resize(length, Running::default());
    }

    /// Changes the shifts of the first dense columns, algebraically.
    pub fn reshift(&mut self, structure: &Structure, shift: &[f64]) {
        let moves = self.reshift_all_but_bins(structure, shift);
        for bin in self.binned.chunks_exact_mut(moves.len()) {
            let constant = bin[0];
            vectorised! {
                for (sums, &moved) in bin.iter_mut().zip(&moves) {
                    sums.add(moved, &constant);
                }
            }
        }
    }

    /// Gives how far each of a bin's series is to move.
    fn reshift_all_but_bins(&mut self, structure: &Structure, shift: &[f64]) -> Vec<T> {
        let width = self.shift.len();
        let mut moves = vec![T::ZERO; width];
        for ((moved, old), &new) in moves.iter_mut().zip(&mut self.shift).zip(shift) {
            *moved = T::of(std::mem::replace(old, new)) - T::of(new);
        }
        let totals: Vec<_> = (0..width).map(|column| self.gram[packed(column, 0)]).collect();
        for i in 0..width {
            let (moved, total) = (moves[i], totals[i] + moves[i] * totals[0]);
            for ((sum, &other_move), &other_total) in
                self.gram[packed(i, 0)..][..=i].iter_mut().zip(&moves).zip(&totals)
            {
                *sum += moved * other_total + other_move * total;
            }
        }
        self.factors.shift(structure, &moves);
        // The series of δ⁸ has no shift.
        moves.push(T::ZERO);
        moves
    }

    /// Adds the products of later rows. Each part has its own shifts, so none needs a look at the data beforehand.
    pub fn merge(&mut self, structure: &Structure, mut later: Self) -> Result<()> {
        if self.gram[0].rounded() == 0.0 {
            self.shift.clone_from(&later.shift);
        }
        let moves = later.reshift_all_but_bins(structure, &self.shift);
        add_to(&mut self.gram, &later.gram);
        let bins = self.bins.numbers_of::<T>(&later.bins.centres);
        self.make_room_for_bins();
        // The binned sums outgrow the cache, so they are moved as they are added.
        vectorised! {
            for (&bin, more) in bins.iter().zip(later.binned.chunks_exact(moves.len())) {
                let (sums, constant) = (&mut self.binned[bin as usize * moves.len()..], more[0]);
                for ((sums, mut more), &moved) in sums.iter_mut().zip(more.iter().copied()).zip(&moves) {
                    more.add(moved, &constant);
                    sums.merge(&more);
                }
            }
        }
        self.factors.merge(structure, later.factors, &bins)
    }

    /// The labels that each variable was met with.
    pub fn levels(&self, structure: &Structure) -> Vec<crate::data::Dictionary> {
        (0..structure.variables.len())
            .map(|variable| self.factors.levels.get(variable).cloned().unwrap_or_default())
            .collect()
    }
}

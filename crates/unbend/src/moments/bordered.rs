//! Symmetric matrices in which one large factor's own block is held as its diagonal alone.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::numeric::Real;

#[derive(Clone, Serialize, Deserialize)]
pub struct Bordered<T> {
    pub size: usize,
    /// The rows and columns of the block. The others are the outer ones.
    pub block: Range<usize>,
    pub diagonal: Vec<T>,
    /// Each row's entries in the outer columns.
    pub border: Vec<T>,
}

impl<T: Real> Bordered<T> {
    pub fn zeros(size: usize, block: Range<usize>) -> Self {
        Self { size, diagonal: vec![T::ZERO; block.len()], border: vec![T::ZERO; size * (size - block.len())], block }
    }

    pub fn outer_count(&self) -> usize {
        self.size - self.block.len()
    }

    pub fn outer(&self) -> impl Iterator<Item = usize> + use<T> {
        (0..self.block.start).chain(self.block.end..self.size)
    }

    /// The place of `column` among the outer ones.
    #[inline]
    pub fn place(&self, column: usize) -> Option<usize> {
        if column < self.block.start {
            Some(column)
        } else {
            (column >= self.block.end).then(|| column - self.block.len())
        }
    }

    pub fn row(&self, row: usize) -> &[T] {
        &self.border[row * self.outer_count()..][..self.outer_count()]
    }

    #[inline]
    pub fn get(&self, i: usize, j: usize) -> T {
        match (self.place(i), self.place(j)) {
            (_, Some(place)) => self.border[i * self.outer_count() + place],
            (Some(place), _) => self.border[j * self.outer_count() + place],
            _ if i == j => self.diagonal[i - self.block.start],
            _ => T::ZERO,
        }
    }

    /// Sets entries (`i`, `j`) and (`j`, `i`).
    pub fn set(&mut self, i: usize, j: usize, value: T) {
        let width = self.outer_count();
        for (row, column) in [(i, j), (j, i)] {
            match self.place(column) {
                Some(place) => self.border[row * width + place] = value,
                None if i == j => self.diagonal[i - self.block.start] = value,
                None => {}
            }
        }
    }

    /// The same matrix with its block held in full.
    pub fn without_block(&self) -> Self {
        let border = (0..self.size).flat_map(|i| (0..self.size).map(move |j| self.get(i, j))).collect();
        Self { size: self.size, block: 0..0, diagonal: Vec::new(), border }
    }

    /// Whether it has `size` columns and its parts fit together, as those read from a file may not.
    pub fn is_consistent(&self, size: usize) -> bool {
        self.size == size
            && self.block.start <= self.block.end
            && self.block.end <= size
            && (self.diagonal.len(), self.border.len()) == (self.block.len(), size * self.outer_count())
    }

    pub fn converted<U>(&self, convert: impl Fn(T) -> U) -> Bordered<U> {
        let all = |values: &[T]| values.iter().map(|&value| convert(value)).collect();
        Bordered {
            size: self.size,
            block: self.block.clone(),
            diagonal: all(&self.diagonal),
            border: all(&self.border),
        }
    }
}

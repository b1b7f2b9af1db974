//! A block's columns in one run of memory.

use crate::numeric::Real;

/// Columns that lie a fixed stride apart.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    pub values: &'a [T],
    pub rows: usize,
    pub width: usize,
    pub stride: usize,
}

impl<'a, T: Real> Matrix<'a, T> {
    pub fn column(&self, column: usize) -> &'a [T] {
        &self.values[column * self.stride..][..self.rows]
    }

    pub fn columns(&self) -> Vec<&'a [T]> {
        (0..self.width).map(|column| self.column(column)).collect()
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> impl Iterator<Item = T> {
        let (values, stride) = (&self.values[row..], self.stride);
        (0..self.width).map(move |column| values[column * stride])
    }
}

//! Factoring the cross-products, and telling aliased columns from ill-conditioned ones.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::moments::{Bordered, Moments};
use crate::numeric::kernels::{add_scaled, dot, packed};
use crate::numeric::triangular::{PANEL, backward, forward, forward_panel, inverse_columns};
use crate::numeric::{Dd, Ordered, Real};

/// A column that is a combination of others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alias {
    pub column: usize,
    /// The shifted columns that it is the sum of, each with its multiplier.
    pub combination: Vec<(usize, f64)>,
    /// The unshifted columns that it depends on. Empty if it is all zeros.
    pub depends_on: Vec<usize>,
}

/// The diagonal block is eliminated first; `lower` factors what remains of the outer columns.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cholesky<T> {
    /// The reciprocal of each diagonal entry of the block, or 0 for a column that is left out.
    block: Vec<T>,
    /// A packed lower triangle, with the reciprocals of its diagonal, or 0 for a column that is left out.
    lower: Vec<T>,
    pub rank: usize,
    pub log_determinant: f64,
    pub aliases: Vec<Alias>,
    /// Whether a pivot was too small to judge in this precision.
    pub doubtful: bool,
}

/// Whether a column is clearly no combination of the earlier ones, given what is left of its `diagonal` entry.
pub fn is_clear_pivot(pivot: f64, diagonal: f64) -> bool {
    pivot > 1e-10 * diagonal
}

impl<T: Real> Cholesky<T> {
    /// Factors the columns that `keep` holds for.
    pub fn new(moments: &Moments<T>, keep: &dyn Fn(usize) -> bool) -> Self {
        let gram = &moments.gram;
        let mut lower = Vec::with_capacity(packed(gram.outer_count(), 0));
        gram.outer().enumerate().for_each(|(i, column)| lower.extend_from_slice(&gram.row(column)[..=i]));
        let mut factor =
            Self { block: Vec::new(), lower, rank: 0, log_determinant: 0.0, aliases: Vec::new(), doubtful: false };
        factor.eliminate_block(gram, keep);
        let outer: Vec<_> = gram.outer().collect();
        for (start, columns) in (0..).step_by(PANEL).zip(outer.chunks(PANEL)) {
            if start > 0 && columns.iter().any(|&column| keep(column)) {
                factor.solve_ahead(start..start + columns.len());
            }
            for (i, &column) in (start..).zip(columns) {
                let reciprocal = if keep(column) { factor.finish_row(moments, start, i, column) } else { None };
                match reciprocal {
                    Some(reciprocal) => factor.lower[packed(i, i)] = reciprocal,
                    None => factor.lower[packed(i, 0)..][..=i].fill(T::ZERO),
                }
            }
        }
        factor.aliases.order_by_key(|alias| alias.column);
        factor
    }

    /// Subtracts the cross-products of the block's rows, each over its diagonal entry.
    fn eliminate_block(&mut self, gram: &Bordered<T>, keep: &dyn Fn(usize) -> bool) {
        for (column, &diagonal) in gram.block.clone().zip(&gram.diagonal) {
            if keep(column) && diagonal.rounded() <= 0.0 {
                self.aliases.push(Alias { column, combination: Vec::new(), depends_on: Vec::new() });
            }
            let reciprocal = if keep(column) && diagonal.rounded() > 0.0 { self.accept(diagonal) } else { T::ZERO };
            self.block.push(reciprocal);
        }
        let eliminated: Vec<_> =
            gram.block.clone().zip(&self.block).filter(|(_, reciprocal)| reciprocal.rounded() != 0.0).collect();
        for rows in eliminated.chunks(256).filter(|_| gram.outer_count() > 0) {
            let kept =
                gram.outer().enumerate().filter(|(_, column)| keep(*column)).last().map_or(1, |(place, _)| place + 1);
            let transposed = |entry: &dyn Fn(T, T) -> T| -> Vec<T> {
                (0..kept)
                    .flat_map(|place| {
                        rows.iter().map(move |&(row, &reciprocal)| entry(gram.row(row)[place], reciprocal))
                    })
                    .collect()
            };
            let sides = [transposed(&|value, reciprocal| -value * reciprocal), transposed(&|value, _| value)];
            let [left, right] = sides.each_ref().map(|side| side.chunks_exact(rows.len()).collect::<Vec<_>>());
            T::add_gram(&left, &right, &mut self.lower);
        }
    }

    /// Solves a panel of rows together, as far as the finished rows before them allow.
    fn solve_ahead(&mut self, rows: Range<usize>) {
        let mut panel = vec![[T::ZERO; PANEL]; rows.start];
        for (lane, i) in rows.clone().enumerate() {
            panel.iter_mut().zip(&self.lower[packed(i, 0)..]).for_each(|(lanes, &entry)| lanes[lane] = entry);
        }
        forward_panel(&self.lower, 0, &mut panel);
        for (lane, i) in rows.enumerate() {
            panel.iter().zip(&mut self.lower[packed(i, 0)..]).for_each(|(lanes, entry)| *entry = lanes[lane]);
        }
    }

    /// Solves row `i` from `start` on, and returns the reciprocal of its diagonal unless its column is aliased.
    fn finish_row(&mut self, moments: &Moments<T>, start: usize, i: usize, column: usize) -> Option<T> {
        let (earlier, row) = self.lower.split_at_mut(packed(i, 0));
        forward(earlier, &mut row[..i], start);
        let pivot = row[i] - dot(&row[..i], &row[..i]);
        let Some(alias) = self.alias(moments, i, column, pivot.rounded()) else {
            return Some(self.accept(pivot).root());
        };
        self.aliases.push(alias);
        None
    }

    fn accept(&mut self, pivot: T) -> T {
        self.rank += 1;
        self.log_determinant += pivot.rounded().ln();
        T::ONE / pivot
    }

    /// Judges a column by its residual on the earlier ones, beside the rounding error that its terms carry.
    ///
    /// Its own relative residual cannot tell: that is 8e-8 for `end - start` on timestamps and 5e-8 for Filip's x¹⁰.
    fn alias(&mut self, moments: &Moments<T>, place: usize, column: usize, pivot: f64) -> Option<Alias> {
        const ROUNDING: f64 = 4e-15;
        let gram = &moments.gram;
        let (diagonal, length) = (gram.get(column, column).rounded(), moments.length(column));
        if is_clear_pivot(pivot, diagonal) && pivot > 1e-18 * length * length {
            return None;
        }
        self.doubtful |= !T::PRECISE && diagonal > 0.0;
        let mut regression = self.lower[packed(place, 0)..][..place].to_vec();
        backward(&self.lower, &mut regression);
        let regression = self.completed(gram, &regression, |row| gram.get(row, column));
        let mut sizes: Vec<_> =
            regression.iter().enumerate().map(|(other, b)| b.rounded().abs() * moments.length(other)).collect();
        let moved = regression
            .iter()
            .zip(&moments.shift)
            .fold(T::of(moments.shift[column]), |sum, (&b, &shift)| sum - b * T::of(shift));
        sizes[0] = (regression[0] + moved).rounded().abs() * moments.length(0);
        if T::PRECISE && pivot > (ROUNDING * (length + sizes.iter().sum::<f64>())).powi(2) {
            return None;
        }
        let depends_on = (0..sizes.len()).filter(|&other| sizes[other] > 1e-9 * length).collect();
        let matters = |&other: &usize| {
            regression[other].rounded().abs() * gram.get(other, other).rounded().sqrt() > 1e-14 * diagonal.sqrt()
        };
        let combination = (0..sizes.len()).filter(matters).map(|other| (other, regression[other].rounded())).collect();
        Some(Alias { column, combination, depends_on })
    }

    /// All the coefficients, given those of the first outer columns and the right-hand side of the block's rows.
    fn completed(&self, gram: &Bordered<T>, outer: &[T], right: impl Fn(usize) -> T) -> Vec<T> {
        let mut all = vec![T::ZERO; gram.size];
        gram.outer().zip(outer).for_each(|(column, &value)| all[column] = value);
        gram.block
            .clone()
            .zip(&self.block)
            .for_each(|(row, &reciprocal)| all[row] = (right(row) - dot(gram.row(row), outer)) * reciprocal);
        all
    }

    /// The outer columns' orthogonal effects on the response with these cross-products, and the block's sum of squares.
    pub fn effects(&self, gram: &Bordered<T>, cross: &[T]) -> (Vec<T>, T) {
        self.finished(self.reduced(gram, cross))
    }

    /// [`Self::effects`] for cross-products that are given for the `outer` columns and for some of the block's.
    pub fn sparse_effects(
        &self,
        gram: &Bordered<T>,
        outer: Vec<T>,
        in_block: impl Iterator<Item = (usize, T)>,
    ) -> (Vec<T>, T) {
        self.finished(self.less_block(gram, outer, in_block))
    }

    fn finished(&self, (mut outer, explained): (Vec<T>, T)) -> (Vec<T>, T) {
        forward(&self.lower, &mut outer, 0);
        (outer, explained)
    }

    /// The outer columns' cross-products once the block is eliminated, and the block's sum of squares.
    fn reduced(&self, gram: &Bordered<T>, cross: &[T]) -> (Vec<T>, T) {
        let in_block = gram.block.clone().map(|row| (row, cross[row])).filter(|(_, value)| value.rounded() != 0.0);
        self.less_block(gram, gram.outer().map(|column| cross[column]).collect(), in_block)
    }

    fn less_block(
        &self,
        gram: &Bordered<T>,
        mut outer: Vec<T>,
        in_block: impl Iterator<Item = (usize, T)>,
    ) -> (Vec<T>, T) {
        let mut explained = T::ZERO;
        for (row, value) in in_block {
            let reciprocal = self.block[row - gram.block.start];
            explained += value * reciprocal * value;
            add_scaled(&mut outer, -value * reciprocal, gram.row(row));
        }
        (outer, explained)
    }

    /// The packed lower triangle of the outer columns, with the reciprocals of its diagonal.
    pub fn triangle(&self) -> &[T] {
        &self.lower
    }

    /// The reciprocal of each diagonal entry of the block, or 0 for a column that is left out.
    pub fn block_reciprocals(&self) -> &[T] {
        &self.block
    }

    /// Whether it can be the factor of `gram`, as one read from a file may not be.
    pub fn fits(&self, gram: &Bordered<T>) -> bool {
        let named = |alias: &Alias| {
            alias
                .combination
                .iter()
                .map(|(column, _)| column)
                .chain(&alias.depends_on)
                .chain([&alias.column])
                .all(|&column| column < gram.size)
        };
        (self.block.len(), self.lower.len(), self.rank + self.aliases.len())
            == (gram.block.len(), packed(gram.outer_count(), 0), gram.size)
            && self.aliases.iter().all(named)
    }

    /// v'G⁻¹v.
    pub fn explained(&self, gram: &Bordered<T>, cross: &[T]) -> T {
        let (effects, block) = self.effects(gram, cross);
        block + dot(&effects, &effects)
    }

    /// The same for up to [`PANEL`] vectors, which share each reading of the factor.
    pub fn panel_explained(&self, gram: &Bordered<T>, crosses: &[Cow<'_, [T]>]) -> Vec<T> {
        let (mut panel, mut explained) = (vec![[T::ZERO; PANEL]; gram.outer_count()], Vec::new());
        for (lane, (outer, block)) in crosses.iter().map(|cross| self.reduced(gram, cross)).enumerate() {
            panel.iter_mut().zip(outer).for_each(|(lanes, entry)| lanes[lane] = entry);
            explained.push(block);
        }
        forward_panel(&self.lower, 0, &mut panel);
        for effects in &panel {
            explained.iter_mut().zip(effects).for_each(|(sum, &effect)| *sum += effect * effect);
        }
        explained
    }

    /// G⁻¹v, with 0 for the columns that are left out.
    pub fn solve(&self, gram: &Bordered<T>, cross: &[T]) -> Vec<T> {
        let mut outer = self.effects(gram, cross).0;
        backward(&self.lower, &mut outer);
        self.completed(gram, &outer, |row| cross[row])
    }

    /// G⁻¹, without the entries between two of the block's columns, which no row needs.
    pub fn inverse(&self, gram: &Bordered<T>) -> Bordered<Dd> {
        let count = gram.outer_count();
        let mut columns = inverse_columns(&self.lower, count);
        let mut triangle = vec![T::ZERO; packed(count, 0)];
        for start in (0..count).step_by(256) {
            let end = count.min(start + 256);
            let pieces: Vec<_> = columns.chunks_exact(count).take(end).map(|column| &column[start..end]).collect();
            T::add_gram(&pieces, &pieces, &mut triangle);
        }
        let outer = &mut columns;
        (0..count * count).for_each(|entry| outer[entry] = triangle[packed(entry / count, entry % count)]);
        let mut inverse = Bordered::zeros(gram.size, gram.block.clone());
        for (row, entries) in gram.outer().zip(outer.chunks_exact(count.max(1))) {
            inverse.border[row * count..][..count].copy_from_slice(entries);
        }
        for first in gram.block.clone().step_by(16) {
            for (j, entries) in outer.chunks_exact(count.max(1)).enumerate() {
                for row in (first..gram.block.end.min(first + 16)).filter(|&row| gram.row(row)[j].rounded() != 0.0) {
                    add_scaled(
                        &mut inverse.border[row * count..][..count],
                        -gram.row(row)[j] * self.block[row - gram.block.start],
                        entries,
                    );
                }
            }
        }
        for (index, (row, &reciprocal)) in gram.block.clone().zip(&self.block).enumerate() {
            inverse.diagonal[index] = (T::ONE - dot(gram.row(row), inverse.row(row))) * reciprocal;
        }
        inverse.converted(T::wide)
    }
}

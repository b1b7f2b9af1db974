//! Sums within clusters, of a model's columns times some number for each row. They take no memory for a row.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::roll::Roll;
use crate::data::{Column, MISSING};
use crate::design::Coded;
use crate::linear::Meat;
use crate::moments::Bordered;
use crate::numeric::Real;
use crate::numeric::kernels::{add_scaled, add_to, packed, prefetch, vectorised};
use crate::{Error, Result, limits, words};

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ClusterSums<T: Real> {
    /// The columns of the large factor, and how many others the model has.
    block: Range<usize>,
    outer: usize,
    /// How many sums each cluster has: those of the outer columns, and then those of any further values.
    width: usize,
    roll: Roll,
    /// How many rows each cluster has.
    pub sizes: Vec<f64>,
    sums: Vec<T>,
    /// The sum for each cluster and column of the large factor that meet.
    in_block: HashMap<(u32, u32), T>,
}

/// One cluster's sums.
pub struct Summed<'a, T> {
    pub rows: f64,
    pub outer: &'a [T],
    pub in_block: Vec<(usize, T)>,
    pub further: &'a [T],
}

/// Adds `N` columns, times the `multipliers`, to the neighbouring `sums` from each row's start.
#[inline(always)]
fn add_columns<T: Real, const N: usize>(sums: &mut [T], starts: &[usize], columns: &[&[T]], multipliers: &[f64]) {
    let rows = starts.len();
    let (columns, multipliers) =
        (std::array::from_fn::<_, N, _>(|place| &columns[place][..rows]), &multipliers[..rows]);
    for row in 0..rows {
        let own = &mut sums[starts[row]..][..N];
        let mut values = [T::ZERO; N];
        for place in 0..N {
            values[place] = own[place].plus_product(columns[place][row], T::of(multipliers[row]));
        }
        own.copy_from_slice(&values);
    }
}

impl<T: Real> ClusterSums<T> {
    /// For the columns of a matrix that is shaped like `like`, and so many `further` values.
    pub fn new<U: Real>(like: &Bordered<U>, further: usize) -> Self {
        let (block, outer) = (like.block.clone(), like.outer_count());
        Self {
            block,
            outer,
            width: outer + further,
            roll: Roll::default(),
            sizes: Vec::new(),
            sums: Vec::new(),
            in_block: HashMap::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.roll.len()
    }

    /// Makes room for the new clusters, unless there are too many.
    fn make_room(&mut self) -> Result<()> {
        if self.roll.len() * self.width > limits::CLUSTER_SUMS {
            return Err(Error::new(format!(
                "the clusters times the model's columns pass the limit of {}",
                words::count(limits::CLUSTER_SUMS as u64)
            ))
            .with_hint(
                "cluster by a coarser column; where each row is its own cluster, --robust hc1 gives the same errors",
            ));
        }
        self.sizes.resize(self.roll.len(), 0.0);
        self.sums.resize(self.roll.len() * self.width, T::ZERO);
        Ok(())
    }

    /// Adds each of `rows` times its multiplier, and its `further` values, to the sums of its cluster.
    pub fn add(
        &mut self,
        clusters: &Column<'_>,
        rows: &Coded<T>,
        multipliers: &[f64],
        further: &[Vec<f64>],
    ) -> Result<()> {
        let places = self.roll.places_of(clusters);
        self.make_room()?;
        let starts: Vec<_> = places.iter().map(|&place| place as usize * self.width).collect();
        for (&place, &start) in places.iter().zip(&starts) {
            self.sizes[place as usize] += 1.0;
            (0..self.width.min(24) + 7).step_by(8).for_each(|offset| prefetch(&self.sums, start + offset));
        }
        let outer_place = |column: usize| if column < self.block.start { column } else { column - self.block.len() };
        for run in rows.dense.chunk_by(|a, b| outer_place(a.0) + 1 == outer_place(b.0)).flat_map(|run| run.chunks(4)) {
            let (sums, columns) =
                (&mut self.sums[outer_place(run[0].0)..], Vec::from_iter(run.iter().map(|own| &own.1[..])));
            vectorised! {
                match run.len() {
                    1 => add_columns::<T, 1>(sums, &starts, &columns, multipliers),
                    2 => add_columns::<T, 2>(sums, &starts, &columns, multipliers),
                    3 => add_columns::<T, 3>(sums, &starts, &columns, multipliers),
                    _ => add_columns::<T, 4>(sums, &starts, &columns, multipliers),
                }
            }
        }
        for (place, values) in (self.outer..).zip(further) {
            starts.iter().zip(values).for_each(|(start, &value)| self.sums[start + place] += T::of(value));
        }
        for (columns, values) in &rows.sparse {
            for (row, &column) in columns.iter().enumerate().filter(|(_, column)| **column != MISSING) {
                *match self.block.contains(&(column as usize)) {
                    true => self.in_block.entry((places[row], column)).or_default(),
                    false => &mut self.sums[starts[row] + outer_place(column as usize)],
                } += values[row] * T::of(multipliers[row]);
            }
        }
        Ok(())
    }

    pub fn merge(&mut self, later: Self) -> Result<()> {
        let (places, width) = (self.roll.merge(later.roll), self.width);
        self.make_room()?;
        for (index, (&place, size)) in places.iter().zip(&later.sizes).enumerate() {
            let ahead = places.get(index + 8).map_or(0, |&place| place as usize * width);
            [ahead, ahead + width].into_iter().for_each(|offset| prefetch(&self.sums, offset));
            self.sizes[place as usize] += size;
            add_to(&mut self.sums[place as usize * width..], &later.sums[index * width..][..width]);
        }
        for ((cluster, column), sum) in later.in_block {
            *self.in_block.entry((places[cluster as usize], column)).or_default() += sum;
        }
        Ok(())
    }

    /// Each cluster in the order met.
    pub fn each(&self) -> impl Iterator<Item = Summed<'_, T>> {
        let mut in_block: Vec<_> = self.in_block.iter().map(|(&key, &sum)| (key, sum)).collect();
        in_block.sort_unstable_by_key(|(key, _)| *key);
        let mut in_block = in_block.into_iter().peekable();
        (0..self.count()).map(move |cluster| {
            let (outer, further) = self.sums[cluster * self.width..][..self.width].split_at(self.outer);
            let own = std::iter::from_fn(|| in_block.next_if(|((own, _), _)| *own as usize == cluster));
            Summed {
                rows: self.sizes[cluster],
                outer,
                further,
                in_block: own.map(|((_, column), sum)| (column as usize, sum)).collect(),
            }
        })
    }

    /// The sum over the clusters of the outer product of each one's columns with themselves.
    pub fn meat(&self) -> Meat<T> {
        let mut meat =
            Meat { entries: Bordered::zeros(self.outer + self.block.len(), self.block.clone()), shared: Vec::new() };
        let mut gram = vec![T::ZERO; packed(self.outer, 0)];
        for run in self.sums.chunks(256 * self.width.max(1)).filter(|_| self.outer > 0) {
            let columns: Vec<Vec<_>> =
                (0..self.outer).map(|place| run[place..].iter().step_by(self.width).copied().collect()).collect();
            let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
            T::add_gram(&columns, &columns, &mut gram);
        }
        for (i, row) in meat.entries.outer().enumerate() {
            (0..self.outer).for_each(|j| meat.entries.border[row * self.outer + j] = gram[packed(i, j)]);
        }
        for Summed { outer, in_block, .. } in self.each() {
            for &(column, sum) in &in_block {
                meat.entries.diagonal[column - self.block.start] += sum * sum;
                add_scaled(&mut meat.entries.border[column * self.outer..][..self.outer], sum, outer);
            }
            meat.shared.extend((in_block.len() > 1).then_some(in_block));
        }
        meat
    }
}

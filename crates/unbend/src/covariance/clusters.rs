//! Sums within clusters, of a model's columns times some number for each row. They take no memory for a row.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::data::{Column, MISSING};
use crate::design::Coded;
use crate::linear::Meat;
use crate::moments::Bordered;
use crate::numeric::kernels::{add_scaled, add_to, packed, vectorised};
use crate::numeric::{Real, hash_text};
use crate::{Error, Result, limits, words};

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ClusterSums<T: Real> {
    /// The columns of the large factor, and how many others the model has.
    block: Range<usize>,
    outer: usize,
    /// How many sums each cluster has: those of the outer columns, and then those of any further values.
    width: usize,
    /// Each cluster's key, in the order met, and each key's place in that order.
    keys: Vec<u64>,
    places: HashMap<u64, u32>,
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

/// A key for each row's cluster, which is the same for a number and for its spelling. Text is hashed, which takes two
/// of ten million clusters for one about once in 400,000 data sets.
fn keys(column: &Column<'_>) -> Vec<u64> {
    let of_number = |number: f64| (number + 0.0).to_bits();
    let of_label = |label: &str| {
        label
            .parse()
            .ok()
            .filter(|&number| crate::data::level_of(number) == label)
            .map_or_else(|| hash_text(label), of_number)
    };
    let Column::Labels { codes, labels } = column else {
        return column.numbers().iter().copied().map(of_number).collect();
    };
    let mut known = HashMap::default();
    codes.iter().map(|&code| *known.entry(code).or_insert_with(|| of_label(&labels[code as usize]))).collect()
}

impl<T: Real> ClusterSums<T> {
    /// For the columns of a matrix that is shaped like `like`, and so many `further` values.
    pub fn new<U: Real>(like: &Bordered<U>, further: usize) -> Self {
        let (block, outer) = (like.block.clone(), like.outer_count());
        Self {
            block,
            outer,
            width: outer + further,
            keys: Vec::new(),
            places: HashMap::default(),
            sizes: Vec::new(),
            sums: Vec::new(),
            in_block: HashMap::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.keys.len()
    }

    /// The place of each key, with room made for the new ones.
    fn places_of(&mut self, keys: &[u64]) -> Result<Vec<usize>> {
        let place = |&key: &u64| {
            *self.places.entry(key).or_insert_with(|| {
                self.keys.push(key);
                self.keys.len() as u32 - 1
            }) as usize
        };
        let places = keys.iter().map(place).collect();
        if self.keys.len() * self.width > limits::CLUSTER_SUMS {
            return Err(Error::new(format!(
                "the clusters times the model's columns pass the limit of {}",
                words::count(limits::CLUSTER_SUMS as u64)
            ))
            .with_hint(
                "cluster by a coarser column; where each row is its own cluster, --robust hc1 gives the same errors",
            ));
        }
        self.sizes.resize(self.keys.len(), 0.0);
        self.sums.resize(self.keys.len() * self.width, T::ZERO);
        Ok(places)
    }

    /// Adds each of `rows` times its multiplier, and its `further` values, to the sums of its cluster.
    pub fn add(
        &mut self,
        clusters: &Column<'_>,
        rows: &Coded<T>,
        multipliers: &[f64],
        further: &[Vec<f64>],
    ) -> Result<()> {
        let (places, width) = (self.places_of(&keys(clusters))?, self.width);
        places.iter().for_each(|&place| self.sizes[place] += 1.0);
        let outer_place = |column: usize| if column < self.block.start { column } else { column - self.block.len() };
        let dense: Vec<_> = rows.dense.iter().map(|(column, values)| (outer_place(*column), &values[..])).collect();
        let (sums, outer) = (&mut self.sums[..], self.outer);
        vectorised! {
        for (row, (&place, &multiplier)) in places.iter().zip(multipliers).enumerate() {
        let own = &mut sums[place * width..][..width];
        for &(column, values) in &dense { own[column] = own[column].plus_product(values[row], T::of(multiplier)); }
        for (sum, values) in own[outer..].iter_mut().zip(further) { *sum += T::of(values[row]); }
        }
        }
        for (columns, values) in &rows.sparse {
            for (row, &column) in columns.iter().enumerate().filter(|(_, column)| **column != MISSING) {
                *match self.block.contains(&(column as usize)) {
                    true => self.in_block.entry((places[row] as u32, column)).or_default(),
                    false => &mut self.sums[places[row] * width + outer_place(column as usize)],
                } += values[row] * T::of(multipliers[row]);
            }
        }
        Ok(())
    }

    pub fn merge(&mut self, later: Self) -> Result<()> {
        let places = self.places_of(&later.keys)?;
        places.iter().zip(&later.sizes).for_each(|(&place, size)| self.sizes[place] += size);
        for (&place, sums) in places.iter().zip(later.sums.chunks_exact(self.width.max(1))) {
            add_to(&mut self.sums[place * self.width..], sums);
        }
        for ((cluster, column), sum) in later.in_block {
            *self.in_block.entry((places[cluster as usize] as u32, column)).or_default() += sum;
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

//! Sums for the pairs of indexes that occur.

use serde::{Deserialize, Serialize};

use crate::numeric::kernels::{prefetch, vectorised};

/// A run of `width` sums for each pair of indexes that occurs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Grid<V> {
    width: usize,
    /// Each pair's run number plus one, or 0.
    runs: Vec<Vec<u32>>,
    sums: Vec<V>,
}

impl<V: Copy + Default> Grid<V> {
    pub fn new(width: usize) -> Self {
        Self { width, runs: Vec::new(), sums: Vec::new() }
    }

    #[inline(always)]
    pub fn at(&mut self, a: u32, b: u32) -> &mut [V] {
        let place = self.place(a, b);
        &mut self.sums[place..][..self.width]
    }

    /// Where a pair's run starts, which is added if it is new.
    #[inline(always)]
    fn place(&mut self, a: u32, b: u32) -> usize {
        let run = match self.runs.get(a as usize).and_then(|runs| runs.get(b as usize)) {
            Some(&run) if run > 0 => run,
            _ => self.add(a as usize, b as usize),
        };
        (run as usize - 1) * self.width
    }

    #[inline(never)]
    fn add(&mut self, a: usize, b: usize) -> u32 {
        if self.runs.len() <= a {
            self.runs.resize_with(a + 1, Vec::new);
        }
        if self.runs[a].len() <= b {
            self.runs[a].resize(b + 1, 0);
        }
        self.sums.resize(self.sums.len() + self.width, V::default());
        self.runs[a][b] = (self.sums.len() / self.width) as u32;
        self.runs[a][b]
    }

    /// Visits the run of each of `pairs`, with an item of `more`.
    #[inline(always)]
    pub fn visit<M>(&mut self, pairs: &[[u32; 2]], more: impl Iterator<Item = M>, visit: impl Fn(&mut [V], M)) {
        /// With the places known beforehand, the processor waits for so many of them at once.
        const AHEAD: usize = 16;

        let places: Vec<_> = pairs.iter().map(|&[a, b]| self.place(a, b)).collect();
        let (sums, width) = (&mut self.sums[..], self.width);
        vectorised! {
            let (sums, width) = (sums, width);
            for (index, (&place, more)) in places.iter().zip(more).enumerate() {
                prefetch(sums, places.get(index + AHEAD).copied().unwrap_or(0));
                visit(&mut sums[place..][..width], more);
            }
        }
    }

    pub fn row(&self, a: usize) -> impl Iterator<Item = (u32, &[V])> {
        let runs = self.runs.get(a).into_iter().flatten().enumerate().filter(|(_, run)| **run > 0);
        runs.map(|(b, &run)| (b as u32, &self.sums[(run as usize - 1) * self.width..][..self.width]))
    }

    /// Adds `other`, whose indexes stand for `a` and `b` here.
    pub fn merge(&mut self, other: &Self, a: &[u32], b: &[u32], add: impl Fn(&mut V, &V)) {
        let mut pairs = vec![[0; 2]; other.sums.len() / self.width];
        for (runs, &a) in other.runs.iter().zip(a) {
            for (&run, &b) in runs.iter().zip(b).filter(|(run, _)| **run > 0) {
                pairs[run as usize - 1] = [a, b];
            }
        }
        self.visit(
            &pairs,
            other.sums.chunks_exact(self.width),
            #[inline(always)]
            |sums, more| {
                for (sum, more) in sums.iter_mut().zip(more) {
                    add(sum, more);
                }
            },
        );
    }
}

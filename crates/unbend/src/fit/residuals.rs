//! The distribution of the residuals, in bounded memory.

use crate::numeric::sort;
use serde::{Deserialize, Serialize};

/// The residuals themselves while they are few, and a histogram beyond that.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Residuals {
    Exact(Vec<f64>),
    Binned(Histogram),
}

/// Bins that are equally wide within 8σ of zero, and grow in proportion beyond.
#[derive(Clone, Serialize, Deserialize)]
pub struct Histogram {
    sigma: f64,
    /// There are 2^`bits` bins from 0 to 8σ.
    bits: u32,
    /// Outward from zero, for the negative residuals and the others: each bin's count, sum and sum of squares.
    sides: [Vec<[f64; 3]>; 2],
}

impl Histogram {
    const EVEN: f64 = 8.0;

    fn add(&mut self, residual: f64) {
        let size = (Self::EVEN + (residual.abs() / self.sigma).min(1e6)).to_bits();
        let (side, bin) = (
            &mut self.sides[usize::from(residual >= 0.0)],
            ((size - Self::EVEN.to_bits()) >> (52 - self.bits)) as usize,
        );
        if side.len() <= bin {
            side.resize(bin + 1, [0.0; 3]);
        }
        let [count, sum, squares] = &mut side[bin];
        (*count, *sum, *squares) = (*count + 1.0, *sum + residual, *squares + residual * residual);
    }

    /// From the lowest bin up: its upper edge, and its count, sum and sum of squares.
    pub fn bins(&self) -> impl Iterator<Item = (f64, [f64; 3])> {
        let edge = |bin: usize| {
            self.sigma * (f64::from_bits(Self::EVEN.to_bits() + ((bin as u64) << (52 - self.bits))) - Self::EVEN)
        };
        let below = self.sides[0].iter().enumerate().rev().map(move |(bin, sums)| (-edge(bin), *sums));
        below.chain(self.sides[1].iter().enumerate().map(move |(bin, sums)| (edge(bin + 1), *sums)))
    }
}

impl Residuals {
    /// An empty store, which keeps every residual if `exact`, and otherwise has bins of 8σ / 2^`bits`.
    pub fn new(exact: bool, sigma: f64, bits: u32) -> Self {
        if exact {
            Self::Exact(Vec::new())
        } else {
            Self::Binned(Histogram { sigma: sigma.max(1e-300), bits, sides: Default::default() })
        }
    }

    pub fn add(&mut self, residuals: &[f64]) {
        match self {
            Self::Exact(kept) => kept.extend_from_slice(residuals),
            Self::Binned(histogram) => residuals.iter().for_each(|&residual| histogram.add(residual)),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        match (self, other) {
            (Self::Binned(own), Self::Binned(other)) => {
                for (own, other) in own.sides.iter_mut().zip(&other.sides) {
                    own.resize(own.len().max(other.len()), [0.0; 3]);
                    crate::numeric::kernels::add_to(own.as_flattened_mut(), other.as_flattened());
                }
            }
            (own, Self::Exact(other)) => own.add(other),
            (Self::Exact(_), Self::Binned(_)) => unreachable!("one fold's stores are of one kind"),
        }
    }

    /// Sorts the residuals that are kept, so that a saved model cannot tie one to its row.
    pub fn forget_order(&mut self) {
        if let Self::Exact(kept) = self {
            sort(kept);
        }
    }

    /// Whether it can be used, as one read from a file may not.
    pub fn is_consistent(&self) -> bool {
        !matches!(self, Self::Binned(histogram) if histogram.bits > 20) && !self.atoms().is_empty()
    }

    /// Values in increasing order, each with its count. A bin gives two values that keep its mean and variance.
    pub fn atoms(&self) -> Vec<(f64, f64)> {
        let pair = |(_, [count, sum, squares]): (f64, [f64; 3])| {
            let (mean, spread) = (sum / count, (squares / count - (sum / count).powi(2)).max(0.0).sqrt());
            [(mean - spread, count / 2.0), (mean + spread, count / 2.0)]
        };
        let mut atoms: Vec<_> = match self {
            Self::Exact(kept) => kept.iter().map(|&residual| (residual, 1.0)).collect(),
            Self::Binned(histogram) => histogram.bins().filter(|(_, sums)| sums[0] > 0.0).flat_map(pair).collect(),
        };
        atoms.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        atoms
    }
}

//! Bins of the response, in each of which every power of it is a short series.
//!
//! A bin holds the values that round to one centre c with a few mantissa bits. With δ = y/c − 1,
//! y^λ = c^λ Σₖ C(λ, k) δᵏ, so the sums of x δᵏ in each bin give X'y^λ for every λ, with no logarithm for any row.

use serde::{Deserialize, Serialize};

use crate::design::PowerFamily;
use crate::numeric::Real;
use crate::numeric::kernels::vectorised;

/// How many terms the series has.
pub const ORDER: usize = 8;

/// A number for each power of δ, from the zeroth.
pub type Series<T> = [T; ORDER];

/// The bins that have been met, numbered in that order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bins {
    /// Negative for the bins of Yeo-Johnson's negative values.
    pub centres: Vec<f64>,
    /// The key of the first entry of `numbers`.
    first_key: i64,
    /// Each key's bin number plus one, or 0.
    numbers: Vec<u32>,
}

/// The low bits of an `f64` that a centre lacks. |δ| is at most 1/32, or 1/256 where more digits are needed.
const fn dropped_bits<T: Real>() -> u32 {
    if T::PRECISE { 45 } else { 48 }
}

impl Bins {
    /// The number of the bin with this centre, which is added if it is new.
    #[inline]
    pub fn number<T: Real>(&mut self, centre: f64) -> u32 {
        // Yeo-Johnson's centres are at least 1 in size, so the keys of negative ones can run down from that of 1.
        let [key, one] = [centre.abs(), 1.0].map(|size| (size.to_bits() >> dropped_bits::<T>()) as i64);
        let key = if centre < 0.0 { 2 * one - 1 - key } else { key };
        match self.numbers.get((key - self.first_key) as usize) {
            Some(&number) if number > 0 => number - 1,
            _ => self.add(key, centre),
        }
    }

    #[cold]
    fn add(&mut self, key: i64, centre: f64) -> u32 {
        if self.numbers.is_empty() {
            self.first_key = key;
        }
        if key < self.first_key {
            self.numbers.splice(0..0, std::iter::repeat_n(0, (self.first_key - key) as usize));
            self.first_key = key;
        }
        let place = (key - self.first_key) as usize;
        self.numbers.resize(self.numbers.len().max(place + 1), 0);
        self.centres.push(centre);
        self.numbers[place] = self.centres.len() as u32;
        self.numbers[place] - 1
    }

    /// Each value's bin and δ.
    pub fn place<T: Real>(&mut self, family: PowerFamily, values: &[T]) -> (Vec<u32>, Vec<T>) {
        let (mut centres, mut deltas) = (vec![0.0; values.len()], vec![T::ZERO; values.len()]);
        let added = if family == PowerFamily::YeoJohnson { 1.0 } else { 0.0 };
        let half = 1u64 << (dropped_bits::<T>() - 1);
        vectorised! {
            for ((centre, delta), &value) in centres.iter_mut().zip(&mut deltas).zip(values) {
                let sign = if value.rounded() < 0.0 { -1.0 } else { 1.0 };
                let size = f64::from_bits(((added + value.rounded().abs()).to_bits() + half) & !(2 * half - 1));
                (*centre, *delta) = (sign * size, (value * T::of(sign) + T::of(added - size)) / T::of(size));
            }
        }
        (centres.into_iter().map(|centre| self.number::<T>(centre)).collect(), deltas)
    }
}

/// 1, hidden from the compiler. Knowing it, the compiler adds that lane by itself and breaks up the vector.
pub fn opaque_one<T: Real>() -> T {
    std::hint::black_box(T::ONE)
}

/// A series that rows are added to. It starts on a cache line, and its terms are the lanes of a vector.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Running<T: Real>(T::Lanes);

impl<T: Real> Running<T> {
    #[inline(always)]
    pub fn powers_of(delta: T, one: T) -> Self {
        let square = delta * delta;
        let (cube, fourth) = (square * delta, square * square);
        let powers = [one, delta, square, cube, fourth * one, fourth * delta, fourth * square, fourth * cube];
        let mut series = Self::default();
        for (k, power) in powers.into_iter().enumerate() {
            T::set_lane(&mut series.0, k, power);
        }
        series
    }

    #[inline(always)]
    pub fn term(&self, k: usize) -> T {
        T::lane(&self.0, k)
    }

    pub fn terms(&self) -> Series<T> {
        std::array::from_fn(|k| self.term(k))
    }

    #[inline(always)]
    pub fn add(&mut self, factor: T, other: &Self) {
        for k in 0..ORDER {
            let sum = self.term(k).plus_product(factor, other.term(k));
            T::set_lane(&mut self.0, k, sum);
        }
    }

    #[inline(always)]
    pub fn merge(&mut self, other: &Self) {
        self.add(T::ONE, other);
    }
}

/// The binned sums of a model's columns.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct BinSums<T> {
    pub centres: Vec<f64>,
    /// Each bin's Σ w δᵏ for twice the order, so that z'z is the exact square of the series that gives X'z.
    pub own: Vec<[Series<T>; 2]>,
    /// Where each column's entries end. After the model's columns comes the offset.
    pub ends: Vec<usize>,
    /// Each entry's bin.
    pub bins: Vec<u32>,
    /// Each entry's Σ w x δᵏ.
    pub sums: Vec<Series<T>>,
}

impl<T: Real> BinSums<T> {
    #[inline(always)]
    pub fn entries(&self, column: usize) -> impl Iterator<Item = (u32, &Series<T>)> {
        let range = column.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[column];
        self.bins[range.clone()].iter().copied().zip(&self.sums[range])
    }

    pub fn push_column(&mut self, entries: impl Iterator<Item = (u32, Series<T>)>) {
        for (bin, sums) in entries {
            self.bins.push(bin);
            self.sums.push(sums);
        }
        self.ends.push(self.bins.len());
    }
}

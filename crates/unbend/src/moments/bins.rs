//! Bins of the response, in each of which every power of it is a short series.
//!
//! A bin holds the values that round to one centre c with a few mantissa bits. With δ = y/c − 1,
//! y^λ = c^λ Σₖ C(λ, k) δᵏ, so the sums of x δᵏ in each bin give X'y^λ for every λ, with no logarithm for any row.

use serde::{Deserialize, Serialize};

use crate::data::MISSING;
use crate::design::PowerFamily;
use crate::numeric::Real;
use crate::numeric::kernels::{each, tabulated, vectorised};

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
    first_key: u32,
    /// Each key's bin number, or [`MISSING`].
    numbers: Vec<u32>,
}

/// Where some values fall among the bins.
pub struct Binned<T> {
    pub bins: Vec<u32>,
    pub deltas: Vec<T>,
    /// How many bins there are so far.
    pub count: usize,
}

/// The low bits of an `f64` that a centre lacks. |δ| is at most 1/32, or 1/256 where more digits are needed.
const fn dropped_bits<T: Real>() -> u32 {
    if T::PRECISE { 45 } else { 48 }
}

/// The size of the centre that a value of this `size` rounds to.
#[inline(always)]
fn centre_of<T: Real>(size: f64) -> f64 {
    let half = 1u64 << (dropped_bits::<T>() - 1);
    f64::from_bits((size.to_bits() + half) & !(2 * half - 1))
}

/// Consecutive centres have consecutive keys. Yeo-Johnson's are at least 1 in size, so the keys of its negative ones
/// can run down from that of 1.
#[inline(always)]
fn key_of<T: Real>(centre: f64) -> u32 {
    let [key, one] = [centre.abs(), 1.0].map(|size| (size.to_bits() >> dropped_bits::<T>()) as u32);
    if centre < 0.0 { (2 * one - 1).wrapping_sub(key) } else { key }
}

impl Bins {
    /// The number of the bin with each of these centres, which is added if it is new.
    pub fn numbers_of<T: Real>(&mut self, centres: &[f64]) -> Vec<u32> {
        let mut numbers = vectorised!(tabulated(
            centres.len(),
            #[inline(always)]
            |row| key_of::<T>(centres[row])
        ));
        let mut done = self.translate(&mut numbers);
        while done < numbers.len() {
            self.add(numbers[done], centres[done]);
            done += self.translate(&mut numbers[done..]);
        }
        numbers
    }

    /// Turns `keys` into their bins' numbers, as far as the first that is new.
    #[inline(never)]
    fn translate(&self, keys: &mut [u32]) -> usize {
        let is_new = |key: &mut u32| match self.numbers.get(key.wrapping_sub(self.first_key) as usize) {
            None | Some(&MISSING) => true,
            Some(&number) => {
                *key = number;
                false
            }
        };
        keys.iter_mut().position(is_new).unwrap_or(keys.len())
    }

    fn add(&mut self, key: u32, centre: f64) {
        if self.numbers.is_empty() {
            self.first_key = key;
        }
        // The lowest keys are negative, and have wrapped round.
        if let before @ 1.. = self.first_key.wrapping_sub(key).cast_signed() {
            self.numbers.splice(0..0, std::iter::repeat_n(MISSING, before as usize));
            self.first_key = key;
        }
        let place = key.wrapping_sub(self.first_key) as usize;
        self.numbers.resize(self.numbers.len().max(place + 1), MISSING);
        self.numbers[place] = self.centres.len() as u32;
        self.centres.push(centre);
    }

    pub fn place<T: Real>(&mut self, family: PowerFamily, values: &[T]) -> Binned<T> {
        let added = if family == PowerFamily::YeoJohnson { 1.0 } else { 0.0 };
        let sign = |value: f64| if value < 0.0 { -1.0 } else { 1.0 };
        let centres = each!(&T::round_all(values.into()), |value| sign(value) * centre_of::<T>(added + value.abs()));
        let deltas = each!(values, &T::widen((&centres).into()), |value, centre| {
            (value + T::of(f64::copysign(added, centre.rounded()) - centre.rounded())) / centre
        });
        Binned { bins: self.numbers_of::<T>(&centres), deltas, count: self.centres.len() }
    }
}

/// Makes the powers of δ with a few vector instructions.
///
/// The first four are (1, δ, 1, δ) times (1, 1, δ², δ²), and each of those is a line in δ or δ². Its intercepts and
/// slopes are hidden from the compiler, which would otherwise work out each lane by itself.
#[derive(Clone, Copy)]
pub struct Powers<T: Real>([Running<T>; 2]);

impl<T: Real> Powers<T> {
    pub fn new() -> Self {
        let lines = [[1, 0, 1, 0, 0, 1, 0, 1], [1, 1, 0, 0, 0, 0, 1, 1]].map(|line| {
            let mut series = Running::default();
            (0..ORDER).for_each(|k| T::set_lane(&mut series.0, k, T::of(f64::from(line[k]))));
            series
        });
        Self(std::hint::black_box(lines))
    }

    #[inline(always)]
    pub fn of(&self, delta: T) -> Running<T> {
        const HALF: usize = ORDER / 2;
        let (Self([first, second]), square, mut series) = (self, delta * delta, Running::default());
        for k in 0..HALF {
            let power = first.term(k).plus_product(first.term(HALF + k), delta)
                * second.term(k).plus_product(second.term(HALF + k), square);
            T::set_lane(&mut series.0, k, power);
            T::set_lane(&mut series.0, HALF + k, power * (square * square));
        }
        series
    }
}

/// A series that rows are added to. It starts on a cache line, and its terms are the lanes of a vector.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Running<T: Real>(T::Lanes);

impl<T: Real> Running<T> {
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

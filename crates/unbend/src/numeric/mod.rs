//! Arithmetic that knows nothing of formulas or data.

pub mod bisquare;
pub mod chebyshev;
pub mod distributions;
mod double_double;
pub mod elementary;
mod fused;
pub mod gram;
pub mod interpolation;
pub mod kernels;
pub mod laws;
mod ordering;
pub mod quadratic;
pub mod quadrature;
mod real;
pub mod search;
pub mod stirling;
pub mod studentized_range;
pub mod tiles;
pub mod triangular;
pub mod tridiagonal;

pub use double_double::Dd;
pub use fused::fused;
pub use ordering::{Ordered, sort};
pub use real::Real;

/// From this size on, whole numbers such as identifiers would run together as floating-point numbers.
pub const LONG: f64 = 9e15;

/// `value`, unless it is NaN or infinite.
pub fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// SplitMix64's finaliser: scatters nearby integers over all 64 bits.
pub fn scatter(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// The bits of a `number`, which are the same for equal numbers. Adding zero turns −0 into 0.
#[inline]
pub fn key_of_number(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

/// A hash of `text` that is the same on every machine and in every release, since saved models hold it.
pub fn hash_text(text: &str) -> u64 {
    text.bytes().fold(0, |hash, byte| scatter(hash ^ u64::from(byte)))
}

/// The smallest and the largest of some numbers.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { low: f64::MAX, high: f64::MIN }
    }
}

impl Extent {
    pub fn at(value: f64) -> Self {
        Self { low: value, high: value }
    }

    pub fn include(&mut self, other: Self) {
        *self = Self { low: self.low.min(other.low), high: self.high.max(other.high) };
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn holds(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// A power of ten from a twentieth to a half of its width, as a change to speak of.
    pub fn round_step(self) -> f64 {
        10f64.powi((self.width() / 2.0).log10().floor() as i32)
    }

    /// The value a `fraction` of the way from the low end to the high one.
    pub fn along(self, fraction: f64) -> f64 {
        if fraction == 1.0 { self.high } else { self.low + fraction * self.width() }
    }
}

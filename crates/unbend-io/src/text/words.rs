//! Words of eight bytes, side by side in a vector.
//!
//! The compiler makes poor vectors of a loop that takes a word now whole and now as bytes, so they are asked for by
//! name.

use std::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

use bytemuck::cast;
use wide::{i16x8, u8x16, u16x8, u64x2};

/// Any value of the type serves to make others, since it shows that the processor has their instructions.
pub trait Words:
    Copy
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    const COUNT: usize;

    /// The first of these `words`.
    fn load(self, words: &[u64]) -> Self;

    fn store(self, words: &mut [u64]);

    /// Ones from the bit with each of these indexes up, and none for an index past the last.
    fn ones_from(self) -> Self;

    /// Ones in each byte that is the same in the `other`.
    fn same_bytes(self, other: Self) -> Self;

    /// The bits of the float that each word's eight digits spell.
    fn number(self) -> Self;

    #[inline(always)]
    fn all(self, word: u64) -> Self {
        self.load(&[word; 4])
    }

    /// The bits that any of the words has.
    #[inline(always)]
    fn any(self) -> u64 {
        let mut words = [0; 4];
        self.store(&mut words);
        words[0] | words[1] | words[2] | words[3]
    }
}

/// These are as wide as every processor of a kind has them.
impl Words for u64x2 {
    const COUNT: usize = 2;

    #[inline(always)]
    fn load(self, words: &[u64]) -> Self {
        Self::from_array([words[0], words[1]])
    }

    #[inline(always)]
    fn store(self, words: &mut [u64]) {
        words[..2].copy_from_slice(&self.to_array());
    }

    #[inline(always)]
    fn ones_from(self) -> Self {
        Self::from_array(self.to_array().map(|index| if index < 64 { u64::MAX << index } else { 0 }))
    }

    #[inline(always)]
    fn same_bytes(self, other: Self) -> Self {
        cast(cast::<_, u8x16>(self).simd_eq(cast::<_, u8x16>(other)))
    }

    #[inline(always)]
    fn number(self) -> Self {
        // Neighbouring digits are joined into pairs, those into fours by the factors 100 and 1, and then those.
        let pairs: i16x8 = cast((cast::<_, u16x8>(self) * u16x8::splat(1 + (10 << 8))) >> 8u32);
        let fours: [u64; 2] = cast(pairs.dot(cast([0x0001_0064_0001_0064u64; 2])));
        let whole = |fours: u64| (fours as i32).wrapping_mul(10_000).wrapping_add((fours >> 32) as i32);
        Self::from_array(fours.map(|fours| f64::from(whole(fours)).to_bits()))
    }
}

#[cfg(target_arch = "x86_64")]
pub use avx2::Four;

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::__m256i;

    use pulp::x86::V3;

    use super::*;

    #[derive(Clone, Copy)]
    pub struct Four(V3, __m256i);

    impl Four {
        pub fn new() -> Option<Self> {
            V3::try_new().map(|simd| Self(simd, cast([0u64; 4])))
        }

        /// Runs `work` with its instructions enabled.
        #[inline(always)]
        pub fn enabling<R>(self, work: impl FnOnce() -> R) -> R {
            self.0.vectorize(work)
        }
    }

    macro_rules! operators {
        ($($name:ident::$method:ident($other:ident: $of:ty) = $instruction:ident($operand:expr);)*) => {$(
            impl $name<$of> for Four {
                type Output = Self;

                #[inline(always)]
                fn $method(self, $other: $of) -> Self {
                    Self(self.0, self.0.avx2.$instruction(self.1, $operand))
                }
            }
        )*};
    }

    operators! {
        BitAnd::bitand(other: Self) = _mm256_and_si256(other.1);
        BitOr::bitor(other: Self) = _mm256_or_si256(other.1);
        BitXor::bitxor(other: Self) = _mm256_xor_si256(other.1);
        Add::add(other: Self) = _mm256_add_epi64(other.1);
        Sub::sub(other: Self) = _mm256_sub_epi64(other.1);
        Shl::shl(bits: u32) = _mm256_sllv_epi64(cast([u64::from(bits); 4]));
        Shr::shr(bits: u32) = _mm256_srlv_epi64(cast([u64::from(bits); 4]));
    }

    impl Words for Four {
        const COUNT: usize = 4;

        #[inline(always)]
        fn load(self, words: &[u64]) -> Self {
            Self(self.0, cast(words.as_chunks::<4>().0[0]))
        }

        #[inline(always)]
        fn store(self, words: &mut [u64]) {
            words.as_chunks_mut::<4>().0[0] = cast(self.1);
        }

        #[inline(always)]
        fn ones_from(self) -> Self {
            Self(self.0, self.0.avx2._mm256_sllv_epi64(self.all(u64::MAX).1, self.1))
        }

        #[inline(always)]
        fn same_bytes(self, other: Self) -> Self {
            Self(self.0, self.0.avx2._mm256_cmpeq_epi8(self.1, other.1))
        }

        #[inline(always)]
        fn number(self) -> Self {
            let Self(simd @ V3 { avx, avx2, .. }, digits) = self;
            let pairs = avx2._mm256_maddubs_epi16(digits, cast([[10u8, 1]; 16]));
            let fours = Self(simd, avx2._mm256_madd_epi16(pairs, cast([[100u16, 1]; 8])));
            let whole = Self(simd, avx2._mm256_mul_epu32(fours.1, self.all(10_000).1)) + (fours >> 32);
            // No instruction converts these integers, but one under 2⁵² is a mantissa.
            let power = self.all(((1u64 << 52) as f64).to_bits());
            Self(simd, cast(avx._mm256_sub_pd(cast((whole | power).1), cast(power.1))))
        }
    }
}

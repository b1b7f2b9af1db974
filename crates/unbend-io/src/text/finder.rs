//! Where some bytes lie in a run of 64.

use wide::u8x16;

/// The portable vectors are as wide as every processor of a kind has them, so wider ones are asked for by name.
#[derive(Clone, Copy)]
pub struct Finder {
    #[cfg(target_arch = "x86_64")]
    avx2: Option<pulp::core_arch::x86::Avx2>,
}

impl Finder {
    pub fn new() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            avx2: pulp::core_arch::x86::Avx2::try_new(),
        }
    }

    /// For each of `bytes`, a bit for each place in `run` that holds it.
    #[inline(always)]
    pub fn places<const N: usize>(self, run: &[u8; 64], bytes: [u8; N]) -> [u64; N] {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = self.avx2 {
            let mut places = [0; N];
            for (bits, byte) in places.iter_mut().zip(bytes) {
                for (half, &own) in run.as_chunks::<32>().0.iter().enumerate() {
                    let equal = avx2._mm256_cmpeq_epi8(pulp::cast(own), pulp::cast([byte; 32]));
                    *bits |= u64::from(avx2._mm256_movemask_epi8(equal).cast_unsigned()) << (32 * half);
                }
            }
            return places;
        }
        portable_places(run, bytes)
    }
}

#[cfg_attr(target_arch = "x86_64", inline(never))]
fn portable_places<const N: usize>(run: &[u8; 64], bytes: [u8; N]) -> [u64; N] {
    let mut places = [0; N];
    for (bits, byte) in places.iter_mut().zip(bytes) {
        for (quarter, &own) in run.as_chunks::<16>().0.iter().enumerate() {
            *bits |= u64::from(u8x16::from_array(own).simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * quarter);
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_way_finds_a_byte_in_every_place() {
        for place in 0..64 {
            let mut run = [b'1'; 64];
            run[place] = 0xe9;
            let (bytes, want) = ([0xe9, b'1', b','], [1 << place, !(1 << place), 0]);
            assert_eq!([Finder::new().places(&run, bytes), portable_places(&run, bytes)], [want; 2]);
        }
    }
}

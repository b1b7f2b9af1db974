//! Plain decimal numbers, many at a time. Each step is a loop without a branch, which the compiler makes vectors of.
//!
//! A cell is read in words of eight bytes. The first holds the mark, and the rest of the last is filled with zeros,
//! so that a number is its digits over a power of ten that depends only on where the mark stands.

use std::ops::Range;

use unbend::source::dispatch;

/// How many cells are read together.
pub const BATCH: usize = 64;

/// A one in each byte.
const EACH: u64 = 0x0101_0101_0101_0101;

type Lanes<T> = [T; BATCH];

/// Room for each step's results, which would take a tenth of the time to clear for each batch.
#[repr(align(64))]
pub struct Decimals {
    /// The word that is being read, and how many bytes the cell has from its start on.
    words: Lanes<[u8; 8]>,
    lengths: Lanes<i64>,
    /// Zero for a cell that is a plain number so far.
    faults: Lanes<u64>,
    /// The digits so far, and the power of ten that they are over, which has the number's sign.
    values: Lanes<f64>,
    scales: Lanes<f64>,
}

impl Decimals {
    pub fn new() -> Self {
        Self { words: [[0; _]; _], lengths: [0; _], faults: [0; _], values: [0.0; _], scales: [0.0; _] }
    }

    /// The value of each of up to [`BATCH`] `cells` of `text`, and whether all have one. It is NaN unless the cell is a
    /// number of up to 24 bytes with at most 7 before its `mark`, and for the rare one whose rounding is in doubt.
    pub fn read(
        &mut self,
        text: &[u8],
        cells: impl ExactSizeIterator<Item = Range<usize>> + Clone,
        mark: u8,
    ) -> (&[f64], bool) {
        dispatch(
            #[inline(always)]
            move || {
                let count = cells.len().min(BATCH);
                self.copy(text, cells.clone(), 0);
                let mut is_long = self.read_first_word(mark);
                if is_long {
                    is_long = self.read_later_word(text, cells.clone(), 8);
                    for lane in 0..BATCH {
                        self.values[lane] = 1e8 * self.values[lane] + joined(self.words[lane]);
                        self.scales[lane] *= 1e8;
                    }
                }
                if is_long {
                    self.read_later_word(text, cells, 16);
                    self.divide_with_more_digits();
                } else {
                    // Both sides are exact, so the division rounds correctly.
                    (0..BATCH).for_each(|lane| self.values[lane] /= self.scales[lane]);
                }
                let are_all_read = self.faults.iter().fold(0, |any, fault| any | fault) == 0;
                if !are_all_read {
                    for (value, &fault) in self.values.iter_mut().zip(&self.faults) {
                        *value = if fault == 0 { *value } else { f64::NAN };
                    }
                }
                (&self.values[..count], are_all_read)
            },
        )
    }

    /// Copies the word that lies so many bytes `into` each cell.
    #[inline(always)]
    fn copy(&mut self, text: &[u8], cells: impl ExactSizeIterator<Item = Range<usize>>, into: usize) {
        let (count, text) = (cells.len().min(BATCH), text.get(into..).unwrap_or_default());
        for ((word, length), Range { start, end }) in self.words.iter_mut().zip(&mut self.lengths).zip(cells) {
            if let Some(bytes) = text.get(start..start + 8) {
                word.copy_from_slice(bytes);
            } else {
                std::hint::cold_path();
                *word = [0; 8];
            }
            *length = end as i64 - start as i64 - into as i64;
        }
        // Spare lanes hold a 0, which has no say in whether a cell is long or is no number.
        self.words[count..].fill(*b"0,,,,,,,");
        self.lengths[count..].fill(1 - into as i64);
    }

    /// Reads the sign, the mark and the first seven digits, and says whether any cell goes on.
    #[inline(always)]
    fn read_first_word(&mut self, mark: u8) -> bool {
        let mut room = 0;
        for lane in 0..BATCH {
            let (word, own) = digits_and_extent(self.words[lane], self.lengths[lane]);
            // A minus sign is read as a leading zero.
            let minus = if word & 0xff == u64::from(b'-' ^ b'0') { u64::MAX } else { 0 };
            let word = word & !(minus >> 56);
            // The first byte that is no digit is the mark, or what follows a whole number.
            let others = non_digits(word);
            let through = others ^ others.wrapping_sub(1);
            let (before, at) = (through >> 8, through ^ (through >> 8));
            let digits = (word & before) << 8 | word & own & !through;
            let lacks_places = !before & (1 << (minus & 8));
            self.faults[lane] = (word ^ (u64::from(mark ^ b'0') * EACH)) & at & own | non_digits(digits) | lacks_places;
            self.words[lane] = digits.to_le_bytes();
            // Each bit of the number of bytes after the mark gives a factor of the scale.
            let factor = |later: u64, factor: f64| if at & later == 0 { factor } else { 1.0 };
            let scale = factor(0xffff_ffff_0000_0000, 1e4)
                * factor(0xffff_0000_ffff_0000, 1e2)
                * factor(0xff00_ff00_ff00_ff00, 1e1);
            self.scales[lane] = f64::from_bits(scale.to_bits() | minus << 63);
            room |= 8 - self.lengths[lane];
        }
        join(&mut self.words);
        (0..BATCH).for_each(|lane| self.values[lane] = joined(self.words[lane]));
        room < 0
    }

    /// Leaves the fours of the eight digits that lie so many bytes `into` each cell, and says whether any goes on.
    #[inline(always)]
    fn read_later_word(
        &mut self,
        text: &[u8],
        cells: impl ExactSizeIterator<Item = Range<usize>>,
        into: usize,
    ) -> bool {
        self.copy(text, cells, into);
        let mut room = 0;
        for lane in 0..BATCH {
            let (word, own) = digits_and_extent(self.words[lane], self.lengths[lane].max(0));
            self.faults[lane] |= non_digits(word & own);
            self.words[lane] = (word & own).to_le_bytes();
            room |= 8 - self.lengths[lane];
        }
        join(&mut self.words);
        room < 0
    }

    /// A third word makes more digits than a float holds, so it is added to the remainder of the division.
    #[inline(always)]
    fn divide_with_more_digits(&mut self) {
        for lane in 0..BATCH {
            let (digits, scale, more) = (self.values[lane], self.scales[lane], 1e-8 * joined(self.words[lane]));
            let quotient = digits / scale;
            let remainder = (-quotient).mul_add(scale, digits);
            let (correction, doubt) = ((remainder + more) / scale, 4.0 * f64::EPSILON * (remainder.abs() + more));
            let doubt = doubt / scale;
            let [low, high] = [correction - doubt, correction + doubt].map(|own| (quotient + own).copysign(scale));
            self.faults[lane] |= (low.to_bits() ^ high.to_bits()) | u64::from(self.lengths[lane] > 8);
            self.values[lane] = low;
        }
    }
}

/// A word's bytes less the code of 0, and a mask of the first `length` of them.
#[inline(always)]
fn digits_and_extent(word: [u8; 8], length: i64) -> (u64, u64) {
    let bits = 8 * length as u64;
    (u64::from_le_bytes(word) ^ (u64::from(b'0') * EACH), !if bits < 64 { u64::MAX << bits } else { 0 })
}

/// The top bit of each byte that is over 9. Only the lowest of them is sure.
#[inline(always)]
fn non_digits(digits: u64) -> u64 {
    (digits.wrapping_add(0x76 * EACH) | digits) & (0x80 * EACH)
}

/// Joins neighbouring digits into pairs, and those into fours.
#[inline(always)]
fn join(digits: &mut Lanes<[u8; 8]>) {
    let bytes = digits.as_flattened_mut();
    for two in bytes.as_chunks_mut().0 {
        *two = (u16::from_le_bytes(*two).wrapping_mul(1 + (10 << 8)) >> 8).to_le_bytes();
    }
    for four in bytes.as_chunks_mut().0 {
        let pairs = u32::from_le_bytes(*four);
        *four = ((pairs & 0xff) * 100 + (pairs >> 16)).to_le_bytes();
    }
}

/// The number that two such fours make. Few processors convert a vector of integers, but one under 2⁵² is a mantissa.
#[inline(always)]
fn joined(fours: [u8; 8]) -> f64 {
    let fours = u64::from_le_bytes(fours);
    f64::from_bits(((fours & 0xffff_ffff) * 10_000 + (fours >> 32)) | 0x433 << 52) - (1u64 << 52) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values of some cells that are read together.
    fn read(cells: &[String]) -> Vec<f64> {
        let (text, mut end) = (cells.join(",") + ",12345678", 0);
        let place = |cell: &String| {
            end += cell.len() + 1;
            end - cell.len() - 1..end - 1
        };
        let (places, mut decimals) = (Vec::from_iter(cells.iter().map(place)), Decimals::new());
        let (values, are_all_read) = decimals.read(text.as_bytes(), places.into_iter(), b'.');
        assert_eq!(are_all_read, !values.iter().any(|value| value.is_nan()));
        values.to_vec()
    }

    #[test]
    fn decimals_are_rounded_as_the_standard_library_does() {
        let (mut state, mut unread) = (1u64, 0);
        let mut below = |end: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % end
        };
        for batch in 0..10_000 {
            let cell = |_| {
                let (sign, places, zeros) = (&"-"[..below(2)], 1 + below(6), below(3) * below(10));
                let digit = |place| if place < zeros { '0' } else { char::from(b'0' + below(10) as u8) };
                let digits: String = (0..24).map(digit).collect();
                let length = sign.len() + places + below(1 + batch % 23);
                format!("{sign}{}.{}", &digits[..places], &digits[places..])[..length.min(24)].to_owned()
            };
            let cells: Vec<_> = (0..=batch % BATCH).map(cell).collect();
            for (cell, value) in cells.iter().zip(read(&cells)) {
                unread += usize::from(value.is_nan());
                // Only a third word can leave the rounding in doubt.
                assert!(cell.len() > 16 || !value.is_nan(), "{cell}");
                assert!(value.is_nan() || value.to_bits() == cell.parse::<f64>().unwrap().to_bits(), "{cell}");
            }
        }
        assert!(unread < 3_000, "{unread}");
        assert_eq!(read(&["9999999.99999999".into(), "1234567".into()]), [9_999_999.999_999_99, 1_234_567.0]);
    }

    #[test]
    fn a_decimal_beside_the_middle_of_two_numbers_is_never_rounded_the_wrong_way() {
        for step in 0..20_000u128 {
            // These are the first 22 decimals of an odd multiple of 2⁻⁵³.
            let decimals = ((2 * step * 200_000_000_003 + 1) * 5u128.pow(22)) >> 31;
            let cells = [0, 1, 1_000].map(|more| format!("1.{:022}", decimals + more));
            for (cell, value) in cells.iter().zip(read(&cells)) {
                assert!(value.is_nan() || Ok(value) == cell.parse(), "{cell}");
            }
        }
    }

    #[test]
    fn any_other_cell_is_left_alone() {
        let long = ["12345678", "-1234567", "12345678.5", "1.x23456789", "1.2345678901e5", "0.12345678901234567890123"];
        let odd = ["", "-", ".5", "-.5", "+1", "1e3", "1.5e3", "1.2.3", "1 ", " 1", "1-2", "--1", "1é", "1.é", "5%"];
        for cell in odd.into_iter().chain(long) {
            assert!(read(&[cell.into()])[0].is_nan(), "{cell}");
        }
    }
}

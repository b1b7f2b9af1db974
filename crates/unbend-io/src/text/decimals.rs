//! Plain decimal numbers, many at a time. Each step is a loop without a branch, which the compiler makes vectors of.
//! The steps are short, so that their constants stay in registers.
//!
//! A cell is read in words of eight bytes. The first holds the mark, and the rest of the last is filled with zeros,
//! so that a number is its digits over a power of ten that depends only on where the mark stands.

use unbend::source::dispatch;

use super::grid::Cells;

/// How many cells are read together.
pub const BATCH: usize = 64;

/// A one in each byte.
const EACH: u64 = 0x0101_0101_0101_0101;

/// A minus sign, less the code of 0.
const MINUS: u64 = (b'-' ^ b'0') as u64;

type Lanes<T> = [T; BATCH];

/// Room for each step's results, which would take a tenth of the time to clear for each batch.
#[repr(align(64))]
pub struct Decimals {
    /// Where each cell lies, as [`Cells::starts`] has it.
    starts: Lanes<u64>,
    /// The word that is being read.
    words: Lanes<[u8; 8]>,
    /// Masks of the first word: its bytes that lie past the cell's end, its marks, and all of it if it has a minus sign.
    beyond: Lanes<u64>,
    marks: Lanes<[u8; 8]>,
    signs: Lanes<u64>,
    /// Zero for a cell that is a plain number so far.
    faults: Lanes<u64>,
    /// The digits so far, and the power of ten that they are over, which has the number's sign.
    values: Lanes<f64>,
    scales: Lanes<f64>,
}

impl Decimals {
    pub fn new() -> Self {
        Self {
            starts: [0; _],
            words: [[0; _]; _],
            beyond: [0; _],
            marks: [[0; _]; _],
            signs: [0; _],
            faults: [0; _],
            values: [0.0; _],
            scales: [0.0; _],
        }
    }

    /// The value of each of up to [`BATCH`] `cells` of `text`, and whether all have one. It is NaN unless the cell is a
    /// number of up to 24 bytes with at most 7 before its `mark`, and for the rare one whose rounding is in doubt.
    pub fn read(&mut self, text: &[u8], cells: Cells<'_>, mark: u8) -> (&[f64], bool) {
        dispatch(
            #[inline(always)]
            move || {
                let (count, gap) = (cells.len().min(BATCH), cells.gap);
                for ((own, word), starts) in self.starts.iter_mut().zip(&mut self.words).zip(cells.starts()) {
                    (*own, *word) = (starts, word_at(text, starts));
                }
                if count < BATCH {
                    // Spare lanes repeat a cell, so they have no say in whether any is long or is no number.
                    let (starts, word) = (self.starts[0], self.words[0]);
                    self.starts[count..].fill(starts);
                    self.words[count..].fill(word);
                }
                let mut is_long = self.trim_first_word(gap);
                self.read_first_word(mark);
                if is_long {
                    is_long = self.read_later_word(text, gap, 8);
                    for lane in 0..BATCH {
                        self.values[lane] = 1e8 * self.values[lane] + joined(self.words[lane]);
                        self.scales[lane] *= 1e8;
                    }
                }
                if is_long {
                    self.read_later_word(text, gap, 16);
                    self.divide_with_more_digits(gap);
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

    /// Takes the sign out of each first word, and what lies past the cell's end, and says whether any cell goes on.
    #[inline(always)]
    fn trim_first_word(&mut self, gap: u32) -> bool {
        let mut room = 0;
        for lane in 0..BATCH {
            let bits = bits_of(self.starts[lane], gap);
            let (word, beyond) = trimmed(self.words[lane], bits);
            // A minus sign is read as a leading zero.
            let minus = if word & 0xff == MINUS { u64::MAX } else { 0 };
            self.words[lane] = (word ^ minus & MINUS).to_le_bytes();
            (self.beyond[lane], self.signs[lane]) = (beyond, minus);
            room |= 64 - bits;
        }
        room < 0
    }

    /// Reads the mark and the first seven digits.
    #[inline(always)]
    fn read_first_word(&mut self, mark: u8) {
        for (is_mark, &byte) in self.marks.as_flattened_mut().iter_mut().zip(self.words.as_flattened()) {
            *is_mark = if byte == mark ^ b'0' { u8::MAX } else { 0 };
        }
        for lane in 0..BATCH {
            let [word, marks] = [self.words[lane], self.marks[lane]].map(u64::from_le_bytes);
            // A whole number has its mark just past its end.
            let stops = marks | self.beyond[lane];
            let at = stops & stops.wrapping_neg();
            let before = at.wrapping_sub(1);
            let digits = word ^ (word ^ word << 8) & (before << 8 | 0xff);
            // The mark must lie within the word, and follow a digit.
            self.faults[lane] = non_digits(digits) | before >> 56 | at & (self.signs[lane] & 0x100 | 1);
            (self.words[lane], self.marks[lane]) = (digits.to_le_bytes(), at.to_le_bytes());
        }
        join(&mut self.words);
        // A one in the place of the mark, read as a number, is the scale.
        join(&mut self.marks);
        for lane in 0..BATCH {
            self.values[lane] = joined(self.words[lane]);
            self.scales[lane] = f64::from_bits(joined(self.marks[lane]).to_bits() | self.signs[lane] << 63);
        }
    }

    /// Leaves the fours of the eight digits that lie so many bytes `into` each cell, and says whether any goes on.
    #[inline(always)]
    fn read_later_word(&mut self, text: &[u8], gap: u32, into: usize) -> bool {
        let (text, mut room) = (text.get(into..).unwrap_or_default(), 0);
        self.words.iter_mut().zip(&self.starts).for_each(|(word, &starts)| *word = word_at(text, starts));
        for lane in 0..BATCH {
            let bits = bits_of(self.starts[lane], gap) - 8 * into as i64;
            let word = trimmed(self.words[lane], bits.max(0)).0;
            self.faults[lane] |= non_digits(word);
            self.words[lane] = word.to_le_bytes();
            room |= 64 - bits;
        }
        join(&mut self.words);
        room < 0
    }

    /// A third word makes more digits than a float holds, so it is added to the remainder of the division.
    #[inline(always)]
    fn divide_with_more_digits(&mut self, gap: u32) {
        for lane in 0..BATCH {
            let (digits, scale, more) = (self.values[lane], self.scales[lane], 1e-8 * joined(self.words[lane]));
            let quotient = digits / scale;
            let remainder = (-quotient).mul_add(scale, digits);
            let (correction, doubt) = ((remainder + more) / scale, 4.0 * f64::EPSILON * (remainder.abs() + more));
            let doubt = doubt / scale;
            let [low, high] = [correction - doubt, correction + doubt].map(|own| (quotient + own).copysign(scale));
            self.faults[lane] |= (low.to_bits() ^ high.to_bits()) | u64::from(bits_of(self.starts[lane], gap) > 192);
            self.values[lane] = low;
        }
    }
}

/// The first eight bytes of a cell, or none that is a digit if the text ends before them.
#[inline(always)]
fn word_at(text: &[u8], starts: u64) -> [u8; 8] {
    let start = starts as u32 as usize;
    match text.get(start..start + 8) {
        Some(bytes) => bytes.as_chunks().0[0],
        None => {
            std::hint::cold_path();
            [0; 8]
        }
    }
}

/// A cell's length in bits.
#[inline(always)]
fn bits_of(starts: u64, gap: u32) -> i64 {
    8 * ((starts >> 32) as i64 - (starts & 0xffff_ffff) as i64 - i64::from(gap))
}

/// So many `bits` of a word, less the code of 0 in each byte, and a mask of the rest.
#[inline(always)]
fn trimmed(word: [u8; 8], bits: i64) -> (u64, u64) {
    let beyond = if (bits as u64) < 64 { u64::MAX << bits } else { 0 };
    ((u64::from_le_bytes(word) ^ (u64::from(b'0') * EACH)) & !beyond, beyond)
}

/// Zero unless some byte is over 9.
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
        *four = (u32::from_le_bytes(*four).wrapping_mul(1 + (100 << 16)) >> 16).to_le_bytes();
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
    use crate::text::grid::Grid;

    /// The values of some cells that are read together.
    fn read(cells: &[String]) -> Vec<f64> {
        let (text, mut grid) = (cells.join(",0\n") + ",12345678", Grid::default());
        let (grid, mut decimals) = (grid.find(text.as_bytes(), b',', 2).unwrap(), Decimals::new());
        let (values, are_all_read) = decimals.read(text.as_bytes(), grid.cells(0, 0..cells.len()), b'.');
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
        let marks = [".", "-.", "1..", "1.2-", "1.234567.8", "1.2345678.9", "1;5", "1/2", "1:2"];
        for cell in odd.into_iter().chain(long).chain(marks) {
            assert!(read(&[cell.into()])[0].is_nan(), "{cell}");
        }
    }
}

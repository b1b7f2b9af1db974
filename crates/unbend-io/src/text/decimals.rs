//! Plain decimal numbers, many at a time, in loops without a branch.
//!
//! A cell is read in words of eight bytes. The first holds the mark, and the rest of the last is filled with zeros,
//! so that a number is its digits over a power of ten that depends only on where the mark stands.

use bytemuck::cast_slice_mut;
use wide::u64x2;

use super::grid::Cells;
use super::words::Words;

/// How many cells are read together.
pub const BATCH: usize = 64;

/// A one in each byte.
const EACH: u64 = 0x0101_0101_0101_0101;

type Lanes<T> = [T; BATCH];

/// Room for each step's results, which would take a tenth of the time to clear for each batch.
#[repr(align(64))]
pub struct Decimals {
    /// Where each cell lies, as [`Cells::starts`] has it, and its word that is being read.
    starts: Lanes<u64>,
    words: Lanes<u64>,
    /// Zero for a cell that is a plain number so far.
    faults: Lanes<u64>,
    /// The digits so far, the power of ten that they are over, which has the number's sign, and the next eight digits.
    values: Lanes<f64>,
    scales: Lanes<f64>,
    more: Lanes<f64>,
}

impl Decimals {
    pub fn new() -> Self {
        Self { starts: [0; _], words: [0; _], faults: [0; _], values: [0.0; _], scales: [0.0; _], more: [0.0; _] }
    }

    /// The value of each of up to [`BATCH`] `cells` of `text`, and whether all have one. It is NaN unless the cell is a
    /// number of up to 24 bytes with at most 7 before its `mark`, and for the rare one whose rounding is in doubt.
    pub fn read(&mut self, text: &[u8], cells: Cells<'_>, mark: u8) -> (&[f64], bool) {
        #[cfg(target_arch = "x86_64")]
        if let Some(four) = super::words::Four::new() {
            return four.enabling(
                #[inline(always)]
                move || self.read_in(four, text, cells, mark),
            );
        }
        self.read_portably(text, cells, mark)
    }

    #[inline(never)]
    fn read_portably(&mut self, text: &[u8], cells: Cells<'_>, mark: u8) -> (&[f64], bool) {
        self.read_in(u64x2::ZERO, text, cells, mark)
    }

    #[inline(always)]
    fn read_in<W: Words>(&mut self, vector: W, text: &[u8], cells: Cells<'_>, mark: u8) -> (&[f64], bool) {
        let (count, gap) = (cells.len().min(BATCH), vector.all(cells.gap.into()));
        for ((own, word), starts) in self.starts.iter_mut().zip(&mut self.words).zip(cells.starts()) {
            (*own, *word) = (starts, word_at(text, starts));
        }
        if count < BATCH {
            // Spare lanes repeat a cell, so they have no say in whether any is long or is no number.
            let (starts, word) = (self.starts[0], self.words[0]);
            self.starts[count..].fill(starts);
            self.words[count..].fill(word);
        }
        let mut is_long = self.read_first_word(gap, mark);
        if is_long {
            is_long = self.read_later_word(text, gap, 8);
            for lane in 0..BATCH {
                self.values[lane] = 1e8 * self.values[lane] + self.more[lane];
                self.scales[lane] *= 1e8;
            }
        }
        if is_long {
            self.read_later_word(text, gap, 16);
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
    }

    /// Reads the sign, the mark and the first seven digits, and says whether any cell goes on. A `gap` of so many bytes
    /// follows each.
    #[inline(always)]
    fn read_first_word<W: Words>(&mut self, gap: W, mark: u8) -> bool {
        let (mut room, ones, first_byte) = (gap.all(0), gap.all(u64::MAX), gap.all(0xff));
        for lane in (0..BATCH).step_by(W::COUNT) {
            let (bits, word) = (bits_of(&self.starts[lane..], gap), gap.load(&self.words[lane..]));
            let (beyond, minus) = (bits.ones_from(), word.same_bytes(each(gap, b'-')) & first_byte);
            // A whole number has its mark just past its end.
            let stops = word.same_bytes(each(gap, mark)) | beyond;
            let before = (stops ^ ones) & (stops + ones);
            // A minus sign is read as a leading zero, and the digits before the mark move up over it.
            let digits = (word ^ each(gap, b'0')) & ((beyond | minus) ^ ones);
            let digits = digits ^ (digits ^ digits << 8) & (before << 8 | first_byte);
            // The mark must lie within the word, and follow a digit.
            let is_misplaced = before >> 56 | (before ^ ones) & (minus - ones);
            (non_digits(digits) | is_misplaced).store(&mut self.faults[lane..]);
            digits.number().store(cast_slice_mut(&mut self.values[lane..]));
            // A one in the place of the mark, read as a number, is the scale.
            ((before - ones).number() | minus << 63).store(cast_slice_mut(&mut self.scales[lane..]));
            room = room | (gap.all(64) - bits);
        }
        room.any() >> 63 == 1
    }

    /// Reads the eight digits that lie so many bytes `into` each cell, and says whether any goes on.
    #[inline(always)]
    fn read_later_word<W: Words>(&mut self, text: &[u8], gap: W, into: u64) -> bool {
        let (text, mut room) = (text.get(into as usize..).unwrap_or_default(), gap.all(0));
        self.words.iter_mut().zip(&self.starts).for_each(|(word, &starts)| *word = word_at(text, starts));
        for lane in (0..BATCH).step_by(W::COUNT) {
            let bits = bits_of(&self.starts[lane..], gap + gap.all(into));
            let beyond = bits.ones_from() | (gap.all(0) - (bits >> 63));
            let digits = (gap.load(&self.words[lane..]) ^ each(gap, b'0')) & (beyond ^ gap.all(u64::MAX));
            // No fourth word is read.
            let is_too_long = (gap.all(8 * (24 - into)) - bits) >> 63;
            (gap.load(&self.faults[lane..]) | non_digits(digits) | is_too_long).store(&mut self.faults[lane..]);
            digits.number().store(cast_slice_mut(&mut self.more[lane..]));
            room = room | (gap.all(64) - bits);
        }
        room.any() >> 63 == 1
    }

    /// A third word makes more digits than a float holds, so it is added to the remainder of the division.
    #[inline(always)]
    fn divide_with_more_digits(&mut self) {
        for lane in 0..BATCH {
            let (digits, scale, more) = (self.values[lane], self.scales[lane], 1e-8 * self.more[lane]);
            let quotient = digits / scale;
            let remainder = (-quotient).mul_add(scale, digits);
            let (correction, doubt) = ((remainder + more) / scale, 4.0 * f64::EPSILON * (remainder.abs() + more));
            let doubt = doubt / scale;
            let [low, high] = [correction - doubt, correction + doubt].map(|own| (quotient + own).copysign(scale));
            self.faults[lane] |= low.to_bits() ^ high.to_bits();
            self.values[lane] = low;
        }
    }
}

/// The first eight bytes of a cell, or none that is a digit if the text ends before them.
#[inline(always)]
fn word_at(text: &[u8], starts: u64) -> u64 {
    let start = starts as u32 as usize;
    match text.get(start..start + 8) {
        Some(bytes) => u64::from_le_bytes(bytes.as_chunks().0[0]),
        None => {
            std::hint::cold_path();
            0
        }
    }
}

#[inline(always)]
fn each<W: Words>(vector: W, byte: u8) -> W {
    vector.all(u64::from(byte) * EACH)
}

/// How many bits lie from each cell's start to the next one's, but for so many bytes `less`.
#[inline(always)]
fn bits_of<W: Words>(starts: &[u64], less: W) -> W {
    let starts = less.load(starts);
    (((starts - (starts << 32)) >> 32) - less) << 3
}

/// Zero unless some byte is over 9.
#[inline(always)]
fn non_digits<W: Words>(digits: W) -> W {
    ((digits + each(digits, 0x76)) | digits) & each(digits, 0x80)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::grid::Grid;

    /// The values of some cells that are read together.
    fn read(cells: &[String]) -> Vec<f64> {
        let (text, mut grid) = (cells.join(",0\n") + ",12345678", Grid::default());
        let (grid, mut decimals) = (grid.find(text.as_bytes(), b',', 2).unwrap(), Decimals::new());
        let (text, cells) = (text.as_bytes(), grid.cells(0, 0..cells.len()));
        let bits = |(values, _): (&[f64], bool)| Vec::from_iter(values.iter().map(|value| value.to_bits()));
        let portable = bits(decimals.read_portably(text, cells, b'.'));
        let read @ (values, are_all_read) = decimals.read(text, cells, b'.');
        assert_eq!(bits(read), portable);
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

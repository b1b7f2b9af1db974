//! Short decimal numbers, many at a time. Each step is a loop without a branch, which the compiler makes vectors of.

use std::ops::Range;

use unbend::source::dispatch;

/// How many cells are read together.
pub const BATCH: usize = 64;

/// A one in each byte.
const EACH: u64 = 0x0101_0101_0101_0101;

/// Room for each step's results, which would take a tenth of the time to clear for each batch.
pub struct Decimals {
    /// Each cell's first eight bytes, its last eight and its length.
    cells: [[u64; BATCH]; 3],
    /// The [`Parts`] of each.
    digits: [[[u8; 8]; BATCH]; 2],
    decimals: [u64; BATCH],
    signs: [u64; BATCH],
    values: [f64; BATCH],
}

impl Decimals {
    pub fn new() -> Self {
        Self { cells: [[0; _]; _], digits: [[[0; _]; _]; _], decimals: [0; _], signs: [0; _], values: [0.0; _] }
    }

    /// The value of each of up to [`BATCH`] `cells` of `text` that is a number with at most 7 places and 8 decimals
    /// after its `mark`, and NaN for any other.
    pub fn read(&mut self, text: &[u8], cells: impl ExactSizeIterator<Item = Range<usize>>, mark: u8) -> &[f64] {
        dispatch(
            #[inline(always)]
            move || self.read_in_lanes(text, cells, mark),
        )
    }

    #[inline(always)]
    fn read_in_lanes(&mut self, text: &[u8], cells: impl ExactSizeIterator<Item = Range<usize>>, mark: u8) -> &[f64] {
        const SCALES: [f64; 16] = {
            let mut scales = [f64::NAN; 16];
            scales.split_at_mut(9).0.copy_from_slice(&[1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8]);
            scales
        };
        let Self { cells: [heads, tails, lengths], digits, decimals, signs, values } = self;
        let count = cells.len().min(BATCH);
        for (lane, Range { start, end }) in (0..BATCH).zip(cells) {
            // One look at the bounds serves both words.
            let Some(around) = text.get(start.wrapping_sub(8)..start + 16) else {
                heads[lane] = 0;
                continue;
            };
            let word = |at: usize| u64::from_le_bytes(*around[at..].first_chunk().expect("eight bytes are left"));
            let length = end.wrapping_sub(start);
            (heads[lane], tails[lane], lengths[lane]) = (word(8), word(length.min(16)), length as u64);
        }
        for lane in 0..BATCH {
            let parts = Parts::new(heads[lane], tails[lane], lengths[lane], mark);
            (digits[0][lane], digits[1][lane]) = (parts.whole.to_le_bytes(), parts.fraction.to_le_bytes());
            (decimals[lane], signs[lane]) = (parts.decimals, parts.sign);
        }
        // Neighbouring digits are joined in three rounds: into pairs, fours and the whole.
        let bytes = digits.as_flattened_mut().as_flattened_mut();
        for two in bytes.as_chunks_mut().0 {
            *two = (u16::from_le_bytes(*two).wrapping_mul(1 + (10 << 8)) >> 8).to_le_bytes();
        }
        for four in bytes.as_chunks_mut().0 {
            let pairs = u32::from_le_bytes(*four);
            *four = ((pairs & 0xff) * 100 + (pairs >> 16)).to_le_bytes();
        }
        let whole = |eight: [u8; 8]| {
            let fours = u64::from_le_bytes(eight);
            float((fours & 0xffff_ffff) * 10_000 + (fours >> 32))
        };
        for lane in 0..BATCH {
            values[lane] = SCALES[decimals[lane] as usize % 16];
        }
        for lane in 0..BATCH {
            // Both sides of the division are exact, so it rounds correctly.
            let size = (whole(digits[0][lane]) * values[lane] + whole(digits[1][lane])) / values[lane];
            values[lane] = f64::from_bits(size.to_bits() | signs[lane]);
        }
        &values[..count]
    }
}

/// A number's digits before and after its mark, each in a byte and with zeros before them.
struct Parts {
    whole: u64,
    fraction: u64,
    /// How many are after the mark, or over 8 if the cell is no short number.
    decimals: u64,
    sign: u64,
}

impl Parts {
    /// Those of a cell that starts with the bytes of `head` and ends with those of `tail`. Sizes here are in bits.
    #[inline(always)]
    fn new(head: u64, tail: u64, length: u64, mark: u8) -> Self {
        let is_negative = head & 0xff == u64::from(b'-');
        // A minus sign is read as a leading zero.
        let (head, tail) =
            (head ^ (0x30 * EACH) ^ if is_negative { u64::from(b'-' ^ 0x30) } else { 0 }, tail ^ (0x30 * EACH));
        // Few processors count a lane's trailing zeros, but its lowest bit as a float has their number in its exponent.
        let others = non_digits(head);
        let lowest = float(others.isolate_lowest_one() >> 15);
        let places = (lowest.to_bits() >> 52) as i64 - 1_015;
        let after = 8 * length as i64 - places;
        let shifted = |word: u64, by: i64| if (by as u64) < 64 { word >> by } else { 0 };
        let decimals = if after == 0 { 0 } else { after - 8 };
        let fraction = tail & !shifted(u64::MAX, decimals);
        let has_mark = shifted(head, places) & 0xff == u64::from(mark ^ 0x30);
        let is_short = (places > if is_negative { 8 } else { 0 })
            & (decimals as u64 <= 64)
            & (has_mark | (after == 0))
            & (non_digits(fraction) == 0);
        Self {
            whole: head << (-places & 63),
            fraction,
            decimals: if is_short { decimals as u64 / 8 } else { 15 },
            sign: u64::from(is_negative) << 63,
        }
    }
}

/// The top bit of each byte that is over 9. Only the lowest of them is sure.
#[inline(always)]
fn non_digits(digits: u64) -> u64 {
    (digits.wrapping_add(0x76 * EACH) | digits) & (0x80 * EACH)
}

/// A number under 2⁵², for which few processors have a vector conversion.
#[inline(always)]
fn float(value: u64) -> f64 {
    f64::from_bits(value | 0x433 << 52) - (1u64 << 52) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cell: &str) -> f64 {
        Decimals::new().read(
            format!("12345678,{cell},1234567812345678").as_bytes(),
            std::iter::once(9..9 + cell.len()),
            b'.',
        )[0]
    }

    #[test]
    fn short_decimals_are_rounded_as_the_standard_library_does() {
        for step in 0..200_000u64 {
            let digits = step.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 10u64.pow(1 + (step % 6) as u32);
            let fraction = format!(".{:08}", step.wrapping_mul(0xbf58_476d_1ce4_e5b9) % 100_000_000);
            let text = format!("{}{digits}{}", &"-"[..(step / 10 % 2) as usize], &fraction[..(step % 10) as usize]);
            assert_eq!(read(&text).to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
        }
        assert_eq!(read("9999999.99999999"), 9_999_999.999_999_99);
    }

    #[test]
    fn any_other_cell_is_left_alone() {
        let long = ["12345678", "-1234567", "1.123456789", "1.x23456789"];
        for cell in ["", "-", ".5", "-.5", "+1", "1e3", "1.5e3", "1.2.3", "1 ", " 1", "1-2", "--1", "1é", "1.é", "5%"]
        {
            assert!(read(cell).is_nan(), "{cell}");
        }
        assert!(long.map(read).iter().all(|value| value.is_nan()));
    }
}

//! The fast path for short decimal numbers.

/// A one in each byte.
const EACH: u64 = 0x0101_0101_0101_0101;

/// The digits that `bytes` start with, up to eight: their value and how many they are.
#[inline(always)]
fn leading_digits(bytes: &[u8]) -> Option<(u64, usize)> {
    let digits = u64::from_le_bytes(*bytes.first_chunk()?) ^ (0x30 * EACH);
    let count = ((digits.wrapping_add(0x76 * EACH) | digits) & (0x80 * EACH)).trailing_zeros() / 8;
    // Neighbouring digits are joined in three rounds: into pairs, fours and the whole.
    let joined = digits.wrapping_shl(64 - 8 * count).wrapping_mul(1 + (10 << 8)) >> 8;
    let joined = (joined & 0x00ff_00ff_00ff_00ff).wrapping_mul(1 + (100 << 16)) >> 16;
    (count > 0).then_some(((joined & 0x0000_ffff_0000_ffff).wrapping_mul(1 + (10_000 << 32)) >> 32, count as usize))
}

/// The number that `bytes` start with, its length and the byte after it, if it has at most 7 places and 8 decimals.
///
/// Most cells are such. Their decimals need no branch on their length, and one division rounds them correctly. The
/// caller must see that the next byte ends the cell.
#[inline(always)]
pub fn short_decimal(bytes: &[u8; 24]) -> Option<(f64, usize, u8)> {
    const SCALES: [f64; 9] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
    // Unlike a conversion instruction, this does not wait for whatever its register last held.
    let float = |value: u64| f64::from_bits(value | (0x433 << 52)) - (1u64 << 52) as f64;
    let sign = usize::from(bytes[0] == b'-');
    let (mut whole, mut length) = (0, sign);
    while length < 7 && bytes[length].is_ascii_digit() {
        whole = 10 * whole + u64::from(bytes[length] - b'0');
        length += 1;
    }
    let size = match bytes[length] {
        _ if length == sign => return None,
        b'.' => {
            let (fraction, decimals) = leading_digits(&bytes[length + 1..])?;
            length += 1 + decimals;
            (float(whole) * SCALES[decimals] + float(fraction)) / SCALES[decimals]
        }
        _ => float(whole),
    };
    Some((f64::from_bits(size.to_bits() | ((sign as u64) << 63)), length, bytes[length]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn short_decimals_are_rounded_as_the_standard_library_does() {
        for step in 0..200_000u64 {
            let digits = step.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 10u64.pow(1 + (step % 6) as u32);
            let fraction = format!(".{:08}", step.wrapping_mul(0xbf58_476d_1ce4_e5b9) % 100_000_000);
            let text = format!(
                "{}{digits}{}",
                &"-"[..(step % 2) as usize],
                fraction[..(step % 10) as usize].trim_end_matches('.')
            );
            let (value, length, next) =
                super::short_decimal(format!("{text},{:24}", "").as_bytes().first_chunk().unwrap()).unwrap();
            assert_eq!((value.to_bits(), length, next), (text.parse::<f64>().unwrap().to_bits(), text.len(), b','));
        }
    }
}

//! A product and a sum in one step. WebAssembly has no such instruction, and the routine that stands in for it there is
//! some fifty times slower than a product.

/// Whether the processor can round a product and a sum together.
pub const HAS_FUSED: bool = !cfg!(target_family = "wasm");

/// `a * b + c`, which may be rounded once or twice.
#[inline(always)]
pub fn fused(a: f64, b: f64, c: f64) -> f64 {
    if HAS_FUSED { a.mul_add(b, c) } else { a * b + c }
}

/// Exactly what the rounding of `a * b` loses.
#[inline(always)]
pub fn product_error(a: f64, b: f64) -> f64 {
    // Splitting a larger number would overflow.
    if HAS_FUSED || a.abs().max(b.abs()) > 1e299 { a.mul_add(b, -(a * b)) } else { split_product_error(a, b) }
}

/// Dekker's method, which splits each number into halves whose products are exact.
#[inline(always)]
fn split_product_error(a: f64, b: f64) -> f64 {
    let halves = |value: f64| {
        let scaled = value * f64::from((1 << 27) + 1);
        let high = scaled - (scaled - value);
        (high, value - high)
    };
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    (((a_high * b_high - a * b) + a_high * b_low) + a_low * b_high) + a_low * b_low
}

#[cfg(test)]
mod tests {
    #[test]
    fn splitting_loses_what_the_fused_product_does() {
        let number = |seed: u64| (crate::numeric::scatter(seed) as i64) as f64 * 10f64.powi((seed % 80) as i32 - 60);
        for (a, b) in (0..10_000).map(|seed| (number(seed), number(seed * 7 + 10_001))) {
            assert_eq!(super::split_product_error(a, b), a.mul_add(b, -(a * b)), "{a} {b}");
        }
    }
}

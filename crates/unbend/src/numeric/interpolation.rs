//! Reading a function between the knots at which it is known.

/// The two sorted knots around a place, or the nearest two beyond the ends.
pub fn bracket<K>(knots: &[K], is_below: impl FnMut(&K) -> bool) -> Option<[&K; 2]> {
    let after = knots.partition_point(is_below).clamp(1, knots.len().max(2) - 1);
    Some([knots.get(after - 1)?, knots.get(after)?])
}

/// Up to two sorted knots on either side of a place.
pub fn neighbours<K>(knots: &[K], is_below: impl FnMut(&K) -> bool) -> &[K] {
    let after = knots.partition_point(is_below);
    &knots[after.saturating_sub(2)..knots.len().min(after + 2)]
}

/// The cubic with these values and slopes at the ends of a span, a `share` of the way along it.
pub fn hermite([start, start_slope]: [f64; 2], [end, end_slope]: [f64; 2], width: f64, share: f64) -> f64 {
    let rise = end - start;
    start
        + share
            * (rise
                + (1.0 - share) * ((1.0 - share) * (width * start_slope - rise) - share * (width * end_slope - rise)))
}

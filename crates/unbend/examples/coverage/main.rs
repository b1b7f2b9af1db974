//! Measures by simulation how often the 95% intervals hold the truth, and prints the tables of the methods page.

mod dependence;
mod experiments;
mod families;
mod powers;
mod spread;

use unbend::{Interval, Result};

const TRIALS: u32 = 2_000;

/// Marsaglia's xorshift.
fn uniform(state: &mut u64) -> f64 {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    ((*state >> 11) as f64 + 0.5) / (1u64 << 53) as f64
}

/// Box and Muller's transform.
fn normal(state: &mut u64) -> f64 {
    let [u, v] = [(); 2].map(|()| uniform(state));
    (-2.0 * u.ln()).sqrt() * (std::f64::consts::TAU * v).cos()
}

fn holds(interval: Option<Interval>, truth: f64) -> bool {
    interval.is_some_and(|[low, high]| low.is_none_or(|low| low <= truth) && high.is_none_or(|high| truth <= high))
}

/// The percentage of the trials in which each interval held its truth, as the cells of a row.
fn coverage<const N: usize>(mut trial: impl FnMut() -> Result<[(Option<Interval>, f64); N]>) -> Result<String> {
    let mut hits = [0; N];
    for _ in 0..TRIALS {
        for (hits, (interval, truth)) in hits.iter_mut().zip(trial()?) {
            *hits += u32::from(holds(interval, truth));
        }
    }
    Ok(hits.map(|hits| format!("{:.1}", 100.0 * f64::from(hits) / f64::from(TRIALS))).join(" | "))
}

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("powers") => powers::print(),
        Some("dependence") => dependence::print(),
        Some("spread") => spread::print(),
        Some("experiments") => experiments::print(),
        Some("families") => families::print(),
        _ => Err(unbend::Error::new("name a table: powers, dependence, spread, families or experiments")),
    }
}

//! The shape of a column, small enough to stand beside its name.

use std::fmt::Write;

use super::Svg;

/// Bars of these `counts`, without axes. Those of levels stand apart, and those of a histogram touch.
pub fn bars(title: &str, counts: &[u64], are_levels: bool) -> Svg {
    let (width, height, mut body) = (64.0, 24.0, String::new());
    let (step, most) = (width / counts.len().max(4) as f64, counts.iter().copied().max().unwrap_or(1) as f64);
    for (place, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        let (left, tall) = (place as f64 * step, (count as f64 / most * height).max(1.5));
        let wide = if are_levels { 0.7 * step } else { step };
        let _ = write!(body, r#"<rect x="{left:.1}" y="{:.1}" width="{wide:.1}" height="{tall:.1}"/>"#, height - tall);
    }
    Svg { title: title.into(), width, height, class: "bars", body }
}

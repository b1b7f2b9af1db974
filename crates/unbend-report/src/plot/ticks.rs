//! The range of an axis, and round numbers along it.

use unbend::words;

/// The lowest and the highest of some values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    /// Of the finite `values`. With none, it is empty and adds nothing to a union.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let empty = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
        let finite = values.into_iter().filter(|value| value.abs() < 1e300);
        finite.fold(empty, |span, value| span.union(Self { low: value, high: value }))
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn holds(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// With a `share` of its width added at each end. The result always has a width.
    pub fn padded(self, share: f64) -> Self {
        let size = self.low.abs().max(self.high.abs());
        let room = match self.width() {
            ..0.0 => return Self { low: 0.0, high: 1.0 },
            _ if size < 1e-300 => 1.0,
            width if width <= 1e-13 * size => 0.1 * size,
            width => share * width,
        };
        Self { low: self.low - room, high: self.high + room }
    }

    /// How far along it `value` is, from 0 to 1.
    pub fn share(self, value: f64) -> f64 {
        (value - self.low) / self.width()
    }
}

/// Round numbers within `span`, at most one more than `most`, each with its label.
pub fn ticks(span: Span, most: usize) -> Vec<(f64, String)> {
    let least = span.width() / most as f64;
    let decade = least.log10().floor() as i32;
    let (multiple, decade) = [(1.0, decade), (2.0, decade), (5.0, decade)]
        .into_iter()
        .find(|(multiple, decade)| multiple * 10f64.powi(*decade) >= least)
        .unwrap_or((1.0, decade + 1));
    let (step, size) = (multiple * 10f64.powi(decade), span.low.abs().max(span.high.abs()));
    let label = |value: f64| {
        let exponent = size.log10().floor() as i32;
        let digits = (exponent - decade).clamp(0, 15) as usize;
        let text = match value.abs() {
            0.0 => "0".into(),
            value if !(-4..7).contains(&exponent) && decade != 0 => {
                format!("{:.digits$}e{exponent}", value / 10f64.powi(exponent))
            }
            value if decade >= 0 && size >= 1e4 => words::count(value.round() as u64),
            value => format!("{value:.*}", (-decade).max(0) as usize),
        };
        if value < 0.0 { format!("−{text}") } else { text }
    };
    let steps = (span.low / step).ceil() as i64..=(span.high / step).floor() as i64;
    steps.take(most + 1).map(|index| index as f64 * step).map(|value| (value, label(value))).collect()
}

/// [`ticks`] in the original units, for a `span` of logarithms to this `base`.
pub fn logarithmic_ticks(span: Span, base: f64, most: usize) -> Vec<(f64, String)> {
    let [low, high] = [span.low, span.high].map(|end| (end * base.log10()).clamp(-300.0, 300.0));
    let placed = |(value, label): (f64, String)| (value.log(base), label);
    if high - low < 1.0 {
        return ticks(Span { low: 10f64.powf(low), high: 10f64.powf(high) }, most).into_iter().map(placed).collect();
    }
    let label = |multiple: u8, decade: i32| match decade {
        0..7 => words::count(u64::from(multiple) * 10u64.pow(decade as u32)),
        -4..0 => format!("0.{}{multiple}", "0".repeat((-1 - decade) as usize)),
        _ => format!("{multiple}e{decade}"),
    };
    let marked = |multiples: &[u8], stride: i32| -> Vec<_> {
        let decades = (low.floor() as i32..=high.floor() as i32).filter(|decade| decade % stride == 0);
        let all = decades.flat_map(|decade| multiples.iter().map(move |&multiple| (multiple, decade)));
        let all =
            all.map(|(multiple, decade)| placed((f64::from(multiple) * 10f64.powi(decade), label(multiple, decade))));
        all.filter(|(place, _)| span.holds(*place)).collect()
    };
    let dense = [&[1, 2, 5][..], &[1, 3]].into_iter().map(|multiples| marked(multiples, 1));
    dense.chain((1..).map(|stride| marked(&[1], stride))).find(|ticks| ticks.len() <= most + 1).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(low: f64, high: f64) -> Vec<String> {
        ticks(Span { low, high }.padded(0.0), 4).into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn labels_are_round_and_distinct_at_any_size() {
        assert_eq!(labels(-0.7, 1.1), ["−0.5", "0", "0.5", "1.0"]);
        assert_eq!(labels(9_000.0, 27_000.0), ["10,000", "15,000", "20,000", "25,000"]);
        assert_eq!(labels(0.9e12, 2.6e12), ["1.0e12", "1.5e12", "2.0e12", "2.5e12"]);
        assert_eq!(labels(0.745_59, 0.745_77), ["0.74560", "0.74565", "0.74570", "0.74575"]);
    }

    #[test]
    fn logarithms_are_marked_in_the_original_units() {
        let marked =
            |low: f64, high: f64| logarithmic_ticks(Span { low: low.ln(), high: high.ln() }, std::f64::consts::E, 5);
        let labels = |low, high| marked(low, high).into_iter().map(|(_, label)| label).collect::<Vec<_>>();
        assert_eq!(labels(8.0, 21.0), ["10", "15", "20"]);
        assert_eq!(labels(0.15, 11.0), ["0.2", "0.5", "1", "2", "5", "10"]);
        assert_eq!(labels(0.004, 70_000.0), ["0.01", "1", "100", "10,000"]);
        assert!((marked(0.15, 11.0)[3].0 - 2f64.ln()).abs() < 1e-12);
    }

    #[test]
    fn a_single_value_still_gets_an_axis() {
        assert_eq!(labels(0.0, 0.0), ["−1.0", "−0.5", "0", "0.5", "1.0"]);
        assert_eq!(Span::of([f64::NAN]).padded(0.1), Span { low: 0.0, high: 1.0 });
    }
}

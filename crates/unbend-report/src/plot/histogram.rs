//! The histogram of the residuals, under the normal curve.

use unbend::results::Diagnostics;

use super::canvas::{Canvas, Frame, Ruler};
use super::{Size, Span, Svg};

pub fn histogram(title: &str, size: Size, diagnostics: &Diagnostics) -> Svg {
    let Diagnostics { histogram, bell, residuals, .. } = diagnostics;
    let x = Span::of(histogram.iter().flat_map(|bar| [bar.from, bar.to]).chain(bell.iter().map(|point| point[0])));
    let y = Span::of(histogram.iter().map(|bar| bar.count as f64).chain(bell.iter().map(|point| point[1])));
    let mut canvas = Canvas::new(Frame {
        title,
        size,
        x: (&residuals.normal.y, Ruler::Numbers(x.padded(0.03))),
        // Below 4 the ticks would count half rows.
        y: ("Rows", Ruler::Numbers(Span { low: 0.0, high: (1.06 * y.high).max(4.0) })),
        legend: Vec::new(),
    });
    for bar in histogram.iter().filter(|bar| bar.count > 0) {
        canvas.band("bar", [bar.from, bar.to].map(|x| (x, [Some(0.0), Some(bar.count as f64)])));
    }
    canvas.line("smooth", bell.iter().copied());
    canvas.finish()
}

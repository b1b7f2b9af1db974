//! Each level's marginal median or mean, with its interval and its letters.

use std::fmt::Write;

use unbend::results::MarginalMean;

use super::canvas::{Canvas, Frame, Ruler};
use super::lettering::Label;
use super::marker::marker;
use super::{Size, Span, Svg};

/// The plot of one family, whose `quantity` runs up.
pub fn means(title: &str, size: Size, quantity: &str, family: &[MarginalMean]) -> Svg {
    let shown = |own: &MarginalMean| own.median.map_or((own.mean, own.mean_ci), |median| (Some(median), own.median_ci));
    let centres = Span::of(family.iter().filter_map(|own| shown(own).0));
    let ends = Span::of(family.iter().filter_map(|own| shown(own).1).flatten().flatten()).union(centres).padded(0.06);
    let levels: Vec<_> = family.iter().map(|own| own.level.clone()).collect();
    let span = Span { high: ends.high + 0.08 * ends.width(), ..ends };
    let mut canvas = Canvas::with_ceiling(
        Frame {
            title,
            size,
            x: (&family[0].family, Ruler::Levels(&levels)),
            y: (quantity, Ruler::Numbers(span)),
            legend: Vec::new(),
        },
        ends.high,
    );
    for (place, own) in (0..).map(f64::from).zip(family) {
        let (Some(centre), interval) = shown(own) else { continue };
        let [low, high] =
            interval.map_or([centre; 2], |[low, high]| [low.unwrap_or(span.low), high.unwrap_or(ends.high)]);
        canvas.line("fit s0", [[place, low], [place, high]]);
        let (x, y, top, room) =
            (canvas.x(place), canvas.y(centre), canvas.y(high), canvas.across.width() / family.len() as f64);
        let _ = write!(canvas.marks, r#"<g class="s0">{}</g>"#, marker(0, [x, y], 4.0, ""));
        Label::new(own.letters.as_deref().unwrap_or_default(), "note middle", [x, top.min(y - 4.0) - 5.0])
            .within(room)
            .write(&mut canvas.marks);
    }
    canvas.finish()
}

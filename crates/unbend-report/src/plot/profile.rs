//! The likelihood of each power, with its interval and the simple powers.

use unbend::results::PowerProfile;

use super::canvas::{Canvas, Frame, Ruler};
use super::lettering::{Label, width};
use super::marker::marker;
use super::{Size, Span, Svg};

/// In the order in which they get room for their names.
const SIMPLE: [(f64, &str); 8] = [
    (1.0, "y"),
    (0.0, "log y"),
    (0.5, "√y"),
    (-1.0, "1/y"),
    (2.0, "y²"),
    (-0.5, "1/√y"),
    (-2.0, "1/y²"),
    (1.0 / 3.0, "∛y"),
];

pub fn profile(title: &str, size: Size, profile: &PowerProfile) -> Svg {
    let PowerProfile { lambda, curve, cut } = profile;
    let x = Span::of(curve.iter().map(|point| point[0])).padded(0.0);
    let deepest = Span::of(curve.iter().map(|point| point[1])).low.min(1.3 * cut.unwrap_or(-2.0));
    let mut canvas = Canvas::with_ceiling(
        Frame {
            title,
            size,
            x: ("Power λ", Ruler::Numbers(x)),
            y: (
                "Log-likelihood − best",
                Ruler::Numbers(Span { low: 1.04 * deepest, high: -0.28 * deepest }.padded(0.0)),
            ),
            legend: Vec::new(),
        },
        0.0,
    );
    let headroom = -0.15 * deepest;
    let ends = [lambda.ci[0].unwrap_or(x.low), lambda.ci[1].unwrap_or(x.high)];
    canvas.band("confidence s0", ends.map(|end| (end, [None, Some(0.0)])));
    let mut named: Vec<(f64, f64)> = Vec::new();
    for (power, name) in SIMPLE {
        let (at, half) = (canvas.x(power), width(name) / 2.0 + 2.0);
        let is_inside = canvas.across.holds(at - half) && canvas.across.holds(at + half);
        if is_inside && named.iter().all(|(other, room)| (other - at).abs() > room + half) {
            canvas.line("contour", [[power, f64::NEG_INFINITY], [power, headroom]]);
            Label::new(name, "tick middle", [at, canvas.down.low + 13.0]).write(&mut canvas.marks);
            named.push((at, half));
        }
    }
    cut.iter().for_each(|&cut| canvas.level("guide", cut));
    canvas.line("fit s0", curve.iter().copied());
    let peak = [canvas.x(lambda.estimate), canvas.y(0.0)];
    canvas.marks += &format!(r#"<g class="s0">{}</g>"#, marker(0, peak, 4.0, ""));
    let text = format!("λ = {}", super::lettering::signed(lambda.estimate));
    let half = width(&text) / 2.0 + 2.0;
    let at = peak[0].clamp(canvas.across.low + half, canvas.across.high - half);
    Label::new(&text, "note middle", [at, peak[1] - 8.0]).write(&mut canvas.marks);
    canvas.finish()
}

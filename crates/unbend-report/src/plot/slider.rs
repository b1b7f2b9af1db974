//! The two plots that the slider redraws, and their marks' places at each power.

use serde_json::json;
use unbend::results::{Frame as PowerFrame, Sweep};

use super::canvas::{Canvas, Frame, Ruler};
use super::dots::{self, Placed};
use super::scatter::write_envelope;
use super::{Size, Span, Svg};

pub struct Slider {
    /// Drawn at the best power.
    pub plots: [Svg; 2],
    /// For each frame, its `reading` and the pixels of its marks, as JSON.
    pub frames: String,
    /// What the best power's frame is called.
    pub reading: String,
    /// The index of that frame, among `count`.
    pub best: usize,
    pub count: usize,
    /// How many rows each plot shows.
    pub rows: usize,
}

pub fn slider(sweep: &Sweep) -> Slider {
    let best = &sweep.frames[sweep.best];
    let reach = |frame: &PowerFrame| frame.dots.iter().map(|dot| dot.residual.abs()).fold(0.0, f64::max);
    // One scale serves every power. It is not stretched for the worst, whose wild rows stop at its edge.
    let limit = sweep.frames.iter().map(reach).fold(0.0, f64::max).clamp(2.0, reach(best).max(4.5));
    let canvas = |title, x| {
        let y = ("Studentized residual", Ruler::Numbers(Span { low: -limit, high: limit }.padded(0.03)));
        Canvas::new(Frame { title, size: Size::Half, x, y, legend: Vec::new() })
    };
    let ends = vec![(0.0, "lowest".into()), (1.0, "highest".into())];
    let mut fits = canvas("Residuals against fits", ("Fitted value", Ruler::Marked(Span::of([-0.04, 1.04]), ends)));
    let scores = Span::of(best.dots.iter().map(|dot| dot.score)).padded(0.04);
    let mut normal = canvas("Normal plot", ("Normal score", Ruler::Numbers(scores)));
    let pixels = |frame: &PowerFrame| -> Vec<_> {
        let places = frame
            .dots
            .iter()
            .map(|dot| [fits.x(dot.fit), normal.x(dot.score), fits.y(dot.residual.clamp(-limit, limit))]);
        places.map(|places| places.map(|pixel| pixel.round() as i32)).collect()
    };
    let describe = |(index, frame): (usize, &PowerFrame)| {
        let smoother = fits.path(frame.smoother.iter().copied());
        json!({"reading": reading(frame, index == sweep.best), "dots": pixels(frame), "smoother": smoother})
    };
    let (frames, home) = (json!(sweep.frames.iter().enumerate().map(describe).collect::<Vec<_>>()), pixels(best));
    fits.level("guide", 0.0);
    write_envelope(&mut normal, &sweep.envelope);
    for (across, canvas) in [&mut fits, &mut normal].into_iter().enumerate() {
        let rows = best.dots.iter().zip(&home).map(|(dot, own)| Placed {
            row: dot.row,
            at: [own[across], own[2]].map(f64::from),
            series: 0,
        });
        dots::write_each(canvas, &rows.collect::<Vec<_>>());
    }
    fits.line("smooth", best.smoother.iter().copied());
    Slider {
        plots: [fits.finish(), normal.finish()],
        frames: frames.to_string(),
        reading: reading(best, true),
        best: sweep.best,
        count: sweep.frames.len(),
        rows: home.len(),
    }
}

fn reading(frame: &PowerFrame, is_best: bool) -> String {
    let standing = match frame.plausible {
        _ if is_best => "the best power",
        true => "inside the interval",
        false => "outside the interval",
    };
    format!("λ = {}: {standing}", super::lettering::signed(frame.lambda))
}

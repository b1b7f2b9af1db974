//! Rows with their curves, bands and smoother.

use std::collections::HashSet;
use std::fmt::Write;

use unbend::results::{Curve, Dot, Logarithm, Scatter};

use super::canvas::{Canvas, Frame, Ruler};
use super::dots::{self, Placed};
use super::lettering::Label;
use super::marker::marker;
use super::{Size, Span, Svg};

/// What a plot's curves mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Fits, with both bands.
    Fit,
    /// Fits whose slopes are compared.
    Slopes,
    /// None, but a line marks zero.
    Residuals,
    /// None, and the values are sizes.
    Spread,
    /// The diagonal of a normal plot.
    Normal,
    /// Contours of Cook's distance.
    Leverage,
}

#[derive(Clone, Copy)]
pub struct Style<'a> {
    pub kind: Kind,
    pub size: Size,
    pub unusual: &'a [u64],
    /// More rows than this are drawn as a density.
    pub most_dots: usize,
    /// The ranges of the axes, where several plots share them.
    pub shared: Option<[Span; 2]>,
}

/// The ranges that hold the rows and the fits, and the bands as far as they leave the rows readable.
pub fn extents(plot: &Scatter, kind: Kind) -> [Span; 2] {
    let points = || plot.curves.iter().flat_map(|curve| &curve.points).filter(|_| kind != Kind::Leverage);
    let origin = matches!(kind, Kind::Residuals | Kind::Spread | Kind::Leverage).then_some(0.0);
    let x = plot.dots.iter().map(|dot| dot.x).chain(points().map(|point| point.x));
    let (rows, fits) =
        (Span::of(plot.dots.iter().map(|dot| dot.y).chain(origin)), Span::of(points().map(|point| point.y)));
    let reaching = |inner: Span, outer: Span, share: f64| match inner.width() > 0.0 {
        true => inner.union(Span {
            low: outer.low.max(inner.low - share * inner.width()),
            high: outer.high.min(inner.high + share * inner.width()),
        }),
        false => inner.union(outer),
    };
    let bands = points().flat_map(|point| [point.confidence, point.prediction.filter(|_| kind == Kind::Fit)]);
    let y = reaching(reaching(rows, fits, 1.0), Span::of(bands.flatten().flatten().flatten()), 0.3);
    [Span::of(x.chain(origin.filter(|_| kind == Kind::Leverage))), y]
}

pub fn scatter(title: &str, plot: &Scatter, style: Style<'_>) -> Svg {
    let [x, y] = style.shared.unwrap_or_else(|| extents(plot, style.kind));
    let is_fit = matches!(style.kind, Kind::Fit | Kind::Slopes);
    let key = |curve: &Curve| match curve.slope.filter(|_| style.kind == Kind::Slopes) {
        Some(slope) => format!("{}: slope {}", curve.label, super::lettering::signed(slope)),
        None => curve.label.clone(),
    };
    let has_levels = !plot.x.levels.is_empty();
    let ruled = |axis: usize, label: &str, span: Span| match &plot.logarithms[axis] {
        Some(Logarithm { of, base }) => (format!("{of} (log scale)"), Ruler::Logarithms(span, *base)),
        None if axis == 0 && has_levels => (label.to_owned(), Ruler::Levels(&plot.x.levels)),
        None => (label.to_owned(), Ruler::Numbers(span)),
    };
    let (across, up) = (ruled(0, &plot.x.label, x.padded(0.04)), ruled(1, &plot.y, y.padded(0.05)));
    let mut canvas = Canvas::new(Frame {
        title,
        size: style.size,
        x: (&across.0, across.1),
        y: (&up.0, up.1),
        legend: plot.curves.iter().filter(|curve| is_fit && !curve.label.is_empty()).map(key).collect(),
    });
    match style.kind {
        Kind::Residuals => canvas.level("guide", 0.0),
        Kind::Leverage => write_contours(&mut canvas, &plot.curves),
        Kind::Normal => plot.curves.iter().for_each(|curve| write_envelope(&mut canvas, curve)),
        Kind::Fit | Kind::Slopes if !has_levels => write_bands(&mut canvas, &plot.curves, style.kind),
        _ => {}
    }
    // The golden ratio spreads a level's rows evenly, and the same way each time.
    let jitter = |dot: &Dot| {
        let (aside, half) = slot(dot.curve, plot.curves.len(), style.kind);
        if has_levels { aside + 1.45 * half * ((dot.row as f64 * 0.618_033_988_75).fract() - 0.5) } else { 0.0 }
    };
    let place =
        |dot: &Dot| Placed { row: dot.row, at: [canvas.x(dot.x + jitter(dot)), canvas.y(dot.y)], series: dot.curve };
    let mut rows: Vec<_> = plot.dots.iter().map(place).collect();
    let is_crowded = rows.len() > style.most_dots;
    if is_crowded && style.kind == Kind::Normal {
        // A density would fade the tails, which are what this plot is for. Rows that others hide are left out instead.
        let mut covered = HashSet::new();
        rows.retain(|own| covered.insert(own.at.map(|pixel| (pixel / 2.5) as i32)) || style.unusual.contains(&own.row));
    }
    if is_crowded && style.kind != Kind::Normal {
        dots::write_density(&mut canvas, &rows);
    } else {
        dots::write_each(&mut canvas, &rows);
    }
    if is_fit && has_levels {
        write_level_fits(&mut canvas, &plot.curves, style.kind);
    } else if is_fit {
        for (series, curve) in plot.curves.iter().enumerate() {
            for class in is_crowded.then(|| "halo".into()).into_iter().chain([format!("fit s{series}")]) {
                canvas.line(&class, curve.points.iter().map(|point| [point.x, point.y]));
            }
        }
    }
    canvas.line("smooth", plot.smoother.iter().copied());
    dots::write_unusual(&mut canvas, &rows, style.unusual);
    canvas.finish()
}

fn write_bands(canvas: &mut Canvas, curves: &[Curve], kind: Kind) {
    for (series, curve) in curves.iter().enumerate() {
        if kind == Kind::Fit {
            let ends = curve.points.iter().filter_map(|point| Some((point.x, point.prediction?)));
            canvas.band(&format!("prediction s{series}"), ends);
        }
        let ends = curve.points.iter().filter_map(|point| Some((point.x, point.confidence?)));
        canvas.band(&format!("confidence s{series}"), ends);
    }
}

pub fn write_envelope(canvas: &mut Canvas, diagonal: &Curve) {
    canvas.band("envelope", diagonal.points.iter().filter_map(|point| Some((point.x, point.confidence?))));
    canvas.line("guide", diagonal.points.iter().map(|point| [point.x, point.y]));
}

/// How far from a level one of `count` series stands, and half the width that it has there.
fn slot(series: usize, count: usize, kind: Kind) -> (f64, f64) {
    let (step, half) = match kind {
        Kind::Slopes => (0.06, 0.025),
        _ if count > 1 => (0.84 / count as f64, 0.38 / count as f64),
        _ => return (0.0, 0.3),
    };
    (step * (series as f64 - (count - 1) as f64 / 2.0), half)
}

/// At each level, the fit with boxes for its intervals. Several series stand side by side, joined by lines.
fn write_level_fits(canvas: &mut Canvas, curves: &[Curve], kind: Kind) {
    for (series, curve) in curves.iter().enumerate() {
        let (aside, half) = slot(series, curves.len(), kind);
        for point in &curve.points {
            let sides = [point.x + aside - half, point.x + aside + half];
            for (class, interval) in
                [("prediction", point.prediction.filter(|_| kind == Kind::Fit)), ("confidence", point.confidence)]
            {
                canvas.band(&format!("{class} s{series}"), sides.iter().filter_map(|&x| Some((x, interval?))));
            }
            if kind == Kind::Fit {
                canvas.line(&format!("fit s{series}"), sides.map(|x| [x, point.y]));
            } else {
                let mark = marker(series, [canvas.x(point.x + aside), canvas.y(point.y)], 3.6, "");
                let _ = write!(canvas.marks, r#"<g class="s{series}">{mark}</g>"#);
            }
        }
        if kind == Kind::Slopes {
            canvas.line(&format!("fit s{series}"), curve.points.iter().map(|point| [point.x + aside, point.y]));
        }
    }
}

fn write_contours(canvas: &mut Canvas, contours: &[Curve]) {
    canvas.level("guide", 0.0);
    let mut labelled: Vec<f64> = Vec::new();
    for contour in contours {
        canvas.line("contour", contour.points.iter().map(|point| [point.x, point.y]));
        let last = contour.points.iter().rfind(|point| canvas.across.holds(canvas.x(point.x)));
        let Some(y) = last.map(|point| canvas.y(point.y) + 4.0) else { continue };
        if canvas.down.holds(y - 10.0) && canvas.down.holds(y) && labelled.iter().all(|other| (other - y).abs() > 12.0)
        {
            Label::new(&contour.label, "note end", [canvas.across.high - 2.0, y]).write(&mut canvas.marks);
            labelled.push(y);
        }
    }
}

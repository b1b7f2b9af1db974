//! The fit over two predictors, as a map with lines of equal height.

use std::fmt::Write;

use unbend::results::Contours;

use super::canvas::{Canvas, Frame, Ruler};
use super::dots::{self, Placed};
use super::lettering::{Label, width};
use super::{Size, Span, Svg, ticks};

type Corner = [f64; 3];

/// The part of a triangle that is at or above a `level`, and the two places where its edges cross that.
fn above(triangle: [Corner; 3], level: f64) -> (Vec<[f64; 2]>, Vec<[f64; 2]>) {
    let (mut part, mut crossings) = (Vec::new(), Vec::new());
    for (from, to) in triangle.into_iter().zip([triangle[1], triangle[2], triangle[0]]) {
        part.extend((from[2] >= level).then_some([from[0], from[1]]));
        if (from[2] >= level) != (to[2] >= level) {
            let crossing =
                [0, 1].map(|axis| from[axis] + (level - from[2]) / (to[2] - from[2]) * (to[axis] - from[axis]));
            part.push(crossing);
            crossings.push(crossing);
        }
    }
    (part, crossings)
}

pub fn contours(title: &str, size: Size, plot: &Contours) -> Svg {
    let nodes = || plot.grid.iter().flatten().flatten();
    let [x, y] = [0, 1].map(|axis| Span::of(nodes().map(|node| node[axis])).padded(0.02));
    let mut canvas = Canvas::new(Frame {
        title,
        size,
        x: (&plot.labels[0], Ruler::Numbers(x)),
        y: (&plot.labels[1], Ruler::Numbers(y)),
        legend: Vec::new(),
    });
    // A corner without data can run far off, and would leave the rest without a line.
    let mut heights: Vec<_> = nodes().map(|node| node[2]).collect();
    heights.sort_by(f64::total_cmp);
    let trimmed = heights.len() / 200;
    let levels = ticks(Span::of(heights[trimmed..heights.len() - trimmed].iter().copied()).padded(0.0), 11);
    let mut labels: Vec<([f64; 2], &str)> = Vec::new();
    for (level, text) in &levels {
        let (mut area, mut line, mut middles) = (String::new(), String::new(), Vec::new());
        for rows in plot.grid.windows(2) {
            let cells = rows[0]
                .windows(2)
                .zip(rows[1].windows(2))
                .map(|(near, far)| Some([near[0]?, near[1]?, far[1]?, far[0]?]))
                .collect::<Vec<_>>();
            let is_whole = |cell: &Option<[Corner; 4]>| {
                cell.is_some_and(|corners| corners.iter().all(|corner| corner[2] >= *level))
            };
            for run in cells.chunk_by(|a, b| is_whole(a) && is_whole(b)) {
                let (Some([a, b, c, d]), Some(last)) = (run[0], run[run.len() - 1]) else { continue };
                if is_whole(&run[0]) {
                    area += &canvas.path([a, last[1], last[2], d].map(|corner| [corner[0], corner[1]]));
                    continue;
                }
                for (part, crossings) in [[a, b, c], [a, c, d]].map(|triangle| above(triangle, *level)) {
                    area += &canvas.path(part);
                    middles.extend(crossings.first().map(|&[x, y]| [canvas.x(x), canvas.y(y)]));
                    line += &canvas.path(crossings);
                }
            }
        }
        let _ = write!(canvas.marks, r#"<path class="terrace" d="{area}"/><path class="isoline" d="{line}"/>"#);
        // Each label goes where its line is furthest from the frame and from the labels before it.
        let room = |&[x, y]: &[f64; 2]| {
            let to_frame = (x - canvas.across.low).min(canvas.across.high - x) - 0.5 * width(text);
            let apart = |&([other_x, other_y], other): &([f64; 2], &str)| {
                ((x - other_x).abs() - 0.5 * (width(text) + width(other))).max((y - other_y).abs() - 12.0)
            };
            labels.iter().map(apart).fold(to_frame.min((y - canvas.down.low).min(canvas.down.high - y) - 7.0), f64::min)
        };
        let place = middles.into_iter().max_by(|a, b| room(a).total_cmp(&room(b))).filter(|place| room(place) > 2.0);
        labels.extend(place.map(|place| (place, text.as_str())));
    }
    let rows: Vec<_> = plot
        .dots
        .iter()
        .map(|dot| Placed { row: dot.row, at: [canvas.x(dot.x), canvas.y(dot.y)], series: 0 })
        .collect();
    dots::write_each(&mut canvas, &rows);
    labels
        .into_iter()
        .for_each(|([x, y], text)| Label::new(text, "note middle", [x, y + 4.0]).write(&mut canvas.marks));
    canvas.finish()
}

//! The fit over two predictors, in three dimensions.
//!
//! Each mark keeps its corners in a cube from −1 to 1 as `data-at`, from which the page's script projects it again.

use std::fmt::Write;

use unbend::results::Surface;

use super::lettering::{Label, write_title};
use super::{Span, Svg, dots, ticks};

type Corner = [f64; 3];

pub const CLASS: &str = "plot surface";
const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 448.0;
/// The middle of the cube in pixels, and the pixels in a unit across and in a unit up.
const CAMERA: [f64; 4] = [280.0, 215.0, 125.0, 105.0];

/// How far the cube is turned and tilted, in radians.
#[derive(Clone, Copy)]
struct View(f64, f64);

impl View {
    /// The pixels of `corner`, and its distance from the reader.
    fn project(self, [x, y, z]: Corner) -> Corner {
        let ((sin, cos), (rise, run)) = (self.0.sin_cos(), self.1.sin_cos());
        let away = x * sin + y * cos;
        [
            CAMERA[0] + CAMERA[2] * (x * cos - y * sin),
            CAMERA[1] - CAMERA[2] * away * rise - CAMERA[3] * z * run,
            away * run - z * rise,
        ]
    }

    /// An element at `corners`, with its distance.
    fn mark(self, tag: &str, attributes: &str, corners: &[Corner], content: &str) -> (f64, String) {
        let seen: Vec<_> = corners.iter().map(|&corner| self.project(corner)).collect();
        let place = match tag {
            "circle" => format!(r#"cx="{:.1}" cy="{:.1}""#, seen[0][0], seen[0][1]),
            "text" => format!(r#"x="{:.1}" y="{:.1}""#, seen[0][0], seen[0][1]),
            _ => format!(
                r#"points="{}""#,
                seen.iter().map(|[x, y, _]| format!("{x:.1},{y:.1} ")).collect::<String>().trim_end()
            ),
        };
        let at: Vec<_> = corners.iter().flatten().map(|value| format!("{value:.3}")).collect();
        let distance = seen.iter().map(|corner| corner[2]).sum::<f64>() / seen.len() as f64;
        (distance, format!(r#"<{tag} {attributes} {place} data-at="{}">{content}</{tag}>"#, at.join(" ")))
    }
}

pub fn surface(title: &str, surface: &Surface, unusual: &[u64]) -> Svg {
    let nodes = || surface.grid.iter().flatten().flatten();
    let mut spans = [0, 1, 2]
        .map(|axis| Span::of(surface.dots.iter().map(|dot| dot.at[axis]).chain(nodes().map(|node| node[axis]))));
    // The corners of the plane may hold no data, and a fit there can run far off.
    let reach = Span::of(surface.dots.iter().map(|dot| dot.at[2])).padded(0.6);
    spans[2] = Span { low: spans[2].low.max(reach.low), high: spans[2].high.min(reach.high) };
    let spans = spans.map(|span| span.padded(0.0));
    let cube = |point: Corner| -> Corner { std::array::from_fn(|axis| 2.0 * spans[axis].share(point[axis]) - 1.0) };

    // The surface is first seen from its lowest corner, so that it faces the reader.
    let rise = |axis: usize| nodes().map(|&node| cube(node)).map(|at| at[axis] * at[2].clamp(-1.0, 1.0)).sum::<f64>();
    let view = View(0.6f64.copysign(rise(0)).atan2(0.8f64.copysign(rise(1))), 0.42);
    let mut marks = Vec::new();
    for rows in surface.grid.windows(2) {
        for (near, far) in rows[0].windows(2).zip(rows[1].windows(2)) {
            let corners = [near[0], near[1], far[1], far[0]].into_iter().flatten().map(cube);
            let corners: Vec<_> = corners.filter(|corner| corner[2].abs() < 1.001).collect();
            if corners.len() > 2 {
                let opacity = format!(r#"class="facet" fill-opacity="{:.2}""#, 0.3 + 0.2 * corners[0][2]);
                marks.push(view.mark("polygon", &opacity, &corners, ""));
            }
        }
    }
    for dot in &surface.dots {
        let (at, foot) = (cube(dot.at), cube([dot.at[0], dot.at[1], dot.fit.clamp(spans[2].low, spans[2].high)]));
        let class = if unusual.contains(&dot.row) { "bead odd" } else { "bead" };
        let attributes = format!(r#"class="{class}" r="{}""#, dots::radius(surface.dots.len()));
        marks.push(view.mark("polyline", r#"class="stem""#, &[at, foot], ""));
        marks.push(view.mark("circle", &attributes, &[at], &dots::name(dot.row)));
    }
    marks.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut body = String::new();
    write_title(&mut body, title, WIDTH);
    let height = Label::new(&surface.labels[2], "middle", [14.0, CAMERA[1]]).within(300.0);
    Label { turn: -90.0, ..height }.write(&mut body);
    for signs in [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]] {
        write_walls(&mut body, view, signs, &spans, &surface.labels);
    }
    let marks: String = marks.into_iter().map(|(_, mark)| mark).collect();
    let camera = CAMERA.map(|value| value.to_string()).join(" ");
    let _ = write!(body, r#"<g class="solid" data-camera="{camera}" data-view="{} {}">{marks}</g>"#, view.0, view.1);
    Svg { title: title.into(), width: WIDTH, height: HEIGHT, class: CLASS, body }
}

/// The floor, the far walls and the axes, for the views whose turn has a sine and a cosine of these signs.
fn write_walls(out: &mut String, view: View, [sin, cos]: [f64; 2], spans: &[Span; 3], labels: &[String; 3]) {
    let is_seen = view.0.sin() * sin > 0.0 && view.0.cos() * cos > 0.0;
    let _ = write!(out, r#"<g data-signs="{sin} {cos}" display="{}">"#, if is_seen { "inline" } else { "none" });
    let mut add = |tag, class: &str, corners: &[Corner], content: &str| {
        *out += &view.mark(tag, &format!(r#"class="{class}""#), corners, content).1;
    };
    add("polygon", "floor", &[[-1.0, -1.0, -1.0], [1.0, -1.0, -1.0], [1.0, 1.0, -1.0], [-1.0, 1.0, -1.0]], "");
    for (axis, near) in [(0, -cos), (1, -sin)] {
        let at = |along: f64, out: f64, z: f64| if axis == 0 { [along, near * out, z] } else { [near * out, along, z] };
        let side = if (axis == 0) == (sin * cos > 0.0) { "start" } else { "end" };
        for (value, label) in ticks(spans[axis], 5) {
            let along = 2.0 * spans[axis].share(value) - 1.0;
            add("polyline", "grid", &[at(along, 1.05, -1.0), at(along, -1.0, -1.0), at(along, -1.0, 1.0)], "");
            add("text", &format!("tick {side}"), &[at(along, 1.08, -1.11)], &label);
        }
        add("text", "middle", &[at(0.0, 1.5, -1.38)], &Label::new(&labels[axis], "", [0.0; 2]).within(130.0).content());
    }
    let (left, right) = ([-cos, sin], [cos, -sin]);
    add("polyline", "axis", &[[left[0], left[1], -1.0], [left[0], left[1], 1.0]], "");
    for (value, label) in ticks(spans[2], 7) {
        let z = 2.0 * spans[2].share(value) - 1.0;
        add("polyline", "grid", &[[left[0], left[1], z], [sin, cos, z], [right[0], right[1], z]], "");
        add("text", "tick end", &[[1.04 * left[0], 1.04 * left[1], z - 0.02]], &label);
    }
    *out += "</g>";
}

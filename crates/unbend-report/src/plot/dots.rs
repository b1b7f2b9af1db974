//! Rows as marks: one each while they are few, and a density when they are many.

use std::collections::BTreeMap;
use std::fmt::Write;

use unbend::words;

use super::canvas::Canvas;
use super::lettering::{Label, width};
use super::marker::marker;

/// A row at its place in pixels.
pub struct Placed {
    pub row: u64,
    pub at: [f64; 2],
    pub series: usize,
}

/// What pointing at a row shows.
pub fn name(row: u64) -> String {
    format!("<title>Row {}</title>", words::count(row))
}

pub fn radius(rows: usize) -> f64 {
    match rows {
        ..=100 => 3.2,
        101..=400 => 2.5,
        _ => 1.9,
    }
}

/// A mark for each row.
pub fn write_each(canvas: &mut Canvas, rows: &[Placed]) {
    let mut series = BTreeMap::<usize, String>::new();
    for Placed { row, at, series: own } in rows {
        *series.entry(*own).or_default() += &marker(*own, *at, radius(rows.len()), &name(*row));
    }
    for (series, marks) in series {
        let _ = write!(canvas.marks, r#"<g class="dots s{series}">{marks}</g>"#);
    }
}

/// Square cells, darker where they hold more rows, in the colour of their commonest series.
pub fn write_density(canvas: &mut Canvas, rows: &[Placed]) {
    const CELL: f64 = 4.0;
    const SHADES: f64 = 6.0;
    let mut cells = BTreeMap::<[i32; 2], [u32; 6]>::new();
    for Placed { at, series, .. } in rows {
        cells.entry([at[1], at[0]].map(|pixel| (pixel / CELL) as i32)).or_default()[series % 6] += 1;
    }
    let fullest = cells.values().map(|counts| counts.iter().sum()).fold(2, u32::max);
    let mut paths = BTreeMap::<(usize, u32), (String, [i32; 2])>::new();
    for ([y, x], counts) in cells {
        let shade = f64::from(counts.iter().sum::<u32>()).ln() / f64::from(fullest).ln() * (SHADES - 1.0);
        let series = (0..counts.len()).max_by_key(|&series| counts[series]).unwrap_or(0);
        let (path, pen) = paths.entry((series, shade.round() as u32)).or_default();
        let _ = write!(path, "m{} {}h1", x - pen[0], y - pen[1]);
        *pen = [x + 1, y];
    }
    let faintest = if fullest > 15 { 0.18 } else { 0.4 };
    for ((series, shade), (path, _)) in paths {
        let opacity = faintest + (0.85 - faintest) * f64::from(shade) / (SHADES - 1.0);
        let _ = write!(
            canvas.marks,
            r#"<path class="density s{series}" transform="scale({CELL})" opacity="{opacity:.2}" d="M0 .5{path}"/>"#
        );
    }
}

/// Rings around the `unusual` rows, with the numbers of the first few where those have room.
pub fn write_unusual(canvas: &mut Canvas, rows: &[Placed], unusual: &[u64]) {
    const NUMBERED: usize = 4;
    let ringed: Vec<_> = unusual.iter().filter_map(|&row| rows.iter().find(|own| own.row == row)).collect();
    let mut taken: Vec<_> =
        ringed.iter().map(|own| [own.at[0] - 5.0, own.at[1] - 5.0, own.at[0] + 5.0, own.at[1] + 5.0]).collect();
    for (rank, Placed { row, at: [x, y], series }) in ringed.into_iter().enumerate() {
        let core = marker(*series, [*x, *y], 2.4, "");
        let _ = write!(
            canvas.marks,
            r#"<g class="s{series}">{core}<circle class="ring" cx="{x:.1}" cy="{y:.1}" r="5.5">{}</circle></g>"#,
            name(*row)
        );
        let text = words::count(*row);
        let wide = width(&text);
        let boxes = [(8.0, -6.0), (-8.0 - wide, -6.0), (-wide / 2.0, -19.0), (-wide / 2.0, 7.0)]
            .map(|(right, below)| [x + right, y + below, x + right + wide, y + below + 12.0]);
        let is_free = |own: &[f64; 4]| {
            [own[0], own[2]].iter().all(|&x| canvas.across.holds(x))
                && [own[1], own[3]].iter().all(|&y| canvas.down.holds(y))
                && taken
                    .iter()
                    .all(|other| own[2] < other[0] || other[2] < own[0] || own[3] < other[1] || other[3] < own[1])
        };
        let hidden = |own: &[f64; 4]| {
            let is_under =
                |at: [f64; 2]| (0..2).all(|axis| own[axis] - 3.0 < at[axis] && at[axis] < own[axis + 2] + 3.0);
            rows.iter().filter(|other| is_under(other.at)).count()
        };
        let best = boxes.into_iter().filter(|own| rank < NUMBERED && is_free(own)).min_by_key(hidden);
        if let Some(free) = best.filter(|best| hidden(best) < 3) {
            Label::new(&text, "note", [free[0], free[3] - 2.0]).write(&mut canvas.marks);
            taken.push(free);
        }
    }
}

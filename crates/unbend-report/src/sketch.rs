//! Compact plots for a terminal, in Braille dots.

use unbend::results::{Profiled, ResidualPlots, Scatter};

use crate::plot::{Span, ticks};

const LINES: usize = 10;

/// A grid of characters, each of two by four dots.
struct Sketch {
    x: Span,
    y: Span,
    cells: Vec<Vec<u8>>,
}

impl Sketch {
    fn new(columns: usize, points: &[[f64; 2]]) -> Self {
        let [x, y] = [0, 1].map(|axis| Span::of(points.iter().map(|point| point[axis])).padded(0.03));
        Self { x, y, cells: vec![vec![0; columns]; LINES] }
    }

    fn columns(&self) -> usize {
        self.cells[0].len()
    }

    /// The dot that a value falls on, counted from the top left.
    fn place(&self, [x, y]: [f64; 2]) -> [usize; 2] {
        let within = |share: f64, dots: usize| ((share * dots as f64) as usize).min(dots - 1);
        [within(self.x.share(x), 2 * self.columns()), within(1.0 - self.y.share(y), 4 * LINES)]
    }

    fn mark(&mut self, point: [f64; 2]) {
        const BITS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
        if self.x.holds(point[0]) && self.y.holds(point[1]) {
            let [across, down] = self.place(point);
            self.cells[down / 4][across / 2] |= BITS[down % 4][across % 2];
        }
    }

    /// The plot's lines, all of one width. Blank cells along the height `guide` gives are ruled.
    fn lines(&self, title: &str, guide: impl Fn(f64) -> Option<f64>) -> Vec<String> {
        let mut labels = vec![String::new(); LINES];
        for (value, label) in ticks(self.y, 5) {
            labels[self.place([0.0, value])[1] / 4] = label;
        }
        let margin = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
        let is_ruled = |line: usize, column: usize| {
            let x = self.x.low + (column as f64 + 0.5) / self.columns() as f64 * self.x.width();
            guide(x).is_some_and(|y| self.y.holds(y) && self.place([x, y])[1] / 4 == line)
        };
        let mut lines = vec![format!("{:margin$}  {title}", "")];
        for (line, (label, cells)) in labels.iter().zip(&self.cells).enumerate() {
            let cell = |(column, &bits): (usize, &u8)| match bits {
                0 if is_ruled(line, column) => '╌',
                0 => ' ',
                bits => char::from_u32(0x2800 + u32::from(bits)).unwrap_or(' '),
            };
            let cells: String = cells.iter().enumerate().map(cell).collect();
            lines.push(format!("{label:>margin$} {}{cells}", if label.is_empty() { '│' } else { '┤' }));
        }
        let (mut rule, mut names) = (vec!['─'; self.columns()], String::new());
        for (value, label) in ticks(self.x, self.columns() / 6) {
            let (column, length) = (self.place([value, 0.0])[0] / 2, label.chars().count());
            let (start, used) = ((margin + 2 + column).saturating_sub(length / 2), names.chars().count());
            if start > used && start + length <= margin + 2 + self.columns() {
                rule[column] = '┬';
                names += &format!("{:1$}{label}", "", start - used);
            }
        }
        lines.extend([format!("{:margin$} └{}", "", String::from_iter(rule)), names]);
        lines.into_iter().map(|line| format!("{line:0$}", margin + 2 + self.columns())).collect()
    }
}

fn joined(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line.trim_end().to_owned() + "\n").collect()
}

/// The log-likelihood against λ, for a terminal of `width` columns. It is empty if there is no curve to draw.
pub fn profile(profiled: &Profiled, width: usize) -> String {
    let points: Vec<_> = profiled.profile.iter().filter_map(|own| Some([own.lambda, own.log_likelihood?])).collect();
    if points.len() < 2 {
        return String::new();
    }
    let mut sketch = Sketch::new(width.clamp(36, 76) - 14, &points);
    let steps = 400 / points.len() + 1;
    for pair in points.windows(2) {
        for share in (0..=steps).map(|step| step as f64 / steps as f64) {
            sketch.mark([0, 1].map(|axis| pair[0][axis] + share * (pair[1][axis] - pair[0][axis])));
        }
    }
    let (floor, half_cell) = (sketch.y.low, sketch.x.width() / sketch.columns() as f64 / 2.0);
    let holds = |x: f64| profiled.lambda.as_ref().is_some_and(|lambda| lambda.allows_any(x - half_cell, x + half_cell));
    joined(sketch.lines("Log-likelihood against λ (╌ interval)", |x| holds(x).then_some(floor)))
}

/// Residuals against fits and the normal plot, side by side if a terminal of `width` columns has room.
pub fn residuals(plots: &ResidualPlots, width: usize) -> String {
    /// More rows than this would fill every cell.
    const MOST: usize = 600;
    let columns = if width >= 72 { (width.min(110) - 22) / 2 } else { width.max(36) - 14 };
    let draw = |plot: &Scatter, title: &str, guide: fn(f64) -> Option<f64>| {
        let points: Vec<_> = plot.dots.iter().map(|dot| [dot.x, dot.y]).collect();
        let mut sketch = Sketch::new(columns, &points);
        let (every, y) = (points.len() / MOST + 1, sketch.y);
        // Thinning spares the rows at the top and the bottom, which are the ones to see.
        let shown = points
            .iter()
            .enumerate()
            .filter(|(index, point)| index % every == 0 || (y.share(point[1]) - 0.5).abs() > 0.4);
        shown.for_each(|(_, &point)| sketch.mark(point));
        sketch.lines(title, guide)
    };
    let (left, right) =
        (draw(&plots.against_fits, "Residuals against fits", |_| Some(0.0)), draw(&plots.normal, "Normal plot", Some));
    if left[1].chars().count() + right[1].chars().count() + 2 > width {
        return joined(left) + "\n" + &joined(right);
    }
    joined(left.into_iter().zip(right).map(|(left, right)| format!("{left}  {right}")))
}

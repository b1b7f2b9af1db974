//! The frame of a flat plot: its title, legend, axes and grid, and the way from values to places.

use std::fmt::Write;

use super::lettering::{Label, width, write_title};
use super::ticks::logarithmic_ticks;
use super::{Span, Svg, marker::marker, ticks};

/// Letters keep their size, so a plot for a narrow column is drawn smaller rather than scaled down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Half,
    Third,
}

/// What an axis shows.
pub enum Ruler<'a> {
    Numbers(Span),
    /// Logarithms to this base, which are marked in the original units.
    Logarithms(Span, f64),
    /// Levels, at 0, 1, 2 and so on.
    Levels(&'a [String]),
    /// Ticks that the caller chose.
    Marked(Span, Vec<(f64, String)>),
}

impl Ruler<'_> {
    fn span(&self) -> Span {
        match self {
            Self::Numbers(span) | Self::Logarithms(span, _) | Self::Marked(span, _) => *span,
            Self::Levels(levels) => Span { low: -0.5, high: levels.len() as f64 - 0.5 },
        }
    }

    /// The most ticks up to `ceiling` that `fit`, but never fewer than two.
    fn ticks(&self, ceiling: f64, fit: impl Fn(&[(f64, String)]) -> bool) -> Vec<(f64, String)> {
        const MOST: usize = 7;

        let span = Span { high: self.span().high.min(ceiling), ..self.span() };
        let round = |most: usize| {
            if let Self::Logarithms(_, base) = self { logarithmic_ticks(span, *base, most) } else { ticks(span, most) }
        };
        match self {
            Self::Levels(levels) => (0..).map(f64::from).zip(levels.iter().cloned()).collect(),
            Self::Marked(_, ticks) => ticks.clone(),
            _ => (2..=MOST).rev().map(round).find(|ticks| ticks.len() > 1 && fit(ticks)).unwrap_or_else(|| {
                let all = round(MOST);
                all.first().into_iter().chain(all.last()).cloned().collect()
            }),
        }
    }
}

/// What a plot has around its marks.
pub struct Frame<'a> {
    pub title: &'a str,
    pub size: Size,
    pub x: (&'a str, Ruler<'a>),
    pub y: (&'a str, Ruler<'a>),
    /// The name of each series.
    pub legend: Vec<String>,
}

pub struct Canvas {
    svg: Svg,
    spans: [Span; 2],
    /// The pixels that the marks lie within.
    pub across: Span,
    pub down: Span,
    /// The marks, which are cut off at the frame.
    pub marks: String,
}

impl Canvas {
    pub fn new(frame: Frame<'_>) -> Self {
        Self::with_ceiling(frame, f64::INFINITY)
    }

    /// The room above the height `ceiling` is for labels, and gets no ticks.
    pub fn with_ceiling(frame: Frame<'_>, ceiling: f64) -> Self {
        let Frame { title, size, x: (x_label, ruler), y: (y_label, y_ruler), legend } = frame;
        let (total, height) = if size == Size::Half { (450.0, 245.0) } else { (330.0, 185.0) };
        let mut body = String::new();
        let below_title = write_title(&mut body, title, total);
        let top = below_title + write_legend(&mut body, &legend, total, below_title);
        let (x_span, y_span, y_ticks) = (ruler.span(), y_ruler.span(), y_ruler.ticks(ceiling, |_| true));
        let left = 28.0 + y_ticks.iter().map(|(_, label)| width(label)).fold(20.0, f64::max);
        let (across, down) = (Span { low: left, high: total - 10.0 }, Span { low: top, high: top + height });
        let x_ticks = ruler.ticks(f64::INFINITY, |ticks| {
            let widest = ticks.iter().map(|(_, label)| width(label)).fold(0.0, f64::max);
            ticks.windows(2).all(|pair| (pair[1].0 - pair[0].0) / x_span.width() * across.width() > widest + 12.0)
        });
        let svg = Svg { title: title.into(), width: total, height: 0.0, class: "plot", body };
        let mut canvas = Self { svg, spans: [x_span, y_span], across, down, marks: String::new() };
        canvas.write_y_axis(y_label, &y_ticks);
        canvas.write_x_axis(x_label, &x_ticks, matches!(ruler, Ruler::Levels(_)));
        canvas
    }

    fn write_y_axis(&mut self, name: &str, ticks: &[(f64, String)]) {
        let Self { across, down, .. } = *self;
        for (value, label) in ticks {
            let y = self.y(*value);
            let _ = write!(self.svg.body, r#"<path class="grid" d="M{:.1} {y:.1}H{}"/>"#, across.low, across.high);
            Label::new(label, "tick end", [across.low - 6.0, y + 4.0]).write(&mut self.svg.body);
        }
        let label = Label::new(name, "middle", [13.0, (down.low + down.high) / 2.0]).within(down.width() + 10.0);
        Label { turn: -90.0, ..label }.write(&mut self.svg.body);
    }

    fn write_x_axis(&mut self, name: &str, ticks: &[(f64, String)], are_levels: bool) {
        let Self { across, down, .. } = *self;
        let slot = if are_levels { across.width() / ticks.len() as f64 - 4.0 } else { f64::INFINITY };
        let widest = ticks.iter().map(|(_, label)| width(label)).fold(0.0, f64::max);
        let upright = (widest > slot && slot < 70.0).then_some(widest.min(90.0));
        for (value, text) in ticks {
            let x = self.x(*value);
            let _ = write!(self.svg.body, r#"<path class="axis" d="M{x:.1} {}v4"/>"#, down.high);
            let inside = x.min(self.svg.width - width(text).min(slot) / 2.0);
            if x - inside > 8.0 && !are_levels {
                continue;
            }
            match upright {
                Some(room) => {
                    Label { turn: -90.0, ..Label::new(text, "tick end", [x + 4.0, down.high + 8.0]).within(room) }
                }
                None => Label::new(text, "tick middle", [inside, down.high + 17.0]).within(slot),
            }
            .write(&mut self.svg.body);
        }
        let baseline = down.high + 24.0 + upright.unwrap_or(12.0);
        let _ = write!(self.svg.body, r#"<path class="axis" d="M{:.1} {}H{}"/>"#, across.low, down.high, across.high);
        Label::new(name, "middle", [(across.low + across.high) / 2.0, baseline])
            .within(across.width())
            .write(&mut self.svg.body);
        self.svg.height = baseline + 7.0;
    }

    /// Far values stop well outside the frame, since renderers fail on huge coordinates.
    pub fn x(&self, value: f64) -> f64 {
        self.across.low + self.spans[0].share(value).clamp(-9.0, 10.0) * self.across.width()
    }

    pub fn y(&self, value: f64) -> f64 {
        self.down.high - self.spans[1].share(value).clamp(-9.0, 10.0) * self.down.width()
    }

    /// The path through some values.
    pub fn path(&self, points: impl IntoIterator<Item = [f64; 2]>) -> String {
        let mut path = String::new();
        for [x, y] in points {
            let _ = write!(path, "{}{:.1} {:.1}", if path.is_empty() { 'M' } else { 'L' }, self.x(x), self.y(y));
        }
        path
    }

    pub fn line(&mut self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) {
        let path = self.path(points);
        if !path.is_empty() {
            let _ = write!(self.marks, r#"<path class="{class}" d="{path}"/>"#);
        }
    }

    /// A line across the whole frame.
    pub fn level(&mut self, class: &str, y: f64) {
        self.line(class, [[f64::NEG_INFINITY, y], [f64::INFINITY, y]]);
    }

    /// The area between the ends of an interval at each place.
    pub fn band(&mut self, class: &str, intervals: impl IntoIterator<Item = (f64, unbend::Interval)>) {
        let ends = |(x, [low, high]): (f64, unbend::Interval)| {
            ([x, low.unwrap_or(f64::NEG_INFINITY)], [x, high.unwrap_or(f64::INFINITY)])
        };
        let (lows, highs): (Vec<_>, Vec<_>) = intervals.into_iter().map(ends).unzip();
        self.line(class, lows.into_iter().chain(highs.into_iter().rev()));
    }

    pub fn finish(mut self) -> Svg {
        let (x, y, width, height) = (self.across.low, self.down.low, self.across.width(), self.down.width());
        // An inner viewport cuts the marks off without the id that a clip path would need.
        let _ = write!(
            self.svg.body,
            r#"<svg x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" viewBox="{x:.1} {y} {width:.1} {height}">{}</svg>"#,
            self.marks
        );
        self.svg
    }
}

/// Returns the height that the legend takes.
fn write_legend(out: &mut String, names: &[String], total: f64, top: f64) -> f64 {
    const KEY: f64 = 31.0;
    let column = (names.iter().map(|name| width(name)).fold(0.0, f64::max) + KEY + 10.0).min(total - 4.0);
    let columns = ((total - 4.0) / column) as usize;
    for (series, name) in names.iter().enumerate() {
        let (x, y) = (3.0 + (series % columns) as f64 * column, top + 4.0 + (series / columns) as f64 * 17.0);
        let key = marker(series, [x + 13.0, y], 3.2, "");
        let _ = write!(out, r#"<g class="s{series}"><path class="fit" d="M{x:.1} {y}h26"/>{key}</g>"#);
        Label::new(name, "tick", [x + KEY, y + 4.0]).within(column - KEY).write(out);
    }
    names.len().div_ceil(columns) as f64 * 17.0
}

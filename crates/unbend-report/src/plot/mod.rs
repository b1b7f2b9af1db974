//! Plots as SVG. Marks carry classes rather than colours, so that one drawing serves the light and the dark theme.

mod bars;
mod canvas;
mod contours;
mod dots;
mod histogram;
mod lettering;
mod marker;
mod means;
mod profile;
mod scatter;
mod slider;
mod surface;
mod ticks;

pub use bars::bars;
pub use canvas::Size;
pub use contours::contours;
pub use histogram::histogram;
pub use lettering::GROUP_MARK;
pub use means::means;
pub use profile::profile;
pub use scatter::{Kind, Style, extents, scatter};
pub use slider::{Slider, slider};
pub use surface::surface;
pub use ticks::{Span, ticks};

/// The colours and strokes of every mark.
pub const STYLE: &str = include_str!("plot.css");

/// One drawing.
#[derive(Clone, Debug)]
pub struct Svg {
    title: String,
    width: f64,
    height: f64,
    class: &'static str,
    body: String,
}

impl Svg {
    /// Whether the page's script lets the reader turn it.
    pub fn is_turnable(&self) -> bool {
        self.class == surface::CLASS
    }

    /// For a page that holds [`STYLE`].
    pub fn inline(&self) -> String {
        self.with("", "")
    }

    /// As a file of its own.
    pub fn standalone(&self) -> String {
        let (width, height) = (1.5 * self.width, 1.5 * self.height);
        self.with(
            &format!(r#" xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}""#),
            &format!(r#"<style>{STYLE}</style><rect class="paper" width="100%" height="100%"/>"#),
        ) + "\n"
    }

    fn with(&self, attributes: &str, prelude: &str) -> String {
        let Self { width, height, class, body, .. } = self;
        let title = lettering::escaped(&self.title);
        format!(
            r#"<svg class="{class}" viewBox="0 0 {width:.0} {height:.0}" role="img" aria-label="{title}"{attributes}>{prelude}{body}</svg>"#
        )
    }
}

//! Text in a drawing: its width, its shortening and its escaping.

use std::fmt::Write;

/// `text` as the content of an element or of a double-quoted attribute, in HTML or XML.
pub fn escaped(text: &str) -> String {
    // XML has no way to write most control characters, or these two.
    let legal = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    maud::html!((legal)).into_string()
}

/// About how wide `text` is at the plots' 12 pixels. It errs on the wide side, since the reader's fonts are unknown.
pub fn width(text: &str) -> f64 {
    let own = |c: char| match c {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ' ' | '|' | '\'' => 3.9,
        'f' | 'r' | 't' | '(' | ')' | '-' | '/' => 4.7,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 11.6,
        'A'..='Z' | '=' | '−' | '+' | '&' | '<' | '>' => 8.6,
        '\u{1100}'.. => 12.0,
        _ => 7.6,
    };
    text.chars().map(own).sum()
}

/// `text` within `room`. The middle is what goes, since long names tend to differ at their ends.
pub fn shortened(text: &str, room: f64) -> String {
    if width(text) <= room {
        return text.into();
    }
    let letters: Vec<_> = text.chars().collect();
    let keeping = |count: usize| -> String {
        let tail = count / 3;
        letters[..count - tail].iter().chain(&['…']).chain(&letters[letters.len() - tail..]).collect()
    };
    (1..letters.len()).map(keeping).take_while(|short| width(short) <= room).last().unwrap_or_else(|| "…".into())
}

/// A piece of text at a place.
pub struct Label<'a> {
    pub text: &'a str,
    pub class: &'a str,
    pub at: [f64; 2],
    /// How wide it may be. Text that is shortened shows in full when it is pointed at.
    pub room: f64,
    /// In degrees, clockwise.
    pub turn: f64,
}

impl<'a> Label<'a> {
    pub fn new(text: &'a str, class: &'a str, at: [f64; 2]) -> Self {
        Self { text, class, at, room: f64::INFINITY, turn: 0.0 }
    }

    pub fn within(self, room: f64) -> Self {
        Self { room, ..self }
    }

    pub fn write(&self, out: &mut String) {
        let [x, y] = self.at;
        let turn = if self.turn == 0.0 {
            String::new()
        } else {
            format!(r#" transform="rotate({} {x:.1} {y:.1})""#, self.turn)
        };
        let _ = write!(out, r#"<text class="{}" x="{x:.1}" y="{y:.1}"{turn}>{}</text>"#, self.class, self.content());
    }

    pub fn content(&self) -> String {
        let short = shortened(self.text, self.room);
        let whole = if short == self.text { String::new() } else { format!("<title>{}</title>", escaped(self.text)) };
        escaped(&short) + &whole
    }
}

/// What joins the name of a group to the title of its plot.
pub const GROUP_MARK: &str = " · ";

/// A plot's title, whose letters are larger and bolder than the rest. A group's name has a line of its own. Returns the
/// height that they take.
pub fn write_title(out: &mut String, title: &str, plot_width: f64) -> f64 {
    let mut baseline = 15.0;
    let title = title.split_once(GROUP_MARK).map_or(title, |(group, title)| {
        Label::new(group, "tick", [2.0, 12.0]).within(plot_width - 4.0).write(out);
        baseline += 14.0;
        title
    });
    Label::new(title, "title", [2.0, baseline]).within((plot_width - 4.0) / 1.22).write(out);
    baseline + 13.0
}

/// A number to three digits, with a true minus sign.
pub fn signed(value: f64) -> String {
    unbend::words::number(value, 3).replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_characters_stay_out() {
        assert_eq!(escaped("<b a=\"1\">&\u{1}"), "&lt;b a=&quot;1&quot;&gt;&amp; ");
    }

    #[test]
    fn a_long_name_keeps_both_ends() {
        let short = shortened("concentration_of_dissolved_oxygen_at_site_17", 120.0);
        assert!(short.starts_with("concen") && short.ends_with("_17") && width(&short) <= 120.0, "{short}");
    }
}

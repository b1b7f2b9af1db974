//! The command and the Python that give what the page shows.

use serde::Serialize;
use unbend::words::{python_text, shell_word};
use unbend::{Interface, Options, Point};

use crate::session::Session;

#[derive(Serialize)]
pub struct Recipe {
    command: String,
    python: String,
}

/// An option of a verb, by the command's name for it.
pub enum Argument {
    Flag(&'static str),
    Number(&'static str, f64),
    Text(&'static str, String),
    Point(&'static str, Point),
}

impl Argument {
    fn words(&self) -> Vec<String> {
        let (name, value) = match self {
            Self::Flag(name) => (name, None),
            Self::Number(name, number) => (name, Some(number.to_string())),
            Self::Text(name, text) => (name, Some(text.clone())),
            Self::Point(name, point) => (name, Some(point.written())),
        };
        std::iter::once(format!("--{name}")).chain(value).collect()
    }

    fn keyword(&self) -> String {
        let entry = |(column, value): (&str, &str)| {
            let is_number = value.parse::<f64>().is_ok_and(|number| number.is_finite() && number.to_string() == value);
            format!("{}: {}", python_text(column), if is_number { value.into() } else { python_text(value) })
        };
        match self {
            Self::Flag(name) => format!("{name}=True"),
            Self::Number(name, number) => format!("{name}={number}"),
            Self::Text("solve", variable) => python_text(variable),
            Self::Text(name, text) => format!("{name}={}", python_text(text)),
            Self::Point(name, point) => {
                format!("{name}={{{}}}", point.values().map(entry).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// The options that choose and read the rows.
pub fn shared_arguments(session: &Session<'_>) -> Vec<String> {
    [session.spec.options.arguments(), session.reading.arguments()].concat()
}

impl Recipe {
    pub fn of(session: &Session<'_>, verb: &str, arguments: &[Argument]) -> Self {
        // A saved model without its data brings its own options.
        let saved =
            session.memory.saved.as_ref().filter(|_| session.memory.data.is_none()).map(|saved| saved.name.as_str());
        let (model, data) =
            (saved.unwrap_or(&session.spec.formula), session.memory.data.as_ref().map(|data| data.name.as_str()));
        let (mut shared, level) = (
            if saved.is_some() { session.reading.arguments() } else { shared_arguments(session) },
            session.spec.options.level,
        );
        if saved.is_none() && level != Options::default().level {
            shared.extend(["--level".into(), level.to_string()]);
        }

        let leading = ["unbend", verb, model].into_iter().chain(data).map(str::to_owned);
        let words = leading.chain(shared.iter().cloned()).chain(arguments.iter().flat_map(Argument::words));
        let command = words.map(|word| shell_word(&word)).collect::<Vec<_>>().join(" ");

        let given = [model].into_iter().chain(data).map(python_text).chain(Interface::Python.options(&shared));
        let method = match arguments.first() {
            Some(Argument::Text("solve", _)) => "solve",
            _ if verb == "fit" => "summary",
            _ => verb,
        };
        let python = format!(
            "import unbend\n\nmodel = unbend.{}({})\nprint(model.{method}({}))",
            if saved.is_some() { "load" } else { "fit" },
            given.collect::<Vec<_>>().join(", "),
            arguments.iter().map(Argument::keyword).collect::<Vec<_>>().join(", ")
        );
        Self { command, python }
    }
}

//! Wording a message for the interface that shows it. The library's own messages name options as the command does.

/// What a reader calls the library through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interface {
    /// The `unbend` command.
    #[default]
    Command,
    /// The Python package.
    Python,
}

/// What an option takes.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Number,
    Numbers,
    Text,
}

const OPTIONS: [(&str, Takes); 26] = [
    ("resistant", Takes::Nothing),
    ("target", Takes::Number),
    ("within", Takes::Text),
    ("at", Takes::Text),
    ("by", Takes::Text),
    ("cluster", Takes::Text),
    ("dates", Takes::Text),
    ("decimal", Takes::Text),
    ("delimiter", Takes::Text),
    ("drop-rows", Takes::Numbers),
    ("encoding", Takes::Text),
    ("header", Takes::Number),
    ("keep-na", Takes::Nothing),
    ("keep-totals", Takes::Nothing),
    ("lags", Takes::Number),
    ("level", Takes::Number),
    ("na", Takes::Text),
    ("of", Takes::Text),
    ("plus", Takes::Text),
    ("robust", Takes::Text),
    ("sheet", Takes::Text),
    ("skip", Takes::Number),
    ("text", Takes::Text),
    ("times", Takes::Text),
    ("weights", Takes::Text),
    ("where", Takes::Text),
];

/// What the command spells in a way of its own, and Python's for it.
const PHRASES: [(&str, &str); 7] = [
    ("--anova 2", "anova=2"),
    ("--json", "to_dict()"),
    ("`fit --save`", "Model.save"),
    ("--grid=-2:2:0.25", "grid=(-2, 2, 0.25)"),
    ("with --with FORMULA", "in the list"),
    ("`unbend advise`", "unbend.advise"),
    ("`unbend columns DATA` shows", "the command `unbend columns FILE` shows"),
];

impl Interface {
    /// An option with its value, as this interface's user would type them.
    ///
    /// ```
    /// assert_eq!(unbend::Interface::Python.option("--drop-rows", Some("8,38")), "drop_rows=[8, 38]");
    /// ```
    pub fn option(self, name: &str, value: Option<&str>) -> String {
        let known =
            OPTIONS.iter().find(|(own, _)| Some(*own) == name.strip_prefix("--")).filter(|_| self == Self::Python);
        let Some((keyword, takes)) = known else {
            return value.map_or(name.to_owned(), |value| format!("{name} {}", crate::words::shell_word(value)));
        };
        let value = match (takes, value) {
            (Takes::Nothing, _) => "True".into(),
            (_, None) => String::new(),
            (Takes::Number, Some(number)) => number.into(),
            (Takes::Numbers, Some(numbers)) => format!("[{}]", numbers.replace(',', ", ")),
            (Takes::Text, Some(text)) => format!("{text:?}"),
        };
        format!("{}={value}", keyword.replace('-', "_"))
    }

    /// One of the library's messages, with its options as this interface spells them. Quoted text stays as it is.
    ///
    /// ```
    /// let hint = r#"leave "--by" out with --drop-rows 8,38 or with --where; or add --robust hac."#;
    /// let worded = r#"leave "--by" out with drop_rows=[8, 38] or with where=; or add robust="hac"."#;
    /// assert_eq!(unbend::Interface::Python.worded(hint), worded);
    /// ```
    pub fn worded(self, message: &str) -> String {
        let (mut worded, mut rest) = (String::new(), message);
        while let Some(first) = rest.chars().next().filter(|_| self != Self::Command) {
            let phrase = PHRASES
                .iter()
                .find(|(own, _)| rest.starts_with(own))
                .map(|(own, other)| ((*other).to_owned(), own.len()));
            let quoted = (first == '"').then(|| rest[1..].find('"')).flatten().map_or(first.len_utf8(), |end| end + 2);
            let (piece, length) = phrase
                .or_else(|| self.leading_option(&worded, rest))
                .unwrap_or_else(|| (rest[..quoted].to_owned(), quoted));
            worded += &piece;
            rest = &rest[length..];
        }
        worded + rest
    }

    /// The option that `text` starts with, reworded, and its length there. The next word is its value if the message
    /// proposes one, and not if it only names the option.
    fn leading_option(self, before: &str, text: &str) -> Option<(String, usize)> {
        text.starts_with("--").then_some(())?;
        let name = &text[..text.find(|c: char| !c.is_ascii_lowercase() && c != '-').unwrap_or(text.len())];
        let takes = OPTIONS.iter().find(|(own, _)| *own == &name[2..])?.1;
        let word = text[name.len()..]
            .strip_prefix(' ')
            .and_then(|after| after.split([' ', ';', ')']).next())
            .unwrap_or_default();
        let word = if word.len() > 1 { word.trim_end_matches(['.', ',']) } else { word };
        let is_proposed = match takes {
            Takes::Nothing => false,
            Takes::Number | Takes::Numbers => word.starts_with(|c: char| c.is_ascii_digit()),
            Takes::Text => {
                ["add ", "as in "].iter().any(|lead| before.ends_with(lead))
                    || word.contains(|c: char| !c.is_ascii_lowercase())
                    || ["dmy", "mdy", "hac"].contains(&word)
            }
        };
        let value = Some(word).filter(|word| is_proposed && !word.is_empty());
        Some((
            self.option(name, value.map(|value| value.trim_matches(['"', '\'']))),
            name.len() + value.map_or(0, |value| 1 + value.len()),
        ))
    }
}

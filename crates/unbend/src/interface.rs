//! Wording a message for the interface that shows it. The library's own messages name options as the command does.

use crate::words::python_text;

/// What a reader calls the library through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interface {
    /// The `unbend` command.
    #[default]
    Command,
    /// The Python package.
    Python,
    /// The workbench in a browser, where options are the fields of forms.
    Workbench,
}

/// What an option takes.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Number,
    Numbers,
    Text,
    Texts,
}

/// Each option with what it takes, and the label of its field in the workbench.
const OPTIONS: [(&str, Takes, &str); 26] = [
    ("resistant", Takes::Nothing, "Resistant fit"),
    ("target", Takes::Number, "Reading"),
    ("within", Takes::Text, "Within"),
    ("at", Takes::Text, "Hold predictors at values"),
    ("by", Takes::Text, "Separate fits by"),
    ("cluster", Takes::Text, "Clusters"),
    ("dates", Takes::Text, "Date order"),
    ("decimal", Takes::Text, "Decimal mark"),
    ("delimiter", Takes::Text, "Delimiter"),
    ("drop-rows", Takes::Numbers, "Rows left out"),
    ("encoding", Takes::Text, "Encoding"),
    ("header", Takes::Number, "Header lines"),
    ("keep-na", Takes::Nothing, "NA is a level"),
    ("keep-totals", Takes::Nothing, "Keep totals"),
    ("lags", Takes::Number, "Lags"),
    ("level", Takes::Number, "Confidence level"),
    ("na", Takes::Texts, "Missing values"),
    ("of", Takes::Text, "Factor"),
    ("plus", Takes::Text, "Add"),
    ("robust", Takes::Text, "Standard errors"),
    ("sheet", Takes::Text, "Sheet"),
    ("skip", Takes::Number, "Lines to skip"),
    ("text", Takes::Texts, "Text columns"),
    ("times", Takes::Text, "Multiply by"),
    ("weights", Takes::Text, "Weights"),
    ("where", Takes::Text, "Only rows where"),
];

/// What the command spells in a way of its own, then Python's for it and the workbench's.
const PHRASES: [[&str; 3]; 7] = [
    ["--anova 2", "anova=2", "the command's --anova 2"],
    ["--json", "to_dict()", "the JSON under Take away"],
    ["`fit --save`", "Model.save", "Take away"],
    ["--grid=-2:2:0.25", "grid=(-2, 2, 0.25)", "the command's --grid"],
    ["with --with FORMULA", "in the list", "by pinning it"],
    ["`unbend advise`", "unbend.advise", "the advice"],
    ["`unbend columns DATA` shows", "the command `unbend columns FILE` shows", "the Data tab shows"],
];

fn known_option(name: &str) -> Option<&'static (&'static str, Takes, &'static str)> {
    OPTIONS.iter().find(|(own, ..)| Some(*own) == name.strip_prefix("--"))
}

impl Interface {
    /// Each option among a command's `arguments`, as this interface's user would give it.
    pub fn options(self, arguments: &[String]) -> Vec<String> {
        let (mut options, mut words) = (Vec::new(), arguments.iter().map(String::as_str));
        while let Some(name) = words.next() {
            let is_flag = known_option(name).is_some_and(|(_, takes, _)| *takes == Takes::Nothing);
            options.push(self.option(name, if is_flag { None } else { words.next() }));
        }
        options
    }

    /// An option with its value, as this interface's user would type them.
    ///
    /// ```
    /// assert_eq!(unbend::Interface::Python.option("--drop-rows", Some("8,38")), "drop_rows=[8, 38]");
    /// ```
    pub fn option(self, name: &str, value: Option<&str>) -> String {
        let Some((keyword, takes, label)) = known_option(name).filter(|_| self != Self::Command) else {
            return value.map_or(name.to_owned(), |value| format!("{name} {}", crate::words::shell_word(value)));
        };
        if self == Self::Workbench {
            return value.map_or(format!("“{label}”"), |value| format!("“{label}: {value}”"));
        }
        let value = match (takes, value) {
            (Takes::Nothing, _) => "True".into(),
            (_, None) => String::new(),
            (Takes::Number, Some(number)) => number.into(),
            (Takes::Numbers, Some(numbers)) => format!("[{}]", numbers.replace(',', ", ")),
            (Takes::Texts, Some(texts)) if texts.contains(',') => {
                format!("[{}]", texts.split(',').map(python_text).collect::<Vec<_>>().join(", "))
            }
            (Takes::Text, Some("tab")) if *keyword == "delimiter" => python_text("\t"),
            (Takes::Text | Takes::Texts, Some(text)) => python_text(text),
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
            let phrase = PHRASES.iter().find(|[own, ..]| rest.starts_with(own)).map(|&[own, python, workbench]| {
                (if self == Self::Python { python } else { workbench }.to_owned(), own.len())
            });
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
        let takes = known_option(name)?.1;
        let word = text[name.len()..]
            .strip_prefix(' ')
            .and_then(|after| after.split([' ', ';', ')']).next())
            .unwrap_or_default();
        // A full stop that the sentence goes on after belongs to the value, as in "n.d.".
        let goes_on = text[name.len() + usize::from(!word.is_empty()) + word.len()..]
            .trim_start()
            .starts_with(char::is_lowercase);
        let word =
            if word.len() > 1 { word.trim_end_matches(if goes_on { &[','][..] } else { &['.', ','] }) } else { word };
        let is_proposed = match takes {
            Takes::Nothing => false,
            Takes::Number | Takes::Numbers => word.starts_with(|c: char| c.is_ascii_digit()),
            Takes::Text | Takes::Texts => {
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

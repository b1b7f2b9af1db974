//! What a form shows of a draft: the part that each column plays, and the forms that it could take.

use serde::Serialize;

use super::draft::{Draft, exposure, holds, reads};
use crate::data::Kind;
use crate::formula::{Expr, written};

/// The most columns that are offered as trials, and the most predictors whose pairs are offered.
const OFFERED: usize = 12;

/// A [`Draft`] as choices.
#[derive(Clone, Debug, Serialize)]
pub struct Outline {
    /// Each column that has a name and a type.
    pub columns: Vec<ColumnUse>,
    /// Each pair among the first dozen predictors, with whether it interacts.
    pub pairs: Vec<(String, String, bool)>,
    /// The one column that the spread changes with, or else any `variance()` as it is written.
    pub spread: Option<String>,
    /// The one column that the response is a rate of, or else any offsets as they are written.
    pub exposure: Option<String>,
}

/// The part that a column plays.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnUse {
    /// Its name.
    pub name: String,
    /// Its side of the formula, if it is on one.
    pub role: Option<Role>,
    /// How it is written there.
    pub form: String,
    /// The forms to choose from, of which that is one.
    pub forms: Vec<Form>,
}

/// A side of a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Left of `~`.
    Response,
    /// Right of it.
    Predictor,
}

/// One way to write a column.
#[derive(Clone, Debug, Serialize)]
pub struct Form {
    /// As in a formula.
    pub written: String,
    /// In words.
    pub meaning: String,
}

/// Forms in which `@` stands for the column.
type Patterns = &'static [(&'static str, &'static str)];

const POWERS: Patterns = &[
    ("@", "as it is"),
    ("boxcox(@)", "best power (Box-Cox)"),
    ("log(@)", "logarithm"),
    ("sqrt(@)", "square root"),
    ("1/@", "reciprocal"),
    ("@^2", "square"),
    ("log1p(@)", "logarithm of 1 more, for zeros"),
    ("yeojohnson(@)", "best power, any sign"),
];
const CURVES: Patterns = &[
    ("poly(@, 2)", "quadratic curve"),
    ("poly(@, 3)", "cubic curve"),
    ("ns(@, 4)", "flexible curve (spline)"),
    ("factor(@)", "categories"),
];
const FAMILIES: Patterns = &[
    ("logit(@)", "logit, for shares from 0 to 1"),
    ("poisson(@)", "counts (Poisson)"),
    ("negbin(@)", "counts (negative binomial)"),
    ("gamma(@)", "positive amounts (gamma)"),
];
const EVENTS: Patterns =
    &[("binomial(@)", "yes or no (logistic)"), ("binomial(@, link = \"probit\")", "yes or no (probit)")];
const DATES: Patterns = &[("days(@)", "days"), ("year(@)", "year"), ("factor(month(@))", "month of the year")];
const LEVELS: Patterns = &[("@", "categories")];

impl Draft<'_> {
    /// The draft as choices.
    pub fn outline(&self) -> Outline {
        let named = self.source.names().iter().filter(|name| !name.is_empty());
        let typed: Vec<_> = named.filter_map(|name| Some((name.as_str(), self.kind(name).ok()?))).collect();
        let columns: Vec<_> = typed.iter().map(|&(name, kind)| self.use_of(name, kind, &typed)).collect();
        let is_alone = |own: &&ColumnUse| own.role == Some(Role::Predictor) && !self.forms_of(&own.name).is_empty();
        let predictors: Vec<_> = columns.iter().filter(is_alone).map(|own| &own.name).take(OFFERED).collect();
        let pairs = predictors.iter().enumerate().flat_map(|(index, &first)| {
            predictors[index + 1..]
                .iter()
                .map(move |&second| (first.clone(), second.clone(), self.interacts(first, second)))
        });
        let spread =
            self.variance.as_ref().map(|own| if let [only] = own.names()[..] { only.into() } else { own.to_string() });
        let rate_of = typed.iter().map(|(name, _)| *name).find(|name| self.offsets == [exposure(name)]);
        let offsets = (!self.offsets.is_empty()).then(|| Expr::sum(self.offsets.clone()).to_string());
        Outline { pairs: pairs.collect(), spread, exposure: rate_of.map(str::to_owned).or(offsets), columns }
    }

    fn use_of(&self, name: &str, kind: Kind, typed: &[(&str, Kind)]) -> ColumnUse {
        let (role, form) = match &self.response {
            Some(response) if reads(response, name) => (Role::Response, response.to_string()),
            _ if !self.terms.iter().any(|term| holds(term, name)) => {
                return ColumnUse { name: name.into(), role: None, form: String::new(), forms: Vec::new() };
            }
            _ => {
                let first = self.terms.iter().flatten().find(|variable| reads(variable, name));
                let own =
                    Some(self.forms_of(name)).filter(|own| !own.is_empty()).unwrap_or(first.into_iter().collect());
                (Role::Predictor, Expr::sum(own.into_iter().cloned()).to_string())
            }
        };
        let is_second = role == Role::Response && self.response.iter().any(|own| own.names()[0] != name);
        let patterns = match (role, kind) {
            _ if is_second => Vec::new(),
            (Role::Response, Kind::Number) => [POWERS, FAMILIES, EVENTS].concat(),
            (Role::Response, _) => EVENTS.into(),
            (Role::Predictor, Kind::Number) => [POWERS, CURVES].concat(),
            (Role::Predictor, Kind::Date) => DATES.into(),
            (Role::Predictor, _) => LEVELS.into(),
        };
        let filled = |(pattern, meaning): (&str, &str)| Form {
            written: pattern.replace('@', &written(name)),
            meaning: meaning.into(),
        };
        let mut forms: Vec<_> = patterns.into_iter().map(filled).collect();
        if (role, kind, is_second) == (Role::Response, Kind::Number, false) {
            let trials = typed.iter().filter(|(other, kind)| *other != name && *kind == Kind::Number).take(OFFERED);
            forms.extend(trials.map(|(other, _)| Form {
                written: Expr::call("binomial", [name, other].map(Expr::name)).to_string(),
                meaning: format!("successes out of {other}"),
            }));
        }
        if forms.iter().all(|own| own.written != form) {
            forms.insert(0, Form { written: form.clone(), meaning: form.clone() });
        }
        ColumnUse { name: name.into(), role: Some(role), form, forms }
    }
}

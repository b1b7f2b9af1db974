//! A column's type, and how its values are held.

use serde::{Deserialize, Serialize};

use super::{Kind, level_of};
use crate::{Error, Result, words};

/// A column's type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// What the column holds.
    pub kind: Kind,
    /// The order of its levels, where the data carry one. Otherwise empty.
    pub order: Vec<String>,
    /// How its values are held, where that bears on what they mean.
    #[serde(default)]
    pub storage: Storage,
}

/// How a column's values are held.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    /// As what they are.
    #[default]
    Plain,
    /// As 32-bit numbers, so that 0.2 means the nearest of those, and names its level.
    Single,
    /// As numbers of which some have a leading zero, so that as levels they are their spellings.
    Codes,
    /// As these numbers, in increasing order, one for each label of [`Field::order`].
    Labelled(Vec<f64>),
    /// As quantities of which some have a label, such as the ends of a scale. Conditions may use the labels.
    Annotated(Vec<(f64, String)>),
    /// As numbers that count time from a date.
    Elapsed {
        /// The date, in days since 1970-01-01.
        origin: f64,
        /// How many units a day has.
        per_day: f64,
    },
}

impl Field {
    /// The same factor, whose levels spell 32-bit numbers.
    #[must_use]
    pub fn of_singles(self) -> Self {
        let level = |label: String| label.parse().map_or(label, |number| level_of(decimal_of_single(number)));
        Self { order: self.order.into_iter().map(level).collect(), storage: Storage::Single, ..self }
    }

    /// Each number that has a label, with that label.
    pub fn labelled_codes(&self) -> Vec<(f64, &str)> {
        match &self.storage {
            Storage::Labelled(codes) => codes.iter().copied().zip(self.order.iter().map(String::as_str)).collect(),
            Storage::Annotated(labels) => labels.iter().map(|(code, label)| (*code, label.as_str())).collect(),
            _ => Vec::new(),
        }
    }

    /// Refuses an `other` column of the same variable that gives a code another label, or a label another code.
    ///
    /// # Errors
    /// If it does.
    pub fn check_labels(&self, other: &Self) -> Result<()> {
        let (own, mut codes) = (self.labelled_codes(), foldhash::HashMap::<_, Vec<_>>::default());
        own.iter().for_each(|&(code, label)| codes.entry(label).or_default().push(code));
        for (code, label) in other.labelled_codes() {
            let known = own.binary_search_by(|own| own.0.total_cmp(&code)).ok().map(|place| own[place].1);
            let (number, name) = (level_of(code), words::quoted(label));
            if let Some(known) = known.filter(|known| *known != label).map(words::quoted) {
                return Err(Error::new(format!("the code {number} has the label {name}, and {known} in another file")));
            }
            if matches!(self.storage, Storage::Labelled(_)) && codes.get(label).is_some_and(|own| !own.contains(&code))
            {
                return Err(Error::new(format!(
                    "the label {name} has the code {number}, and a different one in another file"
                )));
            }
        }
        Ok(())
    }

    /// Refuses an `other` column of the same variable where one counts time from a date, and the other holds dates or
    /// counts in other units.
    ///
    /// # Errors
    /// If that is so.
    pub fn check_clock(&self, other: &Self) -> Result<()> {
        let counts = |field: &Self| matches!(field.storage, Storage::Elapsed { .. });
        let tells_time = |field: &Self| counts(field) || field.kind == Kind::Date;
        if (counts(self) || counts(other)) && tells_time(self) && tells_time(other) && self.storage != other.storage {
            return Err(Error::new(
                "one file holds a count of days or milliseconds, and another holds dates in some other way",
            )
            .with_hint("write days() around the column, which reads each of them as dates"));
        }
        Ok(())
    }

    /// The number that names the level of `number` in this column.
    pub(crate) fn as_level(&self, number: f64) -> f64 {
        if self.storage == Storage::Single { decimal_of_single(number) } else { number }
    }

    /// The label that a number stands for, if the column has labels for its numbers.
    pub(crate) fn label_of(&self, number: f64) -> Option<&str> {
        let Storage::Labelled(codes) = &self.storage else { return None };
        self.order.get(codes.binary_search_by(|code| code.total_cmp(&number)).ok()?).map(String::as_str)
    }

    /// The label that `text` means, if it spells one of the column's codes and is no label itself.
    pub(crate) fn label_coded(&self, text: &str) -> Option<&str> {
        self.label_of(text.replace('−', "-").parse().ok()?).filter(|_| !self.order.iter().any(|label| label == text))
    }
}

/// The shortest decimal that a 32-bit number stands for, such as 0.1 for 0.10000000149.
pub fn decimal_of_single(value: f64) -> f64 {
    // Most are small whole codes, for which it is not worth writing the digits out.
    if value == f64::from(value as i16) { value } else { (value as f32).to_string().parse().unwrap_or(value) }
}

impl From<Kind> for Field {
    fn from(kind: Kind) -> Self {
        Self { kind, order: Vec::new(), storage: Storage::Plain }
    }
}

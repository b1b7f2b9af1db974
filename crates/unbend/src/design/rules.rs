//! What a formula and its options mean has changed between releases, and a saved model keeps the meaning that it had.

use serde::{Deserialize, Serialize};

use crate::data::{Kind, Tidying};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rules {
    /// Those of release 0.1.0. A constant that scales a response of several columns is no part of its units, levels
    /// that differ in outer spaces are apart, and text is compared by its spelling alone.
    First,
    Second,
}

impl Rules {
    pub const CURRENT: Self = Self::Second;

    /// What is done to the labels of a factor.
    pub fn tidying(self) -> Tidying {
        if self == Self::First { Tidying::Accents } else { Tidying::Form }
    }

    /// The same for a column of this `kind`.
    pub fn tidying_of(self, kind: Kind) -> Tidying {
        if self != Self::First && kind == Kind::Date { Tidying::Date } else { self.tidying() }
    }
}

//! A result for the whole data, or one for each group.

use serde::Serialize;

use crate::inference::{About, GroupTests};
use crate::{Error, Result};

/// What a verb gives: one result, or with [`Options::by`](crate::Options::by) one for each group.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Answer<T> {
    /// The result for all the rows.
    One(T),
    /// A result for each group.
    Groups(Box<Groups<T>>),
}

/// A result for each group, in level order.
#[derive(Clone, Debug, Serialize)]
pub struct Groups<T> {
    /// The formula, and the rows of all the groups together.
    #[serde(flatten)]
    pub about: About,
    /// The column that names the groups.
    pub by: String,
    /// The groups.
    pub groups: Vec<GroupAnswer<T>>,
    /// The tests across the groups, which only a fit's summary has.
    #[serde(flatten)]
    pub tests: Option<GroupTests>,
}

/// One group's result, or why it has none.
#[derive(Clone, Debug, Serialize)]
pub struct GroupAnswer<T> {
    /// The group's level.
    pub group: String,
    /// Its result.
    #[serde(flatten)]
    pub result: Option<T>,
    /// What stopped it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl<T> Answer<T> {
    /// The result of an analysis without groups.
    ///
    /// # Errors
    /// If there is a result for each group instead.
    pub fn one(self) -> Result<T> {
        match self {
            Self::One(result) => Ok(result),
            Self::Groups(groups) => {
                Err(Error::new(format!("there is a result for each level of {}, not one", groups.by)))
            }
        }
    }

    /// What to call the group with this level: `site = north`.
    pub fn name_of(&self, level: &str) -> String {
        if let Self::Groups(groups) = self { format!("{} = {level}", groups.by) } else { level.to_owned() }
    }

    /// Each result with its group's level, leaving out the groups that have none.
    pub fn each(&self) -> Vec<(Option<&str>, &T)> {
        match self {
            Self::One(result) => vec![(None, result)],
            Self::Groups(groups) => groups
                .groups
                .iter()
                .filter_map(|group| Some((Some(group.group.as_str()), group.result.as_ref()?)))
                .collect(),
        }
    }
}

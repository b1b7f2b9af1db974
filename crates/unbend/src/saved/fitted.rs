//! All that a model knows of its data, which is what is saved of it.

use std::sync::OnceLock;

use crate::data::{Data, Keyed};
use crate::design::{Selection, Tally};
use crate::estimate::Member;
use crate::inference::GroupTests;
use crate::predict::{Distribution, Footing};

/// Each fitted group's footing and distribution.
pub type Grounds<'a> = (&'a Keyed<String, Footing>, &'a Keyed<String, Distribution>);

pub struct Fitted {
    pub formula: String,
    /// The names of all the data's columns, which give `.` its meaning.
    pub columns: Vec<String>,
    pub selection: Selection,
    pub members: Vec<Member>,
    pub tally: Tally,
    /// How the data were read.
    pub notes: Vec<String>,
    /// That of the data, if the model was loaded from a file.
    pub fingerprint: Option<u64>,
    /// These two are by group, and are found when an answer first needs them.
    pub footings: OnceLock<Keyed<String, Footing>>,
    pub distributions: OnceLock<Keyed<String, Distribution>>,
    pub group_tests: OnceLock<GroupTests>,
}

impl Fitted {
    /// A fit to `data` that has given no answer yet.
    pub fn new(formula: String, data: &Data<'_>, selection: Selection, members: Vec<Member>, tally: Tally) -> Self {
        let (columns, notes) = (data.source().names().to_vec(), data.source().notes());
        Self {
            formula,
            columns,
            selection,
            members,
            tally,
            notes,
            fingerprint: None,
            footings: OnceLock::new(),
            distributions: OnceLock::new(),
            group_tests: OnceLock::new(),
        }
    }
}

//! What every result says about its model: the formula, the rows, the scope and the notes.

use serde::Serialize;

use super::StandardErrors;
use crate::design::RowCounts;

/// What a result is about.
#[derive(Clone, Debug, Serialize)]
pub struct About {
    /// The model's formula.
    pub formula: String,
    /// How many rows were read, used and left out.
    pub rows: RowCounts,
    /// The level of the intervals.
    pub level: f64,
    /// The quantity whose units the answers are in.
    pub response: String,
    /// What a back-transformed fit is of the response: its "median", or its "mean" where it is not transformed.
    pub centre: &'static str,
    /// The robust errors that the tests and intervals follow, if they are not the classical ones.
    pub standard_errors: Option<StandardErrors>,
    /// The rows that were set aside, if this is one resistant fit. They count among those used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resistant: Option<super::Resistant>,
    /// Where the model applies.
    pub scope: Scope,
    /// Whatever else the reader should know, in sentences.
    pub notes: Vec<String>,
}

/// What was left out of a model, and what remains.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Scope {
    /// The condition that the rows meet.
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// The rows that were dropped by number.
    pub drop_rows: Vec<u64>,
    /// The weights, as they were given.
    pub weights: Option<String>,
    /// The range of each numeric column over the rows used.
    pub ranges: Vec<Range>,
}

/// The range of a column.
#[derive(Clone, Debug, Serialize)]
pub struct Range {
    /// Its name.
    pub column: String,
    /// Its least value.
    pub min: f64,
    /// Its greatest value.
    pub max: f64,
}

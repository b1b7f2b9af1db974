//! The saved model: one JSON document, described in `docs/model-file.md`.
//!
//! Every later release must open what this one writes. A change to a record, to a type that a record holds, or to how a
//! formula numbers its inputs and standardisations, needs a new version and a migration.

mod answers;
mod checksum;
mod document;
mod fitted;
mod records;
mod version_1;

pub use document::FORMAT_VERSION;
pub(crate) use document::{read, write};
pub(crate) use fitted::{Fitted, Grounds};

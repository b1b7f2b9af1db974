//! A formula bound to a table: which rows to use, and which columns they give.

mod bind;
mod coded;
mod comparison;
mod derivative;
mod expression;
mod inverse;
mod layout;
mod node;
mod options;
mod pass;
mod robustness;
mod rows;
mod rules;
mod scale;
mod selection;
mod standardise;
mod structure;
mod units;
mod weights;

pub use bind::{bind, function_of};
pub use coded::{Coded, Unseen};
pub use inverse::Inverse;
pub use layout::{Layout, too_many_levels, too_wide, unseen_level};
pub use node::{Constants, Function, Node, Power, degree_of};
pub use options::Options;
pub use pass::{Folds, Group, Pass, split_by_level};
pub use robustness::{Robust, Robustness};
pub use rows::DesignRows;
pub use rules::Rules;
pub use scale::{PowerFamily, Scale};
pub use selection::{Input, RowCounts, Selection, Tally};
pub use standardise::{SumPowers, learn};
pub use structure::{Coding, Design, Monomial, Structure, Term, Variable};
pub use weights::Weights;

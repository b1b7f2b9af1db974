//! Finding the model. A joint search over the response's scale, the predictors' forms and their interactions proposes
//! finalists, which are then fitted and judged.

mod advice;
mod adviser;
mod appraisal;
mod bench;
mod charges;
mod columns;
mod contest;
mod criticals;
mod cures;
mod duel;
mod families;
mod finalists;
mod forms;
mod notes;
mod reasons;
mod search;
mod space;
mod validation;
mod workspace;

pub use advice::{Advice, Alternative, Assessment, Step, Validation};
pub(crate) use adviser::{Adviser, SAMPLE};
pub(crate) use bench::{Bench, Examiner};
pub(crate) use criticals::Criticals;

//! Finding the model: a joint search over the response's scale, the predictors' forms and their interactions.

mod advice;
mod adviser;
mod charges;
mod columns;
mod criticals;
mod forms;
mod reasons;
mod refit;
mod search;
mod space;
mod validation;
mod workspace;

pub use advice::{Advice, Alternative, Assessment, Step};
pub(crate) use adviser::{Adviser, SAMPLE};

//! What a fitted regression says about its terms, and how models compare.

mod about;
mod addends;
mod anova;
mod coefficients;
mod compare;
mod deviance;
mod equations;
mod errors;
mod family_notes;
mod fit;
mod groups;
mod nesting;
mod notes;
mod resistant;
mod type_iii;
mod variance;
mod wald;

pub use about::{About, Range, Scope};
pub(crate) use anova::mean_squares;
pub use anova::{AnovaRow, AnovaType, TermTests};
pub use coefficients::Coefficient;
pub(crate) use coefficients::coefficients;
pub use compare::{ComparedModel, Comparison, Errors, NestedTest};
pub(crate) use compare::{compared, nested_test, spanning_columns};
pub use deviance::{Constraint, add_likelihood_ratios};
pub use errors::StandardErrors;
pub(crate) use family_notes::overdispersion_note;
pub use fit::{DevianceStatistics, Fit, FitStatistics, Lambda, LambdaTest, PredictorPower, ProfilePoint, Profiled};
pub(crate) use fit::{describe, describe_lambda};
pub use groups::{CommonLambda, EqualCoefficients, GroupTests};
pub(crate) use groups::{Pooled, group_tests};
pub(crate) use nesting::{Nesting, hierarchy_notes, nesting, union_formula, with_coding_of};
pub(crate) use notes::model_notes;
pub use resistant::Resistant;

pub use variance::{VarianceCoefficient, VarianceModel};

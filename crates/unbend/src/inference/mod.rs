//! What a fitted regression says about its terms, and how models compare.

mod about;
mod addends;
mod anova;
mod coefficients;
mod compare;
mod equations;
mod fit;
mod groups;
mod marginal;
mod nesting;
mod notes;
mod robust;

pub use about::{About, Range, Scope};
pub(crate) use anova::table as anova_table;
pub use anova::{AnovaRow, AnovaType};
pub use coefficients::Coefficient;
pub use compare::{ComparedModel, Comparison, NestedTest};
pub(crate) use compare::{compared, nested_test};
pub use fit::{Fit, FitStatistics, Lambda, LambdaTest, PredictorPower, ProfilePoint, Profiled};
pub(crate) use fit::{describe, describe_lambda};
pub use groups::{CommonLambda, EqualCoefficients, GroupTests};
pub(crate) use groups::{Pooled, group_tests};
pub(crate) use nesting::{Nesting, hierarchy_notes, nesting, union_formula};
pub(crate) use notes::model_notes;
pub use robust::Robust;
pub(crate) use robust::{Reweigh, Sandwich, Weighting};

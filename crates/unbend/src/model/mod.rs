//! From the summary to a fitted regression.

mod cholesky;
mod cohort;
mod estimable;
mod fingerprint;
mod fitting;
mod patch;
mod powers;
mod profile;
mod refusals;
mod regression;
mod residuals;
mod scorer;
mod solver;
mod witness;

pub use cholesky::{Alias, Cholesky};
pub use cohort::Cohort;
pub use estimable::Dependencies;
pub use fingerprint::Fingerprint;
pub use fitting::{Fitter, Member};
pub use patch::Ranges;
pub use powers::{Joint, PowerSearch};
pub use profile::{BOUND, LambdaEvidence, Profile, ascending, overlaps};
pub use regression::Regression;
pub use residuals::{Histogram, Residuals};
pub use scorer::{Estimate, Scored, Scorer};
pub use solver::Stored;
pub use witness::Witness;

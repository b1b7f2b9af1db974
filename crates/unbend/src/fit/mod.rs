//! A fit as the verbs see it: coefficients, a covariance, a likelihood, and the response's distribution at a row.

mod band;
mod conditional;
mod design_effect;
mod dispersion;
mod estimable;
mod evaluator;
mod fingerprint;
mod generalised;
mod lambda;
mod likelihood;
mod profile;
mod regression;
mod residuals;
mod resistant;
mod sandwich;
mod score_test;
mod variance;
mod witness;

pub use band::{Band, furthest, widened};
pub use conditional::{Conditional, Linearised, Sampling};
pub use dispersion::{Dispersion, DispersionRows, DispersionSums};
pub use estimable::Dependencies;
pub use evaluator::{Evaluated, Evaluator, Hat, Misfit, Projected, quadratic};
pub use fingerprint::Fingerprint;
pub use generalised::{GlmFit, Limits, LinkKnot};
pub use likelihood::{Estimate, Likelihood, Submodel};
pub use profile::{BOUND, LambdaEvidence, Profile, ascending, closed, overlaps};
pub use regression::{Joint, Regression, Solved};
pub use residuals::{Histogram, Residuals};
pub use resistant::ResistantFit;
pub use sandwich::{Clusters, Sandwich};
pub use score_test::ScoreTest;
pub use variance::{Knot, Reweighted, VarianceFit, height_and_slope};
pub use witness::Witness;

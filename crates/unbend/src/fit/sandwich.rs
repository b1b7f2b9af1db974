//! The covariance of a fit under robust errors.

use std::sync::Arc;

use super::ScoreTest;
use crate::design::Robustness;
use crate::linear::{Information, Meat};
use crate::moments::Bordered;
use crate::numeric::{Dd, Real};

/// Its matrices are over σ², so that they stand where the information and its inverse otherwise do.
pub struct Sandwich {
    /// The kind of errors, with the number of lags filled in.
    pub robustness: Robustness,
    pub clusters: Option<u64>,
    /// The meat and its degrees of freedom, unless the errors are undefined.
    pub meat: Option<(Meat, f64)>,
    /// The test of λ, if that was estimated.
    pub score_test: Option<ScoreTest>,
    pub(super) entries: Arc<Bordered<Dd>>,
}

impl Sandwich {
    /// A sandwich without clusters or a test of λ.
    pub fn new(
        robustness: Robustness,
        meat: Option<(Meat, f64)>,
        information: &dyn Information,
        threads: usize,
    ) -> Self {
        let entries = match &meat {
            Some((meat, _)) => information.sandwich(meat, threads),
            None => information.inverse().converted(|_| Dd::of(f64::NAN)),
        };
        Self { robustness, clusters: None, meat, score_test: None, entries: Arc::new(entries) }
    }

    pub fn df(&self) -> f64 {
        self.meat.as_ref().map_or(f64::NAN, |(_, df)| *df)
    }

    pub(super) fn meat_times(&self, v: &[Dd]) -> Vec<Dd> {
        self.meat.as_ref().map_or_else(|| vec![Dd::of(f64::NAN); v.len()], |(meat, _)| meat.times(v))
    }
}

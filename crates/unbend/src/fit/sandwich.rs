//! The covariance of a fit under robust errors.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ScoreTest;
use crate::design::Robustness;
use crate::linear::{Information, Meat};
use crate::moments::Bordered;
use crate::numeric::kernels::dot;
use crate::numeric::{Dd, Real};

/// Its matrices are over σ², so that they stand where the information and its inverse otherwise do.
#[derive(Clone)]
pub struct Sandwich {
    /// The kind of errors, with the number of lags filled in.
    pub robustness: Robustness,
    pub clusters: Option<Clusters>,
    /// The meat and its degrees of freedom, unless the errors are undefined.
    pub meat: Option<(Meat, f64)>,
    /// The test of λ, if that was estimated.
    pub score_test: Option<ScoreTest>,
    pub entries: Arc<Bordered<Dd>>,
}

/// How many clusters there are.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Clusters {
    pub count: u64,
    /// The number of equal clusters that would put two rows together as often.
    pub effective: f64,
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

    /// The variance, over σ², of the sum of the coefficients times `v`.
    pub fn variance_of(&self, information: &dyn Information, v: &[Dd]) -> f64 {
        let solved = information.solve(v);
        dot(&solved, &self.meat_times(&solved)).0.clamp(0.0, f64::INFINITY)
    }

    pub(super) fn meat_times(&self, v: &[Dd]) -> Vec<Dd> {
        self.meat.as_ref().map_or_else(|| vec![Dd::of(f64::NAN); v.len()], |(meat, _)| meat.times(v))
    }
}

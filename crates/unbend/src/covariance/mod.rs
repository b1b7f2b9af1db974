//! Robust covariances. Each is made from the rows' scores alone, whatever estimator gave them.

mod clusters;
mod roll;
mod scores;
mod serial;
mod windows;

pub use clusters::ClusterSums;

pub use scores::{Path, RowScores, ScoreCovariance, ScoreSums, Scores};

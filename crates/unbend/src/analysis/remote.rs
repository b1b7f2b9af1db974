//! The workers' side of a [`Cluster`](crate::Cluster). Both sides must run the same release.

use super::columns::Describe;
use crate::check::{Clustering, Examine, Reexamine};
use crate::covariance::{Scores, Unweighted};
use crate::data::{Block, Data, Fold, Request, Sample};
use crate::design::{Pass, SumPowers};
use crate::effects::{Average, AverageMeans};
use crate::estimate::{
    Downweigh, FirstLevels, Ranges, Scoring, SetAside, ShapeSums, SpreadScores, TiltScores, TiltSums,
};
use crate::fit::{Fingerprint, Witness};
use crate::moments::Summarise;
use crate::numeric::Dd;
use crate::predict::{Appraise, LeftOut, Misses, SummariseResiduals};
use crate::rows::{RowPlan, Totalling, keeping};
use crate::{Error, Result};

fn garbled(error: impl std::fmt::Display) -> Error {
    Error::new(format!("the job could not be understood ({error})"))
        .with_hint("run the same release of unbend on every machine")
}

/// Runs the `job` that [`Cluster::run`](crate::Cluster::run) was given on one partition, and returns its state.
///
/// Bad data do not fail here: the error travels in the state, so that the first one in row order is reported.
///
/// # Errors
/// If the job is not one that this release wrote.
pub fn fold(job: &[u8], partition: &Data<'_>) -> Result<Vec<u8>> {
    fn run<F: Fold>(name: &str, job: &[u8], partition: &Data<'_>) -> Option<Result<Vec<u8>>> {
        (name == F::name()).then(|| {
            let (columns, fold): (Vec<Request>, F) = postcard::from_bytes(job).map_err(garbled)?;
            postcard::to_vec(&partition.fold(&columns, &fold)).map_err(garbled)
        })
    }
    let (name, job) = postcard::take_from_bytes::<&str>(job).map_err(garbled)?;
    let known = [
        run::<Describe>,
        run::<Totalling>,
        run::<Pass<TiltSums>>,
        run::<Pass<LeftOut>>,
        run::<Pass<Vec<Appraise>>>,
        run::<Pass<Vec<SummariseResiduals>>>,
        run::<Pass<Scoring<f64>>>,
        run::<Pass<Scoring<Dd>>>,
        run::<Pass<ShapeSums>>,
        run::<Pass<Downweigh<f64>>>,
        run::<Pass<Downweigh<Dd>>>,
        run::<Pass<SetAside>>,
        run::<Pass<Witness>>,
        run::<Pass<FirstLevels>>,
        run::<Pass<TiltScores>>,
        run::<Pass<(Misses, Witness)>>,
        run::<Pass<(Vec<AverageMeans>, Witness)>>,
        run::<Pass<SpreadScores>>,
        run::<Pass<(Summarise<f64>, SpreadScores)>>,
        run::<Pass<(Summarise<Dd>, SpreadScores)>>,
        run::<Pass<Vec<SumPowers>>>,
        run::<Pass<Vec<Summarise<f64>>>>,
        run::<Pass<Vec<Summarise<Dd>>>>,
        run::<Pass<Vec<Scores<f64>>>>,
        run::<Pass<Vec<Scores<Dd>>>>,
        run::<Pass<Clustering>>,
        run::<Pass<(Clustering, Witness)>>,
        run::<Pass<Ranges>>,
        run::<Pass<Vec<Examine>>>,
        run::<Pass<Reexamine>>,
        run::<Pass<Fingerprint>>,
        run::<Pass<Sample>>,
        run::<Pass<(Unweighted<f64>, Witness)>>,
        run::<Pass<(Unweighted<Dd>, Witness)>>,
        run::<Pass<(Examine, Witness)>>,
        run::<Pass<(Reexamine, Witness)>>,
        run::<Pass<(SummariseResiduals, Witness)>>,
        run::<Pass<(Sample, Witness)>>,
        run::<Pass<(Vec<Average>, Witness)>>,
    ];
    known
        .iter()
        .find_map(|run| run(name, job, partition))
        .unwrap_or_else(|| Err(garbled(format!("no fold is named {name}"))))
}

/// A plan, in the form that [`rows`] takes.
///
/// # Errors
/// If memory runs out.
pub fn encode(plan: &RowPlan) -> Result<Vec<u8>> {
    postcard::to_vec(plan).map_err(garbled)
}

/// The plan that [`encode`] wrote.
///
/// # Errors
/// If it is not one that this release wrote.
pub fn decode(plan: &[u8]) -> Result<RowPlan> {
    postcard::from_bytes(plan).map_err(garbled)
}

/// A plan's results for one partition.
///
/// # Errors
/// If the data cannot be read.
pub fn rows(plan: &RowPlan, partition: &Data<'_>) -> Result<Vec<Block<'static>>> {
    let mut blocks = Vec::new();
    plan.run(partition, &mut keeping(&mut blocks))?;
    Ok(blocks)
}

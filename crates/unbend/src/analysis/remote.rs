//! The workers' side of a [`Cluster`](crate::Cluster). Both sides must run the same release.

use crate::check::{Examine, Reexamine};
use crate::data::{Block, Data, Fold, Request, Sample};
use crate::design::{Learn, Pass};
use crate::effects::Average;
use crate::inference::Reweigh;
use crate::model::{Fingerprint, Ranges, Witness};
use crate::numeric::Dd;
use crate::predict::Survey;
use crate::rows::{RowPlan, keeping};
use crate::summary::Summarise;
use crate::{Error, Result};

fn garbled(error: postcard::Error) -> Error {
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
            let (columns, pass): (Vec<Request>, Pass<F>) = postcard::from_bytes(job).map_err(garbled)?;
            postcard::to_stdvec(&partition.fold(&columns, &pass)).map_err(garbled)
        })
    }
    let (name, job) = postcard::take_from_bytes::<&str>(job).map_err(garbled)?;
    let known = [
        run::<Vec<Learn>>,
        run::<Vec<Summarise<f64>>>,
        run::<Vec<Summarise<Dd>>>,
        run::<Ranges>,
        run::<Vec<Examine>>,
        run::<Reexamine>,
        run::<Fingerprint>,
        run::<Sample>,
        run::<(Reweigh<f64>, Witness)>,
        run::<(Reweigh<Dd>, Witness)>,
        run::<(Examine, Witness)>,
        run::<(Reexamine, Witness)>,
        run::<(Survey, Witness)>,
        run::<(Sample, Witness)>,
        run::<(Vec<Average>, Witness)>,
    ];
    known
        .iter()
        .find_map(|run| run(name, job, partition))
        .unwrap_or_else(|| Err(garbled(postcard::Error::DeserializeBadEnum)))
}

/// A plan, in the form that [`rows`] takes.
///
/// # Errors
/// If memory runs out.
pub fn encode(plan: &RowPlan) -> Result<Vec<u8>> {
    postcard::to_stdvec(plan).map_err(garbled)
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

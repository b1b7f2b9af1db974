//! The workers' side of a [`Cluster`](crate::Cluster). Both sides must run the same release.

use super::columns::Describe;
use crate::Result;
use crate::check::{Clustering, CurveProducts, Examine, Reexamine, Unweighted};
use crate::covariance::Scores;
use crate::data::erased::{AnyFold, Packed, garbled, pack, unpack};
use crate::data::{Block, Data, Fold, Request, Sample};
use crate::design::{Pass, SumPowers};
use crate::effects::{Average, AverageMeans};
use crate::estimate::{
    Downweigh, FirstLevels, Ranges, Scoring, SetAside, ShapeSums, SpreadScores, TiltScores, TiltSums,
};
use crate::fit::{Fingerprint, Witness};
use crate::moments::{Summarise, SummariseGroup};
use crate::numeric::Dd;
use crate::predict::{Appraise, LeftOut, Misses, SummariseResiduals};
use crate::rows::{RowPlan, Totalling, keeping};

/// Runs the `job` that [`Cluster::run`](crate::Cluster::run) was given on one partition, and returns its state.
///
/// Bad data do not fail here: the error travels in the state, so that the first one in row order is reported.
///
/// # Errors
/// If the job is not one that this release wrote.
pub fn fold(job: &[u8], partition: &Data<'_>) -> Result<Vec<u8>> {
    let (fold, columns): (Packed, Vec<Request>) = unpack(job)?;
    let fold = unpacked(fold)?;
    pack(&partition.fold_any(&columns, &*fold).and_then(|state| fold.pack_state(state)))
}

fn unpacked(packed: Packed) -> Result<Box<dyn AnyFold>> {
    fn own<F: Fold>(Packed { name, bytes }: &Packed) -> Option<Result<Box<dyn AnyFold>>> {
        (*name == F::name()).then(|| Ok(Box::new(unpack::<F>(bytes)?) as _))
    }

    if packed.name == Pass::NAME {
        return Ok(Box::new(Pass::unpacked(&packed.bytes, unpacked)?));
    }
    let known = [
        own::<Describe>,
        own::<Totalling>,
        own::<TiltSums>,
        own::<LeftOut>,
        own::<Appraise>,
        own::<Vec<SummariseResiduals>>,
        own::<Scoring<f64>>,
        own::<Scoring<Dd>>,
        own::<ShapeSums>,
        own::<Downweigh<f64>>,
        own::<Downweigh<Dd>>,
        own::<SetAside>,
        own::<Witness>,
        own::<FirstLevels>,
        own::<TiltScores>,
        own::<Misses>,
        own::<(Vec<AverageMeans>, Witness)>,
        own::<SpreadScores>,
        own::<(Summarise<f64>, SpreadScores)>,
        own::<(Summarise<Dd>, SpreadScores)>,
        own::<Vec<SumPowers>>,
        own::<Vec<Summarise<f64>>>,
        own::<Vec<Summarise<Dd>>>,
        own::<Vec<Scores<f64>>>,
        own::<Vec<Scores<Dd>>>,
        own::<Clustering>,
        own::<Ranges>,
        own::<SummariseGroup>,
        own::<CurveProducts>,
        own::<Reexamine>,
        own::<Fingerprint>,
        own::<Sample>,
        own::<Unweighted<f64>>,
        own::<Unweighted<Dd>>,
        own::<(Examine, Witness)>,
        own::<(SummariseResiduals, Witness)>,
        own::<(Sample, Witness)>,
        own::<(Vec<Average>, Witness)>,
    ];
    known
        .iter()
        .find_map(|own| own(&packed))
        .unwrap_or_else(|| Err(garbled(format!("no fold is named {}", packed.name))))
}

/// A plan, in the form that [`rows`] takes.
///
/// # Errors
/// If memory runs out.
pub fn encode(plan: &RowPlan) -> Result<Vec<u8>> {
    pack(plan)
}

/// The plan that [`encode`] wrote.
///
/// # Errors
/// If it is not one that this release wrote.
pub fn decode(plan: &[u8]) -> Result<RowPlan> {
    unpack(plan)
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

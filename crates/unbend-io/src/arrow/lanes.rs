//! One run of batches that several threads decode together.
//!
//! A reader holds a whole page of each of its columns, which for a hundred columns can be a hundred megabytes. So the
//! threads do not each have a row group. They share one, whose columns are split into lanes, and each decodes whichever
//! lanes are free.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use unbend::Result;

use super::convert::failed;
use crate::blob::lock;
use crate::guard::guarded;

/// Gives the batches of some columns, in order.
pub type NextBatch<'a> = Box<dyn FnMut() -> Result<RecordBatch> + Send + 'a>;

struct Lane<'a> {
    /// A reader that has failed is not asked again.
    batches: Result<NextBatch<'a>>,
    decoded: usize,
    /// The batches that were decoded on the way to a later one, and that another thread will come for.
    waiting: BTreeMap<usize, RecordBatch>,
}

impl Lane<'_> {
    fn take(&mut self, index: usize) -> Result<RecordBatch> {
        loop {
            if let Some(batch) = self.waiting.remove(&index) {
                return Ok(batch);
            }
            match guarded(self.batches.as_mut().map_err(|error| error.clone())?) {
                Ok(batch) => _ = self.waiting.insert(self.decoded, batch),
                Err(error) => self.batches = Err(error),
            }
            self.decoded += 1;
        }
    }
}

pub struct Lanes<'a>(Vec<Mutex<Lane<'a>>>);

impl<'a> Lanes<'a> {
    pub fn new(lanes: impl Iterator<Item = NextBatch<'a>>) -> Self {
        Self(
            lanes
                .map(|batches| Mutex::new(Lane { batches: Ok(batches), decoded: 0, waiting: BTreeMap::new() }))
                .collect(),
        )
    }

    /// The batch with this `index`, with the columns of every lane. Each may be taken once.
    pub fn take(&self, index: usize) -> Result<RecordBatch> {
        let free: Vec<_> = self.0.iter().map(|lane| lane.try_lock().ok().map(|mut lane| lane.take(index))).collect();
        let all = free.into_iter().zip(&self.0).map(|(part, lane)| part.unwrap_or_else(|| lock(lane).take(index)));
        let mut parts = all.collect::<Result<Vec<_>>>()?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let fields: Vec<_> = parts.iter().flat_map(|part| part.schema_ref().fields()).cloned().collect();
        let columns = parts.iter().flat_map(RecordBatch::columns).cloned().collect();
        RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).map_err(failed)
    }
}

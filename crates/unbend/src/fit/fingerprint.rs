//! Telling whether data are those that a saved model was fitted to.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Selection;
use crate::numeric::scatter;

/// A hash of the rows used and their numbers, which is the same in every file format and for any split into files.
#[derive(Serialize, Deserialize)]
pub struct Fingerprint(Vec<(usize, bool)>);

impl Fingerprint {
    pub fn new(selection: &Selection) -> Self {
        let required = selection.inputs.iter().enumerate().filter(|(_, input)| input.required);
        Self(required.map(|(index, input)| (index, !input.want.is_numeric())).collect())
    }
}

impl Fold for Fingerprint {
    type State = u64;

    fn name() -> String {
        "fingerprint".into()
    }

    fn start(&self) -> u64 {
        0
    }

    fn add(&self, total: &mut u64, block: &Block<'_>) -> Result<()> {
        let hashes = block.row_hashes(self.0.iter().copied());
        self.merge(
            total,
            hashes.into_iter().zip(block.rows.iter()).map(|(hash, row)| scatter(hash ^ row)).fold(0, u64::wrapping_add),
        )
    }

    fn merge(&self, total: &mut u64, later: u64) -> Result<()> {
        *total = total.wrapping_add(later);
        Ok(())
    }
}

//! Noticing two spellings of one number among the levels of a factor, in whichever chunks and files they stand.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::blob::lock;

/// The first spelling that was met of each level of a column.
type First = HashMap<String, Box<[u8]>>;

/// Those of each column, by its name.
#[derive(Default)]
pub struct Spellings(Mutex<HashMap<String, First>>);

impl Spellings {
    /// Remembers how a level is spelled, and returns any other spelling that it has had.
    pub fn other_than(&self, cell: &[u8], column: &str, level: &str) -> Option<Box<[u8]>> {
        let mut all = lock(&self.0);
        let known =
            if let Some(known) = all.get_mut(column) { known } else { all.entry(column.to_owned()).or_default() };
        // Past the limit on levels a column is no factor, and only a condition reads it.
        if !known.contains_key(level) && known.len() <= unbend::limits::LEVELS {
            known.insert(level.to_owned(), cell.into());
        }
        known.get(level).filter(|first| ***first != *cell).cloned()
    }
}

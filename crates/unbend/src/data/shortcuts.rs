//! Remembering what a column's values stand for, by their codes.

use std::sync::Arc;

use super::{Column, MISSING};
use crate::numeric::kernels::chosen;

/// The place that was found for each code of some labels or, without labels, for each small whole number. Looking one
/// up here is several times quicker than hashing it, and the blocks of a chunk mostly share their labels.
#[derive(Clone, Debug, Default)]
pub struct Shortcuts {
    labels: Option<Arc<Vec<String>>>,
    places: Vec<u32>,
    /// How many rows have been looked up, which bounds the room that the places are worth.
    rows: usize,
}

impl Shortcuts {
    /// The place of each row of `column`. `find` is given the rows whose places are not known, in order.
    pub fn places_of(&mut self, column: &Column<'_>, mut find: impl FnMut(usize) -> u32) -> Vec<u32> {
        let index = |&number: &f64| Some(number as i64 as u32).filter(|&index| f64::from(index) == number);
        let (labels, indexes) = match column {
            Column::Labels { codes, labels } => (Some(labels), &**codes),
            _ => (None, &*Vec::from_iter(column.numbers().iter().map(|number| index(number).unwrap_or(MISSING)))),
        };
        if labels.map(Arc::as_ptr) != self.labels.as_ref().map(Arc::as_ptr) {
            *self = Self { labels: labels.cloned(), ..Self::default() };
        }
        self.rows += indexes.len();
        let mut places: Vec<_> = indexes.iter().map(|&index| self.known(index as usize)).collect();
        let room = (8 * self.rows).min(1 << 22);
        for row in chosen(places.len(), |row| places[row] == MISSING) {
            let (row, index) = (row as usize, indexes[row as usize] as usize);
            if (self.places.len()..room).contains(&index) {
                self.places.resize(index + 1, MISSING);
            }
            places[row] = self.known(index);
            if places[row] == MISSING {
                places[row] = find(row);
                self.places.get_mut(index).into_iter().for_each(|place| *place = places[row]);
            }
        }
        places
    }

    #[inline(always)]
    fn known(&self, index: usize) -> u32 {
        self.places.get(index).copied().unwrap_or(MISSING)
    }
}

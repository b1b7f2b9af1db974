//! Numbering the clusters in the order in which they are met.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::data::{Column, MISSING, number_of_level};
use crate::numeric::hash_text;
use crate::numeric::kernels::chosen;

#[derive(Default, Serialize, Deserialize)]
pub struct Roll {
    /// Each cluster's key, in the order met, and each key's place in that order.
    keys: Vec<u64>,
    places: HashMap<u64, u32>,
    /// The place of each code of `labels`, or without them of each small whole number, once it is known. Looking one up
    /// here is several times quicker than hashing it.
    #[serde(skip)]
    shortcuts: Vec<u32>,
    #[serde(skip)]
    labels: Option<Arc<Vec<String>>>,
    /// How many rows have been looked up, which bounds the room that the shortcuts are worth.
    rows: usize,
}

fn key_of_number(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

/// A number's spelling has that number's key. Other text is hashed, which takes two of ten million clusters for one
/// about once in 400,000 data sets.
fn key_of_label(label: &str) -> u64 {
    number_of_level(label).map_or_else(|| hash_text(label), key_of_number)
}

impl Roll {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// The place of each row's cluster, which is added if it is new.
    pub fn places_of(&mut self, clusters: &Column<'_>) -> Vec<u32> {
        let labels = if let Column::Labels { labels, .. } = clusters { Some(labels) } else { None };
        if labels.map(Arc::as_ptr) != self.labels.as_ref().map(Arc::as_ptr) {
            (self.labels, self.shortcuts, self.rows) = (labels.cloned(), Vec::new(), 0);
        }
        self.rows += clusters.len();
        match clusters {
            Column::Labels { codes, labels } => self.looked_up(codes, |row| key_of_label(&labels[codes[row] as usize])),
            _ => {
                let index = |&number: &f64| Some(number as i64 as u32).filter(|&index| f64::from(index) == number);
                let numbers = clusters.numbers();
                let indexes: Vec<_> = numbers.iter().map(|number| index(number).unwrap_or(MISSING)).collect();
                self.looked_up(&indexes, |row| key_of_number(numbers[row]))
            }
        }
    }

    /// The places of rows that have these `indexes` among the shortcuts.
    fn looked_up(&mut self, indexes: &[u32], key: impl Fn(usize) -> u64) -> Vec<u32> {
        let known = |&index: &u32| self.shortcuts.get(index as usize).copied().unwrap_or(MISSING);
        let mut places: Vec<_> = indexes.iter().map(known).collect();
        let room = (8 * self.rows).min(1 << 22);
        for row in chosen(places.len(), |row| places[row] == MISSING) {
            let (row, index) = (row as usize, indexes[row as usize] as usize);
            if (self.shortcuts.len()..room).contains(&index) {
                self.shortcuts.resize(index + 1, MISSING);
            }
            places[row] = self.shortcuts.get(index).copied().unwrap_or(MISSING);
            if places[row] == MISSING {
                places[row] = self.place(key(row));
                self.shortcuts.get_mut(index).into_iter().for_each(|shortcut| *shortcut = places[row]);
            }
        }
        places
    }

    fn place(&mut self, key: u64) -> u32 {
        *self.places.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u32 - 1
        })
    }

    /// The place here of each cluster of `later`.
    pub fn merge(&mut self, later: Self) -> Vec<u32> {
        later.keys.into_iter().map(|key| self.place(key)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::level_of;

    #[test]
    fn a_cluster_keeps_its_place_however_it_is_given() {
        let numbers = [3.0, -0.0, 3.5, 4_294_967_299.0, -1.0, 0.0, 4_294_967_295.0, 3.0, 1e300];
        let want = [0, 1, 2, 3, 4, 1, 5, 0, 6];
        let (mut roll, column) = (Roll::default(), Column::Numbers(numbers[..].into()));
        assert_eq!([roll.places_of(&column), roll.places_of(&column)], [want; 2]);
        assert_eq!(roll.places_of(&Column::text(numbers.map(|number| Some(level_of(number))))), want);
        assert_eq!(roll.places_of(&Column::text([Some("3.0"), Some("3"), Some("3.0")])), [7, 0, 7]);
        assert_eq!(roll.places_of(&column), want);
    }
}

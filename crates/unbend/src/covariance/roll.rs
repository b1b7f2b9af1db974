//! Numbering the clusters in the order in which they are met.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::data::{Column, Shortcuts, number_of_level};
use crate::numeric::{hash_text, key_of_number};

#[derive(Default, Serialize, Deserialize)]
pub struct Roll {
    /// Each cluster's key, in the order met, and each key's place in that order.
    keys: Vec<u64>,
    places: HashMap<u64, u32>,
    #[serde(skip)]
    shortcuts: Shortcuts,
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
        let key = |row| clusters.label(row).map_or_else(|| key_of_number(clusters.numbers()[row]), key_of_label);
        let mut shortcuts = std::mem::take(&mut self.shortcuts);
        let places = shortcuts.places_of(clusters, |row| self.place(key(row)));
        self.shortcuts = shortcuts;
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

//! The cells that have been met in a column of labels, with their codes.

use foldhash::HashMap;

/// A short cell's first and last bytes, which may overlap, and its length.
type Short = (u64, u64, u8);

/// Most labels are short, and those are compared without following a pointer.
#[derive(Default)]
pub struct Known {
    short: HashMap<Short, u32>,
    long: HashMap<Box<[u8]>, u32>,
}

impl Known {
    #[inline(always)]
    pub fn get(&self, cell: &[u8]) -> Option<u32> {
        match short(cell) {
            Some(key) => self.short.get(&key).copied(),
            None => self.long.get(cell).copied(),
        }
    }

    pub fn insert(&mut self, cell: &[u8], code: u32) {
        match short(cell) {
            Some(key) => self.short.insert(key, code),
            None => self.long.insert(cell.into(), code),
        };
    }

    pub fn len(&self) -> usize {
        self.short.len() + self.long.len()
    }

    pub fn clear(&mut self) {
        self.short.clear();
        self.long.clear();
    }
}

#[inline(always)]
fn short(cell: &[u8]) -> Option<Short> {
    let length = cell.len();
    let [first, last] = match length {
        0 => [0; 2],
        1..4 => [u64::from(cell[0]) << 8 | u64::from(cell[length / 2]), cell[length - 1].into()],
        4..8 => [cell.first_chunk()?, cell.last_chunk()?].map(|&bytes| u32::from_le_bytes(bytes).into()),
        8..=16 => [cell.first_chunk()?, cell.last_chunk()?].map(|&bytes| u64::from_le_bytes(bytes)),
        _ => return None,
    };
    Some((first, last, length as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_that_differ_in_any_one_byte_or_in_length_are_apart() {
        let changed = |length| (0..=length).map(move |at| Vec::from_iter((0..length).map(|own| u8::from(own == at))));
        let (cells, mut known) = (Vec::from_iter((0..20).flat_map(changed)), Known::default());
        cells.iter().zip(0..).for_each(|(cell, code)| known.insert(cell, code));
        assert!(cells.iter().zip(0..).all(|(cell, code)| known.get(cell) == Some(code)));
    }
}

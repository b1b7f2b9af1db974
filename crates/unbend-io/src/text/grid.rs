//! The places of all the cells in a chunk that is a regular table, as nearly every large file is.
//!
//! Once those are known, no cell waits for the one before it, and a column that is not wanted costs nothing more.

use std::ops::Range;

use unbend::source::{dispatch, prefetch};

use super::cells::ends_line;
use super::finder::Finder;

#[derive(Default)]
pub struct Grid {
    /// Where each cell starts, row after row, and then where another would. A row's worth of room follows.
    starts: Vec<u32>,
    /// Room for a bit for each byte that ends a cell.
    ends: Vec<u64>,
    width: usize,
    pub rows: usize,
    /// Whether each line ends with a carriage return before its line feed.
    has_returns: bool,
}

/// How many bytes of a text end a line, how many are quotes, and how many cells it has.
struct Counts {
    breaks: usize,
    quotes: usize,
    cells: usize,
}

impl Grid {
    /// Finds the cells, if every line has `width` of them, all lines end alike, and quotes only enclose whole cells.
    pub fn find(&mut self, text: &[u8], delimiter: u8, width: usize) -> Option<&Self> {
        let first = text.iter().position(|&byte| !ends_line(byte))?;
        let end = text.iter().rposition(|&byte| !ends_line(byte))? + 1;
        let Counts { breaks, quotes, cells } = dispatch(
            #[inline(always)]
            || self.scan(&text[..end], first, delimiter),
        );
        (self.width, self.rows) = (width, cells / width);
        self.has_returns = breaks > self.rows.checked_sub(1)?;
        let ending: &[u8] = if self.has_returns { b"\r\n" } else { b"\n" };
        self.starts.resize(self.starts.len().max(cells + width), 0);
        self.starts[cells] = (end + ending.len()) as u32;
        let follows_a_break = |&start: &u32| {
            text[start as usize - 1] == b'\n' && (!self.has_returns || text[start as usize - 2] == b'\r')
        };
        let is_regular = cells % width == 0
            && breaks == (self.rows - 1) * ending.len()
            && self.starts[width..cells].iter().step_by(width).all(follows_a_break);
        let enclosed =
            |column| self.cells(column, 0..self.rows).places().filter(|cell| is_quoted(&text[cell.clone()])).count();
        (is_regular && (quotes == 0 || quotes == 2 * (0..width).map(enclosed).sum::<usize>())).then_some(self)
    }

    /// Records a start at `first`, after each line feed, and after each delimiter outside quotes.
    #[inline(always)]
    fn scan(&mut self, text: &[u8], first: usize, delimiter: u8) -> Counts {
        let (mut counts, mut inside) = (Counts { breaks: 0, quotes: 0, cells: 1 }, 0u64);
        let ((runs, rest), mut last) = (text[first..].as_chunks::<64>(), [!delimiter; 64]);
        last[..rest.len()].copy_from_slice(rest);
        let finder = Finder::new();
        self.ends.resize(runs.len() + 1, 0);
        for (index, ends) in self.ends.iter_mut().enumerate() {
            let run = runs.get(index).unwrap_or(&last);
            prefetch(run, 2_048);
            let [feeds, returns, quotes, delimiters] = finder.places(run, [b'\n', b'\r', b'"', delimiter]);
            counts.breaks += (feeds | returns).count_ones() as usize;
            // A byte is inside quotes if an odd number of them lead up to it.
            inside = 0u64.wrapping_sub(inside >> 63);
            if quotes != 0 {
                counts.quotes += quotes.count_ones() as usize;
                inside ^= [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |odd, shift| odd ^ (odd << shift));
            }
            *ends = feeds | delimiters & !inside;
            counts.cells += ends.count_ones() as usize;
        }
        self.starts.resize(self.starts.len().max(counts.cells + 8), 0);
        let (starts, mut done) = (&mut self.starts[..], 1);
        for (mut ends, offset) in self.ends.iter().copied().zip((first as u32 + 1..).step_by(64)) {
            let mut at = done;
            done += ends.count_ones() as usize;
            // Eight are written whether or not there are so many, since a branch on their number would be mispredicted.
            while ends != 0 {
                for start in &mut starts[at..][..8] {
                    *start = offset + ends.trailing_zeros();
                    ends &= ends.wrapping_sub(1);
                }
                at += 8;
            }
        }
        self.starts[0] = first as u32;
        counts
    }

    /// The cells of one column in some rows.
    #[inline(always)]
    pub fn cells(&self, column: usize, rows: Range<usize>) -> Cells<'_> {
        Cells {
            starts: &self.starts[rows.start * self.width + column..],
            rows: rows.len(),
            width: self.width,
            gap: 1 + u32::from(self.has_returns && column + 1 == self.width),
        }
    }
}

/// Some cells of one column.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    /// The grid's, from the first of these on.
    starts: &'a [u32],
    rows: usize,
    width: usize,
    /// How many bytes lie between each and the next in the text.
    pub gap: u32,
}

impl Cells<'_> {
    pub fn len(self) -> usize {
        self.rows
    }

    /// Where each starts, and in the upper half where the next in the text does. One load fetches both.
    #[inline(always)]
    pub fn starts(self) -> impl Iterator<Item = u64> {
        // A grid has two columns at least, and saying so spares each cell a look at the bounds.
        self.starts[..self.rows * self.width]
            .chunks_exact(self.width.max(2))
            .map(|own| u64::from(own[0]) | u64::from(own[1]) << 32)
    }

    /// The bytes of each.
    #[inline(always)]
    pub fn places(self) -> impl Iterator<Item = Range<usize>> {
        self.starts().map(move |starts| starts as u32 as usize..(starts >> 32) as usize - self.gap as usize)
    }
}

fn is_quoted(cell: &[u8]) -> bool {
    matches!(cell, [b'"', .., b'"'])
}

/// A cell of a grid without its quotes or its padding.
pub fn content(cell: &[u8]) -> &[u8] {
    let padding = || cell.iter().take_while(|byte| b" \t".contains(byte)).count();
    if is_quoted(cell) { &cell[1..cell.len() - 1] } else { cell[padding()..].trim_ascii_end() }
}

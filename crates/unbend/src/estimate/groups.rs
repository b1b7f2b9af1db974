//! One group's rows, for work that goes over them many times.

use super::Fitter;
use crate::Result;
use crate::data::{Block, Keyed, Sample, threads};

/// The most cells that are held at once. Groups are read in batches of this size, since passes for each of thousands of
/// groups would take hours.
const CELLS: u64 = 8_000_000;

pub struct GroupRows<'a> {
    fitter: Fitter<'a>,
    label: &'a str,
    /// All of the rows or, if they are many, a sample.
    pub sample: Block<'static>,
    /// All of the rows, if they are more than the sample and are held in memory.
    whole: Option<Block<'static>>,
    pub rows: u64,
    /// How many threads go over the rows that are in memory.
    threads: usize,
}

impl GroupRows<'_> {
    pub fn has_robust_errors(&self) -> bool {
        self.fitter.selection.robustness.is_some()
    }

    pub fn is_sampled_whole(&self) -> bool {
        self.sample.len() as u64 == self.rows
    }

    /// All of the rows, if they are in memory.
    fn held(&self) -> Option<&Block<'static>> {
        self.whole.as_ref().or(self.is_sampled_whole().then_some(&self.sample))
    }

    /// Runs `work` on data with groups that hold all of this one's rows, and no others if those are in memory.
    pub fn under_its_label<T>(&self, work: impl FnOnce(Fitter<'_>) -> T) -> T {
        let narrowed = self.held().map(|rows| self.fitter.data.narrowed_to(rows));
        work(Fitter { data: narrowed.as_ref().unwrap_or(self.fitter.data), ..self.fitter })
    }

    /// Runs `work` on all of this group's rows, as data without groups.
    pub fn with_fitter<T>(&self, work: impl FnOnce(Fitter<'_>) -> T) -> T {
        self.fitter.within_group(self.label, self.held().map(|rows| (rows, self.threads)), work)
    }

    /// Runs `work` on the sample, as if that were the whole group.
    pub fn on_sample<T>(&self, work: impl FnOnce(&GroupRows<'_>) -> T) -> T {
        work(&GroupRows { sample: self.sample.clone(), whole: None, rows: self.sample.len() as u64, ..*self })
    }

    /// Runs `work` on some of this group's rows.
    pub fn with_rows<T>(&self, rows: &Block<'static>, work: impl FnOnce(Fitter<'_>) -> T) -> T {
        self.fitter.within_group(self.label, Some((rows, self.threads)), work)
    }
}

impl Fitter<'_> {
    /// Whether so many rows may be held in memory.
    pub fn can_hold(&self, rows: u64) -> bool {
        rows <= CELLS / self.selection.inputs.len() as u64
    }

    /// Maps groups, each given with its number of rows, through `work` on a sample of about `size` rows.
    pub fn map_groups<I: Send, T: Send>(
        &self,
        groups: Vec<(&str, u64, I)>,
        size: usize,
        work: impl Fn(&GroupRows<'_>, I) -> Result<T> + Sync,
    ) -> Result<Vec<Result<T>>> {
        let most_rows = if groups.len() > 2 { CELLS / self.selection.inputs.len() as u64 } else { 0 }.max(size as u64);
        let held = |rows: u64| if rows <= most_rows { rows } else { size as u64 };
        let (mut groups, mut results) = (groups.into_iter().peekable(), Vec::new());
        while let Some(first) = groups.next() {
            let (mut total, mut batch) = (held(first.1), vec![first]);
            while let Some(next) = groups.next_if(|next| total + held(next.1) <= most_rows.max(2 * size as u64)) {
                total += held(next.1);
                batch.push(next);
            }
            let read =
                self.each(batch.iter().map(|&(label, rows, _)| (label, Sample::of(held(rows) as usize, rows))))?;
            let mut read: Keyed<_, _> = read.into_iter().map(|group| (group.label, group.state)).collect();
            // A group that is not in memory takes passes of its own, which use every thread.
            let threads = if batch.iter().all(|group| group.1 <= most_rows) { self.data.thread_count() } else { 1 };
            let each = if threads == 1 || batch.len() == 1 { self.data.thread_count() } else { 1 };
            let batch = batch.into_iter().map(|(label, rows, item)| (label, rows, item, read.swap_remove(label)));
            results.extend(threads::map(threads, batch, |(label, rows, item, blocks)| {
                let read = Block::concatenate(&blocks.unwrap_or(Ok(Vec::new()))?);
                let (sample, whole) = match read.len() as u64 == rows && read.len() > size {
                    true => (Block::concatenate(&read.fold(&Sample::of(size, rows))?), Some(read)),
                    false => (read, None),
                };
                work(&GroupRows { fitter: *self, label, sample, whole, rows, threads: each }, item)
            }));
        }
        Ok(results)
    }
}

//! Keeping the columns of a pass for the passes that follow: in memory up to a budget, and in a temporary file beyond
//! it.
//!
//! The chunks are kept as they were read, so results are the same to the bit with the cache and without it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use unbend::Result;
use unbend::source::{Column, Fault, Reader, WIDE, Wanted};

use crate::blob::lock;

/// A browser has no temporary files.
const CAN_SPOOL: bool = !cfg!(target_family = "wasm");
/// How many bytes of columns are held in memory.
const BUDGET: usize = if CAN_SPOOL { 128 << 20 } else { 512 << 20 };

/// The chunks of one pass, which can be read again once they are all there.
#[derive(Default)]
pub struct Cache {
    wanted: Vec<Wanted>,
    kept: Mutex<Kept>,
    spool: Mutex<Option<File>>,
}

#[derive(Default)]
struct Kept {
    chunks: BTreeMap<usize, Arc<Chunk>>,
    claimed: usize,
    has_ended: bool,
    bytes_held: usize,
}

#[derive(Default)]
struct Chunk {
    bytes: u64,
    rows: usize,
    faults: Vec<Fault>,
    runs: Vec<Run>,
}

struct Run {
    rows: usize,
    /// Without their values, if those are in the file.
    columns: Vec<Column<'static>>,
    spooled_at: Option<u64>,
}

fn bytes_of<'a>(column: &'a Column<'_>) -> &'a [u8] {
    match column {
        Column::Labels { codes, .. } => bytemuck::cast_slice(codes),
        _ => bytemuck::cast_slice(column.numbers()),
    }
}

impl Cache {
    pub fn new(wanted: &[Wanted]) -> Self {
        Self { wanted: wanted.to_vec(), ..Self::default() }
    }

    /// `readers` as they are, but for keeping what they deliver.
    pub fn filled_by<'a>(self: &Arc<Self>, readers: Vec<Box<dyn Reader + 'a>>) -> Vec<Box<dyn Reader + 'a>> {
        readers
            .into_iter()
            .map(|reader| Box::new(Filling { cache: self.clone(), reader, number: 0, chunk: Chunk::default() }) as _)
            .collect()
    }

    /// Readers of the kept chunks, if those are of the `wanted` columns and the pass that read them came to its end.
    pub fn readers(self: &Arc<Self>, wanted: &[Wanted], count: usize) -> Option<Vec<Box<dyn Reader>>> {
        let (kept, next) = (lock(&self.kept), Arc::new(AtomicUsize::new(0)));
        let reader = |_| {
            Box::new(Replay { cache: self.clone(), next: next.clone(), chunk: Arc::default(), loaded: Vec::new() }) as _
        };
        (self.wanted == wanted && kept.has_ended && kept.chunks.len() == kept.claimed)
            .then(|| (0..count).map(reader).collect())
    }

    fn keep(&self, rows: usize, columns: &[Column<'_>]) -> io::Result<Run> {
        let held = {
            let mut kept = lock(&self.kept);
            kept.bytes_held += columns.iter().map(|column| bytes_of(column).len()).sum::<usize>();
            kept.bytes_held
        };
        let copied = |rows: usize| columns.iter().map(|column| column.slice(0..rows).into_owned()).collect();
        // Work on so many columns is arithmetic, beside which reading the file costs nothing.
        let is_wide = CAN_SPOOL && columns.len() > WIDE && held > BUDGET / 16;
        if held <= BUDGET && !is_wide {
            return Ok(Run { rows, columns: copied(rows), spooled_at: None });
        }
        if !CAN_SPOOL {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let mut spool = lock(&self.spool);
        let file = match &mut *spool {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let start = file.seek(SeekFrom::End(0))?;
        columns.iter().try_for_each(|column| file.write_all(bytes_of(column)))?;
        Ok(Run { rows, columns: copied(0), spooled_at: Some(start) })
    }

    /// Reads a run's values from the file into `loaded`, whose memory serves one run after another.
    fn load(&self, run: &Run, start: u64, loaded: &mut Vec<Column<'static>>) -> io::Result<()> {
        loaded.resize(run.columns.len(), Column::Absent);
        let spool = lock(&self.spool);
        let mut file = spool.as_ref().ok_or(io::ErrorKind::NotFound)?;
        file.seek(SeekFrom::Start(start))?;
        for (empty, column) in run.columns.iter().zip(loaded) {
            if !matches!((empty, &*column), (Column::Numbers(_), Column::Numbers(_))) {
                *column = empty.clone();
            }
            match column {
                Column::Numbers(values) => read_values(file, values.to_mut(), run.rows)?,
                Column::Labels { codes, .. } => read_values(file, codes.to_mut(), run.rows)?,
                Column::Absent => {}
            }
        }
        Ok(())
    }
}

fn read_values<T: bytemuck::Pod>(mut file: &File, values: &mut Vec<T>, rows: usize) -> io::Result<()> {
    values.resize(rows, T::zeroed());
    file.read_exact(bytemuck::cast_slice_mut(values))
}

struct Filling<'a> {
    cache: Arc<Cache>,
    reader: Box<dyn Reader + 'a>,
    number: usize,
    chunk: Chunk,
}

impl Reader for Filling<'_> {
    fn claim(&mut self) -> Result<Option<u64>> {
        let claimed = self.reader.claim();
        let mut kept = lock(&self.cache.kept);
        (self.number, self.chunk.bytes) = (kept.claimed, claimed.clone().ok().flatten().unwrap_or(0));
        // A claim that fails counts too, so that the cache is never whole.
        if matches!(claimed, Ok(None)) {
            kept.has_ended = true
        } else {
            kept.claimed += 1
        }
        claimed
    }

    fn decode(&mut self) -> Result<usize> {
        self.reader.decode().inspect(|&rows| self.chunk.rows = rows)
    }

    fn faults(&mut self) -> Vec<Fault> {
        self.chunk.faults = self.reader.faults();
        self.chunk.faults.clone()
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        let mut runs = Vec::new();
        self.reader.deliver(&mut |rows, columns| {
            runs.push(self.cache.keep(rows, columns));
            visit(rows, columns)
        })?;
        // Without room on the disk, the passes that follow read the data again.
        if let Ok(runs) = runs.into_iter().collect() {
            lock(&self.cache.kept)
                .chunks
                .insert(self.number, Arc::new(Chunk { runs, ..std::mem::take(&mut self.chunk) }));
        }
        Ok(())
    }
}

struct Replay {
    cache: Arc<Cache>,
    next: Arc<AtomicUsize>,
    chunk: Arc<Chunk>,
    loaded: Vec<Column<'static>>,
}

impl Reader for Replay {
    fn claim(&mut self) -> Result<Option<u64>> {
        let chunk = lock(&self.cache.kept).chunks.get(&self.next.fetch_add(1, Ordering::Relaxed)).cloned();
        Ok(chunk.map(|chunk| {
            self.chunk = chunk;
            self.chunk.bytes
        }))
    }

    fn decode(&mut self) -> Result<usize> {
        Ok(self.chunk.rows)
    }

    fn faults(&mut self) -> Vec<Fault> {
        self.chunk.faults.clone()
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        self.chunk.runs.iter().try_for_each(|run| match run.spooled_at {
            None => visit(run.rows, &run.columns),
            Some(start) => {
                self.cache.load(run, start, &mut self.loaded)?;
                visit(run.rows, &self.loaded)
            }
        })
    }
}

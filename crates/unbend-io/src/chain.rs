//! Reading files one after another, on several threads.

use std::sync::{Arc, Mutex};

use unbend::Result;
use unbend::source::{Column, Fault, Field, Reader, Want, Wanted, decimal_of_single};

use crate::ReadOptions;
use crate::blob::lock;
use crate::guard::guarded;
use crate::keys::Key;
use crate::part::{Format, Part};

pub struct File {
    pub name: String,
    pub part: Box<dyn Part>,
    /// Where each of the table's columns is in this file.
    pub places: Vec<Place>,
    /// The numbers that mean a missing value, where the format's own reader knows of none.
    missing: Vec<f64>,
}

impl File {
    pub fn new(name: String, part: Box<dyn Part>, places: Vec<Place>, options: &ReadOptions) -> Self {
        let missing = if part.format() == Format::Typed { options.missing_numbers() } else { Vec::new() };
        Self { name, part, places, missing }
    }

    /// The type that one of the table's columns has here, unless there is no value to tell by.
    pub fn field(&self, column: usize) -> Result<Option<Field>> {
        match &self.places[column] {
            Place::Column(column) => guarded(|| self.part.field(*column)).map_err(|error| error.within(&self.name)),
            Place::Constant(key) => Ok(key.field()),
        }
    }
}

/// Each file and column with 32-bit numbers that are read as their decimals, to match the other files' numbers.
pub type Widened = foldhash::HashSet<(usize, usize)>;

#[derive(Clone)]
pub enum Place {
    Column(usize),
    Constant(Key),
}

/// `count` readers that go through `files` together.
pub fn readers(files: &[File], wanted: Vec<Wanted>, widened: Widened, count: usize) -> Vec<Box<dyn Reader + '_>> {
    let progress = Arc::new(Mutex::new(Progress { opened: 0, spare: Vec::new() }));
    (0..count)
        .map(|_| {
            Box::new(Chained {
                files,
                wanted: wanted.clone(),
                widened: widened.clone(),
                count,
                progress: progress.clone(),
                current: None,
            }) as _
        })
        .collect()
}

struct Progress<'a> {
    /// How many files have been opened.
    opened: usize,
    /// The readers of the last one that no thread has taken yet.
    spare: Vec<Box<dyn Reader + 'a>>,
}

struct Chained<'a> {
    files: &'a [File],
    wanted: Vec<Wanted>,
    widened: Widened,
    count: usize,
    progress: Arc<Mutex<Progress<'a>>>,
    /// This thread's reader, and the index of its file.
    current: Option<(usize, Box<dyn Reader + 'a>)>,
}

impl Chained<'_> {
    fn with_current<T: Default>(&mut self, step: impl FnOnce(&mut dyn Reader) -> Result<T>) -> Result<T> {
        let Some((index, reader)) = &mut self.current else { return Ok(T::default()) };
        step(&mut **reader).map_err(|error| error.within(&self.files[*index].name))
    }
}

impl Reader for Chained<'_> {
    fn claim(&mut self) -> Result<Option<u64>> {
        loop {
            if let Some(bytes) = self.with_current(|reader| reader.claim())? {
                return Ok(Some(bytes));
            }
            let mut progress = lock(&self.progress);
            if self.current.as_ref().map_or(0, |(index, _)| index + 1) == progress.opened {
                let Some(file) = self.files.get(progress.opened) else { return Ok(None) };
                let own = |wanted: &Wanted| {
                    if let Place::Column(column) = file.places[wanted.column] {
                        Some(Wanted { column, ..*wanted })
                    } else {
                        None
                    }
                };
                let wanted = self.wanted.iter().filter_map(own).collect();
                progress.spare = file.part.readers(wanted, self.count).map_err(|error| error.within(&file.name))?;
                progress.opened += 1;
            }
            self.current = progress.spare.pop().map(|reader| (progress.opened - 1, reader));
        }
    }

    fn decode(&mut self) -> Result<usize> {
        self.with_current(|reader| reader.decode())
    }

    fn faults(&mut self) -> Vec<Fault> {
        let Some((index, reader)) = &mut self.current else { return Vec::new() };
        let (file, mut faults) = (&self.files[*index], reader.faults());
        let is_own = |place: &usize| matches!(file.places[self.wanted[*place].column], Place::Column(_));
        let places: Vec<_> = (0..self.wanted.len()).filter(is_own).chain([self.wanted.len()]).collect();
        for Fault { unread, error, .. } in &mut faults {
            *unread = if unread.start < unread.end { places[unread.start]..places[unread.end - 1] + 1 } else { 0..0 };
            *error = error.clone().within(&file.name);
        }
        faults
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        let Some((index, reader)) = &mut self.current else { return Ok(()) };
        // An error of the analysis is not the file's, so it goes out without the file's name.
        let (file, mut outcome) = (&self.files[*index], Ok(()));
        let delivered = reader.deliver(&mut |rows, own| {
            let mut own = own.iter();
            let column = |wanted: &Wanted| match &file.places[wanted.column] {
                Place::Column(_) => Ok(match own.next() {
                    Some(Column::Numbers(values)) if self.widened.contains(&(*index, wanted.column)) => {
                        Column::Numbers(values[..rows].iter().copied().map(decimal_of_single).collect())
                    }
                    Some(Column::Numbers(values))
                        if !file.missing.is_empty() && matches!(wanted.want, Want::Numbers | Want::Levels) =>
                    {
                        let unless_missing = |value: &f64| if file.missing.contains(value) { f64::NAN } else { *value };
                        Column::Numbers(values[..rows].iter().map(unless_missing).collect())
                    }
                    column => column.map_or(Column::Absent, |column| column.slice(0..rows)),
                }),
                Place::Constant(key) => key.column(wanted.want, rows),
            };
            let columns = self.wanted.iter().map(column).collect::<Result<Vec<_>>>()?;
            visit(rows, &columns).inspect_err(|error| outcome = Err(error.clone()))
        });
        outcome.and(delivered.map_err(|error| error.within(&file.name)))
    }
}

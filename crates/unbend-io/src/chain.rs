//! Reading files one after another, on several threads.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use unbend::Result;
use unbend::source::{Column, DateOrder, Fault, Field, Reader, Storage, Want, Wanted, decimal_of_single, level_of};

use crate::ReadOptions;
use crate::blob::lock;
use crate::date_levels::DateLevels;
use crate::fields::Joined;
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

    /// The order of day and month in one of the table's columns here, if it is known.
    pub fn date_order(&self, column: usize) -> Result<Option<DateOrder>> {
        let Place::Column(column) = self.places[column] else { return Ok(None) };
        self.part.date_order(column).map_err(|error| error.within(&self.name))
    }

    /// The numbers of one of its columns, as the whole table has them. `index` is its place among the files.
    fn numbers<'c>(&self, index: usize, values: &'c [f64], matched: Matched<'_>) -> Column<'c> {
        let (mut values, single) =
            (Cow::from(values), matched.joined.filter(|own| own.singles.binary_search(&index).is_ok()));
        if !self.missing.is_empty() && matches!(matched.wanted.want, Want::Numbers | Want::Levels) {
            let held = |&code: &f64| if single.is_some() { f64::from(code as f32) } else { code };
            let missing: Vec<_> = self.missing.iter().map(held).collect();
            values = values.iter().map(|value| if missing.contains(value) { f64::NAN } else { *value }).collect();
        }
        if single.is_some_and(|joined| joined.field.storage != Storage::Single) {
            values = values.iter().copied().map(decimal_of_single).collect();
        }
        match matched.is_spelled {
            true => Column::text(values.iter().map(|&value| (!value.is_nan()).then(|| level_of(value)))),
            false => Column::Numbers(values),
        }
    }
}

/// A wanted column, with what makes the numbers of one file match what the other files give.
#[derive(Clone, Copy)]
pub struct Matched<'a> {
    pub wanted: Wanted,
    /// What the files make of it, unless they are all text.
    pub joined: Option<&'a Joined>,
    /// Whether numbers are given as text.
    pub is_spelled: bool,
    /// The dates that it has held, if they are read as levels.
    pub dates: Option<&'a DateLevels>,
}

#[derive(Clone)]
pub enum Place {
    Column(usize),
    Constant(Key),
}

/// `count` readers that go through `files` together.
pub fn readers<'a>(files: &'a [File], columns: Arc<[Matched<'a>]>, count: usize) -> Vec<Box<dyn Reader + 'a>> {
    let progress = Arc::new(Mutex::new(Progress { opened: 0, spare: Vec::new() }));
    let reader = |_| Chained { files, columns: columns.clone(), count, progress: progress.clone(), current: None };
    (0..count).map(reader).map(|reader| Box::new(reader) as _).collect()
}

struct Progress<'a> {
    /// How many files have been opened.
    opened: usize,
    /// The readers of the last one that no thread has taken yet.
    spare: Vec<Box<dyn Reader + 'a>>,
}

struct Chained<'a> {
    files: &'a [File],
    columns: Arc<[Matched<'a>]>,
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
                let own = |&Matched { wanted, joined, .. }: &Matched<'_>| {
                    let Place::Column(column) = file.places[wanted.column] else { return None };
                    let is_counted = joined.is_some_and(|own| own.counted.binary_search(&progress.opened).is_ok());
                    Some(Wanted { column, want: if is_counted { Want::Numbers } else { wanted.want } })
                };
                let wanted = self.columns.iter().filter_map(own).collect();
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
        let is_own = |place: &usize| matches!(file.places[self.columns[*place].wanted.column], Place::Column(_));
        let places: Vec<_> = (0..self.columns.len()).filter(is_own).chain([self.columns.len()]).collect();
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
        let mut admitted = vec![Arc::default(); self.columns.len()];
        let delivered = reader.deliver(&mut |rows, own| {
            let mut own = own.iter();
            let column = |(&matched, admitted): (&Matched<'_>, &mut Arc<Vec<String>>)| match &file.places
                [matched.wanted.column]
            {
                Place::Column(_) => Ok(match own.next() {
                    Some(Column::Numbers(values)) => file.numbers(*index, &values[..rows], matched),
                    Some(column @ Column::Labels { labels, .. }) if let Some(dates) = matched.dates => {
                        // The runs of a chunk mostly share their labels.
                        if !Arc::ptr_eq(labels, &std::mem::replace(admitted, labels.clone())) {
                            dates.admit(*index, labels)?;
                        }
                        column.slice(0..rows)
                    }
                    column => column.map_or(Column::Absent, |column| column.slice(0..rows)),
                }),
                Place::Constant(key) => key.column(matched.wanted.want, rows),
            };
            let columns = self.columns.iter().zip(&mut admitted).map(column).collect::<Result<Vec<_>>>()?;
            visit(rows, &columns).inspect_err(|error| outcome = Err(error.clone()))
        });
        outcome.and(delivered.map_err(|error| error.within(&file.name)))
    }
}

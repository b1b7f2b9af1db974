//! Reading files one after another, on several threads.

use std::sync::{Arc, Mutex};

use unbend::Result;
use unbend::source::{Column, Reader, Wanted};

use crate::blob::lock;
use crate::files::File;

/// `count` readers that go through `files` together.
pub fn readers<'a>(files: &'a [File], wanted: &'a [Wanted], count: usize) -> Vec<Box<dyn Reader + 'a>> {
    let cursor = Arc::new(Mutex::new(Cursor { opened: 0, spare: Vec::new() }));
    (0..count).map(|_| Box::new(Chained { files, wanted, count, cursor: cursor.clone(), current: None }) as _).collect()
}

struct Cursor<'a> {
    /// How many files have been opened.
    opened: usize,
    /// The readers of the last one that no thread has taken yet.
    spare: Vec<Box<dyn Reader + 'a>>,
}

struct Chained<'a> {
    files: &'a [File],
    wanted: &'a [Wanted],
    count: usize,
    cursor: Arc<Mutex<Cursor<'a>>>,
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
            let mut cursor = lock(&self.cursor);
            if self.current.as_ref().map_or(0, |(index, _)| index + 1) == cursor.opened {
                let Some(file) = self.files.get(cursor.opened) else { return Ok(None) };
                let wanted = self
                    .wanted
                    .iter()
                    .map(|wanted| Wanted { column: file.columns[wanted.column], ..*wanted })
                    .collect();
                cursor.spare = file.part.readers(wanted, self.count).map_err(|error| error.within(&file.name))?;
                cursor.opened += 1;
            }
            self.current = cursor.spare.pop().map(|reader| (cursor.opened - 1, reader));
        }
    }

    fn decode(&mut self) -> Result<usize> {
        self.with_current(|reader| reader.decode())
    }

    fn deliver(&mut self, visit: &mut dyn FnMut(usize, &[Column<'_>]) -> Result<()>) -> Result<()> {
        // An error of the analysis is not the file's, so it goes out without the file's name.
        let mut outcome = Ok(());
        let delivered = self.with_current(|reader| {
            reader.deliver(&mut |rows, columns| visit(rows, columns).inspect_err(|error| outcome = Err(error.clone())))
        });
        outcome.and(delivered)
    }
}

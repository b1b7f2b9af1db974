//! One or more files with the same columns, as one source.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use unbend::source::{Column, Field, Kind, Reader, Source, Wanted, find_column};
use unbend::{Error, Model, Result, words};

use crate::arrow::{Batches, ParquetFile};
use crate::blob::{Blob, lock};
use crate::text::{Compression, TextFile};

/// What to assume where a file alone does not settle how to read it.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The byte between cells; a space stands for runs of spaces and tabs.
    pub delimiter: Option<u8>,
    /// The decimal mark, `.` or `,`.
    pub decimal: Option<u8>,
    /// How many lines, or rows of a sheet, come before the header.
    pub skip: Option<usize>,
    /// More cells that mean a missing value.
    pub na: Vec<String>,
    /// The name of the text's encoding, unless that is UTF-8 or has a byte-order mark.
    pub encoding: Option<String>,
    /// A workbook's sheet, by name or by number from 1.
    pub sheet: Option<String>,
    /// Whether rows that look like totals of the others are read as data.
    pub keep_totals: bool,
}

/// One file.
pub trait Part: Send + Sync {
    fn names(&self) -> &[String];
    /// A column's type, or `None` if it has no value to tell by.
    fn field(&self, column: usize) -> Result<Option<Field>>;
    fn size(&self) -> u64;
    fn readers(&self, wanted: Vec<Wanted>, count: usize) -> Result<Vec<Box<dyn Reader + '_>>>;
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

struct File {
    name: String,
    part: Box<dyn Part>,
    /// Where each of the first file's columns is in this one.
    columns: Vec<usize>,
}

/// Data files, read as one table. Each file's format is told from its first bytes.
pub struct Files {
    files: Vec<File>,
    paths: Vec<PathBuf>,
}

impl Files {
    /// Opens `paths`. A folder stands for the files in it, in name order, and `-` for standard input.
    ///
    /// # Errors
    /// If a file cannot be read, holds no table, or has other columns than the first.
    pub fn open(paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        let mut listed = Vec::new();
        paths.iter().try_for_each(|path| list(path, &mut listed, 0).map_err(|error| error.within(path.display())))?;
        let mut files: Vec<File> = Vec::new();
        for (path, part) in listed.iter().zip(open_parts(&listed, options)) {
            let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
            let part = part.map_err(|error| error.within(&name))?;
            let columns = match files.first() {
                Some(first) if first.part.names() != part.names() => {
                    matching(first, part.names()).map_err(|error| error.within(&name))?
                }
                _ => (0..part.names().len()).collect(),
            };
            files.push(File { name, part, columns });
        }
        if files.is_empty() {
            Err(Error::new("there is no data file to read"))
        } else {
            Ok(Self { files, paths: listed })
        }
    }

    /// The files, with folders listed out.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }
}

/// Reads the model that `fit --save` wrote.
///
/// # Errors
/// If the file cannot be read, or as for [`Model::from_json`].
pub fn load_model(path: impl AsRef<Path>) -> Result<Model> {
    let read = || {
        let mut text = String::new();
        encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(path.as_ref())?).read_to_string(&mut text)?;
        Model::from_json(&text)
    };
    read().map_err(|error| error.within(path.as_ref().display()))
}

/// Turns the panic that a format's library may raise on a damaged file into an error.
pub fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = GUARDED.replace(true);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    GUARDED.set(outer);
    outcome.unwrap_or_else(|_| Err(Error::new("the file is damaged")))
}

thread_local!(static GUARDED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

/// Whether a panic on this thread would now become an error about a damaged file, so that a hook need not print it.
pub fn is_guarded() -> bool {
    GUARDED.get()
}

/// Hidden files and the markers that Spark and Office leave are not data.
fn list(path: &Path, files: &mut Vec<PathBuf>, depth: usize) -> Result<()> {
    if !path.is_dir() {
        files.push(path.to_owned());
        return Ok(());
    }
    if depth > 16 {
        return Err(Error::new("its folders are nested too deeply"));
    }
    let mut entries = std::fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    entries.retain(|entry| entry.file_name().is_some_and(|name| !name.to_string_lossy().starts_with(['.', '_', '~'])));
    entries.sort();
    if entries.is_empty() && depth == 0 {
        return Err(Error::new("the folder holds no data file"));
    }
    entries.iter().try_for_each(|entry| list(entry, files, depth + 1))
}

/// Many files are opened on a few threads, since looking at each one's first lines adds up.
fn open_parts(paths: &[PathBuf], options: &ReadOptions) -> Vec<Result<Box<dyn Part>>> {
    let open = |paths: &[PathBuf]| paths.iter().map(|path| guarded(|| open_part(path, options))).collect::<Vec<_>>();
    if paths.len() < 64 {
        return open(paths);
    }
    std::thread::scope(|scope| {
        let workers: Vec<_> =
            paths.chunks(paths.len().div_ceil(4)).map(|paths| scope.spawn(move || open(paths))).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn open_part(path: &Path, options: &ReadOptions) -> Result<Box<dyn Part>> {
    let (blob, mut magic) = (Blob::open(path)?, Vec::new());
    blob.reader()?.append(16, &mut magic)?;
    let is_workbook = magic.starts_with(b"PK\x03\x04") || magic.starts_with(b"\xd0\xcf\x11\xe0");
    if options.sheet.is_some() && !is_workbook {
        return Err(Error::new("--sheet is for workbooks, and this is not one"));
    }
    let text = |compression| Ok(Box::new(TextFile::open(blob.clone(), compression, options)?) as Box<dyn Part>);
    let typed: Box<dyn Part> = match magic[..] {
        _ if is_workbook => return Ok(Box::new(crate::workbook::open(&blob, options)?)),
        [0x1f, 0x8b, ..] => return text(Compression::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => return text(Compression::Zstd),
        [b'P', b'A', b'R', b'1', next, ..] if !next.is_ascii_graphic() && !next.is_ascii_whitespace() => {
            Box::new(ParquetFile::open(blob)?)
        }
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Box::new(Batches::open(blob)?),
        [102..=115, 1 | 2, 1, 0, ..] | [b'<', b's', b't', b'a', b't', b'a', b'_', ..] => {
            Box::new(crate::stata::open(&blob)?)
        }
        _ => return text(Compression::None),
    };
    if !options.na.is_empty() || options.skip.is_some() {
        return Err(Error::new("--na and --skip are for text and workbooks, and this file has types of its own")
            .with_hint("leave rows out with --where"));
    }
    Ok(typed)
}

/// Where each of the first file's columns is among `names`.
fn matching(first: &File, names: &[String]) -> Result<Vec<usize>> {
    let own = first.part.names();
    let lacking: Vec<_> =
        own.iter().filter(|name| find_column(names, name).is_err()).map(|name| words::quoted(name)).collect();
    let extra: Vec<_> =
        names.iter().filter(|name| find_column(own, name).is_err()).map(|name| words::quoted(name)).collect();
    let differences = [("it lacks", lacking), ("it adds", extra)].into_iter().filter(|(_, names)| !names.is_empty());
    match differences.map(|(what, names)| format!("{what} {}", words::list(names))).collect::<Vec<_>>()[..] {
        [] => own.iter().map(|name| find_column(names, name)).collect(),
        ref differences => {
            Err(Error::new(format!("its columns are not those of {}: {}", first.name, differences.join("; "))))
        }
    }
}

impl Source for Files {
    fn names(&self) -> &[String] {
        self.files[0].part.names()
    }

    fn field(&self, column: usize) -> Result<Field> {
        let mut fields = self
            .files
            .iter()
            .map(|file| guarded(|| file.part.field(file.columns[column])).map_err(|error| error.within(&file.name)));
        fields.find_map(Result::transpose).unwrap_or(Ok(Kind::Number.into()))
    }

    fn size(&self) -> u64 {
        self.files.iter().map(|file| file.part.size()).sum()
    }

    fn readers<'a>(&'a self, wanted: &'a [Wanted], count: usize) -> Result<Vec<Box<dyn Reader + 'a>>> {
        let cursor = Arc::new(Mutex::new(Cursor { opened: 0, spare: Vec::new() }));
        Ok((0..count)
            .map(|_| {
                Box::new(Chained { files: &self.files, wanted, count, cursor: cursor.clone(), current: None }) as _
            })
            .collect())
    }

    fn notes(&self) -> Vec<String> {
        /// With many files, the same remark on each would bury the answer.
        const MOST: usize = 12;
        let own = |file: &File| -> Vec<String> {
            file.part
                .notes()
                .into_iter()
                .map(|note| if self.files.len() > 1 { format!("{}: {note}", file.name) } else { note })
                .collect()
        };
        let mut notes: Vec<_> = self.files.iter().flat_map(own).collect();
        if notes.len() > MOST {
            let more = notes.split_off(MOST).len();
            notes.push(format!("There are {} more such notes on how the files were read.", words::count(more as u64)));
        }
        notes
    }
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

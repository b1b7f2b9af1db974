//! One or more files with the same columns, as one source.

use std::io::Read;
use std::path::{Path, PathBuf};

use unbend::source::{Field, Kind, Reader, Source, Wanted, find_column, map_on_threads};
use unbend::{Error, Model, Result, words};

use crate::Types;
use crate::formats::{Part, open_part};
use crate::guard::guarded;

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

pub struct File {
    pub name: String,
    pub part: Box<dyn Part>,
    /// Where each of the first file's columns is in this one.
    pub columns: Vec<usize>,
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

    /// The types of the columns, where all the files have the same.
    pub fn types(&self) -> Types {
        self.files.iter().map(|file| file.part.types()).reduce(Types::shared_with).unwrap_or_default()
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
        let mut reader = encoding_rs_io::DecodeReaderBytes::new(std::fs::File::open(path.as_ref())?);
        let mut bytes = Vec::new();
        reader.by_ref().take(4096).read_to_end(&mut bytes)?;
        // Data in the place of a model may be far too large to read to their end.
        if bytes.trim_ascii_start().starts_with(b"{") || bytes.starts_with("\u{feff}{".as_bytes()) {
            reader.read_to_end(&mut bytes)?;
        }
        Model::from_json(&String::from_utf8_lossy(&bytes))
    };
    read().map_err(|error| error.within(path.as_ref().display()))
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
    map_on_threads(if paths.len() < 64 { 1 } else { 4 }, paths, |path| guarded(|| open_part(path, options)))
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
        Ok(crate::chain::readers(&self.files, wanted, count))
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

//! One or more files with the same columns, as one source.

use std::io::Read;
use std::path::{Path, PathBuf};

use std::sync::{Arc, Mutex};

use unbend::source::{Field, Kind, Reader, Source, Storage, Want, Wanted, find_column, map_on_threads};
use unbend::{Error, Model, Result, words};

use crate::blob::{Blob, lock};
use crate::cache::Cache;
use crate::chain::{File, Place};
use crate::folders::{self, Listed};
use crate::formats::open_part;
use crate::guard::guarded;
use crate::{ReadOptions, Types};

/// Data files, read as one table. Each file's format is told from its first bytes.
pub struct Files {
    names: Vec<String>,
    files: Vec<File>,
    paths: Vec<PathBuf>,
    /// The columns of the last pass that was kept, once more passes are expected.
    cache: Mutex<Option<Arc<Cache>>>,
}

impl Files {
    /// Opens `paths`. A folder stands for the files in it, in name order, and `-` for standard input. The
    /// keys of folders such as `year=2024` are columns too.
    ///
    /// # Errors
    /// If a file cannot be read, holds no table, or has other columns than the first.
    pub fn open(paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        let (listed, spellings) = (folders::list(paths)?, Arc::default());
        // Many files are opened on a few threads, since looking at each one's first lines adds up.
        let parts = map_on_threads(if listed.len() < 64 { 1 } else { 4 }, &listed, |file| {
            guarded(|| open_part(Blob::open(&file.path)?, Some(&file.path), options, &spellings))
        });
        let (mut names, mut files) = (Vec::new(), Vec::<File>::new());
        for (Listed { path, keys }, part) in listed.iter().zip(parts) {
            let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
            let part = part.map_err(|error| error.within(&name))?;
            let keys = keys.iter().filter(|(key, _)| find_column(part.names(), key).is_err());
            let own: Vec<_> = part.names().iter().cloned().zip((0..).map(Place::Column)).collect();
            let (own_names, mut places): (Vec<_>, Vec<_>) =
                own.into_iter().chain(keys.map(|(key, value)| (key.clone(), Place::Constant(value.clone())))).unzip();
            match files.first() {
                None => names = own_names,
                Some(_) if own_names == names => {}
                Some(first) => {
                    places = matching(&first.name, &names, &own_names, &places).map_err(|error| error.within(&name))?
                }
            }
            files.push(File { name, part, places });
        }
        if files.is_empty() {
            return Err(Error::new("there is no data file to read"));
        }
        Ok(Self { names, files, cache: Mutex::default(), paths: listed.into_iter().map(|file| file.path).collect() })
    }

    /// Opens the `bytes` of one file, which errors call `name`.
    ///
    /// # Errors
    /// If they hold no table.
    pub fn in_memory(name: &str, bytes: bytes::Bytes, options: &ReadOptions) -> Result<Self> {
        let part = guarded(|| open_part(Blob::of(bytes), None, options, &Arc::default()))
            .map_err(|error| error.within(name))?;
        let names = part.names().to_vec();
        let file = File { name: name.into(), places: (0..names.len()).map(Place::Column).collect(), part };
        Ok(Self { names, files: vec![file], paths: Vec::new(), cache: Mutex::default() })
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
    let file = std::fs::File::open(path.as_ref()).map_err(Error::from);
    file.and_then(read_model).map_err(|error| error.within(path.as_ref().display()))
}

/// [`load_model`] from any reader.
///
/// # Errors
/// As for [`load_model`].
pub fn read_model(reader: impl Read) -> Result<Model> {
    let (mut reader, mut bytes) = (encoding_rs_io::DecodeReaderBytes::new(reader), Vec::new());
    reader.by_ref().take(4096).read_to_end(&mut bytes)?;
    // Data in the place of a model may be far too large to read to their end.
    if bytes.trim_ascii_start().starts_with(b"{") || bytes.starts_with("\u{feff}{".as_bytes()) {
        reader.read_to_end(&mut bytes)?;
    }
    Model::from_json(&String::from_utf8_lossy(&bytes))
}

/// The places of the `first` file's columns, `wanted`, in a file whose own `names` have `places`. Row names need not be
/// in every file.
fn matching(first: &str, wanted: &[String], names: &[String], places: &[Place]) -> Result<Vec<Place>> {
    let absent = |some: &[String], others: &[String]| -> Vec<String> {
        some.iter()
            .filter(|name| !name.is_empty() && find_column(others, name).is_err())
            .map(|name| words::quoted(name))
            .collect()
    };
    let differences = [("it lacks", absent(wanted, names)), ("it adds", absent(names, wanted))];
    let differences: Vec<_> = differences
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what} {}", words::list(names)))
        .collect();
    if !differences.is_empty() {
        return Err(Error::new(format!("its columns are not those of {first}: {}", differences.join("; "))));
    }
    Ok(wanted
        .iter()
        .map(|name| find_column(names, name).map_or(Place::Constant(None), |column| places[column].clone()))
        .collect())
}

/// The type of a column that has `earlier` in some files and `later` in the next.
fn joined(mut earlier: Field, later: Field) -> Result<Field> {
    if earlier.kind != later.kind {
        // Some files may hold only those labels that look like numbers or dates.
        return Ok([earlier, later].into_iter().find(|field| field.kind == Kind::Text).unwrap_or(Kind::Text.into()));
    }
    let codes = |field: &Field, place: usize| {
        if let Storage::Labelled(codes) = &field.storage { Some(codes[place]) } else { None }
    };
    let mut next = 0;
    for (place, level) in later.order.iter().enumerate() {
        let known = earlier.order.get(next).filter(|own| *own == level).map(|_| next);
        match known.or_else(|| earlier.order.iter().position(|own| own == level)) {
            Some(known) if known < next || codes(&earlier, known) != codes(&later, place) => {
                return Err(Error::new(format!(
                    "the level {} has another place or code than in the files before",
                    words::quoted(level)
                )));
            }
            Some(known) => next = known + 1,
            None => {
                // A level goes after its neighbour in this file, or among the codes by its own.
                next = match (&mut earlier.storage, codes(&later, place)) {
                    (Storage::Labelled(known), Some(code)) => {
                        let place = known.partition_point(|&own| own < code);
                        known.insert(place, code);
                        place
                    }
                    _ if later.order.iter().any(|own| earlier.order.contains(own)) && place == 0 => 0,
                    _ if place == 0 => earlier.order.len(),
                    _ => next,
                };
                earlier.order.insert(next, level.clone());
                next += 1;
            }
        }
    }
    if later.storage == Storage::Codes
        || matches!(earlier.storage, Storage::Labelled(_)) && !matches!(later.storage, Storage::Labelled(_))
    {
        earlier.storage = later.storage;
    }
    Ok(earlier)
}

impl Source for Files {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn field(&self, column: usize) -> Result<Field> {
        let mut so_far = None;
        for file in &self.files {
            let own = match &file.places[column] {
                Place::Column(column) => {
                    guarded(|| file.part.field(*column)).map_err(|error| error.within(&file.name))?
                }
                Place::Constant(value) => value.as_deref().map(folders::field_of),
            };
            so_far = match (so_far, own) {
                (Some(earlier), Some(own)) => Some(joined(earlier, own).map_err(|error| {
                    error.within(format!("{}: column {}", file.name, words::quoted(&self.names[column])))
                })?),
                (earlier, own) => earlier.or(own),
            };
        }
        Ok(so_far.unwrap_or(Kind::Number.into()))
    }

    fn size(&self) -> u64 {
        self.files.iter().map(|file| file.part.size()).sum()
    }

    fn readers<'a>(&'a self, wanted: &'a [Wanted], count: usize) -> Result<Vec<Box<dyn Reader + 'a>>> {
        let mut cache = lock(&self.cache);
        if let Some(readers) = cache.as_ref().and_then(|cache| cache.readers(wanted, count)) {
            return Ok(readers);
        }
        // Rows are copied to the output only once.
        let is_repeated = wanted.iter().all(|wanted| !matches!(wanted.want, Want::Verbatim | Want::Written));
        if let Some(cache) = cache.as_mut().filter(|_| is_repeated) {
            *cache = Arc::new(Cache::new(wanted));
            return Ok(cache.filled_by(crate::chain::readers(&self.files, wanted.to_vec(), count)));
        }
        let mut wanted = wanted.to_vec();
        // A copied column has one type, so every file must agree to its being numbers.
        for Wanted { column, want } in wanted.iter_mut().filter(|wanted| wanted.want == Want::Verbatim) {
            for file in &self.files {
                let needs_spellings = match &file.places[*column] {
                    Place::Column(own) => file.part.needs_spellings(*own).map_err(|error| error.within(&file.name))?,
                    Place::Constant(value) => {
                        value.as_deref().is_some_and(|value| folders::field_of(value) != Kind::Number.into())
                    }
                };
                *want = if needs_spellings { Want::Spellings } else { *want };
            }
        }
        Ok(crate::chain::readers(&self.files, wanted, count))
    }

    fn expect_passes(&self) {
        if self.files.iter().any(|file| file.part.is_slow()) {
            lock(&self.cache).get_or_insert_default();
        }
    }

    fn notes(&self) -> Vec<String> {
        /// With many files, the same remark on each would bury the answer.
        const MOST: usize = 12;
        // Notes go into reports, whose readers need no folder that all the files share.
        let folders = self.paths.first().into_iter().flat_map(|first| first.ancestors().skip(1));
        let shared = folders
            .into_iter()
            .find(|folder| self.paths.iter().all(|path| path.starts_with(folder)))
            .unwrap_or(Path::new(""));
        let own = |file: &File| -> Vec<String> {
            let name = Path::new(&file.name).strip_prefix(shared).unwrap_or(file.name.as_ref()).display();
            file.part
                .notes()
                .into_iter()
                .map(|note| if self.files.len() > 1 { format!("{name}: {note}") } else { note })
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

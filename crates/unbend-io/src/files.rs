//! One or more files with the same columns, as one source.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use unbend::source::{Field, Kind, Reader, Source, Storage, Want, Wanted, find_column, map_on_threads};
use unbend::{Error, Result, words};

use crate::blob::{Blob, lock};
use crate::cache::Cache;
use crate::chain::{File, Place, Widened};
use crate::fields::joined;
use crate::folders::{self, Listed};
use crate::formats::{check_options, open_part};
use crate::guard::guarded;
use crate::keys::Key;
use crate::part::Format;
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
        Self::open_beside(paths, options, None)
    }

    /// The same, where the `options` are also meant for the `new` rows, which may be the only ones to need some.
    ///
    /// # Errors
    /// As for [`Self::open`].
    pub fn open_beside(paths: &[PathBuf], options: &ReadOptions, new: Option<&Self>) -> Result<Self> {
        let (listed, conventions) = (folders::list(paths)?, Arc::default());
        // Many files are opened on a few threads, since looking at each one's first lines adds up.
        let parts = map_on_threads(if listed.len() < 64 { 1 } else { 4 }, &listed, |file| {
            guarded(|| open_part(Blob::open(&file.path)?, Some(&file.path), options, &conventions))
        });
        let (mut names, mut files) = (Vec::new(), Vec::<File>::new());
        for ((Listed { path, .. }, keys), part) in listed.iter().zip(Key::of_each(&listed, options)).zip(parts) {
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
            files.push(File::new(name, part, places, options));
        }
        if files.is_empty() {
            return Err(Error::new("there is no data file to read"));
        }
        check_options(options, &names, &files, new.map_or(&[], |new| &new.files))?;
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
        let file = File::new(name.into(), part, (0..names.len()).map(Place::Column).collect(), options);
        check_options(options, &names, std::slice::from_ref(&file), &[])?;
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

    /// How to read the `wanted` columns so that files which store them differently give the same values.
    fn made_alike(&self, wanted: &[Wanted]) -> Result<(Vec<Wanted>, Widened)> {
        let (mut wanted, mut widened) = (wanted.to_vec(), Widened::default());
        for Wanted { column, want } in wanted.iter_mut().filter(|_| self.files.len() > 1) {
            let mut joined = None;
            for (index, file) in self.files.iter().enumerate().filter(|(_, file)| file.part.format() == Format::Typed) {
                let storage = file.field(*column)?.map(|own| own.storage);
                let Some(own @ (Storage::Single | Storage::Labelled(_))) = storage else { continue };
                let joined = match &joined {
                    Some(known) => known,
                    None => &*joined.insert(self.field(*column)?.storage),
                };
                match (own, joined) {
                    (Storage::Labelled(_), Storage::Annotated(_)) => *want = Want::Numbers,
                    (Storage::Single, Storage::Plain | Storage::Codes) => _ = widened.insert((index, *column)),
                    _ => {}
                }
            }
        }
        Ok((wanted, widened))
    }
}

/// The places of the `first` file's columns, `wanted`, in a file whose own `names` have `places`. Row names need not be
/// in every file.
fn matching(first: &str, wanted: &[String], names: &[String], places: &[Place]) -> Result<Vec<Place>> {
    let absent = |some: &[String], others: &[String]| -> Vec<String> {
        some.iter()
            .filter(|name| !name.is_empty() && !others.contains(name) && find_column(others, name).is_err())
            .map(|name| words::quoted(name))
            .collect()
    };
    let count = |names: &[String], name: &String| names.iter().filter(|own| *own == name).count();
    let repeated = wanted.iter().filter(|name| !name.is_empty() && count(names, name) > count(wanted, name));
    let repeated = repeated.map(|name| words::quoted(name)).collect();
    let differences =
        [("it lacks", absent(wanted, names)), ("it adds", absent(names, wanted)), ("it repeats", repeated)];
    let differences: Vec<_> = differences
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what} {}", words::list(names)))
        .collect();
    if !differences.is_empty() {
        return Err(Error::new(format!("its columns are not those of {first}: {}", differences.join("; "))));
    }
    let place = |(index, name): (usize, &String)| {
        // A name that is repeated stands for its columns in turn.
        let turn = count(&wanted[..index], name);
        let same = (0..names.len()).filter(|&column| names[column] == *name).nth(turn);
        same.or_else(|| find_column(names, name).ok())
            .map_or(Place::Constant(Key::default()), |column| places[column].clone())
    };
    Ok(wanted.iter().enumerate().map(place).collect())
}

impl Source for Files {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn field(&self, column: usize) -> Result<Field> {
        let own = |file: &'_ File| file.field(column).transpose();
        let fields = self.files.iter().filter_map(|file| Some(own(file)?.map(|field| (file, field))));
        let mut fields = fields.collect::<Result<Vec<_>>>()?;
        // A file with all the levels settles an order that two others would leave open.
        fields.sort_by_key(|(_, field)| std::cmp::Reverse(field.order.len()));
        let mut fields = fields.into_iter();
        let first = fields.next().map_or(Kind::Number.into(), |(_, field)| field);
        fields.try_fold(first, |earlier, (file, own)| {
            joined(earlier, own)
                .map_err(|error| error.within(format!("{}: column {}", file.name, words::quoted(&self.names[column]))))
        })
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
        let (mut alike, widened) = self.made_alike(wanted)?;
        if let Some(cache) = cache.as_mut().filter(|_| is_repeated) {
            *cache = Arc::new(Cache::new(wanted));
            return Ok(cache.filled_by(crate::chain::readers(&self.files, alike, widened, count)));
        }
        // A copied column has one type, so every file must agree to its being numbers.
        for Wanted { column, want } in alike.iter_mut().filter(|wanted| wanted.want == Want::Verbatim) {
            for file in &self.files {
                let needs_spellings = match &file.places[*column] {
                    Place::Column(own) => file.part.needs_spellings(*own).map_err(|error| error.within(&file.name))?,
                    Place::Constant(key) => key.needs_spellings(),
                };
                *want = if needs_spellings { Want::Spellings } else { *want };
            }
        }
        Ok(crate::chain::readers(&self.files, alike, widened, count))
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

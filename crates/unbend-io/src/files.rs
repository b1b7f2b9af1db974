//! One or more files with the same columns, as one source.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use unbend::source::{Field, Kind, Reader, Source, Want, Wanted, find_column, map_on_threads};
use unbend::{Error, Result, words};

use crate::blob::{Blob, lock};
use crate::cache::Cache;
use crate::chain::{File, Matched, Place};
use crate::fields::Joined;
use crate::folders::{self, Listed};
use crate::formats::{check_options, open_part};
use crate::guard::guarded;
use crate::keys::Key;
use crate::matching::matching;
use crate::part::Format;
use crate::text::Conventions;
use crate::{ReadOptions, Types};

/// Data files, read as one table. Each file's format is told from its first bytes.
pub struct Files {
    names: Vec<String>,
    files: Vec<File>,
    paths: Vec<PathBuf>,
    conventions: Arc<Conventions>,
    /// Each column's type, once it has been asked for.
    joined: Vec<OnceLock<Result<Joined>>>,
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
        Ok(Self::new(names, files, listed.into_iter().map(|file| file.path).collect(), conventions))
    }

    fn new(names: Vec<String>, files: Vec<File>, paths: Vec<PathBuf>, conventions: Arc<Conventions>) -> Self {
        let joined = names.iter().map(|_| OnceLock::new()).collect();
        Self { names, files, paths, conventions, joined, cache: Mutex::default() }
    }

    /// Opens the `bytes` of one file, which errors call `name`.
    ///
    /// # Errors
    /// If they hold no table.
    pub fn in_memory(name: &str, bytes: bytes::Bytes, options: &ReadOptions) -> Result<Self> {
        let conventions = Arc::default();
        let part =
            guarded(|| open_part(Blob::of(bytes), None, options, &conventions)).map_err(|error| error.within(name))?;
        let names = part.names().to_vec();
        let file = File::new(name.into(), part, (0..names.len()).map(Place::Column).collect(), options);
        check_options(options, &names, std::slice::from_ref(&file), &[])?;
        Ok(Self::new(names, vec![file], Vec::new(), conventions))
    }

    /// The types of the columns, where all the files have the same.
    pub fn types(&self) -> Types {
        self.files.iter().map(|file| file.part.types()).reduce(Types::shared_with).unwrap_or_default()
    }

    /// The files, with folders listed out.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    fn joined(&self, column: usize) -> Result<&Joined> {
        self.joined[column]
            .get_or_init(|| Joined::of(&self.files, column, &self.names[column]))
            .as_ref()
            .map_err(Error::clone)
    }

    /// How to read a column so that files which store it differently give the same values.
    fn matched(&self, &wanted: &Wanted) -> Result<Matched<'_>> {
        let Wanted { column, want } = wanted;
        let is_typed =
            |file: &&File| file.part.format() == Format::Typed && matches!(file.places[column], Place::Column(_));
        let typed = self.files.iter().find(is_typed);
        if let (Some(file), Want::Numbers) = (typed, want) {
            self.conventions.reject_bare_numbers(&self.names[column]).map_err(|error| error.within(&file.name))?;
        }
        let joined =
            (want != Want::Nothing && (typed.is_some() || want == Want::Verbatim)).then(|| self.joined(column));
        let joined = joined.transpose()?;
        joined.map_or(Ok(()), |joined| joined.check_clock(want))?;
        // Only text, and the text in a workbook, can have a date with its year last.
        let may_have_twins = self.files.iter().any(|file| file.part.format() != Format::Typed)
            && match want {
                // Dates are declared a factor by their spellings where another file has only text for them.
                Want::Spellings => self.joined(column)?.field.kind == Kind::Text,
                _ => matches!(want, Want::Text | Want::Levels),
            };
        let dates =
            if may_have_twins { self.joined(column)?.dates(&self.files, column, &self.names[column])? } else { None };
        Ok(match joined.filter(|_| want == Want::Verbatim) {
            Some(_) if self.needs_spellings(column)? => {
                Matched { wanted: Wanted { column, want: Want::Spellings }, joined, is_spelled: true, dates }
            }
            copied => {
                let is_spelled = copied.is_some_and(|own| own.is_mixed && own.field.kind != Kind::Number);
                Matched { wanted, joined, is_spelled, dates }
            }
        })
    }

    /// A copied column has one type, so every file must agree to its being numbers.
    fn needs_spellings(&self, column: usize) -> Result<bool> {
        let own = |file: &File| match &file.places[column] {
            Place::Column(own) => file.part.needs_spellings(*own).map_err(|error| error.within(&file.name)),
            Place::Constant(key) => Ok(key.needs_spellings()),
        };
        self.files.iter().map(own).find(|own| !matches!(own, Ok(false))).unwrap_or(Ok(false))
    }
}

impl Source for Files {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn field(&self, column: usize) -> Result<Field> {
        Ok(self.joined(column)?.field.clone())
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
        let is_repeated = wanted.iter().all(|wanted| !wanted.want.is_copy());
        let readers = crate::chain::readers(
            &self.files,
            wanted.iter().map(|own| self.matched(own)).collect::<Result<_>>()?,
            count,
        );
        let Some(cache) = cache.as_mut().filter(|_| is_repeated) else { return Ok(readers) };
        *cache = Arc::new(Cache::new(wanted));
        Ok(cache.filled_by(readers))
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

//! Bytes that can be read any number of times: a file, a copy of a pipe, or memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone)]
pub struct Blob {
    place: Place,
    pub length: u64,
}

#[derive(Clone)]
enum Place {
    /// With the time at which it was last written.
    Path(PathBuf, Option<SystemTime>),
    /// Memory, or a file without a name, which the system removes however the program ends.
    Held(Arc<Mutex<Box<dyn Store>>>),
}

trait Store: Read + Seek + Send {}

impl<T: Read + Seek + Send> Store for T {}

impl Blob {
    /// The file at `path`, where `-` is standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Self::spool(|file| io::copy(&mut io::stdin().lock(), file).map(|_| ()));
        }
        match std::fs::metadata(path)? {
            metadata if metadata.is_file() => {
                Ok(Self { place: Place::Path(path.to_owned(), metadata.modified().ok()), length: metadata.len() })
            }
            _ => Self::spool(|file| io::copy(&mut File::open(path)?, file).map(|_| ())),
        }
    }

    pub fn of(bytes: bytes::Bytes) -> Self {
        Self { length: bytes.len() as u64, place: Place::Held(Arc::new(Mutex::new(Box::new(io::Cursor::new(bytes))))) }
    }

    fn spool(fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        fill(&mut file)?;
        Ok(Self { length: file.stream_position()?, place: Place::Held(Arc::new(Mutex::new(Box::new(file)))) })
    }

    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader()?.append(self.length as usize, &mut bytes).map(|_| bytes)
    }

    pub fn reader(&self) -> io::Result<BlobReader> {
        let file: Arc<Mutex<Box<dyn Store>>> = match &self.place {
            Place::Path(path, written) => {
                let file = File::open(path)?;
                let now = file.metadata()?;
                if (now.len(), now.modified().ok()) != (self.length, *written) {
                    return Err(io::Error::other("the file has changed since it was opened; fit the model again"));
                }
                Arc::new(Mutex::new(Box::new(file)))
            }
            Place::Held(file) => file.clone(),
        };
        Ok(BlobReader { file, position: 0, length: self.length })
    }
}

/// A position of its own in a file that may be shared.
#[derive(Clone)]
pub struct BlobReader {
    file: Arc<Mutex<Box<dyn Store>>>,
    pub position: u64,
    pub length: u64,
}

impl BlobReader {
    /// Appends up to `length` bytes to `buffer`, without zeroing it first.
    pub fn append(&self, length: usize, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.position))?;
        (&mut *file).take(length as u64).read_to_end(buffer)
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.position))?;
        file.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or_else(|| io::Error::other("the file is too short"))?;
        Ok(self.position)
    }
}

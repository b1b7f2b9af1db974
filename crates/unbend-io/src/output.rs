//! Files that are written whole or not at all, and never over an input.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use same_file::Handle;
use tempfile::TempPath;
use unbend::{Error, Result};

use crate::blob::lock;

/// The temporary files that have not been put in place yet.
static UNFINISHED: Mutex<Vec<TempPath>> = Mutex::new(Vec::new());

/// Removes every unfinished output and ends the process, for a handler of Ctrl-C.
pub fn remove_unfinished(status: i32) -> ! {
    let mut unfinished = lock(&UNFINISHED);
    unfinished.clear();
    std::process::exit(status)
}

/// The file that an input is, by whatever name, where `-` is standard input.
fn input_handle(path: &Path) -> Option<Handle> {
    match path == Path::new("-") {
        true => Handle::stdin().ok(),
        false => path.is_file().then(|| Handle::from_path(path).ok()).flatten(),
    }
}

/// A file that takes the place of `path` only when it is finished. Dropping it before that leaves no trace.
pub struct Output {
    path: PathBuf,
    /// `None` for a device, a pipe or an open stream, which is written directly.
    temporary: Option<PathBuf>,
    writer: BufWriter<File>,
}

impl Output {
    /// Starts the file.
    ///
    /// # Errors
    /// If `path` is one of `inputs`, or its folder cannot be written to.
    pub fn create(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let failed = |error| Self::failure(path, &error);
        let (target, existing) =
            (path.canonicalize().unwrap_or_else(|_| path.to_owned()), std::fs::metadata(path).ok());
        // Opening a pipe to look at it could wait for ever.
        let handle = existing.as_ref().filter(|existing| existing.is_file()).and_then(|_| Handle::from_path(path).ok());
        if let Some(handle) = &handle
            && inputs.iter().any(|input| input_handle(input).as_ref() == Some(handle))
        {
            return Err(Error::new(format!("{} is an input, and is not written over", path.display()))
                .with_hint("give the output another name"));
        }
        let direct = |file| Ok(Self { writer: BufWriter::new(file), path: target.clone(), temporary: None });
        // A stream that the shell has opened is written where it stands, and keeps what it holds.
        if let Some(stream) =
            [Handle::stdout(), Handle::stderr()].into_iter().flatten().find(|own| Some(own) == handle.as_ref())
        {
            return direct(stream.as_file().try_clone().map_err(failed)?);
        }
        let is_descriptor = ["/dev/fd", "/proc"].iter().any(|folder| path.starts_with(folder));
        if existing.as_ref().is_some_and(|existing| is_descriptor || !existing.is_file()) {
            return direct(File::options().append(true).open(path).map_err(failed)?);
        }
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut unfinished = lock(&UNFINISHED);
        let made = tempfile::Builder::new().prefix(".unbend-").make_in(folder, |path| File::create_new(path));
        let (file, temporary) = made.map_err(|error| failed(error.kind().into()))?.into_parts();
        existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions())).map_err(failed)?;
        let output = Self {
            path: target,
            temporary: Some(temporary.to_path_buf()),
            writer: BufWriter::with_capacity(1 << 18, file),
        };
        unfinished.push(temporary);
        Ok(output)
    }

    pub(crate) fn failure(path: &Path, error: &dyn std::fmt::Display) -> Error {
        Error::new(format!("{} could not be written: {error}", path.display()))
    }

    fn take_temporary(&mut self) -> Option<TempPath> {
        let (own, mut unfinished) = (self.temporary.take()?, lock(&UNFINISHED));
        unfinished.iter().position(|path| **path == own).map(|place| unfinished.swap_remove(place))
    }

    /// Puts the file in place.
    ///
    /// # Errors
    /// If the disk is full or the file cannot be replaced. The old file is then as it was.
    pub fn finish(mut self) -> Result<()> {
        let finished = self
            .writer
            .flush()
            .and_then(|()| self.take_temporary().map_or(Ok(()), |temporary| Ok(temporary.persist(&self.path)?)));
        finished.map_err(|error| Self::failure(&self.path, &error))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.take_temporary();
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Writes `bytes` through an [`Output`].
///
/// # Errors
/// As for [`Output::create`] and [`Output::finish`].
pub fn write_whole(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>, inputs: &[PathBuf]) -> Result<()> {
    let mut output = Output::create(path.as_ref(), inputs)?;
    output.write_all(bytes.as_ref()).map_err(|error| Output::failure(path.as_ref(), &error))?;
    output.finish()
}

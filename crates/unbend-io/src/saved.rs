//! Reading a saved model.

use std::io::Read;
use std::path::Path;

use unbend::{Error, Model, Result};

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

//! Telling a file's format from its first bytes, and what every format offers.

use std::path::Path;

use unbend::source::{Field, Reader, Wanted};
use unbend::{Error, Result};

use crate::ReadOptions;
use crate::arrow::{Batches, ParquetFile, Types};
use crate::blob::Blob;
use crate::text::{Compression, TextFile};

/// One file.
pub trait Part: Send + Sync {
    fn names(&self) -> &[String];
    /// A column's type, or `None` if it has no value to tell by.
    fn field(&self, column: usize) -> Result<Option<Field>>;
    fn size(&self) -> u64;
    fn readers(&self, wanted: Vec<Wanted>, count: usize) -> Result<Vec<Box<dyn Reader + '_>>>;
    fn types(&self) -> Types {
        Types::default()
    }
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

pub fn open_part(path: &Path, options: &ReadOptions) -> Result<Box<dyn Part>> {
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

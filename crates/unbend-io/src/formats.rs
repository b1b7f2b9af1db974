//! Telling a file's format from its first bytes.

use std::path::Path;
use std::sync::Arc;

use unbend::{Error, Result};

use crate::ReadOptions;
use crate::arrow::{Batches, ParquetFile};
use crate::blob::{Blob, packed};
use crate::labelled::{sas, spss, stata};
use crate::part::Part;
use crate::text::{Compression, Spellings, TextFile};

/// `path` is where the `blob` lies, unless it is in memory. `spellings` are shared by all the files of one table.
pub fn open_part(
    blob: Blob,
    path: Option<&Path>,
    options: &ReadOptions,
    spellings: &Arc<Spellings>,
) -> Result<Box<dyn Part>> {
    let mut magic = Vec::new();
    blob.reader()?.append(16, &mut magic)?;
    let is_workbook = magic.starts_with(b"PK\x03\x04") || magic.starts_with(b"\xd0\xcf\x11\xe0");
    if options.sheet.is_some() && !is_workbook {
        return Err(Error::new("--sheet is for workbooks, and this is not one"));
    }
    let text = |compression| {
        Ok(Box::new(TextFile::open(blob.clone(), compression, options, spellings.clone())?) as Box<dyn Part>)
    };
    let typed: Box<dyn Part> = match magic[..] {
        _ if is_workbook => return Ok(Box::new(crate::workbook::open(&blob, options, spellings.clone())?)),
        [0x1f, 0x8b, ..] => return text(Compression::Gzip),
        // The second is a skippable frame, which pzstd puts first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => return text(Compression::Zstd),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => return Err(packed("compressed with xz", "xz -dc")),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => {
            return Err(packed("compressed with bzip2 (bz2)", "bzip2 -dc"));
        }
        [b'H', b'E', b'A', b'D', b'E', b'R', b' ', b'R', b'E', b'C', b'O', b'R', b'D', b'*', ..] => {
            return Err(Error::new("this is a SAS transport file (.xpt), which is not read")
                .with_hint("save it as .sas7bdat, Parquet or CSV"));
        }
        [b'P', b'A', b'R', b'1', next, ..] if !next.is_ascii_graphic() && !next.is_ascii_whitespace() => {
            Box::new(ParquetFile::open(blob)?)
        }
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Box::new(Batches::open(blob)?),
        [102..=115, 1 | 2, 1, 0, ..] | [b'<', b's', b't', b'a', b't', b'a', b'_', ..] => Box::new(stata::open(&blob)?),
        [b'$', b'F', b'L', b'2' | b'3', ..] => Box::new(spss::open(&blob)?),
        [0, 0, 0, 0, .., 0xc2, 0xea, 0x81, 0x60] => Box::new(sas::open(&blob, path)?),
        _ => return text(Compression::None),
    };
    let for_text = [
        ("--na", !options.na.is_empty()),
        ("--skip", options.skip.is_some()),
        ("--header", options.header.is_some()),
        ("--text", !options.text.is_empty()),
        ("--dates", options.dates.is_some()),
    ];
    match for_text.into_iter().find(|(_, is_given)| *is_given) {
        Some((option, _)) => {
            Err(Error::new(format!("{option} is for text and workbooks, and this file has types of its own"))
                .with_hint("leave rows out with --where"))
        }
        None => Ok(typed),
    }
}

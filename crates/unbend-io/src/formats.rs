//! Telling a file's format from its first bytes, and which options that has a use for.

use std::path::Path;
use std::sync::Arc;

use unbend::source::find_column;
use unbend::{Error, Result};

use crate::ReadOptions;
use crate::arrow::{Batches, ParquetFile};
use crate::blob::Blob;
use crate::chain::File;
use crate::errors::packed;
use crate::labelled::{sas, spss, stata};
use crate::part::{Format, Part};
use crate::text::{Compression, Conventions, TextFile};

/// `path` is where the `blob` lies, unless it is in memory. `conventions` are shared by all the files of one table.
pub fn open_part(
    blob: Blob,
    path: Option<&Path>,
    options: &ReadOptions,
    conventions: &Arc<Conventions>,
) -> Result<Box<dyn Part>> {
    let mut magic = Vec::new();
    blob.reader()?.append(16, &mut magic)?;
    let is_workbook = magic.starts_with(b"PK\x03\x04") || magic.starts_with(b"\xd0\xcf\x11\xe0");
    if options.sheet.is_some() && !is_workbook {
        return Err(Error::new("--sheet is for workbooks, and this is not one"));
    }
    let text = |compression| {
        Ok(Box::new(TextFile::open(blob.clone(), compression, options, conventions.clone())?) as Box<dyn Part>)
    };
    Ok(match magic[..] {
        _ if is_workbook => return Ok(Box::new(crate::workbook::open(&blob, options, conventions.clone())?)),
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
    })
}

/// Refuses an option that the `files` of a table with these `names` would pass over, unless it only says how text is
/// written and the `others` that it was given for have some.
pub fn check_options(options: &ReadOptions, names: &[String], files: &[File], others: &[File]) -> Result<()> {
    if options.are_inherited {
        return Ok(());
    }
    for name in &options.text {
        find_column(names, name).map_err(|error| error.within("--text"))?;
    }
    let has = |format: Format| files.iter().chain(others).any(|file| file.part.format() == format);
    let (has_text, has_cells) = (has(Format::Text), has(Format::Text) || has(Format::Workbook));
    // These choose or change cells, so every file must heed them.
    for File { name, part, .. } in files.iter().filter(|file| file.part.format() == Format::Typed) {
        let of_cells = [
            ("--na", !options.na.is_empty()),
            ("--skip", options.skip.is_some()),
            ("--header", options.header.is_some()),
            ("--text", options.text.iter().any(|own| find_column(part.names(), own).is_ok())),
        ];
        if let Some((option, _)) = of_cells.into_iter().find(|(_, is_given)| *is_given) {
            let error = Error::new(format!("{option} is for text and workbooks, and this file has types of its own"));
            return Err(error.with_hint("leave rows out with --where").within(name));
        }
    }
    let unused = [
        ("--delimiter", options.delimiter.is_some() && !has_text, "text files"),
        ("--encoding", options.encoding.is_some() && !has_text, "text files"),
        ("--decimal", options.decimal.is_some() && !has_cells, "text and workbooks"),
        ("--dates", options.dates.is_some() && !has_cells, "text and workbooks"),
    ];
    match unused.into_iter().find(|(_, is_unused, _)| *is_unused) {
        Some((option, _, users)) => {
            Err(Error::new(format!("{option} is for {users}, and this is none")).within(&files[0].name))
        }
        None => Ok(()),
    }
}

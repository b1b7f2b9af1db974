//! Excel and OpenDocument workbooks. A sheet is written out as text, so that one reader finds tables in both.

use std::io::{self, BufWriter};

use calamine::{Data, Range, Reader};
use unbend::{Error, Result, words};

use crate::arrow::unreadable;
use crate::blob::Blob;
use crate::guard::guarded;
use crate::text::{Compression, TextFile};
use crate::{ReadOptions, WORKBOOK_LIMIT};

pub fn open(blob: &Blob, options: &ReadOptions) -> Result<TextFile> {
    check_size(blob)?;
    let mut bytes = Vec::new();
    blob.reader()?.append(blob.length as usize, &mut bytes)?;
    let mut workbook = calamine::open_workbook_auto_from_rs(io::Cursor::new(&bytes[..]))
        .map_err(|error| unreadable("a workbook", error))?;
    let names = workbook.sheet_names();
    let listed = || words::list(names.iter().map(|name| words::quoted(name)));
    let mut read = |name: &String| workbook.worksheet_range(name).map_err(|error| unreadable("a workbook", error));
    let (name, cells) = match &options.sheet {
        Some(sheet) => {
            let numbered = || names.get(sheet.parse::<usize>().ok()?.checked_sub(1)?);
            let name = names.iter().find(|name| name.to_lowercase() == sheet.to_lowercase()).or_else(numbered);
            let name = name.ok_or_else(|| {
                Error::new(format!("there is no sheet {}", words::quoted(sheet)))
                    .with_hint(format!("the sheets are {}", listed()))
            })?;
            (name, read(name)?)
        }
        None => {
            let mut filled = names
                .iter()
                .map(|name| Ok((name, read(name)?)))
                .filter(|sheet: &Result<(_, Range<Data>)>| !matches!(sheet, Ok((_, cells)) if cells.is_empty()));
            filled.next().ok_or_else(|| Error::new("the workbook is empty"))??
        }
    };
    let text = Blob::spool(|file| write_sheet(&cells, file))?;
    let skip = options.skip.map(|rows| rows.saturating_sub(cells.start().map_or(0, |(row, _)| row as usize)));
    let options = ReadOptions {
        delimiter: Some(b','),
        decimal: Some(b'.')
            .filter(|_| cells.used_cells().any(|(.., cell)| matches!(cell, Data::Float(value) if value.fract() != 0.0)))
            .or(options.decimal),
        encoding: None,
        skip,
        ..options.clone()
    };
    let mut file = TextFile::open(text, Compression::None, &options)
        .map_err(|error| error.within(format!("sheet {}", words::quoted(name))))?;
    if names.len() > 1 && options.sheet.is_none() {
        file.header.notes.push(format!(
            "Read the sheet {} of {}; --sheet picks another.",
            words::quoted(name),
            listed()
        ));
    }
    if cells.used_cells().any(|(.., cell)| matches!(cell, Data::DateTime(time) if time.is_duration())) {
        file.header.notes.push("Durations were read as days, which is how a workbook holds them.".into());
    }
    if cells.cells().any(|(.., cell)| *cell == Data::Empty) {
        // The values can be read even where the library cannot parse a formula.
        let formulas = guarded(|| Ok(workbook.worksheet_formula(name).unwrap_or_default())).unwrap_or_default();
        file.header.notes.extend(uncalculated_note(&cells, &formulas));
    }
    Ok(file)
}

/// A program that writes formulas without working them out leaves their cells empty.
fn uncalculated_note(cells: &Range<Data>, formulas: &Range<String>) -> Option<String> {
    let (top, left) = formulas.start()?;
    let value = |row: usize, column: usize| cells.get_value((top + row as u32, left + column as u32));
    let blank =
        formulas.used_cells().filter(|&(row, column, _)| matches!(value(row, column), None | Some(Data::Empty)));
    let count = Some(blank.count() as u64).filter(|&count| count > 0)?;
    Some(format!(
        "No value was saved with {}, so those cells count as missing. A spreadsheet program adds them when it saves \
         the file.",
        words::counted(count, "formula")
    ))
}

/// The sizes that an archive states are those that its reader will unpack.
fn check_size(blob: &Blob) -> Result<()> {
    let unpacked = zip::ZipArchive::new(blob.reader()?).ok().map(|mut archive| {
        (0..archive.len())
            .filter_map(|index| Some(archive.by_index_raw(index).ok()?.size()))
            .fold(0, u64::saturating_add)
    });
    if unpacked.unwrap_or(blob.length) > WORKBOOK_LIMIT {
        return Err(Error::new(format!("the workbook unpacks to more than the limit of {} MB", WORKBOOK_LIMIT >> 20))
            .with_hint("save the sheet as CSV, which has no limit"));
    }
    Ok(())
}

fn write_sheet(cells: &Range<Data>, file: &mut std::fs::File) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(BufWriter::new(file));
    for row in cells.rows() {
        writer.write_record(row.iter().map(|cell| match cell {
            Data::DateTime(time) if time.is_datetime() => match time.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, _) => {
                    format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                }
            },
            other => other.to_string(),
        }))?;
    }
    writer.flush()
}

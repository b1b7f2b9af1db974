//! Excel and OpenDocument workbooks. A sheet is written out as text, so that one reader finds tables in both.

mod formulas;
mod merged;

use std::io;

use std::sync::Arc;

use calamine::{Data, Range, Reader, SheetVisible};
use unbend::{Error, Result, words};

use self::formulas::{asks_to_be_calculated, clear_placeholders, uncalculated_note};
use crate::arrow::unreadable;
use crate::blob::{Blob, packed};
use crate::guard::guarded;
use crate::text::{Compression, Spellings, TextFile};
use crate::{ReadOptions, WORKBOOK_LIMIT};

pub fn open(blob: &Blob, options: &ReadOptions, spellings: Arc<Spellings>) -> Result<TextFile> {
    check_archive(blob)?;
    let bytes = blob.bytes()?;
    let mut workbook = calamine::open_workbook_auto_from_rs(io::Cursor::new(&bytes[..]))
        .map_err(|error| unreadable("a workbook", error))?;
    let visible = workbook.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
    let visible: Vec<_> = visible.map(|sheet| sheet.name.clone()).collect();
    let names = workbook.sheet_names();
    let listed = || words::list(visible.iter().map(|name| words::quoted(name)));
    let mut read = |name: &String| workbook.worksheet_range(name).map_err(|error| unreadable("a workbook", error));
    let (name, mut cells) = match &options.sheet {
        Some(sheet) => {
            let numbered = || visible.get(sheet.parse::<usize>().ok()?.checked_sub(1)?);
            let name = names.iter().find(|name| name.to_lowercase() == sheet.to_lowercase()).or_else(numbered);
            let name = name.ok_or_else(|| {
                Error::new(format!("there is no sheet {}", words::quoted(sheet)))
                    .with_hint(format!("the sheets are {}", listed()))
            })?;
            (name, read(name)?)
        }
        None => {
            let mut filled = visible
                .iter()
                .map(|name| Ok((name, read(name)?)))
                .filter(|sheet: &Result<(_, Range<Data>)>| !matches!(sheet, Ok((_, cells)) if cells.is_empty()));
            filled.next().ok_or_else(|| Error::new("the workbook is empty"))??
        }
    };
    let is_stale = asks_to_be_calculated(&bytes);
    // The values can be read even where the library cannot parse a formula.
    let formulas = (is_stale || cells.cells().any(|(.., cell)| *cell == Data::Empty))
        .then(|| guarded(|| Ok(workbook.worksheet_formula(name).unwrap_or_default())).unwrap_or_default());
    formulas.iter().filter(|_| is_stale).for_each(|formulas| clear_placeholders(&mut cells, formulas));
    let areas = merged::areas(&mut workbook, &bytes, name).map_err(|error| unreadable("a workbook", error))?;
    areas.iter().for_each(|area| merged::repeat(&mut cells, area));
    let text = Blob::of(sheet_as_text(&cells)?.into());
    let skip = options.skip.map(|rows| rows.saturating_sub(cells.start().map_or(0, |(row, _)| row as usize)));
    let options = ReadOptions {
        delimiter: Some(b','),
        decimal: cells
            .used_cells()
            .any(|(.., cell)| {
                matches!(cell, Data::Float(value) if value.fract() != 0.0) || span_in_days(cell).is_some()
            })
            .then_some(b'.')
            .or(options.decimal),
        encoding: None,
        skip,
        ..options.clone()
    };
    let mut file = TextFile::open(text, Compression::None, &options, spellings)
        .map_err(|error| error.within(format!("sheet {}", words::quoted(name))))?;
    if visible.len() > 1 && options.sheet.is_none() {
        file.header.notes.push(format!(
            "Read the sheet {} of {}; --sheet picks another.",
            words::quoted(name),
            listed()
        ));
    }
    if cells.used_cells().any(|(.., cell)| span_in_days(cell).is_some()) {
        file.header
            .notes
            .push("Durations and times of day were read as days, which is how a workbook holds them.".into());
    }
    let errors = cells.used_cells().filter(|(.., cell)| matches!(cell, Data::Error(_))).count() as u64;
    if errors > 0 {
        file.header.notes.push(format!(
            "Counted as missing for holding an error, such as #DIV/0!: {}.",
            words::counted(errors, "cell")
        ));
    }
    file.header.notes.extend(formulas.and_then(|formulas| uncalculated_note(&cells, &formulas)));
    Ok(file)
}

/// The length of a duration or a time of day. Excel's calendar has no real date among its first 60 days.
fn span_in_days(cell: &Data) -> Option<f64> {
    match cell {
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 61.0 => Some(time.as_f64()),
        // OpenDocument writes PT36H30M00S.
        Data::DurationIso(text) => {
            let parts = text.split_inclusive(['D', 'H', 'M', 'S']).map(|part| {
                let part = part.trim_start_matches(['-', 'P', 'T']);
                let (number, unit) = part.split_at_checked(part.len().checked_sub(1)?)?;
                let seconds = [("D", 86_400.0), ("H", 3_600.0), ("M", 60.0), ("S", 1.0)]
                    .into_iter()
                    .find(|(own, _)| *own == unit)?
                    .1;
                Some(number.parse::<f64>().ok()? * seconds)
            });
            Some(parts.sum::<Option<f64>>()? / if text.starts_with('-') { -86_400.0 } else { 86_400.0 })
        }
        _ => None,
    }
}

/// Refuses a zip archive that is no workbook, or is too large. The sizes that it states are those that will be
/// unpacked.
fn check_archive(blob: &Blob) -> Result<()> {
    let archive = zip::ZipArchive::new(blob.reader()?).ok();
    if archive.as_ref().is_some_and(|archive| {
        ["[Content_Types].xml", "content.xml"].iter().all(|part| archive.index_for_name(part).is_none())
    }) {
        return Err(packed("a zip archive", "unzip -p"));
    }
    let unpacked = archive.map(|mut archive| {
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

fn sheet_as_text(cells: &Range<Data>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in cells.rows() {
        writer.write_record(row.iter().map(|cell| match (cell, span_in_days(cell)) {
            (_, Some(days)) => days.to_string(),
            (Data::Error(_), _) => String::new(),
            (Data::DateTime(time), _) => match time.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, millis) => {
                    let fraction = if millis > 0 { format!(".{millis:03}") } else { String::new() };
                    format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}")
                }
            },
            (other, _) => other.to_string(),
        }))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

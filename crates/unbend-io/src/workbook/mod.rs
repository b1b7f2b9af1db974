//! Excel and OpenDocument workbooks. A sheet is written out as text, so that one reader finds tables in both.

mod formulas;
mod merged;

use std::io;
use std::sync::Arc;

use calamine::{Data, DataType, Range, Reader, SheetVisible};
use unbend::{Error, Result, words};

use self::formulas::{asks_to_be_calculated, clear_placeholders, uncalculated_note};
use crate::blob::Blob;
use crate::errors::{packed, unreadable};
use crate::guard::guarded;
use crate::part::Format;
use crate::text::{Compression, Conventions, Style, TextFile};
use crate::{ReadOptions, WORKBOOK_LIMIT};

pub fn open(blob: &Blob, options: &ReadOptions, conventions: Arc<Conventions>) -> Result<TextFile> {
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
    let spread: u64 = areas.iter().map(|area| merged::repeat(&mut cells, area)).sum();
    let skipped = options.skip.unwrap_or(0).saturating_sub(cells.start().map_or(0, |(row, _)| row as usize));
    let text = Blob::of(sheet_as_text(&cells, skipped, options.decimal == Some(b','))?.into());
    let has_fractions = cells.used_cells().any(|(.., cell)| is_fraction(cell));
    let decimal = options.decimal;
    let options = ReadOptions {
        delimiter: Some(b','),
        decimal: decimal.or(has_fractions.then_some(b'.')),
        encoding: None,
        skip: options.skip.map(|_| 0),
        ..options.clone()
    };
    let mut file = TextFile::open(text, Compression::None, &options, conventions)
        .map_err(|error| error.within(format!("sheet {}", words::quoted(name))))?;
    file.format = Format::Workbook;
    if has_fractions && decimal.is_none() {
        file.header.styles.iter_mut().zip(typed_styles(&cells)).for_each(|(own, typed)| *own = typed);
    }
    file.header.notes.extend((spread > 0).then(|| {
        format!("Filled with the number of a cell that is merged across columns: {}.", words::counted(spread, "cell"))
    }));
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

fn is_fraction(cell: &Data) -> bool {
    matches!(cell, Data::Float(value) if value.fract() != 0.0) || span_in_days(cell).is_some()
}

/// How each column writes the numbers that were typed as text. Those that are stored as numbers prove nothing of that,
/// but are written out with a point.
fn typed_styles(cells: &Range<Data>) -> Vec<Style> {
    let column = |column: usize| cells.rows().map(move |row| &row[column]);
    let typed = |own| column(own).filter_map(|cell| Some(cell.get_string()?.as_bytes())).take(1_000).collect();
    let styles = Style::of_columns(&Vec::from_iter((0..cells.width()).map(typed)), b'.');
    let with_point = |(own, style): (usize, Style)| match style.decimal != b'.' && column(own).any(is_fraction) {
        true => Style { decimal: b'.', settled: false },
        false => style,
    };
    styles.into_iter().enumerate().map(with_point).collect()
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

/// The rows after the first `skipped`.
fn sheet_as_text(cells: &Range<Data>, skipped: usize, has_decimal_commas: bool) -> io::Result<Vec<u8>> {
    let written =
        |number: f64| if has_decimal_commas { number.to_string().replace('.', ",") } else { number.to_string() };
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in cells.rows().skip(skipped) {
        writer.write_record(row.iter().map(|cell| match (cell, span_in_days(cell)) {
            (_, Some(number)) | (&Data::Float(number), _) => written(number),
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

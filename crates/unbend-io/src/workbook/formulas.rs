//! Formulas that were saved without being worked out.

use std::io::{Cursor, Read};

use calamine::{Data, Range};
use unbend::words;

/// Whether the workbook tells the program that opens it to work out every formula anew.
pub fn asks_to_be_calculated(bytes: &[u8]) -> bool {
    let settings = || {
        let mut text = String::new();
        zip::ZipArchive::new(Cursor::new(bytes))
            .ok()?
            .by_name("xl/workbook.xml")
            .ok()?
            .read_to_string(&mut text)
            .ok()
            .map(|_| text)
    };
    settings().is_some_and(|text| text.contains("fullCalcOnLoad=\"1\""))
}

/// XlsxWriter, which polars and pandas write with, saves 0 in place of each formula's value.
pub fn clear_placeholders(cells: &mut Range<Data>, formulas: &Range<String>) {
    let (top, left) = formulas.start().unwrap_or_default();
    let places: Vec<_> = formulas
        .used_cells()
        .map(|(row, column, _)| (top + row as u32, left + column as u32))
        .filter(|&place| cells.get_value(place).is_some())
        .collect();
    if places.iter().all(|&place| matches!(cells.get_value(place), Some(Data::Empty | Data::Float(0.0) | Data::Int(0))))
    {
        places.into_iter().for_each(|place| cells.set_value(place, Data::Empty));
    }
}

/// A program that writes formulas without working them out leaves their cells empty.
pub fn uncalculated_note(cells: &Range<Data>, formulas: &Range<String>) -> Option<String> {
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

//! Merged cells, whose value a workbook holds only in the first.

use std::io::{BufReader, Cursor};

use calamine::{Data, Dimensions, Range, Sheets};
use quick_xml::events::{BytesStart, Event};

use crate::errors::Failure;

/// The merged areas of the sheet called `name`, in a workbook that was opened from `bytes`.
pub fn areas(workbook: &mut Sheets<Cursor<&[u8]>>, bytes: &[u8], name: &str) -> Result<Vec<Dimensions>, Failure> {
    Ok(match workbook {
        Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(name)?,
        Sheets::Xlsb(book) => book.merge_cells_by_sheet_name(name)?,
        Sheets::Xls(book) => book.merge_cells_by_sheet_name(name)?,
        Sheets::Ods(_) => spanned(bytes, name)?,
    })
}

/// The library does not report OpenDocument's cells that span others.
fn spanned(bytes: &[u8], name: &str) -> Result<Vec<Dimensions>, Failure> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(archive.by_name("content.xml")?));
    let text = |tag: &BytesStart<'_>, key: &str| {
        let value = tag.try_get_attribute(key).ok()??.value;
        Some(quick_xml::escape::unescape(&value).ok()?.into_owned())
    };
    let count =
        |tag: &BytesStart<'_>, key: &str| text(tag, key).and_then(|count| count.parse().ok()).unwrap_or(1u32).max(1);
    let (mut areas, mut buffer, mut is_inside) = (Vec::new(), Vec::new(), false);
    let (mut row, mut next_row, mut column) = (0, 0u32, 0u32);
    loop {
        buffer.clear();
        let tag = match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Eof => return Ok(areas),
            _ => continue,
        };
        match tag.name().as_ref() {
            "table:table" => (is_inside, next_row) = (text(&tag, "table:name").is_some_and(|own| own == name), 0),
            "table:table-row" => {
                (row, column, next_row) =
                    (next_row, 0, next_row.saturating_add(count(&tag, "table:number-rows-repeated")))
            }
            "table:table-cell" | "table:covered-table-cell" if is_inside => {
                let [down, across] =
                    ["table:number-rows-spanned", "table:number-columns-spanned"].map(|key| count(&tag, key) - 1);
                let end = (row.saturating_add(down), column.saturating_add(across));
                areas.extend((end != (row, column)).then_some(Dimensions { start: (row, column), end }));
                column = column.saturating_add(count(&tag, "table:number-columns-repeated"));
            }
            _ => {}
        }
    }
}

/// Gives every cell of a merged area its value. In a row without numbers only its first column is filled, since a title
/// that is spread over the table is no row of it. It gives how many cells of other columns it filled with a number.
pub fn repeat(cells: &mut Range<Data>, &Dimensions { start, end }: &Dimensions) -> u64 {
    let (Some(value), Some((top, _)), Some(last)) = (cells.get_value(start).cloned(), cells.start(), cells.end())
    else {
        return 0;
    };
    let has_numbers = cells[(start.0 - top) as usize].iter().any(|cell| matches!(cell, Data::Float(_) | Data::Int(_)));
    let (bottom, right) = (end.0.min(last.0), if has_numbers { end.1.min(last.1) } else { start.1 });
    for row in start.0..=bottom {
        (start.1..=right).for_each(|column| cells.set_value((row, column), value.clone()));
    }
    let is_number = matches!(value, Data::Float(_) | Data::Int(_));
    u64::from(is_number) * (start.0..=bottom).count() as u64 * u64::from(right.saturating_sub(start.1))
}

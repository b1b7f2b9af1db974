//! A first look at some data: the shape of each column, and rows as they were read.

use serde::Serialize;

use super::columns::{ColumnSummary, Columns, described};
use crate::data::{Block, Column, Data, Kind, Moment, Request, Sample};
use crate::{Result, words};

/// The most bars that a column gets.
const BARS: usize = 16;

/// What was read, with the shape of each column.
#[derive(Clone, Debug)]
pub struct Preview {
    /// As [`columns`](crate::columns) gives them.
    pub columns: Columns,
    /// For each column, how many rows of a sample lie in each of its equal bins, or have each of its first levels.
    pub bars: Vec<Vec<u64>>,
    requests: Vec<Request>,
}

/// One row as it was read.
#[derive(Clone, Debug, Serialize)]
pub struct ExcerptRow {
    /// Its number, from 1.
    pub row: u64,
    /// Its cells, of which a missing one is `None`.
    pub cells: Vec<Option<String>>,
}

/// Each column's description and shape.
///
/// ```
/// let table = unbend::Table::new().numbers("x", &[3.0, f64::NAN, 1.0]).labels("g", ["b", "a", "b"]);
/// let preview = unbend::preview(&table.data())?;
/// assert_eq!(preview.bars[1], [1, 2]);
/// assert_eq!(unbend::excerpt(&table.data(), &preview, 2..3)?[0].cells, [None, Some("a".into())]);
/// # Ok::<(), unbend::Error>(())
/// ```
///
/// # Errors
/// If the data cannot be read.
pub fn preview(data: &Data<'_>) -> Result<Preview> {
    // The table is where a user finds a misshapen row, and leaves it out.
    let (strictly, data) = (data, &data.lenient());
    let (columns, requests) = described(strictly).or_else(|error| {
        let (mut columns, requests) = error.row().map_or(Err(error.clone()), |_| described(data))?;
        columns.notes.push(format!("At {}. A model must leave such rows out.", error.headline()));
        Ok::<_, crate::Error>((columns, requests))
    })?;
    let size = (200_000 / requests.len().max(1)).clamp(200, 5_000);
    let blocks = data.fold(&requests, &Sample::of(size, columns.rows))?;
    let bins = (blocks.iter().map(Block::len).sum::<usize>().isqrt() + 2).min(BARS);
    let bars = |(index, summary): (usize, &ColumnSummary)| {
        let range = summary.min.zip(summary.max);
        let mut counts = vec![0; if range.is_some() { bins } else { summary.levels.len().min(BARS) }];
        for (block, row) in blocks.iter().flat_map(|block| (0..block.len()).map(move |row| (block, row))) {
            let bar = match (&block.columns[index], range) {
                (Column::Numbers(values), Some((low, high))) if values[row].is_finite() => {
                    Some((((values[row] - low) / (high - low) * bins as f64) as usize).min(bins - 1))
                }
                (column, _) => {
                    summary.levels.iter().take(counts.len()).position(|level| column.label(row) == Some(level))
                }
            };
            bar.into_iter().for_each(|bar| counts[bar] += 1);
        }
        counts
    };
    Ok(Preview { bars: columns.columns.iter().enumerate().map(bars).collect(), columns, requests })
}

/// The rows of `data` with these `numbers`, read as their `preview` was. The rows after them are not read.
///
/// # Errors
/// If the data cannot be read, or are on a cluster.
pub fn excerpt(data: &Data<'_>, preview: &Preview, numbers: std::ops::Range<u64>) -> Result<Vec<ExcerptRow>> {
    let numbers = numbers.start..numbers.end.min(preview.columns.rows + 1);
    let (mut sample, mut rows) = (Sample::of(0, 1), Vec::new());
    sample.also = numbers.clone().collect();
    let outcome = crate::data::fold_locally(&data.lenient(), &preview.requests, &sample, &mut |blocks| {
        for block in &blocks {
            let cell = |row: usize, column: &Column<'_>, summary: &ColumnSummary| match column {
                Column::Absent => None,
                Column::Numbers(days) if summary.kind == Some(Kind::Date) => {
                    Some(Moment::at_days(days[row])?.to_string())
                }
                Column::Numbers(values) => (!values[row].is_nan()).then(|| words::number(values[row], 15)),
                _ => column.level(row),
            };
            let cells = |row| {
                block
                    .columns
                    .iter()
                    .zip(&preview.columns.columns)
                    .map(|(own, summary)| cell(row, own, summary))
                    .collect()
            };
            rows.extend((0..block.len()).map(|row| ExcerptRow { row: block.rows[row], cells: cells(row) }));
        }
        // An error is the way to stop a pass.
        if rows.len() < sample.also.len() { Ok(()) } else { Err(crate::Error::new("there are enough rows")) }
    });
    if rows.len() < sample.also.len() {
        outcome?;
    }
    Ok(rows)
}

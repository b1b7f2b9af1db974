//! Rows of results as a table that is printed while they stream.

use unbend::source::{Block, Column, Kind};

use crate::document::{UNDEFINED, cell};
use crate::text::{padded, printable};

/// Formats blocks of results. The columns' widths are set by the first block.
pub struct RowPrinter {
    names: Vec<String>,
    widths: Vec<usize>,
}

impl RowPrinter {
    /// A printer for blocks with these columns.
    pub fn new(columns: &[(String, Kind)]) -> Self {
        Self {
            names: std::iter::once("row".to_owned()).chain(columns.iter().map(|(name, _)| printable(name))).collect(),
            widths: Vec::new(),
        }
    }

    /// The lines of `block`, after the header if it is the first.
    pub fn lines(&mut self, block: &Block<'_>) -> String {
        let shown = |column: &Column<'_>, row: usize| match column.numbers().get(row) {
            Some(&value) => cell(Some(value).filter(|value| !value.is_nan()), 5),
            None => printable(column.label(row).unwrap_or(UNDEFINED)),
        };
        let cells = |(row, number): (usize, &u64)| {
            std::iter::once(number.to_string()).chain(block.columns.iter().map(|column| shown(column, row))).collect()
        };
        let mut lines: Vec<Vec<String>> = block.rows.iter().enumerate().map(cells).collect();
        if self.widths.is_empty() && !lines.is_empty() {
            lines.insert(0, self.names.clone());
            self.widths = (0..self.names.len())
                .map(|column| {
                    lines.iter().map(|cells| textwrap::core::display_width(&cells[column])).max().unwrap_or(0)
                })
                .collect();
        }
        lines
            .iter()
            .map(|cells| {
                cells
                    .iter()
                    .zip(&self.widths)
                    .map(|(cell, &width)| padded(cell, width + 1, false))
                    .collect::<Vec<_>>()
                    .join(" ")
                    + "\n"
            })
            .collect()
    }
}

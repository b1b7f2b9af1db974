//! Rows of results as a table that is printed while they stream.

use unbend::RowPlan;
use unbend::source::{Block, Column};

use crate::document::{UNDEFINED, cell};
use crate::text::{padded, printable};

/// Formats blocks of results. The columns' widths are set by the first block.
pub struct RowPrinter {
    names: Vec<String>,
    /// The columns that are printed, each with whether it is copied from the data.
    shown: Vec<(usize, bool)>,
    widths: Vec<usize>,
}

impl RowPrinter {
    /// A printer for the blocks of `plan`.
    pub fn new(plan: &RowPlan) -> Self {
        let (columns, kept) = (plan.columns(), plan.kept().count());
        let is_repeat =
            |column: usize| column >= kept && columns[column].0.starts_with("median") && plan.medians_are_means();
        let shown: Vec<_> =
            (0..columns.len()).filter(|&column| !is_repeat(column)).map(|column| (column, column < kept)).collect();
        let names = shown.iter().map(|&(column, _)| printable(&columns[column].0));
        Self { names: std::iter::once("row".to_owned()).chain(names).collect(), shown, widths: Vec::new() }
    }

    /// The lines of `block`, after the header if it is the first.
    pub fn lines(&mut self, block: &Block<'_>) -> String {
        let shown = |column: &Column<'_>, is_copied: bool, row: usize| match column.numbers().get(row) {
            Some(value) if is_copied && !value.is_nan() => value.to_string(),
            Some(&value) => cell(Some(value).filter(|value| !value.is_nan()), 5),
            None => printable(column.label(row).unwrap_or(UNDEFINED)),
        };
        let cells = |(row, number): (usize, &u64)| {
            std::iter::once(number.to_string())
                .chain(self.shown.iter().map(|&(column, is_copied)| shown(&block.columns[column], is_copied, row)))
                .collect()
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

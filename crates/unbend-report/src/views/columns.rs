//! The view of `columns`.

use unbend::results::{About, ColumnSummary, Columns};
use unbend::source::{Kind, Moment};
use unbend::words::{count, counted, list, range};

use super::{Invocation, View, notes};
use crate::document::{Document, UNDEFINED};

/// What a column holds, and its range or its levels.
pub(crate) fn described(column: &ColumnSummary) -> (&'static str, String) {
    match (column.kind, column.level_count) {
        (None, _) => ("unreadable", String::new()),
        (Some(Kind::Date), _) => {
            let ends =
                [column.min, column.max].into_iter().filter_map(|days| Some(Moment::at_days(days?)?.to_string()));
            ("date", ends.collect::<Vec<_>>().join(" to "))
        }
        (Some(Kind::Boolean), _) => ("boolean", list(&column.levels)),
        (Some(Kind::Number), None) if column.levels.is_empty() => {
            ("number", column.min.map_or(UNDEFINED.into(), |_| range([column.min, column.max], 6)))
        }
        (Some(kind), levels) => {
            let shown = column
                .levels
                .iter()
                .take(6)
                .map(|level| level.chars().take(24).collect())
                .collect::<Vec<String>>()
                .join(", ");
            let how_many = levels
                .map_or(if column.levels.is_empty() { "no levels" } else { "over 10,000 levels" }.into(), |levels| {
                    counted(levels, "level")
                });
            (
                if kind == Kind::Number { "number" } else { "text" },
                format!("{how_many}: {shown}{}", if column.levels.len() > 6 { ", …" } else { "" }),
            )
        }
    }
}

impl View for Columns {
    fn about(&self) -> Option<&About> {
        None
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        let rows = self.columns.iter().map(|column| {
            let (kind, values) = described(column);
            vec![
                if column.name.is_empty() { "(no name)".into() } else { column.name.clone() },
                kind.into(),
                count(column.missing),
                values,
            ]
        });
        document.heading(format!("{}, {}", counted(self.rows, "row"), counted(self.columns.len() as u64, "column")));
        document.table(&["column", "type", "missing", "range or levels"], 4, rows);
        notes(document, &self.notes, invocation);
    }
}

//! The data that are refused, since a fit to them would mislead.

use std::sync::Arc;

use super::least_squares;
use crate::data::{Block, Moment, twins};
use crate::design::{Design, Layout, Node};
use crate::fit::Regression;
use crate::linear::Stored;
use crate::moments::{Moments, PowerSums, RowValues, Summary, Totals};
use crate::numeric::Real;
use crate::{Error, Result, words};

/// The least-squares fit of a summary, unless it is refused. Any `rows` that are given may take the place of its bins.
pub fn checked<T: Real>(design: Design, summary: Summary<T>, rows: Option<&Block<'_>>) -> Result<Regression> {
    let layout = Layout::from_labels(&design, &summary.products.levels(&design))?;
    reject_identifiers(&design, &layout, summary.totals.rows)?;
    reject_twins(&design, &layout)?;
    let mut moments = Moments::new(&summary.products, &design, &layout);
    if let Some(rows) = rows.and_then(|rows| RowValues::new(&design, &layout, &moments.shift, rows)) {
        moments.bins = PowerSums::Rows(rows);
    }
    drop(summary.products);
    check_magnitudes(&design, &layout, &moments, &summary.totals)?;
    let columns = (0..layout.width).filter(|&column| moments.length(column) != 0.0).count();
    let regression =
        Regression::new(least_squares(design, Arc::new(layout), summary.totals, Stored::new(moments)), None);
    check_row_count(&regression, columns as u64).map(|()| regression)
}

/// A column of identifiers or dates would take up nearly every row, and leave a fit that looks perfect.
fn reject_identifiers(design: &Design, layout: &Layout, rows: u64) -> Result<()> {
    for (variable, levels) in design.variables.iter().zip(&layout.levels) {
        let count = levels.len() as u64;
        if variable.factor().is_some_and(|factor| !factor.declared && !factor.logical)
            && (count == rows && rows > 2 || count > 10 && 5 * count > 4 * rows)
        {
            let (name, example) = (&variable.label, &levels.labels()[0]);
            let hint = match Moment::is_written_in(example) {
                true => format!("these are dates: for a trend write days({name}), or else leave it out (`. - {name}`)"),
                false => format!(
                    "if these are identifiers, leave it out (`. - {name}`); if you mean a level for each, write \
                     factor({name})"
                ),
            };
            let message = format!(
                "{name} holds text with {} in {}, such as {}",
                words::counted(count, "distinct value"),
                words::counted(rows, "row"),
                words::quoted(example)
            );
            return Err(Error::new(message).with_hint(hint));
        }
    }
    Ok(())
}

/// Levels such as "Control" and "control" are usually one level typed two ways, but not always.
fn reject_twins(design: &Design, layout: &Layout) -> Result<()> {
    let undeclared = design
        .variables
        .iter()
        .zip(&layout.levels)
        .filter(|(variable, _)| variable.factor().is_some_and(|factor| !factor.declared));
    for (variable, all) in undeclared {
        let (name, levels) = (&variable.label, all.labels());
        if let Some(twins) = twins(levels) {
            return Err(Error::new(format!("{name} has levels that differ only in case: {twins}"))
                .with_hint(format!("write lower({name}) to merge them, or factor({name}) to keep them apart")));
        }
        let stopped =
            levels.iter().find(|level| level.strip_suffix(['.', ',']).is_some_and(|bare| all.find(bare).is_some()));
        if let Some(level) = stopped {
            return Err(Error::new(format!(
                "{name} has the level {} both with and without its last mark",
                words::quoted(level)
            ))
            .with_hint(format!("correct the cells, or write factor({name}) to keep the two apart")));
        }
    }
    Ok(())
}

/// Squares of values beyond about 1e±140 overflow, or vanish and make a column look aliased.
fn check_magnitudes<T: Real>(design: &Design, layout: &Layout, moments: &Moments<T>, totals: &Totals) -> Result<()> {
    let extreme = |size: f64| size != 0.0 && !(1e-140..1e140).contains(&size);
    let size = |span: &crate::numeric::Extent| if span.is_empty() { 0.0 } else { span.low.abs().max(span.high.abs()) };
    let plain =
        design.variables.iter().flat_map(|variable| variable.columns()).filter_map(|(label, node)| match node {
            Node::Column(input) => extreme(size(&totals.inputs[*input])).then(|| label.to_string()),
            _ => None,
        });
    let columns = (0..layout.width)
        .filter(|&column| extreme(moments.gram.get(column, column).rounded().sqrt()))
        .map(|column| layout.label(design, column));
    let response = (extreme(size(&totals.base))
        || !moments.extra.square.rounded().is_finite()
        || moments.extra.shift.abs() > 1e140)
        .then(|| design.response.label.to_string());
    match plain.chain(columns).chain(response).next() {
        Some(label) => {
            Err(Error::new(format!("the values of {label} lie beyond the limit of 1e-140 to 1e140 in size"))
                .with_hint("rescale them, or take logarithms"))
        }
        None => Ok(()),
    }
}

/// `columns` counts those that are not all zeros.
fn check_row_count(regression: &Regression, columns: u64) -> Result<()> {
    let (rows, rank) = (regression.totals.rows, regression.information.rank() as u64);
    let powers = regression.design.estimated_powers() as u64;
    let needed = if powers > 0 { rank + powers + 1 } else { 0 };
    if rows >= needed && (rows >= columns || rank < rows) {
        return Ok(());
    }
    let powers = if powers > 0 { format!(" and {}", words::counted(powers, "estimated power")) } else { String::new() };
    let (rows, wanted) = (words::counted(rows, "usable row"), words::counted(columns, "column"));
    Err(Error::new(format!("too few rows: {rows} for {wanted}{powers}"))
        .with_hint(format!("use fewer terms, or at least {} rows", words::count(needed.max(columns + 1)))))
}

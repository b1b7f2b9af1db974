//! Values that a user types for some columns.

use std::str::FromStr;

use crate::data::{Block, Column, Kind, LONG, Moment, Want};
use crate::design::{Input, Selection};
use crate::numeric::finite;
use crate::{Error, Result, limits, words};

/// Values for some columns, such as `x=1,g=a`.
///
/// ```
/// let typed: unbend::Point = "dose=2.5, `sex at birth`=\"female\"".parse()?;
/// assert_eq!(typed, unbend::Point::new().with("dose", 2.5).with("sex at birth", "female"));
/// # Ok::<(), unbend::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Point(Vec<(String, String)>);

impl Point {
    /// A point without values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a number or a level for `column`.
    #[must_use]
    pub fn with(mut self, column: &str, value: impl ToString) -> Self {
        self.0.push((column.to_owned(), value.to_string()));
        self
    }

    /// Each column with its value.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(column, value)| (column.as_str(), value.as_str()))
    }

    /// The point as `--at` takes it.
    pub fn written(&self) -> String {
        let quoted = |text: &str| {
            let is_plain = !text.contains([',', '=', '"', '\'', '`']) && text.trim() == text;
            let quote = ['"', '\'', '`'].into_iter().find(|&quote| !is_plain && !text.contains(quote));
            quote.map_or(text.to_owned(), |quote| format!("{quote}{text}{quote}"))
        };
        self.values()
            .map(|(column, value)| format!("{}={}", quoted(column), quoted(value)))
            .collect::<Vec<_>>()
            .join(",")
    }

    /// A point for each combination of some columns' values, with the first varying fastest.
    ///
    /// # Errors
    /// If a column has no value, or the points would be more than the limit.
    pub fn crossed(columns: &[(String, Vec<String>)]) -> Result<Vec<Self>> {
        let mut points = vec![Self::new()];
        for (name, values) in columns {
            match values.len() {
                0 => return Err(Error::new(format!("no value is given for {name}"))),
                count if count > limits::POINTS / points.len() => return Err(too_many_points()),
                _ => {}
            }
            points = values
                .iter()
                .flat_map(|value| points.iter().map(move |point| point.clone().with(name, value)))
                .collect();
        }
        Ok(points)
    }

    /// The points of a grid, whose numeric columns may be given as `from:to:step`.
    pub(crate) fn expanded(&self, selection: &Selection) -> Result<Vec<Self>> {
        let values = |((name, _), (input, value)): ((&str, &str), (usize, &str))| {
            let is_grid = selection.inputs[input].field.kind == Kind::Number && value.contains(':');
            Ok((name.to_owned(), if is_grid { steps(name, value)? } else { vec![value.to_owned()] }))
        };
        Self::crossed(&self.values().zip(self.bound(selection)?).map(values).collect::<Result<Vec<_>>>()?)
    }

    /// Each value with the index of its input.
    pub(crate) fn bound(&self, selection: &Selection) -> Result<Vec<(usize, &str)>> {
        let mut bound: Vec<(usize, &str)> = Vec::new();
        for (name, value) in self.values() {
            let input = selection.find(name)?;
            if bound.iter().any(|(other, _)| *other == input) {
                return Err(Error::new(format!("{name} is given two values in \"{self}\""))
                    .with_hint("repeat --at for each point"));
            }
            bound.push((input, value));
        }
        Ok(bound)
    }
}

fn too_many_points() -> Error {
    Error::new(format!("the grid has more than the limit of {} points", words::count(limits::POINTS as u64)))
}

/// The values of a column from one to another.
fn steps(name: &str, written: &str) -> Result<Vec<String>> {
    let number = |text: &str| text.trim().replace('−', "-").parse::<f64>().ok();
    let value_of = |part: &str| {
        part.split_once('/').map_or(number(part), |(top, bottom)| Some(number(top)? / number(bottom)?)).and_then(finite)
    };
    let parts: Option<Vec<f64>> = written.split(':').map(value_of).collect();
    let Some(&[from, to, step]) =
        parts.as_deref().filter(|parts| parts.len() == 3 && parts[2] != 0.0 && (parts[1] - parts[0]) / parts[2] >= 0.0)
    else {
        return Err(Error::new(format!("{} is no grid of values for {name}", words::quoted(written)))
            .with_hint(format!("write from:to:step, as in {name}=0:10:2, with a negative step to go down")));
    };
    let count = ((to - from) / step * (1.0 + 1e-10)).floor() + 1.0;
    if count > limits::POINTS as f64 {
        return Err(too_many_points());
    }
    // Rounding would otherwise show three steps of 0.1 as 0.30000000000000004.
    let decimals = (13.0 - from.abs().max(to.abs()).max(step.abs()).log10()).clamp(0.0, 300.0) as usize;
    let value = |index: usize| {
        format!("{:.decimals$}", from + index as f64 * step).parse().map_or(from, |value: f64| value + 0.0).to_string()
    };
    Ok((0..count as usize).map(value).collect())
}

/// A point is an object of its columns.
impl serde::Serialize for Point {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.values())
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(
            &self.values().map(|(column, value)| format!("{column} = {value}")).collect::<Vec<_>>().join(", "),
        )
    }
}

impl FromStr for Point {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut point, mut rest) = (Self::new(), text.trim());
        while !rest.is_empty() {
            let malformed = || {
                Error::new(format!("{} is not of the form column=value", words::quoted(rest)))
                    .with_hint("write x=1.5,g=a; quote a level that holds a comma")
            };
            let (name, after) =
                piece(rest, '=').filter(|(name, after)| !name.is_empty() && after.is_some()).ok_or_else(malformed)?;
            let (value, after) = piece(after.unwrap_or_default(), ',').ok_or_else(malformed)?;
            (point, rest) = (point.with(name, value), after.unwrap_or_default().trim());
        }
        Ok(point)
    }
}

/// The text up to `end`, without any quotes around it, and what follows `end` if it is there.
fn piece(text: &str, end: char) -> Option<(&str, Option<&str>)> {
    let text = text.trim_start();
    let Some(quote) = text.chars().next().filter(|first| "\"'`".contains(*first)) else {
        return Some(text.split_once(end).map_or((text.trim(), None), |(piece, rest)| (piece.trim(), Some(rest))));
    };
    let (inside, rest) = text[1..].split_once(quote)?;
    if rest.trim().is_empty() {
        Some((inside, None))
    } else {
        Some((inside, Some(rest.trim_start().strip_prefix(end)?)))
    }
}

/// A column that holds the typed `value` in each of `rows` rows.
pub fn column_for(input: &Input, value: &str, rows: usize) -> Result<Column<'static>> {
    let number = value.replace('−', "-").parse::<f64>().ok().filter(|number| number.is_finite());
    if matches!(input.want, Want::Days | Want::Instants) {
        let malformed =
            |_| Error::new(format!("{} needs a date such as 2024-03-01, not {}", input.name, words::quoted(value)));
        return Ok(Column::Numbers(
            vec![input.want.of_moment(Moment::read_period(value, None).map_err(malformed)?); rows].into(),
        ));
    }
    let is_level = input.want != Want::Numbers;
    if let Some(label) = input.field.label_coded(value).filter(|_| is_level) {
        return Ok(Column::repeated_label(label, rows));
    }
    Ok(match (input.field.kind, number) {
        (Kind::Number, Some(number)) if is_level && (input.want == Want::Spellings || number.abs() >= LONG) => {
            Column::repeated_label(value, rows)
        }
        (Kind::Number, Some(number)) => {
            let number = if is_level || input.is_discrete { input.field.as_level(number) } else { number };
            Column::Numbers(vec![number; rows].into())
        }
        (Kind::Number, None) if input.want == Want::Numbers => {
            return Err(Error::new(format!("{} needs a number, not {}", input.name, words::quoted(value))));
        }
        (Kind::Boolean, Some(number @ (0.0 | 1.0))) => Column::booleans(vec![Some(number == 1.0); rows]),
        (Kind::Boolean, _) if ["TRUE", "FALSE"].contains(&value.to_uppercase().as_str()) => {
            Column::repeated_label(&value.to_uppercase(), rows)
        }
        (Kind::Boolean, _) => {
            return Err(Error::new(format!("{} needs TRUE or FALSE, not {}", input.name, words::quoted(value))));
        }
        _ => Column::repeated_label(&input.tidying.apply(value), rows),
    })
}

/// One row that holds a fitted `level`. That of `factor(days(d))` is a number, where a date is what users type.
pub fn column_at_level(input: &Input, level: &str) -> Result<Column<'static>> {
    match level.parse() {
        Ok(days) if matches!(input.want, Want::Days | Want::Instants) => Ok(Column::Numbers(vec![days].into())),
        _ => column_for(input, level, 1),
    }
}

/// `rows` copies of a point as the row numbered `number`. Each of the `needed` inputs must have a value.
pub fn point_block(
    selection: &Selection,
    point: &Point,
    needed: &[usize],
    number: u64,
    rows: usize,
) -> Result<Block<'static>> {
    let mut block = Block { rows: vec![number; rows].into(), columns: vec![Column::Absent; selection.inputs.len()] };
    for (input, value) in point.bound(selection)? {
        block.columns[input] = column_for(&selection.inputs[input], value, rows)?;
    }
    let lacking: Vec<_> = needed
        .iter()
        .filter(|&&input| matches!(block.columns[input], Column::Absent))
        .map(|&input| &selection.inputs[input].name)
        .collect();
    match lacking.first() {
        None => Ok(block),
        Some(first) => Err(Error::new(format!("no value is given for {}", words::list(&lacking)))
            .with_hint(format!("give every predictor one, as in --at \"{first}=...\""))),
    }
}

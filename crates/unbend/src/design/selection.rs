//! Which columns are read and which rows are used.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Constants, Node, Robustness, Rules, Weights};
use crate::data::{Block, Column, Field, MISSING, Request, Storage, Tidying, Want, find_column};
use crate::formula::Operator;
use crate::numeric::kernels::{all_finite, extent};
use crate::{Error, Result, words};

/// How many rows there were, and what became of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowCounts {
    /// All the rows.
    pub read: u64,
    /// Those that the model was fitted to.
    pub used: u64,
    /// Those left out for a missing value.
    pub missing: u64,
    /// Those left out by the condition, by number, or for a weight of 0.
    pub excluded: u64,
}

impl std::ops::AddAssign for RowCounts {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.used += other.used;
        self.missing += other.missing;
        self.excluded += other.excluded;
    }
}

/// What became of the rows, and why.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub rows: RowCounts,
    /// How many rows lack each input.
    pub gaps: Vec<u64>,
    pub weightless: u64,
    /// How many rows the condition is undefined for.
    pub undefined: u64,
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.weightless += other.weightless;
        self.undefined += other.undefined;
        self.gaps.resize(self.gaps.len().max(other.gaps.len()), 0);
        self.gaps.iter_mut().zip(&other.gaps).for_each(|(gaps, more)| *gaps += more);
    }
}

/// A column that is read. Blocks hold the inputs in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    /// It is shared, since a selection is copied for each group and a field may list thousands of levels.
    pub field: Arc<Field>,
    pub want: Want,
    pub tidying: Tidying,
    /// Whether a row that lacks it is left out.
    pub required: bool,
    /// Whether the model compares its values or makes levels of them, so that a 32-bit 0.2 must equal any other.
    pub is_discrete: bool,
}

impl Input {
    fn request(&self) -> Request {
        let is_coded = match (&self.field.storage, self.want) {
            (Storage::Single, Want::Numbers) => self.is_discrete,
            (Storage::Single, want) => !want.is_numeric() && !want.is_copy(),
            (Storage::Labelled(_), want) => matches!(want, Want::Levels | Want::Spellings),
            _ => false,
        };
        let fitted = is_coded.then(|| self.field.clone());
        Request { name: self.name.clone(), want: self.want, tidying: self.tidying, fitted }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    pub inputs: Vec<Input>,
    /// The types that the formulas' meaning depends on, which may be those of columns that are not read.
    pub consulted: Arc<std::collections::BTreeMap<String, Field>>,
    pub condition: Option<Node>,
    /// In increasing order.
    pub dropped: Vec<u64>,
    /// The rows that a resistant fit has set aside, in increasing order.
    pub set_aside: Arc<[u64]>,
    pub weights: Option<Weights>,
    pub by: Option<usize>,
    pub robustness: Option<Robustness>,
    pub rules: Rules,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Used,
    Missing,
    Excluded,
}

impl Selection {
    /// The input that a user means by `name`.
    pub fn find(&self, name: &str) -> Result<usize> {
        // A column that the condition reads in a second way is meant as the model reads it, which comes first.
        let mut seen = foldhash::HashSet::default();
        let first: Vec<_> = (0..self.inputs.len()).filter(|&index| seen.insert(&self.inputs[index].name)).collect();
        let names: Vec<_> = first.iter().map(|&index| self.inputs[index].name.clone()).collect();
        Ok(first[find_column(&names, name).map_err(|error| error.within("among the columns that the model uses"))?])
    }

    pub fn columns(&self) -> Vec<Request> {
        self.inputs.iter().map(Input::request).collect()
    }

    /// Whether the one `row` is left out whatever the cells of its `unread` inputs hold.
    pub fn leaves_out(&self, row: &Block<'_>, unread: &dyn Fn(usize) -> bool) -> bool {
        match self.fates_by_choice(row)[0] {
            Fate::Used => false,
            Fate::Excluded => true,
            Fate::Missing => !self.condition.iter().flat_map(Node::inputs).any(unread),
        }
    }

    /// Sentences on the rows that were left out, and why.
    pub fn omissions(&self, tally: &Tally) -> Vec<String> {
        let left_out = |count: u64, why: String| {
            (count > 0).then(|| {
                format!("{} left out {why}.", words::counted(count, "row") + if count == 1 { " was" } else { " were" })
            })
        };
        let gaps = self
            .inputs
            .iter()
            .zip(&tally.gaps)
            .filter(|(_, gaps)| **gaps > 0)
            .map(|(input, gaps)| format!("{} in {}", words::count(*gaps), input.name));
        let undefined = (tally.undefined > 0)
            .then(|| format!("{} where the condition is undefined", words::count(tally.undefined)));
        let choices = [self.condition.as_ref().map(|_| "--where"), self.dropped.first().map(|_| "--drop-rows")];
        let sentences = [
            left_out(tally.rows.missing, format!("for missing values ({})", words::list(gaps.chain(undefined)))),
            left_out(
                tally.rows.excluded - tally.weightless,
                format!("by {}", words::list(choices.into_iter().flatten())),
            ),
            left_out(tally.weightless, "for a weight of 0".into()),
        ];
        let ranked = self.condition.iter().flat_map(Node::ranked_texts).map(|input| &self.inputs[input].name);
        let alphabetical = ranked
            .map(|name| format!("{name} has no order of levels, so the condition compares it alphabetically."))
            .take(1);
        sentences.into_iter().flatten().chain(alphabetical).collect()
    }

    /// One group, of the rows whose own is among `labels` if `inside`, and otherwise of the rest. With no labels it has
    /// every row.
    pub fn merging(&self, mut labels: Vec<String>, inside: bool) -> Self {
        labels.sort();
        let test = self.by.filter(|_| !labels.is_empty()).map(|by| Node::TextTest(by, Operator::In, labels));
        let test = test.map(|test| if inside { test } else { Node::Not(Box::new(test)) });
        let condition = self.condition.clone().into_iter().chain(test).reduce(|a, b| Node::binary(Operator::And, a, b));
        Self { condition, by: None, ..self.clone() }
    }

    /// The rows of `block` that are used.
    pub fn select<'a>(&self, block: &'a Block<'_>, tally: &mut Tally) -> Result<Block<'a>> {
        let weights = self.weights.as_ref().map(|weights| weights.of(block));
        let incomplete = |(input, column): (&Input, &Column<'_>)| match column {
            _ if !input.required => false,
            Column::Labels { codes, .. } => codes.contains(&MISSING),
            _ => !all_finite(column.numbers()),
        };
        let incomplete: Vec<_> = self.inputs.iter().zip(&block.columns).map(incomplete).collect();
        let rows = block.len() as u64;
        if self.condition.is_none()
            && self.dropped.is_empty()
            && self.set_aside.is_empty()
            && !incomplete.contains(&true)
            && weights.as_ref().is_none_or(|weights| extent(weights).low > 0.0 && all_finite(weights))
        {
            tally.rows += RowCounts { read: rows, used: rows, ..Default::default() };
            return Ok(block.borrowed());
        }
        let mut fates = self.fates_by_choice(block);
        tally.undefined += fates.iter().filter(|&&fate| fate == Fate::Missing).count() as u64;
        tally.gaps.resize(self.inputs.len(), 0);
        for input in (0..self.inputs.len()).filter(|&input| incomplete[input]) {
            for (row, fate) in fates.iter_mut().enumerate() {
                if block.columns[input].is_missing(row) && *fate != Fate::Excluded {
                    *fate = Fate::Missing;
                    tally.gaps[input] += 1;
                }
            }
        }
        for (fate, &weight) in fates.iter_mut().zip(weights.unwrap_or_default().iter()) {
            if weight == 0.0 && *fate == Fate::Used {
                *fate = Fate::Excluded;
                tally.weightless += 1;
            }
        }
        let count = |fate| fates.iter().filter(|&&other| other == fate).count() as u64;
        tally.rows += RowCounts {
            read: rows,
            used: count(Fate::Used),
            missing: count(Fate::Missing),
            excluded: count(Fate::Excluded),
        };
        let used = block.filter(|row| fates[row] == Fate::Used);
        self.check_values(&used, &incomplete).map(|()| used)
    }

    fn fates_by_choice(&self, block: &Block<'_>) -> Vec<Fate> {
        let fate = |&holds: &f64| match holds {
            0.0 => Fate::Excluded,
            _ if holds.is_nan() => Fate::Missing,
            _ => Fate::Used,
        };
        let mut fates = match &self.condition {
            Some(condition) => condition.evaluate::<f64>(block, &Constants::default()).iter().map(fate).collect(),
            None => vec![Fate::Used; block.len()],
        };
        for rows in [&self.dropped[..], &self.set_aside] {
            let within = |end: Option<&u64>, past| rows.partition_point(|row| *row < end.map_or(0, |end| end + past));
            for row in &rows[within(block.rows.first(), 0)..within(block.rows.last(), 1)] {
                block.rows.binary_search(row).into_iter().for_each(|row| fates[row] = Fate::Excluded);
            }
        }
        fates
    }

    fn check_values(&self, used: &Block<'_>, suspect: &[bool]) -> Result<()> {
        let fault = |message: String, row: usize| {
            let row = used.rows[row];
            Err(Error::new(message)
                .at_row(row)
                .with_hint(format!("correct the value, or leave the row out with --drop-rows {row}")))
        };
        for input in (0..suspect.len()).filter(|&input| suspect[input]) {
            if let Some(row) = used.columns[input].numbers().iter().position(|value| value.is_infinite()) {
                return fault(
                    format!("column {} holds an infinite value", words::quoted(&self.inputs[input].name)),
                    row,
                );
            }
        }
        let Some(weights) = &self.weights else { return Ok(()) };
        let values = weights.of(used);
        let Some(row) = values.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) else { return Ok(()) };
        let what = match values[row] {
            ..0.0 => "a negative",
            f64::INFINITY => "an infinite",
            _ => "an undefined",
        };
        fault(format!("{} gives {what} weight", words::quoted(&weights.label)), row)
    }
}

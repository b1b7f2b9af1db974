//! How each column of a table is written, which must be the same in whichever chunks and files it stands.

use std::sync::Mutex;

use foldhash::HashMap;
use unbend::source::key_of_number;
use unbend::{Error, Result, words};

use crate::blob::lock;

#[derive(Default)]
struct Written {
    /// The first spelling that was met of each number that is a level, or `None` where that was the level's own.
    spellings: HashMap<u64, Option<Box<[u8]>>>,
    /// The first percent or currency sign.
    unit: Option<char>,
    /// Whether the first lines of some file hold a percentage. That is known before any rows are read.
    starts_with_percentages: bool,
}

/// Those of each column, by its name.
#[derive(Default)]
pub struct Conventions(Mutex<HashMap<String, Written>>);

impl Conventions {
    fn of<T>(&self, column: &str, visit: impl FnOnce(&mut Written) -> T) -> T {
        let mut all = lock(&self.0);
        visit(if let Some(known) = all.get_mut(column) { known } else { all.entry(column.to_owned()).or_default() })
    }

    /// Remembers how a `number`, which is this `level`, is spelled, and returns any other spelling that it has had.
    pub fn other_spelling(&self, cell: &[u8], column: &str, number: f64, level: &str) -> Option<Box<[u8]>> {
        self.of(column, |Written { spellings, .. }| {
            let key = key_of_number(number);
            // Past the limit on levels a column is no factor, and only a condition reads it.
            if spellings.len() <= unbend::limits::LEVELS {
                spellings.entry(key).or_insert_with(|| (cell != level.as_bytes()).then(|| cell.into()));
            }
            let first = spellings.get(&key)?.as_deref().unwrap_or(level.as_bytes());
            (first != cell).then(|| first.into())
        })
    }

    /// The same for a unit.
    pub fn other_unit(&self, unit: char, column: &str) -> Option<char> {
        self.of(column, |own| Some(*own.unit.get_or_insert(unit)).filter(|&first| first != unit))
    }

    pub fn expect_percentages(&self, column: &str) {
        self.of(column, |own| own.starts_with_percentages = true);
    }

    pub fn has_percentages(&self, column: &str) -> bool {
        lock(&self.0).get(column).is_some_and(|own| own.starts_with_percentages)
    }

    /// Refuses the bare numbers that a file with types has in a column, if text has percentages in it.
    pub fn reject_bare_numbers(&self, column: &str) -> Result<()> {
        if !self.has_percentages(column) {
            return Ok(());
        }
        Err(Error::new(format!(
            "column {} holds bare numbers, and another file has percentages in it",
            words::quoted(column)
        ))
        .with_hint("write every value in the column with a percent sign, or none"))
    }
}

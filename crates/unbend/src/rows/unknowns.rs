//! Calibration of many rows: the value of a predictor that gives each one's response.

use serde::{Deserialize, Serialize};

use super::Outcomes;
use crate::data::{Block, Column};
use crate::numeric::finite;
use crate::predict::{Inversion, Predictor, Sought};
use crate::{Interval, Result};

/// The columns that are written after `row`.
pub const UNKNOWN_COLUMNS: [&str; 7] = ["reading", "value", "ci_low", "ci_high", "pi_low", "pi_high", "extrapolates"];

/// What one row's response says of the predictor.
#[derive(Clone, Debug, Serialize)]
pub struct Unknown {
    /// Its number among the new rows, from 1.
    pub row: u64,
    /// Its response.
    pub reading: Option<f64>,
    /// The value at which the median response is that, unless there is none or there are several.
    pub value: Option<f64>,
    /// The values at which the median could be the reading.
    pub ci: Option<Interval>,
    /// The values that could have given the reading, which is the interval for an unknown sample.
    pub pi: Option<Interval>,
    /// Whether the reading lies outside what the fitted range gives, or the point outside the fitted rows.
    pub extrapolates: Option<bool>,
}

impl Unknown {
    /// `value` gives each of [`UNKNOWN_COLUMNS`] by its index.
    pub(super) fn new(row: u64, value: &dyn Fn(usize) -> f64) -> Self {
        let interval = |low: usize| (!value(low).is_nan()).then(|| [finite(value(low)), finite(value(low + 1))]);
        let [reading, solution, flag] = [0, 1, 6].map(|column| finite(value(column)));
        Self {
            row,
            reading,
            value: solution,
            ci: interval(2),
            pi: interval(4),
            extrapolates: flag.map(|flag| flag != 0.0),
        }
    }
}

/// What a plan solves for.
#[derive(Serialize, Deserialize)]
pub struct Solving {
    pub sought: Sought,
    /// The inputs that have one value in all the rows, each with a one-row column of it.
    pub held: Vec<(usize, Column<'static>)>,
}

/// How many rows had each fate that needs a note.
#[derive(Default, Serialize, Deserialize)]
pub struct Unsolved {
    pub lacking: u64,
    pub outside: u64,
    pub unreached: u64,
    pub ambiguous: u64,
    pub without_pi: u64,
}

impl Unsolved {
    pub fn merge(&mut self, other: Self) {
        self.lacking += other.lacking;
        self.outside += other.outside;
        self.unreached += other.unreached;
        self.ambiguous += other.ambiguous;
        self.without_pi += other.without_pi;
    }

    /// Each count, with what so many rows have.
    pub fn notes(&self) -> [(u64, &'static str); 5] {
        [
            (
                self.lacking,
                "no solution, for a missing reading or predictor, or a combination that the data cannot estimate",
            ),
            (
                self.outside,
                "a reading outside the range of the fitted curve: the value extends the curve, where it is untested",
            ),
            (
                self.unreached,
                "no solution, for a reading outside the range of the fitted curve, which turns or levels off before \
                 it is reached",
            ),
            (
                self.ambiguous,
                "several solutions, and so none is given: the curve turns; --target lists them for one reading",
            ),
            (
                self.without_pi,
                "no interval for a reading, for lack of its weight, its variance or its number of trials",
            ),
        ]
    }
}

impl Solving {
    /// The values of [`UNKNOWN_COLUMNS`] for some rows.
    pub fn values(&self, predictor: &Predictor, block: &Block<'_>, outcomes: &mut Outcomes) -> Result<Vec<Vec<f64>>> {
        let (design, count, mut block) = (&predictor.means.evaluator.design, block.len(), block.borrowed());
        self.held.iter().for_each(|(input, column)| block.columns[*input] = column.gather(&vec![0; count]));
        let targets = design.response.original.evaluate::<f64>(&block, &design.constants);
        let inversion = Inversion { predictor, sought: self.sought, rows: &block, targets: &targets };
        let (mut found, mut columns) = (inversion.within_range()?, vec![vec![f64::NAN; count]; UNKNOWN_COLUMNS.len()]);
        let (mut solutions, tally) = (vec![0; count], &mut outcomes.unsolved);
        for &(row, value) in &found.solutions {
            solutions[row as usize] += 1;
            (columns[1][row as usize], columns[6][row as usize]) =
                (if solutions[row as usize] == 1 { value } else { f64::NAN }, 0.0);
        }
        let is_known = |row: usize| targets[row].is_finite() && !found.spans[row].is_empty();
        let outside: Vec<_> =
            (0..count).filter(|&row| solutions[row] == 0 && is_known(row)).map(|row| row as u32).collect();
        for (&row, value) in outside.iter().zip(inversion.beyond_range(&outside, &found)?) {
            (columns[1][row as usize], columns[6][row as usize]) = (finite(value).unwrap_or(f64::NAN), 1.0);
            *(if value.is_finite() { &mut tally.outside } else { &mut tally.unreached }) += 1;
        }
        tally.lacking += (0..count).filter(|&row| !is_known(row)).count() as u64 - found.unseen.rows;
        tally.ambiguous += solutions.iter().filter(|&&own| own > 1).count() as u64;
        let (rows, values): (Vec<_>, Vec<_>) =
            (0..).zip(columns[1].iter().copied()).filter(|(_, value)| !value.is_nan()).unzip();
        let (ends, beyond) = inversion.intervals(&rows, &values)?;
        for (item, row) in rows.into_iter().map(|row| row as usize).enumerate() {
            (0..4).for_each(|end| columns[2 + end][row] = ends[end][item]);
            tally.without_pi +=
                u64::from(ends[2][item].is_nan() && !predictor.means.family.as_ref().is_some_and(|own| own.is_binary));
            if beyond[item] && columns[6][row] == 0.0 {
                (columns[6][row], outcomes.extrapolating) = (1.0, outcomes.extrapolating + 1);
            }
        }
        outcomes.gaps.unseen.merge(std::mem::take(&mut found.unseen));
        columns[0] = targets.into_owned();
        Ok(columns)
    }
}

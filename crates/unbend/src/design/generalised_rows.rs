//! The responses of a generalised model in some rows, and which values those may hold.

use std::borrow::Cow;

use super::generalised::{Glm, Trials};
use super::rows::ResponseRows;
use super::{Design, Family};
use crate::data::Block;
use crate::numeric::Real;
use crate::numeric::kernels::{extent, map, zip};
use crate::{Error, Result, words};

/// Whether a count is whole but for the rounding of the arithmetic that made it.
pub fn is_whole(count: f64) -> bool {
    (count - (count + 0.5) as i64 as f64).abs() <= 1e-7 || count >= 4e15
}

impl Design {
    /// Each row's number of trials, if the formula gives them. It is NaN where the rows lack a column of theirs.
    pub fn trials_of<'a>(&self, block: &'a Block<'_>) -> Option<Cow<'a, [f64]>> {
        let trials = self.response.glm.as_ref()?.trials.as_ref()?;
        Some(match !block.has_all(&trials.inputs) {
            true => vec![f64::NAN; block.len()].into(),
            false => trials.node.evaluate(block, &self.constants),
        })
    }

    /// The responses, once they are known to suit the family. Their base is the link of a mean to start from.
    pub(super) fn generalised_rows<'a, T: Real>(&self, glm: &Glm, block: &'a Block<'_>) -> Result<ResponseRows<'a, T>> {
        let response = &self.response;
        if let Some(trials) = &glm.trials {
            self.check_trials(glm, trials, block)?;
        }
        let original = self.checked::<f64>(&response.original, block, &response.original_label, false)?;
        self.check_responses(glm, &original, block)?;
        let starts = match (glm.family, self.trials_of(block)) {
            (Family::Binomial, Some(trials)) => {
                zip(&original, &trials, |y, trials| (y * trials + 0.5) / (trials + 1.0))
            }
            (Family::Binomial, None) => map(&original, |y| 0.2 + 0.6 * y),
            _ => map(&original, |y| if y > 0.0 { y } else { 0.3 }),
        };
        Ok(ResponseRows { base: T::widen(response.fixed.at(&starts, &self.constants).into()), original })
    }

    fn check_responses(&self, glm: &Glm, responses: &[f64], block: &Block<'_>) -> Result<()> {
        let (range, y) = (extent(responses), &self.response.original_label);
        let first = |is_wrong: &dyn Fn(f64) -> bool| responses.iter().position(|&value| is_wrong(value));
        let (row, need, hint) = match glm.family {
            Family::Binomial if range.low < 0.0 || range.high > 1.0 => (
                first(&|value| !(0.0..=1.0).contains(&value)),
                "0 or 1, or a proportion",
                format!(
                    "name the event, as in binomial({y} == 2) or binomial({y} > 0), or give the trials: binomial({y}, \
                     n); for a percentage write binomial({y}/100)"
                ),
            ),
            _ if range.low < 0.0 => (
                first(&|value| value < 0.0),
                "a value that is not negative",
                format!("for a response of either sign use yeojohnson({y})"),
            ),
            Family::Gamma if range.low == 0.0 => (
                first(&|value| value == 0.0),
                "a positive value",
                format!("poisson({y}) takes any response that is not negative, whole or not"),
            ),
            Family::NegativeBinomial => (
                first(&|value| !is_whole(value)),
                "a whole count",
                format!("poisson({y}) takes any response that is not negative, whole or not"),
            ),
            _ => return Ok(()),
        };
        let Some(row) = row else { return Ok(()) };
        let message = format!("{} needs {need}, but {y} is {}", self.response.label, words::number(responses[row], 6));
        Err(Error::new(message).with_hint(hint).at_row(block.rows[row]))
    }

    fn check_trials(&self, glm: &Glm, trials: &Trials, block: &Block<'_>) -> Result<()> {
        let (y, n) = (&glm.subject, &trials.label);
        let (successes, counts) = (
            self.checked::<f64>(&trials.successes, block, y, false)?,
            self.checked::<f64>(&trials.node, block, n, false)?,
        );
        for ((&successes, &count), &row) in successes.iter().zip(counts.iter()).zip(block.rows.iter()) {
            let (need, hint) = match () {
                _ if successes < 0.0 || count < 0.0 => ("counts that are not negative", "correct the cell".into()),
                _ if successes > count => (
                    "no more successes than trials",
                    format!("the successes come first; if {n} counts the failures, write binomial({y}, {y} + {n})"),
                ),
                _ if count == 0.0 => ("at least one trial", format!("leave such rows out with --where \"{n} > 0\"")),
                _ if !is_whole(successes) || !is_whole(count) => {
                    ("whole counts", format!("if {y} is a proportion, write binomial({y}) with --weights \"{n}\""))
                }
                _ => continue,
            };
            let [successes, count] = [successes, count].map(|value| words::number(value, 6));
            let message = format!("{} needs {need}, but {y} is {successes} and {n} is {count}", self.response.label);
            return Err(Error::new(message).with_hint(hint).at_row(row));
        }
        Ok(())
    }
}

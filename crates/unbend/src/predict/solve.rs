//! Calibration: which value of a predictor gives a response.

use super::{Caveats, Inversion, Point};
use crate::inference::About;
use crate::numeric::{Extent, finite};
use crate::{Interval, Result, words};
use serde::Serialize;

/// A value of the predictor at which the median response is the target.
#[derive(Clone, Debug, Serialize)]
pub struct Solution {
    /// The predictor.
    pub variable: String,
    /// The values that the other predictors were held at.
    pub at: String,
    /// The solution, which lies within the fitted range.
    pub value: f64,
    /// The values around it at which the median could be the target.
    pub ci: Interval,
    /// The values around it at which one observed response could be the target, unless the model has weights and
    /// that response's is unknown.
    pub pi: Option<Interval>,
}

/// The values of a predictor that give a response.
#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    /// The formula, the rows and the notes, which say so if there is no solution or several.
    #[serde(flatten)]
    pub about: About,
    /// What the checks found, and what was done about it.
    #[serde(flatten)]
    pub caveats: Caveats,
    /// The response that was asked for.
    pub target: f64,
    /// How many readings that is the mean of.
    pub replicates: u64,
    /// Every solution within the predictor's fitted range.
    pub solutions: Vec<Solution>,
    /// Whether a solution without an interval for one response needs a note.
    #[serde(skip)]
    pub(crate) expects_intervals: bool,
}

impl Calibration {
    /// Adds what [`solve`] found over the `range` of the predictor `name` at a point, which notes name if it `matters`.
    pub(crate) fn add(
        &mut self,
        (found, medians): (Vec<Solution>, Extent),
        name: &str,
        range: Extent,
        point: &Point,
        matters: bool,
    ) {
        let at = if matters { format!(" at {point}") } else { String::new() };
        let has_errors = self.about.standard_errors.as_ref().is_none_or(|errors| errors.df.is_some());
        let is_inestimable = medians.is_empty();
        let [range, medians] = [range, medians].map(|span| words::range([Some(span.low), Some(span.high)], 6));
        self.about.notes.extend(match found.len() {
            0 if is_inestimable => {
                Some(format!("There is no solution{at}: the data cannot estimate the response there as {name} varies."))
            }
            0 => Some(format!(
                "There is no solution{at} in the fitted range of {name}, {range}, over which the {} runs from \
                 {medians}.",
                self.about.centre
            )),
            1 => None,
            count => Some(format!(
                "There are {count} solutions{at}: the fitted curve turns, and meets the target more than once."
            )),
        });
        if has_errors && self.expects_intervals && found.iter().any(|solution| solution.pi.is_none()) {
            self.about.notes.push(format!(
                "The weight or variance{at} is unknown, so there is no interval for one response. Give its columns \
                 with the point."
            ));
        }
        self.solutions.extend(found.into_iter().map(|solution| Solution { at: point.to_string(), ..solution }));
    }
}

/// Each solution for the one row of an `inversion`, and the span of the medians over the range.
pub fn solve(inversion: &Inversion<'_>) -> Result<(Vec<Solution>, Extent)> {
    let found = inversion.within_range()?;
    found.unseen.reject()?;
    let (rows, values): (Vec<_>, Vec<_>) = found.solutions.into_iter().unzip();
    let (ends, variable) = (
        inversion.intervals(&rows, &values)?.0,
        &inversion.predictor.means.evaluator.design.input_names[inversion.sought.input],
    );
    let solution = |(item, &value): (usize, &f64)| {
        let interval = |low: usize| [finite(ends[low][item]), finite(ends[low + 1][item])];
        Solution {
            variable: variable.spoken(),
            at: String::new(),
            value,
            ci: interval(0),
            pi: (!ends[2][item].is_nan()).then(|| interval(2)),
        }
    };
    Ok((values.iter().enumerate().map(solution).collect(), found.spans[0]))
}

//! Calibration: which value of a predictor gives a response.

use serde::Serialize;

use super::{Caveats, Point, Predictor};
use crate::data::{Block, Column};
use crate::fit::ascending;
use crate::inference::About;
use crate::numeric::Extent;
use crate::numeric::kernels::zip;
use crate::numeric::search::root;
use crate::{Interval, Result, words};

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
        let [range, medians] = [range, medians].map(|span| words::range([Some(span.low), Some(span.high)], 4));
        self.about.notes.extend(match found.len() {
            0 if is_inestimable => {
                Some(format!("There is no solution{at}: the data cannot estimate the response there as {name} varies."))
            }
            0 => Some(format!(
                "There is no solution{at} in the fitted range of {name}, {range}, over which the {} runs from {medians}.", self.about.centre
            )),
            1 => None,
            count => Some(format!(
                "There are {count} solutions{at}: the fitted curve turns, and meets the target more than once."
            )),
        });
        if has_errors && self.expects_intervals && found.iter().any(|solution| solution.pi.is_none()) {
            self.about.notes.push(format!("The weight or variance{at} is unknown, so there is no interval for one response. Give its columns with the point."));
        }
        self.solutions.extend(found.into_iter().map(|solution| Solution { at: point.to_string(), ..solution }));
    }
}

const STEPS: i32 = 512;

/// Each solution within `range`, and the span of the medians over the range.
///
/// `template` is one row that holds the other predictors.
pub fn solve(
    predictor: &Predictor,
    template: &Block<'_>,
    input: usize,
    range: Extent,
    target: f64,
) -> Result<(Vec<Solution>, Extent)> {
    // For each x: the median and the ends of its two intervals, less the target.
    let gaps = |xs: &[f64]| -> Result<[Vec<f64>; 5]> {
        let mut block = template.gather(&vec![0; xs.len()]);
        block.columns[input] = Column::Numbers(xs.to_vec().into());
        let spread = predictor.means.spread_of(&block);
        let spans = predictor.spans(&block, &spread)?;
        spans.gaps.unseen.clone().reject()?;
        let gap = |values: Vec<f64>| zip(&values, &spans.fits, |y, fit| (y - target).clamp(-1e300, 1e300) + 0.0 * fit);
        Ok(predictor.in_original_units(&spans, &spread).map(gap))
    };
    // An interval may reach past the fitted range, so the grid goes on for twice its width on either side.
    let xs: Vec<_> = (-2 * STEPS..=3 * STEPS).map(|step| range.along(f64::from(step) / f64::from(STEPS))).collect();
    let (grid, fitted) = (gaps(&xs)?, 2 * STEPS as usize..3 * STEPS as usize + 1);
    let refine = |function: &dyn Fn(&[Vec<f64>; 5], usize) -> f64, a: (f64, f64), b: usize| {
        root(
            |x| gaps(&[x]).map_or(f64::NAN, |gaps| function(&gaps, 0)),
            a,
            (xs[b], function(&grid, b)),
            1e-13 * range.width(),
        )
    };
    let (variable, mut solutions) = (predictor.means.evaluator.design.input_names[input].spoken(), Vec::new());
    for point in fitted.clone().filter(|&point| {
        grid[0][point] == 0.0 || (point + 1 < fitted.end && grid[0][point].signum() * grid[0][point + 1] < 0.0)
    }) {
        let value = refine(&|gaps, row| gaps[0][row], (xs[point], grid[0][point]), point + 1);
        let here = gaps(&[value])?;
        let interval = |low: usize| {
            // Positive where the target is outside the band.
            let outside = |gaps: &[Vec<f64>; 5], row: usize| {
                gaps[low][row].min(gaps[low + 1][row]).max(-gaps[low][row].max(gaps[low + 1][row]))
            };
            let end = |outward: &mut dyn Iterator<Item = usize>| {
                let mut inside = (value, outside(&here, 0));
                for point in outward.take_while(|&point| !grid[low][point].is_nan()) {
                    if outside(&grid, point) > 0.0 {
                        return if inside.1 < 0.0 { refine(&outside, inside, point) } else { inside.0 };
                    }
                    inside = (xs[point], outside(&grid, point));
                }
                f64::NAN
            };
            ascending(end(&mut (0..=point).rev()), end(&mut (point + 1..xs.len())))
        };
        solutions.push(Solution {
            variable: variable.clone(),
            at: String::new(),
            value,
            ci: interval(1),
            pi: (!here[3][0].is_nan()).then(|| interval(3)),
        });
    }
    let medians = crate::numeric::kernels::extent(&grid[0][fitted]);
    // A median that never moves meets its target everywhere, which singles out no value.
    solutions.retain(|_| medians.width() > 0.0);
    Ok((solutions, Extent { low: medians.low + target, high: medians.high + target }))
}

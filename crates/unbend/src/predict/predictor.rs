//! The median, the mean and their intervals for new rows.

use serde::{Deserialize, Serialize};

use super::smearing::Smearing;
use super::{ResidualSummary, Units};
use crate::data::Block;
use crate::design::{Node, Unseen};
use crate::fit::{Band, Dependencies, Evaluator, Regression, widened};
use crate::numeric::distributions::t_critical;
use crate::numeric::kernels::{defined, map, zip};
use crate::numeric::{Extent, finite};
use crate::{Interval, Result};

/// The columns that `predict` writes after `row`.
pub const PREDICTION_COLUMNS: [&str; 9] = [
    "median",
    "median_ci_low",
    "median_ci_high",
    "mean",
    "mean_ci_low",
    "mean_ci_high",
    "pi_low",
    "pi_high",
    "extrapolates",
];

/// What to expect at one point, in the original units. Everything is `None` where a predictor is missing or undefined, a level is
/// unseen, or the data cannot estimate the point.
#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    /// The point's number among those given, from 1.
    pub row: u64,
    /// The back-transformed fit: half of the responses lie below it.
    pub median: Option<f64>,
    /// The interval for the median.
    pub median_ci: Option<Interval>,
    /// Duan's smearing estimate of the mean.
    pub mean: Option<f64>,
    /// The interval for the mean.
    pub mean_ci: Option<Interval>,
    /// The interval for one new response, unless the model has weights and the point's is unknown.
    pub pi: Option<Interval>,
    /// Whether a predictor is outside its fitted range, or the combination lies further out than any fitted row.
    pub extrapolates: Option<bool>,
}

impl Prediction {
    /// `value` gives each of [`PREDICTION_COLUMNS`] by its index.
    pub(crate) fn new(row: u64, value: &dyn Fn(usize) -> f64) -> Self {
        let extrapolates = finite(value(8)).map(|flag| flag != 0.0);
        let interval = |low: usize| [finite(value(low)), finite(value(low + 1))];
        // An interval that is unknown, or that lies wholly beyond the scale's range, is not one without bounds.
        let bounded = |low: usize| {
            let ends = [value(low), value(low + 1)];
            (ends[0].is_finite() || ends[1].is_finite() || ends[0] < ends[1]).then(|| interval(low))
        };
        let mean = finite(value(3));
        Self {
            row,
            median: finite(value(0)),
            median_ci: bounded(1),
            mean,
            mean_ci: mean.and(bounded(4)),
            pi: bounded(6),
            extrapolates,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Predictor {
    pub evaluator: Evaluator,
    pub units: Units,
    band: Band,
    smearing: Smearing,
    critical: f64,
    /// The fitted range of each numeric predictor.
    ranges: Vec<(usize, Extent)>,
    largest_leverage: f64,
    dependencies: Dependencies,
}

/// Working values for each row: the fit, and the ends of the median's and the prediction intervals.
pub struct Spans {
    pub fits: Vec<f64>,
    pub median: [Vec<f64>; 2],
    pub observation: [Vec<f64>; 2],
    beyond: Vec<bool>,
    pub gaps: Gaps,
}

/// Why some rows lack a prediction, or a part of one.
#[derive(Clone, Default)]
pub struct Gaps {
    pub unseen: Unseen,
    /// How many rows the data cannot estimate.
    pub inestimable: u64,
    /// How many rows have a fit, but not the weight that the model needs.
    pub weightless: u64,
}

impl Predictor {
    pub fn new(regression: &Regression, summary: &ResidualSummary, level: f64) -> Result<Self> {
        let Regression { design, totals, .. } = regression;
        let units = Units::of(regression)?;
        let observed = units.scale.apply(&[totals.base.low, totals.base.high]);
        let only_levels = |input: usize| {
            design
                .variables
                .iter()
                .filter(|v| v.inputs.contains(&input))
                .all(|v| v.factor().is_some_and(|f| f.of == Node::Column(input)))
        };
        let numeric = |input: &usize| {
            !totals.inputs[*input].is_empty()
                && (!only_levels(*input) || design.offsets.iter().any(|offset| offset.inputs.contains(input)))
        };
        Ok(Self {
            evaluator: regression.evaluator(),
            band: Band::new(regression, level, if totals.rows > 20_000 { 8 } else { 24 }),
            smearing: Smearing::new(
                units.clone(),
                &summary.residuals.atoms(),
                Extent { low: observed[0], high: observed[1] },
            ),
            critical: t_critical(level, regression.free_error_df()),
            ranges: design
                .predictors()
                .into_iter()
                .filter(numeric)
                .map(|input| (input, totals.inputs[input]))
                .collect(),
            largest_leverage: summary.largest_leverage,
            dependencies: Dependencies::of(regression),
            units,
        })
    }

    /// The new rows' weights, if the model has any. One that is unknown is NaN.
    pub fn weights(&self, block: &Block<'_>) -> Option<Vec<f64>> {
        self.evaluator.design.weights.as_ref().map(|weights| weights.of_new(block))
    }

    /// `weights` are those of the new observations, if the model has any.
    pub fn spans(&self, block: &Block<'_>, weights: Option<&[f64]>) -> Result<Spans> {
        let (evaluator, home) = (&self.evaluator, self.units.scale);
        let estimates: Vec<_> =
            std::iter::once(&evaluator.estimate).chain(self.band.nodes.iter().map(|(estimate, _)| estimate)).collect();
        let mut projected = evaluator.project(block, &estimates, true)?;
        let all_fits = defined(&projected.fits.remove(0));
        let count = |fits: &[f64]| fits.iter().filter(|fit| !fit.is_nan()).count() as u64;
        let (defined_rows, fits) = (count(&all_fits), self.dependencies.screen(&projected.coded, all_fits));
        let lacks_weight = |(weight, fit): &(&f64, &f64)| weight.is_nan() && !fit.is_nan();
        let gaps = Gaps {
            unseen: std::mem::take(&mut projected.unseen),
            inestimable: defined_rows - count(&fits),
            weightless: weights.unwrap_or_default().iter().zip(&fits).filter(lacks_weight).count() as u64,
        };
        let neighbour = |other: &Evaluator| {
            Ok(home.at_logs(&other.estimate.scale.logs(&other.project(block, &[&other.estimate], false)?.fits[0])))
        };
        let neighbours = self.band.neighbours.iter().map(neighbour).collect::<Result<Vec<_>>>()?;
        let variances = self.band.left_of(std::mem::take(&mut projected.variances), &projected.coded);
        let ends = |variances: Vec<f64>| {
            let errors = map(&variances, f64::sqrt);
            [-1.0, 1.0].map(|side| {
                undefined_with(
                    &errors,
                    &widened(&fits, self.band.end(home, &projected.fits, &errors, side), &neighbours, side),
                )
            })
        };
        let observation = ends(weights.map_or_else(
            || map(&variances, |variance| variance + 1.0),
            |weights| zip(&variances, weights, |variance, weight| variance + 1.0 / weight),
        ));
        let (median, leverages) = (ends(variances), &projected.leverages);
        let mut beyond: Vec<_> =
            leverages.iter().map(|&leverage| leverage > self.largest_leverage * (1.0 + 1e-9)).collect();
        for &(input, range) in &self.ranges {
            beyond
                .iter_mut()
                .zip(block.columns[input].numbers())
                .for_each(|(beyond, &value)| *beyond |= !range.holds(value));
        }
        Ok(Spans { fits, median, observation, beyond, gaps })
    }

    /// The medians and the means alone.
    pub fn centres(&self, block: &Block<'_>) -> Result<[Vec<f64>; 2]> {
        let fits = self.evaluator.project(block, &[&self.evaluator.estimate], false)?.fits.remove(0);
        Ok([self.units.original(&fits), self.smearing.means(&fits, self.weights(block).as_deref())])
    }

    /// The values of [`PREDICTION_COLUMNS`]. An undefined one is NaN, and an unbounded one infinite.
    pub fn predict(&self, block: &Block<'_>) -> Result<([Vec<f64>; 9], Gaps)> {
        let weights = self.weights(block);
        let weights = weights.as_deref();
        let Spans { fits, median, observation, beyond, gaps } = self.spans(block, weights)?;
        let where_fitted = |values: Vec<f64>| undefined_with(&fits, &values);
        let ordered = |[a, b]: [Vec<f64>; 2]| {
            [zip(&a, &b, |a, b| if a > b { b } else { a }), zip(&a, &b, |a, b| if a > b { a } else { b })]
                .map(where_fitted)
        };
        let added = map(&self.smearing.variances(&fits, weights), |variance| self.critical * variance.sqrt());
        let mean_end = |side: usize| {
            let (sign, reach) = ([-1.0, 1.0][side], zip(&median[side], &fits, |end, fit| end - fit));
            let reach = zip(&reach, &added, |reach, added| (reach * reach + added * added).sqrt());
            self.smearing.means(&zip(&fits, &reach, |fit, reach| fit + sign * reach), weights)
        };
        let mean = defined(&self.smearing.means(&fits, weights));
        let rising = self.units.inverse.is_increasing();
        // Where smearing fails at an end, the mean there has run off to the side that the end lies on.
        let mean_ends = [0, 1].map(|side| {
            let limit = if (side == 1) == rising { f64::INFINITY } else { f64::NEG_INFINITY };
            zip(&mean_end(side), &mean, |end, mean| {
                if mean.is_nan() {
                    mean
                } else if end.is_nan() && self.critical.is_finite() {
                    limit
                } else {
                    end
                }
            })
        });
        let [mean_low, mean_high] = ordered(mean_ends);
        let [median_low, median_high] = ordered([0, 1].map(|side| self.units.original(&median[side])));
        let [low, high] = ordered(observation.map(|ends| self.units.original(&ends)));
        let extrapolates = where_fitted(beyond.into_iter().map(f64::from).collect());
        let median = where_fitted(self.units.original(&fits));
        Ok(([median, median_low, median_high, mean, mean_low, mean_high, low, high, extrapolates], gaps))
    }
}

/// `values`, with NaN wherever `others` has it.
fn undefined_with(others: &[f64], values: &[f64]) -> Vec<f64> {
    zip(values, others, |value, other| if other.is_nan() { other } else { value })
}

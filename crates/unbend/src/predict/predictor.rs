//! The median, the mean and their intervals for new rows.

use serde::{Deserialize, Serialize};

use super::smearing::Smearing;
use super::{Band, Surveyed, Units, widened};
use crate::data::Block;
use crate::design::Node;
use crate::model::{Alias, Regression, Scorer};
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

/// What to expect at one point, in the original units. Everything is `None` where a predictor is missing or undefined.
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
    /// The interval for one new response.
    pub pi: Option<Interval>,
    /// Whether a predictor is outside its fitted range, or the combination lies further out than any fitted row.
    pub extrapolates: Option<bool>,
}

impl Prediction {
    /// `value` gives each of [`PREDICTION_COLUMNS`] by its index.
    pub(crate) fn new(row: u64, value: &dyn Fn(usize) -> f64) -> Self {
        let extrapolates = finite(value(8)).map(|flag| flag != 0.0);
        let interval = |low: usize| [finite(value(low)), finite(value(low + 1))];
        // An interval that lies wholly beyond the scale's range is not one without bounds.
        let bounded = |low: usize| {
            extrapolates.filter(|_| value(low).is_finite() || value(low) != value(low + 1)).map(|_| interval(low))
        };
        let mean = finite(value(3));
        Self {
            row,
            median: finite(value(0)),
            median_ci: bounded(1),
            mean,
            mean_ci: mean.map(|_| interval(4)),
            pi: bounded(6),
            extrapolates,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Predictor {
    pub scorer: Scorer,
    pub units: Units,
    band: Band,
    smearing: Smearing,
    critical: f64,
    /// The fitted range of each numeric predictor.
    ranges: Vec<(usize, Extent)>,
    largest_leverage: f64,
    /// Each aliased column, with the size of its values. A row that breaks the dependency is beyond the data.
    aliases: Vec<(Alias, f64)>,
}

/// Working values for each row: the fit, and the ends of the median's and the prediction intervals.
pub struct Spans {
    pub fits: Vec<f64>,
    pub median: [Vec<f64>; 2],
    pub observation: [Vec<f64>; 2],
    beyond: Vec<bool>,
}

impl Predictor {
    pub fn new(regression: &Regression, surveyed: &Surveyed, level: f64) -> Result<Self> {
        let Regression { design, totals, solver, .. } = regression;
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
        let size = |column: usize| {
            (solver.column_spread(column).1 / solver.weight()).sqrt() + 1e-6 * solver.shift()[column].abs()
        };
        Ok(Self {
            scorer: regression.scorer(),
            band: Band::new(regression, level, if totals.rows > 20_000 { 8 } else { 24 }),
            smearing: Smearing::new(
                units.clone(),
                &surveyed.residuals.atoms(),
                Extent { low: observed[0], high: observed[1] },
            ),
            critical: t_critical(level, regression.free_df()),
            ranges: design
                .predictors()
                .into_iter()
                .filter(numeric)
                .map(|input| (input, totals.inputs[input]))
                .collect(),
            largest_leverage: surveyed.largest_leverage,
            aliases: solver.aliases().iter().map(|alias| (alias.clone(), size(alias.column))).collect(),
            units,
        })
    }

    /// The new rows' own weights, if they bring any.
    pub fn weights<'a>(&self, block: &'a Block<'_>) -> Option<&'a [f64]> {
        self.scorer.design.weights.map(|input| block.columns[input].numbers()).filter(|weights| !weights.is_empty())
    }

    /// `weights` are those of the new observations, if they have their own.
    pub fn spans(&self, block: &Block<'_>, weights: Option<&[f64]>) -> Result<Spans> {
        let (scorer, home) = (&self.scorer, self.units.scale);
        let estimates: Vec<_> =
            std::iter::once(&scorer.estimate).chain(self.band.nodes.iter().map(|(estimate, _)| estimate)).collect();
        let mut projected = scorer.project(block, &estimates, true)?;
        let fits = defined(&projected.fits.remove(0));
        let neighbour = |other: &Scorer| {
            Ok(home.at_logs(&other.estimate.scale.logs(&other.project(block, &[&other.estimate], false)?.fits[0])))
        };
        let neighbours = self.band.neighbours.iter().map(neighbour).collect::<Result<Vec<_>>>()?;
        let leverages = map(&projected.leverages, |leverage| leverage.max(0.0));
        let ends = |roots: Vec<f64>| {
            [-1.0, 1.0]
                .map(|side| widened(&fits, self.band.end(home, &projected.fits, &roots, side), &neighbours, side))
        };
        let median = ends(map(&leverages, f64::sqrt));
        let observation = ends(match weights {
            Some(weights) => zip(&leverages, weights, |leverage, weight| {
                (leverage + if weight.is_nan() { 1.0 } else { 1.0 / weight }).sqrt()
            }),
            None => map(&leverages, |leverage| (leverage + 1.0).sqrt()),
        });
        let mut beyond: Vec<_> =
            leverages.iter().map(|&leverage| leverage > self.largest_leverage * (1.0 + 1e-9)).collect();
        for &(input, range) in &self.ranges {
            beyond
                .iter_mut()
                .zip(block.columns[input].numbers())
                .for_each(|(beyond, &value)| *beyond |= !range.holds(value));
        }
        // A row that keeps every dependency also keeps this sum of them, and one that breaks any is all but sure to
        // break it.
        if !self.aliases.is_empty() {
            let mut direction = vec![0.0; scorer.layout.width];
            for (index, (alias, size)) in self.aliases.iter().enumerate() {
                let share = (2.0 + index as f64).sqrt() / if *size > 0.0 { *size } else { 1.0 };
                direction[alias.column] += share;
                alias.combination.iter().for_each(|&(column, multiplier)| direction[column] -= share * multiplier);
            }
            beyond
                .iter_mut()
                .zip(projected.coded.times(|column| direction[column]))
                .for_each(|(beyond, breach)| *beyond |= breach.abs() > 1e-6);
        }
        Ok(Spans { fits, median, observation, beyond })
    }

    /// The medians and the means alone.
    pub fn centres(&self, block: &Block<'_>) -> Result<[Vec<f64>; 2]> {
        let fits = self.scorer.project(block, &[&self.scorer.estimate], false)?.fits.remove(0);
        Ok([self.units.original(&fits), self.smearing.means(&fits, self.weights(block))])
    }

    /// The values of [`PREDICTION_COLUMNS`]. An undefined one is NaN, and an unbounded one infinite.
    pub fn predict(&self, block: &Block<'_>, weights: Option<&[f64]>) -> Result<[Vec<f64>; 9]> {
        let Spans { fits, median, observation, beyond } = self.spans(block, weights)?;
        let where_fitted = |values: Vec<f64>| zip(&values, &fits, |value, fit| if fit.is_nan() { fit } else { value });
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
        Ok([
            where_fitted(self.units.original(&fits)),
            median_low,
            median_high,
            mean,
            mean_low,
            mean_high,
            low,
            high,
            extrapolates,
        ])
    }
}

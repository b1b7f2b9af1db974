//! The median, the mean and their intervals for new rows.

use std::f64::consts::LN_2;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::smearing::Smeared;
use super::{Distribution, Means, NewResponse, RowSpread};
use crate::data::Block;
use crate::design::{Coded, Family, Link, Node, Unseen};
use crate::fit::{Band, Dependencies, Estimate, Evaluator, Projected, Regression, quadratic, widened};
use crate::moments::Bordered;
use crate::numeric::distributions::t_critical;
use crate::numeric::elementary::{exp, ln};
use crate::numeric::kernels::{add_to, defined, each, map, zip};
use crate::numeric::{Dd, Extent, finite};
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

/// What to expect at one point, in the original units. Everything is `None` where a predictor is missing or undefined,
/// a level is unseen, or the data cannot estimate the point.
#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    /// The point's number among those given, from 1.
    pub row: u64,
    /// The back-transformed fit: half of the responses lie below it. A generalised model has none.
    pub median: Option<f64>,
    /// The interval for the median.
    pub median_ci: Option<Interval>,
    /// Duan's smearing estimate of the mean, or a generalised model's own.
    pub mean: Option<f64>,
    /// The interval for the mean.
    pub mean_ci: Option<Interval>,
    /// The interval for one new response, unless the model has weights or trials and the point's are unknown. A single
    /// trial has none.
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
    pub means: Means,
    pub band: Band,
    /// The covariance of the correction's coefficients, with their critical value.
    correction: Option<(Arc<Bordered<Dd>>, f64)>,
    critical: f64,
    level: f64,
    /// The fitted range of each numeric predictor.
    ranges: Vec<(usize, Extent)>,
    largest_leverage: f64,
    dependencies: Dependencies,
    /// Whether the rows that break those are separated from the rest.
    pub has_limits: bool,
}

/// An interval around a fit.
#[derive(Clone, Copy, PartialEq)]
pub enum Around {
    Median,
    Response,
}

/// Working values for each row: the fit, and the ends of the median's and the prediction intervals.
pub struct Spans {
    pub fits: Vec<f64>,
    pub median: [Vec<f64>; 2],
    observation: [Vec<f64>; 2],
    coded: Coded<f64>,
    /// The variance of each log-variance beside a typical one, if there is a spread.
    spread_variances: Option<Vec<f64>>,
    /// The variance of each row's correction, where the rows are averages, which the covariance's entries cannot
    /// serve.
    pub correction_variances: Option<Vec<f64>>,
    pub beyond: Vec<bool>,
    pub gaps: Gaps,
}

/// Why some rows lack a prediction, or a part of one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Gaps {
    pub unseen: Unseen,
    /// How many rows the data cannot estimate.
    pub inestimable: u64,
    /// How many lie where the response never varied, so that their fits are not finite.
    pub separated: u64,
    /// How many rows have a fit, but not the weight that the model needs.
    pub weightless: u64,
    /// How many lack their number of trials.
    pub trialless: u64,
    /// How many have a fit below 0, for a response that cannot be.
    pub negative: u64,
    /// How many have a fit at which the link gives no finite mean.
    pub unlinked: u64,
}

impl Gaps {
    pub fn merge(&mut self, other: Self) {
        self.unseen.merge(other.unseen);
        self.inestimable += other.inestimable;
        self.separated += other.separated;
        self.weightless += other.weightless;
        self.trialless += other.trialless;
        self.negative += other.negative;
        self.unlinked += other.unlinked;
    }
}

impl Predictor {
    pub fn new(regression: &Regression, distribution: &Distribution, level: f64) -> Result<Self> {
        let Regression { design, totals, .. } = regression;
        let only_levels = |input: usize| {
            design
                .all_variables()
                .filter(|v| v.inputs.contains(&input))
                .all(|v| v.factor().is_some_and(|f| f.of == Node::Column(input)))
        };
        let numeric = |input: &usize| {
            !totals.inputs[*input].is_empty()
                && (!only_levels(*input) || design.offsets.iter().any(|offset| offset.inputs.contains(input)))
        };
        Ok(Self {
            means: Means::new(regression, distribution)?,
            band: Band::new(regression, level, if totals.rows > 20_000 { 8 } else { 24 }),
            correction: distribution
                .correction
                .as_ref()
                .map(|own| (own.sandwich.entries.clone(), t_critical(level, own.sandwich.df()))),
            critical: t_critical(level, regression.free_error_df()),
            level,
            ranges: design
                .all_predictors()
                .into_iter()
                .filter(numeric)
                .map(|input| (input, totals.inputs[input]))
                .collect(),
            largest_leverage: distribution.residuals.largest_leverage,
            dependencies: Dependencies::of(regression),
            has_limits: regression.has_limits(),
        })
    }

    /// The `values` of some rows, with NaN for those that the data cannot estimate.
    pub fn screen(&self, coded: &Coded<f64>, values: Vec<f64>) -> Vec<f64> {
        self.dependencies.screen(coded, values)
    }

    /// The best estimate, and then that of each of the band's nodes.
    pub fn estimates(&self) -> Vec<&Estimate> {
        std::iter::once(&self.means.evaluator.estimate)
            .chain(self.band.nodes.iter().map(|(estimate, _)| estimate))
            .collect()
    }

    pub fn spans(&self, block: &Block<'_>, spread: &RowSpread) -> Result<Spans> {
        let (projected, neighbours) = self.project(block)?;
        Ok(self.spans_of(self.beyond(block, &projected.leverages), projected, &neighbours, spread))
    }

    /// Some rows under [`Self::estimates`], and their fits under the band's neighbours.
    fn project(&self, block: &Block<'_>) -> Result<(Projected, Vec<Vec<f64>>)> {
        let neighbour = |other: &Evaluator| Ok(other.project(block, &[&other.estimate], false)?.fits.remove(0));
        let neighbours = self.band.neighbours.iter().map(neighbour).collect::<Result<_>>()?;
        Ok((self.means.evaluator.project(block, &self.estimates(), true)?, neighbours))
    }

    /// The ends of one interval alone, in the original units. They are NaN where a row has no fit.
    pub fn limits(&self, block: &Block<'_>, spread: &RowSpread, around: Around) -> Result<[Vec<f64>; 2]> {
        let (mut projected, neighbours) = self.project(block)?;
        let fits = self.screen(&projected.coded, defined(&projected.fits.remove(0)));
        let mut variances = self.band.left_of(projected.variances, &projected.coded);
        let family = self.means.family.as_ref().filter(|_| around == Around::Response);
        if around == Around::Response && family.is_none() {
            add_to(
                &mut variances,
                &self.error_variances(fits.len(), spread, self.means.spread_variances(spread, true).as_deref()),
            );
        }
        let ends = self.ends(&fits, &projected.fits, &neighbours, &variances);
        let ends = ordered(ends.map(|ends| self.means.units.original(&ends)));
        let ends = match family {
            Some(family) => self.of_family(family, self.means.units.original(&fits), &ends, spread),
            None => ends,
        };
        Ok(ends.map(|ends| undefined_with(&fits, &ends)))
    }

    /// The working ends of the intervals around some `fits`, which have these values at the band's nodes and under its
    /// neighbours.
    fn ends(&self, fits: &[f64], at_nodes: &[Vec<f64>], neighbours: &[Vec<f64>], variances: &[f64]) -> [Vec<f64>; 2] {
        let (home, errors) = (self.means.units.scale, map(variances, f64::sqrt));
        let neighbours = self.band.neighbours.iter().zip(neighbours);
        let neighbours: Vec<_> =
            neighbours.map(|(other, fits)| home.at_logs(&other.estimate.scale.logs(fits))).collect();
        [-1.0, 1.0].map(|side| {
            undefined_with(&errors, &widened(fits, self.band.end(home, at_nodes, &errors, side), &neighbours, side))
        })
    }

    /// The ends of a family's prediction intervals, given its `means` and the ends of theirs.
    fn of_family(
        &self,
        family: &NewResponse,
        means: Vec<f64>,
        ends: &[Vec<f64>; 2],
        spread: &RowSpread,
    ) -> [Vec<f64>; 2] {
        let limited = |values: Vec<f64>| self.means.units.limited(values);
        family.intervals(&limited(means), &ends.clone().map(limited), spread.weights.as_deref(), self.level)
    }

    /// [`Self::spans`] for rows that are `projected` under [`Self::estimates`], and have these fits under the band's
    /// `neighbours`.
    pub fn spans_of(
        &self,
        beyond: Vec<bool>,
        mut projected: Projected,
        neighbours: &[Vec<f64>],
        spread: &RowSpread,
    ) -> Spans {
        let weights = spread.weights.as_deref();
        let all_fits = defined(&projected.fits.remove(0));
        let count = |fits: &[f64]| fits.iter().filter(|fit| !fit.is_nan()).count() as u64;
        let (defined_rows, fits) = (count(&all_fits), self.screen(&projected.coded, all_fits));
        let lacks_weight = |(weight, fit): &(&f64, &f64)| weight.is_nan() && !fit.is_nan();
        let lacking = weights.unwrap_or_default().iter().zip(&fits).filter(lacks_weight).count() as u64;
        let has_trials = self.means.family.as_ref().is_some_and(|own| own.conditional.family == Family::Binomial);
        let gaps = Gaps {
            unseen: std::mem::take(&mut projected.unseen),
            inestimable: if self.has_limits { 0 } else { defined_rows - count(&fits) },
            separated: if self.has_limits { defined_rows - count(&fits) } else { 0 },
            weightless: if has_trials { 0 } else { lacking },
            trialless: if has_trials { lacking } else { 0 },
            ..Gaps::default()
        };
        let variances = self.band.left_of(std::mem::take(&mut projected.variances), &projected.coded);
        let ends = |variances: Vec<f64>| self.ends(&fits, &projected.fits, neighbours, &variances);
        let spread_variances = self.means.spread_variances(spread, true);
        let observation = if self.means.family.is_some() {
            Default::default()
        } else {
            ends(zip(
                &variances,
                &self.error_variances(fits.len(), spread, spread_variances.as_deref()),
                |fit, error| fit + error,
            ))
        };
        let median = ends(variances);
        Spans {
            fits,
            median,
            observation,
            coded: projected.coded,
            spread_variances,
            correction_variances: None,
            beyond,
            gaps,
        }
    }

    /// In the original units: the back-transformed fits, the ends of their intervals, and those of the prediction
    /// intervals.
    pub fn in_original_units(&self, spans: &Spans, spread: &RowSpread) -> [Vec<f64>; 5] {
        let units = &self.means.units;
        let (centres, ends) =
            (units.original(&spans.fits), ordered(spans.median.each_ref().map(|ends| units.original(ends))));
        let [lowest, highest] = match &self.means.family {
            Some(family) => self.of_family(family, centres.clone(), &ends, spread),
            None => ordered(spans.observation.each_ref().map(|ends| units.original(ends))),
        };
        let [low, high] = ends;
        [centres, low, high, lowest, highest]
    }

    /// The fitted range of a numeric predictor.
    pub fn range_of(&self, input: usize) -> Extent {
        self.ranges.iter().find(|(own, _)| *own == input).map(|(_, range)| *range).unwrap_or_default()
    }

    /// Whether each row lies beyond the fitted ones.
    pub fn beyond(&self, block: &Block<'_>, leverages: &[f64]) -> Vec<bool> {
        let mut beyond: Vec<_> =
            leverages.iter().map(|&leverage| leverage > self.largest_leverage * (1.0 + 1e-9)).collect();
        for &(input, range) in &self.ranges {
            beyond
                .iter_mut()
                .zip(block.columns[input].numbers())
                .for_each(|(beyond, &value)| *beyond |= !value.is_nan() && !range.holds(value));
        }
        beyond
    }

    /// The variance over σ² that a prediction interval gives each row's error. The weights of a formula are taken as
    /// known, as the textbooks do. A spread that was found unasked has fewer degrees of freedom than σ, and t grows
    /// by about this.
    pub fn error_variances(&self, rows: usize, spread: &RowSpread, spread_variances: Option<&[f64]>) -> Vec<f64> {
        let Some(weights) = &spread.weights else { return vec![1.0; rows] };
        let growth = (self.critical.powi(2) + 1.0) / 4.0;
        match spread_variances.filter(|_| self.means.evaluator.design.spread.is_none()) {
            Some(variances) => {
                zip(weights, variances, |weight, variance| (1.0 + growth * variance * (1.0 + variance)) / weight)
            }
            None => map(weights, f64::recip),
        }
    }

    /// The medians and the means alone.
    pub fn centres(&self, block: &Block<'_>) -> Result<[Vec<f64>; 2]> {
        let rows = self.means.fitted(block)?;
        Ok([self.means.units.original(&rows.fits), self.means.at(&rows.fits, &rows.coded, &rows.spread)])
    }

    /// The values of [`PREDICTION_COLUMNS`]. An undefined one is NaN, and an unbounded one infinite.
    pub fn predict(&self, block: &Block<'_>) -> Result<([Vec<f64>; 9], Gaps)> {
        let spread = self.means.spread_of(block);
        Ok(self.predict_from(self.spans(block, &spread)?, spread))
    }

    pub fn predict_from(&self, spans: Spans, spread: RowSpread) -> ([Vec<f64>; 9], Gaps) {
        let units = &self.means.units;
        let shown = |values: Vec<f64>| undefined_with(&spans.fits, &units.limited(values));
        let own = self.in_original_units(&spans, &spread);
        let link = self.means.family.as_ref().map(|family| family.conditional.link);
        let signed = if link == Some(Link::Sqrt) { &spans.fits } else { &own[0] };
        let negative = signed
            .iter()
            .filter(|&&value| units.is_never_negative && value < 0.0 && link != Some(Link::Inverse))
            .count() as u64;
        let is_unlinked = |(centre, fit): &(&f64, &f64)| {
            link.is_some() && !fit.is_nan() && (!centre.is_finite() || link == Some(Link::Inverse) && **fit <= 0.0)
        };
        let unlinked = own[0].iter().zip(&spans.fits).filter(is_unlinked).count() as u64;
        let [centre, centre_low, centre_high, low, high] = own.map(shown);
        let [median, median_low, median_high, mean, mean_low, mean_high] = if self.means.family.is_some() {
            let none = || vec![f64::NAN; spans.fits.len()];
            [none(), none(), none(), defined(&centre), centre_low, centre_high]
        } else {
            let mean = defined(&self.means.at(&spans.fits, &spans.coded, &spread));
            let [mean_low, mean_high] = ordered(self.mean_ends(&spans, &spread, &mean)).map(shown);
            [centre, centre_low, centre_high, units.limited(mean), mean_low, mean_high]
        };
        let extrapolates =
            undefined_with(&spans.fits, &spans.beyond.iter().copied().map(f64::from).collect::<Vec<_>>());
        (
            [median, median_low, median_high, mean, mean_low, mean_high, low, high, extrapolates],
            Gaps { negative, unlinked, ..spans.gaps },
        )
    }

    /// The ends of the intervals of `means`: the means at the ends of the median's, once those are widened for the
    /// sample of residuals and for the spread.
    fn mean_ends(&self, spans: &Spans, spread: &RowSpread, means: &[f64]) -> [Vec<f64>; 2] {
        let (Spans { fits, median, coded, .. }, smearing, weights) =
            (spans, &self.means.smearing, spread.weights.as_deref());
        let sampling = |bends: &[f64], weights: Option<&[f64]>| {
            map(&smearing.sampling_variances(bends, weights), |own| own * self.means.design_effect)
        };
        let added = match spans.spread_variances.as_ref().filter(|_| !self.means.units.is_linear()) {
            None => {
                // The intervals of saved models rest on weights that are rounded to a quarter of an octave here.
                let nearest =
                    weights.map(|weights| each!(weights, |weight| exp(LN_2 / 4.0 * (4.0 / LN_2 * ln(weight)).round())));
                sampling(&smearing.at([Smeared::Bend], fits, nearest.as_deref())[0], nearest.as_deref())
            }
            Some(variances) => {
                let [bends, slopes, stretches] =
                    smearing.at([Smeared::Bend, Smeared::Slope, Smeared::Stretch], fits, weights);
                let moves = zip(&stretches, &slopes, |stretch, slope| (stretch / slope).powi(2).max(0.0));
                zip(
                    &sampling(&bends, weights),
                    &zip(&moves, variances, |moved, variance| moved * variance.max(0.0)),
                    |own, more| own + more,
                )
            }
        };
        let ends = [0, 1].map(|side| {
            let (sign, reach) = ([-1.0, 1.0][side], zip(&median[side], fits, |end, fit| end - fit));
            let reach =
                zip(&reach, &added, |reach, added| (reach * reach + self.critical * self.critical * added).sqrt());
            let ends = self.means.at(&zip(fits, &reach, |fit, reach| fit + sign * reach), coded, spread);
            // Where smearing fails at an end, the mean there has run off to the side that the end lies on.
            let limit = if self.means.units.inverse.is_increasing() { sign } else { -sign } * f64::INFINITY;
            undefined_with(
                means,
                &map(&ends, |end| if end.is_nan() && self.critical.is_finite() { limit } else { end }),
            )
        });
        let Some((tilt, (covariance, critical))) = self.means.tilt.as_ref().zip(self.correction.as_ref()) else {
            return ends;
        };
        // The correction's own interval is nearly always the wider. The other still serves a level of a few rows.
        let variances = spans.correction_variances.clone().unwrap_or_else(|| quadratic(coded, covariance));
        let (errors, [low, high]) = (map(&variances, |variance| variance.max(0.0).sqrt()), ordered(ends));
        [(-1.0, low), (1.0, high)].map(|(sign, ends)| {
            let own = tilt.moved(means, &map(&errors, |error| sign * critical * error));
            zip(&ends, &own, |end, own| if sign * own > sign * end { own } else { end })
        })
    }
}

/// Two ends for each row, the lower first.
fn ordered([a, b]: [Vec<f64>; 2]) -> [Vec<f64>; 2] {
    [zip(&a, &b, |a, b| if a > b { b } else { a }), zip(&a, &b, |a, b| if a > b { a } else { b })]
}

/// `values`, with NaN wherever `others` has it.
fn undefined_with(others: &[f64], values: &[f64]) -> Vec<f64> {
    zip(values, others, |value, other| if other.is_nan() { other } else { value })
}

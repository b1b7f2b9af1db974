//! The rows that are drawn, evaluated, and the predictors as they appear in plots.

use super::smoother::smooth;
use super::{Axis, Dot, Scatter};
use crate::data::{Block, Column, Dictionary, Sample, level_order};
use crate::design::{Selection, split_by_level};
use crate::fit::{Evaluated, Evaluator, Regression};
use crate::numeric::Ordered;
use crate::{Result, words};

/// All of a regression's rows or, if they are many, a sample and the unusual ones.
pub struct Drawn<'a> {
    pub regression: &'a Regression,
    pub evaluator: Evaluator,
    pub block: Block<'static>,
    pub evaluated: Evaluated,
    /// Whether chance chose each row. The others would distort a smoother or a histogram.
    pub random: Vec<bool>,
    pub unusual: Vec<u64>,
    pub predictors: Vec<Covariate>,
    /// The columns that only `variance()` reads.
    pub of_variance: Vec<Covariate>,
}

/// A column that the right side reads.
pub struct Covariate {
    pub input: usize,
    pub axis: Axis,
    /// Each row's value, or the place of its level. That is NaN for a level too rare to be drawn.
    pub places: Vec<f64>,
    /// A row that has each level.
    pub examples: Vec<u32>,
    /// A row that has the median, or the commonest level.
    pub typical: u32,
}

impl<'a> Drawn<'a> {
    /// `blocks` are what `sample` gave.
    pub fn new(
        regression: &'a Regression,
        selection: &Selection,
        sample: Sample,
        blocks: &[Block<'_>],
    ) -> Result<Self> {
        let (block, evaluator) = (Block::concatenate(blocks), regression.evaluator());
        let evaluated = evaluator.evaluate(&block)?;
        let covariate = |input| Covariate::new(regression, selection, &block, input);
        Ok(Self {
            regression,
            random: block.rows.iter().map(|&row| sample.draws(row)).collect(),
            predictors: regression.design.predictors().into_iter().map(covariate).collect(),
            of_variance: regression
                .design
                .all_predictors()
                .into_iter()
                .skip(regression.design.predictors().len())
                .map(covariate)
                .collect(),
            unusual: sample.also,
            evaluator,
            block,
            evaluated,
        })
    }

    /// The predictors that get plots of their own.
    pub fn plotted(&self) -> &[Covariate] {
        &self.predictors[..self.predictors.len().min(40)]
    }

    /// Sentences on what is not drawn.
    pub fn omissions(&self) -> Vec<String> {
        let predictors = (self.plotted().len() < self.predictors.len())
            .then(|| format!("Only the first {} predictors have plots of their own.", self.plotted().len()));
        let crowded = self.plotted().iter().filter(|covariate| covariate.places.iter().any(|place| place.is_nan()));
        let levels = crowded.map(|Covariate { axis, .. }| {
            format!("Only the {} commonest levels of {} are drawn.", axis.levels.len(), axis.label)
        });
        predictors.into_iter().chain(levels).collect()
    }

    /// The indices of about `size` of the rows that chance chose.
    pub fn thinned(&self, size: usize) -> Vec<u32> {
        let rows = self.regression.totals.rows;
        let sample = Sample::of(size, rows);
        let is_kept = |&index: &usize| self.random[index] && sample.draws(self.block.rows[index]);
        (0..self.block.len()).filter(is_kept).map(|index| index as u32).collect()
    }

    /// The rows that have a place on both axes. `curve` gives each one's curve by its index.
    pub fn dots(&self, x: &[f64], y: &[f64], curve: impl Fn(usize) -> usize) -> Vec<Dot> {
        let dot = |index: usize| Dot { row: self.block.rows[index], x: x[index], y: y[index], curve: curve(index) };
        (0..x.len()).map(dot).filter(|dot| dot.x.is_finite() && dot.y.is_finite()).collect()
    }

    /// The rows with a smoother through them.
    pub fn smoothed(&self, (axis, x): (Axis, &[f64]), (label, y): (&str, &[f64])) -> Scatter {
        let counts = |&index: &usize| self.random[index] && (x[index] + y[index]).is_finite();
        let smoother = match axis.levels.is_empty() {
            true => smooth((0..x.len()).filter(counts).map(|index| [x[index], y[index]]).collect()),
            false => Vec::new(),
        };
        Scatter { x: axis, y: label.into(), dots: self.dots(x, y, |_| 0), smoother, ..Scatter::default() }
    }

    /// The response as the coefficients know it, with any estimated power written in.
    pub fn response_label(&self) -> String {
        let response = &self.regression.design.response;
        match response.family.filter(|_| response.estimates_lambda() || response.glm.is_some()) {
            Some(family) => {
                format!("{}({}, {})", family.name(), response.fixed_label, words::number(self.regression.lambda(), 3))
            }
            None if response.glm.is_some() => response.fixed_label.to_string(),
            None => response.label.to_string(),
        }
    }
}

impl Covariate {
    fn new(regression: &Regression, selection: &Selection, block: &Block<'_>, input: usize) -> Self {
        const MOST_LEVELS: usize = 16;
        let (column, label) = (&block.columns[input], selection.inputs[input].name.clone());
        let mut variables = regression.design.variables.iter().filter(|variable| variable.inputs.contains(&input));
        let is_factor = variables.any(|variable| variable.factor().is_some_and(|factor| !factor.logical));
        let (values, range) = (column.numbers(), regression.totals.inputs[input]);
        // An indicator that is coded as a number reads better as two groups.
        let is_indicator = values.iter().all(|&value| value == range.low || value == range.high);
        let is_date = regression.design.dates.contains(&input);
        if is_date || matches!(column, Column::Numbers(_)) && !is_factor && !is_indicator {
            let label = if is_date { format!("{label} (days since 1970)") } else { label };
            let (axis, typical) = (Axis::quantity(&label), quantile_row(values, 0.5));
            return Self { input, axis, places: values.to_vec(), examples: Vec::new(), typical };
        }
        let mut labels = Dictionary::default();
        let (rows, _) = split_by_level(column, &mut labels);
        let mut order = level_order(labels.labels(), &selection.inputs[input].field.order);
        let mut commonest: Vec<_> = order.iter().copied().filter(|&code| !rows[code].is_empty()).collect();
        commonest.order_by_key(|&code| std::cmp::Reverse(rows[code].len()));
        commonest.truncate(MOST_LEVELS);
        order.retain(|code| commonest.contains(code));
        let mut places = vec![f64::NAN; block.len()];
        for (place, &code) in order.iter().enumerate() {
            rows[code].iter().for_each(|&row| places[row as usize] = place as f64);
        }
        Self {
            input,
            axis: Axis { label, levels: order.iter().map(|&code| labels.labels()[code].clone()).collect() },
            places,
            examples: order.iter().map(|&code| rows[code][0]).collect(),
            typical: commonest.first().map_or(0, |&code| rows[code][0]),
        }
    }

    pub fn is_numeric(&self) -> bool {
        self.axis.levels.is_empty()
    }

    /// Its value in the row with this index, as `name = value`.
    pub fn setting(&self, row: u32) -> String {
        let place = self.places[row as usize];
        let value = self.axis.levels.get(place as usize).cloned().unwrap_or_else(|| words::number(place, 4));
        format!("{} = {value}", self.axis.label)
    }
}

impl Axis {
    pub(super) fn quantity(label: &str) -> Self {
        Self { label: label.into(), levels: Vec::new() }
    }
}

/// The index of the value that a `share` of `values` lie below.
pub fn quantile_row(values: &[f64], share: f64) -> u32 {
    let mut rows: Vec<_> = (0..values.len() as u32).collect();
    let rank = (share * (values.len() - 1) as f64).round() as usize;
    *rows.select_nth_unstable_by(rank, |&a, &b| values[a as usize].total_cmp(&values[b as usize])).1
}

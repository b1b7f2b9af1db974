//! The best settings of a fit's predictors. The fit is a sum over sets of predictors that share no term, so each set is
//! searched by itself.

use serde::Serialize;
use serde_json::{Map, Value};

use super::climb::{Summit, summit};
use crate::data::{Block, Column, Want};
use crate::design::Selection;
use crate::effects::{check_level, example_row, levels};
use crate::fit::Regression;
use crate::inference::About;
use crate::predict::{Caveats, Point, Prediction, Predictor, column_at_level};
use crate::{Error, Result, limits, words};

/// Which way is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// The highest response.
    Max,
    /// The lowest.
    Min,
}

impl std::str::FromStr for Goal {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "max" => Ok(Self::Max),
            "min" => Ok(Self::Min),
            _ => Err(Error::new(format!("the best is \"max\" or \"min\", not {}", words::quoted(name)))),
        }
    }
}

/// The settings with the best median response, and what to expect there.
#[derive(Clone, Debug, Serialize)]
pub struct Best {
    /// The formula, the rows and the notes.
    #[serde(flatten)]
    pub about: About,
    /// What the checks found, and what was done about it.
    #[serde(flatten)]
    pub caveats: Caveats,
    /// The settings.
    pub best: BestSettings,
    /// The one prediction at them.
    pub predictions: [Prediction; 1],
}

/// Where the fit is best.
#[derive(Clone, Debug, Serialize)]
pub struct BestSettings {
    /// Which way is better.
    pub goal: Goal,
    /// Each predictor's number or level, with those that were held.
    pub at: Map<String, Value>,
    /// Whether every numeric predictor that was free lies inside its range, as at a true peak.
    pub interior: bool,
    /// Those that lie at an end of it instead.
    pub edges: Vec<String>,
    /// The same in words.
    pub sentence: String,
}

pub struct Search<'a> {
    pub regression: &'a Regression,
    pub selection: &'a Selection,
    pub predictor: &'a Predictor,
    pub goal: Goal,
}

impl Search<'_> {
    /// The one row that holds the best settings, given those that `point` holds.
    pub fn best(&self, point: &Point, notes: &mut Vec<String>) -> Result<(Block<'static>, BestSettings)> {
        let Self { regression, selection, goal, .. } = *self;
        let (design, example) = (&regression.design, example_row(regression, selection));
        let mut row = crate::predict::point_block(selection, point, &[], 1, 1)?;
        let (held, mut free): (Vec<_>, Vec<_>) =
            design.predictors().into_iter().partition(|&input| row.columns[input].len() > 0);
        held.iter().try_for_each(|&input| check_level(regression, selection, input, &row.columns[input]))?;
        for &input in &free {
            let (own, is_offset) =
                (&selection.inputs[input], design.variables.iter().all(|variable| !variable.inputs.contains(&input)));
            if is_offset
                || levels(regression, selection, input).map_or(own.want != Want::Numbers, |levels| levels.is_empty())
            {
                let message = format!(
                    "{} is no setting that could be searched: it is an offset, a date, or text that is only compared",
                    own.name
                );
                return Err(Error::new(message).with_hint(format!("hold it, as in --at \"{}=...\"", own.name)));
            }
            row.columns[input] = example.columns[input].clone();
        }
        if free.is_empty() {
            return Err(Error::new("no predictor is left free to be chosen"));
        }
        self.refuse_a_mixture()?;
        let mut is_certain = true;
        for inputs in self.linked(&free) {
            is_certain &= self.improve(&mut row, &inputs)?;
        }
        notes.extend((!is_certain).then(|| {
            "The surface is no quadratic, or is a very large one, so this is the best of many climbs and not proved \
             the best of all."
                .into()
        }));

        let is_numeric = |input: usize| {
            levels(regression, selection, input).is_none() && selection.inputs[input].want == Want::Numbers
        };
        let value =
            |input: usize| match point.values().find(|(name, _)| selection.find(name).is_ok_and(|own| own == input)) {
                _ if is_numeric(input) => Value::from(row.columns[input].numbers()[0]),
                Some((_, typed)) => typed.into(),
                None => row.columns[input].level(0).into(),
            };
        let name = |&input: &usize| selection.inputs[input].name.clone();
        let setting = |input: &usize| {
            let own = value(*input);
            format!(
                "{} = {}",
                name(input),
                own.as_f64().map_or(own.as_str().unwrap_or_default().to_owned(), |own| words::number(own, 5))
            )
        };
        let (settings, held) = (
            words::list(free.iter().map(setting)),
            if held.is_empty() {
                String::new()
            } else {
                format!("With {}, the", words::list(held.iter().map(setting)))
            },
        );
        free.retain(|&input| is_numeric(input) && regression.totals.inputs[input].width() > 0.0);
        let is_at_edge = |&&input: &&usize| {
            let range = regression.totals.inputs[input];
            [range.low, range.high].contains(&row.columns[input].numbers()[0])
        };
        let edges: Vec<_> = free.iter().filter(is_at_edge).map(name).collect();
        let (extreme, shape) = if goal == Goal::Max { ("highest", "peak") } else { ("lowest", "trough") };
        let mut level = Vec::new();
        for input in &free {
            level.extend(self.is_level_along(&row, *input)?.then(|| name(input)));
        }
        let is_bounded = self.predictor.centres(&row)?[0][0].is_finite();
        let standing = match edges.len() {
            _ if !is_bounded => " The fit leaves the range of the transformation there, so the response has no bound \
                                 and the model does not suit such settings."
                .into(),
            _ if !level.is_empty() => {
                format!(" The fit is level along {} there, so other values do as well.", words::list(&level))
            }
            _ if free.is_empty() => String::new(),
            0 => format!(" That is a true {shape}, inside the fitted ranges."),
            _ => format!(
                " That is at the edge of the fitted range of {}, so a better setting may lie beyond it.",
                words::list(&edges)
            ),
        };
        let sentence = format!(
            "{} {} {} is {extreme} at {settings}{}.{standing}",
            if held.is_empty() { "The" } else { &held },
            regression.centre(),
            design.response.original_label.spoken(),
            if regression.has_limits() { ", leaving aside the settings at which it never varied" } else { "" }
        );
        let at = design.predictors().iter().map(|input| (name(input), value(*input))).collect();
        Ok((
            row,
            BestSettings { goal, at, interior: edges.is_empty() && level.is_empty() && is_bounded, edges, sentence },
        ))
    }

    /// Fails if a model without a constant has numeric columns that add up to one in every row. Its settings are then
    /// not free within their ranges.
    fn refuse_a_mixture(&self) -> Result<()> {
        let Regression { information, spans_constant, .. } = self.regression;
        if *spans_constant {
            return Ok(());
        }
        let (mut explained, mut variances) = (0.0, 0.0);
        for (column, coefficient) in information.fit_of_constant(&|_| true).into_iter().enumerate() {
            let (mean, squares) = information.column_spread(column);
            explained += coefficient * mean;
            variances += coefficient * coefficient * squares / information.weight();
        }
        // A mixture's parts vary far more than their sum does. A column that is nearly constant by itself does not.
        if 1.0 - explained > (0.1 * variances).min(1e-4) {
            return Ok(());
        }
        Err(Error::new("the predictors add up to a constant, as in a mixture, so they cannot be chosen one by one")
            .with_hint("write the model with an intercept and without one of them, or predict a file of blends"))
    }

    /// Whether the fit at `row` is unchanged by a small move in a numeric input.
    fn is_level_along(&self, row: &Block<'static>, input: usize) -> Result<bool> {
        let (mut rows, x, step) =
            (row.gather(&[0; 3]), row.columns[input].numbers()[0], 1e-4 * self.regression.totals.inputs[input].width());
        rows.columns[input] = Column::Numbers(vec![x, x - step, x + step].into());
        let fits = self.predictor.estimable(&rows)?.fits;
        Ok(fits[1..].contains(&fits[0]))
    }

    /// The `free` inputs in sets, of which no two share a term. Where some columns are aliased, what can be estimated
    /// ties them all together.
    fn linked(&self, free: &[usize]) -> Vec<Vec<usize>> {
        let design = &self.regression.design;
        let mut sets: Vec<_> = free.iter().map(|&input| vec![input]).collect();
        let of_terms = design
            .terms
            .iter()
            .map(|term| term.variables().flat_map(|own| design.variables[own].inputs.clone()).collect::<Vec<_>>());
        let ties = of_terms
            .chain(design.offsets.iter().map(|own| own.inputs.clone()))
            .chain((!self.regression.information.aliases().is_empty()).then(|| free.to_vec()));
        for tied in ties {
            let joined: Vec<_> =
                sets.extract_if(.., |set| set.iter().any(|input| tied.contains(input))).flatten().collect();
            sets.extend((!joined.is_empty()).then_some(joined));
        }
        sets
    }

    /// Gives `row` the best values of some `inputs`, and says whether they are certain to be that.
    fn improve(&self, row: &mut Block<'static>, inputs: &[usize]) -> Result<bool> {
        let Self { regression, selection, predictor, goal } = *self;
        let (factors, numeric): (Vec<_>, Vec<_>) =
            inputs.iter().partition(|&&input| levels(regression, selection, input).is_some());
        let columns = |&input: &usize| {
            levels(regression, selection, input)
                .unwrap_or_default()
                .iter()
                .map(|level| column_at_level(&selection.inputs[input], level))
                .collect()
        };
        let choices = factors.iter().map(columns).collect::<Result<Vec<Vec<_>>>>()?;
        let (count, most) = (
            choices.iter().map(Vec::len).fold(1, usize::saturating_mul),
            limits::COMBINATIONS / (1 + 10 * numeric.len()),
        );
        if count > most {
            let names = words::list(factors.iter().map(|&input| &selection.inputs[input].name));
            return Err(Error::new(format!(
                "{names} would have to be tried in more than the limit of {} combinations",
                words::count(most as u64)
            ))
            .with_hint("hold some of them with --at"));
        }
        let sign = if (goal == Goal::Max) == predictor.means.units.inverse.is_increasing() { 1.0 } else { -1.0 };
        let placed = |start: &Block<'static>, points: &[Vec<f64>]| {
            let mut block = start.gather(&vec![0; points.len()]);
            for (axis, &input) in numeric.iter().enumerate() {
                let range = regression.totals.inputs[input];
                block.columns[input] = Column::Numbers(
                    points
                        .iter()
                        .map(
                            |point| {
                                if point[axis] == 1.0 { range.high } else { range.along(0.5 * (point[axis] + 1.0)) }
                            },
                        )
                        .collect(),
                );
            }
            block
        };
        let (mut best, mut is_certain) = (None::<(Summit, Block<'static>)>, true);
        for mut combination in 0..count {
            let mut start = row.clone();
            for (&input, own) in factors.iter().zip(&choices) {
                (start.columns[input], combination) = (own[combination % own.len()].clone(), combination / own.len());
            }
            let surface = |points: &[Vec<f64>]| {
                Ok(predictor
                    .estimable(&placed(&start, points))?
                    .fits
                    .into_iter()
                    .map(|fit| sign * fit)
                    .collect::<Vec<_>>())
            };
            let found = match numeric.len() {
                0 => Some(Summit { point: Vec::new(), height: surface(&[Vec::new()])?[0], is_certain: true })
                    .filter(|own| !own.height.is_nan()),
                size => summit(&surface, size)?,
            };
            is_certain &= found.as_ref().is_none_or(|own| own.is_certain);
            if let Some(own) = found.filter(|own| best.as_ref().is_none_or(|(known, _)| own.height > known.height)) {
                best = Some((own, start));
            }
        }
        let inestimable = || {
            Error::new(
                "the data cannot estimate the response where the predictors vary freely, because some columns are \
                 aliased",
            )
            .with_hint("leave out the terms that `fit` calls aliased")
        };
        let (top, start) = best.ok_or_else(inestimable)?;
        *row = placed(&start, &[top.point]);
        Ok(is_certain)
    }
}

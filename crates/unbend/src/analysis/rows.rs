//! Results with a row for each row of the data, streamed to a sink.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::check::{RESIDUAL_COLUMNS, residual_columns};
use crate::data::{Block, Column, Data, Dictionary, Fold, Kind, fold_locally};
use crate::design::{Selection, Tally, split_by_level};
use crate::inference::About;
use crate::model::Scorer;
use crate::numeric::finite;
use crate::predict::{PREDICTION_COLUMNS, Predictor};
use crate::{Error, Result, words};

/// Where rows of results go, a block at a time and in order. Numbers that are not finite are missing.
pub type Sink<'a> = &'a mut (dyn FnMut(&Block<'_>) -> Result<()> + Send);

/// The work that turns rows into residuals or predictions. It can be sent to a cluster's workers.
#[derive(Serialize, Deserialize)]
pub struct RowPlan {
    pub(super) selection: Selection,
    pub(super) work: Work,
    /// The inputs that are copied to the output, each with its name there.
    pub(super) kept: Vec<(usize, String)>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Work {
    Residuals(BTreeMap<String, Scorer>),
    /// A group that could not be fitted has no predictor.
    Predictions {
        groups: BTreeMap<String, Option<Predictor>>,
        has_response: bool,
    },
}

/// What was found while rows were written.
#[derive(Clone, Debug, Serialize)]
pub struct Written {
    /// The model, with notes on the rows.
    #[serde(flatten)]
    pub about: About,
    /// How the predictions did, if the new rows hold the response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
}

/// How predictions compare with the responses that the new rows hold.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accuracy {
    /// How many rows have both.
    pub rows: u64,
    /// The root mean squared error of the means.
    pub rmse: Option<f64>,
    /// The mean absolute error of the medians.
    pub mae: Option<f64>,
    /// The share of the responses that lie within their prediction intervals.
    pub pi_coverage: Option<f64>,
}

/// One row of results, with the columns that were copied from the data. It dereferences to the results.
#[derive(Clone, Debug, Serialize)]
pub struct Row<T> {
    /// The results.
    #[serde(flatten)]
    pub values: T,
    /// The copied columns, by name.
    #[serde(flatten)]
    pub kept: serde_json::Map<String, serde_json::Value>,
}

impl<T> std::ops::Deref for Row<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.values
    }
}

/// The rows of one group.
#[derive(Clone, Debug)]
pub struct RowGroup<T> {
    /// The group's level.
    pub group: String,
    /// Its rows.
    pub rows: Vec<Row<T>>,
    pub(super) key: &'static str,
}

impl<T: Serialize> Serialize for RowGroup<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("group", &self.group)?;
        map.serialize_entry(self.key, &self.rows)?;
        map.end()
    }
}

/// How many rows had each fate, and the sums of the errors.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Outcomes {
    undefined: u64,
    extrapolating: u64,
    unbounded: u64,
    meanless: u64,
    /// The rows with a response, those covered, and the sums of squared and absolute errors.
    errors: [f64; 4],
}

impl Outcomes {
    pub(super) fn merge(&mut self, other: Self) {
        self.undefined += other.undefined;
        self.extrapolating += other.extrapolating;
        self.unbounded += other.unbounded;
        self.meanless += other.meanless;
        crate::numeric::kernels::add_to(&mut self.errors, &other.errors);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    waiting: Vec<Block<'static>>,
    blocks: Vec<Block<'static>>,
    outcomes: Outcomes,
}

impl RowPlan {
    /// The name and type of each column of the blocks. Their rows' numbers come apart, as [`Block::rows`].
    pub fn columns(&self) -> Vec<(String, Kind)> {
        let kept = self.kept.iter().map(|(input, name)| (name.clone(), self.selection.inputs[*input].field.kind));
        kept.chain(
            self.value_names()
                .iter()
                .map(|&name| (name.to_owned(), if name == "extrapolates" { Kind::Boolean } else { Kind::Number })),
        )
        .collect()
    }

    /// The names of the columns that it reads, which are all that a cluster's workers need.
    pub fn inputs(&self) -> Vec<String> {
        let read = self.selection.inputs.iter().filter(|input| input.want != crate::data::Want::Nothing);
        read.map(|input| input.name.clone()).collect()
    }

    pub(super) fn value_names(&self) -> &'static [&'static str] {
        if matches!(self.work, Work::Residuals(_)) { &RESIDUAL_COLUMNS } else { &PREDICTION_COLUMNS }
    }

    /// Streams the results for `data` to `sink`, in bounded memory.
    pub(super) fn run(&self, data: &Data<'_>, sink: Sink<'_>) -> Result<Outcomes> {
        let mut outcomes = Outcomes::default();
        fold_locally(data, &self.selection.columns(), self, &mut |output| {
            outcomes.merge(output.outcomes);
            output.blocks.iter().try_for_each(&mut *sink)
        })?;
        Ok(outcomes)
    }

    /// The results for one block of inputs.
    pub(super) fn results(&self, block: &Block<'_>, outcomes: &mut Outcomes) -> Result<Block<'static>> {
        let used = match self.work {
            Work::Residuals(_) => self.selection.select(block, &mut Tally::default())?,
            Work::Predictions { .. } => block.borrowed(),
        };
        let blank = || vec![vec![f64::NAN; used.len()]; self.value_names().len()];
        let mut values = match self.selection.by {
            _ if used.len() == 0 => blank(),
            None => self.values("", &used, outcomes)?.unwrap_or_else(blank),
            Some(by) => {
                let (mut labels, mut values) = (Dictionary::default(), blank());
                let (groups, homeless) = split_by_level(&used.columns[by], &mut labels);
                outcomes.undefined += homeless.len() as u64;
                for (label, rows) in
                    labels.labels().iter().zip(groups).flat_map(|(label, rows)| {
                        rows.chunks(1024).map(|rows| (label, rows.to_vec())).collect::<Vec<_>>()
                    })
                {
                    for (all, own) in
                        values.iter_mut().zip(self.values(label, &used.gather(&rows), outcomes)?.unwrap_or_default())
                    {
                        rows.iter().zip(own).for_each(|(&row, value)| all[row as usize] = value);
                    }
                }
                values
            }
        };
        let flags = matches!(self.work, Work::Predictions { .. }).then(|| values.pop()).flatten();
        let flags =
            flags.map(|flags| Column::booleans(flags.into_iter().map(|flag| finite(flag).map(|flag| flag != 0.0))));
        let kept = self.kept.iter().map(|(input, _)| used.columns[*input].clone().into_owned());
        let columns =
            kept.chain(values.into_iter().map(|values| Column::Numbers(values.into()))).chain(flags).collect();
        Ok(Block { rows: used.rows.to_vec().into(), columns })
    }

    /// The values for rows of one group, unless that group could not be fitted.
    fn values(&self, label: &str, rows: &Block<'_>, outcomes: &mut Outcomes) -> Result<Option<Vec<Vec<f64>>>> {
        let (groups, has_response) = match &self.work {
            Work::Residuals(scorers) => {
                return scorers
                    .get(label)
                    .map(|scorer| Ok(residual_columns(scorer, &scorer.score(rows)?).into()))
                    .transpose();
            }
            Work::Predictions { groups, has_response } => (groups, *has_response),
        };
        let unknown = || {
            let message = format!("there is no group with the level {} in the fitted data", words::quoted(label));
            Error::new(message).at_row(rows.rows[0]).with_hint(format!("the groups are {}", words::list(groups.keys())))
        };
        let Some(predictor) = groups.get(label).ok_or_else(unknown)? else {
            outcomes.undefined += rows.len() as u64;
            return Ok(None);
        };
        let weights = predictor.weights(rows);
        if let Some(row) = weights.and_then(|weights| weights.iter().position(|&weight| weight < 0.0)) {
            return Err(Error::new("a weight is negative").at_row(rows.rows[row]));
        }
        let values = predictor.predict(rows, weights)?;
        let [median, _, _, mean, _, _, low, high, extrapolates] = &values;
        let count = |holds: &dyn Fn(usize) -> bool| (0..rows.len()).filter(|&row| holds(row)).count() as u64;
        outcomes.undefined += count(&|row| extrapolates[row].is_nan());
        outcomes.extrapolating += count(&|row| extrapolates[row] == 1.0);
        outcomes.unbounded += count(&|row| low[row].is_infinite() || high[row].is_infinite());
        outcomes.meanless += count(&|row| mean[row].is_nan() && !extrapolates[row].is_nan());
        if has_response {
            let design = &predictor.scorer.design;
            let observed = design.response.original.evaluate::<f64>(rows, &design.constants);
            for (row, &y) in observed.iter().enumerate().filter(|(row, y)| (**y + median[*row]).is_finite()) {
                let centre = finite(mean[row]).unwrap_or(median[row]);
                crate::numeric::kernels::add_to(
                    &mut outcomes.errors,
                    &[1.0, f64::from(low[row] <= y && y <= high[row]), (y - centre).powi(2), (y - median[row]).abs()],
                );
            }
        }
        Ok(Some(values.into()))
    }

    pub(super) fn written(&self, mut about: About, outcomes: Outcomes) -> Written {
        let notes = [
            (outcomes.undefined, "no prediction, for a missing or out-of-domain predictor or a group without a model"),
            (
                outcomes.extrapolating,
                "predictors beyond the fitted data, singly or together, where the model is untested",
            ),
            (outcomes.unbounded, "an unbounded interval: it reaches past the range of the transformation"),
            (outcomes.meanless, "no mean: with some residual added, the fit leaves the range of the transformation"),
        ];
        let sentence = |(count, what): (u64, &str)| {
            format!("{} {} {what}.", words::counted(count, "row"), if count == 1 { "has" } else { "have" })
        };
        about.notes.extend(notes.into_iter().filter(|(count, _)| *count > 0).map(sentence));
        let [rows, covered, squares, sizes] = outcomes.errors;
        let accuracy = (rows > 0.0).then(|| Accuracy {
            rows: rows as u64,
            rmse: finite((squares / rows).sqrt()),
            mae: finite(sizes / rows),
            pi_coverage: finite(covered / rows),
        });
        Written { about, accuracy }
    }
}

impl Fold for RowPlan {
    type State = Output;

    fn name() -> String {
        "rows".into()
    }

    fn start(&self) -> Output {
        Output::default()
    }

    fn add(&self, output: &mut Output, block: &Block<'_>) -> Result<()> {
        match self.selection.by {
            // A whole chunk has more rows of each group than one block does.
            Some(_) => output.waiting.push(block.borrowed().into_owned()),
            None => output.blocks.push(self.results(block, &mut output.outcomes)?),
        }
        Ok(())
    }

    fn merge(&self, output: &mut Output, later: Output) -> Result<()> {
        output.blocks.extend(later.blocks);
        output.outcomes.merge(later.outcomes);
        Ok(())
    }

    fn settle(&self, output: &mut Output, _: usize, _: bool) -> Result<()> {
        if !output.waiting.is_empty() {
            let waiting = Block::concatenate(&std::mem::take(&mut output.waiting));
            output.blocks.push(self.results(&waiting, &mut output.outcomes)?);
        }
        Ok(())
    }
}

/// The rows of a block of results with these `columns`, of which the first `kept` were copied from the data.
pub(super) fn typed<'a, T>(
    block: &'a Block<'_>,
    columns: &'a [(String, Kind)],
    kept: usize,
    new: impl Fn(u64, &dyn Fn(usize) -> f64) -> T + 'a,
) -> impl Iterator<Item = Row<T>> + 'a {
    (0..block.len()).map(move |row| {
        let value = |column: usize| match &block.columns[kept + column] {
            Column::Numbers(values) => values[row],
            flags => flags.label(row).map_or(f64::NAN, |flag| f64::from(flag == "TRUE")),
        };
        let cell = |((name, kind), column): (&(String, Kind), &Column<'_>)| {
            let cell = match column {
                Column::Numbers(values) if values[row].fract() == 0.0 && values[row].abs() < 9e15 => {
                    (values[row] as i64).into()
                }
                Column::Numbers(values) => values[row].into(),
                _ if *kind == Kind::Boolean => column.label(row).map(|flag| flag == "TRUE").into(),
                _ => column.label(row).into(),
            };
            (name.clone(), cell)
        };
        Row {
            values: new(block.rows[row], &value),
            kept: columns[..kept].iter().zip(&block.columns).map(cell).collect(),
        }
    })
}

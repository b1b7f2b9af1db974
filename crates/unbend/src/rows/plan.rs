//! The fold that turns rows into residuals or predictions.

use serde::{Deserialize, Serialize};

use super::Outcomes;
use super::unknowns::{Solving, UNKNOWN_COLUMNS};
use crate::check::{Influence, RESIDUAL_COLUMNS};
use crate::data::{
    Block, Column, Data, Dictionary, Field, Fold, Keyed, Kind, Tidying, Want, find_column, fold_locally,
};
use crate::design::{Input, Selection, Tally, Unseen, split_by_level};
use crate::fit::{Evaluator, Sampling};
use crate::numeric::finite;
use crate::numeric::kernels::dot;
use crate::predict::{PREDICTION_COLUMNS, Predictor};
use crate::{Error, Result, words};

/// Where rows of results go, a block at a time and in order. Numbers that are not finite are missing.
pub type Sink<'a> = &'a mut (dyn FnMut(Block<'static>) -> Result<()> + Send);

/// The sink that adds each block to `blocks`.
pub fn keeping(blocks: &mut Vec<Block<'static>>) -> impl FnMut(Block<'static>) -> Result<()> {
    |block| {
        blocks.push(block);
        Ok(())
    }
}

/// The work that turns rows into residuals or predictions. It can be sent to a cluster's workers.
#[derive(Serialize, Deserialize)]
pub struct RowPlan {
    pub(crate) selection: Selection,
    pub(crate) work: Work,
    /// The inputs that are copied to the output, each with its name there.
    kept: Vec<(usize, String)>,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// With the rows that a resistant fit has set aside.
    Residuals(Keyed<String, Evaluator>, std::sync::Arc<[u64]>),
    /// A group that could not be fitted has no predictor.
    Predictions {
        groups: Keyed<String, Option<Predictor>>,
        has_response: bool,
        /// Whether the rows are the fitted data, of which only those that were used are predicted.
        are_fitted: bool,
        /// What is solved for at each row, in place of its prediction.
        solving: Option<Solving>,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    waiting: Vec<Block<'static>>,
    blocks: Vec<Block<'static>>,
    outcomes: Outcomes,
}

impl RowPlan {
    /// A plan whose output starts with each row's group, if there are groups.
    pub(crate) fn new(selection: Selection, work: Work) -> Self {
        Self { kept: selection.by.map(|by| (by, "group".to_owned())).into_iter().collect(), selection, work }
    }

    /// Reads one more input, to be copied to the output. If that has a column of this name already, the copy gains a
    /// suffix.
    pub(crate) fn keep(&mut self, name: &str, field: Field) {
        let mut shown = if name.is_empty() { "name" } else { name }.to_owned();
        while ["row", "median_ci", "mean_ci", "pi"]
            .iter()
            .chain(self.solving().map(|_| &"ci"))
            .chain(self.value_names())
            .any(|taken| *taken == shown)
            || self.kept.iter().any(|(_, taken)| *taken == shown)
        {
            shown += "_input";
        }
        self.kept.push((self.selection.inputs.len(), shown));
        self.selection.inputs.push(Input {
            name: name.to_owned(),
            field: field.into(),
            want: Want::Verbatim,
            tidying: Tidying::None,
            required: false,
            is_discrete: false,
        });
    }

    /// Keeps the named columns of `data`, where `.` is all of them.
    pub(crate) fn keeping(mut self, data: &Data<'_>, names: &[String]) -> Result<Self> {
        let source = data.source();
        let columns = match names {
            [all] if all == "." => {
                (0..source.names().len()).filter(|&column| !source.names()[column].is_empty()).collect()
            }
            _ => names.iter().map(|name| find_column(source.names(), name)).collect::<Result<Vec<_>>>()?,
        };
        for column in columns {
            self.keep(&source.names()[column], source.field(column)?);
        }
        Ok(self)
    }

    /// Copies the kept columns of a text file as they are written, and not as numbers, for output that is text too.
    #[must_use]
    pub fn keeping_spellings(mut self) -> Self {
        let kept = self.selection.inputs.iter_mut().filter(|input| input.want == Want::Verbatim);
        kept.for_each(|input| input.want = Want::Written);
        self
    }

    /// For each column that is copied from the data, its name there and in the output. These come first.
    pub fn kept(&self) -> impl Iterator<Item = (&str, &str)> {
        self.kept.iter().map(|(input, shown)| (self.selection.inputs[*input].name.as_str(), shown.as_str()))
    }

    pub(super) fn kept_columns(&self) -> Vec<(String, Kind)> {
        self.kept.iter().map(|(input, name)| (name.clone(), self.selection.inputs[*input].field.kind)).collect()
    }

    /// The name and type of each column of the blocks. Their rows' numbers come apart, as [`Block::rows`].
    pub fn columns(&self) -> Vec<(String, Kind)> {
        let result =
            |&name: &&str| (name.to_owned(), if name == "extrapolates" { Kind::Boolean } else { Kind::Number });
        self.kept_columns().into_iter().chain(self.value_names().iter().map(result)).collect()
    }

    /// The names of the columns that it reads, which are all that a cluster's workers need.
    pub fn inputs(&self) -> Vec<String> {
        let read = self.selection.inputs.iter().filter(|input| input.want != Want::Nothing);
        read.map(|input| input.name.clone()).collect()
    }

    /// Whether it predicts a response that is not transformed, so that its medians only repeat its means or are
    /// lacking.
    pub fn medians_are_means(&self) -> bool {
        let is_plain = |own: &Predictor| own.means.units.is_linear() || own.means.family.is_some();
        matches!(&self.work, Work::Predictions { groups, .. } if groups.values().flatten().all(is_plain))
    }

    pub(crate) fn solving(&self) -> Option<&Solving> {
        if let Work::Predictions { solving, .. } = &self.work { solving.as_ref() } else { None }
    }

    fn value_names(&self) -> &'static [&'static str] {
        match &self.work {
            Work::Residuals(evaluators, _) if evaluators.values().any(|own| own.glm.is_some()) => &RESIDUAL_COLUMNS,
            Work::Residuals(..) => &RESIDUAL_COLUMNS[..RESIDUAL_COLUMNS.len() - 1],
            Work::Predictions { solving: Some(_), .. } => &UNKNOWN_COLUMNS,
            Work::Predictions { .. } => &PREDICTION_COLUMNS,
        }
    }

    /// Streams the results for `data` to `sink`, in bounded memory.
    pub(crate) fn run(&self, data: &Data<'_>, sink: Sink<'_>) -> Result<Outcomes> {
        let mut outcomes = Outcomes::default();
        fold_locally(data, &self.selection.columns(), self, &mut |output| {
            outcomes.merge(output.outcomes);
            output.blocks.into_iter().try_for_each(&mut *sink)
        })?;
        Ok(outcomes)
    }

    /// The rows of `block` that get results.
    pub(super) fn used<'a>(&self, block: &'a Block<'_>) -> Result<Block<'a>> {
        match self.work {
            Work::Predictions { are_fitted: false, .. } => Ok(block.borrowed()),
            _ => self.selection.select(block, &mut Tally::default()),
        }
    }

    /// The results for one block of inputs.
    pub(crate) fn results(&self, block: &Block<'_>, outcomes: &mut Outcomes) -> Result<Block<'static>> {
        let used = self.used(block)?;
        let mut values = match self.selection.by {
            _ if used.len() == 0 => self.blank(0),
            None => self.values("", &used, outcomes)?,
            Some(by) => self.values_by_group(by, &used, outcomes)?,
        };
        let flags = matches!(self.work, Work::Predictions { .. }).then(|| values.pop()).flatten();
        let flags =
            flags.map(|flags| Column::booleans(flags.into_iter().map(|flag| finite(flag).map(|flag| flag != 0.0))));
        let kept = self.kept.iter().map(|(input, _)| used.columns[*input].clone().into_owned());
        let columns =
            kept.chain(values.into_iter().map(|values| Column::Numbers(values.into()))).chain(flags).collect();
        Ok(Block { rows: used.rows.to_vec().into(), columns })
    }

    fn blank(&self, rows: usize) -> Vec<Vec<f64>> {
        vec![vec![f64::NAN; rows]; self.value_names().len()]
    }

    fn values_by_group(&self, by: usize, block: &Block<'_>, outcomes: &mut Outcomes) -> Result<Vec<Vec<f64>>> {
        let (mut labels, mut values) = (Dictionary::default(), self.blank(block.len()));
        let (groups, homeless) = split_by_level(&block.columns[by], &mut labels);
        outcomes.undefined += homeless.len() as u64;
        for (label, members) in labels.labels().iter().zip(&groups) {
            for rows in members.chunks(1024) {
                for (all, own) in values.iter_mut().zip(self.values(label, &block.gather(rows), outcomes)?) {
                    rows.iter().zip(own).for_each(|(&row, value)| all[row as usize] = value);
                }
            }
        }
        Ok(values)
    }

    /// The values for rows of one group, which are blank if that group could not be fitted.
    fn values(&self, label: &str, rows: &Block<'_>, outcomes: &mut Outcomes) -> Result<Vec<Vec<f64>>> {
        let (groups, has_response) = match &self.work {
            Work::Residuals(evaluators, set_aside) => {
                let Some(evaluator) = evaluators.get(label) else { return Ok(self.blank(rows.len())) };
                let evaluated = evaluator.evaluate(rows)?;
                let (mut influence, mut kept) =
                    (Influence::new(evaluator, rows, &evaluated), evaluated.weighted.clone());
                let aside: Vec<_> = (0..rows.len() as u32)
                    .filter(|&row| set_aside.binary_search(&rows.rows[row as usize]).is_ok())
                    .collect();
                if !aside.is_empty() {
                    influence.set_aside(evaluator, rows, &aside)?;
                    aside.iter().for_each(|&row| kept[row as usize] = 0.0);
                }
                *outcomes.sse.entry(label.to_owned()).or_default() += dot(&kept, &kept);
                let mut columns = influence.columns(evaluator, &evaluated.original);
                if evaluator.glm.as_ref().is_some_and(|glm| glm.conditional.sampling == Sampling::Fractions) {
                    // Responses that have no distribution have no quantiles.
                    columns[RESIDUAL_COLUMNS.len() - 1].fill(f64::NAN);
                }
                return Ok(columns);
            }
            Work::Predictions { groups, has_response, .. } => (groups, *has_response),
        };
        let Some(Some(predictor)) = groups.get(label) else {
            outcomes.undefined += rows.len() as u64;
            if !groups.contains_key(label) {
                let message = format!("there is no group with the level {} in the fitted data", words::quoted(label));
                let error = Error::new(message)
                    .at_row(rows.rows[0])
                    .with_hint(format!("the groups are {}", words::list(groups.keys())));
                outcomes.gaps.unseen.merge(Unseen { rows: rows.len() as u64, first: Some(error) });
            }
            let mut values = self.blank(rows.len());
            if let Some(other) = groups.values().flatten().next().filter(|_| self.solving().is_some()) {
                let design = &other.means.evaluator.design;
                values[0] = design.response.original.evaluate::<f64>(rows, &design.constants).into_owned();
            }
            return Ok(values);
        };
        if let Some(solving) = self.solving() {
            return solving.values(predictor, rows, outcomes);
        }
        let ((values, gaps), design) = (predictor.predict(rows)?, &predictor.means.evaluator.design);
        let observed = has_response.then(|| design.response.original.evaluate::<f64>(rows, &design.constants));
        outcomes.add_predictions(&values, gaps, &observed.unwrap_or_default());
        Ok(values.into())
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

    fn leaves_out(&self, row: &Block<'_>, unread: &dyn Fn(usize) -> bool) -> bool {
        !matches!(self.work, Work::Predictions { are_fitted: false, .. }) && self.selection.leaves_out(row, unread)
    }

    fn settle(&self, output: &mut Output, _: usize, _: bool) -> Result<()> {
        if !output.waiting.is_empty() {
            let waiting = Block::concatenate(&std::mem::take(&mut output.waiting));
            output.blocks.push(self.results(&waiting, &mut output.outcomes)?);
        }
        Ok(())
    }
}

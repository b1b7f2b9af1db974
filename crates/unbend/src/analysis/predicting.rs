//! The verbs `residuals` and `predict`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::model::check_unchanged;
use super::rows::{Outcomes, Work, typed};
use super::{Answer, Model, Row, RowGroup, RowPlan, Sink, Written};
use crate::check::Residual;
use crate::data::{Block, Column, Data, Kind, Want, find_column};
use crate::design::{Input, Selection};
use crate::inference::About;
use crate::model::Regression;
use crate::predict::{Point, Prediction, Predictor, Solution, Survey, Surveyed, point_block, solve};
use crate::{Error, Result, words};

/// Each used row's fit, residuals and influence.
#[derive(Clone, Debug, Serialize)]
pub struct Residuals {
    /// The formula, the rows and the notes.
    #[serde(flatten)]
    pub written: Written,
    /// In the order of the data.
    pub residuals: Vec<Row<Residual>>,
    /// The same rows by group, if the model has groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<RowGroup<Residual>>>,
}

/// What to expect at some points.
#[derive(Clone, Debug, Serialize)]
pub struct Predictions {
    /// The formula, the notes, and the errors if the points hold the response.
    #[serde(flatten)]
    pub written: Written,
    /// In the order of the points.
    pub predictions: Vec<Row<Prediction>>,
    /// The same rows by group, if the model has groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<RowGroup<Prediction>>>,
}

/// The values of a predictor that give a response.
#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    /// The formula, the rows and the notes, which say so if there is no solution or several.
    #[serde(flatten)]
    pub about: About,
    /// The response that was asked for.
    pub target: f64,
    /// Every solution within the predictor's fitted range.
    pub solutions: Vec<Solution>,
}

impl Model {
    /// The plan for each used row's residuals, with the `keep` columns of `data` beside them.
    ///
    /// # Errors
    /// If a column to keep is unknown, or `data` are not the model's.
    pub fn plan_residuals(&self, data: &Data<'_>, keep: &[String]) -> Result<RowPlan> {
        self.verify(data)?;
        let scorers =
            self.regressions().map(|(member, regression)| (member.label.clone(), regression.scorer())).collect();
        let mut selection = self.fitted.selection.merging(self.failed_groups(), false);
        selection.by = self.fitted.selection.by;
        plan(selection, Work::Residuals(scorers), data, keep)
    }

    /// The plan for predicting each row of `new`, with its `keep` columns beside the predictions.
    ///
    /// The first prediction from a fitted model needs its `data` for the residuals; a loaded model holds what it needs.
    ///
    /// # Errors
    /// If `new` lacks a predictor, the response has no original units, or `data` are needed and lacking.
    pub fn plan_predictions(&self, data: Option<&Data<'_>>, new: &Data<'_>, keep: &[String]) -> Result<RowPlan> {
        let (design, mut selection) = (&self.first().design, self.fitted.selection.clone());
        let is_numeric = |input: &usize| {
            new.field(&selection.inputs[*input].name)
                .is_ok_and(|field| field.kind == selection.inputs[*input].field.kind)
        };
        let has_response = design.response.inputs.iter().all(is_numeric);
        let optional: Vec<_> = design
            .response
            .inputs
            .iter()
            .copied()
            .filter(|_| has_response)
            .chain(selection.weights.filter(is_numeric))
            .collect();
        let needed = [design.predictors(), selection.by.into_iter().collect()].concat();
        for (index, input) in selection.inputs.iter_mut().enumerate() {
            if !needed.contains(&index) && !optional.contains(&index) {
                input.want = Want::Nothing;
                continue;
            }
            let kind = new.field(&input.name).map_err(|error| error.within("in the new data"))?.kind;
            if input.field.kind == Kind::Boolean && kind == Kind::Text {
                return Err(Error::new(format!(
                    "in the new data: {} must hold TRUE and FALSE, as in the fitted data",
                    input.name
                )));
            }
            input.want = if input.want == Want::Text { Want::Levels } else { input.want };
        }
        plan(selection, Work::Predictions { groups: self.predictors(data)?, has_response }, new, keep)
    }

    /// Streams a plan's results for `rows` to `sink`, in bounded memory.
    ///
    /// # Errors
    /// If a row has a level that the model has not seen, or the data or the sink fail.
    pub fn write_rows(&self, plan: &RowPlan, rows: &Data<'_>, sink: Sink<'_>) -> Result<Written> {
        let outcomes = plan.run(rows, sink)?;
        let mut written = self.written(plan, outcomes);
        if matches!(plan.work, Work::Predictions { .. }) {
            written
                .about
                .notes
                .extend(rows.source().notes().into_iter().filter(|note| !self.fitted.notes.contains(note)));
        }
        Ok(written)
    }

    fn written(&self, plan: &RowPlan, outcomes: Outcomes) -> Written {
        let mut written = plan.written(self.about(), outcomes);
        let has_no_mean = |(_, regression): (_, &Regression)| regression.has_no_mean();
        if matches!(plan.work, Work::Predictions { .. }) && self.regressions().any(has_no_mean) {
            let note = "At a power from -1 up to 0 a normal model has no mean, so the mean given is only an average over this sample's residuals.";
            written.about.notes.push(note.into());
        }
        written
    }

    /// Each used row's fit, residuals and influence, in memory. [`Self::write_rows`] streams them instead.
    ///
    /// # Errors
    /// As for [`Self::plan_residuals`].
    pub fn residuals(&self, data: &Data<'_>, keep: &[String]) -> Result<Residuals> {
        let plan = self.plan_residuals(data, keep)?;
        let mut residuals = Vec::new();
        let written = self.write_rows(&plan, data, &mut |block| {
            residuals.extend(plan.residuals(block));
            Ok(())
        })?;
        Ok(Residuals { groups: self.grouped(&residuals, "residuals"), written, residuals })
    }

    /// The prediction for each row of `new`, in memory. [`Self::write_rows`] streams them instead.
    ///
    /// # Errors
    /// As for [`Self::plan_predictions`], and if a row has a level that the model has not seen.
    pub fn predict(&self, data: Option<&Data<'_>>, new: &Data<'_>, keep: &[String]) -> Result<Predictions> {
        let plan = self.plan_predictions(data, new, keep)?;
        let mut predictions = Vec::new();
        let written = self.write_rows(&plan, new, &mut |block| {
            predictions.extend(plan.predictions(block));
            Ok(())
        })?;
        Ok(Predictions { groups: self.grouped(&predictions, "predictions"), written, predictions })
    }

    /// The prediction at each point. One that names no group is predicted in every group.
    ///
    /// ```
    /// let day = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    /// let cells = [21.0, 39.0, 83.0, 155.0, 330.0, 630.0];
    /// let table = unbend::Table::new().numbers("day", &day).numbers("cells", &cells);
    ///
    /// let model = unbend::Model::fit("log(cells) ~ day", &table.data(), &Default::default())?;
    /// let answer = model.predict_at(Some(&table.data()), &["day=7".parse()?])?;
    /// let prediction = &answer.predictions[0];
    /// assert!((1200.0..1350.0).contains(&prediction.median.unwrap()));
    /// assert_eq!(prediction.extrapolates, Some(true));
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a point lacks a predictor or has an unseen level, and as for [`Self::plan_predictions`].
    pub fn predict_at(&self, data: Option<&Data<'_>>, points: &[Point]) -> Result<Predictions> {
        let mut predictions = Vec::new();
        let (plan, blocks, written) = self.point_rows(data, points)?;
        blocks.iter().for_each(|block| predictions.extend(plan.predictions(block)));
        Ok(Predictions { groups: self.grouped(&predictions, "predictions"), written, predictions })
    }

    /// [`Self::predict_at`] as blocks of rows, with the plan that names their columns.
    ///
    /// # Errors
    /// As for [`Self::predict_at`].
    pub fn point_rows(
        &self,
        data: Option<&Data<'_>>,
        points: &[Point],
    ) -> Result<(RowPlan, Vec<Block<'static>>, Written)> {
        let mut selection = self.fitted.selection.clone();
        let typed = selection.inputs.len();
        selection.inputs.push(Input {
            name: String::new(),
            field: Kind::Text.into(),
            want: Want::Verbatim,
            required: false,
        });
        let kept =
            selection.by.map(|by| (by, GROUP.to_owned())).into_iter().chain([(typed, "at".to_owned())]).collect();
        let plan = RowPlan {
            selection,
            work: Work::Predictions { groups: self.predictors(data)?, has_response: false },
            kept,
        };
        let (mut outcomes, mut blocks) = (Outcomes::default(), Vec::new());
        for (number, point) in (1..).zip(points) {
            let mut block = point_block(&self.fitted.selection, point, &self.first().design.predictors(), number, 1)?;
            block.columns.push(Column::repeated_label(&point.to_string(), 1));
            let groups = match plan.selection.by {
                Some(by) if block.columns[by].len() > 0 => block.columns[by].level(0).into_iter().collect(),
                _ => self.regressions().map(|(member, _)| member.label.clone()).collect::<Vec<_>>(),
            };
            for label in groups {
                plan.selection.by.into_iter().for_each(|by| block.columns[by] = Column::repeated_label(&label, 1));
                blocks.push(
                    plan.results(&block, &mut outcomes)
                        .map_err(|error| error.without_row().within(format!("at {point}")))?,
                );
            }
        }
        let written = self.written(&plan, outcomes);
        Ok((plan, blocks, written))
    }

    /// The values of `variable` at which the median response is `target`, with the other predictors at each of `points`.
    ///
    /// # Errors
    /// If `variable` is no numeric predictor, a point lacks another predictor, and as for [`Self::plan_predictions`].
    pub fn solve(
        &self,
        data: Option<&Data<'_>>,
        variable: &str,
        target: f64,
        points: &[Point],
    ) -> Result<Answer<Calibration>> {
        let (selection, design) = (&self.fitted.selection, &self.first().design);
        let (input, mut others) = (selection.find(variable)?, design.predictors());
        let is_factor = design
            .variables
            .iter()
            .any(|own| own.factor().is_some_and(|factor| !factor.logical) && own.inputs.contains(&input));
        if !others.contains(&input) || is_factor || selection.inputs[input].want != Want::Numbers || !target.is_finite()
        {
            return Err(Error::new(format!(
                "{variable} is not a numeric predictor of the model, or the target is not a number"
            )));
        }
        others.retain(|&other| other != input);
        let (predictors, name) = (self.predictors(data)?, &selection.inputs[input].name);
        self.answer(data, |member, regression, mut about| {
            let mut solutions = Vec::new();
            for point in if points.is_empty() { vec![Point::new()] } else { points.to_vec() } {
                let template = point_block(selection, &point, &others, 1, 1)?;
                let elsewhere = selection.by.is_some_and(|by| template.columns[by].len() > 0 && template.columns[by].level(0).as_ref() != Some(&member.label));
                let Some(Some(predictor)) = predictors.get(&member.label).filter(|_| !elsewhere) else { continue };
                let range = regression.totals.inputs[input];
                let (found, medians) = solve(predictor, &template, input, range, target).map_err(Error::without_row)?;
                let at = if others.is_empty() { String::new() } else { format!(" at {point}") };
                let [range, medians] = [range, medians].map(|span| words::range([Some(span.low), Some(span.high)], 4));
                match found.len() {
                    0 => about.notes.push(format!("There is no solution{at} in the fitted range of {name}, {range}, over which the median runs from {medians}.")),
                    1 => {}
                    count => about.notes.push(format!("There are {count} solutions{at}: the fitted curve turns, and meets the target more than once.")),
                }
                solutions.extend(found.into_iter().map(|solution| Solution { at: point.to_string(), ..solution }));
            }
            Ok(Calibration { about, target, solutions })
        })
    }

    /// Each fitted group's residuals and largest leverage, which take a pass the first time.
    pub(super) fn surveys(&self, data: Option<&Data<'_>>) -> Result<&BTreeMap<String, Surveyed>> {
        if let Some(surveys) = self.fitted.surveys.get() {
            return Ok(surveys);
        }
        let mut surveys =
            self.pass(self.fitter(data, "the first prediction")?, |_, regression| Some(Survey(regression.scorer())))?;
        self.regressions()
            .try_for_each(|(member, regression)| check_unchanged(regression, surveys[&member.label].sse))?;
        surveys.values_mut().for_each(|survey| survey.residuals.forget_order());
        Ok(self.fitted.surveys.get_or_init(|| surveys))
    }

    pub(super) fn predictors(&self, data: Option<&Data<'_>>) -> Result<BTreeMap<String, Option<Predictor>>> {
        let surveys = self.surveys(data)?;
        let threads =
            if surveys.len() > 1 { data.map_or_else(crate::data::threads::available, Data::thread_count) } else { 1 };
        let fitted = crate::data::threads::map(threads, self.regressions(), |(member, regression)| {
            Ok((member.label.clone(), Some(Predictor::new(regression, &surveys[&member.label], self.options.level)?)))
        });
        fitted.into_iter().chain(self.failed_groups().into_iter().map(|label| Ok((label, None)))).collect()
    }

    fn grouped<T: Clone>(&self, rows: &[Row<T>], key: &'static str) -> Option<Vec<RowGroup<T>>> {
        self.by()?;
        let mut groups: BTreeMap<String, Vec<Row<T>>> = BTreeMap::new();
        for row in rows {
            let label = row
                .kept
                .get(GROUP)
                .map(|label| label.as_str().map_or_else(|| label.to_string().to_uppercase(), str::to_owned));
            groups.entry(label.unwrap_or_default()).or_default().push(row.clone());
        }
        Some(
            self.fitted
                .members
                .iter()
                .filter_map(|member| {
                    Some(RowGroup { rows: groups.remove(&member.label)?, group: member.label.clone(), key })
                })
                .collect(),
        )
    }
}

/// The name of the output column that holds each row's group.
const GROUP: &str = "group";

/// Adds the columns to keep, where `.` is all of them. One named as a result is, gets a suffix.
fn plan(selection: Selection, work: Work, data: &Data<'_>, keep: &[String]) -> Result<RowPlan> {
    let mut plan =
        RowPlan { kept: selection.by.map(|by| (by, GROUP.to_owned())).into_iter().collect(), selection, work };
    let source = data.source();
    let columns = match keep {
        [all] if all == "." => (0..source.names().len()).filter(|&column| !source.names()[column].is_empty()).collect(),
        _ => keep.iter().map(|name| find_column(source.names(), name)).collect::<Result<Vec<_>>>()?,
    };
    for column in columns {
        let name = source.names()[column].clone();
        let mut shown = if name.is_empty() { "name".into() } else { name.clone() };
        while ["row", "median_ci", "mean_ci", "pi"].iter().chain(plan.value_names()).any(|taken| *taken == shown)
            || plan.kept.iter().any(|(_, taken)| *taken == shown)
        {
            shown += "_input";
        }
        plan.kept.push((plan.selection.inputs.len(), shown));
        plan.selection.inputs.push(Input { name, field: source.field(column)?, want: Want::Verbatim, required: false });
    }
    Ok(plan)
}

impl RowPlan {
    /// The rows of a block that a plan for residuals gave.
    pub fn residuals(&self, block: &Block<'_>) -> Vec<Row<Residual>> {
        typed(block, &self.columns(), self.kept.len(), |row, value| Residual::new(row, value)).collect()
    }

    /// The rows of a block that a plan for predictions gave.
    pub fn predictions(&self, block: &Block<'_>) -> Vec<Row<Prediction>> {
        typed(block, &self.columns(), self.kept.len(), |row, value| Prediction::new(row, value)).collect()
    }
}

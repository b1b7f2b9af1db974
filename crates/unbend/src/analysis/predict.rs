//! The verb `predict`.

use std::sync::Arc;

use super::Model;
use super::passes::thread_count;
use crate::data::{Block, Column, Data, Field, Keyed, Kind, Storage, Want, threads};
use crate::design::{Input, Rules, Selection};
use crate::estimate::Member;
use crate::predict::{Point, Predictor, point_block};
use crate::rows::{Outcomes, Predictions, RowPlan, Work, Written};
use crate::{Error, Result};

pub(super) fn nothing_to_predict() -> Error {
    Error::new("there is nothing to predict").with_hint("give new rows, a point to predict at, or the fitted data")
}

impl Model {
    /// The prediction for each row of `new` or, without that, each fitted row, in memory. [`Self::write_rows`] streams
    /// them instead.
    ///
    /// # Errors
    /// As for [`Self::plan_predictions`].
    pub fn predict(&self, data: Option<&Data<'_>>, new: Option<&Data<'_>>, keep: &[String]) -> Result<Predictions> {
        let plan = self.plan_predictions(data, new, keep)?;
        let (blocks, written) = self.collect_rows(&plan, new.or(data).ok_or_else(nothing_to_predict)?)?;
        Ok(self.predictions(&plan, blocks, written))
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
    /// let prediction = answer.predictions.get(0).unwrap();
    /// assert!((1200.0..1350.0).contains(&prediction.median.unwrap()));
    /// assert_eq!(prediction.extrapolates, Some(true));
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a point lacks a predictor or has an unseen level, and as for [`Self::plan_predictions`].
    pub fn predict_at(&self, data: Option<&Data<'_>>, points: &[Point]) -> Result<Predictions> {
        self.point_rows(data, points).map(|(plan, blocks, written)| self.predictions(&plan, blocks, written))
    }

    fn predictions(&self, plan: &RowPlan, blocks: Vec<Block<'static>>, written: Written) -> Predictions {
        let predictions = plan.predictions(blocks);
        let mut groups = self.grouped(&predictions, "predictions");
        let mut caveats: Keyed<_, _> = self.prediction_caveats(true).into_iter().collect();
        groups.iter_mut().flatten().for_each(|group| group.caveats = caveats.swap_remove(group.group.as_str()));
        Predictions { groups, written, predictions }
    }

    /// The plan for predicting each row of `new` or, without that, each fitted row, with its `keep` columns beside the
    /// predictions.
    ///
    /// The first prediction from a fitted model needs its `data` for the residuals; a loaded model holds what it needs.
    ///
    /// # Errors
    /// If `new` lacks a predictor, the response has no original units, or `data` are needed and lacking.
    pub fn plan_predictions(
        &self,
        data: Option<&Data<'_>>,
        new: Option<&Data<'_>>,
        keep: &[String],
    ) -> Result<RowPlan> {
        let rows = new.or(data).ok_or_else(nothing_to_predict)?;
        let (selection, has_response) = match new {
            Some(new) => self.selection_in(new, &[])?,
            None => self.verify(rows).map(|()| (self.fitted_rows(), true))?,
        };
        let work = Work::Predictions {
            groups: self.group_predictors(data)?,
            has_response,
            are_fitted: new.is_none(),
            solving: None,
        };
        RowPlan::new(selection, work).keeping(rows, keep)
    }

    /// What to read from `new`: the predictors, and the response and the weights if it has them. Also whether it has
    /// the response. The inputs that are `given` otherwise are not read.
    pub(super) fn selection_in(&self, new: &Data<'_>, given: &[usize]) -> Result<(Selection, bool)> {
        let (design, mut selection) = (&self.first().design, self.fitted.selection.clone());
        let is_present = |index: &usize| {
            let input = &selection.inputs[*index];
            given.contains(index) || new.field(&input.name).is_ok_and(|field| field.kind == input.field.kind)
        };
        let has_response = design.response.inputs.iter().all(is_present);
        let mut read = design.predictors();
        read.extend(selection.by);
        read.extend(
            selection.weights.iter().filter(|own| own.inputs.iter().all(is_present)).flat_map(|own| &own.inputs),
        );
        read.extend(
            design
                .variance
                .iter()
                .map(|variance| variance.predictors())
                .filter(|inputs| inputs.iter().all(is_present))
                .flatten(),
        );
        read.extend(design.response.inputs.iter().filter(|_| has_response));
        let trials = design.response.glm.iter().flat_map(|glm| &glm.trials);
        read.extend(trials.filter(|own| own.inputs.iter().all(is_present)).flat_map(|own| &own.inputs));
        for (index, input) in selection.inputs.iter_mut().enumerate() {
            if !read.contains(&index) || given.contains(&index) {
                input.want = Want::Nothing;
                continue;
            }
            let field = new.field(&input.name).map_err(|error| error.within("in the new data"))?;
            check_coding(input, &field).map_err(|error| error.within("in the new data"))?;
            let Field { kind, storage, .. } = field;
            if input.field.kind == Kind::Boolean && kind == Kind::Text {
                return Err(Error::new(format!(
                    "in the new data: {} must hold TRUE and FALSE, as in the fitted data",
                    input.name
                )));
            }
            // The first release named a 32-bit level by all its digits.
            if storage == Storage::Single && input.field.storage == Storage::Plain && selection.rules != Rules::First {
                Arc::make_mut(&mut input.field).storage = Storage::Single;
            }
            let is_labelled = |storage: &Storage| matches!(storage, Storage::Labelled(_));
            if input.want == Want::Levels
                && input.field.kind == Kind::Number
                && is_labelled(&storage)
                && !is_labelled(&input.field.storage)
            {
                // The fitted levels are numbers, so the new rows' labels would match none.
                input.want = Want::Numbers;
            } else if input.want == Want::Text {
                // The new rows may hold only those labels that look like numbers.
                input.want = if input.field.kind == Kind::Boolean { Want::Levels } else { Want::Spellings };
            }
        }
        Ok((selection, has_response))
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
        let (plan, mut outcomes, mut blocks) = (self.plan_points(data)?, Outcomes::default(), Vec::new());
        self.each_point(points, |block| {
            blocks.push(plan.results(block, &mut outcomes)?);
            outcomes.gaps.unseen.clone().reject()
        })?;
        Ok((plan, blocks, self.predicted(&outcomes)))
    }

    pub(super) fn plan_points(&self, data: Option<&Data<'_>>) -> Result<RowPlan> {
        let work = Work::Predictions {
            groups: self.group_predictors(data)?,
            has_response: false,
            are_fitted: false,
            solving: None,
        };
        let mut plan = RowPlan::new(self.fitted.selection.clone(), work);
        plan.keep("at", Kind::Text.into());
        Ok(plan)
    }

    /// The points of each of some grids.
    pub(super) fn grids(&self, points: &[Point]) -> Result<Vec<Vec<Point>>> {
        points.iter().map(|point| point.expanded(&self.fitted.selection)).collect()
    }

    /// Calls `visit` with the points as rows for that plan, each in every group that it is predicted in.
    pub(super) fn each_point(&self, points: &[Point], mut visit: impl FnMut(&Block<'_>) -> Result<()>) -> Result<()> {
        let (selection, needed, mut numbers) = (&self.fitted.selection, self.first().design.predictors(), 1..);
        for (grid, written) in self.grids(points)?.iter().zip(points) {
            for run in grid.chunks(1024) {
                let mut rows = Vec::new();
                for (point, number) in run.iter().zip(&mut numbers) {
                    let mut block = point_block(selection, point, &needed, number, 1)?;
                    block.columns.push(Column::repeated_label(&point.to_string(), 1));
                    let every_group = || self.regressions().map(|(member, _)| member.label.clone()).collect();
                    for label in self.group_named_by(&block).map_or_else(every_group, |label| vec![label]) {
                        selection.by.into_iter().for_each(|by| block.columns[by] = Column::repeated_label(&label, 1));
                        rows.push(block.clone());
                    }
                }
                visit(&Block::concatenate(&rows))
                    .map_err(|error| error.without_row().within(format!("at {written}")))?;
            }
        }
        Ok(())
    }

    /// The group that a point names, if it names one.
    pub(super) fn group_named_by(&self, point: &Block<'_>) -> Option<String> {
        Some(&point.columns[self.fitted.selection.by?]).filter(|column| column.len() > 0)?.level(0)
    }

    pub(super) fn group_predictors(&self, data: Option<&Data<'_>>) -> Result<Keyed<String, Option<Predictor>>> {
        let (footings, distributions) = self.grounds(data)?;
        let fitted = threads::map(thread_count(data), self.regressions(), |(Member { label, .. }, regression)| {
            Ok((
                label.clone(),
                Some(Predictor::new(
                    footings[label].regression(regression),
                    &distributions[label],
                    self.options.level,
                )?),
            ))
        });
        fitted.into_iter().chain(self.failed_groups().into_iter().map(|label| Ok((label, None)))).collect()
    }
}

/// Refuses a `new` column whose numbers would be taken for the fitted ones, though they mean something else.
fn check_coding(input: &Input, new: &Field) -> Result<()> {
    let is_known = |&(code, label): &(f64, &str)| {
        input.field.label_of(code).is_none_or(|own| own == label || input.field.order.iter().any(|own| own == label))
    };
    let is_matched_by_label = new.kind == Kind::Text
        && input.field.kind == Kind::Text
        && input.want != Want::Numbers
        && new.labelled_codes().iter().all(is_known);
    if is_matched_by_label || matches!(input.want, Want::Days | Want::Instants) {
        return Ok(());
    }
    let column = || format!("column {}", crate::words::quoted(&input.name));
    input.field.check_labels(new).and(input.field.check_clock(new)).map_err(|error| error.within(column()))
}

//! `predict --solve`: the values of a predictor that give a response.

use super::{Answer, Model};
use crate::data::{Block, Column, Data, Keyed, Want};
use crate::design::{Family, Node};
use crate::predict::{Calibration, Inversion, Point, Sought, point_block, solve};
use crate::rows::{RowPlan, Solving, Unknowns, Work};
use crate::{Error, Result};

impl Model {
    /// The values of `variable` at which the median response is `target`, with the other predictors at each of
    /// `points`.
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
        self.solve_replicated(data, variable, target, points, 1)
    }

    /// The predictor to solve for, where each reading is the mean of so many `replicates`.
    fn sought(&self, variable: &str, replicates: u64) -> Result<Sought> {
        let (selection, design) = (&self.fitted.selection, &self.first().design);
        let input = selection.find(variable)?;
        let is_factor = design
            .variables
            .iter()
            .any(|own| own.factor().is_some_and(|factor| !factor.logical) && own.inputs.contains(&input));
        if !design.predictors().contains(&input) || is_factor || selection.inputs[input].want != Want::Numbers {
            return Err(Error::new(format!("{variable} is not a numeric predictor of the model")));
        }
        if replicates == 0 {
            return Err(Error::new("a reading is the mean of at least one replicate"));
        }
        Ok(Sought { input, replicates: replicates as f64 })
    }

    /// The plan for the value of `variable` that gives the response of each row of `new`, with the `keep` columns
    /// beside it. Each response is the mean of `replicates` readings, on the model's scale. The other predictors
    /// are those of `at` or, where it has none, the row's own.
    ///
    /// # Errors
    /// If `new` lacks the response or a predictor, and as for [`Self::solve`].
    pub fn plan_unknowns(
        &self,
        data: Option<&Data<'_>>,
        new: &Data<'_>,
        variable: &str,
        (at, replicates): (&[Point], u64),
        keep: &[String],
    ) -> Result<RowPlan> {
        let (sought, response) = (self.sought(variable, replicates)?, &self.first().design.response);
        let point = match &self.grids(at)?.concat()[..] {
            [] => Point::new(),
            [only] => only.clone(),
            _ => {
                return Err(Error::new("a file of unknowns is solved at one point")
                    .with_hint("give each row's predictors as columns of the file"));
            }
        };
        let block = point_block(&self.fitted.selection, &point, &[], 1, 1)?;
        refuse_if_held(&block, sought, variable)?;
        if self.group_named_by(&block).is_some() {
            return Err(Error::new("each unknown's group is read from its row, and not from --at"));
        }
        let held: Vec<_> = block.columns.into_iter().enumerate().filter(|(_, column)| column.len() > 0).collect();
        if response.inputs.contains(&sought.input) {
            return Err(Error::new(format!(
                "the readings of {} cannot be worked out without {variable}, which is unknown",
                response.original_label
            )));
        }
        if let Some(name) = held
            .iter()
            .map(|(input, _)| &self.fitted.selection.inputs[*input].name)
            .find(|name| new.field(name).is_ok())
        {
            return Err(Error::new(format!("{name} is given both by --at and as a column of the new data")));
        }
        let given: Vec<_> = held.iter().map(|(input, _)| *input).chain([sought.input]).collect();
        let (mut selection, _) = self.selection_in(new, &given)?;
        for &input in response.inputs.iter().filter(|input| !given.contains(input)) {
            new.field(&selection.inputs[input].name)
                .map_err(|error| error.within("the readings are needed in the new data"))?;
            selection.inputs[input].want = self.fitted.selection.inputs[input].want;
        }
        let work = Work::Predictions {
            groups: self.group_predictors(data)?,
            has_response: true,
            are_fitted: false,
            solving: Some(Solving { sought, held }),
        };
        RowPlan::new(selection, work).keeping(new, keep)
    }

    /// The results of [`Self::plan_unknowns`], in memory. [`Self::write_rows`] streams them instead.
    ///
    /// ```
    /// let (conc, signal) = ([1.0, 2.0, 4.0, 8.0, 16.0], [10.2, 19.9, 40.5, 79.1, 160.8]);
    /// let standards = unbend::Table::new().numbers("conc", &conc).numbers("signal", &signal);
    /// let samples = unbend::Table::new().numbers("signal", &[50.0, 200.0]);
    ///
    /// let model = unbend::Model::fit("signal ~ conc", &standards.data(), &Default::default())?;
    /// let plan = model.plan_unknowns(Some(&standards.data()), &samples.data(), "conc", (&[], 1), &[])?;
    /// let solutions = model.unknowns(&plan, &samples.data())?.solutions;
    /// assert!((solutions.get(0).unwrap().value.unwrap() - 5.0).abs() < 0.05);
    /// assert_eq!(solutions.get(1).unwrap().extrapolates, Some(true));
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `new` cannot be read.
    pub fn unknowns(&self, plan: &RowPlan, new: &Data<'_>) -> Result<Unknowns> {
        self.collect_rows(plan, new).map(|(blocks, written)| Unknowns { written, solutions: plan.unknowns(blocks) })
    }

    /// [`Self::solve`] for a target that is the mean of `replicates` readings, on the model's scale.
    ///
    /// # Errors
    /// As for [`Self::solve`].
    pub fn solve_replicated(
        &self,
        data: Option<&Data<'_>>,
        variable: &str,
        target: f64,
        points: &[Point],
        replicates: u64,
    ) -> Result<Answer<Calibration>> {
        let (selection, design, points) = (&self.fitted.selection, &self.first().design, self.grids(points)?.concat());
        let (sought @ Sought { input, .. }, mut others) = (self.sought(variable, replicates)?, design.predictors());
        if !target.is_finite() {
            return Err(Error::new("the target is not a number"));
        }
        if self.first().family() == Some(Family::Binomial) && !(0.0 < target && target < 1.0) {
            return Err(Error::new(format!(
                "the target is a proportion, which lies strictly between 0 and 1, and not {target}"
            ))
            .with_hint("write 0.5 for 50%"));
        }
        others.retain(|&other| other != input);
        let (predictors, anywhere) = (self.group_predictors(data)?, [Point::new()]);
        let (footings, caveats) = (self.footings(data)?, Keyed::from_iter(self.prediction_caveats(false)));
        self.answer(data, |member, regression, about| {
            let caveats = caveats.get(member.label.as_str()).cloned().unwrap_or_default();
            let about = self.answered_by(footings[&member.label].regression(regression), about);
            let expects_intervals = regression.family() != Some(Family::Binomial);
            let mut calibration =
                Calibration { about, caveats, target, replicates, solutions: Vec::new(), expects_intervals };
            for point in if points.is_empty() { &anywhere } else { &points[..] } {
                let mut template = point_block(selection, point, &others, 1, 1)?;
                refuse_if_held(&template, sought, variable)?;
                if let Node::Column(response) = design.response.original {
                    // Weights such as 1/y^2 depend on the response, which is the target.
                    template.columns[response] = Column::Numbers(vec![target].into());
                }
                let is_elsewhere = self.group_named_by(&template).is_some_and(|group| group != member.label);
                if let Some(Some(predictor)) = predictors.get(&member.label).filter(|_| !is_elsewhere) {
                    let range = regression.totals.inputs[input];
                    let solved = solve(&Inversion { predictor, sought, rows: &template, targets: &[target] })
                        .map_err(Error::without_row)?;
                    calibration.add(solved, &selection.inputs[input].name, range, point, !others.is_empty());
                }
            }
            Ok(calibration)
        })
    }
}

fn refuse_if_held(point: &Block<'_>, sought: Sought, variable: &str) -> Result<()> {
    if point.columns[sought.input].len() == 0 {
        return Ok(());
    }
    Err(Error::new(format!("{variable} is being solved for, so it cannot also be held at a value")))
}

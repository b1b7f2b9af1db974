//! `predict --best`: the settings with the highest or the lowest response.

use super::{Answer, Model};
use crate::best::{Best, Goal, Search};
use crate::data::Data;
use crate::predict::{Point, Prediction, Predictor, Uses};
use crate::rows::Outcomes;
use crate::{Error, Result};

impl Model {
    /// The settings with the best median response, within the fitted ranges and levels, of the predictors that `at`
    /// does not hold.
    ///
    /// ```
    /// let heat = [150.0, 160.0, 170.0, 180.0, 190.0, 200.0];
    /// let output = [61.0, 73.2, 78.9, 79.1, 72.8, 61.0];
    /// let table = unbend::Table::new().numbers("heat", &heat).numbers("output", &output);
    ///
    /// let model = unbend::Model::fit("output ~ poly(heat, 2)", &table.data(), &Default::default())?;
    /// let best = model.best(Some(&table.data()), unbend::Goal::Max, &[])?.one()?.best;
    /// assert!(best.interior && (best.at["heat"].as_f64().unwrap() - 175.0).abs() < 0.1);
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `at` has several points, an offset or a date is not held, and as for [`Self::plan_predictions`].
    pub fn best(&self, data: Option<&Data<'_>>, goal: Goal, at: &[Point]) -> Result<Answer<Best>> {
        let (points, selection) = (self.grids(at)?.concat(), &self.fitted.selection);
        if points.len() > 1 {
            return Err(Error::new("the best settings are found at one point at a time")
                .with_hint("hold several predictors in one point, as in --at \"x=1,g=a\""));
        }
        let (footings, distributions) = self.grounds(data)?;
        self.answer(data, |member, own, about| {
            let (footing, distribution) = (&footings[&member.label], &distributions[&member.label]);
            let (regression, point) =
                (footing.regression(own), self.points_in(&member.label, &points)?.pop().unwrap_or_default());
            let (predictor, mut about) =
                (Predictor::new(regression, distribution, self.options.level)?, self.answered_by(regression, about));
            let (row, best) =
                Search { regression, selection, predictor: &predictor, goal }.best(&point, &mut about.notes)?;
            let ((values, mut gaps), mut outcomes) = (predictor.predict(&row)?, Outcomes::default());
            if std::mem::take(&mut gaps.weightless) + std::mem::take(&mut gaps.trialless) > 0 {
                about.notes.push(
                    "For a prediction interval, give the columns of the weights, the trials or variance() with --at."
                        .into(),
                );
            }
            outcomes.add_predictions(&values, gaps, &[]);
            if std::mem::take(&mut outcomes.extrapolating) > 0 {
                about.notes.push(
                    "These settings lie further out, singly or together, than any fitted row, so the model is \
                     untested there: confirm them with a run."
                        .into(),
                );
            }
            about.notes.extend(distribution.note(regression));
            let caveats =
                footing.caveats(own, Uses { means: Some(distribution), prediction_intervals: Some(distribution) });
            Ok(Best {
                about: outcomes.written(about).about,
                caveats,
                best,
                predictions: [Prediction::new(1, &|column| values[column][0])],
            })
        })
    }
}

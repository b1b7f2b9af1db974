//! `predict --solve`: the values of a predictor that give a response.

use super::{Answer, Model};
use crate::data::{Column, Data, Want};
use crate::design::{Family, Node};
use crate::predict::{Calibration, Point, point_block, solve};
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
        if self.first().family() == Some(Family::Binomial) && !(0.0 < target && target < 1.0) {
            return Err(Error::new(format!(
                "the target is a proportion, which lies strictly between 0 and 1, and not {target}"
            ))
            .with_hint("write 0.5 for 50%"));
        }
        others.retain(|&other| other != input);
        let (predictors, anywhere) = (self.predictors(data)?, [Point::new()]);
        let (footings, caveats) =
            (self.footings(data)?, std::collections::BTreeMap::from_iter(self.prediction_caveats(false)));
        self.answer(data, |member, regression, about| {
            let caveats = caveats.get(member.label.as_str()).cloned().unwrap_or_default();
            let about = self.answered_by(footings[&member.label].regression(regression), about);
            let expects_intervals = regression.family() != Some(Family::Binomial);
            let mut calibration = Calibration { about, caveats, target, solutions: Vec::new(), expects_intervals };
            for point in if points.is_empty() { &anywhere } else { points } {
                let mut template = point_block(selection, point, &others, 1, 1)?;
                if template.columns[input].len() > 0 {
                    return Err(Error::new(format!(
                        "{variable} is being solved for, so it cannot also be held at a value"
                    )));
                }
                if let Node::Column(response) = design.response.original {
                    // Weights such as 1/y^2 depend on the response, which is the target.
                    template.columns[response] = Column::Numbers(vec![target].into());
                }
                let is_elsewhere = self.group_named_by(&template).is_some_and(|group| group != member.label);
                if let Some(Some(predictor)) = predictors.get(&member.label).filter(|_| !is_elsewhere) {
                    let range = regression.totals.inputs[input];
                    let solved = solve(predictor, &template, input, range, target).map_err(Error::without_row)?;
                    calibration.add(solved, &selection.inputs[input].name, range, point, !others.is_empty());
                }
            }
            Ok(calibration)
        })
    }
}

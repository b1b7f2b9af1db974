//! `predict --total`: the sum of the predicted means.

use super::Model;
use super::predict::nothing_to_predict;
use crate::data::{Data, Fold};
use crate::design::Family;
use crate::fit::Sampling;
use crate::numeric::distributions::t_critical;
use crate::predict::Point;
use crate::rows::{GroupSum, GroupTotal, Outcomes, RowsSum, Total, Totalling, Work, Written};
use crate::{Result, words};

impl Model {
    /// The sum of the means of the rows of `new` or, without that, of the fitted rows. It is the result's `total`.
    ///
    /// ```
    /// let area = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    /// let harvest = [2.1, 3.7, 6.6, 7.5, 10.9, 11.2, 15.1, 15.4];
    /// let table = unbend::Table::new().numbers("area", &area).numbers("harvest", &harvest);
    /// let fields = unbend::Table::new().numbers("area", &[2.5, 7.5]);
    ///
    /// let model = unbend::Model::fit("log(harvest) ~ log(area)", &table.data(), &Default::default())?;
    /// let total = model.total(Some(&table.data()), Some(&fields.data()))?.total.unwrap();
    /// assert!((19.0..21.0).contains(&total.estimate.unwrap()));
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Self::plan_predictions`].
    pub fn total(&self, data: Option<&Data<'_>>, new: Option<&Data<'_>>) -> Result<Written> {
        let fold = Totalling(self.plan_predictions(data, new, &[])?);
        let summed = new.or(data).ok_or_else(nothing_to_predict)?.fold(&fold.0.selection.columns(), &fold)?;
        self.totalled(&fold, summed)
    }

    /// The same for one response at each of `points`.
    ///
    /// # Errors
    /// As for [`Self::predict_at`].
    pub fn total_at(&self, data: Option<&Data<'_>>, points: &[Point]) -> Result<Written> {
        let (fold, mut outcomes) = (Totalling(self.plan_points(data)?), Outcomes::default());
        let mut summed = fold.start();
        self.each_point(points, |block| {
            fold.0.results(block, &mut outcomes).and_then(|_| outcomes.gaps.unseen.clone().reject())?;
            fold.add(&mut summed, block)
        })?;
        self.totalled(&fold, summed)
    }

    fn totalled(&self, fold: &Totalling, summed: <Totalling as Fold>::State) -> Result<Written> {
        let ((footings, distributions), level) = (self.grounds(None)?, self.options.level);
        let (mut whole, mut groups, mut critical, mut is_never_negative) = (GroupSum::default(), Vec::new(), 0.0, true);
        for (member, regression) in self.regressions() {
            let (label, Work::Predictions { groups: predictors, .. }) = (&member.label, &fold.0.work) else { continue };
            let (Some(RowsSum { rows, draws, means: sum }), Some(predictor)) =
                (summed.groups.get(label), &predictors[label])
            else {
                continue;
            };
            let regression = footings[label].regression(regression);
            let own = GroupSum {
                rows: *rows,
                value: sum.value,
                squared_reaches: sum
                    .reaches(predictor, regression, &distributions[label], level)
                    .map(|reach| reach * reach),
                // The new rows are taken to depend on each other as the fitted ones do.
                variance: sum.variance * regression.design_effect().min(*rows as f64),
                most: (regression.family() == Some(Family::Binomial)).then_some(*draws),
                is_whole: regression.has_known_dispersion()
                    && regression.sampling() != Some(Sampling::Fractions)
                    && draws.fract() == 0.0,
            };
            let (own_critical, units) = (t_critical(level, regression.free_error_df()), &predictor.means.units);
            (whole, critical) = (whole.plus(own), own_critical.max(critical));
            is_never_negative &= units.is_never_negative;
            groups.extend(
                self.by().map(|_| GroupTotal {
                    group: label.clone(),
                    total: own.total(own_critical, units.is_never_negative),
                }),
            );
        }
        let mut outcomes = Outcomes::default();
        outcomes.extrapolating = summed.extrapolating;
        let (mut written, total) =
            (self.predicted(&outcomes), Total { groups, ..whole.total(critical, is_never_negative) });
        if summed.has_counts {
            written.about.notes.push(match self.first().family() {
                Some(Family::Binomial) => format!(
                    "The total is of the successes in {} trials; a row needs its number of trials to be in it.",
                    words::number(whole.most.unwrap_or(0.0), 12)
                ),
                _ => "Each row is in the total as many times as its weight.".into(),
            });
        }
        if total.rows < summed.rows {
            let left_out = words::counted(summed.rows - total.rows, "row");
            written.about.notes.push(format!("The total leaves out {left_out} without a prediction."));
        }
        if total.rows > 0 && total.estimate.is_none() {
            written
                .about
                .notes
                .push("There is no total, since some row has no mean, or one that a few residuals make up.".into());
        }
        Ok(Written { total: Some(total), ..written })
    }
}

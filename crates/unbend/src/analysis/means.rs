//! The verb `means`.

use super::{Answer, Model};
use crate::data::Data;
use crate::means::{Levels, Marginal, MarginalMeans};
use crate::predict::{Point, Predictor, Uses};
use crate::{Error, Result, words};

impl Model {
    /// Each level's marginal median and mean in the original units, and each pair's difference and ratio.
    ///
    /// ```
    /// let feed = ["a", "a", "a", "b", "b", "b", "c", "c", "c"];
    /// let gain = [10.0, 11.0, 9.5, 20.5, 19.0, 22.0, 10.5, 11.5, 9.8];
    /// let table = unbend::Table::new().labels("feed", feed).numbers("gain", &gain);
    ///
    /// let model = unbend::Model::fit("log(gain) ~ feed", &table.data(), &Default::default())?;
    /// let means = model.means(Some(&table.data()), &Default::default())?.one()?.means;
    /// let letters: Vec<_> = means.into_iter().filter_map(|level| level.letters).collect();
    /// assert_eq!(letters, ["a", "b", "a"]);
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a name is not that of a factor, the pairs are over [`limits::PAIRS`](crate::limits::PAIRS), and as for
    /// [`Self::plan_predictions`].
    pub fn means(&self, data: Option<&Data<'_>>, levels: &Levels) -> Result<Answer<MarginalMeans>> {
        let (selection, at) = (&self.fitted.selection, self.grids(&levels.at)?.concat());
        let levels = Levels { at, ..levels.clone() };
        // What cannot be compared is refused before any pass.
        if self.regressions().all(|(_, own)| Marginal::turns(own, selection, &levels).is_err()) {
            Marginal::turns(self.first(), selection, &levels)?;
        }
        let (footings, distributions) = self.grounds(data)?;
        self.answer(data, |member, own, about| {
            let (footing, distribution) = (&footings[&member.label], &distributions[&member.label]);
            let regression = footing.regression(own);
            let predictor = Predictor::new(regression, distribution, self.options.level)?;
            let caveats = footing.caveats(own, Uses { means: Some(distribution), prediction_intervals: None });
            let levels = Levels { at: self.points_in(&member.label, &levels.at)?, ..levels.clone() };
            Marginal { regression, selection, distribution, predictor: &predictor }.means(
                &levels,
                self.answered_by(regression, about),
                caveats,
            )
        })
    }

    /// Each factor, as [`Levels`] names it, with its most levels in any group.
    pub fn factors(&self) -> Vec<(String, usize)> {
        let design = &self.first().design;
        let size =
            |factor: usize| self.regressions().map(|(_, own)| own.layout.levels[factor].len()).max().unwrap_or(0);
        design.factors().map(|factor| (design.variables[factor].label.to_string(), size(factor))).collect()
    }

    /// Those of some `points` that name no other group than this one. It fails if there were some, and none is left.
    pub(super) fn points_in(&self, group: &str, points: &[Point]) -> Result<Vec<Point>> {
        let mut own = Vec::new();
        for point in points {
            let block = crate::predict::point_block(&self.fitted.selection, point, &[], 1, 1)?;
            own.extend(self.group_named_by(&block).is_none_or(|named| named == group).then(|| point.clone()));
        }
        if own.is_empty() && !points.is_empty() {
            return Err(Error::new(format!("no point names the group {}", words::quoted(group))));
        }
        Ok(own)
    }
}

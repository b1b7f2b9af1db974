//! The numbers behind the plots of `report`.

use super::{Answer, Grid, Model};
use crate::check::Check;
use crate::data::{Data, Keyed, Sample};
use crate::design::Family;
use crate::estimate::Member;
use crate::fit::Regression;
use crate::inference::{About, Profiled, describe_lambda};
use crate::numeric::Extent;
use crate::portrait::{self, Drawn, Fits, Portrait, ResidualPlots};
use crate::{Error, Result, words};

/// More groups than this cannot be compared by eye.
const GROUPS: usize = 12;

/// Which plots a portrait is to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plots {
    /// Every one.
    All,
    /// The fit along the first predictor, and the diagnostics.
    Glance,
    /// The fits, interactions, surface, contours and spreads.
    Fits,
    /// The diagnostics.
    Checks,
    /// The profile, the sweep, and the residuals before and after the transformation.
    Powers,
}

impl Model {
    /// Every number that the model's plots need. Large data give a sample, together with the unusual rows.
    ///
    /// ```
    /// let day = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    /// let cells = [21.0, 39.0, 83.0, 155.0, 330.0, 630.0];
    /// let table = unbend::Table::new().numbers("day", &day).numbers("cells", &cells);
    ///
    /// let model = unbend::Model::fit("log(cells) ~ day", &table.data(), &Default::default())?;
    /// let portrait = model.portrait(&table.data())?.one()?;
    /// let line = &portrait.fits[0].transformed.as_ref().unwrap().curves[0];
    /// assert!((line.slope.unwrap() - 2f64.ln()).abs() < 0.01);
    /// # Ok::<(), unbend::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `data` are not those that the model was fitted to.
    pub fn portrait(&self, data: &Data<'_>) -> Result<Answer<Portrait>> {
        self.portrait_after(data, &self.check(data)?)
    }

    /// [`Self::portrait`] for a caller that has the model's `check` already, which saves a pass.
    ///
    /// # Errors
    /// As for [`Self::portrait`].
    pub fn portrait_after(&self, data: &Data<'_>, check: &Answer<Check>) -> Result<Answer<Portrait>> {
        self.portrait_of(data, check, Plots::All)
    }

    /// [`Self::portrait_after`] with only some `plots`.
    ///
    /// # Errors
    /// As for [`Self::portrait`].
    pub fn portrait_of(&self, data: &Data<'_>, check: &Answer<Check>, plots: Plots) -> Result<Answer<Portrait>> {
        data.watched(|data| self.portrayed(data, check, plots))
    }

    fn portrayed(&self, data: &Data<'_>, check: &Answer<Check>, plots: Plots) -> Result<Answer<Portrait>> {
        let [has_fits, has_powers] = [Plots::Fits, Plots::Powers].map(|own| plots == own || plots == Plots::All);
        let (design, level) = (&self.first().design, self.options.level);
        let powered = has_powers.then(|| self.with_estimated_power(Some(data)).ok()).flatten();
        let profiles = powered.as_ref().and_then(|model| model.profile_for_plots(data));
        let plain = match &powered {
            _ if !has_powers || !design.response.is_transformed() || design.response.glm.is_some() => None,
            Some(model) => Some(model.clone()),
            None => self.refitted(design.formula.with_response(design.response.original_label.clone()), data).ok(),
        };
        let (footings, distributions) = self.grounds(Some(data))?;
        let frame_rows = (900 / self.fitted.members.len().min(GROUPS)).min(400);
        self.map_drawn(data, check, |member, drawn, mut about| {
            let label = member.label.as_str();
            let fits = Fits::new(drawn, footings[label].regression(drawn.regression), &distributions[label], level);
            let free = powered.as_ref().and_then(|model| model.regression_of(label));
            let profiled = profiles.iter().flat_map(Answer::each).find(|(group, _)| group.unwrap_or_default() == label);
            let profile = free.zip(profiled).and_then(|(free, (_, profiled))| portrait::power_profile(free, profiled));
            let sweep = free
                .filter(|free| free.glm.is_none())
                .zip(profile.as_ref())
                .map(|(free, own)| portrait::sweep(drawn, free, &own.lambda, frame_rows, level));
            let before = plain.as_ref().and_then(|model| model.regression_of(label));
            about.notes = drawn.omissions();
            if has_powers && powered.is_none() && drawn.regression.family() != Some(Family::Binomial) {
                let is_positive = drawn.regression.totals.original.low > 0.0 || drawn.regression.glm.is_some();
                let reason = if is_positive {
                    "these terms have no fit at a free power".into()
                } else {
                    format!("{} is not always positive", about.response)
                };
                about.notes.push(format!("There is no profile of λ: {reason}."));
            }
            let rows = drawn.block.len() as u64;
            Ok(Portrait {
                sample: (rows < drawn.regression.totals.rows).then_some(rows),
                unusual: drawn.unusual.clone(),
                fits: fits.along_predictors(if has_fits { usize::MAX } else { usize::from(plots == Plots::Glance) })?,
                interactions: if has_fits { fits.interactions()? } else { Vec::new() },
                surface: if has_fits { fits.surface()? } else { None },
                contours: if has_fits { fits.contours()? } else { Vec::new() },
                spreads: if has_fits { fits.spreads()? } else { Vec::new() },
                diagnostics: (plots != Plots::Fits).then(|| portrait::diagnostics(drawn, level)).flatten(),
                before: before.map(|plain| portrait::untransformed(drawn, plain, level)).transpose()?.flatten(),
                sweep: sweep.transpose()?.flatten(),
                profile,
                about,
            })
        })
    }

    /// Residuals against fits and the normal plot alone, in one pass. There are none for a perfect fit.
    ///
    /// # Errors
    /// As for [`Self::portrait`].
    pub fn residual_plots(&self, data: &Data<'_>, check: &Answer<Check>) -> Result<Answer<Option<ResidualPlots>>> {
        self.map_drawn(data, check, |_, drawn, about| {
            Ok(portrait::residual_plots(drawn, &drawn.evaluator, &drawn.evaluated, drawn.response_label(), about.level))
        })
    }

    /// Maps the rows to draw of each of the first few groups.
    fn map_drawn<T: Send>(
        &self,
        data: &Data<'_>,
        check: &Answer<Check>,
        each: impl Fn(&Member, &Drawn<'_>, About) -> Result<T> + Sync,
    ) -> Result<Answer<T>> {
        /// The most cells of the data that are held, and the most rows.
        const CELLS: usize = 300_000;
        const ROWS: usize = 30_000;
        let (selection, checks) = (&self.fitted.selection, check.each());
        let size = (CELLS / selection.inputs.len()).clamp(2_000, ROWS) / self.fitted.members.len().min(GROUPS);
        let sample = |(member, regression): (&Member, &Regression)| {
            let mut sample = Sample::of(size, regression.totals.rows);
            if let Some((_, check)) = checks.iter().find(|(group, _)| group.unwrap_or_default() == member.label) {
                sample.also = check.unusual.iter().map(|row| row.residual.row).collect();
            }
            (member.label.clone(), sample)
        };
        let samples: Keyed<_, _> = self.regressions().take(GROUPS).map(sample).collect();
        let blocks = self.pass(self.fitter(Some(data), "a plot")?, |member, _| samples.get(&member.label).cloned())?;
        self.answer(Some(data), |member, regression, about| {
            let passed_over =
                || Error::new(format!("only the first {} are drawn", words::counted(GROUPS as u64, "group")));
            let sample = samples.get(&member.label).ok_or_else(passed_over)?.clone();
            each(member, &Drawn::new(regression, selection, sample, &blocks[&member.label])?, about)
        })
    }

    fn regression_of(&self, label: &str) -> Option<&Regression> {
        self.regressions().find(|(member, _)| member.label == label).map(|(_, regression)| regression)
    }

    /// The profile on one fine grid that suits all the groups that are drawn.
    fn profile_for_plots(&self, data: &Data<'_>) -> Option<Answer<Profiled>> {
        // Each point of a link's profile takes passes of its own.
        let steps = if self.first().glm.is_some() && self.fitted.tally.rows.used > 100_000 { 12.0 } else { 60.0 };
        let mut span = Extent::default();
        for (_, regression) in self.regressions().take(GROUPS) {
            describe_lambda(regression, self.options.level).inspect(|own| span.include(portrait::power_grid(own)));
        }
        self.profile(Some(data), Some(Grid::new(span.low, span.high, span.width() / steps).ok()?)).ok()
    }
}

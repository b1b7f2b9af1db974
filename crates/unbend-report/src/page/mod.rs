//! The report: every verb's answer and the plots, as one page.

mod figures;
mod frame;
mod layout;
pub mod panes;
mod sections;

use std::collections::HashSet;

use figures::Figures;
use serde::Serialize;
use unbend::results::{About, Advice, Caveats, Check, Effects, Fit, MarginalMeans};
use unbend::{Answer, Data, Inference, Levels, Model, Plots, Result};

use crate::{Invocation, View};

/// All that there is to say about a model. It serialises to the JSON of `unbend report`.
///
/// ```
/// let table = unbend::Table::new().numbers("x", &[1.0, 2.0, 3.0, 4.0, 5.0]).numbers("y", &[2.0, 4.1, 7.9, 16.2, 31.5]);
/// let model = unbend::Model::fit("log(y) ~ x", &table.data(), &Default::default())?;
///
/// let report = unbend_report::Report::new(&model, &table.data(), &Default::default())?;
/// assert!(report.html().starts_with("<!DOCTYPE html>"));
/// assert_eq!(report.plots()[0].0, "fit-x");
/// # Ok::<(), unbend::Error>(())
/// ```
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    about: About,
    /// Those of the one model. With groups, each has its own among the effects.
    #[serde(flatten)]
    own_caveats: Option<Caveats>,
    fit: Answer<Fit>,
    check: Answer<Check>,
    effects: Option<Answer<Effects>>,
    /// Those of each factor that has few enough levels to draw.
    means: Vec<Answer<MarginalMeans>>,
    advice: Option<Answer<Advice>>,
    #[serde(skip)]
    caveats: Answer<Caveats>,
    #[serde(skip)]
    figures: Figures,
    #[serde(skip)]
    invocation: Invocation,
    #[serde(skip)]
    outputs: Vec<String>,
}

impl Report {
    /// Runs `fit`, `check`, `means`, `effects` and `advise`, and draws the plots. Where one of the last two does not
    /// apply, a note says why.
    ///
    /// # Errors
    /// If `data` are not those that the model was fitted to, or cannot be read.
    pub fn new(model: &Model, data: &Data<'_>, invocation: &Invocation) -> Result<Self> {
        Self::part(model, data, invocation, model.check(data)?, Plots::All)
    }

    /// The report with only some `plots`, and with only the answers that are shown beside those.
    fn part(
        model: &Model,
        data: &Data<'_>,
        invocation: &Invocation,
        check: Answer<Check>,
        plots: Plots,
    ) -> Result<Self> {
        let fit = model.summary_with(Some(data), Inference::default())?;
        let effects =
            matches!(plots, Plots::All | Plots::Glance).then(|| model.effects(data, &Default::default())).transpose();
        let advice = (plots == Plots::All).then(|| model.advise(data)).transpose();
        let of_factor = |name: String| model.means(Some(data), &Levels { of: vec![name], ..Levels::default() }).ok();
        let drawn = model.factors().into_iter().filter(|(_, levels)| (2..=24).contains(levels)).take(6);
        let drawn = drawn.filter(|_| !matches!(plots, Plots::Checks | Plots::Powers));
        let means: Vec<_> = drawn.filter_map(|(name, _)| of_factor(name)).collect();
        // This pass comes last, so that data that have become unreadable end in an error and not in a note.
        let portrait = model.portrait_of(data, &check, plots)?;
        let figures =
            if plots == Plots::Glance { Figures::at_a_glance(&portrait) } else { Figures::new(&portrait, &means) };
        let mut about = match &fit {
            Answer::One(fit) => fit.about.clone(),
            Answer::Groups(groups) => groups.about.clone(),
        };

        let reasons = [("are no effects", effects.as_ref().err()), ("is no advice", advice.as_ref().err())];
        let reasons =
            reasons.into_iter().filter_map(|(what, error)| Some(format!("There {what}: {}.", error?.message())));
        let others = [check.about(), effects.iter().flatten().find_map(View::about)];
        for note in others.into_iter().flatten().flat_map(|other| other.notes.iter().cloned()).chain(reasons) {
            if !about.notes.contains(&note) {
                about.notes.push(note);
            }
        }
        let (effects, advice, invocation) = (effects.ok().flatten(), advice.ok().flatten(), invocation.clone());
        let caveats = model.caveats(Some(data))?;
        Ok(Self {
            about,
            own_caveats: caveats.clone().one().ok(),
            caveats,
            fit,
            check,
            effects,
            means,
            advice,
            figures,
            invocation,
            outputs: Vec::new(),
        })
    }

    /// Adds the options that name the output, such as `-o fit.html`, to the command that the page shows.
    #[must_use]
    pub fn written_with(self, outputs: Vec<String>) -> Self {
        Self { outputs, ..self }
    }

    /// The page, which holds all that it needs.
    pub fn html(&self) -> String {
        frame::page(self).into_string()
    }

    /// Each plot as an SVG file, with a stem for its name that is unique and safe on any file system.
    pub fn plots(&self) -> Vec<(String, String)> {
        let mut taken = HashSet::new();
        let file = |panel: &figures::Panel| {
            let words: Vec<_> =
                panel.name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            let plain: String = words.join("-").to_lowercase().chars().take(60).collect();
            let (mut stem, mut copy) = (plain.clone(), 1);
            while !taken.insert(stem.clone()) {
                copy += 1;
                stem = format!("{plain}-{copy}");
            }
            (stem, panel.svg.standalone())
        };
        self.figures.panels().map(file).collect()
    }
}

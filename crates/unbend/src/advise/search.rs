//! The search: descents from several starts, on the deviance plus the charges.

use super::charges::Charges;
use super::space::{Choice, RightSide, Space};
use super::workspace::Workspace;
use crate::Result;
use crate::data::Block;

/// Up to this many predictors, two changes are also tried together.
const FEW: usize = 6;

pub struct Search<'a> {
    space: &'a Space<'a>,
    pub workspace: Workspace<'a>,
    charges: Charges,
}

impl<'a> Search<'a> {
    pub fn new(space: &'a Space<'a>, sample: &Block<'_>) -> Result<Self> {
        let mut workspace = Workspace::new(space, sample)?;
        let charges = Charges::new(sample.len(), workspace.outcome(&space.plain().right).rank);
        Ok(Self { space, workspace, charges })
    }

    pub fn deviance(&mut self, choice: &Choice) -> f64 {
        self.workspace.outcome(&choice.right).deviances[choice.response]
    }

    pub fn charge(&mut self, choice: &Choice) -> f64 {
        self.charges.of(self.space, choice, self.workspace.outcome(&choice.right).rank)
    }

    pub fn score(&mut self, choice: &Choice) -> f64 {
        self.deviance(choice) + self.charge(choice)
    }

    /// Choosing the response's scale first misleads, so each likely scale gets a search of its own.
    pub fn best(&mut self) -> Choice {
        let (space, plain) = (self.space, self.space.plain());
        let few = space.terms.len() <= FEW;
        let logged = space.bendable().fold(plain.right.clone(), |right, variable| {
            right.with_form(variable, space.forms[variable].iter().position(|form| form.is_log).unwrap_or(0))
        });
        let mut best = (self.score(&plain), plain.clone());
        for response in 0..space.responses.len().min(if few { usize::MAX } else { 4 }) {
            for right in
                [&plain.right, &logged].into_iter().take(if few || space.responses[response].is_log { 2 } else { 1 })
            {
                let found = self.descend(Choice { response, right: right.clone() }, false, false);
                let found = self.descend(found.1, true, false);
                if found.0 < best.0 - 1e-7 {
                    best = found;
                }
            }
        }
        self.descend(best.1, true, few).1
    }

    /// Takes the best of each kind of change in turn until none helps.
    fn descend(&mut self, start: Choice, frees_response: bool, doubles: bool) -> (f64, Choice) {
        /// A bound on the work, far above what a descent takes.
        const SWEEPS: usize = 25;
        let space = self.space;
        let mut best = (self.score(&start), start);
        for _ in 0..SWEEPS {
            let before = best.0;
            for variable in space.bendable() {
                let others: Vec<_> = self.reformed(&best.1.right, variable).collect();
                self.take_best(&mut best, others, frees_response);
            }
            let unchanged = vec![best.1.right.clone()];
            self.take_best(&mut best, unchanged, frees_response);
            let mut helpful = Vec::new();
            for &pair in &space.pairs {
                let score = self.best_scale(best.1.right.toggled(pair), best.1.response, frees_response).0;
                helpful.extend((score < best.0).then_some((score, pair)));
            }
            helpful.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, pair) in helpful.into_iter().take(5) {
                let toggled = vec![best.1.right.toggled(pair)];
                self.take_best(&mut best, toggled, frees_response);
            }
            if doubles && best.0 == before {
                let others = self.neighbours(&best.1.right).iter().flat_map(|right| self.neighbours(right)).collect();
                self.take_best(&mut best, others, true);
            }
            if best.0 == before {
                break;
            }
        }
        best
    }

    fn reformed(&self, right: &RightSide, variable: usize) -> impl Iterator<Item = RightSide> {
        (0..self.space.forms[variable].len())
            .filter(move |&form| form != usize::from(right.forms[variable]))
            .map(move |form| right.with_form(variable, form))
    }

    fn neighbours(&self, right: &RightSide) -> Vec<RightSide> {
        let reformed = self.space.bendable().flat_map(|variable| self.reformed(right, variable));
        reformed.chain(self.space.pairs.iter().map(|&pair| right.toggled(pair))).collect()
    }

    fn take_best(&mut self, best: &mut (f64, Choice), others: Vec<RightSide>, frees_response: bool) {
        for right in others {
            let trial = self.best_scale(right, best.1.response, frees_response);
            if trial.0 < best.0 - 1e-7 {
                *best = trial;
            }
        }
    }

    /// The score of `right` with `response` or, if that is free, with the scale that suits it best.
    fn best_scale(&mut self, right: RightSide, response: usize, frees_response: bool) -> (f64, Choice) {
        let mut choice = Choice { response, right };
        let mut best = (self.score(&choice), response);
        if frees_response {
            for (other, deviance) in self.workspace.outcome(&choice.right).deviances.clone().into_iter().enumerate() {
                choice.response = other;
                if deviance < best.0 && deviance + self.charge(&choice) < best.0 - 1e-7 {
                    best = (deviance + self.charge(&choice), other);
                }
            }
        }
        (best.0, Choice { response: best.1, ..choice })
    }

    /// Up to `count` other models that were met, from the best down, each with how far its score is behind.
    pub fn runners_up(&mut self, best: &Choice, count: usize) -> Vec<(f64, Choice)> {
        /// A model further behind is no close alternative.
        const CLOSE: f64 = 12.0;
        let (least, mut found) = (self.score(best), Vec::new());
        let close = CLOSE.max(0.01 * self.workspace.rows as f64);
        let met: Vec<_> =
            self.workspace.outcomes.iter().map(|(right, outcome)| (right.clone(), outcome.deviances.clone())).collect();
        for (right, deviances) in met {
            for (response, deviance) in
                deviances.into_iter().enumerate().filter(|(_, deviance)| *deviance < least + close)
            {
                let choice = Choice { response, right: right.clone() };
                found.extend(
                    Some(deviance + self.charge(&choice) - least)
                        .filter(|behind| *behind < close)
                        .map(|behind| (behind, choice)),
                );
            }
        }
        found.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        let mut formulas = vec![self.space.formula(best)];
        let mut kept = Vec::new();
        for (behind, choice) in found {
            let formula = self.space.formula(&choice);
            if kept.len() < count && !formulas.contains(&formula) && !self.is_padded(&choice, best) {
                formulas.push(formula);
                kept.push((behind, choice));
            }
        }
        kept
    }

    /// Whether `choice` is merely `best` with changes that fit no better, or hardly.
    fn is_padded(&mut self, choice: &Choice, best: &Choice) -> bool {
        let keeps_forms =
            best.right.forms.iter().zip(&choice.right.forms).all(|(own, other)| *own == 0 || own == other);
        let extends = choice.response == best.response
            && keeps_forms
            && best.right.pairs.iter().all(|pair| choice.right.pairs.contains(pair));
        extends && self.deviance(best) - self.deviance(choice) < 0.25 * (self.charge(choice) - self.charge(best))
    }
}

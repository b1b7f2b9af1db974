//! The search: descents from several starts, on the deviance plus the charges.

use std::rc::Rc;

use foldhash::HashMap;

use super::charges::Charges;
use super::criticals::Criticals;
use super::forms::{Basis, Form};
use super::space::{Choice, RightSide, Space};
use super::workspace::{Outcome, Workspace};
use crate::Result;
use crate::data::Block;
use crate::fit::Regression;
use crate::numeric::Ordered;

/// A model further behind is no close alternative, unless the rows are many.
pub const CLOSE: f64 = 12.0;
/// Up to this many predictors, two changes are also tried together.
const FEW: usize = 6;

/// A right side's fit to every scale of the response, and the charges for it beside a plain scale and a logarithm.
struct Tried {
    outcome: Outcome,
    charges: [f64; 2],
}

pub struct Search<'a> {
    space: &'a Space<'a>,
    pub rows: usize,
    /// The scales of the response that it chooses among.
    pub scales: Vec<Form>,
    workspace: Workspace<'a>,
    pub charges: Charges<'a>,
    response_charges: Vec<f64>,
    tried: HashMap<RightSide, Rc<Tried>>,
}

impl<'a> Search<'a> {
    /// A search over the space's own scales or, with a `working` fit on another scale, over right sides alone.
    pub fn new(
        space: &'a Space<'a>,
        criticals: &'a Criticals,
        sample: &Block<'_>,
        working: Option<(&Form, &Regression)>,
    ) -> Result<Self> {
        let scales = working.map_or_else(|| space.responses.clone(), |(scale, _)| vec![scale.clone()]);
        let mut workspace = Workspace::new(space, sample, working.map(|(_, fit)| fit))?;
        let mut charges = Charges::new(space, criticals, sample.len(), workspace.fit(&space.plain().right).rank);
        let response_charges = scales.iter().map(|form| charges.of_response(form)).collect();
        Ok(Self { space, rows: sample.len(), scales, workspace, charges, response_charges, tried: HashMap::default() })
    }

    fn formula(&self, choice: &Choice) -> String {
        self.space.formula(&self.scales[choice.response].label, &choice.right).to_string()
    }

    fn tried(&mut self, right: &RightSide) -> Rc<Tried> {
        self.tried.get(right).cloned().unwrap_or_else(|| {
            if !self.space.is_readable(right) {
                return Rc::new(Tried {
                    outcome: Outcome { deviances: vec![0.0; self.scales.len()], rank: 0 },
                    charges: [f64::INFINITY; 2],
                });
            }
            let outcome = self.workspace.fit(right);
            let charges = [false, true].map(|is_log| self.charges.of_right_side(right, outcome.rank, is_log));
            self.tried.entry(right.clone()).or_insert(Rc::new(Tried { outcome, charges })).clone()
        })
    }

    fn charge_of(&self, tried: &Tried, response: usize) -> f64 {
        self.response_charges[response] + tried.charges[usize::from(self.scales[response].is_log)]
    }

    fn score_of(&self, tried: &Tried, response: usize) -> f64 {
        tried.outcome.deviances[response] + self.charge_of(tried, response)
    }

    pub fn rank(&mut self, choice: &Choice) -> usize {
        self.tried(&choice.right).outcome.rank
    }

    pub fn deviance(&mut self, choice: &Choice) -> f64 {
        self.tried(&choice.right).outcome.deviances[choice.response]
    }

    pub fn charge(&mut self, choice: &Choice) -> f64 {
        let tried = self.tried(&choice.right);
        self.charge_of(&tried, choice.response)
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
        for (response, scale) in self.scales.clone().iter().enumerate().take(if few { usize::MAX } else { 4 }) {
            for right in [&plain.right, &logged].into_iter().take(if few || scale.is_log { 2 } else { 1 }) {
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
            helpful.order_by(|a, b| a.0.total_cmp(&b.0));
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

    /// The right sides that are one small change away.
    fn neighbours(&self, right: &RightSide) -> Vec<RightSide> {
        let narrow = |variable: usize| {
            self.reformed(right, variable).filter(move |other| self.space.form(other, variable).columns() <= 2)
        };
        let reformed = self.space.bendable().flat_map(narrow);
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
        let tried = self.tried(&right);
        let mut best = (self.score_of(&tried, response), response);
        for other in (0..self.scales.len()).filter(|_| frees_response) {
            if self.score_of(&tried, other) < best.0 - 1e-7 {
                best = (self.score_of(&tried, other), other);
            }
        }
        (best.0, Choice { response: best.1, right })
    }

    /// The best model that was met on one scale.
    pub fn best_on(&self, response: usize) -> Choice {
        let met = self.tried.iter().map(|(right, tried)| (self.score_of(tried, response), right));
        let best = met.min_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(b.1)));
        Choice { response, right: best.map_or_else(|| self.space.plain().right, |(_, right)| right.clone()) }
    }

    /// Up to `count` models on the way from `start` to a tame one, where each step gives up the interaction or the
    /// curve that does the least.
    pub fn pruned(&mut self, start: &Choice, count: usize) -> Vec<Choice> {
        let (space, mut path) = (self.space, vec![start.clone()]);
        while let Some(Choice { response, right }) = path.last().filter(|last| !space.is_tame(&last.right)).cloned() {
            let narrower = |variable: usize| {
                let columns = space.form(&right, variable).columns();
                self.reformed(&right, variable).filter(move |other| space.form(other, variable).columns() < columns)
            };
            let simpler = space
                .bendable()
                .flat_map(narrower)
                .chain(right.pairs.iter().map(|&pair| right.toggled(pair)))
                .collect();
            let mut best = (f64::INFINITY, Choice { response, ..space.plain() });
            self.take_best(&mut best, simpler, false);
            path.push(best.1);
        }
        path.into_iter()
            .skip(1)
            .rev()
            .enumerate()
            .filter(|(steps, _)| (steps + 1).is_power_of_two() || *steps == 2)
            .take(count)
            .map(|(_, own)| own)
            .collect()
    }

    /// The best tame model on one scale.
    pub fn tamest(&mut self, response: usize) -> Choice {
        let space = self.space;
        let start = Choice { response, ..space.plain() };
        let mut best = (self.score(&start), start);
        for variable in space.bendable().chain(space.bendable()) {
            let lines = self
                .reformed(&best.1.right, variable)
                .filter(|other| space.form(other, variable).basis == Basis::Line)
                .collect();
            self.take_best(&mut best, lines, false);
        }
        best.1
    }

    /// Up to `count` other models that were met, from the best down, each with how far its score is behind.
    pub fn runners_up(&mut self, best: &Choice, count: usize) -> Vec<(f64, Choice)> {
        let (least, mut found) = (self.score(best), Vec::new());
        let close = CLOSE.max(0.01 * self.rows as f64);
        for (right, tried) in &self.tried {
            let behind = (0..self.scales.len()).map(|response| (self.score_of(tried, response) - least, response));
            let near = behind.filter(|(behind, _)| *behind < close);
            found.extend(near.map(|(behind, response)| (behind, Choice { response, right: right.clone() })));
        }
        found.order_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        let mut formulas = vec![self.formula(best)];
        let mut kept = Vec::new();
        for (behind, choice) in found {
            if kept.len() == count {
                break;
            }
            let formula = self.formula(&choice);
            if !formulas.contains(&formula) && !self.is_padded(&choice, best) {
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

//! The models that the searches propose.

use super::bench::Bench;
use super::families::Nature;
use super::forms::Form;
use super::search::Search;
use super::space::{Choice, RightSide, Space};
use crate::Result;
use crate::data::Block;
use crate::fit::Regression;
use crate::formula::{Expr, Formula};

/// Whose scores compare with each other's, in the order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// A family that the response's values call for.
    Family,
    Scale,
    /// A family for a measurement that no scale predicts well.
    Resort,
}

#[derive(Clone)]
pub struct Proposal {
    pub formula: Formula,
    /// The search that found it, and its place there.
    pub search: usize,
    pub choice: Choice,
    pub tier: Tier,
    /// Its deviance in that search, and what it is charged.
    pub deviance: f64,
    pub charge: f64,

    /// The terms of a `variance()` that the user's formula lacks.
    pub spread: Vec<Expr>,
}

pub struct Proposer<'a> {
    pub bench: Bench<'a>,
    pub space: &'a Space<'a>,
    pub sample: &'a Block<'static>,
    pub searches: Vec<Search<'a>>,
}

impl<'a> Proposer<'a> {
    fn proposal(&mut self, search: usize, choice: Choice, tier: Tier) -> Proposal {
        let own = &mut self.searches[search];
        let (formula, charge) =
            (self.space.formula(&own.scales[choice.response].label, &choice.right), own.charge(&choice));
        Proposal { formula, search, deviance: own.deviance(&choice), choice, tier, charge, spread: Vec::new() }
    }

    /// Whether fits cost so little that many can be judged.
    fn is_narrow(&self) -> bool {
        self.space.notes.is_empty() || self.space.base.layout.width <= 60
    }

    /// The user's model, the best one over the response's scales, and the best on a logarithm. Where a scale `may_win`,
    /// its close rivals and its simpler forms follow.
    pub fn on_scales(&mut self, may_win: bool) -> Result<Vec<Proposal>> {
        let mut search = Search::new(self.space, self.bench.criticals, self.sample, None)?;
        let best = search.best();
        let mut choices = vec![self.space.plain(), best.clone()];
        choices.extend(search.scales.iter().position(|scale| scale.is_log).map(|response| search.best_on(response)));
        if may_win {
            choices.push(search.best_on(0));
            choices.extend(
                search.runners_up(&best, if self.is_narrow() { 5 } else { 1 }).into_iter().map(|(_, choice)| choice),
            );
            choices.extend(search.pruned(&best, if self.is_narrow() { 5 } else { 1 }));
        }
        self.searches.push(search);
        Ok(choices.into_iter().map(|choice| self.proposal(0, choice, Tier::Scale)).collect())
    }

    /// Models to fall back on: the best and the best tame one, on the `leader`'s scale and on the first three, which
    /// are the commonest.
    pub fn fallbacks(&mut self, leader: usize) -> Vec<Proposal> {
        let (count, search) = (if self.is_narrow() { 3 } else { 1 }, &mut self.searches[0]);
        let scales = (0..search.scales.len().min(count)).chain([leader]);
        let choices: Vec<_> = scales.flat_map(|response| [search.best_on(response), search.tamest(response)]).collect();
        choices.into_iter().map(|choice| self.proposal(0, choice, Tier::Scale)).collect()
    }

    /// Searches right sides with the weights of a family's fit to the last, until that is the best under its own
    /// weights.
    fn reweighted(&mut self, scale: &Form, start: RightSide) -> Option<Choice> {
        let (mut right, mut found) = (start, None);
        for _ in 0..3 {
            let Some(fit) = self
                .bench
                .fit(&self.space.formula(&scale.label, &right))
                .ok()
                .filter(|fit| found.is_none() || !fit.has_limits())
            else {
                break;
            };
            let mut search = Search::new(self.space, self.bench.criticals, self.sample, Some((scale, &fit))).ok()?;
            let best = search.best();
            let last = std::mem::replace(&mut right, best.right.clone());
            found = Some((search, best));
            if last == right {
                break;
            }
        }
        let (search, best) = found?;
        self.searches.push(search);
        Some(best)
    }

    /// The best models with a family, and those that have the right sides of some `hints`.
    pub fn with_families(&mut self, nature: Nature, hints: &[RightSide]) -> Vec<Proposal> {
        /// How far behind a family is put for not being the one that suits the spread. It then wins only by predicting
        /// better.
        const SECOND: f64 = 100.0;
        let (space, mut families) = (self.space, nature.responses(self.space));
        let start = hints.first().cloned().unwrap_or_else(|| space.plain().right);
        let found = families.iter().find_map(|scale| self.reweighted(scale, start.clone()));
        let (Some(best), index) = (found, self.searches.len().saturating_sub(1)) else { return Vec::new() };
        let is_poisson = |fit: Regression| fit.overdispersion() == 0.0;
        if let [_, simpler] = &families[..]
            && nature != Nature::Measured
            && self.bench.fit(&space.formula(&simpler.label, &best.right)).is_ok_and(is_poisson)
        {
            families.remove(0);
        }
        let (is_narrow, search) = (self.is_narrow(), &mut self.searches[index]);
        let mut rights = vec![space.plain().right, best.right.clone(), search.tamest(0).right];
        rights.extend(search.pruned(&best, 4).into_iter().map(|own| own.right));
        rights.extend(hints.iter().cloned());
        let (tier, mut proposals) = (if nature == Nature::Measured { Tier::Resort } else { Tier::Family }, Vec::new());
        let rivals = search.runners_up(&best, if is_narrow && tier == Tier::Family { 3 } else { 0 });
        for (place, family) in families.iter().enumerate() {
            for right in rights.iter().chain(rivals.iter().map(|(_, choice)| &choice.right).filter(|_| place == 0)) {
                let own = self.proposal(index, Choice { response: 0, right: right.clone() }, tier);
                proposals.push(Proposal {
                    formula: own.formula.with_response(family.label.clone()),
                    deviance: own.deviance + SECOND * place as f64,
                    ..own
                });
            }
        }
        proposals
    }

    /// Another proposal with these `terms` for the variance.
    pub fn with_spread(&mut self, other: &Proposal, terms: &[Expr]) -> Proposal {
        let spread = terms.to_vec();
        let levels = |term: &Expr| {
            self.space
                .base
                .design
                .variables
                .iter()
                .position(|own| own.label == *term)
                .map_or(0, |variable| self.space.base.layout.levels[variable].len())
        };
        let charge =
            self.searches[other.search].charges.of_spread(spread.iter().map(|term| levels(term).max(2) - 1).sum());
        Proposal {
            formula: other.formula.plus([Expr::call("variance", [Expr::sum(spread.clone())])]),
            charge: other.charge + charge,
            spread,
            ..other.clone()
        }
    }
}

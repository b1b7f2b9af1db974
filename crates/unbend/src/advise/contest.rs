//! Choosing among the finalists. The likeliest wins, unless it cannot be relied on, predicts clearly worse than
//! another, or fails a check that a near-tie passes.

use super::appraisal::{Appraiser, Fault};
use super::bench::Bench;
use super::duel::{Checked, DECISIVE, Finalist, Loss};
use super::families::Nature;
use super::finalists::{Proposal, Proposer, Tier};

use super::forms::Form;
use super::search::CLOSE;
use super::space::Space;
use crate::Result;
use crate::check::{Assumption, Verdict};
use crate::data::Block;
use crate::fit::Regression;
use crate::formula::Formula;
use crate::numeric::Ordered;

/// How far behind a near-tie is at most, in deviance. That is a likelihood ratio of about 50.
const NEAR: f64 = 8.0;

/// With fewer residual degrees of freedom, no change can be told from chance.
pub const LEAST_DF: f64 = 3.0;

pub struct Contest<'a> {
    pub proposer: Proposer<'a>,
    pub nature: Nature,
    appraiser: Appraiser,
    /// The user's own model comes first, unless the response is binary.
    pub finalists: Vec<Finalist>,
    pub winner: usize,
    /// Whether the curves and interactions were given up, after the search had predicted badly.
    pub has_retreated: bool,
}

impl<'a> Contest<'a> {
    /// Holds the contest on the bench's rows, which are those of the `sample`. There is none where the rows could not
    /// tell one model from another.
    pub fn hold(bench: Bench<'a>, space: &'a Space<'a>, sample: &'a Block<'static>) -> Result<Option<Self>> {
        if space.base.free_df() < LEAST_DF || space.base.deviance == 0.0 || space.base.back_transform().is_none() {
            return Ok(None);
        }
        let (nature, proposer) = (Nature::of(space), Proposer { bench, space, sample, searches: Vec::new() });
        let mut contest = Self {
            proposer,
            nature,
            appraiser: Appraiser::new(space, sample)?,
            finalists: Vec::new(),
            winner: 0,
            has_retreated: false,
        };
        // A family cannot be fitted resistantly, and nor can a model for the variance.
        let is_free = !bench.options.resistant;
        let (prefers_family, has_scales) =
            (is_free && nature != Nature::Measured, !is_free || !nature.rules_out_scales());
        let proposals = if has_scales { contest.proposer.on_scales(!prefers_family)? } else { Vec::new() };
        let leader = proposals.get(1).map(|own| own.choice.response);
        let hints: Vec<_> = proposals.iter().take(3).skip(1).rev().map(|own| own.choice.right.clone()).collect();
        let families = if prefers_family { contest.proposer.with_families(nature, &hints) } else { Vec::new() };
        contest.enter([proposals, families].concat())?;
        contest.choose()?;
        let is_decided = |contest: &Self| {
            !contest.is_leader_ruled_out()
                && (prefers_family || contest.finalists[contest.winner].is_sound() == Some(true))
        };
        if let Some(leader) = leader.filter(|_| !is_decided(&contest)) {
            let fallbacks = contest.proposer.fallbacks(leader);
            contest.enter(fallbacks)?;
            contest.choose()?;
        }
        if is_free && !prefers_family && contest.is_leader_ruled_out() {
            let families = contest.proposer.with_families(nature, &hints);
            contest.enter(families)?;
            contest.choose()?;
        }
        if contest.finalists.is_empty() {
            return Ok(None);
        }

        if is_free
            && space.base.design.variance.is_none()
            && contest.finalists[contest.winner].proposal.tier == Tier::Scale
        {
            contest.try_spreads()?;
        }
        Ok(Some(contest))
    }

    pub fn formula(&self) -> &Formula {
        &self.finalists[self.winner].proposal.formula
    }

    /// The winner's scale of the response.
    pub fn scale(&self) -> &Form {
        let Proposal { search, choice, .. } = &self.finalists[self.winner].proposal;
        &self.proposer.searches[*search].scales[choice.response]
    }

    /// Fits and appraises those of some `proposals` that are new.
    fn enter(&mut self, proposals: Vec<Proposal>) -> Result<()> {
        let mut met: Vec<_> = self.finalists.iter().map(|own| own.proposal.formula.to_string()).collect();
        let is_new = |own: &Proposal| {
            let text = own.formula.to_string();
            own.charge.is_finite() && !met.contains(&text) && {
                met.push(text);
                true
            }
        };
        let new =
            self.appraised(self.proposer.bench, proposals.into_iter().filter(is_new).map(|own| (own, None)).collect())?;
        self.finalists.extend(new);
        self.score();
        Ok(())
    }

    /// The finalists for those of some proposals that can be fitted, each with any check that it has had.
    fn appraised(&self, bench: Bench<'_>, proposals: Vec<(Proposal, Option<Checked>)>) -> Result<Vec<Finalist>> {
        if proposals.is_empty() {
            return Ok(Vec::new());
        }
        let fits = bench.fit_each(&proposals.iter().map(|(own, _)| own.formula.clone()).collect::<Vec<_>>());
        let fitted: Vec<_> = proposals
            .into_iter()
            .zip(fits)
            .filter_map(|(own, fit)| Some((own, fit.filter(|fit| fit.back_transform().is_some())?)))
            .collect();
        let appraisals = self.appraiser.appraise(bench, &fitted.iter().map(|(_, fit)| fit).collect::<Vec<_>>())?;
        let finalist = |(((proposal, checked), fit), appraisal)| Finalist {
            proposal,
            fit,
            appraisal,
            score: 0.0,
            checked,
            is_settled: false,
        };
        Ok(fitted.into_iter().zip(appraisals).map(finalist).collect())
    }

    /// The fits know of every term and every row, so their likelihoods replace the search's where all have one. The
    /// charges are those of the sample's size.
    fn score(&mut self) {
        let is_known = self.finalists.iter().all(|own| {
            own.proposal.tier != Tier::Scale || own.fit.log_likelihood().is_finite() && own.fit.deviance > 0.0
        });
        for Finalist { proposal, fit, score, .. } in &mut self.finalists {
            let share = self.proposer.sample.len() as f64 / fit.rows();
            *score = proposal.charge
                + match proposal.tier {
                    Tier::Scale if is_known => -2.0 * share * fit.log_likelihood(),
                    _ if !proposal.spread.is_empty() => f64::INFINITY,
                    _ => proposal.deviance,
                };
        }
    }

    /// The finalists from the best score down.
    pub fn ranking(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.finalists.len()).collect();
        let key = |place: usize| (self.finalists[place].proposal.tier, (1e6 * self.finalists[place].score) as i64);
        order.order_by_key(|&place| key(place));
        order
    }

    /// The finalist that predicts best of those that outdo this one, if any does, and how.
    pub fn outdone_by(&self, place: usize) -> Option<(&Finalist, Loss)> {
        let rivals = self.finalists.iter().enumerate().filter(|(index, other)| {
            other.appraisal.fault.is_none() || *index == 0 && other.appraisal.fault != Some(Fault::Explodes)
        });
        let winners = rivals.filter_map(|(_, other)| {
            Some((other, self.finalists[place].loss_to(other, self.proposer.space, self.proposer.sample.len())?))
        });
        winners.min_by(|a, b| a.0.appraisal.risk().total_cmp(&b.0.appraisal.risk()))
    }

    fn is_admissible(&self, place: usize) -> bool {
        self.finalists[place].appraisal.fault.is_none() && self.outdone_by(place).is_none()
    }

    fn is_leader_ruled_out(&self) -> bool {
        self.ranking().first().is_none_or(|&leader| !self.is_admissible(leader))
    }

    /// The assumptions that a finalist fails on the sample, of those that its form bears on.
    fn failures(&mut self, place: usize) -> Result<&[Assumption]> {
        let own = &mut self.finalists[place];
        if own.checked.is_none() {
            let (check, terms) = self.proposer.bench.check(&own.fit, true)?;
            let failed = check.verdict.named().take(3).filter(|(_, verdict)| *verdict == Verdict::Problem);
            own.checked = Some((failed.map(|(name, _)| name).collect(), terms));
        }
        Ok(own.checked.as_ref().map_or(&[], |(failed, _)| failed))
    }

    /// Checks a finalist, and appraises it by the means that `predict` would really give.
    fn settle(&mut self, place: usize) -> Result<()> {
        let is_sound = self.failures(place)?.is_empty();
        let has_means = |other: &&Finalist| other.fit.response_power() >= 0.0 && other.proposal.tier == Tier::Scale;
        let leads =
            self.finalists.iter().filter(has_means).all(|other| other.score > self.finalists[place].score + DECISIVE);
        let (bench, own) = (self.proposer.bench, &mut self.finalists[place]);
        if own.fit.centre() == "median" {
            // Under a negative power a normal model has no mean, so one that is clearly right, or that is never
            // extrapolated, is judged by its medians.
            let by_medians =
                own.fit.response_power() < 0.0 && is_sound && (leads || self.proposer.space.continuous.is_empty());
            let means = bench.means(&own.fit)?;
            own.appraisal = self
                .appraiser
                .appraise_means(bench, &[&own.fit], &[if by_medians { means.unsmeared() } else { means }], by_medians)?
                .remove(0);
        }
        own.is_settled = true;
        Ok(())
    }

    /// Whether a finalist is admissible, once it has been settled if it `deserves` that or would be otherwise.
    fn stands(&mut self, place: usize, deserves: bool) -> Result<bool> {
        if !self.finalists[place].is_settled && (deserves || self.is_admissible(place)) {
            self.settle(place)?;
        }
        Ok(self.is_admissible(place))
    }

    fn choose(&mut self) -> Result<()> {
        /// How many finalists are given a second look before they are ruled out, which takes time.
        const LOOKS: usize = 3;
        let ranking = self.ranking();
        for (rank, &first) in ranking.iter().enumerate() {
            if self.stands(first, rank < LOOKS)? {
                self.winner = self.sounder(first, &ranking[rank + 1..])?.unwrap_or(first);
                return Ok(());
            }
        }
        // Where none is admissible, one that does not explode does the least harm.
        let harm = |&place: &usize| {
            (self.finalists[place].appraisal.fault == Some(Fault::Explodes), self.outdone_by(place).is_some())
        };
        self.winner = ranking.into_iter().min_by_key(harm).unwrap_or(0);
        Ok(())
    }

    /// The first of some `rivals` that nearly ties with a finalist, and passes the checks where that fails one.
    fn sounder(&mut self, place: usize, rivals: &[usize]) -> Result<Option<usize>> {
        let failed = self.failures(place)?.to_vec();
        let first = &self.finalists[place];
        let is_apt = |&rival: &usize| {
            let Finalist { proposal, score, .. } = &self.finalists[rival];
            // A curve or an interaction is no cure for a fan or a skew.
            let may_cure = failed.contains(&"linearity")
                || self.proposer.space.is_tame(&proposal.choice.right)
                || proposal.formula.response != first.proposal.formula.response;
            !failed.is_empty() && proposal.tier == first.proposal.tier && *score <= first.score + NEAR && may_cure
        };
        for rival in rivals.iter().copied().filter(is_apt).take(5).collect::<Vec<_>>() {
            if self.failures(rival)?.is_empty() && self.stands(rival, true)? {
                return Ok(Some(rival));
            }
        }
        Ok(None)
    }

    /// Gives the variance a model where the winner needs one, and where the plain scale would then need no
    /// transformation.
    fn try_spreads(&mut self) -> Result<()> {
        let (winner, mut proposals) = (self.winner, Vec::new());
        let is_unscaled = |&place: &usize| {
            let own = &self.finalists[place].proposal;
            own.tier == Tier::Scale && own.choice.response == 0
        };
        let unscaled =
            self.ranking().into_iter().find(is_unscaled).filter(|&place| place != winner && self.is_admissible(place));
        let mut places = vec![winner];
        places.extend(unscaled.into_iter().flat_map(|place| [place, 0]));
        for place in places {
            let failed = self.failures(place)?;
            if failed.contains(&"variance") && !failed.contains(&"linearity") {
                let Finalist { proposal, checked, .. } = &self.finalists[place];
                let terms = checked.clone().map(|(_, terms)| terms).filter(|terms| !terms.is_empty());
                proposals.extend(terms.map(|terms| self.proposer.with_spread(proposal, &terms)));
            }
        }
        let first = self.finalists.len();
        self.enter(proposals)?;
        for place in self.ranking().into_iter().filter(|&place| place >= first) {
            let is_sound = self.failures(winner)?.is_empty();
            let is_ahead =
                self.finalists[place].score < self.finalists[winner].score + if is_sound { -NEAR } else { NEAR };
            let predicts_as_well =
                self.finalists[place].appraisal.risk() <= 1.01 * self.finalists[winner].appraisal.risk();
            if is_ahead
                && predicts_as_well
                && self.finalists[place].appraisal.fault.is_none()
                && self.failures(place)?.is_empty()
            {
                self.winner = place;
                break;
            }
        }
        Ok(())
    }

    /// Judges the winner again on all the rows of a larger `bench`, beside the user's model and up to two close rivals.
    pub fn confirm(&mut self, bench: Bench<'_>) -> Result<()> {
        let rivals = self
            .ranking()
            .into_iter()
            .filter(|&place| place != self.winner && place != 0 && self.is_close(place) && self.is_admissible(place));
        let mut places: Vec<_> = [0, self.winner].into_iter().chain(rivals.take(2)).collect();
        places.dedup();
        if places.len() == 1 {
            return Ok(());
        }
        let mut confirmed = Vec::new();
        for place in places {
            self.failures(place)?;
            let Finalist { proposal, checked, .. } = &self.finalists[place];
            confirmed.push((proposal.clone(), checked.clone()));
        }
        let mut finalists = self.appraised(bench, confirmed)?;
        finalists.iter_mut().for_each(|own| own.is_settled = true);
        let (formula, winner, sampled) =
            (self.formula().to_string(), self.winner, std::mem::replace(&mut self.finalists, finalists));
        self.score();
        self.choose()?;
        // The sample's finalists are more, and so say more of why the others lost.
        if self.finalists.is_empty() || self.formula().to_string() == formula {
            (self.finalists, self.winner) = (sampled, winner);
        }
        Ok(())
    }

    /// Chooses again among the tame finalists, if the winner is not one.
    pub fn retreat(&mut self) {
        let is_tame = |&place: &usize| {
            let own = &self.finalists[place];
            self.proposer.space.is_tame(&own.proposal.choice.right) && own.appraisal.fault.is_none()
        };
        let loses = |&place: &usize| {
            self.finalists[place].loss_to(&self.finalists[0], self.proposer.space, self.proposer.sample.len()).is_some()
        };
        let tame =
            self.ranking().into_iter().filter(is_tame).find(|place| !loses(place)).filter(|_| !is_tame(&self.winner));
        self.has_retreated = tame.is_some();
        self.winner = tame.unwrap_or(self.winner);
    }

    /// Whether a finalist scores nearly as well as the winner.
    pub fn is_close(&self, place: usize) -> bool {
        let (own, winner) = (&self.finalists[place], &self.finalists[self.winner]);
        own.proposal.tier == winner.proposal.tier
            && own.score < winner.score + CLOSE.max(0.002 * self.proposer.sample.len() as f64)
    }
}

/// The formula that is advised for the bench's rows, which are those of the `sample`, where `base` is the fit of the
/// user's own to them.
pub fn advised(bench: Bench<'_>, base: &Regression, sample: &Block<'static>) -> Result<Formula> {
    let space = Space::new(base, sample);
    Ok(Contest::hold(bench, &space, sample)?.map_or_else(|| bench.formula.clone(), |contest| contest.formula().clone()))
}

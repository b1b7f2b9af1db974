//! When the way that one finalist predicts rules out another.

use std::cmp::Ordering;

use super::appraisal::Appraisal;
use super::finalists::{Proposal, Tier};

use super::space::Space;
use crate::check::Assumption;
use crate::fit::Regression;
use crate::formula::Expr;

/// The assumptions that a model fails, and the terms that its variance would take.
pub type Checked = (Vec<Assumption>, Vec<Expr>);

pub struct Finalist {
    pub proposal: Proposal,
    pub fit: Regression,
    pub appraisal: Appraisal,
    /// Whether that is by the means that `predict` would really give, which follow the spread and may be corrected.
    pub is_settled: bool,
    /// Its deviance and its charges.
    pub score: f64,
    pub checked: Option<Checked>,
}

#[derive(Clone, Copy)]
pub enum Loss {
    /// Its leave-one-out RMSE is so many times the other's.
    PredictsWorse(f64),
    /// It runs much further beyond the edge of the data.
    Overshoots,
    /// Its further curves or interactions do not pay their way.
    IsOrnate,
}

/// How much worse than another a model may predict, as ratios of their RMSEs.
struct Tolerance {
    /// Where a few rows hold most of the error no test can tell, so this much counts without one.
    untested: f64,
    /// This much counts if its t statistic is over the second number.
    tested: [f64; 2],
}

/// A model that passes its checks should predict best in the long run, and so is given more of the doubt.
const SOUND: Tolerance = Tolerance { untested: 1.25, tested: [1.05, 2.5] };
const UNSOUND: Tolerance = Tolerance { untested: 1.1, tested: [1.02, 1.5] };

/// A gain in one row alone has a t statistic of 1, so one of this size comes from several.
const SEVERAL_ROWS: f64 = 1.2;

/// A sound model with this lead in its score is taken as right, beyond the data too.
pub const DECISIVE: f64 = 10.0;

impl Finalist {
    /// Whether it passes its checks, once it has had them.
    pub fn is_sound(&self) -> Option<bool> {
        self.checked.as_ref().map(|(failed, _)| failed.is_empty())
    }

    /// How it loses to an `other`, if it does, where the charges are those for so many `rows`.
    pub fn loss_to(&self, other: &Self, space: &Space<'_>, rows: usize) -> Option<Loss> {
        let (own, rival, mine, theirs) = (&self.proposal, &other.proposal, &self.appraisal, &other.appraisal);
        // A model that was picked from many predicts its own rows too well, even one at a time.
        let excess = (rival.charge - own.charge) / rows as f64;
        let handicap = excess.max(0.0).exp();
        let ratio = |own: f64, rival: f64| (own / (handicap * rival)).sqrt();
        let (errors, risks) = (ratio(mine.squares(), theirs.squares()), ratio(mine.risk(), theirs.risk()));
        let (is_sound, is_users) = (self.is_sound() == Some(true), rival.charge == 0.0);
        let lead = match own.tier.cmp(&rival.tier) {
            Ordering::Equal => other.score - self.score,
            _ if rival.tier == Tier::Resort => f64::INFINITY,
            _ => 0.0,
        };
        // Only a decisive lead makes a negative power safe, so near is its pole.
        let has_pole = self.fit.glm.is_none() && self.fit.response_power() < 0.0 && !space.continuous.is_empty();
        let Tolerance { mut untested, tested } =
            if is_sound && (!has_pole || lead > DECISIVE) { SOUND } else { UNSOUND };
        // A few rows cannot hand the choice to a scale that is plainly wrong, unless that is the user's own.
        if lead > 4.0 * DECISIVE && !is_users && rival.tier == Tier::Scale && !has_pole {
            untested = 1.5;
        }
        // Nor can one row hand it to a curve or an interaction.
        let is_fluke =
            excess > 0.0 && !space.is_tame(&rival.choice.right) && mine.excess_over(theirs, 1.0) < SEVERAL_ROWS;
        if errors > untested && !is_fluke || errors > tested[0] && mine.excess_over(theirs, handicap) > tested[1] {
            return Some(Loss::PredictsWorse((mine.squares() / theirs.squares()).sqrt()));
        }
        if is_sound && (lead > DECISIVE || other.is_sound() == Some(false) && !is_users && !has_pole) {
            return None;
        }
        let is_simpler = excess < 0.0;
        let is_straight = lead > DECISIVE
            && !has_pole
            && space.is_tame(&own.choice.right)
            && self.checked.as_ref().is_some_and(|(failed, _)| !failed.contains(&"linearity"));
        if !is_straight
            && (is_simpler || !is_sound && space.is_tame(&rival.choice.right))
            && risks > untested * errors.max(1.0)
        {
            return Some(Loss::Overshoots);
        }
        // A curve or an interaction must earn a part of its charge out of sample, and in more than one row.
        let pays = 2.0 * risks.ln() <= 0.3 * excess && theirs.excess_over(mine, 1.0) >= SEVERAL_ROWS;
        (is_simpler && !pays && !space.is_tame(&own.choice.right) && own.formula.response == rival.formula.response)
            .then_some(Loss::IsOrnate)
    }
}

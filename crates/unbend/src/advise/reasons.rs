//! Each advised change with its evidence, why each other finalist lost, and what is still wrong.

use super::appraisal::Fault;
use super::contest::Contest;
use super::duel::{Finalist, Loss};
use super::families::Nature;
use super::finalists::{Proposal, Tier};
use super::space::Choice;
use super::{Alternative, Step};
use crate::check::{Check, Finding, Verdict};
use crate::design::Family;
use crate::fit::Regression;
use crate::formula::Expr;
use crate::numeric::distributions::{f_of_rise, f_tail};
use crate::numeric::finite;
use crate::words::{list, number, p_clause, percent, range, share};

/// `fit` is the winner's, and `powered` the same with the response's power estimated, if it has one.
pub fn steps(contest: &mut Contest<'_>, fit: &Regression, powered: Option<&Regression>, level: f64) -> Vec<Step> {
    let Proposal { formula, search, choice: best, spread, .. } = contest.finalists[contest.winner].proposal.clone();
    let (space, mut steps) = (contest.proposer.space, Vec::new());
    let design = &space.base.design;
    if formula.response != design.formula.response {
        let reason = match fit.family() {
            Some(family) => for_the_family(contest.nature, family, &design.response.original_label),
            None => for_the_scale(contest, powered, level),
        };
        steps.push(Step { change: format!("{} → {}", design.response.label, formula.response), reason });
    }
    let search = &mut contest.proposer.searches[search];
    let (least, rank, rows) = (search.deviance(&best), search.rank(&best), search.rows as f64);
    let measure =
        if fit.glm.is_some() || !spread.is_empty() { "weighted sum of squares" } else { "residual sum of squares" };
    // What undoing one change costs, with the others in place, and the F test if it had columns.
    let mut undone = |right| {
        let choice = Choice { right, response: best.response };
        let (gain, df, left) =
            (search.deviance(&choice) - least, rank.saturating_sub(search.rank(&choice)) as f64, rows - rank as f64);
        let test =
            (df > 0.0).then(|| format!(" (F test, {})", p_clause(f_tail(f_of_rise(gain / rows, df, left), df, left))));
        (gain > 0.0)
            .then(|| format!("lowers the {measure} by {}{}", share(-(-gain / rows).exp_m1()), test.unwrap_or_default()))
    };
    for variable in (0..best.right.forms.len()).filter(|&variable| best.right.forms[variable] != 0) {
        let (form, label) = (space.form(&best.right, variable), &design.variables[variable].label);
        let reason = match undone(best.right.with_form(variable, 0)) {
            Some(effect) => format!("The relation with {label} is not a straight line: {} {effect}.", form.name),
            None => {
                format!(
                    "With {}, the model fits about as well, and avoids the faults of those that are listed below.",
                    form.name
                )
            }
        };
        steps.push(Step { change: format!("{label} → {}", form.label), reason });
    }
    for &(a, b) in &best.right.pairs {
        let effect = undone(best.right.toggled((a, b))).unwrap_or_else(|| "predicts better".into());
        let reason = format!(
            "The effect of {} depends on {}: their interaction {effect}.",
            design.variables[a].label, design.variables[b].label
        );
        steps.push(Step { change: format!("add {}", space.pair_label(&best.right, (a, b))), reason });
    }
    if let Some(call) = fit.design.variance_call().filter(|_| !spread.is_empty()) {
        let reason =
            format!("The spread changes with {}, so the rows that vary less are given more weight.", list(&spread));
        steps.push(Step { change: format!("add {call}"), reason });
    }
    steps
}

fn for_the_family(nature: Nature, family: Family, y: &Expr) -> String {
    let is_wider = "They vary more than Poisson counts would, which the negative binomial allows for.";
    match (nature, family) {
        (Nature::Binary, _) => format!(
            "{y} takes only two values, which no transformation changes, so the model is for the chance of the higher."
        ),
        (Nature::Stated, _) => format!("{y} holds counts. {is_wider}"),
        (Nature::Counts, Family::NegativeBinomial) => format!(
            "{y} looks like counts, which are not normal on any scale, so the logarithm is taken of their mean. \
             {is_wider}"
        ),
        (Nature::Counts, _) => format!(
            "{y} looks like counts, which are not normal on any scale, so the logarithm is taken of their mean."
        ),
        (_, Family::Binomial) => format!("{y} lies between 0 and 1, and the logit of its mean keeps the fits there."),
        (Nature::Amounts, _) => format!(
            "{y} has zeros or an exposure, so the logarithm is taken of its mean. The errors do not take it for a \
             count."
        ),
        _ => format!(
            "The likeliest transformation of {y} predicts badly in the original units, so the logarithm is taken of \
             its mean instead."
        ),
    }
}

fn for_the_scale(contest: &mut Contest<'_>, powered: Option<&Regression>, level: f64) -> String {
    let (space, response, choice) =
        (contest.proposer.space, contest.scale().clone(), &contest.finalists[contest.winner].proposal.choice);
    // The first search has every scale.
    let all = &mut contest.proposer.searches[0];
    let [plain, own] =
        [0, choice.response].map(|response| all.deviance(&Choice { response, right: choice.right.clone() }));
    let effect = if plain > own {
        format!("raises the log-likelihood by {}", number((plain - own) / 2.0, 3))
    } else {
        "avoids the faults of the likelier models, which are listed below".into()
    };
    // The interval is that of a plain power, which says nothing of a scale for proportions.
    let is_power = response.label.call_to(&["logit", "asin"]).is_none();
    let evidence =
        powered.filter(|_| is_power).and_then(|fit| Some((fit.lambda(), fit.reported().lambda_evidence(level)?.ci)));
    let power = evidence.map(|(lambda, ci)| {
        format!(" The best power for this model is {} ({} CI {}).", number(lambda, 2), percent(level, 8), range(ci, 2))
    });
    let shift = match space.original.range.low {
        0.0 if response.shift != 0.0 => " The shift is there because the response has zeros.",
        ..0.0 => " Unlike a plain power, it allows the response's negative values.",
        _ => "",
    };
    format!("Taking {} {effect}.{}{shift}", response.name, power.unwrap_or_default())
}

/// The leaders that were ruled out, and then the winner's close rivals.
pub fn alternatives(contest: &Contest<'_>) -> Vec<Alternative> {
    let (ranking, winner) = (contest.ranking(), &contest.finalists[contest.winner]);
    let (ahead, rest) = ranking.split_at(ranking.iter().position(|&place| place == contest.winner).unwrap_or(0));
    let alternative = |&place: &usize| {
        let own = &contest.finalists[place];
        let is_alike = own.proposal.tier == winner.proposal.tier && own.fit.family() == winner.fit.family();
        let deviance = |own: &Finalist| own.score - own.proposal.charge;
        let gain = finite((deviance(winner) - deviance(own)) / 2.0).filter(|_| is_alike);
        Alternative {
            formula: own.proposal.formula.to_string(),
            log_likelihood_gain: gain,
            behind: finite(own.score - winner.score).filter(|_| is_alike),
            reason: why_it_lost(contest, place, gain),
        }
    };
    // Of the others that were ahead, those that are simple are the ones that a reader would have tried.
    let is_telling = |&(rank, &place): &(usize, &usize)| {
        rank == 0 || ahead.len() <= 3 || contest.proposer.space.is_tame(&contest.finalists[place].proposal.choice.right)
    };
    ahead
        .iter()
        .enumerate()
        .filter(is_telling)
        .map(|(_, place)| place)
        .take(3)
        .chain(rest.iter().skip(1).filter(|&&place| contest.is_close(place)))
        .take(5)
        .map(alternative)
        .collect()
}

fn why_it_lost(contest: &Contest<'_>, place: usize, gain: Option<f64>) -> String {
    let (own, winner) = (&contest.finalists[place], &contest.finalists[contest.winner]);
    let failed = own.checked.as_ref().map_or(&[][..], |(failed, _)| failed);
    // A loss to the advised model is the one that a reader can check.
    let loss = own
        .loss_to(winner, contest.proposer.space, contest.proposer.sample.len())
        .map(|loss| (winner, loss))
        .or_else(|| contest.outdone_by(place));
    let is_sounder = winner.checked.as_ref().is_some_and(|(own, _)| own.len() < failed.len());
    match (own.appraisal.fault, loss) {
        (Some(Fault::Explodes), _) => "It has wild or infinite predictions at the edge of the data.".into(),
        (Some(Fault::LeavesRange(end)), _) => {
            format!("Its fits reach {}, outside the response's range.", number(end, 3))
        }
        (None, Some((better, loss))) => {
            let other = if std::ptr::eq(better, winner) {
                "the advised model".into()
            } else {
                better.proposal.formula.to_string()
            };
            match loss {
                Loss::PredictsWorse(ratio) => {
                    format!("Its leave-one-out RMSE is {} above that of {other}.", percent(ratio - 1.0, 2))
                }
                Loss::Overshoots => format!("Beyond the edge of the data it runs off much faster than {other}."),
                Loss::IsOrnate => format!("It predicts hardly better than {other}, which is simpler."),
            }
        }
        _ if contest.has_retreated && !contest.proposer.space.is_tame(&own.proposal.choice.right) => {
            "Such curves and interactions predicted worse than the given model in cross-validation.".into()
        }
        _ if is_sounder => format!("It fails the check of {}.", list(failed)),
        _ if own.proposal.tier > winner.proposal.tier && winner.proposal.tier == Tier::Family => {
            "It takes the response for a measurement.".into()
        }
        _ if gain.is_some_and(|gain| gain >= 0.0) => "It gains too little to be worth the longer explanation.".into(),
        _ => "It fits less well.".into(),
    }
}

/// The problems that a `check` finds, without the remedies that have been `tried`. Other links for a model that
/// `has_family` have not.
pub fn remaining(check: &Check, tried: bool, has_family: bool) -> Vec<Finding> {
    let without_search = |mut finding: Finding| {
        if finding
            .suggestion
            .as_ref()
            .is_some_and(|own| own.verb == "advise" || own.verb == "check" && tried && !has_family)
        {
            let consequence = match finding.assumption {
                "variance" => "`predict` and `effects` allow for the unequal spread",
                "normality" => "prediction intervals are only approximate",
                _ => "a predictor may be missing, or the curve may need a nonlinear model",
            };
            (finding.remedy, finding.suggestion) =
                (Some(format!("No model that was tried mends it and fits about as well: {consequence}.")), None);
        }
        finding
    };
    check.findings.iter().filter(|finding| finding.verdict == Verdict::Problem).cloned().map(without_search).collect()
}

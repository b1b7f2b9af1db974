//! What the reader should know of the search and of its errors.

use super::Validation;
use super::appraisal::Fault;
use super::contest::Contest;
use super::families::Nature;
use super::space::Space;
use crate::fit::Regression;
use crate::words::{counted, number};

/// `sampled` is the number of rows that were searched, if there are more. A resistant fit has `set_aside` some of them.
pub fn on_the_search(
    space: &Space<'_>,
    contest: Option<&Contest<'_>>,
    sampled: Option<usize>,
    set_aside: usize,
) -> Vec<String> {
    let Some(contest) = contest else {
        let spare = counted(space.base.free_df() as u64, "row");
        let note = match space.base.back_transform() {
            None => {
                "The response's transformation is not monotone, so no model can be scored in the original units.".into()
            }
            _ if space.base.free_df() < super::contest::LEAST_DF => format!(
                "There are too few rows to tell one model from another ({spare} beyond the coefficients), so the \
                 plain model is advised."
            ),
            _ if Nature::of(space) == Nature::Binary => {
                let y = &space.base.design.response.original_label;
                format!(
                    "{y} takes only two values, which calls for binomial({y}), but that cannot be fitted to these \
                     rows: `fit` says why. Do not rely on the linear model."
                )
            }
            _ if space.base.deviance > 0.0 => "No other model could be fitted to these rows.".into(),
            _ => return Vec::new(),
        };
        return vec![note];
    };
    let (winner, mut notes) = (&contest.finalists[contest.winner], space.notes.clone());
    notes.extend(better_tool(space, contest.nature).filter(|_| winner.fit.glm.is_none()));
    notes.extend(winner.appraisal.fault.map(|fault| {
        match fault {
            Fault::Explodes => "No model that was tried gives a sound prediction at every edge of the data, so keep \
                                well within them."
                .into(),
            Fault::LeavesRange(end) => format!(
                "The fits reach {}, beyond the values that the response seems able to take, but every model that \
                 stays within them predicts clearly worse.",
                number(end, 3)
            ),
        }
    }));
    notes.extend(sampled.map(|rows| {
        format!(
            "The search, its evidence and the errors come from a sample of {}; the finalists were fitted to all the \
             rows.",
            counted(rows as u64, "row")
        )
    }));
    notes.extend((set_aside > 0).then(|| {
        format!(
            "The search and the errors leave out {} that a resistant fit sets aside.",
            counted(set_aside as u64, "row")
        )
    }));
    notes
}

/// The family that only the user can know to be right.
fn better_tool(space: &Space<'_>, nature: Nature) -> Option<String> {
    let (values, y) = (&space.original, &space.base.design.response.original_label);
    match values.distinct[..] {
        _ if nature != Nature::Measured => None,
        [_, _] => Some(format!(
            "{y} takes only two values, which no transformation changes. Logistic regression is the better tool: \
             write binomial({y})."
        )),
        _ if values.are_whole()
            && (values.range.low == 0.0 || (0.0..=5.0).contains(&values.range.low) && values.range.high <= 100.0) =>
        {
            Some(format!(
                "If {y} is a count, try poisson({y}) or negbin({y}): small counts are not normal on any scale. If it \
                 is out of a fixed total, write binomial({y}, total)."
            ))
        }
        _ if values.are_proportions() && (values.range.high > 0.6 || values.range.low == 0.0) => Some(format!(
            "If {y} is a proportion of known totals, logistic regression on the counts is the better tool: write \
             binomial(successes, trials)."
        )),
        _ => None,
    }
}

/// Why the advised power is not the one that `fit` names for the same terms, whose fit is `powered`.
pub fn on_the_power(contest: &Contest<'_>, powered: &Regression, level: f64) -> Option<String> {
    let (evidence, own) = (powered.reported().lambda_evidence(level)?, contest.scale().power?);
    let named = evidence.preferred();
    named.is_none_or(|power| power != own).then(|| {
        let (best, function) = (number(named.unwrap_or(powered.lambda()), 2), &powered.design.response.label);
        let why = match contest.ranking().first() {
            _ if evidence.holds(own) => "The data allow both",
            Some(&leader) if leader != contest.winner => "The likelier models lost for the reasons that are listed",
            _ => "That power gains too little to be worth explaining",
        };
        format!(
            "With these terms, `fit` gives {function} the power {best}, where the advice has {}. {why}.",
            number(own, 2)
        )
    })
}

pub fn on_the_errors(validation: &Validation) -> Vec<String> {
    let &Validation { folds, failed_folds, scored, unscored, unpredicted } = validation;
    let cause = if failed_folds > 0 {
        format!("the models cannot be fitted without {}", counted(failed_folds, "fold"))
    } else {
        "their levels are in no other fold".into()
    };
    if scored < unscored {
        return vec![format!("There are no out-of-sample errors, since most rows cannot be scored: {cause}.")];
    }
    let mut notes = vec![match folds {
        1 => format!(
            "The errors are those on {} that the search did not see, of fits to the rows that it did.",
            counted(scored, "row")
        ),
        _ => {
            format!("The errors are from {folds}-fold cross-validation, with every choice made again inside each fold.")
        }
    }];
    notes.extend((unscored > 0).then(|| format!("The errors leave out {}: {cause}.", counted(unscored, "row"))));
    for (count, model) in unpredicted.into_iter().zip(["given model", "advice"]).filter(|(count, _)| *count > 0) {
        notes.push(format!(
            "The {model} had no finite prediction for {}, which the errors count as the worst guess within the \
             response's range.",
            counted(count, "held-out row")
        ));
    }
    notes
}

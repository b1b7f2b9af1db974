//! Each advised change with its evidence, and the notes that go with the advice.

use super::Step;
use super::search::Search;
use super::space::{Choice, Space};
use crate::fit::Regression;
use crate::numeric::distributions::{f_of_rise, f_tail};
use crate::words::{number, p_clause, percent, range, share};

/// `powered` is the advised model with the response's power estimated, if it has one.
pub fn steps(
    space: &Space<'_>,
    search: &mut Search<'_>,
    best: &Choice,
    powered: Option<&Regression>,
    level: f64,
) -> Vec<Step> {
    let (design, rows) = (&space.base.design, search.rows as f64);
    let (least, rank) = (search.deviance(best), search.rank(best));
    // What undoing one change costs, with the others in place: the deviance, and the F test if it had columns.
    let mut undone = |choice: Choice| {
        let (gain, df) = (search.deviance(&choice) - least, rank.saturating_sub(search.rank(&choice)) as f64);
        let left = rows - rank as f64;
        let test = if df > 0.0 {
            format!(" (F test, {})", p_clause(f_tail(f_of_rise(gain / rows, df, left), df, left)))
        } else {
            String::new()
        };
        (gain, format!("lowers the residual sum of squares by {}{test}", share(-(-gain / rows).exp_m1())))
    };
    let mut steps = Vec::new();
    let response = &space.responses[best.response];
    if response.label != design.response.label {
        let gain = undone(Choice { response: 0, right: best.right.clone() }).0;
        // The interval is that of a plain power, which says nothing of a scale for proportions.
        let is_power = response.label.call_to(&["logit", "asin"]).is_none();
        let evidence =
            powered.filter(|_| is_power).and_then(|fit| Some((fit.lambda(), fit.lambda_evidence(level)?.ci)));
        let power = evidence.map(|(lambda, ci)| {
            format!(
                " The best power for this model is {} ({} CI {}).",
                number(lambda, 2),
                percent(level, 8),
                range(ci, 2)
            )
        });
        let shift = match space.original.range.low {
            0.0 if response.shift != 0.0 => " The shift is there because the response has zeros.",
            ..0.0 => " Unlike a plain power, it allows the response's negative values.",
            _ => "",
        };
        let reason = format!(
            "Taking {} raises the log-likelihood by {}.{}{shift}",
            response.name,
            number(gain / 2.0, 3),
            power.unwrap_or_default()
        );
        steps.push(Step { change: format!("{} → {}", design.response.label, response.label), reason });
    }
    for variable in (0..best.right.forms.len()).filter(|&variable| best.right.forms[variable] != 0) {
        let (form, label) = (space.form(&best.right, variable), &design.variables[variable].label);
        let effect = undone(Choice { right: best.right.with_form(variable, 0), ..*best }).1;
        steps.push(Step {
            change: format!("{label} → {}", form.label),
            reason: format!("The relation with {label} is curved: {} {effect}.", form.name),
        });
    }
    for &(a, b) in &best.right.pairs {
        let effect = undone(Choice { right: best.right.toggled((a, b)), ..*best }).1;
        let reason = format!(
            "The effect of {} depends on {}: their interaction {effect}.",
            design.variables[a].label, design.variables[b].label
        );
        steps.push(Step { change: format!("add {}", space.pair_label(&best.right, (a, b))), reason });
    }
    steps
}

/// When another kind of regression suits the response better.
pub fn better_tool(space: &Space<'_>) -> Option<String> {
    let (values, y) = (&space.original, &space.base.design.response.original_label);
    match values.distinct[..] {
        [_, _] => Some(format!(
            "{y} takes only two values, which no transformation changes. Logistic regression is the better tool: write binomial({y})."
        )),
        _ if values.are_whole()
            && (values.range.low == 0.0
                || values.range.low > 0.0 && values.range.low <= 5.0 && values.range.high <= 100.0) =>
        {
            Some(format!(
                "If {y} is a count, Poisson or negative binomial regression is the better tool: small counts are not \
                 normal on any scale. Write poisson({y}) or negbin({y})."
            ))
        }
        _ if values.are_proportions() && (values.range.high > 0.6 || values.range.low == 0.0) => Some(format!(
            "If {y} is a proportion of known totals, logistic regression on the counts is the better tool: write binomial(successes, trials)."
        )),
        _ => None,
    }
}

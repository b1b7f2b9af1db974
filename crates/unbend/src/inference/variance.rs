//! What `fit` says of a model for the variance.

use serde::Serialize;

use crate::design::{Node, Spread};
use crate::fit::Regression;
use crate::numeric::distributions::chi2_tail;
use crate::numeric::kernels::dot;
use crate::numeric::{Dd, Ordered, Real, finite};
use crate::words::number;

/// The model that `variance()` asks for.
#[derive(Clone, Debug, Serialize)]
pub struct VarianceModel {
    /// Those of ln σ² on the scale of the mean's coefficients, with errors from the expected information.
    pub coefficients: Vec<VarianceCoefficient>,
    /// Twice the gain in log-likelihood over a constant variance, with any powers estimated again.
    pub lr: f64,
    /// How many coefficients that gain is for.
    pub df: u64,
    /// From χ².
    pub p_value: Option<f64>,
    /// How the spread differs, in words.
    pub sentences: Vec<String>,
}

/// One column's coefficient. An aliased column has no values.
#[derive(Clone, Debug, Serialize)]
pub struct VarianceCoefficient {
    /// The column's name, as in R.
    pub term: String,
    /// The estimate.
    pub estimate: Option<f64>,
    /// Its standard error.
    pub std_error: Option<f64>,
}

pub fn describe(regression: &Regression) -> Option<VarianceModel> {
    let (spread, fit) = regression.design.spread.as_ref().zip(regression.variance.as_ref())?;
    let level = (regression.deviance / regression.rows()).ln() + 2.0 * regression.estimate.scale.unit().ln()
        - dot(&spread.shift, &spread.coefficients);
    let mut at_origin: Vec<_> = spread.shift.iter().map(|&shift| Dd::of(-shift)).collect();
    at_origin[0] = Dd::ONE;
    let coefficient = |column: usize| {
        let (added, variance) = if column == 0 {
            (level, fit.columns.explained(&at_origin))
        } else {
            (0.0, fit.columns.inverse().get(column, column).0)
        };
        let known = |value: f64| finite(value).filter(|_| variance > 0.0);
        VarianceCoefficient {
            term: spread.layout.label(&spread.design, column),
            estimate: known(spread.coefficients[column] + added),
            std_error: known((2.0 * variance).sqrt()),
        }
    };
    Some(VarianceModel {
        coefficients: (0..spread.layout.width).map(coefficient).collect(),
        lr: fit.lr,
        df: fit.df(),
        p_value: finite(chi2_tail(fit.lr, fit.df() as f64)),
        sentences: (0..spread.design.terms.len()).filter_map(|term| sentence(regression, spread, term)).collect(),
    })
}

/// What a term of one variable does to the standard deviation, unless other terms hold that variable too.
fn sentence(
    regression: &Regression,
    Spread { design, layout, coefficients, .. }: &Spread,
    term: usize,
) -> Option<String> {
    /// With more levels, only the extremes are named.
    const LISTED: usize = 5;
    let [part] = design.terms[term].parts[..] else { return None };
    let (variable, own) = (&design.variables[part.variable], &coefficients[layout.terms[term].clone()]);
    let shares_input =
        |other: usize| design.variables[other].inputs.iter().any(|input| variable.inputs.contains(input));
    (design.terms.iter().filter(|other| other.variables().any(shares_input)).count() == 1
        && own.iter().any(|&own| own != 0.0))
    .then_some(())?;
    let times = |log_variance: f64| number((0.5 * log_variance).exp(), if log_variance.abs() < 0.2 { 3 } else { 2 });
    let name = variable.label.subject().spoken();
    Some(match variable.columns() {
        [] => {
            let (levels, logs) = (layout.levels[part.variable].labels(), [&[0.0], own].concat());
            let mut order: Vec<_> = (0..levels.len()).collect();
            order.order_by(|&a, &b| logs[a].total_cmp(&logs[b]));
            let shown = if order.len() > LISTED { &order[order.len() - 1..] } else { &order[1..] };
            let clauses = shown.iter().map(|&level| {
                format!("{} times as large where {name} = {}", times(logs[level] - logs[order[0]]), levels[level])
            });
            format!(
                "The spread is {}{} as where {name} = {}.",
                if order.len() > LISTED { "up to " } else { "" },
                crate::words::list(clauses),
                levels[order[0]]
            )
        }
        [(_, node)] if node.logged().is_some() => {
            let power = 0.5 * own[0] / super::addends::log_base(node)?;
            let label = variable.label.bare();
            let logarithm = if label.call_to(&["I"]).is_some() { label.subject().bare() } else { label };
            format!(
                "The spread is proportional to {}^{}: doubling that makes it {} times as large.",
                logarithm.subject().clone().enclosed(),
                number(power, 2),
                times(2.0 * power * std::f64::consts::LN_2)
            )
        }
        [(_, Node::Column(input))] => {
            let step = regression.totals.inputs[*input].round_step();
            format!(
                "Adding {} to {} makes the spread {} times as large.",
                number(step, 6),
                variable.label.spoken(),
                times(step * own[0])
            )
        }
        [(label, _)] => format!("Adding 1 to {label} makes the spread {} times as large.", times(own[0])),
        _ => return None,
    })
}

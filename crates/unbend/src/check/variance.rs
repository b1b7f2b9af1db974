//! Breusch-Pagan, Cook-Weisberg and the other tests for unequal variance, from the sums that were gathered.

use super::examine::{Evidence, Examine};
use super::{Signal, Test};
use crate::model::Regression;
use crate::numeric::distributions::{chi2_tail, f_tail, t_tail};
use crate::numeric::{Dd, Real};

/// Gives v'(X'X)⁻¹v, without weights.
pub type Explained<'a> = &'a dyn Fn(&[Dd]) -> f64;

/// Koenker's n R² of the squared residuals on the model's columns.
pub fn breusch_pagan(regression: &Regression, evidence: &Evidence, explained: Explained<'_>) -> Result<Test, String> {
    let (rows, [_, squares, _, fourths]) = (regression.rows(), evidence.powers);
    let df = (regression.solver.rank() - usize::from(regression.solver.spans_constant())) as f64;
    let total = fourths - squares * squares / rows;
    if df == 0.0 || total <= 1e-12 * fourths {
        return Err(if df == 0.0 { "the model has no predictors" } else { "the residuals are all of one size" }.into());
    }
    let centred: Vec<_> = evidence.squares[0]
        .iter()
        .zip(&evidence.squares[1])
        .map(|(with, alone)| Dd::of(with - alone * squares / rows))
        .collect();
    let statistic = rows * explained(&centred) / total;
    Ok(Test { statistic, p_value: chi2_tail(statistic, df) })
}

/// The sum of squares about the mean of a column with these sums, unless it is constant but for rounding.
fn variation([sum, squares, ..]: [f64; 4], rows: f64) -> Option<f64> {
    Some(squares - sum * sum / rows).filter(|variation| *variation > 1e-10 * squares && *variation > 1e-26 * rows)
}

/// The score test of a variance that changes with the fitted values.
pub fn cook_weisberg(rows: f64, evidence: &Evidence) -> Result<Test, String> {
    let (fits, mean_square) = (evidence.trends[0], evidence.powers[1] / rows);
    let statistic = (fits[3] / mean_square - fits[0]).powi(2)
        / variation(fits, rows).ok_or("the fitted values are all equal")?
        / 2.0;
    Ok(Test { statistic, p_value: chi2_tail(statistic, 1.0) })
}

/// Glejser's and Levene's tests on the studentized residuals' sizes, which heavy tails mislead less than their squares.
pub fn spread_signals(rows: f64, examine: &Examine, evidence: &Evidence) -> Vec<Signal> {
    let [sum, squares] = evidence.sizes;
    let Some(total) = variation([sum, squares, 0.0, 0.0], rows) else { return Vec::new() };
    let trend = |(variable, sums): (Option<usize>, &[f64; 4])| {
        let size = ((sums[2] - sums[0] * sum / rows) / (variation(*sums, rows)? * total).sqrt()).clamp(-1.0, 1.0);
        Some(Signal { variable, p_value: t_tail(size * ((rows - 2.0) / (1.0 - size * size)).sqrt(), rows - 2.0), size })
    };
    let factor = |(&(variable, _), levels): (&(usize, usize), &Vec<[f64; 2]>)| {
        let (between, df) = (
            levels.iter().map(|[count, own]| count * (own / count - sum / rows).powi(2)).sum::<f64>(),
            levels.len() as f64 - 1.0,
        );
        let f = between / df / ((total - between).max(0.0) / (rows - 1.0 - df));
        Signal {
            variable: Some(variable),
            p_value: f_tail(f, df, rows - 1.0 - df),
            size: (between / total - df / rows).max(0.0).sqrt(),
        }
    };
    let variables = std::iter::once(None).chain(examine.carriers.iter().map(|carrier| Some(carrier.variable)));
    variables
        .zip(&evidence.trends)
        .filter_map(trend)
        .chain(examine.factors.iter().zip(&evidence.levels).map(factor))
        .collect()
}

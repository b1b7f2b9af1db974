//! Tests for curvature and for unequal variance, from the sums that were gathered.

use super::Test;
use super::examine::{Added, Evidence, Examine};
use crate::model::Regression;
use crate::numeric::distributions::{chi2_tail, f_tail, t_tail};
use crate::numeric::kernels::dot;
use crate::numeric::{Dd, Real};

/// A departure from an assumption: how surely it is there, and how large it is.
#[derive(Clone, Copy)]
pub struct Signal {
    /// The variable that it was seen against, or `None` for the fitted values.
    pub variable: Option<usize>,
    pub p_value: f64,
    /// For curvature, its share of the residual variance; for spread, its correlation with the residuals' size.
    pub size: f64,
}

/// Gives v'(X'X)⁻¹v, without weights.
pub type Explained<'a> = &'a dyn Fn(&[Dd]) -> f64;

pub struct Curvature {
    pub tukey: Result<Test, String>,
    pub reset: Result<Test, String>,
    pub signals: Vec<Signal>,
}

pub fn curvature(regression: &Regression, examine: &Examine, evidence: &Evidence) -> Curvature {
    let (sse, df) = (regression.sse, regression.df());
    let wide = |added: &Added| Dd::lift((&added.cross[..]).into()).into_owned();
    // What is left of a column beside the model's own, unless that is only rounding.
    let left =
        |added: &Added, explained: f64| Some(added.sums[0] - explained).filter(|left| *left > 1e-8 * added.sums[0]);
    let own_left = |added: &Added| left(added, regression.solver.explained(&wide(added)));
    let test = |gain: f64, added_df: f64| {
        let f = gain / added_df / ((sse - gain).max(1e-16 * sse) / (df - added_df));
        (df > added_df)
            .then(|| Test { statistic: f, p_value: f_tail(f, added_df, df - added_df) })
            .ok_or_else(|| "there are too few rows".to_owned())
    };
    let signal = |variable, gain: f64, added_df| {
        test(gain, added_df).ok().map(|test| Signal { variable, p_value: test.p_value, size: gain / sse })
    };
    let (square, cube) = (&evidence.added[0], &evidence.added[1]);
    let mut signals = Vec::new();
    for (carrier, added) in examine.carriers.iter().zip(&evidence.added[2..]) {
        signals
            .extend(own_left(added).and_then(|left| signal(Some(carrier.variable), added.sums[1].powi(2) / left, 1.0)));
    }
    let Some(square_left) = own_left(square) else {
        let reason = "the model already holds the square of its fits".to_owned();
        return Curvature { tukey: Err(reason.clone()), reset: Err(reason), signals };
    };
    let square_gain = square.sums[1].powi(2) / square_left;
    let shared = evidence.square_by_cube - dot(&regression.solver.solve(&wide(square)), &wide(cube)).0;
    let cube_left = left(cube, regression.solver.explained(&wide(cube)) + shared * shared / square_left);
    let cube_gain = cube_left.map(|left| (cube.sums[1] - shared / square_left * square.sums[1]).powi(2) / left);
    let (gain, added_df) = cube_gain.map_or((square_gain, 1.0), |more| (square_gain + more, 2.0));
    signals.extend([signal(None, square_gain, 1.0), signal(None, gain, added_df)].into_iter().flatten());
    let tukey =
        test(square_gain, 1.0).map(|test| Test { statistic: test.statistic.sqrt().copysign(square.sums[1]), ..test });
    Curvature { tukey, reset: test(gain, added_df), signals }
}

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

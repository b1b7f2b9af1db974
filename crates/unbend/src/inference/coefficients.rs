//! The coefficients as they are printed: with the shifts and the working scales undone.

use serde::Serialize;

use super::Sandwich;
use crate::Interval;
use crate::model::Regression;
use crate::numeric::distributions::{t_critical, t_tail};
use crate::numeric::{Dd, Real, finite};

/// One column's coefficient. An aliased column has no values.
#[derive(Clone, Debug, Serialize)]
pub struct Coefficient {
    /// The column's name, as in R.
    pub term: String,
    /// The estimate.
    pub estimate: Option<f64>,
    /// Its standard error.
    pub std_error: Option<f64>,
    /// Their ratio.
    pub t: Option<f64>,
    /// Its two-sided p-value.
    pub p_value: Option<f64>,
    /// The t interval.
    pub ci: Option<Interval>,
}

/// Without a `sandwich`, the standard errors are the classical ones.
pub fn coefficients(regression: &Regression, level: f64, sandwich: Option<Sandwich<'_>>) -> Vec<Coefficient> {
    let Regression { design, layout, solver, estimate, .. } = regression;
    // A printed column is `unit × (working column + shift)`, plus a constant that is folded into `shifts` here.
    let (mut units, mut shifts) =
        (vec![1.0; layout.width], solver.shift().iter().map(|&shift| Dd::of(shift)).collect::<Vec<_>>());
    for &strand in &design.dense {
        if let [(variable, _)] = design.strands[strand].product[..]
            && let Some(scale) = design.variables[variable].power().map(|(power, _)| power.scale(&design.constants))
        {
            units[layout.strands[strand].first] = scale.unit();
            shifts[layout.strands[strand].first] += Dd::of(scale.lift());
        }
    }
    let direction = |column: usize| -> Vec<Dd> {
        let other = |other: usize| if column == 0 && design.intercept { -shifts[other] } else { Dd::ZERO };
        (0..layout.width).map(|index| if index == column { Dd::ONE } else { other(index) }).collect()
    };
    let robust =
        sandwich.map(|Sandwich { meat, threads, .. }| meat.map(|meat| solver.sandwich(meat, &direction, threads)));
    let variance = |column: usize| match &robust {
        Some(variances) => variances.as_ref().map_or(f64::NAN, |own| own[column].max(0.0)),
        None if column == 0 => regression.sigma().powi(2) * solver.explained(&direction(0)),
        None => regression.sigma().powi(2) * solver.covariance().get(column, column).0,
    };
    let constant = if solver.spans_constant() { layout.constant(design) } else { 0..0 };
    let (unit, critical) = (estimate.scale.unit(), t_critical(level, regression.df()));
    let coefficient = |column| {
        let working = if column == 0 {
            crate::numeric::kernels::dot(&direction(0), &estimate.coefficients)
        } else {
            estimate.coefficients[column]
        };
        let origin = if constant.contains(&column) { estimate.scale.origin() } else { 0.0 };
        let (value, error) = match regression.is_aliased(column) {
            true => (f64::NAN, f64::NAN),
            false => (
                (working * Dd::of(unit / units[column]) + Dd::of(origin)).0,
                variance(column).sqrt() * unit / units[column],
            ),
        };
        let t = finite(value / error);
        Coefficient {
            term: layout.label(design, column),
            estimate: finite(value),
            std_error: finite(error),
            p_value: t.and_then(|t| finite(t_tail(t, regression.df()))),
            ci: finite(critical * error).map(|half| [finite(value - half), finite(value + half)]),
            t,
        }
    };
    (0..layout.width).map(coefficient).collect()
}

//! The coefficients as they are printed: with the shifts and the working scales undone.

use serde::Serialize;

use crate::Interval;
use crate::fit::Regression;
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
    /// The t interval, or the normal one where a family fixes the variance.
    pub ci: Option<Interval>,
    /// The index of its term among the rows of the ANOVA, if that term has a factor.
    #[serde(skip)]
    pub factor_term: Option<usize>,
    /// Whether it has no values because it runs off to infinity, as that of a level with only zeros does.
    #[serde(skip)]
    pub is_unbounded: bool,
}

/// Each column's shift and unit, where a printed column is `unit × (working column + shift)`.
pub(super) fn printed_shifts(regression: &Regression) -> Vec<(Dd, f64)> {
    let Regression { design, layout, information, .. } = regression;
    let mut shifts: Vec<_> = information.shift().iter().map(|&shift| (Dd::of(shift), 1.0)).collect();
    for &monomial in &design.dense {
        if let [(variable, _)] = design.monomials[monomial].product[..]
            && let Some(scale) = design.variables[variable].power().map(|(power, _)| power.scale(&design.constants))
        {
            let (shift, unit) = &mut shifts[layout.monomials[monomial].first];
            (*shift, *unit) = (*shift + Dd::of(scale.working_origin()), scale.unit());
        }
    }
    shifts
}

pub fn coefficients(regression: &Regression, level: f64) -> Vec<Coefficient> {
    let Regression { design, layout, estimate, .. } = regression;
    let (shifts, units): (Vec<_>, Vec<_>) = printed_shifts(regression).into_iter().unzip();
    // The first coefficient, if it is the intercept, is the fit where every printed column is zero.
    let mut first: Vec<_> = shifts.into_iter().map(|shift| if design.intercept { -shift } else { Dd::ZERO }).collect();
    first[0] = Dd::ONE;
    let variance = |column: usize| {
        let relative =
            if column == 0 { regression.variance_of(&first) } else { regression.covariance().get(column, column).0 };
        // Robust errors can see none of a coefficient's error, and leave only rounding.
        let classical = || {
            if column == 0 {
                regression.information.explained(&first)
            } else {
                regression.information.inverse().get(column, column).0
            }
        };
        let is_unseen = regression.sandwich.is_some() && regression.deviance > 0.0 && relative < 1e-20 * classical();
        if is_unseen { f64::NAN } else { regression.sigma().powi(2) * relative.clamp(0.0, f64::INFINITY) }
    };
    let constant = regression.constant_columns();
    let (unit, df) = (estimate.scale.unit(), regression.error_df());
    let critical = t_critical(level, df);
    let coefficient = |column| {
        let working = if column == 0 {
            crate::numeric::kernels::dot(&first, &estimate.coefficients)
        } else {
            estimate.coefficients[column]
        };
        let origin = if constant.contains(&column) { estimate.scale.origin() } else { 0.0 };
        let (value, error) = match regression.is_aliased(column) || regression.is_unbounded(column) {
            true => (f64::NAN, f64::NAN),
            false => (
                (working * Dd::of(unit / units[column]) + Dd::of(origin)).0,
                variance(column).sqrt() * unit / units[column],
            ),
        };
        let t = finite(value / error);
        Coefficient {
            term: layout.label(design, column),
            is_unbounded: regression.is_unbounded(column),
            factor_term: layout
                .term_of(column)
                .filter(|&term| design.terms[term].variables().any(|own| design.variables[own].factor().is_some())),
            estimate: finite(value),
            std_error: finite(error),
            p_value: t.and_then(|t| finite(t_tail(t, df))),
            ci: finite(critical * error).map(|half| [finite(value - half), finite(value + half)]),
            t,
        }
    };
    (0..layout.width).map(coefficient).collect()
}

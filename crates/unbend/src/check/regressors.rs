//! The columns that residuals are examined against, and the curves in them that a model might lack.

use serde::{Deserialize, Serialize};

use crate::data::Block;
use crate::design::{Node, degree_of};
use crate::fit::{Evaluated, Regression};
use crate::numeric::elementary::ln;
use crate::numeric::kernels::{each, map, product};

/// A numeric column of the model.
#[derive(Clone, Serialize, Deserialize)]
pub struct Regressor {
    pub variable: usize,
    /// Its place among the coded rows' dense columns.
    place: usize,
    mean: f64,
    spread: f64,
    /// Its mean before the shift.
    pub centre: f64,
    /// The lowest power of it that the model lacks.
    pub degree: i32,
    /// Its input and that input's highest value, if a logarithm of it bends otherwise than its square does.
    logged: Option<(usize, f64)>,
}

impl Regressor {
    /// Whether it is a positive column that ranges widely enough for its logarithm to be another shape.
    pub fn has_logarithm(&self) -> bool {
        self.logged.is_some()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Regressors {
    pub predictors: Vec<Regressor>,
    /// The fits are centred and scaled by these.
    fit_centre: f64,
    fit_spread: f64,
}

impl Regressors {
    pub fn of(regression: &Regression) -> Self {
        let Regression { design, estimate, totals, .. } = regression;
        let working = estimate.scale.apply(&[totals.base.low, totals.base.high]);
        let fit_centre = match (regression.spans_constant, design.offsets.is_empty()) {
            (false, _) => -estimate.origin,
            (true, false) => working[0].midpoint(working[1]),
            (true, true) => regression.mean_fit(),
        };
        // The range of the responses is about six of their standard deviations.
        let fit_spread = ((working[1] - working[0]).abs() / 6.0).max(1e-300);
        Self { predictors: predictors(regression), fit_centre, fit_spread }
    }

    /// The variable of each of the [`Self::standardised`] columns, where `None` is the fits.
    pub fn variables(&self) -> impl Iterator<Item = Option<usize>> {
        std::iter::once(None).chain(self.predictors.iter().map(|regressor| Some(regressor.variable)))
    }

    /// The fits and then each predictor, centred and scaled.
    pub fn standardised(&self, evaluated: &Evaluated) -> Vec<Vec<f64>> {
        let standard = |values: &[f64], mean: f64, spread: f64| map(values, |value| (value - mean) * (1.0 / spread));
        let predictors =
            self.predictors.iter().map(|own| standard(&evaluated.coded.dense[own.place].1, own.mean, own.spread));
        std::iter::once(standard(&evaluated.fits, self.fit_centre, self.fit_spread)).chain(predictors).collect()
    }

    /// The variable of each of the [`Self::curves`], and whether the curve is its logarithm.
    pub fn curve_kinds(&self) -> Vec<(Option<usize>, bool)> {
        let own = self.predictors.iter().flat_map(|own| {
            std::iter::once(false)
                .chain(own.logged.map(|_| true))
                .map(|is_logarithm| (Some(own.variable), is_logarithm))
        });
        [(None, false); 2].into_iter().chain(own).collect()
    }

    /// The square and the cube of the fits, and then each predictor's next power and any logarithm.
    pub fn curves(&self, block: &Block<'_>, standardised: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let raised =
            |values: &[f64], degree: i32| (2..degree).fold(product(values, values), |power, _| product(&power, values));
        let mut curves = vec![raised(&standardised[0], 2), raised(&standardised[0], 3)];
        for (regressor, values) in self.predictors.iter().zip(&standardised[1..]) {
            curves.push(raised(values, regressor.degree));
            curves.extend(
                regressor.logged.map(|(input, high)| each!(block.columns[input].numbers(), |x| ln(x * (1.0 / high)))),
            );
        }
        curves
    }
}

fn predictors(regression: &Regression) -> Vec<Regressor> {
    let Regression { design, layout, information, totals, .. } = regression;
    let single = |(index, &monomial): (usize, &usize)| match design.monomials[monomial].product[..] {
        [(variable, column)] => Some((index, variable, degree_of(&design.variables[variable].columns()[column].1))),
        _ => None,
    };
    let singles: Vec<_> = design.dense.iter().enumerate().filter_map(single).collect();
    let has = |base: &Node, degree: i32| singles.iter().any(|(_, _, other)| *other == (base, f64::from(degree)));
    let regressor = |&(index, variable, (base, own_degree)): &(usize, usize, (&Node, f64))| {
        let column = layout.monomials[design.dense[index]].first;
        let (mean, squares) = information.column_spread(column);
        let centre = mean + information.shift()[column];
        let degree = if own_degree == 1.0 { (2..).find(|&degree| !has(base, degree))? } else { 2 };
        let mean = if regression.spans_constant { mean } else { 0.0 };
        let spread = (squares / information.weight()).sqrt();
        let logged = match *base {
            Node::Column(input) if own_degree == 1.0 && regression.spans_constant => {
                let range = totals.inputs[input];
                (range.low > 0.0 && range.high > 3.0 * range.low).then_some((input, range.high))
            }
            _ => None,
        };
        let place = index + usize::from(design.intercept);
        (spread > 0.0 && (own_degree == 1.0 || !has(base, 1))).then_some(Regressor {
            variable,
            place,
            mean,
            spread,
            centre,
            degree,
            logged,
        })
    };
    singles.iter().filter_map(regressor).collect()
}

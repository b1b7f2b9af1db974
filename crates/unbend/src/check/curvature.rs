//! What each curve that the model lacks would gain: Tukey's test, RESET and the tests of each predictor's form.

use serde::{Deserialize, Serialize};

use super::curve_sums::CurveSums;
use super::regressors::Regressors;
use super::statistics::{ALARM, Test};
use crate::fit::{Regression, Sampling};
use crate::numeric::distributions::f_tail;
use crate::numeric::kernels::{add_scaled, dot, product};
use crate::numeric::{Dd, Real};

/// The model with some of the curves added to it.
#[derive(Clone)]
struct Extended<'a> {
    regression: &'a Regression,
    sums: &'a CurveSums,
    /// Each curve's sum of squares, and its product with the residuals, beside the model and the curves added.
    squares: Vec<f64>,
    products: Vec<f64>,
    added: Vec<Addition>,
    sse: f64,
}

/// A curve that was added, as one step of a Cholesky factorisation.
#[derive(Clone)]
struct Addition {
    curve: usize,
    /// Its regression on the model's columns.
    on_columns: Vec<Dd>,
    /// The part of each curve, and of the residuals, that lies along what was new in it.
    loadings: Vec<f64>,
    effect: f64,
}

impl<'a> Extended<'a> {
    fn new(regression: &'a Regression, sums: &'a CurveSums) -> Self {
        let explained = sums.explained.get_or_init(|| regression.information.each_explained(&sums.with_columns));
        let squares = explained.iter().enumerate().map(|(curve, own)| sums.product(curve, curve) - own).collect();
        Self {
            regression,
            sums,
            squares,
            products: sums.with_residuals.clone(),
            added: Vec::new(),
            sse: regression.deviance,
        }
    }

    /// How much adding a curve would lower SSE, unless all that is new in it is rounding.
    fn gain(&self, curve: usize) -> Option<f64> {
        (self.squares[curve] > 1e-8 * self.sums.product(curve, curve))
            .then(|| self.products[curve].powi(2) / self.squares[curve])
    }

    /// The F test of a further `gain` from so many curves.
    fn test(&self, gain: f64, curves: f64) -> Result<Test, String> {
        let df = self.regression.df() - self.added.len() as f64 - curves;
        // Pearson's χ² of rare events is mostly under its mean, and would overstate the evidence.
        let is_family =
            self.regression.has_known_dispersion() && self.regression.sampling() != Some(Sampling::Fractions);
        let f =
            gain / curves / ((self.sse - gain).max(1e-16 * self.regression.deviance) / df).max(f64::from(is_family));
        (df > 0.0)
            .then(|| Test { statistic: f, p_value: f_tail(f, curves, df) })
            .ok_or_else(|| "there are too few rows".to_owned())
    }

    fn with(mut self, curve: usize) -> Self {
        let (on_columns, length) =
            (self.regression.information.solve(&self.sums.wide(curve)), self.squares[curve].sqrt());
        let loading = |other: usize| {
            let earlier: f64 = self.added.iter().map(|added| added.loadings[curve] * added.loadings[other]).sum();
            (self.sums.product(curve, other) - dot(&on_columns, &self.sums.wide(other)).0 - earlier) / length
        };
        let (loadings, effect) =
            ((0..self.squares.len()).map(loading).collect::<Vec<_>>(), self.products[curve] / length);
        add_scaled(&mut self.squares, -1.0, &product(&loadings, &loadings));
        add_scaled(&mut self.products, -effect, &loadings);
        (self.squares[curve], self.sse) = (0.0, self.sse - effect * effect);
        self.added.push(Addition { curve, on_columns, loadings, effect });
        self
    }
}

/// The evidence for one curve.
#[derive(Clone, Copy)]
pub struct Bend {
    /// The variable that it is a curve in, or `None` for the fitted values.
    pub variable: Option<usize>,
    pub is_logarithm: bool,
    pub p_value: f64,
    /// Its share of the residual variance.
    pub share: f64,
}

pub struct Curvature<'a> {
    pub tukey: Result<Test, String>,
    pub reset: Result<Test, String>,
    pub bends: Vec<Bend>,
    model: Extended<'a>,
}

/// What to take from the residuals so that they no longer curve.
#[derive(Serialize, Deserialize)]
pub struct Straightening {
    /// Each curve with its coefficient, and what the model's own coefficients gain beside them.
    pub curves: Vec<(usize, f64)>,
    pub columns: Vec<f64>,
    /// The SSE that is left.
    pub sse: f64,
}

impl<'a> Curvature<'a> {
    pub fn new(regression: &'a Regression, regressors: &Regressors, sums: &'a CurveSums) -> Self {
        let model = Extended::new(regression, sums);
        // Where the variance is not the family's, it may be greatest in just the rows that a curve stresses.
        let is_uneven = regression.overdispersion() > 0.0 || regression.sampling() == Some(Sampling::Fractions);
        let inflation = |curve: usize| {
            (sums.squared_scores[curve] / sums.product(curve, curve) * regression.df() / regression.deviance).max(1.0)
        };
        let bend = |curve: usize, (variable, is_logarithm), gain: f64, curves| {
            model.test(gain, curves).ok().map(|test| Bend {
                variable,
                is_logarithm,
                p_value: if regression.has_dependent_rows() || is_uneven {
                    let effect =
                        regression.design_effect_along(variable).max(if is_uneven { inflation(curve) } else { 1.0 });
                    f_tail(test.statistic / effect, curves, regression.error_df().min(regression.df()))
                } else {
                    test.p_value
                },
                share: gain / regression.deviance,
            })
        };
        let own = regressors.curve_kinds().into_iter().enumerate().filter(|(_, (variable, _))| variable.is_some());
        let mut bends: Vec<_> = own.filter_map(|(curve, kind)| bend(curve, kind, model.gain(curve)?, 1.0)).collect();
        let (square, cube) = (0, 1);
        let Some(square_gain) = model.gain(square) else {
            let reason = "the model already holds the square of its fits".to_owned();
            return Self { tukey: Err(reason.clone()), reset: Err(reason), bends, model };
        };
        let (gain, curves) =
            model.clone().with(square).gain(cube).map_or((square_gain, 1.0), |more| (square_gain + more, 2.0));
        bends.extend(
            [bend(square, (None, false), square_gain, 1.0), bend(cube, (None, false), gain, curves)]
                .into_iter()
                .flatten(),
        );
        let signed =
            |test: Test| Test { statistic: test.statistic.sqrt().copysign(sums.with_residuals[square]), ..test };
        Self { tukey: model.test(square_gain, 1.0).map(signed), reset: model.test(gain, curves), bends, model }
    }

    /// Adds the strongest curve, and then each further one for as long as it is significant.
    pub fn straightening(&self) -> Straightening {
        const MOST: usize = 16;
        let mut model = self.model.clone();
        while model.added.len() < MOST {
            let gains = (0..model.squares.len()).filter_map(|curve| Some((curve, model.gain(curve)?)));
            let is_wanted = |&(_, gain): &(usize, f64)| {
                model.test(gain, 1.0).is_ok_and(|test| model.added.is_empty() || test.p_value < ALARM)
            };
            let Some((curve, _)) = gains.max_by(|a, b| a.1.total_cmp(&b.1)).filter(is_wanted) else { break };
            model = model.with(curve);
        }
        let (mut curves, mut columns) = (Vec::<(usize, f64)>::new(), vec![Dd::ZERO; model.regression.layout.width]);
        for Addition { curve, on_columns, loadings, effect } in model.added.iter().rev() {
            let later: f64 = curves.iter().map(|&(other, coefficient)| coefficient * loadings[other]).sum();
            let coefficient = (effect - later) / loadings[*curve];
            add_scaled(&mut columns, Dd::of(-coefficient), on_columns);
            curves.push((*curve, coefficient));
        }
        Straightening { curves, columns: Dd::round_all(columns.into()).into_owned(), sse: model.sse }
    }
}

//! The correction that makes the means add up: it solves Σ x (y − mean) = 0 over the fitted rows, for each column x.
//!
//! For a response that is not negative, those are the scores of a Poisson regression with the smeared mean as its
//! offset.

use serde::{Deserialize, Serialize};

use super::reweighting::{Trial, descend, tolerance};
use super::{Fitter, GroupRows, least_squares};
use crate::Result;
use crate::covariance::{RowScores, ScoreSums, Scores};
use crate::data::{Block, Fold};
use crate::design::{Coded, Robust, Robustness};
use crate::fit::Regression;
use crate::linear::Stored;
use crate::moments::{Products, shifted};
use crate::numeric::elementary::ln;
use crate::numeric::kernels::{add_to, dot, each, extent, sum, zip};
use crate::numeric::{Dd, Extent, Real};
use crate::predict::{Correction, Means, Tilt};

/// Sums what Newton's step needs, at the tilt that the means have.
#[derive(Serialize, Deserialize)]
pub struct TiltSums(Means);

#[derive(Serialize, Deserialize)]
pub struct Sums {
    products: Products<f64>,
    scores: Vec<f64>,
    deviance: f64,
    squared_misses: f64,
    squared_rates: f64,
    moves: Extent,
}

/// Sums the covariance of the scores there.
#[derive(Serialize, Deserialize)]
pub struct TiltScores(TiltSums, Scores<f64>);

/// Some fitted rows. One that has no mean counts for nothing.
struct TiltedRows {
    coded: Coded<f64>,
    /// Each response less its mean, and that mean's derivative by x'δ.
    misses: Vec<f64>,
    rates: Vec<f64>,
    deviance: f64,
    moves: Extent,
}

impl TiltSums {
    fn rows(&self, block: &Block<'_>) -> Result<TiltedRows> {
        let (rows, design, tilt) =
            (self.0.fitted(block)?, &self.0.evaluator.design, self.0.tilt.as_ref().expect("these means have a tilt"));
        let [smeared, variances] = self.0.smeared_with_variances(&rows);
        let known = |values: Vec<f64>| {
            zip(&values, &variances, |value, variance| if variance.is_finite() { value } else { 0.0 })
        };
        let moves = tilt.moves(&rows.coded);
        let means = tilt.applied(&smeared, &moves);
        let responses = design.response.original.evaluate::<f64>(block, &design.constants);
        let deviances = match tilt.floor {
            Some(_) => {
                each!(&responses, &means, |y, mean| 2.0 * (mean - y + if y > 0.0 { y * ln(y / mean) } else { 0.0 }))
            }
            None => zip(&responses, &means, |y, mean| (y - mean) * (y - mean)),
        };
        Ok(TiltedRows {
            coded: rows.coded,
            misses: known(zip(&responses, &means, |y, mean| y - mean)),
            rates: known(tilt.rates(&means)),
            deviance: sum(&known(deviances)),
            moves: extent(&moves),
        })
    }
}

impl Fold for TiltSums {
    type State = Sums;

    fn name() -> String {
        "tilt sums".into()
    }

    fn start(&self) -> Sums {
        let evaluator = &self.0.evaluator;
        Sums {
            products: Products::new(&evaluator.design, false),
            scores: vec![0.0; evaluator.layout.width],
            deviance: 0.0,
            squared_misses: 0.0,
            squared_rates: 0.0,
            moves: Extent::default(),
        }
    }

    fn add(&self, sums: &mut Sums, block: &Block<'_>) -> Result<()> {
        let (TiltedRows { coded, misses, rates, deviance, moves }, design) =
            (self.rows(block)?, &self.0.evaluator.design);
        coded.add_transposed(&misses, &mut sums.scores);
        sums.deviance += deviance;
        sums.moves.include(moves);
        sums.squared_misses += dot(&misses, &misses);
        sums.squared_rates += dot(&rates, &rates);
        sums.products.add(design, &design.rows(block, true)?, Some(&rates), None, None)
    }

    fn merge(&self, sums: &mut Sums, later: Sums) -> Result<()> {
        add_to(&mut sums.scores, &later.scores);
        sums.deviance += later.deviance;
        sums.moves.include(later.moves);
        sums.squared_misses += later.squared_misses;
        sums.squared_rates += later.squared_rates;
        sums.products.merge(&self.0.evaluator.design, later.products)
    }
}

impl Fold for TiltScores {
    type State = ScoreSums<f64>;

    fn name() -> String {
        "tilt scores".into()
    }

    fn start(&self) -> Self::State {
        self.1.start()
    }

    fn add(&self, sums: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let TiltedRows { coded, misses, rates, .. } = self.0.rows(block)?;
        let weights = each!(&rates, |rate| rate.max(f64::MIN_POSITIVE));
        self.1.add_scores(sums, block, RowScores { coded, weights: &weights, scores: misses, powers: Vec::new() })
    }

    fn merge(&self, sums: &mut Self::State, later: Self::State) -> Result<()> {
        self.1.merge(sums, later)
    }
}

/// The correction of the `means` of `fit`, with the errors that the fit was asked for or else HC1's. It is `None` if
/// the steps do not settle.
pub fn correction(
    group: &GroupRows<'_>,
    fit: &Regression,
    means: &Means,
    of_medians: bool,
) -> Result<Option<Correction>> {
    let Regression { design, layout, totals, .. } = fit;
    // A shifted scale, such as log(y + 1), can smear to a mean below zero, which no factor would mend.
    let typical = means
        .units
        .original(&[0.0, fit.sigma()])
        .into_iter()
        .map(f64::abs)
        .fold(0.0, f64::max)
        .min(totals.original.high);
    let floor = (totals.original.low >= 0.0)
        .then_some(0.01 * if totals.original.low > 0.0 { totals.original.low } else { typical });
    let tilted = |coefficients: &[f64]| {
        TiltSums(means.tilted(Tilt {
            coefficients: coefficients.to_vec(),
            floor,
            of_medians: of_medians.then_some(0.0),
            range: None,
        }))
    };
    let from = |fitter: Fitter<'_>, start: Vec<f64>| {
        let mut dispersion = None;
        let trial = |coefficients: &[f64]| {
            let sums = fitter.fold(tilted(coefficients))?;
            let moments = shifted(design, layout, fit.information.shift(), sums.products);
            let dispersion = *dispersion.get_or_insert(sums.squared_misses / moments.weight);
            let solved = least_squares(design.clone(), layout.clone(), totals.clone(), Stored::new(moments));
            let step =
                Dd::round_all(solved.information.solve(&Dd::widen((&sums.scores[..]).into())).into()).into_owned();
            Ok(Trial {
                objective: sums.deviance / dispersion,
                gain: dot(&step, &sums.scores) / dispersion,
                step,
                found: (solved, sums.squared_misses / sums.squared_rates, sums.moves),
            })
        };
        // The last step is taken too, and leaves an error of about the square of its size.
        descend(start, |_| 1e3 * tolerance(fit.rows()), trial)
    };
    let descent = group.descend_from_sample(layout.width, from)?;
    if !descent.has_converged {
        return Ok(None);
    }
    let coefficients = zip(&descent.parameters, &descent.last.step, |parameter, step| parameter + step);
    let (solved, relative_variance, moves) = descent.last.found;
    let range = (moves.width() > 0.1)
        .then(|| Extent { low: moves.along(-0.1), high: moves.along(1.1) })
        .filter(|_| floor.is_some());
    let own = Regression::with_estimate(solved, fit.estimate.clone(), fit.df());
    let sandwich = group.with_fitter(|fitter| {
        let asked = fitter.selection.robustness.filter(|_| fit.has_dependent_rows());
        let scores = Scores::new(&own, asked.unwrap_or(Robustness::Independent(Robust::Hc1)), Vec::new())?;
        let sums = fitter.fold(TiltScores(tilted(&coefficients), scores.clone()))?;
        scores.finish(&own, sums).map(|covariance| covariance.into_sandwich(&own, fitter.data.thread_count()))
    })?;
    Ok(Some(Correction {
        tilt: Tilt { coefficients, floor, of_medians: of_medians.then_some(relative_variance), range },
        information: own.information,
        sandwich,
    }))
}

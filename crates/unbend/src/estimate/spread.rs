//! Newton's step for a model of the variance, from the squared residuals of a fit.
//!
//! With r a row's squared residual over its variance, the score is Σ (r − 1) u and the Hessian Σ r u u', for the
//! columns u.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::reweighting::{Trial, descend, tolerance};
use super::{Fitter, GroupRows};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::{Design, Selection, Spread};
use crate::fit::{Evaluator, Regression};
use crate::linear::{Cholesky, Information};
use crate::moments::{Products, shifted_precisely};
use crate::numeric::elementary::exp;
use crate::numeric::kernels::{add_to, dot, each, extent, map, zip};
use crate::numeric::{Dd, Extent, Real};
use crate::predict::FittedSpread;

/// Sums the residuals of `mean`, which has no spread of its own, against the columns of `spread`.
#[derive(Serialize, Deserialize)]
pub struct SpreadScores {
    pub mean: Evaluator,
    pub spread: Spread,
    /// Whether a squared residual is put over 1 − leverage, which restores what the fit took from it. A share of the
    /// leverage squared then comes from σ² instead, so that a row of leverage 1 counts as typical and no variance
    /// comes out as zero.
    pub is_restored: bool,
}

#[derive(Serialize, Deserialize)]
pub struct SpreadSums {
    /// The columns' cross-products under the weights r σ².
    products: Products<f64>,
    columns: Vec<f64>,
    /// The range of the log-variances.
    pub range: Extent,
}

impl Fold for SpreadScores {
    type State = SpreadSums;

    fn name() -> String {
        "spread scores".into()
    }

    fn start(&self) -> SpreadSums {
        SpreadSums {
            products: Products::new(&self.spread.design, false),
            columns: vec![0.0; self.spread.layout.width],
            range: Extent::default(),
        }
    }

    fn add(&self, sums: &mut SpreadSums, block: &Block<'_>) -> Result<()> {
        let Self { mean, spread, is_restored } = self;
        let squares = if *is_restored {
            let (rows, variance) = (mean.evaluate(block)?, mean.sigma().powi(2));
            zip(&rows.weighted, &rows.leverages, |residual, leverage| {
                (1.0 + leverage) * residual * residual + leverage * leverage * variance
            })
        } else {
            mean.squared_residuals(block)?
        };
        let coded = spread.coded(block, true)?;
        let logs = spread.log_variances(&coded);
        coded.add_transposed(&vec![1.0; block.len()], &mut sums.columns);
        sums.range.include(extent(&logs));
        // Without a floor, a level whose residuals are all zero would drop out of the Hessian, and seem to have
        // settled. It allows for a σ that the rows of the largest variance make up.
        let floor = 1e-9 * mean.sigma().powi(2) * (-extent(&logs).high.max(0.0)).exp();
        let weights = each!(&squares, &logs, |square, log| (square * exp(-log)).max(floor));
        sums.products.add(&spread.design, &spread.design.rows(block, true)?, Some(&weights), None, None)
    }

    fn merge(&self, sums: &mut SpreadSums, later: SpreadSums) -> Result<()> {
        add_to(&mut sums.columns, &later.columns);
        sums.range.include(later.range);
        sums.products.merge(&self.spread.design, later.products)
    }
}

/// The columns of a model for the variance, from a least-squares fit to them without weights.
pub struct SpreadColumns(Regression);

impl SpreadColumns {
    pub fn new(fitter: Fitter<'_>, terms: Design) -> Result<Self> {
        let selection = Selection { robustness: None, ..fitter.selection.clone() };
        Ok(Self(Fitter { selection: &selection, ..fitter }.fit_whole(vec![terms], 0.95)?.remove(0)))
    }

    pub fn width(&self) -> usize {
        self.0.layout.width
    }

    /// The spread with these coefficients, but for an intercept that gives its logarithms a mean of zero. The weights
    /// then add nothing to the likelihood, and σ is the spread of a typical row.
    pub fn spread(&self, coefficients: &[f64]) -> Spread {
        let (Regression { design, layout, information, .. }, mut coefficients) = (&self.0, coefficients.to_vec());
        coefficients[0] =
            -(1..layout.width).map(|column| coefficients[column] * information.column_spread(column).0).sum::<f64>();
        Spread {
            design: design.clone(),
            layout: layout.clone(),
            shift: information.shift().to_vec(),
            coefficients,
            range: None,
        }
    }

    /// The largest part that one column has in the log-variances with these coefficients, as a standard deviation.
    pub fn reach(&self, coefficients: &[f64]) -> f64 {
        let part = |column: usize| {
            coefficients[column].abs() * (self.0.information.column_spread(column).1 / self.0.rows()).sqrt()
        };
        (1..self.width()).map(part).fold(0.0, f64::max)
    }

    pub fn information(&self) -> Arc<dyn Information> {
        self.0.information.clone()
    }

    /// The step from `spread`, with the weighted sum of the squared residuals there.
    pub fn newton(&self, spread: &Spread, sums: SpreadSums) -> Trial<f64> {
        /// The most by which one step changes any term's part in a log-variance, in its standard deviations.
        const LONGEST: f64 = 1.5;
        let (weighted, rows) =
            (shifted_precisely(&spread.design, &spread.layout, &spread.shift, sums.products), sums.columns[0]);
        let variance = weighted.weight / Dd::of(rows);
        let scores: Vec<_> =
            weighted.sums.iter().zip(&sums.columns).map(|(&sum, &plain)| sum - Dd::of(plain) * variance).collect();
        let step = Cholesky::new(&weighted, &|column| !self.0.is_aliased(column)).solve(&weighted.gram, &scores);
        let (gain, step) = (0.5 * (dot(&step, &scores) / variance).0, Dd::round_all(step.into()).into_owned());
        let reach = |column: usize| {
            if self.0.layout.term_of(column).is_some_and(|term| {
                self.0.design.terms[term].variables().all(|own| self.0.design.variables[own].factor().is_some())
            }) {
                1.0
            } else {
                (self.0.information.column_spread(column).1 / self.0.rows()).sqrt()
            }
        };
        let longest = (1..step.len()).map(|column| step[column].abs() * reach(column)).fold(LONGEST, f64::max);
        Trial {
            objective: rows * variance.0.ln() + dot(&sums.columns, &spread.coefficients),
            step: map(&step, |step| step * LONGEST / longest),
            gain,
            found: weighted.weight.0,
        }
    }
}

/// The spread of the residuals of `fit` over its σ², as a gamma regression of their squares on `terms` gives it. It is
/// held within the range that it has in the fitted rows, and is `None` if the steps do not settle.
pub fn spread_of_residuals(group: &GroupRows<'_>, fit: &Regression, terms: Design) -> Result<Option<FittedSpread>> {
    let columns = group.with_fitter(|fitter| SpreadColumns::new(fitter, terms))?;
    let from = |fitter: Fitter<'_>, start: Vec<f64>| {
        let trial = |coefficients: &[f64]| {
            let spread = columns.spread(coefficients);
            let sums =
                fitter.fold(SpreadScores { mean: fit.evaluator(), spread: spread.clone(), is_restored: true })?;
            let (range, Trial { objective, step, gain, found }) = (sums.range, columns.newton(&spread, sums));
            Ok(Trial { objective, step, gain, found: (found, range, spread) })
        };
        // No coefficient is printed, and a gain of 1e-4 is a hundredth of a standard error.
        descend(start, |_| (100.0 * tolerance(fit.rows())).max(1e-4), trial)
    };
    let descent = group.descend_from_sample(columns.width(), from)?;
    let (squares, range, mut spread) = descent.last.found;
    let level = (squares / fit.rows() / fit.sigma().powi(2)).ln();
    spread.coefficients[0] += level;
    spread.range = Some(Extent { low: range.low + level, high: range.high + level });
    Ok(descent.has_converged.then(|| FittedSpread { spread: Arc::new(spread), columns: columns.information() }))
}

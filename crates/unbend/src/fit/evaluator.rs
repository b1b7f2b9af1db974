//! Applying a fitted regression to rows, which gives the response's distribution at each.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Estimate, GlmFit, Linearised};
use crate::Result;
use crate::data::Block;
use crate::design::{Coded, Design, Layout, PowerFamily, Scale, Unseen};
use crate::moments::Bordered;
use crate::numeric::kernels::{map, product, sum, zip};
use crate::numeric::{Dd, Real};

/// The part of a regression that rows need. It is small enough to send to a cluster's workers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Evaluator {
    pub design: Design,
    pub layout: Arc<Layout>,
    pub shift: Vec<f64>,
    pub estimate: Estimate,
    /// (X'WX)⁻¹.
    pub inverse: Arc<Bordered<Dd>>,
    /// The coefficients' covariance over σ², where robust errors make it another matrix than that.
    pub sandwich: Option<Arc<Bordered<Dd>>>,
    pub precise: bool,
    pub deviance: f64,
    pub rank: f64,
    pub df: f64,
    pub glm: Option<Arc<GlmFit>>,
    /// That which a generalised model's residuals are judged by.
    pub overdispersion: f64,
}

/// Fitted rows, on the working scale. A generalised model has its working residuals and weights here, so that its
/// weighted residuals are Pearson's.
pub struct Evaluated {
    pub coded: Coded<f64>,
    pub original: Vec<f64>,
    pub fits: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The square roots of the weights.
    pub roots: Vec<f64>,
    /// The residuals times those, which have one variance.
    pub weighted: Vec<f64>,
    pub leverages: Vec<f64>,
    /// [`Evaluator::neighbour_leverage`], if it is known already.
    neighbours: Option<f64>,
}

/// How much of the hat matrix is worked out. Each row of it costs the square of the columns.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Hat {
    /// The leverages are left as zeros.
    Nothing,
    Leverages,
    /// Those, and the entries between neighbours if they come cheaply along with them.
    Neighbours,
}

/// The part of [`Evaluated`] that needs no leverages.
pub struct Misfit<'a, T> {
    pub coded: Coded<T>,
    original: std::borrow::Cow<'a, [f64]>,
    fits: Vec<T>,
    pub residuals: Vec<f64>,
    /// Unless all are 1.
    pub weights: Option<std::borrow::Cow<'a, [f64]>>,
}

/// New rows, on the working scale of each estimate.
pub struct Projected {
    pub coded: Coded<f64>,
    pub fits: Vec<Vec<f64>>,
    /// x'(X'WX)⁻¹x, and the variance of each fit over σ², if they were asked for.
    pub leverages: Vec<f64>,
    pub variances: Vec<f64>,
    pub unseen: Unseen,
}

impl Evaluator {
    /// How many rows were fitted.
    pub fn rows(&self) -> f64 {
        self.df + self.rank
    }

    pub fn sigma(&self) -> f64 {
        if self.glm.as_ref().is_some_and(|fit| fit.conditional.has_known_dispersion()) {
            1.0
        } else {
            (self.deviance / self.df).sqrt()
        }
    }

    /// The fitted rows of a generalised model, around their means at these `fits`.
    pub fn linearised<'a>(&self, block: &'a Block<'_>, fits: &[f64]) -> Option<Linearised<'a>> {
        Some(self.glm.as_ref()?.conditional.at(&self.design, block, &self.estimate.scale, fits))
    }

    /// The fits, residuals and leverages of rows that the model was fitted to.
    pub fn evaluate(&self, block: &Block<'_>) -> Result<Evaluated> {
        self.evaluate_with(block, Hat::Leverages)
    }

    /// The same, with so much of the hat matrix.
    pub fn evaluate_with(&self, block: &Block<'_>, hat: Hat) -> Result<Evaluated> {
        if self.precise { self.evaluate_in::<Dd>(block, hat) } else { self.evaluate_in::<f64>(block, hat) }
    }

    /// Fits rows that need not have a response. Those with an unseen level, or a missing or out-of-domain value, get
    /// fits that are not finite.
    pub fn project(&self, block: &Block<'_>, estimates: &[&Estimate], with_leverage: bool) -> Result<Projected> {
        if self.precise {
            self.project_in::<Dd>(block, estimates, with_leverage)
        } else {
            self.project_in::<f64>(block, estimates, with_leverage)
        }
    }

    /// The sum of the hat matrix's entries between each row and the next, from those of their differences.
    pub fn neighbour_leverage(&self, evaluated: &Evaluated) -> f64 {
        if let Some(known) = evaluated.neighbours {
            return known;
        }
        let differences = evaluated.coded.differences(&evaluated.roots);
        let apart = if self.precise {
            self.leverages(&differences.converted(|values| Dd::widen(values.into()).into_owned()))
        } else {
            self.leverages(&differences)
        };
        (sum(&evaluated.leverages[1..]) + sum(&evaluated.leverages[..apart.len()]) - sum(&apart)) / 2.0
    }

    /// x'(X'WX)⁻¹x for each row.
    pub fn leverages<T: Real>(&self, coded: &Coded<T>) -> Vec<f64> {
        quadratic(coded, &self.inverse)
    }

    fn coded<T: Real>(&self, block: &Block<'_>, strict: bool) -> Result<(Coded<T>, Option<Vec<T>>, Unseen)> {
        let mut rows = self.design.rows::<T>(block, strict)?;
        let offset = rows.offset.take().map(std::borrow::Cow::into_owned);
        let (coded, unseen) = Coded::new(&self.design, &self.layout, &self.shift, rows);
        Ok((coded, offset, unseen))
    }

    fn project_in<T: Real>(
        &self,
        block: &Block<'_>,
        estimates: &[&Estimate],
        with_leverage: bool,
    ) -> Result<Projected> {
        let (coded, offset, unseen) = self.coded::<T>(block, false)?;
        let fits = estimates
            .iter()
            .map(|estimate| T::round_all(estimate.fits(&coded, offset.as_deref()).into()).into_owned())
            .collect();
        let leverages = if with_leverage { self.leverages(&coded) } else { Vec::new() };
        let variances = self.sandwich.as_ref().filter(|_| with_leverage).map(|sandwich| quadratic(&coded, sandwich));
        let variances = map(variances.as_ref().unwrap_or(&leverages), |variance| variance.clamp(0.0, f64::INFINITY));
        Ok(Projected { coded: coded.rounded(), fits, leverages, variances, unseen })
    }

    /// For rows that the model was not fitted to, each residual over its standard error.
    pub fn prediction_statistics(&self, block: &Block<'_>) -> Result<Vec<f64>> {
        // Neither a perfect fit nor a far row may be rounded off here, as they are among the fitted rows.
        let evaluated = Self { deviance: self.deviance.max(f64::MIN_POSITIVE), ..self.clone() }.evaluate(block)?;
        let variances = zip(&self.project(block, &[], true)?.leverages, &evaluated.roots, |leverage, root| {
            1.0 + leverage * root * root
        });
        Ok(zip(&evaluated.weighted, &variances, |residual, variance| residual / (self.sigma() * variance.sqrt())))
    }

    /// The weighted sum of the squared residuals of rows that the model was fitted to.
    pub fn deviance_of(&self, block: &Block<'_>) -> Result<f64> {
        Ok(sum(&self.squared_residuals(block)?))
    }

    /// The terms of that sum.
    pub fn squared_residuals(&self, block: &Block<'_>) -> Result<Vec<f64>> {
        let (residuals, weights) = match self.precise {
            true => self.misfit::<Dd>(block).map(|own| (own.residuals, own.weights))?,
            false => self.misfit::<f64>(block).map(|own| (own.residuals, own.weights))?,
        };
        Ok(match weights {
            Some(weights) => zip(&residuals, &weights, |residual, weight| weight * residual * residual),
            None => product(&residuals, &residuals),
        })
    }

    /// The log-density of each row's response under each of `fits`, which are an estimate with its variance of the
    /// errors. It is up to terms that are the same in every row, or under every fit.
    pub fn log_densities(&self, block: &Block<'_>, fits: &[(Estimate, f64)], mean_log: f64) -> Result<Vec<Vec<f64>>> {
        let projected = self.project(block, &fits.iter().map(|(estimate, _)| estimate).collect::<Vec<_>>(), false)?;
        if let Some(GlmFit { conditional, .. }) = self.glm.as_deref() {
            let density = |((estimate, unit), fits): (&(Estimate, f64), &Vec<f64>)| {
                map(&conditional.deviances(&conditional.at(&self.design, block, &estimate.scale, fits)), |own| {
                    -0.5 * own / unit
                })
            };
            return Ok(fits.iter().zip(&projected.fits).map(density).collect());
        }
        let (bases, scale) = (self.design.response_rows::<f64>(block)?.base, self.estimate.scale);
        let logs = Scale { lambda: 0.0, ..scale }.logs(&Scale { lambda: 0.0, ..scale }.apply(&bases));
        let centre = if scale.family == Some(PowerFamily::BoxCox) { mean_log - scale.centre.ln() } else { mean_log };
        let weights = self.design.weights_of(block);
        let spread = self.design.spread.as_ref().map(|spread| spread.coded(block, true)).transpose()?;
        let density = |((estimate, variance), fits): (&(Estimate, f64), &Vec<f64>)| {
            let (precision, rate) = (1.0 / variance, if scale.family.is_some() { estimate.scale.lambda } else { 0.0 });
            let squares = zip(&estimate.scale.at_logs(&logs), fits, |value, fit| (value - fit) * (value - fit));
            let squares = weights.as_ref().map_or(squares.clone(), |weights| product(&squares, weights));
            let densities =
                zip(&squares, &logs, |square, log| 0.5 * (1.0 - square * precision) + rate * (log - centre));
            let Some(spread) = spread.as_ref().filter(|_| !estimate.spread_gain.is_empty()) else { return densities };
            let gains = spread.times(|column| estimate.spread_gain[column]);
            zip(
                &densities,
                &zip(&squares, &gains, |square, gain| square * precision * (-gain).exp_m1() + gain),
                |density, loss| density - 0.5 * loss,
            )
        };
        Ok(fits.iter().zip(&projected.fits).map(density).collect())
    }

    pub fn misfit<'a, T: Real>(&self, block: &'a Block<'_>) -> Result<Misfit<'a, T>> {
        let (coded, offset, unseen) = self.coded::<T>(block, true)?;
        unseen.reject()?;
        let fits = self.estimate.fits(&coded, offset.as_deref());
        if let Some(rows) = self.glm.as_ref().and_then(|_| self.linearised(block, &T::round_all((&fits[..]).into()))) {
            let ([weights, _], residuals) = (rows.weights_and_scores(), rows.working_residuals());
            return Ok(Misfit { coded, original: rows.responses, fits, residuals, weights: Some(weights.into()) });
        }
        let response = self.design.response_rows::<T>(block)?;
        let working = match self.estimate.scale.family {
            None => response.base,
            Some(_) => T::widen(self.estimate.scale.apply(&T::round_all(response.base)).into()),
        };
        let residuals = T::round_all(zip(&working, &fits, |value, fit| value - fit).into()).into_owned();
        Ok(Misfit { coded, original: response.original, fits, residuals, weights: self.design.weights_of(block) })
    }

    fn evaluate_in<T: Real>(&self, block: &Block<'_>, hat: Hat) -> Result<Evaluated> {
        let Misfit { coded, original, fits, mut residuals, weights } = self.misfit::<T>(block)?;
        if self.deviance == 0.0 {
            residuals.fill(0.0);
        }
        let roots = weights.as_ref().map_or_else(|| vec![1.0; block.len()], |weights| map(weights, f64::sqrt));
        let (mut leverages, neighbours) = match hat {
            Hat::Nothing => (vec![0.0; block.len()], None),
            Hat::Neighbours if !T::PRECISE && coded.sparse.is_empty() => {
                let entry = |i, j| T::narrow(self.inverse.get(i, j));
                let (forms, neighbours) = coded.quadratic_with_neighbours(&T::widen((&roots[..]).into()), entry);
                (T::round_all(forms.into()).into_owned(), Some(neighbours.rounded()))
            }
            _ => (self.leverages(&coded), None),
        };
        if let Some(weights) = weights {
            leverages = product(&leverages, &weights);
        }
        Ok(Evaluated {
            coded: coded.rounded(),
            original: original.into_owned(),
            fits: T::round_all(fits.into()).into_owned(),
            weighted: product(&residuals, &roots),
            // A row that has a coefficient to itself has leverage 1, but for rounding.
            leverages: map(&leverages, |leverage| if leverage > 1.0 - 1e-10 { 1.0 } else { leverage }),
            residuals,
            roots,
            neighbours,
        })
    }
}

/// x'Cx for each row.
pub fn quadratic<T: Real>(coded: &Coded<T>, matrix: &Bordered<Dd>) -> Vec<f64> {
    T::round_all(coded.quadratic(|i, j| T::narrow(matrix.get(i, j))).into()).into_owned()
}

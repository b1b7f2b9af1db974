//! Applying a fitted regression to rows.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::Block;
use crate::design::{Coded, Design, Layout, Scale, Unseen};
use crate::numeric::kernels::{add_scaled, dot, map, product, sum, zip};
use crate::numeric::{Dd, Real};
use crate::summary::Bordered;

/// The coefficients at one power.
#[derive(Clone, Serialize, Deserialize)]
pub struct Estimate {
    pub scale: Scale,
    /// What was added to the working values before they were fitted.
    pub lift: f64,
    pub coefficients: Vec<Dd>,
}

impl Estimate {
    /// The fitted working values.
    fn fits<T: Real>(&self, coded: &Coded<T>, offset: Option<&[T]>) -> Vec<T> {
        let mut fits = coded.times(|column| T::narrow(self.coefficients[column]));
        if let Some(offset) = offset {
            add_scaled(&mut fits, T::of(1.0 / self.scale.unit()), offset);
        }
        if self.lift == 0.0 { fits } else { map(&fits, |fit| fit - T::of(self.lift)) }
    }
}

/// The part of a regression that rows need. It is small enough to send to a cluster's workers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scorer {
    pub design: Design,
    pub layout: Arc<Layout>,
    pub shift: Vec<f64>,
    pub estimate: Estimate,
    pub covariance: Arc<Bordered<Dd>>,
    pub precise: bool,
    pub sse: f64,
    pub rank: f64,
    pub df: f64,
}

/// Fitted rows, on the working scale.
pub struct Scored {
    pub coded: Coded<f64>,
    pub original: Vec<f64>,
    pub fits: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The square roots of the weights.
    pub roots: Vec<f64>,
    /// The residuals times those, which have one variance.
    pub weighted: Vec<f64>,
    pub leverages: Vec<f64>,
}

/// The part of [`Scored`] that needs no leverages.
struct Misfit<'a, T> {
    coded: Coded<T>,
    original: std::borrow::Cow<'a, [f64]>,
    fits: Vec<T>,
    residuals: Vec<f64>,
}

/// New rows, on the working scale of each estimate.
pub struct Projected {
    pub coded: Coded<f64>,
    pub fits: Vec<Vec<f64>>,
    /// x'(X'WX)⁻¹x, if it was asked for.
    pub leverages: Vec<f64>,
    pub unseen: Unseen,
}

impl Scorer {
    pub fn sigma(&self) -> f64 {
        (self.sse / self.df).sqrt()
    }

    /// Scores rows that the model was fitted to.
    pub fn score(&self, block: &Block<'_>) -> Result<Scored> {
        if self.precise { self.score_in::<Dd>(block) } else { self.score_in::<f64>(block) }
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
    pub fn neighbour_leverage(&self, scored: &Scored) -> f64 {
        let differences = scored.coded.differences(&scored.roots);
        let apart = if self.precise {
            self.quadratic(&differences.converted(|values| Dd::lift(values.into()).into_owned()))
        } else {
            self.quadratic(&differences)
        };
        (sum(&scored.leverages[1..]) + sum(&scored.leverages[..apart.len()]) - sum(&apart)) / 2.0
    }

    /// x'(X'WX)⁻¹x for each row.
    fn quadratic<T: Real>(&self, coded: &Coded<T>) -> Vec<f64> {
        T::lower(coded.quadratic(|i, j| T::narrow(self.covariance.get(i, j))).into()).into_owned()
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
            .map(|estimate| T::lower(estimate.fits(&coded, offset.as_deref()).into()).into_owned())
            .collect();
        let leverages = if with_leverage { self.quadratic(&coded) } else { Vec::new() };
        Ok(Projected { coded: coded.rounded(), fits, leverages, unseen })
    }

    /// The weighted sum of the squared residuals of rows that the model was fitted to.
    pub fn sse_of(&self, block: &Block<'_>) -> Result<f64> {
        let residuals =
            if self.precise { self.residuals::<Dd>(block)?.residuals } else { self.residuals::<f64>(block)?.residuals };
        Ok(match &self.design.weights {
            Some(weights) => dot(&product(&residuals, &weights.of(block)), &residuals),
            None => dot(&residuals, &residuals),
        })
    }

    fn residuals<'a, T: Real>(&self, block: &'a Block<'_>) -> Result<Misfit<'a, T>> {
        let response = self.design.response_rows::<T>(block)?;
        let (coded, offset, unseen) = self.coded::<T>(block, true)?;
        unseen.reject()?;
        let fits = self.estimate.fits(&coded, offset.as_deref());
        let working = match self.estimate.scale.family {
            None => response.base,
            Some(_) => T::lift(self.estimate.scale.apply(&T::lower(response.base)).into()),
        };
        let residuals = T::lower(zip(&working, &fits, |value, fit| value - fit).into()).into_owned();
        Ok(Misfit { coded, original: response.original, fits, residuals })
    }

    fn score_in<T: Real>(&self, block: &Block<'_>) -> Result<Scored> {
        let Misfit { coded, original, fits, mut residuals } = self.residuals::<T>(block)?;
        if self.sse == 0.0 {
            residuals.fill(0.0);
        }
        let (mut leverages, mut roots) = (self.quadratic(&coded), vec![1.0; block.len()]);
        if let Some(weights) = self.design.weights.as_ref().map(|weights| weights.of(block)) {
            (leverages, roots) = (product(&leverages, &weights), map(&weights, f64::sqrt));
        }
        Ok(Scored {
            coded: coded.rounded(),
            original: original.into_owned(),
            fits: T::lower(fits.into()).into_owned(),
            weighted: product(&residuals, &roots),
            // A row that has a coefficient to itself has leverage 1, but for rounding.
            leverages: map(&leverages, |leverage| if leverage > 1.0 - 1e-10 { 1.0 } else { leverage }),
            residuals,
            roots,
        })
    }
}

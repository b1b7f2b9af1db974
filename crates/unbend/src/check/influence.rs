//! Each row's studentized residuals, leverage, Cook's distance and DFFITS.

use serde::Serialize;

use super::quantiles::Quantiles;
use crate::data::Block;
use crate::design::Scale;
use crate::fit::{Evaluated, Evaluator, GlmFit, Linearised};
use crate::numeric::finite;
use crate::numeric::kernels::{defined, each, map, zip};

/// The columns that `residuals` writes after `row`. Only a generalised model has the last.
pub const RESIDUAL_COLUMNS: [&str; 10] = [
    "fitted",
    "residual",
    "internal",
    "external",
    "leverage",
    "cooks_distance",
    "dffits",
    "observed",
    "transformed",
    "quantile",
];

/// One row's fit and influence, on the coefficients' scale.
#[derive(Clone, Debug, Serialize)]
pub struct Residual {
    /// Its number in the data.
    pub row: u64,
    /// The fitted value or, in a generalised model, the mean.
    pub fitted: Option<f64>,
    /// The observed value less that or, in a generalised model, the deviance residual.
    pub residual: Option<f64>,
    /// The residual over its standard error (R's `rstandard`).
    pub internal: Option<f64>,
    /// The same, with σ estimated without the row (R's `rstudent`).
    pub external: Option<f64>,
    /// The row's share in its own fit.
    pub leverage: Option<f64>,
    /// How far the coefficients move without the row.
    pub cooks_distance: Option<f64>,
    /// How far its own fit moves without it, in standard errors.
    pub dffits: Option<f64>,
    /// The response, in its original units.
    pub observed: Option<f64>,
    /// The response on the coefficients' scale. In a generalised model that is its link, where it has one.
    pub transformed: Option<f64>,
    /// A generalised model's quantile residual, which is standard normal where the model holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantile: Option<f64>,
}

impl Residual {
    /// `value` gives each of [`RESIDUAL_COLUMNS`] by its index.
    pub(crate) fn new(row: u64, value: &dyn Fn(usize) -> f64) -> Self {
        let [fitted, residual, internal, external, leverage, cooks_distance, dffits, observed, transformed, quantile] =
            std::array::from_fn(|index| finite(value(index)));
        Self {
            row,
            fitted,
            residual,
            internal,
            external,
            leverage,
            cooks_distance,
            dffits,
            observed,
            transformed,
            quantile,
        }
    }
}

/// A residual's variance over σ², which is undefined for a row of leverage 1.
#[inline(always)]
pub fn residual_share(leverage: f64) -> f64 {
    if leverage < 1.0 { 1.0 - leverage } else { f64::NAN }
}

/// The fields of [`Residual`] for some rows. A value that is undefined is not finite.
pub struct Influence {
    pub fitted: Vec<f64>,
    pub residual: Vec<f64>,
    pub internal: Vec<f64>,
    pub external: Vec<f64>,
    pub leverage: Vec<f64>,
    pub cooks_distance: Vec<f64>,
    pub dffits: Vec<f64>,
    pub quantiles: Option<Quantiles>,
}

impl Influence {
    pub fn new(evaluator: &Evaluator, block: &Block<'_>, evaluated: &Evaluated) -> Self {
        if let Some((glm, rows)) = evaluator.glm.as_deref().zip(evaluator.linearised(block, &evaluated.fits)) {
            let quantiles = Quantiles::new(evaluator, glm, block, &rows, &evaluated.leverages);
            return Self { quantiles: Some(quantiles), ..Self::generalised(evaluator, glm, rows, evaluated) };
        }
        let (scale, sigma, df, rank) = (evaluator.estimate.scale, evaluator.sigma(), evaluator.df, evaluator.rank);
        let (unit, leverage) = (scale.unit(), evaluated.leverages.clone());
        let internal = each!(&evaluated.weighted, &leverage, |e, h| e / (sigma * residual_share(h).sqrt()));
        // Where the other rows fit perfectly, rounding could leave the difference on either side of zero.
        let left = if df > 1.0 { df - 1.0 } else { f64::NAN };
        let external = each!(&internal, |r| r * (left / (df - r * r - 1e-14 * df).max(0.0)).sqrt());
        Self {
            fitted: scale.printed(&evaluated.fits),
            residual: map(&evaluated.residuals, |residual| unit * residual),
            cooks_distance: each!(&internal, &leverage, |r, h| r * r * h / ((1.0 - h) * rank)),
            dffits: each!(&external, &leverage, |t, h| t * (h / (1.0 - h)).sqrt()),
            internal,
            external,
            leverage,
            quantiles: None,
        }
    }

    /// The one-step approximations that R makes (Pregibon 1981; Williams 1987).
    fn generalised(evaluator: &Evaluator, glm: &GlmFit, rows: Linearised<'_>, evaluated: &Evaluated) -> Self {
        let (sigma, leverage, is_known) =
            (evaluator.sigma(), evaluated.leverages.clone(), glm.conditional.has_known_dispersion());
        // A row that is fitted exactly has no weight, and its mean is only on its way to its response.
        let is_exact = |row: usize| glm.limits.lost_rank > 0 && rows.precisions[row] == 0.0;
        let mut squares =
            map(&glm.conditional.deviances(&rows), |own| if glm.deviance > 0.0 { own.max(0.0) } else { 0.0 });
        let mut fitted = rows.linked.means.clone();
        (0..fitted.len())
            .filter(|&row| is_exact(row))
            .for_each(|row| (fitted[row], squares[row]) = (rows.responses[row], 0.0));
        let (residual, room) = (
            zip(&squares, &rows.misses, |square, miss| square.sqrt().copysign(miss) + 0.0),
            map(&leverage, residual_share),
        );
        let odds = zip(&leverage, &room, |h, room| h / room);
        let moved = zip(&evaluated.weighted, &odds, |pearson, odds| pearson * pearson * odds);
        let sigmas =
            zip(&squares, &room, |square, room| ((glm.deviance - square / room) / (evaluator.df - 1.0)).sqrt());
        let deleted = zip(&residual, &moved, |own, moved| (own * own + moved).sqrt().copysign(own));
        let standardised = zip(&residual, &room, |own, room| own / room.sqrt());
        Self {
            fitted,
            internal: map(&standardised, |own| own / sigma),
            external: if is_known { deleted } else { zip(&deleted, &sigmas, |own, sigma| own / sigma) },
            cooks_distance: zip(&moved, &room, |moved, room| moved / (room * sigma * sigma * evaluator.rank)),
            dffits: zip(&zip(&standardised, &odds, |own, odds| own * odds.sqrt()), &sigmas, |own, sigma| own / sigma),
            quantiles: None,
            residual,
            leverage,
        }
    }

    /// Marks the rows of `block` with these indexes as no part of the fit, so that their studentized residuals are
    /// those of predictions.
    pub fn set_aside(&mut self, evaluator: &Evaluator, block: &Block<'_>, rows: &[u32]) -> crate::Result<()> {
        let gathered = block.gather(rows);
        let residuals = Evaluator { deviance: 1.0, ..evaluator.clone() }.evaluate(&gathered)?.residuals;
        for ((&row, statistic), residual) in rows.iter().zip(evaluator.prediction_statistics(&gathered)?).zip(residuals)
        {
            let row = row as usize;
            (self.residual[row], self.internal[row], self.external[row]) =
                (evaluator.estimate.scale.unit() * residual, statistic, statistic);
            (self.leverage[row], self.cooks_distance[row], self.dffits[row]) = (f64::NAN, f64::NAN, f64::NAN);
        }
        Ok(())
    }

    /// How far out each row lies, as a value of t.
    pub fn extremities(&self) -> &[f64] {
        self.quantiles.as_ref().map_or(&self.external, |own| &own.extremities)
    }

    /// In the order of [`RESIDUAL_COLUMNS`], for rows with these `observed` responses.
    pub fn columns(&self, evaluator: &Evaluator, observed: &[f64]) -> Vec<Vec<f64>> {
        let Evaluator { design, estimate, .. } = evaluator;
        let transformed =
            Scale { centre: 1.0, ..estimate.scale }.apply(&design.response.fixed.at(observed, &design.constants));
        let own = [
            &self.fitted,
            &self.residual,
            &self.internal,
            &self.external,
            &self.leverage,
            &self.cooks_distance,
            &self.dffits,
        ];
        own.into_iter()
            .cloned()
            .chain([observed.to_vec(), defined(&transformed)])
            .chain(self.quantiles.as_ref().map(|own| own.residuals.clone()))
            .collect()
    }
}

//! The record of one group: its fit, and what its answers have learned from the rows.

use serde::{Deserialize, Serialize};

use super::records::{FitRecord, SandwichRecord, SpreadRecord};
use crate::check::Verdicts;
use crate::design::{Design, Robustness, Selection, SpreadTerm};
use crate::fit::{Regression, Residuals};
use crate::linear::Factorisation;
use crate::predict::{Correction, Distribution, Footing, ResidualSummary, Tilt};

#[derive(Serialize, Deserialize)]
pub struct ModelRecord {
    model: FitRecord,
    verdict: Option<Verdicts>,
    /// The fit with the errors that an unequal variance calls for.
    robust: Option<FitRecord>,
    spread_terms: Vec<SpreadTerm>,
    spread: Option<SpreadRecord>,
    residuals: Residuals,
    is_normal: bool,
    largest_leverage: f64,
    #[serde(default)]
    input_sums: Vec<f64>,
    correction: Option<CorrectionRecord>,
}

#[derive(Serialize, Deserialize)]
struct CorrectionRecord {
    tilt: Tilt,
    information: Factorisation,
    sandwich: SandwichRecord,
}

impl ModelRecord {
    pub fn of(
        fit: &Regression,
        footing: &Footing,
        Distribution { residuals, is_normal, spread, correction }: &Distribution,
    ) -> Self {
        Self {
            model: FitRecord::of(fit),
            verdict: footing.verdict,
            robust: footing.robust.as_deref().map(FitRecord::of),
            spread_terms: footing.spread_terms.clone(),
            spread: spread.as_ref().map(|own| SpreadRecord::of(&own.spread, &*own.columns)),
            residuals: residuals.residuals.clone(),
            is_normal: *is_normal,
            largest_leverage: residuals.largest_leverage,
            input_sums: residuals.input_sums.clone(),
            correction: correction.as_ref().map(|own| CorrectionRecord {
                tilt: own.tilt.clone(),
                information: own.information.factorisation(),
                sandwich: SandwichRecord::of(&own.sandwich),
            }),
        }
    }

    /// What it holds, unless that does not suit the design and the selection.
    pub fn restored(self, design: &Design, selection: &Selection) -> Option<(Regression, Footing, Distribution)> {
        let fit = self.model.restored(design)?;
        let clusters = |fit: &Regression| fit.sandwich.as_ref().map(|own| own.robustness.cluster());
        (clusters(&fit) == selection.robustness.or(fit.needed_errors()).map(Robustness::cluster)
            && self.residuals.is_consistent())
        .then_some(())?;
        let robust = present(self.robust, |record| {
            record.restored(design).filter(|own| clusters(own) == Some(None) && own.layout.width == fit.layout.width)
        })?;
        let spread =
            present(self.spread, |record| record.restored(&fit.design.of_spread(&self.spread_terms)?, &fit.totals))?;
        let correction = present(self.correction, |CorrectionRecord { tilt, information, sandwich }| {
            (information.is_consistent(fit.layout.width) && tilt.coefficients.len() == fit.layout.width)
                .then_some(())?;
            let information = information.into_information();
            Some(Box::new(Correction { tilt, sandwich: sandwich.restored(&*information)?, information }))
        })?;
        let residuals = ResidualSummary {
            residuals: self.residuals,
            largest_leverage: self.largest_leverage,
            input_sums: self.input_sums,
        };
        Some((
            fit,
            Footing { verdict: self.verdict, spread_terms: self.spread_terms, robust: robust.map(Box::new) },
            Distribution { residuals, is_normal: self.is_normal, spread, correction },
        ))
    }
}

/// What an optional record holds, or `None` if it is there and cannot be restored.
fn present<R, T>(record: Option<R>, restored: impl FnOnce(R) -> Option<T>) -> Option<Option<T>> {
    record.map_or(Some(None), |record| restored(record).map(Some))
}

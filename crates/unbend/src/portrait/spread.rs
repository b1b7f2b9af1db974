//! The plots of an unequal spread.

use super::drawn::Covariate;
use super::{Curve, CurvePoint, Fits, Scatter};
use crate::Result;
use crate::fit::ascending;
use crate::numeric::distributions::t_critical;
use crate::numeric::kernels::{extent, zip};

impl Fits<'_> {
    /// The errors' standard deviation along each column that the spread reads, with the size of each row's residual.
    pub fn spreads(&self) -> Result<Vec<Scatter>> {
        let (drawn, Some(spread)) = (self.drawn, &self.spread) else { return Ok(Vec::new()) };
        let (unit, weight) = (drawn.evaluator.estimate.scale.unit(), self.typical_weight());
        let own = self.regression.design.weights.as_ref().map(|weights| weights.of(&drawn.block));
        let plot = |covariate: &Covariate| {
            let block = self.path(covariate, extent(&covariate.places), &[], 0);
            let means = self.predictor.as_ref().map(|predictor| &predictor.means);
            let variances = means.and_then(|means| means.spread_variances(&means.spread_at(&block, None), false));
            let critical = t_critical(self.level, self.regression.df());
            let point = |(at, precision): (usize, f64)| {
                let y = unit * drawn.evaluator.sigma() / (precision * weight).sqrt();
                let factor = variances.as_ref().map(|variances| (0.5 * critical * variances[at].sqrt()).exp());
                let x = if covariate.is_numeric() { block.columns[covariate.input].numbers()[at] } else { at as f64 };
                CurvePoint {
                    x,
                    y,
                    confidence: factor.map(|factor| ascending(y / factor, y * factor)),
                    prediction: None,
                }
            };
            let points = self
                .precisions(&block)
                .into_iter()
                .enumerate()
                .map(point)
                .filter(|point| point.y.is_finite())
                .collect();
            let (fits, partial) = self.partial_residuals(&[covariate])?;
            let sizes = zip(&partial, &fits, |partial, fit| unit * (partial - fit).abs());
            let sizes =
                own.as_ref().map_or(sizes.clone(), |own| zip(&sizes, own, |size, own| size * (own / weight).sqrt()));
            Ok(Scatter {
                x: covariate.axis.clone(),
                y: format!("Spread of {}", drawn.response_label()),
                dots: drawn.dots(&covariate.places, &sizes, |_| 0),
                curves: vec![Curve { label: String::new(), slope: None, points }],
                held: self.held(&[covariate]),
                ..Scatter::default()
            })
        };
        let covariates = spread.design.predictors().into_iter();
        covariates
            .filter_map(|input| drawn.predictors.iter().chain(&drawn.of_variance).find(|own| own.input == input))
            .take(6)
            .map(plot)
            .collect()
    }
}

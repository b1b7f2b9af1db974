//! The plots of residuals.

use std::f64::consts::TAU;

use super::{Axis, Bar, Curve, CurvePoint, Diagnostics, Drawn, ResidualPlots, Scatter};
use crate::check::Influence;
use crate::fit::{Evaluated, Evaluator, Sampling};
use crate::numeric::distributions::{normal_cdf, normal_score, t_critical};
use crate::numeric::kernels::{extent, map, product, zip};
use crate::numeric::{Extent, Ordered};

const STUDENTIZED: &str = "Studentized residual";

/// The residuals that the verdicts rest on, as they are plotted.
struct Plotted {
    fitted: Vec<f64>,
    /// The weighted or the quantile residuals, with their axis's label.
    plain: (&'static str, Vec<f64>),
    /// The label of the studentized residuals, whose σ leaves the row out (external) or includes it (internal).
    label: &'static str,
    external: Vec<f64>,
    internal: Vec<f64>,
}

impl Plotted {
    fn new(evaluator: &Evaluator, evaluated: &Evaluated, influence: &Influence) -> Self {
        let Influence { fitted, residual, internal, external, quantiles, .. } = influence;
        let (Some(quantiles), Some(glm)) = (quantiles, &evaluator.glm) else {
            let label = if evaluator.design.is_weighted() { "Weighted residual" } else { "Residual" };
            let plain = (label, product(residual, &evaluated.roots));
            return Self {
                fitted: fitted.clone(),
                plain,
                label: STUDENTIZED,
                external: external.clone(),
                internal: internal.clone(),
            };
        };
        let label =
            if glm.conditional.sampling == Sampling::Fractions { "Pearson residual" } else { "Quantile residual" };
        // A row that is fitted exactly lies at infinity on the link's scale.
        let has_weight = |values: &[f64]| {
            zip(
                values,
                &evaluated.roots,
                |own, root| if root > 0.0 && evaluator.deviance > 0.0 { own } else { f64::NAN },
            )
        };
        let own = has_weight(&quantiles.residuals);
        Self {
            fitted: has_weight(&evaluator.estimate.scale.printed(&evaluated.fits)),
            plain: (label, own.clone()),
            label,
            external: own.clone(),
            internal: own,
        }
    }
}

/// `None` if the fit is perfect.
pub fn diagnostics(drawn: &Drawn<'_>, level: f64) -> Option<Diagnostics> {
    let plots = residual_plots(drawn, &drawn.evaluator, &drawn.evaluated, drawn.response_label(), level)?;
    let influence = Influence::new(&drawn.evaluator, &drawn.block, &drawn.evaluated);
    let Plotted { fitted, plain: (_, weighted), label, external, internal } =
        Plotted::new(&drawn.evaluator, &drawn.evaluated, &influence);
    // Cook's distance is a function of the leverage and of the studentized Pearson residual.
    let leverages = influence.leverage;
    let pearson = zip(&drawn.evaluated.weighted, &leverages, |own, leverage| {
        own / (drawn.evaluator.sigma() * (1.0 - leverage).sqrt())
    });
    let against_predictors = drawn.plotted().iter().map(|covariate| {
        drawn.smoothed((covariate.axis.clone(), &covariate.places), (&plots.against_fits.y, &weighted))
    });
    let rows: Vec<_> = drawn.block.rows.iter().map(|&row| row as f64).collect();
    let sizes = map(&internal, |residual| residual.abs().sqrt());
    let (histogram, bell) = histogram(&plots.normal.dots.iter().map(|dot| dot.y).collect::<Vec<_>>());
    Some(Diagnostics {
        against_predictors: against_predictors.collect(),
        in_order: drawn.smoothed((Axis::quantity("Row"), &rows), (label, &external)),
        scale_location: drawn
            .smoothed((plots.against_fits.x.clone(), &fitted), (&format!("√|{}|", label.to_lowercase()), &sizes)),
        leverage: Scatter {
            x: Axis::quantity("Leverage"),
            y: STUDENTIZED.into(),
            dots: drawn.dots(&leverages, if drawn.evaluator.glm.is_some() { &pearson } else { &internal }, |_| 0),
            curves: cook_contours(drawn.evaluator.rank, extent(&leverages).high),
            ..Scatter::default()
        },
        residuals: plots,
        histogram,
        bell,
    })
}

/// The plots for the drawn rows as `evaluator` evaluated them, or `None` if its fit is perfect.
pub fn residual_plots(
    drawn: &Drawn<'_>,
    evaluator: &Evaluator,
    evaluated: &Evaluated,
    response: String,
    level: f64,
) -> Option<ResidualPlots> {
    let Plotted { fitted, plain, label, internal, .. } =
        Plotted::new(evaluator, evaluated, &Influence::new(evaluator, &drawn.block, evaluated));
    let random: Vec<_> =
        internal.iter().zip(&drawn.random).map(|(&value, &random)| if random { value } else { f64::NAN }).collect();
    let dots = drawn.dots(&normal_scores(&random), &random, |_| 0);
    (!dots.is_empty()).then(|| ResidualPlots {
        against_fits: drawn.smoothed((Axis::quantity(&format!("Fitted {response}")), &fitted), (plain.0, &plain.1)),
        normal: Scatter {
            x: Axis::quantity("Normal score"),
            y: label.into(),
            curves: vec![envelope(dots.len() as f64, level)],
            dots,
            ..Scatter::default()
        },
        response,
    })
}

/// The normal score of each value's rank among those that are finite. The others get NaN.
pub fn normal_scores(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..values.len()).filter(|&index| values[index].is_finite()).collect();
    order.order_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut scores = vec![f64::NAN; values.len()];
    order.iter().enumerate().for_each(|(rank, &index)| scores[index] = normal_score(rank as f64, order.len() as f64));
    scores
}

fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / TAU.sqrt()
}

fn steps(span: Extent) -> impl Iterator<Item = f64> {
    (0..=48).map(move |step| span.along(f64::from(step) / 48.0))
}

/// The diagonal, within the standard error √(p(1 − p)/n)/φ(z) of an order statistic.
pub fn envelope(count: f64, level: f64) -> Curve {
    let (reach, critical) = (normal_score(count - 1.0, count), t_critical(level, f64::INFINITY));
    let point = |z: f64| {
        let below = normal_cdf(z);
        let half = critical * (below * (1.0 - below) / count).sqrt() / normal_density(z);
        CurvePoint { x: z, y: z, confidence: Some([Some(z - half), Some(z + half)]), prediction: None }
    };
    let points = steps(Extent { low: -reach, high: reach }).map(point).collect();
    Curve { label: String::new(), slope: Some(1.0), points }
}

/// Where Cook's distance, r² h / (p (1 − h)), is 0.5 and 1, above and below zero.
fn cook_contours(rank: f64, largest_leverage: f64) -> Vec<Curve> {
    let span = Extent { low: 0.02 * largest_leverage, high: (1.1 * largest_leverage).min(1.0) };
    let contour = |(distance, side): (f64, f64)| {
        let point = |leverage: f64| CurvePoint {
            x: leverage,
            y: side * (distance * rank * (1.0 - leverage) / leverage).sqrt(),
            confidence: None,
            prediction: None,
        };
        let points = steps(span).map(point).filter(|point| point.y.is_finite()).collect();
        Curve { label: distance.to_string(), slope: None, points }
    };
    [(0.5, 1.0), (0.5, -1.0), (1.0, 1.0), (1.0, -1.0)].map(contour).into()
}

/// The bars, whose width is a power of two near Scott's, and the normal curve on their scale.
fn histogram(values: &[f64]) -> (Vec<Bar>, Vec<[f64; 2]>) {
    let (span, count) = (extent(values), values.len() as f64);
    let width = (2.8 / count.cbrt()).max(span.width() / 60.0).min(span.width().max(1.0)).log2().round().exp2();
    let [first, last] = [span.low, span.high].map(|end| (end / width).floor() as i64);
    let mut bars: Vec<_> =
        (first..=last).map(|bin| Bar { from: bin as f64 * width, to: (bin + 1) as f64 * width, count: 0 }).collect();
    values.iter().for_each(|value| bars[((value / width).floor() as i64 - first) as usize].count += 1);
    let reach = span.low.abs().max(span.high).clamp(3.0, 4.5);
    (bars, steps(Extent { low: -reach, high: reach }).map(|z| [z, count * width * normal_density(z)]).collect())
}

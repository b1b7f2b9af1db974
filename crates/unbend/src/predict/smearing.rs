//! Duan's (1983) smearing estimate of the mean: the average back-transform of the fit plus each residual.

use std::cell::RefCell;
use std::sync::OnceLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Units;
use crate::numeric::Extent;
use crate::numeric::chebyshev::Tabulated;
use crate::numeric::elementary::ln;
use crate::numeric::kernels::{dot, each, map, product, zip};
use crate::numeric::tiles::Tiled;

/// What smearing gives for a fit.
#[derive(Clone, Copy)]
pub enum Smeared {
    /// It is not finite where a back-transform is not.
    Mean,
    /// The mean's derivative by the fit.
    Slope,
    /// Its derivative by the logarithm of the errors' variance.
    Stretch,
    /// The variance of one response.
    Variance,
    /// That variance over the part of it that an error in the fit would give.
    Bend,
}

const KINDS: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Smearing {
    units: Units,
    pub(super) residuals: Vec<f64>,
    /// Each residual's share of the rows.
    pub(super) shares: Vec<f64>,
    mean: f64,
    pub(super) variance: f64,
    rows: f64,
    /// Whether the errors may be taken as normal.
    are_normal: bool,
    /// The working values of the responses.
    observed: Extent,
    /// All that it gives is a smooth function of the fit and the weight, so no row needs a pass over the residuals.
    #[serde(skip)]
    tables: [OnceLock<Box<Tabulated>>; KINDS],
    #[serde(skip)]
    tiles: OnceLock<Box<Tiled<KINDS>>>,
}

impl Smearing {
    /// `atoms` are residuals with their counts.
    pub fn new(units: Units, atoms: &[(f64, f64)], observed: Extent, are_normal: bool) -> Self {
        let rows: f64 = atoms.iter().map(|(_, count)| count).sum();
        let (residuals, shares): (Vec<_>, Vec<_>) =
            atoms.iter().map(|(residual, count)| (residual, count / rows)).unzip();
        let mean = dot(&residuals, &shares);
        let variance = dot(&map(&residuals, |residual| (residual - mean).powi(2)), &shares);
        Self {
            units,
            residuals,
            shares,
            mean,
            variance,
            rows,
            are_normal,
            observed,
            tables: Default::default(),
            tiles: OnceLock::new(),
        }
    }

    /// The covariance of the residuals with a value for each.
    pub(super) fn covariance(&self, values: &[f64]) -> f64 {
        let mean = self.mean;
        dot(&zip(&self.residuals, values, |residual, value| (residual - mean) * value), &self.shares)
    }

    /// The same for errors that are all zero, whose means are the medians.
    pub fn without_errors(&self) -> Self {
        Self::new(self.units.clone(), &[(0.0, self.rows)], self.observed, true)
    }

    /// The variance of a squared residual over the square of its mean. It is 2 for normal errors.
    pub fn variance_of_squares(&self) -> f64 {
        let squares = map(&self.residuals, |residual| residual * residual / self.variance);
        (dot(&product(&squares, &squares), &self.shares) / dot(&squares, &self.shares).powi(2) - 1.0).max(1.0)
    }

    /// Each of the `wanted` values at each fit. A row's errors are the residuals over the square root of its weight.
    pub fn at<const N: usize>(&self, wanted: [Smeared; N], fits: &[f64], weights: Option<&[f64]>) -> [Vec<f64>; N] {
        if self.units.is_linear() {
            return wanted.map(|kind| self.of_a_line(kind, fits, weights));
        }
        let span = Extent { low: self.observed.along(-4.0), high: self.observed.along(5.0) };
        let Some(weights) = weights.filter(|_| self.variance > 0.0) else {
            let mean = |fit: f64| self.mean(fit, &self.values(fit, 1.0));
            // The other tables have the same nodes, where one smearing gives a value for each of them.
            let known = RefCell::new(HashMap::default());
            let all = |fit: f64| *known.borrow_mut().entry(fit.to_bits()).or_insert_with(|| self.all(fit, 1.0));
            return wanted.map(|kind| {
                if matches!(kind, Smeared::Stretch) {
                    // Without weights there is no spread to move.
                    return vec![0.0; fits.len()];
                }
                let table = || self.tables[kind as usize].get_or_init(|| Box::new(Tabulated::over(span)));
                match kind {
                    // A table that is this accurate costs more than a few fits do.
                    Smeared::Mean if self.rows <= 150.0 && fits.len() as f64 <= self.rows => {
                        fits.iter().copied().map(mean).collect()
                    }
                    Smeared::Mean => table().at(fits, 1e-11, &mean),
                    _ => table().at(fits, 1e-4, &|fit| all(fit)[kind as usize]),
                }
            });
        };
        // A tile costs as much as seventy rows do, and pays only where the rows and the residuals are both many.
        if self.residuals.len() <= 100 || fits.len() as f64 <= if self.rows <= 1_000.0 { self.rows } else { 16.0 } {
            let all: Vec<_> =
                fits.iter().zip(weights).map(|(&fit, weight)| self.all(fit, weight.sqrt().recip())).collect();
            return wanted.map(|kind| all.iter().map(|own| own[kind as usize]).collect());
        }
        let widest = (4.0 * self.observed.width() / self.variance.sqrt()).ln();
        let spans = [span, Extent { low: widest - 22.0, high: widest }];
        let tiles = self.tiles.get_or_init(|| Box::new(Tiled::over(spans, 1e-5)));
        let log_scales = each!(weights, |weight| -0.5 * ln(weight));
        tiles.at(wanted.map(|kind| kind as usize), fits, &log_scales, &|fit, log_scale| self.all(fit, log_scale.exp()))
    }

    /// What the sample of residuals adds to the variance of each mean, as the variance of a fit that would add as much.
    /// The part of the back-transform that is linear in the residual is in the fit's own variance already.
    pub fn sampling_variances(&self, bends: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
        let own = map(bends, |bend| (bend - 1.0).max(0.0) * self.variance / self.rows);
        match weights.filter(|_| !self.units.is_linear() && self.variance > 0.0) {
            Some(weights) => zip(&own, weights, |own, weight| own / weight),
            None => own,
        }
    }

    /// The errors have mean zero, whatever the residuals of a weighted fit or one through the origin sum to.
    fn of_a_line(&self, kind: Smeared, fits: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
        let step = self.observed.low.abs().max(self.observed.high.abs()).max(1.0);
        let ends = self.units.original(&[0.0, step]);
        let slope = (ends[1] - ends[0]) / step;
        let constant = match kind {
            Smeared::Mean => return self.units.original(fits),
            Smeared::Slope => slope,
            Smeared::Stretch => 0.0,
            Smeared::Variance => slope * slope * self.variance,
            Smeared::Bend => 1.0,
        };
        match (kind, weights) {
            (Smeared::Variance, Some(weights)) => map(weights, |weight| constant / weight),
            _ => vec![constant; fits.len()],
        }
    }

    fn values(&self, fit: f64, scale: f64) -> Vec<f64> {
        self.units.original(&map(&self.residuals, |residual| fit + scale * residual))
    }

    fn mean(&self, fit: f64, values: &[f64]) -> f64 {
        if fit.is_finite() { dot(values, &self.shares) } else { self.units.original(&[fit])[0] }
    }

    /// Each of [`Smeared`], for errors that are `scale` times the residuals.
    fn all(&self, fit: f64, scale: f64) -> [f64; KINDS] {
        if (fit + scale).is_nan() {
            return [f64::NAN; KINDS];
        }
        let (values, step) = (self.values(fit, scale), 1e-7 * self.observed.width().max(1e-6 * fit.abs()).max(1e-100));
        let (mean, slopes) = (
            self.mean(fit, &values),
            zip(&self.values(fit + step, scale), &values, |after, value| (after - value) / step),
        );
        let deviations = map(&values, |value| value - mean);
        let (covariance, variance) =
            (self.covariance(&deviations), dot(&product(&deviations, &self.shares), &deviations));
        // For normal errors the mean slope is that of the back-transforms on the residuals, which is the steadier
        // estimate.
        let (slope, steady) = (dot(&slopes, &self.shares), covariance / self.variance / scale);
        let least = if self.are_normal { steady.abs() } else { steady.abs().min(slope.abs()) };
        let bend = if variance == 0.0 || !fit.is_finite() {
            1.0
        } else {
            variance / (least * scale) / (least * scale * self.variance)
        };
        [mean, slope, 0.5 * scale * self.covariance(&slopes), variance, bend]
    }
}

//! Duan's (1983) smearing estimate of the mean: the average back-transform of the fit plus each residual.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Units;
use crate::numeric::Extent;
use crate::numeric::chebyshev::Tabulated;
use crate::numeric::kernels::{dot, map, product};

#[derive(Serialize, Deserialize)]
pub struct Smearing {
    units: Units,
    residuals: Vec<f64>,
    /// Each residual's share of the rows.
    shares: Vec<f64>,
    rows: f64,
    /// The working values over which the tables are kept.
    span: Extent,
    /// The mean and its variance are smooth functions of the fit, so no row needs a pass over the residuals.
    #[serde(skip)]
    tables: OnceLock<[Tabulated; 2]>,
    /// The centred residuals times their shares, and their variance.
    #[serde(skip)]
    spread: OnceLock<(Vec<f64>, f64)>,
    /// The tables for rows of the weights 2^(k/4), between which others are interpolated.
    #[serde(skip)]
    by_weight: OnceLock<Vec<OnceLock<Smearing>>>,
}

impl Smearing {
    /// `atoms` are residuals with their counts, and `observed` spans the response's working values.
    pub fn new(units: Units, atoms: &[(f64, f64)], observed: Extent) -> Self {
        let rows: f64 = atoms.iter().map(|(_, count)| count).sum();
        let (residuals, shares) = atoms.iter().map(|(residual, count)| (residual, count / rows)).unzip();
        let span = Extent { low: observed.along(-4.0), high: observed.along(5.0) };
        Self {
            units,
            residuals,
            shares,
            rows,
            span,
            tables: OnceLock::new(),
            spread: OnceLock::new(),
            by_weight: OnceLock::new(),
        }
    }

    /// For rows of the given weight, whose errors are the residuals over its square root.
    fn at_weight(&self, weight: f64) -> Self {
        let atoms: Vec<_> = self
            .residuals
            .iter()
            .zip(&self.shares)
            .map(|(residual, share)| (residual / weight.sqrt(), share * self.rows))
            .collect();
        Self { span: self.span, ..Self::new(self.units.clone(), &atoms, self.span) }
    }

    /// `of` for each row at its weight. Many rows share tables, so that none needs a pass over the residuals.
    fn weighted(&self, fits: &[f64], weights: Option<&[f64]>, of: fn(&Self, &[f64]) -> Vec<f64>) -> Vec<f64> {
        const NODES: usize = 512;
        let Some(weights) = weights else { return of(self, fits) };
        let nodes = self.by_weight.get_or_init(|| (0..NODES).map(|_| OnceLock::new()).collect());
        let at_node = |node: usize, fit| {
            of(nodes[node].get_or_init(|| self.at_weight(((node as f64 - NODES as f64 / 2.0) / 4.0).exp2())), &[fit])[0]
        };
        let value = |(&fit, &weight): (&f64, &f64)| {
            if weight.is_nan() {
                return weight;
            }
            let place = 4.0 * weight.log2() + NODES as f64 / 2.0;
            if !(3.0..NODES as f64 - 4.0).contains(&place) {
                return of(&self.at_weight(weight), &[fit])[0];
            }
            let around = place as usize - 3..=place as usize + 4;
            let share = |node: usize| {
                around
                    .clone()
                    .filter(|&other| other != node)
                    .map(|other| (place - other as f64) / (node as f64 - other as f64))
                    .product::<f64>()
            };
            let blend: f64 = if (place - place.round()).abs() < 1e-9 {
                at_node(place.round() as usize, fit)
            } else {
                around.clone().map(|node| share(node) * at_node(node, fit)).sum()
            };
            // Near the end of the scale's range, a lighter neighbour can fail where this weight does not.
            if blend.is_finite() || !at_node(place as usize + 1, fit).is_finite() {
                blend
            } else {
                of(&self.at_weight(weight), &[fit])[0]
            }
        };
        fits.iter().zip(weights).map(value).collect()
    }

    /// The mean at each of `fits`. It is not finite where a back-transform is not.
    pub fn means(&self, fits: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
        if self.units.is_linear() {
            // The errors have mean zero, whatever the residuals of a weighted fit or one through the origin sum to.
            return self.units.original(fits);
        }
        self.weighted(fits, weights, Self::own_means)
    }

    /// The variance that the sample of residuals adds to each mean, as the variance of a fit that would add as much.
    pub fn variances(&self, fits: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
        if self.units.is_linear() {
            return vec![0.0; fits.len()];
        }
        let nearest = weights.map(|weights| map(weights, |weight| ((4.0 * weight.log2()).round() / 4.0).exp2()));
        map(
            &self.weighted(fits, nearest.as_deref(), Self::own_variances),
            |variance| if variance < 0.0 { 0.0 } else { variance },
        )
    }

    fn values(&self, fit: f64) -> Vec<f64> {
        self.units.original(&map(&self.residuals, |residual| fit + residual))
    }

    fn tables(&self) -> &[Tabulated; 2] {
        self.tables.get_or_init(|| [Tabulated::over(self.span), Tabulated::over(self.span)])
    }

    fn own_means(&self, fits: &[f64]) -> Vec<f64> {
        let direct = |fit: f64| match fit.is_finite() {
            true => dot(&self.values(fit), &self.shares),
            false => self.units.original(&[fit])[0],
        };
        self.tables()[0].at(fits, 1e-11, &direct)
    }

    /// The part of the back-transform that is linear in the residual is already in the fit's own variance.
    fn own_variances(&self, fits: &[f64]) -> Vec<f64> {
        let centred = |values: &[f64]| {
            let mean = dot(values, &self.shares);
            map(values, |value| value - mean)
        };
        let (weighted, variance) = self.spread.get_or_init(|| {
            let residuals = centred(&self.residuals);
            let weighted = product(&residuals, &self.shares);
            let variance = dot(&weighted, &residuals);
            (weighted, variance)
        });
        // 1/r², for the correlation r of the back-transforms with the residuals.
        let direct = |fit: f64| {
            if !fit.is_finite() {
                return 1.0;
            }
            let values = centred(&self.values(fit));
            let (covariance, own) = (dot(weighted, &values), dot(&product(&values, &self.shares), &values));
            if own == 0.0 { 1.0 } else { own / covariance * (variance / covariance) }
        };
        map(&self.tables()[1].at(fits, 1e-4, &direct), |ratio| variance * (ratio - 1.0).max(0.0) / self.rows)
    }
}

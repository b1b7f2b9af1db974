//! A sum of the means of some rows, and the interval of any sum or difference of such sums, by the delta method.

use serde::{Deserialize, Serialize};

use super::{Counts, Distribution, FittedRows, Predictor};
use crate::Result;
use crate::data::Block;
use crate::design::Coded;
use crate::fit::{Band, Evaluator, Regression, widened};
use crate::numeric::distributions::t_critical;
use crate::numeric::elementary::exp;
use crate::numeric::kernels::{add_scaled, defined, dot, each, map, product, sum, zip};
use crate::numeric::{Dd, Extent, Real};

/// The sum, and how it moves with each thing that was estimated.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MeanSum {
    pub value: f64,
    /// Its derivatives by the coefficients of the fit, of the spread and of the correction.
    pub by_fit: Vec<f64>,
    by_spread: Vec<f64>,
    by_correction: Vec<f64>,
    /// Its standard error from the sample of residuals, which all the rows share, with a sign.
    smearing: f64,
    /// How far it moves at each end of each estimated power's interval, in pairs.
    at_powers: Vec<f64>,
    /// At each of the band's knots, the sum and then its derivatives by the coefficients.
    at_knots: Vec<f64>,
    /// The sum of the responses' own variances.
    pub variance: f64,
}

impl MeanSum {
    /// Adds the sum of other rows.
    pub fn merge(&mut self, other: &Self) {
        self.add(1.0, other);
    }

    /// Adds `factor` times another.
    pub fn add(&mut self, factor: f64, other: &Self) {
        let Self { value, by_fit, by_spread, by_correction, smearing, at_powers, at_knots, variance } = self;
        *value += factor * other.value;
        *smearing += factor * other.smearing;
        *variance += factor * factor * other.variance;
        for (own, other) in [
            (by_fit, &other.by_fit),
            (by_spread, &other.by_spread),
            (by_correction, &other.by_correction),
            (at_powers, &other.at_powers),
            (at_knots, &other.at_knots),
        ] {
            own.resize(own.len().max(other.len()), 0.0);
            add_scaled(&mut own[..other.len()], factor, other);
        }
    }

    /// The union of the intervals at the powers of a link. Far apart powers give the rows such different weights that
    /// no one fit's errors serve them all.
    fn reaches_over_knots(&self, band: &Band, regression: &Regression) -> [f64; 2] {
        let wide = |values: &[f64]| Dd::widen(values.into()).into_owned();
        let for_errors =
            band.variance_of(regression, &self.by_fit) / regression.information.explained(&wide(&self.by_fit));
        let mut span = Extent::at(self.value);
        for ((_, radius, moments), own) in band.knots.iter().zip(self.at_knots.chunks(1 + self.by_fit.len())) {
            let half = radius * (for_errors * moments.clone().factored().explained(&wide(&own[1..]))).sqrt();
            span.include(if (own[0] + half).is_finite() {
                Extent { low: own[0] - half, high: own[0] + half }
            } else {
                Extent { low: f64::NEG_INFINITY, high: f64::INFINITY }
            });
        }
        [self.value - span.low, span.high - self.value]
    }

    /// How far below and above its value its interval reaches.
    pub fn reaches(
        &self,
        predictor: &Predictor,
        regression: &Regression,
        distribution: &Distribution,
        level: f64,
    ) -> [f64; 2] {
        let (Predictor { means, band, .. }, wide) = (predictor, |values: &[f64]| Dd::widen(values.into()).into_owned());
        if self.by_fit.is_empty() {
            return [f64::NAN; 2];
        }
        if !band.knots.is_empty() {
            return self.reaches_over_knots(band, regression);
        }
        // The level of the spread is that of the residuals, whose error the smearing holds.
        let of_spread = distribution.spread_in(regression).filter(|_| !self.by_spread.is_empty());
        let of_spread = of_spread.map_or(0.0, |own| {
            own.columns.explained(&wide(&self.by_spread)) - self.by_spread[0].powi(2) / regression.rows()
        });
        let variance = means.spread_noise * of_spread.max(0.0) + means.design_effect * self.smearing.powi(2);
        let half = (band.radius.powi(2) * band.variance_of(regression, &self.by_fit)
            + t_critical(level, regression.free_error_df()).powi(2) * variance)
            .sqrt();
        let corrected = distribution.correction.as_ref().map_or(0.0, |own| {
            t_critical(level, own.sandwich.df())
                * own.sandwich.variance_of(&*own.information, &wide(&self.by_correction)).sqrt()
        });
        [-1.0, 1.0].map(|side| {
            // A fit that has left the scale's range at some power puts no bound on the sum.
            let moves: Vec<_> = self
                .at_powers
                .iter()
                .map(|&moved| vec![if moved.is_nan() { side * f64::INFINITY } else { moved }])
                .collect();
            let reach = side * widened(&[0.0], vec![side * half], &moves, side)[0];
            if half.is_nan() { half } else { reach.max(corrected) }
        })
    }
}

impl Predictor {
    /// Rows whose fits are NaN where the data cannot estimate them.
    pub fn estimable(&self, block: &Block<'_>) -> Result<FittedRows> {
        let rows = self.means.fitted(block)?;
        Ok(FittedRows { fits: self.screen(&rows.coded, rows.fits), ..rows })
    }

    /// The means of the rows of `block`, which are `rows`, and their sum, in which each counts as `counts` says or else
    /// once.
    pub fn sum(&self, block: &Block<'_>, rows: &FittedRows, counts: Option<&Counts>) -> Result<(Vec<f64>, MeanSum)> {
        let (FittedRows { coded, fits, spread }, means) = (rows, &self.means);
        let (smearing, weights) = (&means.smearing, spread.weights.as_deref());
        let [mut values, mut slopes, mut variances, bends, stretches] = means.with_derivatives(rows);
        if let Some(Counts { of_means, of_variances }) = counts {
            (values, slopes, variances) =
                (product(&values, of_means), product(&slopes, of_means), product(&variances, of_variances));
        }
        if let Some(wildest) = means.wildest {
            values = zip(&values, &variances, |mean, variance| if variance > wildest { f64::NAN } else { mean });
        }
        let transposed = |coded: &Coded<f64>, values: &[f64], width: usize| {
            let mut sums = vec![0.0; width];
            coded.add_transposed(values, &mut sums);
            sums
        };
        let (mut total, mut factors) = (MeanSum::default(), vec![1.0; block.len()]);
        if let Some(tilt) = &means.tilt {
            let moves = tilt.moves(coded);
            values = tilt.applied(&values, &moves);
            total.by_correction = transposed(coded, &tilt.rates(&values), tilt.coefficients.len());
            factors = if tilt.floor.is_some() { each!(&moves, |moved| exp(moved)) } else { factors };
            (slopes, variances) =
                (product(&slopes, &factors), zip(&variances, &factors, |variance, factor| variance * factor * factor));
            variances =
                tilt.of_medians.map_or(variances, |times| map(&tilt.rates(&values), |rate| times * rate * rate));
        }
        if let Some(((own, _), coded)) =
            means.spread.as_ref().zip(spread.coded.as_ref()).filter(|_| !means.units.is_linear())
        {
            total.by_spread = transposed(coded, &product(&stretches, &factors), own.layout.width);
        }
        let moved = |evaluator: &Evaluator, estimate| {
            let other = evaluator.project(block, &[estimate], false)?.fits.remove(0);
            Ok(dot(
                &slopes,
                &zip(&means.units.scale.at_logs(&estimate.scale.logs(&other)), fits, |other, fit| other - fit),
            ))
        };
        let ends = self.band.ends().into_iter().flatten().map(|estimate| moved(&means.evaluator, estimate));
        total.at_powers = ends
            .chain(self.band.neighbours.iter().map(|other| moved(other, &other.estimate)))
            .collect::<Result<_>>()?;
        for (family, (estimate, ..)) in means.family.iter().cycle().zip(&self.band.knots) {
            let fits = means.evaluator.project(block, &[estimate], false)?.fits.remove(0);
            let linked = family.conditional.link.means(&estimate.scale, &fits);
            let counted = |values: Vec<f64>| counts.map_or(values.clone(), |own| product(&values, &own.of_means));
            total.at_knots.push(sum(&counted(linked.means)));
            total.at_knots.extend(transposed(coded, &counted(linked.slopes), means.evaluator.layout.width));
        }
        total.by_fit = transposed(coded, &slopes, means.evaluator.layout.width);
        total.smearing = dot(&slopes, &map(&smearing.sampling_variances(&bends, weights), f64::sqrt));
        let values = means.units.limited(values);
        // Residuals vary less than errors do, by the share of them that the fit takes up.
        let absorbed = if means.family.is_some() { 0.0 } else { means.evaluator.rank / means.evaluator.df };
        (total.value, total.variance) = (sum(&values), sum(&variances) * (1.0 + absorbed));
        Ok((defined(&values), total))
    }
}

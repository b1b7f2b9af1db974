//! Least squares on the summary, for any power of the response.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::cholesky::{Alias, Cholesky};
use crate::data::threads;
use crate::design::{Family, Layout, Scale, Structure};
use crate::numeric::kernels::{add_scaled, dot, each, vectorised};
use crate::numeric::{Dd, Real};
use crate::summary::{Bordered, Moments, ORDER, Series, Totals};

/// Moments in either precision.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stored {
    Double(Moments<f64>),
    DoubleDouble(Moments<Dd>),
}

/// A fit to some of the columns.
pub struct Nested {
    pub sse: Dd,
    pub rank: usize,
    pub log_determinant: f64,
}

/// The solver, with its precision hidden. Sums of squares and coefficients are on the working scale of `lambda`.
pub trait Solve: Send + Sync {
    fn is_precise(&self) -> bool;
    fn stored(&self) -> Stored;
    fn rank(&self) -> usize;
    fn aliases(&self) -> &[Alias];
    fn shift(&self) -> &[f64];
    fn scale(&self, lambda: f64) -> Scale;
    /// Whether the model's columns hold a constant, so that the scale's origin can be left out of the fit.
    fn spans_constant(&self) -> bool;
    /// A shifted column's weighted mean and its sum of squares about it.
    fn column_spread(&self, column: usize) -> (f64, f64);
    fn weight(&self) -> f64;
    fn sse(&self, lambda: f64) -> Dd;
    /// Those of the shifted columns, with 0 for an aliased one.
    fn coefficients(&self, lambda: f64) -> Vec<Dd>;
    fn nested(&self, keep: &dyn Fn(usize) -> bool, lambda: f64) -> Nested;
    /// Each column's sequential sum of squares, unless a block was eliminated out of turn.
    fn sequential(&self, lambda: f64) -> Option<Vec<f64>>;
    /// (X'WX)⁻¹v.
    fn solve(&self, v: &[Dd]) -> Vec<Dd>;
    /// v'(X'WX)⁻¹v.
    fn explained(&self, v: &[Dd]) -> f64;
    /// For each column's `direction` v, v'(X'WX)⁻¹M(X'WX)⁻¹v.
    fn sandwich(&self, meat: &Bordered<Dd>, direction: &(dyn Fn(usize) -> Vec<Dd> + Sync), threads: usize) -> Vec<f64>;
    /// (X'WX)⁻¹.
    fn covariance(&self) -> &Arc<Bordered<Dd>>;
    /// The factor by which rounding errors in the sums grow in the results.
    fn loss(&self, lambda: f64) -> f64;
    /// The SSE that rounding the data to `f64` would leave in a perfect fit.
    fn rounding_sse(&self, lambda: f64) -> f64;
}

pub fn solver(moments: Stored, structure: &Structure, layout: &Layout, totals: &Totals) -> Box<dyn Solve> {
    match moments {
        Stored::Double(moments) => Box::new(Solver::new(moments, structure, layout, totals)),
        Stored::DoubleDouble(moments) => Box::new(Solver::new(moments, structure, layout, totals)),
    }
}

impl Stored {
    pub fn new<T: Real>(moments: Moments<T>) -> Self {
        let moments: Box<dyn std::any::Any> = Box::new(moments);
        match moments.downcast() {
            Ok(moments) => Self::Double(*moments),
            Err(moments) => Self::DoubleDouble(*moments.downcast().expect("there are two precisions")),
        }
    }
}

struct Solver<T> {
    moments: Moments<T>,
    cholesky: Cholesky<T>,
    scale: Scale,
    intercept: bool,
    spans_constant: bool,
    /// The logarithm of each bin's centre over the scale's.
    logs: Vec<T>,
    covariance: OnceLock<Arc<Bordered<Dd>>>,
}

/// The sums of the quantity that is fitted.
struct Target<T> {
    cross: Vec<T>,
    square: T,
    /// The size of the terms that `square` is the sum of.
    magnitude: f64,
}

impl<T: Real> Solver<T> {
    fn new(mut moments: Moments<T>, structure: &Structure, layout: &Layout, totals: &Totals) -> Self {
        /// Up to this width it is cheap to factor again in the order written, so that the aliased columns are R's.
        const REORDERED: usize = 700;
        let mut cholesky = Cholesky::new(&moments, &|_| true);
        if !moments.gram.block.is_empty()
            && layout.width <= REORDERED
            && cholesky.aliases.iter().any(|alias| !alias.depends_on.is_empty())
        {
            moments.gram = moments.gram.without_block();
            cholesky = Cholesky::new(&moments, &|_| true);
        }
        let constant = layout.constant(structure);
        let spans_constant = !constant.is_empty()
            && !cholesky.aliases.iter().any(|alias| constant.contains(&alias.column) && !alias.depends_on.is_empty());
        let mean_log = totals.log_values.0 / totals.rows as f64;
        let centre = match structure.response.family {
            Some(Family::BoxCox) => mean_log.exp(),
            Some(Family::YeoJohnson) if totals.base.low >= 0.0 || totals.base.high < 0.0 => {
                mean_log.abs().exp().copysign(totals.base.low + 0.0)
            }
            _ => 1.0,
        };
        let logs = moments.bins.centres.iter().map(|bin| (T::of(bin.abs()) / T::of(centre.abs())).log()).collect();
        let scale = Scale { family: structure.response.family, lambda: 1.0, centre };
        Self {
            moments,
            cholesky,
            scale,
            intercept: structure.intercept,
            spans_constant,
            logs,
            covariance: OnceLock::new(),
        }
    }

    /// Each bin's working value as a polynomial in δ.
    fn polynomials(&self, scale: &Scale) -> Vec<Series<T>> {
        let mut polynomials = vec![Series::default(); self.logs.len()];
        for sign in [1.0, -1.0].into_iter().filter(|&sign| sign > 0.0 || scale.family == Some(Family::YeoJohnson)) {
            let power = if sign > 0.0 { T::of(scale.lambda) } else { T::of(2.0) - T::of(scale.lambda) };
            // The binomial coefficients over the power, which at power 0 are the series of ln(1 + δ).
            let mut binomials = [T::of(sign); ORDER];
            (2..ORDER)
                .for_each(|k| binomials[k] = binomials[k - 1] * (power - T::of(k as f64 - 1.0)) / T::of(k as f64));
            let grown = each!(&self.logs, |log| (power * log).exp_less_one());
            let (levels, factor) =
                if power.rounded().abs() < 1e-100 { (&self.logs, T::of(sign)) } else { (&grown, T::of(sign) / power) };
            vectorised! {
                for (bin, polynomial) in polynomials.iter_mut().enumerate() {
                    if self.moments.bins.centres[bin] * sign > 0.0 {
                        let size = grown[bin] + T::ONE;
                        for k in 0..ORDER {
                            polynomial[k] = size * binomials[k];
                        }
                        polynomial[0] = levels[bin] * factor;
                    }
                }
            }
        }
        polynomials
    }

    /// With `lifted`, the scale's origin is part of what is fitted.
    fn target(&self, lambda: f64, lifted: bool) -> Target<T> {
        let Moments { extra, bins, sums, weight, .. } = &self.moments;
        if self.scale.family.is_none() {
            return Target { cross: extra.cross.clone(), square: extra.square, magnitude: extra.square.rounded() };
        }
        let scale = self.scale(lambda);
        let polynomials = self.polynomials(&scale);
        let mut lanes = vec![Series::<T>::default(); bins.ends.len() + 2];
        let (columns, own) = lanes.split_at_mut(bins.ends.len());
        vectorised! {
            for (column, lanes) in columns.iter_mut().enumerate() {
                let mut total = Series::default();
                for (bin, sums) in bins.entries(column) {
                    total = products(total, &polynomials[bin as usize], sums);
                }
                *lanes = total;
            }
            for (polynomial, sums) in polynomials.iter().zip(&bins.own) {
                let (sums, mut times_own) = (sums.as_flattened(), Series::default());
                for k in 0..ORDER {
                    times_own = products(times_own, &[polynomial[k]; ORDER], &sums[k..k + ORDER]);
                }
                own[0] = products(own[0], polynomial, &times_own);
                own[1] = products(own[1], polynomial, sums);
            }
        }
        let mut cross: Vec<T> =
            lanes.iter().map(|lanes| lanes.iter().rev().fold(T::ZERO, |total, &lane| total + lane)).collect();
        let [with_offset, mut square, mut sum] = [0, 1, 2].map(|index| cross[sums.len() + index]);
        cross.truncate(sums.len());
        let mut magnitude = square.rounded()
            + polynomials.iter().zip(&bins.own).map(|(a, sums)| (a[0] * a[0] * sums[0][0]).rounded()).sum::<f64>();
        if extra.square.rounded() > 0.0 {
            let factor = T::of(-1.0 / scale.unit());
            add_scaled(&mut cross, factor, &extra.cross);
            square += factor * (T::of(2.0) * with_offset + factor * extra.square);
            sum += factor * extra.sum;
            magnitude += (factor * factor * extra.square).rounded();
        }
        if lifted {
            let lift = T::of(scale.lift());
            add_scaled(&mut cross, lift, sums);
            square += lift * (T::of(2.0) * sum + lift * *weight);
            magnitude += (lift * lift * *weight).rounded();
        }
        Target { cross, square, magnitude }
    }

    fn own_target(&self, lambda: f64) -> Target<T> {
        self.target(lambda, !self.spans_constant)
    }
}

#[inline(always)]
fn products<T: Real>(mut sums: Series<T>, a: &Series<T>, b: &[T]) -> Series<T> {
    for k in 0..ORDER {
        sums[k] = sums[k].plus_product(a[k], b[k]);
    }
    sums
}

fn narrowed<T: Real>(values: &[Dd]) -> Vec<T> {
    values.iter().map(|&value| T::narrow(value)).collect()
}

impl<T: Real> Solve for Solver<T> {
    fn is_precise(&self) -> bool {
        T::PRECISE
    }

    fn stored(&self) -> Stored {
        Stored::new(self.moments.clone())
    }

    fn rank(&self) -> usize {
        self.cholesky.rank
    }

    fn aliases(&self) -> &[Alias] {
        &self.cholesky.aliases
    }

    fn shift(&self) -> &[f64] {
        &self.moments.shift
    }

    fn scale(&self, lambda: f64) -> Scale {
        Scale { lambda, ..self.scale }
    }

    fn spans_constant(&self) -> bool {
        self.spans_constant
    }

    fn column_spread(&self, column: usize) -> (f64, f64) {
        let mean = self.moments.sums[column] / self.moments.weight;
        (mean.rounded(), (self.moments.gram.get(column, column) - mean * self.moments.sums[column]).rounded().max(0.0))
    }

    fn weight(&self) -> f64 {
        self.moments.weight.rounded()
    }

    fn sse(&self, lambda: f64) -> Dd {
        let target = self.own_target(lambda);
        (target.square - self.cholesky.explained(&self.moments.gram, &target.cross)).wide()
    }

    fn coefficients(&self, lambda: f64) -> Vec<Dd> {
        let mut coefficients: Vec<_> =
            self.cholesky.solve(&self.moments.gram, &self.own_target(lambda).cross).into_iter().map(T::wide).collect();
        let shift = self.moments.extra.shift;
        if shift != 0.0 {
            coefficients[0] +=
                Dd::of(if self.scale.family.is_some() { -shift / self.scale(lambda).unit() } else { shift });
        }
        coefficients
    }

    fn nested(&self, keep: &dyn Fn(usize) -> bool, lambda: f64) -> Nested {
        let anew = (!(0..self.moments.gram.size).all(keep)).then(|| Cholesky::new(&self.moments, keep));
        let (target, cholesky) = (self.target(lambda, !self.intercept), anew.as_ref().unwrap_or(&self.cholesky));
        let sse = (target.square - cholesky.explained(&self.moments.gram, &target.cross)).wide();
        Nested { sse, rank: cholesky.rank, log_determinant: cholesky.log_determinant }
    }

    fn sequential(&self, lambda: f64) -> Option<Vec<f64>> {
        let effects = || self.cholesky.effects(&self.moments.gram, &self.target(lambda, !self.intercept).cross).0;
        self.moments
            .gram
            .block
            .is_empty()
            .then(|| effects().into_iter().map(|effect| effect.rounded().powi(2)).collect())
    }

    fn solve(&self, v: &[Dd]) -> Vec<Dd> {
        self.cholesky.solve(&self.moments.gram, &narrowed(v)).into_iter().map(T::wide).collect()
    }

    fn explained(&self, v: &[Dd]) -> f64 {
        self.cholesky.explained(&self.moments.gram, &narrowed(v)).rounded()
    }

    fn sandwich(&self, meat: &Bordered<Dd>, direction: &(dyn Fn(usize) -> Vec<Dd> + Sync), threads: usize) -> Vec<f64> {
        let (meat, gram) = (meat.converted(T::narrow), &self.moments.gram);
        let variance = |column| meat.quadratic(&self.cholesky.solve(gram, &narrowed(&direction(column)))).rounded();
        threads::map(if gram.outer_count() > 100 { threads } else { 1 }, 0..gram.size, variance)
    }

    fn covariance(&self) -> &Arc<Bordered<Dd>> {
        self.covariance.get_or_init(|| Arc::new(self.cholesky.inverse(&self.moments.gram)))
    }

    fn loss(&self, lambda: f64) -> f64 {
        let (gram, target) = (&self.moments.gram, self.own_target(lambda));
        if self.cholesky.doubtful {
            return f64::INFINITY;
        }
        let coefficients = self.cholesky.solve(gram, &target.cross);
        let diagonal = |column| gram.get(column, column).rounded();
        let terms: f64 =
            coefficients.iter().enumerate().map(|(column, b)| b.rounded().powi(2) * diagonal(column)).sum();
        let sse = (target.square - dot(&coefficients, &target.cross)).rounded();
        let conditioning =
            (0..gram.size).map(|column| diagonal(column) * self.covariance().get(column, column).0).fold(1.0, f64::max);
        if sse > 0.0 { conditioning.max((terms + target.magnitude) / sse) } else { f64::INFINITY }
    }

    fn rounding_sse(&self, lambda: f64) -> f64 {
        let target = self.own_target(lambda);
        let coefficients = self.cholesky.solve(&self.moments.gram, &target.cross);
        let terms: f64 =
            coefficients.iter().enumerate().map(|(column, b)| b.rounded().abs() * self.moments.length(column)).sum();
        let level = (self.moments.extra.shift / self.scale(lambda).unit()).abs()
            + match self.scale.family {
                None => 0.0,
                Some(Family::BoxCox) => 1.0,
                Some(Family::YeoJohnson) => 1.0 - 1.0 / self.scale.centre.abs(),
            };
        (3e-16 * (terms + target.magnitude.sqrt() + level * self.weight().sqrt())).powi(2) + 1e-29 * target.magnitude
    }
}

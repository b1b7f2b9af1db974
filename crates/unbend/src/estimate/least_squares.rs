//! The estimator for normal errors of one variance: least squares on the moments, for any power of the response.

use std::sync::Arc;

use crate::design::{Design, Layout, PowerFamily, Scale};
use crate::fit::{Estimate, Likelihood, Solved, Submodel};
use crate::linear::{Cholesky, Factored, Factorisation, Information, Stored};
use crate::moments::{BinSums, Moments, ORDER, PowerSums, RowValues, Series, Totals};
use crate::numeric::kernels::{add_scaled, dot, each, vectorised};
use crate::numeric::{Dd, Real};

/// The solution that these moments give.
pub fn least_squares(design: Design, layout: Arc<Layout>, totals: Totals, moments: Stored) -> Solved {
    let factorisation = match moments {
        Stored::Double(moments) => Factorisation::Double(Factored::new(moments)),
        Stored::DoubleDouble(moments) => Factorisation::DoubleDouble(Factored::new(moments)),
    };
    with_factorisation(design, layout, totals, factorisation)
}

/// The same for moments that are factored already.
pub fn with_factorisation(design: Design, layout: Arc<Layout>, totals: Totals, factorisation: Factorisation) -> Solved {
    match factorisation {
        Factorisation::Double(factored) => LeastSquares::solved(design, layout, totals, factored),
        Factorisation::DoubleDouble(factored) => LeastSquares::solved(design, layout, totals, factored),
    }
}

struct LeastSquares<T: Real> {
    factored: Arc<Factored<T>>,
    scale: Scale,
    intercept: bool,
    spans_constant: bool,
    /// The logarithm of each bin's centre over the scale's.
    logs: Vec<T>,
    /// The logarithm of the standardised response over the working one is `log_unit + slope × λ`.
    log_unit: f64,
    slope: Dd,
    rows: f64,
    /// What the weights and the response's fixed transformation add to the log-likelihood.
    constant: f64,
}

/// The sums of the quantity that is fitted.
struct Target<T> {
    cross: Vec<T>,
    square: T,
    /// The size of the terms that `square` is the sum of.
    magnitude: f64,
}

impl<T: Real> LeastSquares<T> {
    fn solved(design: Design, layout: Arc<Layout>, totals: Totals, factored: Factored<T>) -> Solved {
        let (structure, Factored { moments, cholesky, .. }) = (&*design.structure, &factored);
        let constant = layout.constant(structure);
        let spans_constant = !constant.is_empty()
            && !cholesky.aliases.iter().any(|alias| constant.contains(&alias.column) && !alias.depends_on.is_empty());
        let mean_log = totals.mean_log();
        let centre = match structure.response.transformation() {
            Some(PowerFamily::BoxCox) => mean_log.exp(),
            Some(PowerFamily::YeoJohnson) if totals.base.low >= 0.0 || totals.base.high < 0.0 => {
                mean_log.abs().exp().copysign(totals.base.low + 0.0)
            }
            _ => 1.0,
        };
        let logs = moments.bins.centres().iter().map(|bin| (T::of(bin.abs()) / T::of(centre.abs())).log()).collect();
        let scale = Scale { family: structure.response.transformation(), lambda: 1.0, centre };
        let mean_log = totals.log_values / Dd::of(totals.rows as f64);
        let log_centre = T::of(centre.abs()).log().wide();
        let factored = Arc::new(factored);
        let likelihood = Arc::new(Self {
            factored: factored.clone(),
            scale,
            intercept: structure.intercept,
            spans_constant,
            logs,
            log_unit: mean_log.0 + if centre < 0.0 { 2.0 * log_centre.0 } else { 0.0 },
            slope: Dd::of(centre.signum()) * log_centre - mean_log,
            rows: totals.rows as f64,
            constant: 0.5 * totals.log_weights.0 + if totals.singular { f64::NAN } else { totals.log_slopes.0 },
        });
        Solved { design, layout, totals, information: factored, likelihood, spans_constant }
    }

    fn scale(&self, lambda: f64) -> Scale {
        Scale { lambda, ..self.scale }
    }

    /// Each bin's working value as a polynomial in δ.
    fn polynomials(&self, bins: &BinSums<T>, scale: &Scale) -> Vec<Series<T>> {
        let mut polynomials = vec![Series::default(); self.logs.len()];
        for sign in [1.0, -1.0].into_iter().filter(|&sign| sign > 0.0 || scale.family == Some(PowerFamily::YeoJohnson))
        {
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
                    if bins.centres[bin] * sign > 0.0 {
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

    /// The sums of the working values at one power, with their sum and their product with the offset.
    fn binned_sums(&self, bins: &BinSums<T>, scale: &Scale) -> (Target<T>, [T; 2]) {
        let (polynomials, width) = (self.polynomials(bins, scale), bins.ends.len() - 1);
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
        let [with_offset, square, sum] = [0, 1, 2].map(|index| cross[width + index]);
        cross.truncate(width);
        let magnitude = square.rounded()
            + polynomials.iter().zip(&bins.own).map(|(a, sums)| (a[0] * a[0] * sums[0][0]).rounded()).sum::<f64>();
        (Target { cross, square, magnitude }, [sum, with_offset])
    }

    /// The same from the rows themselves.
    fn row_sums(&self, rows: &RowValues<T>, lambda: f64) -> (Target<T>, [T; 2]) {
        let (power, factor) = (T::of(lambda), T::of(1.0 / lambda));
        let values = if lambda.abs() < 1e-100 {
            self.logs.clone()
        } else {
            each!(&self.logs, |log| (power * log).exp_less_one() * factor)
        };
        let (cross, square) = rows.products(&values);
        let sum = cross[0];
        (Target { cross, square, magnitude: 2.0 * square.rounded() }, [sum, T::ZERO])
    }

    /// With `with_origin`, the scale's origin is part of what is fitted.
    fn target(&self, lambda: f64, with_origin: bool) -> Target<T> {
        let Moments { extra, bins, sums, weight, .. } = &self.factored.moments;
        if self.scale.family.is_none() {
            return Target { cross: extra.cross.clone(), square: extra.square, magnitude: extra.square.rounded() };
        }
        let scale = self.scale(lambda);
        let (Target { mut cross, mut square, mut magnitude }, [mut sum, with_offset]) = match bins {
            PowerSums::Bins(bins) => self.binned_sums(bins, &scale),
            PowerSums::Rows(rows) => self.row_sums(rows, lambda),
        };
        if extra.square.rounded() > 0.0 {
            let factor = T::of(-1.0 / scale.unit());
            add_scaled(&mut cross, factor, &extra.cross);
            square += factor * (T::of(2.0) * with_offset + factor * extra.square);
            sum += factor * extra.sum;
            magnitude += (factor * factor * extra.square).rounded();
        }
        if with_origin {
            let origin = T::of(scale.working_origin());
            add_scaled(&mut cross, origin, sums);
            square += origin * (T::of(2.0) * sum + origin * *weight);
            magnitude += (origin * origin * *weight).rounded();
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

impl<T: Real> Likelihood for LeastSquares<T> {
    fn log_likelihood(&self, log_deviance: f64) -> f64 {
        -0.5 * self.rows * (log_deviance + (std::f64::consts::TAU / self.rows).ln() + 1.0) + self.constant
    }

    fn standardiser(&self, lambda: f64) -> Dd {
        let log = Dd::of(2.0 * lambda) * self.slope;
        if T::PRECISE { log.exponential() } else { Dd::of(log.0.exp()) }
    }

    fn log_unit(&self) -> f64 {
        2.0 * self.log_unit
    }

    fn deviance(&self, lambda: f64) -> Dd {
        let target = self.own_target(lambda);
        (target.square - self.factored.cholesky.explained(&self.factored.moments.gram, &target.cross)).wide()
    }

    fn estimate_at(&self, lambda: f64) -> Estimate {
        let mut coefficients: Vec<_> = self
            .factored
            .cholesky
            .solve(&self.factored.moments.gram, &self.own_target(lambda).cross)
            .into_iter()
            .map(T::wide)
            .collect();
        let shift = self.factored.moments.extra.shift;
        if shift != 0.0 {
            coefficients[0] +=
                Dd::of(if self.scale.family.is_some() { -shift / self.scale(lambda).unit() } else { shift });
        }
        let scale = self.scale(lambda);
        Estimate {
            scale,
            origin: if self.spans_constant { 0.0 } else { scale.working_origin() },
            coefficients,
            spread_gain: Vec::new(),
        }
    }

    fn submodel(&self, keep: &dyn Fn(usize) -> bool, lambda: f64) -> Submodel {
        let anew =
            (!(0..self.factored.moments.gram.size).all(keep)).then(|| Cholesky::new(&self.factored.moments, keep));
        let (target, cholesky) =
            (self.target(lambda, !self.intercept), anew.as_ref().unwrap_or(&self.factored.cholesky));
        let sse = (target.square - cholesky.explained(&self.factored.moments.gram, &target.cross)).wide();
        Submodel { deviance: sse, rank: cholesky.rank }
    }

    fn sequential(&self, lambda: f64) -> Option<Vec<f64>> {
        let effects = || {
            self.factored.cholesky.effects(&self.factored.moments.gram, &self.target(lambda, !self.intercept).cross).0
        };
        self.factored
            .moments
            .gram
            .block
            .is_empty()
            .then(|| effects().into_iter().map(|effect| effect.rounded().powi(2)).collect())
    }

    fn rounding_growth(&self, lambda: f64) -> f64 {
        let (gram, target) = (&self.factored.moments.gram, self.own_target(lambda));
        if self.factored.cholesky.doubtful {
            return f64::INFINITY;
        }
        let coefficients = self.factored.cholesky.solve(gram, &target.cross);
        let diagonal = |column| gram.get(column, column).rounded();
        let terms: f64 =
            coefficients.iter().enumerate().map(|(column, b)| b.rounded().powi(2) * diagonal(column)).sum();
        let sse = (target.square - dot(&coefficients, &target.cross)).rounded();
        let conditioning = (0..gram.size)
            .map(|column| diagonal(column) * self.factored.inverse().get(column, column).0)
            .fold(1.0, f64::max);
        if sse > 0.0 { conditioning.max((terms + target.magnitude) / sse) } else { f64::INFINITY }
    }

    fn rounding_deviance(&self, lambda: f64) -> f64 {
        let target = self.own_target(lambda);
        let coefficients = self.factored.cholesky.solve(&self.factored.moments.gram, &target.cross);
        let terms: f64 = coefficients
            .iter()
            .enumerate()
            .map(|(column, b)| b.rounded().abs() * self.factored.moments.length(column))
            .sum();
        let level = (self.factored.moments.extra.shift / self.scale(lambda).unit()).abs()
            + match self.scale.family {
                None => 0.0,
                Some(PowerFamily::BoxCox) => 1.0,
                Some(PowerFamily::YeoJohnson) => 1.0 - 1.0 / self.scale.centre.abs(),
            };
        (3e-16 * (terms + target.magnitude.sqrt() + level * self.factored.weight().sqrt())).powi(2)
            + 1e-29 * target.magnitude
    }
}

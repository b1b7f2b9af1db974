//! The Box-Cox and Yeo-Johnson transformations, on a working scale that keeps their digits.
//!
//! With y near 38,000 and λ = −4.5, (y^λ − 1)/λ is the same `f64` in every row. The engine therefore works with the
//! transformation of y over its centre, and converts only to print: `printed = unit × working + origin`.

use serde::{Deserialize, Serialize};

use crate::numeric::elementary::{exp, exp_m1, ln, ln_1p};
use crate::numeric::kernels::{each, zip};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    BoxCox,
    /// Box-Cox of 1 + |y|, with the power 2 − λ and the sign reversed where y is negative.
    YeoJohnson,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::BoxCox => "boxcox",
            Self::YeoJohnson => "yeojohnson",
        }
    }

    /// Its transformation at the power 0 of a positive value, and the mirror image of that for a negative one.
    pub fn log(self, y: f64) -> f64 {
        if self == Self::BoxCox { y.ln() } else { y.abs().ln_1p().copysign(y) }
    }

    /// The family that suits values from `lowest` up.
    pub fn for_values_from(lowest: f64) -> Self {
        if lowest > 0.0 { Self::BoxCox } else { Self::YeoJohnson }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scale {
    /// `None` leaves values as they are.
    pub family: Option<Family>,
    pub lambda: f64,
    /// What y, or 1 + |y|, is divided by. It is negative if every y is, and 1 if they have both signs.
    pub centre: f64,
}

/// (e^(power × log) − 1) / power.
#[inline(always)]
fn from_log(log: f64, power: f64) -> f64 {
    // The limit of the range is sent on to infinity, since rounding could bring the limit itself back inside.
    if power == 0.0 || log.is_infinite() { log } else { exp_m1(power * log) / power }
}

/// The inverse of [`from_log`], which is infinite out of range.
#[inline(always)]
fn to_log(value: f64, power: f64) -> f64 {
    if power == 0.0 { value } else { ln_1p(power * value) / power }
}

impl Scale {
    pub const IDENTITY: Self = Self { family: None, lambda: 1.0, centre: 1.0 };

    pub fn power(family: Family, lambda: f64, centre: f64) -> Self {
        Self { family: Some(family), lambda, centre }
    }

    /// The power that applies to values of the given sign.
    #[inline(always)]
    pub fn power_for(&self, sign: f64) -> f64 {
        if sign < 0.0 { 2.0 - self.lambda } else { self.lambda }
    }

    pub fn unit(&self) -> f64 {
        self.centre.abs().powf(self.power_for(self.centre))
    }

    pub fn origin(&self) -> f64 {
        self.centre.signum() * from_log(self.centre.abs().ln(), self.power_for(self.centre))
    }

    /// The origin in working units.
    pub fn lift(&self) -> f64 {
        -self.centre.signum() * from_log(-self.centre.abs().ln(), self.power_for(self.centre))
    }

    /// The working values. Box-Cox gives NaN where y is not positive.
    pub fn apply(&self, values: &[f64]) -> Vec<f64> {
        let (size, home) = (self.centre.abs(), self.centre.signum());
        match self.family {
            None => values.to_vec(),
            Some(Family::BoxCox) => self.at_logs(&each!(values, |y| ln(if y > 0.0 { y } else { f64::NAN } / size))),
            Some(Family::YeoJohnson) => {
                let (unit, origin) = (self.unit(), self.origin());
                let apply = |&y: &f64| match y * home >= 0.0 {
                    true => home * from_log(ln_1p((y.abs() + (1.0 - size)) / size), self.power_for(home)),
                    false => (-home * from_log(ln_1p(y.abs()), self.power_for(-home)) - origin) / unit,
                };
                values.iter().map(apply).collect()
            }
        }
    }

    /// The values whose working values these are. Those out of range go to the limit there.
    pub fn invert(&self, values: &[f64]) -> Vec<f64> {
        let (size, home) = (self.centre.abs(), self.centre.signum());
        match self.family {
            None => values.to_vec(),
            Some(Family::BoxCox) => each!(&self.logs(values), |log| size * exp(log)),
            Some(Family::YeoJohnson) => {
                let (unit, origin) = (self.unit(), self.origin());
                let invert = |&z: &f64| match size.mul_add(exp_m1(to_log(home * z, self.power_for(home))), size - 1.0) {
                    distance if distance < 0.0 => {
                        -home * exp_m1(to_log(-home * (unit * z + origin), self.power_for(-home)))
                    }
                    distance => home * distance,
                };
                values.iter().map(invert).collect()
            }
        }
    }

    /// The logarithms that working values stand for, which compare across powers.
    pub fn logs(&self, values: &[f64]) -> Vec<f64> {
        match self.family {
            Some(Family::BoxCox) if self.lambda != 0.0 => {
                let (lambda, reciprocal) = (self.lambda, 1.0 / self.lambda);
                each!(values, |z| ln_1p(lambda * z) * reciprocal)
            }
            Some(Family::YeoJohnson) => each!(&self.invert(values), |y| ln_1p(y.abs()).copysign(y)),
            _ => values.to_vec(),
        }
    }

    /// The inverse of [`Self::logs`].
    pub fn at_logs(&self, logs: &[f64]) -> Vec<f64> {
        match self.family {
            Some(Family::BoxCox) if self.lambda == 0.0 => logs.to_vec(),
            Some(Family::BoxCox) => {
                let lambda = self.lambda;
                each!(logs, |log| from_log(log, lambda))
            }
            Some(Family::YeoJohnson) => self.apply(&each!(logs, |log| exp_m1(log.abs()).copysign(log))),
            None => logs.to_vec(),
        }
    }

    /// How fast `values` change with their `working` values.
    pub fn inverse_slopes(&self, values: &[f64], working: &[f64]) -> Vec<f64> {
        match self.family {
            None => vec![1.0; values.len()],
            Some(Family::BoxCox) => {
                zip(values, working, |y, z| if y == 0.0 { 0.0 } else { y / self.lambda.mul_add(z, 1.0) })
            }
            Some(Family::YeoJohnson) => {
                let unit = self.unit();
                values.iter().map(|&y| unit * (1.0 + y.abs()).powf(1.0 - self.power_for(y))).collect()
            }
        }
    }
}

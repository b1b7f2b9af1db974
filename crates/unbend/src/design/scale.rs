//! The Box-Cox and Yeo-Johnson transformations, on a working scale that keeps their digits.
//!
//! With y near 38,000 and λ = −4.5, (y^λ − 1)/λ is the same `f64` in every row. The engine therefore works with the
//! transformation of y over its centre, and converts only to print: `printed = unit × working + origin`.

use serde::{Deserialize, Serialize};

use crate::numeric::elementary::{exp, exp_m1, ln, ln_1p};
use crate::numeric::fused;
use crate::numeric::kernels::{each, map};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PowerFamily {
    BoxCox,
    /// Box-Cox of 1 + |y|, with the power 2 − λ and the sign reversed where y is negative.
    YeoJohnson,
}

impl PowerFamily {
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
    pub family: Option<PowerFamily>,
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

    pub fn power(family: PowerFamily, lambda: f64, centre: f64) -> Self {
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
    pub fn working_origin(&self) -> f64 {
        -self.centre.signum() * from_log(-self.centre.abs().ln(), self.power_for(self.centre))
    }

    /// The values as the coefficients know them.
    pub fn printed(&self, working: &[f64]) -> Vec<f64> {
        let (unit, origin) = (self.unit(), self.origin());
        map(working, |value| unit * value + origin)
    }

    /// The working values. Box-Cox gives NaN where y is not positive.
    pub fn apply(&self, values: &[f64]) -> Vec<f64> {
        let (scale, size, home) = (*self, self.centre.abs(), self.centre.signum());
        match self.family {
            None => values.to_vec(),
            Some(PowerFamily::BoxCox) => {
                self.at_logs(&each!(values, |y| ln(if y > 0.0 { y } else { f64::NAN } / size)))
            }
            Some(PowerFamily::YeoJohnson) => {
                let (unit, origin) = (self.unit(), self.origin());
                let logs =
                    each!(values, |y| ln_1p(if y * home >= 0.0 { (y.abs() + (1.0 - size)) / size } else { y.abs() }));
                each!(values, &logs, |y, log| {
                    let sign = if y * home >= 0.0 { home } else { -home };
                    let value = sign * from_log(log, scale.power_for(sign));
                    if sign == home { value } else { (value - origin) / unit }
                })
            }
        }
    }

    /// For Yeo-Johnson's working values, the sign of each y, and the logarithm of 1 + |y| over the centre. Values on
    /// the other side of zero from the centre are not divided by it.
    fn signs_and_logs(&self, values: &[f64]) -> [Vec<f64>; 2] {
        let (scale, home, unit, origin) = (*self, self.centre.signum(), self.unit(), self.origin());
        let signs = each!(values, |z| if home * (unit * z + origin) < 0.0 { -home } else { home });
        let logs = each!(values, &signs, |z, sign| {
            to_log(sign * if sign == home { z } else { unit * z + origin }, scale.power_for(sign))
        });
        [signs, logs]
    }

    /// The values whose working values these are. Those out of range go to the limit there.
    pub fn invert(&self, values: &[f64]) -> Vec<f64> {
        let (size, home) = (self.centre.abs(), self.centre.signum());
        match self.family {
            None => values.to_vec(),
            Some(PowerFamily::BoxCox) => each!(&self.logs(values), |log| size * exp(log)),
            Some(PowerFamily::YeoJohnson) => {
                let [signs, logs] = self.signs_and_logs(values);
                each!(&signs, &logs, |sign, log| {
                    let size = if sign == home { size } else { 1.0 };
                    sign * fused(size, exp_m1(log), size - 1.0)
                })
            }
        }
    }

    /// The logarithms that working values stand for, which compare across powers.
    pub fn logs(&self, values: &[f64]) -> Vec<f64> {
        let (lambda, reciprocal) = (self.lambda, 1.0 / self.lambda);
        match self.family {
            Some(PowerFamily::BoxCox) if lambda != 0.0 => each!(values, |z| ln_1p(lambda * z) * reciprocal),
            Some(PowerFamily::YeoJohnson) => {
                let ([signs, logs], home, centre) =
                    (self.signs_and_logs(values), self.centre.signum(), self.centre.abs().ln());
                each!(&signs, &logs, |sign, log| sign * if sign == home { log + centre } else { log })
            }
            _ => values.to_vec(),
        }
    }

    /// The inverse of [`Self::logs`].
    pub fn at_logs(&self, logs: &[f64]) -> Vec<f64> {
        let lambda = self.lambda;
        match self.family {
            Some(PowerFamily::BoxCox) if lambda != 0.0 => each!(logs, |log| from_log(log, lambda)),
            Some(PowerFamily::YeoJohnson) => self.apply(&each!(logs, |log| exp_m1(log.abs()).copysign(log))),
            _ => logs.to_vec(),
        }
    }

    /// How fast `values` change with their `working` values.
    pub fn inverse_slopes(&self, values: &[f64], working: &[f64]) -> Vec<f64> {
        let (scale, lambda, unit) = (*self, self.lambda, self.unit());
        match self.family {
            None => vec![1.0; values.len()],
            Some(PowerFamily::BoxCox) => {
                each!(values, working, |y, z| y / if y == 0.0 { 1.0 } else { fused(lambda, z, 1.0) })
            }
            Some(PowerFamily::YeoJohnson) => each!(values, |y| unit * exp(ln_1p(y.abs()) * (1.0 - scale.power_for(y)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yeo_johnson_is_undone_on_both_sides_of_zero_for_any_centre() {
        let values = [-40.0, -0.3, 0.0, 0.7, 90.0];
        for (lambda, centre) in [(0.0, 1.0), (0.5, 12.0), (2.0, -5.0), (-1.0, 3.0), (3.0, -2.0)] {
            let scale = Scale::power(PowerFamily::YeoJohnson, lambda, centre);
            let working = scale.apply(&values);
            let (back, logs, printed) = (scale.invert(&working), scale.logs(&working), scale.printed(&working));
            for (row, &y) in values.iter().enumerate() {
                let (power, log) = (if y < 0.0 { 2.0 - lambda } else { lambda }, y.abs().ln_1p());
                let defined = y.signum() * if power == 0.0 { log } else { (power * log).exp_m1() / power };
                let errors =
                    [back[row] - y, logs[row] - log * y.signum(), (printed[row] - defined) / (1.0 + defined.abs())];
                assert!(errors.iter().all(|error| error.abs() < 1e-10), "{lambda} {centre} {y}");
            }
        }
    }
}

//! The link of a generalised model: the scale on which its mean is linear.

use serde::{Deserialize, Serialize};

use super::{Function, Node, Scale};
use crate::formula::{Expr, Operator};
use crate::numeric::distributions::normal_cdf;
use crate::numeric::elementary::{exp, exp_m1};
use crate::numeric::kernels::{each, extent, map, product};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Link {
    Log,
    Identity,
    Sqrt,
    Inverse,
    /// (μ^λ − 1)/λ, whose power the response's [`Scale`] holds.
    BoxCox,
    Logit,
    Probit,
    Cloglog,
}

/// The means of some rows.
pub struct Linked {
    pub means: Vec<f64>,
    /// Their derivatives by the fits.
    pub slopes: Vec<f64>,
    /// For probabilities, 1 less each, which keeps its digits where the mean is near 1. Other means have none.
    pub complements: Vec<f64>,
    /// How far the logarithm of each mean, or of its complement, lies under that of the nearest one that is held. It
    /// is empty where no fit is so far out.
    pub shortfalls: Vec<f64>,
}

/// No mean that only tends to an end of its range comes nearer than e to this power, so that its square is not zero.
const NEAREST: f64 = -345.0;

/// The probit of about that.
const NEAREST_PROBIT: f64 = 26.0;

impl Link {
    pub fn name(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Identity => "identity",
            Self::Sqrt => "sqrt",
            Self::Inverse => "inverse",
            Self::BoxCox => "boxcox",
            Self::Logit => "logit",
            Self::Probit => "probit",
            Self::Cloglog => "cloglog",
        }
    }

    /// The power of the mean that it is, if it is a fixed one.
    pub fn power(self) -> Option<f64> {
        match self {
            Self::Log => Some(0.0),
            Self::Identity => Some(1.0),
            Self::Sqrt => Some(0.5),
            Self::Inverse => Some(-1.0),
            _ => None,
        }
    }

    /// The link before any Box-Cox power: as a function of the first input, and as it is written of `mean`.
    pub(super) fn fixed_part(self, mean: Expr) -> (Node, Expr) {
        let call = |function| Node::Function(function, Box::new(Node::Column(0)));
        let node = match self {
            Self::Identity | Self::BoxCox => return (Node::Column(0), mean),
            Self::Inverse => {
                return (Node::binary(Operator::Over, Node::Constant(1.0), Node::Column(0)), mean.simply_raised(-1.0));
            }
            Self::Log => call(Function::Log),
            Self::Sqrt => call(Function::Sqrt),
            Self::Logit => call(Function::Logit),
            Self::Probit => call(Function::Probit),
            Self::Cloglog => call(Function::Cloglog),
        };
        (node, Expr::call(self.name(), [mean]))
    }

    /// The means at these working `fits`. A fit beyond the link's range gives the limit there: 0, or infinity.
    pub fn means(self, scale: &Scale, fits: &[f64]) -> Linked {
        let positive = || map(fits, |fit| if fit < 0.0 { 0.0 } else { fit });
        let (means, slopes, complements) = match self {
            Self::Log => {
                let means = each!(fits, |fit| exp(if fit < NEAREST { NEAREST } else { fit }));
                (means.clone(), means, Vec::new())
            }
            Self::Identity => (positive(), vec![1.0; fits.len()], Vec::new()),
            Self::Sqrt => (map(&positive(), |fit| fit * fit), map(fits, |fit| 2.0 * fit), Vec::new()),
            Self::Inverse => (map(&positive(), f64::recip), map(fits, |fit| -1.0 / (fit * fit)), Vec::new()),
            Self::BoxCox => {
                let means = scale.invert(fits);
                (means.clone(), scale.inverse_slopes(&means, fits), Vec::new())
            }
            Self::Logit => {
                let odds = each!(fits, |fit| exp(fit.clamp(NEAREST, -NEAREST)));
                let complements = map(&odds, |odds| 1.0 / (1.0 + odds));
                let means = product(&odds, &complements);
                (means.clone(), product(&means, &complements), complements)
            }
            Self::Probit => {
                let fits = map(fits, |fit| fit.clamp(-NEAREST_PROBIT, NEAREST_PROBIT));
                let tails = map(&fits, |fit| normal_cdf(-fit.abs()));
                let side =
                    |sign: f64| each!(&fits, &tails, |fit, tail| if sign * fit < 0.0 { tail } else { 1.0 - tail });
                (side(1.0), each!(&fits, |fit| exp(-0.5 * fit * fit) / std::f64::consts::TAU.sqrt()), side(-1.0))
            }
            Self::Cloglog => {
                let hazards = each!(fits, |fit| exp(fit.clamp(NEAREST, (-NEAREST).ln())));
                let complements = each!(&hazards, |hazard| exp(-hazard));
                (each!(&hazards, |hazard| -exp_m1(-hazard)), product(&hazards, &complements), complements)
            }
        };
        let mut linked = Linked { means, slopes, complements, shortfalls: Vec::new() };
        let range = extent(fits);
        if [range.low, range.high].iter().any(|&fit| self.beyond(fit).0 > 0.0) {
            linked.shortfalls = fits.iter().map(|&fit| self.beyond(fit).0).collect();
            linked.slopes.iter_mut().zip(fits).for_each(|(slope, &fit)| *slope *= self.beyond(fit).1);
        }
        linked
    }

    /// A fit's shortfall, and how many times steeper the logarithm is there than at the nearest mean. With these a
    /// response that lies far against its fit keeps its true deviance and score.
    fn beyond(self, fit: f64) -> (f64, f64) {
        // Minus the logarithm of the normal tail, up to a constant, and its slope.
        let tail = |z: f64| {
            let series = 1.0 - (1.0 - (3.0 - 15.0 / (z * z)) / (z * z)) / (z * z);
            (0.5 * z * z + (z / series).ln(), z / series)
        };
        match self {
            Self::Log | Self::Logit | Self::Cloglog if fit < NEAREST => (NEAREST - fit, 1.0),
            Self::Logit if fit > -NEAREST => (fit + NEAREST, 1.0),
            Self::Cloglog if fit > (-NEAREST).ln() => (fit.min(100.0).exp() + NEAREST, fit.min(100.0).exp() / -NEAREST),
            Self::Probit if fit.abs() > NEAREST_PROBIT => {
                let (own, nearest) = (tail(fit.abs()), tail(NEAREST_PROBIT));
                (own.0 - nearest.0, own.1 / nearest.1)
            }
            _ => (0.0, 1.0),
        }
    }
}

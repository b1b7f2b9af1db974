//! Differentiating an expression, for the Jacobian of a transformed response.

use super::{Function, Node, PowerFamily};
use crate::formula::Operator;

impl Node {
    /// The derivative by the first input, or `None` for a step function.
    pub fn derivative(&self) -> Option<Self> {
        use Operator::{Over, Power, Times};
        let (number, binary) = (Self::Constant, Self::binary);
        let times = |a: Self, b: Self| if b == number(1.0) { a } else { binary(Times, a, b) };
        let sum = |a: Self, subtracted, b: Self| Self::Sum(vec![(false, a), (subtracted, b)]);
        let sign = |x: Self| sum(number(1.0), true, times(number(2.0), binary(Operator::Less, x, number(0.0))));
        let call = |function, of: &Self| Self::Function(function, Box::new(of.clone()));
        Some(match self {
            Self::Constant(_) => number(0.0),
            Self::Column(_) => number(1.0),
            Self::Sum(parts) => {
                Self::Sum(parts.iter().map(|(minus, part)| Some((*minus, part.derivative()?))).collect::<Option<_>>()?)
            }
            Self::Binary(operator, a, b) => {
                let (da, db, a, b) = (a.derivative()?, b.derivative()?, (**a).clone(), (**b).clone());
                match (operator, b.constant()) {
                    (Times, _) => sum(times(b, da), false, times(a, db)),
                    (Over, _) => binary(Over, sum(da, true, times(self.clone(), db)), b),
                    (Power, Some(power)) => times(times(a.raised(power - 1.0), number(power)), da),
                    (Power, None) => times(
                        self.clone(),
                        sum(times(call(Function::Log, &a), db), false, binary(Over, times(b, da), a)),
                    ),
                    _ => return None,
                }
            }
            Self::Function(function, of) => {
                let x = (**of).clone();
                let reciprocal = match function {
                    Function::Log => x,
                    Function::Log10 => times(x, number(std::f64::consts::LN_10)),
                    Function::Log2 => times(x, number(std::f64::consts::LN_2)),
                    Function::Log1p => sum(x, false, number(1.0)),
                    Function::Exp => return Some(times(self.clone(), of.derivative()?)),
                    Function::Sqrt => times(self.clone(), number(2.0)),
                    Function::Abs => sign(x),
                    Function::Asin => call(Function::Sqrt, &sum(number(1.0), true, x.raised(2.0))),
                    Function::Asinh => call(Function::Sqrt, &sum(number(1.0), false, x.raised(2.0))),
                    Function::Sin => return Some(times(call(Function::Cos, &x), of.derivative()?)),
                    Function::Cos => {
                        return Some(times(times(call(Function::Sin, &x), number(-1.0)), of.derivative()?));
                    }
                    Function::Logit => times(x.clone(), sum(number(1.0), true, x)),
                    Function::Probit => times(
                        call(Function::Exp, &times(self.clone().raised(2.0), number(-0.5))),
                        number(std::f64::consts::TAU.sqrt().recip()),
                    ),
                    Function::Cloglog => times(call(Function::Exp, self), sum(number(1.0), true, x)),
                };
                binary(Over, of.derivative()?, reciprocal)
            }
            Self::Power(power, of) if power.family == PowerFamily::BoxCox => {
                times((**of).clone().raised(power.fixed - 1.0), of.derivative()?)
            }
            Self::Power(power, of) => {
                let base = sum(call(Function::Abs, of), false, number(1.0));
                times(binary(Power, base, times(sign((**of).clone()), number(power.fixed - 1.0))), of.derivative()?)
            }
            Self::Standardised(standardisation, of) => {
                let at = |x| Self::Standardised(*standardisation, Box::new(x));
                times(sum(at(number(1.0)), true, at(number(0.0))), of.derivative()?)
            }
            _ => return None,
        })
    }
}

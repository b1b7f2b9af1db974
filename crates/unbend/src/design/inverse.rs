//! Undoing the fixed part of a response's transformation.

use serde::{Deserialize, Serialize};

use super::node::Function;
use super::{Constants, Node, Scale};
use crate::formula::Operator;
use crate::numeric::Extent;
use crate::numeric::kernels::{map, zip};

/// The inverse of a function on the branch that holds the data. Values out of range go to the limit there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inverse {
    /// From the innermost to the outermost.
    steps: Vec<Inversion>,
    increasing: bool,
}

/// The coefficients of (a x + b) / (c x + d).
type Ratio = [f64; 4];

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Inversion {
    /// With the side of the pole that the data lie on.
    Ratio(Ratio, f64),
    /// With the data's sign, or 0 for an odd power, which has one branch.
    Power(f64, f64),
    /// With the logarithm of the base.
    Exponential(f64),
    /// With the sign that `abs` took away.
    Function(Function, f64),
    Scale(Scale),
    /// Any other function, by bisection over the span where it is monotone.
    Search(Node, Constants, Extent),
}

impl Inverse {
    /// The inverse of `node`, a function of its first input, or `None` if it is not monotone over `data`.
    pub fn of(node: &Node, constants: &Constants, data: Extent) -> Option<Self> {
        let mut steps = Vec::new();
        add_steps(node, constants, data, &mut steps)?;
        let ends = node.at(&[data.low, data.high], constants);
        Some(Self { steps, increasing: ends[0] <= ends[1] })
    }

    pub fn apply(&self, values: Vec<f64>) -> Vec<f64> {
        self.steps.iter().rev().fold(values, |values, step| step.invert(&values))
    }

    pub fn is_increasing(&self) -> bool {
        self.increasing
    }

    /// Whether the function is a straight line.
    pub fn is_linear(&self) -> bool {
        self.steps.iter().all(|step| matches!(step, Inversion::Ratio([_, _, 0.0, _], _)))
    }
}

fn add_steps(node: &Node, constants: &Constants, data: Extent, steps: &mut Vec<Inversion>) -> Option<()> {
    if matches!(node, Node::Column(_)) {
        return Some(());
    }
    let varying: Vec<_> = node.children().into_iter().filter(|child| child.constant().is_none()).collect();
    let is_searched = varying.len() > 1 || matches!(node, Node::Function(Function::Sin | Function::Cos, _));
    let inner = match varying[..] {
        [only] if !is_searched => only,
        _ => &Node::Column(0),
    };
    add_steps(inner, constants, data, steps)?;
    let ends = inner.at(&[data.low, data.high], constants);
    let side_of = |point: f64| match (ends[0].min(ends[1]) >= point, ends[0].max(ends[1]) <= point) {
        (true, _) => Some(1.0),
        (_, true) => Some(-1.0),
        _ => None,
    };
    steps.push(match (ratio(node, inner, constants), node) {
        (Some([a, b, c, d]), _) if a * d == b * c => return None,
        (Some(ratio @ [_, _, c, d]), _) => Inversion::Ratio(ratio, if c == 0.0 { 1.0 } else { side_of(-d / c)? }),
        (_, Node::Function(Function::Abs, _)) => Inversion::Function(Function::Abs, side_of(0.0)?),
        (_, Node::Function(function, _)) if !is_searched => Inversion::Function(*function, 1.0),
        (_, Node::Power(power, _)) => Inversion::Scale(power.scale(constants)),
        (_, Node::Binary(Operator::Power, base, exponent)) if varying.len() == 1 => {
            match (base.constant(), exponent.constant()) {
                (Some(base), _) if base > 0.0 && base != 1.0 => Inversion::Exponential(base.ln()),
                (_, Some(power)) if power % 2.0 == 1.0 => Inversion::Power(power, 0.0),
                (_, Some(power)) if power != 0.0 => Inversion::Power(power, side_of(0.0)?),
                _ => return None,
            }
        }
        _ if is_searched => Inversion::Search(node.clone(), constants.clone(), monotone_span(node, constants, data)?),
        _ => return None,
    });
    Some(())
}

/// `node` as a ratio of two straight lines in `inner`, if it is one.
fn ratio(node: &Node, inner: &Node, constants: &Constants) -> Option<Ratio> {
    let line = |node| ratio(node, inner, constants).filter(|ratio| ratio[2] == 0.0).map(|[a, b, _, d]| (a / d, b / d));
    match node {
        _ if node == inner => Some([1.0, 0.0, 0.0, 1.0]),
        Node::Constant(value) => Some([0.0, *value, 0.0, 1.0]),
        Node::Sum(parts) => parts.iter().try_fold([0.0, 0.0, 0.0, 1.0], |[a, b, c, d], (subtracted, part)| {
            let ((slope, level), sign) = (line(part)?, if *subtracted { -1.0 } else { 1.0 });
            Some([a + sign * slope, b + sign * level, c, d])
        }),
        Node::Binary(Operator::Times, left, right) => {
            let ((a, b), (c, d)) = (line(left)?, line(right)?);
            (a * c == 0.0).then_some([a * d + b * c, b * d, 0.0, 1.0])
        }
        Node::Binary(Operator::Over, left, right) => line(left).zip(line(right)).map(|((a, b), (c, d))| [a, b, c, d]),
        Node::Standardised(standardisation, of) => line(of).map(|(a, b)| {
            [
                a,
                b - constants.standardisations[*standardisation][0],
                0.0,
                constants.standardisations[*standardisation][1],
            ]
        }),
        _ => None,
    }
}

/// Numbers in the order of their values, so that bisecting them takes 64 steps over any span.
fn rank(value: f64) -> i64 {
    let bits = value.to_bits() as i64;
    if bits < 0 { i64::MIN.wrapping_sub(bits) } else { bits }
}

fn halfway(a: f64, b: f64) -> f64 {
    let rank = rank(a).midpoint(rank(b));
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}

const FAR: f64 = 1e100;

/// The widest span around `data` over which `node` is defined and monotone.
fn monotone_span(node: &Node, constants: &Constants, data: Extent) -> Option<Extent> {
    let slope = node.derivative()?;
    let direction = slope.at(&[data.along(0.5)], constants)[0].signum();
    let sound = |x: f64| node.at(&[x], constants)[0].is_finite() && slope.at(&[x], constants)[0] * direction >= 0.0;
    let values = node.at(&(0..=1024).map(|step| data.along(f64::from(step) / 1024.0)).collect::<Vec<_>>(), constants);
    if !values.is_sorted_by(|a, b| (b - a) * direction >= 0.0) {
        return None;
    }
    let reach = |mut inside: f64, mut step: f64| {
        while sound(inside + step) && inside.abs() < FAR && step != 0.0 {
            (inside, step) = (inside + step, 1.5 * step);
        }
        let bisect = |(inside, outside), _| {
            Some(halfway(inside, outside)).map(|x| if sound(x) { (x, outside) } else { (inside, x) })
        };
        (0..64).try_fold((inside, inside + step), bisect).map_or(inside, |(inside, _)| inside)
    };
    Some(Extent { low: reach(data.low, -data.width() / 256.0), high: reach(data.high, data.width() / 256.0) })
}

impl Inversion {
    fn invert(&self, values: &[f64]) -> Vec<f64> {
        match *self {
            Self::Ratio([a, b, 0.0, d], _) => map(values, |z| (d * z - b) / a),
            Self::Ratio([a, b, c, d], side) => map(values, |z| {
                let from_pole = (b * c - a * d) / (c * (c * z - a));
                match from_pole * side < 0.0 || from_pole.is_infinite() {
                    true => side * f64::INFINITY,
                    false if z.is_infinite() => -d / c,
                    false => (d * z - b) / (a - c * z),
                }
            }),
            Self::Power(power, 0.0) => zip(&raised(&map(values, f64::abs), 1.0 / power), values, f64::copysign),
            Self::Power(-1.0, side) => map(values, |z| side / (z * side).clamp(0.0, f64::INFINITY).abs()),
            Self::Power(power, side) => {
                let sign = side.powf(power);
                map(&raised(&map(values, |z| (z * sign).clamp(0.0, f64::INFINITY).abs()), 1.0 / power), |root| {
                    side * root
                })
            }
            Self::Exponential(log_base) => map(&Function::Exp.invert(values), |log| log / log_base),
            Self::Function(function, 1.0) => function.invert(values),
            Self::Function(function, sign) => map(&function.invert(values), |x| sign * x),
            Self::Scale(scale) => scale.invert(values),
            Self::Search(ref node, ref constants, span) => {
                let ends = node.at(&[span.low, span.high], constants);
                let (mut low, mut high) = (vec![span.low; values.len()], vec![span.high; values.len()]);
                for _ in 0..64 {
                    let middle: Vec<_> = low.iter().zip(&high).map(|(&low, &high)| halfway(low, high)).collect();
                    for (row, value) in node.at(&middle, constants).into_iter().enumerate() {
                        (if (value < values[row]) == (ends[0] < ends[1]) { &mut low } else { &mut high })[row] =
                            middle[row];
                    }
                }
                let finished = |(x, z): (f64, &f64)| match x.abs() {
                    _ if z.is_nan() => f64::NAN,
                    FAR.. => x * f64::INFINITY,
                    ..1e-300 => 0.0,
                    _ => x,
                };
                low.into_iter().zip(values).map(finished).collect()
            }
        }
    }
}

/// Values that are not negative, to a power. Smearing takes very many of them, so the simple powers are spared `powf`.
fn raised(values: &[f64], power: f64) -> Vec<f64> {
    match power {
        2.0 => map(values, |value| value * value),
        3.0 => map(values, |value| value * value * value),
        -2.0 => map(values, |value| 1.0 / (value * value)),
        0.5 => map(values, f64::sqrt),
        _ => map(values, |value| value.powf(power)),
    }
}

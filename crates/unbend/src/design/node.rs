//! Expressions that are ready to be evaluated on a block.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{PowerFamily, Scale, Spline};
use crate::data::{Block, Column, Dictionary, year_and_month};
use crate::formula::Operator;
use crate::numeric::distributions::{normal_cdf, normal_quantile};
use crate::numeric::kernels::{each, map, zip};
use crate::numeric::{Real, elementary};

/// A number for each row. Truth is 1 or 0, and NaN is undefined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Node {
    Constant(f64),
    /// The input with this index.
    Column(usize),
    /// Whether an input's label stands in this relation to any of the texts, which are sorted.
    TextTest(usize, Operator, Vec<String>),
    /// Whether an input's level, as a number with all its digits, stands in this relation to the number that is
    /// spelled.
    NumeralTest(usize, Operator, String),
    SameText(usize, usize),
    /// The year of a number of days since 1970-01-01.
    Year(Box<Node>),
    Month(Box<Node>),
    Not(Box<Node>),
    /// Each part with whether it is subtracted.
    Sum(Vec<(bool, Node)>),
    Binary(Operator, Box<Node>, Box<Node>),
    Among(Box<Node>, Vec<f64>),
    Function(Function, Box<Node>),
    Power(Power, Box<Node>),
    /// Less the centre and over the spread that the standardisation with this index learned.
    Standardised(usize, Box<Node>),
    Orthogonal {
        standardisation: usize,
        degree: usize,
        of: Box<Node>,
    },
    /// A column, counted from 1, of the natural spline that the standardisation with this index learned.
    Spline {
        standardisation: usize,
        column: usize,
        of: Box<Node>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Function {
    Log,
    Log10,
    Log2,
    Log1p,
    Exp,
    Sqrt,
    Abs,
    Asin,
    Asinh,
    Sin,
    Cos,
    Logit,
    Probit,
    Cloglog,
}

/// A Box-Cox or Yeo-Johnson transformation inside an expression.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Power {
    pub family: PowerFamily,
    /// The power, unless it is estimated.
    pub fixed: f64,
    /// Its index among [`Constants::powers`], if it is estimated.
    pub estimated: Option<usize>,
    /// The standardisation that learns the mean logarithm, if the values are first divided by their geometric mean.
    pub centre: Option<usize>,
}

/// What a design has learned from its rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Constants {
    #[serde(alias = "lessons")]
    pub standardisations: Vec<Vec<f64>>,
    pub powers: Vec<f64>,
}

impl Power {
    pub fn scale(&self, constants: &Constants) -> Scale {
        let lambda = self.estimated.map_or(self.fixed, |index| constants.powers[index]);
        Scale::power(
            self.family,
            lambda,
            self.centre.map_or(1.0, |standardisation| constants.standardisations[standardisation][0].exp()),
        )
    }
}

/// A wave's `value` is 0 where it is no more than the rounding of its `angle`. Otherwise sin(2πt) at whole t would be a
/// column of noise.
fn without_rounding(value: f64, angle: f64) -> f64 {
    if value.abs() < 4.0 * f64::EPSILON * angle.abs() { 0.0 } else { value }
}

impl Function {
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Log => x.ln(),
            Self::Log10 => x.log10(),
            Self::Log2 => x.log2(),
            Self::Log1p => x.ln_1p(),
            Self::Exp => x.exp(),
            Self::Sqrt => x.sqrt(),
            Self::Abs => x.abs(),
            Self::Asin => x.asin(),
            Self::Asinh => x.asinh(),
            Self::Sin => without_rounding(x.sin(), x),
            Self::Cos => without_rounding(x.cos(), x),
            Self::Logit => (x / (1.0 - x)).ln(),
            Self::Probit => normal_quantile(x),
            Self::Cloglog => (-(-x).ln_1p()).ln(),
        }
    }

    /// The inverse on the side where the argument is not negative. Values out of range go to the nearest limit. A wave
    /// has none.
    pub fn invert(self, values: &[f64]) -> Vec<f64> {
        use std::f64::consts::{FRAC_PI_2, LN_2, LN_10};
        match self {
            Self::Log => each!(values, |z| elementary::exp(z)),
            Self::Log10 => each!(values, |z| elementary::exp(z * LN_10)),
            Self::Log2 => each!(values, |z| elementary::exp(z * LN_2)),
            Self::Log1p => each!(values, |z| elementary::exp_m1(z)),
            Self::Exp => map(values, |z| z.clamp(0.0, f64::INFINITY).ln()),
            Self::Sqrt => map(values, |z| z.clamp(0.0, f64::INFINITY).powi(2)),
            Self::Abs => map(values, |z| z.clamp(0.0, f64::INFINITY)),
            Self::Asin => map(values, |z| z.clamp(-FRAC_PI_2, FRAC_PI_2).sin()),
            Self::Asinh => map(values, f64::sinh),
            Self::Sin | Self::Cos => vec![f64::NAN; values.len()],
            Self::Logit => each!(values, |z| 1.0 / (1.0 + elementary::exp(-z))),
            Self::Probit => map(values, normal_cdf),
            Self::Cloglog => each!(values, |z| -elementary::exp_m1(-elementary::exp(z))),
        }
    }
}

impl Node {
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new(left), Box::new(right))
    }

    pub fn raised(self, power: f64) -> Self {
        if power == 1.0 { self } else { Self::binary(Operator::Power, self, Self::Constant(power)) }
    }

    /// What it is the logarithm of, to any base, if it is one.
    pub fn logged(&self) -> Option<&Self> {
        if let Self::Function(Function::Log | Function::Log10 | Function::Log2, of) = self { Some(of) } else { None }
    }

    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_) | Self::Column(_) | Self::TextTest(..) | Self::NumeralTest(..) | Self::SameText(..) => {
                Vec::new()
            }
            Self::Year(of) | Self::Month(of) => vec![of],
            Self::Sum(parts) => parts.iter().map(|(_, part)| part).collect(),
            Self::Binary(_, left, right) => vec![left, right],
            Self::Not(of) | Self::Among(of, _) | Self::Function(_, of) | Self::Power(_, of) => vec![of],
            Self::Standardised(_, of) | Self::Orthogonal { of, .. } | Self::Spline { of, .. } => vec![of],
        }
    }

    /// The inputs that it reads, in order, some perhaps twice.
    pub fn inputs(&self) -> Vec<usize> {
        match *self {
            Self::Column(input) | Self::TextTest(input, ..) | Self::NumeralTest(input, ..) => vec![input],
            Self::SameText(a, b) => vec![a, b],
            _ => self.children().into_iter().flat_map(Self::inputs).collect(),
        }
    }

    /// The inputs whose labels it compares by alphabetical order.
    pub fn ranked_texts(&self) -> Vec<usize> {
        match *self {
            Self::TextTest(input, Operator::Less | Operator::AtMost | Operator::Greater | Operator::AtLeast, _) => {
                vec![input]
            }
            _ => self.children().into_iter().flat_map(Self::ranked_texts).collect(),
        }
    }

    /// Its value, if it reads no column.
    pub fn constant(&self) -> Option<f64> {
        if let Self::Constant(value) = self { Some(*value) } else { None }
    }

    /// Evaluates a function of the first input alone.
    pub fn at(&self, values: &[f64], constants: &Constants) -> Vec<f64> {
        let block = Block { rows: vec![0; values.len()].into(), columns: vec![Column::Numbers(values.into())] };
        self.evaluate::<f64>(&block, constants).into_owned()
    }

    /// Sums, products, quotients and whole powers are formed in `T`; other functions in `f64`.
    pub fn evaluate<'a, T: Real>(&self, block: &'a Block<'_>, constants: &Constants) -> Cow<'a, [T]> {
        let of = |node: &Self| node.evaluate::<T>(block, constants);
        let rows = 0..block.len();
        let values = match self {
            Self::Column(input) => return T::widen(block.columns[*input].numbers().into()),
            Self::Constant(value) => vec![T::of(*value); block.len()],
            Self::TextTest(input, operator, texts) => test_levels(&block.columns[*input], |label| {
                Some(match operator {
                    Operator::In => texts.binary_search_by(|text| text.as_str().cmp(label)).is_ok(),
                    _ => texts.iter().any(|text| compare(*operator, label, text.as_str())),
                })
            }),
            Self::NumeralTest(input, operator, numeral) => {
                test_levels(&block.columns[*input], |label| compare_numerals(*operator, label, numeral))
            }
            Self::Year(days) => of(days).iter().map(|days| T::of(year_and_month(days.rounded())[0])).collect(),
            Self::Month(days) => of(days).iter().map(|days| T::of(year_and_month(days.rounded())[1])).collect(),
            Self::SameText(a, b) => {
                let same = |row| block.columns[*a].level(row).zip(block.columns[*b].level(row)).map(|(a, b)| a == b);
                rows.map(|row| truth(same(row))).collect()
            }
            Self::Not(node) => map(&of(node), |x| truth(known(x).map(|x| x == 0.0))),
            Self::Among(node, values) => map(&of(node), |x| truth(known(x).map(|x| values.contains(&x)))),
            Self::Sum(parts) => {
                parts.iter().fold(vec![T::ZERO; block.len()], |sum, (subtracted, part)| match subtracted {
                    true => zip(&sum, &of(part), |sum, x| sum - x),
                    false => zip(&sum, &of(part), |sum, x| sum + x),
                })
            }
            Self::Binary(Operator::Power, base, exponent)
                if exponent.constant().is_some_and(|k| k.fract() == 0.0 && k.abs() <= 64.0) =>
            {
                whole_power(&of(base), exponent.constant().unwrap_or_default() as i32)
            }
            Self::Binary(operator, left, right) => combine(*operator, &of(left), &of(right)),
            Self::Function(Function::Abs, node) => map(&of(node), |x| if x.rounded() < 0.0 { -x } else { x }),
            Self::Function(Function::Sqrt, node) => map(&of(node), |x| T::of(x.rounded().sqrt())),
            Self::Function(Function::Log, node) => each!(&of(node), |x| T::of(elementary::ln(x.rounded()))),
            Self::Function(function, node) => of(node).iter().map(|x| T::of(function.apply(x.rounded()))).collect(),
            Self::Power(power, node) => return T::widen(power.scale(constants).apply(&T::round_all(of(node))).into()),
            Self::Standardised(standardisation, node) => {
                let [centre, spread] = [0, 1].map(|index| T::of(constants.standardisations[*standardisation][index]));
                let reciprocal = T::ONE / spread;
                map(&of(node), |x| (x - centre) * reciprocal)
            }
            Self::Spline { standardisation, column, of: node } => {
                let values =
                    Spline::of(&constants.standardisations[*standardisation]).column(*column, &T::round_all(of(node)));
                return T::widen(values.into());
            }
            Self::Orthogonal { standardisation, degree, of: node } => {
                orthogonal(&of(node), &constants.standardisations[*standardisation], *degree)
            }
        };
        values.into()
    }
}

/// `node` as a multiple of a power: the multiplier, the base and the power. A root or a reciprocal counts as one.
pub fn as_power(node: &Node) -> (f64, &Node, f64) {
    let (multiplier, (base, degree), sign) = match node {
        Node::Function(Function::Sqrt, base) => return (1.0, base, 0.5),
        Node::Binary(Operator::Over, top, bottom) if let Some(top) = top.constant() => (top, degree_of(bottom), -1.0),
        _ => (1.0, degree_of(node), 1.0),
    };
    (multiplier, base, sign * degree)
}

/// What `node` is a power of, and which power.
pub fn degree_of(node: &Node) -> (&Node, f64) {
    match node {
        Node::Binary(Operator::Power, base, power) => power.constant().map_or((node, 1.0), |power| (base, power)),
        Node::Orthogonal { degree, of, .. } => (of, *degree as f64),
        _ => (node, 1.0),
    }
}

#[inline(always)]
fn known<T: Real>(value: T) -> Option<f64> {
    Some(value.rounded()).filter(|value| !value.is_nan())
}

#[inline(always)]
fn truth<T: Real>(value: Option<bool>) -> T {
    T::of(value.map_or(f64::NAN, f64::from))
}

#[inline(always)]
pub(super) fn compare<V: PartialOrd + ?Sized>(operator: Operator, a: &V, b: &V) -> bool {
    match operator {
        Operator::Unequal => a != b,
        Operator::Less => a < b,
        Operator::AtMost => a <= b,
        Operator::Greater => a > b,
        Operator::AtLeast => a >= b,
        _ => a == b,
    }
}

fn combine<T: Real>(operator: Operator, left: &[T], right: &[T]) -> Vec<T> {
    match operator {
        Operator::Times => zip(left, right, |a, b| a * b),
        Operator::Over => zip(left, right, |a, b| a / b),
        Operator::Power => zip(left, right, |a, b| T::of(known(a).zip(known(b)).map_or(f64::NAN, |(a, b)| a.powf(b)))),
        // As in R, one side settles the answer even where the other is undefined.
        Operator::And | Operator::Or => zip(left, right, |a, b| {
            let (settling, sides) = (operator == Operator::Or, [a, b].map(|side| known(side).map(|side| side != 0.0)));
            truth(if sides.contains(&Some(settling)) { Some(settling) } else { sides[0].and(sides[1]) })
        }),
        _ => zip(left, right, |a, b| truth(known(a).zip(known(b)).map(|(a, b)| compare(operator, &a, &b)))),
    }
}

fn test_levels<T: Real>(column: &Column<'_>, holds: impl Fn(&str) -> Option<bool>) -> Vec<T> {
    let mut levels = Dictionary::default();
    let codes = levels.intern_column(column);
    let truths: Vec<T> = levels.labels().iter().map(|label| truth(holds(label))).collect();
    codes.into_iter().map(|code| truths.get(code as usize).copied().unwrap_or(truth(None))).collect()
}

/// Whole numbers are compared exactly. A label that is no number equals none, and is neither above nor below one.
fn compare_numerals(operator: Operator, label: &str, numeral: &str) -> Option<bool> {
    if let (Ok(a), Ok(b)) = (label.parse::<i128>(), numeral.parse::<i128>()) {
        return Some(compare(operator, &a, &b));
    }
    match (label.parse::<f64>(), numeral.parse::<f64>()) {
        (Ok(a), Ok(b)) => Some(compare(operator, &a, &b)),
        _ => matches!(operator, Operator::Equal | Operator::Unequal).then_some(operator == Operator::Unequal),
    }
}

fn whole_power<T: Real>(base: &[T], power: i32) -> Vec<T> {
    let raised = match power.abs() {
        0 => map(base, |x| if known(x).is_some() { T::ONE } else { x }),
        1 => base.to_vec(),
        2 => map(base, |x| x * x),
        even if even % 2 == 0 => map(&whole_power(base, even / 2), |x| x * x),
        odd => zip(&whole_power(base, odd - 1), base, |a, b| a * b),
    };
    if power < 0 { map(&raised, |x| T::ONE / x) } else { raised }
}

/// An orthonormal polynomial by its three-term recurrence: the constant's value, then a centre and a length a degree.
fn orthogonal<T: Real>(x: &[T], recurrence: &[f64], degree: usize) -> Vec<T> {
    let steps = recurrence[1..].as_chunks::<2>().0;
    map(x, |x| {
        let (mut earlier, mut current, mut last_length) = (T::ZERO, T::of(recurrence[0]), T::ZERO);
        for &[centre, length] in &steps[..degree] {
            (earlier, current) =
                (current, ((x - T::of(centre)) * current - last_length * earlier) * T::of(1.0 / length));
            last_length = T::of(length);
        }
        current
    })
}

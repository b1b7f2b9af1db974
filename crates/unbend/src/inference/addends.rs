//! The right side of an equation as a sum of plain terms, with every learned constant written in.

use foldhash::HashMap;

use crate::design::{Constants, Design, Function, Node, Power, PowerFamily, Spline};
use crate::fit::Regression;
use crate::formula::{Expr, Operator};
use crate::numeric::{Dd, Real};
use crate::words::number;

/// One factor of an addend.
#[derive(Clone)]
pub struct Piece {
    pub label: Expr,
    pub node: Node,
}

/// A coefficient, and what it multiplies.
pub struct Addend {
    pub coefficient: f64,
    pub pieces: Vec<Piece>,
}

/// Writes a fit's terms with its constants and powers to so many digits.
pub struct Writer<'a> {
    regression: &'a Regression,
    pub digits: usize,
    /// The learned constants, as they are printed.
    pub constants: Constants,
    /// Whether a predictor's power is written as x^α, and not as (x^α − 1)/α.
    plain_powers: bool,
}

/// `value` as it reads once printed.
pub fn rounded(value: f64, digits: usize) -> f64 {
    if digits >= 17 { value } else { number(value, digits).parse().unwrap_or(value) }
}

/// The logarithm of the base, if `node` is a logarithm.
pub fn log_base(node: &Node) -> Option<f64> {
    match node {
        Node::Function(Function::Log, _) => Some(1.0),
        Node::Function(Function::Log10, _) => Some(std::f64::consts::LN_10),
        Node::Function(Function::Log2, _) => Some(std::f64::consts::LN_2),
        _ => None,
    }
}

impl<'a> Writer<'a> {
    pub fn new(regression: &'a Regression, digits: usize, plain_powers: bool) -> Self {
        let all = |values: &Vec<f64>| values.iter().map(|&value| rounded(value, digits)).collect();
        let Constants { standardisations, powers } = &regression.design.constants;
        Self {
            regression,
            digits,
            constants: Constants { standardisations: standardisations.iter().map(all).collect(), powers: all(powers) },
            plain_powers,
        }
    }

    fn design(&self) -> &'a Design {
        &self.regression.design
    }

    /// A value less the centre and over the spread that a standardisation learned.
    fn standardised(&self, standardisation: usize) -> Expr {
        let [centre, spread] = [0, 1].map(|index| self.constants.standardisations[standardisation][index]);
        let of = self.spelled_out(self.design().standardisations[standardisation].label.subject());
        let centred = of.enclosed().plus(-centre).enclosed();
        if spread == 1.0 { centred } else { centred.over(spread.into()).enclosed() }
    }

    /// `label` with each call to `center` or `scale` written as arithmetic.
    fn spelled_out(&self, label: &Expr) -> Expr {
        label.replacing(&|part| {
            part.call_to(&["center", "scale"])?;
            self.design()
                .standardisations
                .iter()
                .position(|own| own.label == *part)
                .map(|index| self.standardised(index))
        })
    }

    /// A label as arithmetic that needs nothing but the columns.
    pub fn arithmetic(&self, label: &Expr) -> Expr {
        self.spelled_out(if label.call_to(&["I"]).is_some() { label.subject() } else { label })
    }

    /// One of a variable's columns, as the model has it, written as a sum of multiples of pieces and of 1.
    fn column(&self, label: &Expr, node: &Node) -> Vec<(f64, Option<Piece>)> {
        match node {
            Node::Power(power, of) if label.call_to(&["I"]).is_none() => {
                let (scale, printed) = (power.scale(&self.design().constants), power.scale(&self.constants).lambda);
                let is_plain = self.plain_powers && power.family == PowerFamily::BoxCox && scale.lambda != 0.0;
                let label = transformed(
                    power.family,
                    self.arithmetic(label.subject()),
                    rounded(printed, self.digits),
                    is_plain,
                );
                let (fixed, of) = (rounded(printed, self.digits), of.clone());
                match is_plain {
                    true => {
                        let piece =
                            Piece { label, node: Node::Binary(Operator::Power, of, Box::new(Node::Constant(fixed))) };
                        vec![(1.0 / (scale.lambda * scale.unit()), Some(piece)), (-1.0 / scale.lambda, None)]
                    }
                    false => {
                        let piece = Piece {
                            label,
                            node: Node::Power(Power { fixed, estimated: None, centre: None, ..*power }, of),
                        };
                        vec![(1.0 / scale.unit(), Some(piece)), (-scale.working_origin(), None)]
                    }
                }
            }
            Node::Orthogonal { standardisation, degree, of } => {
                let Node::Standardised(standard, _) = **of else { return Vec::new() };
                let piece = |power: usize| {
                    let label = if power > 1 {
                        self.standardised(standard).raised(power as f64)
                    } else {
                        self.standardised(standard)
                    };
                    (power > 0).then(|| Piece { label, node: (**of).clone().raised(power as f64) })
                };
                power_coefficients(&self.design().constants.standardisations[*standardisation], *degree)
                    .into_iter()
                    .zip((0..).map(piece))
                    .collect()
            }
            Node::Spline { standardisation, column, of } => {
                let spline = Spline::of(&self.design().constants.standardisations[*standardisation]);
                let (([value, slope], powers), x) =
                    (spline.truncated_powers(*column), self.arithmetic(label.subject()).enclosed());
                let piece = |(knot, power, multiple): (usize, usize, f64)| {
                    let knot = rounded(spline.knots[knot], self.digits);
                    let past = Node::Sum(vec![(false, (**of).clone()), (true, Node::Constant(knot))]);
                    let node = Node::binary(
                        Operator::Times,
                        Node::binary(Operator::Greater, past.clone(), Node::Constant(0.0)),
                        past,
                    )
                    .raised(power as f64);
                    let label = Expr::call("max", [x.bare().clone().plus(-knot), 0.0.into()]);
                    (multiple, Some(Piece { label: if power > 1 { label.raised(power as f64) } else { label }, node }))
                };
                let line = [
                    (value - slope * spline.knots[0], None),
                    (slope, Some(Piece { label: x.clone(), node: (**of).clone() })),
                ];
                line.into_iter().chain(powers.into_iter().map(piece)).collect()
            }
            Node::Binary(Operator::Power, ..) => {
                vec![(1.0, Some(Piece { label: self.arithmetic(label), node: node.clone() }))]
            }
            _ => vec![(1.0, Some(Piece { label: self.arithmetic(label).enclosed(), node: node.clone() }))],
        }
    }

    /// The addends, from the constant on, of `origin + unit × working fit + offset_unit × offsets` for rows with the
    /// given level of each factor.
    pub fn addends(&self, levels: &[usize], origin: f64, unit: f64, offset_unit: f64) -> Vec<Addend> {
        let Regression { design, layout, information, estimate, .. } = self.regression;
        let mut sums = vec![(if design.intercept { estimate.coefficients[0] } else { Dd::ZERO }, Vec::new())];
        let mut places = HashMap::from_iter([(Vec::new(), 0)]);
        for (monomial, place) in design.monomials.iter().zip(&layout.monomials) {
            let Some(column) = place.column(|factor| levels[factor]) else { continue };
            let mut products = vec![(estimate.coefficients[column], Vec::new())];
            sums[0].0 -= estimate.coefficients[column] * Dd::of(information.shift()[column]);
            for &(variable, column) in &monomial.product {
                let (label, node) = &design.variables[variable].columns()[column];
                let times = |(multiple, piece): (f64, Option<Piece>)| {
                    products.iter().map(move |(coefficient, pieces): &(Dd, Vec<Piece>)| {
                        (*coefficient * Dd::of(multiple), [&pieces[..], piece.as_slice()].concat())
                    })
                };
                products = self
                    .column(label, node)
                    .into_iter()
                    .filter(|(multiple, _)| *multiple != 0.0)
                    .flat_map(times)
                    .collect();
            }
            for (coefficient, pieces) in products {
                let key: Vec<_> = pieces.iter().map(|piece| piece.label.to_string()).collect();
                let index = *places.entry(key).or_insert_with(|| {
                    sums.push((Dd::ZERO, pieces));
                    sums.len() - 1
                });
                sums[index].0 += coefficient;
            }
        }
        sums.iter_mut().for_each(|(sum, _)| *sum = *sum * Dd::of(unit));
        sums[0].0 += Dd::of(origin);
        let offsets = design.offsets.iter().flat_map(|offset| offset.columns()).map(|(label, node)| Addend {
            coefficient: offset_unit,
            pieces: vec![Piece { label: self.arithmetic(label).enclosed(), node: node.clone() }],
        });
        sums.into_iter().map(|(sum, pieces)| Addend { coefficient: sum.0, pieces }).chain(offsets).collect()
    }

    /// The sum as it is printed.
    pub fn sum(&self, addends: &[Addend]) -> String {
        let mut text = String::new();
        for Addend { coefficient, pieces } in addends.iter().filter(|addend| addend.coefficient != 0.0) {
            text += match (text.is_empty(), *coefficient < 0.0) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            let size = Some(number(coefficient.abs(), self.digits)).filter(|size| size != "1" || pieces.is_empty());
            text += &size
                .into_iter()
                .chain(pieces.iter().map(|piece| piece.label.to_string()))
                .collect::<Vec<_>>()
                .join("·");
        }
        if text.is_empty() { "0".into() } else { text }
    }
}

/// The coefficient of each power in an orthonormal polynomial, from its three-term recurrence.
fn power_coefficients(recurrence: &[f64], degree: usize) -> Vec<f64> {
    let (mut earlier, mut current, mut last_length) = (Vec::new(), vec![recurrence[0]], 0.0);
    for &[centre, length] in &recurrence[1..].as_chunks::<2>().0[..degree] {
        let mut next = [&[0.0], &current[..]].concat();
        next.iter_mut().zip(&current).for_each(|(next, term)| *next -= centre * term);
        next.iter_mut().zip(&earlier).for_each(|(next, term): (_, &f64)| *next -= last_length * term);
        earlier = std::mem::replace(&mut current, next.into_iter().map(|term| term / length).collect());
        last_length = length;
    }
    current
}

/// A transformation of `of` by `power`. If it `is_plain`, it is x^α and not (x^α − 1)/α.
pub fn transformed(family: PowerFamily, of: Expr, power: f64, is_plain: bool) -> Expr {
    match family {
        PowerFamily::YeoJohnson => Expr::call(family.name(), [of, power.into()]),
        PowerFamily::BoxCox if power == 0.0 => Expr::call("log", [of]),
        PowerFamily::BoxCox if is_plain => of.raised(power),
        PowerFamily::BoxCox => of.raised(power).plus(-1.0).enclosed().over(power.into()),
    }
}

//! The right side of an equation as a sum of plain terms, with every learned constant written in.

use foldhash::HashMap;

use crate::design::{Constants, Design, Family, Function, Node, Power};
use crate::formula::{Operator, argument, enclosed};
use crate::model::Regression;
use crate::numeric::{Dd, Real};
use crate::words::number;

/// One factor of an addend.
#[derive(Clone)]
pub struct Piece {
    pub text: String,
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
        let Constants { lessons, powers } = &regression.design.constants;
        Self {
            regression,
            digits,
            constants: Constants { lessons: lessons.iter().map(all).collect(), powers: all(powers) },
            plain_powers,
        }
    }

    fn design(&self) -> &'a Design {
        &self.regression.design
    }

    /// A value less the centre and over the spread that a lesson learned.
    fn standardised(&self, lesson: usize) -> String {
        let [centre, spread] = [0, 1].map(|index| self.constants.lessons[lesson][index]);
        let of = enclosed(&self.spelled_out(&argument(&self.design().lessons[lesson].label), lesson));
        let centred = format!("({of} {} {})", if centre < 0.0 { '+' } else { '-' }, number(centre.abs(), self.digits));
        if spread == 1.0 { centred } else { format!("({centred}/{})", number(spread, self.digits)) }
    }

    /// `label` with each call to `center` or `scale` among the first so many lessons written as arithmetic.
    fn spelled_out(&self, label: &str, lessons: usize) -> String {
        let calls = self.design().lessons[..lessons].iter().enumerate().rev();
        let calls = calls.filter(|(_, lesson)| ["center(", "scale("].iter().any(|name| lesson.label.starts_with(name)));
        calls.fold(label.to_owned(), |text, (index, lesson)| text.replace(&lesson.label, &self.standardised(index)))
    }

    /// A label as arithmetic that needs nothing but the columns.
    pub fn text(&self, label: &str) -> String {
        let bare = if label.starts_with("I(") { argument(label) } else { label.to_owned() };
        self.spelled_out(&bare, self.design().lessons.len())
    }

    /// A transformation of `of` by `power`, which is already rounded.
    pub fn power(&self, family: Family, of: &str, power: f64, is_plain: bool) -> String {
        let shown = number(power, self.digits);
        match family {
            Family::YeoJohnson => format!("yeojohnson({of}, {shown})"),
            Family::BoxCox if power == 0.0 => format!("log({of})"),
            Family::BoxCox if is_plain => format!("{}^{shown}", enclosed(of)),
            Family::BoxCox => format!("({}^{shown} - 1)/{shown}", enclosed(of)),
        }
    }

    /// One of a variable's columns, as the model has it, written as a sum of multiples of pieces and of 1.
    fn column(&self, label: &str, node: &Node) -> Vec<(f64, Option<Piece>)> {
        match node {
            Node::Power(power, of) if !label.starts_with("I(") => {
                let (scale, printed) = (power.scale(&self.design().constants), power.scale(&self.constants).lambda);
                let is_plain = self.plain_powers && power.family == Family::BoxCox && scale.lambda != 0.0;
                let text =
                    self.power(power.family, &self.text(&argument(label)), rounded(printed, self.digits), is_plain);
                let (fixed, of) = (rounded(printed, self.digits), of.clone());
                match is_plain {
                    true => {
                        let piece =
                            Piece { text, node: Node::Binary(Operator::Power, of, Box::new(Node::Constant(fixed))) };
                        vec![(1.0 / (scale.lambda * scale.unit()), Some(piece)), (-1.0 / scale.lambda, None)]
                    }
                    false => {
                        let piece = Piece {
                            text,
                            node: Node::Power(Power { fixed, estimated: None, centre: None, ..*power }, of),
                        };
                        vec![(1.0 / scale.unit(), Some(piece)), (-scale.lift(), None)]
                    }
                }
            }
            Node::Orthogonal { lesson, degree, of } => {
                let Node::Standardised(standard, _) = **of else { return Vec::new() };
                let piece = |power: usize| {
                    let text =
                        self.standardised(standard) + &if power > 1 { format!("^{power}") } else { String::new() };
                    (power > 0).then(|| Piece { text, node: (**of).clone().raised(power as f64) })
                };
                monomials(&self.design().constants.lessons[*lesson], *degree)
                    .into_iter()
                    .zip((0..).map(piece))
                    .collect()
            }
            Node::Binary(Operator::Power, ..) => {
                vec![(1.0, Some(Piece { text: self.text(label), node: node.clone() }))]
            }
            _ => vec![(1.0, Some(Piece { text: enclosed(&self.text(label)), node: node.clone() }))],
        }
    }

    /// The addends, from the constant on, of `origin + unit × working fit + offset_unit × offsets` for rows with the
    /// given level of each factor.
    pub fn addends(&self, levels: &[usize], origin: f64, unit: f64, offset_unit: f64) -> Vec<Addend> {
        let Regression { design, layout, solver, estimate, .. } = self.regression;
        let mut sums = vec![(if design.intercept { estimate.coefficients[0] } else { Dd::ZERO }, Vec::new())];
        let mut places = HashMap::from_iter([(Vec::new(), 0)]);
        for (strand, place) in design.strands.iter().zip(&layout.strands) {
            let Some(column) = place.column(|factor| levels[factor]) else { continue };
            let mut products = vec![(estimate.coefficients[column], Vec::new())];
            sums[0].0 -= estimate.coefficients[column] * Dd::of(solver.shift()[column]);
            for &(variable, column) in &strand.product {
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
                let key: Vec<_> = pieces.iter().map(|piece| piece.text.clone()).collect();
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
            pieces: vec![Piece { text: enclosed(&self.text(label)), node: node.clone() }],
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
                .iter()
                .chain(pieces.iter().map(|piece| &piece.text))
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join("·");
        }
        if text.is_empty() { "0".into() } else { text }
    }
}

/// The coefficient of each power in an orthonormal polynomial, from its three-term recurrence.
fn monomials(recurrence: &[f64], degree: usize) -> Vec<f64> {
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

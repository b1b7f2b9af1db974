//! Writing the fit out, in the form and with the digits that make the printed text give the fitted medians.

use super::addends::{Addend, Writer, log_base, rounded, transformed};
use crate::data::{Block, Column};
use crate::design::{Function, Node, PowerFamily, Scale, as_power};
use crate::fit::Regression;

use crate::numeric::kernels::{add_scaled, map, product, zip};
use crate::numeric::scatter;
use crate::words::{self, number};

const FEWEST_DIGITS: usize = 5;
const ALL_DIGITS: usize = 17;

/// How far a printed equation's median may be from the fit's at the points that are tried. It leaves a margin for
/// the fitted rows, which are promised 0.1%.
const TOLERANCE: f64 = 4e-4;

/// The most equations that still read well.
const MOST: usize = 12;

/// The left side of an equation.
#[derive(Clone, Copy, PartialEq)]
enum Left {
    /// The response as the coefficients know it.
    AsFitted,
    /// y^λ, which does not cancel where (y^λ − 1)/λ is nearly −1/λ.
    PlainPower,
    /// The median itself, for a response whose logarithm has a base with this logarithm.
    Median(f64),
    /// The median itself, as a root of the equation for this power of it.
    Root(f64),
}

/// The equations on the fitted scale and, for a logarithm or a power of the response, in the original units.
pub fn equations(regression: &Regression, notes: &mut Vec<String>) -> (Vec<String>, Vec<String>) {
    let Regression { design, layout, .. } = regression;
    let factors: Vec<_> = design.factors().collect();
    let count = factors.iter().map(|&factor| layout.levels[factor].len()).fold(1, usize::saturating_mul);
    let levels_of = |mut cell: usize| {
        let mut levels = vec![0; design.variables.len()];
        for &factor in factors.iter().rev() {
            (levels[factor], cell) = (cell % layout.levels[factor].len(), cell / layout.levels[factor].len());
        }
        levels
    };
    let name = |levels: &[usize]| {
        let level = |&factor: &usize| {
            let variable = &design.variables[factor];
            let name = if let Some(Node::Column(input)) = variable.factor().map(|factor| &factor.of) {
                &design.input_names[*input]
            } else {
                &variable.label
            };
            format!("{name} = {}", layout.levels[factor].labels()[levels[factor]])
        };
        factors.iter().map(level).collect::<Vec<_>>().join(", ")
    };
    let cells = (0..if count <= MOST { count } else { 1 }).map(levels_of);
    let (cells, lacking): (Vec<_>, Vec<_>) = cells.partition(|levels| regression.can_estimate_cell(levels));
    if !lacking.is_empty() {
        let names = words::list(lacking.iter().map(|levels| format!("({})", name(levels))));
        notes.push(format!("There is no equation for {names}, where the data cannot estimate every coefficient."));
    }

    let (trial, response) = (Trial { regression, cells: &cells, points: points(regression) }, &design.response);
    let written = |lefts: &[Left]| {
        let (left, writer) = trial.shortest(lefts);
        let line = |levels: &Vec<usize>| {
            format!(
                "{}{}{}",
                name(levels),
                if factors.is_empty() { "" } else { ":  " },
                left.equation(regression, &writer, levels)
            )
        };
        cells.iter().map(line).collect()
    };
    let is_power = response.family == Some(PowerFamily::BoxCox) && regression.lambda() != 0.0;
    let base = match response.family {
        None => log_base(&response.fixed).filter(|_| response.fixed.logged() == Some(&Node::Column(0))),
        Some(family) => (family == PowerFamily::BoxCox && !is_power && !response.has_fixed_part()).then_some(1.0),
    };
    let lefts = [Left::AsFitted, Left::PlainPower];
    let median = base.map(Left::Median).or_else(|| plain_power(regression).map(Left::Root));
    (written(&lefts[..1 + usize::from(is_power)]), median.map_or(Vec::new(), |left| written(&[left])))
}

/// The power that the response is raised to, if it is never negative and nothing else is done to it.
fn plain_power(regression: &Regression) -> Option<f64> {
    let response = &regression.design.response;
    let is_plain = match response.family {
        Some(family) => family == PowerFamily::BoxCox && !response.has_fixed_part(),
        None => matches!(as_power(&response.fixed), (1.0, Node::Column(0), _)),
    };
    Some(regression.response_power()).filter(|&power| is_plain && power != 1.0 && regression.totals.original.low >= 0.0)
}

/// Rows that span the fitted ranges: steps along their diagonal, and some of their corners.
fn points(regression: &Regression) -> Block<'static> {
    const STEPS: u64 = 8;
    let count = if regression.design.predictors().len() > 1 { 3 * STEPS } else { STEPS + 1 };
    let column = |(input, range): (u64, &crate::numeric::Extent)| {
        let place =
            |row: u64| if row <= STEPS { row as f64 / STEPS as f64 } else { (scatter(row * 4099 + input) & 1) as f64 };
        Column::Numbers((0..count).map(|row| if range.is_empty() { 0.0 } else { range.along(place(row)) }).collect())
    };
    Block { rows: vec![0; count as usize].into(), columns: (0..).zip(&regression.totals.inputs).map(column).collect() }
}

impl Left {
    /// The addends of the right side, with their coefficients in full. A logarithm among the median's is a natural one.
    fn addends(self, regression: &Regression, writer: &Writer<'_>, levels: &[usize]) -> Vec<Addend> {
        let scale = regression.estimate.scale;
        let (unit, has_origin) = (scale.unit(), regression.spans_constant);
        let origin = if has_origin { scale.origin() } else { 0.0 };
        match self {
            Self::AsFitted => writer.addends(levels, origin, unit, 1.0),
            Self::Root(_) => match regression.design.response.family {
                Some(_) => Self::PlainPower.addends(regression, writer, levels),
                None => Self::AsFitted.addends(regression, writer, levels),
            },
            Self::PlainPower => {
                writer.addends(levels, if has_origin { unit } else { 1.0 }, scale.lambda * unit, scale.lambda)
            }
            Self::Median(base) => {
                let mut addends = writer.addends(levels, base * origin, base * unit, base);
                for addend in &mut addends {
                    if let [piece] = &mut addend.pieces[..]
                        && let Some((own_base, of)) = log_base(&piece.node).zip(piece.node.logged())
                    {
                        piece.node = Node::Function(Function::Log, Box::new(of.clone()));
                        addend.coefficient /= own_base;
                    }
                }
                addends
            }
        }
    }

    /// The left side's values at these responses, as a reader of the printed text would work them out.
    fn values(self, regression: &Regression, writer: &Writer<'_>, responses: &[f64]) -> Vec<f64> {
        let response = &regression.design.response;
        let (bases, lambda) =
            (response.fixed.at(responses, &writer.constants), rounded(regression.lambda(), writer.digits));
        match self {
            Self::AsFitted => Scale { family: response.family, lambda, centre: 1.0 }.apply(&bases),
            Self::PlainPower => map(&bases, |base| base.powf(lambda)),
            Self::Median(_) => map(responses, f64::ln),
            Self::Root(power) => {
                let printed = rounded(power.recip(), writer.digits).recip();
                map(responses, |response| response.powf(printed))
            }
        }
    }

    /// The responses at which the left side has these values.
    fn responses(self, regression: &Regression, values: &[f64]) -> Vec<f64> {
        let (family, lambda) = (regression.design.response.family, regression.lambda());
        let bases = match self {
            Self::AsFitted => Scale { family, lambda, centre: 1.0 }.invert(values),
            Self::PlainPower => map(values, |value| value.max(0.0).powf(1.0 / lambda)),
            Self::Median(_) => return map(values, f64::exp),
            Self::Root(power) => return map(values, |value| value.max(0.0).powf(power.recip())),
        };
        regression
            .back_transform()
            .map_or(vec![regression.totals.original.high; values.len()], |inverse| inverse.apply(bases))
    }

    fn equation(self, regression: &Regression, writer: &Writer<'_>, levels: &[usize]) -> String {
        let (response, addends) = (&regression.design.response, self.addends(regression, writer, levels));
        let (of, lambda) = (writer.arithmetic(&response.fixed_label), rounded(regression.lambda(), writer.digits));
        match (self, response.family) {
            (Self::Median(_), _) => {
                format!("{} {} = {}", regression.centre(), response.original_label, curve(writer, addends))
            }
            (Self::Root(power), _) => {
                let sum = writer.sum(&addends);
                let root = if power == -1.0 {
                    format!("1/({sum})")
                } else {
                    format!("({sum})^{}", number(power.recip(), writer.digits))
                };
                format!("{} {} = {root}", regression.centre(), response.original_label)
            }
            (_, Some(family)) => {
                format!("{} = {}", transformed(family, of, lambda, self == Self::PlainPower), writer.sum(&addends))
            }
            (_, None) => format!("{} = {}", of.bare(), writer.sum(&addends)),
        }
    }
}

/// a·x^b·e^(cz), for a response whose natural logarithm is the sum of `addends`.
fn curve(writer: &Writer<'_>, mut addends: Vec<Addend>) -> String {
    let (multiplier, shown) = (addends[0].coefficient.exp(), |value| number(value, writer.digits));
    // A multiplier that would overflow stays in the exponent.
    let mut factors = Vec::from_iter(multiplier.is_normal().then(|| shown(addends.remove(0).coefficient.exp())));
    addends.retain(|Addend { coefficient, pieces }| match &pieces[..] {
        [piece] if piece.node.logged().is_some() => {
            let (base, power) = (piece.label.subject().clone().enclosed(), shown(*coefficient));
            factors.push(if power == "1" { base.to_string() } else { format!("{base}^{power}") });
            false
        }
        _ => true,
    });
    factors.extend((!addends.is_empty()).then(|| format!("e^({})", writer.sum(&addends))));
    factors.join("·")
}

/// Tries ways of writing the equations of some cells.
struct Trial<'a> {
    regression: &'a Regression,
    cells: &'a [Vec<usize>],
    points: Block<'static>,
}

/// At each point of one cell: the fitted median, the gap between the sides in full, and how far rounding may move it.
struct Target {
    medians: Vec<f64>,
    gaps: Vec<f64>,
    room: Vec<f64>,
}

impl<'a> Trial<'a> {
    /// The form that needs the fewest digits. Of equals, it is the one that is most like the table of coefficients.
    fn shortest(&self, lefts: &[Left]) -> (Left, Writer<'a>) {
        let has_powers = self.regression.design.variables.iter().any(|variable| variable.power().is_some());
        let forms = [false, true].into_iter().take(1 + usize::from(has_powers));
        let forms: Vec<_> = forms.flat_map(|plain| lefts.iter().map(move |&left| (left, plain))).collect();
        let targets: Vec<_> = forms.iter().map(|_| std::cell::OnceCell::new()).collect();
        for digits in FEWEST_DIGITS..ALL_DIGITS {
            for (&(left, plain), targets) in forms.iter().zip(&targets) {
                let targets: &Vec<_> =
                    targets.get_or_init(|| self.targets(left, &Writer::new(self.regression, ALL_DIGITS, plain)));
                let writer = Writer::new(self.regression, digits, plain);
                if self.cells.iter().zip(targets).all(|(levels, target)| self.meets(left, &writer, levels, target)) {
                    return (left, writer);
                }
            }
        }
        let (left, plain) = forms[forms.len() - 1];
        (left, Writer::new(self.regression, ALL_DIGITS, plain))
    }

    /// The printed right side at each point.
    fn right_side(&self, left: Left, writer: &Writer<'_>, levels: &[usize]) -> Vec<f64> {
        let mut sums = vec![0.0; self.points.len()];
        for Addend { coefficient, pieces } in left.addends(self.regression, writer, levels) {
            let printed = match left {
                Left::Median(_) if pieces.is_empty() && coefficient.exp().is_normal() => {
                    rounded(coefficient.exp(), writer.digits).ln()
                }
                _ => rounded(coefficient, writer.digits),
            };
            let times = |values: Vec<f64>, piece: &super::addends::Piece| {
                product(&values, &piece.node.evaluate(&self.points, &writer.constants))
            };
            add_scaled(&mut sums, printed, &pieces.iter().fold(vec![1.0; self.points.len()], times));
        }
        sums
    }

    fn targets(&self, left: Left, in_full: &Writer<'_>) -> Vec<Target> {
        // No digits give a median near zero to a share of itself, and a corner's median may be one that no row has.
        let range = self.regression.totals.original;
        let least = if range.holds(0.0) { 0.02 * range.width() } else { 0.0 };
        let target = |levels: &Vec<usize>| {
            let right = self.right_side(left, in_full, levels);
            let within = |median: f64| median.max(range.low).min(range.high);
            let medians = map(&left.responses(self.regression, &right), |median| {
                within(if within(median).abs() >= least {
                    median
                } else if range.high >= least {
                    least
                } else {
                    -least
                })
            });
            let [own, near] = [1.0, 1.0 - TOLERANCE]
                .map(|share| left.values(self.regression, in_full, &map(&medians, |median| share * median)));
            Target {
                gaps: zip(&right, &own, |right, own| right - own),
                room: zip(&own, &near, |own, near| (own - near).abs()),
                medians,
            }
        };
        self.cells.iter().map(target).collect()
    }

    /// Whether rounding moves the two sides apart by less than there is room for, wherever they are defined.
    fn meets(&self, left: Left, writer: &Writer<'_>, levels: &[usize], target: &Target) -> bool {
        let (right, own) =
            (self.right_side(left, writer, levels), left.values(self.regression, writer, &target.medians));
        (0..right.len()).all(|point| {
            let error = (right[point] - own[point] - target.gaps[point]).abs() + f64::EPSILON * own[point].abs();
            error <= target.room[point] || (error + target.room[point]).is_nan() || target.medians[point] == 0.0
        })
    }
}

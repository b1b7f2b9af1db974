//! Writing the fit out.

use super::Coefficient;
use crate::design::{Design, Family, Function, Node};
use crate::formula::enclosed;
use crate::model::Regression;
use crate::words::number;

const DIGITS: usize = 5;
/// The most equations that still read well.
const MOST: usize = 12;

/// What is inside the call `label`.
pub fn argument(label: &str) -> &str {
    label.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')')).unwrap_or(label)
}

/// The response as a user would write it at a simple power.
pub fn simple_response(design: &Design, power: f64) -> String {
    let y = &design.response.fixed_label;
    let exponent = if power == 1.0 / 3.0 { "1/3".into() } else { power.to_string() };
    match (design.response.family, power) {
        // Without an intercept, or with an offset, the constants of the transformation are part of the model.
        (Some(family), _) if !design.intercept || !design.offsets.is_empty() => {
            format!("{}({y}, {exponent})", family.name())
        }
        (_, 1.0) => y.clone(),
        (Some(Family::YeoJohnson), _) => format!("yeojohnson({y}, {exponent})"),
        (_, 0.0) => format!("log({y})"),
        (_, 0.5) => format!("sqrt({y})"),
        (_, -1.0) => format!("1/{}", enclosed(y)),
        (_, -0.5) => format!("1/sqrt({y})"),
        _ if exponent.contains('/') => format!("{}^({exponent})", enclosed(y)),
        _ => format!("{}^{exponent}", enclosed(y)),
    }
}

fn power_of(family: Family, of: &str, power: f64) -> String {
    let shown = number(power, DIGITS);
    match family {
        Family::YeoJohnson => format!("yeojohnson({of}, {shown})"),
        Family::BoxCox if power == 0.0 => format!("log({of})"),
        Family::BoxCox => format!("({}^{shown} - 1)/{shown}", enclosed(of)),
    }
}

/// One addend: a coefficient, and what it multiplies.
struct Addend {
    coefficient: f64,
    label: String,
    /// The argument and the base's logarithm, if the label is a logarithm.
    logarithm: Option<(String, f64)>,
}

fn log_base(node: &Node) -> Option<(f64, &Node)> {
    match node {
        Node::Function(Function::Log, of) => Some((1.0, of)),
        Node::Function(Function::Log10, of) => Some((std::f64::consts::LN_10, of)),
        Node::Function(Function::Log2, of) => Some((std::f64::consts::LN_2, of)),
        _ => None,
    }
}

/// The equations on the fitted scale and, for a logged response, in the original units.
pub fn equations(regression: &Regression, coefficients: &[Coefficient]) -> (Vec<String>, Vec<String>) {
    let Regression { design, layout, .. } = regression;
    let response = &design.response;
    let left = response
        .family
        .map_or(response.label.clone(), |family| power_of(family, &response.fixed_label, regression.lambda()));
    let base = match (response.family, log_base(&response.fixed)) {
        (None, Some((base, Node::Column(_)))) => Some(base),
        (Some(Family::BoxCox), _) if regression.lambda() == 0.0 && !response.has_fixed_part() => Some(1.0),
        _ => None,
    };
    let factors: Vec<_> =
        (0..design.variables.len()).filter(|&variable| design.variables[variable].factor().is_some()).collect();
    let cells = factors.iter().map(|&factor| layout.levels[factor].len()).fold(1, usize::saturating_mul);
    let (mut equations, mut curves) = (Vec::new(), Vec::new());
    for cell in 0..if cells <= MOST { cells } else { 1 } {
        let (mut levels, mut rest) = (vec![0; design.variables.len()], cell);
        for &factor in factors.iter().rev() {
            (levels[factor], rest) = (rest % layout.levels[factor].len(), rest / layout.levels[factor].len());
        }
        let level = |&factor: &usize| {
            let variable = &design.variables[factor];
            let name = if let Some(Node::Column(input)) = variable.factor().map(|factor| &factor.of) {
                &design.input_names[*input]
            } else {
                &variable.label
            };
            format!("{name} = {}", layout.levels[factor].labels()[levels[factor]])
        };
        let when =
            factors.iter().map(level).collect::<Vec<_>>().join(", ") + if factors.is_empty() { "" } else { ":  " };
        let addends = addends(regression, coefficients, &levels);
        equations.push(format!("{when}{left} = {}", sum(addends.iter())));
        curves.extend(base.map(|base| format!("{when}median {} = {}", response.original_label, curve(&addends, base))));
    }
    (equations, curves)
}

/// The addends for rows with the given level of each factor.
fn addends(regression: &Regression, coefficients: &[Coefficient], levels: &[usize]) -> Vec<Addend> {
    let Regression { design, layout, .. } = regression;
    let addend = |coefficient, columns: &[(String, &Node)]| Addend {
        coefficient,
        label: columns.iter().map(|(label, _)| label.as_str()).collect::<Vec<_>>().join("·"),
        logarithm: if let [(label, node)] = columns {
            log_base(node).map(|(base, _)| {
                (
                    enclosed(argument(
                        label.strip_prefix("I(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(label),
                    )),
                    base,
                )
            })
        } else {
            None
        },
    };
    let mut addends = vec![addend(coefficients[0].estimate.filter(|_| design.intercept).unwrap_or(0.0), &[])];
    let mut places = foldhash::HashMap::from_iter([(&[][..], 0)]);
    for (strand, place) in design.strands.iter().zip(&layout.strands) {
        let Some(value) = place.column(|factor| levels[factor]).and_then(|column| coefficients[column].estimate) else {
            continue;
        };
        let column = |&(variable, column): &(usize, usize)| {
            let (label, node) = &design.variables[variable].columns()[column];
            let label = match node {
                Node::Power(power, _) if power.estimated.is_some() => {
                    power_of(power.family, argument(label), power.scale(&design.constants).lambda)
                }
                Node::Binary(crate::formula::Operator::Power, ..) if label.starts_with("I(") => {
                    argument(label).to_owned()
                }
                _ if label.starts_with("I(") => enclosed(argument(label)),
                Node::Binary(crate::formula::Operator::Over, ..) => enclosed(label),
                _ => label.clone(),
            };
            (label, node)
        };
        let index = *places.entry(&strand.product[..]).or_insert_with(|| {
            addends.push(addend(0.0, &strand.product.iter().map(column).collect::<Vec<_>>()));
            addends.len() - 1
        });
        addends[index].coefficient += value;
    }
    addends.extend(
        design
            .offsets
            .iter()
            .flat_map(|offset| offset.columns())
            .map(|(label, node)| addend(1.0, &[(enclosed(label), node)])),
    );
    addends
}

fn sum<'a>(addends: impl Iterator<Item = &'a Addend>) -> String {
    let mut text = String::new();
    for Addend { coefficient, label, .. } in addends.filter(|addend| addend.coefficient != 0.0) {
        text += match (text.is_empty(), *coefficient < 0.0) {
            (true, true) => "-",
            (true, false) => "",
            (false, true) => " - ",
            (false, false) => " + ",
        };
        text += &match (number(coefficient.abs(), DIGITS), label.as_str()) {
            (size, "") => size,
            (size, label) if size == "1" => label.to_owned(),
            (size, label) => format!("{size}·{label}"),
        };
    }
    if text.is_empty() { "0".into() } else { text }
}

/// a·x^b·e^(cz), for a response whose logarithm to the base e^`base` is the sum of `addends`.
fn curve(addends: &[Addend], base: f64) -> String {
    let multiplier = (base * addends[0].coefficient).exp();
    let mut text = if multiplier.is_normal() {
        number(multiplier, DIGITS)
    } else {
        format!("e^{}", number(base * addends[0].coefficient, DIGITS))
    };
    let mut exponent = Vec::new();
    for Addend { coefficient, label, logarithm } in &addends[1..] {
        match logarithm {
            Some((of, own_base)) => text += &format!("·{of}^{}", number(coefficient * base / own_base, DIGITS)),
            None => exponent.push(Addend { coefficient: coefficient * base, label: label.clone(), logarithm: None }),
        }
    }
    if exponent.is_empty() { text } else { format!("{text}·e^({})", sum(exponent.iter())) }
}

//! The response of a generalised model: how it is written, and which values it may hold.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::expression::{Compiler, FACTOR};
use super::rows::ResponseRows;
use super::structure::Response;
use super::{Design, Family, Link, Node, PowerFamily, Structure};
use crate::data::{Block, Kind};
use crate::formula::{Argument, Expr, Formula, Operator, Syntax};
use crate::numeric::Real;
use crate::numeric::kernels::{extent, map, zip};
use crate::{Error, Result, words};

/// What makes a model a generalised one. The response's transformation is then that of its mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Glm {
    pub family: Family,
    pub link: Link,
    /// What the family is applied to, as it is written.
    pub subject: Expr,
    pub trials: Option<Trials>,
    /// The input whose second level is the event, until the formula names that level.
    pub levels: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trials {
    pub label: Expr,
    pub node: Node,
    pub inputs: Vec<usize>,
    successes: Node,
}

/// The response, if `left` is a call to a family.
pub(super) fn response(compiler: &mut Compiler<'_>, left: &Expr) -> Result<Option<Response>> {
    let called = Family::ALL.into_iter().find_map(|family| Some((family, left.call_to(&[family.name()])?)));
    let Some((family, arguments)) = called else { return Ok(None) };
    let (subject, mut trials, mut link) = match family {
        Family::Binomial => {
            compiler.arguments(left, arguments, ["x", "n", "link"]).map(|(y, [_, n, link])| (y, n, link))?
        }
        _ => compiler.arguments(left, arguments, ["x", "link"]).map(|(y, [_, link])| (y, None, link))?,
    };
    if link.is_none() && trials.is_some_and(|own| matches!(own.kind, Syntax::Text(_))) {
        link = trials.take();
    }
    if subject.names().is_empty() {
        return Err(compiler.error(subject, "the response must name a column"));
    }
    let (link, lambda) = link.map_or(Ok((family.links()[0], None)), |own| bound_link(compiler, family, own))?;
    let named = subject.call_to(&FACTOR).map_or(subject, |_| subject.bare().subject());
    let has_levels = family == Family::Binomial
        && trials.is_none()
        && (named != subject || compiler.column_kind(subject)? == Some(Kind::Text));
    let trials = trials.map(|label| bound_trials(compiler, subject, label)).transpose()?;
    let (levels, original) = match (&named.bare().kind, &trials) {
        (Syntax::Name(name), _) if has_levels => (Some(compiler.levels(name, named != subject)?), Node::Constant(0.0)),
        (_, Some(own)) => (None, Node::binary(Operator::Over, own.successes.clone(), own.node.clone())),
        _ => (
            None,
            compiler.number(subject).map_err(|error| match compiler.column_kind(subject) {
                Ok(Some(Kind::Text)) => {
                    error.with_hint(format!("for a response with two levels write binomial({subject})"))
                }
                _ => error,
            })?,
        ),
    };
    if !compiler.standardisations.is_empty() {
        return Err(compiler.error(subject, format!("{}() takes the response as it was measured", family.name())));
    }
    let plain = subject.call_to(&["I"]).map_or(subject, |_| subject.bare().subject()).bare().clone();
    let original_label =
        trials.as_ref().map_or(plain.clone(), |own| plain.clone().enclosed().over(own.label.clone().enclosed()));
    let centre = if family == Family::Binomial && trials.is_none() { "P" } else { "mean" };
    let (fixed, fixed_label) = link.fixed_part(Expr::call(centre, [original_label.clone()]));
    let mut inputs: Vec<_> = trials.iter().flat_map(|own| own.inputs.clone()).chain(compiler.take_inputs()).collect();
    inputs.dedup();
    Ok(Some(Response {
        label: left.clone(),
        family: (link == Link::BoxCox).then_some(PowerFamily::BoxCox),
        slope: fixed.derivative(),
        glm: Some(Glm { family, link, subject: subject.clone(), trials, levels }),
        inputs,
        original,
        original_label,
        fixed,
        fixed_label,
        lambda,
    }))
}

fn bound_trials(compiler: &mut Compiler<'_>, successes: &Expr, label: &Expr) -> Result<Trials> {
    let (node, inputs) = (compiler.number(label)?, compiler.take_inputs());
    Ok(Trials { label: label.clone(), node, inputs, successes: compiler.number(successes)? })
}

/// The link that is named, or the Box-Cox link at a power that is given.
fn bound_link(compiler: &mut Compiler<'_>, family: Family, written: &Expr) -> Result<(Link, Option<f64>)> {
    let found = match &written.bare().kind {
        Syntax::Text(name) | Syntax::Name(name) => {
            family.links().iter().find(|link| link.name() == name).map(|&link| (link, None))
        }
        _ if family == Family::Binomial || !written.names().is_empty() => None,
        _ => Some(compiler.constant(written)?)
            .filter(|power| power.abs() <= 5.0)
            .map(|power| (Link::BoxCox, Some(power))),
    };
    found.ok_or_else(|| {
        let names = family.links().iter().map(|link| format!("\"{}\"", link.name()));
        let links = words::list(names.chain((family != Family::Binomial).then(|| "a power from -5 to 5".into())));
        let exposure = if written.names().is_empty() { "" } else { "; an exposure t is the term offset(log(t))" };
        compiler
            .error(written, format!("{}() has no such link", family.name()))
            .with_hint(format!("its links are {links}{exposure}"))
    })
}

impl Glm {
    /// The response as it is written with another family, and the link or the power that `link` spells.
    fn written(&self, family: Family, link: Option<Expr>) -> Expr {
        let unnamed = std::iter::once(&self.subject).chain(self.trials.iter().map(|own| &own.label));
        let unnamed = unnamed.map(|value| Argument { name: None, value: value.clone() });
        let link = link.map(|value| Argument { name: Some("link".into()), value });
        Syntax::Call(family.name().into(), unnamed.chain(link).collect()).into()
    }

    /// The response as it is written with another link.
    pub fn with_link(&self, link: Link) -> Expr {
        self.written(self.family, spelled(self.family, link))
    }

    /// The same for a power of the mean. One that has a name is given by it, unless only Box and Cox's form will do.
    pub fn with_power(&self, power: f64, needs_number: bool) -> Expr {
        let named =
            self.family.links().iter().find(|link| link.power() == Some(power) && (power == 0.0 || !needs_number));
        named.map_or_else(|| self.written(self.family, Some(Expr::exponent(power))), |&link| self.with_link(link))
    }

    /// The response with a level of its column named as the event.
    pub fn with_event(&self, level: Expr) -> Expr {
        let column = self.subject.bare().subject().clone();
        Self { subject: Expr::binary(Operator::Equal, column, level), ..self.clone() }.with_link(self.link)
    }
}

/// A link's name in quotes, unless it is the family's default.
fn spelled(family: Family, link: Link) -> Option<Expr> {
    (link != family.links()[0]).then(|| Syntax::Text(link.name().into()).into())
}

impl Structure {
    /// A generalised model's formula with another family that takes the same links.
    pub fn with_family(&self, family: Family) -> Option<Formula> {
        let glm = self.response.glm.as_ref()?;
        let link = self.response.lambda.map(Expr::exponent).or_else(|| spelled(family, glm.link));
        Some(self.formula.with_response(glm.written(family, link)))
    }
}

/// Whether a count is whole but for the rounding of the arithmetic that made it.
pub fn is_whole(count: f64) -> bool {
    (count - (count + 0.5) as i64 as f64).abs() <= 1e-7 || count >= 4e15
}

impl Design {
    /// Each row's number of trials, if the formula gives them. It is NaN where the rows lack a column of theirs.
    pub fn trials_of<'a>(&self, block: &'a Block<'_>) -> Option<Cow<'a, [f64]>> {
        let trials = self.response.glm.as_ref()?.trials.as_ref()?;
        Some(match !block.has_all(&trials.inputs) {
            true => vec![f64::NAN; block.len()].into(),
            false => trials.node.evaluate(block, &self.constants),
        })
    }

    /// The responses, once they are known to suit the family. Their base is the link of a mean to start from.
    pub(super) fn generalised_rows<'a, T: Real>(&self, glm: &Glm, block: &'a Block<'_>) -> Result<ResponseRows<'a, T>> {
        let response = &self.response;
        if let Some(trials) = &glm.trials {
            self.check_trials(glm, trials, block)?;
        }
        let original = self.checked::<f64>(&response.original, block, &response.original_label, false)?;
        self.check_responses(glm, &original, block)?;
        let starts = match (glm.family, self.trials_of(block)) {
            (Family::Binomial, Some(trials)) => {
                zip(&original, &trials, |y, trials| (y * trials + 0.5) / (trials + 1.0))
            }
            (Family::Binomial, None) => map(&original, |y| 0.2 + 0.6 * y),
            _ => map(&original, |y| if y > 0.0 { y } else { 0.3 }),
        };
        Ok(ResponseRows { base: T::widen(response.fixed.at(&starts, &self.constants).into()), original })
    }

    fn check_responses(&self, glm: &Glm, responses: &[f64], block: &Block<'_>) -> Result<()> {
        let (range, y) = (extent(responses), &self.response.original_label);
        let first = |is_wrong: &dyn Fn(f64) -> bool| responses.iter().position(|&value| is_wrong(value));
        let (row, need, hint) = match glm.family {
            Family::Binomial if range.low < 0.0 || range.high > 1.0 => (
                first(&|value| !(0.0..=1.0).contains(&value)),
                "0 or 1, or a proportion",
                format!(
                    "name the event, as in binomial({y} == 2) or binomial({y} > 0), or give the trials: binomial({y}, n); for a percentage write binomial({y}/100)"
                ),
            ),
            _ if range.low < 0.0 => (
                first(&|value| value < 0.0),
                "a value that is not negative",
                format!("for a response of either sign use yeojohnson({y})"),
            ),
            Family::Gamma if range.low == 0.0 => (
                first(&|value| value == 0.0),
                "a positive value",
                format!("poisson({y}) takes any response that is not negative, whole or not"),
            ),
            Family::NegativeBinomial => (
                first(&|value| !is_whole(value)),
                "a whole count",
                format!("poisson({y}) takes any response that is not negative, whole or not"),
            ),
            _ => return Ok(()),
        };
        let Some(row) = row else { return Ok(()) };
        let message = format!("{} needs {need}, but {y} is {}", self.response.label, words::number(responses[row], 6));
        Err(Error::new(message).with_hint(hint).at_row(block.rows[row]))
    }

    fn check_trials(&self, glm: &Glm, trials: &Trials, block: &Block<'_>) -> Result<()> {
        let (y, n) = (&glm.subject, &trials.label);
        let (successes, counts) = (
            self.checked::<f64>(&trials.successes, block, y, false)?,
            self.checked::<f64>(&trials.node, block, n, false)?,
        );
        for ((&successes, &count), &row) in successes.iter().zip(counts.iter()).zip(block.rows.iter()) {
            let (need, hint) = match () {
                _ if successes < 0.0 || count < 0.0 => ("counts that are not negative", "correct the cell".into()),
                _ if successes > count => (
                    "no more successes than trials",
                    format!("the successes come first; if {n} counts the failures, write binomial({y}, {y} + {n})"),
                ),
                _ if count == 0.0 => ("at least one trial", format!("leave such rows out with --where \"{n} > 0\"")),
                _ if !is_whole(successes) || !is_whole(count) => {
                    ("whole counts", format!("if {y} is a proportion, write binomial({y}) with --weights \"{n}\""))
                }
                _ => continue,
            };
            let [successes, count] = [successes, count].map(|value| words::number(value, 6));
            let message = format!("{} needs {need}, but {y} is {successes} and {n} is {count}", self.response.label);
            return Err(Error::new(message).with_hint(hint).at_row(row));
        }
        Ok(())
    }
}

//! The response of a generalised model, as it is written.

use serde::{Deserialize, Serialize};

use super::expression::{Compiler, FACTOR};
use super::structure::Response;
use super::{Family, Link, Node, PowerFamily, Structure};
use crate::data::Kind;
use crate::formula::{Argument, Expr, Formula, Operator, Syntax};
use crate::{Result, words};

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
    pub(super) successes: Node,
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

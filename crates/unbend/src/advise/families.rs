//! Which generalised models suit a response, by the values that it takes.

use super::forms::Form;
use super::space::Space;
use crate::design::Family;
use crate::formula::{Expr, Operator};

/// The share of the rows at an end of the range from which no transformation can spread them out.
const HEAP: f64 = 0.05;

/// What a response is.
#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    /// The user has given it a family.
    Stated,
    Binary,
    Counts,
    /// It has a heap at 0, or an exposure.
    Amounts,
    /// It has a heap at 0 or 1.
    Shares,
    /// A transformation comes first.
    Measured,
}

impl Nature {
    pub fn of(space: &Space<'_>) -> Self {
        let (design, values) = (&space.base.design, &space.original);
        let has_exposure =
            design.offsets.iter().any(|offset| offset.columns().iter().any(|(_, node)| node.logged().is_some()));
        let least = values.distinct.iter().copied().find(|&value| value > 0.0).unwrap_or(0.0);
        match values.distinct[..] {
            _ if design.response.glm.is_some() => Self::Stated,
            _ if !may_have_a_family(space) => Self::Measured,
            [low, high] if high - low == values.range.width() && values.counts.iter().all(|&count| count > 1) => {
                Self::Binary
            }
            // A family would take precision weights for numbers of rows.
            _ if values.range.low < 0.0 || design.weights.is_some() || !has_exposure && !design.offsets.is_empty() => {
                Self::Measured
            }
            _ if values.are_whole() && !has_exposure && is_underdispersed(space) => Self::Measured,
            _ if values.are_whole() && (has_exposure || values.range.low == 0.0 && least <= 3.0) => Self::Counts,
            _ if has_exposure => Self::Amounts,
            _ if values.are_proportions() && values.range.high > 0.6 => {
                if values.share_of(0.0) + values.share_of(1.0) >= HEAP { Self::Shares } else { Self::Measured }
            }
            _ if values.share_of(0.0) >= HEAP => Self::Amounts,
            _ => Self::Measured,
        }
    }

    /// Whether a family is the only thing to try.
    pub fn rules_out_scales(self) -> bool {
        matches!(self, Self::Stated | Self::Binary)
    }

    /// The responses to try, the one that weighs the rows best first. Those of a measurement are a last resort.
    pub fn responses(self, space: &Space<'_>) -> Vec<Form> {
        let (design, values) = (&space.base.design, &space.original);
        let y = &design.response.original_label;
        let of = |family: Family, subject: Expr| Form {
            is_log: family != Family::Binomial,
            ..Form::as_written(&Expr::call(family.name(), [subject]))
        };
        let families: &[Family] = match self {
            Self::Stated => {
                let wider = design
                    .with_family(Family::NegativeBinomial)
                    .filter(|_| space.base.family() == Some(Family::Poisson) && space.base.overdispersion() > 0.0);
                let wider = wider.map(|formula| Form { label: formula.response, ..space.responses[0].clone() });
                return wider.into_iter().chain(space.responses.clone()).collect();
            }
            Self::Binary if values.distinct != [0.0, 1.0] => {
                return vec![of(
                    Family::Binomial,
                    Expr::binary(Operator::Equal, y.clone().enclosed(), values.range.high.into()),
                )];
            }
            Self::Binary | Self::Shares => &[Family::Binomial],
            Self::Counts => &[Family::NegativeBinomial, Family::Poisson],
            Self::Amounts => &[Family::Poisson],
            Self::Measured
                if space.responses.len() < 2
                    || !may_have_a_family(space)
                    || values.range.low < 0.0
                    || design.weights.is_some() =>
            {
                &[]
            }
            Self::Measured if values.are_proportions() && values.range.high > 0.6 => &[Family::Binomial],
            Self::Measured if values.range.low > 0.0 => &[Family::Gamma, Family::Poisson],
            Self::Measured => &[Family::Poisson],
        };
        families.iter().map(|&family| of(family, y.clone())).collect()
    }
}

/// Whether the user has left the response's scale open.
fn may_have_a_family(space: &Space<'_>) -> bool {
    let design = &space.base.design;
    design.response.label == design.response.original_label && design.variance.is_none() && space.base.spans_constant
}

/// Whether whole numbers vary clearly less than counts of their size would, as a score or a number out of ten does.
fn is_underdispersed(space: &Space<'_>) -> bool {
    let (mean, df) = (space.original.mean(), space.base.df());
    mean > 1.5
        && space.base.sigma().powi(2) * space.base.estimate.scale.unit().powi(2)
            < mean * (1.0 - 2.5 * (2.0 / df).sqrt()).min(0.8)
}

//! Summaries of all the rows that serve many powers of the predictors.
//!
//! One pass summarises each such predictor at several powers. With Chebyshev nodes for those, the summary at any power
//! between them is a blend of their columns.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::{Block, Fold};
use crate::design::{Coding, Design, Layout, Node, Power, PowerFamily};
use crate::linear::Stored;
use crate::moments::{Moments, Summary};
use crate::numeric::chebyshev::{nodes, shares};
use crate::numeric::kernels::extent;
use crate::numeric::{Extent, Real};
use crate::{Result, limits};

/// The powers that one predictor is summarised at.
pub enum Knots {
    /// Those that give every power of a span.
    Over(Extent),
    /// Those that are wanted themselves.
    At(Vec<f64>),
}

impl Knots {
    fn powers(&self) -> Vec<f64> {
        match self {
            Self::Over(span) => nodes(*span).into(),
            Self::At(powers) => powers.clone(),
        }
    }

    /// Each knot's share in the column at `power`, if they can give it.
    fn shares(&self, power: f64) -> Option<Vec<f64>> {
        match self {
            Self::Over(span) => span.holds(power).then(|| shares(*span, power).into()),
            Self::At(powers) => {
                powers.contains(&power).then(|| powers.iter().map(|&own| f64::from(own == power)).collect())
            }
        }
    }
}

/// The summary of a design whose estimated predictors each have a column for every knot.
pub struct Patch {
    knots: Vec<Knots>,
    design: Design,
    layout: Layout,
    moments: Stored,
}

impl Patch {
    /// The design to summarise for these knots.
    pub fn design(design: &Design, knots: &[Knots]) -> Result<Design> {
        let mut structure = (*design.structure).clone();
        for ((variable, power, of), knots) in design.powered().zip(knots) {
            let column = |fixed| {
                (
                    design.variables[variable].label.clone(),
                    Node::Power(Power { fixed, estimated: None, ..power }, Box::new(of.clone())),
                )
            };
            structure.variables[variable].values = Coding::Numeric(knots.powers().into_iter().map(column).collect());
        }
        if structure.monomial_count() > limits::WIDTH {
            return Err(crate::design::too_wide());
        }
        Ok(Design { structure: Arc::new(structure.arranged()), ..design.clone() })
    }

    /// From the summary of [`Self::design`]. `narrow` is the layout of the design that it stands for.
    pub fn new<T: Real>(knots: Vec<Knots>, design: Design, summary: &Summary<T>, narrow: &Layout) -> Result<Self> {
        let layout = Layout::new(&design, narrow.levels.clone())?;
        Ok(Self { moments: Stored::new(Moments::new(&summary.products, &design, &layout)), knots, design, layout })
    }

    /// The moments of `design`, if the knots give its powers.
    pub fn blend(&self, design: &Design, layout: &Layout) -> Option<Stored> {
        let shares = self.knots.iter().zip(&design.constants.powers).map(|(knots, &power)| knots.shares(power));
        let shares = shares.collect::<Option<Vec<_>>>()?;
        let destination = |column| {
            let Some((term, mut parts)) = self.layout.parts(&self.design, column) else { return (0, 1.0) };
            let mut share = 1.0;
            for (variable, knot) in &mut parts {
                if let Some(axis) = design.powers.iter().position(|estimated| estimated == variable) {
                    share *= shares[axis][std::mem::take(knot)];
                }
            }
            (layout.column(design, term, &parts), share)
        };
        let destinations: Vec<_> = (0..self.layout.width).map(destination).collect();
        Some(match &self.moments {
            Stored::Double(moments) => Stored::Double(moments.blend(layout.width, &destinations)),
            Stored::DoubleDouble(moments) => Stored::DoubleDouble(moments.blend(layout.width, &destinations)),
        })
    }
}

/// Finds the range of each value whose power is estimated.
#[derive(Serialize, Deserialize)]
pub struct Ranges(pub Design);

impl Fold for Ranges {
    type State = Vec<Extent>;

    fn name() -> String {
        "ranges".into()
    }

    fn start(&self) -> Self::State {
        vec![Extent::default(); self.0.powers.len()]
    }

    fn add(&self, ranges: &mut Self::State, block: &Block<'_>) -> Result<()> {
        self.merge(
            ranges,
            self.0.powered().map(|(_, _, of)| extent(&of.evaluate::<f64>(block, &self.0.constants))).collect(),
        )
    }

    fn merge(&self, ranges: &mut Self::State, later: Self::State) -> Result<()> {
        ranges.iter_mut().zip(later).for_each(|(range, later)| range.include(later));
        Ok(())
    }
}

/// For each estimated power, the largest logarithm of what is raised to it, which sets how fast its column changes.
pub fn log_reaches(design: &Design, ranges: &[Extent]) -> Vec<f64> {
    let reach = |((_, power, _), range): ((usize, Power, &Node), &Extent)| {
        let centre = if power.family == PowerFamily::BoxCox { power.scale(&design.constants).centre.ln() } else { 0.0 };
        (power.family.log(range.low) - centre).abs().max((power.family.log(range.high) - centre).abs())
    };
    design.powered().zip(ranges).map(reach).collect()
}

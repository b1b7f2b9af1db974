//! Cross-products under other weights, for heteroscedasticity-consistent standard errors.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::data::{Block, Fold};
use crate::model::{Regression, Scorer};
use crate::numeric::{Dd, Real};
use crate::summary::{Bordered, Moments, Products};
use crate::{Error, Result};

/// A sandwich estimator of the coefficients' variance (MacKinnon and White 1985).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Robust {
    /// White's: the squared residuals as they are.
    Hc0,
    /// Scaled by n / (n − p).
    Hc1,
    /// Each over 1 − leverage.
    Hc2,
    /// Each over (1 − leverage)².
    Hc3,
}

impl Robust {
    /// "HC0" to "HC3".
    pub fn name(self) -> String {
        format!("{self:?}").to_uppercase()
    }
}

impl std::str::FromStr for Robust {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = [Self::Hc0, Self::Hc1, Self::Hc2, Self::Hc3]
            .into_iter()
            .find(|robust| robust.name().eq_ignore_ascii_case(text));
        known.ok_or_else(|| Error::new("robust standard errors are hc0, hc1, hc2 or hc3"))
    }
}

/// What robust standard errors are made from.
#[derive(Clone, Copy)]
pub struct Sandwich<'a> {
    pub kind: Robust,
    /// The cross-products under its weights, unless those are undefined.
    pub meat: Option<&'a Bordered<Dd>>,
    pub threads: usize,
}

impl Sandwich<'_> {
    pub fn note(self) -> String {
        let name = self.kind.name();
        match self.meat {
            Some(_) => format!(
                "The coefficients have {name} standard errors; the F tests and the interval for λ still assume one \
                 variance."
            ),
            None => format!("{name} standard errors are undefined, because a row has leverage 1. HC0 and HC1 are not."),
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Weighting {
    Equal,
    Sandwich(Robust),
}

/// Sums the cross-products of a fitted model's columns anew, in the precision `T`.
#[derive(Serialize, Deserialize)]
pub struct Reweigh<T>(Scorer, Weighting, PhantomData<T>);

impl<T: Real> Reweigh<T> {
    pub fn new(scorer: Scorer, weighting: Weighting) -> Self {
        Self(scorer, weighting, PhantomData)
    }

    /// The moments about the model's own shifts, or `None` if a weight was undefined.
    pub fn moments(regression: &Regression, mut products: Products<T>) -> Option<Moments<Dd>> {
        let Regression { design, layout, solver, .. } = regression;
        let shifts = design.dense.iter().map(|&strand| solver.shift()[layout.strands[strand].first]);
        products.reshift(design, &std::iter::once(0.0).chain(shifts).collect::<Vec<_>>());
        let Moments { shift, gram, weight, sums, .. } = Moments::new(&products, design, layout);
        let (gram, sums) = (gram.converted(T::wide), sums.into_iter().map(T::wide).collect());
        weight.rounded().is_finite().then(|| Moments {
            shift,
            gram,
            weight: weight.wide(),
            sums,
            extra: Default::default(),
            bins: Default::default(),
        })
    }
}

impl<T: Real> Fold for Reweigh<T> {
    type State = Products<T>;

    fn name() -> String {
        format!("reweigh {}", T::PRECISE)
    }

    fn start(&self) -> Products<T> {
        Products::new(&self.0.design, false)
    }

    fn add(&self, products: &mut Products<T>, block: &Block<'_>) -> Result<()> {
        let Self(scorer, weighting, _) = self;
        let weights = match weighting {
            Weighting::Equal => None,
            Weighting::Sandwich(robust) => {
                let scored = scorer.score(block)?;
                let weight = |row: usize| {
                    let divisor = match robust {
                        Robust::Hc0 => 1.0,
                        Robust::Hc1 => scorer.df / (scorer.df + scorer.rank),
                        Robust::Hc2 => 1.0 - scored.leverages[row],
                        Robust::Hc3 => (1.0 - scored.leverages[row]).powi(2),
                    };
                    (scored.weighted[row] * scored.roots[row]).powi(2) / divisor
                };
                Some((0..block.len()).map(weight).collect::<Vec<_>>())
            }
        };
        products.add(&scorer.design, &scorer.design.rows(block, true)?, weights.as_deref(), None, None)
    }

    fn merge(&self, products: &mut Products<T>, later: Products<T>) -> Result<()> {
        products.merge(&self.0.design, later)
    }
}

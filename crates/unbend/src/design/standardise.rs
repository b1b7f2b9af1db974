//! Learning the constants of `center`, `scale` and orthogonal polynomials from the rows used.

use serde::{Deserialize, Serialize};

use super::structure::{Method, Standardisation};
use super::{Design, Node};
use crate::data::{Block, Column, Fold};
use crate::numeric::kernels::{add_to, product, sum};
use crate::numeric::{Dd, Real};
use crate::{Error, Result};

/// The next standardisations that rest only on those already learned.
fn due(design: &Design) -> &[Standardisation] {
    fn needs(node: &Node) -> usize {
        let own = if let Node::Standardised(standardisation, _) | Node::Orthogonal { standardisation, .. } = node {
            standardisation + 1
        } else {
            0
        };
        node.children().into_iter().map(needs).fold(own, usize::max)
    }
    let learned = design.constants.standardisations.len();
    let ready = |standardisation: &&Standardisation| {
        needs(&standardisation.of).max(if standardisation.of_response { needs(&design.response.original) } else { 0 })
            <= learned
    };
    &design.standardisations[learned..learned + design.standardisations[learned..].iter().take_while(ready).count()]
}

/// Sums the powers of each due standardisation's values, in double-double so that no centring is needed.
#[derive(Serialize, Deserialize)]
pub struct SumPowers(pub Design);

impl Fold for SumPowers {
    type State = Vec<Vec<Dd>>;

    fn name() -> String {
        "learn".into()
    }

    fn start(&self) -> Self::State {
        due(&self.0).iter().map(|standardisation| vec![Dd::ZERO; standardisation.method.highest_power() + 1]).collect()
    }

    fn add(&self, state: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let design = &self.0;
        for (standardisation, sums) in due(design).iter().zip(state) {
            let original =
                standardisation.of_response.then(|| design.response.original.evaluate::<f64>(block, &design.constants));
            let own = original
                .map(|original| Block { rows: (&*block.rows).into(), columns: vec![Column::Numbers(original)] });
            let values = design.checked::<Dd>(
                &standardisation.of,
                own.as_ref().unwrap_or(block),
                &standardisation.label,
                standardisation.of_response,
            )?;
            let mut powers = vec![Dd::ONE; block.len()];
            for total in sums {
                *total += sum(&powers);
                powers = product(&powers, &values);
            }
        }
        Ok(())
    }

    fn merge(&self, state: &mut Self::State, later: Self::State) -> Result<()> {
        state.iter_mut().zip(later).for_each(|(sums, later)| add_to(sums, &later));
        Ok(())
    }
}

/// Gives `design` the constants that follow from the sums of a [`SumPowers`] fold.
pub fn learn(design: &mut Design, sums: &[Vec<Dd>]) -> Result<()> {
    let learned = due(design).iter().zip(sums).map(|(standardisation, sums)| {
        let mean = sums[1] / sums[0];
        let constants = match standardisation.method {
            Method::Centre => vec![mean.0, 1.0],
            Method::Spread => vec![
                mean.0,
                Some((sums[2] - mean * sums[1]).0)
                    .filter(|&s| s > 1e-29 * sums[2].0)
                    .map_or(f64::NAN, |s| (s / (sums[0].0 - 1.0)).sqrt()),
            ],
            Method::Orthogonal(degree) => recurrence(sums, degree),
        };
        let few =
            || Error::new(format!("{} needs more distinct values than the rows used have", standardisation.label));
        if constants.iter().all(|constant| constant.is_finite()) { Ok(constants) } else { Err(few()) }
    });
    let learned = learned.collect::<Result<Vec<_>>>()?;
    design.constants.standardisations.extend(learned);
    Ok(())
}

/// Stieltjes' procedure, with each polynomial held as its coefficients and inner products taken from `sums`.
fn recurrence(sums: &[Dd], degree: usize) -> Vec<f64> {
    let inner = |a: &[Dd], b: &[Dd]| {
        a.iter().enumerate().fold(Dd::ZERO, |total, (i, &a)| total + a * crate::numeric::kernels::dot(b, &sums[i..]))
    };
    let (mut earlier, mut current, mut length) = (Vec::new(), vec![Dd::ONE / sums[0].root()], Dd::ZERO);
    let mut constants = vec![current[0].0];
    for _ in 0..degree {
        let mut next = [&[Dd::ZERO], &current[..]].concat();
        let centre = inner(&next, &current);
        current.iter().zip(&mut next).for_each(|(&term, next)| *next -= centre * term);
        earlier.iter().zip(&mut next).for_each(|(&term, next)| *next -= length * term);
        length = Some(inner(&next, &next)).filter(|square| square.0 > 1e-14).map_or(Dd::of(f64::NAN), Dd::root);
        constants.extend([centre.0, length.0]);
        earlier = std::mem::replace(&mut current, next.into_iter().map(|term| term / length).collect());
    }
    constants
}

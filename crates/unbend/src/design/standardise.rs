//! Learning the constants of `center`, `scale`, orthogonal polynomials and splines from the rows used.

use serde::{Deserialize, Serialize};

use super::structure::{Method, Standardisation};
use super::{Design, Node, Spline};
use crate::data::{Block, Column, Fold};
use crate::numeric::kernels::{add_to, extent, product, sum};
use crate::numeric::{Dd, Extent, Real, scatter, sort};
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

/// What is gathered for one standardisation.
#[derive(Default, Serialize, Deserialize)]
pub struct Gathered {
    sums: Vec<Dd>,
    range: Extent,
    /// For a spline, values with the hashes of their rows. Those with the lowest hashes are its sample.
    values: Vec<(u64, f64)>,
    /// A hash that the sample is known to lie below.
    cut: Option<u64>,
}

impl Gathered {
    /// Up to this many rows all place the knots.
    const SAMPLE: usize = 100_000;

    fn keep(&mut self, values: impl Iterator<Item = (u64, f64)>) {
        self.values.extend(values.filter(|(hash, _)| self.cut.is_none_or(|cut| *hash < cut)));
        if self.values.len() > 2 * Self::SAMPLE {
            self.prune();
        }
    }

    fn prune(&mut self) {
        if self.values.len() > Self::SAMPLE {
            self.cut = Some(self.values.select_nth_unstable_by_key(Self::SAMPLE, |own| own.0).1.0);
            self.values.truncate(Self::SAMPLE);
        }
    }

    fn sorted(&mut self) -> Vec<f64> {
        self.prune();
        let mut sorted: Vec<_> = self.values.iter().map(|own| own.1).collect();
        sort(&mut sorted);
        sorted
    }
}

impl Fold for SumPowers {
    type State = Vec<Gathered>;

    fn name() -> String {
        "learn".into()
    }

    fn start(&self) -> Self::State {
        due(&self.0)
            .iter()
            .map(|own| Gathered { sums: vec![Dd::ZERO; own.method.highest_power() + 1], ..Gathered::default() })
            .collect()
    }

    fn add(&self, state: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let design = &self.0;
        for (standardisation, gathered) in due(design).iter().zip(state) {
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
            if let Method::Spline(_) = standardisation.method {
                gathered.range.include(extent(&values));
                gathered.keep(block.rows.iter().zip(values.iter()).map(|(&row, value)| (scatter(row), value.0)));
                continue;
            }
            let mut powers = vec![Dd::ONE; block.len()];
            for total in &mut gathered.sums {
                *total += sum(&powers);
                powers = product(&powers, &values);
            }
        }
        Ok(())
    }

    fn merge(&self, state: &mut Self::State, later: Self::State) -> Result<()> {
        for (own, later) in state.iter_mut().zip(later) {
            add_to(&mut own.sums, &later.sums);
            own.range.include(later.range);
            own.keep(later.values.into_iter());
        }
        Ok(())
    }
}

/// Gives `design` the constants that follow from the sums of a [`SumPowers`] fold.
pub fn learn(design: &mut Design, gathered: Vec<Gathered>) -> Result<()> {
    let learned = due(design).iter().zip(gathered).map(|(standardisation, mut gathered)| {
        let sums = gathered.sums.clone();
        let mean = sums.get(1).map_or(Dd::ZERO, |&sum| sum / sums[0]);
        let constants = match standardisation.method {
            Method::Centre => vec![mean.0, 1.0],
            Method::Spread => vec![
                mean.0,
                Some((sums[2] - mean * sums[1]).0)
                    .filter(|&s| s > 1e-29 * sums[2].0)
                    .map_or(f64::NAN, |s| (s / (sums[0].0 - 1.0)).sqrt()),
            ],
            Method::Orthogonal(degree) => recurrence(&sums, degree),
            Method::Spline(columns) => {
                Spline::learned(&gathered.sorted(), gathered.range, columns).unwrap_or(vec![f64::NAN])
            }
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

//! Learning the constants of `center`, `scale` and orthogonal polynomials from the rows used.

use serde::{Deserialize, Serialize};

use super::{Design, Node};
use crate::data::{Block, Column, Fold};
use crate::numeric::kernels::{add_to, product, sum};
use crate::numeric::{Dd, Real};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Topic {
    /// The mean, and a spread of 1.
    Centre,
    /// The mean and the standard deviation.
    Spread,
    /// The recurrence of the orthonormal polynomials up to this degree.
    Orthogonal(usize),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lesson {
    pub label: String,
    pub topic: Topic,
    pub of: Node,
    /// Whether `of` is a function of the original response rather than of the inputs.
    pub of_response: bool,
}

impl Topic {
    fn highest_power(self) -> usize {
        match self {
            Self::Centre => 1,
            Self::Spread => 2,
            Self::Orthogonal(degree) => 2 * degree,
        }
    }

    /// How many constants it learns.
    pub fn length(self) -> usize {
        if let Self::Orthogonal(degree) = self { 2 * degree + 1 } else { 2 }
    }
}

/// The next lessons that rest only on those already learned.
fn due(design: &Design) -> &[Lesson] {
    fn needs(node: &Node) -> usize {
        let own =
            if let Node::Standardised(lesson, _) | Node::Orthogonal { lesson, .. } = node { lesson + 1 } else { 0 };
        node.children().into_iter().map(needs).fold(own, usize::max)
    }
    let learned = design.constants.lessons.len();
    let ready = |lesson: &&Lesson| {
        needs(&lesson.of).max(if lesson.of_response { needs(&design.response.original) } else { 0 }) <= learned
    };
    &design.lessons[learned..learned + design.lessons[learned..].iter().take_while(ready).count()]
}

/// Sums the powers of each due lesson's values, in double-double so that no centring is needed.
#[derive(Serialize, Deserialize)]
pub struct Learn(pub Design);

impl Fold for Learn {
    type State = Vec<Vec<Dd>>;

    fn name() -> String {
        "learn".into()
    }

    fn start(&self) -> Self::State {
        due(&self.0).iter().map(|lesson| vec![Dd::ZERO; lesson.topic.highest_power() + 1]).collect()
    }

    fn add(&self, state: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let design = &self.0;
        for (lesson, sums) in due(design).iter().zip(state) {
            let original =
                lesson.of_response.then(|| design.response.original.evaluate::<f64>(block, &design.constants));
            let own = original
                .map(|original| Block { rows: (&*block.rows).into(), columns: vec![Column::Numbers(original)] });
            let values =
                design.checked::<Dd>(&lesson.of, own.as_ref().unwrap_or(block), &lesson.label, lesson.of_response)?;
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

/// Gives `design` the constants that follow from the sums of a [`Learn`] fold.
pub fn learn(design: &mut Design, sums: &[Vec<Dd>]) -> Result<()> {
    let learned = due(design).iter().zip(sums).map(|(lesson, sums)| {
        let mean = sums[1] / sums[0];
        let constants = match lesson.topic {
            Topic::Centre => vec![mean.0, 1.0],
            Topic::Spread => vec![
                mean.0,
                Some((sums[2] - mean * sums[1]).0)
                    .filter(|&s| s > 1e-29 * sums[2].0)
                    .map_or(f64::NAN, |s| (s / (sums[0].0 - 1.0)).sqrt()),
            ],
            Topic::Orthogonal(degree) => recurrence(sums, degree),
        };
        let few = || Error::new(format!("{} needs more distinct values than the rows used have", lesson.label));
        if constants.iter().all(|constant| constant.is_finite()) { Ok(constants) } else { Err(few()) }
    });
    let learned = learned.collect::<Result<Vec<_>>>()?;
    design.constants.lessons.extend(learned);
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

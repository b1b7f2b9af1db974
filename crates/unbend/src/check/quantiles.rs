//! The quantile residuals of a generalised model (Dunn and Smyth 1996), which are standard normal where it holds.
//!
//! A count has a whole step of its distribution function to itself. Its place on that step is drawn from its row's
//! number, so that every run gives the same residuals.

use super::influence::residual_share;
use crate::data::Block;
use crate::design::Family;
use crate::fit::{DispersionRows, Evaluator, GlmFit, Linearised, Sampling};
use crate::numeric::distributions::normal_quantile;
use crate::numeric::kernels::{map, product, zip};
use crate::numeric::laws::Law;
use crate::numeric::scatter;

pub struct Quantiles {
    /// For responses that have no distribution, these are Pearson's residuals over their root mean square.
    pub residuals: Vec<f64>,
    /// The same over their standard errors.
    pub studentized: Vec<f64>,
    /// The studentized ones at the near end of each step, where no row is extreme by the luck of the draw.
    pub extremities: Vec<f64>,
    pub zeros: Zeros,
}

/// How many counts are zero, and the mean and the variance of that number under the model.
pub type Zeros = [f64; 3];

/// The normal score of a value with these probabilities below and above it, by the one that has more digits.
fn score(below: f64, above: f64) -> f64 {
    normal_quantile(below.min(above).max(f64::MIN_POSITIVE)).copysign(below - above)
}

impl Quantiles {
    /// Those of the `rows` of `block`, which have these `leverages`.
    pub fn new(
        evaluator: &Evaluator,
        glm: &GlmFit,
        block: &Block<'_>,
        rows: &Linearised<'_>,
        leverages: &[f64],
    ) -> Self {
        let (conditional, df, count) = (glm.conditional, evaluator.df, evaluator.rows());
        let over_error = |values: &[f64], leverages: &[f64]| {
            zip(values, leverages, |own, leverage| own / residual_share(leverage).sqrt())
        };
        if conditional.sampling == Sampling::Fractions {
            let residuals = zip(&rows.squares(), &rows.misses, |square, miss| {
                (square * df / evaluator.deviance).sqrt().copysign(miss)
            });
            let studentized = over_error(&residuals, leverages);
            return Self { extremities: studentized.clone(), residuals, studentized, zeros: [0.0; 3] };
        }
        let trials = conditional.trials(&evaluator.design, block);
        let sizes = match (conditional.family, &trials) {
            (Family::Gamma, _) => rows.weighted(vec![glm.shape.unwrap_or(f64::NAN); block.len()]),
            (_, Some(trials)) => trials.to_vec(),
            _ => vec![1.0; block.len()],
        };
        // One wild count makes the others look overdispersed, so each is measured against the dispersion of the rest.
        let own_parts = (evaluator.overdispersion > 0.0)
            .then(|| DispersionRows::new(&conditional, rows, trials.as_deref()))
            .flatten();
        let own_parts = own_parts.map(|own| {
            zip(&own.shares, &own.adjusted, |share, square| share * (square * count / df - 1.0) / glm.sums.rate)
        });
        let (mut residuals, mut nearest, mut absorbed, mut zeros) =
            (Vec::new(), Vec::new(), leverages.to_vec(), [0.0; 3]);
        for (row, (&y, &mean)) in rows.responses.iter().zip(&rows.linked.means).enumerate() {
            let law = conditional.law(mean, sizes[row], evaluator.overdispersion);
            let value = match law {
                Law::Successes { trials, .. } => (y * trials).round(),
                Law::Counts { .. } => y.round(),
                _ => y,
            };
            let chance = matches!(law, Law::Counts { .. }).then(|| law.chance_of_none());
            let mut tails @ [below, above] = law.tails_given(value, chance);
            if conditional.family == Family::Gamma {
                residuals.push(score(below, above));
                continue;
            }
            let (step, draw) = (
                (1.0 - below - above).max(0.0),
                (scatter(block.rows[row] ^ 0x0dd5) >> 11) as f64 / (1u64 << 53) as f64,
            );
            // Far out the step has no digits left as a difference, and is the tail that starts one count nearer.
            let mut step = if step > 1e-7 {
                step
            } else if above < below {
                law.tails(value - 1.0)[1] - above
            } else {
                law.tails(value + 1.0)[0] - below
            };
            residuals.push(score(below + draw * step, above + (1.0 - draw) * step));

            if let Some(part) = own_parts
                .as_ref()
                .map(|own| own[row])
                .filter(|part| *part > 0.2 * evaluator.overdispersion && above < below)
            {
                let rest = conditional.law(mean, sizes[row], (evaluator.overdispersion - part).max(0.0));
                (tails, step) = (rest.tails(value), rest.tails(value - 1.0)[1] - rest.tails(value)[1]);
            }
            let reach = tails[0].min(tails[1]) + step;
            nearest.push(if reach < 0.1 { score(reach, 1.0).copysign(tails[0] - tails[1]) } else { 0.0 });
            // The fit takes up none of the variance that the draw adds, which is most of it where counts are small.
            absorbed[row] *= if absorbed[row] < 1.0 { 1.0 - 1.0 / (1.0 + 6.0 * law.variance()) } else { 1.0 };
            if let Some(chance) = chance {
                zeros = [zeros[0] + f64::from(value == 0.0), zeros[1] + chance, zeros[2] + chance * (1.0 - chance)];
            }
        }
        // A skewed response that equals its mean has a residual above 0, and it is toward that value that leverage
        // draws a row.
        let mut last = [f64::NAN; 2];
        let mut centre = |shape: f64| {
            if last[0] != shape {
                let [below, above] = Law::Amounts { mean: 1.0, shape }.tails(1.0);
                last = [shape, score(below, above)];
            }
            last[1]
        };
        let alpha = conditional.alpha + evaluator.overdispersion;
        let centres: Vec<_> = rows
            .linked
            .means
            .iter()
            .zip(&sizes)
            .map(|(mean, size)| match conditional.family {
                Family::Gamma => centre(*size),
                Family::Poisson | Family::NegativeBinomial if alpha > 1e-6 => {
                    centre(1.0 / alpha) * alpha * mean / (1.0 + alpha * mean)
                }
                _ => 0.0,
            })
            .collect();
        let drawn = zip(&residuals, &product(&centres, &absorbed), |own, part| own - part);
        let studentized = over_error(&drawn, &absorbed);
        let extremities = match conditional.family {
            // The shape was fitted to these rows, as σ is in least squares.
            Family::Gamma => map(&studentized, |own| own * ((df - 1.0) / (count - own * own).max(0.0)).sqrt()),
            _ => over_error(&nearest, &absorbed),
        };
        Self { residuals, studentized, extremities, zeros }
    }
}

//! The fold behind one step of Fisher's scoring: a generalised model's deviance, scores and information at given
//! coefficients.

use std::marker::PhantomData;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Block, Fold};
use crate::design::{Coded, Design, Layout};
use crate::fit::{Conditional, DispersionRows, DispersionSums, Estimate, Linearised};
use crate::moments::Products;
use crate::numeric::Real;
use crate::numeric::elementary::ln_1p;
use crate::numeric::kernels::{add_to, dot, each, extent, map, product, sum, zip};
use crate::numeric::stirling::RisingLogs;

/// Which information a pass gathers beside the scores.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Curvature {
    /// None, nor the deviance, which makes the pass a third as long.
    Unneeded,
    Expected,
    /// That which gives Newton's steps.
    Observed,
}

#[derive(Serialize, Deserialize)]
pub struct Scoring<T> {
    pub(super) design: Design,
    pub(super) layout: Arc<Layout>,
    pub(super) shift: Vec<f64>,
    pub(super) conditional: Conditional,
    pub(super) estimate: Estimate,
    /// The same coefficients at a power of the link to either side, if the deviance's slope along that is wanted.
    pub(super) beside: Option<[Estimate; 2]>,
    pub(super) curvature: Curvature,
    pub(super) precision: PhantomData<T>,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ScoringSums<T: Real> {
    pub products: Products<T>,
    pub scores: Vec<T>,
    pub scored: Scored,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scored {
    pub deviance: f64,
    pub pearson: f64,
    pub dispersion: DispersionSums,
    /// What θ adds to the saturated log-likelihood, and the first two derivatives of the whole by ln θ.
    pub theta: [f64; 3],
    /// The least of the [`Conditional::gaps`], with its row.
    pub nearest: Option<(f64, u64)>,
    /// How many of those are negligible.
    pub exact_rows: u64,
    /// The deviance at the second power beside less that at the first.
    pub change: f64,
}

impl Scored {
    /// The step in ln θ, which is kept short where the log-likelihood is far from a parabola.
    /// Where θ adds only a slight `excess` to the variance, that is a parabola in 1/θ instead.
    pub fn step_in_log_theta(&self, excess: f64) -> f64 {
        let [_, slope, curvature] = self.theta;
        if excess < 0.05 && slope > 0.0 && curvature + slope < 0.0 {
            return -(1.0 + slope / (curvature + slope)).max(1e-4).ln();
        }

        slope / curvature.abs().max(0.5 * slope.abs()).max(f64::MIN_POSITIVE)
    }

    fn merge(&mut self, later: Self) {
        self.deviance += later.deviance;
        self.pearson += later.pearson;
        self.dispersion.merge(&later.dispersion);
        add_to(&mut self.theta, &later.theta);
        self.nearest = self.nearest.into_iter().chain(later.nearest).min_by(|a, b| a.0.total_cmp(&b.0));
        self.exact_rows += later.exact_rows;
        self.change += later.change;
    }
}

/// The terms of [`Scored::theta`].
fn theta_sums(alpha: f64, rows: &Linearised<'_>) -> [f64; 3] {
    let (counts, means, theta) = (&rows.responses[..], &rows.linked.means, 1.0 / alpha);
    let logs = RisingLogs::new(theta, extent(counts).high);
    let ones = vec![1.0; counts.len()];
    let weights = rows.weights.as_deref().unwrap_or(&ones);
    let mut sums = [0.0; 3];
    for (count, weight) in counts.iter().zip(weights) {
        let [value, first, second] = logs.at(*count);
        sums = [sums[0] + weight * value, sums[1] + weight * first, sums[2] + weight * second];
    }
    let of_means = theta * dot(weights, &each!(means, |mean| ln_1p(alpha * mean)));
    let shares = map(means, |mean| 1.0 / (1.0 + alpha * mean));
    let misses = product(&rows.misses, &shares);
    let bends = zip(&product(means, &shares), &misses, |own, miss| own * (1.0 - alpha * miss));
    [sums[0], sums[1] - dot(weights, &misses) - of_means, sums[2] + dot(weights, &bends) - of_means]
}

impl<T: Real> Fold for Scoring<T> {
    type State = ScoringSums<T>;

    fn name() -> String {
        format!("scoring {}", T::PRECISE)
    }

    fn start(&self) -> ScoringSums<T> {
        ScoringSums {
            products: Products::new(&self.design, false),
            scores: vec![T::ZERO; self.layout.width],
            scored: Scored::default(),
        }
    }

    fn add(&self, sums: &mut ScoringSums<T>, block: &Block<'_>) -> Result<()> {
        let Self { design, conditional, .. } = self;
        let columns = design.rows::<T>(block, true)?;
        let (coded, unseen) = Coded::new(design, &self.layout, &self.shift, columns.borrowed());
        unseen.reject()?;
        let moved = |estimate: &Estimate, by: &dyn Fn(Vec<f64>) -> Vec<f64>| {
            let fits = T::round_all(estimate.fits(&coded, columns.offset.as_deref()).into());
            conditional.at(design, block, &estimate.scale, &by(fits.into_owned()))
        };
        let at = |estimate: &Estimate| moved(estimate, &|fits| fits);
        let rows = at(&self.estimate);
        let [mut weights, scores] = rows.weights_and_scores();
        coded.add_transposed(&T::widen((&scores[..]).into()), &mut sums.scores);
        if conditional.alpha > 0.0 {
            add_to(&mut sums.scored.theta, &theta_sums(conditional.alpha, &rows));
        }
        if self.curvature == Curvature::Unneeded {
            return Ok(());
        }
        if self.curvature == Curvature::Observed {
            let steps = conditional.small_moves(&rows);
            let [_, further] =
                moved(&self.estimate, &|fits| zip(&fits, &steps, |fit, step| fit + step)).weights_and_scores();
            let observed = zip(&zip(&scores, &further, |own, further| own - further), &steps, |fall, step| fall / step);
            // A row whose log-likelihood curves upward would leave the information indefinite.
            weights =
                zip(
                    &weights,
                    &observed,
                    |expected, observed| if observed.is_finite() { observed.max(0.01 * expected) } else { expected },
                );
        }
        let gaps = conditional.gaps(&rows);
        let (least, deviance) = (extent(&gaps).low, |rows: &Linearised<'_>| sum(&conditional.deviances(rows)));
        let is_nearest = sums.scored.nearest.is_none_or(|(gap, _)| least < gap);
        let dispersion = DispersionRows::new(conditional, &rows, conditional.trials(design, block).as_deref());
        sums.scored.merge(Scored {
            deviance: deviance(&rows),
            pearson: sum(&rows.squares()),
            dispersion: dispersion.map(|own| DispersionSums::of(conditional.family, &own)).unwrap_or_default(),
            theta: [0.0; 3],
            nearest: is_nearest
                .then(|| gaps.iter().position(|&gap| gap == least))
                .flatten()
                .map(|row| (least, block.rows[row])),
            exact_rows: if least < conditional.negligible {
                gaps.iter().filter(|&&gap| gap < conditional.negligible).count() as u64
            } else {
                0
            },
            change: self.beside.as_ref().map_or(0.0, |[first, second]| deviance(&at(second)) - deviance(&at(first))),
        });

        sums.products.add(design, &columns, Some(&weights), None, None)
    }

    fn merge(&self, sums: &mut ScoringSums<T>, later: ScoringSums<T>) -> Result<()> {
        sums.scored.merge(later.scored);
        add_to(&mut sums.scores, &later.scores);
        sums.products.merge(&self.design, later.products)
    }
}

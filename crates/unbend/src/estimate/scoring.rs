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
use crate::numeric::kernels::{add_to, each, extent, sum, zip};
use crate::numeric::stirling::RisingLogs;

#[derive(Serialize, Deserialize)]
pub struct Scoring<T> {
    pub(super) design: Design,
    pub(super) layout: Arc<Layout>,
    pub(super) shift: Vec<f64>,
    pub(super) conditional: Conditional,
    pub(super) estimate: Estimate,
    /// The same coefficients at a power of the link to either side, if the deviance's slope along that is wanted.
    pub(super) beside: Option<[Estimate; 2]>,
    /// Whether the information is the observed one, which gives Newton's steps.
    pub(super) is_observed: bool,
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
    let rising: Vec<_> = counts.iter().map(|count| logs.at(*count)).collect();
    let of_means = each!(means, |mean| theta * ln_1p(alpha * mean));
    let own = [
        vec![0.0; counts.len()],
        zip(&zip(counts, means, |y, mean| theta * (mean - y) / (theta + mean)), &of_means, |a, b| a - b),
        zip(
            &zip(counts, means, |y, mean| theta * mean / (theta + mean) * (2.0 - (y + theta) / (theta + mean))),
            &of_means,
            |a, b| a - b,
        ),
    ];
    std::array::from_fn(|order| {
        sum(&rows.weighted(own[order].iter().zip(&rising).map(|(own, rising)| own + rising[order]).collect()))
    })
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
        let ([mut weights, scores], gaps) = (rows.weights_and_scores(), conditional.gaps(&rows));
        if self.is_observed {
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
        let (least, deviance) = (extent(&gaps).low, |rows: &Linearised<'_>| sum(&conditional.deviances(rows)));
        let is_nearest = sums.scored.nearest.is_none_or(|(gap, _)| least < gap);
        let dispersion = DispersionRows::new(conditional, &rows, conditional.trials(design, block).as_deref());
        sums.scored.merge(Scored {
            deviance: deviance(&rows),
            pearson: sum(&rows.squares()),
            dispersion: dispersion.map(|own| DispersionSums::of(conditional.family, &own)).unwrap_or_default(),
            theta: if conditional.alpha > 0.0 { theta_sums(conditional.alpha, &rows) } else { [0.0; 3] },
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
        coded.add_transposed(&T::widen(scores.into()), &mut sums.scores);
        sums.products.add(design, &columns, Some(&weights), None, None)
    }

    fn merge(&self, sums: &mut ScoringSums<T>, later: ScoringSums<T>) -> Result<()> {
        sums.scored.merge(later.scored);
        add_to(&mut sums.scores, &later.scores);
        sums.products.merge(&self.design, later.products)
    }
}

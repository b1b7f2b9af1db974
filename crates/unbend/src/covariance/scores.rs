//! The fold that gathers the covariance of a fit's scores: those of its coefficients, and those of its powers.

use serde::{Deserialize, Serialize};

use super::clusters::{ClusterSums, Summed};
use super::serial::{SerialSums, default_lags, in_own_columns, orthonormal};
use crate::data::{Block, Fold};
use crate::design::{Coded, Robust, Robustness};
use crate::fit::{Clusters, Estimate, Evaluator, Misfit, Regression, Sandwich, ScoreTest};
use crate::linear::Meat;
use crate::moments::{Products, shifted_precisely};
use crate::numeric::bisquare::{EFFICIENT_WIDTH, rooms};
use crate::numeric::kernels::{add_scaled, add_to, dot, map, product, zip};
use crate::numeric::{Dd, Real};
use crate::{Error, Result, limits, words};

/// Fits of one design at some powers of the response. Over all of a fold's paths the fits come in pairs, and a power's
/// score is a row's log-density under the second of a pair less that under the first.
#[derive(Clone, Serialize, Deserialize)]
pub struct Path {
    evaluator: Evaluator,
    /// Each estimate, with the likeliest variance of the errors there.
    fits: Vec<(Estimate, f64)>,
    mean_log: f64,
}

impl Path {
    pub fn at(regression: &Regression, powers: &[f64]) -> Self {
        let Regression { likelihood, totals, .. } = regression;
        let variance = |lambda| {
            if regression.glm.is_some() {
                regression.deviance_unit()
            } else {
                likelihood.deviance(lambda).0 / regression.rows()
            }
        };
        let fit = |&lambda: &f64| (likelihood.estimate_at(lambda), variance(lambda));
        Self { evaluator: regression.evaluator(), fits: powers.iter().map(fit).collect(), mean_log: totals.mean_log() }
    }
}

/// Gathers the scores in the precision `T`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Scores<T: Real> {
    evaluator: Evaluator,
    robustness: Robustness,
    paths: Vec<Path>,
    /// For serial errors, the Cholesky factor of the information.
    triangle: Vec<T>,
    /// For an MM-estimate, the width of its bisquare and the mean slope of its scores.
    bisquare: Option<(f64, f64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub enum ScoreSums<T: Real> {
    /// The weighted cross-products of the columns, the squares of the powers' scores, and the products of the first of
    /// those with the coefficients'.
    Independent(Box<Products<T>>, Vec<f64>, Vec<T>),
    Clustered(ClusterSums<T>),
    Serial(SerialSums),
}

/// What some rows add to the estimating equations.
pub struct RowScores<'a, T> {
    pub coded: Coded<T>,
    /// Each row's weight in the information.
    pub weights: &'a [f64],
    /// What each row's columns are multiplied by, over σ.
    pub scores: Vec<f64>,
    /// The rows' scores for each power.
    pub powers: Vec<Vec<f64>>,
}

/// The covariance of the summed scores, with the residuals in units of σ.
pub struct ScoreCovariance {
    robustness: Robustness,
    clusters: Option<Clusters>,
    meat: Meat,
    /// The variance of each power's score, and the covariance of the first with the coefficients'.
    pub powers: Vec<f64>,
    with_first: Vec<Dd>,
    /// NaN where the covariance is undefined.
    pub df: f64,
}

impl<T: Real> Scores<T> {
    pub fn new(regression: &Regression, robustness: Robustness, mut paths: Vec<Path>) -> Result<Self> {
        let (rows, mut triangle) = (regression.totals.rows, Vec::new());
        if let Robustness::Serial { lags, .. } = robustness {
            if let Some(lags) = lags.filter(|&lags| lags >= rows.min(limits::LAGS + 1)) {
                let most = if lags >= rows {
                    format!("fewer than the {}", words::counted(rows, "row"))
                } else {
                    format!("at most the limit of {}", words::count(limits::LAGS))
                };
                return Err(Error::new(format!("the lags must be {most}, not {}", words::count(lags)))
                    .with_hint("without --lags, a number is chosen for the data"));
            }
            if regression.layout.width > limits::SERIAL_WIDTH {
                return Err(Error::new(format!(
                    "serial errors are limited to models of {} columns",
                    words::count(limits::SERIAL_WIDTH as u64)
                ))
                .with_hint(
                    "for many short series, such as one for each firm, use --cluster with the column that names them",
                ));
            }
            triangle = regression.information.triangle().into_iter().map(T::narrow).collect();
        }
        paths.retain(|path| !path.fits.is_empty());
        let robustness = match robustness {
            Robustness::Serial { lags: None, .. } => {
                Robustness::Serial { lags: Some(default_lags(rows)), is_prewhitened: true }
            }
            given => given,
        };
        let bisquare = regression
            .as_mm()
            .filter(|own| own.needed_rows.is_empty())
            .map(|own| (EFFICIENT_WIDTH * own.scale, own.slope));
        Ok(Self { evaluator: regression.evaluator(), robustness, paths, triangle, bisquare })
    }

    fn power_count(&self) -> usize {
        self.paths.iter().map(|path| path.fits.len()).sum::<usize>() / 2
    }

    fn power_scores(&self, block: &Block<'_>) -> Result<Vec<Vec<f64>>> {
        let mut densities = Vec::new();
        for Path { evaluator, fits, mean_log } in &self.paths {
            densities.extend(evaluator.log_densities(block, fits, *mean_log)?);
        }
        Ok(densities
            .as_chunks::<2>()
            .0
            .iter()
            .map(|pair| zip(&pair[1], &pair[0], |second, first| second - first))
            .collect())
    }

    /// Adds the scores of the rows of `block`, whatever gave them.
    pub fn add_scores(&self, sums: &mut ScoreSums<T>, block: &Block<'_>, rows: RowScores<'_, T>) -> Result<()> {
        let (RowScores { coded, weights, mut scores, mut powers }, evaluator, design) =
            (rows, &self.evaluator, &self.evaluator.design);
        match (sums, self.robustness) {
            (ScoreSums::Independent(products, squares, with_first), robustness) => {
                let room = || {
                    zip(&evaluator.leverages(&coded), weights, |leverage, weight| {
                        if leverage * weight < 1.0 - 1e-10 { 1.0 - leverage * weight } else { f64::NAN }
                    })
                };
                if robustness == Robustness::Mended {
                    scores
                        .iter_mut()
                        .zip(room().iter().zip(weights))
                        .filter(|(_, (room, _))| room.is_nan())
                        .for_each(|(score, (_, weight))| *score = weight.sqrt());
                }
                if let Robustness::Independent(robust @ (Robust::Hc2 | Robust::Hc3)) = robustness {
                    let divisors = if robust == Robust::Hc2 { map(&room(), f64::sqrt) } else { room() };
                    powers
                        .iter_mut()
                        .chain([&mut scores])
                        .for_each(|own| *own = zip(own, &divisors, |score, divisor| score / divisor));
                }
                squares.iter_mut().zip(&powers).for_each(|(sum, own)| *sum += dot(own, own));
                powers
                    .first()
                    .into_iter()
                    .for_each(|first| coded.add_transposed(&T::widen(product(first, &scores).into()), with_first));
                products.add(design, &design.rows(block, true)?, Some(&product(&scores, &scores)), None, None)
            }
            (ScoreSums::Clustered(sums), Robustness::Clustered(input)) => {
                sums.add(&block.columns[input], &coded, &scores, &powers)
            }
            (ScoreSums::Serial(sums), _) => {
                let roots = map(weights, f64::sqrt);
                let columns = orthonormal(coded, &self.triangle, evaluator.layout.width);
                sums.add(
                    columns.iter().map(|column| product(column, &roots)).collect(),
                    zip(&scores, &roots, |score, root| score / root),
                    powers,
                );
                Ok(())
            }
            _ => unreachable!("a fold's states are of its own kind"),
        }
    }

    /// The covariance, with the usual allowance for the coefficients that were fitted.
    pub fn finish(&self, regression: &Regression, sums: ScoreSums<T>) -> Result<ScoreCovariance> {
        let (rows, width) = (regression.rows(), regression.layout.width);
        let (mut df, mut clusters, mut factor) = (regression.df(), None, rows / regression.df());
        let (meat, powers, with_first) = match sums {
            ScoreSums::Independent(products, powers, with_first) => {
                let moments = shifted_precisely(
                    &regression.design,
                    &regression.layout,
                    regression.information.shift(),
                    *products,
                );
                df = if moments.weight.0.is_finite() { df } else { f64::NAN };
                factor = if self.robustness.independent() == Some(Robust::Hc1) { factor } else { 1.0 };
                (Meat { entries: moments.gram, shared: Vec::new() }, powers, with_first)
            }
            ScoreSums::Clustered(sums) => {
                let count = sums.count() as f64;
                if count < 2.0 {
                    return Err(Error::new(
                        "all the rows are in one cluster, which leaves nothing to estimate their errors from",
                    )
                    .with_hint("cluster by a column that has many values"));
                }
                clusters = Some(Clusters {
                    count: count as u64,
                    effective: rows * rows / sums.sizes.iter().map(|size| size * size).sum::<f64>(),
                });
                // As in `sandwich::vcovCL`, only least squares allows for its coefficients here.
                let for_coefficients = if regression.glm.is_some() { 1.0 } else { (rows - 1.0) / df };
                (df, factor) = (count - 1.0, count / (count - 1.0) * for_coefficients);
                let (mut powers, mut with_first) = (vec![0.0; self.power_count()], vec![T::ZERO; width]);
                for Summed { outer, in_block, further, .. } in
                    sums.each().take(if powers.is_empty() { 0 } else { usize::MAX })
                {
                    powers.iter_mut().zip(further).for_each(|(sum, score)| *sum += score.rounded().powi(2));
                    let columns = self.evaluator.inverse.outer().zip(outer.iter().copied()).chain(in_block);
                    columns.for_each(|(column, score)| with_first[column] += score * further[0]);
                }
                (sums.meat().scaled(1.0), powers, with_first)
            }
            ScoreSums::Serial(sums) => {
                let (covariance, own_df) = sums.finish(width, rows, self.robustness.lags().unwrap_or(0) as f64);
                df = own_df.map_or(df, |own| own.min(df));
                let (entries, with_first) = in_own_columns(&covariance, &self.triangle, width);
                (
                    Meat { entries, shared: Vec::new() }.scaled(1.0),
                    covariance.diagonal().iter().skip(width).copied().collect(),
                    with_first,
                )
            }
        };
        Ok(ScoreCovariance {
            robustness: self.robustness,
            clusters,
            meat: meat.scaled(factor),
            powers: map(&powers, |variance| factor * variance),
            with_first: with_first.into_iter().map(|sum| sum.wide() * Dd::of(factor)).collect(),
            df: if regression.df() > 0.0 { df } else { f64::NAN },
        })
    }
}

impl ScoreCovariance {
    /// The sandwich of a regression whose only path was at the probes of its [`ScoreTest`].
    pub fn into_sandwich(self, regression: &Regression, threads: usize) -> Sandwich {
        let Self { robustness, clusters, meat, powers, with_first, df } = self;
        let mut sandwich =
            Sandwich::new(robustness, df.is_finite().then_some((meat, df)), &*regression.information, threads);
        sandwich.clusters = clusters;
        sandwich.score_test = regression.lambda_span().filter(|_| df.is_finite()).and_then(|span| {
            let tie =
                regression.information.solve(&with_first).iter().map(|entry| entry.0 / powers[0].sqrt()).collect();
            let profile = regression.profile();
            let test = ScoreTest::new(&profile, span, regression.rows(), &powers, tie)?;
            Some(if regression.glm.is_some() { test.for_a_link(&profile) } else { test })
        });
        sandwich
    }
}

impl<T: Real> Fold for Scores<T> {
    type State = ScoreSums<T>;

    fn name() -> String {
        format!("scores {}", T::PRECISE)
    }

    fn start(&self) -> ScoreSums<T> {
        let (Evaluator { design, layout, inverse, .. }, powers) = (&self.evaluator, self.power_count());
        match self.robustness {
            Robustness::Independent(_) | Robustness::Mended => ScoreSums::Independent(
                Box::new(Products::new(design, false)),
                vec![0.0; powers],
                vec![T::ZERO; layout.width],
            ),
            Robustness::Clustered(_) => ScoreSums::Clustered(ClusterSums::new(inverse, powers)),
            Robustness::Serial { lags, is_prewhitened } => {
                ScoreSums::Serial(SerialSums::new(layout.width, powers, lags.unwrap_or(0) as usize, is_prewhitened))
            }
        }
    }

    fn add(&self, sums: &mut ScoreSums<T>, block: &Block<'_>) -> Result<()> {
        let evaluator = &self.evaluator;
        let (Misfit { coded, residuals, weights, .. }, powers) =
            (evaluator.misfit::<T>(block)?, self.power_scores(block)?);
        let weights = weights.unwrap_or_else(|| vec![1.0; block.len()].into());
        let per_sigma = if evaluator.deviance > 0.0 { 1.0 / evaluator.sigma() } else { 0.0 };
        let mut scores = zip(&residuals, &weights, |residual, weight| weight * (residual * per_sigma));
        if let Some((width, slope)) = self.bisquare {
            let rooms = rooms(&zip(&residuals, &weights, |residual, weight| weight * residual * residual), width);
            scores = zip(&scores, &rooms, |score, room| score * room * room / slope);
        }
        self.add_scores(sums, block, RowScores { coded, weights: &weights, scores, powers })
    }

    fn merge(&self, sums: &mut ScoreSums<T>, later: ScoreSums<T>) -> Result<()> {
        match (sums, later) {
            (
                ScoreSums::Independent(products, squares, with_first),
                ScoreSums::Independent(more, more_squares, more_with_first),
            ) => {
                add_to(squares, &more_squares);
                add_scaled(with_first, T::ONE, &more_with_first);
                products.merge(&self.evaluator.design, *more)
            }
            (ScoreSums::Clustered(sums), ScoreSums::Clustered(later)) => sums.merge(later),
            (ScoreSums::Serial(sums), ScoreSums::Serial(later)) => {
                sums.merge(&later);
                Ok(())
            }
            _ => unreachable!("a fold's states are of its own kind"),
        }
    }
}

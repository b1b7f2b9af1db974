//! Whether the means of the fitted rows miss the observed totals, in some level or along some column.
//!
//! Most of a total's error is shared by the means, which were fitted to the same rows, so beside that error a real miss
//! looks small. The part of each miss that is not linear in its residual is free of the fit, and shows such a miss far
//! sooner, and so does the way that the residuals lean.

use serde::{Deserialize, Serialize};

use super::Means;
use super::smearing::{Smeared, Smearing};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Coded;
use crate::fit::Regression;
use crate::numeric::distributions::normal_quantile;
use crate::numeric::kernels::{add_to, defined, dot, map, product, sum, zip};

/// The chance that means which are right are taken to miss.
const ALARM: f64 = 0.01;

#[derive(Serialize, Deserialize)]
pub struct Misses {
    means: Means,
    /// The mean of each column that has no factor.
    centres: Vec<f64>,
    /// The square of the range of the responses.
    widest: f64,
    lean: Lean,
}

/// A residual's softened sign, less what its size predicts of that over all the rows. Unlike a cube, it has no long
/// tails.
#[derive(Serialize, Deserialize)]
struct Lean {
    softness: f64,
    /// The intercept and the slope of that prediction.
    line: [f64; 2],
    variance: f64,
}

impl Lean {
    fn new(smearing @ Smearing { residuals, shares, variance, .. }: &Smearing) -> Self {
        let mut lean = Self { softness: variance / 4.0, line: [0.0; 2], variance: 0.0 };
        let signs = lean.of(residuals);
        let slope = smearing.covariance(&signs) / variance;
        lean.line = [dot(&signs, shares) - slope * dot(residuals, shares), slope];
        Self { variance: dot(&map(&lean.of(residuals), |own| own * own), shares), ..lean }
    }

    fn of(&self, residuals: &[f64]) -> Vec<f64> {
        map(residuals, |residual| {
            residual / (self.softness + residual * residual).sqrt() - self.line[0] - self.line[1] * residual
        })
    }
}

/// A sum, and its variance as the rows show it and as the model has it.
type Sums = [Vec<f64>; 3];

#[derive(Serialize, Deserialize)]
pub struct MissSums {
    /// Of the responses less their means, of the parts of those that are not linear in the residuals, and of the
    /// residuals' leans. Each has a place for each of the model's columns, then for the baseline of each variable,
    /// and last for all the rows.
    sums: [Sums; 3],
    /// Whether smearing gives some row a spread beyond the range of all the responses.
    pub runs_wild: bool,
}

impl Misses {
    /// The fold, unless the model's means cannot miss or must be the textbook's.
    pub fn new(regression: &Regression, means: Means) -> Option<Self> {
        let centre = |column: usize| {
            if regression.spans_constant { regression.information.column_spread(column).0 } else { 0.0 }
        };
        let is_due = !means.units.is_linear() && !regression.design.has_textbook_answers() && regression.deviance > 0.0;
        let widest = regression.totals.original.width().powi(2);
        is_due.then(|| Self {
            lean: Lean::new(&means.smearing),
            means,
            centres: (0..regression.layout.width).map(centre).collect(),
            widest,
        })
    }

    /// Whether some sum is further from zero than chance allows, by Bonferroni's bound. A skewed sample can lack its
    /// large values, and a wrong model can overstate them, so a variance below the model's is raised to the
    /// geometric mean of the two. A miss that is within the standard error of the observed total is too small to
    /// matter.
    pub fn are_significant(regression: &Regression, MissSums { sums: sums @ [whole, ..], .. }: &MissSums) -> bool {
        let tested =
            || (usize::from(regression.design.intercept)..whole[0].len()).filter(|&place| whole[1][place] > 0.0);
        let (critical, width) = (normal_quantile(ALARM / 2.0 / tested().count() as f64), regression.layout.width);
        let overall = regression.design_effect();
        tested().any(|place| {
            let effect = match place.checked_sub(width) {
                None => regression.design_effect_of(place),
                Some(variable) if variable < regression.design.variables.len() => {
                    regression.design_effect_along(Some(variable))
                }
                Some(_) => overall,
            };
            let is_significant = |[sums, shown, modelled]: &Sums| {
                let variance = shown[place].max((shown[place] * modelled[place]).sqrt());
                sums[place].powi(2) > critical.powi(2) * effect.max(overall) * variance
            };
            whole[0][place].powi(2) > effect * whole[1][place] && sums.iter().any(is_significant)
        })
    }

    /// Adds each row's `terms` to the places that it has a part in.
    fn add_terms(&self, coded: &Coded<f64>, terms: &[f64], sums: &mut [f64]) {
        coded.add_transposed(terms, sums);
        for (levels, baseline) in coded.levels.iter().zip(&mut sums[self.centres.len()..]) {
            *baseline +=
                levels.iter().zip(terms).map(|(&level, &term)| if level == 0 { term } else { 0.0 }).sum::<f64>();
        }
        sums[sums.len() - 1] += sum(terms);
    }
}

impl Fold for Misses {
    type State = MissSums;

    fn name() -> String {
        "misses".into()
    }

    fn start(&self) -> MissSums {
        let zeros = vec![0.0; self.centres.len() + self.means.evaluator.design.variables.len() + 1];
        MissSums { sums: [(); 3].map(|()| [(); 3].map(|()| zeros.clone())), runs_wild: false }
    }

    fn add(&self, state: &mut MissSums, block: &Block<'_>) -> Result<()> {
        let (rows, Means { evaluator, units, smearing, .. }) = (self.means.fitted(block)?, &self.means);
        let kinds = [Smeared::Mean, Smeared::Variance, Smeared::Slope, Smeared::Bend];
        let [means, variances, slopes, bends] = smearing.at(kinds, &rows.fits, rows.spread.weights.as_deref());
        let response = evaluator.design.response_rows::<f64>(block)?;
        let (misses, residuals) = (
            zip(&response.original, &means, |y, mean| y - mean),
            zip(&units.scale.apply(&response.base), &rows.fits, |z, fit| z - fit),
        );
        let mut whole = [misses.clone(), product(&misses, &misses), variances.clone()];

        let weights = rows.spread.weights.unwrap_or_else(|| vec![1.0; block.len()]);
        let parts = product(
            &zip(&zip(&misses, &slopes, |miss, slope| miss / slope), &residuals, |miss, residual| miss - residual),
            &weights,
        );
        let modelled = zip(&smearing.sampling_variances(&bends, None), &weights, |variance, weight| {
            variance * weight * evaluator.rows()
        });
        let mut bent = [parts.clone(), product(&parts, &parts), modelled];

        let leans = self.lean.of(&zip(&residuals, &weights, |residual, weight| residual * weight.sqrt()));
        let leaning = [leans.clone(), product(&leans, &leans), vec![self.lean.variance; block.len()]];

        if variances.iter().any(|variance| variance.is_nan() || *variance > self.widest) {
            state.runs_wild = true;
            // A wild mean must not excuse its own miss, so such a row's variance is taken about its median.
            let squares =
                zip(&response.original, &units.original(&rows.fits), |y, median| (y - median).powi(2).min(self.widest));
            for row in (0..block.len()).filter(|&row| variances[row].is_finite() && variances[row] > self.widest) {
                (whole[1][row], whole[2][row]) = (squares[row], squares[row]);
                bent.iter_mut().for_each(|terms| terms[row] = 0.0);
            }
        }
        // A row that has no mean cannot miss it.
        let all = [whole, bent, leaning]
            .map(|terms| terms.map(|terms| map(&defined(&terms), |term| if term.is_nan() { 0.0 } else { term })));
        let mut coded = rows.coded;
        coded
            .dense
            .iter_mut()
            .for_each(|(column, values)| *values = map(values, |value| value - self.centres[*column]));
        all.iter().zip(&mut state.sums).for_each(|(terms, sums)| self.add_terms(&coded, &terms[0], &mut sums[0]));
        let squared = coded.converted(|values| product(&values, &values));
        for (terms, sums) in all.iter().zip(&mut state.sums) {
            (1..3).for_each(|kind| self.add_terms(&squared, &terms[kind], &mut sums[kind]));
        }
        Ok(())
    }

    fn merge(&self, state: &mut MissSums, later: MissSums) -> Result<()> {
        state
            .sums
            .as_flattened_mut()
            .iter_mut()
            .zip(later.sums.as_flattened())
            .for_each(|(sums, later)| add_to(sums, later));
        state.runs_wild |= later.runs_wild;
        Ok(())
    }
}

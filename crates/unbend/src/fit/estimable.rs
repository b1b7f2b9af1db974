//! Which rows and contrasts the data can estimate, where some columns are aliased.
//!
//! The fitted rows satisfy one linear dependency for each aliased column. What breaks a dependency has a value that
//! depends on which column was left out, and so has none.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Evaluator, Regression};
use crate::Result;
use crate::data::Block;
use crate::design::Coded;
use crate::linear::Alias;
use crate::numeric::kernels::{add_to, zip};

impl Alias {
    /// Each column of the dependency with its multiplier. Their sum is 0 in every fitted row.
    pub fn dependency(&self) -> impl Iterator<Item = (usize, f64)> {
        let others = self.combination.iter().map(|&(column, multiplier)| (column, -multiplier));
        std::iter::once((self.column, 1.0)).chain(others)
    }
}

impl Regression {
    /// Whether a column is a numeric one in the rows of some level alone.
    fn is_slope_by_level(&self, column: usize) -> bool {
        let parts = self.layout.parts(&self.design, column).into_iter().flat_map(|(_, parts)| parts);
        let (factors, numeric): (Vec<_>, Vec<_>) =
            parts.partition(|(variable, _)| self.design.variables[*variable].factor().is_some());
        !factors.is_empty() && !numeric.is_empty()
    }

    /// How small the range of a column's inputs is beside their size. A slope by level is not centred, so in timestamps
    /// a large breach of its dependency is a small share of its terms.
    fn narrowness(&self, column: usize) -> f64 {
        let parts = self.layout.parts(&self.design, column).filter(|_| self.is_slope_by_level(column));
        let inputs = parts
            .into_iter()
            .flat_map(|(_, parts)| parts)
            .flat_map(|(variable, _)| &self.design.variables[variable].inputs);
        let ranges = inputs.map(|&input| self.totals.inputs[input]).filter(|range| range.width() > 0.0);
        ranges.map(|range| range.width() / range.high.abs().max(range.low.abs())).fold(1.0, f64::min).max(1e-7)
    }

    /// Whether the data determine the sum of the shifted columns' coefficients times `multipliers`.
    pub fn can_estimate(&self, multipliers: &[f64]) -> bool {
        let rounding = 1e-12 * multipliers.iter().map(|entry| entry.abs()).sum::<f64>();
        self.information.aliases().iter().all(|alias| {
            let terms = alias.dependency().map(|(column, multiplier)| multiplier * multipliers[column]);
            let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
            sum.abs() <= 1e-6 * self.narrowness(alias.column) * size + rounding
        })
    }

    /// Whether the data determine an equation for rows with the given level of each factor. A dependency among numeric
    /// columns alone leaves one that holds for all the rows; one that the levels break, or that differs by level, does
    /// not.
    pub fn can_estimate_cell(&self, levels: &[usize]) -> bool {
        let Self { design, layout, information, .. } = self;
        let mut products = vec![None; if information.aliases().is_empty() { 0 } else { layout.width }];
        for (monomial, place) in
            design.monomials.iter().zip(&layout.monomials).filter(|_| !information.aliases().is_empty())
        {
            place
                .column(|factor| levels[factor])
                .into_iter()
                .for_each(|column| products[column] = Some(&monomial.product[..]));
        }
        information.aliases().iter().all(|alias| {
            // The dependency within the cell: a multiple of each product of numeric columns, with the size of its
            // terms.
            let mut sums = BTreeMap::<&[(usize, usize)], [f64; 2]>::new();
            for (column, multiplier) in alias.dependency() {
                let product = if column == 0 && design.intercept { Some(&[][..]) } else { products[column] };
                let terms = product
                    .into_iter()
                    .flat_map(|product| [(product, multiplier), (&[], -multiplier * information.shift()[column])]);
                terms.for_each(|(product, term)| add_to(sums.entry(product).or_default(), &[term, term.abs()]));
            }
            let breaks = |[sum, size]: [f64; 2]| sum.abs() > 1e-6 * size + 1e-9;
            match sums.iter().any(|(product, sum)| !product.is_empty() && breaks(*sum)) {
                true => !alias.depends_on.iter().chain([&alias.column]).any(|&column| self.is_slope_by_level(column)),
                false => !sums.values().copied().any(breaks),
            }
        })
    }
}

/// One sum of all the dependencies. A row that keeps them keeps it, and one that breaks any is all but sure to break
/// it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Dependencies(Option<Vec<f64>>);

impl Dependencies {
    /// The fits of new `rows`, with NaN for those that the data cannot estimate.
    pub fn fits(&self, evaluator: &Evaluator, rows: &Block<'_>) -> Result<Vec<f64>> {
        let mut projected = evaluator.project(rows, &[&evaluator.estimate], false)?;
        Ok(self.screen(&projected.coded, projected.fits.remove(0)))
    }

    pub fn of(regression: &Regression) -> Self {
        let information = &regression.information;
        let mut multipliers = vec![0.0; regression.layout.width];
        for (index, alias) in information.aliases().iter().enumerate() {
            let spread = (information.column_spread(alias.column).1 / information.weight()).sqrt();
            let largest = alias.combination.iter().map(|(_, multiplier)| multiplier.abs()).fold(0.0, f64::max);
            // The last term keeps the tolerance above the rounding in the multipliers of a level's columns.
            let rounding = if regression.is_slope_by_level(alias.column) { 1e-8 * largest } else { 0.0 };
            let size = spread * regression.narrowness(alias.column)
                + 1e-6 * information.shift()[alias.column].abs()
                + rounding;
            let share = (2.0 + index as f64).sqrt() / if size > 0.0 { size } else { 1.0 };
            alias.dependency().for_each(|(column, multiplier)| multipliers[column] += share * multiplier);
        }
        Self((!information.aliases().is_empty()).then_some(multipliers))
    }

    /// The `fits` of some rows, with NaN for those that break a dependency.
    pub fn screen(&self, coded: &Coded<f64>, fits: Vec<f64>) -> Vec<f64> {
        let Some(multipliers) = &self.0 else { return fits };
        zip(
            &fits,
            &coded.times(|column| multipliers[column]),
            |fit, breach| if breach.abs() > 1e-6 { f64::NAN } else { fit },
        )
    }
}

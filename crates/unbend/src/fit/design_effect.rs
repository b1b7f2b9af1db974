//! How much dependence between the rows inflates a variance (Kish 1965). It serves the statistics that have no sandwich
//! of their own.

use super::Regression;

use crate::numeric::{Dd, Real};

impl Regression {
    /// Whether its errors are clustered or serial.
    pub fn has_dependent_rows(&self) -> bool {
        self.sandwich.as_ref().is_some_and(|sandwich| sandwich.robustness.independent().is_none())
    }

    /// That of the average fit. It is 1 for independent rows, and never less.
    pub fn design_effect(&self) -> f64 {
        if !self.has_dependent_rows() {
            return 1.0;
        }
        let average: Vec<_> =
            (0..self.layout.width).map(|column| Dd::of(self.information.column_spread(column).0)).collect();
        (self.variance_of(&average) / self.information.explained(&average)).max(1.0)
    }

    /// That of one column's coefficient.
    pub fn design_effect_of(&self, column: usize) -> f64 {
        let ratio = || self.covariance().get(column, column).0 / self.information.inverse().get(column, column).0;
        if self.has_dependent_rows() { ratio().max(1.0) } else { 1.0 }
    }

    /// That of a test along a variable, where `None` is all of them together. It is 1 for a variable that varies freely
    /// between dependent rows. The coefficients of levels that each lie within a cluster show none, so theirs is
    /// that of the average fit.
    pub fn design_effect_along(&self, variable: Option<usize>) -> f64 {
        if !self.has_dependent_rows() {
            return 1.0;
        }
        let terms = self
            .design
            .terms
            .iter()
            .zip(&self.layout.terms)
            .filter(|(term, _)| variable.is_none_or(|own| term.has(own)));
        let columns: Vec<_> = terms.flat_map(|(_, columns)| columns.clone()).collect();
        let few = self
            .sandwich
            .as_ref()
            .and_then(|sandwich| sandwich.clusters)
            .map_or(usize::MAX, |own| own.count as usize / 2);
        let least = if (1..=few).contains(&columns.len()) { 1.0 } else { self.design_effect() };
        columns.into_iter().map(|column| self.design_effect_of(column)).fold(least, f64::max)
    }

    /// What a design `effect` of the errors is for their squares, whose correlation is the square of theirs.
    pub fn effect_on_squares(&self, effect: f64) -> f64 {
        let (whole, clusters) = (self.design_effect(), self.sandwich.as_ref().and_then(|sandwich| sandwich.clusters));
        let correlation =
            (whole - 1.0) / clusters.map_or(whole + 1.0, |clusters| self.rows() / clusters.effective - 1.0);
        1.0 + (effect - 1.0) * correlation.min(1.0)
    }
}

//! The sums over the rows from which each curve that a model might lack is tested.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::regressors::Regressors;
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Design;
use crate::fit::{Evaluated, Evaluator, Hat};
use crate::numeric::kernels::{add_to, dot, packed, product};
use crate::numeric::{Dd, Real};

/// Weighted sums of the curves' products.
#[derive(Serialize, Deserialize)]
pub struct CurveSums {
    /// With the model's columns, for each curve.
    pub(super) with_columns: Vec<Vec<f64>>,
    pub(super) with_residuals: Vec<f64>,
    /// With each other, as a packed lower triangle. That would be a quarter of a wide model's check, which leaves it
    /// empty.
    gram: Vec<f64>,
    /// It has those with itself and with the first curve instead, which are all that the tests need.
    squares: Vec<f64>,
    with_first: Vec<f64>,
    /// In a generalised model, the sum of the squared terms of each of `with_residuals`.
    pub(super) squared_scores: Vec<f64>,
    /// Each one's sum of squares that the model's columns explain, once the sums are final.
    #[serde(skip)]
    pub(super) explained: OnceLock<Vec<f64>>,
}

impl CurveSums {
    pub fn new(curves: usize, width: usize) -> Self {
        Self {
            with_columns: vec![vec![0.0; width]; curves],
            with_residuals: vec![0.0; curves],
            squared_scores: vec![0.0; curves],
            squares: vec![0.0; curves],
            with_first: vec![0.0; curves],
            gram: vec![0.0; if curves <= 100 { packed(curves, 0) } else { 0 }],
            explained: OnceLock::new(),
        }
    }

    pub fn add(&mut self, curves: &[Vec<f64>], evaluated: &Evaluated, design: &Design) {
        let weighted = weighted(curves, evaluated, design);
        let [left, right] = [&weighted, curves].map(slices);
        if self.has_all_products() {
            f64::add_gram(&left, &right, &mut self.gram);
        } else {
            for (curve, (left, own)) in left.iter().zip(&right).enumerate() {
                self.squares[curve] += dot(left, own);
                self.with_first[curve] += dot(left, right[0]);
            }
        }
        evaluated.coded.add_each_transposed(&left, &mut self.with_columns);
        for (curve, with_residuals) in left.iter().zip(&mut self.with_residuals) {
            *with_residuals += dot(curve, &evaluated.residuals);
        }
        for (curve, squares) in left.iter().zip(&mut self.squared_scores).filter(|_| design.response.glm.is_some()) {
            let scores = product(curve, &evaluated.residuals);
            *squares += dot(&scores, &scores);
        }
    }

    pub fn merge(&mut self, later: &Self) {
        self.with_columns.iter_mut().zip(&later.with_columns).for_each(|(own, later)| add_to(own, later));
        add_to(&mut self.with_residuals, &later.with_residuals);
        add_to(&mut self.gram, &later.gram);
        add_to(&mut self.squares, &later.squares);
        add_to(&mut self.with_first, &later.with_first);
        add_to(&mut self.squared_scores, &later.squared_scores);
    }

    pub fn has_all_products(&self) -> bool {
        !self.gram.is_empty()
    }

    /// The sum of the products of one curve with an `other`.
    pub(super) fn product(&self, curve: usize, other: usize) -> f64 {
        match curve {
            _ if self.has_all_products() => self.gram[packed(curve, other)],
            0 => self.with_first[other],
            _ if curve == other => self.squares[curve],
            _ => unreachable!("the sums are completed before curves are taken out"),
        }
    }

    /// Takes the state of [`CurveProducts`].
    pub fn complete(&mut self, gram: Vec<f64>) {
        self.gram = gram;
    }

    pub(super) fn wide(&self, curve: usize) -> Vec<Dd> {
        Dd::widen((&self.with_columns[curve][..]).into()).into_owned()
    }
}

/// The curves times the rows' weights.
fn weighted<'a>(curves: &'a [Vec<f64>], evaluated: &Evaluated, design: &Design) -> Cow<'a, [Vec<f64>]> {
    if !design.is_weighted() {
        return curves.into();
    }
    let weights = product(&evaluated.roots, &evaluated.roots);
    curves.iter().map(|curve| product(curve, &weights)).collect()
}

fn slices(columns: &[Vec<f64>]) -> Vec<&[f64]> {
    columns.iter().map(Vec::as_slice).collect()
}

/// Gathers all the curves' products with each other, for a wide model whose curvature must be taken out.
#[derive(Serialize, Deserialize)]
pub struct CurveProducts {
    pub evaluator: Evaluator,
    pub regressors: Regressors,
}

impl Fold for CurveProducts {
    type State = Vec<f64>;

    fn name() -> String {
        "curve products".into()
    }

    fn start(&self) -> Vec<f64> {
        vec![0.0; packed(self.regressors.curve_kinds().len(), 0)]
    }

    fn add(&self, gram: &mut Vec<f64>, block: &Block<'_>) -> Result<()> {
        let evaluated = self.evaluator.evaluate_with(block, Hat::Nothing)?;
        let curves = self.regressors.curves(block, &self.regressors.standardised(&evaluated));
        f64::add_gram(&slices(&weighted(&curves, &evaluated, &self.evaluator.design)), &slices(&curves), gram);
        Ok(())
    }

    fn merge(&self, gram: &mut Vec<f64>, later: Vec<f64>) -> Result<()> {
        add_to(gram, &later);
        Ok(())
    }
}

//! All the rows as a few points, over which any smooth function of the fit, times any column, has the same sum.

use serde::{Deserialize, Serialize};

use super::medians::Points;
use super::uniform::Shift;
use crate::design::{Coded, Scale};
use crate::fit::Regression;
use crate::numeric::kernels::{add_to, all_finite, dot, extent};
use crate::numeric::{Dd, Extent, Real, gram::cross_products, quadrature};

/// Sums of Chebyshev's polynomials in the logarithms of the medians, in which a power's medians are smoother than in
/// the fits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Condensed {
    rows: u64,
    /// What the polynomials are laid over.
    span: Extent,
    /// For each polynomial, its sum times each column, and then alone.
    moments: Vec<Vec<f64>>,
    /// Whether some row has no median.
    is_spoiled: bool,
}

impl Condensed {
    pub fn add(&mut self, rows: &Points, scale: Scale, width: usize) {
        let logs = scale.logs(&rows.fits);
        self.is_spoiled |= !all_finite(&logs);
        if self.is_spoiled {
            return;
        }
        self.moments.resize_with(quadrature::POINTS, || vec![0.0; width + 1]);
        self.widen(extent(&logs));
        let polynomials = quadrature::polynomials(&logs, self.span);
        let polynomials: Vec<_> = polynomials.iter().map(Vec::as_slice).collect();
        rows.coded.add_each_transposed(&polynomials, &mut self.moments);
        self.moments
            .iter_mut()
            .zip(polynomials)
            .for_each(|(sums, own)| sums[width] += crate::numeric::kernels::sum(own));
        self.rows += rows.rows;
    }

    pub fn merge(&mut self, mut later: Self) {
        self.is_spoiled |= later.is_spoiled;
        if self.rows == 0 {
            *self = Self { is_spoiled: self.is_spoiled, ..later };
        } else if later.rows > 0 {
            self.widen(later.span);
            later.widen(self.span);
            self.moments.iter_mut().zip(&later.moments).for_each(|(own, later)| add_to(own, later));
            self.rows += later.rows;
        }
    }

    /// For each column and then for the constant, its weight at each node.
    fn weights(&self) -> Vec<Vec<f64>> {
        let of_column =
            |column: usize| quadrature::weights(&self.moments.iter().map(|sums| sums[column]).collect::<Vec<_>>());
        (0..self.moments[0].len()).map(of_column).collect()
    }

    /// Lays the polynomials over a span that also holds `more`. The old nodes sum each of the new polynomials exactly.
    fn widen(&mut self, more: Extent) {
        let old = self.span;
        self.span.include(more);
        if self.rows > 0 && self.span != old {
            let (polynomials, weights) = (quadrature::polynomials(&quadrature::nodes(old), self.span), self.weights());
            let [left, right] = [&polynomials, &weights].map(|side| side.iter().map(Vec::as_slice).collect::<Vec<_>>());
            self.moments = cross_products(&left, &right).chunks(right.len()).map(<[_]>::to_vec).collect();
        }
    }

    /// The points, of which the first and the last are the extreme rows' fits.
    pub fn points(&self, scale: Scale) -> Option<Points> {
        (!self.is_spoiled && self.rows > 0).then_some(())?;
        let mut weights = self.weights();
        let counts = weights.pop()?;
        let coded = Coded {
            rows: counts.len(),
            dense: weights.into_iter().enumerate().collect(),
            sparse: Vec::new(),
            levels: Vec::new(),
        };
        Some(Points { coded, fits: scale.at_logs(&quadrature::nodes(self.span)), counts, rows: self.rows })
    }
}

/// The coefficients' covariance times each node's weights. Every uniform change's gradient is a mix of those weights
/// but in the few columns that it shifts, so a wide model needs no solve for each change.
pub struct NodeVariances<'a> {
    regression: &'a Regression,
    nodes: &'a Points,
    solved: Vec<Vec<f64>>,
}

impl<'a> NodeVariances<'a> {
    pub fn new(regression: &'a Regression, nodes: &'a Points) -> Option<Self> {
        let solved = |node: usize| {
            let weights: Vec<_> = nodes.coded.dense.iter().map(|(_, weights)| Dd::of(weights[node])).collect();
            Dd::round_all(regression.covariance_times(&weights).into()).into_owned()
        };
        let is_worthwhile = !regression.information.is_precise() && regression.covariance().outer_count() > 100;
        is_worthwhile.then(|| Self { regression, nodes, solved: (0..nodes.counts.len()).map(solved).collect() })
    }

    /// The variance over σ² of a sum with this `gradient`, which the nodes' `slopes` and a `shift` have made.
    pub fn of(&self, gradient: &[f64], slopes: &[f64], shift: &Shift) -> Option<f64> {
        let covariance = self.regression.covariance();
        let mut variance: f64 =
            self.solved.iter().zip(slopes).map(|(solved, slope)| slope * dot(solved, gradient)).sum();
        for &(column, _) in &shift.0 {
            // The entries between two levels of the large factor are not held.
            (!covariance.block.contains(&column)).then_some(())?;
            let extra = gradient[column] - dot(&self.nodes.coded.dense[column].1, slopes);
            variance += extra
                * gradient
                    .iter()
                    .enumerate()
                    .map(|(other, slope)| slope * covariance.get(column, other).0)
                    .sum::<f64>();
        }
        Some(variance)
    }
}

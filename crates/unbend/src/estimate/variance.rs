//! The estimator for `variance()`: the coefficients of the mean and of the variance, and the response's power, by
//! maximum likelihood.
//!
//! The power and the weights are far from orthogonal, so the power is searched for along the profile, whose height and
//! slope the best fit at each power gives.

use super::reweighting::tolerance;
use super::spread::SpreadColumns;
use super::weighted::{Node, Weighted, parameters_of, unsettled};
use super::{Fitter, GroupRows, PowerSearch};
use crate::fit::{BOUND, Knot, Profile, Regression, VarianceFit, closed, height_and_slope};
use crate::numeric::Ordered;
use crate::numeric::interpolation::hermite;
use crate::numeric::kernels::zip;
use crate::numeric::search::minimum;
use crate::{Error, Result};

pub struct VarianceSearch<'a> {
    group: &'a GroupRows<'a>,
    /// A fit of the same model under any weights.
    start: &'a Regression,
    columns: SpreadColumns,
}

impl<'a> VarianceSearch<'a> {
    /// A sample of this many rows finds where the passes over all of them start.
    pub const SAMPLE: usize = 20_000;

    /// `None` unless the model has terms for its variance.
    pub fn new(group: &'a GroupRows<'a>, start: &'a Regression) -> Result<Option<Self>> {
        let Some(terms) = start.design.variance_terms() else { return Ok(None) };
        let columns = group
            .with_fitter(|fitter| SpreadColumns::new(fitter, terms.clone().into()))
            .map_err(|error| error.within("variance()"))?;
        if start.deviance == 0.0 || start.free_df() < columns.width() as f64 {
            let cause = if start.deviance == 0.0 {
                "the fit is perfect, so there is no variance to model"
            } else {
                "there are too few rows beyond the coefficients for the terms of variance()"
            };
            return Err(Error::new(cause).with_hint("leave variance() out, or give it fewer terms"));
        }
        Ok(Some(Self { group, start, columns }))
    }

    fn weighted(&self) -> Weighted<'_> {
        Weighted {
            group: self.group,
            start: self.start,
            columns: &self.columns,
            estimates_lambda: self.start.has_estimated_lambda(),
        }
    }

    /// The fit, whose profile is exact enough for intervals at `level`. The start is the best fit with a constant
    /// variance.
    pub fn estimate(&self, level: f64) -> Result<Regression> {
        const ROUNDS: usize = 12;
        let (start, zeros) = (self.start, vec![0.0; self.columns.width()]);
        let guides = match self.group.is_sampled_whole() || !start.design.powers.is_empty() {
            true => Vec::new(),
            false => self
                .group
                .with_rows(&self.group.sample, |fitter| self.search(fitter, start, &zeros, &[]))
                .unwrap_or_default(),
        };
        let (near, spread) =
            lowest(&guides).map_or((start, &zeros[..]), |best| (&best.fit, &best.parameters[start.layout.width..]));
        self.group.with_fitter(|fitter| {
            let mut nodes = self.search(fitter, near, spread, &guides)?;
            let best = self.weighted().polished(fitter, nodes.last().ok_or_else(|| unsettled(None))?)?;
            let fixed = PowerSearch::new(self.group, &best);
            nodes.retain(|_| start.has_estimated_lambda());
            let mut rounds = 1..ROUNDS;
            loop {
                let mut fit = self.with_knots(&best, &fixed, &nodes)?;
                if !fit.design.powers.is_empty() {
                    fit = PowerSearch::new(self.group, &fit).with_intervals(fit.clone(), level)?;
                }
                if rounds.next().is_none()
                    || !self.add_nodes(fitter, &mut nodes, &self.uncertain_ends(&fit, level), &guides)?
                {
                    return Ok(fit);
                }
            }
        })
    }

    /// The profile's ln SSE at each of `powers`, for a start that is the best fit.
    pub fn profile(&self, powers: &[f64]) -> Result<Vec<f64>> {
        let (start, unit) = (self.start, self.start.likelihood.log_unit());
        let spread = start.design.spread.as_ref().map_or(&[][..], |spread| &spread.coefficients);
        let mut nodes = vec![self.weighted().node_of(start.clone(), parameters_of(start, spread), 0.0)];
        let mut outward = powers.to_vec();
        outward.order_by(|a, b| (a - start.lambda()).abs().total_cmp(&(b - start.lambda()).abs()));
        self.group.with_fitter(|fitter| self.add_nodes(fitter, &mut nodes, &outward, &[]))?;
        Ok(powers
            .iter()
            .map(|&lambda| {
                nodes
                    .iter()
                    .find(|node| (node.fit.lambda() - lambda).abs() < 1e-6)
                    .map_or(f64::NAN, |node| node.height[0] + unit)
            })
            .collect())
    }

    /// Fits at the powers on the way to the best one, which comes last, and at those that are tested.
    fn search(&self, fitter: Fitter<'_>, near: &Regression, spread: &[f64], guides: &[Node]) -> Result<Vec<Node>> {
        let estimates_lambda = self.start.has_estimated_lambda();
        let mut nodes = vec![self.weighted().node(
            fitter,
            near.lambda(),
            near,
            spread,
            estimates_lambda.then_some(f64::INFINITY),
        )??];
        if !estimates_lambda {
            return Ok(nodes);
        }
        self.add_nodes(fitter, &mut nodes, &[0.0, 1.0], guides)?;
        for _ in 0..60 {
            nodes.order_by(|a, b| a.fit.lambda().total_cmp(&b.fit.lambda()));
            let (next, gain) = next_power(&nodes);
            if gain * nodes[0].fit.rows() < 1e3 * tolerance(nodes[0].fit.rows())
                || !self.add_nodes(fitter, &mut nodes, &[next], guides)?
            {
                let last = self.node(fitter, next, &nodes, guides, None)??;
                nodes.retain(|node| (node.fit.lambda() - next).abs() > 1e-3 * self.weighted().width());
                nodes.push(last);
                return Ok(nodes);
            }
        }
        Err(unsettled(None))
    }

    /// Fits at those of `powers` that have no node, and says whether one was added. At a power that suits the data
    /// badly there may be no best variance, and the profile then goes on from its neighbours.
    fn add_nodes(&self, fitter: Fitter<'_>, nodes: &mut Vec<Node>, powers: &[f64], guides: &[Node]) -> Result<bool> {
        let before = nodes.len();
        for &lambda in powers {
            if nodes.iter().all(|node| (node.fit.lambda() - lambda).abs() > 1e-6) {
                let least = lowest(nodes).map(|node| node.height[0]);
                nodes.extend(self.node(fitter, lambda, nodes, guides, least)?.ok());
            }
        }
        Ok(nodes.len() > before)
    }

    /// The node at `lambda`. Its spread starts as the nearest node's, moved as a sample's `guides` or the nodes
    /// themselves move.
    fn node(
        &self,
        fitter: Fitter<'_>,
        lambda: f64,
        nodes: &[Node],
        guides: &[Node],
        least: Option<f64>,
    ) -> Result<Result<Node>> {
        let [nearest, _] = nearest_two(nodes, lambda);
        let (from, width) = (nearest.fit.lambda(), self.start.layout.width);
        let along = |at: f64| {
            let [first, second] = nearest_two(if guides.len() > 1 { guides } else { nodes }, at);
            let share = crate::numeric::finite((at - first.fit.lambda()) / (second.fit.lambda() - first.fit.lambda()))
                .unwrap_or(0.0);
            zip(&first.parameters[width..], &second.parameters[width..], |first, second| {
                first + share.clamp(-2.0, 1.0) * (second - first)
            })
        };
        let spread = zip(
            &nearest.parameters[width..],
            &zip(&along(lambda), &along(from), |to, from| to - from),
            |own, moved| own + moved,
        );
        self.weighted().node(fitter, lambda, &nearest.fit, &spread, least)
    }

    /// The `best` fit, with the profile that the nodes give it. `fixed` finds the predictors' powers under its weights.
    fn with_knots(&self, best: &Regression, fixed: &PowerSearch<'_>, nodes: &[Node]) -> Result<Regression> {
        let (width, own_spread) =
            (best.layout.width, best.design.spread.as_ref().map_or(&[][..], |spread| &spread.coefficients));
        let knot = |node: &Node| {
            let (lambda, powers, (coefficients, spread)) =
                (node.fit.lambda(), &node.fit.design.constants.powers, node.parameters.split_at(width));
            let own =
                if powers.is_empty() { best.clone().at(Some(lambda)) } else { fixed.at_lambda(powers, lambda)? };
            let is_other = f64::from(lambda != best.lambda());
            let less = |values: &[f64], own: &[f64]| zip(values, own, |value, own| is_other * (value - own));
            let gap = less(&node.height, &height_and_slope(&*own.likelihood, lambda, 0.005 * self.weighted().width()));
            Ok(Knot {
                lambda,
                gap: [gap[0], gap[1]],
                // Those at other powers of the predictors do not compare, and the weights move them little.
                coefficients: if powers.is_empty() {
                    less(coefficients, &parameters_of(&own, &[]))
                } else {
                    vec![0.0; width]
                },
                spread: less(&self.columns.spread(spread).coefficients, own_spread),
            })
        };
        let mut knots = nodes.iter().map(knot).collect::<Result<Vec<_>>>()?;
        knots.retain(|knot| (knot.gap[0] + knot.gap[1]).is_finite());
        knots.order_by(|a, b| a.lambda.total_cmp(&b.lambda));
        let lr = (best.rows() * (self.start.log_sse() - best.log_sse())).max(0.0);
        let mut fit = best.clone().with_variance(Some(VarianceFit { columns: self.columns.information(), lr, knots }));
        fit.scan = if nodes.is_empty() { Vec::new() } else { fit.profile().scan() };
        Ok(fit)
    }

    /// The powers at the ends of the fit's intervals that lie too far from its knots to be sure of: at most one on
    /// either side.
    fn uncertain_ends(&self, fit: &Regression, level: f64) -> Vec<f64> {
        let Some(knots) = fit.variance.as_ref().map(|own| &own.knots).filter(|_| fit.has_estimated_lambda()) else {
            return Vec::new();
        };
        let intervals = match fit.joint.as_ref().and_then(|joint| joint.lambda.as_ref()) {
            Some(evidence) => [evidence.ci, evidence.ci_chi2],
            None => [Profile::allowance(level, fit.free_df()), Profile::chi2_allowance(level, fit.rows())]
                .map(|allowance| fit.profile().interval(&fit.scan, fit.lambda(), allowance)),
        };
        let ends = intervals.iter().copied().map(closed).flat_map(|span| [span.low, span.high]);
        let ends = ends.chain(fit.joint.iter().flat_map(|joint| &joint.neighbours).map(Regression::lambda));
        let is_uncertain = |&end: &f64| {
            let distance = |sign: f64| {
                knots
                    .iter()
                    .map(|knot| sign * (knot.lambda - end))
                    .filter(|distance| *distance >= 0.0)
                    .fold(f64::INFINITY, f64::min)
            };
            let (near, far, half) =
                (distance(1.0).min(distance(-1.0)), distance(1.0).max(distance(-1.0)), (end - fit.lambda()).abs());
            // The error of a cubic between two knots is the square of this product, as a share of the profile's rise.
            near * far.min(near + 10.0 * half) > 0.01 * half * self.weighted().width()
        };
        let uncertain: Vec<_> = ends.filter(is_uncertain).collect();
        [-1.0, 1.0]
            .into_iter()
            .filter_map(|side| uncertain.iter().copied().find(|end| side * (end - fit.lambda()) > 0.0))
            .collect()
    }
}

fn lowest(nodes: &[Node]) -> Option<&Node> {
    nodes.iter().min_by(|a, b| a.height[0].total_cmp(&b.height[0]))
}

fn nearest_two(nodes: &[Node], lambda: f64) -> [&Node; 2] {
    let mut nearest: Vec<_> = nodes.iter().collect();
    nearest.order_by(|a, b| (a.fit.lambda() - lambda).abs().total_cmp(&(b.fit.lambda() - lambda).abs()));
    [nearest[0], nearest[nearest.len().min(2) - 1]]
}

/// Where the profile is likely to be lowest, and by how much that is below the lowest of the `nodes`, which are in
/// order.
fn next_power(nodes: &[Node]) -> (f64, f64) {
    let place = (0..nodes.len()).min_by(|&a, &b| nodes[a].height[0].total_cmp(&nodes[b].height[0])).unwrap_or(0);
    let (best, [height, slope]) = (nodes[place].fit.lambda(), nodes[place].height);
    let Some(beyond) = nodes.get(if slope < 0.0 { place + 1 } else { place.wrapping_sub(1) }) else {
        // Downhill there is no node yet, so the slopes are followed to zero, for at most a step of 1.
        let behind = nearest_two(nodes, best)[1];
        let curvature = (slope - behind.height[1]) / (best - behind.fit.lambda());
        let next = (best - slope / curvature.max(slope.abs())).clamp(-BOUND, BOUND);
        return (next, 0.5 * slope * (best - next));
    };
    let width = beyond.fit.lambda() - best;
    let cubic = |share: f64| hermite([0.0, slope], [beyond.height[0] - height, beyond.height[1]], width, share);
    let shares = [0.0, 1e-6, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.8, 1.0].map(|share| (share, cubic(share)));
    let (share, fall) = minimum(cubic, &shares, 1e-9);
    (best + share * width, -fall)
}

//! The one fold that gathers everything `check` needs from the rows.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::influence::{Floors, Influence, NO_FLOORS, leaders};
use super::replicates::Replicates;
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::{Node, degree_of};
use crate::model::{Regression, Residuals, Scored, Scorer};
use crate::numeric::kernels::{add_to, dot, map, product, sum, zip};

/// Up to this many rows are kept, for the tests that need them all.
pub const KEPT_ROWS: u64 = 5_000;

/// A numeric column that the residuals are examined against.
#[derive(Clone, Serialize, Deserialize)]
pub struct Carrier {
    pub variable: usize,
    /// Its place among the coded rows' dense columns.
    place: usize,
    mean: f64,
    spread: f64,
    /// The lowest power of it that the model lacks.
    pub degree: i32,
}

#[derive(Serialize, Deserialize)]
pub struct Examine {
    pub scorer: Scorer,
    pub carriers: Vec<Carrier>,
    /// The factors with enough rows in each level to compare their spreads, each with its input.
    pub factors: Vec<(usize, usize)>,
    /// The fits are centred and scaled by these before they are raised to powers.
    fit_frame: [f64; 2],
    keeps_rows: bool,
    keeps_residuals: bool,
    /// Lets later chunks skip the replicates once one has found too many.
    #[serde(skip)]
    too_many: AtomicBool,
}

/// Sums of a column v that might be added to the model.
#[derive(Clone, Serialize, Deserialize)]
pub struct Added {
    /// X'Wv.
    pub cross: Vec<f64>,
    /// v'Wv and v'We.
    pub sums: [f64; 2],
}

/// With e the weighted residual, a = |internal| and f the fit:
#[derive(Serialize, Deserialize)]
pub struct Evidence {
    pub residuals: Residuals,
    /// Σ e, e², e³, e⁴.
    pub powers: [f64; 4],
    /// Σ a, a².
    pub sizes: [f64; 2],
    /// For the fits and then each carrier s: Σ s, s², s a, s e².
    pub trends: Vec<[f64; 4]>,
    /// For each factor and level: the count and Σ a.
    pub levels: Vec<Vec<[f64; 2]>>,
    /// For f², f³ and then each carrier's next power.
    pub added: Vec<Added>,
    /// Σ w f² f³.
    pub square_by_cube: f64,
    /// X'e² and X'1, without weights.
    pub squares: [Vec<f64>; 2],
    /// The first and the last e.
    pub ends: Option<[f64; 2]>,
    /// Σ (e − the one before)², and the sum of the hat matrix's entries between neighbours.
    pub steps: [f64; 2],
    pub press: f64,
    pub replicates: Replicates,
    /// Every row if they are few, and otherwise the leading ones.
    pub rows: Vec<Block<'static>>,
    floors: Floors,
}

impl Examine {
    /// `all_rows` counts those of every group, which share the memory.
    pub fn new(regression: &Regression, all_rows: u64) -> Self {
        let Regression { design, layout, solver, estimate, totals, .. } = regression;
        let working = estimate.scale.apply(&[totals.base.low, totals.base.high]);
        let centre = match (solver.spans_constant(), design.offsets.is_empty()) {
            (false, _) => -estimate.lift,
            (true, false) => working[0].midpoint(working[1]),
            (true, true) => {
                estimate.coefficients.iter().enumerate().map(|(column, b)| b.0 * solver.column_spread(column).0).sum()
            }
        };
        let factor =
            |(variable, levels): (usize, &crate::data::Dictionary)| match design.variables[variable].factor()?.of {
                Node::Column(input) if levels.len() > 1 && totals.rows >= 8 * levels.len() as u64 => {
                    Some((variable, input))
                }
                _ => None,
            };
        Self {
            scorer: regression.scorer(),
            carriers: carriers(regression),
            factors: layout.levels.iter().enumerate().filter_map(factor).collect(),
            fit_frame: [centre, (working[1] - working[0]).abs().max(1e-300)],
            keeps_rows: totals.rows <= KEPT_ROWS,
            keeps_residuals: totals.rows <= KEPT_ROWS || all_rows <= 250_000,
            too_many: AtomicBool::new(false),
        }
    }

    fn add_trends(&self, evidence: &mut Evidence, scored: &Scored, sizes: &[f64], squares: &[f64]) {
        let weights = product(&scored.roots, &scored.roots);
        let standard = |values: &[f64], mean: f64, spread: f64| map(values, |value| (value - mean) * (1.0 / spread));
        let fits = standard(&scored.fits, self.fit_frame[0], self.fit_frame[1]);
        let fit_squares = product(&fits, &fits);
        let fit_cubes = product(&fit_squares, &fits);
        evidence.square_by_cube += dot(&product(&weights, &fit_squares), &fit_cubes);
        let mut added = evidence.added.iter_mut();
        let mut add = |column: &[f64]| {
            let (Some(added), weighted) = (added.next(), product(&weights, column)) else { return };
            scored.coded.add_transposed(&weighted, &mut added.cross);
            add_to(&mut added.sums, &[dot(&weighted, column), dot(&weighted, &scored.residuals)]);
        };
        add(&fit_squares);
        add(&fit_cubes);
        let trend = |values: &[f64]| [sum(values), dot(values, values), dot(values, sizes), dot(values, squares)];
        add_to(&mut evidence.trends[0], &trend(&fits));
        for (carrier, sums) in self.carriers.iter().zip(&mut evidence.trends[1..]) {
            let values = standard(&scored.coded.dense[carrier.place].1, carrier.mean, carrier.spread);
            add_to(sums, &trend(&values));
            add(&(2..carrier.degree).fold(product(&values, &values), |power, _| product(&power, &values)));
        }
    }

    /// Shrinks the kept rows to those that lead among them.
    fn prune(&self, evidence: &mut Evidence) -> Result<()> {
        if !self.keeps_rows && evidence.rows.len() > 8 {
            let rows = Block::concatenate(&evidence.rows);
            let scored = self.scorer.score(&rows)?;
            evidence.floors = NO_FLOORS;
            evidence.rows = vec![leaders(&rows, &scored, &Influence::new(&self.scorer, &scored), &mut evidence.floors)];
        }
        Ok(())
    }
}

fn carriers(regression: &Regression) -> Vec<Carrier> {
    let design = &regression.design;
    let single = |(index, &strand): (usize, &usize)| match design.strands[strand].product[..] {
        [(variable, column)] => Some((index, variable, degree_of(&design.variables[variable].columns()[column].1))),
        _ => None,
    };
    let singles: Vec<_> = design.dense.iter().enumerate().filter_map(single).collect();
    let has = |base: &Node, degree: i32| singles.iter().any(|(_, _, other)| *other == (base, f64::from(degree)));
    let carrier = |&(index, variable, (base, own_degree)): &(usize, usize, (&Node, f64))| {
        let column = regression.layout.strands[design.dense[index]].first;
        let (mean, squares) = regression.solver.column_spread(column);
        let degree = if own_degree == 1.0 { (2..).find(|&degree| !has(base, degree))? } else { 2 };
        let mean = if regression.solver.spans_constant() { mean } else { 0.0 };
        let spread = (squares / regression.solver.weight()).sqrt();
        (spread > 0.0 && (own_degree == 1.0 || !has(base, 1))).then(|| Carrier {
            variable,
            place: index + usize::from(design.intercept),
            mean,
            spread,
            degree,
        })
    };
    singles.iter().filter_map(carrier).collect()
}

impl Fold for Examine {
    type State = Evidence;

    fn name() -> String {
        "examine".into()
    }

    fn start(&self) -> Evidence {
        let columns = vec![0.0; self.scorer.layout.width];
        Evidence {
            residuals: Residuals::new(self.keeps_residuals, self.scorer.sigma(), 13),
            powers: [0.0; 4],
            sizes: [0.0; 2],
            trends: vec![[0.0; 4]; 1 + self.carriers.len()],
            levels: self
                .factors
                .iter()
                .map(|&(variable, _)| vec![[0.0; 2]; self.scorer.layout.levels[variable].len()])
                .collect(),
            added: vec![Added { cross: columns.clone(), sums: [0.0; 2] }; 2 + self.carriers.len()],
            square_by_cube: 0.0,
            squares: [columns.clone(), columns],
            ends: None,
            steps: [0.0; 2],
            press: 0.0,
            replicates: Replicates::default(),
            rows: Vec::new(),
            floors: NO_FLOORS,
        }
    }

    fn add(&self, evidence: &mut Evidence, block: &Block<'_>) -> Result<()> {
        let scored = self.scorer.score(block)?;
        let influence = Influence::new(&self.scorer, &scored);
        evidence.residuals.add(&scored.weighted);
        // In units of σ, so that fourth powers cannot overflow.
        let sigma = self.scorer.sigma();
        let e = map(&scored.weighted, |e| e / sigma);
        let squares = product(&e, &e);
        add_to(&mut evidence.powers, &[sum(&e), sum(&squares), dot(&squares, &e), dot(&squares, &squares)]);
        // A row of leverage 1 says nothing of the spread, so it gets the mean size of a normal error.
        let sizes = map(&influence.internal, |r| if r.is_finite() { r.abs() } else { 0.8 });
        add_to(&mut evidence.sizes, &[sum(&sizes), dot(&sizes, &sizes)]);
        self.add_trends(evidence, &scored, &sizes, &squares);
        for (&(variable, input), levels) in self.factors.iter().zip(&mut evidence.levels) {
            let codes = self.scorer.layout.levels[variable].find_column(&block.columns[input]);
            codes.into_iter().zip(&sizes).for_each(|(code, &size)| add_to(&mut levels[code as usize], &[1.0, size]));
        }
        scored.coded.add_transposed(&squares, &mut evidence.squares[0]);
        scored.coded.add_transposed(&vec![1.0; block.len()], &mut evidence.squares[1]);
        let steps = zip(&e[1..], &e, |e, before| e - before);
        let neighbours = if self.keeps_rows && self.scorer.layout.width <= super::durbin_watson::EXACT_WIDTH {
            0.0
        } else {
            self.scorer.neighbour_leverage(&scored)
        };
        join_steps(evidence, Some([e[0], e[e.len() - 1]]), [dot(&steps, &steps), neighbours]);
        let deleted = zip(&scored.weighted, &scored.leverages, |e, leverage| e / (1.0 - leverage));
        evidence.press += dot(&deleted, &deleted);
        if self.too_many.load(Ordering::Relaxed) {
            evidence.replicates = Replicates::TOO_MANY;
        } else {
            evidence.replicates.add(
                &block.row_hashes(self.scorer.design.predictors().into_iter().map(|input| (input, false))),
                &scored,
            );
        }
        evidence.rows.push(if self.keeps_rows {
            block.borrowed().into_owned()
        } else {
            leaders(block, &scored, &influence, &mut evidence.floors)
        });
        self.prune(evidence)
    }

    fn merge(&self, evidence: &mut Evidence, later: Evidence) -> Result<()> {
        evidence.residuals.merge(&later.residuals);
        add_to(&mut evidence.powers, &later.powers);
        add_to(&mut evidence.sizes, &later.sizes);
        add_to(evidence.trends.as_flattened_mut(), later.trends.as_flattened());
        evidence
            .levels
            .iter_mut()
            .zip(&later.levels)
            .for_each(|(own, later)| add_to(own.as_flattened_mut(), later.as_flattened()));
        for (own, later) in evidence.added.iter_mut().zip(&later.added) {
            add_to(&mut own.cross, &later.cross);
            add_to(&mut own.sums, &later.sums);
        }
        evidence.square_by_cube += later.square_by_cube;
        evidence.squares.iter_mut().zip(&later.squares).for_each(|(own, later)| add_to(own, later));
        join_steps(evidence, later.ends, later.steps);
        evidence.press += later.press;
        evidence.replicates.merge(later.replicates);
        self.too_many.fetch_or(evidence.replicates.are_too_many(), Ordering::Relaxed);
        evidence.rows.extend(later.rows);
        self.prune(evidence)
    }
}

/// Appends a run of residuals with these ends and sums, counting the step across the join.
fn join_steps(evidence: &mut Evidence, ends: Option<[f64; 2]>, steps: [f64; 2]) {
    add_to(&mut evidence.steps, &steps);
    evidence.ends = match (evidence.ends, ends) {
        (Some([first, last]), Some([next, new_last])) => {
            evidence.steps[0] += (next - last).powi(2);
            Some([first, new_last])
        }
        (earlier, later) => earlier.or(later),
    };
}

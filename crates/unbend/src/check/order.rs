//! Sums over each row and the next: for Durbin-Watson's test, and to tell whether the rows are merely sorted.

use serde::{Deserialize, Serialize};

use crate::fit::{Evaluated, Evaluator};
use crate::numeric::kernels::{add_to, dot, sum, zip};
use crate::numeric::{Dd, Real};

/// What is compared between neighbours, for a run of rows.
#[derive(Clone, Serialize, Deserialize)]
struct Run {
    residuals: Vec<f64>,
    responses: Vec<f64>,
    predictors: Vec<Vec<f64>>,
    /// Hashes of the factors' levels, and of all the predictors' values.
    cells: Vec<u64>,
    settings: Vec<u64>,
}

/// The first or the last row of a run, with its weighted row of the model matrix.
#[derive(Clone, Serialize, Deserialize)]
struct End(Run, Vec<(usize, f64)>);

#[derive(Serialize, Deserialize)]
pub struct OrderSums {
    /// Of the squared steps between residuals.
    pub squared_steps: f64,
    /// Of the hat matrix's entries between neighbours.
    pub neighbour_leverage: f64,
    /// How often the response rises and falls while the factors keep their levels.
    response_moves: [f64; 2],
    /// How often each numeric predictor rises and falls.
    predictor_moves: Vec<[f64; 2]>,
    /// How often a row has the same predictors as the one before.
    pub repeats: f64,
    ends: Option<[End; 2]>,
}

impl OrderSums {
    pub fn new(predictors: usize) -> Self {
        let (response_moves, predictor_moves) = ([0.0; 2], vec![[0.0; 2]; predictors]);
        Self { squared_steps: 0.0, neighbour_leverage: 0.0, response_moves, predictor_moves, repeats: 0.0, ends: None }
    }

    /// `hat` is the fit whose hat matrix is summed, if that is wanted. `settings` hash each row's predictors, and
    /// are empty where no replicates are sought.
    pub fn add(
        &mut self,
        hat: Option<&Evaluator>,
        evaluated: &Evaluated,
        residuals: Vec<f64>,
        predictors: Vec<Vec<f64>>,
        settings: Vec<u64>,
    ) {
        let mut cells = vec![0; residuals.len()];
        for codes in &evaluated.coded.levels {
            cells
                .iter_mut()
                .zip(codes)
                .for_each(|(cell, &code)| *cell = crate::numeric::scatter(*cell ^ u64::from(code)));
        }
        let run = Run { residuals, responses: evaluated.original.clone(), predictors, cells, settings };
        self.add_steps(&run);
        self.neighbour_leverage += hat.map_or(0.0, |evaluator| evaluator.neighbour_leverage(evaluated));
        let end = |row: usize| {
            let weighted =
                evaluated.coded.row(row).into_iter().map(|(column, value)| (column, value * evaluated.roots[row]));
            End(run.row(row), weighted.collect())
        };
        self.join(hat, Some([end(0), end(run.residuals.len() - 1)]));
    }

    pub fn merge(&mut self, hat: Option<&Evaluator>, later: Self) {
        self.squared_steps += later.squared_steps;
        self.neighbour_leverage += later.neighbour_leverage;
        add_to(&mut self.response_moves, &later.response_moves);
        add_to(self.predictor_moves.as_flattened_mut(), later.predictor_moves.as_flattened());
        self.repeats += later.repeats;
        self.join(hat, later.ends);
    }

    /// Whether some predictor nearly always moves one way.
    pub fn follows_a_predictor(&self) -> bool {
        self.predictor_moves.iter().any(|[rises, falls]| rises.max(*falls) > 0.9 * (rises + falls))
    }

    /// Whether the rows were sorted by the response. One that grows along a predictor, as over time, does not count.
    pub fn follows_the_response(&self) -> bool {
        let [rises, falls] = self.response_moves;
        rises.min(falls) == 0.0 && rises.max(falls) >= 8.0 && !self.follows_a_predictor()
    }

    fn add_steps(&mut self, run: &Run) {
        let steps = |values: &[f64]| zip(&values[1..], values, |value, before| value - before);
        let moves = |steps: &[f64]| {
            [1.0, -1.0].map(|side| sum(&zip(steps, steps, |step, _| if side * step > 0.0 { 1.0 } else { 0.0 })))
        };
        let residual_steps = steps(&run.residuals);
        self.squared_steps += dot(&residual_steps, &residual_steps);
        let mut response_steps = steps(&run.responses);
        response_steps
            .iter_mut()
            .zip(run.cells.windows(2))
            .for_each(|(step, cells)| *step *= f64::from(cells[0] == cells[1]));
        add_to(&mut self.response_moves, &moves(&response_steps));
        self.predictor_moves
            .iter_mut()
            .zip(&run.predictors)
            .for_each(|(own, values)| add_to(own, &moves(&steps(values))));
        self.repeats += run.settings.windows(2).filter(|pair| pair[0] == pair[1]).count() as f64;
    }

    /// Counts the step from the last row so far to the first of a later run with these ends.
    fn join(&mut self, hat: Option<&Evaluator>, ends: Option<[End; 2]>) {
        self.ends = match (self.ends.take(), ends) {
            (Some([first, End(mut pair, last)]), Some([End(next, coded), new_last])) => {
                pair.extend(&next);
                self.add_steps(&pair);
                self.neighbour_leverage += hat.map_or(0.0, |own| {
                    if own.precise { between::<Dd>(own, &last, &coded) } else { between::<f64>(own, &last, &coded) }
                });
                Some([first, new_last])
            }
            (earlier, later) => earlier.or(later),
        };
    }
}

/// The hat matrix's entry between two weighted rows.
fn between<T: Real>(evaluator: &Evaluator, first: &[(usize, f64)], second: &[(usize, f64)]) -> f64 {
    let across =
        |i: usize| second.iter().fold(T::ZERO, |sum, &(j, b)| sum + T::narrow(evaluator.inverse.get(i, j)) * T::of(b));
    first.iter().fold(T::ZERO, |sum, &(i, a)| sum + across(i) * T::of(a)).rounded()
}

impl Run {
    fn row(&self, row: usize) -> Self {
        Self {
            residuals: vec![self.residuals[row]],
            responses: vec![self.responses[row]],
            predictors: self.predictors.iter().map(|values| vec![values[row]]).collect(),
            cells: vec![self.cells[row]],
            settings: self.settings.get(row).copied().into_iter().collect(),
        }
    }

    fn extend(&mut self, later: &Self) {
        self.residuals.extend(&later.residuals);
        self.responses.extend(&later.responses);
        self.predictors.iter_mut().zip(&later.predictors).for_each(|(own, later)| own.extend(later));
        self.cells.extend(&later.cells);
        self.settings.extend(&later.settings);
    }
}

//! Changes that move every row's fit alike, and so need no row to be coded again.

use serde::{Deserialize, Serialize};

use super::changes::{Move, Setting, is_stated, levels};
use crate::data::{Block, Column};
use crate::design::{Design, Node, Selection, Term, Variable};
use crate::fit::{Estimate, Evaluator, Regression};
use crate::numeric::kernels::all_finite;
use crate::numeric::{Dd, Real};
use crate::predict::column_at_level;

/// Whether the change moves every row's fit by the same amount.
fn is_uniform(design: &Design, setting: &Setting, input: usize, step: &Move) -> bool {
    let shifts_evenly = |node: &Node| match (step, node) {
        (Move::Plus(_), Node::Standardised(_, of)) => **of == Node::Column(input),
        (Move::Times(_), _) if node.logged().is_some() => node.logged() == Some(&Node::Column(input)),
        (Move::Plus(_), Node::Column(_)) | (Move::Levels(_), _) => true,
        _ => is_stated(setting, input),
    };
    let is_even = |variable: &Variable| {
        variable.inputs.iter().all(|&other| other == input || is_stated(setting, other))
            && (!variable.inputs.contains(&input)
                || variable.columns().iter().all(|(_, node)| shifts_evenly(node))
                    && (variable.factor().is_none() || matches!(step, Move::Levels(_))))
    };
    let reads = |variable: usize| design.variables[variable].inputs.contains(&input);
    design.terms.iter().filter(|term| term.variables().any(reads)).all(|term| {
        term.variables().filter(|&v| reads(v)).count() == 1 && term.variables().all(|v| is_even(&design.variables[v]))
    }) && design.offsets.iter().filter(|offset| offset.inputs.contains(&input)).all(is_even)
}

/// Whether a change is uniform, leaves the offsets alone, and is the same for any estimated powers of predictors.
fn is_a_shift(design: &Design, setting: &Setting, &(input, ref step): &(usize, Move)) -> bool {
    let reads = |variable: &Variable| variable.inputs.contains(&input);
    let depends_on_a_power = |term: &Term| {
        design.powers.iter().any(|&own| term.has(own)) && term.variables().any(|own| reads(&design.variables[own]))
    };
    is_uniform(design, setting, input, step)
        && !design.offsets.iter().any(reads)
        && !design.terms.iter().any(depends_on_a_power)
}

/// What a uniform change adds to some columns of the model matrix.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shift(pub Vec<(usize, f64)>);

impl Shift {
    /// That of each of some changes that has one, worked out on the `example` row.
    pub fn of_each(
        evaluator: &Evaluator,
        example: &Block<'_>,
        setting: &Setting,
        steps: &[(usize, Move)],
    ) -> Vec<Option<Self>> {
        let (start, mut shifts) = (setting.applied_to(example), vec![None; steps.len()]);
        let uniform: Vec<_> =
            (0..steps.len()).filter(|&place| is_a_shift(&evaluator.design, setting, &steps[place])).collect();
        // In a wide model, coding one row costs nearly as much as coding a hundred.
        for places in uniform.chunks(64) {
            let sides: Vec<_> = places.iter().flat_map(|&place| steps[place].1.sides(&start, steps[place].0)).collect();
            let Ok(projected) = evaluator.project(&Block::concatenate(&sides), &[], false) else { continue };
            for (pair, &place) in places.iter().enumerate() {
                let mut added = vec![0.0; evaluator.layout.width];
                for (row, sign) in [(2 * pair, -1.0), (2 * pair + 1, 1.0)] {
                    projected.coded.row(row).into_iter().for_each(|(column, value)| added[column] += sign * value);
                }
                shifts[place] = all_finite(&added)
                    .then(|| Self(added.into_iter().enumerate().filter(|(_, value)| *value != 0.0).collect()));
            }
        }
        shifts
    }

    /// What it adds to every fit.
    pub fn in_fits(&self, estimate: &Estimate) -> f64 {
        self.0.iter().fold(Dd::ZERO, |sum, &(column, value)| sum + estimate.coefficients[column] * Dd::of(value)).0
    }
}

/// A row with each factor at its baseline and each other input at its highest.
pub fn example_row(regression: &Regression, selection: &Selection) -> Block<'static> {
    let column = |input: usize| match levels(regression, selection, input) {
        Some(levels) => {
            column_at_level(&selection.inputs[input], levels.first().map_or("", String::as_str)).unwrap_or_default()
        }
        None => Column::Numbers(vec![regression.totals.inputs[input].high].into()),
    };
    Block { rows: vec![1].into(), columns: (0..selection.inputs.len()).map(column).collect() }
}

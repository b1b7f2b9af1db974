//! Which rows deserve a second look, and which are kept during a pass so that those can be found.

use super::influence::{Influence, Residual};
use crate::data::Block;
use crate::fit::{Evaluated, Evaluator};
use crate::numeric::Ordered;
use crate::numeric::kernels::{each, extent, map};
use serde::Serialize;

/// A row that deserves a second look.
#[derive(Clone, Debug, Serialize)]
pub struct UnusualRow {
    /// Its fit and influence.
    #[serde(flatten)]
    pub residual: Residual,
    /// Its response, in the original units.
    #[serde(skip)]
    pub observed: f64,
    /// Any of "large residual", "high leverage" and "influential".
    pub reasons: Vec<&'static str>,
}

/// How many rows are kept for leading in each respect.
pub const LEADERS: usize = 20;

pub type Floors = [f64; 6];
pub const NO_FLOORS: Floors = [f64::NEG_INFINITY; 6];

/// The externally studentized residual, the leverage and the Cook's distance past which a row is unusual. The first two
/// grow with the rows, so that a sound model of any size lists only a few.
fn thresholds(evaluator: &Evaluator) -> [f64; 3] {
    let rows = evaluator.rows();
    let large = crate::numeric::distributions::t_critical(1.0 - (0.5 / rows).min(0.025), evaluator.df - 1.0);
    [large, (3.0f64.max(0.75 * rows.ln()) * evaluator.rank / rows).min(0.99), 0.5]
}

/// The rows of `block` that lead in residual, influence, leverage or either extreme of the response, and the most
/// influential of the unusual ones.
///
/// `floors` are what a row must beat in each, given the rows before the block. They are raised where it has enough such
/// rows.
pub fn leaders(
    evaluator: &Evaluator,
    block: &Block<'_>,
    evaluated: &Evaluated,
    influence: &Influence,
    floors: &mut Floors,
) -> Block<'static> {
    let (Influence { leverage, cooks_distance, .. }, external) = (influence, influence.extremities());
    let (mut chosen, [large, high, _]) = (vec![false; block.len()], thresholds(evaluator));
    let excess = each!(external, leverage, |t, leverage| (t.abs() - large).max(leverage - high));
    let if_unusual = each!(&excess, cooks_distance, |excess, distance| if excess > 0.0 {
        distance.max(0.0)
    } else {
        f64::NEG_INFINITY
    });
    let (sizes, lowness) = (map(external, f64::abs), map(&evaluated.original, |y| -y));
    let scores = [&sizes, cooks_distance, leverage, &evaluated.original, &lowness, &if_unusual];
    for (scores, floor) in scores.into_iter().zip(floors).filter(|(scores, floor)| extent(scores).high > **floor) {
        let mut leading: Vec<usize> = Vec::with_capacity(LEADERS + 1);
        for (row, &score) in scores.iter().enumerate() {
            if score > *floor {
                leading.insert(leading.partition_point(|&other| scores[other] >= score), row);
                leading.truncate(LEADERS);
                *floor = leading.get(LEADERS - 1).map_or(*floor, |&last| scores[last]);
            }
        }
        leading.into_iter().for_each(|row| chosen[row] = true);
    }
    block.filter(|row| chosen[row])
}

/// The rows among `candidates` that pass a threshold, the most influential first.
pub fn unusual(
    evaluator: &Evaluator,
    candidates: &Block<'_>,
    evaluated: &Evaluated,
    influence: &Influence,
) -> Vec<UnusualRow> {
    let [large, high, influential] = thresholds(evaluator);
    let columns = influence.columns(evaluator, &evaluated.original);
    let describe = |index: usize| {
        let reasons = [
            (influence.extremities()[index].abs() > large, "large residual"),
            (influence.leverage[index] > high, "high leverage"),
            (influence.cooks_distance[index] > influential, "influential"),
        ];
        let reasons: Vec<_> = reasons.into_iter().filter(|(holds, _)| *holds).map(|(_, reason)| reason).collect();
        let residual =
            Residual::new(candidates.rows[index], &|column| columns.get(column).map_or(f64::NAN, |own| own[index]));
        (!reasons.is_empty()).then(|| UnusualRow { residual, observed: evaluated.original[index], reasons })
    };
    let mut unusual: Vec<_> = (0..candidates.len()).filter_map(describe).collect();
    unusual
        .order_by(|a, b| b.residual.cooks_distance.unwrap_or(0.0).total_cmp(&a.residual.cooks_distance.unwrap_or(0.0)));
    unusual.truncate(LEADERS);
    unusual
}

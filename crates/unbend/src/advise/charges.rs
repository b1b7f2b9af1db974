//! What a departure from the plain model must gain in deviance to be adopted.

use foldhash::HashMap;

use super::space::{Choice, Space};
use crate::numeric::distributions::f_critical;

/// The chance of adding any interaction without cause.
const INTERACTION_ALARM: f64 = 0.02;
/// However many rows there are, a change must lower the residual variance by this share to be worth explaining.
const WORTHWHILE: f64 = 0.004;

/// Each charge is the gain that an F test would call significant at the form's alarm, shared among its like.
pub struct Charges {
    rows: f64,
    /// The plain model's residual degrees of freedom.
    df: usize,
    known: HashMap<(u64, usize, usize), f64>,
}

impl Charges {
    pub fn new(rows: usize, plain_rank: usize) -> Self {
        Self { rows: rows as f64, df: rows.saturating_sub(plain_rank), known: HashMap::default() }
    }

    /// The charge for `added` columns, when `left` degrees of freedom remain after them.
    fn charge(&mut self, alarm: f64, added: usize, left: usize) -> f64 {
        let rows = self.rows;
        *self.known.entry((alarm.to_bits(), added, left)).or_insert_with(|| {
            let (added, left) = (added as f64, left as f64);
            let significant =
                if left < 3.0 { f64::INFINITY } else { rows * (added * f_critical(alarm, added, left) / left).ln_1p() };
            // The floor keeps the order of preference among forms.
            significant.max(rows * WORTHWHILE * alarm.ln() / 0.01f64.ln())
        })
    }

    /// The sum of the charges for all that a choice with `rank` independent columns departs in.
    pub fn of(&mut self, space: &Space<'_>, Choice { response, right }: &Choice, rank: usize) -> f64 {
        let (response, mut left) = (&space.responses[*response], self.df);
        let mut total = if response.alarm < 1.0 { self.charge(response.alarm, 1, left.saturating_sub(1)) } else { 0.0 };
        let bendable = space.bendable().count() as f64;
        for variable in (0..right.forms.len()).filter(|&variable| right.forms[variable] != 0) {
            let form = space.form(right, variable);
            // Logarithms on both sides make a power law, which is as easy to explain as a straight line.
            let alarm = if form.is_log && response.is_log { 3.0 * form.alarm } else { form.alarm } / bendable;
            total += self.charge(alarm, 1, left.saturating_sub(1));
            if form.degree > 2 {
                total += self.charge(alarm / 5.0, 1, left.saturating_sub(2));
            }
            left = left.saturating_sub(form.degree - 1);
        }
        for &(a, b) in &right.pairs {
            let width = |variable: usize| {
                space.base.design.variables[variable]
                    .columns()
                    .len()
                    .max(space.base.layout.levels[variable].len().saturating_sub(1))
                    .max(1)
            };
            left = left.saturating_sub(width(a) * width(b));
            total += self.charge(INTERACTION_ALARM / space.pairs.len() as f64, width(a) * width(b), left);
        }
        // A polynomial also multiplies the columns of the user's own interactions.
        let remaining = (self.rows as usize).saturating_sub(rank);
        if left > remaining { total + self.charge(INTERACTION_ALARM / 4.0, left - remaining, remaining) } else { total }
    }
}

//! What a departure from the plain model must gain in deviance to be adopted.

use foldhash::HashMap;

use super::forms::Form;
use super::space::{RightSide, Space};

/// The chance of adding any interaction without cause.
const INTERACTION_ALARM: f64 = 0.02;
/// However many rows there are, a change must lower the residual variance by this share to be worth explaining.
const WORTHWHILE: f64 = 0.004;

/// Each charge is the gain that an F test would call significant at the form's alarm, shared among its like.
pub struct Charges<'a> {
    space: &'a Space<'a>,
    rows: usize,
    /// The plain model's residual degrees of freedom.
    df: usize,
    known: HashMap<(u64, usize, usize), f64>,
}

impl<'a> Charges<'a> {
    pub fn new(space: &'a Space<'a>, rows: usize, plain_rank: usize) -> Self {
        Self { space, rows, df: rows.saturating_sub(plain_rank), known: HashMap::default() }
    }

    /// The charge for `added` columns, when `left` degrees of freedom remain after them.
    fn charge(&mut self, alarm: f64, added: usize, left: usize) -> f64 {
        let (key, rows) = ((alarm.to_bits(), added, left), self.rows as f64);
        if left < 3 {
            return f64::INFINITY;
        }
        *self.known.entry(key).or_insert_with(|| {
            let (critical, added, left) = (self.space.criticals.at(alarm, added, left), added as f64, left as f64);
            // The floor keeps the order of preference among forms.
            (rows * (added * critical / left).ln_1p()).max(rows * WORTHWHILE * alarm.ln() / 0.01f64.ln())
        })
    }

    pub fn of_response(&mut self, form: &Form) -> f64 {
        if form.alarm < 1.0 { self.charge(form.alarm, 1, self.df.saturating_sub(1)) } else { 0.0 }
    }

    /// The sum of the charges for all that a right side with `rank` independent columns departs in.
    pub fn of_right_side(&mut self, right: &RightSide, rank: usize, response_is_log: bool) -> f64 {
        let (space, mut left, mut total) = (self.space, self.df, 0.0);
        let bendable = space.bendable().count() as f64;
        for variable in (0..right.forms.len()).filter(|&variable| right.forms[variable] != 0) {
            let form = space.form(right, variable);
            // Logarithms on both sides make a power law, which is as easy to explain as a straight line.
            let alarm = if form.is_log && response_is_log { 3.0 * form.alarm } else { form.alarm } / bendable;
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
        let remaining = self.rows.saturating_sub(rank);
        if left > remaining { total + self.charge(INTERACTION_ALARM / 4.0, left - remaining, remaining) } else { total }
    }
}

//! What a departure from the plain model must gain in deviance to be adopted.

use foldhash::HashMap;

use super::criticals::Criticals;
use super::forms::Form;
use super::space::{RightSide, Space};

/// The chance of adding any interaction without cause.
const INTERACTION_ALARM: f64 = 0.02;
/// The same for a model for the variance, which must not stand in for a transformation that does as well.
const SPREAD_ALARM: f64 = 0.001;
/// The same for each further column of a curve that is adopted anyway.
const WIGGLE_ALARM: f64 = 0.04;
/// However many rows there are, a change must lower the residual variance by this share to be worth explaining.
const WORTHWHILE: f64 = 0.004;

/// Each charge is the gain that an F test would call significant at the form's alarm, shared among its like.
pub struct Charges<'a> {
    space: &'a Space<'a>,
    criticals: &'a Criticals,
    rows: usize,
    /// The plain model's residual degrees of freedom.
    df: usize,
    known: HashMap<(u64, usize, usize), f64>,
}

impl<'a> Charges<'a> {
    pub fn new(space: &'a Space<'a>, criticals: &'a Criticals, rows: usize, plain_rank: usize) -> Self {
        Self { space, criticals, rows, df: rows.saturating_sub(plain_rank), known: HashMap::default() }
    }

    /// The charge for `added` columns, when `left` degrees of freedom remain after them.
    fn charge(&mut self, alarm: f64, added: usize, left: usize) -> f64 {
        let (key, rows) = ((alarm.to_bits(), added, left), self.rows as f64);
        if left < 2 {
            return f64::INFINITY;
        }
        *self.known.entry(key).or_insert_with(|| {
            let (critical, added, left) = (self.criticals.at(alarm, added, left), added as f64, left as f64);
            // The floor keeps the order of preference among forms.
            (rows * (added * critical / left).ln_1p()).max(rows * WORTHWHILE * alarm.ln() / 0.01f64.ln())
        })
    }

    /// For so many coefficients of `variance()`.
    pub fn of_spread(&mut self, columns: usize) -> f64 {
        self.charge(SPREAD_ALARM, columns, self.df.saturating_sub(columns + 1))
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
            // A curve in a logarithm departs twice.
            for own in std::iter::once(form).chain((form.line > 0).then(|| &space.forms[variable][form.line])) {
                // Logarithms on both sides make a power law, which is as easy to explain as a straight line.
                let alarm = if form.is_log && response_is_log { 3.0 * own.alarm } else { own.alarm } / bendable;
                total += self.charge(alarm, 1, left.saturating_sub(1));
            }
            for further in 2..form.columns() {
                total += self.charge(WIGGLE_ALARM, 1, left.saturating_sub(further));
            }
            left = left.saturating_sub(form.columns() - 1);
        }
        for &pair in &right.pairs {
            let width = space.pair_width(right, pair);
            left = left.saturating_sub(width);
            total += self.charge(INTERACTION_ALARM / space.pairs.len() as f64, width, left);
        }
        // A curve also multiplies the columns of the user's own interactions.
        let remaining = self.rows.saturating_sub(rank);
        if left > remaining { total + self.charge(INTERACTION_ALARM / 4.0, left - remaining, remaining) } else { total }
    }
}

//! The scales that a response may take and the forms that a predictor may, and how readily each is adopted.

use crate::design::{Node, function_of};
use crate::formula::{Expr, Syntax};
use crate::numeric::{Extent, sort};

/// The columns that are made of a function of a variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    Line,
    /// The function and its square.
    Quadratic,
    /// A natural spline of so many columns.
    Spline(usize),
    /// A factor with so many levels.
    Levels(usize),
}

/// One way to write a variable.
#[derive(Clone)]
pub struct Form {
    /// As a formula writes it.
    pub label: Expr,
    /// As a sentence names it.
    pub name: String,
    /// A function of the column, or `None` for the variable as the user wrote it.
    pub node: Option<Node>,
    pub basis: Basis,
    /// The place among the variable's forms of the one that a curve is made of.
    pub line: usize,
    /// The chance of adopting it without cause. A form that is easier to explain has a larger one.
    pub alarm: f64,
    pub is_log: bool,
    /// What is added to the column first.
    pub shift: f64,
    /// The power that a scale of the response stands for, if it is one.
    pub power: Option<f64>,
}

impl Form {
    pub fn as_written(label: &Expr) -> Self {
        Self {
            label: label.clone(),
            name: "no transformation".into(),
            node: None,
            basis: Basis::Line,
            line: 0,
            alarm: 1.0,
            is_log: false,
            shift: 0.0,
            power: Some(1.0),
        }
    }

    pub fn columns(&self) -> usize {
        match self.basis {
            Basis::Line => 1,
            Basis::Quadratic => 2,
            Basis::Spline(columns) => columns,
            Basis::Levels(levels) => levels - 1,
        }
    }

    /// A `basis` made of this form.
    fn widened(&self, basis: Basis, alarm: f64) -> Self {
        let (of, counted) = (&self.label, |function: &str, count: usize| {
            Expr::call(function, [self.label.clone(), (count as f64).into()])
        });
        let (label, name) = match basis {
            Basis::Line => return self.clone(),
            Basis::Quadratic => (counted("poly", 2), format!("a quadratic in {of}")),
            Basis::Spline(columns) => (counted("ns", columns), format!("a spline in {of}")),
            Basis::Levels(levels) => {
                (Expr::call("factor", [of.clone()]), format!("a mean for each of its {levels} values"))
            }
        };
        Self { label, name, basis, alarm, is_log: false, ..self.clone() }
    }

    /// `function` of `column` plus any shift.
    fn new(function: impl Fn(Expr) -> Expr, column: &Expr, shift: f64, name: &str, alarm: f64) -> Option<Self> {
        let of = if shift == 0.0 { column.clone() } else { column.clone().plus(shift) };
        let (name, label) = (format!("{name} of {of}"), function(of));
        let node = function_of(&label).ok()?;
        Some(Self {
            is_log: node.logged().is_some(),
            label,
            name,
            node: Some(node),
            basis: Basis::Line,
            line: 0,
            alarm,
            shift,
            power: None,
        })
    }
}

/// What is known of a column: its range in all the rows, and its distinct values in the sample.
pub struct Observed {
    pub range: Extent,
    pub distinct: Vec<f64>,
    /// How many rows have each.
    pub counts: Vec<usize>,
}

impl Observed {
    pub fn new(range: Extent, sample: &[f64]) -> Self {
        let mut sorted = sample.to_vec();
        sort(&mut sorted);
        let (distinct, counts) = sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).unzip();
        Self { range, distinct, counts }
    }

    pub fn rows(&self) -> usize {
        self.counts.iter().sum()
    }

    pub fn mean(&self) -> f64 {
        self.distinct.iter().zip(&self.counts).map(|(value, &count)| value * count as f64).sum::<f64>()
            / self.rows() as f64
    }

    /// The share of the rows that have this value.
    pub fn share_of(&self, value: f64) -> f64 {
        self.distinct
            .iter()
            .position(|&own| own == value)
            .map_or(0.0, |place| self.counts[place] as f64 / self.rows() as f64)
    }

    /// Whether they are a few whole numbers that are all common. A count has rare values, so new rows would bring new
    /// levels.
    pub fn are_codes(&self) -> bool {
        let levels = self.distinct.len();
        let is_common = |&count: &usize| count >= 3 && 3 * levels * count >= self.rows();
        (3..=12).contains(&levels)
            && self.are_whole()
            && self.distinct[levels - 1] - self.distinct[0] == self.range.width()
            && self.counts.iter().all(is_common)
    }

    pub fn are_whole(&self) -> bool {
        self.distinct.iter().all(|value| value.fract() == 0.0)
    }

    pub fn are_proportions(&self) -> bool {
        self.range.low >= 0.0 && self.range.high <= 1.0
    }

    /// What is added before a logarithm: nothing, or where there are zeros a power of ten near the small values.
    fn shift(&self) -> f64 {
        match self.range.low {
            0.0 if self.are_whole() => 1.0,
            0.0 => 10f64.powi(self.distinct[self.distinct.len() / 10 + 1].log10().floor() as i32),
            _ => 0.0,
        }
    }
}

/// The scales for the response `y`, starting with none.
pub fn response_forms(y: &Expr, values: &Observed) -> Vec<Form> {
    const POWERS: [(f64, &str, f64); 8] = [
        (0.0, "the logarithm", 0.02),
        (0.5, "the square root", 0.008),
        (-1.0, "the reciprocal", 0.006),
        (2.0, "the square", 0.001),
        (-0.5, "the reciprocal square root", 0.0005),
        (1.0 / 3.0, "the cube root", 0.0003),
        (-2.0, "the reciprocal square", 0.0002),
        (1.5, "the power 1.5", 0.0001),
    ];
    let mut forms = vec![Form::as_written(y)];
    match values.range.low {
        _ if values.distinct.len() < 3 => {}
        ..0.0 => {
            for (power, alarm) in [(0.0, 0.002), (0.5, 0.002), (1.5, 0.001), (2.0, 0.001), (-1.0, 0.0005)] {
                forms.extend(
                    Form::new(
                        |y| Expr::call("yeojohnson", [y, Expr::from(power)]),
                        y,
                        0.0,
                        &format!("the Yeo-Johnson power {power}"),
                        alarm,
                    )
                    .map(|form| Form { power: Some(power), ..form }),
                );
            }
        }
        low => {
            for &(power, name, alarm) in &POWERS[..if low > 0.0 { POWERS.len() } else { 2 }] {
                forms.extend(
                    Form::new(|y| y.simply_raised(power), y, values.shift(), name, alarm)
                        .map(|form| Form { power: (low > 0.0).then_some(power), ..form }),
                );
            }
            if values.are_proportions() {
                forms.extend(Form::new(
                    |y| Expr::call("asin", [y.simply_raised(0.5)]),
                    y,
                    0.0,
                    "the arcsine of the square root",
                    0.002,
                ));
            }
            if low > 0.0 && values.range.high < 1.0 {
                forms.extend(Form::new(|y| Expr::call("logit", [y]), y, 0.0, "the logit", 0.005));
            } else if low > 0.0 && (80.0..100.0).contains(&values.range.high) {
                forms.extend(Form::new(
                    |y| Expr::call("logit", [y.over(100.0.into())]),
                    y,
                    0.0,
                    "the logit, as a percentage,",
                    0.0002,
                ));
            }
        }
    }
    forms
}

/// The forms for the predictor `x`, starting with none.
pub fn predictor_forms(x: &Expr, values: &Observed) -> Vec<Form> {
    let mut forms = vec![Form::as_written(x)];
    if values.distinct.len() < 3 {
        return forms;
    }
    let Extent { low, high } = values.range;
    let mut add =
        |power, shift, name, alarm| forms.extend(Form::new(|x| x.simply_raised(power), x, shift, name, alarm));
    // Whole numbers that reach 1 only rarely may reach 0 in the next row.
    let is_positive = low > 0.0
        && !(low == 1.0 && values.are_whole() && 4 * values.counts[0] * values.distinct.len() < values.rows());
    if low >= 0.0 {
        add(
            0.0,
            if is_positive { 0.0 } else { values.shift().max(low) },
            "the logarithm",
            if is_positive { 0.04 } else { 0.008 },
        );
        add(0.5, 0.0, "the square root", 0.008);
    }
    if is_positive {
        add(-1.0, 0.0, "the reciprocal", 0.008);
    }
    // e^-x depends on the units of x, and is a curve rather than a spike only over a few of them.
    if (-3.0..=3.0).contains(&low) && (1.0..=12.0).contains(&(high - low)) {
        forms.extend(Form::new(
            |x| Expr::call("exp", [Syntax::Negate(Box::new(x)).into()]),
            x,
            0.0,
            "the negative exponential",
            0.0005,
        ));
    }
    // A spline is drawn in the logarithm where that spreads the values more evenly.
    let is_skewed = high >= 8.0 * low && values.distinct[values.distinct.len() / 2] < low + 0.3 * (high - low);
    let log = forms
        .iter()
        .position(|form| form.is_log && form.shift == 0.0 && is_skewed)
        .map(|line| Form { line, ..forms[line].clone() });
    forms.extend(curves(&Form::as_written(x), values).into_iter().take(if log.is_some() { 1 } else { usize::MAX }));
    forms.extend(log.iter().flat_map(|log| curves(log, values)));
    if values.are_codes() {
        // Numbers from 0 or 1 upward are likelier to be names than amounts, and so win a tie with a curve.
        let are_names = (0.0..=1.0).contains(&low) && high - low + 1.0 == values.distinct.len() as f64;
        forms.push(
            Form::as_written(x).widened(Basis::Levels(values.distinct.len()), if are_names { 0.02 } else { 0.002 }),
        );
    }
    forms
}

/// The curves in a form, for where no power will do.
pub fn curves(of: &Form, values: &Observed) -> Vec<Form> {
    let (distinct, rows) = (values.distinct.len(), values.rows());
    // A knot needs rows on both sides of it, which a value that many rows share would not leave.
    let tied = values.counts.iter().max().copied().unwrap_or(rows);
    let has_room = |&columns: &usize| {
        distinct > columns + 1
            && rows >= 4 * columns
            && tied * columns < 2 * rows
            && (columns < 6 || distinct >= 2 * columns)
            && (columns < 16 || distinct >= 8 * columns)
    };
    let splines =
        [3, 4, 6, 10, 16].into_iter().filter(has_room).map(|columns| of.widened(Basis::Spline(columns), 0.005));
    (distinct > 2)
        .then(|| of.widened(Basis::Quadratic, if of.line > 0 { 0.005 } else { 0.015 }))
        .into_iter()
        .chain(splines)
        .collect()
}

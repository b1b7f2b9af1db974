//! The scales that a response may take and the forms that a predictor may, and how readily each is adopted.

use crate::design::{Node, function_of};
use crate::formula::{Expr, Syntax};
use crate::numeric::Extent;

/// One way to write a variable.
#[derive(Clone)]
pub struct Form {
    /// As a formula writes it.
    pub label: Expr,
    /// As a sentence names it.
    pub name: String,
    /// A function of the column, or `None` for the variable as the user wrote it.
    pub node: Option<Node>,
    pub degree: usize,
    /// The chance of adopting it without cause. A form that is easier to explain has a larger one.
    pub alarm: f64,
    pub is_log: bool,
    /// What is added to the column first.
    pub shift: f64,
}

impl Form {
    pub fn as_written(label: &Expr) -> Self {
        Self {
            label: label.clone(),
            name: "no transformation".into(),
            node: None,
            degree: 1,
            alarm: 1.0,
            is_log: false,
            shift: 0.0,
        }
    }

    /// `function` of `column` plus any shift.
    fn new(function: impl Fn(Expr) -> Expr, column: &Expr, shift: f64, name: &str, alarm: f64) -> Option<Self> {
        let of = if shift == 0.0 { column.clone() } else { column.clone().plus(shift) };
        let (name, label) = (format!("{name} of {of}"), function(of));
        let node = function_of(&label).ok()?;
        Some(Self { is_log: node.logged().is_some(), label, name, node: Some(node), degree: 1, alarm, shift })
    }
}

/// What is known of a column: its range in all the rows, and its distinct values in the sample.
pub struct Observed {
    pub range: Extent,
    pub distinct: Vec<f64>,
}

impl Observed {
    pub fn new(range: Extent, sample: &[f64]) -> Self {
        let mut distinct = sample.to_vec();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        Self { range, distinct }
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
                forms.extend(Form::new(
                    |y| Expr::call("yeojohnson", [y, Expr::from(power)]),
                    y,
                    0.0,
                    &format!("the Yeo-Johnson power {power}"),
                    alarm,
                ));
            }
        }
        low => {
            for &(power, name, alarm) in &POWERS[..if low > 0.0 { POWERS.len() } else { 2 }] {
                forms.extend(Form::new(|y| y.simply_raised(power), y, values.shift(), name, alarm));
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
            }
        }
    }
    forms
}

/// The forms for the predictor `x`, starting with none. A polynomial leaves at least one distinct value spare.
pub fn predictor_forms(x: &Expr, values: &Observed) -> Vec<Form> {
    let mut forms = vec![Form::as_written(x)];
    if values.distinct.len() < 3 {
        return forms;
    }
    let Extent { low, high } = values.range;
    let mut add =
        |power, shift, name, alarm| forms.extend(Form::new(|x| x.simply_raised(power), x, shift, name, alarm));
    if low >= 0.0 {
        add(0.0, values.shift(), "the logarithm", if low > 0.0 { 0.04 } else { 0.008 });
        add(0.5, 0.0, "the square root", 0.008);
    }
    if low > 0.0 {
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
    let degrees = [(2, "a quadratic"), (3, "a cubic")]
        .into_iter()
        .filter(|(degree, _)| *degree == 2 || values.distinct.len() > 4);
    forms.extend(degrees.map(|(degree, name)| Form {
        label: Expr::call("poly", [x.clone(), (degree as f64).into()]),
        name: format!("{name} in {x}"),
        degree,
        alarm: 0.015,
        ..Form::as_written(x)
    }));
    forms
}

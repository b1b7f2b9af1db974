//! The printed equations, evaluated as text, give the fitted medians.

use crate::support::*;
use unbend::{Model, Table};

/// The value of printed arithmetic in each row. It goes through the formula language alone, as an offset, so it shares
/// nothing with the code that chose the digits.
fn evaluate(text: &str, table: &Table<'_>) -> Vec<f64> {
    let mut arithmetic = text.replace('·', "*").replace("e^(", "exp(");
    while let Some((before, (inside, after))) =
        arithmetic.split_once("max(").map(|(before, rest)| (before, rest.split_once(", 0)").unwrap()))
    {
        arithmetic = format!("{before}(({inside} + abs({inside})) / 2){after}");
    }
    let zeros = table.clone().numbers("zero", vec![0.0; table.rows()]).numbers("one", vec![1.0; table.rows()]);
    let model = model(&format!("zero ~ 0 + I(0 * one) + offset(0 * one + {arithmetic})"), &zeros);
    model.residuals(&zeros.data(), &[]).unwrap().residuals.iter().map(|row| row.fitted.unwrap()).collect()
}

/// Each side of each equation must cross the other within 0.1% of every fitted median in its level.
fn assert_gives_the_medians(formula: &str, problem: &Problem) -> Vec<String> {
    let table = problem.table();
    let model = Model::fit(formula, &table.data(), &Default::default()).unwrap();
    let fit = model.summary().unwrap().one().unwrap();
    let predictions = model.predict(Some(&table.data()), None, &[]).unwrap().predictions;
    let at = |share: f64| Problem {
        y: predictions.iter().map(|row| share * row.median.unwrap()).collect(),
        ..problem.clone()
    };
    for line in fit.equations.iter().chain(&fit.curves) {
        let (level, equation) =
            line.split_once(":  ").map_or((None, &line[..]), |(when, rest)| (when[4..].parse().ok(), rest));
        let (left, right) = equation.trim_start_matches("median ").split_once(" = ").unwrap();
        let ([low, high], right) =
            ([0.999, 1.001].map(|share| evaluate(left, &at(share).table())), evaluate(right, &table));
        for row in (0..table.rows()).filter(|&row| level.is_none_or(|level: f64| level == problem.g[row])) {
            assert!((low[row] - right[row]) * (high[row] - right[row]) < 0.0, "{formula}: {line}, row {row}");
        }
    }
    fit.equations
}

#[test]
fn every_form_of_equation_gives_the_medians() {
    for seed in 0..6 {
        let problem = Problem::new(seed, 60, 3);
        for formula in [
            "boxcox(y) ~ x + z + factor(g)",
            "log10(y) ~ log2(x) * factor(g) + offset(z / 4)",
            "log(y) ~ boxcox(x) + poly(z, 3, raw=FALSE)",
            "log(y) ~ boxcox(x):w + scale(x) + I(center(z)^2)",
            "boxcox(y, 0.1) ~ 0 + factor(g) + x + offset(z / 1000)",
            "scale(log(y)) ~ x + z",
            "sqrt(y) ~ ns(x, 3) + factor(g)",
            "1/y ~ factor(g)",
            "y^(1/3) ~ factor(g)",
            "yeojohnson(y) ~ yeojohnson(z) + x",
            "log(y) ~ ns(log(x), 5) + ns(z, 2):factor(g) + sin(2 * pi * w)",
        ] {
            assert!(!assert_gives_the_medians(formula, &problem).is_empty());
        }
    }
}

#[test]
fn a_power_that_would_cancel_is_printed_plainly() {
    let mut problem = Problem::new(1, 50, 1);
    problem.x = (0..50).map(|year| f64::from(1960 + year)).collect();
    problem.y = (0..50).map(|row| (6e-6 - 2.9e-9 * problem.x[row] + 1e-10 * problem.z[row]).powf(-1.0 / 2.6)).collect();
    let equation = assert_gives_the_medians("boxcox(y) ~ x", &problem).remove(0);
    assert!(equation.starts_with("y^-2.") && equation.len() < 50, "{equation}");
    assert_gives_the_medians("y ~ poly(x, 3)", &problem);
}

//! Resistant fits: the MM-estimate solves its equations, wild rows move nothing, and rows that mask each other are
//! found.

use crate::support::*;
use unbend::results::Fit;
use unbend::{Model, Options, Table, Verdict};

fn resistant(formula: &str, table: &Table<'_>) -> unbend::Result<Model> {
    Model::fit(formula, &table.data(), &Options { resistant: true, ..Default::default() })
}

fn summary(formula: &str, table: &Table<'_>) -> Fit {
    resistant(formula, table).unwrap().summary().unwrap().one().unwrap()
}

/// A line with normal errors, whose first `wild` rows are a far cluster.
fn masked(seed: u64, rows: usize, wild: usize) -> [Vec<f64>; 2] {
    let mut random = Random(seed);
    let x = random.column(rows, |random, row| random.normal() + if row < wild { 9.0 } else { 0.0 });
    let y =
        random.column(rows, |random, row| 0.5 * random.normal() + if row < wild { 1.0 } else { 1.0 + 2.0 * x[row] });
    [x, y]
}

#[test]
fn the_estimate_solves_the_bisquare_equations_on_few_rows_and_many() {
    for (seed, rows) in [(1, 30), (2, 200), (3, 12_000)] {
        let [x, y] = masked(seed, rows, rows / 10);
        let fit = summary("y ~ x", &Table::new().numbers("x", &x).numbers("y", &y));
        let (coefficients, own) = (estimates(&fit), fit.about.resistant.unwrap());
        let residuals: Vec<_> = x.iter().zip(&y).map(|(x, y)| y - coefficients[0] - coefficients[1] * x).collect();
        let weight = |residual: f64| (1.0 - (residual / (4.685061 * own.scale)).powi(2)).max(0.0).powi(2);
        for power in [0, 1] {
            let score: f64 =
                residuals.iter().zip(&x).map(|(&residual, x)| weight(residual) * residual * x.powi(power)).sum();
            assert!(score.abs() < 1e-3 * (rows as f64).sqrt(), "{score}");
        }
        assert_eq!(
            own.rows,
            (1..=rows as u64).filter(|&row| weight(residuals[row as usize - 1]) < 0.1).collect::<Vec<_>>()
        );
        assert!(own.rows.starts_with(&(1..=rows as u64 / 10).collect::<Vec<_>>()));
    }
}

#[test]
fn slipped_decimal_points_do_not_move_the_power() {
    let mut random = Random(4);
    let x = random.column(100, |random, _| 10.0 * random.uniform());
    let clean = random.column(100, |random, row| (2.0 + x[row] + 0.3 * random.normal()).powi(2));
    let lambda = |slip: f64| {
        let y: Vec<_> = clean.iter().enumerate().map(|(row, y)| if row < 3 { y * slip } else { *y }).collect();
        let fit = summary("boxcox(y) ~ x", &Table::new().numbers("x", &x).numbers("y", y));
        assert_eq!(fit.about.resistant.unwrap().rows, [1, 2, 3]);
        fit.lambda.unwrap().estimate
    };
    assert_close(lambda(10.0), lambda(1_000.0), 1e-9);
    assert!((lambda(0.01) - 0.5).abs() < 0.07);
}

#[test]
fn a_check_finds_rows_that_mask_each_other() {
    let verdict = |wild: usize| {
        let [x, y] = masked(5, 60, wild);
        let table = Table::new().numbers("x", x).numbers("y", y);
        model("y ~ x", &table).check(&table.data()).unwrap().one().unwrap().verdict.outliers
    };
    assert_eq!([verdict(0), verdict(8)], [Verdict::Ok, Verdict::Problem]);
}

#[test]
fn a_saved_resistant_model_answers_alike() {
    let [x, y] = masked(6, 50, 5);
    let table = Table::new().numbers("x", x).numbers("y", y);
    let model = resistant("y ~ x", &table).unwrap();
    let loaded = Model::from_json(&model.to_json(Some(&table.data())).unwrap()).unwrap();
    assert_eq!(json(&loaded.summary().unwrap()), json(&model.summary().unwrap()));
    assert_eq!(json(&loaded.check(&table.data()).unwrap()), json(&model.check(&table.data()).unwrap()));
}

#[test]
fn no_level_loses_half_of_its_rows_and_ties_are_refused() {
    let mut y = Random(7).column(22, |random, _| 10.0 + random.normal());
    (y[3], y[21]) = (60.0, 40.0);
    let table = Table::new().numbers("y", y).labels("g", (0..22).map(|row| ["a", "b", "c"][row / 10]));
    assert_eq!(summary("y ~ g", &table).about.resistant.unwrap().rows, [4]);

    let tied = Table::new()
        .numbers("x", (0..10).map(f64::from).collect::<Vec<_>>())
        .numbers("y", vec![5.0, 5.0, 3.0, 5.0, 5.0, 1.0, 5.0, 5.0, 4.0, 5.0]);
    assert!(resistant("y ~ x", &tied).unwrap_err().message().contains("over half of the rows have the response 5"));
}

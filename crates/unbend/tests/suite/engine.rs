//! The one-pass engine against plain least squares, and the invariants that it promises.

use crate::support::*;
use proptest::prelude::*;
use unbend::{Model, Options, Table};

const FORMULA: &str = "boxcox(y) ~ x + z + factor(g)";

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_power_equals_a_direct_fit(seed: u64, rows in 15..120usize, levels in 1..5usize, with_weights: bool) {
        let problem = Problem::new(seed, rows, levels);
        let (options, weights) = if with_weights { (weighted(), &problem.w[..]) } else { (Options::default(), &[][..]) };
        let model = Model::fit(FORMULA, &problem.table().data(), &options).unwrap();
        let direct = |lambda| standardised_sse(&problem.matrix(), &problem.y, weights, lambda);
        for point in model.profile(None, "-5:5:1.25".parse().ok()).unwrap().one().unwrap().profile {
            assert_close(point.sse, direct(point.lambda), 1e-8);
        }
        let fit = model.summary().unwrap().one().unwrap();
        let lambda = fit.lambda.as_ref().unwrap().estimate;
        prop_assert!(direct(lambda) < direct(lambda - 1e-5).min(direct(lambda + 1e-5)));
        let transformed: Vec<_> = problem.y.iter().map(|&y| box_cox(y, lambda)).collect();
        let (coefficients, sse) = least_squares(&problem.matrix(), &transformed, weights);
        assert_close(fit.fit.sse, sse, 1e-8);
        estimates(&fit).into_iter().zip(coefficients).for_each(|(got, want)| assert_close(got, want, 1e-7));
    }

    #[test]
    fn yeo_johnson_equals_a_direct_fit(seed: u64, shift in prop::sample::select(vec![-1e4, -3.0, 0.0, 50.0])) {
        let mut problem = Problem::new(seed, 60, 3);
        problem.y = problem.y.iter().map(|y| 2.0 * (y / problem.y[0]).sqrt() + shift).collect();
        let model = model("yeojohnson(y) ~ x + z + factor(g)", &problem.table());
        let mean_log = problem.y.iter().map(|y| y.abs().ln_1p().copysign(*y)).sum::<f64>() / 60.0;
        for point in model.profile(None, "0:2:0.5".parse().ok()).unwrap().one().unwrap().profile {
            let transformed = |&y: &f64| if y < 0.0 { -box_cox(1.0 - y, 2.0 - point.lambda) } else { box_cox(1.0 + y, point.lambda) };
            let standard: Vec<_> = problem.y.iter().map(|y| transformed(y) / ((point.lambda - 1.0) * mean_log).exp()).collect();
            assert_close(point.sse, least_squares(&problem.matrix(), &standard, &[]).1, 1e-8);
        }
    }

    #[test]
    fn row_order_matters_only_in_rounding(seed: u64) {
        let problem = Problem::new(seed, 3000, 4);
        let want = fit(FORMULA, &problem.table());
        for key in [&problem.y, &problem.x, &problem.g] {
            let mut order: Vec<_> = (0..3000).collect();
            order.sort_by(|&a, &b| key[b].total_cmp(&key[a]));
            let got = fit(FORMULA, &problem.rows(&order).table());
            estimates(&got).into_iter().zip(estimates(&want)).for_each(|(got, want)| assert_close(got, want, 1e-7));
        }
    }
}

#[test]
fn threads_change_no_bit_and_a_late_baseline_no_digit() {
    let problem = Problem::new(1, 140_000, 3);
    let mut order: Vec<_> = (0..140_000).collect();
    order.sort_by(|&a, &b| problem.g[b].total_cmp(&problem.g[a]));
    let sorted = problem.rows(&order);
    let table = sorted.table();
    let on = |threads| {
        Model::fit(FORMULA, &table.data().threads(Some(threads)), &weighted())
            .unwrap()
            .summary()
            .unwrap()
            .one()
            .unwrap()
    };
    let one = on(1);
    assert_eq!(json(&one), json(&on(5)));
    let unsorted = Model::fit(FORMULA, &problem.table().data(), &weighted()).unwrap().summary().unwrap().one().unwrap();
    estimates(&one).into_iter().zip(estimates(&unsorted)).for_each(|(got, want)| assert_close(got, want, 1e-8));
}

#[test]
fn a_large_factor_is_eliminated_without_changing_the_answer() {
    let problem = Problem::new(2, 420, 105);
    let table = problem.table();
    let model = model("log(y) ~ x + z + factor(g)", &table);
    let logs: Vec<_> = problem.y.iter().map(|y| y.ln()).collect();
    let (matrix, fit) = (problem.matrix(), model.summary().unwrap().one().unwrap());
    let (coefficients, sse) = least_squares(&matrix, &logs, &[]);
    let inverse = matrix.tr_mul(&matrix).try_inverse().unwrap();
    for (column, coefficient) in fit.coefficients.iter().enumerate() {
        assert_close(coefficient.estimate, coefficients[column], 1e-8);
        assert_close(coefficient.std_error, (inverse[(column, column)] * sse / 313.0).sqrt(), 1e-9);
    }
    assert_close(fit.anova[2].sum_sq, least_squares(&matrix.columns(0, 3).into(), &logs, &[]).1 - sse, 1e-9);
    let leverages = model.residuals(&table.data(), &[]).unwrap().residuals;
    assert_close(leverages.get(7).unwrap().leverage, (matrix.row(7) * &inverse * matrix.row(7).transpose())[0], 1e-9);
}

#[test]
fn an_ill_conditioned_polynomial_keeps_its_digits() {
    let x: Vec<_> = (100..140).map(f64::from).collect();
    let y: Vec<_> = x.iter().map(|&x| (0..=6).map(|power| x.powi(power)).sum::<f64>()).collect();
    let fit = fit("y ~ poly(x, 6)", &Table::new().numbers("x", &x).numbers("y", &y));
    estimates(&fit)[3..].iter().for_each(|&estimate| assert_close(estimate, 1.0, 1e-9));
    assert!(fit.about.notes[0].contains("perfect"));
}

#[test]
fn a_difference_of_timestamps_is_aliased_and_named() {
    let mut random = Random(3);
    let (start, length) = (
        random.column(30, |random, _| 1.7e9 + 1e6 * random.uniform()),
        random.column(30, |random, _| 99.9 * random.uniform()),
    );
    let end: Vec<_> = start.iter().zip(&length).map(|(start, length)| start + length).collect();
    let y = random.column(30, |random, _| random.normal());
    let fit = fit(
        "y ~ start + end + length",
        &Table::new().numbers("start", start).numbers("end", end).numbers("length", length).numbers("y", y),
    );
    assert_eq!(
        estimates(&fit).iter().map(|estimate| estimate.is_nan()).collect::<Vec<_>>(),
        [false, false, false, true]
    );
    assert!(fit.about.notes[0].starts_with("length is aliased") && fit.about.notes[0].contains("start and end"));
}

#[test]
fn a_narrow_response_gives_the_same_power_in_any_units() {
    let mut random = Random(4);
    let x = random.column(200, |random, _| random.normal());
    let y = random.column(200, |random, row| (1.0 + 1e-3 * (x[row] + 1e-3 * random.normal())).sqrt());
    let power = |units: f64, formula| {
        let table = Table::new()
            .numbers("x", &x)
            .numbers("y", y.iter().map(|y| y * units).collect::<Vec<_>>())
            .labels("g", (0..200).map(|row| ["a", "b"][row % 2]));
        fit(formula, &table).lambda.unwrap().estimate
    };
    let plain = power(1.0, "boxcox(y) ~ g + x");
    assert!((plain - 2.0).abs() < 0.5);
    assert_close(power(38_000.0, "boxcox(y) ~ g + x"), plain, 1e-7);
    assert_close(power(38_000.0, "boxcox(y) ~ 0 + g + x"), plain, 1e-7);
}

#[test]
fn predictors_powers_are_at_the_minimum_on_few_rows_and_many() {
    for rows in [80, 2_500] {
        let problem = Problem::new(5, rows, 1);
        let fit = fit("boxcox(y) ~ boxcox(x) + z", &problem.table());
        let (alpha, lambda) = (fit.powers[0].estimate, fit.lambda.as_ref().unwrap().estimate);
        let matrix =
            |alpha| Problem { x: problem.x.iter().map(|&x| box_cox(x, alpha)).collect(), ..problem.clone() }.matrix();
        let sse = |alpha, lambda| standardised_sse(&matrix(alpha), &problem.y, &[], lambda);
        assert!(
            [(1e-4, 0.0), (-1e-4, 0.0), (0.0, 1e-4), (0.0, -1e-4)]
                .iter()
                .all(|(a, l)| sse(alpha + a, lambda + l) > sse(alpha, lambda))
        );
        let transformed: Vec<_> = problem.y.iter().map(|&y| box_cox(y, lambda)).collect();
        estimates(&fit)
            .into_iter()
            .zip(least_squares(&matrix(alpha), &transformed, &[]).0)
            .for_each(|(got, want)| assert_close(got, want, 1e-7));
        // At each end of the interval, the least SSE over λ has risen by F/d, and F is a little over χ²'s 3.84.
        for end in fit.powers[0].ci.map(Option::unwrap) {
            let least = (0..12).fold((lambda, 0.25), |(at, step): (f64, f64), _| {
                (
                    [at - step, at, at + step]
                        .into_iter()
                        .min_by(|&a, &b| sse(end, a).total_cmp(&sse(end, b)))
                        .unwrap(),
                    step / 2.0,
                )
            });
            let least = sse(end, least.0);
            assert!((3.84..3.99).contains(&((least / sse(alpha, lambda) - 1.0) * (rows - 5) as f64)));
        }
    }
}

#[test]
fn a_design_of_several_panels_equals_a_direct_fit_and_finds_a_late_alias() {
    let (mut random, rows, width) = (Random(11), 300, 75);
    let columns: Vec<_> = (0..width).map(|_| random.column(rows, |random, _| random.normal())).collect();
    let y = random.column(rows, |random, row| columns[3][row] + columns[70][row] + random.normal());
    let mut table = Table::new().numbers("y", &y);
    for (index, column) in columns.iter().enumerate() {
        table = table.numbers(&format!("x{index}"), column);
        if index == 50 {
            table = table.numbers("sum", random.column(rows, |_, row| columns[2][row] + columns[40][row]));
        }
    }
    let mut coefficients = fit("y ~ .", &table).coefficients;
    assert!(coefficients.remove(52).estimate.is_none());
    let matrix = nalgebra::DMatrix::from_fn(rows, width + 1, |row, j| if j == 0 { 1.0 } else { columns[j - 1][row] });
    let ((estimates, sse), inverse) = (least_squares(&matrix, &y, &[]), matrix.tr_mul(&matrix).try_inverse().unwrap());
    for (j, own) in coefficients.iter().enumerate() {
        assert_close(own.estimate, estimates[j], 1e-9);
        assert_close(own.std_error, (inverse[(j, j)] * sse / (rows - width - 1) as f64).sqrt(), 1e-9);
    }
}

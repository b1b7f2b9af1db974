//! `variance()` against a plain maximiser of its likelihood.

use crate::support::*;
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use unbend::{Model, Options, Verdict};

const FORMULA: &str = "boxcox(y) ~ x + z + factor(g) + variance(z + factor(g))";

/// A problem whose spread changes with `z` and `g`.
fn uneven(seed: u64, rows: usize) -> Problem {
    let (mut problem, mut random) = (Problem::new(seed, rows, 3), Random(seed ^ 1));
    let Problem { x, z, g, .. } = &problem;
    problem.y = random
        .column(rows, |random, row| (0.4 * x[row] + 0.1 * (0.4 * z[row] + 0.5 * g[row]).exp() * random.normal()).exp());
    problem
}

/// The greatest log-likelihood at `lambda`, with the coefficients of the mean and of ln σ², by Fisher's scoring.
fn best_at(problem: &Problem, lambda: f64) -> (f64, Vec<f64>, Vec<f64>) {
    let (matrix, rows) = (problem.matrix(), problem.y.len());
    let (columns, response): (DMatrix<f64>, Vec<_>) =
        (matrix.clone().remove_column(1), problem.y.iter().map(|&y| box_cox(y, lambda)).collect());
    let (mut spread, mut mean, mut likelihood) = (DVector::zeros(columns.ncols()), Vec::new(), 0.0);
    for _ in 0..80 {
        let logs = &columns * &spread;
        let weights: Vec<_> = (0..rows).map(|row| problem.w[row] * (-logs[row]).exp()).collect();
        let sse;
        (mean, sse) = least_squares(&matrix, &response, &weights);
        let (fits, variance) = (&matrix * DVector::from_vec(mean.clone()), sse / rows as f64);
        let scores: Vec<_> =
            (0..rows).map(|row| weights[row] * (response[row] - fits[row]).powi(2) / variance - 1.0).collect();
        let own = |row: usize| {
            0.5 * (weights[row] / variance / std::f64::consts::TAU).ln() - 0.5 + (lambda - 1.0) * problem.y[row].ln()
        };
        likelihood = (0..rows).map(own).sum();
        spread += 0.7 * DVector::from_vec(least_squares(&columns, &scores, &[]).0);
        spread[0] += variance.ln();
    }
    (likelihood, mean, spread.as_slice().to_vec())
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn the_estimates_maximise_the_likelihood_and_the_interval_follows_it(seed: u64) {
        let problem = uneven(seed, 90);
        let fit = Model::fit(FORMULA, &problem.table().data(), &weighted()).unwrap().summary().unwrap().one().unwrap();
        let lambda = fit.lambda.clone().unwrap();
        let (likelihood, mean, spread) = best_at(&problem, lambda.estimate);
        assert_close(fit.fit.log_likelihood, likelihood, 1e-8);
        estimates(&fit).into_iter().zip(mean).for_each(|(got, want)| assert!((got - want).abs() < 1e-5));
        fit.variance
            .unwrap()
            .coefficients
            .iter()
            .zip(spread)
            .for_each(|(got, want)| assert!((got.estimate.unwrap() - want).abs() < 1e-4));
        prop_assert!([-0.003, 0.003].iter().all(|step| best_at(&problem, lambda.estimate + step).0 < likelihood));
        lambda
            .ci_chi2
            .into_iter()
            .for_each(|end| assert_close(2.0 * (likelihood - best_at(&problem, end.unwrap()).0), 3.841459, 1e-3));
    }
}

#[test]
fn the_order_of_more_rows_than_the_sample_does_not_matter() {
    let problem = uneven(3, 24_000);
    let [own, reversed] = [problem.clone(), problem.rows(&(0..24_000).rev().collect::<Vec<_>>())]
        .map(|problem| fit(FORMULA, &problem.table()));
    assert_close(own.fit.log_likelihood, reversed.fit.log_likelihood, 1e-9);
    assert!((own.lambda.unwrap().estimate - reversed.lambda.unwrap().estimate).abs() < 1e-5);
}

#[test]
fn the_remedy_that_check_gives_passes_the_check_and_wins_the_comparison() {
    let problem = uneven(5, 600);
    let (table, mut formulas) = (problem.table(), vec!["log(y) ~ x + z + factor(g)".to_owned()]);
    while let Some(next) = model(formulas.last().unwrap(), &table)
        .check(&table.data())
        .unwrap()
        .one()
        .unwrap()
        .findings
        .remove(1)
        .suggestion
    {
        assert!(next.formula.contains("variance(") && formulas.len() < 3, "{}", next.formula);
        formulas.push(next.formula);
    }
    let last = model(formulas.last().unwrap(), &table);
    assert_eq!(last.check(&table.data()).unwrap().one().unwrap().verdict.variance, Verdict::Ok);
    let comparison =
        unbend::compare(&[&formulas[0], last.formula()], &table.data(), &Options::default()).unwrap().one().unwrap();
    let (test, variance) =
        (comparison.tests[0].as_ref().unwrap(), last.summary().unwrap().one().unwrap().variance.unwrap());
    assert_eq!((test.df, variance.df), (3, 3));
    assert_close(test.lr, variance.lr, 1e-7);
}

#[test]
fn a_level_that_is_fitted_exactly_is_an_error() {
    for (seed, level) in (0..6).zip([9.0, -9.0].into_iter().cycle()) {
        let mut problem = uneven(seed, 60);
        problem.g[17] = level;
        let formula = if seed < 2 { FORMULA } else { "log(y) ~ x + factor(g) + variance(factor(g))" };
        let error = Model::fit(formula, &problem.table().data(), &Options::default()).unwrap_err();
        assert!(error.message().contains("9\" can be fitted exactly"), "{error}");
    }
}

#[test]
fn a_logarithm_is_worded_alike_inside_i() {
    let problem = uneven(5, 200);
    let table = problem.table();
    let sentences = |term: &str| {
        let model = Model::fit(&format!("log(y) ~ x + variance({term})"), &table.data(), &Options::default()).unwrap();
        model.summary().unwrap().one().unwrap().variance.unwrap().sentences
    };
    assert!(sentences("log(w)")[0].starts_with("The spread is proportional to w^"));
    assert_eq!(sentences("I(log(w))"), sentences("log(w)"));
}

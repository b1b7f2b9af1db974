//! Robust and clustered errors against their definitions, in every verb.

use crate::support::*;
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use unbend::results::Fit;
use unbend::{AnovaType, Changes, Inference, Model, Options, Robust, Table, Verdict};

fn clustered() -> Options {
    Options { cluster: Some("id".into()), ..Default::default() }
}

fn summary(formula: &str, table: &Table<'_>, options: &Options) -> Fit {
    Model::fit(formula, &table.data(), options).unwrap().summary().unwrap().one().unwrap()
}

/// The coefficients and their sandwich, where `kernel` says how far two rows' errors may be correlated.
fn sandwich(problem: &Problem, kernel: impl Fn(usize, usize) -> f64) -> (DVector<f64>, DMatrix<f64>) {
    let (matrix, logs) = (problem.matrix(), DVector::from_iterator(problem.y.len(), problem.y.iter().map(|y| y.ln())));
    let coefficients = DVector::from_vec(least_squares(&matrix, logs.as_slice(), &problem.w).0);
    let (residuals, weighted) =
        (logs - &matrix * &coefficients, matrix.map_with_location(|row, _, value| value * problem.w[row]));
    let influence = matrix.tr_mul(&weighted).try_inverse().unwrap()
        * weighted.map_with_location(|row, _, value| value * residuals[row]).transpose();
    (coefficients, &influence * DMatrix::from_fn(matrix.nrows(), matrix.nrows(), kernel) * influence.transpose())
}

proptest! {
    #![proptest_config(seeded(8))]

    /// A factor of 105 levels is eliminated first, and its levels cross the clusters.
    #[test]
    fn the_covariance_is_the_sandwich_of_its_definition(seed: u64, is_large: bool, is_serial: bool) {
        let (rows, levels) = if is_large { (330, 105) } else { (70, 3) };
        let (problem, ids) =
            (Problem::new(seed, rows, levels), (0..rows).map(|row| (row * row / 7 % 13) as f64).collect::<Vec<_>>());
        let (table, df) = (problem.table().numbers("id", &ids), (rows - 2 - levels) as f64);
        let (options, (coefficients, covariance)) = match is_serial {
            true => (
                Options { robust: Some(Robust::Hac), lags: Some(4), ..weighted() },
                sandwich(&problem, |i, j| (1.0 - i.abs_diff(j) as f64 / 5.0).max(0.0) * rows as f64 / df),
            ),
            false => (
                Options { cluster: Some("id".into()), ..weighted() },
                sandwich(&problem, |i, j| f64::from(ids[i] == ids[j]) * 13.0 / 12.0 * (rows - 1) as f64 / df),
            ),
        };
        let model = Model::fit("log(y) ~ x + z + factor(g)", &table.data(), &options).unwrap();
        let fit = model.summary().unwrap().one().unwrap();
        fit.coefficients
            .iter()
            .enumerate()
            .for_each(|(column, own)| assert_close(own.std_error, covariance[(column, column)].sqrt(), 1e-7));
        if levels < 13 || is_serial {
            let (own, block) = (coefficients.rows(3, levels - 1), covariance.view((3, 3), (levels - 1, levels - 1)));
            assert_close(fit.anova[2].f, own.dot(&block.lu().solve(&own).unwrap()) / (levels - 1) as f64, 1e-5);
        } else {
            prop_assert!(
                fit.anova[2].f.is_none() && fit.about.notes.iter().any(|note| note.contains("more constraints"))
            );
        }
        // A prediction in one level, and the effect of that level, have the same critical value as the coefficients.
        let critical = (fit.coefficients[1].ci.unwrap()[1].unwrap() - coefficients[1]) / covariance[(1, 1)].sqrt();
        let point = DVector::from_fn(2 + levels, |column, _| [1.0, 2.0, 0.5, 1.0].get(column).copied().unwrap_or(0.0));
        let prediction = model
            .predict_at(Some(&table.data()), &["x=2,z=0.5,g=1,w=1".parse().unwrap()])
            .unwrap()
            .predictions
            .get(0)
            .unwrap();
        assert_close(
            prediction.median_ci.unwrap()[1],
            (point.dot(&coefficients) + critical * point.dot(&(&covariance * &point)).sqrt()).exp(),
            1e-7,
        );
        let effects = model.effects(&table.data(), &Changes::default()).unwrap().one().unwrap().effects;
        assert_close(effects[2].ratio_ci.unwrap()[0], fit.coefficients[3].ci.unwrap()[0].map(f64::exp), 1e-7);
    }
}

/// Forty clusters of six rows, which share half of their error.
fn subjects(seed: u64) -> (Problem, Vec<f64>) {
    let (mut problem, mut random) = (Problem::new(seed, 240, 3), Random(seed));
    let shared = random.column(40, |random, _| random.normal());
    problem.y =
        random.column(240, |random, row| (0.4 * problem.x[row] + 0.2 * (shared[row / 6] + random.normal())).exp());
    (problem, (0..240).map(|row| f64::from(row / 6)).collect())
}

#[test]
fn the_ends_of_lambdas_interval_are_where_the_clusters_scores_reach_the_critical_value() {
    let (problem, ids) = subjects(5);
    let fit = summary("boxcox(y) ~ x + z + factor(g)", &problem.table().numbers("id", &ids), &clustered());
    let matrix = problem.matrix();
    let densities = |lambda: f64| {
        let values: Vec<_> = problem.y.iter().map(|&y| box_cox(y, lambda)).collect();
        let (coefficients, sse) = least_squares(&matrix, &values, &[]);
        let residuals = DVector::from_vec(values) - &matrix * DVector::from_vec(coefficients);
        residuals.map_with_location(|row, _, residual| {
            -0.5 * (sse.ln() + 240.0 * residual * residual / sse) + lambda * problem.y[row].ln()
        })
    };
    for end in fit.lambda.unwrap().ci.map(Option::unwrap) {
        let scores = densities(end + 1e-4) - densities(end - 1e-4);
        let squares: f64 =
            scores.as_slice().chunks(6).map(|own| (own.iter().sum::<f64>() - scores.sum() / 40.0).powi(2)).sum();
        assert_close(scores.sum().abs() / (squares * 40.0 / 39.0 * 239.0 / 235.0).sqrt(), 2.022691, 0.005);
    }
}

#[test]
fn a_comparison_is_the_wald_test_of_its_restrictions_however_they_are_written() {
    let (problem, ids) = subjects(2);
    let table = problem.table().numbers("id", &ids);
    let tested = |small, large| {
        unbend::compare(&[small, large], &table.data(), &clustered()).unwrap().one().unwrap().tests[0].clone().unwrap()
    };
    let squared_t =
        |formula, column: usize| summary(formula, &table, &clustered()).coefficients[column].t.map(|t| t * t);
    assert_close(tested("y ~ I(x + z)", "y ~ x + z").f, squared_t("y ~ I(x + z) + z", 2), 1e-8);
    assert_close(tested("y ~ 0 + x", "y ~ x").f, squared_t("y ~ x", 0), 1e-8);
    assert_close(
        tested("log(y) ~ z + offset(x)", "log(y) ~ z + x").f,
        squared_t("log(y) ~ z + x + offset(x)", 2),
        1e-8,
    );
    let lambda = summary("boxcox(y) ~ x", &table, &clustered()).lambda.unwrap();
    assert_close(tested("log(y) ~ x", "boxcox(y) ~ x").p_value, lambda.tests[0].p_value, 1e-8);
    assert!(tested("log(y) ~ x", "boxcox(y) ~ x + z").f.is_none());
}

#[test]
fn the_last_term_has_one_test_in_every_type_of_table() {
    let (problem, ids) = subjects(3);
    let table = problem.table().numbers("id", &ids);
    let model = Model::fit("log(y) ~ x * factor(g)", &table.data(), &clustered()).unwrap();
    let [first, second, third] = [AnovaType::I, AnovaType::II, AnovaType::III]
        .map(|anova| model.summary_with(None, Inference { anova, robust: None }).unwrap().one().unwrap().anova);
    assert_close(first[2].f, second[2].f, 1e-9);
    assert_close(third[2].f, second[2].f, 1e-9);
    assert_close(first[1].f, second[1].f, 1e-9);
    assert!(second.iter().all(|row| row.sum_sq.is_none()));
}

#[test]
fn a_saved_model_keeps_its_errors() {
    let (problem, ids) = subjects(4);
    let (table, at) = (problem.table().numbers("id", &ids), ["x=2,z=1".parse().unwrap()]);
    let serial = Options { robust: Some(Robust::Hac), ..Default::default() };
    for (formula, options) in
        [("boxcox(y) ~ x + z", clustered()), ("boxcox(y) ~ boxcox(x) + z", clustered()), ("boxcox(y) ~ x + z", serial)]
    {
        let model = Model::fit(formula, &table.data(), &options).unwrap();
        let loaded = Model::from_json(&model.to_json(Some(&table.data())).unwrap()).unwrap();
        assert_eq!(json(&loaded.summary().unwrap()), json(&model.summary().unwrap()));
        assert_eq!(json(&loaded.predict_at(None, &at).unwrap()), json(&model.predict_at(None, &at).unwrap()));
    }
}

#[test]
fn check_finds_dependence_within_clusters_that_are_scattered_over_the_rows() {
    let (problem, ids) = subjects(6);
    let order: Vec<_> = (0..240).map(|row| row * 97 % 240).collect();
    let (scattered, own) = (problem.rows(&order), order.iter().map(|&row| ids[row]).collect::<Vec<_>>());
    let verdict = |ids: &[f64], options: &Options| {
        let table = scattered.table().numbers("id", ids);
        Model::fit("log(y) ~ x", &table.data(), options)
            .unwrap()
            .check(&table.data())
            .unwrap()
            .one()
            .unwrap()
            .verdict
            .independence
    };
    assert_eq!(
        [verdict(&own, &clustered()), verdict(&own, &Options::default()), verdict(&ids, &clustered())],
        [Verdict::Problem, Verdict::Ok, Verdict::Ok]
    );
}

#[test]
fn errors_that_cannot_be_had_are_refused_or_null_with_the_reason() {
    let (problem, ones) = (Problem::new(1, 30, 29), [1.0; 30]);
    let table = problem.table().numbers("id", &ones);
    let refusal = |options: Options| Model::fit("y ~ x", &table.data(), &options).unwrap_err().to_string();
    assert!(refusal(clustered()).contains("one cluster"));
    assert!(
        refusal(Options { robust: Some(Robust::Hac), lags: Some(30), ..Default::default() })
            .contains("fewer than the 30 rows")
    );
    assert!(refusal(Options { lags: Some(3), ..Default::default() }).contains("--robust hac"));
    assert!(refusal(Options { robust: Some(Robust::Hc1), ..clustered() }).contains("two kinds"));

    let model = Model::fit(
        "boxcox(y) ~ x + I(g == 5)",
        &table.data(),
        &Options { robust: Some(Robust::Hc3), ..Default::default() },
    )
    .unwrap();
    let fit = model.summary().unwrap().one().unwrap();
    assert!(
        fit.coefficients[1].ci.is_none()
            && fit.lambda.unwrap().rounded.is_none()
            && fit.about.notes[0].contains("leverage 1")
    );
    let prediction =
        model.predict_at(Some(&table.data()), &["x=2,g=1".parse().unwrap()]).unwrap().predictions.get(0).unwrap();
    assert!(prediction.median.is_some() && [prediction.median_ci, prediction.mean_ci, prediction.pi] == [None; 3]);
    assert!(model.effects(&table.data(), &Changes::default()).unwrap().one().unwrap().effects[0].ratio_ci.is_none());
}

#[test]
fn dependence_that_is_allowed_for_raises_no_other_alarm() {
    let (mut random, mut alarms) = (Random(21), 0);
    for _ in 0..20 {
        let [x, errors] = [(); 2].map(|()| {
            let shared = random.column(30, |random, _| random.normal());
            random.column(600, |random, row| shared[row / 20] + 0.4 * random.normal())
        });
        let (y, ids) =
            (random.column(600, |_, row| x[row] + errors[row]), random.column(600, |_, row| (row / 20) as f64));
        let table = Table::new().numbers("x", &x).numbers("y", &y).numbers("id", &ids);
        let verdict = Model::fit("y ~ x", &table.data(), &clustered())
            .unwrap()
            .check(&table.data())
            .unwrap()
            .one()
            .unwrap()
            .verdict;
        alarms += [verdict.linearity, verdict.variance, verdict.normality]
            .iter()
            .filter(|&&own| own == Verdict::Problem)
            .count();
    }
    assert!(alarms <= 3, "{alarms} of 60");
}

#[test]
fn what_clusters_cannot_show_is_said() {
    let mut random = Random(22);
    let (y, ids) = (random.column(300, |random, _| random.normal()), random.column(300, |_, row| (row / 10) as f64));
    let (treated, lopsided) =
        (random.column(300, |_, row| f64::from(row < 10)), random.column(300, |_, row| row.max(270) as f64));
    let levels = random.column(300, |_, row| (row % 7) as f64);
    let table = Table::new()
        .numbers("y", &y)
        .numbers("id", &ids)
        .numbers("treated", &treated)
        .numbers("g", &levels)
        .numbers("big", &lopsided);
    let by_big = Options { cluster: Some("big".into()), ..Default::default() };
    for (formula, options, said) in [
        ("y ~ treated", clustered(), "lies within one cluster"),
        ("y ~ factor(id > 0) + g", clustered(), "lies within one cluster"),
        ("y ~ factor(g)", clustered(), "6 coefficients on 30 clusters"),
        ("y ~ g", by_big, "so unequal in size"),
    ] {
        assert!(summary(formula, &table, &options).about.notes.iter().any(|note| note.contains(said)), "{formula}");
    }
    assert!(summary("y ~ g", &table, &clustered()).about.notes.is_empty());
}

//! Inference and diagnostics against their definitions.

use crate::support::*;
use unbend::{Answer, Inference, Model, Options, Robust, Table, Verdict};

#[test]
fn influence_is_what_refitting_without_the_row_gives() {
    let problem = Problem::new(1, 25, 2);
    let table = problem.table();
    let model = Model::fit("log(y) ~ x + z + factor(g)", &table.data(), &weighted()).unwrap();
    let logs = |problem: &Problem| problem.y.iter().map(|y| y.ln()).collect::<Vec<_>>();
    let (all, sse) = least_squares(&problem.matrix(), &logs(&problem), &problem.w);
    let (mut press, mut jackknife) = (0.0, 0.0);
    for (row, own) in model.residuals(&table.data(), &[]).unwrap().residuals.iter().enumerate() {
        let rest = problem.rows(&(0..25).filter(|&other| other != row).collect::<Vec<_>>());
        let (without, rest_sse) = least_squares(&rest.matrix(), &logs(&rest), &rest.w);
        let moved = problem.matrix() * nalgebra::DVector::from_fn(4, |column, _| all[column] - without[column]);
        assert_close(
            own.cooks_distance,
            moved.iter().zip(&problem.w).map(|(moved, w)| w * moved * moved).sum::<f64>() / 4.0 / (sse / 21.0),
            1e-8,
        );
        assert_close(own.external.map(|t| 1.0 + t * t / 20.0), sse / rest_sse, 1e-11);
        press += problem.w[row] * (own.residual.unwrap() + moved[row]).powi(2);
        jackknife += (all[1] - without[1]).powi(2);
    }
    assert_close(model.check(&table.data()).unwrap().one().unwrap().press, press, 1e-9);
    let robust = model
        .summary_with(Some(&table.data()), Inference { robust: Some(Robust::Hc3), ..Default::default() })
        .unwrap()
        .one()
        .unwrap();
    assert_close(robust.coefficients[1].std_error, jackknife.sqrt(), 1e-8);
}

#[test]
fn nesting_is_found_however_it_is_written() {
    let problem = Problem::new(2, 40, 4);
    let test = |a, b| {
        unbend::compare(&[a, b], &problem.table().data(), &Options::default()).unwrap().one().unwrap().tests.remove(0)
    };
    assert_close(
        test("y ~ x", "y ~ x + z").unwrap().p_value,
        fit("y ~ x + z", &problem.table()).coefficients[2].p_value,
        1e-9,
    );
    assert_close(
        test("log(y) ~ x", "boxcox(y) ~ x").unwrap().p_value,
        fit("boxcox(y) ~ x", &problem.table()).lambda.unwrap().tests[0].p_value,
        1e-7,
    );
    for (small, large, df) in [
        ("y ~ g", "y ~ factor(g)", 2),
        ("y ~ I(x + z)", "y ~ x + z", 1),
        ("y ~ offset(2 * x)", "y ~ x", 1),
        ("y ~ log(x)", "y ~ boxcox(x)", 1),
        ("y ~ 0 + log(x)", "y ~ 0 + boxcox(x)", 1),
        ("y ~ x * z", "y ~ boxcox(x) * z", 1),
        ("y ~ z", "y ~ yeojohnson(z)", 1),
        ("log(y) ~ 0 + x", "boxcox(y) ~ 0 + x", 1),
    ] {
        assert_eq!([test(small, large).unwrap().df, test(large, small).unwrap().df], [df; 2]);
    }
    assert!(test("y ~ x", "y ~ z + w").is_none() && test("y ~ x", "log(y) ~ x + z").is_none());
    // Nothing spans the shift by 1, or the terms would need two powers at once.
    assert!(test("y ~ 0 + x", "y ~ 0 + boxcox(x)").is_none() && test("y ~ x:z", "y ~ boxcox(x):z").is_none());
    assert!(test("y ~ x + log(x):z", "y ~ boxcox(x) * z").is_none());
}

#[test]
fn each_group_is_its_own_fit_and_a_bad_one_stops_no_other() {
    let mut problem = Problem::new(3, 90, 3);
    problem.y[2] = -1.0;
    let (table, formula) = (problem.table(), "log(y) ~ center(x) + z");
    let model = Model::fit(formula, &table.data(), &Options { by: Some("g".into()), ..Default::default() }).unwrap();
    let Answer::Groups(answer) = model.summary_with(Some(&table.data()), Inference::default()).unwrap() else {
        panic!()
    };
    let only = |condition: &str| Options { condition: Some(condition.into()), ..Default::default() };
    let alone = Model::fit(formula, &table.data(), &only("g == 1")).unwrap().summary().unwrap().one().unwrap();
    estimates(answer.groups[1].result.as_ref().unwrap())
        .into_iter()
        .zip(estimates(&alone))
        .for_each(|(got, want)| assert_close(got, want, 1e-12));
    assert!(answer.groups[2].error.as_ref().unwrap().starts_with("row 3"));
    let chow = unbend::compare(&["log(y) ~ x + z", "log(y) ~ (x + z) * factor(g)"], &table.data(), &only("g < 2"))
        .unwrap()
        .one()
        .unwrap();
    assert_close(answer.tests.unwrap().equal_coefficients.unwrap().f, chow.tests[0].as_ref().unwrap().f, 1e-9);
    assert_eq!(model.residuals(&table.data(), &[]).unwrap().residuals.len(), 60);
}

fn verdicts(rows: usize, mut error: impl FnMut(&mut Random, f64) -> f64) -> unbend::results::Check {
    let mut random = Random(4);
    let x = Random(9).column(rows, |random, _| random.normal());
    let y: Vec<_> = x.iter().map(|&x| 2.0 * x + error(&mut random, x)).collect();
    let table = Table::new().numbers("x", x).numbers("y", y);
    model("y ~ x", &table).check(&table.data()).unwrap().one().unwrap()
}

#[test]
fn each_broken_assumption_is_named() {
    assert!(verdicts(200, |random, _| random.normal()).verdict.named().all(|(_, verdict)| verdict == Verdict::Ok));
    assert_eq!(verdicts(200, |random, x| 0.5 * x * x + random.normal()).verdict.linearity, Verdict::Problem);
    assert_eq!(verdicts(200, |random, x| (0.5 * x).exp() * random.normal()).verdict.variance, Verdict::Problem);
    assert_eq!(verdicts(200, |random, _| -random.uniform().ln()).verdict.normality, Verdict::Problem);
    let mut level = 0.0;
    let drifting = |random: &mut Random, _| {
        level = 0.6 * level + random.normal();
        level
    };
    assert_eq!(verdicts(200, drifting).verdict.independence, Verdict::Problem);
}

#[test]
fn on_big_data_a_slight_departure_is_ok_and_binning_keeps_the_statistic() {
    let slight = |random: &mut Random, x: f64| 0.02 * x * x + Some(random.normal()).map_or(0.0, |e| e + 0.015 * e * e);
    let [exact, binned] = [250_000, 250_001].map(|rows| verdicts(rows, slight));
    assert!(binned.tests.tukey.unwrap().p_value < 1e-20 && binned.tests.anderson_darling.unwrap().p_value < 1e-10);
    assert!(binned.verdict.named().all(|(_, verdict)| verdict == Verdict::Ok));
    assert_close(
        binned.tests.anderson_darling.unwrap().statistic,
        exact.tests.anderson_darling.unwrap().statistic,
        1e-3,
    );
}

#[test]
fn rows_that_mask_each_other_are_found_together() {
    let mut random = Random(5);
    let x = random.column(60, |_, row| row as f64 / 20.0);
    let mut y = random.column(60, |random, row| (x[row] + 0.15 * random.normal()).exp());
    (y[3], y[4]) = (0.02, 0.021);
    let table = Table::new().numbers("x", x).numbers("y", y);
    let influence =
        model("boxcox(y) ~ x", &table).check(&table.data()).unwrap().one().unwrap().lambda_influence.unwrap();
    assert_eq!(influence.rows, [4, 5]);
    let without =
        Model::fit("boxcox(y) ~ x", &table.data(), &Options { drop_rows: influence.rows, ..Default::default() })
            .unwrap();
    assert!(
        (without.summary().unwrap().one().unwrap().lambda.unwrap().estimate - influence.lambda_without).abs() < 1e-5
    );
}

#[test]
fn lambda_without_a_wild_row_is_that_of_a_refit() {
    // The second group has too many rows to be held.
    let (mut random, sizes) = (Random(8), [40, 6_000]);
    let x = random.column(sizes[0] + sizes[1], |random, _| 6.0 + random.normal());
    let mut y = random.column(x.len(), |random, row| 5.0 + x[row] + 0.5 * random.normal());
    (y[7], y[100]) = (999_999_999.0, 999_999_999.0);
    let group = Vec::from_iter((0..x.len()).map(|row| f64::from(row >= sizes[0])));
    let table = Table::new().numbers("x", x).numbers("y", y).numbers("g", group);
    let fitted = |drop_rows| {
        let options = Options { by: Some("g".into()), drop_rows, ..Default::default() };
        Model::fit("boxcox(y) ~ x", &table.data(), &options).unwrap()
    };
    let checks = serde_json::to_value(fitted(vec![]).check(&table.data()).unwrap()).unwrap();
    let refits = serde_json::to_value(fitted(vec![8, 101]).summary().unwrap()).unwrap();
    for group in 0..2 {
        assert_close(
            checks["groups"][group]["lambda_influence"]["lambda_without"].as_f64(),
            refits["groups"][group]["lambda"]["estimate"].as_f64().unwrap(),
            1e-6,
        );
    }
}

#[test]
fn an_interrupted_pass_is_never_taken_for_a_model_without_a_fit() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    let mut random = Random(8);
    let x = random.column(7_000, |random, _| 6.0 + random.normal());
    let mut y = random.column(x.len(), |random, row| 5.0 + x[row] + 0.5 * random.normal());
    y[100] = 999_999_999.0;
    let table = Table::new().numbers("x", x).numbers("y", y);
    let (model, calls) = (model("boxcox(y) ~ x", &table), AtomicUsize::new(0));
    let stopped_at = |last: usize| {
        calls.store(0, Relaxed);
        let progress =
            |_, _| if calls.fetch_add(1, Relaxed) == last { Err(unbend::Error::new("stop")) } else { Ok(()) };
        model.check(&table.data().progress(&progress)).map(drop).map_err(|error| error.message().to_owned())
    };
    assert_eq!(stopped_at(usize::MAX), Ok(()));
    // The last passes are those of the fit without the wild row.
    let all = calls.load(Relaxed);
    [0, all / 2, all - 1].into_iter().for_each(|last| assert_eq!(stopped_at(last), Err("stop".into())));
}

#[test]
fn degenerate_fits_get_a_statement_from_every_verb() {
    for (y, statement) in [
        ([3.0; 6], "constant"),
        ([2.0, 4.0, 6.0, 8.0, 10.0, 12.0], "perfect"),
        ([1.0, 4.0, 9.0, 16.0, 25.0, 36.0], "perfect"),
    ] {
        let table = Table::new().numbers("x", vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).numbers("y", &y[..]);
        let (model, data) = (model("boxcox(y) ~ x", &table), table.data());
        assert!(fit("boxcox(y) ~ x", &table).about.notes.concat().contains(statement));
        assert_eq!(model.check(&data).unwrap().one().unwrap().verdict.linearity, Verdict::Untested);
        assert_close(
            model.predict(Some(&data), Some(&data), &[]).unwrap().predictions.get(2).unwrap().mean,
            y[2],
            1e-9,
        );
        assert!(
            model.advise(&data).unwrap().one().unwrap().steps.is_empty()
                && model.effects(&data, &Default::default()).is_ok()
        );
    }
}

#[test]
fn sound_data_seldom_have_striking_rows() {
    let striking = |&seed: &u64| {
        let problem = Problem::new(seed, 250, 1);
        let check = model("boxcox(y) ~ x + z", &problem.table()).check(&problem.table().data()).unwrap().one().unwrap();
        check.lambda_influence.is_some_and(|influence| influence.striking)
    };
    assert!((0..20).filter(striking).count() <= 2);
}

#[test]
fn groups_are_compared_on_one_scale_whatever_each_learned() {
    let (problem, by) = (Problem::new(6, 90, 3), Options { by: Some("g".into()), ..Default::default() });
    let f = |formula| {
        let table = problem.table();
        let model = Model::fit(formula, &table.data(), &by).unwrap();
        let Answer::Groups(groups) = model.summary_with(Some(&table.data()), Inference::default()).unwrap() else {
            panic!()
        };
        groups.tests.unwrap().equal_coefficients.unwrap().f
    };
    assert_close(f("scale(y) ~ center(x)"), f("y ~ x"), 1e-9);
}

#[test]
fn a_curve_among_many_predictors_is_taken_out_before_the_spread_is_judged() {
    let (mut random, rows) = (Random(3), 900);
    let columns: Vec<_> = (0..110).map(|_| random.column(rows, |random, _| random.normal())).collect();
    let y = random.column(rows, |random, row| 3.0 * columns[70][row].powi(2) + columns[2][row] + random.normal());
    let table = (0..)
        .zip(&columns)
        .fold(Table::new().numbers("y", &y), |table, (index, own)| table.numbers(&format!("x{index}"), own));
    let check = model("y ~ .", &table).check(&table.data()).unwrap().one().unwrap();
    assert!(check.verdict.linearity == Verdict::Problem && check.findings[0].seen.contains("x70"));
    assert!(check.findings[1].seen.starts_with("With the curvature taken out"), "{}", check.findings[1].seen);
}

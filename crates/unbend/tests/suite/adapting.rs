//! The answers where the spread is unequal or the means would miss the totals, and the sums of means.

use crate::support::*;
use unbend::results::Prediction;
use unbend::{Changes, Model, Options, Robust, Table, Verdict};

/// ln y = 1 + x/2 + an error that is normal with a spread of 0.4 where g is 0, and as `other` draws it where g is 1.
fn two_levels(seed: u64, rows: usize, other: impl Fn(&mut Random) -> f64) -> Problem {
    let (mut problem, mut random) = (Problem::new(seed, rows, 2), Random(seed ^ 1));
    let Problem { x, g, .. } = &problem;
    problem.y = random.column(rows, |random, row| {
        (1.0 + x[row] / 2.0 + if g[row] == 0.0 { 0.4 * random.normal() } else { other(random) }).exp()
    });
    problem
}

fn at(model: &Model, table: &Table<'_>, point: &str) -> Prediction {
    model.predict_at(Some(&table.data()), &[point.parse().unwrap()]).unwrap().predictions.get(0).unwrap().values
}

fn of_means() -> Changes {
    Changes { of: vec!["g".into()], mean: true, ..Default::default() }
}

#[test]
fn each_level_gets_its_own_spread_and_the_medians_get_hc3() {
    let problem = two_levels(1, 6_000, Random::normal);
    let table = problem.table();
    let own = model("log(y) ~ x + factor(g)", &table);
    let hc3 =
        Model::fit(own.formula(), &table.data(), &Options { robust: Some(Robust::Hc3), ..Default::default() }).unwrap();
    for (point, spread) in [("x=2,g=0", 0.4f64), ("x=2,g=1", 1.0)] {
        let (got, textbook) =
            (at(&own, &table, point), at(&model("log(y) ~ x + factor(g) + variance(1)", &table), &table, point));
        assert_close(got.mean, (2.0 + spread * spread / 2.0).exp(), 0.06);
        assert_close((got.pi.unwrap()[1].unwrap() / got.pi.unwrap()[0].unwrap()).ln(), 2.0 * 1.96 * spread, 0.06);
        assert_eq!((got.median, got.median_ci), (textbook.median, at(&hc3, &table, point).median_ci));
    }
    let effects = own.effects(&table.data(), &of_means()).unwrap().one().unwrap();
    assert_close(effects.effects[0].ratio, 0.42f64.exp(), 0.06);
    assert_eq!(effects.caveats.verdict.unwrap().variance, Verdict::Problem);
    assert!(effects.caveats.spread.unwrap().contains("HC3"));
}

#[test]
fn sound_data_get_the_textbook_answers() {
    let problem = two_levels(2, 500, |random| 0.4 * random.normal());
    let table = problem.table();
    let [own, textbook] = ["boxcox(y) ~ x + factor(g)", "boxcox(y) ~ x + factor(g) + variance(1)"]
        .map(|formula| model(formula, &table).predict(Some(&table.data()), None, &[]).unwrap());
    assert_eq!(json(&own.predictions), json(&textbook.predictions));
    assert_eq!(json(&own.written.caveats), json(&textbook.written.caveats));
}

#[test]
fn the_means_add_up_to_each_levels_total_where_the_errors_differ_in_shape() {
    // A few rows of the second level lie far below the rest.
    let problem =
        two_levels(3, 8_000, |random| if random.uniform() < 0.1 { -4.5 } else { 0.5 } + 0.1 * random.normal());
    let shifted: Vec<_> = problem.y.iter().map(|y| y - 3.0).collect();
    let table = problem.table().numbers("s", &shifted);
    for (formula, responses) in [("log(y) ~ x + factor(g)", &problem.y), ("log(s + 3) ~ x + factor(g)", &shifted)] {
        let predictions = model(formula, &table).predict(Some(&table.data()), None, &[]).unwrap();
        assert!(predictions.written.caveats.unwrap().spread.unwrap().contains("observed totals"));
        let means: Vec<_> = predictions.predictions.iter().map(|row| row.mean.unwrap()).collect();
        for column in [&problem.g, &problem.x, &vec![1.0; 8_000]] {
            let total = |values: &[f64]| values.iter().zip(column).map(|(value, own)| value * own).sum::<f64>();
            assert_close(total(&means), total(responses), 1e-7);
        }
    }
}

#[test]
fn a_total_and_an_effect_on_the_mean_are_sums_of_the_predicted_means() {
    let problem = two_levels(4, 400, Random::normal);
    let table = problem.table();
    let model = Model::fit("boxcox(y) ~ x + factor(g)", &table.data(), &weighted()).unwrap();
    let [first, second] = [0.0, 1.0].map(|level| {
        let moved = Problem { g: vec![level; 400], ..problem.clone() };
        let new = moved.table();
        let means = model
            .predict(Some(&table.data()), Some(&new.data()), &[])
            .unwrap()
            .predictions
            .iter()
            .map(|row| row.mean.unwrap())
            .sum::<f64>();
        assert_close(model.total(None, Some(&new.data())).unwrap().total.unwrap().estimate, means, 1e-12);
        means
    });
    let effect = model.effects(&table.data(), &of_means()).unwrap().one().unwrap().effects.remove(0);
    assert_close(effect.difference, (second - first) / 400.0, 1e-10);
    assert_close(effect.ratio, second / first, 1e-10);
}

#[test]
fn the_total_of_one_point_has_that_points_intervals() {
    let problem = two_levels(5, 300, |random| 0.4 * random.normal());
    let table = problem.table();
    for (formula, tolerance) in [("y ~ x + variance(1)", 1e-9), ("log(y) ~ x", 0.02)] {
        let model = model(formula, &table);
        let (own, total) =
            (at(&model, &table, "x=4"), model.total_at(None, &["x=4".parse().unwrap()]).unwrap().total.unwrap());
        (0..2).for_each(|side| assert_close(total.ci.unwrap()[side], own.mean_ci.unwrap()[side], 1e-6));
        (0..2).for_each(|side| assert_close(total.pi.unwrap()[side], own.pi.unwrap()[side], tolerance));
    }
}

#[test]
fn no_limit_of_a_count_is_negative() {
    let counts = Random(6).column(200, |random, _| random.normal().max(0.0).round());
    let table = Table::new().numbers("y", &counts);
    for (formula, is_held) in [("log(y + 1) ~ 1", true), ("log(y + 1) ~ variance(1)", true), ("y ~ 1", false)] {
        let low = model(formula, &table)
            .predict(Some(&table.data()), None, &[])
            .unwrap()
            .predictions
            .get(0)
            .unwrap()
            .pi
            .unwrap()[0]
            .unwrap();
        assert!(if is_held { low == 0.0 } else { low < 0.0 });
    }
}

#[test]
fn a_saved_model_keeps_its_spread_its_correction_and_its_verdicts() {
    let problem = two_levels(7, 300, |random| if random.uniform() < 0.1 { -4.5 } else { 0.5 } + 0.1 * random.normal());
    let table = problem.table();
    let mut has_both = false;
    let (data, halves) = (table.data(), Options { by: Some("g".into()), ..Default::default() });
    for (formula, options) in [
        ("boxcox(y) ~ x * factor(g)", Options::default()),
        ("log(y) ~ x + factor(g)", weighted()),
        ("boxcox(y) ~ x + variance(scale(z))", halves),
    ] {
        let model = Model::fit(formula, &data, &options).unwrap();
        let loaded = Model::from_json(&model.to_json(Some(&data)).unwrap()).unwrap();
        let answers = |model: &Model| {
            [
                json(&model.predict(None, Some(&data), &[]).unwrap()),
                json(&model.total(None, Some(&data)).unwrap()),
                json(&model.summary().unwrap()),
            ]
        };
        let own = answers(&loaded);
        assert!(own == answers(&model) && own[0].contains("\"problem\""), "{formula}");
        has_both |= own[0].contains("is unequal") && own[0].contains("observed totals");
    }
    assert!(has_both);
}

#[test]
fn means_that_would_explode_near_a_pole_add_up_too() {
    let problem = two_levels(8, 3_000, |random| -random.uniform().ln() - 1.0);
    let table = problem.table();
    let total = model("y^-0.5 ~ x + factor(g)", &table).total(Some(&table.data()), None).unwrap().total.unwrap();
    assert_close(total.estimate, problem.y.iter().sum::<f64>(), 1e-6);
    assert!(total.pi.unwrap()[1] > total.ci.unwrap()[1]);
}

#[test]
fn a_level_of_one_row_keeps_its_uncertainty_and_a_point_below_the_data_its_spread() {
    let (mut problem, mut random) = (two_levels(9, 400, Random::normal), Random(9));
    problem.y = random.column(400, |random, row| (0.2 * problem.x[row] * random.normal()).exp());
    problem.g[7] = 2.0;
    let table = problem.table();
    let own = model("log(y) ~ x + factor(g)", &table);
    let [low, high] = at(&own, &table, "x=3,g=2").median_ci.unwrap().map(Option::unwrap);
    assert!(high / low > 5.0 && own.caveats(None).unwrap().one().unwrap().spread.unwrap().contains("HC1"));
    let below = at(&own, &table, "x=-1,g=0");
    assert!(below.mean.is_some() && below.pi.is_some() && below.extrapolates == Some(true));
}

#[test]
fn clusters_do_not_hide_a_spread_that_differs_within_them() {
    let (mut problem, mut random) = (two_levels(10, 300, Random::normal), Random(10));
    let (shared, ids) =
        (random.column(30, |random, _| 0.5 * random.normal()), random.column(300, |_, row| (row / 10) as f64));
    problem.y.iter_mut().enumerate().for_each(|(row, y)| *y *= shared[row / 10].exp());
    let table = problem.table().numbers("id", &ids);
    let model = Model::fit(
        "log(y) ~ x + factor(g)",
        &table.data(),
        &Options { cluster: Some("id".into()), ..Default::default() },
    )
    .unwrap();
    assert_eq!(model.check(&table.data()).unwrap().one().unwrap().verdict.variance, Verdict::Problem);
}

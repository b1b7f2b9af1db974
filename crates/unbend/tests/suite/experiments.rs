//! Marginal means, best settings, files of unknowns and splines, each against what the other verbs give.

use crate::support::*;
use unbend::results::MarginalMeans;
use unbend::{Adjust, Goal, Levels, Model, Options, Point, Table};

fn means(model: &Model, table: &Table<'_>, of: &str, adjust: Adjust) -> MarginalMeans {
    let levels = Levels { of: vec![of.into()], adjust, ..Levels::default() };
    model.means(Some(&table.data()), &levels).unwrap().one().unwrap()
}

#[test]
fn a_marginal_mean_is_the_prediction_at_the_means_of_the_numeric_predictors() {
    let problem = Problem::new(1, 90, 4);
    let (table, x) = (problem.table(), problem.x.iter().sum::<f64>() / 90.0);
    for formula in [
        "boxcox(y) ~ log(x) * factor(g)",
        "sqrt(y) ~ factor(g) + x + variance(x)",
        "log(y) ~ boxcox(x) + factor(g)",
        "gamma(y) ~ factor(g) + offset(log(x))",
    ] {
        let model = model(formula, &table);
        let points: Vec<_> = (0..4).map(|level| Point::new().with("g", level).with("x", x)).collect();
        let predictions = model.predict_at(Some(&table.data()), &points).unwrap().predictions;
        for (own, prediction) in means(&model, &table, "g", Adjust::Tukey).means.iter().zip(&predictions) {
            assert_close(own.mean, prediction.mean, 1e-9);
            assert_close(own.mean_ci.unwrap()[0], prediction.mean_ci.unwrap()[0], 1e-8);
        }
    }
}

#[test]
fn other_factors_weigh_equally_however_unequal_their_rows() {
    let problem = Problem::new(2, 200, 3);
    let table = problem.table();
    let cell = |level: f64, is_high: bool| {
        let logs: Vec<_> = (0..200)
            .filter(|&row| problem.g[row] == level && (problem.z[row] > 0.8) == is_high)
            .map(|row| problem.y[row].ln())
            .collect();
        logs.iter().sum::<f64>() / logs.len() as f64
    };
    for (own, level) in means(&model("log(y) ~ factor(g) * I(z > 0.8)", &table), &table, "g", Adjust::None)
        .means
        .iter()
        .zip([0.0, 1.0, 2.0])
    {
        assert_close(own.median, cell(level, true).midpoint(cell(level, false)).exp(), 1e-10);
    }
}

#[test]
fn an_unadjusted_pair_is_its_coefficient() {
    let problem = Problem::new(3, 240, 120);
    let table = problem.table().numbers("site", (0..240).map(|row| f64::from(row / 12)).collect::<Vec<_>>());
    for cluster in [None, Some("site".into())] {
        let model = Model::fit(
            "log(y) ~ factor(g) + x + variance(1)",
            &table.data(),
            &Options { cluster, ..Options::default() },
        )
        .unwrap();
        let coefficients = model.summary().unwrap().one().unwrap().coefficients;
        for (pair, coefficient) in means(&model, &table, "g", Adjust::None).pairs.iter().zip(&coefficients[1..120]) {
            assert_close(pair.p_value, coefficient.p_value, 1e-6);
            assert_close(pair.ratio_ci.unwrap()[1], (-coefficient.ci.unwrap()[0].unwrap()).exp(), 1e-8);
        }
    }
}

#[test]
fn intervals_and_letters_agree_with_the_tests() {
    for (seed, response) in (0..24).zip(["boxcox(y)", "1/y", "y", "gamma(y, link=\"boxcox\")"].iter().cycle()) {
        let problem = Problem::new(seed, 42, 7);
        let table = problem.table();
        let result = means(&model(&format!("{response} ~ factor(g) + x + z"), &table), &table, "g", Adjust::Tukey);
        let letters =
            |level: &str| result.means.iter().find(|own| own.level == level).unwrap().letters.clone().unwrap();
        for pair in &result.pairs {
            let holds = |[low, high]: unbend::Interval, value: f64| {
                low.is_none_or(|low| low <= value) && high.is_none_or(|high| value <= high)
            };
            let is_alike = pair.p_value.unwrap() >= 0.05;
            assert_eq!(holds(pair.difference_ci.unwrap(), 0.0), is_alike, "{response}: {pair:?}");
            assert!(pair.ratio_ci.is_none_or(|ci| holds(ci, 1.0) == is_alike), "{response}: {pair:?}");
            assert_eq!(letters(&pair.first).chars().any(|letter| letters(&pair.second).contains(letter)), is_alike);
        }
    }
}

#[test]
fn a_level_with_an_empty_cell_has_no_mean_and_no_pairs() {
    let problem = Problem::new(4, 120, 3);
    let problem =
        problem.rows(&(0..120).filter(|&row| problem.g[row] < 2.0 || problem.z[row] < 0.0).collect::<Vec<_>>());
    let table = problem.table();
    let result = means(&model("log(y) ~ factor(g) * I(z > 0)", &table), &table, "g", Adjust::Tukey);
    assert_eq!(result.means.iter().map(|own| own.median.is_some()).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(
        result.pairs.iter().map(|own| own.p_value.or(own.ratio).is_some()).collect::<Vec<_>>(),
        [true, false, false]
    );
}

#[test]
fn no_point_of_a_grid_beats_the_best_settings() {
    let formulas = [
        "y ~ (x + z + w)^2 + x^2 + z^2 + w^2",
        "1/y ~ ns(x, 4) * z + sin(3 * w)",
        "boxcox(y) ~ poly(z, 3) * factor(g) + x:w",
    ];
    for (seed, formula) in (0..9).zip(formulas.iter().cycle()) {
        let mut problem = Problem::new(seed, 80, 2);
        problem.y = Random(seed).column(80, |random, _| 5.0 + random.uniform());
        let table = problem.table();
        let model = model(formula, &table);
        let steps =
            model.summary().unwrap().one().unwrap().about.scope.ranges.into_iter().filter(|range| range.column != "y");
        let grid = steps.fold(Point::new(), |grid, own| {
            grid.with(&own.column, format!("{}:{}:{}", own.min, own.max, (own.max - own.min) / 8.0))
        });
        let grid = if formula.contains("(g)") { grid.with("g", "0:1:1") } else { grid };
        let medians = model.predict_at(Some(&table.data()), &[grid]).unwrap().predictions;
        assert_eq!(medians.len() % 729, 0);
        for (goal, sign) in [(Goal::Max, 1.0), (Goal::Min, -1.0)] {
            let best =
                model.best(Some(&table.data()), goal, &[]).unwrap().one().unwrap().predictions[0].median.unwrap();
            assert!(medians.iter().all(|own| sign * (best - own.median.unwrap()) > -1e-9), "{formula}");
        }
    }
}

#[test]
fn each_unknown_has_its_reading_at_the_end_of_a_prediction_interval() {
    let problem = Problem::new(5, 60, 2);
    let (table, options) = (problem.table(), Options { weights: Some("1/x^2".into()), ..Options::default() });
    let model = Model::fit("boxcox(y) ~ log(x) + z", &table.data(), &options).unwrap();
    let plan = model.plan_unknowns(Some(&table.data()), &table.data(), "x", (&[], 1), &[]).unwrap();
    let at = |row: usize, x: f64| {
        model
            .predict_at(None, &[Point::new().with("x", x).with("z", problem.z[row])])
            .unwrap()
            .predictions
            .get(0)
            .unwrap()
            .values
    };
    let (unknowns, mut ends) = (model.unknowns(&plan, &table.data()).unwrap().solutions, 0);
    for (row, own) in unknowns.iter().enumerate() {
        let Some(value) = own.value else { continue };
        assert_close(at(row, value).median, problem.y[row], 1e-9);
        assert_eq!(own.extrapolates, at(row, value).extrapolates);
        if let Some(low) = own.pi.unwrap()[0] {
            assert_close(at(row, low).pi.unwrap()[1], problem.y[row], 1e-7);
            ends += 1;
        }
    }
    assert!(ends > 50);
}

#[test]
fn replicates_count_as_a_weight() {
    let problem = Problem::new(6, 40, 2);
    let table = problem.table();
    let model = Model::fit("log(y) ~ x + variance(1)", &table.data(), &weighted()).unwrap();
    let target = model
        .predict_at(Some(&table.data()), &["x=3".parse().unwrap()])
        .unwrap()
        .predictions
        .get(0)
        .unwrap()
        .median
        .unwrap();
    let interval = |weight: f64, replicates| {
        model
            .solve_replicated(None, "x", target, &[Point::new().with("w", weight)], replicates)
            .unwrap()
            .one()
            .unwrap()
            .solutions[0]
            .pi
            .unwrap()
    };
    (0..2).for_each(|side| assert_close(interval(1.5, 4)[side], interval(6.0, 1)[side], 1e-8));
}

#[test]
fn a_spline_spans_the_truncated_cubics_at_its_quantiles_and_is_saved_with_them() {
    let problem = Problem::new(7, 61, 2);
    let (table, mut sorted) = (problem.table(), problem.x.clone());
    sorted.sort_by(f64::total_cmp);
    let knots = [0, 20, 40, 60].map(|rank| sorted[rank]);
    let bent = |x: f64, knot: usize| {
        ((x - knots[knot]).max(0.0).powi(3) - (x - knots[3]).max(0.0).powi(3)) / (knots[3] - knots[knot])
    };
    let columns = |x: f64| [1.0, x, bent(x, 0) - bent(x, 2), bent(x, 1) - bent(x, 2)];
    let coefficients = least_squares(
        &nalgebra::DMatrix::from_fn(61, 4, |row, column| columns(problem.x[row])[column]),
        &problem.y,
        &[],
    )
    .0;
    let loaded = Model::from_json(&model("y ~ ns(x, 3)", &table).to_json(Some(&table.data())).unwrap()).unwrap();
    for (own, x) in loaded
        .predict_at(None, &["x=-1:7:0.5".parse().unwrap()])
        .unwrap()
        .predictions
        .iter()
        .zip((-2..).map(|step| f64::from(step) / 2.0))
    {
        assert_close(own.median, columns(x).iter().zip(&coefficients).map(|(a, b)| a * b).sum::<f64>(), 1e-8);
    }
}

#[test]
fn a_wave_that_whole_times_cannot_show_is_aliased() {
    let problem = Problem::new(8, 60, 30);
    assert!(fit("log(y) ~ sin(2 * pi * g)", &problem.table()).coefficients[1].estimate.is_none());
}

#[test]
fn only_parts_that_add_up_to_a_constant_are_a_mixture() {
    let problem = Problem::new(3, 30, 1);
    let [rest, year] = [6.0, 2_000.0].map(|whole| problem.x.iter().map(|x| whole - x).collect::<Vec<_>>());
    let table = problem.table().numbers("rest", rest).numbers("year", year);
    let best = |formula| model(formula, &table).best(Some(&table.data()), unbend::Goal::Max, &[]);
    assert!(best("y ~ 0 + x + rest").unwrap_err().message().contains("mixture"));
    assert!(best("y ~ 0 + year").is_ok());
}

#[test]
fn a_factor_of_days_has_the_means_and_the_effects_of_its_levels() {
    let table = Table::new().dates("d", &[19_783.0, 19_783.0, 19_795.0, 19_795.0]).numbers("y", &[1.0, 3.0, 7.0, 9.0]);
    let (model, data) = (model("y ~ factor(days(d))", &table), table.data());
    let means = model.means(Some(&data), &Default::default()).unwrap().one().unwrap().means;
    means.iter().zip([2.0, 8.0]).for_each(|(own, want)| assert_close(own.mean, want, 1e-12));
    let effects = model.effects(&data, &Default::default()).unwrap().one().unwrap().effects;
    assert_eq!((means.len(), effects.len()), (2, 1));
}

//! Predictions and effects, in the original units.

use crate::support::*;
use unbend::{Changes, Model, Options, Table};

#[test]
fn the_mean_is_the_average_back_transform_on_few_rows_and_many() {
    for rows in [40, 4_000] {
        let problem = Problem::new(1, rows, 1);
        let table = problem.table();
        let model = model("y^(1/4) ~ x + z + variance(1)", &table);
        let residuals = model.residuals(&table.data(), &[]).unwrap().residuals;
        let predictions = model.predict(Some(&table.data()), Some(&table.data()), &[]).unwrap().predictions;
        for row in [0, 17] {
            let smeared = residuals
                .iter()
                .map(|other| (residuals.get(row).unwrap().fitted.unwrap() + other.residual.unwrap()).powi(4))
                .sum::<f64>();
            assert_close(predictions.get(row).unwrap().mean, smeared / rows as f64, 1e-8);
        }
        assert!(predictions.iter().all(|prediction| prediction.extrapolates == Some(false)));
    }
}

#[test]
fn an_interval_is_the_union_of_the_fits_within_the_cut() {
    let problem = Problem::new(2, 30, 1);
    let table = problem.table();
    let model = model("boxcox(y) ~ x + z", &table);
    let lambda = model.summary().unwrap().one().unwrap().lambda.unwrap();
    let [low, high] = lambda.ci.map(Option::unwrap);
    let (matrix, point) = (problem.matrix(), nalgebra::DVector::from_vec(vec![1.0, 5.5, 1.0]));
    let leverage = point.dot(&(matrix.tr_mul(&matrix).try_inverse().unwrap() * &point));
    let cut = standardised_sse(&matrix, &problem.y, &[], high);
    let upper_end = |step: i32| {
        let lambda = low + (high - low) * f64::from(step) / 400.0;
        let (coefficients, sse) =
            least_squares(&matrix, &problem.y.iter().map(|&y| box_cox(y, lambda)).collect::<Vec<_>>(), &[]);
        let reach = (leverage * sse * (cut / standardised_sse(&matrix, &problem.y, &[], lambda) - 1.0).max(0.0)).sqrt();
        (1.0 + lambda * (point.dot(&nalgebra::DVector::from_vec(coefficients)) + reach)).powf(1.0 / lambda)
    };
    let prediction =
        model.predict_at(Some(&table.data()), &["x=5.5,z=1".parse().unwrap()]).unwrap().predictions.get(0).unwrap();
    assert_close(prediction.median_ci.unwrap()[1], (0..=400).map(upper_end).fold(0.0, f64::max), 2e-4);
}

#[test]
fn new_rows_keep_their_places_and_hidden_extrapolation_is_flagged() {
    let mut random = Random(3);
    let x = random.column(50, |_, row| 1.0 + row as f64);
    let (z, y) = (
        random.column(50, |random, row| x[row] + random.normal()),
        random.column(50, |random, row| 1.0 / (60.0 - x[row] + random.normal())),
    );
    let table = Table::new().numbers("x", x).numbers("z", z).numbers("y", y);
    let new = Table::new()
        .numbers("x", vec![25.0, f64::NAN, -1.0, 10.0, 500.0])
        .numbers("z", vec![25.0, 1.0, 1.0, 40.0, 500.0]);
    let answer = model("1/y ~ sqrt(x) + x + z", &table).predict(Some(&table.data()), Some(&new.data()), &[]).unwrap();
    let flags: Vec<_> = answer.predictions.iter().map(|prediction| prediction.extrapolates).collect();
    assert_eq!(flags, [Some(false), None, None, Some(true), Some(true)]);
    assert!(
        answer.predictions.get(4).unwrap().median.is_none()
            && answer.written.about.notes[0].starts_with("2 rows have no prediction")
    );
}

#[test]
fn solving_inverts_prediction() {
    let problem = Problem::new(4, 40, 1);
    let table = problem.table();
    let (model, data) = (model("boxcox(y) ~ x + z", &table), table.data());
    let at = |x: f64| {
        model
            .predict_at(Some(&data), &[unbend::Point::new().with("x", x).with("z", 0)])
            .unwrap()
            .predictions
            .get(0)
            .unwrap()
    };
    let solve = |target| model.solve(Some(&data), "x", target, &["z=0".parse().unwrap()]).unwrap().one().unwrap();
    let target = at(3.0).median.unwrap();
    let solution = solve(target).solutions.remove(0);
    assert_close(solution.value, 3.0, 1e-10);
    assert_close(at(solution.pi.unwrap()[0].unwrap()).pi.unwrap()[1], target, 1e-8);
    assert!(solve(1e3 * target).about.notes[0].contains("no solution"));
}

#[test]
fn an_effect_is_the_average_change_in_the_predicted_medians() {
    for (rows, formula) in [(50, "boxcox(y) ~ poly(x, 2) * z"), (51_000, "sqrt(y) ~ x + z")] {
        let problem = Problem::new(5, rows, 1);
        let (table, moved) =
            (problem.table(), Problem { x: problem.x.iter().map(|x| x + 0.5).collect(), ..problem.clone() });
        let model = model(formula, &table);
        let medians = |new: &Table<'_>| {
            let predictions = model.predict(Some(&table.data()), Some(&new.data()), &[]).unwrap().predictions;
            predictions.iter().map(|row| row.median.unwrap()).collect::<Vec<_>>()
        };
        let pairs: Vec<_> = medians(&table).into_iter().zip(medians(&moved.table())).collect();
        let effect = model
            .effects(&table.data(), &Changes { plus: vec![("x".into(), 0.5)], ..Default::default() })
            .unwrap()
            .one()
            .unwrap()
            .effects
            .remove(0);
        assert_close(
            effect.difference,
            pairs.iter().map(|(before, after)| after - before).sum::<f64>() / rows as f64,
            1e-9,
        );
        assert_close(
            effect.ratio,
            (pairs.iter().map(|(before, after)| (after / before).ln()).sum::<f64>() / rows as f64).exp(),
            1e-9,
        );
        assert!(effect.difference_ci.is_some_and(|[low, high]| low < effect.difference && effect.difference < high));
    }
}

#[test]
fn a_new_rows_weight_scales_the_residuals_that_are_smeared() {
    let problem = Problem::new(7, 40, 1);
    let table = problem.table();
    let model = Model::fit("log(y) ~ x", &table.data(), &weighted()).unwrap();
    let residuals = model.residuals(&table.data(), &[]).unwrap().residuals;
    let predictions = model.predict(Some(&table.data()), Some(&table.data()), &[]).unwrap().predictions;
    for (prediction, own) in predictions.iter().zip(&problem.w) {
        let factor = residuals
            .iter()
            .zip(&problem.w)
            .map(|(row, w)| (row.residual.unwrap() * (w / own).sqrt()).exp())
            .sum::<f64>()
            / 40.0;
        assert_close(prediction.mean, prediction.median.unwrap() * factor, 1e-7);
    }
}

#[test]
fn a_change_that_shifts_every_fit_has_the_effect_of_one_that_is_worked_out_row_by_row() {
    for rows in [40, 300, 3_000] {
        let problem = Problem::new(rows as u64, rows, 3);
        let (table, changes) = (problem.table(), Changes { plus: vec![("z".into(), 0.4)], ..Default::default() });
        let [shifted, recoded] = ["z", "I(1 * z)"].map(|z| {
            let model = model(&format!("boxcox(y) ~ x + {z} + factor(g)"), &table);
            model.effects(&table.data(), &changes).unwrap().one().unwrap().effects.remove(0)
        });
        assert_close(shifted.difference, recoded.difference, 1e-9);
        for side in 0..2 {
            assert_close(shifted.difference_ci.unwrap()[side], recoded.difference_ci.unwrap()[side], 1e-8);
            assert_close(shifted.ratio_ci.unwrap()[side], recoded.ratio_ci.unwrap()[side], 1e-8);
        }
    }
}

#[test]
fn rows_of_results_keep_their_order_across_blocks_and_within_groups() {
    let problem = Problem::new(3, 2_500, 3);
    let table = problem.table();
    let residuals = model("log(y) ~ x", &table).residuals(&table.data(), &[]).unwrap().residuals;
    assert!(residuals.iter().map(|own| own.row).eq(1..=2_500));
    assert_eq!(
        [1_024, 2_499, 2_500].map(|index| residuals.get(index).map(|own| own.row)),
        [Some(1_025), Some(2_500), None]
    );

    let by_group = Options { by: Some("g".into()), ..Default::default() };
    let model = Model::fit("log(y) ~ x", &table.data(), &by_group).unwrap();
    let groups = model.residuals(&table.data(), &[]).unwrap().groups.unwrap();
    assert_eq!((groups.len(), groups[1].group.as_str()), (3, "1"));
    assert!(groups[1].rows.iter().map(|own| own.row).eq((2..=2_500).step_by(3)));
}

#[test]
fn residuals_refuse_rows_that_changed_after_the_fit() {
    let mut problem = Problem::new(5, 50, 1);
    let model = model("log(y) ~ x", &problem.table());
    problem.y[7] *= 3.0;
    assert!(model.residuals(&problem.table().data(), &[]).unwrap_err().message().contains("not the data"));
}

#[test]
fn a_predictors_estimated_power_widens_its_effect_alike_however_that_is_asked_for() {
    let problem = Problem::new(8, 200, 1);
    let (table, at) = (problem.table(), vec!["x=2".parse().unwrap()]);
    let changes = Changes { times: vec![("x".into(), 2.0)], at, ..Default::default() };
    // The second formula mentions z beside x, so its change is worked out row by row.
    let [first, second] = ["x", "x + 0 * z"].map(|x| {
        let model = model(&format!("log(y) ~ boxcox({x}) + z"), &table);
        model.effects(&table.data(), &changes).unwrap().one().unwrap().effects[0].ratio_ci.unwrap()
    });
    (0..2).for_each(|side| assert_close(first[side], second[side], 1e-6));
}

#[test]
fn effects_that_are_summed_at_nodes_are_those_summed_row_by_row() {
    let problem = Problem::new(6, 3_000, 6);
    let table = problem.table();
    let changes =
        Changes { plus: vec![("x".into(), 0.7), ("z".into(), -0.2), ("w".into(), 1.0)], ..Default::default() };
    for response in ["log(y)", "y^(1/5)", "boxcox(y)"] {
        // A term that mentions another column is no uniform shift.
        let [nodes, rows] = ["x + z + w", "I(x + 0 * z) + I(z + 0 * w) + I(w + 0 * x)"].map(|terms| {
            let model = model(&format!("{response} ~ {terms} + factor(g) + variance(1)"), &table);
            model.effects(&table.data(), &changes).unwrap().one().unwrap().effects
        });
        for (own, other) in nodes.iter().zip(&rows) {
            assert_close(own.difference, other.difference, 1e-7);
            assert_close(own.difference_ci.unwrap()[1], other.difference_ci.unwrap()[1], 1e-6);
        }
    }
}

#[test]
fn without_new_rows_only_the_fitted_ones_are_predicted() {
    let problem = Problem::new(2, 30, 3);
    let table = problem.table();
    let options = Options { condition: Some("g != 2".into()), drop_rows: vec![1], ..Default::default() };
    let model = Model::fit("log(y) ~ x + factor(g)", &table.data(), &options).unwrap();
    let answer = model.predict(Some(&table.data()), None, &[]).unwrap();
    assert!(answer.predictions.iter().map(|own| own.row).eq((2..=30).filter(|row| row % 3 != 0)));
    assert_eq!(answer.written.accuracy.unwrap().rows, 19);
}

#[test]
fn a_point_that_names_a_group_gives_effects_there_alone_and_says_if_it_is_out_of_range() {
    let problem = Problem::new(4, 60, 2);
    let table = problem.table();
    let model =
        Model::fit("log(y) ~ x + z", &table.data(), &Options { by: Some("g".into()), ..Default::default() }).unwrap();
    for (point, is_beyond) in [("g=1,x=3", false), ("g=1,x=300", true)] {
        let changes = Changes { at: vec![point.parse().unwrap()], ..Default::default() };
        let answer = model.effects(&table.data(), &changes).unwrap();
        let [(Some("1"), own)] = answer.each()[..] else { panic!("another group has effects") };
        assert_eq!(own.about.notes.iter().any(|note| note.contains("beyond the fitted range of x")), is_beyond);
    }
}

#[test]
fn an_empty_cell_has_no_prediction_and_no_equation_for_any_baseline() {
    let table = Table::new()
        .labels("a", ["p", "p", "p", "p", "q", "q"])
        .labels("b", ["u", "u", "v", "v", "u", "u"])
        .numbers("y", &[1.0, 2.0, 3.0, 5.0, 8.0, 9.0]);
    for formula in ["y ~ a * b", "y ~ factor(a, ref=\"q\") * factor(b, ref=\"v\")"] {
        let points = ["a=q,b=v", "a=p,b=v"].map(|point| point.parse().unwrap());
        let predictions = model(formula, &table).predict_at(Some(&table.data()), &points).unwrap().predictions;
        assert!(predictions.get(0).unwrap().median.is_none());
        assert_close(predictions.get(1).unwrap().median, 4.0, 1e-12);
        let equations = fit(formula, &table).equations;
        assert!(equations.len() == 3 && !equations.iter().any(|line| line.starts_with("a = q, b = v")));
    }
}

#[test]
fn weights_follow_their_expression_to_new_points_and_are_never_taken_as_one() {
    let problem = Problem::new(8, 40, 1);
    let table = problem.table().numbers("precision", problem.x.iter().map(|x| 1.0 / (x * x)).collect::<Vec<_>>());
    let weighed = |weights: &str| {
        Model::fit("log(y) ~ x", &table.data(), &Options { weights: Some(weights.into()), ..Default::default() })
            .unwrap()
    };
    let at = |model: &Model, point: &str| {
        model.predict_at(Some(&table.data()), &[point.parse().unwrap()]).unwrap().predictions.get(0).unwrap()
    };
    let (expression, column) = (weighed("1/x^2"), weighed("precision"));
    assert_close(at(&expression, "x=4").pi.unwrap()[1], at(&column, "x=4,precision=0.0625").pi.unwrap()[1], 1e-9);
    let unknown = at(&column, "x=4");
    assert!(unknown.median_ci.is_some() && unknown.pi.is_none() && unknown.mean.is_none());

    let target = at(&expression, "x=3").median.unwrap();
    let solved =
        |model: &Model| model.solve(Some(&table.data()), "x", target, &[]).unwrap().one().unwrap().solutions[0].pi;
    let lowest = solved(&expression).unwrap()[0].unwrap();
    assert_close(at(&expression, &format!("x={lowest}")).pi.unwrap()[1], target, 1e-8);
    assert!(solved(&column).is_none());
}

#[test]
fn an_unseen_level_costs_its_own_row_alone() {
    let (problem, new) = (Problem::new(9, 30, 2), Table::new().numbers("g", &[0.0, 7.0, 1.0]));
    let (table, formula) = (problem.table(), "log(y) ~ factor(g)");
    let answer = model(formula, &table).predict(Some(&table.data()), Some(&new.data()), &[]).unwrap();
    assert_eq!(answer.predictions.iter().map(|row| row.median.is_some()).collect::<Vec<_>>(), [true, false, true]);
    assert!(answer.written.about.notes.iter().any(|note| note.starts_with("1 row has no prediction, for a level")));
    assert!(model(formula, &table).predict_at(Some(&table.data()), &["g=7".parse().unwrap()]).is_err());
}

#[test]
fn a_scaled_ratio_is_answered_in_its_own_units_and_an_average_effect_gives_its_range() {
    let problem = Problem::new(10, 50, 2);
    let table = problem.table();
    let effect = |formula| {
        let changes = unbend::Changes { plus: vec![("x".into(), 1.0)], ..Default::default() };
        model(formula, &table).effects(&table.data(), &changes).unwrap().one().unwrap().effects.remove(0)
    };
    assert_close(
        effect("log(y/w * 1000) ~ x").difference,
        effect("log(y/w) ~ x").difference.map(|own| 1e3 * own),
        1e-9,
    );
    let (averaged, slopes) = (effect("y ~ factor(g)/x"), estimates(&fit("y ~ factor(g)/x", &table)));
    assert_close(averaged.difference_range.unwrap()[0], slopes[2].min(slopes[3]), 1e-9);
    assert!(averaged.sentence.contains("the mean y") && averaged.sentence.contains("from row to row"));
    assert!(!effect("y ~ x + z").sentence.contains("average"));
}

#[test]
fn every_pass_refuses_rows_that_changed_after_the_fit() {
    let (problem, other) = (Problem::new(11, 30, 2), Problem::new(12, 30, 2));
    let (model, table) = (model("log(y) ~ x", &problem.table()), other.table());
    let robust = unbend::Inference { robust: Some(unbend::Robust::Hc3), ..Default::default() };
    assert!(model.effects(&table.data(), &Default::default()).is_err() && model.check(&table.data()).is_err());
    assert!(model.summary_with(Some(&table.data()), robust).is_err());
}

#[test]
fn a_level_of_one_row_has_no_slope_however_large_the_predictor_is() {
    let problem = Problem::new(13, 31, 3);
    let time: Vec<_> = problem.x.iter().map(|x| 1.7e9 + (200.0 * x).round()).collect();
    let table = Table::new()
        .numbers("t", &time)
        .numbers("y", &problem.z)
        .labels("g", (0..31).map(|row| ["a", "b", "c"][row / 15]));
    let points = [time[30], time[30] + 20.0].map(|time| format!("g=c,t={time}").parse().unwrap());
    let predictions = model("y ~ t * g", &table).predict_at(Some(&table.data()), &points).unwrap().predictions;
    assert_eq!(predictions.iter().map(|row| row.median.is_some()).collect::<Vec<_>>(), [true, false]);
}

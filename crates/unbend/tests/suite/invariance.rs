//! No answer depends on the order of the rows, or on which side of a size threshold their number falls.

use crate::support::*;
use serde_json::{Value, json};
use unbend::{Changes, Model};

/// The numbers of rows past which some method changes.
const THRESHOLDS: [usize; 5] = [1_000, 2_000, 5_000, 20_000, 250_000];

/// A few rows of a rare level hold most of the response, and a few others lie far out in `w`, so a sample would miss
/// them.
fn problem(seed: u64, rows: usize) -> Problem {
    let (mut random, mut problem) = (Random(seed), Problem::new(seed, rows, 3));
    problem.g[..8].fill(3.0);
    problem.w[8..11].copy_from_slice(&[900.0, 3e3, 7e3]);
    let Problem { x, z, g, w, .. } = &problem;
    let log = |row: usize| 0.3 * x[row] + 0.2 * z[row] + 0.4 * w[row].ln() + [0.0, 0.2, 0.3, 5.0][g[row] as usize];
    problem.y = random.column(rows, |random, row| (log(row) + 0.5 * random.normal()).exp());
    problem
}

/// What every verb says, but for what is meant to follow the order of the rows.
fn answers(formula: &str, problem: &Problem) -> Value {
    let table = problem.table();
    let (data, at) = (table.data(), ["x=2,z=1,w=2,g=3".parse().unwrap()]);
    let model = Model::fit(formula, &data, &Default::default()).unwrap();
    let (fit, check) = (model.summary().unwrap().one().unwrap(), model.check(&data).unwrap().one().unwrap());
    let changes = Changes { plus: [1.0, 2.0, -1.0, 0.5].map(|by| ("x".into(), by)).into(), ..Default::default() };
    let effects =
        [changes, Changes::default()].map(|changes| model.effects(&data, &changes).unwrap().one().unwrap().effects);
    let prediction = model.predict_at(Some(&data), &at).unwrap().predictions.get(0).unwrap();
    let mut intervals = vec![prediction.median_ci, prediction.mean_ci, prediction.pi];
    intervals.extend(fit.lambda.iter().map(|own| Some(own.ci)).chain(fit.powers.iter().map(|own| Some(own.ci))));
    intervals.extend(effects.iter().flatten().flat_map(|effect| [effect.difference_ci, effect.ratio_ci]));
    let (tests, verdict) = (check.tests, check.verdict);
    json!({
        "widths": intervals.iter().map(|ends| ends.map(|[low, high]| high.unwrap() - low.unwrap())).collect::<Vec<_>>(),
        "verdicts": [verdict.linearity, verdict.variance, verdict.normality, verdict.outliers],
        "estimates": [fit.lambda.map(|own| 1.0 + own.estimate), fit.fit.log_likelihood, prediction.median, prediction.mean, check.press],
        "effects": effects.iter().flatten().map(|own| json!([own.difference, own.ratio, own.difference_range])).collect::<Vec<_>>(),
        "tests": [tests.anderson_darling, tests.breusch_pagan, tests.cook_weisberg, tests.reset],
        "unusual": check.unusual.iter().map(|row| row.observed).collect::<Vec<_>>(),
    })
}

#[track_caller]
fn assert_alike(a: &Value, b: &Value, tolerance: f64, place: &str) {
    match (a, b) {
        (Value::Number(x), Value::Number(y)) => {
            let (x, y) = (x.as_f64().unwrap(), y.as_f64().unwrap());
            assert!((x - y).abs() <= tolerance * x.abs().max(y.abs()), "{place}: {x} and {y}");
        }
        (Value::Array(x), Value::Array(y)) if x.len() == y.len() => {
            x.iter()
                .zip(y)
                .enumerate()
                .for_each(|(index, (x, y))| assert_alike(x, y, tolerance, &format!("{place}.{index}")));
        }
        (Value::Object(x), _) => {
            x.iter().for_each(|(key, x)| assert_alike(x, &b[key], tolerance, &format!("{place}.{key}")))
        }
        _ => assert_eq!(a, b, "{place}"),
    }
}

fn assert_invariant(formula: &str, seed: u64, threshold: usize) {
    let (more, place) = (problem(seed, threshold + 1), format!("{formula} at {threshold}"));
    let mut order: Vec<_> = (0..=threshold).collect();
    let (above, below) = (answers(formula, &more), answers(formula, &more.rows(&order[..threshold])));
    // One more row is a small part of any interval. Past 1,000 rows an effect's edges follow its averages, not its
    // rows.
    assert_alike(&above["widths"], &below["widths"], 0.005 + 50.0 / threshold as f64, &place);
    assert_eq!(above["verdicts"], below["verdicts"], "{place}");
    order.sort_by_key(|&row| Random(seed + row as u64).uniform().to_bits());
    assert_alike(&above, &answers(formula, &more.rows(&order)), 1e-4, &place);
}

proptest::proptest! {
    #![proptest_config(seeded(2))]

    #[test]
    fn a_fixed_response_answers_alike(seed in 0..1_000u64) {
        THRESHOLDS[..4].iter().for_each(|&rows| assert_invariant("log(y) ~ x + z + log(w) + factor(g)", seed, rows));
    }

    #[test]
    fn estimated_powers_answer_alike(seed in 0..1_000u64) {
        THRESHOLDS[..4].iter().for_each(|&rows| assert_invariant("boxcox(y) ~ x + z + log(w) + factor(g)", seed, rows));
        THRESHOLDS[..2].iter().for_each(|&rows| assert_invariant("log(y) ~ x + z + boxcox(w) + factor(g)", seed, rows));
    }
}

#[test]
fn binned_residuals_answer_as_kept_ones_do() {
    assert_invariant("log(y) ~ x + z + log(w) + factor(g)", 1, THRESHOLDS[4]);
}

#[test]
fn a_predictors_power_is_decided_by_all_the_rows() {
    let mut random = Random(5);
    let x = random.column(10_000, |random, row| if row % 3333 == 7 { 1e3 } else { 10.0 } * (1.0 + random.uniform()));
    let y = random.column(10_000, |random, row| x[row].ln() + 0.3 * random.normal());
    let table = unbend::Table::new().numbers("x", x).numbers("y", y);
    let fixed = fit("y ~ log(x)", &table).fit.sse;
    for formula in ["y ~ boxcox(x)", "y ~ boxcox(x / 2)"] {
        let free = fit(formula, &table);
        assert!(free.fit.sse <= fixed && free.powers[0].estimate.abs() < 0.1);
    }
}

//! What `check` says of data with one known fault.

use crate::support::*;
use unbend::results::Check;
use unbend::{Table, Verdict};

fn check(formula: &str, table: &Table<'_>) -> Check {
    model(formula, table).check(&table.data()).unwrap().one().unwrap()
}

/// Rows in the order of `x`, which runs from 1 to 50, with a level "rare" in one row of 500.
fn along(rows: usize, response: impl Fn(&mut Random, usize, f64) -> f64) -> Table<'static> {
    let x: Vec<_> = (0..rows).map(|row| 50f64.powf(row as f64 / rows as f64)).collect();
    let y = Random(3).column(rows, |random, row| response(random, row, x[row]));
    Table::new()
        .numbers("x", x)
        .numbers("y", y)
        .labels("g", (0..rows).map(|row| if row % 500 == 0 { "rare" } else { "usual" }))
}

#[test]
fn a_logarithm_is_found_in_few_rows_and_points_to_a_power() {
    let found = check("y ~ x", &along(9, |random, _, x| x.ln() + 0.1 * random.normal()));
    assert_eq!(found.findings[0].suggestion.as_ref().unwrap().formula, "y ~ boxcox(x)");
}

#[test]
fn a_curve_is_not_also_reported_as_dependence_or_an_uneven_spread() {
    for rows in [80, 8_000] {
        let found = check("y ~ x", &along(rows, |random, _, x| x * x / 50.0 + random.normal()));
        let verdict = found.verdict;
        assert_eq!(
            [verdict.linearity, verdict.variance, verdict.independence],
            [Verdict::Problem, Verdict::Ok, Verdict::Ok]
        );
        assert!(found.findings[3].seen.contains("only because the residuals curve"));
        let both = check("y ~ x", &along(rows, |random, _, x| x * x / 50.0 + x / 10.0 * random.normal()));
        assert_eq!(both.verdict.variance, Verdict::Problem);
    }
}

#[test]
fn a_file_sorted_by_the_response_cannot_show_dependence() {
    let problem = Problem::new(4, 300, 1);
    let mut order: Vec<_> = (0..300).collect();
    order.sort_by(|&a, &b| problem.y[a].total_cmp(&problem.y[b]));
    let found = check("log(y) ~ z", &problem.rows(&order).table());
    assert!(
        found.verdict.independence == Verdict::Untested && found.findings[3].seen.contains("sorted by the response")
    );
}

#[test]
fn many_rows_hide_neither_a_small_level_nor_a_small_share_of_outliers() {
    let wide = along(100_000, |random, row, x| x + random.normal() * if row % 500 == 0 { 1.5 } else { 1.0 });
    assert!(check("y ~ x + g", &wide).findings[1].seen.contains("in the 200 rows where g is \"rare\""));
    let wild =
        along(100_000, |random, row, x| x + if row % 4_000 == 7 { 6.0 } else { random.normal().clamp(-5.0, 5.0) });
    let found = check("y ~ x", &wild);
    assert_eq!((found.verdict.outliers, found.outlier.unwrap().count), (Verdict::Problem, 25));
}

#[test]
fn a_verdict_of_ok_accounts_for_every_small_p_value_that_is_printed() {
    let (mut accounted, mut alarms) = (0, 0);
    for seed in 0..150 {
        let problem = Problem::new(seed, 40, 2);
        let found = check("log(y) ~ x + z + factor(g)", &problem.table());
        alarms += usize::from(found.verdict.named().any(|(_, verdict)| verdict == Verdict::Problem));
        for ((_, _, test), finding) in found.tests.named().into_iter().zip([2, 2, 1, 1, 0, 0, 0, 3]) {
            let finding = &found.findings[finding];
            if test.is_some_and(|test| test.p_value < 0.05) && finding.verdict == Verdict::Ok {
                assert!(finding.seen.contains(" has p") || finding.seen.contains("printed tests"), "{}", finding.seen);
                accounted += 1;
            }
        }
    }
    assert!(accounted > 10 && alarms < 15, "{accounted} {alarms}");
}

#[test]
fn a_curve_neither_hides_dependence_nor_passes_for_it_when_no_polynomial_follows_it() {
    let (mut random, mut level) = (Random(8), 0.0);
    let x = random.column(400, |random, _| 1.0 + 9.0 * random.uniform());
    let drifting = |x: &f64| {
        level = 0.7 * level + random.normal();
        3.0 * x * x + level
    };
    let hidden = Table::new().numbers("y", x.iter().map(drifting).collect::<Vec<_>>()).numbers("x", &x);
    assert_eq!(check("y ~ x", &hidden).verdict.independence, Verdict::Problem);
    let step = check("y ~ x", &along(400, |random, _, x| 30.0 / (1.0 + (20.0 - x).exp()) + random.normal())).verdict;
    assert_eq!([step.variance, step.independence], [Verdict::Untested; 2]);
}

//! Values that R 4.2 gives, with `car` 3.1 and `lmtest` 0.9, on data that both programs make from a formula.

use crate::support::*;
use unbend::{AnovaType, Inference, Table};

/// In R, with `i <- 1:n`: `x <- 1 + (i * 37) %% 23 / 4`, `z <- sin(i * 1.7) + x / 5`, `g <- factor(i %% 3)`,
/// `h <- (i * i) %% 5 > 1` and `y <- 2 + x + slope * z + (1 + x / 6) * sin(i * i * 0.61) + 0.4 * cos(i / 3)`.
fn table(rows: u32, slope: f64) -> Table<'static> {
    let column = |value: &dyn Fn(f64) -> f64| (1..=rows).map(|i| value(i.into())).collect::<Vec<_>>();
    let x = |i: f64| 1.0 + (i * 37.0) % 23.0 / 4.0;
    let z = |i: f64| (i * 1.7).sin() + x(i) / 5.0;
    let y = |i: f64| 2.0 + x(i) + slope * z(i) + (1.0 + x(i) / 6.0) * (i * i * 0.61).sin() + 0.4 * (i / 3.0).cos();
    Table::new()
        .numbers("x", column(&x))
        .numbers("z", column(&z))
        .labels("g", (1..=rows).map(|i| (i % 3).to_string()))
        .labels("h", (1..=rows).map(|i| ((i * i) % 5 > 1).to_string()))
        .numbers("y", column(&y))
}

#[test]
fn the_classical_tests_and_the_vifs_are_rs() {
    // From shapiro.test, dwtest(alternative = "two.sided"), bptest and vif.
    let references = [
        (
            11,
            [0.9670208269, 0.854972486039],
            [1.55854662731, 0.967969881951],
            [3.26539841068, 0.51443319758],
            [1.85154231831, 1.62785893985, 1.56142480259],
        ),
        (
            40,
            [0.969736151823, 0.3530429826],
            [1.74441375402, 0.612338264625],
            [6.08284515172, 0.193046184046],
            [1.17211856546, 1.12189397575, 1.05627135937],
        ),
        (
            150,
            [0.973921689033, 0.00592758537951],
            [1.79974428756, 0.278333067705],
            [31.7276048287, 2.17467145838e-06],
            [1.20509031649, 1.20506052647, 1.00198583295],
        ),
    ];
    for (rows, shapiro_wilk, durbin_watson, breusch_pagan, vifs) in references {
        let table = table(rows, 0.5);
        let check = model("y ~ x + z + g", &table).check(&table.data()).unwrap().one().unwrap();
        let tests = [check.tests.shapiro_wilk, check.tests.durbin_watson, check.tests.breusch_pagan];
        for (test, [statistic, p_value]) in
            tests.into_iter().flatten().zip([shapiro_wilk, durbin_watson, breusch_pagan])
        {
            assert_close(test.statistic, statistic, 1e-8);
            assert_close(test.p_value, p_value, 1e-6);
        }
        assert!(tests.iter().all(Option::is_some));
        check.vif.iter().zip(vifs).for_each(|(own, vif)| assert_close(own.vif, vif, 1e-9));
    }
}

#[test]
fn type_3_sums_of_squares_are_those_of_sum_to_zero_contrasts_for_any_baseline() {
    let table = table(40, 0.0);
    let references: [(&str, &[f64]); 4] = [
        ("y ~ g * h * x", &[6.78920172, 0.13670609, 110.63334556, 2.27202049, 6.11212616, 1.35558597, 4.03350700]),
        ("y ~ g/h", &[1.3642222, 8.6412421]),
        ("y ~ 0 + g * h", &[1157.0085101, 0.0757686, 8.5555082]),
        ("y ~ g * h + g:x + h:x", &[6.90515118, 0.17260511, 8.90094064, 119.12996957, 1.51506496]),
    ];
    for (formula, sums) in references {
        for formula in [formula.to_owned(), formula.replace('g', "factor(g, ref=\"2\")")] {
            let inference = Inference { anova: AnovaType::III, ..Default::default() };
            let fit = model(&formula, &table).summary_with(None, inference).unwrap().one().unwrap();
            assert_eq!(fit.anova.len(), sums.len());
            fit.anova.iter().zip(sums).for_each(|(row, &sum)| assert_close(row.sum_sq, sum, 1e-6));
            assert_eq!(fit.about.notes.iter().any(|note| note.contains("at x = 0")), formula.contains('x'));
        }
    }
}

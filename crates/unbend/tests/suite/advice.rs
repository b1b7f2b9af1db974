//! Advice: the model that made the data is found, and a doubtful one is not advised.

use crate::support::*;
use unbend::results::Advice;
use unbend::{Model, Options, Table, Verdict};

fn advice(formula: &str, table: &Table<'_>) -> Advice {
    model(formula, table).advise(&table.data()).unwrap().one().unwrap()
}

/// `rows` rows in which x is spread evenly from 1 to 10, and y is made of x, the row's index and a source of chance.
fn made(seed: u64, rows: usize, y: impl Fn(f64, usize, &mut Random) -> f64) -> Table<'static> {
    let mut random = Random(seed);
    let x = random.column(rows, |random, _| 1.0 + 9.0 * random.uniform());
    let y = random.column(rows, |random, row| y(x[row], row, random));
    Table::new().numbers("x", x).numbers("y", y)
}

fn count(mean: f64, random: &mut Random) -> f64 {
    let mut time = 0.0;
    (0..)
        .take_while(|_| {
            time -= random.uniform().ln();
            time < mean
        })
        .count() as f64
}

#[test]
fn advice_finds_the_model_and_keeps_what_the_user_wrote() {
    let mut random = Random(6);
    let [a, b] = [(); 2].map(|()| random.column(200, |random, _| (2.5 * random.uniform()).exp()));
    let noise = random.column(200, |random, _| 0.2 * random.normal());
    let advised = |formula: &str, y: &dyn Fn(f64, f64, f64) -> f64| {
        let table = Table::new()
            .numbers("a", &a)
            .numbers("b", &b)
            .numbers("y", (0..200).map(|row| y(a[row], b[row], noise[row])).collect::<Vec<_>>());
        let advice = model(formula, &table).advise(&table.data()).unwrap().one().unwrap();
        assert!(advice.steps.is_empty() || advice.after.errors.unwrap().mae < advice.before.errors.unwrap().mae);
        assert!(
            advice
                .alternatives
                .iter()
                .all(|other| Model::fit(&other.formula, &table.data(), &Options::default()).is_ok())
        );
        advice.about.formula
    };
    assert_eq!(advised("y ~ a + b", &|a, b, e| 5.0 + a + b + e), "y ~ a + b");
    assert_eq!(advised("y ~ a + b", &|a, b, e| (a.ln() + 2.0 / b + e).exp()), "log(y) ~ log(a) + 1/b");
    assert_eq!(advised("y ~ a + b", &|a, b, e| (1.0 + a * b / 5.0 + e).powi(2)), "sqrt(y) ~ a + b + a:b");
    assert_eq!(advised("y ~ log10(a) + b", &|a, b, e| (a.ln() + b / 4.0 + e).exp()), "log(y) ~ log10(a) + b");
}

#[test]
fn the_values_of_the_response_choose_its_family() {
    let advised =
        |y: &dyn Fn(f64, &mut Random) -> f64| advice("y ~ x", &made(1, 300, |x, _, random| y(x, random))).about.formula;
    assert_eq!(advised(&|x, random| count((0.25 * x - 0.7).exp(), random)), "poisson(y) ~ x");
    assert_eq!(advised(&|x, random| count((0.25 * x - 0.7).exp() * -random.uniform().ln(), random)), "negbin(y) ~ x");
    let event = |x: f64, random: &mut Random| f64::from(random.uniform() < 1.0 / (1.0 + (3.0 - 0.6 * x).exp()));
    assert_eq!(advised(&event), "binomial(y) ~ x");
    assert_eq!(advised(&|x, random| 1.0 + event(x, random)), "binomial(y == 2) ~ x");
    assert_eq!(
        advised(&|x, random| f64::from(random.uniform() < 0.7) * (0.2 * x + 0.3 * random.normal()).exp()),
        "poisson(y) ~ x"
    );
    // A score varies less than a count would.
    assert!(!advised(&|x, random| (x - 1.0 + 0.8 * random.normal()).round().clamp(0.0, 10.0)).starts_with("poisson"));
}

#[test]
fn a_family_that_the_user_gave_is_kept_and_its_terms_are_searched() {
    let table = made(2, 400, |x, _, random| count(2.0 * x, random));
    assert_eq!(advice("poisson(y) ~ x", &table).about.formula, "poisson(y) ~ log(x)");
}

#[test]
fn curves_codes_and_fans_get_their_own_remedies() {
    let wave = advice("y ~ x", &made(3, 200, |x, _, random| x.sin() + 0.2 * random.normal()));
    assert!(wave.about.formula.starts_with("y ~ ns(x, ") && wave.after.verdict.linearity == Verdict::Ok);
    let fan = advice("y ~ x", &made(4, 300, |x, _, random| 3.0 * x - 15.0 + 0.4 * x * random.normal()));
    assert_eq!(fan.about.formula, "y ~ x + variance(log(x))");
    let codes = made(5, 100, |_, row, random| [20.0, 14.0, 23.0, 15.0, 19.0][row % 5] + random.normal());
    let codes = codes.numbers("line", (0..100).map(|row| f64::from(1 + row % 5)).collect::<Vec<_>>());
    assert_eq!(advice("y ~ line", &codes).about.formula, "y ~ factor(line)");
}

#[test]
fn the_fits_of_a_proportion_stay_between_0_and_1() {
    for seed in 0..5 {
        let table = made(seed, 60, |x, _, random| {
            (1.0 / (1.0 + (11.0 - 2.0 * x).exp()) + 0.02 * random.normal()).clamp(0.0, 1.0)
        });
        let advised = model(&advice("y ~ x", &table).about.formula, &table);
        let rows = advised.predict(Some(&table.data()), None, &[]).unwrap().predictions;
        assert!(rows.iter().all(|row| (-0.01..=1.01).contains(&row.mean.unwrap())), "{}", advised.formula());
    }
}

#[test]
fn wild_rows_and_clusters_are_met_with_their_options() {
    let table = made(6, 80, |x, row, random| (5.0 + 2.0 * x + random.normal()) * if row == 7 { 100.0 } else { 1.0 });
    let cure = advice("y ~ x", &table).cures.remove(0).suggestion.unwrap();
    assert_eq!((cure.formula.as_str(), &cure.options[..]), ("y ~ x", &["--resistant".to_owned()][..]));
    let resistant = Model::fit("y ~ x", &table.data(), &Options { resistant: true, ..Default::default() }).unwrap();
    assert_eq!(resistant.advise(&table.data()).unwrap().one().unwrap().about.formula, "y ~ x");

    let levels = Random(7).column(20, |random, _| random.normal());
    let table = made(8, 200, |x, row, random| 20.0 + x + levels[row % 20] + 0.5 * random.normal());
    let table = table.labels("plot", (0..200).map(|row| format!("p{}", row % 20)));
    assert_eq!(advice("y ~ x", &table).cures.remove(0).suggestion.unwrap().options, ["--cluster", "plot"]);
}

#[test]
fn rows_that_cross_validation_cannot_score_are_counted() {
    let table = made(9, 60, |x, _, random| x + random.normal());
    let table = table.labels(
        "g",
        (0..60).map(|row| match row {
            0 => "rare",
            1 => "scarce",
            _ => ["a", "b"][row % 2],
        }),
    );
    let advice = advice("y ~ x + g", &table);
    let validation = advice.validation.unwrap();
    assert_eq!((validation.scored, validation.unscored, validation.failed_folds), (58, 2, 0));
    assert!(advice.about.notes.iter().any(|note| note.contains("leave out 2 rows")));
}

#[test]
fn six_rows_on_a_clear_curve_are_not_left_as_they_are() {
    let table =
        Table::new().numbers("x", vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).numbers("y", vec![9.1, 3.9, 1.1, 0.1, 0.9, 4.1]);
    assert!(!advice("y ~ x", &table).steps.is_empty());
}

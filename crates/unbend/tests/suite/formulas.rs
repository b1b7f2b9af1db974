//! What formulas mean, and what is said when they are wrong.

use crate::support::*;
use proptest::prelude::*;
use unbend::{Model, Options, Table};

fn table() -> Table<'static> {
    let problem = Problem::new(1, 36, 3);
    let table = Table::new().numbers("y", problem.y).numbers("x", problem.x).numbers("z", problem.z);
    table
        .labels("g", (0..36).map(|row| ["b", "a", "c"][row % 3]))
        .numbers("net weight", (0..36).map(|row| f64::from(9 + row % 2)).collect::<Vec<_>>())
}

#[test]
fn columns_are_named_and_ordered_as_in_r() {
    for (right, want) in [
        (".", "(Intercept) x z gb gc `net weight`"),
        ("x:z + X", "(Intercept) x x:z"),
        ("0 + x + g", "x ga gb gc"),
        ("g/x", "(Intercept) gb gc ga:x gb:x gc:x"),
        ("(x + z + g)^2 - z:g - 1", "x z ga gb gc x:z x:gb x:gc"),
        ("poly(x, 2) * g", "(Intercept) x x^2 gb gc x:gb x^2:gb x:gc x^2:gc"),
        ("1/x + z**2 + g:1/x", "(Intercept) 1/x z^2 1/x:gb 1/x:gc"),
        ("factor(g, ref = 'c')", "(Intercept) factor(g, ref = \"c\")a factor(g, ref = \"c\")b"),
        ("C(`net weight`) + I(z > 0)", "(Intercept) C(`net weight`)10 I(z > 0)TRUE"),
    ] {
        let terms: Vec<_> = fit(&format!("y ~ {right}"), &table())
            .coefficients
            .into_iter()
            .map(|coefficient| coefficient.term)
            .collect();
        assert_eq!(terms.join(" "), want);
    }
}

#[test]
fn ways_of_writing_one_model_have_one_likelihood() {
    for formulas in [
        ["y ~ poly(x, 3)", "y ~ poly(x, 3, raw = FALSE)", "I(y/1000) ~ scale(x) + center(x)^2 + x^3"],
        ["log(y) ~ log(x)", "log10(y) ~ log(x, 2)", "boxcox(y, 0) ~ boxcox(x, 0)"],
        ["1/y ~ x", "100/y ~ x", "boxcox(y, -1) ~ x"],
        ["logit(y/1e9) ~ x", "log(y/(1e9 - y)) ~ x", "log(y) - log(1e9 - y) ~ x"],
    ] {
        let answers = formulas.map(|formula| {
            let prediction = model(formula, &table())
                .predict_at(Some(&table().data()), &["x=2".parse().unwrap()])
                .unwrap()
                .predictions
                .get(0)
                .unwrap();
            [fit(formula, &table()).fit.log_likelihood, prediction.median, prediction.pi.unwrap()[0]]
        });
        answers[1..]
            .iter()
            .flat_map(|answer| answer.iter().zip(answers[0]))
            .for_each(|(&got, want)| assert_close(got, want, 1e-9));
    }
}

#[test]
fn errors_name_the_cause_and_the_way_out() {
    let error = |formula: &str| Model::fit(formula, &table().data(), &Options::default()).unwrap_err().to_string();
    assert_eq!(
        error("y ~ x + sqr(z)"),
        "there is no function \"sqr\"\n    y ~ x + sqr(z)\n            ^^^^^^\nhelp: did you mean sqrt()?"
    );
    for (formula, want) in [
        ("y ~ net_weight", "did you mean `net weight`?"),
        ("y ~ x/1000", "I(x/1000)"),
        ("np.log(y) ~ x", "log(y)"),
        ("y ~ relevel(g, ref=\"b\")", "factor(g, ref = \"b\")"),
        ("y ~ C(g, Treatment(\"b\"))", "factor(g, ref = \"b\")"),
        ("y ~ Q(\"net weight\")", "`net weight`"),
        ("y ~ x | g", "factor(g)"),
        ("y ~ (x - 1)^2", "I((x - 1)^2)"),
        ("y ~ x*x", "I(x * x)"),
        ("y ~ log(x", "add the closing )"),
        ("log(z) ~ x", "yeojohnson(z)"),
        ("g ~ x", "holds text"),
        ("y ~ y", "cannot also be a predictor"),
        ("y ~ factor(g, ref = 'q')", "its levels are a, b and c"),
        ("y ~ factor(x) + z", "too few rows"),
        ("y ~ poly(x, 1000000000)", "limit of 30"),
        (&format!("y ~ {}x", "(".repeat(50_000)), "nested past the limit"),
    ] {
        assert!(error(formula).contains(want), "{}", error(formula));
    }
}

#[test]
fn rows_are_left_out_for_stated_reasons() {
    let table = Table::new()
        .numbers("y", vec![1.0, 2.0, f64::NAN, 4.0, -5.0, 7.0, 8.0, 11.0, 9.0, 3.0])
        .numbers("w", vec![1.0, 0.0, 1.0, 1.0, 1.0, 2.0, 1.0, 1.0, 1.0, 1.0])
        .labels("g", ["a", "a", "a", "", "b", "c", "a", "a", "c", "c"]);
    let options = Options { condition: Some("g %in% c('a', 'c')".into()), drop_rows: vec![8], ..weighted() };
    let about = Model::fit("log(y) ~ 1", &table.data(), &options).unwrap().summary().unwrap().one().unwrap().about;
    assert_eq!((about.rows.used, about.rows.missing, about.rows.excluded), (5, 2, 3));
    assert!(
        about.notes[0].contains("1 in y and 1 where the condition is undefined")
            && about.notes[2].contains("weight of 0")
    );
}

fn expression() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(vec![
        "x",
        "x",
        "z",
        "g",
        "y",
        "`net weight`",
        ".",
        "0",
        "1",
        "2",
        "0.5",
        "1e300",
        "'a'",
        "TRUE",
    ])
    .prop_map(str::to_owned);
    leaf.prop_recursive(4, 12, 2, |inner| {
        let functions = vec![
            "",
            "-",
            "!",
            "log",
            "exp",
            "sqrt",
            "abs",
            "I",
            "factor",
            "center",
            "scale",
            "offset",
            "boxcox",
            "yeojohnson",
            "poly",
            "logit",
        ];
        let operators = vec!["+", "+", "+", "-", "*", ":", "/", "^", ",", "==", "<", "&", "%in%"];
        prop_oneof![
            (prop::sample::select(functions), inner.clone()).prop_map(|(function, of)| format!("{function}({of})")),
            (inner.clone(), prop::sample::select(operators), inner)
                .prop_map(|(left, operator, right)| format!("{left} {operator} {right}")),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(std::env::var("FUZZ_CASES").map_or(600, |cases| cases.parse().unwrap())))]

    #[test]
    fn no_formula_makes_a_verb_panic(
        left in prop_oneof![Just("y".to_owned()), Just("boxcox(y)".to_owned()), expression()],
        right in expression(),
    ) {
        let table = table();
        let data = table.data();
        if let Ok(model) = Model::fit(&format!("{left} ~ {right}"), &data, &Options::default()) {
            let fit = model.summary().unwrap().one().unwrap();
            prop_assert!(!fit.equations.concat().contains("NaN"));
            prop_assert!(model.check(&data).is_ok());
            _ = (model.effects(&data, &Default::default()), model.predict(Some(&data), Some(&data), &[]));
            prop_assert_eq!(
                json(&Model::from_json(&model.to_json(Some(&data)).unwrap()).unwrap().summary().unwrap()),
                json(&fit)
            );
        }
    }

    #[test]
    fn no_text_makes_the_parser_panic(text in "[xyg~+*/^:()`'\"\\\\,=.e0-9é− -]{0,24}") {
        let outcome = Model::fit(&format!("y ~ {text}"), &table().data(), &Options::default());
        prop_assert!(outcome.map_or_else(|error| !error.message().is_empty(), |model| model.summary().is_ok()));
    }
}

#[test]
fn named_arguments_may_come_in_any_order() {
    let table = table();
    let at = |formula| {
        let model = Model::fit(formula, &table.data(), &Options::default()).unwrap();
        model
            .predict(Some(&table.data()), Some(&table.data()), &[])
            .unwrap()
            .predictions
            .get(1)
            .unwrap()
            .median
            .unwrap()
    };
    assert_eq!(at("y ~ poly(degree=2, x=x) + factor(ref=\"b\", x=g)"), at("y ~ poly(x, 2) + factor(g, ref=\"b\")"));
}

#[test]
fn a_long_identifier_keeps_its_digits_in_an_edited_formula() {
    let problem = Problem::new(1, 20, 1);
    let table = problem.table().labels("id", (0..20).map(|row| format!("900719925474099{}", 2 + row % 2)));
    let simple = fit("boxcox(y) ~ x + I(id == 9007199254740993)", &table).lambda.unwrap().rounded_formula.unwrap();
    assert!(simple.contains("9007199254740993"), "{simple}");
}

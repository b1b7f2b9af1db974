//! Formulas that are put together by choices.

use crate::support::*;
use unbend::Options;
use unbend::draft::{Draft, Edit};

#[test]
fn each_edit_changes_only_what_it_names() {
    let problem = Problem::new(1, 30, 3);
    let table = problem.table();
    let rescale = |column: &str, form: &str| Edit::Rescale { column: column.into(), form: form.into() };
    let interact = || Edit::Interact("x".into(), "z".into());
    let steps = [
        (Edit::Respond("y".into()), "y ~ 1"),
        (Edit::Include("x".into()), "y ~ x"),
        (Edit::Include("z".into()), "y ~ x + z"),
        (interact(), "y ~ x + z + x:z"),
        (rescale("x", "log(x)"), "y ~ log(x) + z + log(x):z"),
        (rescale("y", "boxcox(y)"), "boxcox(y) ~ log(x) + z + log(x):z"),
        (interact(), "boxcox(y) ~ log(x) + z"),
        (Edit::Exclude("x".into()), "boxcox(y) ~ z"),
    ];
    let mut formula = String::new();
    for (edit, want) in steps {
        formula = Draft::new(&formula, &table.data(), &Options::default()).unwrap().edited(&edit).unwrap().to_string();
        assert_eq!(formula, want, "{edit:?}");
    }
}

#[test]
fn a_typed_formula_is_the_same_model_as_its_draft() {
    let problem = Problem::new(2, 60, 3);
    let table = problem.table();
    for typed in [
        "log(y) ~ .",
        "y ~ 0 + (x + z + w)^2 - x:w",
        "sqrt(y) ~ poly(x, 2) * factor(g) + variance(z)",
        "y ~ factor(g)/x",
    ] {
        let drafted = Draft::new(typed, &table.data(), &Options::default()).unwrap().to_string();
        assert_eq!(estimates(&fit(&drafted, &table)), estimates(&fit(typed, &table)), "{drafted}");
    }
}

//! The page and its plots, on ordinary, hostile and degenerate data.

use unbend::{Model, Options, Table};
use unbend_report::{Report, sketch};

const MARKUP: &str = "</text><script>alert(\"&\")</script>";

/// Noise that is the same on every run.
fn noise(row: usize) -> f64 {
    (1..=3).map(|term| ((row * row * term) as f64 * 12.9898).sin()).sum::<f64>() / 3.0
}

fn growth(rows: usize) -> Table<'static> {
    let x: Vec<_> = (0..rows).map(|row| 1.0 + 9.0 * row as f64 / rows as f64).collect();
    let z: Vec<_> = (0..rows).map(|row| (row * 7 % 11) as f64).collect();
    let y: Vec<_> = (0..rows).map(|row| (0.3 * x[row] + 0.02 * x[row] * z[row] + 0.3 * noise(row)).exp()).collect();
    let line: Vec<_> = x.iter().map(|x| 2.0 * x + 1.0).collect();
    let signed: Vec<_> = (0..rows).map(|row| x[row] - 5.0 + noise(row)).collect();
    let table = Table::new().numbers("x", x).numbers("z", z).numbers("y", y).numbers("line", line);
    let table = table.numbers("signed", signed).numbers("flat", vec![3.0; rows]);
    let table = table.labels("g", (0..rows).map(|row| ["a", MARKUP, "../c"][row % 3]));
    table.labels("h", (0..rows).map(|row| ["u", "v"][row % 2]))
}

fn report(formula: &str, table: &Table<'_>, by: Option<&str>) -> Report {
    let options = Options { by: by.map(str::to_owned), ..Options::default() };
    let model = Model::fit(formula, &table.data(), &options).unwrap();
    Report::new(&model, &table.data(), &Default::default()).unwrap()
}

fn stems(report: &Report) -> Vec<String> {
    report.plots().into_iter().map(|(stem, _)| stem).collect()
}

#[test]
fn a_full_model_gets_every_plot() {
    let expected = "fit-x fit-z interaction-1 contours-1 surface transformed-fit-x transformed-fit-z profile \
                    before-residuals after-residuals before-normal-plot after-normal-plot residuals normal \
                    scale-location histogram order leverage residuals-against-x residuals-against-z";
    assert_eq!(stems(&report("boxcox(y) ~ x * z", &growth(60), None)).join(" "), expected);
}

#[test]
fn markup_in_a_level_stays_text() {
    for (formula, by) in [("log(y) ~ x * g", None), ("log(y) ~ g", None), ("log(y) ~ x", Some("g"))] {
        let report = report(formula, &growth(60), by);
        let page = report.html();
        assert_eq!(page.matches("<script").count(), 1, "{formula}");
        assert!(page.contains("&lt;/text&gt;&lt;script&gt;alert(&quot;&amp;&quot;)"), "{formula}");
        assert!(report.plots().iter().all(|(_, svg)| !svg.contains("<script")), "{formula}");
    }
}

#[test]
fn file_names_are_plain_and_unique() {
    let table = growth(60).labels("twin", (0..60).map(|row| ["../a", "A", "a"][row % 3]));
    let mut stems = stems(&report("log(y) ~ x", &table, Some("twin")));
    assert!(stems.iter().all(|stem| stem.chars().all(|c| c.is_alphanumeric() || c == '-')));
    assert!(stems.contains(&"normal-twin-a-3".to_owned()));
    let count = stems.len();
    stems.sort();
    stems.dedup();
    assert_eq!(stems.len(), count);
}

#[test]
fn degenerate_models_give_a_page_without_undefined_numbers() {
    let formulas = [
        ("line ~ x", 20),
        ("boxcox(line) ~ x", 20),
        ("flat ~ x", 20),
        ("y ~ flat", 20),
        ("y ~ x", 2),
        ("log(y) ~ x", 3),
        ("y ~ 1", 1),
        ("boxcox(y) ~ 1", 20),
        ("1/y ~ g * h", 20),
        ("signed^2 ~ x + z", 20),
        ("yeojohnson(signed) ~ x + line", 20),
        ("log(y) ~ 0 + x + offset(z)", 20),
        ("boxcox(y) ~ boxcox(x) + I(z > 4)", 40),
    ];
    for (formula, rows) in formulas {
        let page = report(formula, &growth(rows), None).html();
        let body = &page[page.find("<body>").unwrap()..page.find("<script").unwrap()];
        assert!(body.contains("Coefficients"), "{formula}");
        for undefined in ["NaN", "inf ", "inf\"", "inf,", "infL"] {
            assert!(!body.contains(undefined), "{formula} has {undefined}");
        }
    }
}

#[test]
fn many_rows_are_a_density_with_the_unusual_ones_on_top() {
    let rows = 40_000;
    let x: Vec<_> = (0..rows).map(|row| (row % 997) as f64).collect();
    let y: Vec<_> =
        (0..rows).map(|row| x[row] - 9.0 + 50.0 * noise(row) + if row == 12_344 { 900.0 } else { 0.0 }).collect();
    let page = report("y ~ x", &Table::new().numbers("x", x).numbers("y", y), None).html();
    assert!(page.contains("class=\"density") && page.contains("a random sample of"));
    assert!(page.contains("<title>Row 12,345</title>"));
    assert!(page.len() < 500_000, "{} bytes", page.len());
}

#[test]
fn terminal_plots_keep_to_the_width() {
    let table = growth(50);
    let model = Model::fit("boxcox(y) ~ x", &table.data(), &Options::default()).unwrap();
    let plots =
        model.residual_plots(&table.data(), &model.check(&table.data()).unwrap()).unwrap().one().unwrap().unwrap();
    let profile = model.profile(None, None).unwrap().one().unwrap();
    for (width, lines) in [(50, 27), (80, 13), (120, 13)] {
        let (residuals, curve) = (sketch::residuals(&plots, width), sketch::profile(&profile, width));
        assert_eq!((residuals.lines().count(), curve.lines().count()), (lines, 13));
        assert!(residuals.lines().chain(curve.lines()).all(|line| line.chars().count() <= width));
    }
}

#[test]
fn a_suggestion_replaces_the_errors_and_joins_the_dropped_rows() {
    let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
    let invocation =
        unbend_report::Invocation { arguments: words("a.csv --robust hc3 --drop-rows 3"), ..Default::default() };
    assert!(invocation.command("fit", "y ~ x", &words("--cluster id")).ends_with("a.csv --drop-rows 3 --cluster id"));
    assert!(
        invocation.command("fit", "y ~ x", &words("--drop-rows 8")).ends_with("a.csv --drop-rows 3,8 --robust hc3")
    );
}

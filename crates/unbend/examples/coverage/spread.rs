//! The intervals with no option set, for ln y = 1 + x/2 + error, where the error's spread or shape differs by level.

use unbend::{Changes, Model, Options, Result, Table};

use crate::{coverage, normal};

/// The errors of the second level. Those of the first are normal, with a spread of 0.4.
#[derive(Clone, Copy)]
enum Errors {
    /// Normal, with so many times that spread.
    Wider(f64),
    /// Of the same spread, but skewed to the right: an exponential less its mean.
    Skewed,
}

const SPREAD: f64 = 0.4;

impl Errors {
    fn draw(self, state: &mut u64) -> f64 {
        match self {
            Self::Wider(times) => times * SPREAD * normal(state),
            Self::Skewed => SPREAD * (normal(state).powi(2).midpoint(normal(state).powi(2)) - 1.0),
        }
    }

    /// The mean of their exponentials.
    fn factor(self) -> f64 {
        match self {
            Self::Wider(times) => ((times * SPREAD).powi(2) / 2.0).exp(),
            Self::Skewed => (-SPREAD).exp() / (1.0 - SPREAD),
        }
    }
}

fn row(formula: &str, second: Errors, rows: usize, state: &mut u64) -> Result<String> {
    let levels = [Errors::Wider(1.0), second];
    let (g, points) = ((0..rows).map(|row| ["a", "b"][row % 2]), ["x=0,g=a".parse()?, "x=0,g=b".parse()?]);
    coverage(|| {
        let x: Vec<_> = (0..rows).map(|_| normal(state)).collect();
        let mut draw =
            || (0..rows).map(|row| (1.0 + x[row] / 2.0 + levels[row % 2].draw(state)).exp()).collect::<Vec<_>>();
        let (y, again) = (draw(), draw());
        let table = Table::new().numbers("x", &x).labels("g", g.clone()).numbers("y", &y);
        let (data, changes) = (table.data(), Changes { of: vec!["g".into()], mean: true, ..Default::default() });
        let model = Model::fit(formula, &data, &Options::default())?;
        let predictions = model.predict_at(Some(&data), &points)?.predictions;
        let [a, b] = [0, 1].map(|level| predictions.get(level).expect("there are two points").values);
        let total = model.total(Some(&data), None)?.total.expect("a total was asked for");
        Ok([
            (b.mean_ci, 1f64.exp() * second.factor()),
            (a.pi, (1.0 + levels[0].draw(state)).exp()),
            (b.pi, (1.0 + second.draw(state)).exp()),
            (model.effects(&data, &changes)?.one()?.effects[0].ratio_ci, second.factor() / levels[0].factor()),
            (total.ci, (0..rows).map(|row| (1.0 + x[row] / 2.0).exp() * levels[row % 2].factor()).sum()),
            (total.pi, again.iter().sum()),
        ])
    })
}

pub fn print() -> Result<()> {
    println!(
        "| errors in b | rows | formula | `mean_ci` in b | `pi` in a | `pi` in b | ratio of means | total's `ci` | \
         total's `pi` |"
    );
    println!("| --- | ---: | --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mut state = 0x2545_f491_4f6c_dd1d;
    let (plain, asked, textbook) = ("", " + variance(g)", " + variance(1)");
    let cases = [
        (1.0, 40, plain),
        (1.0, 400, plain),
        (1.3, 40, plain),
        (1.3, 400, plain),
        (1.3, 2_000, plain),
        (2.5, 20, plain),
        (2.5, 40, plain),
        (2.5, 40, asked),
        (2.5, 100, plain),
        (2.5, 2_000, plain),
        (2.5, 2_000, textbook),
    ];
    let cases = cases.map(|(times, rows, added)| {
        (
            if times == 1.0 { "the same".into() } else { format!("{times} times as wide") },
            Errors::Wider(times),
            rows,
            added,
        )
    });
    for (name, errors, rows, added) in
        cases.into_iter().chain([400, 20_000].map(|rows| ("skewed".into(), Errors::Skewed, rows, plain)))
    {
        let shares = row(&format!("log(y) ~ x + g{added}"), errors, rows, &mut state)?;
        println!(
            "| {name} | {rows} | {} | {shares} |",
            added.strip_prefix(" + ").map_or(String::new(), |term| format!("`{term}`"))
        );
    }
    Ok(())
}

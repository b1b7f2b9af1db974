//! Times one verb through the Rust API, on columns in memory, for `benchmarks/run.py`.
//!
//! Usage: `verbs VERB FILE.csv [FORMULA OPTIONS]`, where the file holds plain numbers and the options are JSON. It
//! prints the fastest seconds.

use std::hint::black_box;
use std::time::{Duration, Instant};

use unbend::{Changes, Data, Goal, Grid, Inference, Model, Options, Result, Robust, Table};
use unbend_report::Report;

const ALL: &str = "boxcox(y) ~ .";

fn run(verb: &str, data: &Data<'_>, rows: usize, formula: &str, options: &Options) -> Result<()> {
    let fit = || Model::fit(formula, data, options);
    let hc3 = Inference { robust: Some(Robust::Hc3), ..Default::default() };
    let grid = (rows > 10_000).then(|| Grid::new(-2.0, 2.0, 0.0001)).transpose()?;
    match verb {
        "fit" => _ = black_box(fit()?.summary()?),
        "profile" => _ = black_box(fit()?.profile(Some(data), grid)?),
        "compare" => _ = black_box(unbend::compare(&[ALL, &format!("{ALL} + x1:x2")], data, options)?),
        "robust" => _ = black_box(fit()?.summary_with(Some(data), hc3)?),
        "effects" => _ = black_box(fit()?.effects(data, &Default::default())?),
        "residuals" => _ = black_box(fit()?.residuals(data, &[])?),
        "predict" => _ = black_box(fit()?.predict(Some(data), Some(data), &[])?),
        "check" => _ = black_box(fit()?.check(data)?),
        "advise" => _ = black_box(Model::fit("y ~ .", data, options)?.advise(data)?),
        "report" => _ = black_box(Report::new(&fit()?, data, &Default::default())?.html()),
        "means" => _ = black_box(fit()?.means(Some(data), &Default::default())?),
        "mean" => _ = black_box(fit()?.effects(data, &Changes { mean: true, ..Default::default() })?),
        "total" => _ = black_box(fit()?.total(Some(data), None)?),
        "best" => _ = black_box(fit()?.best(Some(data), Goal::Max, &[])?),
        "solve" => {
            let model = fit()?;
            black_box(model.unknowns(&model.plan_unknowns(Some(data), data, "x1", (&[], 1), &[])?, data)?);
        }
        _ => return Err(unbend::Error::new(format!("there is no verb {verb}"))),
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, verb, path, model @ ..] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("give a verb and a file".into());
    };
    let mut options = serde_json::to_value(Options::default())?;
    let given: serde_json::Map<_, _> = serde_json::from_str(model.get(1).map_or("{}", String::as_str))?;
    given.into_iter().for_each(|(name, value)| options[name] = value);
    let (formula, options) = (model.first().map_or(ALL, String::as_str), serde_json::from_value(options)?);
    let text = std::fs::read_to_string(path)?;
    let (header, body) = text.split_once('\n').ok_or("the file has no rows")?;
    let cells = body.lines().flat_map(|line| line.split(',')).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let names: Vec<_> = header.split(',').collect();
    let table = names.iter().enumerate().fold(Table::new(), |table, (column, name)| {
        table.numbers(name, cells[column..].iter().copied().step_by(names.len()).collect::<Vec<_>>())
    });

    let mut times = Vec::new();
    while times.len() < 3 || times.iter().sum::<Duration>() < Duration::from_secs(1) {
        let start = Instant::now();
        run(verb, &table.data(), table.rows(), formula, &options)?;
        times.push(start.elapsed());
    }
    println!("{}", times.iter().min().map_or(0.0, Duration::as_secs_f64));
    Ok(())
}

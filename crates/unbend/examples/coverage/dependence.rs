//! The intervals under robust errors, for ln y = 1 + x/2 + error.

use unbend::{Changes, Interval, Model, Options, Result, Robust, Table};

use crate::{coverage, normal};

/// The slope's interval with classical and with robust errors, and then the intervals with λ estimated.
fn intervals(x: &[f64], errors: &[f64], ids: &[f64], options: &Options) -> Result<[(Option<Interval>, f64); 5]> {
    let y: Vec<_> = x.iter().zip(errors).map(|(x, error)| (1.0 + 0.5 * x + error).exp()).collect();
    let table = Table::new().numbers("x", x).numbers("y", &y).numbers("id", ids);
    let data = table.data();
    let slope = |options| {
        Ok::<_, unbend::Error>(Model::fit("log(y) ~ x", &data, options)?.summary()?.one()?.coefficients[1].ci)
    };
    let model = Model::fit("boxcox(y) ~ x", &data, options)?;
    let effect = model
        .effects(&data, &Changes { plus: vec![("x".into(), 1.0)], ..Default::default() })?
        .one()?
        .effects
        .remove(0);
    let point = model.predict_at(Some(&data), &["x=1".parse()?])?.predictions.get(0);
    Ok([
        (slope(&Options::default())?, 0.5),
        (slope(options)?, 0.5),
        (model.summary()?.one()?.lambda.map(|lambda| lambda.ci), 0.0),
        (effect.ratio_ci, 0.5f64.exp()),
        (point.and_then(|point| point.median_ci), 1.5f64.exp()),
    ])
}

pub fn print() -> Result<()> {
    println!(
        "| errors | rows | classical slope | slope | λ | `ratio_ci` | `median_ci` |\n| --- | ---: | ---: | ---: | \
         ---: | ---: | ---: |"
    );
    let mut state = 0x2545_f491_4f6c_dd1d;
    for clusters in [10, 30, 100] {
        let (options, rows) = (Options { cluster: Some("id".into()), ..Default::default() }, 8 * clusters);
        let ids: Vec<_> = (0..rows).map(|row| (row / 8) as f64).collect();
        let shares = coverage(|| {
            let [x, errors] = [(1.0, 0.3), (0.3, 0.2)].map(|(between, within)| {
                let shared: Vec<_> = (0..clusters).map(|_| between * normal(&mut state)).collect();
                (0..rows).map(|row| shared[row / 8] + within * normal(&mut state)).collect::<Vec<_>>()
            });
            intervals(&x, &errors, &ids, &options)
        })?;
        println!("| {clusters} clusters | {rows} | {shares} |");
    }
    for (correlation, rows) in [(0.0, 300), (0.5, 60), (0.6, 300), (0.9, 300), (0.9, 2_000)] {
        let options = Options { robust: Some(Robust::Hac), ..Default::default() };
        let x: Vec<_> = (0..rows).map(|row| 3.0 * f64::from(row) / f64::from(rows)).collect();
        let shares = coverage(|| {
            let first = 0.2 * normal(&mut state);
            let next = |error: &f64| {
                Some(correlation * error + 0.2 * f64::sqrt(1.0 - correlation * correlation) * normal(&mut state))
            };
            intervals(&x, &std::iter::successors(Some(first), next).take(x.len()).collect::<Vec<_>>(), &x, &options)
        })?;
        println!("| AR(1), ρ = {correlation} | {rows} | {shares} |");
    }
    Ok(())
}

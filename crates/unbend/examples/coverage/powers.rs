//! The intervals when λ is estimated and the assumptions hold.

use unbend::{Changes, Model, Table};

use crate::{coverage, normal};

pub fn print() -> unbend::Result<()> {
    println!(
        "| true λ | rows | `median_ci` | `mean_ci` | `pi` | `difference_ci` | `ratio_ci` |\n| ---: | ---: | ---: | \
         ---: | ---: | ---: | ---: |"
    );
    let mut state = 0x2545_f491_4f6c_dd1d;
    // Each line and σ keep the response five σ within the range of its transformation.
    for (lambda, intercept, slope, sigma) in
        [(-0.5, 0.0, 0.6, 0.2), (0.0, 1.0, 1.0, 0.4), (0.5, 4.0, 2.0, 0.7), (1.0, 9.0, 4.0, 1.0)]
    {
        let back = |z: f64| if lambda == 0.0 { z.exp() } else { f64::powf(1.0 + lambda * z, 1.0 / lambda) };
        let median = |x: f64| back(intercept + slope * x);
        let density =
            |step: i32| (-0.5 * (f64::from(step) / 10.0).powi(2)).exp() / (10.0 * std::f64::consts::TAU.sqrt());
        let mean = (-50..=50)
            .map(|step| density(step) * back(intercept + slope * 0.5 + sigma * f64::from(step) / 10.0))
            .sum::<f64>();
        for rows in [30, 200] {
            let x: Vec<_> = (0..rows).map(|row| 2.0 * f64::from(row) / f64::from(rows - 1) - 1.0).collect();
            let average = |of: &dyn Fn(f64) -> f64| x.iter().map(|&x| of(x)).sum::<f64>() / f64::from(rows);
            let (difference, ratio) =
                (average(&|x| median(x + 0.2) - median(x)), average(&|x| (median(x + 0.2) / median(x)).ln()).exp());
            let shares = coverage(|| {
                let mut draw = |x: f64| back(intercept + slope * x + sigma * normal(&mut state));
                let table = Table::new().numbers("x", &x).numbers("y", x.iter().map(|&x| draw(x)).collect::<Vec<_>>());
                let model = Model::fit("boxcox(y) ~ x", &table.data(), &Default::default())?;
                let point = model.predict_at(Some(&table.data()), &["x=0.5".parse()?])?.predictions.get(0).unwrap();
                let effect = model
                    .effects(&table.data(), &Changes { plus: vec![("x".into(), 0.2)], ..Default::default() })?
                    .one()?
                    .effects
                    .remove(0);
                Ok([
                    (point.median_ci, median(0.5)),
                    (point.mean_ci, mean),
                    (point.pi, draw(0.5)),
                    (effect.difference_ci, difference),
                    (effect.ratio_ci, ratio),
                ])
            })?;
            println!("| {lambda} | {rows} | {shares} |");
        }
    }
    Ok(())
}

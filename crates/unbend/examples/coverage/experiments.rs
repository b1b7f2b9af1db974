//! The intervals of all the pairs of an experiment together, and those of an unknown that is read off weighted
//! standards.

use unbend::{Interval, Levels, Model, Options, Result, Table};

use super::{coverage, normal};

/// An interval that holds 0 just when each of some intervals holds its truth.
fn jointly(mut each: impl Iterator<Item = (Option<Interval>, f64)>) -> (Option<Interval>, f64) {
    (each.all(|(interval, truth)| super::holds(interval, truth)).then_some([None; 2]), 0.0)
}

fn pairs(lambda: f64, levels: usize, rows: usize, state: &mut u64) -> Result<String> {
    let response = |fit: f64| if lambda == 0.0 { fit.exp() } else { (1.0 + lambda * fit).powf(1.0 / lambda) };
    let fit = |level: usize| 0.9 * level as f64 / (levels - 1) as f64 - 0.6;
    let group: Vec<_> = (0..rows).map(|row| (row % levels) as f64).collect();
    coverage(|| {
        let y: Vec<_> = (0..rows).map(|row| response(fit(row % levels) + 0.12 * normal(state))).collect();
        let table = Table::new().numbers("g", &group).numbers("y", &y);
        let model = Model::fit("boxcox(y) ~ factor(g)", &table.data(), &Options::default())?;
        let pairs = model.means(Some(&table.data()), &Levels::default())?.one()?.pairs;
        let truths = || {
            (0..levels).flat_map(|first| {
                (first + 1..levels).map(move |second| [first, second].map(|level| response(fit(level))))
            })
        };
        Ok([
            jointly(pairs.iter().zip(truths()).map(|(pair, [first, second])| (pair.difference_ci, first - second))),
            jointly(pairs.iter().zip(truths()).map(|(pair, [first, second])| (pair.ratio_ci, first / second))),
        ])
    })
}

/// Eight concentrations that double, each in triplicate, whose errors are 5% of the concentration's signal.
fn unknowns(formula: &str, weights: Option<&str>, replicates: u32, state: &mut u64) -> Result<String> {
    const UNKNOWNS: [f64; 3] = [1.5, 12.0, 100.0];
    let mut signal = |conc: f64| 3.0 + 20.0 * conc + conc * normal(state);
    let conc: Vec<_> = (0..24).map(|row| 2f64.powi(row / 3)).collect();
    coverage(|| {
        let table =
            Table::new().numbers("x", &conc).numbers("y", conc.iter().map(|&conc| signal(conc)).collect::<Vec<_>>());
        let readings = UNKNOWNS.map(|conc| (0..replicates).map(|_| signal(conc)).sum::<f64>() / f64::from(replicates));
        let new = Table::new().numbers("y", &readings);
        let model =
            Model::fit(formula, &table.data(), &Options { weights: weights.map(str::to_owned), ..Options::default() })?;
        let plan = model.plan_unknowns(Some(&table.data()), &new.data(), "x", (&[], replicates.into()), &[])?;
        let solutions = model.unknowns(&plan, &new.data())?.solutions;
        Ok(std::array::from_fn::<_, 3, _>(|row| (solutions.get(row).and_then(|own| own.pi), UNKNOWNS[row])))
    })
}

pub fn print() -> Result<()> {
    let mut state = 0x2545_f491_4f6c_dd1d;
    println!("| λ | levels | rows | every `difference_ci` | every `ratio_ci` |\n| ---: | ---: | ---: | ---: | ---: |");
    for (lambda, (levels, rows)) in
        [-1.0, 0.0, 0.5].into_iter().flat_map(|lambda| [(4, 24), (8, 40), (5, 150)].map(|size| (lambda, size)))
    {
        println!("| {lambda} | {levels} | {rows} | {} |", pairs(lambda, levels, rows, &mut state)?);
    }
    println!("\n| model | replicates | x = 1.5 | x = 12 | x = 100 |\n| --- | ---: | ---: | ---: | ---: |");
    let weighted = Some("1/x^2");
    for (formula, weights, replicates) in [
        ("y ~ x", weighted, 1),
        ("y ~ x", weighted, 3),
        ("boxcox(y) ~ x", weighted, 1),
        ("y ~ x + variance(log(x))", None, 1),
        ("y ~ x", None, 1),
    ] {
        let described = weights.map_or(String::new(), |weights| format!(", weights `{weights}`"));
        println!("| `{formula}`{described} | {replicates} | {} |", unknowns(formula, weights, replicates, &mut state)?);
    }
    Ok(())
}

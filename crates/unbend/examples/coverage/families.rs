//! The intervals and the false alarms of generalised models, whose mean is e^(1/2 + 0.7x) or whose odds are a third of
//! that.

use unbend::{Changes, Model, Options, Result, Table, Verdict};

use crate::{TRIALS, coverage, uniform};

const SHOTS: u32 = 20;

#[derive(Clone, Copy)]
enum Response {
    /// With θ = 2 if they are overdispersed.
    Counts { are_overdispersed: bool },
    /// Of shape 2, and with half of them zero if they have zeros.
    Costs { have_zeros: bool },
    /// Out of so many trials, which have a correlation of 0.13 if they are overdispersed.
    Successes { trials: u32, are_overdispersed: bool },
}

/// A gamma variate of mean 1 and shape 2.
fn gamma(state: &mut u64) -> f64 {
    -0.5 * (uniform(state) * uniform(state)).ln()
}

impl Response {
    fn mean(self, x: f64) -> f64 {
        let own = (0.5 + 0.7 * x).exp();
        if let Self::Successes { .. } = self { own / (3.0 + own) } else { own }
    }

    fn draw(self, x: f64, state: &mut u64) -> f64 {
        let mean = self.mean(x);
        match self {
            Self::Counts { are_overdispersed } => {
                let time = mean * if are_overdispersed { gamma(state) } else { 1.0 };
                let arrivals = std::iter::successors(Some(0.0), |clock| Some(clock - uniform(state).ln()));
                arrivals.take_while(|clock| *clock < time).count() as f64 - 1.0
            }
            Self::Costs { have_zeros } => {
                mean * gamma(state) * if have_zeros { 2.0 * uniform(state).round() } else { 1.0 }
            }
            Self::Successes { trials, are_overdispersed } => {
                // Pólya's urn, in which each outcome makes itself likelier.
                let step = if are_overdispersed { 0.15 } else { 0.0 };
                let next = |won: f64, trial: u32| {
                    won + f64::from(uniform(state) * (1.0 + step * f64::from(trial)) < mean + step * won)
                };
                (0..trials).fold(0.0, next) / f64::from(trials)
            }
        }
    }
}

fn row(left: &str, response: Response, rows: usize, state: &mut u64) -> Result<String> {
    let (formula, points, mut alarms) = (format!("{left} ~ x"), ["x=1.5".parse()?], 0);
    let changes = Changes { plus: vec![("x".into(), 1.0)], at: vec!["x=0.5".parse()?], ..Default::default() };
    let shares = coverage(|| {
        let x: Vec<_> = (0..rows).map(|_| 2.0 * uniform(state)).collect();
        let y: Vec<_> = x.iter().map(|&x| response.draw(x, state)).collect();
        let table = Table::new().numbers("x", &x).numbers("y", &y);
        let model = Model::fit(&formula, &table.data(), &Options::default())?;
        let answer = model.predict_at(Some(&table.data()), &points)?;
        let verdicts = answer.written.caveats.and_then(|own| own.verdict).unwrap_or_default();
        alarms += u32::from(verdicts.named().any(|(_, verdict)| verdict == Verdict::Problem));
        let (prediction, effect) = (
            answer.predictions.get(0).expect("there is a point"),
            model.effects(&table.data(), &changes)?.one()?.effects.remove(0),
        );
        Ok([
            (prediction.mean_ci, response.mean(1.5)),
            (prediction.pi, response.draw(1.5, state)),
            (effect.ratio_ci, response.mean(1.5) / response.mean(0.5)),
        ])
    })?;
    Ok(format!("{shares} | {:.1}", 100.0 * f64::from(alarms) / f64::from(TRIALS)))
}

pub fn print() -> Result<()> {
    println!("| data | response | rows | `mean_ci` | `pi` | `ratio_ci` | some problem |");
    println!("| --- | --- | ---: | ---: | ---: | ---: | ---: |");
    let [counts, wide_counts] = [false, true].map(|are_overdispersed| Response::Counts { are_overdispersed });
    let [costs, with_zeros] = [false, true].map(|have_zeros| Response::Costs { have_zeros });
    let [successes, wide_successes] =
        [false, true].map(|are_overdispersed| Response::Successes { trials: SHOTS, are_overdispersed });
    let (of_shots, mut state) = (format!("binomial({SHOTS} * y, {SHOTS})"), 0x9e37_79b9_7f4a_7c15);
    let cases = [
        ("Poisson", "poisson(y)", counts),
        ("θ = 2", "poisson(y)", wide_counts),
        ("θ = 2", "negbin(y)", wide_counts),
        ("gamma", "gamma(y)", costs),
        ("gamma", "gamma(y, link=\"boxcox\")", costs),
        ("gamma or 0", "poisson(y)", with_zeros),
        ("binomial", &of_shots, successes),
        ("beta-binomial", &of_shots, wide_successes),
    ];
    for ((name, left, response), rows) in cases.into_iter().flat_map(|case| [30, 300].map(|rows| (case, rows))) {
        println!("| {name} | `{left}` | {rows} | {} |", row(left, response, rows, &mut state)?);
    }
    Ok(())
}

//! Generalised models against a plain reweighted least squares, and the traps that they must close.

use crate::support::*;
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use unbend::{Changes, Inference, Model, Options, Robust, Table, Verdict};

fn poisson(random: &mut Random, mean: f64) -> f64 {
    let (mut count, mut clock) = (0.0, -random.uniform().ln());
    while clock < mean {
        (count, clock) = (count + 1.0, clock - random.uniform().ln());
    }
    count
}

/// A gamma variate of mean 1 and of a whole shape.
fn gamma(random: &mut Random, shape: u32) -> f64 {
    (0..shape).map(|_| -random.uniform().ln()).sum::<f64>() / f64::from(shape)
}

const TRIALS: f64 = 12.0;

/// A problem whose response is of the `family`. A binomial one counts the successes in [`TRIALS`].
fn drawn(family: &str, seed: u64, rows: usize) -> Problem {
    let (mut problem, mut random) = (Problem::new(seed, rows, 3), Random(seed ^ 1));
    let Problem { x, z, g, .. } = &problem;
    problem.y = random.column(rows, |random, row| {
        let mean = (1.5 + 0.25 * x[row] + 0.05 * z[row] + 0.1 * g[row]).exp();
        match family {
            "poisson" => poisson(random, mean),
            "negbin" => {
                let frailty = gamma(random, 4);
                poisson(random, mean * frailty)
            }
            "gamma" => mean * gamma(random, 6),
            _ => (0..TRIALS as u32).filter(|_| random.uniform() < mean / (mean + 10.0)).count() as f64,
        }
    });
    problem
}

/// The mean at a value of a link, which is named or is a Box-Cox power.
fn mean_at(link: &str, fit: f64) -> f64 {
    match link {
        "log" => fit.exp(),
        "identity" => fit,
        "sqrt" => fit * fit,
        "inverse" => 1.0 / fit,
        "logit" => 1.0 / (1.0 + (-fit).exp()),
        "probit" => xsf::ndtr(fit),
        "cloglog" => 1.0 - (-fit.exp()).exp(),
        power => power.parse().map(|power: f64| (1.0 + power * fit).powf(1.0 / power)).unwrap(),
    }
}

struct Reference {
    coefficients: Vec<f64>,
    /// At a dispersion of 1.
    errors: Vec<f64>,
    means: Vec<f64>,
    deviance: f64,
    pearson: f64,
}

/// Half steps of reweighted least squares from the same fit in every row. `alpha` is a negative binomial's 1/θ.
fn reference(matrix: &DMatrix<f64>, y: &[f64], weights: &[f64], (family, alpha): (&str, f64), link: &str) -> Reference {
    let variance = |mean: f64| match family {
        "gamma" => mean * mean,
        "binomial" => mean * (1.0 - mean),
        _ => mean + alpha * mean * mean,
    };
    let average = y.iter().sum::<f64>() / y.len() as f64;
    let start = match link {
        "log" => average.ln(),
        "identity" => average,
        "sqrt" => average.sqrt(),
        "inverse" => 1.0 / average,
        other => other.parse().map_or(0.0, |power| box_cox(average, power)),
    };
    let (mut coefficients, mut means, mut working) = (DVector::zeros(matrix.ncols()), Vec::new(), Vec::new());
    coefficients[0] = start;
    for _ in 0..90 {
        let fits = matrix * &coefficients;
        let step = 1e-5 * if link == "inverse" { start } else { 1.0 };
        let slopes = fits.map(|fit| (mean_at(link, fit + step) - mean_at(link, fit - step)) / (2.0 * step));
        means = fits.iter().map(|&fit| mean_at(link, fit)).collect();
        working = (0..y.len()).map(|row| weights[row] * slopes[row].powi(2) / variance(means[row])).collect();
        let residuals: Vec<_> = (0..y.len()).map(|row| (y[row] - means[row]) / slopes[row]).collect();
        coefficients += 0.5 * DVector::from_vec(least_squares(matrix, &residuals, &working).0);
    }
    let log_ratio = |a: f64, b: f64| if a > 0.0 { a * (a / b).ln() } else { 0.0 };
    let deviance = |y: f64, mean: f64| match family {
        "gamma" => y / mean - 1.0 - (y / mean).ln(),
        "binomial" => log_ratio(y, mean) + log_ratio(1.0 - y, 1.0 - mean),
        "negbin" => log_ratio(y, mean) - log_ratio(y + 1.0 / alpha, mean + 1.0 / alpha),
        _ => log_ratio(y, mean) - y + mean,
    };
    let total =
        |term: &dyn Fn(f64, f64) -> f64| (0..y.len()).map(|row| weights[row] * term(y[row], means[row])).sum::<f64>();
    let information = matrix.transpose() * DMatrix::from_diagonal(&DVector::from_vec(working)) * matrix;
    Reference {
        coefficients: coefficients.as_slice().to_vec(),
        errors: information.try_inverse().unwrap().diagonal().iter().map(|variance| variance.sqrt()).collect(),
        deviance: 2.0 * total(&deviance),
        pearson: total(&|y, mean| (y - mean).powi(2) / variance(mean)),
        means,
    }
}

fn negbin_likelihood(y: &[f64], means: &[f64], weights: &[f64], theta: f64) -> f64 {
    let own = |row: usize| {
        let (y, share) = (y[row], means[row] / (means[row] + theta));
        xsf::gammaln(y + theta) - xsf::gammaln(theta) - xsf::gammaln(y + 1.0)
            + y * share.ln()
            + theta * (1.0 - share).ln()
    };
    (0..y.len()).map(|row| weights[row] * own(row)).sum()
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn every_family_and_link_agrees_with_the_reference(seed: u64) {
        let positive = ["log", "identity", "sqrt", "inverse", "0.3"];
        let pairs = ["poisson", "negbin", "gamma"].into_iter().flat_map(|family| positive.map(|link| (family, link)));
        for (family, link) in pairs.chain(["logit", "probit", "cloglog"].map(|link| ("binomial", link))) {
            let problem = drawn(family, seed, 80);
            let (trials, size) =
                if family == "binomial" { (format!(", {TRIALS}"), TRIALS) } else { (String::new(), 1.0) };
            let formula = format!("{family}(y{trials}, link={link}) ~ x + z + factor(g)");
            let fit =
                Model::fit(&formula, &problem.table().data(), &weighted()).unwrap().summary().unwrap().one().unwrap();
            let own = fit.fit.generalised.unwrap();
            let [y, weights] = [(&problem.y, 1.0 / size), (&problem.w, size)]
                .map(|(values, factor)| values.iter().map(|value| value * factor).collect::<Vec<_>>());
            let want = reference(&problem.matrix(), &y, &weights, (family, own.theta.map_or(0.0, f64::recip)), link);
            assert_close(own.deviance, want.deviance, 1e-9);
            assert_close(own.dispersion, want.pearson / 75.0, 1e-6);
            let scale = if family == "gamma" { (want.pearson / 75.0).sqrt() } else { 1.0 };
            for (column, coefficient) in fit.coefficients.iter().enumerate() {
                assert_close(coefficient.std_error, scale * want.errors[column], 1e-6);
                assert!(
                    (coefficient.estimate.unwrap() - want.coefficients[column]).abs() < 1e-5 * want.errors[column],
                    "{formula}"
                );
            }
            if let Some(theta) = own.theta {
                let at = |factor: f64| negbin_likelihood(&y, &want.means, &weights, factor * theta);
                assert_close(fit.fit.log_likelihood, at(1.0), 1e-10);
                assert!(at(0.999).max(at(1.001)) < at(1.0), "{formula}");
            }
        }
    }

    #[test]
    fn the_power_of_a_link_has_the_least_deviance_and_its_interval_follows_the_profile(seed: u64) {
        let problem = drawn("poisson", seed, 200);
        let lambda = fit("poisson(y, link=\"boxcox\") ~ x + z + factor(g)", &problem.table()).lambda.unwrap();
        let at = |power: f64| {
            reference(&problem.matrix(), &problem.y, &[1.0; 200], ("poisson", 0.0), &power.to_string()).deviance
        };
        let least = at(lambda.estimate);
        assert!(least < at(lambda.estimate - 1e-3).min(at(lambda.estimate + 1e-3)));
        lambda.ci_chi2.into_iter().for_each(|end| assert_close(at(end.unwrap()) - least, 3.841_459, 1e-4));
    }
}

#[test]
fn many_rows_give_the_fit_of_their_table_of_frequencies() {
    let mut random = Random(5);
    let x = random.column(60_000, |_, row| (row % 4) as f64);
    let y = random.column(x.len(), |random, row| {
        let frailty = gamma(random, 3);
        poisson(random, (0.2 * x[row]).exp() * frailty).min(9.0)
    });
    let (cells, mut counts) = ((0..40).map(f64::from), vec![0.0; 40]);
    x.iter().zip(&y).for_each(|(x, y)| counts[(10.0 * x + y) as usize] += 1.0);
    let (xs, ys): (Vec<_>, Vec<_>) = cells.map(|cell| ((cell / 10.0).floor(), cell % 10.0)).unzip();
    let table = Table::new().numbers("x", &xs).numbers("y", &ys).numbers("w", &counts);
    let whole = fit("negbin(y) ~ x", &Table::new().numbers("x", &x).numbers("y", &y));
    let brief = Model::fit("negbin(y) ~ x", &table.data(), &weighted()).unwrap().summary().unwrap().one().unwrap();
    assert_close(whole.fit.log_likelihood, brief.fit.log_likelihood, 1e-10);
    assert_close(whole.fit.generalised.unwrap().theta, brief.fit.generalised.unwrap().theta, 1e-4);
    assert_close(estimates(&whole)[1], estimates(&brief)[1], 1e-7);
}

#[test]
fn a_level_of_zeros_has_no_coefficient_and_leaves_the_others_their_limits() {
    let mut problem = drawn("poisson", 3, 60);
    (0..60).filter(|row| row % 3 == 2).for_each(|row| problem.y[row] = 0.0);
    let rest = problem.rows(&(0..60).filter(|row| row % 3 != 2).collect::<Vec<_>>());
    for response in ["poisson(y)", "negbin(y)", "binomial(y, 100, link=\"probit\")"] {
        let formula = format!("{response} ~ x + factor(g)");
        let (with, without) = (fit(&formula, &problem.table()), fit(&formula, &rest.table()));
        assert!(
            with.coefficients[3].estimate.is_none() && with.about.notes.iter().any(|note| note.contains("g is \"2\""))
        );
        for (own, limit) in with.coefficients.iter().zip(&without.coefficients) {
            assert_close(own.estimate, limit.estimate, 1e-6);
            assert_close(own.std_error, limit.std_error, 1e-6);
        }
    }
    let table = problem.table();
    let effects =
        model("poisson(y) ~ x + factor(g)", &table).effects(&table.data(), &Changes::default()).unwrap().one().unwrap();
    assert_eq!(effects.effects.iter().map(|effect| effect.ratio.is_some()).collect::<Vec<_>>(), [true, true, false]);
    let error = Model::fit("poisson(y) ~ x + factor(g, ref=2)", &table.data(), &Options::default()).unwrap_err();
    assert!(error.hint().unwrap().contains("ref = \"0\""), "{error}");
}

#[test]
fn what_has_no_finite_fit_is_refused_with_its_cause() {
    let problem = drawn("poisson", 4, 60);
    let refusals = [
        ("binomial(x > 3) ~ z + x", "separated by x:"),
        ("poisson(y * (x > 3), link=\"identity\") ~ x", "the edge of what its link allows"),
        ("poisson(0 * y) ~ x", "0 in every row"),
        ("gamma(y * (x > 3)) ~ x", "a positive value"),
        ("negbin(w) ~ x", "a whole count"),
        ("binomial(y, 5) ~ x", "no more successes than trials"),
        ("binomial(factor(g)) ~ x", "two levels"),
        ("poisson(y, link=\"boxcox\") ~ factor(g)", "every link gives the same fit"),
        ("poisson(y) ~ x + variance(x)", "only variance(1)"),
        ("cbind(y, w) ~ x", "binomial(y, y + w)"),
        ("logit(x > 3) ~ z", "binomial(x > 3)"),
    ];
    for (formula, cause) in refusals {
        let error = Model::fit(formula, &problem.table().data(), &Options::default()).unwrap_err();
        assert!(
            format!("{} {}", error.message(), error.hint().unwrap_or_default()).contains(cause),
            "{formula}: {error}"
        );
    }
}

#[test]
fn the_second_level_is_the_event() {
    let problem = drawn("poisson", 6, 90);
    let answers: Vec<_> = problem.y.iter().map(|&y| if y > 10.0 { "Yes" } else { "no" }).collect();
    let (by_level, by_truth) =
        (fit("binomial(a) ~ x", &problem.table().labels("a", answers)), fit("binomial(y > 10) ~ x", &problem.table()));
    assert_eq!(by_level.about.formula, "binomial(a == \"Yes\") ~ x");
    assert_eq!(estimates(&by_level), estimates(&by_truth));
}

#[test]
fn overdispersion_is_found_and_the_answers_allow_for_it() {
    let problem = drawn("negbin", 7, 2_000);
    let table = problem.table();
    let coverage = |formula: &str| {
        let written = model(formula, &table).predict(Some(&table.data()), None, &[]).unwrap().written;
        assert_eq!(written.caveats.unwrap().verdict.unwrap().variance, Verdict::Problem);
        written.accuracy.unwrap().pi_coverage.unwrap()
    };
    assert!((0.945..0.98).contains(&coverage("poisson(y) ~ x + z + factor(g)")));
    assert!(coverage("poisson(y) ~ x + z + factor(g) + variance(1)") < 0.85);
    let verdict = model("negbin(y) ~ x + z + factor(g)", &table).check(&table.data()).unwrap().one().unwrap().verdict;
    assert!(verdict.named().all(|(_, own)| own == Verdict::Ok), "{verdict:?}");
}

#[test]
fn the_interval_of_a_count_far_out_stays_near_that_of_its_mean() {
    let problem = drawn("negbin", 7, 100);
    let table = problem.table();
    let model = model("negbin(y) ~ x", &table);
    let slope = fit("negbin(y) ~ x", &table).coefficients[1].estimate.unwrap();
    for rise in [8.0, 20.0, 45.0] {
        let point = format!("x={}", rise / slope).parse().unwrap();
        let far = model.predict_at(Some(&table.data()), &[point]).unwrap().predictions.get(0).unwrap().values;
        let ([low, high], [lowest, highest]) =
            (far.mean_ci.unwrap().map(Option::unwrap), far.pi.unwrap().map(Option::unwrap));
        assert!((low / 30.0..=low).contains(&lowest) && (high..30.0 * high).contains(&highest), "{far:?}");
    }
}

#[test]
fn too_many_zeros_are_a_problem_of_shape() {
    let mut problem = drawn("poisson", 8, 400);
    problem.y.iter_mut().step_by(5).for_each(|y| *y = 0.0);
    let check = model("poisson(y) ~ x", &problem.table()).check(&problem.table().data()).unwrap().one().unwrap();
    assert!(check.verdict.normality == Verdict::Problem && check.findings[2].seen.contains("too many zeros"));
}

#[test]
fn likelihood_ratios_are_those_of_the_models_without_each_term() {
    let problem = drawn("poisson", 9, 70);
    let table = problem.table();
    let deviance = |terms: &str| fit(&format!("poisson(y) ~ {terms}"), &table).fit.generalised.unwrap().deviance;
    let tested =
        model("poisson(y) ~ x * factor(g)", &table).summary_by_likelihood(Some(&table.data()), Inference::default());
    let additive = deviance("x + factor(g)");
    let rises = [deviance("factor(g)") - additive, deviance("x") - additive, additive - deviance("x * factor(g)")];
    tested
        .unwrap()
        .one()
        .unwrap()
        .anova
        .iter()
        .zip(rises)
        .for_each(|(row, rise)| assert_close(row.generalised.unwrap().lr, rise, 1e-7));
}

#[test]
fn the_dose_that_kills_half_has_fiellers_interval() {
    let problem = drawn("binomial", 10, 40);
    let table = problem.table();
    let model = model("binomial(y, 12) ~ x + variance(1)", &table);
    let solution = model.solve(Some(&table.data()), "x", 0.5, &[]).unwrap().one().unwrap().solutions.remove(0);
    // At each end the intercept of the dose less that end is just significant.
    for (dose, statistic) in [(solution.ci[0].unwrap(), -1.959_964), (solution.ci[1].unwrap(), 1.959_964)] {
        assert_close(fit(&format!("binomial(y, 12) ~ I(x - {dose})"), &table).coefficients[0].t, statistic, 1e-6);
    }
}

#[test]
fn a_count_is_not_ranked_against_a_density() {
    let problem = drawn("poisson", 11, 30);
    let comparison = unbend::compare(&["y ~ x", "poisson(y) ~ x"], &problem.table().data(), &Options::default())
        .unwrap()
        .one()
        .unwrap();
    assert!(comparison.models.iter().all(|model| model.aic.is_none()) && comparison.tests[0].is_none());
    let squared_miss = |row: usize, formula: &str, mean: fn(f64) -> f64| {
        let others = problem.rows(&(0..30).filter(|&other| other != row).collect::<Vec<_>>());
        let coefficients = estimates(&fit(formula, &others.table()));
        (problem.y[row] - mean(coefficients[0] + coefficients[1] * problem.x[row])).powi(2) / 30.0
    };
    for (own, (mean, tolerance)) in
        comparison.models.iter().zip([(std::convert::identity as fn(f64) -> f64, 1e-10), (f64::exp, 2e-3)])
    {
        assert_close(
            own.out_of_sample.unwrap().rmse,
            (0..30).map(|row| squared_miss(row, &own.formula, mean)).sum::<f64>().sqrt(),
            tolerance,
        );
    }
}

#[test]
fn a_saved_model_gives_the_same_answers() {
    let problem = drawn("negbin", 12, 150);
    let (table, points) = (problem.table(), ["x=2".parse().unwrap()]);
    for response in
        ["poisson(y)", "poisson(y * w)", "negbin(y, link=\"boxcox\")", "gamma(y + 1, link=-0.5)", "binomial(y > 9)"]
    {
        let model = model(&format!("{response} ~ x"), &table);
        let loaded = Model::from_json(&model.to_json(Some(&table.data())).unwrap()).unwrap();
        assert_eq!(json(&loaded.summary().unwrap()), json(&model.summary().unwrap()));
        assert_eq!(json(&loaded.predict_at(None, &points).unwrap()), json(&model.predict_at(None, &points).unwrap()));
        assert_eq!(json(&loaded.check(&table.data()).unwrap()), json(&model.check(&table.data()).unwrap()));
    }
}

#[test]
fn a_row_far_against_its_fit_has_its_true_deviance_and_score() {
    for (link, far) in [("logit", 600.0), ("probit", 90.0), ("cloglog", 30.0)] {
        let mut random = Random(13);
        let mut x = random.column(60_000, |random, _| random.normal());
        let mut y = random.column(x.len(), |random, row| f64::from(random.uniform() < mean_at(link, x[row])));
        (x[7], y[7]) = (far, 0.0);
        let deviance = |b: [f64; 2]| -> f64 {
            let log_chance = |(x, y): (&f64, &f64)| match (link, b[0] + b[1] * x) {
                ("logit", fit) => y * fit - fit.exp().ln_1p(),
                ("probit", fit) => xsf::log_ndtr((2.0 * y - 1.0) * fit),
                (_, fit) if *y == 0.0 => -fit.exp(),
                (_, fit) => mean_at(link, fit).ln(),
            };
            -2.0 * x.iter().zip(&y).map(log_chance).sum::<f64>()
        };
        let fit = fit(&format!("binomial(y, link=\"{link}\") ~ x"), &Table::new().numbers("x", &x).numbers("y", &y));
        let (a, b) = (estimates(&fit)[0], estimates(&fit)[1]);
        assert_close(fit.fit.generalised.unwrap().deviance, deviance([a, b]), 1e-8);
        assert!(deviance([a, b]) < deviance([a, b - 1e-4]).min(deviance([a, b + 1e-4])), "{link}");
    }
}

#[test]
fn a_far_predictor_outside_the_sample_is_no_separation() {
    let mut random = Random(14);
    let mut x = random.column(140_000, |random, _| random.normal());
    let y = random.column(x.len(), |random, row| poisson(random, (0.5 * x[row]).exp()));
    x[70_001] = 500.0;
    let b = estimates(&fit("poisson(y) ~ x", &Table::new().numbers("x", &x).numbers("y", &y)));
    let score: f64 = x.iter().zip(&y).map(|(x, y)| x * (y - (b[0] + b[1] * x).exp())).sum();
    assert!(score.abs() < 1.0, "{score}");
}

#[test]
fn counts_of_billions_have_the_theta_of_a_gamma_shape() {
    let mut problem = drawn("gamma", 15, 300);
    problem.y.iter_mut().for_each(|y| *y = (*y * 1e9).round());
    let [counts, amounts] = ["negbin(y) ~ x", "gamma(y) ~ x"].map(|own| fit(own, &problem.table()).fit);
    assert_close(counts.generalised.unwrap().theta, amounts.generalised.unwrap().shape, 1e-6);
    assert_close(counts.log_likelihood, amounts.log_likelihood, 1e-9);
}

#[test]
fn a_total_of_successes_lies_within_its_trials() {
    let problem = drawn("binomial", 16, 30);
    let table = problem.table();
    let total = |formula: &str| model(formula, &table).total(Some(&table.data()), None).unwrap().total.unwrap();
    assert_close(total("binomial(y, 12) ~ x").estimate, problem.y.iter().sum::<f64>(), 1e-8);
    let nearly_all = total("binomial(z > -1.5) ~ 1");
    let [low, high] = nearly_all.pi.unwrap().map(Option::unwrap);
    assert!(low.fract() == 0.0 && low < nearly_all.estimate.unwrap() && high == 30.0);
    assert!(nearly_all.ci.unwrap()[1].unwrap() < 30.0);
}

#[test]
fn near_a_links_pole_the_largest_mean_keeps_a_robust_interval() {
    let (mut random, mean) = (Random(17), |x: f64| 1_000.0 / (1.0 - 0.875 * x));
    let (options, mut bounded, mut covered) = (Options { robust: Some(Robust::Hc3), ..Default::default() }, 0, 0);
    for _ in 0..60 {
        let x = random.column(40, |random, _| random.uniform());
        let y = random.column(40, |random, row| 200.0 * poisson(random, mean(x[row]) / 200.0));
        let (last, table) = (x.iter().copied().fold(0.0, f64::max), Table::new().numbers("x", &x).numbers("y", &y));
        let model = Model::fit("poisson(y, link=\"boxcox\") ~ x", &table.data(), &options).unwrap();
        let predicted = model.predict_at(Some(&table.data()), &[format!("x={last}").parse().unwrap()]).unwrap();
        if let Some([Some(low), Some(high)]) = predicted.predictions.get(0).unwrap().mean_ci {
            (bounded, covered) = (bounded + 1, covered + u32::from((low..high).contains(&mean(last))));
        }
    }
    assert!(bounded >= 55 && covered >= 48, "{bounded} are bounded, and {covered} cover the mean");
}

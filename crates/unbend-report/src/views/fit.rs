//! The view of `fit`.

use unbend::Robust;
use unbend::results::{About, AnovaRow, Fit, FitStatistics, Lambda};
use unbend::words::{count, figure, number, p_clause, range};

use super::{Invocation, LISTED_LEVELS, View, ci_name, range_and_median};
use crate::document::{Document, Part, cell, decimals, interval_cell, p_cell};

/// An interval for a power, whose open ends are the bounds of the search.
pub(crate) fn power_range(ci: unbend::Interval) -> String {
    match ci {
        [None, None] => "wider than -5 to 5".into(),
        [None, Some(high)] => format!("below -5 to {}", number(high, 3)),
        [Some(low), None] => format!("{} to above 5", number(low, 3)),
        _ => range(ci, 3),
    }
}

pub(crate) fn lambda(document: &mut Document, lambda: &Lambda, level: f64) {
    let tests = lambda
        .tests
        .iter()
        .filter_map(|test| Some(format!("λ = {}: {}", test.lambda, p_clause(test.p_value?))))
        .collect::<Vec<_>>()
        .join("; ");
    let heading = if lambda.is_of_link { "Power of the mean" } else { "Power" };
    if lambda.ci == [None; 2] && lambda.rounded.is_none() {
        document
            .heading(heading)
            .push(Part::Lines(vec![format!("λ = {}, with no interval", number(lambda.estimate, 4))]));
        return;
    }
    let spelled = |power: f64| if power == 1.0 / 3.0 { "1/3".into() } else { power.to_string() };
    let advice = match (lambda.preferred, &lambda.preferred_formula) {
        (Some(_), Some(formula)) if lambda.is_of_link => format!("A simple link to use: {formula}"),
        (Some(1.0), Some(formula)) => format!("No transformation is needed: {formula}"),
        (Some(power), Some(formula)) => {
            let nearer = lambda
                .rounded
                .filter(|&rounded| rounded != power)
                .map(|rounded| format!(" ({} fits as well, but is harder to explain)", spelled(rounded)));
            format!("A simple power to use is {}{}: {formula}", spelled(power), nearer.unwrap_or_default())
        }
        _ if (lambda.estimate - 1.0).abs() < 0.1 => {
            "No simple power lies in the interval, but one so near 1 is seldom worth a transformation.".into()
        }
        _ => "No simple power lies in the interval.".into(),
    };
    let estimate = format!(
        "λ = {}, {} {}{}",
        number(lambda.estimate, 4),
        ci_name(level),
        power_range(lambda.ci),
        if tests.is_empty() { tests } else { format!("  ({tests})") }
    );
    document.heading(heading).push(Part::Lines(vec![estimate, advice]));
}

pub(crate) fn powers(document: &mut Document, fit: &Fit) {
    if !fit.powers.is_empty() {
        let rows = fit
            .powers
            .iter()
            .map(|power| vec![power.variable.clone(), number(power.estimate, 3), power_range(power.ci)]);
        document.heading("Powers of predictors").table(&["predictor", "power", &ci_name(fit.about.level)], 1, rows);
    }
}

pub(crate) fn equations(document: &mut Document, fit: &Fit) {
    /// An equation longer than this says less than the table does.
    const READABLE: usize = 400;
    if fit.equations.first().is_some_and(|first| first.chars().count() <= READABLE) {
        document
            .heading(if fit.equations.len() > 1 { "Equations" } else { "Equation" })
            .push(Part::Lines([&fit.equations[..], &fit.curves].concat()));
    }
}

pub(crate) fn coefficients(document: &mut Document, fit: &Fit, invocation: &Invocation) {
    const MOST: usize = 120;
    let error = match &fit.about.standard_errors {
        Some(errors) => format!("{} error", errors.robust.map_or("clustered".into(), Robust::name)),
        None => "std. error".into(),
    };
    let row = |own: &unbend::results::Coefficient| {
        let estimate = own
            .estimate
            .map_or(if own.is_unbounded { "not finite" } else { "aliased" }.into(), |estimate| figure(estimate, 5));
        vec![
            own.term.clone(),
            estimate,
            cell(own.std_error, 5),
            decimals(own.t, 2),
            p_cell(own.p_value),
            interval_cell(own.ci, 5),
        ]
    };
    let terms = fit.coefficients.chunk_by(|a, b| a.factor_term.is_some() && a.factor_term == b.factor_term);
    let (crowded, listed): (Vec<_>, Vec<_>) = terms.partition(|term| term.len() > LISTED_LEVELS);
    let listed: Vec<_> = listed.into_iter().flatten().collect();
    let (shown, all) = (listed.len().min(MOST), listed.len());
    let ends = listed[..shown / 2].iter().chain(&listed[all - (shown - shown / 2)..]).copied();
    document.heading("Coefficients");
    if shown > 0 {
        document.table(
            &[
                "term",
                "estimate",
                &error,
                if fit.has_normal_statistics { "z" } else { "t" },
                "p",
                &ci_name(fit.about.level),
            ],
            1,
            ends.map(row),
        );
    }
    for term in &crowded {
        let name = term[0].factor_term.and_then(|term| fit.anova.get(term)).map_or("", |row| &row.term);
        let range =
            range_and_median(term.iter().map(|own| (own.estimate, own.term.as_str()))).unwrap_or("all aliased".into());
        document.paragraph(format!("{name} has {} coefficients, {range}.", count(term.len() as u64)));
    }
    if shown < fit.coefficients.len() {
        let which = if shown < all { "The table has the first and the last of" } else { "There are" };
        document.aside(
            invocation.interface.worded(&format!(
                "{which} {} coefficients; --json has them all.",
                count(fit.coefficients.len() as u64)
            )),
        );
    }
}

pub(crate) fn variance(document: &mut Document, fit: &Fit) {
    let Some(variance) = &fit.variance else { return };
    let verdict = variance.p_value.map_or(String::new(), |p| {
        format!(
            ", {}: {}",
            p_clause(p),
            if p < 0.05 { "the spread is unequal" } else { "no clear sign that it is unequal" }
        )
    });
    let test = format!("Against a constant spread, LR = {} on {} df{verdict}.", number(variance.lr, 4), variance.df);
    document.heading("Spread").push(Part::Bullets([&variance.sentences[..], &[test]].concat()));
    if variance.coefficients.len() <= LISTED_LEVELS + 1 {
        let rows = variance
            .coefficients
            .iter()
            .map(|own| vec![own.term.clone(), cell(own.estimate, 5), cell(own.std_error, 5)]);
        document.table(&["term of ln σ²", "estimate", "std. error"], 1, rows);
    }
}

fn has_likelihood_ratios(fit: &Fit) -> bool {
    fit.anova.iter().any(|row| row.generalised.is_some_and(|tests| tests.lr.is_some()))
}

/// The tests of a generalised model's terms.
fn analysis_of_deviance(document: &mut Document, fit: &Fit) {
    let (method, name, statistic): (_, _, fn(&AnovaRow) -> Option<f64>) = match () {
        _ if has_likelihood_ratios(fit) => ("likelihood ratios", "χ²", |row| row.generalised?.lr),
        _ if fit.has_normal_statistics => ("Wald tests", "χ²", |row| row.generalised?.wald),
        _ => ("Wald tests", "F", |row| row.f),
    };
    let rows = fit
        .anova
        .iter()
        .take(120)
        .map(|row| vec![row.term.clone(), row.df.to_string(), decimals(statistic(row), 2), p_cell(row.p_value)]);
    document.heading(format!("Terms, type {:?}, by {method}", fit.anova_type)).table(
        &["term", "df", name, "p"],
        1,
        rows,
    );
}

pub(crate) fn anova(document: &mut Document, fit: &Fit) {
    if fit.family.is_some() {
        return analysis_of_deviance(document, fit);
    }
    let squares =
        |sum: Option<f64>, df: f64| [cell(sum, 5), cell(sum.map(|sum| sum / df).filter(|mean| mean.is_finite()), 5)];
    let rows = fit.anova.iter().take(120).map(|row| {
        [
            [row.term.clone(), row.df.to_string()],
            squares(row.sum_sq, row.df as f64),
            [decimals(row.f, 2), p_cell(row.p_value)],
        ]
        .concat()
    });
    let heading = format!("ANOVA, type {:?}", fit.anova_type);
    if let Some(errors) = &fit.about.standard_errors {
        let df = errors.df.map_or(String::new(), |df| format!(" on {} df", count(df as u64)));
        document.heading(format!("{heading}, by Wald tests{df}")).table(
            &["term", "df", "F", "p"],
            1,
            rows.map(|row| [&row[..2], &row[4..]].concat()),
        );
        return;
    }
    let df = fit.fit.df_residual;
    let residuals =
        [["residuals".into(), df.to_string()], squares(fit.fit.sse, df as f64), Default::default()].concat();
    document.heading(heading).table(
        &["term", "df", "sum of squares", "mean square", "F", "p"],
        1,
        rows.chain([residuals]),
    );
}

/// The lines on how well a generalised model fits.
fn deviances(whole @ Fit { fit, .. }: &Fit) -> Option<Vec<String>> {
    let (own, df) = (fit.generalised?, count(fit.df_residual));
    let parameter = [("θ", own.theta), ("shape", own.shape)]
        .into_iter()
        .find_map(|(name, value)| Some(format!("; {name} = {}", number(value?, 4))));
    Some(vec![
        format!("Family {}, link {}{}", whole.family?, whole.link?, parameter.unwrap_or_default()),
        format!(
            "Deviance {} on {df} df, against {} without the terms; dispersion {}",
            number(own.deviance, 5),
            cell(own.null_deviance, 5),
            cell(own.dispersion, 4)
        ),
    ])
}

fn sums_of_squares(fit: &FitStatistics) -> String {
    let digits = 4 + fit
        .r_squared
        .filter(|&share| share < 1.0)
        .map_or(0, |share| (-(1.0 - share).log10() - 2.0).clamp(0.0, 8.0) as usize);
    let overall =
        fit.f.zip(fit.p_value).map(|(f, p)| format!("; F = {}, {}", number(f, 4), p_clause(p))).unwrap_or_default();
    format!(
        "R² = {} (adjusted {}); σ = {} on {} df{overall}",
        cell(fit.r_squared, digits),
        cell(fit.adj_r_squared, digits),
        cell(fit.sigma, 4),
        count(fit.df_residual)
    )
}

pub(crate) fn quality(document: &mut Document, whole @ Fit { fit, .. }: &Fit) {
    let lines = deviances(whole).unwrap_or_else(|| vec![sums_of_squares(fit)]);
    let likelihood = fit.log_likelihood.map(|value| {
        format!(
            "In the original units: log-likelihood {value:.2}, AIC {}, BIC {}",
            decimals(fit.aic, 2),
            decimals(fit.bic, 2)
        )
    });
    document.heading("Fit").push(Part::Lines(lines.into_iter().chain(likelihood).collect()));
}

impl View for Fit {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, invocation: &Invocation) {
        self.lambda.iter().for_each(|own| lambda(document, own, self.about.level));
        powers(document, self);
        equations(document, self);
        coefficients(document, self, invocation);
        variance(document, self);
        // Where every term is one column, the default table only repeats the t tests.
        if self.anova.iter().any(|row| row.df > 1 || row.term.contains(':'))
            || self.anova_type != unbend::AnovaType::II
            || has_likelihood_ratios(self)
        {
            anova(document, self);
        }
        quality(document, self);
    }

    fn digest(&self) -> Vec<(String, String)> {
        let lambda = self.lambda.as_ref().map(|lambda| ("λ".to_owned(), decimals(Some(lambda.estimate), 3)));
        let coefficients = self.coefficients.iter().map(|own| (own.term.clone(), cell(own.estimate, 4)));
        let quality = match self.fit.generalised {
            Some(own) => [("deviance".into(), number(own.deviance, 4)), ("dispersion".into(), cell(own.dispersion, 3))],
            None => [("R²".into(), decimals(self.fit.r_squared, 3)), ("σ".into(), cell(self.fit.sigma, 4))],
        };
        lambda.into_iter().chain(quality).chain(coefficients).collect()
    }
}

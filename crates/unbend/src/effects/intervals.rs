//! The answer to `effects`: each effect with its interval.
//!
//! At a given λ the interval is the delta method's, which is the t interval where the effect or its logarithm is linear
//! in the coefficients. Over λ it is the union that predictions use, worked out on a sample of the rows.

use serde::Serialize;

use super::averaging::{Average, EffectSums};
use super::changes::Step;
use super::sentences;
use crate::data::Block;
use crate::inference::About;
use crate::model::{Regression, Scorer};
use crate::numeric::{Dd, Real, finite};
use crate::predict::{Band, furthest, widened};
use crate::{Interval, Result, words};

/// What changes in the predictors go with in the response.
#[derive(Clone, Debug, Serialize)]
pub struct Effects {
    /// The formula, the rows and the notes.
    #[serde(flatten)]
    pub about: About,
    /// One for each change at each point.
    pub effects: Vec<Effect>,
}

/// What one change goes with in the median response, in the original units.
#[derive(Clone, Debug, Serialize)]
pub struct Effect {
    /// The predictor that changes.
    pub variable: String,
    /// How it changes: "+10", "×2" or "b vs a".
    pub change: String,
    /// The values that other predictors are held at, if any.
    pub at: Option<String>,
    /// The change in the median, averaged over the rows.
    pub difference: Option<f64>,
    /// Its interval.
    pub difference_ci: Option<Interval>,
    /// The geometric mean of the rows' ratios of medians, if those are all positive.
    pub ratio: Option<f64>,
    /// Its interval.
    pub ratio_ci: Option<Interval>,
    /// The same in words.
    pub sentence: String,
}

/// For each effect its mean difference and then its mean log-ratio, and their standard errors in units of σ.
fn means(regression: &Regression, sums: &[EffectSums]) -> (Vec<f64>, Vec<f64>) {
    let totals = sums.iter().flat_map(|sums| sums.totals.iter().map(|total| (total, sums.rows as f64)));
    totals
        .map(|(total, rows)| {
            (
                total.value / rows,
                regression.solver.explained(&Dd::lift((&total.gradient[..]).into())).max(0.0).sqrt() / rows,
            )
        })
        .unzip()
}

/// Whether the change moves the aliased columns only as the columns that they depend on move.
fn is_estimable(regression: &Regression, sums: &EffectSums) -> bool {
    let gradient = &sums.totals[0].gradient;
    regression.solver.aliases().iter().all(|alias| {
        let terms = alias.combination.iter().map(|&(column, multiplier)| multiplier * gradient[column]);
        let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        (gradient[alias.column] - sum).abs()
            <= 1e-6 * (size + gradient[alias.column].abs())
                + 1e-12 * gradient.iter().map(|entry| entry.abs()).sum::<f64>()
    })
}

/// `sums` are those of `average` over all the rows, and `sample` holds some or all of them.
pub fn effects(
    regression: &Regression,
    average: &Average,
    sums: &[EffectSums],
    sample: &Block<'_>,
    mut about: About,
) -> Result<Effects> {
    let band = Band::new(regression, about.level);
    let steps = || average.settings.iter().flat_map(|setting| setting.steps.iter().map(move |step| (setting, step)));
    let in_full = Average { abridged: false, ..average.clone() };
    let (sampled, mut sums) = (sample.fold(&in_full)?, sums.to_vec());
    for (((setting, (input, step)), sums), sampled) in steps().zip(&mut sums).zip(&sampled) {
        if average.is_abridged(setting, *input, step) {
            sums.take_gradients(sampled);
        }
    }
    let (values, errors) = means(regression, &sums);
    let mut reaches = [-1.0, 1.0].map(|side| errors.iter().map(|error| side * band.radius * error).collect::<Vec<_>>());
    if band.nodes.len() > 1 || !band.neighbours.is_empty() {
        let on_sample = |scorer: Scorer| {
            Ok::<_, crate::Error>(means(regression, &sample.fold(&Average { scorer, ..in_full.clone() })?))
        };
        let (centres, sample_errors) = means(regression, &sampled);
        let nodes = band
            .nodes
            .iter()
            .map(|(estimate, _)| on_sample(Scorer { estimate: estimate.clone(), ..average.scorer.clone() }));
        let nodes = nodes.collect::<Result<Vec<_>>>()?;
        let neighbours =
            band.neighbours.iter().map(|scorer| Ok(on_sample(scorer.clone())?.0)).collect::<Result<Vec<_>>>()?;
        for (reaches, side) in reaches.iter_mut().zip([-1.0, 1.0]) {
            let ends = nodes.iter().zip(&band.nodes).map(|((values, errors), (_, radius))| {
                // The standard errors of the whole data are known, so the sample only says how they vary with λ.
                let end = |index: usize| {
                    values[index] + reaches[index] * (radius / band.radius) * (errors[index] / sample_errors[index])
                };
                (0..values.len()).map(end).map(|end| if end.is_nan() { -side * f64::INFINITY } else { end }).collect()
            });
            let ends = widened(&centres, furthest(&ends.collect::<Vec<_>>(), side), &neighbours, side);
            for ((reach, end), centre) in reaches.iter_mut().zip(ends).zip(&centres) {
                *reach = side * (side * *reach).max(side * (end - centre));
            }
        }
    }
    let mut effects = Vec::new();
    for (index, ((setting, (input, step)), sums)) in steps().zip(&sums).enumerate() {
        let estimable = is_estimable(regression, sums);
        let measure = |index: usize, back: fn(f64) -> f64| {
            let value = finite(values[index]).filter(|_| estimable).and_then(|value| finite(back(value)));
            (value, value.map(|_| [0, 1].map(|side| finite(back(values[index] + reaches[side][index])))))
        };
        let ((difference, difference_ci), (ratio, ratio_ci)) =
            (measure(2 * index, |value| value), measure(2 * index + 1, f64::exp));
        let variable = crate::formula::unquoted(&regression.design.input_names[*input]);
        let change = match step {
            Step::Plus(by) => format!("{}{}", if *by < 0.0 { "" } else { "+" }, words::number(*by, 6)),
            Step::Times(by) => format!("×{}", words::number(*by, 6)),
            Step::Levels([(from, _), (to, _)]) => format!("{to} vs {from}"),
        };
        if estimable && sums.rows < regression.totals.rows {
            let left_out = words::counted(regression.totals.rows - sums.rows, "row");
            about.notes.push(format!("The effect of {variable} {change} leaves out {left_out} where the median is undefined or infinite before or after it."));
        }
        let at = Some(setting.label.clone()).filter(|label| !label.is_empty());
        let mut effect =
            Effect { variable, change, at, difference, difference_ci, ratio, ratio_ci, sentence: String::new() };
        effect.sentence = sentences::sentence(regression, setting, (*input, step), &effect, about.level, estimable);
        effects.push(effect);
    }
    about.notes.push(
        if effects.is_empty() {
            "The model has no predictor that could change."
        } else {
            "These are associations in the data, with the other predictors held fixed. They need not be causes."
        }
        .into(),
    );
    Ok(Effects { about, effects })
}

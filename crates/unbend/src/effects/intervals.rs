//! The answer to `effects`: each effect with its interval.
//!
//! With fixed powers the interval is the delta method's, which is the t interval where the effect or its logarithm is
//! linear in the coefficients.

use serde::Serialize;

use super::averaging::{Average, EffectSums};
use super::changes::Step;
use super::sentences;
use super::spread::{Means, Spread, means};
use crate::data::Block;
use crate::inference::About;
use crate::model::Regression;
use crate::numeric::finite;
use crate::predict::Band;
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
    let (in_full, mut sums) = (average.in_full(), sums.to_vec());
    let sampled = sample.fold(&in_full)?;
    for ((sums, sampled), shift) in sums.iter_mut().zip(&sampled).zip(&average.shifts) {
        if average.abridged && shift.is_some() {
            sums.take_gradients(sampled);
        }
    }
    let band = Band::new(regression, about.level, 6);
    let Means { values, errors } = means(regression, &sums);
    let mut reaches = [-1.0, 1.0].map(|side| errors.iter().map(|error| side * band.radius * error).collect::<Vec<_>>());
    if band.nodes.len() > 1 || !band.neighbours.is_empty() {
        Spread { regression, average: &in_full, sample, sampled: &sampled }.widen(&band, &mut reaches)?;
    }
    let mut effects = Vec::new();
    for (index, ((setting, (input, step)), sums)) in average.steps().zip(&sums).enumerate() {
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
            about.notes.push(format!(
                "The effect of {variable} {change} leaves out {left_out} where the median is undefined or infinite \
                 before or after it."
            ));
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

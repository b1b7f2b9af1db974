//! Each effect with its interval.
//!
//! With fixed powers the interval is the delta method's, which is the t interval where the effect or its logarithm is
//! linear in the coefficients.

use super::averaging::{Averages, Change};
use super::changes::Move;
use super::powers::{Plausible, means};
use super::{Effect, Effects, sentences};
use crate::data::Block;
use crate::fit::Regression;
use crate::inference::About;
use crate::numeric::{Extent, finite};
use crate::predict::Caveats;
use crate::{Result, words};

/// What was found of one change.
pub struct Measured<'a> {
    pub change: &'a Change,
    /// How many rows it is defined for.
    pub rows: u64,
    pub is_estimable: bool,
    /// Its difference and the logarithm of its ratio.
    pub measures: [Measure; 2],
}

pub struct Measure {
    pub value: f64,
    /// What to add to the value for each end of its interval.
    pub reaches: [f64; 2],
    /// That of the rows' own values.
    pub range: Extent,
}

/// The changes in the median. `sums` are the states of the folds of `fits`, and `held` is all the rows if they are few.
pub fn of_medians<'a>(
    regression: &Regression,
    fits: &'a Plausible,
    sums: &[Averages],
    held: Option<&Block<'_>>,
) -> Result<Vec<Measured<'a>>> {
    let values = means(&sums[0]);
    let half_widths = sums[0].effects.iter().flat_map(|sums| {
        sums.totals.each_ref().map(|total| {
            let variance = total.variance(regression);
            fits.band.radius * variance.clamp(0.0, f64::INFINITY).sqrt() / sums.rows as f64
        })
    });
    let half_widths: Vec<_> = half_widths.collect();
    let mut reaches = [half_widths.iter().map(|half| -half).collect(), half_widths];
    fits.widen(regression, sums, held, &mut reaches)?;
    let measured =
        fits.folds[0].changes.iter().zip(&sums[0].effects).enumerate().map(|(index, (change, sums))| Measured {
            change,
            rows: sums.rows,
            is_estimable: regression.can_estimate(&sums.totals[0].gradient),
            measures: [0, 1].map(|measure| Measure {
                value: values[2 * index + measure],
                reaches: [0, 1].map(|side| reaches[side][2 * index + measure]),
                range: sums.totals[measure].range,
            }),
        });
    Ok(measured.collect())
}

pub fn effects(regression: &Regression, measured: Vec<Measured<'_>>, mut about: About, caveats: Caveats) -> Effects {
    let mut effects = Vec::new();
    for Measured { change: Change { setting, input, step, .. }, rows, is_estimable, measures } in measured {
        let shown = |&Measure { value, reaches, range }: &Measure, back: fn(f64) -> f64| {
            let estimate = finite(value).filter(|_| is_estimable).and_then(|value| finite(back(value)));
            let interval = |ends: [f64; 2]| estimate.map(|_| ends.map(|end| finite(back(end))));
            let has_errors = regression.sandwich.is_none() || !regression.error_df().is_nan();
            (
                estimate,
                interval(reaches.map(|reach| value + reach)).filter(|_| has_errors),
                interval([range.low, range.high]),
            )
        };
        let (difference, difference_ci, difference_range) = shown(&measures[0], |value| value);
        let (ratio, ratio_ci, ratio_range) = shown(&measures[1], f64::exp);
        let variable = regression.design.input_names[*input].spoken();
        let change = match step {
            Move::Plus(by) => format!("{}{}", if *by < 0.0 { "" } else { "+" }, words::number(*by, 6)),
            Move::Times(by) => format!("×{}", words::number(*by, 6)),
            Move::Levels([(from, _), (to, _)]) => format!("{to} vs {from}"),
        };
        if is_estimable && rows < regression.totals.rows {
            let left_out = words::counted(regression.totals.rows - rows, "row");
            about.notes.push(format!(
                "The effect of {variable} {change} leaves out {left_out} where the {} is undefined or infinite before \
                 or after it.",
                about.centre
            ));
        }
        let at = Some(setting.label.clone()).filter(|label| !label.is_empty());
        let mut effect = Effect {
            between_levels: matches!(step, Move::Levels(_)),
            variable,
            change,
            at,
            difference,
            difference_ci,
            difference_range,
            ratio,
            ratio_ci,
            ratio_range,
            sentence: String::new(),
        };
        effect.sentence = sentences::sentence(regression, (*input, step), &effect, &about, is_estimable);
        effects.push(effect);
    }
    about.notes.extend(sentences::units_note(regression).filter(|_| !effects.is_empty()));
    about.notes.push(
        if effects.is_empty() {
            "The model has no predictor that could change."
        } else {
            "These are associations in the data, with the other predictors held fixed. They need not be causes."
        }
        .into(),
    );
    Effects { about, caveats, effects }
}

//! Each effect with its interval.
//!
//! With fixed powers the interval is the delta method's, which is the t interval where the effect or its logarithm is
//! linear in the coefficients.

use super::averaging::{Averages, Change};
use super::changes::Move;
use super::spread::{Spread, means};
use super::{Effect, Effects, sentences};
use crate::data::Block;
use crate::fit::Regression;
use crate::inference::About;
use crate::numeric::{Dd, Real, finite};
use crate::{Result, words};

/// `sums` are the states of the folds of `spread`, and `held` is all the rows if they are few.
pub fn effects(
    regression: &Regression,
    spread: &Spread,
    sums: &[Averages],
    held: Option<&Block<'_>>,
    mut about: About,
) -> Result<Effects> {
    let values = means(&sums[0]);
    let half_widths = sums[0].effects.iter().flat_map(|sums| {
        sums.totals.each_ref().map(|total| {
            let variance = regression.variance_of(&Dd::widen((&total.gradient[..]).into()));
            spread.band.radius * variance.clamp(0.0, f64::INFINITY).sqrt() / sums.rows as f64
        })
    });
    let half_widths: Vec<_> = half_widths.collect();
    let mut reaches = [half_widths.iter().map(|half| -half).collect(), half_widths];
    spread.widen(regression, sums, held, &mut reaches)?;

    let mut effects = Vec::new();
    for (index, (Change { setting, input, step, .. }, sums)) in
        spread.folds[0].changes.iter().zip(&sums[0].effects).enumerate()
    {
        let estimable = regression.can_estimate(&sums.totals[0].gradient);
        let measure = |measure: usize, back: fn(f64) -> f64| {
            let (index, range) = (2 * index + measure, sums.totals[measure].range);
            let value = finite(values[index]).filter(|_| estimable).and_then(|value| finite(back(value)));
            let interval = |ends: [f64; 2]| value.map(|_| ends.map(|end| finite(back(end))));
            (
                value,
                interval([0, 1].map(|side| values[index] + reaches[side][index]))
                    .filter(|_| regression.sandwich.is_none() || spread.band.radius.is_finite()),
                interval([range.low, range.high]),
            )
        };
        let (difference, difference_ci, difference_range) = measure(0, |value| value);
        let (ratio, ratio_ci, ratio_range) = measure(1, f64::exp);
        let variable = regression.design.input_names[*input].spoken();
        let change = match step {
            Move::Plus(by) => format!("{}{}", if *by < 0.0 { "" } else { "+" }, words::number(*by, 6)),
            Move::Times(by) => format!("×{}", words::number(*by, 6)),
            Move::Levels([(from, _), (to, _)]) => format!("{to} vs {from}"),
        };
        if estimable && sums.rows < regression.totals.rows {
            let left_out = words::counted(regression.totals.rows - sums.rows, "row");
            about.notes.push(format!(
                "The effect of {variable} {change} leaves out {left_out} where the {} is undefined or infinite before or after it.", about.centre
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
        effect.sentence = sentences::sentence(regression, (*input, step), &effect, &about, estimable);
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

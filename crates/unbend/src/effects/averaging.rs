//! The fold that averages each change's effect over the rows.

use serde::{Deserialize, Serialize};

use super::changes::{Setting, Step, is_uniform};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::Inverse;
use crate::model::Scorer;
use crate::numeric::elementary::ln_1p;
use crate::numeric::kernels::{add_scaled, add_to, all_finite, defined, each, map, sum, zip};

#[derive(Clone, Serialize, Deserialize)]
pub struct Average {
    pub scorer: Scorer,
    pub inverse: Inverse,
    pub settings: Vec<Setting>,
    /// Whether a change that moves every fit alike is summed without its derivatives, which a sample then gives.
    pub abridged: bool,
}

/// A sum over the rows, and its derivatives by the coefficients.
#[derive(Clone, Serialize, Deserialize)]
pub struct Total {
    pub value: f64,
    pub gradient: Vec<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct EffectSums {
    /// The rows whose medians are finite before and after the change.
    pub rows: u64,
    /// Of the medians' differences, and of the logarithms of their ratios.
    pub totals: [Total; 2],
}

impl EffectSums {
    /// Takes the derivatives from a sample's sums, in proportion to the effects.
    pub fn take_gradients(&mut self, sampled: &Self) {
        for (total, sampled_total) in self.totals.iter_mut().zip(&sampled.totals) {
            let scale = Some(total.value / sampled_total.value).filter(|scale| scale.is_normal() && *scale > 0.0);
            let scale = scale.unwrap_or(self.rows as f64 / sampled.rows as f64);
            total.gradient = map(&sampled_total.gradient, |slope| slope * scale);
        }
    }
}

/// The medians of some rows, and the derivatives of their sum and of their logarithms' sum.
struct Medians {
    fits: Vec<f64>,
    values: Vec<f64>,
    gradients: [Vec<f64>; 2],
}

impl Average {
    /// Each change with its setting, in the order of the fold's sums.
    pub fn steps(&self) -> impl Iterator<Item = (&Setting, &(usize, Step))> {
        self.settings.iter().flat_map(|setting| setting.steps.iter().map(move |step| (setting, step)))
    }

    pub fn is_abridged(&self, setting: &Setting, input: usize, step: &Step) -> bool {
        self.abridged && is_uniform(&self.scorer.design, setting, input, step)
    }

    fn medians(&self, block: &Block<'_>) -> Result<Medians> {
        let Scorer { design, estimate, .. } = &self.scorer;
        let projected = self.scorer.project(block, &[estimate], false)?;
        let fits = defined(&projected.fits[0]);
        let bases = estimate.scale.invert(&fits);
        let mut slopes = estimate.scale.inverse_slopes(&bases, &fits);
        let values = self.inverse.apply(bases);
        if let Some(slope) = design.response.slope.as_ref().filter(|_| design.response.has_fixed_part()) {
            slopes =
                zip(
                    &slopes,
                    &slope.at(&values, &design.constants),
                    |outer, inner| if inner == 0.0 { 0.0 } else { outer / inner },
                );
        }
        let gradients = [&slopes, &zip(&slopes, &values, |slope, value| slope / value)].map(|slopes| {
            let mut gradient = vec![0.0; self.scorer.layout.width];
            projected.coded.add_transposed(slopes, &mut gradient);
            gradient
        });
        Ok(Medians { fits, values, gradients })
    }

    /// Adds the effect of going from the first block, whose medians are `before`, to the second, where both are defined.
    fn add_pair(&self, sums: &mut EffectSums, blocks: [&Block<'_>; 2], before: &Medians, uniform: bool) -> Result<()> {
        let after = match uniform {
            true => {
                let shift = self.medians(&blocks[1].slice(0..1))?.fits[0] - before.fits[0];
                let values =
                    self.inverse.apply(self.scorer.estimate.scale.invert(&map(&before.fits, |fit| fit + shift)));
                Medians { fits: Vec::new(), values, gradients: Default::default() }
            }
            false => self.medians(blocks[1])?,
        };
        let differences = zip(&after.values, &before.values, |after, before| after - before);
        if !all_finite(&differences) {
            let defined = blocks.map(|block| block.filter(|row| differences[row].is_finite()));
            return if defined[0].len() == 0 {
                Ok(())
            } else {
                self.add_pair(sums, [&defined[0], &defined[1]], &self.medians(&defined[0])?, uniform)
            };
        }
        let log_ratios = log_ratios(&differences, &before.values);
        sums.rows += differences.len() as u64;
        for (((total, values), gradient), earlier) in
            sums.totals.iter_mut().zip([differences, log_ratios]).zip(after.gradients).zip(&before.gradients)
        {
            total.value += sum(&values);
            add_to(&mut total.gradient, &gradient);
            add_scaled(&mut total.gradient, -1.0, earlier);
        }
        Ok(())
    }
}

pub fn log_ratios(differences: &[f64], before: &[f64]) -> Vec<f64> {
    each!(differences, before, |difference, before| if before > 0.0 { ln_1p(difference / before) } else { f64::NAN })
}

impl Fold for Average {
    type State = Vec<EffectSums>;

    fn name() -> String {
        "average".into()
    }

    fn start(&self) -> Self::State {
        let total = Total { value: 0.0, gradient: vec![0.0; self.scorer.layout.width] };
        vec![
            EffectSums { rows: 0, totals: [total.clone(), total] };
            self.settings.iter().map(|setting| setting.steps.len()).sum()
        ]
    }

    fn add(&self, state: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let mut state = state.iter_mut();
        for setting in &self.settings {
            let held = setting.applied_to(block);
            let observed = self.medians(&held)?;
            for ((input, step), sums) in setting.steps.iter().zip(&mut state) {
                let [from, to] = step.sides(&held, *input);
                let own = matches!(step, Step::Levels(_)).then(|| self.medians(&from)).transpose()?;
                let uniform = self.is_abridged(setting, *input, step);
                self.add_pair(sums, [&from, &to], own.as_ref().unwrap_or(&observed), uniform)?;
            }
        }
        Ok(())
    }

    fn merge(&self, state: &mut Self::State, later: Self::State) -> Result<()> {
        for (sums, later) in state.iter_mut().zip(later) {
            sums.rows += later.rows;
            for (total, later) in sums.totals.iter_mut().zip(later.totals) {
                total.value += later.value;
                add_to(&mut total.gradient, &later.gradient);
            }
        }
        Ok(())
    }
}

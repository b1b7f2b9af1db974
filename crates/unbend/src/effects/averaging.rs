//! The fold that averages each change's effect over the rows.

use serde::{Deserialize, Serialize};

use super::changes::{Changes, Setting, Step, plan};
use super::uniform::{Shift, example_row};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::{Coded, Inverse, Selection};
use crate::model::{Regression, Scorer};
use crate::numeric::elementary::ln_1p;
use crate::numeric::kernels::{add_to, all_finite, defined, each, map, sum, zip};
use crate::predict::Units;

#[derive(Clone, Serialize, Deserialize)]
pub struct Average {
    pub scorer: Scorer,
    pub inverse: Inverse,
    settings: Vec<Setting>,
    /// For each change, in the order of the fold's sums.
    pub shifts: Vec<Option<Shift>>,
    /// Whether a change that has a shift is summed without its derivatives, which a sample then gives.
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
    /// Adds the changes between some medians. If any difference is not finite, it adds none and returns them.
    fn add_values(&mut self, before: &[f64], after: &[f64]) -> Result<(), Vec<f64>> {
        let differences = zip(after, before, |after, before| after - before);
        if !all_finite(&differences) {
            return Err(differences);
        }
        self.rows += differences.len() as u64;
        self.totals[0].value += sum(&differences);
        self.totals[1].value += sum(&log_ratios(&differences, before));
        Ok(())
    }

    /// Takes the derivatives from a sample's sums, in proportion to the effects.
    pub fn take_gradients(&mut self, sampled: &Self) {
        for (total, sampled_total) in self.totals.iter_mut().zip(&sampled.totals) {
            let scale = Some(total.value / sampled_total.value).filter(|scale| scale.is_normal() && *scale > 0.0);
            let scale = scale.unwrap_or(self.rows as f64 / sampled.rows as f64);
            total.gradient = map(&sampled_total.gradient, |slope| slope * scale);
        }
    }
}

/// Some rows with their fits, their medians, and the derivatives by the fits of those and of their logarithms.
struct Medians {
    coded: Coded<f64>,
    fits: Vec<f64>,
    values: Vec<f64>,
    slopes: [Vec<f64>; 2],
}

impl Average {
    /// The fold for these changes. It adds any remarks on them to `notes`.
    pub fn new(
        regression: &Regression,
        group: &str,
        selection: &Selection,
        changes: &Changes,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let (settings, rows) = (plan(regression, group, selection, changes, notes)?, regression.totals.rows);
        let abridged = rows > 50_000 || (rows > 5_000 && rows * regression.design.dense.len() as u64 > 500_000);
        let (scorer, inverse) = (regression.scorer(), Units::of(regression)?.inverse);
        let mut average = Self { scorer, inverse, settings, shifts: Vec::new(), abridged };
        let example = example_row(regression, selection);
        let shift =
            |(setting, (input, step)): (_, &(usize, Step))| Shift::of(&average.scorer, &example, setting, *input, step);
        average.shifts = average.steps().map(shift).collect();
        Ok(average)
    }

    /// The same, with every derivative summed.
    pub fn in_full(&self) -> Self {
        Self { abridged: false, ..self.clone() }
    }

    /// The same changes in another fit.
    pub fn for_fit(&self, scorer: Scorer) -> Self {
        Self { scorer, ..self.clone() }
    }

    /// Each change with its setting, in the order of the fold's sums.
    pub fn steps(&self) -> impl Iterator<Item = (&Setting, &(usize, Step))> {
        self.settings.iter().flat_map(|setting| setting.steps.iter().map(move |step| (setting, step)))
    }

    /// The medians that go with `fits`, and their derivatives if those are wanted.
    fn at_fits(&self, fits: &[f64], with_slopes: bool) -> (Vec<f64>, [Vec<f64>; 2]) {
        let Scorer { design, estimate, .. } = &self.scorer;
        let bases = estimate.scale.invert(fits);
        if !with_slopes {
            return (self.inverse.apply(bases), Default::default());
        }
        let mut slopes = estimate.scale.inverse_slopes(&bases, fits);
        let values = self.inverse.apply(bases);
        if let Some(slope) = design.response.slope.as_ref().filter(|_| design.response.has_fixed_part()) {
            let inner = slope.at(&values, &design.constants);
            slopes = zip(&slopes, &inner, |outer, inner| if inner == 0.0 { 0.0 } else { outer / inner });
        }
        let of_logs = zip(&slopes, &values, |slope, value| slope / value);
        (values, [slopes, of_logs])
    }

    fn medians(&self, block: &Block<'_>) -> Result<Medians> {
        let projected = self.scorer.project(block, &[&self.scorer.estimate], false)?;
        let fits = defined(&projected.fits[0]);
        let (values, slopes) = self.at_fits(&fits, true);
        Ok(Medians { coded: projected.coded, fits, values, slopes })
    }

    /// Adds the effect of a shift, unless it leaves some row's median undefined.
    fn add_shifted(&self, sums: &mut EffectSums, before: &Medians, shift: &Shift) -> bool {
        let moved = shift.in_fits(&self.scorer.estimate);
        let (values, slopes) = self.at_fits(&map(&before.fits, |fit| fit + moved), !self.abridged);
        if sums.add_values(&before.values, &values).is_err() {
            return false;
        }
        for ((total, after), earlier) in
            sums.totals.iter_mut().zip(slopes).zip(&before.slopes).filter(|_| !self.abridged)
        {
            before.coded.add_transposed(&zip(&after, earlier, |after, earlier| after - earlier), &mut total.gradient);
            let slope = sum(&after);
            shift.0.iter().for_each(|&(column, value)| total.gradient[column] += value * slope);
        }
        true
    }

    /// Adds the effect of going from the first block, whose medians are `before`, to the second, where both are
    /// defined.
    fn add_pair(&self, sums: &mut EffectSums, blocks: &[Block<'_>; 2], before: &Medians) -> Result<()> {
        let after = self.medians(&blocks[1])?;
        if let Err(differences) = sums.add_values(&before.values, &after.values) {
            let defined = blocks.each_ref().map(|block| block.filter(|row| differences[row].is_finite()));
            return if defined[0].len() == 0 {
                Ok(())
            } else {
                self.add_pair(sums, &defined, &self.medians(&defined[0])?)
            };
        }
        for ((total, later), earlier) in sums.totals.iter_mut().zip(&after.slopes).zip(&before.slopes) {
            after.coded.add_transposed(later, &mut total.gradient);
            before.coded.add_transposed(&map(earlier, |slope| -slope), &mut total.gradient);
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
        vec![EffectSums { rows: 0, totals: [total.clone(), total] }; self.shifts.len()]
    }

    fn add(&self, state: &mut Self::State, block: &Block<'_>) -> Result<()> {
        let mut state = state.iter_mut().zip(&self.shifts);
        for setting in &self.settings {
            let held = setting.applied_to(block);
            let observed = self.medians(&held)?;
            // Each level of a factor is compared with the same baseline.
            for steps in setting.steps.chunk_by(|a, b| a.0 == b.0) {
                let baseline = match &steps[0] {
                    (input, step @ Step::Levels(_)) => Some(self.medians(&step.sides(&held, *input)[0])?),
                    _ => None,
                };
                let before = baseline.as_ref().unwrap_or(&observed);
                for ((input, step), (sums, shift)) in steps.iter().zip(&mut state) {
                    if !shift.as_ref().is_some_and(|shift| self.add_shifted(sums, before, shift)) {
                        self.add_pair(sums, &step.sides(&held, *input), before)?;
                    }
                }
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

//! The estimator behind `--resistant`: an MM-estimate, whose powers come from the rows that it keeps.
//!
//! Weights alone cannot give a resistant power, since the Jacobian must leave out the same rows. So the MM-estimate at
//! some powers, and least squares on the rows that it keeps, take turns until those rows are the same.

use std::sync::Arc;

use super::downweigh::{Listed, SetAside};
use super::mm::{Candidate, Mm};
use super::{Fitter, GroupRows, Member};
use crate::data::Block;
use crate::design::{Group, Robust, Robustness, Tally};
use crate::fit::{Dependencies, Regression, ResistantFit, Witness};
use crate::inference::coefficients;
use crate::numeric::bisquare::EFFICIENT_WIDTH;
use crate::numeric::kernels::{dot, map};
use crate::numeric::{Dd, Real};
use crate::words::number;
use crate::{Error, Result};

/// The starts are searched on about this many rows.
pub const SAMPLE: usize = 5_000;

/// An MM-estimate, and least squares on the rows that it keeps.
pub struct Parted {
    pub kept: Regression,
    pub listed: Listed,
    needed_rows: Vec<u64>,
    estimate: Candidate,
    /// The sum of the slopes of the rows' scores.
    slope: f64,
}

pub struct Resister<'a> {
    pub group: &'a GroupRows<'a>,
    /// The least-squares fit to all of its rows.
    pub plain: &'a Regression,
    pub level: f64,
}

impl Resister<'_> {
    fn fit_without(&self, rows: &[u64], robustness: Option<Robustness>) -> Result<Regression> {
        self.group.with_fitter(|fitter| fitter.fit_without(self.plain, rows, robustness, self.level))
    }

    /// Those of some `rows` that make up half of their level or more, where the others are no likelier to be right.
    /// Only few rows have such small levels that this is worth counting.
    fn in_split_levels(&self, rows: &[u64]) -> Result<Vec<u64>> {
        let (sample, mut split) = (&self.group.sample, Vec::new());
        if rows.is_empty() || !self.group.is_sampled_whole() {
            return Ok(split);
        }
        let (evaluated, is_listed) =
            (self.plain.design.rows::<f64>(sample, true)?, |row: &u64| rows.binary_search(row).is_ok());
        for (variable, levels) in self.plain.layout.levels.iter().enumerate().filter(|(_, levels)| levels.len() > 1) {
            let codes = levels.find_column(&evaluated.factors[variable]);
            let mut margins = vec![0; levels.len()];
            codes
                .iter()
                .zip(sample.rows.iter())
                .for_each(|(&code, row)| margins[code as usize] += if is_listed(row) { -1 } else { 1 });
            split.extend(
                codes
                    .iter()
                    .zip(sample.rows.iter())
                    .filter(|&(&code, row)| margins[code as usize] <= 0 && is_listed(row))
                    .map(|(_, row)| row),
            );
        }
        split.sort_unstable();
        split.dedup();
        Ok(split)
    }

    /// One turn, at the powers of `frame`.
    pub fn parted(&self, frame: &Regression, trusted: bool) -> Result<Parted> {
        let (estimate, sums) = Mm::new(frame).estimate(self.group, trusted)?;
        let mut listed = self.group.with_fitter(|fitter| {
            fitter.fold(SetAside(estimate.evaluator.clone(), EFFICIENT_WIDTH * estimate.scale))
        })?;
        let mut needed_rows = self.in_split_levels(&listed.numbers)?;
        listed.remove(&needed_rows);
        let mut kept = self.fit_without(&listed.numbers, None)?;
        let is_whole = |kept: &Regression| {
            (kept.layout.width, kept.information.rank()) == (frame.layout.width, frame.information.rank())
        };
        if !is_whole(&kept) {
            // Where the only rows of a level disagree, nothing says which of them is wrong.
            let (rows, evaluator) = (Block::concatenate(&listed.rows), kept.evaluator());
            let fits = Dependencies::of(&kept).fits(&evaluator, &rows)?;
            needed_rows.extend(rows.filter(|row| fits[row].is_nan()).rows.iter());
            needed_rows.sort_unstable();
            listed.remove(&needed_rows);
            kept = self.fit_without(&listed.numbers, None)?;
        }
        if !is_whole(&kept) {
            return Err(Error::new("the rows that a resistant fit would keep cannot estimate every coefficient")
                .with_hint("use fewer terms, or merge small levels"));
        }
        Ok(Parted { kept, listed, needed_rows, estimate, slope: sums.slope })
    }

    /// Turns from the powers of `frame`, until they set the same rows aside.
    fn alternated(&self, frame: &Regression) -> Result<Parted> {
        let mut last = self.parted(frame, false)?;
        for _ in 0..10 {
            let next = self.parted(&last.kept, true)?;
            let new = next.listed.numbers.iter().filter(|row| last.listed.numbers.binary_search(row).is_err()).count();
            let changed = 2 * new + last.listed.numbers.len() - next.listed.numbers.len();
            if changed as f64 <= 1e-4 * self.plain.rows() {
                return Ok(Parted { estimate: next.estimate, slope: next.slope, ..last });
            }
            last = next;
        }
        // A row at the margin can go in and out for ever.
        let (estimate, sums) = Mm::new(&last.kept).estimate(self.group, true)?;
        Ok(Parted { estimate, slope: sums.slope, ..last })
    }

    /// The log-likelihood if the rows that are set aside could have had any response in the range.
    fn merit(&self, parted: &Parted) -> f64 {
        let (rows, aside) = (self.plain.rows(), parted.listed.numbers.len() as f64);
        let share = (aside + 1.0) / (rows + 2.0);
        parted.kept.log_likelihood()
            + (rows - aside) * (1.0 - share).ln()
            + aside * (share / self.plain.totals.original.width()).ln()
    }

    /// The best of the turns from several powers of the response. Wild rows can look tame at the power that they have
    /// chosen.
    fn best_of_powers(&self) -> Result<Parted> {
        let others = [1.0, 0.0, -1.0].into_iter().filter(|_| self.plain.has_estimated_lambda());
        let mut best = self.alternated(self.plain);
        for lambda in others {
            if let Ok(other) = self.alternated(&self.plain.clone().at(Some(lambda)))
                && best.as_ref().ok().is_none_or(|best| self.merit(&other) > self.merit(best) + 1e-6)
            {
                best = Ok(other);
            }
        }
        best
    }

    fn best(&self) -> Result<Parted> {
        match self.plain.design.estimated_powers() {
            0 => self.parted(self.plain, false),
            _ if self.group.is_sampled_whole() => self.best_of_powers(),
            _ => {
                let guide = self.group.on_sample(|group| {
                    let plain = Resister { group, ..*self }.fit_without(&[], None)?;
                    Resister { group, plain: &plain, ..*self }.best_of_powers()
                });
                self.alternated(
                    &guide
                        .map_or_else(|_| self.plain.clone(), |guide| self.plain.clone().at(Some(guide.kept.lambda()))),
                )
            }
        }
    }

    /// Least squares on the kept rows with its MM-estimate, both with the errors that were `asked` for.
    fn resistant(&self, asked: Option<Robustness>) -> Result<Regression> {
        let Parted { mut kept, listed, needed_rows, estimate, slope } = if self.plain.deviance > 0.0 {
            self.best()?
        } else {
            let estimate = Candidate { evaluator: self.plain.evaluator(), scale: 0.0 };
            Parted {
                kept: self.plain.clone(),
                listed: Listed::default(),
                needed_rows: Vec::new(),
                estimate,
                slope: self.plain.rows(),
            }
        };
        if kept.totals.original.width() == 0.0 && self.plain.totals.original.width() > 0.0 {
            let message = format!(
                "over half of the rows have the response {}, so a resistant fit would set all the others aside",
                number(kept.totals.original.low, 6)
            );
            return Err(Error::new(message)
                .with_hint("fit without --resistant; a count or a rating may want a family, which `advise` chooses"));
        }
        if asked.is_some() {
            kept = self.fit_without(&listed.numbers, asked)?;
        }
        let (own, ratio) = in_terms_of(&kept, &estimate);
        let fit = Arc::new(ResistantFit {
            scale: if kept.deviance > 0.0 { ratio * estimate.scale } else { 0.0 },
            slope: slope / kept.rows() / if listed.numbers.is_empty() { 1.0 } else { shortfall(self.plain) },
            plain_lambda: self.plain.has_estimated_lambda().then(|| self.plain.lambda()),
            plain_coefficients: coefficients(self.plain, self.level).into_iter().map(|own| own.estimate).collect(),
            rows: listed.numbers,
            needed_rows,
        });
        let mut mm = kept.with_mm_coefficients(
            fit.clone(),
            if kept.deviance > 0.0 && fit.needed_rows.is_empty() { own } else { kept.estimate.coefficients.clone() },
            0.0,
        );
        if kept.deviance > 0.0 {
            mm.deviance = self
                .group
                .with_fitter(|all| all.without(&fit.rows, None, |kept| kept.fold(Witness(mm.evaluator()))))?;
        }
        for errors in [asked.unwrap_or(Robustness::Independent(Robust::Hc3)), Robustness::Mended] {
            let mut members = [Group { label: String::new(), tally: Tally::default(), state: Ok(vec![mm.clone()]) }];
            self.group
                .with_fitter(|all| all.without(&fit.rows, Some(errors), |kept| kept.allow_for_errors(&mut members)))?;
            let [Group { state, .. }] = members;
            mm = state?.remove(0);
            if asked.is_some() || !mm.error_df().is_nan() {
                break;
            }
        }
        Ok(kept.beside(mm))
    }
}

/// How many times too small an S-scale is with few rows for each coefficient (Maronna and Yohai 2010). Sound rows are
/// then set aside, and the errors that the others give are too small by as much.
fn shortfall(fit: &Regression) -> f64 {
    1.0 / (1.0 - (1.29 - 6.02 / fit.rows()) * fit.rank() as f64 / fit.rows()).clamp(0.3, 1.0)
}

/// The coefficients of an `estimate` for the shifts and the working scale of another fit at the same powers, and what
/// its working values are multiplied by.
fn in_terms_of(fit: &Regression, Candidate { evaluator, .. }: &Candidate) -> (Vec<Dd>, f64) {
    let (from, to) = (evaluator.estimate.scale, fit.estimate.scale);
    let ratio = from.unit() / to.unit();
    let mut coefficients = map(&evaluator.estimate.coefficients, |own| own * Dd::of(ratio));
    let moves: Vec<_> =
        fit.information.shift().iter().zip(&evaluator.shift).map(|(&new, &old)| Dd::of(new) - Dd::of(old)).collect();
    let origin = to.apply(&from.invert(&[0.0]))[0];
    let added = dot(&coefficients, &moves) + Dd::of(origin);
    fit.constant_columns().for_each(|column| coefficients[column] += added);
    (coefficients, ratio)
}

impl Fitter<'_> {
    /// Makes the least-squares fits of some `members` resistant.
    pub fn resist(&self, members: &mut [Member], level: f64) -> Result<()> {
        self.refit(members.iter_mut().filter(|member| member.state.is_ok()).collect(), SAMPLE, |group, fits| {
            fits.iter_mut().try_for_each(|fit| {
                Resister { group, plain: fit, level }.resistant(self.selection.robustness).map(|own| *fit = own)
            })
        })
    }
}

/// The rows that the first fit of each of some `members` sets aside.
pub fn set_aside(members: &[Member]) -> Arc<[u64]> {
    let fits = members.iter().filter_map(|member| member.state.as_ref().ok()?.first()?.resistant.as_deref());
    let mut rows: Vec<_> = fits.flat_map(|fit| fit.rows.iter().copied()).collect();
    rows.sort_unstable();
    rows.into()
}

//! The test of each term: by sums of squares or, with robust errors, by Wald's statistic.

use std::ops::Range;

use serde::Serialize;

use super::type_iii::{hypothesis, origin_note};
use super::wald::{Restriction, Untestable, Wald};
use crate::fit::Regression;
use crate::numeric::finite;
use crate::words;

/// What each term's sum of squares is adjusted for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum AnovaType {
    /// The terms before it.
    I,
    /// Every term that does not contain it.
    #[default]
    II,
    /// Every other term, with sum-to-zero contrasts for the factors.
    III,
}

impl std::str::FromStr for AnovaType {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        match text {
            "1" | "I" => Ok(Self::I),
            "2" | "II" => Ok(Self::II),
            "3" | "III" => Ok(Self::III),
            _ => Err(crate::Error::new("the type of ANOVA must be 1, 2 or 3")),
        }
    }
}

/// The F test of one term.
#[derive(Clone, Debug, Serialize)]
pub struct AnovaRow {
    /// The term.
    pub term: String,
    /// How many independent columns it adds.
    pub df: u64,
    /// How much it lowers the residual sum of squares, unless the errors are robust or the model is generalised.
    pub sum_sq: Option<f64>,
    /// Its mean square over the residuals', or Wald's statistic over `df`.
    pub f: Option<f64>,
    /// The p-value.
    pub p_value: Option<f64>,
    /// The statistics of a generalised model's term. The p-value is that of `lr` if there is one.
    #[serde(flatten)]
    pub generalised: Option<TermTests>,
}

/// The χ² statistics of one term of a generalised model.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TermTests {
    /// Wald's.
    pub wald: Option<f64>,
    /// The rise in deviance without the term, over a gamma response's dispersion, if that was asked for.
    pub lr: Option<f64>,
}

/// `notes` gains what the reader of the table should know.
pub fn table(regression: &Regression, kind: AnovaType, notes: &mut Vec<String>) -> Vec<AnovaRow> {
    let Regression { design, layout, estimate, .. } = regression;
    let is_standing_in = !design.intercept && regression.spans_constant && estimate.scale.family.is_some();
    let tests = tests(regression, kind, regression.sandwich.is_some() || regression.glm.is_some() && is_standing_in);
    // A coefficient that runs off to infinity has a Wald statistic of 0, and takes those of the terms that it is part
    // of along.
    let unbounded = |term: usize| layout.terms[term].clone().filter(|&column| regression.is_unbounded(column));
    let labels = |holds: &dyn Fn(&Wald, usize) -> bool| {
        let terms =
            (0..tests.len()).filter(|&term| tests[term].df > 0 && holds(&tests[term], layout.terms[term].len()));
        Some(words::list(terms.map(|term| &design.terms[term].label))).filter(|labels| !labels.is_empty())
    };
    notes.extend(origin_note(design).filter(|_| kind == AnovaType::III));
    for reason in [Untestable::Inestimable, Untestable::FewClusters, Untestable::Singular, Untestable::TooLarge] {
        notes.extend(labels(&|test, _| test.sum == Err(reason)).and_then(|labels| reason.note(&labels)));
    }
    let partial = labels(&|test, columns| kind == AnovaType::III && test.df < columns);
    notes
        .extend(partial.map(|labels| format!("Only the contrasts that the data can estimate are tested in {labels}.")));
    let row = |(index, test): (usize, &Wald)| {
        let (term, is_generalised) = (&design.terms[index], regression.glm.is_some());
        let is_limit =
            (0..tests.len()).any(|other| unbounded(other).next().is_some() && design.terms[other].contains(term));
        let (f, p_value) = if is_limit { (None, None) } else { test.f_test(regression) };
        let sum = test.sum.ok().filter(|_| test.df > 0 && regression.sandwich.is_none() && !is_generalised);
        let sum_sq = sum.and_then(|sum| finite(sum * estimate.scale.unit().powi(2)));
        let df = match is_limit {
            true => layout.terms[index]
                .clone()
                .filter(|&column| !regression.is_aliased(column) || regression.is_unbounded(column))
                .count(),
            false => test.df,
        };
        let generalised = is_generalised.then(|| TermTests { wald: f.map(|f| f * df as f64), lr: None });
        AnovaRow { term: term.label.clone(), df: df as u64, sum_sq, f, p_value, generalised }
    };
    tests.iter().enumerate().map(row).collect()
}

/// Each term's mean square in a type II table, whatever the errors.
pub fn mean_squares(regression: &Regression) -> Vec<f64> {
    tests(regression, AnovaType::II, false)
        .into_iter()
        .map(|test| test.sum.ok().and_then(|sum| finite(sum / test.df as f64)).unwrap_or(0.0))
        .collect()
}

/// The columns of the terms that a term is not adjusted for.
pub(super) fn later_columns(regression: &Regression, kind: AnovaType, index: usize) -> Vec<Range<usize>> {
    let terms = &regression.design.terms;
    let can_be_contained = terms.last().is_some_and(|last| terms[index].parts.len() < last.parts.len());
    let is_later = |other: &usize| kind == AnovaType::I || terms[*other].contains(&terms[index]);
    let candidates =
        if kind == AnovaType::I || kind == AnovaType::II && can_be_contained { index + 1..terms.len() } else { 0..0 };
    candidates.filter(is_later).map(|other| regression.layout.terms[other].clone()).collect()
}

fn tests(regression: &Regression, kind: AnovaType, by_wald: bool) -> Vec<Wald> {
    let Regression { design, layout, information, likelihood, .. } = regression;
    let lambda = regression.lambda();
    // Leaving a column out frees the columns that were aliased with it.
    let independent = information.aliases().iter().all(|alias| alias.depends_on.is_empty());
    let exact = design.intercept || !regression.spans_constant || regression.estimate.scale.family.is_none();
    let sequential = match kind {
        AnovaType::I if by_wald => independent.then(|| sequential_walds(regression)),
        AnovaType::I => likelihood.sequential(lambda).map(|squares| squares.into_iter().map(Ok).collect()),
        _ => None,
    };
    let whole = std::cell::LazyCell::new(|| likelihood.submodel(&|_| true, lambda));
    let test = |(index, columns): (usize, &Range<usize>)| {
        if let Some(rows) = (kind == AnovaType::III).then(|| hypothesis(regression, index)).flatten() {
            let restrictions: Vec<_> = rows.into_iter().map(|row| Restriction::of(regression, row)).collect();
            let is_estimable = information.aliases().is_empty()
                || restrictions.iter().all(|own| regression.can_estimate(&own.multipliers(layout.width)));
            return if is_estimable {
                Wald::of(regression, &restrictions)
            } else {
                Wald { df: columns.len(), sum: Err(Untestable::Inestimable) }
            };
        }
        let df = columns.clone().filter(|&column| !regression.is_aliased(column)).count();
        if let Some(squares) = &sequential {
            return Wald { df, sum: squares[columns.clone()].iter().copied().sum() };
        }
        let later = later_columns(regression, kind, index);
        if later.is_empty() && columns.len() == 1 && independent && exact && !by_wald {
            let column = columns.start;
            return Wald {
                df,
                sum: Ok(
                    regression.estimate.coefficients[column].0.powi(2) / information.inverse().get(column, column).0
                ),
            };
        }
        let mut keep = vec![true; layout.width];
        later.iter().for_each(|later| keep[later.clone()].fill(false));
        let (with, without) =
            (|column: usize| keep[column], |column: usize| keep[column] && !columns.contains(&column));
        if by_wald {
            let wald = |keep: &dyn Fn(usize) -> bool| Wald::of(regression, &Restriction::to_columns(regression, keep));
            return wald(&without).beyond(wald(&with));
        }
        let own = (!later.is_empty()).then(|| likelihood.submodel(&with, lambda));
        let (with, without) = (own.as_ref().unwrap_or_else(|| &whole), likelihood.submodel(&without, lambda));
        Wald { df: with.rank.saturating_sub(without.rank), sum: Ok((without.deviance - with.deviance).0.max(0.0)) }
    };
    layout.terms.iter().enumerate().map(test).collect()
}

/// What each column adds to the Wald statistic of the columns after it.
fn sequential_walds(regression: &Regression) -> Vec<Result<f64, Untestable>> {
    let first = usize::from(regression.design.intercept);
    let columns: Vec<_> =
        (first..regression.layout.width).rev().filter(|&column| !regression.is_aliased(column)).collect();
    let restrictions: Vec<_> = columns.iter().map(|&column| Restriction::of(regression, vec![(column, 1.0)])).collect();
    let mut squares = vec![Ok(0.0); regression.layout.width];
    columns.into_iter().zip(Wald::steps(regression, &restrictions)).for_each(|(column, step)| squares[column] = step);
    squares
}

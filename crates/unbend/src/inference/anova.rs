//! Sums of squares for the terms.

use nalgebra::{DMatrix, DVector};
use serde::Serialize;

use super::marginal::{Hypothesis, hypothesis, origin_note};
use crate::model::Regression;
use crate::numeric::distributions::f_test;
use crate::numeric::{Dd, Real, finite};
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
    /// How much it lowers the residual sum of squares.
    pub sum_sq: Option<f64>,
    /// Its mean square over the residuals'.
    pub f: Option<f64>,
    /// The p-value.
    pub p_value: Option<f64>,
}

pub fn table(regression: &Regression, kind: AnovaType) -> Vec<AnovaRow> {
    let Regression { design, layout, solver, .. } = regression;
    let lambda = regression.lambda();
    let sequential = if kind == AnovaType::I { solver.sequential(lambda) } else { None };
    let whole = std::cell::LazyCell::new(|| solver.nested(&|_| true, lambda));
    // Leaving a column out frees the columns that were aliased with it.
    let independent = solver.aliases().iter().all(|alias| alias.depends_on.is_empty());
    let exact = design.intercept || !solver.spans_constant() || regression.estimate.scale.family.is_none();
    let degree = design.terms.last().map_or(0, |term| term.parts.len());
    let row = |(index, term): (usize, &crate::design::Term)| {
        let columns = layout.terms[index].clone();
        let is_later = |other: usize| match kind {
            AnovaType::I => other > index,
            AnovaType::II => other > index && design.terms[other].contains(term),
            AnovaType::III => false,
        };
        let later: Vec<_> = match kind == AnovaType::I || term.parts.len() < degree {
            true => (index..design.terms.len())
                .filter(|&other| is_later(other))
                .map(|other| layout.terms[other].clone())
                .collect(),
            false => Vec::new(),
        };
        let own_df = columns.clone().filter(|&column| !regression.is_aliased(column)).count();
        let marginal = (kind == AnovaType::III).then(|| hypothesis(regression, index)).flatten();
        let (df, sum) = match &sequential {
            _ if marginal.is_some() => {
                (columns.len(), marginal.and_then(|rows| sum_of_squares(regression, &rows)).unwrap_or(f64::NAN))
            }
            Some(squares) => (own_df, squares[columns].iter().sum()),
            None if later.is_empty() && columns.len() == 1 && independent && exact => (
                own_df,
                regression.estimate.coefficients[columns.start].0.powi(2)
                    / solver.covariance().get(columns.start, columns.start).0,
            ),
            None => {
                let mut keep = vec![true; layout.width];
                later.iter().for_each(|later| keep[later.clone()].fill(false));
                let own = (!later.is_empty()).then(|| solver.nested(&|column| keep[column], lambda));
                let with = own.as_ref().unwrap_or_else(|| &whole);
                let without = solver.nested(&|column| keep[column] && !columns.contains(&column), lambda);
                (with.rank.saturating_sub(without.rank), (without.sse - with.sse).0.max(0.0))
            }
        };
        let sum = if df == 0 { f64::NAN } else { sum };
        let (f, p_value) = f_test(sum / df as f64 / regression.sigma().powi(2), df as f64, regression.df());
        AnovaRow {
            term: term.label.clone(),
            df: df as u64,
            sum_sq: finite(sum * regression.estimate.scale.unit().powi(2)),
            f,
            p_value,
        }
    };
    design.terms.iter().enumerate().map(row).collect()
}

/// How much SSE rises where the hypothesis is made to hold, if the data can estimate all of it.
fn sum_of_squares(regression: &Regression, hypothesis: &Hypothesis) -> Option<f64> {
    let Regression { design, layout, solver, estimate, .. } = regression;
    let times = |row: &[(usize, f64)], value: &dyn Fn(usize) -> Dd| {
        row.iter().fold(Dd::ZERO, |sum, &(column, multiplier)| sum + Dd::of(multiplier) * value(column)).0
    };
    // Columns that stand in for the intercept are tested against the zero of the printed scale.
    let constant = if solver.spans_constant() { layout.constant(design) } else { 0..0 };
    let lift = |column| Dd::of(if constant.contains(&column) { estimate.scale.lift() } else { 0.0 });
    let size = hypothesis.len();
    let values = DVector::from_fn(size, |row, _| {
        times(&hypothesis[row], &|column| estimate.coefficients[column] + lift(column))
    });
    let mut covariance = DMatrix::zeros(size, size);
    for (index, row) in hypothesis.iter().enumerate() {
        let mut multipliers = vec![0.0; layout.width];
        row.iter().for_each(|&(column, multiplier)| multipliers[column] += multiplier);
        let solved = regression.can_estimate(&multipliers).then(|| solver.solve(&Dd::lift(multipliers.into())))?;
        (0..size).for_each(|other| covariance[(other, index)] = times(&hypothesis[other], &|column| solved[column]));
    }
    Some(covariance.cholesky()?.solve(&values).dot(&values))
}

/// What the reader of a table should know.
pub fn notes(regression: &Regression, kind: AnovaType, rows: &[AnovaRow]) -> Vec<String> {
    if kind != AnovaType::III {
        return Vec::new();
    }
    let untested: Vec<_> = rows.iter().filter(|row| row.df > 0 && row.sum_sq.is_none()).map(|row| &row.term).collect();
    let lacking = (!untested.is_empty()).then(|| {
        format!(
            "There is no type III test of {}: it averages over combinations that the data cannot estimate. Type II needs none.",
            words::list(untested)
        )
    });
    let is_partial =
        |(row, columns): &(&AnovaRow, &std::ops::Range<usize>)| row.df > 0 && row.df < columns.len() as u64;
    let partial: Vec<_> =
        rows.iter().zip(&regression.layout.terms).filter(is_partial).map(|(row, _)| &row.term).collect();
    let partial = (!partial.is_empty())
        .then(|| format!("Only the contrasts that the data can estimate are tested in {}.", words::list(partial)));
    origin_note(&regression.design).into_iter().chain(lacking).chain(partial).collect()
}

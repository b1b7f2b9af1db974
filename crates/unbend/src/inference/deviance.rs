//! The test of each term of a generalised model by the rise in deviance without it.

use super::anova::later_columns;
use super::type_iii::{Hypothesis, hypothesis};
use super::{AnovaRow, AnovaType};
use crate::Result;
use crate::fit::Regression;
use crate::numeric::distributions::chi2_tail;
use crate::numeric::finite;

/// What a hypothesis holds the coefficients to.
#[derive(Clone, PartialEq)]
pub enum Constraint {
    /// Whether each column is kept.
    Columns(Vec<bool>),
    /// Combinations that are zero. A fit that is the same in every row meets them.
    Contrasts(Hypothesis),
}

impl Constraint {
    pub fn keeps(&self, column: usize) -> bool {
        !matches!(self, Self::Columns(kept) if !kept[column])
    }

    /// Sets the coefficients of the columns that are left out to zero.
    pub fn clear(&self, coefficients: &mut [f64]) {
        coefficients.iter_mut().enumerate().filter(|(column, _)| !self.keeps(*column)).for_each(|(_, own)| *own = 0.0);
    }
}

/// Gives the `rows` of a table their likelihood ratios, and the p-values of those. `deviance_under` fits the model
/// again.
pub fn add_likelihood_ratios(
    regression: &Regression,
    kind: AnovaType,
    rows: &mut [AnovaRow],
    mut deviance_under: impl FnMut(Constraint) -> Result<Option<f64>>,
) -> Result<()> {
    let (Some(glm), layout) = (&regression.glm, &regression.layout) else { return Ok(()) };
    let mut known = vec![(Constraint::Columns(vec![true; layout.width]), Some(glm.deviance))];
    let mut deviance = |constraint: Constraint| -> Result<f64> {
        let place = known.iter().position(|(own, _)| *own == constraint).unwrap_or(known.len());
        if place == known.len() {
            known.push((constraint.clone(), deviance_under(constraint)?));
        }
        Ok(known[place].1.unwrap_or(f64::NAN))
    };
    for (term, row) in rows.iter_mut().enumerate().filter(|(_, row)| row.df > 0) {
        let mut kept = vec![true; layout.width];
        later_columns(regression, kind, term).into_iter().for_each(|later| kept[later].fill(false));
        let with = deviance(Constraint::Columns(kept.clone()))?;
        kept[layout.terms[term].clone()].fill(false);
        let without = match (kind == AnovaType::III).then(|| hypothesis(regression, term)).flatten() {
            // Contrasts that the data cannot estimate, or that hold the constant, have no test of this kind.
            Some(_) if row.f.is_none() || !regression.design.intercept => f64::NAN,
            Some(contrasts) => deviance(Constraint::Contrasts(contrasts))?,
            None => deviance(Constraint::Columns(kept))?,
        };
        let lr = finite((without - with) / regression.sigma().powi(2)).map(|lr| lr.max(0.0));
        row.p_value = lr.and_then(|lr| finite(chi2_tail(lr, row.df as f64)));
        row.generalised.iter_mut().for_each(|tests| tests.lr = lr);
    }
    Ok(())
}

//! Variance inflation factors.

use serde::Serialize;

use crate::fit::Regression;
use crate::numeric::finite;

/// How much a term's variance is inflated by its correlation with the other terms.
#[derive(Clone, Debug, Serialize)]
pub struct Vif {
    /// The term.
    pub term: String,
    /// Fox and Monette's generalised factor, which is the ordinary one for a single column. `None` if it is aliased.
    pub vif: Option<f64>,
    /// How many columns the term has.
    pub df: u64,
}

pub fn vifs(regression: &Regression) -> Vec<Vif> {
    let Regression { design, layout, information, .. } = regression;
    let log_determinant =
        |keep: &dyn Fn(usize) -> bool| information.part(&|column| keep(column) && !regression.is_aliased(column)).1;
    let whole = std::cell::LazyCell::new(|| log_determinant(&|_| true) + log_determinant(&|column| column == 0));
    let vif = |(term, columns): (&crate::design::Term, &std::ops::Range<usize>)| {
        let entangled = information.aliases().iter().any(|alias| {
            alias
                .depends_on
                .iter()
                .chain(alias.depends_on.first().map(|_| &alias.column))
                .any(|column| columns.contains(column))
        });
        let value = match columns.len() {
            _ if entangled || !design.intercept || columns.clone().all(|column| regression.is_aliased(column)) => {
                f64::NAN
            }
            1 => information.column_spread(columns.start).1 * information.inverse().get(columns.start, columns.start).0,
            _ => (log_determinant(&|column| column == 0 || columns.contains(&column))
                + log_determinant(&|column| !columns.contains(&column))
                - *whole)
                .exp(),
        };
        Vif { term: term.label.clone(), vif: finite(value).map(|value| value.max(1.0)), df: columns.len() as u64 }
    };
    design.terms.iter().zip(&layout.terms).map(vif).collect()
}

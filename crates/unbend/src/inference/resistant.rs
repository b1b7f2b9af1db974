//! What a result says of a resistant fit.

use serde::Serialize;

use super::coefficients;
use crate::fit::Regression;
use crate::words::{counted, list, number};

/// The rows that a resistant fit sets aside, and what least squares makes of them.
#[derive(Clone, Debug, Serialize)]
pub struct Resistant {
    /// The S-scale of the residuals, on the coefficients' scale. It is σ where the errors are normal.
    pub scale: f64,
    /// The rows whose weight is under 0.1, in increasing order.
    pub rows: Vec<u64>,
    /// The power that least squares on all the rows would estimate.
    pub plain_lambda: Option<f64>,
    /// The coefficients that it would give, in the order of the fit's own.
    pub plain_coefficients: Vec<Option<f64>>,
}

impl Resistant {
    pub(crate) fn of(regression: &Regression) -> Option<Self> {
        let own = regression.resistant.as_deref()?;
        let scale = own.scale * regression.estimate.scale.unit();
        Some(Self {
            scale,
            rows: own.rows.clone(),
            plain_lambda: own.plain_lambda,
            plain_coefficients: own.plain_coefficients.clone(),
        })
    }
}

pub fn notes(regression: &Regression) -> Vec<String> {
    let Some(own) = regression.resistant.as_deref() else { return Vec::new() };
    let mut notes = vec![match &own.rows[..] {
        [] => "The resistant fit sets no row aside.".into(),
        rows => {
            let (them, moved) =
                (if rows.len() > 1 { "them" } else { "it" }, how_far(regression.reported()).unwrap_or_default());
            format!(
                "The resistant fit sets aside {} ({}). The checks, the plots and the answers describe the other rows, \
                 and not the chance of more like {them}.{moved}",
                counted(rows.len() as u64, "row"),
                list(rows)
            )
        }
    }];
    if own.rows.len() as f64 > 0.25 * regression.rows() {
        notes.push(
            "So many rows are set aside that they are no accidents: look for a second kind of row, a missing term or \
             a better scale."
                .into(),
        );
    }
    if !own.rows.is_empty() && regression.rows() < 5.0 * regression.rank() as f64 {
        notes.push(
            "With under five rows for each coefficient, a resistant fit often sets sound rows aside. Compare it with \
             least squares."
                .into(),
        );
    }
    if !own.needed_rows.is_empty() {
        notes.push(format!(
            "Some rows that lie far from the fit are kept ({}): they make up half of their level or more, so nothing \
             says which rows are wrong. The coefficients are then those of least squares on the kept rows.",
            list(&own.needed_rows)
        ));
    }
    notes
}

/// The power or the coefficient that the rows which are set aside would move the most.
fn how_far(mm: &Regression) -> Option<String> {
    let own = mm.resistant.as_deref()?;
    let (name, plain, resistant) = match own.plain_lambda {
        Some(lambda) => ("λ".to_owned(), lambda, mm.lambda()),
        None => {
            let pairs = coefficients(mm, 0.95)
                .into_iter()
                .zip(&own.plain_coefficients)
                .skip(usize::from(mm.design.intercept && mm.layout.width > 1));
            let moves = pairs.filter_map(|(own, &plain)| {
                Some((((plain? - own.estimate?) / own.std_error.unwrap_or(1.0)).abs(), own.term, plain?, own.estimate?))
            });
            let (_, term, plain, resistant) = moves.max_by(|a, b| a.0.total_cmp(&b.0))?;
            (format!("the coefficient of {term}"), plain, resistant)
        }
    };
    Some(format!(
        " Least squares on all the rows would move {name} from {} to {}.",
        number(resistant, 3),
        number(plain, 3)
    ))
}

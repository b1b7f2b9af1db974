//! The verb `compare`.

use super::{Answer, Model};
use crate::data::Data;
use crate::design::{Options, bind};
use crate::inference::{Comparison, Nesting, compared, model_notes, nested_test, nesting, union_formula};
use crate::model::{Fitter, Regression};
use crate::{Error, Result};

/// Fits several models of one response to the rows that all of them can use, and tests each against the one before.
///
/// ```
/// let x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
/// let y = [2.9, 7.1, 21.0, 52.0, 151.0, 395.0, 1120.0, 2950.0];
/// let table = unbend::Table::new().numbers("x", &x).numbers("y", &y);
///
/// let comparison = unbend::compare(&["y ~ x", "log(y) ~ x"], &table.data(), &Default::default())?.one()?;
/// assert!(comparison.models[1].aic < comparison.models[0].aic);
/// assert!(comparison.tests[0].is_none()); // They are not nested.
/// # Ok::<(), unbend::Error>(())
/// ```
///
/// # Errors
/// If there are fewer than two formulas, their responses differ in the original units, or one cannot be fitted.
pub fn compare(formulas: &[&str], data: &Data<'_>, options: &Options) -> Result<Answer<Comparison>> {
    if formulas.len() < 2 {
        return Err(Error::new("there is only one model to compare").with_hint("name another with --with FORMULA"));
    }
    let designs = bind(formulas, data.source(), options)?.1;
    if let Some(other) =
        designs.iter().find(|design| design.response.original_label != designs[0].response.original_label)
    {
        let message = format!(
            "the models have different responses, {} and {}",
            designs[0].response.original_label, other.response.original_label
        );
        return Err(Error::new(message).with_hint("likelihoods compare only for one response, on any of its scales"));
    }
    let model = Model::fit_all(formulas, data, options)?;
    let in_order = |pair: &'_ [Regression]| if pair[0].free_df() >= pair[1].free_df() { [0, 1] } else { [1, 0] };

    // Where the formulas do not show whether two models are nested, the rank of their union does.
    let mut union_ranks = Vec::new();
    for index in 1..formulas.len() {
        let mut pairs = model
            .fitted
            .members
            .iter()
            .filter_map(|member| member.state.as_ref().ok())
            .map(|fits| &fits[index - 1..=index]);
        let doubtful = |pair: &&[Regression]| {
            let [small, large] = in_order(pair).map(|place| &pair[place]);
            small.free_df() != large.free_df() && nesting(small, large) == Nesting::Unknown
        };
        union_ranks.push(match pairs.find(doubtful) {
            Some(pair) => {
                let union = union_formula(&pair[0].design, &pair[1].design);
                let design = bind(&[formulas, &[&union]].concat(), data.source(), options)?.1.split_off(formulas.len());
                Fitter { data, selection: &model.fitted.selection }.fit(design, options.level)?.0
            }
            None => Vec::new(),
        });
    }
    model.answer(Some(data), |member, _, mut about| {
        let fits = member.state.as_ref().map_err(Error::clone)?;
        let test = |(pair, unions): (&[Regression], &Vec<crate::model::Member>)| {
            let [small, large] = in_order(pair).map(|place| &pair[place]);
            let union_rank =
                || Some(unions.iter().find(|union| union.label == member.label)?.state.as_ref().ok()?[0].solver.rank());
            let nested = match nesting(small, large) {
                Nesting::Unknown => union_rank() == Some(large.solver.rank()),
                nesting => nesting == Nesting::Nested,
            };
            (nested && small.free_df() > large.free_df()).then(|| nested_test(small, large))
        };
        let tests: Vec<_> = fits.windows(2).zip(&union_ranks).map(test).collect();
        for (index, fit) in fits.iter().enumerate().skip(1) {
            about.notes.extend(model_notes(fit).into_iter().map(|note| format!("Model {}: {note}", index + 1)));
        }
        if tests.iter().any(Option::is_none) {
            about.notes.push(
                "Models that are not nested, or that are one model written two ways, have no F test; compare them by \
                 AIC or BIC."
                    .into(),
            );
        }
        Ok(Comparison { about, models: fits.iter().map(compared).collect(), tests })
    })
}

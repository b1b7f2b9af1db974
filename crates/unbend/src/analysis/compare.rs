//! The verb `compare`.

use super::{Answer, Model};
use crate::data::{Data, Keyed};
use crate::design::{Group, Options, Rules, Selection, bind};
use crate::estimate::{Fitter, Member};
use crate::fit::Regression;
use crate::formula::Formula;
use crate::inference::{
    Comparison, Nesting, compared, model_notes, nested_test, nesting, spanning_columns, union_formula, with_coding_of,
};
use crate::predict::{Distribution, ErrorSums, LeftOut, Means, SummariseResiduals};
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
    let formulas = formulas.iter().map(|text| Formula::parse(text)).collect::<Result<Vec<_>>>()?;
    let designs = bind(&formulas, data.source(), options, Rules::CURRENT)?.1;
    if let Some(other) =
        designs.iter().find(|design| design.response.original_label != designs[0].response.original_label)
    {
        let message = format!(
            "the models have different responses, {} and {}",
            designs[0].response.original_label, other.response.original_label
        );
        return Err(Error::new(message).with_hint("likelihoods compare only for one response, on any of its scales"));
    }
    let model = Model::fit_all(&formulas, data, options, Rules::CURRENT)?;
    // A response with levels now has its event written in.
    let fitted = model.fitted.members.iter().find_map(|member| member.state.as_ref().ok());
    let formulas: Vec<_> = fitted.into_iter().flatten().map(|fit| fit.design.formula.clone()).collect();
    let left_out = model.left_out(data)?;
    let unions = (1..formulas.len()).map(|index| model.union_of(&formulas, index, data)).collect::<Result<Vec<_>>>()?;
    model.answer(Some(data), |member, _, mut about| {
        let fits = member.state.as_ref().map_err(Error::clone)?;
        let test = |(pair, unions): (&[Regression], &Vec<Member>)| {
            let [small, large] = in_order(pair);
            let union = unions
                .iter()
                .find(|union| union.label == member.label)
                .and_then(|union| union.state.as_ref().ok()?.first());
            let nested = match nesting(small, large) {
                Nesting::Unknown => union.is_some_and(|union| union.information.rank() == large.information.rank()),
                nesting => nesting == Nesting::Nested,
            };
            (nested && small.parameters() < large.parameters())
                .then(|| nested_test(small, large, union, &mut about.notes))
        };
        let tests: Vec<_> = fits.windows(2).zip(&unions).map(test).collect();
        let shared = about.notes.clone();
        for (index, fit) in fits.iter().enumerate().skip(1) {
            about.notes.extend(
                model_notes(fit)
                    .into_iter()
                    .filter(|note| fit.sandwich.is_none() || !shared.contains(note))
                    .map(|note| format!("Model {}: {note}", index + 1)),
            );
        }
        let mut models: Vec<_> = fits.iter().map(compared).collect();
        for (model, sums) in models.iter_mut().zip(left_out.get(&member.label).into_iter().flatten()) {
            model.out_of_sample = Some(sums.means());
        }

        if fits.iter().any(Regression::has_known_dispersion) && !fits.iter().all(Regression::has_known_dispersion) {
            models.iter_mut().for_each(|model| (model.log_likelihood, model.aic, model.bic) = (None, None, None));
            about.notes.push(
                "The probability of a count and the density of a measurement are not comparable, so there are no \
                 likelihoods; compare the errors out of sample."
                    .into(),
            );
        } else if options.resistant {
            about.notes.push(
                "Each resistant fit sets its own rows aside, so there are no likelihoods, and only nested terms are \
                 tested."
                    .into(),
            );
        } else if tests.iter().any(Option::is_none) {
            let criteria = if models.iter().all(|model| model.aic.is_none() && model.out_of_sample.is_some()) {
                "their errors out of sample"
            } else {
                "AIC or BIC"
            };
            about.notes.push(format!(
                "Models that are not nested, or that are one model written two ways, have no F test; compare them by \
                 {criteria}."
            ));
        }
        Ok(Comparison { about, models, tests })
    })
}

/// Two fits, the one with fewer parameters first.
fn in_order(pair: &[Regression]) -> [&Regression; 2] {
    if pair[0].parameters() <= pair[1].parameters() { [&pair[0], &pair[1]] } else { [&pair[1], &pair[0]] }
}

impl Model {
    /// For each group, each model's errors on rows that it is fitted without, if any of the models is a generalised
    /// one.
    fn left_out(&self, data: &Data<'_>) -> Result<Keyed<String, Vec<ErrorSums>>> {
        let fitter = Fitter { data, selection: &self.fitted.selection };
        let groups =
            self.fitted.members.iter().filter_map(|member| Some((member.label.as_str(), member.state.as_ref().ok()?)));
        let groups: Keyed<_, _> = groups
            .filter(|(_, fits)| {
                fits.iter().any(|fit| fit.glm.is_some()) && fits.iter().all(|fit| fit.back_transform().is_some())
            })
            .collect();
        let summarise = SummariseResiduals::for_means;
        let mut folds = Vec::new();
        for Group { label, state, .. } in
            fitter.each(groups.iter().map(|(label, fits)| (*label, fits.iter().map(summarise).collect::<Vec<_>>())))?
        {
            let Some((label, fits)) = groups.get_key_value(label.as_str()) else { continue };
            let means =
                fits.iter().zip(state?).map(|(fit, residuals)| Means::new(fit, &Distribution::plain(residuals)));
            folds.push((*label, LeftOut(means.collect::<Result<_>>()?)));
        }
        fitter.each(folds)?.into_iter().map(|Group { label, state, .. }| Ok((label, state?))).collect()
    }

    /// Each group's fit of the columns of the formula with this index and of the one before, if that is needed. Its
    /// rank shows whether they are nested where the formulas do not, and its aliases give a Wald test its
    /// hypothesis.
    fn union_of(&self, formulas: &[Formula], index: usize, data: &Data<'_>) -> Result<Vec<Member>> {
        let is_tested = |small: &Regression, large: &Regression| {
            large.reported().sandwich.is_some() && small.design.estimated_powers() == large.design.estimated_powers()
        };
        let is_needed = |&[small, large]: &[&Regression; 2]| {
            small.parameters() != large.parameters()
                && match nesting(small, large) {
                    Nesting::Nested => is_tested(small, large) && spanning_columns(small, large).is_none(),
                    nesting => nesting == Nesting::Unknown,
                }
        };
        let fits = self.fitted.members.iter().filter_map(|member| member.state.as_ref().ok());
        let Some([small, large]) = fits.map(|fits| in_order(&fits[index - 1..=index])).find(is_needed) else {
            return Ok(Vec::new());
        };
        let all = [formulas, &[union_formula(&small.design, &large.design)]].concat();
        let design = with_coding_of(
            &small.design,
            bind(&all, data.source(), &self.options, Rules::CURRENT)?.1.remove(formulas.len()),
        );
        let selection = Selection {
            robustness: self.fitted.selection.robustness.filter(|_| is_tested(small, large)),
            set_aside: Default::default(),
            ..self.fitted.selection.clone()
        };
        let fitter = Fitter { data, selection: &selection };
        let mut members = fitter.fit(vec![design], self.options.level)?.0;
        if self.options.resistant && is_tested(small, large) {
            fitter.resist(&mut members, self.options.level)?;
        }
        Ok(members)
    }
}

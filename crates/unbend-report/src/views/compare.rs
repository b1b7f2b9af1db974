//! The view of `compare`.

use unbend::results::{About, Comparison};

use super::{Invocation, View};
use crate::document::{Document, UNDEFINED, cell, decimals, p_cell};

impl View for Comparison {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, _: &Invocation) {
        let least = self.models.iter().filter_map(|model| model.aic).fold(f64::INFINITY, f64::min);
        let has_errors = self.models.iter().any(|model| model.out_of_sample.is_some());
        let is_shown = |column: &usize| {
            if (3..7).contains(column) { least.is_finite() || !has_errors } else { *column < 3 || has_errors }
        };
        let rows = self.models.iter().zip(1..).map(|(model, index)| {
            let values = [model.log_likelihood, model.aic, model.aic.map(|aic| aic - least), model.bic]
                .map(|value| decimals(value, 2));
            let errors = model.out_of_sample.map_or([None; 2], |own| [own.rmse, own.mae]).map(|value| cell(value, 4));
            let cells = [
                vec![format!("{index}. {}", model.formula), model.parameters.to_string(), cell(model.lambda, 3)],
                values.into(),
                errors.into(),
            ]
            .concat();
            (0..cells.len()).filter(is_shown).map(|column| cells[column].clone()).collect()
        });
        let header = ["model", "parameters", "λ", "log-likelihood", "AIC", "ΔAIC", "BIC", "RMSE", "MAE"];
        let header: Vec<_> = (0..header.len()).filter(is_shown).map(|column| header[column]).collect();
        document.heading("Models, in the original units").table(&header, 1, rows);
        if has_errors {
            document.aside("RMSE and MAE are the errors of each row's prediction from the other rows.");
        }
        let rows = self.tests.iter().zip(1..).map(|(test, index): (_, usize)| {
            let values = match test {
                Some(test) => [test.df.to_string(), decimals(test.f, 2), decimals(test.lr, 2), p_cell(test.p_value)],
                None => [UNDEFINED, UNDEFINED, UNDEFINED, "not nested"].map(str::to_owned),
            };
            [vec![format!("{} against {index}", index + 1)], values.into()].concat()
        });
        document.heading("Tests").table(&["models", "df", "F", "LR", "p"], 1, rows);
        if self.tests.iter().any(Option::is_some) {
            document.aside("A small p says that the model with more parameters fits better.");
        }
        if let Some(best) = self.models.iter().find(|model| model.aic == Some(least)) {
            document.paragraph(format!("The lowest AIC is that of {}.", best.formula));
        }
    }
}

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
        let rows = self.models.iter().zip(1..).map(|(model, index)| {
            let values = [model.log_likelihood, model.aic, model.aic.map(|aic| aic - least), model.bic]
                .map(|value| decimals(value, 2));
            [
                vec![format!("{index}. {}", model.formula), model.parameters.to_string(), cell(model.lambda, 3)],
                values.into(),
            ]
            .concat()
        });
        document.heading("Models, in the original units").table(
            &["model", "parameters", "λ", "log-likelihood", "AIC", "ΔAIC", "BIC"],
            1,
            rows,
        );
        let rows = self.tests.iter().zip(1..).map(|(test, index): (_, usize)| {
            let values = match test {
                Some(test) => [test.df.to_string(), decimals(test.f, 2), decimals(test.lr, 2), p_cell(test.p_value)],
                None => [UNDEFINED, UNDEFINED, UNDEFINED, "not nested"].map(str::to_owned),
            };
            [vec![format!("{} against {index}", index + 1)], values.into()].concat()
        });
        document.heading("Tests").table(&["models", "df", "F", "LR", "p"], 1, rows);
        if let Some(best) = self.models.iter().find(|model| model.aic == Some(least)) {
            document.paragraph(format!("The lowest AIC is that of {}.", best.formula));
        }
    }
}

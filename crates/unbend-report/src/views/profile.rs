//! The view of `profile`.

use unbend::results::{About, ProfilePoint, Profiled};

use super::fit::lambda;
use super::{Invocation, View};
use crate::document::{Document, cell, decimals};

impl View for Profiled {
    fn about(&self) -> Option<&About> {
        Some(&self.about)
    }

    fn body(&self, document: &mut Document, _: &Invocation) {
        self.lambda.iter().for_each(|own| lambda(document, own, self.about.level));
        let misfit = |point: &ProfilePoint| point.sse.or(point.deviance);
        let name = if self.profile.iter().any(|point| point.deviance.is_some()) { "deviance" } else { "SSE" };
        let best = self.profile.iter().filter_map(misfit).fold(f64::INFINITY, f64::min);
        let rows = self.profile.iter().map(|point| {
            let mark = match &self.lambda {
                _ if misfit(point) == Some(best) => "lowest",
                Some(lambda) if lambda.allows(point.lambda) && point.lambda.abs() <= 5.0 => "in the interval",
                _ => "",
            };
            vec![point.lambda.to_string(), cell(misfit(point), 8), decimals(point.log_likelihood, 4), mark.into()]
        });
        document.heading("Profile").table(&["λ", name, "log-likelihood", ""], 0, rows);
    }
}

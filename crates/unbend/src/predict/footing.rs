//! What the checks found of a fit, and what its answers say of that.

use serde::Serialize;

use super::{Distribution, NewResponse};
use crate::check::{Verdict, Verdicts};
use crate::design::SpreadTerm;
use crate::fit::Regression;
use crate::words;

/// What the answers of one fit stand on.
#[derive(Clone, Default)]
pub struct Footing {
    /// A model that the first release saved has none.
    pub verdict: Option<Verdicts>,
    /// The terms that an unequal spread is to be estimated from. There are none where the answers need not adapt to
    /// one.
    pub spread_terms: Vec<SpreadTerm>,
    /// The same fit with errors that allow for that spread, unless its own do.
    pub robust: Option<Box<Regression>>,
}

/// What a reader should know before relying on an answer.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Caveats {
    /// The verdicts of `check`, unless the model was saved without them. Over several groups, each is the worst of
    /// theirs.
    pub verdict: Option<Verdicts>,
    /// How the answer departs from the textbook's to follow the data, if it does.
    pub spread: Option<String>,
    /// The failed assumptions that bear on the answer and are not allowed for, in a sentence.
    pub caution: Option<String>,
    #[serde(skip)]
    failures: Vec<&'static str>,
}

/// The parts of the response's distribution that an answer rests on, beside its fit.
#[derive(Clone, Copy, Default)]
pub struct Uses<'a> {
    pub means: Option<&'a Distribution>,
    pub prediction_intervals: Option<&'a Distribution>,
}

impl Footing {
    /// The fit that the answers take their intervals from, where `own` is the model's.
    pub fn regression<'a>(&'a self, own: &'a Regression) -> &'a Regression {
        self.robust.as_deref().unwrap_or(own.reported())
    }

    pub fn caveats(&self, own: &Regression, uses: Uses<'_>) -> Caveats {
        let (regression, is_linear) = (self.regression(own), own.centre() == "mean");
        let means = uses.means.filter(|_| !is_linear);
        let spread = means.or(uses.prediction_intervals).map(|distribution| distribution.spread.as_ref());
        let family = NewResponse::of(own);
        let is_widened = family.as_ref().is_some_and(NewResponse::follows_the_data);
        let is_allowed_for = |assumption: &str| match assumption {
            "variance" if family.is_some() && uses.prediction_intervals.is_some() => is_widened,
            "variance" => spread.map_or(regression.sandwich.is_some(), |spread| spread.is_some()),
            // A skewed error moves a median off the fit, but not a mean.
            "normality" => uses.prediction_intervals.is_none() && (is_linear || uses.means.is_some()),
            "independence" => regression.has_dependent_rows(),
            _ => false,
        };
        let verdicts = self.verdict.iter().flat_map(Verdicts::named);
        let failures = verdicts
            .filter(|&(name, verdict)| verdict == Verdict::Problem && !is_allowed_for(name))
            .map(|(name, _)| name);

        let estimated = spread.flatten().map(|own| {
            let names =
                own.spread.design.predictors().into_iter().map(|input| own.spread.design.input_names[input].spoken());
            let users = [means.map(|_| "means"), uses.prediction_intervals.map(|_| "prediction intervals")];
            format!(
                "the {} use a spread that is estimated from {}",
                words::list(users.into_iter().flatten()),
                words::list(names)
            )
        });
        let errors =
            self.robust.iter().flat_map(|fit| &fit.sandwich).find_map(|sandwich| sandwich.robustness.independent());
        let errors = errors.map(|robust| format!("the confidence intervals use {} errors", robust.name()));
        let widened = (is_widened && uses.prediction_intervals.is_some())
            .then(|| "the prediction intervals use the variance that the data show".to_owned());
        let cause = match family {
            Some(_) if own.overdispersion() > 0.0 => "The response is overdispersed",
            Some(_) => "The variance is not the family's",
            None => "The variance is unequal",
        };
        let remedies = estimated.into_iter().chain(widened).chain(errors).collect::<Vec<_>>().join(", and ");
        let correction = "means are corrected to add up to the observed totals, which they would otherwise miss.";
        let sentence = match (remedies.is_empty(), means.is_some_and(|own| own.correction.is_some())) {
            (true, false) => None,
            (true, true) => Some(format!("The {correction}")),
            (false, false) => Some(format!("{cause}, so {remedies}.")),
            (false, true) => Some(format!("{cause}, so {remedies}; the {correction}")),
        };
        Caveats::new(self.verdict, sentence, failures.collect())
    }
}

impl Caveats {
    fn new(verdict: Option<Verdicts>, spread: Option<String>, failures: Vec<&'static str>) -> Self {
        let caution = (!failures.is_empty())
            .then(|| format!("Read this with care: the checks found a problem with {}.", words::list(&failures)));
        Self { verdict, spread, caution, failures }
    }

    /// Those of an answer that covers several groups of the column `by`, each given with its label.
    pub(crate) fn of_groups(by: &str, groups: &[(&str, Self)]) -> Self {
        let those =
            |holds: fn(&Self) -> bool| words::list(groups.iter().filter(|(_, own)| holds(own)).map(|(label, _)| label));
        let mut sentences: Vec<_> = groups.iter().filter_map(|(_, own)| own.spread.as_deref()).collect();
        sentences.dedup();
        let spread = sentences.first().map(|first| {
            let several = "The answers allow for an unequal variance, or their means are corrected to add up to the \
                           observed totals.";
            let sentence = if sentences.len() == 1 { first } else { several };
            format!(
                "For {by} {}, {}{}",
                those(|own| own.spread.is_some()),
                sentence[..1].to_lowercase(),
                &sentence[1..]
            )
        });
        let verdict = groups.iter().filter_map(|(_, own)| own.verdict).reduce(Verdicts::worst);
        let names = Verdicts::default().named().map(|(name, _)| name);
        let all = Self::new(
            verdict,
            spread,
            names.filter(|name| groups.iter().any(|(_, own)| own.failures.contains(name))).collect(),
        );
        let placed =
            |line: &String| format!("{}, for {by} {}.", line.trim_end_matches('.'), those(|own| own.caution.is_some()));
        Self { caution: all.caution.as_ref().map(placed), ..all }
    }
}

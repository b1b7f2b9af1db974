//! The columns that a question to a model gives values for.

use serde::Serialize;

use super::Model;
use crate::data::{Moment, Want};
use crate::numeric::Extent;
use crate::words;

/// A column that predictions depend on.
#[derive(Clone, Debug, Serialize)]
pub struct Predictor {
    /// Its name.
    pub name: String,
    /// Its first thousand levels, if it is a factor.
    pub levels: Vec<String>,
    /// Its fitted range in words, if it holds numbers or dates.
    pub range: Option<String>,
    /// Whether it holds numbers, which can be changed by an amount or solved for.
    pub is_quantity: bool,
    /// Whether a prediction must have its value. The others bear only on the spread or the weight of a response.
    pub is_needed: bool,
}

impl Model {
    /// The columns that a [`Point`](crate::Point) must give, followed by those that only the spread or the weights
    /// read.
    pub fn predictors(&self) -> Vec<Predictor> {
        let (selection, design) = (&self.fitted.selection, &self.first().design);
        let mut inputs = design.all_predictors();
        let weights = selection.weights.iter().flat_map(|weights| weights.inputs.iter().copied());
        let trials = design.response.glm.iter().flat_map(|_| design.response.inputs.iter().skip(1).copied());
        for input in weights.filter(|input| !design.response.inputs.contains(input)).chain(trials) {
            inputs.extend((!inputs.contains(&input)).then_some(input));
        }
        let (ranges, needed) = (self.ranges(), design.predictors());
        let describe = |input: usize| {
            let (own, Extent { low, high }) = (&selection.inputs[input], ranges[input]);
            let mut levels: Vec<String> = Vec::new();
            for (_, regression) in self.regressions() {
                for level in crate::effects::levels(regression, selection, input).into_iter().flatten().take(1_000) {
                    levels.extend((levels.len() < 1_000 && !levels.contains(&level)).then_some(level));
                }
            }
            let range = match own.want {
                _ if !levels.is_empty() || low > high => None,
                Want::Days | Want::Instants => {
                    Moment::at_days(low).zip(Moment::at_days(high)).map(|(low, high)| format!("{low} to {high}"))
                }
                _ => Some(words::range([Some(low), Some(high)], 5)),
            };
            Predictor {
                name: own.name.clone(),
                is_quantity: levels.is_empty() && own.want == Want::Numbers,
                levels,
                range,
                is_needed: needed.contains(&input),
            }
        };
        inputs.into_iter().map(describe).collect()
    }
}

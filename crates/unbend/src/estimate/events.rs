//! Which level of a binomial response is the event.

use serde::{Deserialize, Serialize};

use super::Fitter;
use crate::data::{Block, Dictionary, Fold, Kind, level_order};
use crate::design::Design;
use crate::formula::{Expr, Formula, Syntax};
use crate::{Error, Result, words};

/// Gathers the first few levels of an input.
#[derive(Serialize, Deserialize)]
pub struct FirstLevels(usize);

/// So many show that there are more than two, and which.
const MOST: usize = 6;

impl Fold for FirstLevels {
    type State = Dictionary;

    fn name() -> String {
        "first levels".into()
    }

    fn start(&self) -> Dictionary {
        Dictionary::default()
    }

    fn add(&self, levels: &mut Dictionary, block: &Block<'_>) -> Result<()> {
        let mut own = Dictionary::default();
        own.intern_column(&block.columns[self.0]);
        self.merge(levels, own)
    }

    fn merge(&self, levels: &mut Dictionary, later: Dictionary) -> Result<()> {
        for label in later.labels() {
            if levels.len() < MOST {
                levels.intern(label);
            }
        }
        Ok(())
    }
}

impl Fitter<'_> {
    /// The formula of a design, with the second level of its response written in as the event if it has levels. All
    /// groups then have one event, and the formula says which.
    pub fn naming_the_event(&self, design: &Design) -> Result<Formula> {
        let with_levels = design.response.glm.as_ref().and_then(|glm| Some((glm, glm.levels?)));
        let Some((glm, input)) = with_levels else { return Ok(design.formula.clone()) };
        self.data.expect_passes();
        let met = Fitter { selection: &self.selection.merging(Vec::new(), false), ..*self }.fold(FirstLevels(input))?;
        let (field, name) = (&self.selection.inputs[input].field, glm.subject.bare().subject());
        // Capitals would otherwise come first, and make "no" the event beside "Yes".
        let ranked: Vec<_> = met
            .labels()
            .iter()
            .map(|label| if field.order.is_empty() { label.to_lowercase() } else { label.clone() })
            .collect();
        let levels: Vec<_> = level_order(&ranked, &field.order).into_iter().map(|code| &met.labels()[code]).collect();
        let written = |level: &String| -> Expr {
            level
                .parse::<f64>()
                .ok()
                .filter(|_| field.kind == Kind::Number)
                .map_or_else(|| Syntax::Text(level.clone()).into(), Expr::from)
        };
        if let [_, event] = levels[..] {
            return Ok(design.formula.with_response(glm.with_event(written(event))));
        }
        let listed = words::list(levels.iter().map(|level| words::quoted(level)));
        let found = match levels.len() {
            0 => "none".into(),
            1 => format!("only {listed}"),
            MOST => format!("many, among them {listed}"),
            _ => listed,
        };
        let error =
            Error::new(format!("{} needs two levels, but in the rows used {name} has {found}", design.response.label));
        Err(match levels.last().filter(|_| levels.len() > 2) {
            Some(last) => error.with_hint(format!("name the event, as in {}", glm.with_event(written(last)))),
            None => error,
        })
    }
}

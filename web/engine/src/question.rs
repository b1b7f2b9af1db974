//! The questions that the forms ask.

use serde::Deserialize;
use unbend::{Changes, Error, Levels, Model, Point, Result, RowPlan, words};
use unbend_io::{Files, csv_header, csv_lines};
use unbend_report::panes::result;

use crate::export::csv;
use crate::recipe::{Argument, Recipe};
use crate::session::{Session, watched};

#[derive(Deserialize)]
pub struct Question {
    /// Each column that has a value, with that value.
    at: Vec<(String, String)>,
    #[serde(flatten)]
    verb: Verb,
}

#[derive(Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case")]
enum Verb {
    Predict { total: bool },
    PredictRows { total: bool },
    Effects { of: Option<String>, plus: Option<String>, times: Option<String>, mean: bool },
    Means { of: Option<String>, within: Option<String>, adjust: String },
    Solve { variable: String, target: String, replicates: String },
    SolveRows { variable: String, replicates: String },
    Best { goal: String },
}

fn number<T: std::str::FromStr>(what: &str, typed: &str) -> Result<T> {
    let message = || {
        if typed.trim().is_empty() {
            format!("give {what}")
        } else {
            format!("{} will not do as {what}", words::quoted(typed))
        }
    };
    typed.trim().replace('−', "-").parse().map_err(|_| Error::new(message()))
}

fn amounts(of: Option<&String>, amount: Option<&String>) -> Result<Vec<(String, f64)>> {
    of.zip(amount)
        .map(|(name, amount)| Ok((name.clone(), number("the size of the change", amount)?)))
        .into_iter()
        .collect()
}

/// Every column of a file of rows goes beside its answers.
fn all_columns() -> [String; 1] {
    [".".into()]
}

impl Question {
    fn point(&self) -> Point {
        self.at.iter().fold(Point::new(), |point, (column, value)| point.with(column, value))
    }

    fn points(&self) -> Vec<Point> {
        Vec::from_iter((!self.at.is_empty()).then(|| self.point()))
    }

    pub fn has_rows(&self) -> bool {
        matches!(self.verb, Verb::Predict { .. } | Verb::PredictRows { .. } | Verb::SolveRows { .. })
    }

    /// The answer, as HTML.
    pub fn answer(&self, session: &Session<'_>) -> Result<String> {
        let (model, data, at) = (session.model()?, session.data(), self.points());
        let data = data.as_ref();
        Ok(match &self.verb {
            Verb::Predict { total } => {
                let at = [self.point()];
                result(&model.predict_at(data, &at)?.with_total(total.then(|| model.total_at(data, &at)).transpose()?))
            }
            Verb::PredictRows { total } => {
                let files = session.new_rows()?;
                let new = watched(&files);
                result(
                    &model
                        .predict(data, Some(&new), &[])?
                        .with_total(total.then(|| model.total(data, Some(&new))).transpose()?),
                )
            }
            Verb::Effects { of, plus, times, mean } => {
                let (plus, times) = (amounts(of.as_ref(), plus.as_ref())?, amounts(of.as_ref(), times.as_ref())?);
                let changes = Changes { plus, times, at, of: Vec::from_iter(of.clone()), mean: *mean };
                result(&model.effects(&session.rows()?, &changes)?)
            }
            Verb::Means { of, within, adjust } => {
                let [of, within] = [of, within].map(|name| Vec::from_iter(name.clone()));
                result(&model.means(data, &Levels { of, within, at, adjust: adjust.parse()? })?)
            }
            Verb::Solve { variable, target, replicates } => {
                let (target, replicates) =
                    (number("the reading", target)?, number("the count of readings", replicates)?);
                result(&model.solve_replicated(data, variable, target, &at, replicates)?)
            }
            Verb::SolveRows { .. } => {
                let files = session.new_rows()?;
                result(&model.unknowns(&self.plan(session, &model, &files, &[])?, &watched(&files))?)
            }
            Verb::Best { goal } => result(&model.best(data, goal.parse()?, &at)?),
        })
    }

    fn plan(&self, session: &Session<'_>, model: &Model, files: &Files, keep: &[String]) -> Result<RowPlan> {
        let (data, new) = (session.data(), watched(files));
        match &self.verb {
            Verb::SolveRows { variable, replicates } => {
                let held = (&self.points()[..], number("the count of readings", replicates)?);
                model.plan_unknowns(data.as_ref(), &new, variable, held, keep)
            }
            _ => model.plan_predictions(data.as_ref(), Some(&new), keep),
        }
    }

    /// The rows of the answer, as CSV.
    pub fn rows(&self, session: &Session<'_>) -> Result<Vec<u8>> {
        let model = session.model()?;
        if let Verb::Predict { .. } = self.verb {
            let (plan, blocks, _) = model.point_rows(session.data().as_ref(), &[self.point()])?;
            let lines = blocks.iter().flat_map(|block| csv_lines(block, plan.kept().count()));
            return Ok(csv_header(&plan).into_iter().chain(lines).collect());
        }
        let files = session.new_rows()?;
        csv(&model, self.plan(session, &model, &files, &all_columns())?, &watched(&files))
    }

    pub fn recipe(&self, session: &Session<'_>) -> Result<Recipe> {
        use Argument::{Flag, Number, Text};

        let new = || Text("new", session.memory.new.as_ref().map(|new| new.name.clone()).unwrap_or_default());
        let count = |typed: &str| {
            number("the count of readings", typed)
                .map(|count: f64| (count != 1.0).then_some(Number("replicates", count)))
        };
        let (verb, given) = match &self.verb {
            Verb::Predict { total } => ("predict", vec![total.then_some(Flag("total"))]),
            Verb::PredictRows { total } => ("predict", vec![Some(new()), total.then_some(Flag("total"))]),
            Verb::Effects { of, plus, times, mean } => {
                let change = |name, amount: &Option<String>| {
                    let point =
                        |(column, amount): (String, f64)| Argument::Point(name, Point::new().with(&column, amount));
                    amounts(of.as_ref(), amount.as_ref()).map(|mut amounts| amounts.pop().map(point))
                };
                let change = change("plus", plus)?.or(change("times", times)?);
                ("effects", vec![change.or(of.clone().map(|of| Text("of", of))), mean.then_some(Flag("mean"))])
            }
            Verb::Means { of, within, adjust } => {
                let named = [
                    ("of", of.clone()),
                    ("within", within.clone()),
                    ("adjust", Some(adjust.clone()).filter(|own| own != "tukey")),
                ];
                ("means", named.into_iter().map(|(name, value)| Some(Text(name, value?))).collect())
            }
            Verb::Solve { variable, target, replicates } => {
                let target = Number("target", number("the reading", target)?);
                ("predict", vec![Some(Text("solve", variable.clone())), Some(target), count(replicates)?])
            }
            Verb::SolveRows { variable, replicates } => {
                ("predict", vec![Some(Text("solve", variable.clone())), Some(new()), count(replicates)?])
            }
            Verb::Best { goal } => ("predict", vec![Some(Text("best", goal.clone()))]),
        };
        let at = self.points().into_iter().map(|point| Argument::Point("at", point));
        Ok(Recipe::of(session, verb, &given.into_iter().flatten().chain(at).collect::<Vec<_>>()))
    }
}

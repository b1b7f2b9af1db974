//! Each job of the page, as a call to the library.

use serde::Deserialize;
use serde_json::{Value, json};
use unbend::draft::{Draft, Edit, function_names, written};
use unbend::{Error, Inference, Result};
use unbend_report::View;
use unbend_report::panes::{self, Advised, Pane, Study};

use crate::question::Question;
use crate::recipe::Recipe;
use crate::session::{Session, Spec};

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
pub enum Job {
    Preview,
    Excerpt { first: u64, count: u64 },
    Saved,
    Outline,
    Edit { edit: Edit },
    Follow { formula: String, options: Vec<String> },
    Fit,
    Study,
    Pane { pane: Pane },
    Advise,
    Compare { formulas: Vec<String> },
    Answer { question: Question },
}

pub fn run(session: &Session<'_>, job: Job) -> Result<Value> {
    let Spec { formula, options } = session.spec;
    Ok(match job {
        Job::Preview => {
            let preview = session.preview()?;
            let notes = preview.columns.notes.iter().map(|note| unbend::Interface::Workbench.worded(note));
            json!({
                "rows": preview.columns.rows,
                "columns": panes::columns(preview),
                "notes": Vec::from_iter(notes),
                "written": Vec::from_iter(preview.columns.columns.iter().map(|column| written(&column.name))),
                "functions": function_names(),
            })
        }
        Job::Excerpt { first, count } => {
            json!(unbend::excerpt(&session.rows()?, session.preview()?, first..first + count)?)
        }
        Job::Saved => {
            let saved = session.saved().ok_or_else(|| Error::new("there is no saved model"))?;
            session.data().map(|data| saved.clone().verified(&data)).transpose()?;
            json!(Spec::of(saved))
        }
        Job::Outline => json!(Draft::new(formula, &session.rows()?, options)?.outline()),
        Job::Edit { edit } => {
            let edited = Draft::new(formula, &session.rows()?, options)?.edited(&edit)?;
            json!(Spec { formula: edited.to_string(), options: options.clone() })
        }
        Job::Follow { formula, options: arguments } => json!(Spec { formula, options: options.following(&arguments)? }),
        Job::Fit => {
            let model = session.model()?;
            let fit = model.summary_with(session.data().as_ref(), Inference::default())?;
            json!({
                "tables": panes::result(&fit),
                "scope": fit.about().map(panes::scope),
                "predictors": model.predictors(),
                "factors": Vec::from_iter(model.factors().into_iter().map(|(name, _)| name)),
                "recipe": Recipe::of(session, "fit", &[]),
            })
        }
        Job::Study => json!(Study::new(&session.model()?, &session.rows()?, session.check()?)?),
        Job::Pane { pane } => pane.html(&session.model()?, &session.rows()?, session.check()?)?.into(),
        Job::Advise => json!(Advised::new(&session.model()?.advise(&session.rows()?)?)),
        Job::Compare { formulas } => {
            let formulas: Vec<_> = formulas.iter().map(String::as_str).collect();
            let comparison = unbend::compare(&formulas, &session.rows()?, options)?;
            json!({"html": panes::result(&comparison), "scope": comparison.about().map(panes::scope)})
        }
        Job::Answer { question } => {
            json!({"html": question.answer(session)?, "recipe": question.recipe(session)?, "has_rows": question.has_rows()})
        }
    })
}

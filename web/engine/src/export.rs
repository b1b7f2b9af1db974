//! The files that can be taken away.

use std::io::{Cursor, Write};

use serde::Deserialize;
use unbend::{Data, Model, Result, RowPlan};
use unbend_io::{csv_header, csv_lines};
use unbend_report::{Invocation, Report};

use crate::question::Question;
use crate::recipe::shared_arguments;
use crate::session::Session;

#[derive(Deserialize)]
#[serde(tag = "file", rename_all = "snake_case")]
pub enum Export {
    Report,
    Plots,
    Results,
    Model,
    Residuals,
    Predictions,
    Answer { question: Question },
}

pub fn run(session: &Session<'_>, export: Export) -> Result<Vec<u8>> {
    let (model, all) = (session.model()?, [".".to_owned()]);
    let report = || {
        let file = session.memory.data.iter().map(|data| data.name.clone());
        let arguments = file.chain(shared_arguments(session)).collect();
        Report::new(&model, &session.rows()?, &Invocation { arguments, ..Invocation::default() })
    };
    match export {
        Export::Report => Ok(report()?.html().into()),
        Export::Plots => Ok(archive(report()?.plots())?),
        Export::Results => Ok(serde_json::to_vec(&report()?).map_err(std::io::Error::from)?),
        Export::Model => Ok((model.to_json(session.data().as_ref())? + "\n").into()),
        Export::Residuals => session.rows().and_then(|rows| csv(&model, model.plan_residuals(&rows, &all)?, &rows)),
        Export::Predictions => {
            session.rows().and_then(|rows| csv(&model, model.plan_predictions(Some(&rows), None, &all)?, &rows))
        }
        Export::Answer { question } => question.rows(session),
    }
}

pub fn csv(model: &Model, plan: RowPlan, rows: &Data<'_>) -> Result<Vec<u8>> {
    let plan = plan.keeping_spellings();
    let mut lines = csv_header(&plan);
    model.write_rows(&plan, rows, &mut |block| Ok(lines.write_all(&csv_lines(&block, plan.kept().count()))?))?;
    Ok(lines)
}

fn archive(plots: Vec<(String, String)>) -> std::io::Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (stem, svg) in plots {
        archive.start_file(format!("{stem}.svg"), zip::write::SimpleFileOptions::DEFAULT)?;
        archive.write_all(svg.as_bytes())?;
    }
    Ok(archive.finish()?.into_inner())
}

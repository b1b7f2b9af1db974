//! The verb `predict`, which has several questions and several places to send its rows.

use unbend::results::Written;
use unbend::{Error, Model, Point, Result, RowPlan, Sink};

use crate::arguments::{Question, RowOutput};
use crate::session::Session;
use crate::streaming;

pub fn run(session: &Session<'_>, question: &Question, rows: &RowOutput) -> Result<()> {
    let (Question { at, new, solve, .. }, replicates) = (question, question.replicates.unwrap_or(1));
    if !at.is_empty() && solve.is_none() && (new.is_some() || !rows.keep.is_empty()) {
        return Err(Error::new("--at gives the points itself, so it cannot be used with --new or --keep"));
    }
    let (model, data) = (session.model_for_answers()?, session.data());
    if let Some(goal) = question.best {
        return session.show(&model.best(data.as_ref(), goal, at)?, model.options());
    }
    if let Some((variable, target)) = solve.as_ref().zip(question.target) {
        return session
            .show(&model.solve_replicated(data.as_ref(), variable, target, at, replicates)?, model.options());
    }
    if let Some(variable) = solve
        && let Some(files) = session.new
    {
        let new = session.read(files);
        let plan = streaming::suited(
            session,
            rows,
            model.plan_unknowns(data.as_ref(), &new, variable, (at, replicates), &rows.keep)?,
        );
        let run = |sink: Sink<'_>| model.write_rows(&plan, &new, sink);
        return match &rows.output {
            Some(path) => streaming::to_file(session, &model, &plan, path, Some(files), run),
            None => streaming::to_console(session, &model, &plan, ("solutions", RowPlan::unknowns), run),
        };
    }
    if question.at.is_empty() {
        of_rows(session, &model, question, rows)
    } else {
        at_points(session, &model, &question.at, question.total, rows)
    }
}

fn at_points(
    session: &Session<'_>,
    model: &Model,
    points: &[Point],
    wants_total: bool,
    rows: &RowOutput,
) -> Result<()> {
    let data = session.data();
    let totalled = wants_total.then(|| model.total_at(data.as_ref(), points)).transpose()?;
    let Some(path) = &rows.output else {
        return session.show(&model.predict_at(data.as_ref(), points)?.with_total(totalled), model.options());
    };
    let (plan, blocks, written) = model.point_rows(data.as_ref(), points)?;
    streaming::to_file(session, model, &plan, path, None, |sink| {
        blocks.into_iter().try_for_each(sink).map(|()| written.with_total(totalled))
    })
}

fn of_rows(session: &Session<'_>, model: &Model, question: &Question, rows: &RowOutput) -> Result<()> {
    let (data, is_json) = (session.data(), session.common.running.json);
    let new = session.new.map(|files| session.read(files));
    let Some(predicted) = new.or(data) else {
        return Err(
            Error::new("there is nothing to predict").with_hint("give a point with --at \"x=1\", or a file with --new")
        );
    };
    let totalled = question.total.then(|| model.total(data.as_ref(), new.as_ref())).transpose()?;
    // A person who asks for the total does not want it under a screenful of rows.
    if let Some(totalled) = totalled.as_ref().filter(|_| rows.output.is_none() && rows.keep.is_empty() && !is_json) {
        return session.show(totalled, model.options());
    }
    if rows.output.is_none() && is_json && model.options().by.is_some() {
        return session
            .show(&model.predict(data.as_ref(), new.as_ref(), &rows.keep)?.with_total(totalled), model.options());
    }
    let plan = streaming::suited(session, rows, model.plan_predictions(data.as_ref(), new.as_ref(), &rows.keep)?);
    let run =
        |sink: Sink<'_>| model.write_rows(&plan, &predicted, sink).map(|written: Written| written.with_total(totalled));
    match &rows.output {
        Some(path) => streaming::to_file(session, model, &plan, path, session.new.or(session.files), run),
        None => streaming::to_console(session, model, &plan, ("predictions", RowPlan::predictions), run),
    }
}

//! Each verb, as a call to the library.

use clap::CommandFactory;
use unbend::{Answer, Changes, Data, Error, Inference, Levels, Model, Point, Result, RowPlan};
use unbend_io::{Files, Output};
use unbend_report::View;

use crate::arguments::{Command, RowOutput};
use crate::session::Session;
use crate::{console, predict, report, streaming};

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Fit { common, save, anova } => common.open(|session| {
            let model = if save.is_some() { session.model_for_answers()? } else { session.model()? };
            // The file comes first, so that the summary of many groups can use the memory of its passes again.
            let saved = save.map(|path| session.saving(&model, &path)).transpose()?;
            let summary = if anova.is_some() { Model::summary_by_likelihood } else { Model::summary_with };
            let fit =
                summary(&model, session.data().as_ref(), Inference { anova: anova.unwrap_or_default(), robust: None })?;
            saved.map_or(Ok(()), Output::finish)?;
            session.show(&fit, model.options())
        }),
        Command::Profile { common, grid } => common.open(|session| {
            let model = session.model()?;
            let profiled = model.profile(session.data().as_ref(), grid)?;
            session.show(&profiled, model.options())?;
            report::sketch_profile(session, &profiled)
        }),
        Command::Check { common } => common.open(|session| {
            let (model, data) = (session.model()?, session.rows()?);
            let check = model.check(&data)?;
            session.show(&check, model.options())?;
            report::sketch_residuals(session, &model, &data, &check)
        }),
        Command::Residuals { common, rows } => common.open(|session| residuals(session, &rows)),
        Command::Compare { common, with } => common.open(|session| {
            let (formula, options) = session.specification()?;
            let formulas: Vec<_> = std::iter::once(&formula).chain(&with).map(String::as_str).collect();
            session.show(&unbend::compare(&formulas, &session.rows()?, &options)?, &options)
        }),
        Command::Predict { common, question, rows } => {
            common.open_with(question.new.as_ref(), |session| predict::run(session, &question, &rows))
        }
        Command::Effects { common, plus, times, at, of, mean } => common.open(|session| {
            let (changes, model) = (
                Changes { plus: amounts(&plus)?, times: amounts(&times)?, at, of, mean },
                session.model_for_answers()?,
            );
            session.show(&model.effects(&session.rows()?, &changes)?, model.options())
        }),
        Command::Means { common, of, within, at, adjust } => common.open(|session| {
            let (levels, model) =
                (Levels { of, within, at, adjust: adjust.unwrap_or_default() }, session.model_for_answers()?);
            session.show(&model.means(session.data().as_ref(), &levels)?, model.options())
        }),
        Command::Advise { common, save } => common.open(|session| {
            let (model, data) = (session.model()?, session.rows()?);
            let advice = model.advise(&data)?;
            match (save, &advice) {
                (Some(path), Answer::One(advice)) => {
                    session.saving(&Model::fit(&advice.about.formula, &data, model.options())?, &path)?.finish()?
                }
                (Some(_), Answer::Groups(_)) => {
                    return Err(Error::new("the groups may be advised different formulas, which one file cannot hold"));
                }
                (None, _) => {}
            }
            session.show(&advice, model.options())
        }),
        Command::Report { common, output, plots } => {
            common.open(|session| report::run(session, output.as_deref(), plots.as_deref()))
        }
        Command::Columns { data, reading, running } => {
            let files = Files::open(&data, &reading.options())?;
            let columns = unbend::columns(&Data::new(&files).threads(running.threads.map(usize::from)))?;
            if running.json {
                console::print_json(&columns)
            } else {
                console::print(&columns.document(&Default::default()))
            }
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "unbend", &mut script);
            console::write(script)
        }
        Command::Man { folder: Some(folder) } => {
            Ok(std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(manual(), &folder))?)
        }
        Command::Man { folder: None } => {
            clap_mangen::Man::new(manual()).render(&mut std::io::stdout()).map_err(console::failed_write)
        }
    }
}

/// The command as its man pages show it.
fn manual() -> clap::Command {
    Command::command().disable_help_subcommand(true).propagate_version(true)
}

fn amounts(points: &[Point]) -> Result<Vec<(String, f64)>> {
    let amount = |(name, value): (&str, &str)| match value.parse() {
        Ok(amount) => Ok((name.to_owned(), amount)),
        Err(_) => {
            let error =
                Error::new(format!("the change in {name} must be a number, not {}", unbend::words::quoted(value)));
            Err(if value.ends_with('%') {
                error.with_hint("give a percentage as a factor: --times x=1.1 is 10% more")
            } else {
                error
            })
        }
    };
    points.iter().flat_map(Point::values).map(amount).collect()
}

fn residuals(session: &Session<'_>, rows: &RowOutput) -> Result<()> {
    let (model, data) = (session.model()?, session.rows()?);
    if rows.output.is_none() && session.common.running.json && model.options().by.is_some() {
        return session.show(&model.residuals(&data, &rows.keep)?, model.options());
    }
    let plan = streaming::suited(session, rows, model.plan_residuals(&data, &rows.keep)?);
    match &rows.output {
        Some(path) => {
            streaming::to_file(session, &model, &plan, path, session.files, |sink| model.write_rows(&plan, &data, sink))
        }
        None => streaming::to_console(session, &model, &plan, ("residuals", RowPlan::residuals), |sink| {
            model.write_rows(&plan, &data, sink)
        }),
    }
}

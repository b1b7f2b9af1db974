//! The verb `report`, and the plots that other verbs draw on a terminal.

use std::io::IsTerminal;
use std::path::{Component, Path};

use unbend::results::{Check, Profiled};
use unbend::{Answer, Data, Error, Model, Result};
use unbend_io::write_whole;
use unbend_report::{Report, printable, sketch};

use crate::console;
use crate::session::Session;

pub fn run(session: &Session<'_>, page: Option<&Path>, folder: Option<&Path>) -> Result<()> {
    let json = session.common.running.json;
    let is_piped = page.is_none() && folder.is_none() && !json;
    if is_piped && std::io::stdout().is_terminal() {
        return Err(Error::new("the page needs a file to go to").with_hint("name one with -o report.html"));
    }
    let (model, inputs) = (session.model_for_answers()?, session.inputs());
    let outputs = [("-o", page), ("--plots", folder)].into_iter();
    let outputs = outputs.filter_map(|(option, path)| Some([option.to_owned(), without_folders(path?)])).flatten();
    let mut invocation = session.invocation(model.options());
    invocation.arguments.iter_mut().zip(&session.common.data).for_each(|(word, path)| *word = without_folders(path));
    let report = Report::new(&model, &session.rows()?, &invocation)?.written_with(outputs.collect());
    session.clear_progress();
    session.guard_outputs();
    if let Some(folder) = folder {
        std::fs::create_dir_all(folder).map_err(|error| {
            Error::new(format!("the folder {} could not be made: {error}", folder.display()))
                .with_hint("--plots takes a folder, and writes a file in it for each plot")
        })?;
        let plots = report.plots();
        plots.iter().try_for_each(|(stem, svg)| write_whole(folder.join(format!("{stem}.svg")), svg, &inputs))?;
        console::remark(&format!(
            "Wrote {} to {}.",
            unbend::words::counted(plots.len() as u64, "plot"),
            folder.display()
        ));
    }
    // The page comes last, so that a failure leaves the old one.
    if let Some(page) = page {
        write_whole(page, report.html(), &inputs)?;
        console::remark(&format!("Wrote {}.", page.display()));
    }
    match (json, is_piped) {
        (true, _) => console::print_json(&report),
        (_, true) => console::write(report.html()),
        _ => Ok(()),
    }
}

/// A path as a page shows it. One that leaves the working folder would tell the page's readers about its author's
/// machine.
fn without_folders(path: &Path) -> String {
    let is_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    path.file_name().filter(|_| !is_inside).map_or(path, Path::new).display().to_string()
}

pub fn sketch_profile(session: &Session<'_>, profiled: &Answer<Profiled>) -> Result<()> {
    if !is_watched(session) {
        return Ok(());
    }
    print_each(profiled, |own| sketch::profile(own, console::width()))
}

pub fn sketch_residuals(session: &Session<'_>, model: &Model, data: &Data<'_>, check: &Answer<Check>) -> Result<()> {
    if !is_watched(session) {
        return Ok(());
    }
    let plots = model.residual_plots(data, check)?;
    session.clear_progress();
    print_each(&plots, |own| own.as_ref().map(|own| sketch::residuals(own, console::width())).unwrap_or_default())
}

/// Whether a person, and not a program, reads the output.
fn is_watched(session: &Session<'_>) -> bool {
    !session.common.running.json && std::io::stdout().is_terminal()
}

fn print_each<T>(answer: &Answer<T>, draw: impl Fn(&T) -> String) -> Result<()> {
    /// The plots of more groups would push the results off the screen.
    const MOST: usize = 6;

    let results = answer.each();
    for (level, result) in results.iter().filter(|_| results.len() <= MOST) {
        let (name, plot) = (level.map(|level| printable(&answer.name_of(level)) + "\n"), draw(result));
        if !plot.is_empty() {
            console::write(format!("\n{}{plot}", name.unwrap_or_default()))?;
        }
    }
    Ok(())
}

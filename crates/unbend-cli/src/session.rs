//! What one call works on: its files, its model and its way of answering.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use unbend::{Data, Error, Model, Options, Progress, Result};
use unbend_io::{Files, ReadOptions};
use unbend_report::{Invocation, View};

use crate::arguments::{Common, Reading};
use crate::console;

pub struct Session<'a> {
    pub common: &'a Common,
    pub files: Option<&'a Files>,
    /// The rows to predict.
    pub new: Option<&'a Files>,
    bar: &'a console::Progress,
    progress: Progress<'a>,
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        let Self { delimiter, decimal, skip, header, text, dates, keep_na, na, encoding, sheet, keep_totals } = self;
        ReadOptions {
            delimiter: *delimiter,
            decimal: *decimal,
            skip: *skip,
            header: *header,
            text: text.clone(),
            dates: *dates,
            keep_na: *keep_na,
            na: na.iter().map(|token| token.trim().to_owned()).collect(),
            encoding: encoding.clone(),
            sheet: sheet.clone(),
            keep_totals: *keep_totals,
            are_inherited: false,
        }
    }
}

impl Common {
    fn is_formula(&self) -> bool {
        self.model.contains('~') && !Path::new(&self.model).is_file()
    }

    /// Opens the files and runs `verb`.
    pub fn open(&self, verb: impl FnOnce(&Session<'_>) -> Result<()>) -> Result<()> {
        self.open_with(None, verb)
    }

    /// The same with a file of `new` rows.
    pub fn open_with(&self, new: Option<&PathBuf>, verb: impl FnOnce(&Session<'_>) -> Result<()>) -> Result<()> {
        if self.family.is_some() || self.link.is_some() {
            return Err(unbend::family_in_formula(&self.model, self.family.as_deref(), self.link.as_deref()));
        }
        if self.is_formula() && self.data.is_empty() {
            return Err(Error::new("a formula needs data to be fitted to")
                .with_hint("name a file after it, or - for standard input"));
        }
        if !self.is_formula() && !Path::new(&self.model).exists() {
            return Err(Error::new(format!(
                "{} is neither a formula, which holds ~, nor a file",
                unbend::words::quoted(&self.model)
            ))
            .with_hint("put the formula in quotes, before the data: unbend fit \"y ~ x\" data.csv"));
        }
        let (reading, has_data) = (self.reading.options(), !self.data.is_empty());
        if let Some(option) = reading.arguments().first().filter(|_| !has_data && new.is_none()) {
            return Err(Error::new(format!("{option} says how to read a data file, and none is named")));
        }
        let new = new
            .map(|path| Files::open(std::slice::from_ref(path), &reading.clone().for_new_rows(has_data)))
            .transpose()?;
        let files = has_data.then(|| Files::open_beside(&self.data, &reading, new.as_ref())).transpose()?;
        let bar = console::Progress::new();
        let progress = |done, total| {
            bar.update(done, total);
            Ok(())
        };
        verb(&Session { common: self, files: files.as_ref(), new: new.as_ref(), bar: &bar, progress: &progress })
    }

    fn options(&self) -> Options {
        let Self { weights, condition, drop_rows, by, level, robust, lags, cluster, .. } = self;
        Options {
            weights: weights.clone(),
            condition: condition.clone(),
            drop_rows: drop_rows.clone(),
            by: by.clone(),
            robust: *robust,
            lags: *lags,
            cluster: cluster.clone(),
            resistant: self.resistant,
            level: level.unwrap_or(Options::default().level),
        }
    }
}

impl<'a> Session<'a> {
    pub fn read(&self, files: &'a Files) -> Data<'a> {
        Data::new(files).threads(self.common.running.threads.map(usize::from)).progress(self.progress)
    }

    pub fn data(&self) -> Option<Data<'a>> {
        self.files.map(|files| self.read(files))
    }

    /// The data, for a verb that cannot do without them.
    pub fn rows(&self) -> Result<Data<'a>> {
        self.data().ok_or_else(|| {
            Error::new("this needs the rows, which a saved model does not hold")
                .with_hint("name the data that it was fitted to after the model")
        })
    }

    /// The formula and the options, whether typed or saved.
    pub fn specification(&self) -> Result<(String, Options)> {
        match self.common.is_formula() {
            true => Ok((self.common.model.clone(), self.common.options())),
            false => self.model().map(|model| (model.formula().to_owned(), model.options().clone())),
        }
    }

    pub fn model(&self) -> Result<Model> {
        let typed = self.common.options();
        if self.common.is_formula() {
            return Model::fit(&self.common.model, &self.rows()?, &typed);
        }
        let model = unbend_io::load_model(&self.common.model)?;
        let saved = model.options();
        let conflicts = |typed: &Option<String>, saved: &Option<String>| typed.is_some() && typed != saved;
        let dropped = !typed.drop_rows.is_empty() && typed.drop_rows != saved.drop_rows;
        if dropped
            || typed.resistant && !saved.resistant
            || conflicts(&typed.weights, &saved.weights)
            || conflicts(&typed.condition, &saved.condition)
            || conflicts(&typed.by, &saved.by)
        {
            return Err(Error::new(
                "a saved model is used as saved, so --weights, --where, --drop-rows, --by and --resistant cannot \
                 change it",
            )
            .with_hint(format!("fit its formula again: {}", model.formula())));
        }
        let model = self.data().map_or(Ok(model.clone()), |data| model.verified(&data))?;
        let Options { robust, lags, cluster, .. } = typed;
        let has_errors = robust.is_some() || lags.is_some() || cluster.is_some();
        let model = if has_errors { model.with_errors(self.data().as_ref(), robust, lags, cluster)? } else { model };
        self.common.level.map_or(Ok(model.clone()), |level| model.at_level(level))
    }

    /// The model, for a verb that goes on to check it and to answer from it.
    pub fn model_for_answers(&self) -> Result<Model> {
        self.data()
            .iter()
            .filter(|_| self.common.is_formula() && self.common.by.is_none())
            .for_each(Data::expect_passes);
        self.model()
    }

    /// The files that no output may replace.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.files
            .into_iter()
            .flat_map(Files::paths)
            .cloned()
            .chain((!self.common.is_formula()).then(|| PathBuf::from(&self.common.model)))
            .collect()
    }

    /// Makes Ctrl-C remove whatever is half written. Call it before any output file is made.
    pub fn guard_outputs(&self) {
        _ = ctrlc::set_handler(|| unbend_io::remove_unfinished(130));
    }

    /// Writes a model to a file that takes its place at `path` once it is finished.
    pub fn saving(&self, model: &Model, path: &Path) -> Result<unbend_io::Output> {
        self.guard_outputs();
        let mut output = unbend_io::Output::create(path, &self.inputs())?;
        model.write_json(self.data().as_ref(), &mut output)?;
        writeln!(output)?;
        Ok(output)
    }

    /// The arguments that a suggested command repeats.
    pub fn invocation(&self, options: &Options) -> Invocation {
        let files = self.common.data.iter().map(|path| path.display().to_string()).collect();
        let arguments = [files, options.arguments(), self.common.reading.options().arguments()].concat();
        Invocation { arguments, ..Default::default() }
    }

    /// Makes way for output on the terminal.
    pub fn clear_progress(&self) {
        self.bar.clear();
    }

    pub fn show(&self, result: &(impl View + Serialize), options: &Options) -> Result<()> {
        self.clear_progress();
        if self.common.running.json {
            console::print_json(result)
        } else {
            console::print(&result.document(&self.invocation(options)))
        }
    }
}

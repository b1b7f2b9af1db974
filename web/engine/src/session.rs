//! What one request works on. The opened data and the fitted model are kept for as long as they stay the same.

use std::cell::{OnceCell, RefCell};

use serde::{Deserialize, Serialize};
use unbend::results::{Check, Preview};
use unbend::{Answer, Data, Error, Model, Options, Result};
use unbend_io::{Files, ReadOptions};

use crate::upload::{Reading, Upload, read_options};

/// A model before it is fitted.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub formula: String,
    pub options: Options,
}

impl Spec {
    pub fn of(model: &Model) -> Self {
        Self { formula: model.formula().into(), options: model.options().clone() }
    }
}

#[derive(Deserialize)]
pub struct Context {
    reading: Reading,
    spec: Spec,
}

#[derive(Default)]
pub struct Memory {
    pub data: Option<Upload>,
    pub saved: Option<Upload>,
    pub new: Option<Upload>,
    opened: Opened,
}

/// What follows from the files and one way of reading them.
#[derive(Default)]
struct Opened {
    reading: Reading,
    files: Option<Files>,
    saved: Option<Model>,
    preview: OnceCell<Preview>,
    fitted: RefCell<Option<(Spec, Model)>>,
    checked: RefCell<Option<(Spec, Answer<Check>)>>,
}

pub struct Session<'a> {
    pub memory: &'a Memory,
    pub spec: &'a Spec,
    pub reading: ReadOptions,
}

pub fn watched(files: &Files) -> Data<'_> {
    Data::new(files).progress(&|done, total| {
        crate::progress(done as f64 / total.max(1) as f64);
        Ok(())
    })
}

impl Memory {
    pub fn load(&mut self, slot: &str, upload: Upload) {
        match slot {
            "data" => (self.data, self.opened) = (Some(upload), Opened::default()),
            "model" => (self.saved, self.opened) = (Some(upload), Opened::default()),
            _ => self.new = Some(upload),
        }
    }

    pub fn session<'a>(&'a mut self, Context { reading, spec }: &'a Context) -> Result<Session<'a>> {
        let options = read_options(reading)?;
        if self.opened.reading != *reading || self.opened.files.is_none() && self.opened.saved.is_none() {
            let files = self.data.as_ref().map(|data| data.table(&options)).transpose()?;
            let saved = self.saved.as_ref().map(Upload::model).transpose()?;
            self.opened = Opened { reading: reading.clone(), files, saved, ..Opened::default() };
        }
        Ok(Session { memory: self, spec, reading: options })
    }
}

impl<'a> Session<'a> {
    pub fn data(&self) -> Option<Data<'a>> {
        self.memory.opened.files.as_ref().map(watched)
    }

    pub fn rows(&self) -> Result<Data<'a>> {
        self.data().ok_or_else(|| {
            Error::new("this needs the rows, which a saved model does not hold").with_hint("add them under Data")
        })
    }

    pub fn new_rows(&self) -> Result<Files> {
        let new = self.memory.new.as_ref().ok_or_else(|| Error::new("choose a file of rows"))?;
        new.table(&self.reading.clone().for_new_rows(self.data().is_some()))
    }

    pub fn preview(&self) -> Result<&'a Preview> {
        let kept = &self.memory.opened.preview;
        match kept.get() {
            Some(preview) => Ok(preview),
            None => unbend::preview(&self.rows()?).map(|preview| kept.get_or_init(|| preview)),
        }
    }

    pub fn saved(&self) -> Option<&'a Model> {
        self.memory.opened.saved.as_ref()
    }

    /// Whether the model is the saved one, which is used as it was saved.
    fn is_saved(&self) -> bool {
        self.saved().is_some_and(|saved| Spec::of(saved) == *self.spec)
    }

    pub fn model(&self) -> Result<Model> {
        self.remembered(&self.memory.opened.fitted, || match (self.saved().filter(|_| self.is_saved()), self.data()) {
            (Some(saved), None) => Ok(saved.clone()),
            (Some(saved), Some(data)) => saved.clone().verified(&data),
            (None, _) => Model::fit(&self.spec.formula, &self.rows().inspect(Data::expect_passes)?, &self.spec.options),
        })
    }

    pub fn check(&self) -> Result<Answer<Check>> {
        self.remembered(&self.memory.opened.checked, || self.model()?.check(&self.rows()?))
    }

    /// What `make` gives, unless it was `last` made for the same model.
    fn remembered<T: Clone>(&self, last: &RefCell<Option<(Spec, T)>>, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut last = last.borrow_mut();
        match last.as_ref().filter(|(spec, _)| spec == self.spec) {
            Some((_, made)) => Ok(made.clone()),
            None => make().inspect(|made| *last = Some((self.spec.clone(), made.clone()))),
        }
    }
}

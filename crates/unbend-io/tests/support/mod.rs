//! Files in a temporary folder, and what the library makes of them.
#![allow(dead_code)]

use std::path::{Path, PathBuf};

use unbend::results::Fit;
use unbend::{Data, Model, Options, Result};
use unbend_io::{Files, ReadOptions};

pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
        Self(folder)
    }

    pub fn of(text: &str) -> Self {
        Self::with(&[("a.csv", text.as_bytes())])
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn open(&self, reading: &ReadOptions) -> Result<Files> {
        Files::open(&[PathBuf::from(self.path())], reading)
    }

    pub fn fit_with(&self, formula: &str, reading: &ReadOptions, options: &Options) -> Result<Fit> {
        Model::fit(formula, &Data::new(&self.open(reading)?), options)?.summary()?.one()
    }

    pub fn fit(&self, formula: &str) -> Result<Fit> {
        self.fit_with(formula, &ReadOptions::default(), &Options::default())
    }

    /// The mean of `y` in the rows where a condition holds.
    pub fn mean_where(&self, condition: &str) -> Result<f64> {
        let options = Options { condition: Some(condition.into()), ..Default::default() };
        Ok(estimates(&self.fit_with("y ~ 1", &ReadOptions::default(), &options)?)[0])
    }
}

/// Rounded, so that exact answers compare equal.
pub fn estimates(fit: &Fit) -> Vec<f64> {
    fit.coefficients.iter().map(|own| (own.estimate.unwrap() * 1e9).round() / 1e9).collect()
}

pub fn terms(fit: &Fit) -> Vec<&str> {
    fit.coefficients.iter().map(|own| own.term.as_str()).collect()
}

pub fn refusal<T>(outcome: Result<T>) -> String {
    outcome.err().expect("it should be refused").to_string()
}

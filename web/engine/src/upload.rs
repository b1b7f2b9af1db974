//! A file from the page, and the options for reading it.

use std::collections::BTreeMap;

use bytes::Bytes;
use unbend::{Error, Interface, Model, Result};
use unbend_io::{Files, ReadOptions};

pub const READING_OPTIONS: [&str; 11] =
    ["delimiter", "decimal", "skip", "header", "text", "dates", "keep-na", "na", "encoding", "sheet", "keep-totals"];

/// What was typed for each option, by the command's name for it.
pub type Reading = BTreeMap<String, String>;

pub fn read_options(reading: &Reading) -> Result<ReadOptions> {
    fn given<T>(reading: &Reading, name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        let value = reading.get(name).map(|value| parse(value)).transpose();
        value.map_err(|error| error.within(Interface::Command.option(&format!("--{name}"), None)))
    }
    let lines = |text: &str| text.trim().parse().map_err(|_| Error::new("give a number of lines"));
    let list = |name| {
        reading.get(name).into_iter().flat_map(|own| own.split(',')).map(|item| item.trim().to_owned()).collect()
    };
    Ok(ReadOptions {
        delimiter: given(reading, "delimiter", ReadOptions::delimiter)?,
        decimal: given(reading, "decimal", ReadOptions::decimal)?,
        skip: given(reading, "skip", lines)?,
        header: given(reading, "header", lines)?,
        dates: given(reading, "dates", str::parse)?,
        text: list("text"),
        na: list("na"),
        encoding: reading.get("encoding").cloned(),
        sheet: reading.get("sheet").cloned(),
        keep_na: reading.contains_key("keep-na"),
        keep_totals: reading.contains_key("keep-totals"),
        are_inherited: false,
    })
}

pub struct Upload {
    pub name: String,
    bytes: Bytes,
}

impl Upload {
    pub fn new(name: String, bytes: Vec<u8>) -> Self {
        Self { name, bytes: bytes.into() }
    }

    pub fn table(&self, options: &ReadOptions) -> Result<Files> {
        Files::in_memory(&self.name, self.bytes.clone(), options)
    }

    pub fn model(&self) -> Result<Model> {
        unbend_io::read_model(&self.bytes[..]).map_err(|error| error.within(&self.name))
    }
}

//! The document around the fits, which every version shares.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::answers::ModelRecord;
use super::checksum::{EMPTY_LIST, hash, with_entry, with_item};
use super::{Fitted, Grounds, version_1};
use crate::data::{Column, Field, Keyed, Kind, Table, threads};
use crate::design::{Design, Group, Options, Rules, Selection, Tally, bind};
use crate::estimate::{Member, set_aside};
use crate::fit::Regression;
use crate::formula::Formula;
use crate::inference::GroupTests;
use crate::predict::{Distribution, Footing};
use crate::{Error, Result};

/// The version of the format that [`Model::to_json`](crate::Model::to_json) writes.
pub const FORMAT_VERSION: u64 = 2;
const FORMAT: &str = "unbend-model";

/// `G` is the list of the groups' records.
#[derive(Serialize, Deserialize)]
struct Document<G> {
    format: String,
    version: u64,
    formula: String,
    /// The first release did not name its rules.
    #[serde(default = "first_rules")]
    rules: Rules,
    options: Options,
    columns: Vec<String>,
    fields: BTreeMap<String, Field>,
    notes: Vec<String>,
    tally: Tally,
    fingerprint: String,
    group_tests: Option<GroupTests>,
    groups: G,
    checksum: String,
}

fn first_rules() -> Rules {
    Rules::First
}

#[derive(Serialize, Deserialize)]
struct GroupRecord<F> {
    label: String,
    tally: Tally,
    error: Option<String>,
    fit: Option<F>,
}

/// Writes the model as JSON, with what only a pass over its data gives. It goes a few groups at a time, since ten
/// thousand of them take hundreds of megabytes.
pub fn write(
    out: &mut dyn std::io::Write,
    threads: usize,
    fitted: &Fitted,
    options: &Options,
    fingerprint: u64,
    (footings, distributions): Grounds<'_>,
    group_tests: Option<GroupTests>,
) -> Result<()> {
    let group = |member: &Member| GroupRecord {
        label: member.label.clone(),
        tally: member.tally.clone(),
        error: member.state.as_ref().err().map(Error::headline),
        fit: member
            .state
            .iter()
            .flatten()
            .next()
            .map(|fit| ModelRecord::of(fit, &footings[&member.label], &distributions[&member.label])),
    };
    let document = Document {
        format: FORMAT.into(),
        version: FORMAT_VERSION,
        formula: fitted.formula.clone(),
        rules: fitted.selection.rules,
        options: options.clone(),
        columns: fitted.columns.clone(),
        fields: fitted
            .selection
            .inputs
            .iter()
            .map(|input| (input.name.clone(), Field::clone(&input.field)))
            .chain(BTreeMap::clone(&fitted.selection.consulted))
            .collect(),
        notes: fitted.notes.clone(),
        tally: fitted.tally.clone(),
        fingerprint: format!("{fingerprint:016x}"),
        group_tests,
        groups: (),
        checksum: String::new(),
    };
    let unwritable = |error| Error::new(format!("the model cannot be written: {error}"));
    let Value::Object(mut head) = serde_json::to_value(&document).map_err(unwritable)? else {
        unreachable!("a struct is an object")
    };
    head.retain(|key, _| !["groups", "checksum", "format", "version"].contains(&key.as_str()));
    // A reader of the first few bytes should see what the file is.
    write!(
        out,
        r#"{{"format":"{FORMAT}","version":{FORMAT_VERSION},{},"groups":["#,
        Value::Object(head.clone()).to_string()[1..].strip_suffix('}').unwrap_or_default()
    )?;
    let (mut of_groups, mut separator) = (EMPTY_LIST, "");
    for members in fitted.members.chunks(64) {
        let written = |member| {
            serde_json::to_value(group(member)).and_then(|record| Ok((hash(&record), serde_json::to_vec(&record)?)))
        };
        for record in threads::map(threads, members, written) {
            let (own, json) = record.map_err(unwritable)?;
            of_groups = with_item(of_groups, own);
            out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
            out.write_all(&json)?;
        }
    }
    head.extend([("format".into(), FORMAT.into()), ("version".into(), FORMAT_VERSION.into())]);
    Ok(write!(out, r#"],"checksum":"{:016x}"}}"#, with_entry(hash(&head.into()), "groups", of_groups))?)
}

/// Reads what [`write`] wrote, in this release or an earlier one.
pub fn read(text: &str) -> Result<(Fitted, Options)> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let no_model = || {
        Error::new("this is not a saved model").with_hint(
            "give a formula, or the file that `fit --save` wrote, before the data: unbend fit \"y ~ x\" data.csv",
        )
    };
    if !text.starts_with('{') {
        return Err(no_model());
    }
    let value: Value = serde_json::from_str(text).map_err(|error| {
        if text.contains(FORMAT) { damaged(format!("it is not valid JSON ({error})")) } else { no_model() }
    })?;
    if value["format"] != FORMAT {
        return Err(no_model());
    }
    match value["version"].as_u64() {
        Some(1..=FORMAT_VERSION) => {}
        Some(version) if version > FORMAT_VERSION => {
            let message = format!(
                "the model has format version {version}, from a newer release; this one reads up to version \
                 {FORMAT_VERSION}"
            );
            return Err(Error::new(message).with_hint("upgrade unbend, or fit the model again"));
        }
        _ => return Err(damaged("it has no valid format version")),
    }
    if value["checksum"] != format!("{:016x}", hash(&value)) {
        return Err(damaged("its contents do not match its checksum"));
    }
    if value["version"] == 1 {
        restore(value, |fit: version_1::Fit, design, _| fit.migrated(design))
    } else {
        restore(value, ModelRecord::restored)
    }
}

fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::new(format!("the model file is damaged: {reason}")).with_hint("fit and save the model again")
}

/// `fit_of` gives the regression of a record, or `None` if the record does not suit the design.
fn restore<F: DeserializeOwned>(
    value: Value,
    fit_of: impl Fn(F, &Design, &Selection) -> Option<(Regression, Footing, Distribution)>,
) -> Result<(Fitted, Options)> {
    let document: Document<Vec<GroupRecord<F>>> = serde_json::from_value(value).map_err(damaged)?;
    let field = |name: &String| document.fields.get(name).cloned().unwrap_or(Kind::Number.into());
    let schema =
        document.columns.iter().fold(Table::new(), |table, name| table.column(name, field(name), Column::Absent));
    let bound = Formula::parse(&document.formula)
        .and_then(|formula| bind(&[formula], &schema, &document.options, document.rules));
    let (mut selection, designs) = bound.map_err(|error| damaged(error.message()))?;
    let (mut members, mut footings, mut distributions) = (Vec::new(), Keyed::default(), Keyed::default());
    for GroupRecord { label, tally, error, fit } in document.groups {
        let state = match fit {
            Some(fit) => {
                let (regression, footing, distribution) = fit_of(fit, &designs[0], &selection)
                    .ok_or_else(|| damaged("its numbers do not fit its formula"))?;
                footings.insert(label.clone(), footing);
                distributions.insert(label.clone(), distribution);
                Ok(vec![regression])
            }
            None => Err(Error::new(error.unwrap_or_default())),
        };
        members.push(Group { label, tally, state });
    }
    selection.set_aside = set_aside(&members);
    let tallies_agree = members
        .iter()
        .map(|member| &member.tally)
        .chain([&document.tally])
        .all(|tally| tally.weightless <= tally.rows.excluded);
    if footings.is_empty()
        || !tallies_agree
        || (selection.by.is_none() && (members.len() > 1 || !footings.contains_key("")))
    {
        return Err(damaged("its groups do not fit its options"));
    }
    let fitted = Fitted {
        fingerprint: Some(u64::from_str_radix(&document.fingerprint, 16).map_err(damaged)?),
        group_tests: document.group_tests.map(OnceLock::from).unwrap_or_default(),
        footings: footings.into(),
        distributions: distributions.into(),
        formula: document.formula,
        columns: document.columns,
        tally: document.tally,
        notes: document.notes,
        selection,
        members,
    };
    Ok((fitted, document.options))
}
